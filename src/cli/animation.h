/* Inputs that change from frame to frame: --set NAME=A..B and --script. */
#ifndef SHOAL_CLI_ANIMATION_H
#define SHOAL_CLI_ANIMATION_H

#include "values.h"

enum { MAX_RAMP_VALUES = 4096 }; /* of all ramps together */

typedef struct {
    ShoalAnimation given; /* which points to the rest */
    ShoalRamp ramps[MAX_REPEATS];
    double values[MAX_RAMP_VALUES];
    size_t value_count;
} AnimationSettings;

/* Fills a ShaderSettings. */
OptionParser parse_uniform_or_ramp;

/* NULL when there is no ramp and no script. */
const ShoalAnimation *animation_wanted(const AnimationSettings *settings);

#endif
