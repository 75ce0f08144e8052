/* A monospaced stroke font for ASCII and the accented letters of Latin-1.
 *
 * Glyphs stand on a grid with y up: x runs from 0 to 6, descenders reach 0, the baseline is at 3, small
 * letters reach 9 and capitals 12. */
#ifndef SHOAL_MEDIA_GLYPHS_H
#define SHOAL_MEDIA_GLYPHS_H

#include <stdint.h>

enum { GLYPH_CENTRE_X = 3, GLYPH_CENTRE_Y = 7, GLYPH_MAX_SEGMENTS = 64 };

typedef struct {
    float x, y;
} GlyphPoint;

typedef struct {
    uint32_t count;
    struct {
        GlyphPoint from, step;
        float inverse_square; /* of the step's length; 0 for a dot */
    } segments[GLYPH_MAX_SEGMENTS];
} Glyph;

/* A character that the font lacks is a box; blanks and control characters have no strokes. */
void glyph_outline(uint32_t code, Glyph *glyph);

/* From the nearest point on a stroke to `point`. Far, when there are no strokes. */
GlyphPoint glyph_offset(const Glyph *glyph, GlyphPoint point);

/* How much of the pixel centred on `point` the strokes cover, from 0 to 1. A stroke reaches `radius` to each
 * side, and `unit` is the pixels in one step of the grid. */
float glyph_coverage(const Glyph *glyph, GlyphPoint point, float radius, float unit);

#endif
