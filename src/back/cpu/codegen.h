/* What the parts of the LLVM code generator share.
 *
 * A uniform value is one LLVM scalar, and a varying one is the parts of pass/tiling.h. Nothing is ever
 * undefined or poison, since idle lanes compute on whatever they hold. */
#ifndef SHOAL_BACK_CPU_CODEGEN_H
#define SHOAL_BACK_CPU_CODEGEN_H

#include "back/cpu/target.h"
#include "ir/inputs.h"
#include "pass/tiling.h"

#include <llvm-c/Core.h>

enum { WORD = 4, MAX_LLVM_LANES = 64 };

typedef void DrawFunction(const RunInputs *inputs, const uint32_t *hoisted, void *scratch,
                          const TileRun *run);
#define DRAW_FUNCTION_NAME "draw"

/* Every function takes these first. */
enum { ARGUMENT_INPUTS, ARGUMENT_HOISTED, ARGUMENT_SCRATCH, CONTEXT_ARGUMENTS };

typedef struct Waves Waves;

typedef struct {
    const Module *module;
    const CpuTarget *target;
    TileShape tile;
    Rates along[2];
    Arena *arena;
    ShoalError *error;

    LLVMContextRef context;
    LLVMModuleRef output;
    LLVMBuilderRef builder;
    LLVMTypeRef i1, i8, i32, i64, f32, pointer;
    LLVMValueRef *functions, *tables;
    size_t *variable_offsets, scratch_size;
    Waves *waves; /* of a compute kernel */

    /* For the function being emitted */
    const Function *function;
    uint32_t function_index;
    LLVMValueRef current;
    LLVMValueRef *values; /* `parts` for each value; a uniform one uses the first */
    bool *is_emitted;     /* ahead of its place in the function */
    LLVMBasicBlockRef cancelled;
} Codegen;

/* values.c. "Wide" says whether something is a vector. */
LLVMTypeRef gen_type(const Codegen *g, Type type, bool is_wide);
LLVMTypeRef gen_shape_like(const Codegen *g, LLVMTypeRef element, LLVMValueRef model);
LLVMValueRef gen_int(const Codegen *g, uint32_t value, bool is_wide);
LLVMValueRef gen_int_vector(const Codegen *g, const uint32_t *values, uint32_t count);
/* The vector of `count` integers from `first` upward. */
LLVMValueRef gen_range(const Codegen *g, uint32_t first, uint32_t count);
LLVMValueRef gen_splat(const Codegen *g, LLVMValueRef scalar);
LLVMValueRef gen_value(const Codegen *g, Value value, uint32_t part, bool is_wide);
LLVMValueRef gen_operand(const Codegen *g, Value at, uint32_t index, uint32_t part, bool is_wide);
/* Between a bool as it is kept and LLVM's i1. */
LLVMValueRef gen_condition(const Codegen *g, LLVMValueRef mask);
LLVMValueRef gen_mask(const Codegen *g, LLVMValueRef condition);
/* Whether a vector of i1 has a lane set. */
LLVMValueRef gen_any(const Codegen *g, LLVMValueRef conditions);
LLVMValueRef gen_intrinsic(const Codegen *g, const char *name, LLVMValueRef *arguments, uint32_t count);
/* Loads what does not change while the code runs. */
LLVMValueRef gen_load_fixed(const Codegen *g, LLVMTypeRef type, LLVMValueRef base, size_t offset);
LLVMValueRef gen_offset(const Codegen *g, LLVMValueRef base, size_t bytes);
LLVMValueRef gen_element(const Codegen *g, LLVMTypeRef type, LLVMValueRef base, LLVMValueRef index);

static inline bool is_vector(LLVMValueRef value)
{
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind;
}

static inline Axes axes_in(const Codegen *g, uint32_t function, Value value)
{
    return axes_along(g->along, function, value);
}

static inline Axes axes_of(const Codegen *g, Value value)
{
    return axes_in(g, g->function_index, value);
}

static inline bool is_varying(const Codegen *g, Value value)
{
    return axes_of(g, value) != 0;
}

static inline const Regions *gen_regions(const Codegen *g)
{
    return &g->along[0].functions[g->function_index].regions;
}

static inline uint32_t shared_part(const Codegen *g, Axes axes, uint32_t part)
{
    return tile_shared_part(&g->tile, axes, part);
}

static inline LLVMValueRef *gen_slot(const Codegen *g, Value value)
{
    return g->values + (size_t)value * g->tile.parts;
}

/* masks.c. A packed bool is one integer, in the first slot. */
LLVMTypeRef gen_bits_type(const Codegen *g);
LLVMValueRef gen_pack(const Codegen *g, Value value);
LLVMValueRef gen_unpack(const Codegen *g, LLVMValueRef bits, uint32_t part);
bool gen_follows_packed(const Codegen *g, Value at);
/* Emits logic that has a packed operand, or returns false. */
bool gen_packed_logic(const Codegen *g, Value at);

/* arithmetic.c */
void gen_arithmetic(const Codegen *g, Value at);
/* A BASIC op on numbers of 32 or 64 bits, which gives `type`. */
LLVMValueRef gen_basic(const Codegen *g, Value at, Op op, LLVMValueRef *x, LLVMTypeRef type);

/* Some parts of an op that works lane by lane. Earlier parts come first. */
void gen_parts(const Codegen *g, Value at, uint32_t first, uint32_t end);

/* order.c */
/* Emits arithmetic from `first` on, and returns the instruction after it. */
Value gen_stretch(const Codegen *g, Value first);

/* memory.c */
void gen_lay_out_memory(Codegen *g);
void gen_forget(void *scratch);
void gen_clear_retained(const Codegen *g);
void gen_memory(const Codegen *g, Value at);
void gen_collect(const Codegen *g, Value at);
/* Calls a masked gather, scatter or store. From LLVM 22 the alignment is not an argument. */
LLVMValueRef gen_masked(const Codegen *g, const char *name, LLVMTypeRef type, LLVMValueRef arguments[4],
                        uint32_t alignment_at);
LLVMValueRef gen_gather(const Codegen *g, LLVMTypeRef type, LLVMValueRef addresses, uint32_t alignment);

/* A word from memory as a value of this type. */
LLVMValueRef gen_from_word(const Codegen *g, LLVMValueRef word, Type type);

/* lookup.c. A permute chooses from two vectors of 16 lanes, or from the first of two with 8. */
static inline bool gen_can_permute(const Codegen *g)
{
    return g->tile.vector_lanes >= 8;
}
LLVMValueRef gen_permute(const Codegen *g, LLVMValueRef low, LLVMValueRef high, LLVMValueRef places);
/* Emits a varying `table`, unless it is too long. */
bool gen_look_up(const Codegen *g, Value at);
/* Likewise a `load` from an array that all lanes share, which is padded to whole vectors. */
bool gen_look_up_shared(const Codegen *g, Value at, LLVMValueRef array);

/* gather.c. It uses the start of scratch, for an index and four words of each of 64 lanes. */
enum { GATHER_SCRATCH_BYTES = 64 * 5 * 4 };
/* Emits a varying `word` or `table` with its neighbours, unless a gather instruction would do better. */
bool gen_gather_neighbours(const Codegen *g, Value at, LLVMValueRef memory);

/* waves.c: the ops that only compute kernels have. It hands the rest to gen_arithmetic. */
void gen_compute(const Codegen *g, Value at);

/* control.c */
LLVMBasicBlockRef gen_next_block(const Codegen *g);
LLVMValueRef gen_add_function(const Codegen *g, const char *name, LLVMTypeRef type);
void gen_start_function(Codegen *g, uint32_t index, LLVMValueRef function);
/* Emits the body, whose parameters have their values, and leaves the builder after its results.
 * Returns false when the function never returns. */
bool gen_body(Codegen *g);
/* Emits one instruction that is neither a call nor part of a region. */
void gen_inst(const Codegen *g, Value at);
void gen_callee(Codegen *g, uint32_t index);

/* tiles.c */
void gen_draw_function(Codegen *g);

#endif
