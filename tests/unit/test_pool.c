#include "os/pool.h"
#include "os/system.h"

#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <time.h>

#include <cmocka.h>

enum { THREADS = 5, MOST_ITEMS = 1000 };

static void count_visits(void *context, uint32_t first, uint32_t end, uint32_t thread)
{
    atomic_int *visits = context;
    for (uint32_t i = first; i < end; i++)
        visits[i] += thread < THREADS ? 1 : MOST_ITEMS;
}

static void every_item_is_done_once(void **state)
{
    (void)state;
    Pool *pool = pool_create(THREADS, &(ShoalError){0});
    for (uint32_t count = 0; count < MOST_ITEMS; count += 1 + count / 16) {
        atomic_int visits[MOST_ITEMS] = {0};
        pool_run(pool, count, count_visits, visits);
        for (uint32_t i = 0; i < MOST_ITEMS; i++)
            assert_int_equal(visits[i], i < count);
    }
    pool_destroy(pool);
}

/* Returns only when every thread holds an item at once, or after ten seconds. */
static void meet(void *context, uint32_t first, uint32_t end, uint32_t thread)
{
    (void)first, (void)end;
    atomic_uint *present = context;
    *present |= 1U << thread;
    for (double since = system_seconds(); *present != (1U << THREADS) - 1 && system_seconds() < since + 10;)
        sched_yield();
}

static void sleeping_workers_wake_up(void **state)
{
    (void)state;
    Pool *pool = pool_create(THREADS, &(ShoalError){0});
    for (long pause = 0; pause < 20; pause++) {
        atomic_uint present = 0;
        nanosleep(&(struct timespec){.tv_nsec = pause * pause * 10000}, NULL);
        pool_run(pool, THREADS, meet, &present);
        assert_int_equal(present, (1U << THREADS) - 1);
    }
    pool_destroy(pool);
}

static void the_affinity_mask_limits_the_cores(void **state)
{
    (void)state;
    cpu_set_t all, one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    assert_in_range(system_cores(), 1, CPU_COUNT(&all));
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(system_cores(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_item_is_done_once),
        cmocka_unit_test(sleeping_workers_wake_up),
        cmocka_unit_test(the_affinity_mask_limits_the_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
