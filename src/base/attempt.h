/* Leaving our own work from any depth, when memory runs out or the work is cancelled.
 *
 * A compiler allocates everywhere, and an error path for each allocation would double it. So an allocation
 * that fails does not return: it jumps back to the innermost ATTEMPT or SHELTER on its thread, which then
 * gives false with `error` set. Work that allocates also passes often through the arenas, so that is where a
 * cancellation is noticed, with no test in any pass.
 *
 *     ATTEMPT(cancel, error, (module = import(words, error)))
 *
 * An ATTEMPT is for work that builds something new. When it is left, every arena that got its first memory
 * inside it is freed, so nothing older may be left pointing into one. Older arenas keep what they were given.
 * What is not in an arena (files, threads, memory from malloc) is best acquired outside.
 *
 * A SHELTER is for work that changes something that lives on, such as a pipeline. A cancellation does not
 * leave it, and neither it nor an ATTEMPT around it frees its arenas.
 *
 * `cancel` is a flag, or NULL for that of the enclosing one. `work` is an expression that is true on success.
 * Outside both, lack of memory is fatal. */
#ifndef SHOAL_BASE_ATTEMPT_H
#define SHOAL_BASE_ATTEMPT_H

#include "base/text.h"

#include <fenv.h>
#include <setjmp.h>
#include <stdatomic.h>

#define ATTEMPT(cancel, error, work) ATTEMPT_FRAME(error, work, cancel, .may_stop = true)
#define SHELTER(cancel, error, work) ATTEMPT_FRAME(error, work, cancel, .may_stop = false)

/* An ATTEMPT that fills in *result, which starts zeroed and holds arenas. If the attempt is left, *result is
 * zeroed again, so the caller frees it in the same way whatever has happened. */
#define ATTEMPT_INTO(result, cancel, error, work) \
    ATTEMPT_FRAME(error, work, cancel, .may_stop = true, .filled = (result), .filled_size = sizeof *(result))

/* An ATTEMPT that appends to the empty Text `text`. Gives a copy from malloc, or NULL. */
#define ATTEMPT_TEXT(text, cancel, error, work) \
    text_release(text, ATTEMPT_INTO((text)->arena, cancel, error, work), error)

typedef struct Attempt Attempt;

/* Lets another thread do part of the work of `attempt`, which is what attempt_current gave and may be NULL.
 * Returns 0, or why the part was left. The thread that owns the attempt passes that to attempt_leave, once
 * all its helpers have finished. */
Attempt *attempt_current(void);
ShoalErrorKind attempt_help(Attempt *attempt, void (*part)(void *context), void *context);

/* `reason` is SHOAL_ERROR_MEMORY or SHOAL_ERROR_INTERRUPTED. */
_Noreturn void attempt_leave(ShoalErrorKind reason);

/* Leaves if the work has been cancelled. For a long loop that allocates nothing. */
void attempt_poll(void);
bool attempt_is_cancelled(void);

/* For arena.c: zeroed memory that shares the fate of `sibling`, or is an arena's first if that is NULL. */
void *attempt_allocate(size_t size, const void *sibling);
void attempt_free(void *memory);

/* The rest serves the macros. GCC and Clang allow setjmp in any expression. A local variable that the work
 * assigns must be volatile; GCC would warn of those that it only reads, too. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wclobbered"
#endif

typedef struct Block Block;
struct Attempt {
    const atomic_int *cancel;
    bool may_stop;
    void *filled;
    size_t filled_size;
    Attempt *outer;
    Attempt *keeper; /* whose list new arenas join: this one, that which it helps, or none */
    Block *blocks;
    atomic_bool is_locked; /* guards `blocks` against helpers */
    ShoalErrorKind reason;
    fenv_t floats; /* a pass changes the rounding of tiny numbers */
    jmp_buf landing;
};

#define ATTEMPT_FRAME(error, work, ...) \
    attempt_end(setjmp(attempt_begin(&(Attempt){__VA_ARGS__})->landing) ? false : !!(work), error)
Attempt *attempt_begin(Attempt *attempt);
void attempt_close(ShoalError *error);

static inline bool attempt_end(bool ok, ShoalError *error)
{
    attempt_close(error);
    return ok;
}

#endif
