/* A project's image inputs: the samplers that are there to be given the user's pictures. */
#include "front/project/readers.h"

/* Whether the project itself has nothing in mind for a sampler. */
static bool is_vacant(const ChannelInput *input)
{
    const Source *source = input ? input->source : NULL;
    return !source || source->kind == SOURCE_PIXELS || source->kind == SOURCE_WEBCAM ||
           (source->kind == SOURCE_VIDEO && !source->paths[0]);
}

static bool holds_picture(const ChannelInput *input)
{
    SourceKind kind = input->source->kind;
    return input->source->texture == TEXTURE_2D &&
           (kind == SOURCE_PICTURE || kind == SOURCE_STOCK || kind == SOURCE_VIDEO);
}

static bool suits(const ChannelInput *input, bool vacant)
{
    return is_vacant(input) ? vacant : !vacant && holds_picture(input);
}

/* A channel that names no pass reaches the pass that is shown, and the others only to replace a medium. */
static bool list_channels(Project *project, bool vacant, NameList *names, ShoalError *error)
{
    for (int number = 0; number < DIALECT_CHANNEL_COUNT; number++) {
        for (uint32_t i = 0; i < project->passes.count; i++) {
            RenderPass *pass = project->passes.items[i];
            const char *name = render_pass_channel(pass, number);
            const ChannelInput *input = render_pass_input(pass, name);
            if (pass->kind == GLSL_PASS_SOUND || (!input && pass != project->shown) || !suits(input, vacant))
                continue;
            if (!render_pass_read(pass, error))
                return false;
            if (render_pass_first_mention(pass, name) != UINT32_MAX)
                project_note(project, names, name);
        }
    }
    return true;
}

/* Numbered samplers come in the order of their numbers, and before the rest. */
static uint64_t rank_of(RenderPass *pass, uint32_t sampler)
{
    int number = dialect_channel_number(pass->module->samplers.items[sampler].name);
    return number >= 0 ? (uint64_t)number << 16 | sampler
                       : (uint64_t)1 << 63 | channels_declaration_rank(pass, sampler) >> 32 << 16 | sampler;
}

/* Whether the host fills a sampler with something other than a picture. */
static bool is_hosts(const Project *project, const char *name)
{
    for (uint32_t i = 0; i < project->samplers.count; i++) {
        const HostSampler *sampler = &project->samplers.items[i];
        if (strcmp(sampler->name, name) == 0)
            return !sampler->address || strcmp(sampler->address, "self") == 0;
    }
    return false;
}

static bool list_samplers(Project *project, RenderPass *pass, bool vacant, NameList *names, ShoalError *error)
{
    if (!render_pass_import(pass, error))
        return false;
    uint32_t count = pass->module->samplers.count;
    uint64_t *ranks = arena_array(&project->arena, uint64_t, count);
    for (uint32_t i = 0; i < count; i++)
        ranks[i] = rank_of(pass, i);
    for (uint32_t left = count; left; left--) {
        uint32_t first = 0;
        for (uint32_t i = 0; i < count; i++)
            first = ranks[i] < ranks[first] ? i : first;
        ranks[first] = UINT64_MAX;
        const Sampler *sampler = &pass->module->samplers.items[first];
        const ChannelInput *input = render_pass_input(pass, sampler->name);
        /* GLSL Sandbox's last frame goes to any sampler that has nothing else. */
        bool is_guess = input && input->source == pass->target && input->source->format == TEXELS_RGBA8 &&
                        !hosts_names_last_frame(pass, sampler->name);
        if (sampler->kind == TEXTURE_2D && !is_hosts(project, sampler->name) &&
            suits(is_guess ? NULL : input, vacant) &&
            (sampler->is_used || dialect_channel_number(sampler->name) >= 0))
            project_note(project, names, sampler->name);
    }
    return true;
}

bool project_image_inputs(Project *project, NameList *names, ShoalError *error)
{
    *names = (NameList){0};
    for (uint32_t i = 0; i < project->images.count; i++)
        project_note(project, names, project->images.items[i]);
    RenderPass *shown = project->shown;
    if (!shown || project->images.count || (shown->is_read && shown->glsl.dialect->reader == READER_ISF))
        return true;
    for (int vacant = 1; vacant >= 0; vacant--)
        if (render_pass_is_plain(shown) ? !list_samplers(project, shown, vacant, names, error)
                                        : !list_channels(project, vacant, names, error))
            return false;
    return true;
}
