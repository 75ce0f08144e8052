/* The one definition of the BASIC ops, shared by the constant folder and the interpreter. */
#ifndef SHOAL_IR_EVAL_H
#define SHOAL_IR_EVAL_H

#include "ir/ir.h"

/* Values are bit patterns, and a bool is 0 or 1. Call it between float_mode_enter and _leave. */
uint32_t ir_eval(Op op, uint32_t a, uint32_t b, uint32_t c);

/* The same for `count` lanes. Operands that the op lacks must still be readable. */
void ir_eval_lanes(Op op, uint32_t *result, const uint32_t *const operands[3], uint32_t count);

/* Shaders round to nearest and flush denormals to zero, as GPUs do. */
typedef uint64_t FloatMode;
FloatMode float_mode_enter(void);
void float_mode_leave(FloatMode saved);

#endif
