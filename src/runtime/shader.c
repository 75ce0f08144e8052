#include "runtime/shader.h"

#include "base/attempt.h"
#include "os/cancel.h"
#include "runtime/animation.h"
#include "runtime/filter.h"

#include <stdlib.h>

static bool is_library(const Project *project)
{
    return project->shown && project->shown->glsl.is_library;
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

static bool gather_news(ShoalShader *shader)
{
    warn_of_stand_ins(shader);
    /* A project has no options if opening has failed before it was loaded. */
    if (shader->options.on_file && shader->project.options)
        project_list_files(&shader->project);
    return true;
}

bool shader_tell(ShoalShader *shader, ShoalError *error)
{
    const ShoalOptions *options = &shader->options;
    Project *project = &shader->project;
    bool ok = SHELTER(NULL, error, gather_news(shader));
    while (options->on_file && shader->files_told < project->files.count)
        options->on_file(options->user, project->files.items[shader->files_told++]);
    /* Warnings are of inputs, which a library leaves to its includer. */
    while (options->on_warning && !is_library(project) && shader->warnings_told < project->warnings.count)
        options->on_warning(options->user, project->warnings.items[shader->warnings_told++]);
    return ok;
}

static bool is_inherited(const ShoalShader *shader)
{
    return shader->pipeline.pool && pool_is_inherited(shader->pipeline.pool);
}

bool shader_enter(ShoalShader *shader, ShoalError *error)
{
    Device *device = shader->pipeline.device;
    if (is_inherited(shader))
        return fail(of_kind(ARGUMENT, error),
                    "a shader does not survive a fork; open it in the process that uses it");
    if (!cancel_explain(shader->options.cancel, device->ops->enter(device, error), error))
        return false;
    if (cancel_check(shader->options.cancel, error))
        return true;
    device->ops->leave(device); /* which stops its work in the background */
    return false;
}

bool shader_leave(ShoalShader *shader, bool ok, ShoalError *error)
{
    shader->pipeline.device->ops->leave(shader->pipeline.device);
    return cancel_explain(shader->options.cancel, shader_tell(shader, error) && ok, error);
}

/* It may outlive the call, so it lies in the shader's arena, with copies of the arguments. */
typedef struct {
    Job job;
    ShoalShader *shader;
    const char *name, *source;
    size_t size;
    bool only_lists_files;
} Opening;

static bool load_project(const Opening *opening, ShoalError *error)
{
    ShoalShader *shader = opening->shader;
    Project *project = &shader->project;
    Pipeline *pipeline = &shader->pipeline;
    if (!filter_open(shader, error) ||
        !project_load(project, opening->name, opening->source, opening->size, &shader->options, error) ||
        !filter_fit(shader, error) || opening->only_lists_files ||
        !pipeline_init(pipeline, project, cancel_flag(shader->options.cancel), error) ||
        !shader_enter(shader, error))
        return !error->failed;
    bool ok = pipeline_require(pipeline, project->image ? project->image : project->sound, error) &&
              pipeline_check_free_names(pipeline, error) && animation_load(pipeline, error);
    filter_note_setting(shader, NULL);
    pipeline->device->ops->leave(pipeline->device);
    return ok;
}

static void load(Job *job)
{
    SHELTER(cancel_flag(job->cancel), &job->error, load_project((Opening *)job, &job->error));
}

static void discard(Job *job)
{
    shoal_close(((Opening *)job)->shader);
}

static Opening *describe_opening(ShoalShader *shader, const char *name, const void *source, size_t size,
                                 bool only_lists_files)
{
    Arena *arena = &shader->arena;
    Opening *opening = arena_new(arena, Opening);
    *opening =
        (Opening){{shader->options.cancel, load, .discard = discard}, shader, arena_strdup(arena, name),
                  source ? arena_string(arena, source, size) : NULL,  size,   only_lists_files};
    return opening;
}

ShoalShader *shader_load(ShoalShader *shader, const char *name, const void *source, size_t size,
                         bool only_lists_files, ShoalError *error)
{
    Opening *volatile opening = NULL;
    if (!SHELTER(NULL, error, opening = describe_opening(shader, name, source, size, only_lists_files))) {
        shoal_close(shader);
        return NULL;
    }
    if (!job_run(&opening->job, error))
        return NULL;
    if (opening->job.error.failed)
        *error = opening->job.error;
    bool is_told = shader_tell(shader, error);
    if (cancel_check(shader->options.cancel, error) && is_told && !opening->job.error.failed)
        return shader;
    shoal_close(shader);
    return NULL;
}

void shoal_close(ShoalShader *shader)
{
    /* A driver's objects and a decoder's process still belong to the parent. */
    if (!shader || is_inherited(shader))
        return;
    pipeline_free(&shader->pipeline);
    project_free(&shader->project);
    footage_close(&shader->footage);
    for (size_t i = 0; i < shader->options.channel_count; i++)
        free((void *)shader->options.channels[i].pixels);
    shoal_cancel_destroy(shader->options.cancel);
    arena_free(&shader->arena);
    free(shader);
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
                       .alpha = shader->options.alpha,
                       .format = shader->options.format,
                       .fps = shader->options.fps,
                       .frame_count = footage_length(&shader->footage),
                       .device = pipeline->device->name,
                       .is_library = is_library(&shader->project)};
}

bool shader_reload_channel(ShoalShader *shader, const ShoalChannel *channel, ShoalError *error)
{
    Pipeline *pipeline = &shader->pipeline;
    for (uint32_t i = 0; i < pipeline->project->sources.count; i++) {
        Feed *feed = &pipeline->feeds[i];
        if (feed->source->pixels == channel && feed->is_open && !feed_reload(feed, pipeline->device, error))
            return false;
    }
    return true;
}

bool shader_print_ir(const ShoalShader *shader, Text *text)
{
    uint32_t count = shader->project.passes.count;
    for (uint32_t i = 0; i < count; i++) {
        const Stage *stage = &shader->pipeline.stages[i];
        /* A line end in a file's name must not end the comment. */
        if (count > 1)
            text_print(text, "%s; pass %.*s\n", i ? "\n" : "", (int)strcspn(stage->pass->name, "\r\n"),
                       stage->pass->name);
        ir_print(cpu_program_module(stage->program), text);
    }
    return true;
}
