/* Planes to RGBA and back.
 *
 * Going back, a chroma sample is the mean of the pixels that share it. Going forward it has to be spread over
 * those pixels. Repeating it would make steps in smooth colour, and interpolating would blur the colour a
 * little more on every trip. So it is tilted instead: one pixel gets a little less and the other as much
 * more, along the slope that its neighbours show. The mean stays what it was, and a shader that changes
 * nothing gives the same samples back. Of the slopes to the two neighbours the gentler is taken, and none at
 * a peak, so that an edge never overshoots (the "minmod" rule of fluid simulation).
 *
 * The work is done on a strip of a row at a time, in floats, by plain loops that the compiler vectorises.
 * Eight-bit video with shared chroma is by far the commonest, and has quicker loops of its own. */
#include "media/frame.h"

#include <stdalign.h>
#include <string.h>
#include <sys/param.h>

/* Without fused multiplies, every version gives the same bits. A sanitizer cannot start before the choice. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

enum { STRIP = 1024, ALPHA_PLANE = 3 };

typedef struct {
    uint8_t *samples;
    uint32_t width, height;
    bool is_deep;
} Plane;

static Plane plane_of(const FrameFormat *format, const void *planes, uint32_t index)
{
    Plane plane = {(uint8_t *)planes, format->width, format->height, format->depth > 8};
    size_t luma = (size_t)format->width * format->height;
    size_t chroma = (size_t)frame_chroma_width(format) * frame_chroma_height(format);
    if (index)
        plane.samples += (luma + (index - 1) * chroma) << plane.is_deep;
    if (index == 1 || index == 2) {
        plane.width = frame_chroma_width(format);
        plane.height = frame_chroma_height(format);
    }
    return plane;
}

static void *sample_at(const Plane *plane, uint32_t x, uint32_t y)
{
    return plane->samples + (((size_t)y * plane->width + x) << plane->is_deep);
}

static float largest_sample(const FrameFormat *format)
{
    return (float)((1U << format->depth) - 1);
}

static bool is_common(const FrameFormat *format)
{
    return format->depth == 8 && format->shift_x && !format->has_alpha;
}

size_t frame_size(const FrameFormat *format)
{
    size_t luma = (size_t)format->width * format->height;
    if (format->model == FRAME_RGBA)
        return luma * texel_size(frame_texels(format));
    size_t chroma =
        format->model == FRAME_GREY ? 0 : (size_t)frame_chroma_width(format) * frame_chroma_height(format);
    return (luma * (1 + format->has_alpha) + 2 * chroma) << (format->depth > 8);
}

Picture frame_part_shape(const FrameFormat *format, FramePart part)
{
    bool is_chroma = part == PART_CHROMA;
    return (Picture){is_chroma ? frame_chroma_width(format) : format->width,
                     is_chroma ? frame_chroma_height(format) : format->height, 1, frame_texels(format), NULL};
}

/* These are written as the processor's own instructions behave, which also turns a NaN into the bound. */
static inline float at_least(float value, float bound)
{
    return value > bound ? value : bound;
}

static inline float at_most(float value, float bound)
{
    return value < bound ? value : bound;
}

static inline float within(float value, float most)
{
    return at_most(at_least(value, 0), most);
}

/* The analyser cannot tell that a loop fills all of a strip that the next one reads.
 * NOLINTBEGIN(clang-analyzer-core.*) */

/* Unpacking. */

VECTORISED static void load(float *restrict to, const Plane *plane, uint32_t x, uint32_t y, size_t count)
{
    const uint8_t *restrict bytes = sample_at(plane, x, y);
    const uint16_t *restrict words = sample_at(plane, x, y);
    if (plane->is_deep)
        for (size_t i = 0; i < count; i++)
            to[i] = words[i];
    else
        for (size_t i = 0; i < count; i++)
            to[i] = bytes[i];
}

static inline float gentler_slope(float before, float here, float after)
{
    float a = here - before, b = after - here;
    return at_least(at_most(a, b), at_most(at_least(a, b), 0));
}

/* A pixel lies a quarter of the way from its sample to the next. */
VECTORISED static void tilt_down(float *restrict row, const float *above, const float *below, float side,
                                 size_t count)
{
    for (size_t i = 0; i < count; i++)
        row[i] += side * gentler_slope(above[i], row[i], below[i]);
}

/* `from` has a neighbour before its first sample and after its last. */
VECTORISED static void tilt_across(float *restrict to, const float *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float tilt = 0.25F * gentler_slope(from[i], from[i + 1], from[i + 2]);
        to[2 * i] = from[i + 1] - tilt;
        to[2 * i + 1] = from[i + 1] + tilt;
    }
}

/* Gives each of `count` pixels from an even `x` a chroma value of its own. */
static void spread(float *to, const FrameFormat *format, const Plane *plane, uint32_t x, uint32_t y,
                   uint32_t count)
{
    if (!format->shift_x) {
        load(to, plane, x, y, count);
        return;
    }
    float row[STRIP / 2 + 2], above[STRIP / 2 + 2], below[STRIP / 2 + 2];
    uint32_t samples = (count + 1) / 2, line = y >> format->shift_y;
    uint32_t first = x ? x / 2 - 1 : 0, loaded = MIN(x / 2 + samples + 1, plane->width) - first;
    float *start = row + !x;
    load(start, plane, first, line, loaded);
    if (format->shift_y && line > 0 && line + 1 < plane->height) {
        load(above, plane, first, line - 1, loaded);
        load(below, plane, first, line + 1, loaded);
        tilt_down(start, above, below, y % 2 ? 0.25F : -0.25F, loaded);
    }
    row[0] = start[0];
    row[samples + 1] = start[loaded - 1];
    tilt_across(to, row, samples);
}

/* The padding keeps the planes from competing for the same places in the cache. */
typedef struct {
    alignas(32) float planes[4][STRIP + 16];
} Strip;

static inline float mix_planes(const float weights[4], const Strip *strip, size_t i)
{
    return weights[0] * strip->planes[0][i] + weights[1] * strip->planes[1][i] +
           weights[2] * strip->planes[2][i] + weights[3];
}

/* The matrix works on whole samples, in which `most` is the largest. */
VECTORISED static void store_bytes(uint32_t *restrict texels, const Strip *strip, ColourMatrix matrix,
                                   float most, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t texel = (uint32_t)(int32_t)strip->planes[ALPHA_PLANE][i] << 24;
        for (int c = 0; c < 3; c++)
            texel |= (uint32_t)(int32_t)within(mix_planes(matrix.rows[c], strip, i) + 0.5F, most) << 8 * c;
        texels[i] = texel;
    }
}

VECTORISED static void store_floats(float *restrict texels, const Strip *strip, ColourMatrix matrix,
                                    float most, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t c = 0; c < 3; c++)
            texels[4 * i + c] = within(mix_planes(matrix.rows[c], strip, i) / most, 1);
        texels[4 * i + 3] = within(strip->planes[ALPHA_PLANE][i] / most, 1);
    }
}

typedef struct {
    const FrameFormat *format;
    Plane planes[4];
    FramePart part;
    ColourMatrix matrix;
    Picture shape;
    uint8_t *top;
    ptrdiff_t stride;
} Unpacking;

/* The same for bytes, in 16-bit integers, of which a vector holds twice as many. Chroma is centred on 0 and
 * gains two bits with each tilt. Colours are summed in 32nds of a level. */

static inline int16_t gentler_step(int16_t before, int16_t here, int16_t after)
{
    int16_t a = (int16_t)(here - before), b = (int16_t)(after - here);
    int16_t low = (int16_t)MIN(a, b), high = (int16_t)MAX(a, b), capped = (int16_t)MIN(high, 0);
    return (int16_t)MAX(low, capped);
}

/* As `spread`, in 256ths of a level. */
VECTORISED static void spread_bytes(int16_t *restrict to, const FrameFormat *format, const Plane *plane,
                                    uint32_t x, uint32_t y, uint32_t count)
{
    uint32_t samples = (count + 1) / 2, line = y >> format->shift_y, first = x ? x / 2 - 1 : 0;
    size_t loaded = MIN(x / 2 + samples + 1, plane->width) - first;
    bool tilts = format->shift_y && line > 0 && line + 1 < plane->height;
    const uint8_t *here = sample_at(plane, first, line);
    const uint8_t *far = sample_at(plane, first, y % 2 ? line - tilts : line + tilts);
    const uint8_t *near = sample_at(plane, first, y % 2 ? line + tilts : line - tilts);
    int16_t row[STRIP / 2 + 2] = {0}, *start = row + !x;
    for (size_t i = 0; i < loaded; i++)
        start[i] = (int16_t)(4 * (here[i] - 128) + gentler_step(far[i], here[i], near[i]));
    row[0] = start[0];
    row[samples + 1] = start[loaded - 1];
    for (size_t i = 0; i < samples; i++) {
        int16_t tilt = gentler_step(row[i], row[i + 1], row[i + 2]);
        to[2 * i] = (int16_t)(64 * row[i + 1] - 16 * tilt);
        to[2 * i + 1] = (int16_t)(64 * row[i + 1] + 16 * tilt);
    }
}

static inline int16_t high_product(int16_t a, int16_t b)
{
    return (int16_t)((a * b) >> 16);
}

static inline uint16_t to_level(int16_t sum)
{
    int16_t level = (int16_t)(sum >> 5), positive = (int16_t)MAX(level, 0);
    return (uint16_t)MIN(positive, UINT8_MAX);
}

/* `halves` are those of texels. `m` is a YUV matrix, in which red has no Cb and blue no Cr. */
VECTORISED static void convert_bytes(uint16_t *restrict halves, const uint8_t *luma, const int16_t *cb,
                                     const int16_t *cr, const float m[3][4], size_t count)
{
    const int16_t gain = (int16_t)(m[0][0] * 16384 + 0.5F), red_cr = (int16_t)(m[0][2] * 8192),
                  green_cb = (int16_t)(m[1][1] * 8192), green_cr = (int16_t)(m[1][2] * 8192),
                  blue_cb = (int16_t)(m[2][1] * 8192);
    const int16_t offset = (int16_t)((int)(32 * (m[0][3] + 128 * m[0][2])) + 16);
    for (size_t i = 0; i < count; i++) {
        int16_t grey = (int16_t)(high_product((int16_t)(luma[i] << 7), gain) + offset);
        uint16_t red = to_level((int16_t)(grey + high_product(cr[i], red_cr)));
        uint16_t green =
            to_level((int16_t)(grey + high_product(cb[i], green_cb) + high_product(cr[i], green_cr)));
        halves[2 * i] = (uint16_t)(red | green << 8);
        halves[2 * i + 1] = to_level((int16_t)(grey + high_product(cb[i], blue_cb))) | UINT8_MAX << 8;
    }
}

static void unpack_bytes(void *texels, const Unpacking *job, uint32_t x, uint32_t y, uint32_t count)
{
    int16_t cb[STRIP], cr[STRIP];
    spread_bytes(cb, job->format, &job->planes[1], x, y, count);
    spread_bytes(cr, job->format, &job->planes[2], x, y, count);
    convert_bytes(texels, sample_at(job->planes, x, y), cb, cr, job->matrix.rows, count);
}

/* Planes that the part lacks keep what they were set to. */
static void load_strip(Strip *strip, const Unpacking *job, uint32_t x, uint32_t y, uint32_t count)
{
    static const uint32_t first_plane[PART_COUNT] = {[PART_CHROMA] = 1, [PART_ALPHA] = ALPHA_PLANE};
    const FrameFormat *format = job->format;
    load(strip->planes[0], &job->planes[first_plane[job->part]], x, y, count);
    if (job->part == PART_CHROMA)
        load(strip->planes[1], &job->planes[2], x, y, count);
    if (job->part != PART_RGBA)
        return;
    for (int i = 1; i < 3 && format->model != FRAME_GREY; i++)
        spread(strip->planes[i], format, &job->planes[i], x, y, count);
    if (format->has_alpha)
        load(strip->planes[ALPHA_PLANE], &job->planes[ALPHA_PLANE], x, y, count);
}

static void unpack_rows(void *context, uint32_t first, uint32_t end, uint32_t thread)
{
    (void)thread;
    const Unpacking *job = context;
    const Picture *picture = &job->shape;
    float most = largest_sample(job->format);
    Strip strip = {0};
    for (size_t i = 0; i < STRIP; i++)
        strip.planes[ALPHA_PLANE][i] = most;
    for (uint32_t y = first; y < end; y++) {
        for (uint32_t x = 0; x < picture->width; x += STRIP) {
            uint32_t count = MIN(STRIP, picture->width - x);
            void *texels = job->top + (ptrdiff_t)y * job->stride + x * texel_size(picture->format);
            if (job->part == PART_RGBA && is_common(job->format)) {
                unpack_bytes(texels, job, x, y, count);
                continue;
            }
            load_strip(&strip, job, x, y, count);
            if (picture->format == TEXELS_RGBA8)
                store_bytes(texels, &strip, job->matrix, most, count);
            else
                store_floats(texels, &strip, job->matrix, most, count);
        }
    }
}

void frame_unpack(const FrameFormat *format, const void *planes, FramePart part, void *top, ptrdiff_t stride,
                  Pool *pool)
{
    Unpacking job = {format, .part = part, {{{1}, {0, 1}, {0, 0, 1}}}, frame_part_shape(format, part),
                     top,    stride};
    for (uint32_t i = 0; i < (format->model == FRAME_GREY ? 1U : 3U + format->has_alpha); i++)
        job.planes[i] = plane_of(format, planes, i);
    if (part == PART_RGBA)
        job.matrix = frame_to_rgb(format);
    for (int c = 0; c < 3; c++)
        job.matrix.rows[c][3] *= largest_sample(format);
    pool_run(pool, job.shape.height, unpack_rows, &job);
}

/* Packing. Here a strip holds red, green, blue and alpha. */

VECTORISED static void split_bytes(Strip *restrict strip, const uint32_t *texels, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (int c = 0; c < 4; c++)
            strip->planes[c][i] = (float)(int32_t)(texels[i] >> 8 * c & UINT8_MAX);
}

VECTORISED static void split_floats(Strip *restrict strip, const float *texels, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t c = 0; c < 4; c++)
            strip->planes[c][i] = within(texels[4 * i + c], 1);
}

VECTORISED static void store_plane(const Plane *plane, uint32_t x, uint32_t y, const Strip *strip,
                                   const float *given, float most, size_t count)
{
    uint8_t *restrict bytes = sample_at(plane, x, y);
    uint16_t *restrict words = sample_at(plane, x, y);
    const float weights[4] = {given[0], given[1], given[2], given[3] + 0.5F};
    if (plane->is_deep)
        for (size_t i = 0; i < count; i++)
            words[i] = (uint16_t)(int32_t)at_most(mix_planes(weights, strip, i), most);
    else
        for (size_t i = 0; i < count; i++)
            bytes[i] = (uint8_t)(int32_t)at_most(mix_planes(weights, strip, i), most);
}

VECTORISED static void average_blocks(Strip *restrict means, const Strip *upper, const Strip *lower,
                                      size_t count)
{
    for (int c = 0; c < 3; c++)
        for (size_t i = 0; i < count; i++)
            means->planes[c][i] = 0.25F * ((upper->planes[c][2 * i] + lower->planes[c][2 * i]) +
                                           (upper->planes[c][2 * i + 1] + lower->planes[c][2 * i + 1]));
}

/* For bytes to bytes, these two do the work of the steps above with no strip between.
 */

VECTORISED static void store_luma_of_bytes(uint8_t *restrict luma, const uint32_t *texels, const float *given,
                                           size_t count)
{
    const float red = given[0], green = given[1], blue = given[2], black = given[3] + 0.5F;
    for (size_t i = 0; i < count; i++)
        luma[i] = (uint8_t)(int32_t)(red * (float)(int32_t)(texels[i] & UINT8_MAX) +
                                     green * (float)(int32_t)(texels[i] >> 8 & UINT8_MAX) +
                                     blue * (float)(int32_t)(texels[i] >> 16 & UINT8_MAX) + black);
}

/* Red and blue are summed together, each in its own half of a word. */
VECTORISED static void average_bytes(Strip *restrict means, const uint32_t *upper, const uint32_t *lower,
                                     size_t count)
{
    const uint32_t outer = 0x00ff00ff, inner = 0x0000ff00;
    for (size_t i = 0; i < count; i++) {
        uint32_t a = upper[2 * i], b = upper[2 * i + 1], c = lower[2 * i], d = lower[2 * i + 1];
        uint32_t red_and_blue = (a & outer) + (b & outer) + (c & outer) + (d & outer);
        means->planes[0][i] = 0.25F * (float)(int32_t)(red_and_blue & UINT16_MAX);
        means->planes[1][i] =
            0.25F * (float)(int32_t)(((a & inner) + (b & inner) + (c & inner) + (d & inner)) >> 8);
        means->planes[2][i] = 0.25F * (float)(int32_t)(red_and_blue >> 16);
    }
}

typedef struct {
    const FrameFormat *format;
    Plane planes[4];
    ColourMatrix matrix; /* from texels to whole samples */
    float scale;         /* the same for alpha */
    FrameRows rows;
    size_t row_size;
} Packing;

/* The last pixel of an odd width stands for its missing neighbour too. */
static void split(Strip *strip, const void *row, TexelFormat texels, uint32_t x, uint32_t count)
{
    if (texels == TEXELS_RGBA8)
        split_bytes(strip, (const uint32_t *)row + x, count);
    else
        split_floats(strip, (const float *)row + (size_t)4 * x, count);
    for (int c = 0; c < 3 && count % 2; c++)
        strip->planes[c][count] = strip->planes[c][count - 1];
}

/* `rows` are the `count` that share chroma, from row `y`. */
static void pack_strip(const Packing *job, const void *const rows[2], uint32_t count, uint32_t x, uint32_t y)
{
    const FrameFormat *format = job->format;
    uint32_t width = MIN(STRIP, format->width - x), shared = (width + format->shift_x) >> format->shift_x;
    float most = largest_sample(format);
    Strip strips[2], means;
    bool is_quick = is_common(format) && job->rows.format == TEXELS_RGBA8 && width % 2 == 0;
    for (uint32_t i = 0; i < count; i++) {
        if (is_quick) {
            store_luma_of_bytes(sample_at(job->planes, x, y + i), (const uint32_t *)rows[i] + x,
                                job->matrix.rows[0], width);
        } else {
            split(&strips[i], rows[i], job->rows.format, x, width);
            store_plane(job->planes, x, y + i, &strips[i], job->matrix.rows[0], most, width);
        }
    }
    if (is_quick)
        average_bytes(&means, (const uint32_t *)rows[0] + x, (const uint32_t *)rows[count - 1] + x, shared);
    else if (format->shift_x)
        average_blocks(&means, &strips[0], &strips[count - 1], shared);
    for (uint32_t i = 1; i < 3; i++)
        store_plane(&job->planes[i], x >> format->shift_x, y >> format->shift_y,
                    format->shift_x ? &means : strips, job->matrix.rows[i], most, shared);
    for (uint32_t i = 0; format->has_alpha && i < count; i++) {
        memcpy(strips[i].planes[0], strips[i].planes[ALPHA_PLANE], width * sizeof(float));
        store_plane(&job->planes[ALPHA_PLANE], x, y + i, &strips[i], (const float[4]){job->scale}, most,
                    width);
    }
}

/* Row `y` of the frame, which is the spare one if it came earlier. */
static const void *row_at(const Packing *job, uint32_t y)
{
    const FrameRows *rows = &job->rows;
    return y < rows->first ? rows->spare : (const uint8_t *)rows->texels + (y - rows->first) * job->row_size;
}

/* The items are rows of chroma, counted from that of the first row. */
static void pack_rows(void *context, uint32_t first, uint32_t end, uint32_t thread)
{
    (void)thread;
    const Packing *job = context;
    const FrameFormat *format = job->format;
    for (uint32_t item = first; item < end; item++) {
        uint32_t y = ((job->rows.first >> format->shift_y) + item) << format->shift_y;
        uint32_t count = MIN(1 + format->shift_y, format->height - y);
        for (uint32_t x = 0; x < format->width; x += STRIP)
            pack_strip(job, (const void *[]){row_at(job, y), row_at(job, y + count - 1)}, count, x, y);
    }
}

void frame_pack(const FrameFormat *format, void *planes, FrameRows rows, Pool *pool)
{
    float most = largest_sample(format);
    Packing job = {format, .matrix = frame_from_rgb(format),
                   rows.format == TEXELS_RGBA8 ? most / UINT8_MAX : most, rows,
                   format->width * texel_size(rows.format)};
    if (format->model == FRAME_RGBA) {
        memcpy((uint8_t *)planes + rows.first * job.row_size, rows.texels, rows.count * job.row_size);
        return;
    }
    for (uint32_t i = 0; i < 3U + format->has_alpha; i++)
        job.planes[i] = plane_of(format, planes, i);
    for (int i = 0; i < 3; i++)
        for (int c = 0; c < 4; c++)
            job.matrix.rows[i][c] *= c < 3 ? job.scale : most;
    uint32_t end = rows.first + rows.count;
    uint32_t complete = end == format->height ? frame_chroma_height(format) : end >> format->shift_y;
    pool_run(pool, complete - (rows.first >> format->shift_y), pack_rows, &job);
    if (complete << format->shift_y < end)
        memcpy(rows.spare, row_at(&job, end - 1), job.row_size);
}

/* NOLINTEND(clang-analyzer-core.*) */
