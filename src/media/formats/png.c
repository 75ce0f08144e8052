/* PNG, through libpng, which reports failure by longjmp: each entry point sets its own landing place. */
#include "media/formats/formats.h"

#include <png.h>
#include <string.h>
#include <zlib.h>

static void ignore_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

typedef struct {
    const EncodedPicture *file;
    size_t position;
    ShoalError *error;
} Reader;

static void on_read_error(png_structp png, png_const_charp message)
{
    const Reader *reader = png_get_error_ptr(png);
    fail_file(reader->error, reader->file->path, "the PNG file is damaged: %s", message);
    png_longjmp(png, 1);
}

static void on_read(png_structp png, png_bytep bytes, size_t size)
{
    Reader *reader = png_get_io_ptr(png);
    if (size > reader->file->size - reader->position) {
        fail_truncated(reader->file, reader->error);
        png_longjmp(png, 1);
    }
    memcpy(bytes, reader->file->bytes + reader->position, size);
    reader->position += size;
}

/* The 16-bit samples lie in the first half of the floats' memory, so going backward overwrites none unread.
 */
static void widen_in_place(Picture *picture)
{
    for (size_t i = 4 * picture_texel_count(picture); i-- > 0;) {
        float value = (float)load_integer((const uint8_t *)picture->texels + 2 * i, 2, true) / 65535;
        memcpy((uint8_t *)picture->texels + 4 * i, &value, sizeof value);
    }
}

static bool read_picture(png_structp png, png_infop info, const Reader *reader, Picture *picture)
{
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(png, info);
    bool deep = png_get_bit_depth(png, info) == 16;
    *picture = (Picture){png_get_image_width(png, info), png_get_image_height(png, info), 1,
                         deep ? TEXELS_RGBA32F : TEXELS_RGBA8, NULL};
    if (!picture_allocate(picture, reader->file->path, reader->error))
        return false;

    png_set_expand(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, 0xffff, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < picture->height; y++)
            png_read_row(png, (uint8_t *)picture->texels + y * png_get_rowbytes(png, info), NULL);
    png_read_end(png, NULL);
    if (deep)
        widen_in_place(picture);
    return true;
}

static bool try_reading(png_structp png, png_infop info, Reader *reader, Picture *picture)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, reader, on_read);
    return read_picture(png, info, reader, picture);
}

bool png_decode(const EncodedPicture *file, Picture *picture, ShoalError *error)
{
    Reader reader = {.file = file, .error = error};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &reader, on_read_error, ignore_warning);
    png_infop info = png_create_info_struct(png);
    bool ok =
        info ? try_reading(png, info, &reader, picture) : fail_file(error, file->path, "not enough memory");
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}

typedef struct {
    png_structp png;
    png_infop info;
} Writer;

static void on_write_error(png_structp png, png_const_charp message)
{
    const Encoder *encoder = png_get_error_ptr(png);
    fail_file(encoder->error, encoder->file->path, "cannot write PNG: %s", message);
    png_longjmp(png, 1);
}

static void on_write(png_structp png, png_bytep bytes, size_t size)
{
    Encoder *encoder = png_get_io_ptr(png);
    if (!output_write(encoder->file, bytes, size, encoder->error))
        png_longjmp(png, 1);
}

static void on_flush(png_structp png)
{
    (void)png;
}

static bool begin(Encoder *encoder)
{
    Writer *writer = encoder->state;
    writer->png = png_create_write_struct(PNG_LIBPNG_VER_STRING, encoder, on_write_error, ignore_warning);
    writer->info = png_create_info_struct(writer->png);
    if (!writer->info)
        return fail_file(encoder->error, encoder->file->path, "not enough memory");
    if (setjmp(png_jmpbuf(writer->png)))
        return false;

    png_set_write_fn(writer->png, encoder, on_write, on_flush);
    /* One filter and no search for matches: rendered pictures seldom repeat, so searching gains little. */
    png_set_filter(writer->png, PNG_FILTER_TYPE_BASE, PNG_FILTER_PAETH);
    png_set_compression_strategy(writer->png, Z_RLE);
    png_set_compression_level(writer->png, 1);
    png_set_compression_buffer_size(writer->png, 1 << 17);
    png_set_IHDR(writer->png, writer->info, encoder->options.width, encoder->options.height, 8,
                 encoder->options.alpha ? PNG_COLOR_TYPE_RGBA : PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_BASE, PNG_FILTER_TYPE_BASE);
    png_write_info(writer->png, writer->info);
    if (!encoder->options.alpha)
        png_set_filler(writer->png, 0, PNG_FILLER_AFTER);
    return true;
}

static bool add(Encoder *encoder, const void *rows, size_t count)
{
    const Writer *writer = encoder->state;
    if (setjmp(png_jmpbuf(writer->png)))
        return false;
    for (size_t y = 0; y < count; y++)
        png_write_row(writer->png, (const uint8_t *)rows + y * encoder->options.width * 4);
    return true;
}

static bool end(Encoder *encoder)
{
    const Writer *writer = encoder->state;
    if (setjmp(png_jmpbuf(writer->png)))
        return false;
    png_write_end(writer->png, NULL);
    return true;
}

static void release(Encoder *encoder)
{
    Writer *writer = encoder->state;
    png_destroy_write_struct(&writer->png, &writer->info);
}

const EncoderType png_encoder = {sizeof(Writer), begin, add, end, release};
