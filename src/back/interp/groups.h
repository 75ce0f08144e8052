/* The reference interpreter for compute kernels. A whole work group runs in lockstep, so a barrier has
 * nothing to wait for, and compiled code, which runs a few subgroups at a time, shares none of that. It takes
 * the IR before predication, once maths and matrices are lowered. */
#ifndef SHOAL_BACK_INTERP_GROUPS_H
#define SHOAL_BACK_INTERP_GROUPS_H

#include "back/interp/checker.h"
#include "back/interp/interp.h"

typedef struct GroupInterpreter GroupInterpreter;

/* The module must outlive the interpreter, which lives in the arena. */
GroupInterpreter *group_interp_create(const Module *module, Arena *arena);

/* The observer is told of a `trace` once for each 64 invocations of which any is active. */
void group_interp_observe(GroupInterpreter *interpreter, InterpObserver *observe, void *user);

size_t group_interp_scratch_size(const GroupInterpreter *interpreter);

/* Runs one work group. The checker may be NULL. */
void group_interp_run(const GroupInterpreter *interpreter, const GroupInputs *inputs, GroupChecker *checker,
                      void *scratch);

#endif
