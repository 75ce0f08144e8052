/* Giving a filter's inputs to a project's image inputs, in order. */
#include "front/project/readers.h"

static bool is_given_by_user(const Project *project, const char *sampler)
{
    for (size_t i = 0; i < project->options->channel_count; i++) {
        const char *name = project->options->channels[i].name;
        int number = dialect_channel_number(name);
        if (strcmp(name, sampler) == 0 || (number >= 0 && number == dialect_channel_number(sampler)))
            return true;
    }
    return false;
}

/* A sound takes the place of the music or the microphone that the project had in mind. */
static bool replace_sound(Project *project, const char *path)
{
    bool found = false;
    for (uint32_t i = 0; i < project->sources.count; i++) {
        Source *source = project->sources.items[i];
        if (source->kind == SOURCE_MICROPHONE || (source->kind == SOURCE_AUDIO && !source->paths[0])) {
            *source = (Source){.kind = SOURCE_AUDIO, .paths = {path}, .index = source->index};
            found = true;
        }
    }
    return found;
}

static bool binds_itself(const Project *project)
{
    for (uint32_t i = 0; i < project->sources.count; i++)
        if (project->sources.items[i]->kind == SOURCE_INPUT)
            return true;
    return false;
}

bool footage_bind(Project *project, ShoalError *error)
{
    NameList samplers = {0};
    bool is_bound = binds_itself(project);
    if (project->footage && !is_bound && !project_image_inputs(project, &samplers, error))
        return false;
    for (uint32_t input = 0, next = 0; project->footage && input < project->footage->count; input++) {
        const ClipInfo *info = clip_info(project->footage->inputs[input]);
        bool is_sound = info->kind == MEDIA_AUDIO;
        project_note(project, &project->files, info->path);
        while (next < samplers.count && is_given_by_user(project, samplers.items[next]))
            next++;
        /* A sound that no sampler wants is still the output's track. */
        if (is_sound ? replace_sound(project, info->path) || project->images.count || next == samplers.count
                     : is_bound && info == footage_first(project->footage))
            continue;
        if (next == samplers.count) {
            project_note(project, &project->warnings,
                         arena_format(&project->arena,
                                      "the shader has no image input %sfor %s, and does not see it",
                                      next || is_bound ? "left " : "", info->path));
            continue;
        }
        ShoalChannel channel = {samplers.items[next++], .filter = SHOAL_LINEAR, .wrap = SHOAL_CLAMP};
        Source source = is_sound ? (Source){.kind = SOURCE_AUDIO, .paths = {info->path}}
                                 : (Source){.kind = SOURCE_INPUT, .input = input};
        if (!channels_bind_source(project, &channel, &source, error))
            return false;
    }
    return true;
}
