/* Short names for writing arithmetic through a builder. */
#ifndef SHOAL_IR_EMIT_H
#define SHOAL_IR_EMIT_H

#include "ir/builder.h"

#define EMIT_UNARY(op)                               \
    static inline Value ir_##op(Builder *b, Value x) \
    {                                                \
        return ir_op1(b, OP_##op, x);                \
    }
#define EMIT_BINARY(op)                                       \
    static inline Value ir_##op(Builder *b, Value x, Value y) \
    {                                                         \
        return ir_op2(b, OP_##op, x, y);                      \
    }

/* clang-format off */
EMIT_UNARY(fneg) EMIT_UNARY(fabs) EMIT_UNARY(sqrt) EMIT_UNARY(floor) EMIT_UNARY(round) EMIT_UNARY(fract)
EMIT_UNARY(not) EMIT_UNARY(stof) EMIT_UNARY(utof) EMIT_UNARY(ftos) EMIT_UNARY(asfloat) EMIT_UNARY(asint)
EMIT_BINARY(fadd) EMIT_BINARY(fsub) EMIT_BINARY(fmul) EMIT_BINARY(fdiv) EMIT_BINARY(fmin) EMIT_BINARY(fmax)
EMIT_BINARY(iadd) EMIT_BINARY(isub) EMIT_BINARY(imul) EMIT_BINARY(smin) EMIT_BINARY(smax) EMIT_BINARY(umin)
EMIT_BINARY(iand) EMIT_BINARY(ior) EMIT_BINARY(ixor) EMIT_BINARY(shl) EMIT_BINARY(sshr) EMIT_BINARY(ushr)
EMIT_BINARY(feq) EMIT_BINARY(flt) EMIT_BINARY(fle) EMIT_BINARY(ieq) EMIT_BINARY(slt) EMIT_BINARY(ult)
EMIT_BINARY(and) EMIT_BINARY(or) EMIT_BINARY(xor)
#undef EMIT_UNARY
#undef EMIT_BINARY

static inline Value ir_select(Builder *b, Value condition, Value if_true, Value if_false)
{
    return ir_op3(b, OP_select, condition, if_true, if_false);
}
/* clang-format on */

/* x * y + z, fused where the target can. */
Value ir_mad(Builder *b, Value x, Value y, Value z);
/* Exact at both ends. */
Value ir_mix(Builder *b, Value from, Value to, Value t);
/* A NaN becomes `low`. */
Value ir_clamp(Builder *b, Value x, Value low, Value high);
Value ir_clamp_int(Builder *b, Value x, Value low, Value high);
/* Without a bit cast, and so false for a NaN. */
Value ir_has_sign_bit(Builder *b, Value x);
/* `magnitude`, negated where the sign bit of `sign` is set. */
Value ir_flip_sign(Builder *b, Value magnitude, Value sign);
/* Rounds a float below 2^22 in magnitude to the nearest integer, more cheaply than a conversion. */
Value ir_round_small(Builder *b, Value x);
/* The upper half of an unsigned product. */
Value ir_multiply_high(Builder *b, Value x, Value y);
/* Half-precision bits, rounded to nearest even, and back. */
Value ir_to_half(Builder *b, Value x);
Value ir_from_half(Builder *b, Value bits);

#endif
