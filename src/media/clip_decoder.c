/* Clips that ffmpeg decodes. It hands over each frame once, in the planes that the file has.
 *
 * A file's header may be wrong about the length and the rate, or silent. Unless its figures bear one another
 * out, the frames' own times are listed first, which needs no decoding. They also name the frame to start at
 * after a seek. */
#include "media/clip_readers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Going further ahead than this is quicker by seeking than by decoding. */
enum { MAX_SKIPPED_FRAMES = 120 };

/* A damaged file can state any time. Within this one, sums and differences of two cannot overflow. */
static const int64_t max_ticks = (int64_t)1 << 61;

static int64_t whole_ticks(double ticks)
{
    return llround(fmin(fmax(ticks, (double)-max_ticks), (double)max_ticks));
}

/* Ticks of the frame's start, or a little less. */
static int64_t ticks_before(const Clip *clip, uint64_t frame)
{
    const FrameTimes *times = &clip->times;
    if (clip->info.is_uneven)
        return times->ticks[frame];
    double seconds = (clip_time(clip, frame - 1) + clip_time(clip, frame)) / 2;
    return times->first + whole_ticks(ceil(seconds / times->tick_seconds));
}

static bool jump(Clip *clip, uint64_t frame, ShoalError *error)
{
    const MediaFacts *facts = &clip->info.facts;
    bool can_seek = facts->indexed && clip->times.tick_seconds > 0;
    if (clip->decoder.child.pid && frame >= clip->next &&
        (!can_seek || frame - clip->next <= MAX_SKIPPED_FRAMES))
        return true;
    ffmpeg_stop(&clip->decoder);
    FfmpegCommand command = ffmpeg_command("ffmpeg", clip->path);
    ffmpeg_add(&command, "-xerror -copyts");
    int64_t ticks = can_seek && frame ? ticks_before(clip, frame) : 0;
    int64_t microseconds = llround(((double)ticks * clip->times.tick_seconds - 1) * 1e6);
    if (can_seek && frame && clip_time(clip, frame) > 1)
        ffmpeg_add(&command, "-noaccurate_seek -seek_timestamp 1 -ss %" PRId64 "us", microseconds);
    ffmpeg_add_video_input(&command, facts);
    /* The frames are numbered afresh, since ffmpeg would complain of two that are close in time. */
    ffmpeg_add(&command, "-fps_mode passthrough -enc_time_base 1 -vf trim=start_%s=%" PRId64 ",setpts=N/TB",
               can_seek && frame ? "pts" : "frame", can_seek && frame ? ticks : (int64_t)frame);
    ffmpeg_add_raw_output(&command, facts);
    clip->next = frame;
    clip->has_frame = false;
    return ffmpeg_start(&clip->decoder, &command, error);
}

static FrameResult read_frame(Clip *clip, ShoalError *error)
{
    void *memory = clip_frame_memory(clip, error);
    if (!memory)
        return FRAME_FAILED;
    return ffmpeg_read_frame(&clip->decoder, memory, frame_size(&clip->info.format), true, error);
}

/* Listing the frames. */

static bool add_time(FrameTimes *times, int64_t ticks)
{
    if ((times->count & (times->count - 1)) == 0) {
        int64_t *grown = realloc(times->ticks, 2 * (times->count + 1) * sizeof *grown);
        if (!grown)
            return false;
        times->ticks = grown;
    }
    times->ticks[times->count++] = ticks;
    return true;
}

/* A line is a packet's time, or N/A, and its flags. What comes before the first key frame cannot be decoded,
 * and a packet with the flag D was cut out by an editor. */
static bool read_times(FILE *lines, FrameTimes *times, bool *are_known)
{
    int64_t earliest = INT64_MAX;
    for (char line[256], *flags; fgets(line, sizeof line, lines);) {
        int64_t ticks = strtoll(line, &flags, 10);
        bool is_timed = flags != line && ticks > -max_ticks && ticks < max_ticks;
        ticks = is_timed ? ticks : 0;
        if (!(flags = strchr(line, ',')) || (flags[1] != 'K' && flags[1] != '_'))
            continue;
        if (flags[1] == 'K' && earliest == INT64_MAX)
            earliest = is_timed ? ticks : INT64_MIN;
        if (flags[2] == 'D' || earliest == INT64_MAX || (is_timed && ticks < earliest && times->count == 1))
            continue;
        *are_known &= is_timed && ticks >= earliest;
        if (!add_time(times, ticks))
            return false;
    }
    return true;
}

static int compare_ticks(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static bool list_frames(Clip *clip, ShoalError *error)
{
    FrameTimes *times = &clip->times;
    FfmpegCommand command = ffmpeg_command("ffprobe", clip->path);
    ffmpeg_add(&command, "-select_streams %d -show_entries packet=pts,flags -of csv=p=0",
               clip->info.facts.stream);
    ffmpeg_add_input(&command);
    if (!ffmpeg_start(&clip->decoder, &command, error))
        return false;
    bool are_known = true;
    FILE *lines = fdopen(clip->decoder.child.pipe, "r");
    bool ok = lines && read_times(lines, times, &are_known);
    if (lines) {
        fclose(lines);
        clip->decoder.child.pipe = -1;
    }
    if (!ok)
        return fail_memory(error);
    if (!ffmpeg_check_undamaged(&clip->decoder, error) || !ffmpeg_finish(&clip->decoder, error))
        return false;
    if (!times->ticks)
        return fail_file(error, clip->path, "the clip is damaged or empty: it has no frame to start from");
    qsort(times->ticks, times->count, sizeof *times->ticks, compare_ticks);
    for (uint64_t i = 1; i < times->count; i++)
        are_known &= times->ticks[i] > times->ticks[i - 1];
    times->first = times->ticks[0];
    times->tick_seconds = are_known ? clip->info.facts.tick_seconds : 0;
    return true;
}

/* Containers round times to their own ticks, such as thousandths of a second. */
static bool keeps_to(const FrameTimes *times, Ratio rate)
{
    if (!rate.numerator)
        return false;
    double period = (double)rate.denominator / rate.numerator;
    for (uint64_t i = 1; i < times->count; i++)
        if (fabs((double)(times->ticks[i] - times->first) * times->tick_seconds - (double)i * period) >
            period / 4)
            return false;
    return true;
}

static void choose_rate(Clip *clip)
{
    ClipInfo *info = &clip->info;
    FrameTimes *times = &clip->times;
    Ratio stated = info->facts.rate, average = info->facts.average_rate;
    double span = (double)(times->ticks[times->count - 1] - times->first) * times->tick_seconds;
    if (times->tick_seconds <= 0) {
        /* The stated rate of interlaced video may count fields. */
        info->rate = average.numerator ? average : stated;
    } else if (keeps_to(times, stated)) {
        info->rate = stated;
    } else if (keeps_to(times, average)) {
        info->rate = average;
    } else {
        double rate = (double)(times->count - 1) / span;
        info->rate = (Ratio){(uint32_t)fmin(fmax(round(rate * 1000), 1), 1e6), 1000};
        info->is_uneven = !keeps_to(times, info->rate);
    }
    if (!info->is_uneven) {
        free(times->ticks);
        times->ticks = NULL;
    }
}

bool clip_open_decoder(Clip *clip, ShoalError *error)
{
    static const ClipReader reader = {jump, read_frame};
    ClipInfo *info = &clip->info;
    const MediaFacts *facts = &info->facts;
    if (facts->is_cut_off)
        return fail_file(error, clip->path, "the clip is damaged: it ends in the middle of a packet");
    if (facts->is_even) {
        clip->times = (FrameTimes){facts->frame_count, whole_ticks(facts->start / facts->tick_seconds), NULL,
                                   facts->tick_seconds};
        info->rate = facts->average_rate;
    } else if (list_frames(clip, error)) {
        choose_rate(clip);
    } else {
        return false;
    }
    clip->reader = &reader;
    info->format = info->facts.format;
    info->frame_count = clip->times.count;
    if (clip->times.tick_seconds > 0)
        info->facts.start = (double)clip->times.first * clip->times.tick_seconds;
    if (!info->facts.may_be_opaque)
        return clip_frame_memory(clip, error);
    if (!clip_seek(clip, 0, &(bool){0}, error))
        return false;
    info->format.has_alpha = clip_is_transparent(&clip->parts[PART_RGBA]);
    return true;
}
