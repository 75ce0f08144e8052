/* Each attempt has a list of the blocks that it would have to free. When it ends well they pass to the
 * attempt around it, or to nobody. */
#include "base/attempt.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

struct Block {
    Attempt *keeper;
    Block *next, **link; /* `link` is what points to this one */
    alignas(max_align_t) unsigned char bytes[];
};

static _Thread_local Attempt *current;

/* It is held for a few instructions, and the bake library has no mutexes. */
static void lock(Attempt *attempt)
{
    while (atomic_exchange_explicit(&attempt->is_locked, true, memory_order_acquire)) {
    }
}

static void unlock(Attempt *attempt)
{
    atomic_store_explicit(&attempt->is_locked, false, memory_order_release);
}

static void give_block(Block *block, Attempt *keeper)
{
    block->keeper = keeper;
    if (!keeper)
        return;
    lock(keeper);
    block->link = &keeper->blocks;
    block->next = keeper->blocks;
    if (block->next)
        block->next->link = &block->next;
    keeper->blocks = block;
    unlock(keeper);
}

static Block *block_of(const void *memory)
{
    return (Block *)((const char *)memory - offsetof(Block, bytes));
}

static Attempt *current_keeper(void)
{
    return current ? current->keeper : NULL;
}

void *attempt_allocate(size_t size, const void *sibling)
{
    Block *block = size <= PTRDIFF_MAX / 2 ? calloc(1, sizeof *block + size) : NULL;
    if (!block)
        attempt_leave(SHOAL_ERROR_MEMORY);
    give_block(block, sibling ? block_of(sibling)->keeper : current_keeper());
    return block->bytes;
}

void attempt_free(void *memory)
{
    Block *block = block_of(memory);
    if (block->keeper) {
        lock(block->keeper);
        *block->link = block->next;
        if (block->next)
            block->next->link = block->link;
        unlock(block->keeper);
    }
    free(block);
}

Attempt *attempt_begin(Attempt *attempt)
{
    attempt->outer = current;
    attempt->keeper = attempt->may_stop ? attempt : NULL;
    if (!attempt->cancel && current)
        attempt->cancel = current->cancel;
    fegetenv(&attempt->floats);
    return current = attempt;
}

void attempt_close(ShoalError *error)
{
    Attempt *attempt = current;
    current = attempt->outer;
    for (Block *block = attempt->blocks, *next; block; block = next) {
        next = block->next;
        if (attempt->reason)
            free(block);
        else
            give_block(block, current_keeper());
    }
    if (!attempt->reason)
        return;
    fesetenv(&attempt->floats);
    if (attempt->filled)
        memset(attempt->filled, 0, attempt->filled_size);
    if (attempt->reason == SHOAL_ERROR_MEMORY)
        fail_memory(error);
    else
        fail(of_kind(INTERRUPTED, error), "interrupted");
}

void attempt_leave(ShoalErrorKind reason)
{
    if (!current)
        abort();
    current->reason = reason;
    longjmp(current->landing, 1);
}

bool attempt_is_cancelled(void)
{
    return current && current->cancel && *current->cancel;
}

void attempt_poll(void)
{
    if (attempt_is_cancelled() && current->may_stop)
        attempt_leave(SHOAL_ERROR_INTERRUPTED);
}

Attempt *attempt_current(void)
{
    return current;
}

ShoalErrorKind attempt_help(Attempt *attempt, void (*part)(void *context), void *context)
{
    if (!attempt) {
        part(context);
        return 0;
    }
    Attempt helper = {attempt->cancel, .may_stop = attempt->may_stop};
    attempt_begin(&helper)->keeper = attempt->keeper;
    if (setjmp(helper.landing))
        fesetenv(&current->floats);
    else
        part(context);
    ShoalErrorKind reason = current->reason;
    current = current->outer;
    return reason;
}
