/* --set NAME=A..B, --script and --assert. */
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

/* They fill a ShaderSettings. */
extern const Option animation_options[];

/* NULL when there is no ramp and no script. */
const ShoalAnimation *animation_wanted(const AnimationSettings *settings);

#endif
