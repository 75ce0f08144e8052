/* Running the ffmpeg and ffprobe programs.
 *
 * No name is ever taken for an option, a URL or a pattern. A file to be read is
 * handed over already open where that is possible, and only the file protocol is allowed. */
#ifndef SHOAL_MEDIA_FFMPEG_H
#define SHOAL_MEDIA_FFMPEG_H

#include "media/frame.h"
#include "os/file.h"
#include "os/process.h"

/* Where the program finds FfmpegCommand.extra. */
#define FFMPEG_EXTRA_FILE "file:/dev/fd/3"

typedef struct {
    Arena arena;
    LIST(const char *) words;
    const char *program;
    const char *path;  /* the file to blame */
    bool feed;         /* the pipe goes to its standard input, rather than from its standard output */
    int output, extra; /* its standard output when feeding, and its descriptor 3; -1 for none */
    bool opens_path;   /* as `extra` */
} FfmpegCommand;

/* A zeroed Ffmpeg is not running. */
typedef struct {
    Process child;
    const char *program, *path;
    bool feed;
    size_t log_checked; /* bytes */
} Ffmpeg;

/* `program` and `path` must outlive the process. */
FfmpegCommand ffmpeg_command(const char *program, const char *path);

/* Adds words separated by spaces; not for text from the user. */
void ffmpeg_add(FfmpegCommand *command, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds a name that can only be taken for a file's. */
void ffmpeg_add_file(FfmpegCommand *command, const char *path);

/* Adds the words that make the command's path its input. */
void ffmpeg_add_input(FfmpegCommand *command);

/* As media_check_self_contained, for a file that ffmpeg is certain to read. */
bool ffmpeg_check_self_contained(const char *path, ShoalError *error);

/* For finding out before a long render. `path` is the video to be written. */
bool ffmpeg_check_installed(const char *path, ShoalError *error);

/* Frees the command, whatever the result. */
bool ffmpeg_start(Ffmpeg *process, FfmpegCommand *command, ShoalError *error);

/* Waits, reaps, and reports a failure in the program's own words. */
bool ffmpeg_finish(Ffmpeg *process, ShoalError *error);

/* Fails if a decoder has complained so far. It patches over most damage and goes on, so what it says counts
 * as much as how it ends. */
bool ffmpeg_check_undamaged(Ffmpeg *process, ShoalError *error);

typedef enum { FRAME_READ, FRAME_NONE, FRAME_FAILED } FrameResult;

/* Takes a decoder's next frame, or finishes the process if there is none. With `refuses_damage`, each frame
 * must pass ffmpeg_check_undamaged. */
FrameResult ffmpeg_read_frame(Ffmpeg *process, void *frame, size_t size, bool refuses_damage,
                              ShoalError *error);

/* Kills and reaps, if running. */
void ffmpeg_stop(Ffmpeg *process);

/* Runs a command to its end and keeps its standard output. */
bool ffmpeg_collect(FfmpegCommand *command, size_t limit, FileContents *output, ShoalError *error);

typedef struct {
    MediaKind kind;
    bool has_sound;
    bool indexed;           /* a seek lands on a key frame at or before the time asked for */
    bool floats;            /* samples may lie outside 0 to 1 */
    int stream;             /* of the picture or video */
    uint32_t width, height; /* once turned upright */
    Ratio rate;             /* frames a second, as stated, or else a guess */
    uint64_t frame_count;   /* at that rate; at least 1 */
    Ratio average_rate;     /* zeros when unknown */
    bool is_even;           /* its index has just the frames that the rate and the length call for */
    double tick_seconds;    /* the unit of the video's times */
    double start, duration; /* in seconds: of the video, or of a sound alone */

    FrameFormat format;  /* upright, and near enough to the file's own to lose nothing */
    const char *decoder; /* the only one that gives all of it; NULL when any will do */
    bool is_jpeg;        /* its pixel format has a name of its own for the full range */
    bool may_be_opaque;  /* its format has alpha whether or not that is used */
    bool is_short_clip;  /* a picture that is the only frame of a movie */
    bool is_cut_off;     /* a transport stream that ends inside a packet, which ffmpeg passes over */
    bool is_interlaced, has_subtitles, has_more_sounds;

    char sound_codec[24]; /* empty when the tracks differ */
    uint32_t channels;    /* of the first track */
    double sound_start;
} MediaFacts;

/* Add the words that make the video the input, and those that write its frames to the pipe as `format` says.
 */
void ffmpeg_add_video_input(FfmpegCommand *command, const MediaFacts *facts);
void ffmpeg_add_raw_output(FfmpegCommand *command, const MediaFacts *facts);

bool ffmpeg_probe(const char *path, MediaFacts *facts, ShoalError *error);

#endif
