/* Writing PNG, on several threads. libpng has one, which would set the pace of most sequences; see "PNG" in
 * docs/reference/performance.md.
 *
 * A PNG holds each byte as its difference from a guess made from its neighbours (the filter), and all the
 * differences as one zlib stream. Here the rows are cut into strips, and each strip is compressed alone and
 * padded to a whole byte, so that the pieces laid end to end are still one stream. The strips depend on the
 * picture's size alone, and so does the file. */
#include "media/formats/formats.h"
#include "os/pool.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { STRIP_COUNT = 4, STRIP_BYTES = 192 << 10, FLUSH_BYTES = 16, MAX_PIXEL = 8, FILTER_PAETH = 4 };

typedef struct {
    z_stream stream;
    uint8_t *filtered, *packed;
    size_t size, packed_capacity;
    uLong checksum;
    bool is_last, is_packed;
} Strip;

typedef struct {
    Pool *pool;
    Strip strips[STRIP_COUNT];
    size_t pixel, kept; /* bytes in a pixel, with alpha and in the file */
    size_t filling, row_bytes, strip_bytes;
    uint8_t *rows; /* the one above and the current one, each after a black pixel; then the differences */
    uint32_t rows_done;
    uLong checksum;
} PngWriter;

static bool write_chunk(const Encoder *encoder, const char *type, const void *bytes, size_t size)
{
    uint32_t length = htonl((uint32_t)size);
    uint32_t check = htonl((uint32_t)crc32(crc32(0, (const Bytef *)type, 4), bytes, (uInt)size));
    return output_write(encoder->file, &length, sizeof length, encoder->error) &&
           output_write(encoder->file, type, 4, encoder->error) &&
           output_write(encoder->file, bytes, size, encoder->error) &&
           output_write(encoder->file, &check, sizeof check, encoder->error);
}

static bool begin(Encoder *encoder)
{
    static const uint8_t signature[] = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'},
                         zlib_header[] = {0x78, 1};
    enum { RGB = 2, RGBA = 6 };
    PngWriter *writer = encoder->state;
    size_t width = encoder->options.width;
    writer->pixel = encoder->options.depth / 2;
    writer->kept = writer->pixel / 4 * (encoder->options.alpha ? 4 : 3);
    writer->row_bytes = 1 + width * writer->kept;
    writer->strip_bytes = (STRIP_BYTES / writer->row_bytes + 1) * writer->row_bytes;
    writer->checksum = adler32(0, NULL, 0);
    writer->rows = calloc(3 * (width + 1), writer->pixel);
    writer->pool = pool_create(
        encoder->options.height * writer->row_bytes > writer->strip_bytes ? STRIP_COUNT : 1, encoder->error);
    uint8_t header[13] = {[8] = (uint8_t)encoder->options.depth, encoder->options.alpha ? RGBA : RGB};
    memcpy(header, (uint32_t[]){htonl(encoder->options.width), htonl(encoder->options.height)}, 8);
    return writer->pool && (writer->rows || fail_memory(encoder->error)) &&
           output_write(encoder->file, signature, sizeof signature, encoder->error) &&
           write_chunk(encoder, "IHDR", header, sizeof header) &&
           write_chunk(encoder, "IDAT", zlib_header, sizeof zlib_header);
}

/* No search for matches: rendered pictures seldom repeat, so searching gains little. */
static bool prepare(Strip *strip, size_t bytes)
{
    enum { LEVEL = 1, MEMORY_LEVEL = 8 };
    if (strip->packed)
        return true;
    if (deflateInit2(&strip->stream, LEVEL, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL, Z_RLE) != Z_OK)
        return false;
    strip->packed_capacity = deflateBound(&strip->stream, bytes) + FLUSH_BYTES;
    strip->filtered = malloc(bytes + MAX_PIXEL);
    strip->packed = strip->filtered ? malloc(strip->packed_capacity) : NULL;
    return strip->packed;
}

static void pack(void *strips, uint32_t first, uint32_t end, uint32_t thread)
{
    (void)thread;
    for (Strip *strip = (Strip *)strips + first; strip < (Strip *)strips + end; strip++) {
        z_stream *stream = &strip->stream;
        deflateReset(stream);
        stream->next_in = strip->filtered;
        stream->avail_in = (uInt)strip->size;
        stream->next_out = strip->packed;
        stream->avail_out = (uInt)strip->packed_capacity;
        strip->is_packed =
            deflate(stream, strip->is_last ? Z_FINISH : Z_SYNC_FLUSH) >= Z_OK && stream->avail_out;
        strip->checksum = adler32(adler32(0, NULL, 0), strip->filtered, (uInt)strip->size);
    }
}

static bool write_strips(const Encoder *encoder, PngWriter *writer)
{
    pool_run(writer->pool, (uint32_t)writer->filling, pack, writer->strips);
    bool ok = true;
    for (Strip *strip = writer->strips; strip < writer->strips + writer->filling; strip++) {
        ok = ok && (strip->is_packed || fail(of_kind(INTERNAL, encoder->error), "cannot compress PNG")) &&
             write_chunk(encoder, "IDAT", strip->packed, strip->stream.total_out);
        writer->checksum = adler32_combine(writer->checksum, strip->checksum, (z_off_t)strip->size);
        strip->size = 0;
    }
    writer->filling = 0;
    return ok;
}

static int16_t magnitude(int16_t x)
{
    int16_t negated = (int16_t)-x;
    return (int16_t)(x > negated ? x : negated);
}

/* Paeth's filter, in 16 bits and without branches, so that it is vectorised. Both rows start a pixel early.
 */
static void subtract_predictions(uint8_t *restrict differences, const uint8_t *row, const uint8_t *above,
                                 size_t bytes, size_t pixel)
{
    for (size_t i = 0; i < bytes; i++) {
        int16_t left = row[i], up = above[i + pixel], corner = above[i];
        int16_t from_left = magnitude((int16_t)(up - corner)), from_up = magnitude((int16_t)(left - corner));
        int16_t from_corner = magnitude((int16_t)(left + up - 2 * corner));
        int16_t other = (int16_t)(from_up <= from_corner ? up : corner);
        int16_t from_other = (int16_t)(from_up <= from_corner ? from_up : from_corner);
        differences[i] = (uint8_t)(row[i + pixel] - (from_left <= from_other ? left : other));
    }
}

static void filter_row(const Encoder *encoder, PngWriter *writer, const uint8_t *pixels, uint8_t *filtered)
{
    size_t width = encoder->options.width, pixel = writer->pixel, kept = writer->kept,
           stride = (width + 1) * pixel;
    uint8_t *row = writer->rows + writer->rows_done % 2 * stride, *differences = writer->rows + 2 * stride;
    if (encoder->has_floats)
        store_deep_samples(row + pixel, (const float *)pixels, 4 * width);
    else
        memcpy(row + pixel, pixels, width * pixel);
    subtract_predictions(differences, row, writer->rows + (writer->rows_done + 1) % 2 * stride, width * pixel,
                         pixel);
    *filtered++ = FILTER_PAETH;
    /* A copy of a fixed size is one instruction, and the next overwrites what is too much. */
    for (size_t x = 0; x < width; x++)
        memcpy(filtered + x * kept, differences + x * pixel, MAX_PIXEL);
}

static bool add(Encoder *encoder, const void *rows, size_t count)
{
    PngWriter *writer = encoder->state;
    for (size_t y = 0; y < count; y++) {
        Strip *strip = &writer->strips[writer->filling];
        if (!prepare(strip, writer->strip_bytes))
            return fail_memory(encoder->error);
        filter_row(encoder, writer, (const uint8_t *)rows + y * encoder_row_size(encoder),
                   strip->filtered + strip->size);
        strip->size += writer->row_bytes;
        strip->is_last = ++writer->rows_done == encoder->options.height;
        writer->filling += strip->is_last || strip->size == writer->strip_bytes;
        if ((strip->is_last || writer->filling == STRIP_COUNT) && !write_strips(encoder, writer))
            return false;
    }
    return true;
}

static bool end(Encoder *encoder)
{
    uint32_t checksum = htonl((uint32_t)((const PngWriter *)encoder->state)->checksum);
    return write_chunk(encoder, "IDAT", &checksum, sizeof checksum) && write_chunk(encoder, "IEND", "", 0);
}

static void release(Encoder *encoder)
{
    PngWriter *writer = encoder->state;
    for (Strip *strip = writer->strips; strip < writer->strips + STRIP_COUNT; strip++) {
        deflateEnd(&strip->stream);
        free(strip->filtered);
        free(strip->packed);
    }
    free(writer->rows);
    pool_destroy(writer->pool);
}

const EncoderType png_encoder = {sizeof(PngWriter), begin, add, end, release};
