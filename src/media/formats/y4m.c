/* Writing Y4M: a line that describes the clip, and then each frame's planes. */
#include "media/formats/formats.h"

#include <stdio.h>
#include <string.h>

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

static bool add(Encoder *encoder, const void *planes, size_t count)
{
    return output_write(encoder->file, "FRAME\n", strlen("FRAME\n"), encoder->error) &&
           output_write(encoder->file, planes, count * frame_size(&encoder->frame), encoder->error);
}

const EncoderType y4m_encoder = {0, begin, add, NULL, NULL};
