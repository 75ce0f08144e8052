/* WAV: stereo, 16 bits, as Shadertoy quantises a Sound pass. */
#include "media/formats/formats.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { HEADER_SIZE = 44, PAIR_SIZE = 4, BATCH_PAIRS = 1 << 13 };

static const uint32_t max_data_size = (UINT32_MAX - HEADER_SIZE) / PAIR_SIZE * PAIR_SIZE;

typedef struct {
    uint64_t data_size;
    int16_t batch[2 * BATCH_PAIRS];
} WavWriter;

/* The system is little-endian, like WAV. */
static bool write_header(Encoder *encoder, uint32_t data_size)
{
    enum { FORMAT_SIZE = 16, INTEGER_SAMPLES = 1, CHANNELS = 2, BITS = 16 };
    uint32_t rate = encoder->options.sample_rate, file_size = data_size + HEADER_SIZE - 8;
    uint32_t format[] = {FORMAT_SIZE, INTEGER_SAMPLES | CHANNELS << 16, rate, rate * PAIR_SIZE,
                         PAIR_SIZE | BITS << 16};
    char header[HEADER_SIZE + 1] = "RIFF....WAVEfmt ....................data";
    memcpy(header + 4, &file_size, sizeof file_size);
    memcpy(header + 16, format, sizeof format);
    memcpy(header + 40, &data_size, sizeof data_size);
    return output_write(encoder->file, header, HEADER_SIZE, encoder->error);
}

/* A pipe keeps the largest size in its header, which players take to mean "until the end". */
static bool begin(Encoder *encoder)
{
    return write_header(encoder, max_data_size);
}

static bool add(Encoder *encoder, const void *pairs, size_t count)
{
    WavWriter *writer = encoder->state;
    writer->data_size += count * PAIR_SIZE;
    if (writer->data_size > max_data_size)
        return fail_file(of_kind(LIMIT, encoder->error), encoder->file->path,
                         "the sound is beyond WAV's size limit of 4 GiB");
    for (const float *sample = pairs; count;) {
        size_t batch = count < BATCH_PAIRS ? count : BATCH_PAIRS;
        for (size_t i = 0; i < 2 * batch; i++, sample++) {
            float level = isnan(*sample) ? 0 : fminf(fmaxf(*sample, -1), 1);
            writer->batch[i] = (int16_t)lrintf(32767 * level);
        }
        if (!output_write(encoder->file, writer->batch, batch * PAIR_SIZE, encoder->error))
            return false;
        count -= batch;
    }
    return true;
}

static bool end(Encoder *encoder)
{
    if (!encoder->file->temporary[0])
        return true;
    if (lseek(encoder->file->descriptor, 0, SEEK_SET) != 0)
        return fail_to("write", encoder->file->path, errno, encoder->error);
    return write_header(encoder, (uint32_t)((WavWriter *)encoder->state)->data_size);
}

const EncoderType wav_encoder = {sizeof(WavWriter), begin, add, end, NULL};
