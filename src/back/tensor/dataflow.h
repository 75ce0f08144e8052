/* An ONNX graph in memory: tensors, the nodes that make them, and the blocks that nodes run in. */
#ifndef SHOAL_BACK_TENSOR_DATAFLOW_H
#define SHOAL_BACK_TENSOR_DATAFLOW_H

#include "back/tensor/program.h"

enum { OPSET_BASE = 17, OPSET_BITWISE = 18, OPSET_BIT_CAST = 26 };

/* Numbered as ONNX numbers them. */
typedef enum {
    AS_FLOAT = 1,
    AS_INT32 = 6,
    AS_INT64 = 7,
    AS_BOOL = 9,
    AS_DOUBLE = 11,
    AS_UINT32 = 12
} Element;

/* An index into a Dataflow's tensors; 0 is an input left out. */
typedef uint32_t Wire;
typedef LIST(Wire) Wires;

typedef struct {
    uint32_t rank;
    int64_t sizes[TENSOR_MAX_RANK];
} Extent;

typedef struct DataflowBlock DataflowBlock;

typedef struct {
    const char *name; /* exact for the graph's inputs and outputs; otherwise a hint, or NULL */
    Element element;
    bool is_wide;         /* computed, and not 0-d */
    Extent extent;        /* known for constants, and for the inputs and outputs of blocks */
    const void *data;     /* of a constant */
    DataflowBlock *block; /* that it belongs to; NULL for a constant */
} DataflowTensor;

typedef struct {
    const char *name; /* NULL when the node has none */
    int64_t number;
    const char *text; /* these two replace the number */
    Wire constant;
} Attribute;

typedef struct {
    const char *op;
    Wires inputs;
    Wire output; /* the others follow it */
    uint32_t output_count;
    Attribute attribute;
    DataflowBlock *body; /* of a Loop */
    Wires reads;         /* once scheduled: its inputs and what its body takes from outside, each once */
} DataflowNode;

struct DataflowBlock {
    LIST(DataflowNode *) nodes;
    Wires inputs, outputs;
    uint32_t peak; /* of live wide tensors, once scheduled */
};

typedef struct {
    Arena arena;
    LIST(DataflowTensor) tensors;
    DataflowBlock root, *current;
    uint32_t opset;
    Wire powers_of_two;
    /* Whether a float that is made from bits is stored or passed on, and whether such a one's bits are read.
     */
    bool keeps_bits, reads_kept_bits;
    Wire *scalars; /* a hash table of the 0-d constants */
    uint32_t scalar_capacity, scalar_count;
} Dataflow;

void dataflow_init(Dataflow *flow);

static inline DataflowTensor *dataflow_tensor(const Dataflow *flow, Wire wire)
{
    return &flow->tensors.items[wire];
}

size_t dataflow_byte_count(const DataflowTensor *constant);

/* `data` is copied. */
Wire dataflow_constant(Dataflow *flow, Element element, Extent extent, const void *data);
Wire dataflow_scalar(Dataflow *flow, Element element, uint64_t bits);
/* An extent as the 1-d constant that Reshape and its kin take. */
Wire dataflow_sizes(Dataflow *flow, Extent extent);

/* Each adds to the current block. A node's outputs are wide if an input is. */
Wire dataflow_input(Dataflow *flow, const char *name, Element element, Extent extent);
DataflowNode *dataflow_add(Dataflow *flow, const char *op, Element element, const Wire *inputs,
                           uint32_t count);
Wire dataflow_with(Dataflow *flow, const char *op, Element element, const Wire *inputs, uint32_t count,
                   Attribute attribute);
void dataflow_output(Dataflow *flow, Wire wire, const char *name, Extent extent);

/* These give the element type of `x`. */
Wire dataflow_unary(Dataflow *flow, const char *op, Wire x);
Wire dataflow_binary(Dataflow *flow, const char *op, Wire x, Wire y);
Wire dataflow_gather(Dataflow *flow, Wire x, Wire indices, int64_t axis);
Wire dataflow_reshape(Dataflow *flow, Wire x, Extent extent);

Wire dataflow_cast(Dataflow *flow, Wire x, Element element);

/* Drops the nodes that no output needs, and orders the rest so that few tensors are live at once. */
void dataflow_schedule(Dataflow *flow);

/* A tensor program as an ONNX graph. */

/* Builds and schedules the graph in a Dataflow that has been initialised. */
bool tensor_graph_build(Dataflow *flow, const TensorProgram *program, ShoalError *error);

/* Fills in everything but the file. */
void tensor_graph_count(const Dataflow *flow, ShoalTensorExport *counts, Arena *arena);

/* The model's file. */
void *tensor_graph_write(const Dataflow *flow, const char *name, Arena *arena, size_t *size);

/* Between the files that build it */

/* What a shader can read. */
typedef struct {
    Dataflow *flow;
    const TensorProgram *program;
    Wire *inputs;
    Wire **elements; /* of each input, as they are asked for */
    Wire *memories;  /* by image */
} GraphScope;

/* Leaves only ops that ONNX has, and with a shader's meaning. */
void tensor_graph_expand(Module *module);

/* Adds the nodes of a module's entry for a tensor of lanes, and returns its results, or NULL on failure. */
Wire *tensor_graph_run(GraphScope *scope, const Module *original, Wire lanes, ShoalError *error);

/* graph_bits.c. Between float and int32, as BitCast, except that every NaN has the same bits. */
Wire tensor_graph_from_bits(Dataflow *flow, Wire integer);
Wire tensor_graph_to_bits(Dataflow *flow, Wire x);

/* Lays an image's tensor out as a `word` reads it, with its mip levels and a cube's borders. */
Wire tensor_graph_memory(Dataflow *flow, const TensorImage *image, Wire texels);

#endif
