/* OpenEXR, through its C core.
 *
 * Reading takes the data window of the first part, in scan lines or tiles, at full size. Writing gives
 * 32-bit RGBA with ZIP compression, so that no value is rounded. */
#include "media/formats/formats.h"

#include <errno.h>
#include <openexr.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TEXEL_SIZE = 4 * sizeof(float), ZIP_ROWS = 16 };

/* The library would print its messages. It also recovers from some, so only its results are believed. */
static void ignore_message(exr_const_context_t context, exr_result_t code, const char *message)
{
    (void)context;
    (void)code;
    (void)message;
}

/* Where a channel goes in a texel, or -1. Luminance goes to red, and is spread afterwards. */
static int slot_of(const char *name)
{
    static const char order[] = "RGBAY";
    const char *found = name[0] && !name[1] ? strchr(order, name[0]) : NULL;
    return found ? (int)(found - order) % 4 : -1;
}

typedef struct {
    const EncodedPicture *file;
    ShoalError *error;
    exr_context_t context;
    float *corner; /* where the chunk being decoded goes */
    size_t width;
} Reader;

static int64_t on_size(exr_const_context_t context, void *user)
{
    (void)context;
    return (int64_t)((Reader *)user)->file->size;
}

static int64_t on_read(exr_const_context_t context, void *user, void *bytes, uint64_t size, uint64_t offset,
                       exr_stream_error_func_ptr_t report)
{
    (void)context;
    (void)report;
    Reader *reader = user;
    uint64_t left = offset < reader->file->size ? reader->file->size - offset : 0;
    size = size < left ? size : left;
    if (size)
        memcpy(bytes, reader->file->bytes + offset, size);
    return (int64_t)size;
}

static bool read_ok(const Reader *reader, exr_result_t result)
{
    return result == EXR_ERR_SUCCESS ||
           fail_file(reader->error, reader->file->path, "the EXR file is truncated or damaged: %s",
                     exr_get_default_error_message(result));
}

static float load_sample(const uint8_t *bytes, uint16_t type)
{
    if (type == EXR_PIXEL_HALF)
        return load_half(bytes, false);
    return type == EXR_PIXEL_FLOAT ? load_float(bytes, false) : (float)load_integer(bytes, 4, false);
}

/* In place of the library's own routines, which in version 3.1 reorder four half channels, and crash when one
 * of them is not wanted. A chunk holds each row's channels one after another. */
static exr_result_t unpack(exr_decode_pipeline_t *pipeline)
{
    const Reader *reader = pipeline->decoding_user_data;
    const uint8_t *sample = pipeline->unpacked_buffer;
    for (size_t y = 0; y < (size_t)pipeline->chunk.height; y++)
        for (int i = 0; i < pipeline->channel_count; i++) {
            const exr_coding_channel_info_t *channel = &pipeline->channels[i];
            int slot = slot_of(channel->channel_name);
            for (size_t x = 0; x < (size_t)channel->width; x++, sample += channel->bytes_per_element)
                if (slot >= 0)
                    reader->corner[4 * (y * reader->width + x) + (size_t)slot] =
                        load_sample(sample, channel->data_type);
        }
    return EXR_ERR_SUCCESS;
}

static bool decode_chunk(Reader *reader, const exr_chunk_info_t *chunk, Picture *picture, size_t x, size_t y)
{
    /* The library would fill a short uncompressed chunk with zeros. */
    if (chunk->data_offset + chunk->packed_size > reader->file->size ||
        (chunk->compression == EXR_COMPRESSION_NONE && chunk->packed_size < chunk->unpacked_size))
        return fail_truncated(reader->file, reader->error);
    if (x + (size_t)chunk->width > picture->width || y + (size_t)chunk->height > picture->height)
        return read_ok(reader, EXR_ERR_CORRUPT_CHUNK);

    exr_decode_pipeline_t pipeline = EXR_DECODE_PIPELINE_INITIALIZER;
    bool ok = read_ok(reader, exr_decoding_initialize(reader->context, 0, chunk, &pipeline)) &&
              read_ok(reader, exr_decoding_choose_default_routines(reader->context, 0, &pipeline));
    reader->corner = (float *)picture->texels + 4 * (y * picture->width + x);
    reader->width = picture->width;
    pipeline.decoding_user_data = reader;
    pipeline.unpack_and_convert_fn = unpack;
    ok = ok && read_ok(reader, exr_decoding_run(reader->context, 0, &pipeline));
    exr_decoding_destroy(reader->context, &pipeline);
    return ok;
}

static bool decode_chunks(Reader *reader, bool tiled, int top, Picture *picture)
{
    int32_t across = (int32_t)picture->width, down = 0;
    if (!read_ok(reader, tiled ? exr_get_tile_sizes(reader->context, 0, 0, 0, &across, &down)
                               : exr_get_scanlines_per_chunk(reader->context, 0, &down)))
        return false;
    for (int y = 0; y < (int)picture->height; y += down)
        for (int x = 0; x < (int)picture->width; x += across) {
            exr_chunk_info_t chunk;
            exr_result_t result =
                tiled ? exr_read_tile_chunk_info(reader->context, 0, x / across, y / down, 0, 0, &chunk)
                      : exr_read_scanline_chunk_info(reader->context, 0, top + y, &chunk);
            if (!read_ok(reader, result) || !decode_chunk(reader, &chunk, picture, (size_t)x, (size_t)y))
                return false;
        }
    return true;
}

/* Version 3.1 lacks DWA, and gives wrong values for B44 unless the channels are halves. */
static bool can_decompress(exr_compression_t compression, exr_pixel_type_t type)
{
    int major, minor, patch;
    const char *extra;
    exr_get_library_version(&major, &minor, &patch, &extra);
    return major > 3 || minor > 1 || compression < EXR_COMPRESSION_B44 ||
           (compression < EXR_COMPRESSION_DWAA && type == EXR_PIXEL_HALF);
}

static bool inspect_channels(const Reader *reader, bool *grey, bool *has_alpha)
{
    const exr_attr_chlist_t *list;
    exr_compression_t compression;
    if (!read_ok(reader, exr_get_channels(reader->context, 0, &list)) ||
        !read_ok(reader, exr_get_compression(reader->context, 0, &compression)))
        return false;
    bool colour = false;
    for (const exr_attr_chlist_entry_t *entry = list->entries; entry < list->entries + list->num_channels;
         entry++) {
        if (entry->x_sampling != 1 || entry->y_sampling != 1)
            return fail_file(of_kind(UNSUPPORTED, reader->error), reader->file->path,
                             "subsampled EXR channels are not supported");
        if (!can_decompress(compression, entry->pixel_type))
            return fail_file(
                of_kind(UNSUPPORTED, reader->error), reader->file->path,
                "this OpenEXR library cannot read the file's lossy compression; save it with ZIP or PIZ");
        if (slot_of(entry->name.str) < 0)
            continue;
        *grey |= entry->name.str[0] == 'Y';
        *has_alpha |= entry->name.str[0] == 'A';
        colour |= strchr("RGB", entry->name.str[0]) != NULL;
    }
    return colour != *grey || fail_file(of_kind(UNSUPPORTED, reader->error), reader->file->path,
                                        "an EXR picture needs channels named R, G and B, or one named Y");
}

static bool read_picture(Reader *reader, Picture *picture)
{
    exr_storage_t storage;
    exr_attr_box2i_t window;
    bool grey = false, has_alpha = false;
    if (!read_ok(reader, exr_get_storage(reader->context, 0, &storage)) ||
        !read_ok(reader, exr_get_data_window(reader->context, 0, &window)) ||
        !inspect_channels(reader, &grey, &has_alpha))
        return false;
    if (storage != EXR_STORAGE_SCANLINE && storage != EXR_STORAGE_TILED)
        return fail_file(of_kind(UNSUPPORTED, reader->error), reader->file->path,
                         "deep EXR files are not supported");
    *picture = (Picture){(uint32_t)window.max.x - (uint32_t)window.min.x + 1,
                         (uint32_t)window.max.y - (uint32_t)window.min.y + 1, 1, TEXELS_RGBA32F, NULL};
    if (!picture_allocate(picture, reader->file->path, reader->error) ||
        !decode_chunks(reader, storage == EXR_STORAGE_TILED, window.min.y, picture))
        return false;

    for (size_t i = 0; i < picture_texel_count(picture); i++) {
        float *texel = (float *)picture->texels + 4 * i;
        if (grey)
            texel[1] = texel[2] = texel[0];
        if (!has_alpha)
            texel[3] = 1;
    }
    return true;
}

bool exr_decode(const EncodedPicture *file, Picture *picture, ShoalError *error)
{
    Reader reader = {.file = file, .error = error};
    exr_context_initializer_t setup = EXR_DEFAULT_CONTEXT_INITIALIZER;
    setup.error_handler_fn = ignore_message;
    setup.user_data = &reader;
    setup.read_fn = on_read;
    setup.size_fn = on_size;
    if (!read_ok(&reader, exr_start_read(&reader.context, file->path, &setup)))
        return false;
    bool ok = read_picture(&reader, picture);
    exr_finish(&reader.context);
    return ok;
}

typedef struct {
    exr_context_t context;
    exr_encode_pipeline_t pipeline;
    uint8_t *rows; /* ZIP_ROWS of them, gathered into one chunk */
    uint32_t rows_held, rows_written;
} ExrWriter;

static int64_t on_write(exr_const_context_t context, void *user, const void *bytes, uint64_t size,
                        uint64_t offset, exr_stream_error_func_ptr_t report)
{
    (void)context;
    (void)report;
    Encoder *encoder = user;
    if (lseek(encoder->file->descriptor, (off_t)offset, SEEK_SET) < 0) {
        fail_file(of_kind(FILE, encoder->error), encoder->file->path,
                  "cannot write EXR, which needs a real file: %s", strerror(errno));
        return -1;
    }
    return output_write(encoder->file, bytes, size, encoder->error) ? (int64_t)size : -1;
}

static bool write_ok(const Encoder *encoder, exr_result_t result)
{
    if (result != EXR_ERR_SUCCESS)
        fail_file(of_kind(FILE, encoder->error), encoder->file->path, "cannot write EXR: %s",
                  exr_get_default_error_message(result));
    return !encoder->error->failed;
}

static bool begin(Encoder *encoder)
{
    ExrWriter *writer = encoder->state;
    writer->rows = malloc((size_t)ZIP_ROWS * encoder->options.width * TEXEL_SIZE);
    exr_context_initializer_t setup = EXR_DEFAULT_CONTEXT_INITIALIZER;
    setup.error_handler_fn = ignore_message;
    setup.user_data = encoder;
    setup.write_fn = on_write;
    setup.zip_level = 1;
    int part;
    bool ok =
        (writer->rows || fail_memory(encoder->error)) &&
        write_ok(encoder,
                 exr_start_write(&writer->context, encoder->file->path, EXR_WRITE_FILE_DIRECTLY, &setup)) &&
        write_ok(encoder, exr_add_part(writer->context, NULL, EXR_STORAGE_SCANLINE, &part)) &&
        write_ok(encoder,
                 exr_initialize_required_attr_simple(writer->context, 0, (int32_t)encoder->options.width,
                                                     (int32_t)encoder->options.height, EXR_COMPRESSION_ZIP));
    for (const char *name = "ABGR"; ok && *name; name++)
        ok = write_ok(encoder, exr_add_channel(writer->context, 0, (char[]){*name, 0}, EXR_PIXEL_FLOAT,
                                               EXR_PERCEPTUALLY_LOGARITHMIC, 1, 1));
    return ok && write_ok(encoder, exr_write_header(writer->context));
}

static bool write_chunk(Encoder *encoder)
{
    ExrWriter *writer = encoder->state;
    exr_encode_pipeline_t *pipeline = &writer->pipeline;
    exr_chunk_info_t chunk;
    if (!write_ok(encoder,
                  exr_write_scanline_chunk_info(writer->context, 0, (int)writer->rows_written, &chunk)) ||
        !write_ok(encoder, pipeline->channels
                               ? exr_encoding_update(writer->context, 0, &chunk, pipeline)
                               : exr_encoding_initialize(writer->context, 0, &chunk, pipeline)))
        return false;
    for (int i = 0; i < pipeline->channel_count; i++) {
        exr_coding_channel_info_t *channel = &pipeline->channels[i];
        channel->encode_from_ptr = writer->rows + (size_t)slot_of(channel->channel_name) * sizeof(float);
        channel->user_data_type = EXR_PIXEL_FLOAT;
        channel->user_bytes_per_element = sizeof(float);
        channel->user_pixel_stride = TEXEL_SIZE;
        channel->user_line_stride = (int32_t)(encoder->options.width * TEXEL_SIZE);
    }
    writer->rows_written += writer->rows_held;
    writer->rows_held = 0;
    return write_ok(encoder, exr_encoding_choose_default_routines(writer->context, 0, pipeline)) &&
           write_ok(encoder, exr_encoding_run(writer->context, 0, pipeline));
}

static bool add(Encoder *encoder, const void *rows, size_t count)
{
    ExrWriter *writer = encoder->state;
    size_t row_size = (size_t)encoder->options.width * TEXEL_SIZE;
    for (size_t y = 0; y < count; y++) {
        memcpy(writer->rows + writer->rows_held++ * row_size, (const uint8_t *)rows + y * row_size, row_size);
        bool last = writer->rows_written + writer->rows_held == encoder->options.height;
        if ((writer->rows_held == ZIP_ROWS || last) && !write_chunk(encoder))
            return false;
    }
    return true;
}

static exr_result_t close_context(ExrWriter *writer)
{
    if (!writer->context)
        return EXR_ERR_SUCCESS;
    if (writer->pipeline.channels) /* before the header is out, this would unlock what is not locked */
        exr_encoding_destroy(writer->context, &writer->pipeline);
    return exr_finish(&writer->context);
}

static bool end(Encoder *encoder)
{
    return write_ok(encoder, close_context(encoder->state));
}

static void release(Encoder *encoder)
{
    ExrWriter *writer = encoder->state;
    close_context(writer);
    free(writer->rows);
}

const EncoderType exr_encoder = {sizeof(ExrWriter), begin, add, end, release};
