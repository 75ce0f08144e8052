/* A small kit for procedural pictures. Everything here repeats with period 1, so the pictures tile. */
#ifndef SHOAL_MEDIA_STAND_IN_PAINT_H
#define SHOAL_MEDIA_STAND_IN_PAINT_H

#include <math.h>
#include <stdint.h>

typedef struct {
    float red, green, blue;
} Color;

/* From 0xRRGGBB. */
static inline Color rgb(uint32_t digits)
{
    return (Color){(float)(digits >> 16) / 255, (float)(digits >> 8 & 255) / 255,
                   (float)(digits & 255) / 255};
}

static inline float saturate(float value)
{
    float low = value > 0 ? value : 0;
    return low < 1 ? low : 1;
}

/* Rises smoothly from 0 at `from` to 1 at `to`, which may be the smaller. */
static inline float ramp(float from, float to, float value)
{
    float t = saturate((value - from) / (to - from));
    return t * t * (3 - 2 * t);
}

/* Quicker than floorf where that is a call. For values within an int's range. */
static inline int32_t whole(float value)
{
    int32_t truncated = (int32_t)value;
    return truncated - (value < (float)truncated);
}

static inline float fraction(float value)
{
    return value - (float)whole(value);
}

static inline Color blend(Color a, Color b, float t)
{
    return (Color){a.red + t * (b.red - a.red), a.green + t * (b.green - a.green),
                   a.blue + t * (b.blue - a.blue)};
}

static inline Color shade(Color color, float light)
{
    return (Color){color.red * light, color.green * light, color.blue * light};
}

static inline void store_color(uint8_t *texel, Color color)
{
    texel[0] = (uint8_t)(255 * saturate(color.red) + 0.5f);
    texel[1] = (uint8_t)(255 * saturate(color.green) + 0.5f);
    texel[2] = (uint8_t)(255 * saturate(color.blue) + 0.5f);
    texel[3] = 255;
}

static inline uint32_t scramble(uint32_t index, uint32_t seed)
{
    uint64_t bits = ((uint64_t)seed << 32 | index) + 1;
    for (int round = 0; round < 3; round++) {
        bits *= 0x9e3779b97f4a7c15;
        bits ^= bits >> 29;
    }
    return (uint32_t)(bits >> 32);
}

/* From 0 to 1. */
static inline float chance(int32_t index, uint32_t seed)
{
    return (float)(scramble((uint32_t)index, seed) >> 8) / (1 << 24);
}

enum { CLOUDS_SIZE = 256, CELLS_MAX_COUNT = 64 };

/* Fractal noise, computed once and then looked up, which is far quicker than summing octaves per pixel. */
typedef struct {
    float values[CLOUDS_SIZE][CLOUDS_SIZE];
    float sites[CELLS_MAX_COUNT][CELLS_MAX_COUNT][3]; /* each cell's centre and its random value */
} Clouds;

/* From malloc. */
Clouds *clouds_create(uint32_t seed);

/* Mostly from 0.2 to 0.8, about a mean of 0.5. */
static inline float clouds_at(const Clouds *clouds, float x, float y)
{
    int32_t column = whole(x * CLOUDS_SIZE), row = whole(y * CLOUDS_SIZE), mask = CLOUDS_SIZE - 1;
    float across = x * CLOUDS_SIZE - (float)column, down = y * CLOUDS_SIZE - (float)row;
    const float *upper = clouds->values[row & mask], *lower = clouds->values[(row + 1) & mask];
    float left = upper[column & mask] + down * (lower[column & mask] - upper[column & mask]);
    float right =
        upper[(column + 1) & mask] + down * (lower[(column + 1) & mask] - upper[(column + 1) & mask]);
    return left + across * (right - left);
}

/* Worley's cellular pattern. Distances are in cells. */
typedef struct {
    float nearest; /* to the cell's centre */
    float gap;     /* how much further the next centre is: 0 on a border */
    float value;   /* random for each cell, from 0 to 1 */
} Cell;

/* `count` cells a side: a power of two up to CELLS_MAX_COUNT. */
Cell cell_at(const Clouds *clouds, float x, float y, int32_t count);

#endif
