#include "media/footage.h"

#include <math.h>
#include <sys/param.h>

static const double default_transition_seconds = 1;

static const ClipInfo *input_info(const Footage *footage, uint32_t input)
{
    return clip_info(footage->inputs[input]);
}

static double output_rate(const Footage *footage)
{
    return (double)footage->rate.numerator / footage->rate.denominator;
}

static Clip *first_of_kind(const Footage *footage, MediaKind kind)
{
    for (uint32_t i = 0; i < footage->count; i++)
        if (input_info(footage, i)->kind == kind)
            return footage->inputs[i];
    return NULL;
}

const ClipInfo *footage_first(const Footage *footage)
{
    for (uint32_t i = 0; i < footage->count; i++)
        if (input_info(footage, i)->kind != MEDIA_AUDIO)
            return input_info(footage, i);
    return NULL;
}

bool footage_open(Footage *footage, ShoalOptions *options, ShoalError *error)
{
    if (options->input_count > FOOTAGE_MAX_INPUTS)
        return fail(of_kind(LIMIT, error), "%zu inputs are over the limit of %d", options->input_count,
                    FOOTAGE_MAX_INPUTS);
    for (; footage->count < options->input_count; footage->count++)
        if (!(footage->inputs[footage->count] = clip_open(options->inputs[footage->count], error)))
            return false;
    footage->duration = options->duration;
    footage->leader = first_of_kind(footage, MEDIA_VIDEO);
    if (!footage->leader)
        footage->leader = first_of_kind(footage, MEDIA_AUDIO);
    footage->rate = writer_rate(options->fps);
    if (!footage->has_rate && footage->leader && clip_info(footage->leader)->rate.numerator) {
        footage->rate = clip_info(footage->leader)->rate;
        options->fps = output_rate(footage);
    }
    const ClipInfo *first = footage_first(footage);
    if (first && !footage->has_size) {
        options->width = first->format.width;
        options->height = first->format.height;
    }
    options->alpha |= first && first->format.has_alpha;
    if (options->format == SHOAL_FORMAT_OF_INPUT)
        options->format = first && first->format.depth > 8 ? SHOAL_RGBA32F : SHOAL_RGBA8;
    return true;
}

void footage_close(Footage *footage)
{
    while (footage->count)
        clip_close(footage->inputs[--footage->count]);
}

/* Lengths, in frames of the output. */

static uint64_t frames_in(const Footage *footage, double seconds)
{
    return (uint64_t)fmin(fmax(round(seconds * output_rate(footage)), 1), 1e15);
}

/* A sequence has no rate of its own, and a leader's is the output's unless the user has chosen another. */
static bool goes_frame_by_frame(const Footage *footage, const Clip *clip)
{
    return !clip_info(clip)->rate.numerator ||
           (clip == footage->leader && !footage->has_rate && !footage->joins);
}

bool footage_is_uneven(const Footage *footage)
{
    const Clip *leader = footage->leader;
    return leader && clip_info(leader)->is_uneven && goes_frame_by_frame(footage, leader);
}

/* 0 for a still or a pipe. */
static uint64_t length_of(const Footage *footage, const Clip *clip)
{
    const ClipInfo *info = clip_info(clip);
    if (info->kind == MEDIA_AUDIO)
        return frames_in(footage, info->facts.duration);
    if (info->kind != MEDIA_VIDEO || !info->frame_count)
        return 0;
    return goes_frame_by_frame(footage, clip) ? info->frame_count
                                              : frames_in(footage, clip_time(clip, info->frame_count));
}

typedef struct {
    uint64_t start, overlap, end; /* the second input's first frame; and the length of the whole */
} Joint;

/* A still lasts as long as the transition. */
static Joint joint_of(const Footage *footage)
{
    uint64_t first = length_of(footage, footage->inputs[0]), second = length_of(footage, footage->inputs[1]);
    uint64_t overlap =
        frames_in(footage, footage->duration > 0 ? footage->duration : default_transition_seconds);
    overlap = MIN(overlap, MIN(first ? first : overlap, second ? second : overlap));
    uint64_t start = first ? first - overlap : 0;
    return (Joint){start, overlap, start + (second ? second : overlap)};
}

bool footage_check(const Footage *footage, ShoalError *error)
{
    for (uint32_t i = 0; footage->joins && i < 2; i++) {
        const ClipInfo *info = input_info(footage, i);
        uint64_t length = length_of(footage, footage->inputs[i]);
        if (info->kind == MEDIA_AUDIO)
            return fail_file(of_kind(ARGUMENT, error), info->path,
                             "a transition joins pictures, not a sound");
        if (info->kind == MEDIA_VIDEO && !length)
            return fail_file(of_kind(ARGUMENT, error), info->path,
                             "a transition needs to know this clip's length, which a stream does not tell");
        if (length && footage->duration > 0 && length < frames_in(footage, footage->duration))
            return fail_file(of_kind(ARGUMENT, error), info->path,
                             "the clip lasts %.3g s, less than the transition's %g s (ShoalOptions.duration)",
                             (double)length / output_rate(footage), footage->duration);
    }
    return true;
}

/* The frames that start before the user's duration is over. */
static uint64_t asked_length(const Footage *footage)
{
    if (footage_is_uneven(footage))
        return clip_frame_at(footage->leader, footage->duration - 1e-4) + 1;
    return frames_in(footage, footage->duration);
}

uint64_t footage_length(const Footage *footage)
{
    if (footage->joins)
        return joint_of(footage).end;
    uint64_t length = footage->leader ? length_of(footage, footage->leader) : 0;
    return footage->duration > 0 && (!length || asked_length(footage) < length) ? asked_length(footage)
                                                                                : length;
}

/* Frames. */

double footage_time(const Footage *footage, uint64_t frame)
{
    return footage_is_uneven(footage) ? clip_time(footage->leader, frame)
                                      : (double)frame * footage->rate.denominator / footage->rate.numerator;
}

static uint64_t frame_of_input(const Footage *footage, const Clip *clip, uint64_t frame)
{
    if (clip_info(clip)->kind != MEDIA_VIDEO)
        return 0;
    if (footage->joins && clip == footage->inputs[1])
        frame -= MIN(frame, joint_of(footage).start);
    return goes_frame_by_frame(footage, clip) ? frame : clip_frame_at(clip, footage_time(footage, frame));
}

bool footage_seek(Footage *footage, uint32_t input, uint64_t frame, ShoalError *error)
{
    Clip *clip = footage->inputs[input];
    return clip_seek(clip, frame_of_input(footage, clip, frame), &(bool){0}, error);
}

bool footage_reach(Footage *footage, uint64_t frame, bool *exists, ShoalError *error)
{
    Clip *leader = footage->leader;
    if (footage->joins || !leader || clip_info(leader)->kind == MEDIA_AUDIO) {
        *exists = !footage_length(footage) || frame < footage_length(footage);
        return true;
    }
    *exists = footage->duration <= 0 || frame < asked_length(footage);
    return !*exists || clip_seek(leader, frame_of_input(footage, leader, frame), exists, error);
}

/* Where a clip follows, the frame after the transition is the first with no trace of it. */
double footage_progress(const Footage *footage, uint64_t frame)
{
    Joint joint = joint_of(footage);
    uint64_t steps = joint.overlap - (joint.start + joint.overlap == joint.end);
    return frame <= joint.start ? 0 : fmin((double)(frame - joint.start) / (double)MAX(steps, 1), 1);
}

int footage_shown_alone(const Footage *footage, uint64_t frame)
{
    if (!footage->joins)
        return -1;
    Joint joint = joint_of(footage);
    return frame < joint.start ? 0 : frame >= joint.start + joint.overlap ? 1 : -1;
}

/* The output. */

static SoundFile sound_of(const ClipInfo *info)
{
    return (SoundFile){info->facts.has_sound ? info->path : NULL, info->facts};
}

static SoundTrack choose_sound(const Footage *footage)
{
    /* A sound file that was given for itself goes before a clip's own track. */
    const Clip *sound = first_of_kind(footage, MEDIA_AUDIO);
    if (sound)
        return (SoundTrack){.files = {sound_of(clip_info(sound))}};
    if (footage->joins) {
        Joint joint = joint_of(footage);
        return (SoundTrack){{sound_of(input_info(footage, 0)), sound_of(input_info(footage, 1))},
                            .fade_start = footage_time(footage, joint.start),
                            .fade_length = footage_time(footage, joint.overlap)};
    }
    return footage->leader ? (SoundTrack){.files = {sound_of(clip_info(footage->leader))}} : (SoundTrack){0};
}

uint32_t footage_first_number(const Footage *footage)
{
    return footage->count ? input_info(footage, 0)->first_number : 0;
}

Original footage_original(const Footage *footage, uint64_t first, uint64_t count)
{
    const ClipInfo *pictures = footage_first(footage),
                   *leader = footage->leader ? clip_info(footage->leader) : NULL;
    Original original = {.is_filtered = true, .rate = footage->rate, .sound = choose_sound(footage)};
    if (pictures)
        original.format = pictures->format;
    original.first_number = footage_first_number(footage);
    original.clock = footage_is_uneven(footage) ? footage->leader : NULL;
    original.sound.start = footage_time(footage, first);
    original.sound.length = count ? footage_time(footage, first + count) - original.sound.start : 0;
    original.sound.is_whole = !footage->joins && !first && leader &&
                              original.sound.files[0].path == leader->path &&
                              count >= length_of(footage, footage->leader);
    return original;
}
