#include "media/compare.h"

#include "media/clip.h"
#include "media/difference.h"
#include "media/writer.h"
#include "os/cancel.h"

#include <math.h>
#include <sys/param.h>

typedef struct {
    const ShoalCompareOptions *options;
    ShoalComparison *result;
    ShoalError *error;
    Clip *clips[2];
    Difference worst;
    double squares;
    uint64_t samples;

    ShoalWriter *writer; /* of the difference, if that is wanted */
    bool writes_all;     /* frames, rather than the worst */
    Picture canvas;
} Comparing;

static bool open_writer(Comparing *c)
{
    const ShoalComparison *result = c->result;
    Ratio rate = clip_info(c->clips[0])->rate;
    ShoalWriterOptions writing = {.width = MAX(result->widths[0], result->widths[1]),
                                  .height = MAX(result->heights[0], result->heights[1]),
                                  .fps = rate.denominator ? (double)rate.numerator / rate.denominator : 0};
    if (!(c->writer = shoal_writer_open(c->options->diff, &writing, c->error)))
        return false;
    const ShoalOutputFormat *format = writer_format(c->writer);
    c->writes_all = format->kind != SHOAL_OUTPUT_PICTURE;
    c->canvas =
        (Picture){writing.width, writing.height, 1, format->floats ? TEXELS_RGBA32F : TEXELS_RGBA8, NULL};
    return picture_allocate(&c->canvas, c->options->diff, c->error);
}

static bool write_canvas(const Comparing *c)
{
    return shoal_writer_add_rows(c->writer, c->canvas.texels, c->canvas.height, c->error);
}

static bool is_worse(const Difference *a, const Difference *b)
{
    if (a->not_finite_pixels != b->not_finite_pixels)
        return a->not_finite_pixels > b->not_finite_pixels;
    return difference_psnr(a->squares, a->samples) < difference_psnr(b->squares, b->samples);
}

/* Returns whether the frame is the worst so far. */
static bool count_frame(Comparing *c, const Difference *difference)
{
    ShoalComparison *result = c->result;
    bool is_worst = !result->frames_compared || is_worse(difference, &c->worst);
    if (is_worst) {
        c->worst = *difference;
        result->worst_frame = result->frames_compared;
    }
    result->frames_compared++;
    result->frames_failed += difference->not_finite_pixels ||
                             difference_psnr(difference->squares, difference->samples) < c->options->psnr;
    result->differing_pixels += difference->differing_pixels;
    result->not_finite_pixels += difference->not_finite_pixels;
    c->squares += difference->squares;
    c->samples += difference->samples;
    return is_worst;
}

static bool is_same_size(const ShoalComparison *result)
{
    return result->widths[0] == result->widths[1] && result->heights[0] == result->heights[1];
}

static bool compare_frame(Comparing *c, uint64_t frame)
{
    const Picture *pictures[2];
    for (size_t i = 0; i < 2; i++)
        if (!(pictures[i] = clip_picture(c->clips[i], PART_RGBA, NULL, c->error)))
            return false;
    Difference difference = {0};
    bool is_worst = frame == 0;
    if (is_same_size(c->result)) {
        difference = difference_measure(pictures[0], pictures[1]);
        is_worst = count_frame(c, &difference);
    }
    if (c->writer && (is_worst || c->writes_all))
        difference_paint(pictures[0], pictures[1], &difference, &c->canvas);
    return !c->writes_all || write_canvas(c);
}

/* The longer is read to its end too, since only that tells its length for sure. */
static bool compare_frames(Comparing *c)
{
    bool exists[2] = {true, true};
    for (uint64_t frame = 0; exists[0] || exists[1]; frame++) {
        if (c->options->on_progress)
            c->options->on_progress(
                c->options->user, frame,
                MAX(clip_info(c->clips[0])->frame_count, clip_info(c->clips[1])->frame_count));
        for (size_t i = 0; i < 2; i++) {
            if (exists[i] && !clip_seek(c->clips[i], frame, &exists[i], c->error))
                return false;
            c->result->frame_counts[i] += exists[i];
        }
        if (!cancel_check(c->options->cancel, c->error) ||
            (exists[0] && exists[1] && !compare_frame(c, frame)))
            return false;
    }
    return true;
}

static void conclude(const Comparing *c)
{
    ShoalComparison *result = c->result;
    result->verdict = !is_same_size(result)                                ? SHOAL_DIFFER_IN_SIZE
                      : result->frame_counts[0] != result->frame_counts[1] ? SHOAL_DIFFER_IN_LENGTH
                      : result->not_finite_pixels                          ? SHOAL_DIFFER_NOT_FINITE
                      : result->frames_failed                              ? SHOAL_DIFFER_IN_VALUES
                                                                           : SHOAL_AGREE;
    if (!result->frames_compared)
        return;
    result->psnr = difference_psnr(c->worst.squares, c->worst.samples);
    result->mean_psnr = difference_psnr(c->squares, c->samples);
    result->max_difference = c->worst.largest;
    result->x = c->worst.x;
    result->y = result->heights[0] - 1 - c->worst.row;
    result->channel = c->worst.channel;
}

static bool open_clips(Comparing *c, const char *const paths[2])
{
    for (size_t i = 0; i < 2; i++) {
        if (!(c->clips[i] = clip_open(paths[i], c->error)))
            return false;
        const ClipInfo *info = clip_info(c->clips[i]);
        if (info->kind == MEDIA_AUDIO || info->kind == MEDIA_VOLUME)
            return fail_file(c->error, paths[i], "this is a %s, and only pictures and clips can be compared",
                             info->kind == MEDIA_AUDIO ? "sound" : "volume");
        c->result->widths[i] = info->format.width;
        c->result->heights[i] = info->format.height;
    }
    return true;
}

bool compare_files(const char *const paths[2], const ShoalCompareOptions *options, ShoalComparison *result,
                   ShoalError *error)
{
    Comparing c = {options, result, .error = error};
    *result = (ShoalComparison){0};
    bool ok = open_clips(&c, paths) && (!options->diff || open_writer(&c)) && compare_frames(&c) &&
              (!c.writer || ((c.writes_all || write_canvas(&c)) && shoal_writer_finish(c.writer, error)));
    if (ok)
        conclude(&c);
    else
        cancel_check(options->cancel, error);
    shoal_writer_free(c.writer);
    picture_free(&c.canvas);
    clip_close(c.clips[0]);
    clip_close(c.clips[1]);
    return ok;
}
