/* From a model to a folder: import, fuse, plan, and hand over to a host. */
#include "bake/hosts/host.h"
#include "bake/onnx/import.h"
#include "bake/vision/detector.h"
#include "bake/vision/pictures.h"
#include "base/error.h"
#include "os/cancel.h"
#include "os/file.h"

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
    if (!CHECK_RESERVED(options, error) || !CHECK_RESERVED(&options->picture, error) ||
        !CHECK_RESERVED(&options->detect, error))
        return false;
    if ((unsigned)options->host >= COUNT_OF(hosts) || (unsigned)options->precision > SHOAL_FP32 ||
        (unsigned)options->detect.kind > SHOAL_DETECT_YUNET)
        return fail(error, "unknown host, precision or detector");
    return !size || (size >= MIN_TEXTURE_SIZE && size <= PLAN_MAX_TEXTURE_SIZE) ||
           fail(error, "the largest texture size must be from %d to %d", MIN_TEXTURE_SIZE,
                PLAN_MAX_TEXTURE_SIZE);
}

static Layout choose_layout(const ShoalBakeOptions *options)
{
    if (options->one_value_per_texel)
        return LAYOUT_SINGLE;
    return options->precision == SHOAL_FP16 ? LAYOUT_HALVES : LAYOUT_FLOATS;
}

static ShoalBakeSummary summarize(const Plan *plan)
{
    ShoalBakeSummary summary = {.passes = plan->passes.count,
                                .shaders = plan->passes.count,
                                .grabs = plan->step_count - 1,
                                .decoding_grabs = plan->step_count - 1 - plan_network_grabs(plan),
                                .buffer_width = plan->width,
                                .buffer_height = plan->height,
                                .buffer_bytes = (uint64_t)plan->width * plan->height * TEXEL_BYTES,
                                .weight_bytes = plan->weights.count * sizeof *plan->weights.items};
    for (uint32_t i = 0; i < plan->passes.count; i++) {
        summary.multiply_adds += plan->passes.items[i]->multiply_adds;
        summary.texel_reads += plan->passes.items[i]->texel_reads;
    }
    return summary;
}

static bool make_files(Bake *bake, ShoalError *error)
{
    const ShoalBakeOptions *options = bake->options;
    bake->graph = onnx_import(bake->arena, bake->model_path, options->shapes, options->shape_count, error);
    if (!bake->graph || !cancel_check(options->cancel, error))
        return false;
    graph_fuse(bake->graph);
    if (hosts[options->host].needs_plan &&
        !(bake->plan = plan_create(bake->graph, choose_layout(options), error)))
        return false;
    if (!cancel_check(options->cancel, error) || !pictures_add(bake, error) || !detector_add(bake, error))
        return false;
    if (bake->plan) {
        uint32_t max_size = options->max_texture_size ? options->max_texture_size : PLAN_MAX_TEXTURE_SIZE;
        if (!plan_schedule(bake->plan, max_size, error))
            return false;
        bake->summary = summarize(bake->plan);
    }
    return hosts[options->host].run(bake, error) && cancel_check(options->cancel, error);
}

bool shoal_bake(const char *model, const char *folder, const ShoalBakeOptions *options,
                ShoalBakeSummary *summary, ShoalError *error)
{
    Arena arena = {0};
    const char *file = path_name(model);
    Bake bake = {.arena = &arena,
                 .options = options ? options : &(ShoalBakeOptions){0},
                 .model_path = model,
                 .name = graph_safe_name(
                     &arena, arena_string(&arena, file, strlen(file) - strlen(path_extension(file)))),
                 .description = json_object(),
                 .notes = {.arena = &arena}};
    bool ok = check_options(bake.options, error) && make_files(&bake, error) &&
              bake_write_files(&bake, folder, error);
    if (!ok && !*error->file)
        snprintf(error->file, sizeof error->file, "%s", model);
    if (ok && summary) {
        *summary = bake.summary;
        snprintf(summary->notes, sizeof summary->notes, "%s", bake.notes.length ? bake.notes.data : "");
    }
    json_decref(bake.description);
    arena_free(&arena);
    return ok;
}
