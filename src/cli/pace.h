/* Choosing the fraction of the window's size at which frames come often enough to feel live. */
#ifndef SHOAL_CLI_PACE_H
#define SHOAL_CLI_PACE_H

#include <stdbool.h>

typedef struct {
    double budget; /* seconds that a frame may take */
    int level;     /* 0 is full size, and each level halves the number of pixels */

    double seconds, fastest; /* of the frames since the last decision */
    int frames;
} Pace;

/* Starts small, so that even a very slow shader shows something soon. */
Pace pace_start(double fps);

double pace_scale(const Pace *pace);

typedef enum {
    PACE_NORMAL,
    PACE_HASTY,    /* one frame is evidence enough */
    PACE_RELUCTANT /* the scale only falls, and only when frames are far too slow */
} PaceMood;

/* Takes a frame's duration, and says whether the scale has changed. */
bool pace_update(Pace *pace, double seconds, PaceMood mood);

#endif
