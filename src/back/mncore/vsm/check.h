/* The static rules that PFN's assembler is documented to enforce: what may share a step, and the gaps
 * that hazards need. The emulator finishes every instruction at once, so only this finds such faults.
 * It shares nothing with the scheduler but the text. */
#ifndef SHOAL_BACK_MNCORE_VSM_CHECK_H
#define SHOAL_BACK_MNCORE_VSM_CHECK_H

#include "back/mncore/vsm/vsm.h"

/* `rule` is a short fixed name, as listed in docs/reference/mncore2.md. */
typedef void VsmComplaint(void *user, uint32_t line, const char *rule, const char *message);

typedef struct {
    const VsmProgram *program;
    VsmComplaint *complain; /* optional */
    void *user;
    uint64_t complaints;
    const VsmStatement *statement; /* the one being checked */
} VsmChecker;

/* Start with the first three fields. Returns whether there was no complaint. */
bool vsm_check(VsmChecker *checker);

/* Between check.c and hazards.c */

typedef struct VsmHazards VsmHazards;

VsmHazards *vsm_hazards_create(VsmChecker *checker, Arena *arena);
void vsm_check_hazards(VsmHazards *hazards);
void vsm_complain(VsmChecker *checker, const char *rule, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

extern const char *const vsm_memory_names[PE_MEMORIES];

#endif
