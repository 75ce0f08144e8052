/* Preparing passes. All that might be read are translated at once, which tells what is really read; those
 * sources are loaded, which tells their formats; then the passes are compiled at once. */
#include "runtime/pipeline.h"

#include "base/attempt.h"
#include "front/project/mpv/mpv.h"
#include "os/file.h"
#include "os/system.h"
#include "runtime/gradient/gradient.h"

typedef struct {
    Pipeline *pipeline;
    LIST(Stage *) stages;
    bool (*step)(Pipeline *pipeline, Stage *stage, ShoalError *error);
} Batch;

Stage *pipeline_stage(const Pipeline *pipeline, const RenderPass *pass)
{
    Stage *stage = pipeline->stages;
    while (stage->pass != pass)
        stage++;
    return stage;
}

static bool is_supersampled(const Pipeline *pipeline, const Stage *stage)
{
    return stage->pass == pipeline->project->image && pipeline->options->samples > 1;
}

/* Steps that run in parallel touch only their own stage and pass. */

static bool translate(Pipeline *pipeline, Stage *stage, ShoalError *error)
{
    if (stage->program)
        return true;
    Device *device = pipeline->device;
    Program *program = device->ops->translate(device, stage->pass, is_supersampled(pipeline, stage), error);
    if (!program)
        return false;
    Arena *arena = &stage->pass->arena;
    const Module *interface = program->interface;
    uniforms_init(&stage->uniforms, arena, interface, stage->pass, pipeline->feeds);
    for (uint32_t i = 0; i < stage->settings.count; i++)
        uniforms_apply(&stage->uniforms, &stage->settings.items[i]);
    stage->feeds = arena_array(arena, Feed *, interface->samplers.count);
    stage->samplers = arena_array(arena, SamplerState, interface->samplers.count);
    stage->textures = arena_array(arena, Texture *, interface->samplers.count);
    stage->program = program; /* last, in case memory runs out */
    return true;
}

static PixelFormat target_format(const Pipeline *pipeline, const Stage *stage)
{
    const Source *target = stage->pass->target;
    if (target && target->texture == TEXTURE_CUBE)
        return PIXELS_RGBA16F;
    if (target)
        return target->format == TEXELS_RGBA8 ? PIXELS_RGBA8 : PIXELS_RGBA32F;
    bool is_direct = stage->pass == pipeline->project->image && !is_supersampled(pipeline, stage);
    return is_direct && pipeline->options->format == SHOAL_RGBA8 ? PIXELS_RGBA8 : PIXELS_RGBA32F;
}

static bool follows_canvas(const Pipeline *pipeline, const Stage *stage)
{
    const Source *target = stage->pass->target;
    return target ? target->texture == TEXTURE_2D : stage->pass == pipeline->project->image;
}

static bool compile(Pipeline *pipeline, Stage *stage, ShoalError *error)
{
    DrawState options = {
        .format = target_format(pipeline, stage),
        .opaque = stage->pass == pipeline->project->image && !pipeline->options->alpha,
        .samplers = stage->samplers,
        .pixels = follows_canvas(pipeline, stage) ? (uint64_t)pipeline->width * pipeline->height : 0};
    if (!stage->is_compiled)
        stage->is_compiled =
            pipeline->device->ops->compile(pipeline->device, stage->program, &options, error);
    return stage->is_compiled;
}

static void run_steps(void *context, uint32_t first, uint32_t end, uint32_t thread)
{
    (void)thread;
    const Batch *batch = context;
    for (uint32_t i = first; i < end; i++) {
        Stage *stage = batch->stages.items[i];
        stage->error.failed = false;
        if (*batch->pipeline->cancel || !batch->step(batch->pipeline, stage, &stage->error))
            fail(of_kind(INTERRUPTED, &stage->error), "cancelled");
    }
}

static void run_batch(Batch *batch)
{
    /* Where memory is short, one step could take what another has just found free. */
    if (batch->pipeline->device->ops->compiles_in_parallel && system_has_room(SYSTEM_AMPLE_ROOM))
        pool_run(batch->pipeline->pool, batch->stages.count, run_steps, batch);
    else
        run_steps(batch, 0, batch->stages.count, 0);
}

static bool report(const Stage *stage, ShoalError *error)
{
    if (stage->error.failed && !error->failed)
        *error = stage->error;
    return !stage->error.failed;
}

/* Binding. */

static bool open_feed(Pipeline *pipeline, Feed *feed, ShoalError *error)
{
    if (feed->source->stands_for)
        project_note(pipeline->project, &pipeline->project->stand_ins, feed->source->stands_for);
    /* A medium that a rule measures is needed even if nothing reads it. */
    const SizeRule *rules[] = {&feed->source->width_rule, &feed->source->height_rule};
    for (size_t i = 0; i < COUNT_OF(rules) && !feed->is_open; i++) {
        for (uint32_t j = 0; j < rules[i]->count; j++) {
            const Source *measured = rules[i]->items[j].source;
            if (measured && !open_feed(pipeline, &pipeline->feeds[measured->index], error))
                return false;
        }
    }
    uint32_t size[2];
    pipeline_feed_size(pipeline, feed->source, size);
    if (!feed_open(feed, pipeline->device, size[0], size[1], error))
        return false;
    Project *project = pipeline->project;
    const char *hdr = feed->video ? frame_hdr_name(video_format(feed->video)) : NULL;
    if (hdr)
        project_note(
            project, &project->warnings,
            arena_format(&project->arena,
                         "%s is HDR (%s), and its values are not converted, so it will look washed out",
                         feed->source->paths[0], hdr));
    return true;
}

/* A channel that was forgotten is a common cause of a black picture. */
static void warn_of_unbound(Project *project, const RenderPass *pass, const char *sampler)
{
    const char *place = project->passes.count > 1 ? arena_format(&project->arena, " in %s", pass->name) : "";
    project_note(
        project, &project->warnings,
        arena_format(&project->arena,
                     "nothing is bound to '%s'%s, so it reads (0, 0, 0, 1); see ShoalOptions.channels",
                     sampler, place));
}

static bool bind_sampler(Pipeline *pipeline, Stage *stage, uint32_t index, ShoalError *error)
{
    static const char *const sampler_types[] = {"sampler2D", "sampler3D", "samplerCube", "sampler2DArray"};
    static const char *const contents[] = {"a picture", "a volume", "a cubemap"};
    const Sampler *sampler = &stage->program->interface->samplers.items[index];
    const ChannelInput *input = sampler->is_used ? render_pass_input(stage->pass, sampler->name) : NULL;
    if (!input && sampler->is_used && !stage->is_compiled)
        warn_of_unbound(pipeline->project, stage->pass, sampler->name);
    if (!input)
        return true;
    if (input->source->texture != sampler->kind)
        return fail_file(error, stage->pass->text.text.name, "'%s' is a %s, but it is given %s",
                         sampler->name, sampler_types[sampler->kind], contents[input->source->texture]);
    Feed *feed = &pipeline->feeds[input->source->index];
    if (!open_feed(pipeline, feed, error))
        return false;
    stage->feeds[index] = feed;
    stage->samplers[index] = (SamplerState){feed_format(feed), input->filter, .wrap = input->wrap};
    return true;
}

static bool reads(const Stage *stage, const Feed *feed)
{
    for (uint32_t i = 0; i < stage->program->interface->samplers.count; i++)
        if (stage->feeds[i] == feed)
            return true;
    return false;
}

static bool bind_stage(Pipeline *pipeline, Stage *stage, ShoalError *error)
{
    if (!report(stage, error))
        return false;
    for (uint32_t i = 0; i < stage->program->interface->samplers.count; i++)
        if (!bind_sampler(pipeline, stage, i, error))
            return false;
    for (uint32_t i = 0; i < stage->pass->inputs.count; i++) {
        const Source *source = stage->pass->inputs.items[i].source;
        Feed *feed = &pipeline->feeds[source->index];
        /* A damaged picture of the user's is an error even where nothing reads it. */
        bool is_users = source->kind == SOURCE_PICTURE && !stage->pass->text.untrusted;
        if ((is_users || uniforms_describe(&stage->uniforms, feed)) && !open_feed(pipeline, feed, error))
            return false;
    }
    return true;
}

/* Choosing the passes. */

static void add_once(Batch *batch, Arena *arena, Stage *stage)
{
    for (uint32_t i = 0; i < batch->stages.count; i++)
        if (batch->stages.items[i] == stage)
            return;
    list_push(arena, &batch->stages, stage);
}

/* Adds the stages that draw this one's inputs. What it really reads is known once it is bound. */
static void add_writers(Batch *batch, Arena *arena, const Stage *stage, bool only_read)
{
    for (uint32_t i = 0; i < stage->pass->writers.count; i++)
        add_once(batch, arena, pipeline_stage(batch->pipeline, stage->pass->writers.items[i]));
    for (uint32_t i = 0; i < stage->pass->inputs.count; i++) {
        const Source *source = stage->pass->inputs.items[i].source;
        if (source->writer && (!only_read || reads(stage, &batch->pipeline->feeds[source->index])))
            add_once(batch, arena, pipeline_stage(batch->pipeline, source->writer));
    }
}

/* `batch` starts with the passes asked for, and ends with all that they need. */
static bool prepare(Batch *batch, Arena *arena, ShoalError *error)
{
    uint32_t asked = batch->stages.count;
    for (uint32_t i = 0; i < batch->stages.count; i++)
        add_writers(batch, arena, batch->stages.items[i], false);
    batch->step = translate;
    run_batch(batch);

    batch->stages.count = asked;
    for (uint32_t i = 0; i < batch->stages.count; i++) {
        if (!bind_stage(batch->pipeline, batch->stages.items[i], error))
            return false;
        add_writers(batch, arena, batch->stages.items[i], true);
    }
    batch->step = compile;
    run_batch(batch);
    for (uint32_t i = 0; i < batch->stages.count; i++)
        report(batch->stages.items[i], error);
    return !error->failed;
}

/* One image serves a buffer unless its pass reads it, or leaves pixels from two frames before. When an
 * earlier pass reads it, a second image keeps what that saw, for a gradient. */
static bool start_running(Pipeline *pipeline, Stage *stage, ShoalError *error)
{
    Feed *target = &pipeline->feeds[stage->pass->target->index];
    bool remembers = reads(stage, target) || render_pass_discards(stage->pass);
    if (!open_feed(pipeline, target, error) ||
        (remembers && !feed_add_spare(target, pipeline->device, error)))
        return false;
    pipeline->has_feedback |= remembers;
    for (uint32_t i = 0; i < stage->program->interface->samplers.count; i++) {
        const RenderPass *writer = stage->feeds[i] ? stage->feeds[i]->source->writer : NULL;
        if (!writer || pipeline_stage(pipeline, writer) <= stage)
            continue;
        pipeline->has_feedback = true;
        if (!pipeline->project->hooks && !feed_add_spare(stage->feeds[i], pipeline->device, error))
            return false;
    }
    pipeline->needs_restart |= pipeline->next_frame > 0;
    stage->runs = true;
    return true;
}

static bool require(Pipeline *pipeline, RenderPass *pass, ShoalError *error)
{
    Arena arena = {0};
    Batch batch = {.pipeline = pipeline};
    add_once(&batch, &arena, pipeline_stage(pipeline, pass));
    bool ok = prepare(&batch, &arena, error);
    /* Sound is made before the first frame, so it needs no buffer to run. */
    for (uint32_t i = 0; ok && pass->kind != GLSL_PASS_SOUND && i < batch.stages.count; i++) {
        Stage *stage = batch.stages.items[i];
        ok = !stage->pass->target || stage->runs || start_running(pipeline, stage, error);
    }
    pipeline_stage(pipeline, pass)->is_required |= ok;
    arena_free(&arena);
    return ok;
}

bool pipeline_require(Pipeline *pipeline, RenderPass *pass, ShoalError *error)
{
    return SHELTER(pipeline->cancel, error, require(pipeline, pass, error));
}

static bool compile_passes(Pipeline *pipeline, RenderPass *const *passes, size_t count, ShoalError *error)
{
    Arena arena = {0};
    Batch batch = {.pipeline = pipeline};
    for (size_t i = 0; i < count; i++)
        add_once(&batch, &arena, pipeline_stage(pipeline, passes[i]));
    bool ok = prepare(&batch, &arena, error);
    arena_free(&arena);
    return ok;
}

bool pipeline_compile(Pipeline *pipeline, RenderPass *const *passes, size_t count, ShoalError *error)
{
    return SHELTER(pipeline->cancel, error, compile_passes(pipeline, passes, count, error));
}

bool pipeline_compile_all(Pipeline *pipeline, ShoalError *error)
{
    return pipeline_compile(pipeline, pipeline->project->passes.items, pipeline->project->passes.count,
                            error);
}

static Device *create_device(Pipeline *pipeline, ShoalError *error)
{
    const ShoalOptions *options = pipeline->options;
    bool is_gl = options->device == SHOAL_DEVICE_GL;
    uint32_t threads = options->threads ? options->threads : system_cores();
    pipeline->pool = pool_create(is_gl ? 1 : threads, error);
    if (!pipeline->pool)
        return NULL;
    if (is_gl)
        return gl_device_create(&pipeline->arena, error);
    CpuDevice *cpu = cpu_device_create(&pipeline->arena, options, pipeline->pool, pipeline->cancel);
    return options->device == SHOAL_DEVICE_MNCORE2 ? mncore_device_create(&pipeline->arena, cpu, error)
                                                   : &cpu->device;
}

void pipeline_set_cancel(Pipeline *pipeline, const atomic_int *cancel)
{
    pipeline->cancel = cancel;
    if (pipeline->options->device == SHOAL_DEVICE_CPU || pipeline->options->device == SHOAL_DEVICE_INTERP)
        ((CpuDevice *)pipeline->device)->cancel = cancel;
}

static void make_stages(Pipeline *pipeline)
{
    const Project *project = pipeline->project;
    pipeline->feeds = arena_array(&pipeline->arena, Feed, project->sources.count);
    for (uint32_t i = 0; i < project->sources.count; i++)
        pipeline->feeds[i] =
            (Feed){project->sources.items[i], .footage = project->footage, .pool = pipeline->pool,
                   .is_in_memory = pipeline->options->device != SHOAL_DEVICE_GL};
    pipeline->stages = arena_array(&pipeline->arena, Stage, project->passes.count);
    for (uint32_t i = 0; i < project->passes.count; i++) {
        RenderPass *pass = pipeline->stages[i].pass = project->passes.items[i];
        for (uint32_t j = 0; j < pass->inputs.count; j++)
            if (pass->inputs.items[j].filter == FILTER_MIPMAP)
                pipeline->feeds[pass->inputs.items[j].source->index].mipmapped = true;
    }
}

static void release_stages(Pipeline *pipeline)
{
    Device *device = pipeline->device;
    if (!pipeline->stages) /* memory ran out */
        return;
    for (uint32_t i = 0; i < pipeline->project->passes.count; i++) {
        adjoints_destroy(pipeline->stages[i].adjoints);
        if (pipeline->stages[i].program)
            device->ops->destroy_program(device, pipeline->stages[i].program);
    }
    for (uint32_t i = 0; i < pipeline->project->sources.count; i++)
        feed_close(&pipeline->feeds[i], device);
}

static bool plan_again(Pipeline *pipeline, const uint32_t window[2], ShoalError *error)
{
    Project *project = pipeline->project;
    release_stages(pipeline);
    bool ok = SHELTER(NULL, error,
                      mpv_plan_again(project, window, pipeline->parameters, error) &&
                          (make_stages(pipeline), true));
    if (!ok)
        project_clear(project);
    pipeline->is_drawable = false;
    for (uint32_t i = 0; ok && i < project->parameters.count; i++) {
        double value = pipeline->parameters[i];
        ok = value == project->parameters.items[i].value ||
             pipeline_set_uniform(pipeline, project->parameters.items[i].name, &value, 1, error);
    }
    return ok;
}

bool pipeline_update_plan(Pipeline *pipeline, ShoalError *error)
{
    Project *project = pipeline->project;
    const uint32_t window[] = {pipeline->width, pipeline->height};
    if (!project->hooks)
        return true;
    if (!mpv_plan_suits(project, window, pipeline->parameters) && !plan_again(pipeline, window, error))
        return false;
    if (mpv_plan_warning(project))
        project_note(project, &project->warnings, mpv_plan_warning(project));
    bool ok = pipeline_stage(pipeline, project->image)->is_required ||
              pipeline_require(pipeline, project->image, error);
    pipeline->has_feedback = false; /* mpv promises nothing of a pixel that is discarded */
    return ok;
}

bool pipeline_init(Pipeline *pipeline, Project *project, const atomic_int *cancel, ShoalError *error)
{
    const ShoalOptions *options = project->options;
    *pipeline = (Pipeline){.project = project,
                           .options = options,
                           .cancel = cancel,
                           .width = options->width,
                           .height = options->height};
    pipeline->moment = controls_moment(&pipeline->controls, options, 0, options->time, 1 / options->fps);
    pipeline->device = create_device(pipeline, error);
    make_stages(pipeline);
    pipeline->parameters = arena_array(&pipeline->arena, double, project->parameters.count);
    pipeline_reset_uniforms(pipeline);
    return pipeline->device;
}

void pipeline_free(Pipeline *pipeline)
{
    Device *device = pipeline->device;
    if (device && device->ops->enter(device, &(ShoalError){0})) {
        release_stages(pipeline);
        device->ops->leave(device);
    }
    if (device)
        device->ops->destroy(device);
    pool_destroy(pipeline->pool);
    arena_free(&pipeline->arena);
}
