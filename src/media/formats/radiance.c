/* Reading Radiance's .hdr: lines of text, then pixels of four bytes, three mantissas and their exponent. */
#include "media/formats/orientation.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const EncodedPicture *file;
    size_t position;
    ShoalError *error;
} Reader;

static const uint8_t *take(Reader *reader, size_t size)
{
    if (size > reader->file->size - reader->position) {
        fail_truncated(reader->file, reader->error);
        return NULL;
    }
    reader->position += size;
    return reader->file->bytes + reader->position - size;
}

static bool fail_damaged(const Reader *reader, const char *cause)
{
    return fail_file(reader->error, reader->file->path, "the Radiance file is damaged: %s", cause);
}

enum { LINE_SIZE = 64 };

/* Keeps only the start of a long line. */
static bool take_line(Reader *reader, char line[LINE_SIZE])
{
    size_t length = 0;
    const uint8_t *letter;
    while ((letter = take(reader, 1)) && *letter != '\n')
        if (*letter != '\r' && length < LINE_SIZE - 1)
            line[length++] = (char)*letter;
    line[length] = 0;
    return letter != NULL;
}

/* The last line is usually "-Y 480 +X 640": 480 rows going down, each of 640 pixels going right. */
static bool read_header(Reader *reader, Picture *picture, Orientation *orientation)
{
    char line[LINE_SIZE];
    do {
        if (!take_line(reader, line))
            return false;
        if (strstr(line, "FORMAT=32-bit_rle_xyze") == line)
            return fail_file(of_kind(UNSUPPORTED, reader->error), reader->file->path,
                             "this Radiance picture holds XYZ colours, and shoal reads only RGB ones");
    } while (line[0]);
    if (!take_line(reader, line))
        return false;
    char rows[3], height[10], columns[3], width[10];
    if (sscanf(line, "%2[-+XY] %9[0-9] %2[-+XY] %9[0-9]", rows, height, columns, width) != 4 ||
        rows[1] + columns[1] != 'X' + 'Y')
        return fail_damaged(reader, "it states no size");
    bool transpose = rows[1] == 'X';
    *orientation = (Orientation){transpose, (transpose ? rows : columns)[0] == '-',
                                 (transpose ? columns : rows)[0] == '+'};
    *picture = (Picture){(uint32_t)strtoul(width, NULL, 10), (uint32_t)strtoul(height, NULL, 10), 1,
                         TEXELS_RGBA32F, NULL};
    return true;
}

/* Each of the four bytes in turn, for the whole row. A count above 128 repeats one byte. */
static bool read_planes(Reader *reader, uint8_t *row, size_t width)
{
    for (size_t plane = 0; plane < 4; plane++)
        for (size_t x = 0; x < width;) {
            const uint8_t *code = take(reader, 1), *bytes;
            if (!code)
                return false;
            bool repeats = *code > 128;
            size_t count = repeats ? *code - 128u : *code;
            if (!count || count > width - x)
                return fail_damaged(reader, "a run does not fit its row");
            if (!(bytes = take(reader, repeats ? 1 : count)))
                return false;
            for (size_t i = 0; i < count; i++)
                row[4 * x++ + plane] = bytes[repeats ? 0 : i];
        }
    return true;
}

/* Whole pixels. (1, 1, 1, n) repeats the last one, and several such give the digits of n in base 256. */
static bool read_pixels(Reader *reader, uint8_t *row, size_t width)
{
    for (size_t x = 0, shift = 0; x < width;) {
        const uint8_t *pixel = take(reader, 4);
        if (!pixel)
            return false;
        bool repeats = x && memcmp(pixel, "\1\1\1", 3) == 0;
        size_t count = repeats ? (size_t)pixel[3] << shift : 1;
        if (shift > 16 || count > width - x)
            return fail_damaged(reader, "a run does not fit its row");
        for (; count; count--, x++)
            memcpy(row + 4 * x, repeats ? row + 4 * (x - 1) : pixel, 4);
        shift = repeats ? shift + 8 : 0;
    }
    return true;
}

static bool read_row(Reader *reader, uint8_t *row, size_t width)
{
    const uint8_t *mark = take(reader, 4);
    if (!mark)
        return false;
    if (load_integer(mark, 4, true) == (0x02020000 | width))
        return read_planes(reader, row, width);
    reader->position -= 4;
    return read_pixels(reader, row, width);
}

bool radiance_decode(const EncodedPicture *file, Picture *picture, ShoalError *error)
{
    Reader reader = {file, 0, error};
    Orientation orientation = {0};
    if (!read_header(&reader, picture, &orientation) || !picture_allocate(picture, file->path, error))
        return false;
    for (size_t y = 0, width = picture->width; y < picture->height; y++) {
        /* The bytes lie at the start of the row's floats, so going backward overwrites none unread. */
        uint8_t *row = (uint8_t *)picture->texels + y * width * texel_size(TEXELS_RGBA32F);
        if (!read_row(&reader, row, width))
            return false;
        for (size_t x = width; x-- > 0;) {
            const uint8_t *pixel = row + 4 * x;
            float unit = pixel[3] ? ldexpf(1, pixel[3] - 136) : 0;
            float colour[3] = {unit * (float)pixel[0], unit * (float)pixel[1], unit * (float)pixel[2]};
            picture_store(picture, y * width + x, colour, 3);
        }
    }
    return picture_turn(picture, orientation, file->path, error);
}
