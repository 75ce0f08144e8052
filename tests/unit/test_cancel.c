#include "os/cancel.h"
#include "os/system.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

typedef struct {
    Job job;
    atomic_bool may_end, is_discarded;
} Stubborn;

static void work(Job *job)
{
    while (!((Stubborn *)job)->may_end)
        system_sleep(0.001);
}

static void discard(Job *job)
{
    ((Stubborn *)job)->is_discarded = true;
}

static void a_finished_job_stays_with_its_caller(void **state)
{
    (void)state;
    ShoalError error = {0};
    ShoalCancel *cancels[] = {NULL, shoal_cancel_create(&error)};
    for (int i = 0; i < 2; i++) {
        Stubborn stubborn = {{cancels[i], work, .discard = discard}, .may_end = true};
        assert_true(job_run(&stubborn.job, &error));
        assert_false(stubborn.is_discarded || error.failed);
        shoal_cancel_destroy(cancels[i]);
    }
}

static void an_abandoned_job_is_discarded_when_it_ends(void **state)
{
    (void)state;
    ShoalError error = {0};
    ShoalCancel *cancel = shoal_cancel_create(&error);
    Stubborn stubborn = {.job = {cancel, work, .discard = discard}};
    shoal_cancel_request(cancel);
    assert_false(job_run(&stubborn.job, &error));
    assert_int_equal(error.kind, SHOAL_ERROR_INTERRUPTED);
    assert_false(shoal_cancel_wait(cancel, 0.01) || stubborn.is_discarded);
    stubborn.may_end = true;
    assert_true(shoal_cancel_wait(cancel, 60) && stubborn.is_discarded);
    shoal_cancel_destroy(cancel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finished_job_stays_with_its_caller),
        cmocka_unit_test(an_abandoned_job_is_discarded_when_it_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
