/* What checking a kernel has found, over all its dispatches and subgroup sizes. */
#ifndef SHOAL_BACK_INTERP_FINDINGS_H
#define SHOAL_BACK_INTERP_FINDINGS_H

#include "ir/ir.h"

/* All that went wrong in one way on one line. The message describes the first time. */
typedef struct {
    ShoalFindingKind kind;
    SourcePlace place, other_place; /* the second is a race's earlier access, or where a value is used */
    const char *subject;            /* the array or variable; may be empty */
    uint32_t cause;                 /* tells apart the faults of one kind that have different cures */
    const char *message;
    uint64_t count;
} Finding;

typedef struct {
    Arena *arena;
    LIST(Finding) list;
    const char *circumstance; /* added to new messages; may be NULL */
    bool is_deaf;             /* nothing is noted meanwhile */
} Findings;

/* Counts one occurrence. Returns the finding if it is a new one, which then needs findings_describe. */
Finding *findings_note(Findings *findings, Finding found);
void findings_describe(const Findings *findings, Finding *finding, const char *message);

const char *finding_kind_name(ShoalFindingKind kind);

/* A rule is as in ShoalKernelOptions.ignored. */
bool findings_check_rule(const char *rule, ShoalError *error);
/* By one of the rules, or by a comment on its line. */
bool finding_is_ignored(const Finding *finding, const SourceMap *map, const char *const *rules, size_t count);

#endif
