/* The inside of a Clip, for the readers of each kind of file. */
#ifndef SHOAL_MEDIA_CLIP_READERS_H
#define SHOAL_MEDIA_CLIP_READERS_H

#include "media/clip.h"

#include <stdio.h>

/* `jump` makes `next` a frame at or before the one wanted, and may leave it alone if it is so already. `read`
 * puts frame `next` in `planes`, or for FRAME_RGBA in the first of `parts`. At the end it changes nothing. */
typedef struct {
    bool (*jump)(Clip *clip, uint64_t frame, ShoalError *error);
    FrameResult (*read)(Clip *clip, ShoalError *error);
} ClipReader;

/* When a file's frames start, in its own ticks. */
typedef struct {
    uint64_t count;
    int64_t first, *ticks; /* from malloc; kept only if they are uneven */
    double tick_seconds;   /* 0 if the file has no times that can be trusted */
} FrameTimes;

struct Clip {
    ClipInfo info;
    const ClipReader *reader;
    uint64_t next;
    bool has_frame, has_ended; /* frame `next - 1` is in memory; it is the last */
    void *planes;
    Picture parts[PART_COUNT];
    bool is_unpacked[PART_COUNT];

    FILE *stream;
    int64_t first_byte; /* of the first frame, where frames are of one size and the stream can seek; or -1 */

    Ffmpeg decoder;
    FrameTimes times;

    char path[];
};

/* Sets aside the memory that `read` fills, if that has not been done. */
void *clip_frame_memory(Clip *clip, ShoalError *error);

bool clip_is_transparent(const Picture *picture); /* anywhere */

/* Makes a picture the current frame, and takes its texels. The first decides the clip's format. */
bool clip_take_picture(Clip *clip, Picture *picture, const char *path, ShoalError *error);

/* Each fills in `info` and `reader`. */
bool clip_open_stream(Clip *clip, ShoalError *error);
bool clip_open_decoder(Clip *clip, ShoalError *error); /* `info.facts` are known */

#endif
