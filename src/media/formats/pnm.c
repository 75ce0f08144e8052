/* The Netpbm family: grey and colour, as text or binary (P2, P3, P5, P6), and as floats (Pf, PF). */
#include "media/formats/formats.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* A comment counts as the end of its line. */
static int next_byte(FILE *stream)
{
    int byte = getc_unlocked(stream);
    for (bool is_comment = byte == '#'; is_comment; is_comment = byte != '\n' && byte != '\r' && byte != EOF)
        byte = getc_unlocked(stream);
    return byte;
}

static int next_visible(FILE *stream)
{
    int byte = next_byte(stream);
    while (isspace(byte))
        byte = next_byte(stream);
    return byte;
}

int pnm_skip_blanks(FILE *stream)
{
    return ungetc(next_visible(stream), stream);
}

static bool scan_number(FILE *stream, uint32_t *number)
{
    int byte = next_visible(stream);
    bool has_digits = isdigit(byte);
    uint64_t value = 0;
    for (; isdigit(byte) && value <= UINT32_MAX; byte = getc_unlocked(stream))
        value = 10 * value + (uint64_t)(byte - '0');
    ungetc(byte, stream);
    *number = (uint32_t)value;
    return has_digits && value <= UINT32_MAX;
}

bool pnm_scan_header(FILE *stream, PnmHeader *header)
{
    bool has_magic = getc(stream) == 'P';
    *header = (PnmHeader){.kind = getc(stream)};
    if (!has_magic || !scan_number(stream, &header->width) || !scan_number(stream, &header->height))
        return false;
    if (!isalpha(header->kind))
        return scan_number(stream, &header->white) && isspace(next_byte(stream));
    /* Floats have a scale instead, whose sign gives the byte order. */
    int byte = next_visible(stream);
    header->is_big_endian = byte != '-';
    while (byte != EOF && !isspace(byte))
        byte = getc(stream);
    return byte != EOF;
}

typedef struct {
    const EncodedPicture *file;
    FILE *stream; /* over the file's bytes */
    PnmHeader header;
    ShoalError *error;
} Scanner;

static bool fail_scan(const Scanner *scanner)
{
    return feof(scanner->stream)
               ? fail_truncated(scanner->file, scanner->error)
               : fail_file(scanner->error, scanner->file->path,
                           "the PPM file is damaged: no number at byte %ld", ftell(scanner->stream));
}

/* The bottom row comes first. */
static bool read_floats(const Scanner *scanner, Picture *picture, uint32_t channels)
{
    size_t position = (size_t)ftell(scanner->stream);
    picture->format = TEXELS_RGBA32F;
    if (!picture_allocate_from(scanner->file, position, picture, sizeof(float) * channels, scanner->error))
        return false;

    for (size_t y = picture->height; y-- > 0;)
        for (size_t x = 0; x < picture->width; x++) {
            float values[3];
            for (uint32_t i = 0; i < channels; i++, position += 4)
                values[i] = load_float(scanner->file->bytes + position, scanner->header.is_big_endian);
            picture_store(picture, y * picture->width + x, values, channels);
        }
    return true;
}

static bool read_integers(const Scanner *scanner, Picture *picture, uint32_t channels, bool text)
{
    uint32_t white = scanner->header.white;
    if (white < 1 || white > 65535)
        return fail_file(scanner->error, scanner->file->path, "the PPM file is damaged: its white is %u",
                         white);
    size_t sample_size = white > 255 && !text ? 2 : 1;
    size_t position = (size_t)ftell(scanner->stream);
    picture->format = 255 % white == 0 ? TEXELS_RGBA8 : TEXELS_RGBA32F;
    if (!picture_allocate_from(scanner->file, position, picture, sample_size * channels, scanner->error))
        return false;

    /* The usual kind, which a stream has in every frame. */
    if (!text && channels == 3 && white == UINT8_MAX) {
        const uint8_t *from = scanner->file->bytes + position;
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
            if (text && !scan_number(scanner->stream, &sample))
                return fail_scan(scanner);
            if (!text) {
                sample = (uint32_t)load_integer(scanner->file->bytes + position, sample_size, true);
                position += sample_size;
            }
            values[i] = (float)(sample < white ? sample : white) * full / (float)white;
        }
        picture_store(picture, pixel, values, channels);
    }
    return true;
}

static bool read_picture(Scanner *scanner, Picture *picture)
{
    if (!pnm_scan_header(scanner->stream, &scanner->header))
        return fail_scan(scanner);
    *picture = (Picture){.width = scanner->header.width, .height = scanner->header.height, .depth = 1};
    int kind = scanner->header.kind;
    uint32_t channels = strchr("36F", kind) ? 3 : 1;
    return isalpha(kind) ? read_floats(scanner, picture, channels)
                         : read_integers(scanner, picture, channels, kind < '4');
}

bool pnm_decode(const EncodedPicture *file, Picture *picture, ShoalError *error)
{
    Scanner scanner = {file, fmemopen((void *)file->bytes, file->size, "r"), .error = error};
    if (!scanner.stream)
        return fail_memory(error);
    bool ok = read_picture(&scanner, picture);
    fclose(scanner.stream);
    return ok;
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
