/* The stand-in for the font texture: 16 by 16 cells in the order of Latin-1. Red is coverage, green and blue
 * the direction away from the nearest stroke, and alpha the distance in cells, plus a half. */
#include "media/glyphs.h"
#include "media/stand_in/stand_in.h"

bool generate_font(Picture *picture, const Recipe *recipe)
{
    (void)recipe;
    const uint32_t cell = picture->width / 16;
    const float unit = 0.058f * (float)cell, radius = 0.04f * (float)cell; /* in pixels */
    for (uint32_t code = 0; code < 256; code++) {
        Glyph glyph;
        glyph_outline(code, &glyph);
        for (uint32_t row = 0; row < cell; row++) {
            uint8_t *texel = (uint8_t *)picture->texels +
                             4 * ((code / 16 * cell + row) * picture->width + code % 16 * cell);
            for (uint32_t column = 0; column < cell; column++, texel += 4) {
                GlyphPoint away = glyph_offset(
                    &glyph, (GlyphPoint){GLYPH_CENTRE_X + ((float)column + 0.5f - 0.5f * (float)cell) / unit,
                                         GLYPH_CENTRE_Y - ((float)row + 0.5f - 0.5f * (float)cell) / unit});
                float length = sqrtf(away.x * away.x + away.y * away.y) + 1e-6f,
                      distance = length * unit - radius;
                store_color(texel, (Color){0.5f - distance, 0.5f + 0.5f * away.x / length,
                                           0.5f - 0.5f * away.y / length});
                texel[3] = (uint8_t)(255 * saturate(0.5f + distance / (float)cell) + 0.5f);
            }
        }
    }
    return true;
}
