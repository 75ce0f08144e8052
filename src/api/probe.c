/* The shader's own device runs everything up to the pass. Then a copy of the pass, imported with traces,
 * is interpreted over the 2x2 block that holds the pixel, so that derivatives are right. */
#include "api/handles.h"

#include "os/file.h"
#include "runtime/executable.h"
#include "runtime/recorder.h"

#include <stdlib.h>

enum { MAX_VALUES = 1 << 20, ALIGNMENT = 64 };

typedef struct {
    ShoalProbe probe;
    Arena arena; /* holds this struct too */
} OwnedProbe;

static bool check_variable(const Module *module, const RenderPass *pass, const char *variable,
                           ShoalError *error)
{
    for (uint32_t i = 0; variable && i < module->trace_points.count; i++)
        if (module->trace_points.items[i].name && strcmp(module->trace_points.items[i].name, variable) == 0)
            return true;
    return !variable || fail_file(of_kind(ARGUMENT, error), pass->text.text.name,
                                  "nothing is assigned to a variable '%s'", variable);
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

static bool interpret(Executable *executable, const Draw *draw, const ShoalProbeOptions *options,
                      const atomic_int *cancel, OwnedProbe *result, ShoalError *error)
{
    const Module *module = executable_module(executable);
    const uint32_t **textures = arena_array(&result->arena, const uint32_t *, module->samplers.count);
    for (uint32_t i = 0; i < module->samplers.count; i++)
        textures[i] = cpu_texture_words(draw->textures[i]);
    void *scratch =
        aligned_alloc(ALIGNMENT, (executable_scratch_size(executable) / ALIGNMENT + 1) * ALIGNMENT);
    if (!scratch)
        return fail_memory(error);

    /* A discarded pixel keeps this NaN, whose payload no operation makes. */
    const uint32_t untouched[4] = {0x7fd15ca2, 0x7fd15ca2, 0x7fd15ca2, 0x7fd15ca2};
    uint32_t block[2][2][4], *pixel = block[options->y % 2][options->x % 2];
    memcpy(pixel, untouched, sizeof untouched);
    Recorder *recorder = recorder_create(&result->arena, module, options);
    RunInputs inputs = {draw->uniforms, textures, cancel, recorder_trace, recorder};
    executable_begin_frame(executable, &inputs, scratch);
    executable_draw(executable, &(DrawArea){options->x & ~1U, options->y & ~1U, 2, 2, block, sizeof block[0]},
                    scratch);
    free(scratch);

    result->probe.is_discarded = memcmp(pixel, untouched, sizeof untouched) == 0;
    if (!result->probe.is_discarded)
        memcpy(result->probe.color, pixel, sizeof result->probe.color);
    recorder_finish(recorder, &result->probe);
    return !*cancel || fail(of_kind(INTERRUPTED, error), "cancelled");
}

static bool probe_pass(Pipeline *pipeline, RenderPass *pass, const Module *traced,
                       const ShoalProbeOptions *options, OwnedProbe *result, ShoalError *error)
{
    if (!check_variable(traced, pass, options->variable, error) || !pipeline_require(pipeline, pass, error))
        return false;
    Stage *stage = pipeline_stage(pipeline, pass);
    UniformContext context = {.face = options->face};
    Draw draw = pipeline_describe_draw(pipeline, stage, context);
    if (!check_pixel(pass, &draw, options, error) ||
        !pipeline_seek_pass(pipeline, options->frame, pass, error))
        return false;
    draw = pipeline_describe_draw(pipeline, stage, context);
    ShoalOptions plain = *pipeline->options;
    plain.device = SHOAL_DEVICE_INTERP;
    plain.unoptimized = true;
    Executable *executable =
        executable_create(traced, &(DrawState){PIXELS_RGBA32F, .samplers = stage->samplers}, &plain, error);
    if (!executable)
        return false;
    result->probe.pass = arena_string(&result->arena, pass->name, strlen(pass->name));
    bool ok = interpret(executable, &draw, options, pipeline->cancel, result, error);
    executable_destroy(executable);
    return ok;
}

static bool probe(ShoalShader *shader, const ShoalProbeOptions *options, OwnedProbe *result,
                  ShoalError *error)
{
    Project *project = &shader->project;
    if (shader->options.device > SHOAL_DEVICE_INTERP)
        return fail(of_kind(UNSUPPORTED, error), "the %s device cannot be probed; use cpu or interp",
                    shader->options.device == SHOAL_DEVICE_GL ? "gl" : "mncore2");
    if (options->max_values > MAX_VALUES)
        return fail(of_kind(LIMIT, error), "%u values of a variable are over the limit of %d",
                    options->max_values, MAX_VALUES);
    RenderPass *pass = project->shown ? project->shown : project->sound;
    if (options->pass)
        pass = project_find_pass(project, options->pass, error);
    Module *traced = pass ? render_pass_import_traced(pass, error) : NULL;
    bool ok = traced && probe_pass(&shader->pipeline, pass, traced, options, result, error);
    module_destroy(traced);
    return ok;
}

ShoalProbe *shoal_probe(ShoalShader *shader, const ShoalProbeOptions *options, ShoalError *error)
{
    if (!CHECK_RESERVED(options, error))
        return NULL;
    Arena arena = {0};
    OwnedProbe *result = arena_new(&arena, OwnedProbe);
    result->arena = arena;
    if (shader_enter(shader, error) && shader_leave(shader, probe(shader, options, result, error), error))
        return &result->probe;
    shoal_probe_free(&result->probe);
    return NULL;
}

void shoal_probe_free(ShoalProbe *probe)
{
    if (!probe)
        return;
    Arena arena = ((OwnedProbe *)probe)->arena;
    arena_free(&arena);
}
