#include "bake/driver/driver.h"
#include "os/cancel.h"

bool shoal_bake(const char *model, const char *folder, const ShoalBakeOptions *options,
                ShoalBakeSummary *summary, ShoalError *error)
{
    BakeJob job = {.options = options ? options : &(ShoalBakeOptions){0}, .check_cancel = cancel_check};
    return CHECK_RESERVED(job.options, error) && CHECK_RESERVED(&job.options->picture, error) &&
           CHECK_RESERVED(&job.options->detect, error) && bake_on_disk(job, model, folder, summary, error);
}
