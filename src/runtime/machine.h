/* What this process may use of the machine, containers' limits included. */
#ifndef SHOAL_RUNTIME_MACHINE_H
#define SHOAL_RUNTIME_MACHINE_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The cores in the affinity mask, or fewer under a cgroup's quota. At least 1. */
uint32_t machine_cores(void);

/* Bytes of physical memory, or fewer under a cgroup's limit. */
uint64_t machine_memory(void);

/* Asks for large pages wherever they fit in this memory, to spare page faults and misses in the TLB. */
void machine_prefer_huge_pages(void *memory, size_t size);

/* Starts a thread that takes no signals, with a stack deep enough for the compilers. */
bool machine_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* Waits until signalled or for that long. The condition comes from machine_init_condition. */
void machine_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, double seconds);
void machine_init_condition(pthread_cond_t *condition);

/* Seconds on a clock that never jumps. */
double machine_seconds(void);

#endif
