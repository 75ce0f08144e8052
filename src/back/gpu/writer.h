/* What the parts that write LLVM's text share. The IR's value n is %vn. Every instruction carries its place
 * as a debug line, which is how machine instructions are traced back. */
#ifndef SHOAL_BACK_GPU_WRITER_H
#define SHOAL_BACK_GPU_WRITER_H

#include "back/gpu/gpu.h"
#include "ir/regions.h"

/* How an architecture spells things. The names are those of intrinsics. */
typedef struct {
    const char *triple, *convention;
    const char *lane, *group_x, *group_y;
    const char *sin, *cos, *exp2, *log2, *sqrt, *rsqrt;
    const char *reciprocal, *fract; /* NULL where there is none */
    const char *arguments, *stack;  /* pointer types */
} Dialect;

typedef struct {
    const Module *module;
    const Function *function;
    const GpuTarget *target;
    const SamplerState *samplers;
    const Dialect *dialect;
    Arena *arena;
    Text body, declarations;
    Regions regions;
    Value *block_of; /* the instruction after which each one's basic block starts */
    Value *partner;  /* the other half of a packed pair */
    uint32_t place, temporaries;
} Writer;

/* writer.c. Operands are text; those that are "typed" start with their type. */
void write_effect(Writer *w, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Returns the name of the result. */
const char *write_value(Writer *w, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Declares the intrinsic too. The arguments are typed, and none has a comma inside. */
const char *write_call(Writer *w, const char *result, const char *intrinsic, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* Makes `operand` the IR's value `at`. */
void write_result(Writer *w, Value at, const char *operand);
const char *writer_type(Type type);
const char *writer_name(const Writer *w, Value value);
const char *writer_operand(const Writer *w, Value at, uint32_t index);

/* kernel.c */
const char *gpu_write_kernel(const Module *module, const GpuTarget *target, const SamplerState *samplers,
                             Arena *arena);

/* arithmetic.c */
void write_arithmetic(Writer *w, Value at);

/* memory.c */
void write_variables(Writer *w);
void write_memory(Writer *w, Value at);
void write_sample(Writer *w, Value at);
/* The difference across the lane's 2x2 block. */
const char *write_derivative(Writer *w, const Inst *inst, const char *x);

#endif
