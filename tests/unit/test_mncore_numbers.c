/* The machine's multiply-add: against the manual, against IEEE where the two agree, and fast against exact.
 */
#include "back/mncore/vsm/numbers.h"
#include "ir/eval.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(*state >> 32);
}

/* With few fraction bits at times, so that ties and exact cancellations are common. */
static uint32_t random_float(uint64_t *state, uint32_t exponent)
{
    uint32_t bits = next_random(state) & 0x807fffff;
    return (bits & UINT32_MAX << next_random(state) % 24 * (next_random(state) & 1)) | (exponent & 255) << 23;
}

static void the_manuals_example_is_not_ieee(void **state)
{
    (void)state;
    assert_int_equal(number_fma(float_bits(1048577), float_bits(1048577), float_bits(-0x1p40F)), 0x4a000010);
    assert_int_equal(float_bits(fmaf(1048577, 1048577, -0x1p40F)), 0x4a000004);
}

static void there_is_no_nan_no_denormal_and_no_negative_zero(void **state)
{
    (void)state;
    const uint32_t one = float_bits(1), infinity = float_bits(INFINITY), below = float_bits(-INFINITY);
    assert_int_equal(number_fma(0, infinity, 0), 0);
    assert_int_equal(number_fma(below, one, infinity), infinity);
    assert_int_equal(number_fma(below, one, below), below);
    assert_int_equal(number_fma(0x7fc00001, one, 0), infinity);
    assert_int_equal(number_fma(0x80000042, one, 0x80000000), 0);
    assert_int_equal(number_fma(float_bits(-0x1p-100F), float_bits(0x1p-27F), 0), 0);
    assert_int_equal(number_fma(float_bits(0x1p100F), float_bits(-0x1p28F), 0), below);
}

static void sums_and_short_products_are_ieee(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 200000; i++) {
        uint32_t a = random_float(&seed, 110 + i % 31), b = random_float(&seed, 127) & ~31U;
        uint32_t c = random_float(&seed, 110 + i % 31 + i % 37 - 16);
        assert_int_equal(number_fma(a, float_bits(1), c), float_bits(bits_float(a) + bits_float(c)));
        assert_int_equal(number_fma(a, b, c), float_bits(fmaf(bits_float(a), bits_float(b), bits_float(c))));
    }
}

static void lanes_give_the_bits_of_the_definition(void **state)
{
    (void)state;
    uint64_t seed = 2;
    uint32_t a[NUMBER_LANES], b[NUMBER_LANES], c[NUMBER_LANES], result[NUMBER_LANES];
    for (uint32_t round = 0; round < 2000; round++) {
        for (uint32_t i = 0; i < NUMBER_LANES; i++) {
            uint32_t first = next_random(&seed) % 256, second = round % 2 ? next_random(&seed) % 256 : 127;
            a[i] = random_float(&seed, first);
            b[i] = random_float(&seed, second);
            c[i] = i % 16 ? random_float(&seed, first + second - 127 + next_random(&seed) % 80 - 48)
                          : number_fma(a[i] ^ 0x80000000, b[i], 0) * (i % 32 == 0);
        }
        uint32_t product_sign = round << 30 & 0x80000000, addend_sign = round << 29 & 0x80000000;
        FloatMode mode = float_mode_enter();
        number_fma_lanes(result, (const uint32_t *[]){a, b, c}, product_sign, addend_sign);
        float_mode_leave(mode);
        for (uint32_t i = 0; i < NUMBER_LANES; i++)
            assert_int_equal(result[i], number_fma(a[i] ^ product_sign, b[i], c[i] ^ addend_sign));
    }
}

static void halves_have_six_exponent_bits(void **state)
{
    (void)state;
    assert_int_equal(number_encode(16, 1), 0x3e00);
    assert_int_equal(number_encode(16, -0x1p32), 0xfe00);
    assert_int_equal(number_encode(16, 1 + 0x1p-10), 0x3e00);
    assert_int_equal(number_encode(16, 1 + 0x3p-10), 0x3e02);
    assert_true(number_decode(16, 0x4280) == 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_manuals_example_is_not_ieee),
        cmocka_unit_test(there_is_no_nan_no_denormal_and_no_negative_zero),
        cmocka_unit_test(sums_and_short_products_are_ieee),
        cmocka_unit_test(lanes_give_the_bits_of_the_definition),
        cmocka_unit_test(halves_have_six_exponent_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
