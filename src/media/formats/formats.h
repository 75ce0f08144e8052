/* What each file format provides: a decoder from memory, an encoder that takes rows, or both. */
#ifndef SHOAL_MEDIA_FORMATS_FORMATS_H
#define SHOAL_MEDIA_FORMATS_FORMATS_H

#include "media/ffmpeg.h"

#include <pthread.h>

typedef struct {
    const uint8_t *bytes;
    size_t size;
    const char *path;
} EncodedPicture;

/* A decoder may leave texels behind when it fails; picture_decode frees them. */
bool png_decode(const EncodedPicture *file, Picture *picture, ShoalError *error);
bool jpeg_decode(const EncodedPicture *file, Picture *picture, ShoalError *error);
bool pnm_decode(const EncodedPicture *file, Picture *picture, ShoalError *error);
bool exr_decode(const EncodedPicture *file, Picture *picture, ShoalError *error);
bool radiance_decode(const EncodedPicture *file, Picture *picture, ShoalError *error);
bool npy_decode(const EncodedPicture *file, Picture *picture, ShoalError *error);
bool volume_decode(const EncodedPicture *file, Picture *picture, ShoalError *error);

/* Decodes any of the formats above, told by content. */
bool picture_decode(const EncodedPicture *file, Picture *picture, ShoalError *error);

/* Allocates, once it is sure that the file has `pixel_size` bytes for each pixel from `start` on. */
bool picture_allocate_from(const EncodedPicture *file, size_t start, Picture *picture, size_t pixel_size,
                           ShoalError *error);

/* Stores 1 (grey), 2 (grey and alpha), 3 or 4 values, which for TEXELS_RGBA8 run from 0 to 255. */
void picture_store(Picture *picture, size_t index, const float *values, uint32_t count);

bool fail_truncated(const EncodedPicture *file, ShoalError *error);

/* An unsigned integer of 1 to 8 bytes. */
uint64_t load_integer(const uint8_t *bytes, size_t size, bool big_endian);
float load_half(const uint8_t *bytes, bool big_endian);
float load_float(const uint8_t *bytes, bool big_endian);

/* One file being encoded. */
typedef struct {
    ShoalWriterOptions options; /* with defaults filled in */
    OutputFile *file;
    void *state; /* zeroed, of the type's state_size */
    ShoalError *error;

    int sound;             /* for video: a file of float sample pairs, or -1 */
    Ffmpeg process;        /* for video */
    pthread_mutex_t *lock; /* held while the process starts or is reaped, since another thread may kill it */
} Encoder;

/* `release` is called last, once `begin` has been, whatever came between. It and `end` may be NULL. */
typedef struct {
    size_t state_size;
    bool (*begin)(Encoder *encoder);
    bool (*add)(Encoder *encoder, const void *items, size_t count); /* rows, or pairs of samples */
    bool (*end)(Encoder *encoder);
    void (*release)(Encoder *encoder);
} EncoderType;

extern const EncoderType png_encoder, jpeg_encoder, ppm_encoder, exr_encoder, npy_encoder, wav_encoder;
extern const EncoderType mp4_encoder, webm_encoder, gif_encoder;

#endif
