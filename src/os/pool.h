/* Threads that stay alive between jobs and share out each job's items as they go. */
#ifndef SHOAL_OS_POOL_H
#define SHOAL_OS_POOL_H

#include "shoal.h"

typedef struct Pool Pool;

/* Does items `first` up to `end`. Threads are numbered from 0, which is the caller of pool_run. */
typedef void PoolTask(void *context, uint32_t first, uint32_t end, uint32_t thread);

/* The count includes the caller. The pool has fewer if the system refuses to start more. */
Pool *pool_create(uint32_t threads, ShoalError *error);
void pool_destroy(Pool *pool); /* accepts NULL */
uint32_t pool_threads(const Pool *pool);

/* Returns once every item is done. One job runs at a time, and a task may not start another. Tasks are part
 * of the caller's attempt (base/attempt.h): if one is left, so is that, once the others have stopped. With a
 * NULL pool the caller does all the work. */
void pool_run(Pool *pool, uint32_t count, PoolTask *task, void *context);

/* Whether it was made before a fork, which copies no threads. The caller then does all the work. */
bool pool_is_inherited(const Pool *pool);

#endif
