/* Reading PNG, through libpng, which reports failure by longjmp. */
#include "media/formats/formats.h"

#include <png.h>
#include <string.h>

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
    bool ok = info ? try_reading(png, info, &reader, picture) : fail_memory(error);
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}
