/* A network as whole-tensor operators with static shapes.
 *
 * ONNX's operators are spelled in the few kinds of node below. A node and the tensor that it gives are one
 * thing. Every element is a float at run time, and all that does not depend on an input is a constant. */
#ifndef SHOAL_BAKE_GRAPH_GRAPH_H
#define SHOAL_BAKE_GRAPH_GRAPH_H

#include "bake/graph/formula.h"
#include "shoal.h"

#include <setjmp.h>

enum {
    GRAPH_MAX_RANK = SHOAL_MAX_RANK,
    GRAPH_MAX_ELEMENTS = 1 << 27, /* in one tensor */
    GRAPH_MAX_NODES = 1 << 18,
    GRAPH_MAX_EXACT_INDEX = 1 << 24, /* in a float */
    TAKE_FILL = -1,
    GRAPH_MAX_REDUCTION = 512, /* longer ones go in stages, so that many texels share the work */
    GREEDY_ROUND_BOXES = 32    /* which a shader holds in registers; a multiple of 8 */
};

typedef struct {
    int rank;
    int sizes[GRAPH_MAX_RANK];
} Shape;

typedef enum { ELEMENT_FLOAT, ELEMENT_INTEGER, ELEMENT_BOOL } ElementType;

typedef enum {
    NODE_INPUT,
    NODE_CONSTANT,
    /* These four only move values, */
    NODE_RESHAPE,
    NODE_TRANSPOSE,
    NODE_TAKE, /* Slice, Gather, Pad, Tile, Expand and nearest Resize, one axis at a time */
    NODE_CONCAT,
    /* this one moves them as its second input says, at run time, */
    NODE_LOOKUP,
    /* this one is only its formula, */
    NODE_MAP,
    /* and the rest may have a formula fused in. The first three take and give [1, C, H, W]. */
    NODE_CONV, /* also Gemm, ConvTranspose and MatMul with a constant */
    NODE_POOL,
    NODE_RESAMPLE,
    NODE_REDUCE, /* keeps the reduced axes, with size 1 */
    NODE_MATMUL, /* [B, M, K] by [B, K, N] */
    NODE_MERGE,  /* half a round of sorting: see indexing.c */
    NODE_GREEDY  /* a round of non-maximum suppression */
} NodeKind;

/* Along one axis, output i reads inputs i * stride - before + k * dilation, for k below size. */
typedef struct {
    int size, stride, dilation, before, after;
} Window;

/* Along one axis, output i is the sum of weights[i * taps + k] * input[indices[i * taps + k]]. */
typedef struct {
    int taps;
    const int *indices;
    const float *weights;
} Filter;

typedef enum { POOL_MAX, POOL_MEAN, POOL_MEAN_WITH_PADDING } PoolKind;

typedef enum {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_MAX,
    REDUCE_PRODUCT,
    REDUCE_FIRST_MAX, /* these two give an index */
    REDUCE_LAST_MAX,
    REDUCE_VARIANCE,    /* only statistics.c makes these two */
    REDUCE_EXPONENTIALS /* the sum of exp(x - the maximum) */
} AxisReduction;

typedef struct Node Node;
typedef LIST(Node *) NodeList;

typedef struct {
    Window windows[2]; /* rows, then columns */
    int groups;
    const float *weights; /* [output channel][input channel within the group][row][column] */
    const float *biases;  /* never NULL */
} Convolution;

/* Of a list whose length the data decide: see open_axes.c. */
typedef struct {
    Node *length;   /* a scalar: how many rows are in use, unless that is over the capacity */
    int capacity;   /* in rows */
    int64_t stride; /* from one row to the next, in elements */
} OpenAxis;

struct Node {
    NodeKind kind;
    Shape shape;
    ElementType type;
    uint32_t index;   /* in the graph's list */
    const char *name; /* the model's, so any bytes: see graph_safe_name */
    NodeList inputs;
    bool is_precise;      /* halves would spoil it: an index or a coordinate, say, or what one is made from */
    const OpenAxis *open; /* NULL for most, and of use only while the graph is built */

    Formula formula;   /* empty for none */
    NodeList operands; /* of the formula; each has this node's rank, and a size of 1 is broadcast */

    union {
        struct {
            const float *floats; /* one of the two, by `type` */
            const double *integers;
        } constant;
        int permutation[GRAPH_MAX_RANK]; /* for each axis, the input's */
        struct {
            int axis;
            const int *indices; /* for each position along the axis; TAKE_FILL gives `fill` */
            float fill;
        } take;
        int concat_axis;
        Convolution conv;
        struct {
            Window windows[2];
            PoolKind kind;
        } pool;
        Filter filters[2];
        struct {
            AxisReduction kind;
            uint32_t axes; /* a bit for each */
        } reduce;
        /* Of a product: the factor, if any, whose softmax along K is taken first. */
        enum { SOFTMAX_NEITHER, SOFTMAX_LEFT, SOFTMAX_RIGHT } softmax;
        int lookup_axis;
        int merge_count; /* of the values that are kept */
        struct {
            float overlap;
            int known; /* boxes, from the round before, which is then the third input */
        } greedy;
    };
};

/* An input or an output of the model. */
typedef struct {
    const char *name; /* valid UTF-8, but otherwise anything */
    Node *node;
    enum { PORT_OTHER, PORT_UINT8, PORT_INT8 } bytes; /* as declared, which tells a picture's range */
    /* Of an output whose length along `open_axis` the data decide: the name of the one that gives it. */
    const char *length;
    int open_axis;
    bool is_open; /* a state with sizes that nothing gives, which are 1 for now */
} Port;

/* An entry of the model's metadata. Both texts are valid UTF-8. */
typedef struct {
    const char *key, *value;
} ModelProperty;

typedef struct {
    Arena *arena;
    NodeList nodes; /* each comes after all that it reads */
    LIST(Port) inputs, outputs;
    LIST(ModelProperty) metadata;

    /* While it is built: see build.h. */
    jmp_buf *on_refusal;
    const char *refusal, *current_name;
    ShoalErrorKind refusal_kind;
    uint64_t bytes;
} Graph;

/* From the metadata; empty if there is none. */
const char *graph_property(const Graph *graph, const char *key);

int64_t shape_count(Shape shape);
bool shape_equal(Shape a, Shape b);
/* "1x3x224x224", or "scalar". */
const char *shape_text(Arena *arena, Shape shape);

static inline bool node_moves(const Node *node)
{
    return node->kind >= NODE_RESHAPE && node->kind <= NODE_CONCAT;
}

/* All that a node reads, until graph_fuse gives some nodes both inputs and operands. */
static inline NodeList node_sources(const Node *node)
{
    return node->kind == NODE_MAP ? node->operands : node->inputs;
}

/* Follows an element back through such a node. Returns the input that it comes from, and moves `position`
 * there; NULL for a Take's filling. */
const Node *node_step_back(const Node *node, int position[GRAPH_MAX_RANK]);

/* The element of a constant at a row-major index. */
static inline double node_value(const Node *node, int64_t index)
{
    return node->type == ELEMENT_FLOAT ? node->constant.floats[index] : node->constant.integers[index];
}

/* Up to 48 ASCII letters, digits and single underscores, which are harmless in code, markup and paths. Two
 * names may give the same. */
const char *graph_safe_name(Arena *arena, const char *name);

/* Folds scales, shifts and padding into convolutions, joins formulas, fuses each into the node that feeds it,
 * and drops what no output needs. */
void graph_fuse(Graph *graph);

#endif
