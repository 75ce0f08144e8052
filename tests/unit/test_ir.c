/* The builder's folding and scoping, the evaluator's awkward cases, trip bounds, the verifier, and forgotten
 * ops. */
#include "back/cpu/cpu.h"
#include "ir/emit.h"
#include "ir/eval.h"
#include "ir/regions.h"
#include "ir/wide.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { X = 1, Y = 2 };

static void start(Builder *b, bool is_precise)
{
    Module *module = module_create();
    module->is_precise = is_precise;
    builder_start(b, module, "test", (uint8_t[]){TYPE_F, TYPE_F}, 2);
}

static Module *finish(Builder *b, Value result)
{
    Function *function = builder_finish(b, &result, (uint8_t[]){TYPE_F}, 1);
    list_push(&b->module->arena, &b->module->functions, function);
    return b->module;
}

static void equal_values_are_reused_only_in_scope(void **state)
{
    (void)state;
    Builder b;
    start(&b, false);
    Value sum = ir_fadd(&b, X, Y);
    ir_if(&b, ir_flt(&b, X, Y));
    assert_int_equal(ir_fadd(&b, Y, X), sum);
    Value product = ir_fmul(&b, X, Y);
    ir_close(&b);
    assert_int_not_equal(ir_fmul(&b, X, Y), product);
    module_destroy(finish(&b, sum));
}

static void only_fast_mode_drops_a_zero(void **state)
{
    (void)state;
    for (int is_precise = 0; is_precise < 2; is_precise++) {
        Builder b;
        start(&b, is_precise);
        assert_int_equal(ir_fadd(&b, X, ir_float(&b, -0.F)), X);
        assert_int_equal(ir_fadd(&b, X, ir_float(&b, 0.F)) == X, !is_precise);
        b.flags = INST_EXACT;
        assert_int_not_equal(ir_fmul(&b, X, ir_float(&b, 0)), ir_float(&b, 0));
        module_destroy(finish(&b, X));
    }
}

static void awkward_inputs_have_one_answer(void **state)
{
    (void)state;
    const uint32_t nan = float_bits(NAN), one = float_bits(1), smallest = 0x80000000U;
    FloatMode mode = float_mode_enter();
    assert_int_equal(ir_eval(OP_sdiv, 7, 0, 0), UINT32_MAX);
    assert_int_equal(ir_eval(OP_sdiv, smallest, UINT32_MAX, 0), smallest);
    assert_int_equal(ir_eval(OP_srem, (uint32_t)-7, 3, 0), UINT32_MAX);
    assert_int_equal(ir_eval(OP_urem, 7, 0, 0), 7);
    assert_int_equal(ir_eval(OP_shl, 1, 33, 0), 2);
    assert_int_equal(ir_eval(OP_sshr, smallest, 31, 0), UINT32_MAX);
    assert_int_equal(ir_eval(OP_ftos, nan, 0, 0), 0);
    assert_int_equal(ir_eval(OP_ftos, float_bits(1e30F), 0, 0), INT32_MAX);
    assert_int_equal(ir_eval(OP_ftou, float_bits(-5), 0, 0), 0);
    assert_int_equal(ir_eval(OP_fmin, nan, one, 0), one);
    assert_int_equal(ir_eval(OP_fmax, one, nan, 0), one);
    assert_int_equal(ir_eval(OP_round, float_bits(2.5F), 0, 0), float_bits(2));
    assert_int_equal(ir_eval(OP_fmul, float_bits(0x1p-100F), float_bits(0x1p-30F), 0), 0);
    float_mode_leave(mode);
}

/* for (i = 0; i < 10 && x < y; i += step) */
static uint32_t bound_of_counting(uint32_t step, uint32_t limit)
{
    Builder b;
    start(&b, false);
    Value loop = ir_loop(&b, (Value[]){ir_int(&b, 0)}, 1), counter = loop + 1;
    Value is_counting = ir_slt(&b, counter, ir_int(&b, 10));
    ir_if(&b, ir_not(&b, ir_and(&b, is_counting, ir_flt(&b, X, Y))));
    ir_exit(&b, loop, NULL, 0);
    ir_close(&b);
    ir_end(&b, (Value[]){ir_iadd(&b, counter, ir_int(&b, step))}, 1, NULL, 0);
    Module *module = finish(&b, X);
    uint32_t bound = loop_trip_bound(module_entry(module), loop, limit);
    module_destroy(module);
    return bound;
}

static void trip_bounds_see_through_an_unknown_condition(void **state)
{
    (void)state;
    assert_int_equal(bound_of_counting(1, 100), 11);
    assert_int_equal(bound_of_counting(4, 100), 4);
    assert_int_equal(bound_of_counting(1, 10), 0);
    assert_int_equal(bound_of_counting(0, 100), 0);
}

static void the_verifier_finds_a_value_outside_its_arm(void **state)
{
    (void)state;
    Builder b;
    start(&b, false);
    ir_if(&b, ir_flt(&b, X, Y));
    Value inner = ir_fmul(&b, X, Y);
    ir_close(&b);
    Module *module = finish(&b, inner);
    ShoalError error = {0};
    assert_false(ir_verify(module, &error));
    assert_non_null(strstr(error.message, "out of scope"));
    assert_int_equal(error.kind, SHOAL_ERROR_INTERNAL);
    module_destroy(module);
}

static void the_verifier_finds_an_op_that_cannot_widen(void **state)
{
    (void)state;
    Builder b;
    start(&b, false);
    Wide x = {ir_asint(&b, X), ir_asint(&b, Y)};
    Module *module = finish(&b, ir_asfloat(&b, ir_wide(&b, OP_sin, &x).low));
    ShoalError error = {0};
    assert_false(ir_verify(module, &error));
    assert_non_null(strstr(error.message, "cannot do that operation"));
    module_destroy(module);
}

static void the_cpu_refuses_an_op_that_was_not_lowered(void **state)
{
    (void)state;
    Builder b;
    start(&b, false);
    Value results[] = {ir_asint(&b, ir_op1(&b, OP_sin, X)), ir_bool(&b, false)};
    Function *function = builder_finish(&b, results, (uint8_t[]){TYPE_I, TYPE_B}, 2);
    list_push(&b.module->arena, &b.module->functions, function);
    CpuTarget target;
    ShoalError error = {0};
    assert_true(cpu_find_target(NULL, &target, &b.module->arena, &error));
    assert_null(cpu_compile(b.module, &target, &(CpuPlan){.lanes = target.vector_lanes}, &error));
    assert_int_equal(error.kind, SHOAL_ERROR_INTERNAL);
    assert_non_null(strstr(error.message, "'sin'"));
    module_destroy(b.module);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_values_are_reused_only_in_scope),
        cmocka_unit_test(only_fast_mode_drops_a_zero),
        cmocka_unit_test(awkward_inputs_have_one_answer),
        cmocka_unit_test(trip_bounds_see_through_an_unknown_condition),
        cmocka_unit_test(the_verifier_finds_a_value_outside_its_arm),
        cmocka_unit_test(the_verifier_finds_an_op_that_cannot_widen),
        cmocka_unit_test(the_cpu_refuses_an_op_that_was_not_lowered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
