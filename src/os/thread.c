#include "os/thread.h"

#include "base/error.h"
#include "os/system.h"

#include <malloc.h>
#include <math.h>
#include <signal.h>

bool thread_start(pthread_t *thread, size_t stack_mib, void *(*run)(void *), void *argument)
{
    /* glibc reserves 64 MiB of address space for each thread's heap, and where it cannot, it maps a page for
     * every allocation. Under a tight limit new threads had better share the heaps that there are. */
    if (!system_has_room(SYSTEM_AMPLE_ROOM))
        mallopt(M_ARENA_MAX, 1);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_mib << 20);
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV); /* faults must still reach a debugger's or a sanitiser's handler */
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    bool started = pthread_create(thread, &attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

bool thread_fail(ShoalError *error)
{
    return system_has_room((THREAD_STACK_MIB + 1) << 20)
               ? fail(of_kind(SYSTEM, error), "cannot start a thread")
               : fail(of_kind(MEMORY, error), "out of memory for a thread's stack");
}

void thread_init_condition(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void thread_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, double seconds)
{
    double whole, fraction = modf(system_seconds() + fmin(seconds, 1e6), &whole);
    pthread_cond_timedwait(condition, mutex, &(struct timespec){(time_t)whole, (long)(fraction * 1e9)});
}
