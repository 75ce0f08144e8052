/* The limit on a program's length, which a shader would take many seconds to reach. */
#include "back/mncore/compiler/schedule.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static Tile chain(uint32_t length)
{
    Tile tile = {0};
    tile.nodes.count = tile.nodes.capacity = 1 + length;
    tile.nodes.items = arena_array(&tile.arena, Node, tile.nodes.count);
    tile.nodes.items[1].op = NODE_peid;
    for (uint32_t at = 2; at <= length; at++)
        tile.nodes.items[at] = (Node){.op = NODE_idec, .inputs = {at - 1}};
    return tile;
}

static void expect_schedule(uint32_t length, bool is_built, uint32_t steps)
{
    Tile tile = chain(length);
    Schedule schedule;
    assert_int_equal(schedule_build(&schedule, &tile, NULL), is_built);
    assert_int_equal(schedule.steps.count, steps);
    arena_free(&schedule.arena);
    arena_free(&tile.arena);
}

static void a_chain_takes_a_step_for_each_link(void **state)
{
    (void)state;
    expect_schedule(100, true, FIRST_STEP + 100);
}

static void too_much_work_is_refused_before_any_is_scheduled(void **state)
{
    (void)state;
    expect_schedule(SHOAL_VSM_MAX_STEPS + 1, false, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_takes_a_step_for_each_link),
        cmocka_unit_test(too_much_work_is_refused_before_any_is_scheduled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
