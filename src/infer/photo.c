#include "infer/photo.h"

#include "base/format.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/encoding.h"
#include "base/error.h"
#include "media/glyphs.h"

static float *pixel_at(const Picture *picture, int x, int y)
{
    return (float *)picture->texels + 4 * ((size_t)y * picture->width + (size_t)x);
}

/* NaN gives `low`. */
static float clamp(float value, float low, float high)
{
    return fminf(fmaxf(value, low), high);
}

/* Boxes. */

bool photo_detection(const json_t *manifest, const ShoalTensor *boxes, size_t index, uint32_t width,
                     uint32_t height, ShoalDetection *detection)
{
    const json_t *detector = json_object_get(manifest, "detector");
    size_t points = (size_t)json_integer_value(json_object_get(detector, "key_points"));
    if (!detector || !boxes->values || boxes->rank != 3 || index >= boxes->shape[0] ||
        points > SHOAL_MAX_KEY_POINTS)
        return false;
    size_t length = boxes->count / boxes->shape[0];
    const float *row = boxes->values + index * length;
    if (length < 8 + 2 * points || !(row[4] > 0))
        return false;

    *detection = (ShoalDetection){
        .score = row[4], .class_index = (uint32_t)clamp(row[5], 0, 1e9f), .point_count = (uint32_t)points};
    detection->label =
        json_string_value(json_array_get(json_object_get(detector, "labels"), detection->class_index));
    for (size_t i = 0; i < 4; i++)
        detection->box[i] = row[i] * (float)(i % 2 ? height : width);
    for (size_t i = 0; i < 2 * points; i++)
        detection->points[i / 2][i % 2] = row[8 + i] * (float)(i % 2 ? height : width);
    return true;
}

typedef struct {
    float left, top, right, bottom;
} Area;

static Area whole_pixels(const Picture *picture, Area area)
{
    float width = (float)picture->width, height = (float)picture->height;
    return (Area){roundf(clamp(area.left, 0, width)), roundf(clamp(area.top, 0, height)),
                  roundf(clamp(area.right, 0, width)), roundf(clamp(area.bottom, 0, height))};
}

static void fill(Picture *picture, Area area, const float color[4])
{
    area = whole_pixels(picture, area);
    for (int y = (int)area.top; y < (int)area.bottom; y++)
        for (int x = (int)area.left; x < (int)area.right; x++)
            memcpy(pixel_at(picture, x, y), color, 4 * sizeof *color);
}

/* A character's cell, in the font's units. */
enum { CELL_WIDTH = 9, CELL_HEIGHT = 17, CELL_LEFT = -3, CELL_TOP = 15 };

static void write_character(Picture *picture, uint32_t code, float left, float top, float unit)
{
    Glyph glyph;
    glyph_outline(code, &glyph);
    Area area = whole_pixels(
        picture, (Area){left, top, left + (CELL_WIDTH - CELL_LEFT) * unit, top + CELL_HEIGHT * unit});
    for (int y = (int)area.top; y < (int)area.bottom; y++) {
        for (int x = (int)area.left; x < (int)area.right; x++) {
            GlyphPoint at = {((float)x + 0.5f - left) / unit + CELL_LEFT,
                             CELL_TOP - ((float)y + 0.5f - top) / unit};
            GlyphPoint offset = glyph_offset(&glyph, at);
            float paper = clamp((hypotf(offset.x, offset.y) - 0.7f) * unit + 0.5f, 0, 1);
            for (int channel = 0; channel < 3; channel++)
                pixel_at(picture, x, y)[channel] *= paper;
        }
    }
}

static void write_caption(Picture *picture, const ShoalDetection *detection, Area box, float unit,
                          const float color[4])
{
    enum { MAX_LABEL = 32 };
    char number[32], score[32];
    snprintf(number, sizeof number, "class %u", detection->class_index);
    format_into(score, sizeof score, " %.2f", fminf(detection->score, 99));
    uint32_t codes[MAX_LABEL + sizeof score], count = 0;
    size_t size;
    for (const char *label = detection->label ? detection->label : number; *label && count < MAX_LABEL;
         label += size)
        codes[count++] = encoding_character(label, &size);
    for (const char *digit = score; *digit; digit++)
        codes[count++] = (uint32_t)*digit;

    float height = CELL_HEIGHT * unit, width = (float)(count * CELL_WIDTH - CELL_LEFT) * unit;
    float top = box.top >= height ? box.top - height : box.top;
    float left = fmaxf(fminf(box.left, (float)picture->width - width), 0);
    fill(picture, (Area){left, top, left + width, top + height}, color);
    for (uint32_t i = 0; i < count; i++)
        write_character(picture, codes[i], left + (float)(i * CELL_WIDTH) * unit, top, unit);
}

void photo_draw_detection(Picture *photo, const ShoalDetection *detection)
{
    /* Light colours, with hues a golden angle apart, starting from green. */
    float color[4] = {0, 0, 0, 1};
    for (int channel = 0; channel < 3; channel++)
        color[channel] =
            0.65f + 0.35f * cosf(2.4f * (float)detection->class_index + 2.094f * (float)(1 - channel));

    const float *edges = detection->box;
    Area box = whole_pixels(photo, (Area){edges[0], edges[1], edges[2], edges[3]});
    float unit = fmaxf((float)MAX(photo->width, photo->height) / 512, 0.75f), pen = roundf(2 * unit);
    fill(photo, (Area){box.left, box.top, box.right, box.top + pen}, color);
    fill(photo, (Area){box.left, box.bottom - pen, box.right, box.bottom}, color);
    fill(photo, (Area){box.left, box.top, box.left + pen, box.bottom}, color);
    fill(photo, (Area){box.right - pen, box.top, box.right, box.bottom}, color);
    for (uint32_t i = 0; i < detection->point_count; i++) {
        const float *point = detection->points[i];
        fill(photo, (Area){point[0] - pen, point[1] - pen, point[0] + pen, point[1] + pen}, color);
    }
    write_caption(photo, detection, box, unit, color);
}

/* Output pictures, as bake/layers/vision/result.glsl makes them for the other hosts. */

typedef struct {
    int input[2], input_channels, size[2], channels;
    int channels_last, linear;
    const char *fit, *order;
    double black[3], white[3];
} Rendition;

static bool read_rendition(const json_t *manifest, const ShoalTensor *output, Rendition *to)
{
    return json_unpack((json_t *)manifest, "{s{si si si ss ss sb} s{si si si sb s[FFF] s[FFF]}}", "picture",
                       "width", &to->input[0], "height", &to->input[1], "channels", &to->input_channels,
                       "fit", &to->fit, "order", &to->order, "linear", &to->linear, "result_picture", "width",
                       &to->size[0], "height", &to->size[1], "channels", &to->channels, "channels_last",
                       &to->channels_last, "black", &to->black[0], &to->black[1], &to->black[2], "white",
                       &to->white[0], &to->white[1], &to->white[2]) == 0 &&
           (to->channels == 1 || to->channels == 3) && MIN(to->size[0], to->size[1]) > 0 &&
           MIN(to->input[0], to->input[1]) > 0 &&
           (uint64_t)to->size[0] * to->size[1] * to->channels == output->count;
}

/* Where a pixel of the result is in the photo, along one axis. Returns false in a letterbox's margin. */
static bool locate(const Rendition *rendition, const Picture *photo, int axis, int pixel, float *at)
{
    const int64_t from[] = {photo->width, photo->height}, into[] = {rendition->input[0], rendition->input[1]};
    int64_t size = into[axis];
    bool is_shorter = from[axis] * into[!axis] < from[!axis] * into[axis];
    if (strcmp(rendition->fit, "stretch") != 0 && is_shorter != (strcmp(rendition->fit, "crop") == 0))
        size = MAX(from[axis] * into[!axis] / from[!axis], 1);
    float start = strcmp(rendition->fit, "letterbox") == 0 ? 0 : floorf((float)(into[axis] - size) / 2);
    float share =
        (((float)pixel + 0.5f) * (float)into[axis] / (float)rendition->size[axis] - start) / (float)size;
    *at = clamp(share * (float)from[axis] - 0.5f, 0, (float)from[axis] - 1);
    return share >= 0 && share < 1;
}

static void add_chroma(const Rendition *rendition, const Picture *photo, int x, int y, float color[3])
{
    float u, v, original[3] = {0};
    if (!locate(rendition, photo, 0, x, &u) || !locate(rendition, photo, 1, y, &v))
        return;
    for (int corner = 0; corner < 4; corner++) {
        int column = (int)u + corner % 2, row = (int)v + corner / 2;
        const float *texel =
            pixel_at(photo, MIN(column, (int)photo->width - 1), MIN(row, (int)photo->height - 1));
        for (int i = 0; i < 3; i++)
            original[i] += texel[i] * (1 - fabsf(u - (float)column)) * (1 - fabsf(v - (float)row));
    }
    for (int i = 0; rendition->linear && i < 3; i++)
        original[i] =
            original[i] < 0.04045f ? original[i] / 12.92f : powf((original[i] + 0.055f) / 1.055f, 2.4f);
    for (int i = 0; i < 3; i++)
        color[i] += original[i] - (0.299f * original[0] + 0.587f * original[1] + 0.114f * original[2]);
}

static void render_pixel(const Rendition *rendition, const float *values, const Picture *photo, int x, int y,
                         float color[4])
{
    size_t pixels = (size_t)rendition->size[0] * rendition->size[1],
           pixel = (size_t)y * rendition->size[0] + x;
    bool is_reversed = rendition->input_channels == 3 && strcmp(rendition->order, "bgr") == 0;
    for (int i = 0; i < 3; i++) {
        int channel = rendition->channels == 1 ? 0 : is_reversed ? 2 - i : i;
        float value = values[rendition->channels_last ? pixel * rendition->channels + channel
                                                      : channel * pixels + pixel];
        color[i] = (float)((value - rendition->black[channel]) /
                           (rendition->white[channel] - rendition->black[channel]));
    }
    if (photo && rendition->channels == 1 && rendition->input_channels == 1)
        add_chroma(rendition, photo, x, y, color);
    for (int i = 0; i < 3; i++) {
        if (rendition->linear)
            color[i] = color[i] < 0.0031308f ? color[i] * 12.92f : 1.055f * powf(color[i], 1 / 2.4f) - 0.055f;
        color[i] = clamp(color[i], 0, 1);
    }
    color[3] = 1;
}

bool photo_from_output(const json_t *manifest, const ShoalTensor *output, const Picture *photo,
                       Picture *result, ShoalError *error)
{
    Rendition rendition;
    if (!read_rendition(manifest, output, &rendition))
        return fail(of_kind(ARGUMENT, error), "the network gives neither a picture nor boxes: write a .npz "
                                              "file, or bake with ShoalBakeOptions.detect");
    *result = (Picture){(uint32_t)rendition.size[0], (uint32_t)rendition.size[1], 1, TEXELS_RGBA32F, NULL};
    if (!picture_allocate(result, NULL, error))
        return false;
    for (int y = 0; y < rendition.size[1]; y++)
        for (int x = 0; x < rendition.size[0]; x++)
            render_pixel(&rendition, output->values, photo, x, y, pixel_at(result, x, y));
    return true;
}
