#include "media/difference.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* A picture this large gets a ring round its largest difference, as one pixel of it is easily missed. */
enum { RINGED_SIDE = 256, RING_RADIUS_PARTS = 40 };

static inline void read_texel(const Picture *picture, size_t index, float texel[4])
{
    for (size_t i = 0; i < 4; i++)
        texel[i] = picture_value(picture, 4 * index + i);
}

/* Two NaNs agree, as do two infinities of one sign. Either is infinitely far from anything else. */
static inline double distance(float a, float b)
{
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    return isfinite(a) && isfinite(b) ? fabs((double)a - b) : INFINITY;
}

Difference difference_measure(const Picture *a, const Picture *b)
{
    Difference found = {0};
    size_t count = picture_texel_count(a), at = 0;
    bool is_opaque = true;
    for (size_t index = 0; index < count; index++) {
        float left[4], right[4];
        read_texel(a, index, left);
        read_texel(b, index, right);
        is_opaque &= left[3] == 1 && right[3] == 1;
        double most = 0;
        for (uint32_t i = 0; i < 4; i++) {
            double apart = distance(left[i], right[i]);
            found.squares += apart < INFINITY ? apart * apart : 0;
            most = MAX(most, apart);
            if (apart > found.largest) {
                found.largest = apart;
                found.channel = i;
                at = index;
            }
        }
        found.differing_pixels += most > 0;
        found.not_finite_pixels += most == INFINITY;
    }
    found.samples = count * (is_opaque ? 3 : 4);
    found.x = (uint32_t)(at % a->width);
    found.row = (uint32_t)(at / a->width);
    return found;
}

double difference_psnr(double squares, uint64_t samples)
{
    return squares > 0 ? 10 * log10((double)samples / squares) : INFINITY;
}

/* The picture. */

/* Each colour stands for four times the difference of the last, from one level of 255. The scale is fixed, so
 * that rounding never looks like a fault. */
static void paint_heat(double apart, uint8_t *color)
{
    static const uint8_t stops[][3] = {{40, 80, 230}, {0, 210, 150}, {255, 230, 0}, {255, 40, 20}};
    double position = fmin(fmax(log2(255 * apart) / 2, 0), 3);
    int stop = MIN((int)position, 2);
    for (size_t i = 0; i < 3; i++)
        color[i] = (uint8_t)lrint(stops[stop][i] + (stops[stop + 1][i] - stops[stop][i]) * (position - stop));
}

/* Where the two agree, a dark grey copy shows what the differences lie on. */
static void paint_pixel(const float texel[4], const float apart[4], uint8_t *color)
{
    static const uint8_t magenta[3] = {255, 0, 255};
    float most = MAX(MAX(apart[0], apart[1]), MAX(apart[2], apart[3]));
    float grey = (.3F * texel[0] + .6F * texel[1] + .1F * texel[2]) * texel[3];
    if (most == INFINITY)
        memcpy(color, magenta, sizeof magenta);
    else if (most > 0)
        paint_heat(most, color);
    else
        memset(color, (int)(56 * fminf(fmaxf(grey, 0), 1)), 3);
    color[3] = UINT8_MAX;
}

static void paint_ring(const Difference *difference, Picture *canvas)
{
    long radius = MIN(canvas->width, canvas->height) / RING_RADIUS_PARTS, reach = radius + 1;
    for (long y = MAX(difference->row - reach, 0); y <= MIN(difference->row + reach, canvas->height - 1L);
         y++)
        for (long x = MAX(difference->x - reach, 0); x <= MIN(difference->x + reach, canvas->width - 1L); x++)
            if (fabs(hypot((double)(x - difference->x), (double)(y - difference->row)) - (double)radius) < 1)
                memset((uint8_t *)canvas->texels + 4 * (y * canvas->width + x), UINT8_MAX, 4);
}

void difference_paint(const Picture *a, const Picture *b, const Difference *difference, Picture *canvas)
{
    for (size_t y = 0, index = 0; y < canvas->height; y++)
        for (size_t x = 0; x < canvas->width; x++, index++) {
            float left[4] = {0}, right[4], apart[4] = {INFINITY, INFINITY, INFINITY, INFINITY};
            if (x < MIN(a->width, b->width) && y < MIN(a->height, b->height)) {
                read_texel(a, y * a->width + x, left);
                read_texel(b, y * b->width + x, right);
                for (size_t i = 0; i < 4; i++)
                    apart[i] = (float)distance(left[i], right[i]);
            }
            if (canvas->format == TEXELS_RGBA8)
                paint_pixel(left, apart, (uint8_t *)canvas->texels + 4 * index);
            else
                memcpy((float *)canvas->texels + 4 * index, apart, sizeof apart);
        }
    if (canvas->format == TEXELS_RGBA8 && difference->largest > 0 && MIN(a->width, a->height) >= RINGED_SIDE)
        paint_ring(difference, canvas);
}
