/* The IR: what one lane does, as structured SSA over scalars. docs/internals/ir.md is the reference.
 *
 * A function is one flat array of instructions, and a value is the index of the instruction that
 * makes it. Regions nest: `if ... else ... end`, `block ... end` and `loop ... end`. A value is
 * visible only inside the arm that defines it, so whatever outlives a region is one of its results. */
#ifndef SHOAL_IR_IR_H
#define SHOAL_IR_IR_H

#include "base/arena.h"
#include "base/bits.h"
#include "base/error.h"
#include "base/text.h"
#include "ir/compute.h"
#include "ir/texture.h"

#include <string.h>

typedef enum { TYPE_V, TYPE_F, TYPE_I, TYPE_B, TYPE_A } Type;

typedef enum {
#define OP(name, ...) OP_##name,
#include "ir/ops.h"
} Op;

#define OP(...) +1 /* NOLINT(bugprone-macro-parentheses) */
enum {
    OP_COUNT = 0
#include "ir/ops.h"
};
_Static_assert(OP_const == 0 && OP_COUNT - 1 < ACCESS_VOLATILE, "immediates hold an op or something else");

#define OP_CASE(name, ...) case OP_##name:
#define OP_NOTHING(...)
#pragma GCC diagnostic error "-Wswitch"

typedef enum {
    /* How an op behaves. */
    PURE = 1 << 0,     /* the result depends on the operands alone, and every input has one */
    COMMUTES = 1 << 1, /* in its first two operands */
    READS_LANES = 1 << 2,
    WRITES = 1 << 3,
    HAS_RESULTS = 1 << 4,
    OPENS = 1 << 5,
    CLOSES = 1 << 6,
    SPARES_IDLE = 1 << 7, /* idle lanes must take no part, so predication clears their last operand */

    /* Its families. */
    BASIC = 1 << 8,      /* arithmetic that ir_eval defines */
    FOUR_RULES = 1 << 9, /* adds, subtracts, multiplies or divides floats */
    COMPARES = 1 << 10,  /* two numbers */
    CONVERTS = 1 << 11,
    MATH = 1 << 12,           /* removed by pass_lower_math: its meaning is the polynomial that replaces it */
    UNROUNDED = 1 << 13,      /* removed by pass_choose_rounding */
    READS_INPUT = 1 << 14,    /* a value that is fixed before the run */
    DERIVATIVE = 1 << 15,     /* across a 2x2 block of pixels */
    SAMPLING = 1 << 16,       /* a texture */
    PREDICATED = 1 << 17,     /* is made by predication, and is uniform */
    PRIVATE_MEMORY = 1 << 18, /* loads, stores or clears the variable in its immediate */
    CONTROL_FLOW = 1 << 19,   /* its immediate is the index of another instruction */
    COMPUTE_ONLY = 1 << 20,
    ACCESSES_MEMORY = 1 << 21, /* a buffer or shared memory */
    SUBGROUP_OP = 1 << 22,
    MATRIX_OP = 1 << 23,

    /* What may name it in an immediate. */
    WIDENS = 1 << 24,  /* `wide` */
    COMBINES = 1 << 25 /* `atomic`, and `reduce`, which can also multiply */
} OpTraits;

typedef struct {
    const char *name, *operands;
    Type result;
    uint32_t traits;
    uint16_t cost;
} OpInfo;

extern const OpInfo ir_ops[OP_COUNT];

/* Whether the op has any of the traits. */
static inline bool op_has(Op op, unsigned traits)
{
    return ir_ops[op].traits & traits;
}

/* Instruction 0 of a function is its outermost block, so 0 also serves as "no value". */
typedef uint32_t Value;

typedef enum {
    INST_UNREACHED = 1, /* on else and end: control never falls into it, so it has no operands */
    INST_EXACT = 2      /* on float arithmetic: never fused or rewritten inexactly */
} InstFlags;

typedef struct {
    uint8_t op, type, flags;
    uint32_t imm;
    uint32_t first_operand, operand_count;
    uint32_t place; /* in the module's source map */
    uint32_t name;  /* the source variable that first held the value, in the module's names; 0 for none */
} Inst;

typedef enum {
    DERIVATIVE_COARSE = 1, /* one value for the whole 2x2 block */
    DERIVATIVE_FINITE = 2, /* neighbours may be idle, so a NaN or an infinity becomes 0 */
    DERIVATIVE_HELD = 4    /* a gradient takes it for a constant */
} DerivativeFlags;

/* The immediate of an `ftos` that need not saturate. */
enum { CONVERSION_IN_RANGE = 1 };

/* The operands of `sample`, all always present. The level is explicit or comes from gradients; an
 * implicit one is spelled with ddx and ddy. Coordinates and levels are integers for SAMPLE_FETCH and
 * SAMPLE_SIZE. The results are RGBA, or for SAMPLE_SIZE the width, height, depth and level count. */
typedef enum {
    SAMPLE_SAMPLER,
    SAMPLE_COORD,
    SAMPLE_LEVEL = SAMPLE_COORD + 3, /* a bias when there are gradients */
    SAMPLE_OFFSET,
    SAMPLE_DDX = SAMPLE_OFFSET + 3,
    SAMPLE_DDY = SAMPLE_DDX + 3,
    SAMPLE_OPERANDS = SAMPLE_DDY + 3
} SampleOperand;

typedef enum { SAMPLE_AT_LEVEL, SAMPLE_BY_GRADIENT, SAMPLE_FETCH, SAMPLE_SIZE } SampleForm;

#define SAMPLE_IMM(form, kind) ((uint32_t)(form) | (uint32_t)(kind) << 8)
#define SAMPLE_FORM(imm) ((SampleForm)((imm) & 0xff))
#define SAMPLE_KIND(imm) ((TextureKind)((imm) >> 8))

typedef struct {
    const char *name;
    Arena arena; /* holds the two arrays, so that a pass can drop the body that it replaces */
    LIST(Inst) insts;
    LIST(Value) operands;
} Function;

/* Per-lane memory, or a constant table when it has `contents`. Whoever makes an index clamps it. */
typedef struct {
    const char *name;
    uint32_t size;
    const uint8_t *types;     /* of each element */
    const uint32_t *contents; /* NULL for memory, which must be written before it is read */
    bool is_global;           /* carries values from one function to another */
    bool is_retained;         /* starts as zeros for a draw, and carries values from one tile to the next */
    uint32_t first_name;      /* of its scalars, in the module's names; 0 for none */
} Variable;

typedef enum { SCALAR_FLOAT, SCALAR_INT, SCALAR_UINT, SCALAR_BOOL } ScalarKind;

/* A scalar, vector or matrix (by column), or an array of them: `count` words from `offset`. Structs
 * are split into uniforms such as "light.colour" and "lights[1].colour". A true bool is 1. */
typedef struct {
    const char *name;
    ScalarKind kind;
    uint32_t rows, columns; /* of one element */
    uint32_t offset, count;
    bool is_array, is_used;
} Uniform;

typedef struct {
    const char *name; /* "layers[1]" for an element of an array */
    TextureKind kind;
    bool is_used;
} Sampler;

/* What a `trace` reports: the values just given to a variable or to a part of it, or, with no name,
 * the `size` floats that an operation made and then its operands (nothing for a discard). A named trace's
 * first operand is the index of the first scalar written, within the variable; the values follow. */
typedef struct {
    const char *name;
    uint32_t size;              /* scalars in the whole variable */
    const char *const *members; /* for each scalar, its path within the variable: "", ".x", "[2].pos.y" */
    const uint8_t *kinds;       /* for each scalar, its ScalarKind */
    const char *operation;      /* as GLSL spells it: "sqrt", "/" */
    uint8_t operand_sizes[3];   /* in scalars */
} TracePoint;

/* The entry function takes the pixel centre (x, y) and returns these. */
enum { ENTRY_COLOR, ENTRY_DISCARDED = 4, ENTRY_RESULTS };

typedef struct {
    Arena arena;
    LIST(Function *) functions; /* callees come before callers, and the entry is last */
    Function *setup;            /* per-frame work, once hoisted; its results are the `hoisted` values */
    LIST(Variable) variables;
    LIST(Uniform) uniforms;
    LIST(uint32_t) uniform_defaults; /* one for each word of uniform memory */
    LIST(Sampler) samplers;
    LIST(TracePoint) trace_points;
    LIST(const char *) names;
    SourceMap source;
    Compute compute;    /* a compute kernel's entry has no parameters and no results */
    bool is_precise;    /* --math precise: no inexact rewrites, and the longer polynomials */
    bool is_settled;    /* another device runs the module as it is now, so no rewrite may change a bit */
    bool lacks_nan;     /* the target has none, so the maths need not make or pass on any */
    bool spares_floats; /* float operations set the target's pace, so the maths takes as few as it can */
    bool has_fma;       /* whether the target fuses; without, no `fma` is ever made */
    /* Lowerings then keep to float arithmetic, which any tensor library has and can differentiate. The
     * precise polynomials have no such form. */
    bool lacks_bit_casts;
} Module;

Module *module_create(void);
/* Shares names, tables and source text with the original, which must outlive the copy. */
Module *module_clone(const Module *module);
void module_destroy(Module *module);

Function *function_create(const char *name);
void function_destroy(Function *function);
/* Adds an instruction just as it is. Passes go through a builder instead, unless they cannot. */
Value function_append(Function *function, Inst inst, const Value *operands);

/* Returns the new variable's index. `types` is copied. */
uint32_t module_add_variable(Module *module, const char *name, uint32_t size, const uint8_t *types);

/* A constant table. Both arrays are copied. */
uint32_t module_add_table(Module *module, const char *name, uint32_t size, const uint8_t *types,
                          const uint32_t *contents);

/* The length of the shortest run of types that, repeated, fills the variable. */
uint32_t variable_period(const Variable *variable);

static inline Function *module_entry(const Module *module)
{
    return module->functions.items[module->functions.count - 1];
}

static inline bool module_is_compute(const Module *module)
{
    return module->compute.group_size[0] != 0;
}

static inline const Inst *ir_inst(const Function *function, Value value)
{
    return &function->insts.items[value];
}

static inline const Value *ir_operands(const Function *function, Value value)
{
    return function->operands.items + ir_inst(function, value)->first_operand;
}

static inline bool ir_has(const Function *function, Value value, unsigned traits)
{
    return op_has(ir_inst(function, value)->op, traits);
}

static inline bool ir_is_const(const Function *function, Value value, uint32_t *bits)
{
    *bits = ir_inst(function, value)->imm;
    return ir_inst(function, value)->op == OP_const;
}

/* Whether a value is made again wherever it is needed, rather than kept. */
static inline bool ir_is_remade(const Function *function, Value value)
{
    return ir_inst(function, value)->op == OP_const || ir_inst(function, value)->op == OP_hoisted;
}

/* The parameters of a loop or of block 0 are the instructions that follow it. */
uint32_t ir_param_count(const Function *function, Value opener);
/* The results of an end, a call or a sample are the instructions that follow it. */
uint32_t ir_result_count(const Function *function, Value owner);
/* A function's results follow its last `end`; this is the first of them. */
Value ir_first_return(const Function *function);
/* The `else` of an `if`. */
Value ir_else_of(const Function *function, Value opener);
/* The instruction after this one, its results, and, if it opens a region, all of that region. */
Value ir_skip(const Function *function, Value value);
/* The summed cost of the instructions in [first, last). */
uint32_t ir_cost(const Function *function, Value first, Value last);

/* The summed cost of every function. */
uint32_t module_cost(const Module *module);
/* The first instruction that has any of the traits, or NULL. */
const Inst *module_find(const Module *module, unsigned traits);
/* For each variable, whether any code names it. */
bool *module_used_variables(const Module *module, Arena *arena);

/* For each function, whether it or any that it calls has an instruction that passes the test. */
bool *module_functions_with(const Module *module, bool (*test)(const Module *, const Inst *), Arena *arena);

void ir_print(const Module *module, Text *text);
/* Reports, as a fault in shoal, that `target` has no code for the instruction. */
bool ir_fail_op(const Module *module, const Inst *inst, const char *target, ShoalError *error);
bool ir_verify(const Module *module, ShoalError *error);

#endif
