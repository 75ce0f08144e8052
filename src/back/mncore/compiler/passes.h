/* The list of passes for MN-Core 2, which leaves one function of straight-line code. */
#ifndef SHOAL_BACK_MNCORE_COMPILER_PASSES_H
#define SHOAL_BACK_MNCORE_COMPILER_PASSES_H

#include "back/mncore/mncore.h"

/* Takes the program's `whole` module, and makes its `module` and `input_count`. */
bool mncore_lower(MncoreProgram *program, const DrawState *state, const ShoalOptions *options, LoopPlan *plan,
                  ShoalError *error);

/* Refuses a shader for its length, naming the loop that is most to blame. */
bool mncore_refuse_length(const Module *module, const LoopPlan *plan, ShoalError *error);

#endif
