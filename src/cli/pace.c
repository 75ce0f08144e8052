#include "pace.h"

#include <math.h>

enum { START_LEVEL = 6, LOWEST_LEVEL = 8 };

Pace pace_start(double fps)
{
    return (Pace){.budget = 1 / fmin(fps, 24), .level = START_LEVEL};
}

double pace_scale(const Pace *pace)
{
    return exp2(-0.5 * pace->level);
}

bool pace_update(Pace *pace, double seconds, PaceMood mood)
{
    /* The fastest frame is the shader's own cost; slower ones may be another program's doing. */
    pace->fastest = pace->frames++ ? fmin(pace->fastest, seconds) : seconds;
    pace->seconds += seconds;
    if (mood != PACE_HASTY && pace->frames < 12 && (pace->seconds < 0.3 || pace->frames < 2))
        return false;

    /* The gap between the two thresholds is more than a level, so the scale does not flicker. */
    double load = pace->fastest / pace->budget, level = pace->level;
    if (load > (mood == PACE_RELUCTANT ? 3 : 1))
        level += ceil(log2(load));
    else if (load < 0.4 && mood != PACE_RELUCTANT)
        level -= floor(log2(0.8 / fmax(load, 1e-6)));
    int previous = pace->level;
    *pace = (Pace){.budget = pace->budget, .level = (int)fmin(fmax(level, 0), LOWEST_LEVEL)};
    return pace->level != previous;
}
