#include "media/formats/orientation.h"

#include <string.h>

static bool is_tiff(const uint8_t *bytes, size_t size)
{
    return size >= 8 && (memcmp(bytes, "II*\0", 4) == 0 || memcmp(bytes, "MM\0*", 4) == 0);
}

static bool is_png(const uint8_t *bytes, size_t size)
{
    return size >= 8 && memcmp(bytes, "\x89PNG", 4) == 0;
}

static bool is_webp(const uint8_t *bytes, size_t size)
{
    return size >= 12 && memcmp(bytes, "RIFF", 4) == 0 && memcmp(bytes + 8, "WEBP", 4) == 0;
}

/* Tag 0x112 of the first directory, which runs from 1 to 8; 0 when there is none. */
static uint64_t orientation_tag(const uint8_t *tiff, size_t size)
{
    enum { TYPE_LONG = 4 };
    bool big = tiff[0] == 'M';
    size_t directory = load_integer(tiff + 4, 4, big);
    if (directory > size - 2)
        return 0;
    size_t entry = directory + 2;
    for (size_t left = load_integer(tiff + directory, 2, big); left && entry + 12 <= size;
         left--, entry += 12)
        if (load_integer(tiff + entry, 2, big) == 0x112)
            return load_integer(tiff + entry + 8, load_integer(tiff + entry + 2, 2, big) == TYPE_LONG ? 4 : 2,
                                big);
    return 0;
}

Orientation exif_orientation(const uint8_t *bytes, size_t size)
{
    size_t prefix = size >= 6 && memcmp(bytes, "Exif\0", 6) == 0 ? 6 : 0;
    uint64_t tag =
        is_tiff(bytes + prefix, size - prefix) ? orientation_tag(bytes + prefix, size - prefix) : 0;
    if (tag < 1 || tag > 8)
        return (Orientation){0};
    return (Orientation){tag >= 5, tag % 4 >= 2, (tag - 1) % 4 >= 2};
}

/* A PNG chunk is a length, a name, data and a checksum. A WebP chunk is a name, a length and padded data. */
static Orientation chunk_orientation(const EncodedPicture *file, bool png)
{
    for (size_t at = png ? 8 : 12; at + 8 <= file->size;) {
        const uint8_t *chunk = file->bytes + at;
        size_t length = load_integer(chunk + (png ? 0 : 4), 4, png);
        if (length > file->size - at - 8)
            break;
        if (memcmp(chunk + (png ? 4 : 0), png ? "eXIf" : "EXIF", 4) == 0)
            return exif_orientation(chunk + 8, length);
        at += 8 + length + (png ? 4 : length % 2);
    }
    return (Orientation){0};
}

bool may_state_orientation(const uint8_t *start, size_t size)
{
    return is_png(start, size) || is_webp(start, size) || is_tiff(start, size) || heif_name(start, size);
}

bool file_orientation(const EncodedPicture *file, Orientation *orientation, ShoalError *error)
{
    if (heif_name(file->bytes, file->size))
        return heif_orientation(file, orientation, error);
    bool png = is_png(file->bytes, file->size);
    *orientation = png || is_webp(file->bytes, file->size) ? chunk_orientation(file, png)
                                                           : exif_orientation(file->bytes, file->size);
    return true;
}

bool picture_turn(Picture *picture, Orientation orientation, const char *path, ShoalError *error)
{
    if (!orientation.transpose && !orientation.mirror_x && !orientation.mirror_y)
        return true;
    Picture stored = *picture;
    *picture = (Picture){orientation.transpose ? stored.height : stored.width,
                         orientation.transpose ? stored.width : stored.height, 1, stored.format, NULL};
    bool ok = picture_allocate(picture, path, error);
    size_t size = texel_size(stored.format);
    const uint8_t *texel = stored.texels;
    for (size_t y = 0; ok && y < stored.height; y++)
        for (size_t x = 0; x < stored.width; x++, texel += size) {
            size_t across = orientation.transpose ? y : x, down = orientation.transpose ? x : y;
            across = orientation.mirror_x ? picture->width - 1 - across : across;
            down = orientation.mirror_y ? picture->height - 1 - down : down;
            memcpy((uint8_t *)picture->texels + size * (down * picture->width + across), texel, size);
        }
    picture_free(&stored);
    if (!ok)
        picture_free(picture);
    return ok;
}
