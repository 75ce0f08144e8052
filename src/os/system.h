/* What this process may use of the machine, containers' limits included. */
#ifndef SHOAL_OS_SYSTEM_H
#define SHOAL_OS_SYSTEM_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The cores in the affinity mask, or fewer under a cgroup's quota. At least 1. */
uint32_t system_cores(void);

/* Bytes of physical memory, or fewer under a cgroup's limit. */
uint64_t system_memory(void);

/* Asks for large pages wherever they fit in this memory, to spare page faults and misses in the TLB. */
void system_prefer_huge_pages(void *memory, size_t size);

/* Starts a thread that takes no signals, with a stack deep enough for the compilers. */
bool system_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* Waits until signalled or for that long. The condition comes from system_init_condition. */
void system_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, double seconds);
void system_init_condition(pthread_cond_t *condition);

/* Seconds on a clock that never jumps. */
double system_seconds(void);

#endif
