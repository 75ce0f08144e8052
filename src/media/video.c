/* A video as a channel. One ffmpeg decodes ahead at a constant rate, and starts again for a jump.
 *
 * A channel follows the clock, so ffmpeg repeats or drops frames to keep the rate, and patches over damage as
 * a player does. clip_decoder.c is for work that needs each of the file's frames once, and intact. */
#include "base/error.h"
#include "media/ffmpeg.h"
#include "media/playback.h"
#include "media/stand_in/stand_in.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Going further ahead than this is quicker by seeking than by decoding. */
enum { MAX_SKIPPED_SECONDS = 4 };

struct Video {
    char *path; /* NULL for a stand-in */
    ClipScene scene;
    MediaFacts facts;
    Picture picture;
    void *planes; /* of a deep clip; ffmpeg converts the others */
    bool has_frame;
    uint64_t shown; /* the frame in `picture` */

    Ffmpeg decoder;
    uint64_t next; /* the frame that the decoder gives next */
    bool ran_out;  /* the stream ended before its stated length, and `picture` holds its last frame */
};

static Video *create(const char *path, const MediaFacts *facts, ShoalError *error)
{
    Video *video = calloc(1, sizeof *video);
    if (video) {
        video->path = path ? strdup(path) : NULL;
        video->facts = *facts;
        video->picture = (Picture){facts->width, facts->height, 1, frame_texels(&facts->format), NULL};
    }
    if (!video || (path && !video->path))
        fail_memory(error);
    else if (picture_allocate(&video->picture, path, error) &&
             (facts->format.depth <= 8 || (video->planes = malloc(frame_size(&facts->format))) ||
              fail_memory(error)))
        return video;
    video_close(video);
    return NULL;
}

Video *video_open(const char *path, ShoalError *error)
{
    MediaFacts facts;
    if (!ffmpeg_probe(path, &facts, error))
        return NULL;
    if (facts.kind == MEDIA_AUDIO) {
        fail_file(error, path, "this is a sound, where a video is needed");
        return NULL;
    }
    if (facts.kind == MEDIA_PICTURE)
        facts.frame_count = 1;
    return create(path, &facts, error);
}

Video *video_open_stand_in(const char *stock_id, ShoalError *error)
{
    MediaFacts facts = {.width = 640, .height = 360, .rate = {30, 1}, .frame_count = 300};
    Video *video = create(NULL, &facts, error);
    if (video)
        video->scene = clip_scene_for(stock_id);
    return video;
}

const FrameFormat *video_format(const Video *video)
{
    return &video->facts.format;
}

static double frame_seconds(const Video *video)
{
    return (double)video->facts.rate.denominator / video->facts.rate.numerator;
}

/* Timestamps are kept as in the file, so that a frame's number does not depend on where decoding began. */
static bool start_decoder(Video *video, uint64_t frame, ShoalError *error)
{
    ffmpeg_stop(&video->decoder);
    const MediaFacts *facts = &video->facts;
    int64_t microseconds = llround((double)frame * frame_seconds(video) * 1e6);
    FfmpegCommand command = ffmpeg_command("ffmpeg", video->path);
    ffmpeg_add(&command, "-copyts -start_at_zero");
    if (facts->indexed && microseconds > 1000000)
        ffmpeg_add(&command, "-noaccurate_seek -ss %" PRId64 "us", microseconds - 1000000);
    ffmpeg_add_video_input(&command, facts);
    char conversion[128] = "";
    /* Left to itself, ffmpeg takes every untagged clip for BT.601. */
    if (!video->planes)
        snprintf(conversion, sizeof conversion, ",scale=%u:%u:flags=bicubic+accurate_rnd+full_chroma_int%s",
                 facts->width, facts->height,
                 strcmp(facts->format.matrix, "bt709") == 0 ? ":in_color_matrix=bt709" : "");
    /* After setpts, ffmpeg 7 forgets the rate, and would repeat frames to make 25 a second. */
    ffmpeg_add(&command, "-fps_mode passthrough");
    ffmpeg_add(&command, "-vf fps=%u/%u:start_time=%" PRId64 "e-6:eof_action=pass,setpts=PTS-STARTPTS%s",
               facts->rate.numerator, facts->rate.denominator, microseconds, conversion);
    if (video->planes)
        ffmpeg_add_raw_output(&command, facts);
    else
        ffmpeg_add(&command, "-pix_fmt rgba -f rawvideo pipe:1");
    video->next = frame;
    video->ran_out = false;
    return ffmpeg_start(&video->decoder, &command, error);
}

/* Reads on to `frame`, or to the end of the stream. */
static bool read_until(Video *video, uint64_t frame, ShoalError *error)
{
    void *memory = video->planes ? video->planes : video->picture.texels;
    size_t size = video->planes ? frame_size(&video->facts.format) : picture_texel_count(&video->picture) * 4;
    while (video->next <= frame && !video->ran_out) {
        FrameResult result = ffmpeg_read_frame(&video->decoder, memory, size, false, error);
        if (result == FRAME_FAILED)
            return false;
        video->next += result == FRAME_READ;
        video->ran_out = result == FRAME_NONE;
    }
    return true;
}

static bool decode(Video *video, uint64_t frame, ShoalError *error)
{
    /* A stated length may be a little longer than the stream, and then the last frame stays on. */
    uint64_t second = (uint64_t)ceil(1 / frame_seconds(video));
    uint64_t safe_end = video->facts.frame_count > second ? video->facts.frame_count - second : 0;
    bool can_go_on = (video->decoder.child.pid || video->ran_out) && frame >= video->next &&
                     (!video->facts.indexed || frame - video->next <= MAX_SKIPPED_SECONDS * second);
    if (!can_go_on && !start_decoder(video, frame < safe_end ? frame : safe_end, error))
        return false;
    uint64_t began = video->next;
    if (!read_until(video, frame, error))
        return false;
    if (video->ran_out && ((!can_go_on && video->next == began) || video->next < safe_end))
        return fail_file(
            error, video->path, "the video is truncated or damaged: it has no frame at %.2f s of %.2f s",
            (double)frame * frame_seconds(video), (double)video->facts.frame_count * frame_seconds(video));
    if (video->planes)
        frame_unpack(&video->facts.format, video->planes, PART_RGBA, video->picture.texels,
                     (ptrdiff_t)(video->picture.width * texel_size(video->picture.format)), NULL);
    return true;
}

bool video_frame(Video *video, double seconds, PlaybackFrame *frame, ShoalError *error)
{
    /* The margin keeps a clock that falls on a frame's start from rounding down to the frame before. */
    double count = (double)video->facts.frame_count, exact = seconds / frame_seconds(video);
    double whole = isfinite(exact) ? floor(exact + 1e-4) : 0, wrapped = fmod(whole, count);
    uint64_t index = (uint64_t)(wrapped < 0 ? wrapped + count : wrapped);
    *frame =
        (PlaybackFrame){.picture = &video->picture,
                        .position = ((double)index + fmin(fmax(exact - whole, 0), 1)) * frame_seconds(video),
                        .changed = !video->has_frame || index != video->shown};
    if (!frame->changed)
        return true;
    if (!video->path)
        clip_paint(&video->picture, video->scene, (float)((double)index / count));
    video->shown = index;
    video->has_frame = !video->path || decode(video, index, error);
    return video->has_frame;
}

void video_close(Video *video)
{
    if (!video)
        return;
    ffmpeg_stop(&video->decoder);
    picture_free(&video->picture);
    free(video->planes);
    free(video->path);
    free(video);
}
