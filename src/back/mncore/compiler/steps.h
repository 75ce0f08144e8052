/* The steps of mncore_compile that work on the whole program. tile.h and schedule.h have those between. */
#ifndef SHOAL_BACK_MNCORE_COMPILER_STEPS_H
#define SHOAL_BACK_MNCORE_COMPILER_STEPS_H

#include "back/mncore/compiler/schedule.h"
#include "back/mncore/mncore.h"

/* estimate.c. Quickly refuses a shader whose loops would clearly take it past the limit on steps. */
bool mncore_check_length(const Module *original, const DrawState *state, const ShoalOptions *options,
                         ShoalError *error);

/* mncore_compile without that check. */
MncoreProgram *mncore_compile_whole(const Module *module, const DrawState *state, const ShoalOptions *options,
                                    ShoalError *error);

/* The list of passes, which leaves one function of straight-line code. It takes the program's `whole` module,
 * and makes its `module` and `input_count`. */
bool mncore_lower(MncoreProgram *program, const DrawState *state, const ShoalOptions *options, LoopPlan *plan,
                  ShoalError *error);

/* Refuses a shader for its length, naming the loop that is most to blame. */
bool mncore_refuse_length(const Module *module, const LoopPlan *plan, ShoalError *error);

/* Leaves the PEs only the ops that select.c knows. Work that is the same for every pixel stays as it is, and
 * becomes the setup function, for the host. With `is_host_idle`, all work counts as the PEs'. */
void mncore_expand(Module *module, bool is_host_idle);

/* Long words of each LM that inputs and literals may take. Spilled values have the rest. */
enum { MAX_RESIDENT_LONGS = 1536, LANE_NUMBER_LONGS = VSM_CYCLES };

/* Fills in the program's counts of steps and its text: the schedule as vsm, between the transfers that bring
 * the host's words down and the colours up. It fails when the LMs overflow. */
bool mncore_emit(MncoreProgram *program, const Schedule *schedule, ShoalError *error);

#endif
