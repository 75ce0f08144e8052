/* What each file format provides: a decoder from memory, an encoder that takes rows, or both. */
#ifndef SHOAL_MEDIA_FORMATS_FORMATS_H
#define SHOAL_MEDIA_FORMATS_FORMATS_H

#include "base/text.h"
#include "media/writer.h"

#include <pthread.h>
#include <stdio.h>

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

/* Whether a file that starts so has one of those formats. */
bool picture_is_known(const uint8_t *start, size_t size);

/* Whether another PNG or JPEG file follows the first, and is no part of it. */
bool holds_several_pictures(const EncodedPicture *file);

/* Decodes any of the formats above, told by content, and turns the picture upright. */
bool picture_decode(const EncodedPicture *file, Picture *picture, ShoalError *error);

/* Fails for a picture with no pixels, or one beyond the limits. */
bool picture_check_size(const Picture *picture, const char *path, ShoalError *error);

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

/* What comes before a Netpbm file's samples. */
typedef struct {
    int kind; /* the character after the P */
    uint32_t width, height;
    uint32_t white;     /* of integers */
    bool is_big_endian; /* of floats */
} PnmHeader;

/* pnm.c: passes over blanks and comments, and tells the next byte without taking it. */
int pnm_skip_blanks(FILE *stream);

/* pnm.c: stops at the first sample, or returns false where the header is damaged or cut short. */
bool pnm_scan_header(FILE *stream, PnmHeader *header);

/* One file being encoded. */
typedef struct {
    ShoalWriterOptions options; /* with defaults filled in */
    OutputFile *file;
    void *state; /* zeroed, of the type's state_size */
    ShoalError *error;

    /* These are settled before the first row, and stay as they are. */
    Arena arena;
    bool has_floats; /* in its rows */
    bool has_asked_depth;
    Original original;
    FrameFormat frame; /* of a video, as it is stored or given to ffmpeg */
    double *times;     /* from malloc: those of uneven frames, in seconds; otherwise NULL */
    uint64_t time_count;
    Warnings warnings;

    int sound;             /* for video: a file of float sample pairs, or -1 */
    Ffmpeg process;        /* for video */
    pthread_mutex_t *lock; /* held while the process starts or is reaped, since another thread may kill it */
} Encoder;

static inline size_t encoder_row_size(const Encoder *encoder)
{
    return (size_t)encoder->options.width * (encoder->has_floats ? 16 : 4);
}

/* Whether it is given whole frames, laid out as `frame` says, rather than rows. */
static inline bool encoder_takes_frames(const Encoder *encoder)
{
    return encoder->frame.model != FRAME_RGBA || (encoder->frame.width && encoder->times);
}

/* Rounds floats to 16 bits, with the high byte first. */
void store_deep_samples(uint8_t *bytes, const float *values, size_t count);

/* storage.c: fills in `frame` and `warnings`. */
void storage_choose(Encoder *encoder, const ShoalOutputFormat *format);

/* storage.c: the value that the user's encoder options give last under any of these names, or NULL. */
const char *encoder_option(const Encoder *encoder, const char *const *names);

/* sound_track.c: adds what a video's sound needs, if it has any. */
typedef struct {
    const char *encoder; /* and its settings */
    const char *kept;    /* the codecs that can be copied, each between spaces */
} SoundCodecs;

void sound_track_add_inputs(FfmpegCommand *command, const Encoder *encoder);
void sound_track_add_output(FfmpegCommand *command, const Encoder *encoder, const SoundCodecs *codecs);

/* `release` is called last, once `begin` has been, whatever came between. It and `end` may be NULL. */
typedef struct {
    size_t state_size;
    bool (*begin)(Encoder *encoder);
    bool (*add)(Encoder *encoder, const void *items, size_t count); /* rows, frames, or pairs of samples */
    bool (*end)(Encoder *encoder);
    void (*release)(Encoder *encoder);
} EncoderType;

extern const EncoderType png_encoder, jpeg_encoder, ppm_encoder, exr_encoder, npy_encoder, wav_encoder;
extern const EncoderType mp4_encoder, webm_encoder, mov_encoder, mkv_encoder, y4m_encoder, gif_encoder;

#endif
