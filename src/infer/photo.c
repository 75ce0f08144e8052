/* Drawing what a detector has found on its photo. */
#include "infer/photo.h"

#include "base/encoding.h"
#include "base/format.h"
#include "media/glyphs.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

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
            float paper = 1 - glyph_coverage(&glyph, at, 0.7f, unit);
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

/* Light colours, with hues a golden angle apart, starting from green. */
static void choose_color(const ShoalDetection *detection, float color[4])
{
    for (int channel = 0; channel < 3; channel++)
        color[channel] =
            0.65f + 0.35f * cosf(2.4f * (float)detection->class_index + 2.094f * (float)(1 - channel));
    color[3] = 1;
}

static float drawing_unit(const Picture *photo)
{
    return fmaxf((float)MAX(photo->width, photo->height) / 512, 0.75f);
}

void photo_draw_box(Picture *photo, const ShoalDetection *detection)
{
    float color[4], unit = drawing_unit(photo), pen = roundf(2 * unit);
    choose_color(detection, color);
    const float *edges = detection->box;
    Area box = whole_pixels(photo, (Area){edges[0], edges[1], edges[2], edges[3]});
    fill(photo, (Area){box.left, box.top, box.right, box.top + pen}, color);
    fill(photo, (Area){box.left, box.bottom - pen, box.right, box.bottom}, color);
    fill(photo, (Area){box.left, box.top, box.left + pen, box.bottom}, color);
    fill(photo, (Area){box.right - pen, box.top, box.right, box.bottom}, color);
    write_caption(photo, detection, box, unit, color);
}

void photo_draw_point(Picture *photo, const ShoalDetection *detection, const float point[3])
{
    float color[4], pen = roundf(2 * drawing_unit(photo));
    choose_color(detection, color);
    if (point[2] >= 0.5f)
        fill(photo, (Area){point[0] - pen, point[1] - pen, point[0] + pen, point[1] + pen}, color);
}

void photo_draw_mask(Picture *photo, const ShoalDetection *detection, const uint8_t *mask)
{
    float color[4], *values = photo->texels;
    choose_color(detection, color);
    for (size_t i = 0; i < 4 * picture_texel_count(photo); i++)
        if (mask[i / 4])
            values[i] = (values[i] + color[i % 4]) / 2;
}
