/* Lettering on a picture, in the stroke font. */
#include "base/encoding.h"
#include "media/glyphs.h"
#include "shoal.h"

#include <math.h>

/* A character's cell, in the font's units. */
enum { CELL_WIDTH = 9, CELL_HEIGHT = 18, TAB_WIDTH = 4 };

typedef struct {
    uint8_t *pixels;
    uint32_t width, height;
    uint32_t cell_width, cell_height;
} Page;

static void draw_character(const Page *page, uint32_t code, uint32_t left, uint32_t top)
{
    Glyph glyph;
    glyph_outline(code, &glyph);
    float unit = (float)page->cell_height / CELL_HEIGHT;
    for (uint32_t y = 0; y < page->cell_height && top + y < page->height; y++)
        for (uint32_t x = 0; x < page->cell_width && left + x < page->width; x++) {
            GlyphPoint at = {((float)x + 0.5f) / unit - 1.5f, 15.5f - ((float)y + 0.5f) / unit};
            float coverage = glyph_coverage(&glyph, at, 0.62f, unit);
            uint8_t *pixel = page->pixels + 4 * ((size_t)(top + y) * page->width + left + x);
            for (int i = 0; i < 4; i++)
                pixel[i] = (uint8_t)lrintf((float)pixel[i] + coverage * (float)(255 - pixel[i]));
        }
}

uint32_t shoal_draw_text(void *pixels, uint32_t width, uint32_t height, const char *text,
                         uint32_t line_height)
{
    line_height = line_height < 2 ? 2 : line_height > SHOAL_MAX_SIZE ? SHOAL_MAX_SIZE : line_height;
    Page page = {pixels, width, height, line_height * CELL_WIDTH / CELL_HEIGHT, line_height};
    uint32_t margin = page.cell_width,
             columns = width / page.cell_width > 3 ? width / page.cell_width - 2 : 1;
    uint32_t column = 0, top = margin;
    for (size_t size; *text && top < height; text += size) {
        uint32_t code = encoding_character(text, &size);
        if (code == '\n' || column >= columns) {
            column = 0;
            top += line_height;
        }
        if (code == '\n')
            continue;
        draw_character(&page, code, margin + column * page.cell_width, top);
        /* East Asian characters take two columns, as on a terminal. */
        column += code == '\t' ? TAB_WIDTH - column % TAB_WIDTH : code >= 0x3000 ? 2 : 1;
    }
    uint32_t used = top + (column ? line_height : 0) + margin;
    return used < height ? used : height;
}
