/* The command `bake` itself reads the page's options and prints its summary. This file stands in for what it
 * expects of the library and of the rest of the program. */
#include "page/browser.h"

#include "base/attempt.h"
#include "cli/commands.h"
#include "cli/guard.h"
#include "cli/report.h"
#include "cli/stop.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The page stops a job by ending its worker, and no job can replace a file. */

ShoalCancel *stop_token(void)
{
    return NULL;
}

void stop_after(double seconds)
{
    (void)seconds;
}

void guard_command(const Command *command, Operands operands)
{
    (void)command, (void)operands;
}

int report_error(const ShoalError *error)
{
    browser_fail(error->kind == SHOAL_ERROR_MEMORY, error->file, error->message);
    return STATUS_FAILED;
}

static void write_files(const Bake *bake)
{
    for (const BakedFile *file = bake->files.items; file < bake->files.items + bake->files.count; file++)
        browser_write(file->path, file->bytes, file->size);
}

static bool run_trial(const Trial *trial, ShoalError *error)
{
    (void)error;
    const Bake *bake = trial->bake;
    uint32_t count = bake->graph->outputs.count;
    float **outputs = arena_array(bake->arena, float *, count);
    for (uint32_t i = 0; i < count; i++) {
        size_t values = (size_t)shape_count(bake->plan->outputs.items[i].shape) * bake->options->sample_count;
        outputs[i] = arena_array(bake->arena, float, values);
        trial->outputs[i] = (TrialValues){outputs[i], (uint32_t)values, (uint32_t)values};
    }
    write_files(bake);
    browser_run_trial(trial->largest, outputs, count);
    return true;
}

static bool bake_for_page(Arena *arena, const char *model, const ShoalBakeOptions *options,
                          ShoalBakeSummary *summary, ShoalError *error)
{
    const char *dot = strrchr(model, '.'), *labels = options->detect.labels;
    BakeJob job = {.name = dot ? arena_string(arena, model, (size_t)(dot - model)) : model,
                   .model = page_read_model(arena, model),
                   .options = options,
                   .labels = labels ? page_read_file(arena, labels, &(size_t){0}) : NULL,
                   .run_trial = run_trial};
    const Bake *bake = bake_in_memory(arena, &job, error);
    if (!bake)
        return false;
    write_files(bake);
    *summary = bake->summary;
    return true;
}

bool shoal_bake(const char *model, const char *folder, const ShoalBakeOptions *options,
                ShoalBakeSummary *summary, ShoalError *error)
{
    (void)folder;
    Arena arena = {0};
    return SHELTER(NULL, error, bake_for_page(&arena, model, options, summary, error));
}

/* Memory does run out in a browser, and jansson would then leave parts of a manifest out. */
static void *allocate_or_leave(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        attempt_leave(SHOAL_ERROR_MEMORY);
    return memory;
}

int page_bake(int count, char **arguments)
{
    json_set_alloc_funcs(allocate_or_leave, free);
    int status = command_run(&bake_command, count, arguments);
    fflush(stdout);
    return status;
}
