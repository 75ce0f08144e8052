/* A caller's options, checked once and copied, so that nothing later has to doubt them or outlive them. */
#include "api/handles.h"

#include "os/cancel.h"
#include "os/confine.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_YEAR = 9999 };

bool shader_check_size(uint32_t width, uint32_t height, ShoalError *error)
{
    if (width == 0 || height == 0)
        return fail(of_kind(ARGUMENT, error), "a %ux%u picture has no pixels", width, height);
    return (width <= SHOAL_MAX_SIZE && height <= SHOAL_MAX_SIZE) ||
           fail(of_kind(LIMIT, error), "a %ux%u picture is over the limit of %d pixels on a side", width,
                height, SHOAL_MAX_SIZE);
}

static bool check_date(ShoalDate date, ShoalError *error)
{
    bool is_default = date.year == 0 && date.month == 0 && date.day == 0;
    bool is_day = date.year >= 0 && date.year <= MAX_YEAR && date.month >= 1 && date.month <= 12 &&
                  date.day >= 1 && date.day <= 31;
    return ((is_default || is_day) && isfinite(date.seconds)) ||
           fail(of_kind(ARGUMENT, error), "there is no date %04d-%02d-%02d", date.year, date.month, date.day);
}

static bool check_options(const ShoalOptions *options, ShoalError *error)
{
    struct stat status;
    uint32_t lanes = options->lanes;
    if (options->samples > SHOAL_MAX_SAMPLES)
        return fail(of_kind(LIMIT, error), "%u samples are over the limit of %d", options->samples,
                    SHOAL_MAX_SAMPLES);
    if (options->threads > SHOAL_MAX_THREADS)
        return fail(of_kind(LIMIT, error), "%u threads are over the limit of %d", options->threads,
                    SHOAL_MAX_THREADS);
    for (size_t i = 0; i < options->free_count; i++)
        if (!options->free_names[i] || !*options->free_names[i])
            return fail(of_kind(ARGUMENT, error), "ShoalOptions.free_names has an empty name");
    if (options->tier > 2)
        return fail(of_kind(ARGUMENT, error), "the tiers are 1 and 2, not %u", options->tier);
    if (lanes && (lanes < 4 || lanes > 128 || (lanes & (lanes - 1))))
        return fail(of_kind(ARGUMENT, error), "there can be 4, 8, 16, 32, 64 or 128 lanes, not %u", lanes);
    if (!isfinite(options->time) || !isfinite(options->fps) || options->fps <= 0)
        return fail(of_kind(ARGUMENT, error),
                    "the time must be finite, and the frame rate finite and positive");
    if ((unsigned)options->device > SHOAL_DEVICE_MNCORE2 || (unsigned)options->format > SHOAL_FORMAT_OF_INPUT)
        return fail(of_kind(ARGUMENT, error), "unknown device or pixel format");
    if (!isfinite(options->duration) || options->duration < 0)
        return fail(of_kind(ARGUMENT, error), "the duration must be finite, and not negative");
    if (options->asserts && options->device > SHOAL_DEVICE_INTERP)
        return fail(of_kind(UNSUPPORTED, error), "ShoalOptions.asserts needs the device cpu or interp");
    if (options->media_dir && (stat(options->media_dir, &status) != 0 || !S_ISDIR(status.st_mode)))
        return fail_file(of_kind(FILE, error), options->media_dir, "there is no such media folder");
    return confinement_check(options->confine_dir, error) &&
           shader_check_size(options->width, options->height, error) && check_date(options->date, error);
}

static const char *const *copy_texts(Arena *arena, const char *const *texts, size_t count)
{
    const char **copies = arena_array(arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        copies[i] = arena_strdup(arena, texts[i]);
    return copies;
}

bool shader_take_pixels(ShoalChannel *channel, const ShoalChannel *given, ShoalError *error)
{
    if (!given->pixels || !given->width || !given->height)
        return fail(of_kind(ARGUMENT, error), "channel %s has no pixels", channel->name);
    uint64_t bytes = (uint64_t)given->width * given->height * (given->format == SHOAL_RGBA8 ? 4 : 16);
    if (given->width > PICTURE_MAX_SIDE || given->height > PICTURE_MAX_SIDE ||
        bytes > (uint64_t)PICTURE_MAX_MIB << 20)
        return fail(of_kind(LIMIT, error), "channel %s is over the limit of %d pixels on a side or %d MiB",
                    channel->name, PICTURE_MAX_SIDE, PICTURE_MAX_MIB);
    void *copy = realloc((void *)channel->pixels, bytes);
    if (!copy)
        return fail(of_kind(MEMORY, error), "not enough memory for channel %s", channel->name);
    channel->pixels = memcpy(copy, given->pixels, bytes);
    channel->width = given->width;
    channel->height = given->height;
    return true;
}

static bool copy_channel(Arena *arena, ShoalChannel *channel, const ShoalChannel *given, ShoalError *error)
{
    if (!given->name || !(given->path || given->pixels))
        return fail(of_kind(ARGUMENT, error), "a channel needs a name, and a path or pixels");
    if ((unsigned)given->filter > SHOAL_MIPMAP || (unsigned)given->wrap > SHOAL_MIRROR ||
        (unsigned)given->flip > SHOAL_NO_FLIP || (unsigned)given->format > SHOAL_RGBA32F)
        return fail(of_kind(ARGUMENT, error), "channel %s has an unknown filter, wrap, flip or format",
                    given->name);
    *channel = *given;
    channel->name = arena_strdup(arena, given->name);
    channel->path = arena_strdup(arena, given->path);
    channel->pixels = NULL;
    return CHECK_RESERVED(given, error) && (given->path || shader_take_pixels(channel, given, error));
}

static bool copy_ramp(Arena *arena, ShoalRamp *ramp, ShoalError *error)
{
    if (!ramp->name || !ramp->start || !ramp->end || !ramp->count)
        return fail(of_kind(ARGUMENT, error), "a ramp needs a name, a start and an end");
    for (size_t i = 0; i < ramp->count; i++)
        if (!isfinite(ramp->end[i] - ramp->start[i]))
            return fail(of_kind(ARGUMENT, error), "the ramp of '%s' needs finite ends", ramp->name);
    size_t size = ramp->count * sizeof *ramp->start;
    *ramp = (ShoalRamp){arena_strdup(arena, ramp->name), arena_copy(arena, ramp->start, size),
                        arena_copy(arena, ramp->end, size), ramp->count};
    return true;
}

static bool copy_animation(Arena *arena, ShoalOptions *options, ShoalError *error)
{
    if (!options->animation)
        return true;
    ShoalAnimation *animation = arena_copy(arena, options->animation, sizeof *animation);
    ShoalRamp *ramps = arena_array(arena, ShoalRamp, animation->ramp_count);
    for (size_t i = 0; i < animation->ramp_count; i++) {
        ramps[i] = animation->ramps[i];
        if (!copy_ramp(arena, &ramps[i], error))
            return false;
    }
    animation->ramps = ramps;
    animation->script = arena_strdup(arena, animation->script);
    animation->script_text = arena_strdup(arena, animation->script_text);
    options->animation = animation;
    return CHECK_RESERVED(animation, error);
}

bool shader_take_options(ShoalShader *shader, const ShoalOptions *given, ShoalError *error)
{
    Arena *arena = &shader->arena;
    ShoalOptions *options = &shader->options;
    *options = given ? *given : (ShoalOptions){0};
    cancel_share(options->cancel);
    shader->footage.has_size = options->width || options->height;
    shader->footage.has_rate = options->fps != 0;
    if (options->format == SHOAL_FORMAT_OF_INPUT && !options->input_count)
        options->format = SHOAL_RGBA8;
    if (options->width == 0 && options->height == 0) {
        options->width = SHOAL_DEFAULT_WIDTH;
        options->height = SHOAL_DEFAULT_HEIGHT;
    }
    if (options->fps == 0)
        options->fps = SHOAL_DEFAULT_FPS;
    options->confine_dir = arena_strdup(arena, options->confine_dir);
    options->defines = copy_texts(arena, options->defines, options->define_count);
    options->free_names = copy_texts(arena, options->free_names, options->free_count);
    options->include_dirs = copy_texts(arena, options->include_dirs, options->include_dir_count);
    options->inputs = copy_texts(arena, options->inputs, options->input_count);
    options->media_dir = arena_strdup(arena, options->media_dir);
    options->target = arena_strdup(arena, options->target);
    options->cpu = arena_strdup(arena, options->cpu);
    ShoalChannel *channels = arena_array(arena, ShoalChannel, options->channel_count);
    options->channels = channels;
    for (size_t i = 0; given && i < given->channel_count; i++)
        if (!copy_channel(arena, &channels[i], &given->channels[i], error))
            return false;
    return CHECK_RESERVED(given, error) && copy_animation(arena, options, error) &&
           check_options(options, error);
}
