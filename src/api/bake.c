/* Baking a model on disk into a folder. */
#include "api/trial.h"
#include "base/attempt.h"
#include "os/cancel.h"
#include "os/system.h"

static bool may_go_on(const ShoalCancel *cancel, ShoalError *error)
{
    return cancel_check(cancel, error) && system_check_room(error);
}

bool shoal_bake(const char *model, const char *folder, const ShoalBakeOptions *options,
                ShoalBakeSummary *summary, ShoalError *error)
{
    BakeJob job = {.options = options ? options : &(ShoalBakeOptions){0},
                   .check_cancel = may_go_on,
                   .run_trial = trial_run};
    return CHECK_RESERVED(job.options, error) && CHECK_RESERVED(&job.options->picture, error) &&
           CHECK_RESERVED(&job.options->detect, error) &&
           cancel_explain(job.options->cancel,
                          SHELTER(cancel_flag(job.options->cancel), error,
                                  bake_on_disk(job, model, folder, summary, error)),
                          error);
}
