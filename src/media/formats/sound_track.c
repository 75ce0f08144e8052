/* The words that give ffmpeg a video's sound. Its input 0 is the frames, whose first is at time 0.
 *
 * A sound file's own times are kept, and moved by the time of its clip's first frame. So a track that began
 * before or after the picture stays in step with it. */
#include "media/formats/formats.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MIXING_RATE = 48000,
    NUDGE = 3 /* microseconds: ffmpeg 5 replaces an offset that is just minus a transport stream's start */
};

static int64_t microseconds(double seconds)
{
    return llround(seconds * 1e6);
}

void sound_track_add_inputs(FfmpegCommand *command, const Encoder *encoder)
{
    const SoundTrack *track = &encoder->original.sound;
    if (encoder->sound >= 0) {
        lseek(encoder->sound, 0, SEEK_SET);
        command->extra = encoder->sound;
        ffmpeg_add(command, "-f f32le -ar %u -ac 2 -i pipe:3", encoder->options.sample_rate);
        return;
    }
    for (const SoundFile *file = track->files; file < track->files + 2; file++) {
        if (!file->path)
            continue;
        ffmpeg_add(command, "-copyts -itsoffset %" PRId64 "us -protocol_whitelist file -i",
                   microseconds(-file->facts.start - (track->fade_length > 0 ? 0 : track->start)) + NUDGE);
        ffmpeg_add_file(command, file->path);
    }
}

/* Pads the start with silence or cuts it, so that the first sample is at time 0. */
#define FROM_TIME_ZERO "async=1:first_pts=0"

static void add_crossfade(FfmpegCommand *command, const SoundTrack *track)
{
    const SoundFile *files = track->files;
    bool has_both = files[0].path && files[1].path;
    const char *layout =
        has_both && files[0].facts.channels != files[1].facts.channels ? "stereo" : "7.1|5.1|stereo|mono";
    int64_t start = microseconds(track->fade_start), length = microseconds(track->fade_length);
    Arena *arena = &command->arena;
    const char *even = arena_format(arena, "aresample=%d:" FROM_TIME_ZERO ",aformat=fltp:channel_layouts=%s",
                                    MIXING_RATE, layout);
    const char *out =
        arena_format(arena, "[1:a:0]%s,afade=t=out:st=%" PRId64 "us:d=%" PRId64 "us", even, start, length);
    const char *in =
        arena_format(arena, "[%d:a:0]%s,afade=t=in:d=%" PRId64 "us,adelay=%" PRId64 "S:all=1", 1 + has_both,
                     even, length, (int64_t)llround(track->fade_start * MIXING_RATE));
    const char *mix = has_both        ? arena_format(arena, "%s[a];%s[b];[a][b]amix=normalize=0", out, in)
                      : files[0].path ? out
                                      : in;
    ffmpeg_add(command,
               "-filter_complex %s,apad,asetpts=N/SR/TB,atrim=start=%" PRId64 "us:duration=%" PRId64
               "us,asetpts=PTS-STARTPTS[sound] -map [sound]",
               mix, microseconds(track->start), microseconds(track->length));
}

static bool can_copy(const Encoder *encoder, const SoundCodecs *codecs)
{
    const SoundTrack *track = &encoder->original.sound;
    const MediaFacts *facts = &track->files[0].facts;
    char word[sizeof facts->sound_codec + 2];
    snprintf(word, sizeof word, " %s ", facts->sound_codec);
    /* What sounds before the first frame is cut, which takes decoding, unless it is only the encoder's
     * run-up. */
    return track->is_whole && strstr(codecs->kept, word) && facts->start - facts->sound_start < 0.05 &&
           !encoder_option(encoder, (const char *const[]){"-c:a", "-acodec", "-b:a", "-af", "-filter:a",
                                                          "-ar", "-ac", NULL});
}

void sound_track_add_output(FfmpegCommand *command, const Encoder *encoder, const SoundCodecs *codecs)
{
    const SoundTrack *track = &encoder->original.sound;
    if (encoder->sound >= 0) {
        ffmpeg_add(command, "%s", codecs->encoder);
        return;
    }
    if (!track->files[0].path && !track->files[1].path)
        return;
    ffmpeg_add(command, "-map 0:v -map_chapters %d", track->is_whole ? 1 : -1);
    if (can_copy(encoder, codecs)) {
        ffmpeg_add(command, "-map 1:a -c:a copy");
        return;
    }
    const char *even = "aresample=" FROM_TIME_ZERO ",aformat=channel_layouts=7.1|5.1|quad|stereo|mono";
    if (track->fade_length > 0)
        add_crossfade(command, track);
    else if (track->is_whole)
        ffmpeg_add(command, "-map 1:a -af %s", even);
    else if (track->length > 0)
        ffmpeg_add(command, "-map 1:a -af %s,apad,atrim=duration=%" PRId64 "us", even,
                   microseconds(track->length));
    else
        ffmpeg_add(command, "-map 1:a -af %s,apad -shortest", even);
    ffmpeg_add(command, "%s", codecs->encoder);
}
