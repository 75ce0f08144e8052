/* The steps of tensor_lower that have files of their own. */
#ifndef SHOAL_BACK_TENSOR_STEPS_H
#define SHOAL_BACK_TENSOR_STEPS_H

#include "back/tensor/program.h"
#include "ir/rewrite.h"

/* Returns the name of the function that an instruction is to become, or NULL to leave it. */
typedef const char *OutlineRule(const Module *module, const Function *function, Value at, Arena *arena);

/* Moves instructions into functions of their own, one for each name, so that code which a lowering makes of
 * them exists once and has a name. */
void tensor_outline(Module *module, OutlineRule *rule);

/* Rewrites the ops that tensor libraries lack or get wrong. */
void tensor_legalize(Module *module, bool lowers_math);

/* Gives the entry a lane index in place of a position, and the pass its lanes. */
void tensor_assign_lanes(const TensorProgram *program, TensorDraw *pass);

/* Helps pass_resolve_loops with limits such as `min(n, 8)`, and with counters that start at `min(frame, 0)`.
 * `counts_frames` says, for each uniform, whether it is the frame's number. */
void tensor_reveal_bounds(Module *module, const bool *counts_frames);

#endif
