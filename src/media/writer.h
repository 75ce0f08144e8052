/* The library's side of a ShoalWriter. */
#ifndef SHOAL_MEDIA_WRITER_H
#define SHOAL_MEDIA_WRITER_H

#include "media/clip.h"

typedef struct {
    const char *path; /* NULL for silence */
    MediaFacts facts;
} SoundFile;

/* A video's sound, from a file, or from two of which the second fades in as the first fades out. Times are in
 * seconds from the first file's first frame. */
typedef struct {
    SoundFile files[2];
    double fade_start, fade_length;
    double start, length; /* the part that is wanted; with a length of 0, as much as there are frames for */
    bool is_whole;        /* that is all of the one file, which may then be copied as it is */
} SoundTrack;

/* What an output takes over from the footage that it is made of. Zeroed, there is none. */
typedef struct {
    bool is_filtered;
    FrameFormat format; /* with no size if there were only sounds */
    Ratio rate;
    const Clip *clock;     /* the clip whose frames' times it keeps, where they are uneven */
    uint32_t first_number; /* in a sequence's names, that of frame 0 */
    SoundTrack sound;
} Original;

typedef LIST(const char *) Warnings;

/* Settles how the file is stored, before it is given data. `has_floats` says that the rows can come as
 * floats, and writer_format then tells whether they should. What the file cannot keep is listed in the
 * result, which is NULL after a failure and lasts as long as the writer. The arguments are copied. */
const Warnings *writer_follow(ShoalWriter *writer, const Original *original, bool has_floats,
                              ShoalError *error);

/* shoal_writer_add_rows, with threads to help. `pool` may be NULL. */
bool writer_add_rows(ShoalWriter *writer, const void *pixels, uint32_t rows, Pool *pool, ShoalError *error);

/* Whether it can take a filter's frames after the first. Pictures can follow one another down a pipe. */
bool writer_takes_many(const ShoalWriter *writer);

/* Whether a sound file has been chosen as the track, or the user wants none. */
bool writer_has_track(const ShoalWriter *writer);

/* A fraction for a number of frames a second. */
Ratio writer_rate(double fps);

const ShoalOutputFormat *writer_format(const ShoalWriter *writer);
const char *writer_path(const ShoalWriter *writer);
/* With the defaults filled in. */
const ShoalWriterOptions *writer_options(const ShoalWriter *writer);

/* File names with a place for a frame number, such as f%04d.png.
 *
 * A field is %d, or %Nd or %0Nd for at least N digits. It counts only in the last part of a path, and not
 * where it runs into a word, as in "50%done.png" or "my%20dog.png". In a name that has a field, %% stands
 * for %; every other character stands for itself. */
uint32_t pattern_count_fields(const char *path);

/* Fails when the result is too long. */
bool pattern_expand(const char *path, uint32_t number, char name[FILE_MAX_PATH]);

/* Whether some number expands the pattern to this name, and which. */
bool pattern_find_number(const char *pattern, const char *name, uint32_t *number);

#endif
