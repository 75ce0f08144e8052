/* The public calls on an open shader: they check their arguments and hand over to the pipeline. */
#include "api/shader.h"

#include "os/cancel.h"

#include <math.h>
#include <stdlib.h>

const char *shoal_version(void)
{
    return SHOAL_VERSION;
}

void shoal_free(void *memory)
{
    free(memory);
}

static void list_files(Project *project)
{
    for (uint32_t i = 0; i < project->passes.count; i++) {
        const GlslShader *glsl = &project->passes.items[i]->glsl;
        for (uint32_t j = 0; j < glsl->files.count; j++)
            project_note(project, &project->files, glsl->files.items[j]);
    }
    for (uint32_t i = 0; i < project->sources.count; i++) {
        const Source *source = project->sources.items[i];
        for (size_t j = 0; j < COUNT_OF(source->paths) && source->paths[j]; j++)
            project_note(project, &project->files, source->paths[j]);
    }
}

/* However many stand-ins there are, they take one message. */
static void warn_of_stand_ins(ShoalShader *shader)
{
    Project *project = &shader->project;
    Text text = {.arena = &shader->arena};
    for (; shader->stand_ins_told < project->stand_ins.count; shader->stand_ins_told++)
        text_print(&text, "%s%s", text.length ? ", " : "using a generated stand-in for ",
                   project->stand_ins.items[shader->stand_ins_told]);
    if (!text.length)
        return;
    text_print(&text, "; real files can be given with ShoalOptions.media_dir or ShoalOptions.channels");
    project_note(project, &project->warnings, text.data);
}

void shader_tell(ShoalShader *shader)
{
    const ShoalOptions *options = &shader->options;
    Project *project = &shader->project;
    warn_of_stand_ins(shader);
    if (options->on_file)
        list_files(project);
    while (options->on_file && shader->files_told < project->files.count)
        options->on_file(options->user, project->files.items[shader->files_told++]);
    while (options->on_warning && shader->warnings_told < project->warnings.count)
        options->on_warning(options->user, project->warnings.items[shader->warnings_told++]);
}

bool shader_enter(ShoalShader *shader, ShoalError *error)
{
    Device *device = shader->pipeline.device;
    return cancel_check(shader->options.cancel, error) && device->ops->enter(device, error);
}

bool shader_leave(ShoalShader *shader, bool ok, ShoalError *error)
{
    shader->pipeline.device->ops->leave(shader->pipeline.device);
    shader_tell(shader);
    if (!ok)
        cancel_check(shader->options.cancel, error);
    return ok;
}

bool shoal_check(ShoalShader *shader, ShoalError *error)
{
    return shader_enter(shader, error) &&
           shader_leave(shader, pipeline_compile_all(&shader->pipeline, error), error);
}

static bool has_keyboard(const Project *project)
{
    for (uint32_t i = 0; i < project->sources.count; i++)
        if (project->sources.items[i]->kind == SOURCE_KEYBOARD)
            return true;
    return false;
}

ShoalInfo shoal_info(const ShoalShader *shader)
{
    const Pipeline *pipeline = &shader->pipeline;
    return (ShoalInfo){.width = pipeline->width,
                       .height = pipeline->height,
                       .frame = pipeline->moment.frame,
                       .time = pipeline->moment.time,
                       .has_image = shader->project.image != NULL,
                       .has_sound = shader->project.sound != NULL,
                       .has_keyboard = has_keyboard(&shader->project),
                       .has_feedback = pipeline->has_feedback,
                       .device = pipeline->device->name};
}

bool shoal_set_uniform(ShoalShader *shader, const char *name, const double *values, size_t count,
                       ShoalError *error)
{
    return pipeline_set_uniform(&shader->pipeline, name, values, count, error);
}

void shoal_reset_uniforms(ShoalShader *shader)
{
    pipeline_reset_uniforms(&shader->pipeline);
}

static bool reload_channel(Pipeline *pipeline, const ShoalChannel *channel, ShoalError *error)
{
    for (uint32_t i = 0; i < pipeline->project->sources.count; i++) {
        Feed *feed = &pipeline->feeds[i];
        if (feed->source->pixels == channel && feed->is_open && !feed_reload(feed, pipeline->device, error))
            return false;
    }
    return true;
}

bool shoal_set_channel(ShoalShader *shader, const ShoalChannel *given, ShoalError *error)
{
    if (!given->name)
        return fail(error, "a channel needs a name");
    /* Of two with one name, the later is the one that is bound. */
    for (size_t i = shader->options.channel_count; i-- > 0;) {
        ShoalChannel *channel = (ShoalChannel *)&shader->options.channels[i];
        if (strcmp(channel->name, given->name) != 0 || channel->path)
            continue;
        if (given->format != channel->format)
            return fail(error, "channel %s was compiled for %s, and cannot change", channel->name,
                        channel->format == SHOAL_RGBA8 ? "bytes" : "floats");
        return CHECK_RESERVED(given, error) && shader_enter(shader, error) &&
               shader_leave(shader,
                            shader_take_pixels(channel, given, error) &&
                                reload_channel(&shader->pipeline, channel, error),
                            error);
    }
    return fail(error, "channel %s cannot be replaced, because the shader was not opened with pixels for it",
                given->name);
}

bool shoal_set_time(ShoalShader *shader, double time, ShoalError *error)
{
    if (!isfinite(time))
        return fail(error, "the time must be finite");
    shader->pipeline.needs_restart |= time != shader->options.time;
    shader->options.time = time;
    return true;
}

void shoal_set_mouse(ShoalShader *shader, double x, double y, bool down)
{
    controls_set_mouse(&shader->pipeline.controls, x, y, down, shader->pipeline.next_frame);
}

void shoal_set_key(ShoalShader *shader, uint8_t key, bool down)
{
    controls_set_key(&shader->pipeline.controls, key, down, shader->pipeline.next_frame);
}

bool shoal_resize(ShoalShader *shader, uint32_t width, uint32_t height, ShoalError *error)
{
    return shader_check_size(width, height, error) && shader_enter(shader, error) &&
           shader_leave(shader, pipeline_resize(&shader->pipeline, width, height, error), error);
}

bool shoal_seek(ShoalShader *shader, uint32_t frame, ShoalError *error)
{
    return shader_enter(shader, error) &&
           shader_leave(shader, pipeline_seek(&shader->pipeline, frame, error), error);
}

bool shoal_step(ShoalShader *shader, double time, ShoalError *error)
{
    if (!isfinite(time))
        return fail(error, "the time must be finite");
    return shader_enter(shader, error) &&
           shader_leave(shader, pipeline_step(&shader->pipeline, time, error), error);
}

bool shoal_draw(ShoalShader *shader, const ShoalRows *rows, ShoalError *error)
{
    Pipeline *pipeline = &shader->pipeline;
    ShoalRows band = *rows;
    size_t packed = (size_t)pipeline->width * (shader->options.format == SHOAL_RGBA8 ? 4 : 16);
    if (band.first >= pipeline->height || band.count > pipeline->height - band.first)
        return fail(error, "%u rows from row %u do not lie within the picture's %u", band.count, band.first,
                    pipeline->height);
    if (band.stride && (band.stride < packed || band.stride % 4))
        return fail(error, "a stride must be a multiple of 4 and at least a row's %zu bytes, not %zu", packed,
                    band.stride);
    if (!band.pixels && shader->options.device != SHOAL_DEVICE_GL)
        return fail(error, "the rows have no pixels to be drawn into");
    band.count = band.count ? band.count : pipeline->height - band.first;
    band.stride = band.stride ? band.stride : packed;
    return shader_enter(shader, error) && shader_leave(shader, pipeline_draw(pipeline, &band, error), error);
}

bool shoal_sound(ShoalShader *shader, uint32_t first, uint32_t count, float *samples, ShoalError *error)
{
    if ((uint64_t)first + count > INT32_MAX)
        return fail(error, "sound is limited to the first %d samples, about 13 hours", INT32_MAX);
    return shader_enter(shader, error) &&
           shader_leave(shader, pipeline_sound(&shader->pipeline, first, count, samples, error), error);
}

char *shoal_export_ir(ShoalShader *shader, ShoalError *error)
{
    if (shader->options.device > SHOAL_DEVICE_INTERP) {
        fail(error, "the %s device has no IR; use cpu or interp",
             shader->options.device == SHOAL_DEVICE_GL ? "gl" : "mncore2");
        return NULL;
    }
    if (!shoal_check(shader, error))
        return NULL;
    Arena arena = {0};
    Text text = {.arena = &arena};
    uint32_t count = shader->project.passes.count;
    for (uint32_t i = 0; i < count; i++) {
        const Stage *stage = &shader->pipeline.stages[i];
        /* A line end in a file's name must not end the comment. */
        if (count > 1)
            text_print(&text, "%s; pass %.*s\n", i ? "\n" : "", (int)strcspn(stage->pass->name, "\r\n"),
                       stage->pass->name);
        ir_print(cpu_program_module(stage->program), &text);
    }
    char *copy = strdup(text.data ? text.data : "");
    arena_free(&arena);
    if (!copy)
        fail(error, "out of memory");
    return copy;
}
