/* Finds a kernel's faults while it is interpreted: subscripts out of range, barriers that only some
 * invocations reach, and races on shared memory. One thread uses a checker, for one work group at a time. */
#ifndef SHOAL_BACK_INTERP_CHECKER_H
#define SHOAL_BACK_INTERP_CHECKER_H

#include "ir/inputs.h"

typedef enum { FINDING_OUT_OF_RANGE, FINDING_DIVERGENT_BARRIER, FINDING_RACE } FindingKind;

/* All that went wrong in one way at one place. The message describes the first time. */
typedef struct {
    FindingKind kind;
    uint32_t place, other_place; /* the second is a race's earlier access */
    const char *subject;         /* the array or variable */
    const char *message;
    uint64_t count;
} Finding;

typedef struct GroupChecker GroupChecker;

/* The checker and its findings live in the arena. */
GroupChecker *checker_create(const Module *module, Arena *arena);
const Finding *checker_findings(const GroupChecker *checker, uint32_t *count);

/* For the interpreter. */
void checker_start_group(GroupChecker *checker, const GroupInputs *inputs);
void checker_out_of_range(GroupChecker *checker, const Inst *inst, uint32_t invocation, uint32_t index,
                          uint32_t length);
void checker_access(GroupChecker *checker, const Inst *inst, uint32_t invocation, uint32_t address);
/* `lanes` has a bit for each of the `count` invocations that are there. */
void checker_barrier(GroupChecker *checker, const Inst *inst, const uint64_t *lanes, uint32_t count);

#endif
