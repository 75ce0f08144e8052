/* A network as fragment passes over one shared RGBA32F buffer.
 *
 * Passes are grouped in steps. A pass draws whole rows of the buffer, and reads a copy of the buffer that
 * was taken (a "grab") before its step, so it may overwrite its own inputs. Step 0 reads no copy. Texel n
 * of the buffer, of the weights or of an input is at column n % width of row n / width.
 *
 * Passes are written in a subset common to GLSL ES 3.00 and HLSL: see layers/storage.glsl. A host puts its
 * own text around plan_print_pass. Before it, the host defines
 *
 *     vec4 fetch_buffer(ivec2)
 *     vec4 fetch_weights(ivec2)
 *     vec4 fetch_input_N(ivec2)    for each input that the pass reads as a tensor: row-major floats, four
 *                                  to a texel, in rows of PLAN_INPUT_WIDTH texels, or for a state as wide
 *                                  as the buffer
 *     whatever the picture's part needs, if it reads that
 *
 * and after it, the host calls `vec4 shade(ivec2 texel)` with the column and row in the buffer. */
#ifndef SHOAL_BAKE_PLAN_PLAN_H
#define SHOAL_BAKE_PLAN_PLAN_H

#include "bake/graph/graph.h"
#include "base/layer_shape.h"

enum { PLAN_INPUT_WIDTH = 2048, PLAN_MAX_INPUTS = 8, PLAN_MAX_TEXTURE_SIZE = 16384 };

/* What a convolution's input and output texels hold. */
typedef enum {
    PACKING_HALVES, /* 2 channels of 2x2 pixels, as halves */
    PACKING_FLOATS, /* 1 channel of 2x2 pixels */
    PACKING_SINGLE  /* one float: the baseline for measurements */
} Packing;

typedef struct PlanPass PlanPass;

/* A file from layers/, or generated text. */
typedef struct {
    const char *file; /* "storage.glsl"; NULL when generated */
    const char *text;
} PlanPart;

/* An int that is a macro where each pass has its own shader, and otherwise a uniform, so that passes can
 * share a program. It cannot be used in #if or as an array's size. */
typedef struct {
    const char *name;
    int value;
    const PlanPass *address_of; /* when set, `value` is counted from this pass's first texel */
} PlanArgument;

struct PlanPass {
    Arena *arena;
    const char *name; /* safe anywhere */
    const char *kind; /* "conv 3x3", "output"... */
    uint32_t texels;  /* that it writes */
    bool is_kept;     /* nothing may overwrite it; a pass that is neither kept nor read is dropped */
    bool is_decoding; /* it comes after the network proper */
    uint32_t inputs;  /* a bit for each of the model's inputs that it reads */
    uint32_t picture; /* the one of them that may come from a picture: 0, unless the pass copies another */
    const Node *node; /* that it stores; NULL for one that was added */
    int depth;        /* planes in a block: 2 as halves, or 1 as floats */
    bool has_halves;  /* it stores blocks of depth 2, which can saturate */
    uint64_t multiply_adds, texel_reads;
    LayerShape product;

    Text defines;
    LIST(PlanArgument) arguments;
    LIST(PlanPart) parts; /* those after storage.glsl; they define `vec4 layer_texel(int index)` */
    LIST(PlanPass *) reads;

    /* After plan_schedule. */
    uint32_t index, step;
    uint32_t last_step; /* the last that reads it; step_count when it is kept */
    uint32_t first_row, rows;
};

/* Floats in row-major order, four to a texel, from the first texel of a pass. */
typedef struct {
    const char *name; /* valid UTF-8, but otherwise anything */
    Shape shape;
    ElementType type;
    PlanPass *pass;
    const char *length; /* these two are as in a Port */
    int open_axis;
} PlanOutput;

/* An input that is what an output was in the run before, and zeros at first. After a run, the host copies the
 * rows of the output's pass, which is always kept, to the input's texture. */
typedef struct {
    uint32_t input;
    Port output;
    PlanPass *pass; /* set by plan_create */
} PlanState;
typedef LIST(PlanState) PlanStates;

typedef struct {
    Arena *arena;
    const Graph *graph;
    Packing packing;
    LIST(PlanPass *) passes;  /* after plan_schedule, in the order that they run */
    LIST(PlanOutput) outputs; /* the graph's, then any added; plan_schedule drops those that are not kept */
    LIST(uint32_t) weights;   /* four words to a texel; after plan_schedule, whole rows */

    PlanStates states;

    /* For each input that may be a picture, parts that define `float picture_value(int index)`: its element
     * at a row-major index. No pass reads two such inputs. */
    LIST(PlanPart) pictures[PLAN_MAX_INPUTS];

    /* After plan_schedule. Both widths are powers of two. */
    uint32_t step_count;
    uint32_t width, height;
    uint32_t weights_width, weights_height;
} Plan;

typedef struct {
    Packing packing;
    const bool *is_wide; /* by node index: computed and stored in floats, even among halves */
    /* A bit for each input after the first that may be a picture, and so is copied. */
    uint32_t other_pictures;
    PlanStates states;
} PlanRequest;

/* Makes the passes of a fused graph. Every output is kept. */
Plan *plan_create(const Graph *graph, const PlanRequest *request, ShoalError *error);

/* NULL unless the input is a state. */
const PlanState *plan_find_state(PlanStates states, uint32_t input);

static inline bool plan_reads_picture(const Plan *plan, const PlanPass *pass)
{
    return pass->inputs >> pass->picture & 1 && plan->pictures[pass->picture].count;
}

/* More passes may then be added, each after those that it reads. */

PlanPass *plan_add_pass(Plan *plan, const char *name, const char *kind, uint32_t texels);
#define plan_define(pass, name, format, ...) \
    text_print(&(pass)->defines, "#define %s " format "\n", name, __VA_ARGS__)
void plan_argument(PlanPass *pass, const char *name, int value);
/* Makes NAME the address of a pass's first texel plus `offset`, and notes that it is read. */
void plan_read(PlanPass *pass, const char *name, PlanPass *source, int offset);
void plan_add_part(PlanPass *pass, PlanPart part);
/* A file from layers/, unless the pass has it already. */
void plan_add_library(PlanPass *pass, const char *file);
/* Returns the address of the first texel in the weights. */
int plan_add_floats(Plan *plan, const float *values, size_t count);
/* Any file in layers/, by its name there. */
PlanPart plan_library(const char *file);

/* Orders and places the passes. No texture will be larger than `max_size` on a side. */
bool plan_schedule(Plan *plan, uint32_t max_size, ShoalError *error);

typedef struct {
    bool from_picture;      /* the pass's `picture` comes from plan->pictures, not from fetch_input_N */
    bool uniform_arguments; /* they come from `uniform ivec4 arguments[]`, which is declared */
    /* When set, a library file is not pasted: this is given its name, and appends a line that includes it. */
    void (*include)(Text *code, const char *file);
} PlanStyle;

/* A pass's arguments are those in its list, then PLAN_OWN_ARGUMENTS that say where it draws. */
enum { PLAN_OWN_ARGUMENTS = 2 };
PlanArgument plan_pass_argument(const PlanPass *pass, uint32_t index);
int plan_argument_value(const Plan *plan, const PlanArgument *argument);

void plan_print_part(Text *code, PlanPart part, const PlanStyle *style);

/* HLSL needs layers/hlsl.glsl before this text. */
void plan_print_pass(Text *code, const Plan *plan, const PlanPass *pass, const PlanStyle *style);

#endif
