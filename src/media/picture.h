/* Pictures and volumes in memory, and reading them from files.
 *
 * A file's format is told by its content, never by its name. Values are the file's own: there is no gamma,
 * colour management or premultiplication. Sizes are checked before any memory is set aside. */
#ifndef SHOAL_MEDIA_PICTURE_H
#define SHOAL_MEDIA_PICTURE_H

#include "ir/texture.h"
#include "shoal.h"

enum {
    PICTURE_MAX_SIDE = 32768,
    PICTURE_MAX_MIB = 1024 /* decoded: 16384 x 16384 in bytes, or 8192 x 8192 in floats */
};

/* Tightly packed RGBA, the file's first row (a picture's top) first, then slice after slice. Files with
 * 8 bits a sample or fewer give TEXELS_RGBA8 and all others TEXELS_RGBA32F. Grey fills red, green and blue,
 * except in a volume, where missing channels read (0, 0, 0, 1). */
typedef struct {
    uint32_t width, height, depth; /* depth is 1 except in a volume */
    TexelFormat format;
    void *texels; /* from malloc */
} Picture;

typedef enum { MEDIA_PICTURE, MEDIA_VOLUME, MEDIA_VIDEO, MEDIA_AUDIO } MediaKind;

/* Says which of picture_read, video_open and audio_open suits a file. */
bool media_identify(const char *path, MediaKind *kind, ShoalError *error);

/* Fails for a file, such as a playlist, that might lead ffmpeg to other files. It opens none of them. */
bool media_check_self_contained(const char *path, ShoalError *error);

/* Reads a picture or a volume. On failure, `picture` is left zeroed. */
bool picture_read(const char *path, Picture *picture, ShoalError *error);

size_t picture_texel_count(const Picture *picture);

/* One of its values, of which each texel has four, as a shader reads it: a byte of 255 is 1. */
static inline float picture_value(const Picture *picture, size_t index)
{
    return picture->format == TEXELS_RGBA8 ? (float)((const uint8_t *)picture->texels)[index] / 255
                                           : ((const float *)picture->texels)[index];
}

/* Gives zeroed texels to a picture whose size and format are set. `path` is blamed, and may be NULL. */
bool picture_allocate(Picture *picture, const char *path, ShoalError *error);

/* Turns each texel into (red, 0, 0, 1), which is how a one-channel texture samples. */
void picture_keep_red(Picture *picture);

/* Rounds `count` floats to bytes in place, as a shader's colour is rounded. */
void picture_floats_to_bytes(void *values, size_t count);

/* Leaves the picture zeroed. */
void picture_free(Picture *picture);

#endif
