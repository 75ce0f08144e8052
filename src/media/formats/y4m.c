/* Raw frames: gathering rows into planes, and Y4M, which is little more than those. */
#include "media/formats/formats.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool frame_builder_add(FrameBuilder *builder, Encoder *encoder, const void *rows, size_t count,
                       bool (*write)(Encoder *encoder, const void *planes, size_t size))
{
    const FrameFormat *format = &encoder->frame;
    size_t row_size = encoder_row_size(encoder), size = frame_size(format);
    if (!builder->memory && !(builder->memory = malloc(row_size + size)))
        return fail_memory(encoder->error);
    uint8_t *kept_row = builder->memory, *planes = builder->memory + row_size;
    TexelFormat texels = encoder->has_floats ? TEXELS_RGBA32F : TEXELS_RGBA8;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *row = (const uint8_t *)rows + i * row_size;
        uint32_t y = builder->rows_done++;
        if (format->model == FRAME_RGBA)
            memcpy(planes + y * row_size, row, row_size);
        else if (format->shift_y && y % 2)
            frame_pack_rows(format, planes, y - 1, (const void *[]){i ? row - row_size : kept_row, row}, 2,
                            texels);
        else if (!format->shift_y || y + 1 == format->height)
            frame_pack_rows(format, planes, y, (const void *[]){row, NULL}, 1, texels);
        else if (i + 1 == count)
            memcpy(kept_row, row, row_size);
        builder->rows_done %= format->height;
        if (!builder->rows_done && !write(encoder, planes, size))
            return false;
    }
    return true;
}

static uint32_t common_factor(uint32_t a, uint32_t b)
{
    return b ? common_factor(b, a % b) : a;
}

static bool begin(Encoder *encoder)
{
    static const char *const sitings[] = {[SITING_UNKNOWN] = "mpeg2",
                                          [SITING_LEFT] = "mpeg2",
                                          [SITING_CENTRE] = "jpeg",
                                          [SITING_TOP_LEFT] = "paldv"};
    const FrameFormat *format = &encoder->frame;
    char header[256], kind[8] = "";
    if (format->depth > 8)
        snprintf(kind, sizeof kind, "p%hhu", (unsigned char)format->depth);
    else if (format->shift_y)
        snprintf(kind, sizeof kind, "%s", sitings[format->tags.siting]);
    Ratio rate = encoder->original.rate;
    uint32_t factor = common_factor(rate.numerator, rate.denominator);
    const char *range = !format->tags.range                     ? ""
                        : strcmp(format->tags.range, "pc") == 0 ? " XCOLORRANGE=FULL"
                                                                : " XCOLORRANGE=LIMITED";
    int length = snprintf(header, sizeof header, "YUV4MPEG2 W%u H%u F%u:%u Ip A%u:%u C%s%s%s\n",
                          format->width, format->height, rate.numerator / factor, rate.denominator / factor,
                          format->aspect.numerator, format->aspect.denominator,
                          format->shift_y   ? "420"
                          : format->shift_x ? "422"
                                            : "444",
                          kind, range);
    return output_write(encoder->file, header, (size_t)length, encoder->error);
}

static bool write_frame(Encoder *encoder, const void *planes, size_t size)
{
    return output_write(encoder->file, "FRAME\n", strlen("FRAME\n"), encoder->error) &&
           output_write(encoder->file, planes, size, encoder->error);
}

static bool add(Encoder *encoder, const void *rows, size_t count)
{
    return frame_builder_add(encoder->state, encoder, rows, count, write_frame);
}

static void release(Encoder *encoder)
{
    free(((FrameBuilder *)encoder->state)->memory);
}

const EncoderType y4m_encoder = {sizeof(FrameBuilder), begin, add, NULL, release};
