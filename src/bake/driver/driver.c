/* From a model's bytes to a host's files: import, fuse, plan, and hand over to the host. */
#include "bake/driver/stages.h"

#include "bake/hosts/host.h"
#include "bake/plan/precision.h"
#include "bake/vision/vision.h"
#include "base/attempt.h"

#include <stdio.h>
#include <string.h>

enum { MIN_TEXTURE_SIZE = 64, TEXEL_BYTES = 16 };

static const struct {
    Host *run;
    bool needs_plan;
} hosts[] = {
    [SHOAL_HOST_GL] = {host_gl, true},
    [SHOAL_HOST_UNITY] = {host_unity, true},
    [SHOAL_HOST_WEBGL] = {host_webgl, true},
    [SHOAL_HOST_MPV] = {host_mpv, false},
};

static bool check_options(const ShoalBakeOptions *options, ShoalError *error)
{
    uint32_t size = options->max_texture_size;
    if ((unsigned)options->host >= COUNT_OF(hosts) || (unsigned)options->precision > SHOAL_FP32 ||
        (unsigned)options->detect.kind > SHOAL_DETECT_YOLO)
        return fail(of_kind(ARGUMENT, error), "unknown host, precision or detector");
    if (options->host == SHOAL_HOST_MPV && (options->state_count || options->sample_count))
        return fail(of_kind(UNSUPPORTED, error),
                    "mpv takes neither ShoalBakeOptions.states nor ShoalBakeOptions.samples");
    return !size || (size >= MIN_TEXTURE_SIZE && size <= PLAN_MAX_TEXTURE_SIZE) ||
           fail(of_kind(ARGUMENT, error), "the largest texture size must be from %d to %d", MIN_TEXTURE_SIZE,
                PLAN_MAX_TEXTURE_SIZE);
}

static Packing choose_packing(const ShoalBakeOptions *options)
{
    if (options->one_value_per_texel)
        return PACKING_SINGLE;
    return options->precision == SHOAL_FP16 ? PACKING_HALVES : PACKING_FLOATS;
}

static ShoalBakeSummary summarize(const Plan *plan)
{
    ShoalBakeSummary summary = {.passes = plan->passes.count,
                                .shaders = plan->passes.count,
                                .grabs = plan->step_count - 1,
                                .buffer_width = plan->width,
                                .buffer_height = plan->height,
                                .buffer_bytes = (uint64_t)plan->width * plan->height * TEXEL_BYTES,
                                .weight_bytes = plan->weights.count * sizeof *plan->weights.items};
    for (uint32_t i = 0; i < plan->passes.count; i++) {
        const PlanPass *pass = plan->passes.items[i];
        summary.multiply_adds += pass->multiply_adds;
        summary.texel_reads += pass->texel_reads;
        summary.float_tensors += plan->packing == PACKING_HALVES && pass->depth == 1 && !pass->is_kept;
        if (!pass->is_decoding)
            summary.decoding_grabs = summary.grabs - pass->step;
    }
    return summary;
}

static bool goes_on(const BakeJob *job, ShoalError *error)
{
    return !job->check_cancel || job->check_cancel(job->options->cancel, error);
}

bool bake_plan(Bake *bake, Packing packing, const bool *is_wide, const char *labels, ShoalError *error)
{
    uint32_t max_size = bake->options->max_texture_size;
    PlanRequest request = {packing, is_wide, pictures_other_inputs(bake), bake->states};
    bake->plan = plan_create(bake->graph, &request, error);
    return bake->plan && pictures_add(bake, error) && (bake->is_trial || detector_add(bake, labels, error)) &&
           plan_schedule(bake->plan, max_size ? max_size : PLAN_MAX_TEXTURE_SIZE, error);
}

static bool choose_plan(Bake *bake, const BakeJob *job, ShoalError *error)
{
    Packing packing = choose_packing(bake->options);
    bool *is_wide = arena_array(bake->arena, bool, bake->graph->nodes.count);
    double sample_error = 0;
    precision_by_rule(bake->graph, bake->states, is_wide);
    if ((bake->options->sample_count &&
         !bake_try_samples(bake, job, packing, is_wide, &sample_error, error)) ||
        !bake_plan(bake, packing, is_wide, job->labels, error))
        return false;
    bake->summary = summarize(bake->plan);
    bake->summary.sample_error = sample_error;
    return true;
}

static bool make_files(Bake *bake, const BakeJob *job, ShoalError *error)
{
    if (!bake_import(bake, job, error) || !goes_on(job, error))
        return false;
    graph_fuse(bake->graph);
    bool is_ready = hosts[bake->options->host].needs_plan
                        ? choose_plan(bake, job, error)
                        : pictures_add(bake, error) && detector_add(bake, job->labels, error);
    return is_ready && goes_on(job, error) && hosts[bake->options->host].run(bake, error) &&
           goes_on(job, error);
}

const Bake *bake_in_memory(Arena *arena, const BakeJob *job, ShoalError *error)
{
    Bake *bake = arena_new(arena, Bake);
    *bake = (Bake){arena, job->options, graph_safe_name(arena, job->name), .description = json_object(),
                   .notes = {.arena = arena}};
    if (strcmp(bake->name, "unnamed") == 0 && !strstr(job->name, "unnamed"))
        text_print(&bake->notes, "The model's name has no Latin letter or digit, so what is baked is called "
                                 "'unnamed'. Rename the file to tell it from other such models.\n");
    bool ok = check_options(job->options, error) && ATTEMPT(NULL, error, make_files(bake, job, error));
    snprintf(bake->summary.notes, sizeof bake->summary.notes, "%s",
             bake->notes.length ? bake->notes.data : "");
    json_decref(bake->description);
    return ok ? bake : NULL;
}
