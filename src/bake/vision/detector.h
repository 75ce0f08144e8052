/* Decoding a detector's outputs and suppressing overlapping boxes, as four more passes. */
#ifndef SHOAL_BAKE_VISION_DETECTOR_H
#define SHOAL_BAKE_VISION_DETECTOR_H

#include "bake/bake.h"

/* The boxes are the plan's last output: `max_boxes` rows of `box_texels` texels. */
typedef struct Detector {
    int max_boxes, box_texels, key_points, classes;
    PlanPass *boxes;
    LIST(const char *) labels; /* valid UTF-8, but otherwise anything; one for each class, or none */
} Detector;

/* Sets bake->detector if the options ask for one. It comes after pictures_add and before plan_schedule.
 * `labels`, which may be NULL, has a line for each class. */
bool detector_add(Bake *bake, const char *labels, ShoalError *error);

/* Fills an embedded include that reads the box texture. */
const char *detector_include(Arena *arena, const Detector *detector, const char *file);

#endif
