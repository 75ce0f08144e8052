/* A picture, a numbered sequence, a video or a stream, as frames that are read one at a time.
 *
 * A clip gives every frame that the file holds, once, upright and at its own depth. Memory does not grow with
 * its length, apart from eight bytes a frame where the frames are unevenly spaced. Damage is an error. */
#ifndef SHOAL_MEDIA_CLIP_H
#define SHOAL_MEDIA_CLIP_H

#include "media/ffmpeg.h"

typedef struct {
    const char *path;
    MediaKind kind; /* MEDIA_PICTURE for a still, and MEDIA_AUDIO for a sound, which has no frames */
    FrameFormat format;
    uint64_t frame_count;  /* 0 for a pipe, until it has ended */
    Ratio rate;            /* frames a second, on average; zeros where the format has none */
    bool is_uneven;        /* the frames have times of their own */
    uint32_t first_number; /* in a sequence's names */
    MediaFacts facts;      /* zeroed unless ffmpeg reads it */
} ClipInfo;

typedef struct Clip Clip;

/* A name with a field, as in in%04d.png, is a sequence unless a file has that very name. A pipe holds Y4M,
 * PPM frames, or one picture. */
Clip *clip_open(const char *path, ShoalError *error);
void clip_close(Clip *clip); /* accepts NULL */
const ClipInfo *clip_info(const Clip *clip);

/* Reads a frame. Past the end, `exists` is false and the last frame is held. A pipe only goes forward. */
bool clip_seek(Clip *clip, uint64_t frame, bool *exists, ShoalError *error);

/* Part of the frame that was read last, valid until the next seek; NULL on failure. `pool` may be NULL. */
const Picture *clip_picture(Clip *clip, FramePart part, Pool *pool, ShoalError *error);

/* The same frame for frame_unpack; NULL if it is FRAME_RGBA. */
const void *clip_planes(const Clip *clip);

/* Which frame that is. */
uint64_t clip_position(const Clip *clip);

/* When a frame starts, in seconds after the first, and the frame that shows at a time. Both need a rate, and
 * go on at that rate past the end. */
double clip_time(const Clip *clip, uint64_t frame);
uint64_t clip_frame_at(const Clip *clip, double seconds);

#endif
