/* Tells whole PNG or JPEG files laid end to end, as from ffmpeg's image2pipe, from one picture that carries
 * more data after its end. */
#include "media/formats/formats.h"

#include <ctype.h>
#include <string.h>

enum { JPEG_END = 0xd9, JPEG_APP1 = 0xe1, JPEG_APP2 = 0xe2 };

typedef struct {
    size_t end;    /* 0 if there is no whole file */
    uint64_t size; /* its height and width together */
    bool has_metadata, lists_parts;
} Jpeg;

static bool has_at(const EncodedPicture *file, size_t at, const char *text)
{
    return at + strlen(text) <= file->size && memcmp(file->bytes + at, text, strlen(text)) == 0;
}

static size_t skip_padding(const EncodedPicture *file, size_t at)
{
    while (at < file->size && (!file->bytes[at] || isspace(file->bytes[at])))
        at++;
    return at;
}

static bool has_second_png(const EncodedPicture *file)
{
    enum { SIGNATURE_BYTES = 8, BYTES_AROUND_CHUNK = 12 };
    for (size_t at = SIGNATURE_BYTES; at + BYTES_AROUND_CHUNK <= file->size;) {
        if (has_at(file, at + 4, "IEND"))
            return has_at(file, skip_padding(file, at + BYTES_AROUND_CHUNK), "\x89PNG");
        at += BYTES_AROUND_CHUNK + load_integer(file->bytes + at, 4, true);
    }
    return false;
}

/* Segments are skipped by their lengths, since one may hold a thumbnail, which is a whole file too. */
static Jpeg scan_jpeg(const EncodedPicture *file, size_t start)
{
    Jpeg jpeg = {0};
    start = skip_padding(file, start);
    if (!has_at(file, start, "\xff\xd8\xff"))
        return jpeg;
    for (size_t at = start + 2; !jpeg.end && at + 2 <= file->size;) {
        uint8_t marker = file->bytes[at] == 0xff ? file->bytes[at + 1] : 0;
        bool has_length = marker >= 0xc0 && marker != 0xff && (marker < 0xd0 || marker > JPEG_END);
        jpeg.end = marker == JPEG_END ? at + 2 : 0;
        if (!has_length || at + 9 > file->size) {
            at++;
            continue;
        }
        if (marker <= 0xc3) /* the start of a frame */
            jpeg.size = load_integer(file->bytes + at + 5, 4, true);
        jpeg.has_metadata |= marker == JPEG_APP1;
        jpeg.lists_parts |= marker == JPEG_APP2 && has_at(file, at + 4, "MPF");
        at += 2 + load_integer(file->bytes + at + 2, 2, true);
    }
    return jpeg;
}

/* A camera's photo may end in a preview, a gain map or its own unblurred original. It then lists its parts,
 * or at least has Exif or XMP data, and such a file is taken for frames only if three of one size begin it.
 */
static bool has_second_jpeg(const EncodedPicture *file)
{
    Jpeg first = scan_jpeg(file, 0);
    if (!first.end || first.lists_parts)
        return false;
    Jpeg second = scan_jpeg(file, first.end);
    return second.end && (!first.has_metadata ||
                          (second.size == first.size && scan_jpeg(file, second.end).size == first.size));
}

bool holds_several_pictures(const EncodedPicture *file)
{
    return has_at(file, 0, "\x89PNG") ? has_second_png(file) : has_second_jpeg(file);
}
