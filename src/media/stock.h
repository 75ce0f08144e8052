/* Shadertoy's stock pictures, cubemaps and volumes, and generated stand-ins for them.
 *
 * A stand-in has the size and the kind of the original, and is the same on every run. The stand-ins for
 * video and music are in playback.h. */
#ifndef SHOAL_MEDIA_STOCK_H
#define SHOAL_MEDIA_STOCK_H

#include "media/picture.h"

typedef struct {
    const char *name; /* such as "rgba-noise-medium" */
    const char *api_id, *browser_id;
    const char *file_prefix; /* the first eight digits of the site's file name */
    TextureKind kind;
    uint32_t width, height;
    bool red_only; /* pass the real file through picture_keep_red; the stand-in is so already */
} StockMedium;

/* Finds a medium by its path in a project, or else by either spelling of its id or by its name. Either
 * argument may be NULL. Returns NULL for anything unknown. */
const StockMedium *stock_find(const char *id, const char *path);

/* Something of the right kind, for a medium that stock_find does not know. */
const StockMedium *stock_fallback(TextureKind kind);

/* The media in turn, then NULL. */
const StockMedium *stock_at(size_t index);

/* Gives TEXELS_RGBA8, laid out as picture_read would give the real file. `face` matters only for a
 * cubemap: 0 to 5 for +X -X +Y -Y +Z -Z, each with its first row at t = 0, as OpenGL takes it unflipped. */
bool stock_generate(const StockMedium *medium, uint32_t face, Picture *picture, ShoalError *error);

#endif
