/* The generators behind the stand-ins for stock media. None of them copies an original. */
#ifndef SHOAL_MEDIA_STAND_IN_STAND_IN_H
#define SHOAL_MEDIA_STAND_IN_STAND_IN_H

#include "media/picture.h"
#include "media/stand_in/paint.h"

/* On a surface, x runs right and y down, from 0 to 1. In a sky, this is a unit direction with y up. */
typedef struct {
    float x, y, z;
} Spot;

typedef Color Painter(const Clouds *clouds, Spot at);

typedef struct {
    Painter *paint;
    uint32_t seed, face;
} Recipe;

/* Fills a zeroed TEXELS_RGBA8 picture. Fails only for lack of memory. */
typedef bool Generator(Picture *picture, const Recipe *recipe);

Generator generate_white_noise, generate_paired_noise, generate_blue_noise, generate_bayer, generate_font;
Generator generate_sprites, generate_surface, generate_sky, generate_blurred_sky;

Painter paint_street, paint_pebbles, paint_rust, paint_masonry, paint_wood, paint_lichen, paint_stars;
Painter paint_stone, paint_marble, paint_ripples, paint_bark, paint_earth, paint_leather, paint_granite;
Painter paint_forest, paint_courtyard, paint_colonnade;

typedef enum { CLIP_LANDSCAPE, CLIP_GREEN_SCREEN } ClipScene;

ClipScene clip_scene_for(const char *stock_id);

/* `phase` runs from 0 to 1, where the clip loops without a jump. */
void clip_paint(Picture *picture, ClipScene scene, float phase);

/* An endless tune at SHOAL_SAMPLE_RATE, within -1 to 1. */
float music_sample(int64_t index);

#endif
