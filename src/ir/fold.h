/* Algebra applied as each instruction is built, and facts about values. */
#ifndef SHOAL_IR_FOLD_H
#define SHOAL_IR_FOLD_H

#include "ir/builder.h"

/* A simpler value that equals the instruction, or 0. */
Value ir_fold(Builder *b, const Inst *inst, const Value *operands);

/* Both look only a few instructions back, and answer false when unsure. */
bool ir_is_never_nan(const Function *function, Value value);
bool ir_is_never_negative(const Function *function, Value value); /* it may still be a NaN or -0 */

/* The part of ir_fold that rests on how large an integer can be. It removes most checks of a kernel's
 * indices. */
Value ir_fold_by_range(Builder *b, Op op, Value x, Value y);

/* The words of uniform memory that a `uniform` with this index may read. */
typedef struct {
    uint32_t first, end;
} WordRange;
WordRange ir_uniform_words(const Module *module, const Function *function, Value index);

#endif
