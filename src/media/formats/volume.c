/* Shadertoy's volume files: "BIN\0", three 32-bit sizes, the channel count, a layout byte, a 16-bit format
 * and then the texels, all little-endian. */
#include "media/formats/formats.h"

enum { HEADER_SIZE = 20, FORMAT_BYTES = 0, FORMAT_FLOATS = 10 };

bool volume_decode(const EncodedPicture *file, Picture *picture, ShoalError *error)
{
    if (file->size < HEADER_SIZE)
        return fail_truncated(file, error);
    uint32_t channels = file->bytes[16], format = (uint32_t)load_integer(file->bytes + 18, 2, false);
    if (channels < 1 || channels > 4)
        return fail_file(error, file->path, "a volume must have 1 to 4 channels, not %u", channels);
    if (format != FORMAT_BYTES && format != FORMAT_FLOATS)
        return fail_file(error, file->path, "volume format %u is neither bytes (0) nor floats (10)", format);

    bool floats = format == FORMAT_FLOATS;
    size_t sample_size = floats ? 4 : 1;
    *picture = (Picture){
        (uint32_t)load_integer(file->bytes + 4, 4, false), (uint32_t)load_integer(file->bytes + 8, 4, false),
        (uint32_t)load_integer(file->bytes + 12, 4, false), floats ? TEXELS_RGBA32F : TEXELS_RGBA8, NULL};
    if (!picture_allocate_from(file, HEADER_SIZE, picture, channels * sample_size, error))
        return false;

    const uint8_t *sample = file->bytes + HEADER_SIZE;
    for (size_t texel = 0; texel < picture_texel_count(picture); texel++) {
        float values[4] = {0, 0, 0, floats ? 1 : 255};
        for (uint32_t i = 0; i < channels; i++, sample += sample_size)
            values[i] = floats ? load_float(sample, false) : (float)*sample;
        picture_store(picture, texel, values, 4);
    }
    return true;
}
