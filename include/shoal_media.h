/* Writing pictures, sequences, video and sound. shoal.h includes this file.
 *
 * The name's extension picks the format: .png .jpg .jpeg .ppm .exr .npy, .mp4 .webm .mov .mkv .gif (through
 * the ffmpeg program), .y4m or .wav. A picture's name may hold one %d or %04d, and then each frame gets its
 * own file. A file appears under its name only once it is complete; until then, an earlier one stays as it
 * was. */
#ifndef SHOAL_MEDIA_H
#define SHOAL_MEDIA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ShoalError;
struct ShoalShader;

typedef enum {
    SHOAL_OUTPUT_PICTURE,
    SHOAL_OUTPUT_SEQUENCE,
    SHOAL_OUTPUT_VIDEO,
    SHOAL_OUTPUT_SOUND
} ShoalOutputKind;

typedef struct ShoalOutputFormat {
    ShoalOutputKind kind;
    const char *extension; /* in lower case, without the dot */
    bool floats;           /* rows are given as four floats a pixel, rather than four bytes */
    bool alpha;            /* can keep an alpha channel */
    bool sound;            /* can keep sound */
    uint64_t reserved[2];
} ShoalOutputFormat;

/* Says what a name stands for, without touching the file system. `extension`, such as "png", takes the place
 * of the name's own; it may be NULL. */
bool shoal_output_format(const char *path, const char *extension, ShoalOutputFormat *format,
                         struct ShoalError *error);

/* The name of one frame's file in a sequence, to be released with shoal_free. */
char *shoal_sequence_name(const char *pattern, uint32_t frame, struct ShoalError *error);

typedef struct ShoalOutput {
    const char *path;
    const ShoalOutputFormat *format;   /* if a writer makes it; NULL for any other file */
    uint32_t first_frame, frame_count; /* of a sequence; a count of 0 means that it has no known end */
    uint64_t reserved[4];
} ShoalOutput;

/* Fails if writing would replace one of `sources`, such as those that ShoalOptions.on_file names, under any
 * name or link. A source may be a sequence's pattern. One picture may replace a source that is a picture. */
bool shoal_check_output(const ShoalOutput *output, const char *const *sources, size_t source_count,
                        struct ShoalError *error);

typedef struct ShoalWriterOptions {
    const char *extension;  /* as for shoal_output_format */
    uint32_t width, height; /* unused for sound alone */
    double fps;             /* of a video; 0 means 60 */
    uint32_t first_frame;   /* the number in a sequence's first name, and where shoal_render starts */
    bool alpha;             /* keep the fourth channel; .npy and .exr always do */
    uint32_t quality;       /* 1 to 100, for .jpg, .mp4 and .webm; 0 means 90 */
    uint32_t sample_rate;   /* of sound; 0 means 44100 */
    /* Bits in a sample: 16 for .png and .ppm, 10 for .mp4, up to 12 for .webm, up to 16 for .mkv and .y4m.
     * Above 8, rows are given as floats. 0 means 8, or under shoal_render what is nearest to a filter's
     * input. */
    uint32_t depth;
    bool mute;              /* a video gets no sound */
    const char *sound_file; /* a video's sound comes from this file, and is cut or padded to its length */
    const char *const *encoder_options; /* words for ffmpeg that go before the output's name: "-crf", "20" */
    size_t encoder_option_count;
    uint64_t reserved[4];
} ShoalWriterOptions;

typedef struct ShoalWriter ShoalWriter;

/* Fails now if the file could not be written later, but creates nothing until it is given data. */
ShoalWriter *shoal_writer_open(const char *path, const ShoalWriterOptions *options, struct ShoalError *error);

/* Adds `count` pairs of left and right samples, from -1 to 1. A video's sound comes before its first row. */
bool shoal_writer_add_sound(ShoalWriter *writer, const float *samples, size_t count,
                            struct ShoalError *error);

/* Adds tightly packed RGBA rows, the top row first; one frame follows another. The rows are copied and
 * encoded on another thread, so a failure may be reported by a later call. */
bool shoal_writer_add_rows(ShoalWriter *writer, const void *pixels, uint32_t rows, struct ShoalError *error);

typedef struct ShoalRenderOptions {
    /* The length is one of these two. By default it is one frame, or SHOAL_SOUND_SECONDS in a sound file. A
     * filter's is by default the rest of its inputs', and never more. */
    uint32_t frame_count;
    double duration; /* in seconds */
    bool sound_only; /* add just a video's sound track, because its rows come from elsewhere */
    /* Optional. Counts the samples of any sound from 0, and then the frames, with a fraction. The total of a
     * stream's frames is 0. */
    void (*on_progress)(void *user, bool is_sound, double done, double total);
    void *user;
    uint64_t reserved[8];
} ShoalRenderOptions;

/* Adds a shader's sound and frames to a new writer of the same size and rate, in bands, so that memory does
 * not follow the picture. A format of floats needs SHOAL_RGBA32F. `options` may be NULL. From a filter's
 * inputs the file also takes their depth, colour tags, pixel shape, frame times and sound; what it cannot
 * keep goes to ShoalOptions.on_warning. */
bool shoal_render(struct ShoalShader *shader, ShoalWriter *writer, const ShoalRenderOptions *options,
                  struct ShoalError *error);

/* Waits for the encoder and puts the file in place. */
bool shoal_writer_finish(ShoalWriter *writer, struct ShoalError *error);

/* Stops the encoder and removes the unfinished file; later calls fail. Any thread may call this at any time
 * before shoal_writer_free, but a signal handler may not. */
void shoal_writer_cancel(ShoalWriter *writer);

/* Cancels unless finished. Accepts NULL. */
void shoal_writer_free(ShoalWriter *writer);

/* Letters UTF-8 text in white over the top of a picture of four bytes a pixel, wrapping long lines. Returns
 * how many rows the text takes, with its margins. Characters beyond Latin-1 appear as boxes. */
uint32_t shoal_draw_text(void *pixels, uint32_t width, uint32_t height, const char *text,
                         uint32_t line_height);

/* Replaces a file as the writers do: whole, or not at all. */
bool shoal_write_file(const char *path, const void *bytes, size_t size, struct ShoalError *error);

#ifdef __cplusplus
}
#endif

#endif
