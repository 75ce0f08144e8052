/* Folding rules that rest on how large an integer can be. They remove most checks of a kernel's indices. */
#ifndef SHOAL_IR_RANGES_H
#define SHOAL_IR_RANGES_H

#include "ir/builder.h"

/* Returns 0 when no rule applies. */
Value ir_fold_by_range(Builder *b, Op op, Value x, Value y);

#endif
