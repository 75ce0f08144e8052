/* JPEG, through libjpeg-turbo, which reports failure by a call that must not return. */
#include "media/formats/orientation.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

typedef struct {
    struct jpeg_error_mgr manager; /* first, so that libjpeg's pointer to it leads here */
    jmp_buf landing;
    const char *path;
    ShoalError *error;
} Trap;

static void on_error(j_common_ptr codec)
{
    Trap *trap = (Trap *)codec->err;
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    int code = codec->err->msg_code;
    if (code == JWRN_JPEG_EOF)
        fail_truncated(&(EncodedPicture){.path = trap->path}, trap->error);
    ShoalErrorKind kind = code == JERR_OUT_OF_MEMORY   ? SHOAL_ERROR_MEMORY
                          : code == JERR_IMAGE_TOO_BIG ? SHOAL_ERROR_LIMIT
                          : codec->is_decompressor     ? SHOAL_ERROR_INPUT
                                                       : SHOAL_ERROR_INTERNAL;
    fail_file(error_of_kind(kind, trap->error), trap->path, "cannot %s: %s",
              codec->is_decompressor ? "read the JPEG file" : "write JPEG", message);
    longjmp(trap->landing, 1);
}

/* libjpeg only warns of missing data and fills in grey, which would be a wrong picture. */
static void on_message(j_common_ptr codec, int level)
{
    int code = codec->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
                      code == JWRN_MUST_RESYNC))
        on_error(codec);
}

static struct jpeg_error_mgr *set_trap(Trap *trap, const char *path, ShoalError *error)
{
    *trap = (Trap){.path = path, .error = error};
    jpeg_std_error(&trap->manager);
    trap->manager.error_exit = on_error;
    trap->manager.emit_message = on_message;
    return &trap->manager;
}

static Orientation orientation_of(const struct jpeg_decompress_struct *codec)
{
    for (jpeg_saved_marker_ptr marker = codec->marker_list; marker; marker = marker->next)
        if (marker->data_length >= 14 && memcmp(marker->data, "Exif\0", 6) == 0)
            return exif_orientation(marker->data, marker->data_length);
    return (Orientation){0};
}

/* Adobe's programs store the inks inverted, and mark the file as theirs. */
static void inks_to_rgba(uint8_t *row, size_t width, bool inverted)
{
    for (uint8_t *pixel = row; pixel < row + 4 * width; pixel += 4) {
        unsigned flip = inverted ? 0 : 255;
        for (int i = 0; i < 3; i++)
            pixel[i] = (uint8_t)(((pixel[i] ^ flip) * (pixel[3] ^ flip) + 127) / 255);
        pixel[3] = 255;
    }
}

static bool read_picture(struct jpeg_decompress_struct *codec, const Trap *trap, Picture *picture)
{
    jpeg_save_markers(codec, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(codec, TRUE);
    Orientation orientation = orientation_of(codec);
    *picture = (Picture){codec->image_width, codec->image_height, 1, TEXELS_RGBA8, NULL};
    if (!picture_allocate(picture, trap->path, trap->error))
        return false;

    bool inks = codec->jpeg_color_space == JCS_CMYK || codec->jpeg_color_space == JCS_YCCK;
    codec->out_color_space = inks ? JCS_CMYK : JCS_EXT_RGBA;
    jpeg_start_decompress(codec);
    for (size_t y = 0; y < codec->output_height; y++) {
        JSAMPROW row = (JSAMPROW)picture->texels + 4 * y * picture->width;
        jpeg_read_scanlines(codec, &row, 1);
        if (inks)
            inks_to_rgba(row, codec->output_width, codec->saw_Adobe_marker);
    }
    return picture_turn(picture, orientation, trap->path, trap->error);
}

static bool try_reading(struct jpeg_decompress_struct *codec, Trap *trap, const EncodedPicture *file,
                        Picture *picture)
{
    if (setjmp(trap->landing))
        return false;
    jpeg_create_decompress(codec);
    jpeg_mem_src(codec, file->bytes, file->size);
    return read_picture(codec, trap, picture);
}

bool jpeg_decode(const EncodedPicture *file, Picture *picture, ShoalError *error)
{
    Trap trap;
    struct jpeg_decompress_struct codec = {.err = set_trap(&trap, file->path, error)};
    bool ok = try_reading(&codec, &trap, file, picture);
    jpeg_destroy_decompress(&codec);
    return ok;
}

typedef struct {
    struct jpeg_compress_struct codec;
    struct jpeg_destination_mgr destination;
    Trap trap;
    uint8_t buffer[1 << 16];
} JpegWriter;

static void reset_buffer(j_compress_ptr codec)
{
    JpegWriter *writer = ((Encoder *)codec->client_data)->state;
    writer->destination.next_output_byte = writer->buffer;
    writer->destination.free_in_buffer = sizeof writer->buffer;
}

static void write_buffer(j_compress_ptr codec, size_t unused)
{
    Encoder *encoder = codec->client_data;
    JpegWriter *writer = encoder->state;
    if (!output_write(encoder->file, writer->buffer, sizeof writer->buffer - unused, encoder->error))
        longjmp(writer->trap.landing, 1);
    reset_buffer(codec);
}

static boolean on_full_buffer(j_compress_ptr codec)
{
    write_buffer(codec, 0);
    return TRUE;
}

static void on_last_buffer(j_compress_ptr codec)
{
    write_buffer(codec, codec->dest->free_in_buffer);
}

static bool begin(Encoder *encoder)
{
    JpegWriter *writer = encoder->state;
    struct jpeg_compress_struct *codec = &writer->codec;
    codec->err = set_trap(&writer->trap, encoder->file->path, encoder->error);
    if (setjmp(writer->trap.landing))
        return false;

    jpeg_create_compress(codec);
    writer->destination = (struct jpeg_destination_mgr){.init_destination = reset_buffer,
                                                        .empty_output_buffer = on_full_buffer,
                                                        .term_destination = on_last_buffer};
    codec->client_data = encoder;
    codec->dest = &writer->destination;
    codec->image_width = encoder->options.width;
    codec->image_height = encoder->options.height;
    codec->input_components = 4;
    codec->in_color_space = JCS_EXT_RGBX;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, (int)encoder->options.quality, TRUE);
    /* Shaders draw sharp edges between strong colours, which halved chroma would smear. */
    if (encoder->options.quality >= 90)
        codec->comp_info[0].h_samp_factor = codec->comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(codec, TRUE);
    return true;
}

static bool add(Encoder *encoder, const void *rows, size_t count)
{
    JpegWriter *writer = encoder->state;
    if (setjmp(writer->trap.landing))
        return false;
    for (size_t y = 0; y < count; y++)
        jpeg_write_scanlines(&writer->codec, &(JSAMPROW){(JSAMPROW)rows + y * encoder->options.width * 4}, 1);
    return true;
}

static bool end(Encoder *encoder)
{
    JpegWriter *writer = encoder->state;
    if (setjmp(writer->trap.landing))
        return false;
    jpeg_finish_compress(&writer->codec);
    return true;
}

static void release(Encoder *encoder)
{
    jpeg_destroy_compress(&((JpegWriter *)encoder->state)->codec);
}

const EncoderType jpeg_encoder = {sizeof(JpegWriter), begin, add, end, release};
