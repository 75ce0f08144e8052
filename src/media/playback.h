/* Video and sound as channels: a picture for each moment of the shader's clock.
 *
 * The picture depends only on the arguments, never on earlier calls, so any frame of a shader can be
 * rendered alone. Files loop, times may come in any order, and memory does not grow with a file's length.
 * Files are decoded by the ffmpeg program. */
#ifndef SHOAL_MEDIA_PLAYBACK_H
#define SHOAL_MEDIA_PLAYBACK_H

#include "media/frame.h"

typedef struct {
    const Picture
        *picture;    /* always of one size, and of floats only for a deep clip; valid until the next call */
    double position; /* seconds into the file */
    bool changed;    /* false when the texels are those of the previous call */
} PlaybackFrame;

typedef struct Video Video;

Video *video_open(const char *path, ShoalError *error);
/* A generated 640 x 360 clip. `stock_id` is Shadertoy's id or path, or NULL; it picks the scene. */
Video *video_open_stand_in(const char *stock_id, ShoalError *error);
const FrameFormat *video_format(const Video *video); /* zeroed for a stand-in */
bool video_frame(Video *video, double seconds, PlaybackFrame *frame, ShoalError *error);
void video_close(Video *video); /* accepts NULL */

/* Shadertoy's audio texture, as (value, 0, 0, 1). Row 0 in memory is the spectrum and belongs at v = 0, so
 * it is never flipped. Row 1 is the waveform. */
enum { AUDIO_TEXTURE_WIDTH = 512, AUDIO_TEXTURE_HEIGHT = 2 };

typedef struct Audio Audio;

Audio *audio_open(const char *path, ShoalError *error);
Audio *audio_open_stand_in(ShoalError *error); /* generated music */
Audio *audio_open_silence(ShoalError *error);  /* a microphone at rest */
/* The spectrum is smoothed as if it had been updated every `frame_seconds` since time 0. */
bool audio_frame(Audio *audio, double seconds, double frame_seconds, PlaybackFrame *frame, ShoalError *error);
void audio_close(Audio *audio); /* accepts NULL */

#endif
