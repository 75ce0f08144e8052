/* The shader's own device runs everything up to the pass. Then a copy of the pass, imported with traces,
 * is interpreted over the 2x2 block that holds the pixel, so that derivatives are right. The recorder keeps
 * what the traces say of variables, and the follower finds where the values came from. */
#include "runtime/probe.h"

#include "os/file.h"
#include "runtime/animation.h"
#include "runtime/assertions.h"
#include "runtime/causes.h"
#include "runtime/executable.h"
#include "runtime/recorder.h"

#include <stdlib.h>

enum { ALIGNMENT = 64 };

typedef struct {
    Pipeline *pipeline;
    Stage *stage;
    const Draw *draw;
    const ShoalProbeOptions *options;
    Arena *arena, scratch;
    ShoalProbe *probe;
    Recorder *recorder;
    Follower *follower;
} Replay;

static void on_trace(void *user, uint32_t x, uint32_t y, const TracePoint *point, uint32_t place,
                     const uint32_t *operands, uint32_t count)
{
    const Replay *replay = user;
    if (x != replay->options->x || y != replay->options->y)
        return;
    recorder_trace(replay->recorder, point, place, operands, count);
    follower_trace(replay->follower, point, operands, count);
}

static bool interpret(Replay *replay, Executable *executable, ShoalError *error)
{
    const Module *module = executable_module(executable);
    const uint32_t **textures = arena_array(&replay->scratch, const uint32_t *, module->samplers.count);
    for (uint32_t i = 0; i < module->samplers.count; i++)
        textures[i] = cpu_texture_words(replay->draw->textures[i]);
    void *scratch =
        aligned_alloc(ALIGNMENT, (executable_scratch_size(executable) / ALIGNMENT + 1) * ALIGNMENT);
    if (!scratch)
        return fail_memory(error);

    /* A discarded pixel keeps this NaN, whose payload no operation makes. */
    const uint32_t untouched[4] = {0x7fd15ca2, 0x7fd15ca2, 0x7fd15ca2, 0x7fd15ca2};
    ShoalProbe *probe = replay->probe;
    uint32_t block[2][2][4], *pixel = block[probe->y % 2][probe->x % 2];
    memcpy(pixel, untouched, sizeof untouched);
    replay->recorder = recorder_create(replay->arena, module, replay->options);
    RunInputs inputs = {replay->draw->uniforms, textures, replay->pipeline->cancel, .trace = on_trace,
                        .trace_user = replay};
    executable_begin_frame(executable, &inputs, scratch);
    executable_draw(executable, &(DrawArea){probe->x & ~1U, probe->y & ~1U, 2, 2, block, sizeof block[0]},
                    scratch);
    free(scratch);

    probe->is_discarded = memcmp(pixel, untouched, sizeof untouched) == 0;
    if (!probe->is_discarded)
        memcpy(probe->color, pixel, sizeof probe->color);
    recorder_finish(replay->recorder, probe);
    return !*inputs.cancel || fail(of_kind(INTERRUPTED, error), "cancelled");
}

static void explain(Replay *replay, const Module *traced)
{
    bool *is_unset = arena_array(&replay->scratch, bool, traced->uniforms.count);
    for (uint32_t i = 0; i < traced->uniforms.count; i++)
        is_unset[i] = uniforms_is_unset(&replay->stage->uniforms, &traced->uniforms.items[i]);
    causes_describe(&(Evidence){replay->arena, traced, follower_finish(replay->follower),
                                replay->draw->uniforms, is_unset},
                    replay->probe);
}

static bool run(Replay *replay, const Module *traced, ShoalError *error)
{
    ShoalOptions plain = *replay->pipeline->options;
    plain.device = SHOAL_DEVICE_INTERP;
    plain.unoptimized = true;
    Module *marked = follower_mark(traced);
    Executable *executable = executable_create(
        marked, &(DrawState){PIXELS_RGBA32F, .samplers = replay->stage->samplers}, &plain, error);
    replay->follower = follower_create(&replay->scratch, traced, replay->draw->uniforms);
    bool ok = executable && interpret(replay, executable, error);
    if (ok)
        explain(replay, traced);
    executable_destroy(executable);
    module_destroy(marked);
    arena_free(&replay->scratch);
    return ok;
}

static bool check_variable(const Module *module, const RenderPass *pass, const char *variable,
                           ShoalError *error)
{
    for (uint32_t i = 0; variable && i < module->trace_points.count; i++)
        if (module->trace_points.items[i].name && strcmp(module->trace_points.items[i].name, variable) == 0)
            return true;
    return !variable || fail_file(of_kind(ARGUMENT, error), pass->text.text.name,
                                  "nothing is assigned to a variable '%s'", variable);
}

static bool probe_draw(Pipeline *pipeline, Stage *stage, const Draw *draw, const ShoalProbeOptions *options,
                       Arena *arena, ShoalProbe *probe, ShoalError *error)
{
    RenderPass *pass = stage->pass;
    Module *traced = render_pass_import_traced(pass, error);
    if (!traced)
        return false;
    *probe = (ShoalProbe){arena_strdup(arena, pass->name), .x = options->x, .y = options->y,
                          .frame = options->frame};
    bool is_jittered = stage->program->interface->uniforms.count > traced->uniforms.count;
    Module *jittered = is_jittered ? cpu_add_jitter(traced) : NULL;
    Replay replay = {pipeline, stage, draw, options, arena, .probe = probe};
    bool ok = check_variable(traced, pass, options->variable, error) &&
              run(&replay, jittered ? jittered : traced, error);
    module_destroy(jittered);
    module_destroy(traced);
    return ok;
}

static const char *describe_pixel(Arena *arena, const ShoalProbe *probe, const RenderPass *pass,
                                  const Draw *draw)
{
    if (pass->kind == GLSL_PASS_SOUND)
        return "in the Sound pass";
    const char *face = arena_format(arena, ", face %c%c", "+-"[draw->face % 2], "xyz"[draw->face / 2]);
    return arena_format(arena, "at pixel %u,%u of %s%s, frame %u", probe->x, probe->y, probe->pass,
                        pass->kind == GLSL_PASS_CUBEMAP ? face : "", probe->frame);
}

bool pipeline_check_assertions(Pipeline *pipeline, const Draw *draw, ShoalError *error)
{
    ShoalProbeOptions options = {.frame = pipeline->moment.frame, .line = UINT32_MAX}; /* keeps no history */
    if (!pipeline->options->asserts || !cpu_take_failure(draw->program, &options.x, &options.y))
        return true;
    Stage *stage = pipeline->stages;
    while (stage->program != draw->program)
        stage++;
    Arena arena = {0};
    ShoalProbe probe;
    if (probe_draw(pipeline, stage, draw, &options, &arena, &probe, error)) {
        assertions_report(&probe, describe_pixel(&arena, &probe, stage->pass, draw),
                          stage->pass->text.text.name, error);
    }
    arena_free(&arena);
    return false;
}

static bool check_pixel(const RenderPass *pass, const Draw *draw, const ShoalProbeOptions *options,
                        ShoalError *error)
{
    uint32_t height = pass->kind == GLSL_PASS_SOUND ? INT32_MAX / PROJECT_SOUND_WIDTH : draw->height;
    if (options->face >= (pass->kind == GLSL_PASS_CUBEMAP ? 6 : 1))
        return fail(of_kind(ARGUMENT, error), "%s has no face %u", pass->name, options->face);
    return (options->x < draw->width && options->y < height) ||
           fail(of_kind(ARGUMENT, error), "pixel %u,%u lies outside %s, which is %ux%u", options->x,
                options->y, pass->name, draw->width, height);
}

bool pipeline_probe(Pipeline *pipeline, const ShoalProbeOptions *options, Arena *arena, ShoalProbe *probe,
                    ShoalError *error)
{
    Project *project = pipeline->project;
    if (project->hooks &&
        !(animation_apply(pipeline, options->frame, error) && pipeline_update_plan(pipeline, error)))
        return false;
    RenderPass *pass = project->shown ? project->shown : project->sound;
    if (options->pass)
        pass = project_find_pass(project, options->pass, error);
    if (pass && pass->block[0])
        return fail(of_kind(UNSUPPORTED, error), "%s is a compute kernel, which has no pixel to probe",
                    pass->name);
    if (!pass || !pipeline_require(pipeline, pass, error))
        return false;
    Stage *stage = pipeline_stage(pipeline, pass);
    UniformContext context = {.face = options->face};
    Draw draw = pipeline_describe_draw(pipeline, stage, context);
    if (!check_pixel(pass, &draw, options, error) ||
        !pipeline_seek_pass(pipeline, options->frame, pass, error))
        return false;
    draw = pipeline_describe_draw(pipeline, stage, context);
    return probe_draw(pipeline, stage, &draw, options, arena, probe, error);
}
