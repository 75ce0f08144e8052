/* Stand-ins for the stock videos and music. */
#include "base/arena.h"
#include "base/prefix.h"
#include "media/stand_in/stand_in.h"
#include "os/file.h"

#include <string.h>

static const float turn = 2 * (float)M_PI;

/* Shaders key out the green background of two of the four videos, so theirs has one too. */
ClipScene clip_scene_for(const char *stock_id)
{
    static const char *const ids[] = {"12", "36"}, *const files[] = {"e81e818a", "35c87bcb"};
    for (size_t i = 0; stock_id && i < COUNT_OF(ids); i++)
        if (strcmp(stock_id, ids[i]) == 0 || starts_with(path_name(stock_id), files[i]))
            return CLIP_GREEN_SCREEN;
    return CLIP_LANDSCAPE;
}

static uint8_t *texel_at(Picture *picture, int32_t x, int32_t y)
{
    return (uint8_t *)picture->texels + 4 * ((size_t)y * picture->width + (size_t)x);
}

/* A shaded rod with round ends. Lengths are in picture heights, from the top left. */
static void draw_rod(Picture *picture, Spot from, Spot to, float radius, Color color)
{
    float scale = (float)picture->height, dx = to.x - from.x, dy = to.y - from.y;
    int32_t left = whole(scale * fmaxf(fminf(from.x, to.x) - radius, 0)),
            top = whole(scale * fmaxf(fminf(from.y, to.y) - radius, 0));
    int32_t right = whole(fminf(scale * (fmaxf(from.x, to.x) + radius) + 1, (float)picture->width));
    int32_t bottom = whole(fminf(scale * (fmaxf(from.y, to.y) + radius) + 1, scale));
    for (int32_t row = top; row < bottom; row++)
        for (int32_t column = left; column < right; column++) {
            float x = (float)column / scale - from.x, y = (float)row / scale - from.y;
            float along = saturate((x * dx + y * dy) / (dx * dx + dy * dy + 1e-9f));
            x -= along * dx;
            y -= along * dy;
            uint8_t *texel = texel_at(picture, column, row);
            Color behind = rgb((uint32_t)texel[0] << 16 | (uint32_t)texel[1] << 8 | texel[2]);
            store_color(texel, blend(behind, shade(color, 0.85f - 0.25f * (x + y) / radius),
                                     saturate(scale * (radius - sqrtf(x * x + y * y)))));
        }
}

static Spot reach(Spot from, float angle, float length)
{
    return (Spot){from.x + length * sinf(angle), from.y + length * cosf(angle), 0};
}

static void draw_dancer(Picture *picture, float phase)
{
    float beat = 10 * turn * phase;
    Spot hip = {0.89f + 0.3f * sinf(turn * phase), 0.58f + 0.015f * cosf(2 * beat), 0};
    Spot neck = reach(hip, turn / 2 + 0.12f * sinf(beat), 0.25f), head = reach(neck, turn / 2, 0.11f);
    for (int side = -1; side <= 1; side += 2) {
        float swing = (float)side * sinf(beat);
        Spot knee = reach(hip, (float)side * (0.3f + 0.2f * swing), 0.18f);
        Spot elbow = reach(neck, (float)side * (1.2f + 0.6f * swing), 0.16f);
        draw_rod(picture, knee, reach(knee, -0.2f * swing, 0.17f), 0.033f, rgb(0x2f3f78));
        draw_rod(picture, hip, knee, 0.042f, rgb(0x2f3f78));
        draw_rod(picture, elbow, reach(elbow, (float)side * (2.2f + swing), 0.14f), 0.024f, rgb(0xe8b08c));
        draw_rod(picture, neck, elbow, 0.03f, rgb(0xd8433b));
    }
    draw_rod(picture, reach(hip, turn / 2, 0.03f), reach(neck, 0, 0.03f), 0.07f, rgb(0xd8433b));
    draw_rod(picture, head, head, 0.065f, rgb(0xe8b08c));
}

static void draw_hills(Picture *picture, float phase)
{
    static const uint32_t colors[] = {0x8496b5, 0x5d8468, 0x7b6b3c};
    for (uint32_t layer = 0; layer < COUNT_OF(colors); layer++)
        for (int32_t column = 0; column < (int32_t)picture->width; column++) {
            float angle =
                turn * ((float)column / (float)picture->width + phase * (float)layer) + 2 * (float)layer;
            float crest = (float)picture->height *
                          (0.45f + 0.16f * (float)layer + 0.06f * sinf(angle) + 0.025f * sinf(4 * angle));
            for (int32_t row = whole(crest); row < (int32_t)picture->height; row++)
                store_color(texel_at(picture, column, row),
                            shade(rgb(colors[layer]), 1.1f - ((float)row - crest) / 250));
        }
}

void clip_paint(Picture *picture, ClipScene scene, float phase)
{
    for (int32_t row = 0; row < (int32_t)picture->height; row++) {
        Color sky = blend(rgb(0x4f88d0), rgb(0xffe6c4), saturate(1.8f * (float)row / (float)picture->height));
        store_color(texel_at(picture, 0, row), scene == CLIP_GREEN_SCREEN ? rgb(0x0da325) : sky);
        for (int32_t column = 1; column < (int32_t)picture->width; column++)
            memcpy(texel_at(picture, column, row), texel_at(picture, 0, row), 4);
    }
    if (scene == CLIP_LANDSCAPE) {
        Spot sun = {1.45f, 0.18f, 0};
        draw_rod(picture, sun, sun, 0.07f, shade(rgb(0xfff2c0), 1.6f));
        draw_hills(picture, phase);
    }
    draw_dancer(picture, phase);
}

/* A plucked note with falling overtones, some semitones above a low A. */
static double pluck(double seconds, int semitones, double decay)
{
    double angle = 2 * M_PI * 55 * exp2(semitones / 12.0) * seconds;
    return sin(angle + 1.5 * exp(-decay * seconds) * sin(angle)) * exp(-decay * seconds) *
           fmin(400 * seconds, 1);
}

/* Four bars at 120 beats a minute: drums, a bass and an arpeggio. */
float music_sample(int64_t index)
{
    enum { BEAT = SHOAL_SAMPLE_RATE / 2, BAR = 4 * BEAT };
    static const int chords[4][4] = {{0, 3, 7, 12}, {-4, 0, 3, 8}, {3, 7, 10, 15}, {-2, 2, 5, 10}};
    int32_t at = (int32_t)(index % (4 * BAR));
    const int *chord = chords[at / BAR];
    double beat = (double)(at % BEAT) / SHOAL_SAMPLE_RATE, half = fmod(beat, 0.25),
           quarter = fmod(beat, 0.125);
    double hiss = 2 * chance(at, 1) - 1;
    double kick = sin(2 * M_PI * (48 * beat + 4 * (1 - exp(-30 * beat)))) * exp(-9 * beat);
    double drums =
        0.4 * kick + hiss * (0.02 + 0.08 * exp(-40 * half) + (at / BEAT % 2 ? 0.2 * exp(-16 * beat) : 0));
    return (float)(drums + 0.18 * pluck(half, chord[0], 7) +
                   0.12 * pluck(quarter, 36 + chord[4 * at / BEAT % 4], 16));
}
