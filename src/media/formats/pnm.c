/* The Netpbm family: grey and colour, as text or binary (P2, P3, P5, P6), and as floats (Pf, PF). */
#include "media/formats/formats.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const EncodedPicture *file;
    size_t position;
    ShoalError *error;
} Scanner;

static bool at_end(const Scanner *scanner)
{
    return scanner->position >= scanner->file->size;
}

static int peek(const Scanner *scanner)
{
    return at_end(scanner) ? 0 : scanner->file->bytes[scanner->position];
}

static void skip_blanks(Scanner *scanner)
{
    for (bool comment = false; !at_end(scanner); scanner->position++) {
        comment = peek(scanner) == '#' || (comment && peek(scanner) != '\n' && peek(scanner) != '\r');
        if (!comment && !isspace(peek(scanner)))
            return;
    }
}

static bool scan_number(Scanner *scanner, uint32_t *number)
{
    skip_blanks(scanner);
    if (at_end(scanner))
        return fail_truncated(scanner->file, scanner->error);
    size_t start = scanner->position;
    uint64_t value = 0;
    for (; isdigit(peek(scanner)) && value <= UINT32_MAX; scanner->position++)
        value = 10 * value + (uint64_t)(peek(scanner) - '0');
    *number = (uint32_t)value;
    return (scanner->position > start && value <= UINT32_MAX) ||
           fail_file(scanner->error, scanner->file->path, "the PPM file is damaged: no number at byte %zu",
                     start);
}

/* The sign of the scale gives the byte order, and the bottom row comes first. */
static bool read_floats(Scanner *scanner, Picture *picture, uint32_t channels)
{
    skip_blanks(scanner);
    bool big_endian = peek(scanner) != '-';
    while (!at_end(scanner) && !isspace(peek(scanner)))
        scanner->position++;
    scanner->position++;
    picture->format = TEXELS_RGBA32F;
    if (!picture_allocate_from(scanner->file, scanner->position, picture, sizeof(float) * channels,
                               scanner->error))
        return false;

    for (size_t y = picture->height; y-- > 0;)
        for (size_t x = 0; x < picture->width; x++) {
            float values[3];
            for (uint32_t i = 0; i < channels; i++, scanner->position += 4)
                values[i] = load_float(scanner->file->bytes + scanner->position, big_endian);
            picture_store(picture, y * picture->width + x, values, channels);
        }
    return true;
}

static bool read_integers(Scanner *scanner, Picture *picture, uint32_t channels, bool text)
{
    uint32_t white = 0;
    if (!scan_number(scanner, &white))
        return false;
    if (white < 1 || white > 65535)
        return fail_file(scanner->error, scanner->file->path, "the PPM file is damaged: its white is %u",
                         white);
    size_t sample_size = white > 255 && !text ? 2 : 1;
    scanner->position++;
    picture->format = 255 % white == 0 ? TEXELS_RGBA8 : TEXELS_RGBA32F;
    if (!picture_allocate_from(scanner->file, scanner->position, picture, sample_size * channels,
                               scanner->error))
        return false;

    /* The usual kind, which a stream has in every frame. */
    if (!text && channels == 3 && white == UINT8_MAX) {
        const uint8_t *from = scanner->file->bytes + scanner->position;
        uint32_t *texels = picture->texels;
        for (size_t i = 0, count = picture_texel_count(picture); i < count; i++, from += 3)
            texels[i] = from[0] | from[1] << 8 | from[2] << 16 | 0xffU << 24;
        return true;
    }
    float full = picture->format == TEXELS_RGBA8 ? 255 : 1;
    for (size_t pixel = 0; pixel < picture_texel_count(picture); pixel++) {
        float values[3];
        for (uint32_t i = 0; i < channels; i++) {
            uint32_t sample = 0;
            if (text && !scan_number(scanner, &sample))
                return false;
            if (!text) {
                sample = (uint32_t)load_integer(scanner->file->bytes + scanner->position, sample_size, true);
                scanner->position += sample_size;
            }
            values[i] = (float)(sample < white ? sample : white) * full / (float)white;
        }
        picture_store(picture, pixel, values, channels);
    }
    return true;
}

bool pnm_decode(const EncodedPicture *file, Picture *picture, ShoalError *error)
{
    Scanner scanner = {file, 2, error};
    picture->depth = 1;
    if (!scan_number(&scanner, &picture->width) || !scan_number(&scanner, &picture->height))
        return false;
    int kind = file->bytes[1];
    uint32_t channels = strchr("36F", kind) ? 3 : 1;
    return isalpha(kind) ? read_floats(&scanner, picture, channels)
                         : read_integers(&scanner, picture, channels, kind < '4');
}

void store_deep_samples(uint8_t *bytes, const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint16_t sample =
            (uint16_t)((values[i] > 0 ? values[i] < 1 ? values[i] : 1 : 0) * (double)UINT16_MAX + 0.5);
        bytes[2 * i] = (uint8_t)(sample >> 8);
        bytes[2 * i + 1] = (uint8_t)sample;
    }
}

static bool begin(Encoder *encoder)
{
    char header[64];
    int length = snprintf(header, sizeof header, "P6\n%u %u\n%u\n", encoder->options.width,
                          encoder->options.height, (1U << encoder->options.depth) - 1);
    return output_write(encoder->file, header, (size_t)length, encoder->error);
}

enum { BATCH_PIXELS = 1 << 15 };

static bool add(Encoder *encoder, const void *rows, size_t count)
{
    uint8_t *packed = encoder->state;
    const uint8_t *pixel = rows;
    for (size_t left = count * encoder->options.width; left;) {
        size_t batch = left < BATCH_PIXELS ? left : BATCH_PIXELS;
        for (size_t i = 0; i < batch && encoder->has_floats; i++, pixel += sizeof(float[4]))
            store_deep_samples(packed + 6 * i, (const float *)pixel, 3);
        for (size_t i = 0; i < batch && !encoder->has_floats; i++, pixel += 4)
            memcpy(packed + 3 * i, pixel, 3);
        if (!output_write(encoder->file, packed, 3 * batch << encoder->has_floats, encoder->error))
            return false;
        left -= batch;
    }
    return true;
}

const EncoderType ppm_encoder = {(size_t)6 * BATCH_PIXELS, begin, add, NULL, NULL};
