/* A filter's inputs, and which of their frames go with each frame of the output.
 *
 * The output keeps the time of one input, the leader: the first that moves, or else the first sound. The
 * others show whatever frame they have at that time, and hold their last. Two inputs that a transition joins
 * are laid end to end instead, overlapping for its length:
 *
 *     first    AAAAAAAAAAAA
 *     second           BBBBBBBBBBBB
 *     progress 00000000/   11111111
 *
 * A project sees the footage while it is read, as Project.footage, so it can suit itself to the clip:
 * - footage_first gives the frames' size, planes and colours, and frame_to_rgb the matrix for those planes.
 * - A Source of the kind SOURCE_INPUT with a `part` is one plane. Pictures and RGB clips (FRAME_RGBA) have
 *   none. A project that makes such sources itself is left to bind them, and is given nothing else.
 * - The options' size is the user's if `has_size`, and else the first input's. A project that sets
 *   Project.width and height gives the output that size in its place. */
#ifndef SHOAL_MEDIA_FOOTAGE_H
#define SHOAL_MEDIA_FOOTAGE_H

#include "media/clip.h"
#include "media/writer.h"

enum { FOOTAGE_MAX_INPUTS = 64 };

/* Zeroed, it has no inputs. */
typedef struct {
    bool has_size, has_rate; /* the user gave them */
    bool joins;              /* the shader is a transition, and the user has not set its progress */
    double duration;         /* the user's, or 0 */
    Ratio rate;              /* of the output */
    Clip *inputs[FOOTAGE_MAX_INPUTS], *leader;
    uint32_t count;
} Footage;

/* Opens the options' inputs, and gives the options the size, rate, format and alpha that follow from them. */
bool footage_open(Footage *footage, ShoalOptions *options, ShoalError *error);
void footage_close(Footage *footage);

/* The first input that has pictures, or NULL. */
const ClipInfo *footage_first(const Footage *footage);

/* Fails if the inputs cannot be joined. */
bool footage_check(const Footage *footage, ShoalError *error);

/* How many frames the output has. 0 where a pipe decides, or the inputs are stills and there is no duration.
 */
uint64_t footage_length(const Footage *footage);

/* Whether the output has this frame. It reads the leader's, since only that tells for sure. */
bool footage_reach(Footage *footage, uint64_t frame, bool *exists, ShoalError *error);

bool footage_is_uneven(const Footage *footage); /* the output's frames have the leader's own times */
double footage_time(const Footage *footage, uint64_t frame);     /* seconds since the first */
double footage_progress(const Footage *footage, uint64_t frame); /* if it joins */

/* The input that a joined frame outside the transition is a copy of; otherwise -1. */
int footage_shown_alone(const Footage *footage, uint64_t frame);

/* Brings an input to a frame of the output. */
bool footage_seek(Footage *footage, uint32_t input, uint64_t frame, ShoalError *error);

/* The number in the name of an output sequence's frame 0. It is the first input's, if that is a sequence. */
uint32_t footage_first_number(const Footage *footage);

/* What a file of `count` frames from `first` should take over. A count of 0 means an unknown one. */
Original footage_original(const Footage *footage, uint64_t first, uint64_t count);

#endif
