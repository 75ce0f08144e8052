#include "base/attempt.h"

#include <stdarg.h>

#include <cmocka.h>

static bool lacks_memory_for(uint64_t words)
{
    Arena arena = {0};
    ShoalError error = {0};
    bool ok = ATTEMPT_INTO(&arena, NULL, &error, arena_array(&arena, uint32_t, words));
    arena_free(&arena);
    return !ok && error.kind == SHOAL_ERROR_MEMORY;
}

static void an_array_whose_size_wraps_round_is_a_lack_of_memory(void **state)
{
    (void)state;
    assert_false(lacks_memory_for(3));
    assert_true(lacks_memory_for(SIZE_MAX / sizeof(uint32_t) + 3));
    assert_true(lacks_memory_for(SIZE_MAX / sizeof(uint32_t))); /* wraps only when it is aligned */
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_array_whose_size_wraps_round_is_a_lack_of_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
