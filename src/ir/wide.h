/* The meaning of the `wide` op, which does arithmetic on 64-bit integers and doubles. */
#ifndef SHOAL_IR_WIDE_H
#define SHOAL_IR_WIDE_H

#include "ir/builder.h"

/* As for ir_eval, but shifts use six bits of their count. A float is in the low half. */
uint64_t ir_eval_wide(uint32_t op, uint64_t a, uint64_t b, uint64_t c);

typedef struct {
    Value low, high;
} Wide;

/* Takes as many operands as the op has. A bool or a float comes back in `low`, and goes in there. */
Wide ir_wide(Builder *b, uint32_t op, const Wide *operands);
Wide ir_wide_const(Builder *b, uint64_t bits);

#endif
