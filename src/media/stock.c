#include "media/stock.h"

#include "base/error.h"
#include "base/prefix.h"
#include "media/stand_in/stand_in.h"
#include "os/file.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    StockMedium medium; /* first, so that a pointer to it leads here */
    Generator *generate;
    Painter *paint;
} Entry;

#define PICTURE(size) TEXTURE_2D, size, size, false
#define RED_PICTURE(size) TEXTURE_2D, size, size, true
#define CUBE(size) TEXTURE_CUBE, size, size, false

static const Entry entries[] = {
    {{"rgba-noise-medium", "30", "Xsf3zn", "f735bee5", PICTURE(256)}, generate_paired_noise, NULL},
    {{"rgba-noise-small", "16", "XdXGzn", "3083c722", PICTURE(64)}, generate_white_noise, NULL},
    {{"grey-noise-medium", "17", "4dXGzn", "0c7bf5fe", RED_PICTURE(256)}, generate_white_noise, NULL},
    {{"grey-noise-small", "15", "4sf3Rn", "0a405623", RED_PICTURE(64)}, generate_white_noise, NULL},
    {{"blue-noise", "14854", "XsBSR3", "cb49c003", PICTURE(1024)}, generate_blue_noise, NULL},
    {{"bayer", "28", "Xdf3zn", "85a6d686", RED_PICTURE(8)}, generate_bayer, NULL},
    {{"font", "49", "4dXGzr", "08b42b43", PICTURE(1024)}, generate_font, NULL},
    {{"nyancat", "14", "Xsf3Rn", "cbcbb5a6", TEXTURE_2D, 256, 32, false}, generate_sprites, NULL},
    {{"london", "5", "4dfGRn", "8de3a392", PICTURE(512)}, generate_surface, paint_street},
    {{"pebbles", "47", "4sf3Rr", "ad56fba9", RED_PICTURE(512)}, generate_surface, paint_pebbles},
    {{"rusty-metal", "3", "4sXGRn", "95b90082", PICTURE(512)}, generate_surface, paint_rust},
    {{"rock-tiles", "1", "4dXGRn", "10eb4fe0", PICTURE(512)}, generate_surface, paint_masonry},
    {{"wood", "6", "XsfGRn", "1f7dca9c", PICTURE(1024)}, generate_surface, paint_wood},
    {{"lichen", "7", "4sfGRn", "fb918796", PICTURE(1024)}, generate_surface, paint_lichen},
    {{"stars", "4", "XdfGRn", "e6e5631c", PICTURE(512)}, generate_surface, paint_stars},
    {{"abstract-1", "8", "XdX3Rn", "52d2a8f5", PICTURE(1024)}, generate_surface, paint_stone},
    {{"abstract-2", "9", "4dX3Rn", "bd646477", PICTURE(512)}, generate_surface, paint_marble},
    {{"abstract-3", "48", "XdXGzr", "8979352a", PICTURE(1024)}, generate_surface, paint_ripples},
    {{"organic-1", "2", "XsXGRn", "cd4c518b", PICTURE(1024)}, generate_surface, paint_bark},
    {{"organic-2", "10", "XsX3Rn", "92d7758c", PICTURE(1024)}, generate_surface, paint_earth},
    {{"organic-3", "46", "Xsf3Rr", "79520a3d", PICTURE(1024)}, generate_surface, paint_leather},
    {{"organic-4", "45", "4df3Rr", "3871e838", PICTURE(1024)}, generate_surface, paint_granite},
    {{"forest", "26", "XsX3zn", "94284d43", CUBE(256)}, generate_sky, paint_forest},
    {{"uffizi", "22", "XsfGzn", "585f9546", CUBE(512)}, generate_sky, paint_courtyard},
    {{"st-peters", "24", "XdX3zn", "488bd403", CUBE(256)}, generate_sky, paint_colonnade},
    {{"forest-blurred", "27", "4sX3zn", "0681c014", CUBE(64)}, generate_blurred_sky, paint_forest},
    {{"uffizi-blurred", "23", "4sfGzn", "793a1056", CUBE(64)}, generate_blurred_sky, paint_courtyard},
    {{"st-peters-blurred", "25", "4dX3zn", "550a8cce", CUBE(64)}, generate_blurred_sky, paint_colonnade},
    {{"grey-noise-volume", "39", "4sfGRr", "27012b4e", TEXTURE_3D, 32, 32, true}, generate_white_noise, NULL},
    {{"rgba-noise-volume", "40", "XdX3Rr", "aea6b99d", TEXTURE_3D, 32, 32, false},
     generate_white_noise,
     NULL},
};

const StockMedium *stock_at(size_t index)
{
    return index < COUNT_OF(entries) ? &entries[index].medium : NULL;
}

const StockMedium *stock_find(const char *id, const char *path)
{
    const StockMedium *medium;
    for (size_t i = 0; path && (medium = stock_at(i)); i++)
        if (starts_with(path_name(path), medium->file_prefix))
            return medium;
    for (size_t i = 0; id && (medium = stock_at(i)); i++)
        if (strcmp(id, medium->api_id) == 0 || strcmp(id, medium->browser_id) == 0 ||
            strcmp(id, medium->name) == 0)
            return medium;
    return NULL;
}

const StockMedium *stock_fallback(TextureKind kind)
{
    return stock_find(kind == TEXTURE_CUBE ? "forest"
                      : kind == TEXTURE_3D ? "rgba-noise-volume"
                                           : "london",
                      NULL);
}

bool stock_generate(const StockMedium *medium, uint32_t face, Picture *picture, ShoalError *error)
{
    const Entry *entry = (const Entry *)medium;
    *picture = (Picture){medium->width, medium->height, medium->kind == TEXTURE_3D ? medium->width : 1,
                         TEXELS_RGBA8, NULL};
    if (!picture_allocate(picture, NULL, error))
        return false;
    if (!entry->generate(picture,
                         &(Recipe){entry->paint, (uint32_t)strtoul(medium->api_id, NULL, 10), face})) {
        picture_free(picture);
        return fail_memory(error);
    }
    if (medium->red_only)
        picture_keep_red(picture);
    return true;
}
