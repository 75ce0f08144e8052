/* A pipeline as tensor code: what both the PyTorch and the ONNX writer start from.
 *
 * Each pass is a module in which a value stands for a flat tensor with one element for each lane, or for a
 * 0-d tensor when it is the same for all. Its code is straight, apart from calls and loops that have one test
 * (see PREDICATE_ALL), and it keeps to these forms:
 *
 *   - the entry takes the lane index, a float in a tile and otherwise an integer;
 *   - `uniform` reads a constant element of the input in its immediate;
 *   - `word` reads a float of the image in its immediate, laid out as ir/texture.h says but with no header;
 *   - `ftos` and divisions are given only what they can take, and shifts are by 0 to 31;
 *   - there is no ftou, remainder, umin, umax or fma. */
#ifndef SHOAL_BACK_TENSOR_PROGRAM_H
#define SHOAL_BACK_TENSOR_PROGRAM_H

#include "pass/pass.h"

enum { TENSOR_NONE = UINT32_MAX, TENSOR_MAX_RANK = 4 };

typedef enum { INPUT_UNIFORM, INPUT_TEXTURE, INPUT_STATE, INPUT_TILE_OFFSET } TensorRole;

typedef struct {
    const char *name;
    const char *source_name; /* differs from the name when that had to change */
    const char *next_name;   /* of the output that a state has for the next step */
    TensorRole role;
    ScalarKind kind;
    uint32_t rank, shape[TENSOR_MAX_RANK];
    const void *defaults; /* words, or bytes that stand for 0 to 1; NULL for zeros */
    bool has_bytes;
    const char *retired_name; /* which a caller may give it by too */
} TensorInput;

/* A texture or a buffer. As a tensor it is [height, width, 4], after a cube's faces or a volume's slices. */
typedef struct {
    const char *name;
    TextureKind kind;
    uint32_t width, height, depth, levels;
    bool is_flipped; /* the tensor's first row is at v = 1 */
    uint32_t input;  /* what it holds at the start of a step, if anything reads that */
    uint32_t older;  /* for a pass that discards, the input with the buffer of two frames before */
} TensorImage;

/* The entry returns RGBA and then, if the target has an `older` image, 1 where the pixel was discarded. */
typedef struct {
    Module *module;
    uint32_t target; /* an image, or TENSOR_NONE for the picture */
    uint32_t width, height;
    uint32_t pixels, lanes;
    uint32_t largest_loop; /* the place that unrolling made most of, or 0 */
    /* Derivatives need lanes in 2x2 blocks. This then gives each pixel's lane; otherwise it is NULL, and
     * lanes are pixels, from the top left. */
    Module *order;
} TensorDraw;

typedef struct {
    Arena arena;
    const char *name;
    ShoalTensorOptions options;
    LIST(TensorInput) inputs;
    LIST(TensorImage) images;
    LIST(TensorDraw) passes;    /* the picture is last */
    LIST(const char *) ignored; /* uniforms and samplers that are no inputs, but may be given */
    LIST(TensorInput) sizes;    /* uniforms that tell a size, which is built in: their names and `defaults` */
    LIST(const char *) unbound; /* samplers that are read, but have no channel to give them a size */
    uint32_t tile_offset;       /* the input, in a tile */
    const ShoalOptions *shader_options;
} TensorProgram;

/* How a shader's uniforms and samplers meet the program's inputs and images. */
typedef struct {
    const Module *module;
    const uint32_t *words;     /* of uniform memory */
    const uint32_t *inputs;    /* by uniform; with TENSOR_NONE, its words are built in */
    const bool *counts_frames; /* by uniform */
    const SamplerState *samplers;
    const uint32_t *images; /* by sampler */
    bool is_opaque, stores_bytes;
} TensorBinding;

/* Fills in the code and the lanes of a pass that has its target and size. */
bool tensor_lower(TensorProgram *program, TensorDraw *pass, const TensorBinding *binding, ShoalError *error);
void tensor_program_free(TensorProgram *program);

uint32_t tensor_input_size(const TensorInput *input);

/* The `if` that leaves a loop. */
Value tensor_loop_test(const Function *function, Value loop);

/* Refuses code with a loop that has lost its test. */
bool tensor_check_loops(const Module *module, ShoalError *error);

/* Refuses a program for its size, naming the loop that is most to blame. */
bool tensor_fail_size(const TensorProgram *program, const TensorDraw *pass, ShoalError *error);

#endif
