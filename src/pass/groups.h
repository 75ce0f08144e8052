/* The passes that only compute kernels need. The rules of pass.h apply. */
#ifndef SHOAL_PASS_GROUPS_H
#define SHOAL_PASS_GROUPS_H

#include "pass/pass.h"

/* Replaces the matrix ops by reads, writes and multiply-adds, except those that `is_native` accepts; it may
 * be NULL. A product goes through shared memory of its own. */
void pass_lower_matrices(Module *module, NativeTest *is_native, const void *target);

/* Replaces tohalf and fromhalf by integer arithmetic. */
void pass_lower_halves(Module *module);

/* Inlines the functions that may take a spin lock, and those that the code under a lock has to stop short of.
 * It inlines none if the entry would then cost more than `budget`. */
void pass_inline_locks(Module *module, uint32_t budget);

/* Lets a spin lock that is released after the loop that takes it work in lockstep. It wants pass_inline_locks
 * done, and invariants hoisted out of loops. */
void pass_widen_spin_loops(Module *module);

/* Inlines every function that holds a work group's barrier, so that only the entry has any. */
void pass_inline_barriers(Module *module);

/* For a machine that runs `lanes` invocations at a time: those beyond the work group's last do nothing. */
void pass_guard_group(Module *module, uint32_t lanes);

/* Replaces `reduce` by shuffles. It needs idle lanes to compute, so it comes after predication. */
void pass_lower_reductions(Module *module);

/* Puts each value that a work group's barrier separates from a use into a variable of its own. It comes last,
 * since promotion would undo it. Returns whether there is any such barrier. */
bool pass_keep_across_barriers(Module *module);

#endif
