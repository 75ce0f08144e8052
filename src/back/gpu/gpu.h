/* A fragment shader or a compute kernel as GPU assembly, through LLVM's r600, amdgcn and nvptx targets.
 *
 * Those targets abort on what they cannot select, so the code is written as LLVM's text and compiled by the
 * llc program. docs/guides/analyze.md describes the arguments of the result. Nothing here keeps state, so
 * several threads may compile at once. */
#ifndef SHOAL_BACK_GPU_GPU_H
#define SHOAL_BACK_GPU_GPU_H

#include "ir/inputs.h"
#include "matrix/matrix.h"

typedef enum { GPU_R600, GPU_AMDGCN, GPU_NVPTX } GpuArchitecture;

typedef struct {
    GpuArchitecture architecture;
    const char *processor; /* LLVM's name */
    uint32_t wave;
    bool has_texture_units; /* without, textures are filtered by arithmetic */
    bool has_packed_floats;
    /* For costing: a pixel's read has no gradients to compute, though the kernel that stands for it has. */
    bool omits_implicit_gradients;
    MatrixUnit matrix_unit;
    const char *name;                         /* for messages */
    uint32_t max_group_size, max_local_bytes; /* of a work group; 0 for no limit */
} GpuTarget;

typedef struct {
    bool is_unsigned[2]; /* A and B, in a form that takes either */
    bool saturates;
    bool is_across[2]; /* PTX's WMMA loaded A by columns, or B by rows */
} ProductFlags;

/* What a machine instruction needs of the machine. */
typedef enum {
    WORK_FLOAT,  /* add, multiply, multiply-add, move */
    WORK_PACKED, /* two of those in one instruction */
    WORK_OTHER,  /* integers, comparisons, selects, min and max */
    WORK_CONVERT,
    WORK_INTEGER_MULTIPLY,
    WORK_TRANSCENDENTAL,
    WORK_SCALAR,
    WORK_BRANCH,
    WORK_MATRIX,
    WORK_LOCAL, /* an access to local memory */
    WORK_TEXTURE,
    WORK_MEMORY,
    WORK_KINDS
} GpuWork;

typedef struct {
    GpuWork work;
    uint32_t place;     /* of the IR instruction that it came from; 0 when the compiler does not say */
    bool shares_bundle; /* with the next instruction */
    uint8_t words;      /* that an access moves for each lane */
    uint8_t form;       /* of a matrix instruction, in the list of its unit */
} GpuInstruction;

/* Straight-line code: a basic block, or a VLIW clause. */
typedef struct {
    uint32_t first, count;
    uint32_t loop_head; /* the block that starts the innermost loop around it; 0 for none */
    uint32_t place;     /* of something that runs exactly as often; 0 when only its instructions can tell */
} GpuBlock;

typedef struct {
    const char *assembly; /* with a `.loc` line wherever the place changes */
    LIST(GpuInstruction) instructions;
    LIST(GpuBlock) blocks;
    uint32_t registers; /* for each lane; 0 for PTX until ptxas has counted */
    uint32_t scalar_registers, local_bytes, scratch_bytes;
} GpuCode;

/* The place of the code that finds a pixel's position, which in a real draw is the rasteriser's work. It is
 * that of a shader's second parameter, which makes no code of its own. */
enum { GPU_RASTER_PLACE = 2 };

/* Pixels in a work group, which is 8 wide. */
uint32_t gpu_group_size(const GpuTarget *target);

typedef struct {
    const char *function;
    uint32_t caller; /* an earlier call */
    uint32_t place;
} GpuCall;

/* It lives in the module's arena. */
typedef struct {
    LIST(GpuCall) calls;    /* the entry first, and each before those that it makes */
    LIST(uint32_t) call_of; /* by place */
} CallTree;

/* Makes the module one function, as everything below expects. Its source map gains places. */
bool gpu_inline(Module *module, const ShoalOptions *options, CallTree *tree, ShoalError *error);
/* Then unrolls short loops, and folds what a driver would. */
bool gpu_optimize(Module *module, const ShoalOptions *options, ShoalError *error);

/* Then leaves what the target has instructions for. Places are kept. A compute kernel's subgroup must be the
 * target's wave. `note` is NULL, or text in the module's arena on a matrix product that became arithmetic. */
bool gpu_lower(Module *module, const GpuTarget *target, const SamplerState *samplers,
               const ShoalOptions *options, const char **note, ShoalError *error);

/* Whether a lowered compute kernel is within the target's limits. `places` is as for gpu_annotate. */
bool gpu_check_kernel(const Module *module, const GpuTarget *target, const uint32_t *places,
                      ShoalError *error);
/* The instruction that a `matrix_mad` of a lowered kernel is. */
const UnitForm *gpu_find_instruction(const UnitForms *forms, const MatrixForm *form);
/* Appends a comment that lists its arguments. */
void gpu_describe_launch(const Module *module, const GpuTarget *target, const char *note, Text *text);

/* Takes a lowered module. `cancel` ends the compiler. */
bool gpu_compile(const Module *module, const GpuTarget *target, const SamplerState *samplers,
                 const atomic_int *cancel, Arena *arena, GpuCode *code, ShoalError *error);

/* The same from LLVM's text. */
bool gpu_compile_text(const char *llvm, const GpuTarget *target, const atomic_int *cancel, Arena *arena,
                      GpuCode *code, ShoalError *error);

/* Fills in the registers and scratch of PTX. It fails where ptxas is missing or refuses the code. */
bool gpu_count_ptx_registers(const GpuTarget *target, const atomic_int *cancel, Arena *arena, GpuCode *code,
                             ShoalError *error);

/* Blanks whatever could end a comment or upset an assembler. */
void gpu_append_plainly(Text *text, const char *bytes, size_t length);

/* Appends the assembly with source lines as comments. `places` leads from the code's places to the map's. */
void gpu_annotate(const GpuCode *code, const GpuTarget *target, const SourceMap *source,
                  const uint32_t *places, Text *text);

/* Reading the assembly that LLVM prints. */

/* Fills in the rest of `code` from its assembly. */
void listing_read(GpuCode *code, const GpuTarget *target, Arena *arena);

/* The number that follows the first `label`; 0 when there is none. */
uint32_t listing_figure(const char *text, const char *label);

#endif
