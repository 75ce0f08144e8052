/* A job is a count of items, and a function that does any range of them. The caller and the workers each
 * claim the next range by advancing one shared counter, until nothing is left. A claim is a fixed part of
 * what remains (guided self-scheduling): so there are few claims, and small ones at the end, where balance is
 * decided.
 *
 * A cheap frame is over in the time that waking a few threads takes, so a worker spins briefly before it
 * sleeps, and a job never waits for a worker that has not joined it. */
#include "os/pool.h"

#include "base/attempt.h"
#include "os/system.h"
#include "os/thread.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CACHE_LINE = 64, CLAIMS_IN_A_SHARE = 8 };
static const double spin_seconds = 200e-6;

typedef struct {
    Pool *pool;
    pthread_t thread;
    uint32_t index;
} Worker;

struct Pool {
    alignas(CACHE_LINE) atomic_uint next;  /* the first item not yet claimed */
    alignas(CACHE_LINE) atomic_uint epoch; /* odd while a job may be joined */
    atomic_uint joined, sleeping;
    atomic_bool stopping;

    PoolTask *task;
    void *context;
    uint32_t count;
    Attempt *attempt;    /* the caller's */
    atomic_int left_for; /* why a thread left its task, or 0 */
    pid_t process;

    pthread_mutex_t mutex;
    pthread_cond_t job_opened, job_left;
    uint32_t threads;
    Worker workers[SHOAL_MAX_THREADS];
};

static void claim_items(void *context)
{
    const Worker *worker = context;
    Pool *pool = worker->pool;
    uint32_t first = atomic_load_explicit(&pool->next, memory_order_relaxed);
    while (first < pool->count && !pool->left_for) {
        uint32_t end = first + 1 + (pool->count - first - 1) / (pool->threads * CLAIMS_IN_A_SHARE);
        if (atomic_compare_exchange_weak(&pool->next, &first, end)) {
            pool->task(pool->context, first, end, worker->index);
            first = atomic_load_explicit(&pool->next, memory_order_relaxed);
        }
    }
}

static void work(Worker *worker)
{
    ShoalErrorKind reason = attempt_help(worker->pool->attempt, claim_items, worker);
    if (reason)
        worker->pool->left_for = reason;
}

/* Yields rather than pauses, so that it costs little when the cores have other work. */
static bool keep_spinning(double since)
{
    sched_yield();
    return system_seconds() - since < spin_seconds;
}

static bool has_news(Pool *pool, unsigned last_job)
{
    unsigned epoch = pool->epoch;
    return (epoch % 2 && epoch != last_job) || pool->stopping;
}

static void await_job(Pool *pool, unsigned last_job)
{
    for (double since = system_seconds(); keep_spinning(since);)
        if (has_news(pool, last_job))
            return;
    pthread_mutex_lock(&pool->mutex);
    pool->sleeping++;
    if (!has_news(pool, last_job))
        pthread_cond_wait(&pool->job_opened, &pool->mutex);
    pool->sleeping--;
    pthread_mutex_unlock(&pool->mutex);
}

static void wake(Pool *pool, pthread_cond_t *condition)
{
    /* Whoever has tested its reason to sleep is asleep by the time that the mutex is free. */
    pthread_mutex_lock(&pool->mutex);
    pthread_mutex_unlock(&pool->mutex);
    pthread_cond_broadcast(condition);
}

static void *run_worker(void *argument)
{
    Worker *worker = argument;
    Pool *pool = worker->pool;
    for (unsigned last_job = 0; !pool->stopping; await_job(pool, last_job)) {
        /* Joining before looking keeps the job from being replaced while it is read. */
        pool->joined++;
        unsigned epoch = pool->epoch;
        if (epoch % 2) {
            last_job = epoch;
            work(worker);
        }
        if (--pool->joined == 0)
            wake(pool, &pool->job_left);
    }
    return NULL;
}

static void await_workers(Pool *pool)
{
    for (double since = system_seconds(); pool->joined;) {
        if (keep_spinning(since))
            continue;
        pthread_mutex_lock(&pool->mutex);
        while (pool->joined)
            pthread_cond_wait(&pool->job_left, &pool->mutex);
        pthread_mutex_unlock(&pool->mutex);
    }
}

void pool_run(Pool *pool, uint32_t count, PoolTask *task, void *context)
{
    if (count == 0)
        return;
    if (!pool || count == 1 || pool->threads == 1 || pool_is_inherited(pool)) {
        task(context, 0, count, 0);
        return;
    }
    pool->task = task;
    pool->context = context;
    pool->count = count;
    pool->attempt = attempt_current();
    pool->left_for = 0;
    pool->next = 0;
    pool->epoch++;
    if (pool->sleeping)
        wake(pool, &pool->job_opened);
    work(&pool->workers[0]);
    pool->epoch++;
    await_workers(pool);
    if (pool->left_for)
        attempt_leave((ShoalErrorKind)pool->left_for);
}

bool pool_is_inherited(const Pool *pool)
{
    return pool->process != getpid();
}

Pool *pool_create(uint32_t threads, ShoalError *error)
{
    Pool *pool = aligned_alloc(alignof(Pool), sizeof(Pool));
    if (!pool) {
        fail_memory(error);
        return NULL;
    }
    memset(pool, 0, sizeof *pool);
    pool->process = getpid();
    pool->workers[0].pool = pool;
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->job_opened, NULL);
    pthread_cond_init(&pool->job_left, NULL);
    for (pool->threads = 1; pool->threads < threads && pool->threads < SHOAL_MAX_THREADS; pool->threads++) {
        Worker *worker = &pool->workers[pool->threads];
        *worker = (Worker){.pool = pool, .index = pool->threads};
        /* Where address space is short, the work needs it more than another stack does. */
        if (!system_has_room(SYSTEM_AMPLE_ROOM / 4) ||
            !thread_start(&worker->thread, THREAD_STACK_MIB, run_worker, worker))
            break;
    }
    return pool;
}

void pool_destroy(Pool *pool)
{
    if (!pool || pool_is_inherited(pool))
        return;
    pool->stopping = true;
    wake(pool, &pool->job_opened);
    for (uint32_t i = 1; i < pool->threads; i++)
        pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->job_left);
    pthread_cond_destroy(&pool->job_opened);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}

uint32_t pool_threads(const Pool *pool)
{
    return pool->threads;
}
