/* The texels of a TEXTURE block: bytes in hexadecimal, in a format with a name such as rgba8, rg16 or r32f.
 */
#include "front/project/mpv/blocks.h"

#include "base/bits.h"
#include "media/formats/formats.h"

#include <ctype.h>

typedef struct {
    const char *suffix;
    uint32_t bytes;
    bool is_float;
} SampleFormat;

/* mpv's OpenGL takes the samples of a 16f texture as 32-bit floats, and its other drivers as halves. The
 * length of the data tells which the author had. */
static const SampleFormat sample_formats[] = {
    {"8", 1, false},  {"16", 2, false},  {"16f", 4, true},
    {"16f", 2, true}, {"16hf", 2, true}, {"32f", 4, true},
};

/* The digits end where a comment starts, such as the licence of a file that was joined on. */
static bool read_hexadecimal(const char *body, Text *bytes)
{
    static const char digits[] = "0123456789abcdef";
    uint8_t byte = 0;
    size_t count = 0;
    for (; *body && *body != '/'; body++) {
        if (isspace((unsigned char)*body))
            continue;
        if (!isxdigit((unsigned char)*body))
            return false;
        byte = (uint8_t)(byte << 4 | (strchr(digits, tolower((unsigned char)*body)) - digits));
        if (++count % 2 == 0)
            text_append(bytes, &byte, 1);
    }
    return count % 2 == 0;
}

static float read_sample(const uint8_t *bytes, const SampleFormat *format)
{
    uint32_t bits = (uint32_t)load_integer(bytes, format->bytes, false);
    if (format->is_float)
        return bits_float(format->bytes == 2 ? half_to_float(bits) : bits);
    return (float)bits / (format->bytes == 1 ? UINT8_MAX : UINT16_MAX);
}

static void decode(Arena *arena, Picture *picture, const uint8_t *bytes, size_t channels,
                   const SampleFormat *format)
{
    size_t count = picture_texel_count(picture);
    float *texels = arena_array(arena, float, 4 * count);
    for (size_t i = 0; i < count; i++) {
        texels[4 * i + 3] = 1;
        for (size_t channel = 0; channel < channels; channel++)
            texels[4 * i + channel] = read_sample(bytes + (i * channels + channel) * format->bytes, format);
    }
    picture->format = TEXELS_RGBA32F;
    picture->texels = texels;
}

const char *hook_texture_decode(Arena *arena, HookTexture *texture, const char *format, const char *body)
{
    Picture *picture = &texture->picture;
    Text bytes = {.arena = arena};
    if (!read_hexadecimal(body, &bytes))
        return "the texels must be pairs of hexadecimal digits";
    size_t channels = 0, needed = 0;
    while (channels < 4 && format[channels] == "rgba"[channels])
        channels++;
    for (const SampleFormat *row = sample_formats; row < sample_formats + COUNT_OF(sample_formats); row++) {
        if (!channels || strcmp(format + channels, row->suffix) != 0)
            continue;
        size_t length = picture_texel_count(picture) * channels * row->bytes;
        if (bytes.data && length == bytes.length) {
            decode(arena, picture, (const uint8_t *)bytes.data, channels, row);
            return NULL;
        }
        needed = needed ? needed : length;
    }
    if (needed)
        return arena_format(arena, "its SIZE and FORMAT need %zu bytes, but it has %zu", needed,
                            bytes.length);
    return arena_format(
        arena, "the FORMAT '%s' is not r, rg, rgb or rgba followed by 8, 16, 16f, 16hf or 32f", format);
}
