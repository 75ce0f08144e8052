/* Channels given as options.
 *
 * One that names no pass replaces that channel wherever the project feeds it a medium, since that is what
 * a user has a file for. Where there is no such place, it goes to the pass that is shown. */
#include "front/project/readers.h"

#include "base/prefix.h"
#include "os/file.h"

#include <ctype.h>

/* -1 for a name. */
static int whole_number(const char *key)
{
    return isdigit((unsigned char)*key) ? dialect_channel_number(key) : -1;
}

/* A module lists samplers in order of use, so the order of declaration comes from the text. */
uint64_t channels_declaration_rank(RenderPass *pass, uint32_t sampler)
{
    const char *name = pass->module->samplers.items[sampler].name;
    const char *word = arena_string(&pass->arena, name, strcspn(name, "[."));
    return (uint64_t)render_pass_first_mention(pass, word) << 32 | sampler;
}

static const Sampler *nth_declared(RenderPass *pass, uint32_t position)
{
    for (uint32_t i = 0; i < pass->module->samplers.count; i++) {
        uint32_t earlier = 0;
        for (uint32_t j = 0; j < pass->module->samplers.count; j++)
            earlier += channels_declaration_rank(pass, j) < channels_declaration_rank(pass, i);
        if (earlier == position)
            return &pass->module->samplers.items[i];
    }
    return NULL;
}

/* The sampler of an imported pass that a number or a name stands for. */
static const Sampler *find_sampler(RenderPass *pass, const char *key)
{
    int number = whole_number(key);
    if (number < 0)
        return render_pass_sampler(pass, key);
    for (uint32_t i = 0; i < pass->module->samplers.count; i++)
        if (dialect_channel_number(pass->module->samplers.items[i].name) == number)
            return &pass->module->samplers.items[i];
    const Sampler *nth = nth_declared(pass, (uint32_t)number);
    return nth && dialect_channel_number(nth->name) < 0 ? nth : NULL;
}

/* Shadertoy's channels take the kind of what they are given, so they are known without compiling. */
static bool is_host_channel(const RenderPass *pass, const char *key)
{
    const char *stem = dialect_channel_stem(pass->glsl.dialect);
    return !render_pass_is_plain(pass) && (whole_number(key) >= 0 || starts_with(key, stem));
}

/* Leaves the name NULL when the pass has no such sampler. */
static bool identify(RenderPass *pass, const char *key, Sampler *sampler, ShoalError *error)
{
    *sampler = (Sampler){0};
    if (is_host_channel(pass, key)) {
        int number = dialect_channel_number(key);
        if (number < 0 || number >= DIALECT_CHANNEL_COUNT)
            return fail(of_kind(ARGUMENT, error), "there is no channel %s; they run from 0 to %d", key,
                        DIALECT_CHANNEL_COUNT - 1);
        sampler->name = render_pass_channel(pass, number);
        return true;
    }
    if (!render_pass_import(pass, error))
        return false;
    const Sampler *found = find_sampler(pass, key);
    if (found)
        *sampler = *found;
    return true;
}

static bool is_medium(const ChannelInput *input)
{
    return input && input->source->kind != SOURCE_BUFFER && input->source->kind != SOURCE_KEYBOARD;
}

static bool bind_channel(Project *project, RenderPass *pass, const Sampler *sampler, bool is_declared,
                         const ShoalChannel *channel, const Source *given, ShoalError *error)
{
    const ChannelInput *replaced = render_pass_input(pass, sampler->name);
    ChannelInput before = is_medium(replaced) ? *replaced : (ChannelInput){0};
    Request request = {channel->path, "", is_declared, sampler->kind, channel->flip};
    if (before.source && !is_declared) {
        request.kind_is_known = true;
        request.kind = before.source->texture;
    }
    if (before.source && before.source->kind != SOURCE_AUDIO && !request.flip)
        request.flip = before.source->flip ? SHOAL_FLIP : SHOAL_NO_FLIP;

    ChannelInput *input;
    if (channel->path) {
        input = address_bind(project, pass, sampler->name, request, error);
    } else {
        Source source = given ? *given : (Source){.kind = SOURCE_PIXELS, .pixels = channel};
        source.flip = source.kind != SOURCE_AUDIO && request.flip != SHOAL_NO_FLIP;
        input = render_pass_bind(
            pass, (ChannelInput){sampler->name, project_source(project, source), FILTER_MIPMAP, WRAP_REPEAT});
    }
    if (!input)
        return false;
    if (name_is_listed(&project->images, sampler->name))
        *input = (ChannelInput){input->sampler, input->source, FILTER_LINEAR, WRAP_CLAMP};
    if (before.source) {
        input->filter = before.filter;
        input->wrap = before.wrap;
    }
    if (channel->filter)
        input->filter = (TextureFilter)(FILTER_NEAREST + (channel->filter - SHOAL_NEAREST));
    if (channel->wrap)
        input->wrap = (TextureWrap)(WRAP_REPEAT + (channel->wrap - SHOAL_REPEAT));
    return true;
}

static bool fail_unknown(Project *project, const RenderPass *pass, const char *key, ShoalError *error)
{
    Text names = {.arena = &project->arena};
    for (uint32_t i = 0; i < pass->module->samplers.count; i++)
        text_print(&names, "%s%s", i ? ", " : "; it has: ", pass->module->samplers.items[i].name);
    return fail_file(of_kind(ARGUMENT, error), project->name, "the shader has no sampler '%s'%s", key,
                     names.length ? names.data : "");
}

/* In a dialect that lists its inputs, a number counts those. */
static const char *name_input(const Project *project, const char *key, ShoalError *error)
{
    uint32_t images = project->images.count, count = images + project->sounds.count;
    int number = whole_number(key);
    if (number < 0 || !count)
        return key;
    uint32_t index = (uint32_t)number;
    if (index < count)
        return index < images ? project->images.items[index] : project->sounds.items[index - images];
    fail_file(of_kind(ARGUMENT, error), project->name, "there is no channel %d, as the shader has %u input%s",
              number, count, count == 1 ? "" : "s");
    return NULL;
}

bool channels_bind_source(Project *project, const ShoalChannel *channel, const Source *source,
                          ShoalError *error)
{
    const char *colon = strrchr(channel->name, ':'), *key = colon ? colon + 1 : channel->name;
    RenderPass *chosen = project->shown ? project->shown : project->sound;
    if (colon)
        chosen = project_find_pass(
            project, arena_string(&project->arena, channel->name, (size_t)(colon - channel->name)), error);
    key = chosen ? name_input(project, key, error) : NULL;
    if (!key)
        return false;

    /* Binding may add and reorder passes. */
    uint32_t count = colon ? 0 : project->passes.count;
    RenderPass **passes =
        arena_copy(&project->arena, project->passes.items, sizeof(RenderPass *) * project->passes.count);
    bool bound = false;
    Sampler sampler;
    for (uint32_t i = 0; i < count; i++) {
        if (!identify(passes[i], key, &sampler, error))
            return false;
        const ChannelInput *input = sampler.name ? render_pass_input(passes[i], sampler.name) : NULL;
        bool is_declared = !is_host_channel(passes[i], key);
        if (!is_medium(input) && !(sampler.name && is_declared && !input))
            continue;
        if (!bind_channel(project, passes[i], &sampler, is_declared, channel, source, error))
            return false;
        bound = true;
    }
    if (bound || !identify(chosen, key, &sampler, error))
        return bound;
    if (sampler.name)
        return bind_channel(project, chosen, &sampler, !is_host_channel(chosen, key), channel, source, error);
    return dialect_channel_number(key) >= 0 || fail_unknown(project, chosen, key, error);
}

bool channels_apply(Project *project, ShoalError *error)
{
    /* Numbered channels come first: they decide the kinds with which a name makes a pass compile. */
    for (int named = 0; named < 2; named++) {
        for (size_t i = 0; i < project->options->channel_count; i++) {
            const ShoalChannel *channel = &project->options->channels[i];
            const char *colon = strrchr(channel->name, ':'), *key = colon ? colon + 1 : channel->name;
            if ((dialect_channel_number(key) < 0) == named &&
                !channels_bind_source(project, channel, NULL, error))
                return false;
        }
    }
    return true;
}
