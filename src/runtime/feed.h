/* A project's source, as textures on a device. */
#ifndef SHOAL_RUNTIME_FEED_H
#define SHOAL_RUNTIME_FEED_H

#include "media/playback.h"
#include "runtime/controls.h"
#include "runtime/device.h"

enum { FEED_MAX_BUFFER_SIZE = 16384 };

typedef struct {
    const Source *source;
    bool mipmapped, is_open;
    Texture *texture; /* what a reader sees */
    Texture
        *spare; /* a buffer's other image, if it needs one: it is drawn there, then the two change places */
    Footage *footage; /* these four are for an input */
    Pool *pool;
    bool is_in_memory; /* the device keeps its textures as the CPU does */
    uint64_t shown;    /* its frame that the texture holds */
    Video *video;
    Audio *audio;
    double position; /* seconds into the video or the audio */
    bool is_current; /* the texture holds the last picture that playback gave */
} Feed;

/* `width` and `height` are the picture's, which buffers follow. What changes with time has no texture
 * until the first feed_advance. */
bool feed_open(Feed *feed, Device *device, uint32_t width, uint32_t height, ShoalError *error);
void feed_close(Feed *feed, Device *device);

TexelFormat feed_format(const Feed *feed);
bool feed_add_spare(Feed *feed, Device *device, ShoalError *error);

/* Gives a buffer new images, which keep the old ones' corner or else hold zeros. */
bool feed_renew(Feed *feed, Device *device, uint32_t width, uint32_t height, bool keep, ShoalError *error);

/* Brings video, audio and the keyboard to a frame. */
bool feed_advance(Feed *feed, Device *device, const Moment *moment, ShoalError *error);

/* Takes up the new pixels of an open feed's channel. A failure leaves the texture as it was. */
bool feed_reload(Feed *feed, Device *device, ShoalError *error);

#endif
