/* Algebra applied as each instruction is built, and facts about values. */
#ifndef SHOAL_IR_FOLD_H
#define SHOAL_IR_FOLD_H

#include "ir/builder.h"

/* A simpler value that equals the instruction, or 0. */
Value ir_fold(Builder *b, const Inst *inst, const Value *operands);

/* Both look only a few instructions back, and answer false when unsure. */
bool ir_is_never_nan(const Function *function, Value value);
bool ir_is_never_negative(const Function *function, Value value); /* it may still be a NaN or -0 */

/* Folding rules that rest on how large an integer can be. They remove most checks of a kernel's indices. */

/* Returns 0 when no rule applies. */
Value ir_fold_by_range(Builder *b, Op op, Value x, Value y);

#endif
