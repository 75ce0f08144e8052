/* Stand-ins for the photographs: materials that tile, with detail at every scale, and one street. */
#include "media/stand_in/stand_in.h"

#include <stdlib.h>

bool generate_surface(Picture *picture, const Recipe *recipe)
{
    Clouds *clouds = clouds_create(recipe->seed);
    if (!clouds)
        return false;
    uint8_t *texel = picture->texels;
    for (uint32_t y = 0; y < picture->height; y++)
        for (uint32_t x = 0; x < picture->width; x++, texel += 4)
            store_color(texel, recipe->paint(clouds, (Spot){((float)x + 0.5f) / (float)picture->width,
                                                            ((float)y + 0.5f) / (float)picture->height, 0}));
    free(clouds);
    return true;
}

/* A brightness about 1 that varies from pixel to pixel. The slant hides the repeats. */
static float grain(const Clouds *clouds, float x, float y, float strength)
{
    return 1 + strength * (clouds_at(clouds, 5 * x + 2 * y, 5 * y - 2 * x) - 0.5f);
}

Color paint_stone(const Clouds *clouds, Spot at)
{
    float height = clouds_at(clouds, at.x, at.y),
          slope = height - clouds_at(clouds, at.x + 0.004f, at.y + 0.004f);
    Color color = blend(rgb(0x4a4239), rgb(0xb0a28c), ramp(0.1f, 0.9f, height));
    return shade(color, grain(clouds, at.x, at.y, 0.7f) + 2.5f * slope);
}

Color paint_marble(const Clouds *clouds, Spot at)
{
    float swirl = clouds_at(clouds, at.x, at.y),
          vein = fabsf(fraction(2 * at.x + 3 * at.y + 1.6f * swirl) - 0.5f);
    Color color = blend(rgb(0x8d99a3), rgb(0xe2ded4), ramp(0.2f, 0.7f, swirl));
    return shade(blend(rgb(0x3a444f), color, ramp(-0.08f, 0.2f, vein)), grain(clouds, at.x, at.y, 0.2f));
}

Color paint_ripples(const Clouds *clouds, Spot at)
{
    float swirl = clouds_at(clouds, at.x, at.y),
          wave = 2 * fabsf(fraction(14 * at.y + 2 * at.x + 2.5f * swirl) - 0.5f);
    Color color = blend(rgb(0x1f4a56), rgb(0xc9b98a), ramp(0, 1.5f, 0.6f * wave + swirl));
    return shade(color, grain(clouds, at.x, at.y, 0.5f));
}

Color paint_wood(const Clouds *clouds, Spot at)
{
    float ring = fraction(18 * at.y + 1.5f * clouds_at(clouds, at.x, 2 * at.y));
    float fibre = clouds_at(clouds, at.x, 24 * at.y);
    Color color = blend(rgb(0xa8713c), rgb(0x5c3418), 0.7f * ramp(0.2f, 0.85f, ring) * ramp(1, 0.85f, ring));
    return shade(color, 0.55f + 0.9f * fibre);
}

Color paint_bark(const Clouds *clouds, Spot at)
{
    float ridge = fabsf(clouds_at(clouds, 4 * at.x, at.y) - 0.5f);
    Color color = blend(rgb(0x6f5a42), rgb(0x8a8d68), ramp(0.45f, 0.8f, clouds_at(clouds, at.y, at.x)));
    return shade(color, (0.3f + 0.85f * ramp(-0.03f, 0.16f, ridge)) * grain(clouds, at.x, at.y, 0.8f));
}

Color paint_earth(const Clouds *clouds, Spot at)
{
    float patch = clouds_at(clouds, at.x, at.y), crack = fabsf(clouds_at(clouds, 2 * at.y, 2 * at.x) - 0.5f);
    Color color = blend(rgb(0x5b3520), rgb(0xc79a63), ramp(0.15f, 0.85f, patch));
    return shade(color, (0.55f + 0.45f * ramp(0, 0.05f, crack)) * grain(clouds, at.x, at.y, 0.9f));
}

Color paint_leather(const Clouds *clouds, Spot at)
{
    float wear = clouds_at(clouds, at.x, at.y);
    Cell cell = cell_at(clouds, at.x + 0.02f * wear, at.y - 0.02f * wear, 32);
    Color color = blend(rgb(0x5e3c26), rgb(0xb08556), saturate(wear + 0.3f * (cell.value - 0.5f)));
    return shade(color, (0.5f + 0.6f * ramp(-0.05f, 0.3f, cell.gap)) * grain(clouds, at.x, at.y, 0.4f));
}

Color paint_granite(const Clouds *clouds, Spot at)
{
    float rough = grain(clouds, at.x, at.y, 1), patch = clouds_at(clouds, at.x, at.y);
    float mineral = cell_at(clouds, at.x + 0.03f * rough, at.y + 0.06f * patch, 64).value;
    Color color = blend(rgb(0x8b7465), rgb(0xc6b9a8), saturate(patch + mineral - 0.5f));
    return shade(mineral > 0.85f ? rgb(0x3a3532) : color, 0.4f + 0.6f * rough);
}

Color paint_lichen(const Clouds *clouds, Spot at)
{
    float rough = grain(clouds, at.x, at.y, 1), growth = clouds_at(clouds, at.x, at.y) + 0.45f * (rough - 1);
    Color crust = blend(rgb(0xc2c7a2), rgb(0x6f7f38), ramp(0.52f, 0.75f, growth));
    return shade(blend(rgb(0x55524c), crust, ramp(0.48f, 0.54f, growth)), grain(clouds, at.y, at.x, 0.9f));
}

Color paint_rust(const Clouds *clouds, Spot at)
{
    float rough = grain(clouds, at.x, at.y, 1), decay = clouds_at(clouds, at.x, at.y) + 0.3f * (rough - 1);
    Color metal = shade(rgb(0x7d8083), 0.75f + 0.5f * clouds_at(clouds, 9 * at.x, at.y));
    Color rust = shade(blend(rgb(0xa85c28), rgb(0x47240f), ramp(0.45f, 0.8f, decay)), rough);
    return blend(metal, rust, ramp(0.33f, 0.5f, decay));
}

Color paint_masonry(const Clouds *clouds, Spot at)
{
    float wear = clouds_at(clouds, 2 * at.x, 2 * at.y) - 0.5f;
    int32_t course = whole(6 * at.y);
    float along = 4 * at.x + chance(course, 1), up = fraction(6 * at.y);
    float inset =
        fminf((0.5f - fabsf(fraction(along) - 0.5f)) / 4, (0.5f - fabsf(up - 0.5f)) / 6) + 0.015f * wear;
    Color stone = blend(rgb(0x7a6a57), rgb(0xb5a68e), chance(4 * course + whole(along) % 4, 2));
    stone = shade(stone, 0.7f + 0.3f * ramp(0, 0.025f, inset) + 0.6f * wear + 0.15f * (0.5f - up));
    return shade(blend(rgb(0x302a24), stone, ramp(0.001f, 0.008f, inset)), grain(clouds, at.x, at.y, 0.5f));
}

Color paint_pebbles(const Clouds *clouds, Spot at)
{
    Cell cell = cell_at(clouds, at.x, at.y, 16);
    float dome = sqrtf(saturate(1 - 1.7f * cell.nearest * cell.nearest)) * sqrtf(ramp(0, 0.4f, cell.gap));
    return shade(rgb(0xffffff),
                 (0.06f + dome * (0.4f + 0.45f * cell.value)) * grain(clouds, at.x, at.y, 0.25f));
}

Color paint_stars(const Clouds *clouds, Spot at)
{
    Cell faint = cell_at(clouds, at.x, at.y, 64), bright = cell_at(clouds, at.y, at.x, 8);
    float light = faint.value * faint.value * faint.value * ramp(0.17f, 0, faint.nearest) +
                  bright.value / (1 + 2500 * bright.nearest * bright.nearest) * 1.5f;
    Color sky = blend(rgb(0x020308), rgb(0x242040), ramp(0.35f, 0.95f, clouds_at(clouds, at.x, at.y)));
    return blend(sky, blend(rgb(0xffe9cc), rgb(0xcfe0ff), fraction(9 * faint.value)), saturate(light));
}

/* 1 inside a rectangle, with an edge one pixel soft. */
static float inside(Spot at, float left, float top, float right, float bottom)
{
    float inset = fminf(fminf(at.x - left, right - at.x), fminf(at.y - top, bottom - at.y));
    return saturate(0.5f + 512 * inset);
}

static Color street_houses(const Clouds *clouds, Spot at, Color sky)
{
    static const uint32_t walls[] = {0x9a5f45, 0xcfc2a6, 0x7c6f68, 0xb98f62, 0xddd8cb};
    int32_t house = whole(5 * at.x);
    float roof = 0.2f + 0.2f * chance(house, 3), across = fraction(5 * at.x);
    if (at.y < roof)
        return blend(sky, rgb(0x3d4149),
                     saturate(512 * (at.y - roof + 0.05f * ramp(0.5f, 0.2f, fabsf(across - 0.5f)))));
    Spot pane = {fraction(3 * across) / 15, 0.1f * fraction((at.y - roof) / 0.1f), 0};
    Color wall = shade(rgb(walls[house % 5]),
                       grain(clouds, at.x, at.y, 0.4f) * (0.75f + 0.25f * ramp(0, 0.12f, across)));
    wall = blend(wall, rgb(0xeeeae0), inside(pane, 0.014f, 0.02f, 0.053f, 0.085f));
    Color glass =
        blend(rgb(0x1c242e), rgb(0x7f9bb5), ramp(0.4f, 0.8f, clouds_at(clouds, 3 * at.x, 3 * at.y)));
    return blend(wall, glass, inside(pane, 0.018f, 0.024f, 0.049f, 0.08f));
}

static Color street_bus(Spot at, Color color)
{
    color = shade(color, 1 - 0.6f * ramp(1, 0.6f, hypotf((at.x - 0.58f) / 0.3f, (at.y - 0.87f) / 0.03f)));
    color = blend(color, shade(rgb(0xc8201c), 1.9f - 1.3f * at.y), inside(at, 0.34f, 0.58f, 0.82f, 0.84f));
    float decks = inside(at, 0.35f, 0.605f, 0.81f, 0.66f) + inside(at, 0.35f, 0.715f, 0.81f, 0.775f);
    color = blend(color, rgb(0x27323c),
                  decks * ramp(0.46f, 0.42f, fabsf(fraction((at.x - 0.35f) / 0.0767f) - 0.5f)));
    float wheel = hypotf(fabsf(at.x - 0.58f) - 0.15f, at.y - 0.84f);
    return blend(color, wheel < 0.015f ? rgb(0x9a9a9a) : rgb(0x141414), ramp(0.036f, 0.033f, wheel));
}

Color paint_street(const Clouds *clouds, Spot at)
{
    Color sky = blend(blend(rgb(0x5f92cf), rgb(0xc3d6e8), saturate(2.5f * at.y)), rgb(0xf8f8f6),
                      ramp(0.45f, 0.75f, clouds_at(clouds, 0.6f * at.x, 1.5f * at.y)));
    Color road = blend(rgb(0x9b968d), rgb(0x4c4d52), ramp(0.8f, 0.805f, at.y));
    road = blend(road, rgb(0xe5e2d6),
                 inside(at, 0, 0.93f, 1, 0.942f) * ramp(0.32f, 0.3f, fabsf(fraction(5 * at.x) - 0.5f)));
    return street_bus(at, at.y < 0.76f ? street_houses(clouds, at, sky)
                                       : shade(road, grain(clouds, at.x, at.y, 0.4f)));
}

/* Six frames of a swimming fish, each 40 pixels wide, on a transparent ground. */
bool generate_sprites(Picture *picture, const Recipe *recipe)
{
    (void)recipe;
    enum { FRAME_WIDTH = 40, FRAMES = 6 };
    for (uint32_t row = 0; row < picture->height; row++)
        for (uint32_t column = 0; column < FRAMES * FRAME_WIDTH; column++) {
            uint32_t frame = column / FRAME_WIDTH;
            float x = (float)(column % FRAME_WIDTH) - 23;
            float y = (float)row - 16 +
                      2.5f * ramp(6, -20, x) * sinf(2 * (float)M_PI * (float)frame / FRAMES + 0.15f * x);
            float outside = fminf(8 * (hypotf(x / 13, y / 8) - 1), fmaxf(fabsf(y) + 0.8f * (x + 9), -19 - x));
            Color color = fraction(x / 9 + 0.4f) < 0.3f ? rgb(0xfff4e0) : rgb(0xff8a2a);
            if (outside < 0)
                store_color((uint8_t *)picture->texels + 4 * (row * picture->width + column),
                            outside > -1.1f || hypotf(x - 8, y + 2) < 1.5f ? rgb(0x1a1a22) : color);
        }
    return true;
}
