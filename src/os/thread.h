/* Starting threads, and waiting for a limited time. The rest of POSIX threads is used as it is. */
#ifndef SHOAL_OS_THREAD_H
#define SHOAL_OS_THREAD_H

#include "shoal.h"

#include <pthread.h>
#include <stdbool.h>

/* Deep enough for the compilers. Only the part of a stack that is touched is ever backed by memory. */
enum { THREAD_STACK_MIB = 32 };

/* The thread takes no signals, which are the application's. */
bool thread_start(pthread_t *thread, size_t stack_mib, void *(*run)(void *), void *argument);

/* Says why thread_start has failed, and returns false. */
bool thread_fail(ShoalError *error);

/* Waits until signalled or for that long. The condition comes from thread_init_condition. */
void thread_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, double seconds);
void thread_init_condition(pthread_cond_t *condition);

#endif
