/* Calling glslang, SPIRV-Tools and LLVM, which cannot be stopped and which abort when memory runs out. */
#ifndef SHOAL_OS_ISOLATE_H
#define SHOAL_OS_ISOLATE_H

#include "base/text.h"

typedef struct {
    const char *name; /* of the library, for the message if it crashes */
    /* It may run in a child process, so `output` and `error` are all that it can be relied on to change. It
     * starts no thread, calls no user's function, and allocates only in arenas of its own or the output's. */
    bool (*work)(const void *context, Text *output, ShoalError *error);
    const void *context;
    bool is_brief;    /* it is sure to end within a few tenths of a second */
    size_t stack_mib; /* 0 if the caller's stack will do */
} Isolated;

/* Appends the work's output to `output`, which may be NULL if it has none. Fails with the work's own error,
 * for lack of memory, or when the enclosing attempt (base/attempt.h) is cancelled. Nothing is left running.
 */
bool isolate_run(const Isolated *isolated, Text *output, ShoalError *error);

/* For work that nobody waits for, which the program may end under. It fails if no child can be started. */
bool isolate_run_aside(const Isolated *isolated, Text *output, ShoalError *error);

/* These go around a short call that has to be made in this process, and needs at most `bytes` of memory.
 * Entering fails if they are not to be had. Between the two, the program's calls of fork wait. */
bool isolate_enter(size_t bytes, ShoalError *error);
void isolate_leave(void);

#endif
