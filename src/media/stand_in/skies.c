/* Stand-ins for the cubemaps: ground, something standing round the horizon, and a sky with a sun. */
#include "media/stand_in/stand_in.h"

#include <stdlib.h>

static Spot normalize(Spot v)
{
    float scale = 1 / sqrtf(v.x * v.x + v.y * v.y + v.z * v.z);
    return (Spot){v.x * scale, v.y * scale, v.z * scale};
}

static Spot direction_of(uint32_t face, uint32_t column, uint32_t row, uint32_t size)
{
    float a = (float)(2 * column + 1) / (float)size - 1, b = (float)(2 * row + 1) / (float)size - 1;
    const Spot faces[6] = {{1, -b, -a}, {-1, -b, a}, {a, 1, b}, {a, -1, -b}, {a, -b, 1}, {-a, -b, -1}};
    return normalize(faces[face % 6]);
}

/* A sharp cubemap and its blurred twin share the seed, and so the scene. */
enum { SKY_SEED = 7 };

bool generate_sky(Picture *picture, const Recipe *recipe)
{
    Clouds *clouds = clouds_create(SKY_SEED);
    if (!clouds)
        return false;
    uint8_t *texel = picture->texels;
    for (uint32_t row = 0; row < picture->height; row++)
        for (uint32_t column = 0; column < picture->width; column++, texel += 4)
            store_color(texel,
                        recipe->paint(clouds, direction_of(recipe->face, column, row, picture->width)));
    free(clouds);
    return true;
}

/* Blurring sums lamps that are spread over the whole sphere, each the mean of its patch of the scene. Every
 * face sees the same lamps, so no seam shows. */
enum { LAMP_SIDE = 7, LAMP_COUNT = 6 * LAMP_SIDE * LAMP_SIDE, PATCH_SIDE = 5 };

typedef struct {
    Spot direction;
    Color color;
} Lamp;

static Lamp make_lamp(const Clouds *clouds, Painter *paint, uint32_t index)
{
    uint32_t face = index / LAMP_SIDE / LAMP_SIDE, row = index / LAMP_SIDE % LAMP_SIDE,
             column = index % LAMP_SIDE;
    Lamp lamp = {.direction = direction_of(face, column, row, LAMP_SIDE)};
    for (uint32_t i = 0; i < PATCH_SIDE * PATCH_SIDE; i++) {
        Spot ray = direction_of(face, column * PATCH_SIDE + i % PATCH_SIDE, row * PATCH_SIDE + i / PATCH_SIDE,
                                LAMP_SIDE * PATCH_SIDE);
        lamp.color = blend(lamp.color, paint(clouds, ray), 1 / (float)(i + 1));
    }
    return lamp;
}

static Color gather_light(const Lamp *lamps, Spot ray)
{
    Color mean = {0};
    float total = 0;
    for (const Lamp *lamp = lamps; lamp < lamps + LAMP_COUNT; lamp++) {
        float closeness =
            ray.x * lamp->direction.x + ray.y * lamp->direction.y + ray.z * lamp->direction.z - 0.88f;
        if (closeness > 1e-4f) {
            total += closeness * closeness;
            mean = blend(mean, lamp->color, closeness * closeness / total);
        }
    }
    return mean;
}

bool generate_blurred_sky(Picture *picture, const Recipe *recipe)
{
    Clouds *clouds = clouds_create(SKY_SEED);
    if (!clouds)
        return false;
    Lamp lamps[LAMP_COUNT];
    for (uint32_t i = 0; i < LAMP_COUNT; i++)
        lamps[i] = make_lamp(clouds, recipe->paint, i);
    free(clouds);

    uint8_t *texel = picture->texels;
    for (uint32_t row = 0; row < picture->height; row++)
        for (uint32_t column = 0; column < picture->width; column++, texel += 4)
            store_color(texel, gather_light(lamps, direction_of(recipe->face, column, row, picture->width)));
    return true;
}

static Color open_sky(const Clouds *clouds, Spot at, Color horizon, Color zenith, float cloudiness)
{
    float reach = 0.15f / (fabsf(at.y) + 0.15f), sun = 0.48f * at.x + 0.64f * at.y + 0.6f * at.z;
    Color sky = blend(horizon, zenith, sqrtf(saturate(at.y)));
    sky = blend(sky, rgb(0xf6f4f0),
                ramp(0.9f, 0.45f, 1.5f - cloudiness - clouds_at(clouds, at.x * reach, at.z * reach)));
    return blend(sky, rgb(0xfffcf0), saturate(0.004f / (1.001f - sun)));
}

/* Where the ray meets the ground, one unit below the eye. */
static Spot on_ground(Spot at)
{
    return (Spot){at.x / (0.01f - at.y), at.z / (0.01f - at.y), 0};
}

static Color paving(const Clouds *clouds, Spot at, Color light, Color dark)
{
    Spot ground = on_ground(at);
    float joint = fmaxf(fabsf(fraction(2 * ground.x) - 0.5f), fabsf(fraction(2 * ground.y) - 0.5f));
    Color slab = blend(dark, light,
                       0.5f * chance(whole(2 * ground.x) + 999 * whole(2 * ground.y), 1) +
                           0.5f * clouds_at(clouds, 0.4f * ground.x, 0.4f * ground.y));
    return shade(slab, 1 - 0.5f * ramp(0.45f, 0.49f, joint) * ramp(-0.05f, -0.3f, at.y));
}

/* Where the ray meets a cylinder of radius 1: in turns round it, and in height. */
static Spot on_cylinder(Spot at)
{
    return (Spot){atan2f(at.z, at.x) / (2 * (float)M_PI) + 0.5f, at.y / sqrtf(1.0001f - at.y * at.y), 0};
}

Color paint_forest(const Clouds *clouds, Spot at)
{
    Spot wall = on_cylinder(at), ground = on_ground(at);
    if (wall.y < -0.12f) {
        float growth = clouds_at(clouds, 0.2f * ground.x, 0.2f * ground.y);
        return shade(blend(rgb(0x5d4a2c), rgb(0x55782c), ramp(0.35f, 0.6f, growth)),
                     0.5f + clouds_at(clouds, ground.y, ground.x));
    }
    float leaves = clouds_at(clouds, 9 * wall.x, 1.4f * wall.y);
    Color trees = blend(rgb(0x16260f), rgb(0x7da23e), ramp(0.25f, 0.85f, leaves + 0.2f * wall.y));
    float trunk = fabsf(fraction(29 * wall.x) - 0.2f - 0.6f * chance(whole(29 * wall.x) % 29, 4));
    trees = blend(trees, rgb(0x33261a), ramp(0.1f, 0.07f, trunk) * ramp(0.75f, 0.6f, leaves + wall.y));
    float gap = wall.y - 1.2f * clouds_at(clouds, 3 * wall.x, 0.4f * wall.y);
    return blend(trees, open_sky(clouds, at, rgb(0xcfe0ee), rgb(0x4f86cf), 0.2f), ramp(0, 0.04f, gap));
}

Color paint_courtyard(const Clouds *clouds, Spot at)
{
    /* A yard three times as long as it is wide, with walls 1 from the eye. */
    float to_side = fabsf(at.x), to_end = fabsf(at.z) / 3, scale = 1 / fmaxf(fmaxf(to_side, to_end), 1e-3f);
    float along = scale * (to_side > to_end ? at.z : at.x), height = scale * at.y;
    if (height < -0.25f)
        return paving(clouds, at, rgb(0x8a857c), rgb(0x55524e));
    if (height > 1.25f)
        return open_sky(clouds, at, rgb(0xe4e8ee), rgb(0x9db9de), 0.4f);
    float across = fabsf(fraction(2.5f * along) - 0.5f), storey = fraction(2 * height + 0.5f);
    Color wall = shade(rgb(0xb3a58c), (0.5f + 0.3f * height + 0.4f * clouds_at(clouds, along, height)) *
                                          (storey > 0.92f ? 0.7f : 1));
    return blend(wall, rgb(0x20242b), ramp(0.22f, 0.19f, across) * ramp(0.3f, 0.27f, fabsf(storey - 0.45f)));
}

Color paint_colonnade(const Clouds *clouds, Spot at)
{
    Spot wall = on_cylinder(at);
    if (wall.y < -0.15f)
        return paving(clouds, at, rgb(0x9c7f5c), rgb(0x4d3a2a));
    Color sky = open_sky(clouds, at, rgb(0xffc27d), rgb(0x3f4f86), 0.1f);
    if (wall.y > 0.7f)
        return sky;
    float across = fraction(16 * wall.x) - 0.5f, arch = hypotf(across, 2.5f * fmaxf(wall.y - 0.35f, 0));
    Color stone = shade(rgb(0xa9824f), 0.35f + 0.4f * ramp(0.28f, 0.5f, arch) +
                                           0.5f * clouds_at(clouds, 6 * wall.x, wall.y));
    return blend(wall.y < 0 ? rgb(0x3b3029) : sky, stone, ramp(0.3f, 0.32f, arch));
}
