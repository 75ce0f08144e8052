/* Pictures into and out of a network, and detectors. */
#ifndef SHOAL_BAKE_VISION_VISION_H
#define SHOAL_BAKE_VISION_VISION_H

#include "bake/bake.h"

/* Decoding a detector's outputs and suppressing overlapping boxes, as four more passes. */

enum { DETECTOR_STRIDE = 32 }; /* the side of a cell in the coarsest of the usual three grids */

/* The boxes are the plan's last output: `max_boxes` rows of `box_texels` texels, as docs/guides/pictures.md
 * lays them out. Any masks are the output before: `max_boxes` planes of logits. */
typedef struct Detector {
    int max_boxes, box_texels, key_points, classes;
    bool has_point_scores;
    int mask_width, mask_height;
    PlanPass *boxes, *masks;   /* the second may be NULL */
    LIST(const char *) labels; /* valid UTF-8, but otherwise anything; one for each class, or none */
} Detector;

/* Sets bake->detector if the options ask for one. It comes after pictures_add and before plan_schedule.
 * `labels`, which may be NULL, has a line for each class. */
bool detector_add(Bake *bake, const char *labels, ShoalError *error);

/* Fills an embedded include that reads the box texture. */
const char *detector_include(Arena *arena, const Detector *detector, const char *file);

/* Networks that take a picture, and those that also give one. */
typedef struct {
    int width, height;
    int channels; /* 1 or 3, or the number of classes; 0 when the tensor is no picture */
    bool channels_last;
} PictureShape;

typedef enum {
    SHOWN_AS_COLORS,
    SHOWN_AS_DEPTH, /* stretched from its least value to its greatest */
    SHOWN_AS_MAP,   /* the same, unless all its values are from 0 to 1 */
    SHOWN_AS_CLASSES
} ShownAs;

typedef struct Pictures {
    PictureShape input, result;  /* the model's first input and first output */
    ShoalPictureOptions options; /* with no defaults left */
    float black[3], white[3];    /* the result's values for them */
    bool is_whole;               /* the input holds integers */
    bool rounds_size;            /* of a letterboxed picture, which is otherwise cut down to whole pixels */
    ShownAs shown_as;
} Pictures;

/* A bit for each input after the first that a picture may stand for. */
uint32_t pictures_other_inputs(const Bake *bake);

/* Sets bake->pictures if the first input is a picture. Then it gives the plan, if any, its picture parts and
 * describes them for the manifest. */
bool pictures_add(Bake *bake, ShoalError *error);

/* Of the pass whose texel has the result's least and greatest value, where a shader needs them. */
#define PICTURES_RANGE_KIND "range"

/* result.c: sets what `pictures` says of the first output. */
bool pictures_find_result(Bake *bake, Pictures *pictures, ShoalError *error);
PictureShape picture_shape(Shape shape);
/* mpv also has pictures of two channels, which are chroma. */
PictureShape picture_shape_for(ShoalHost host, Shape shape);

/* The macros that layers/vision/color.glsl and picture.glsl take. */
const char *pictures_defines(Arena *arena, const Pictures *pictures);

/* Prints storage.glsl and its macros, for a shader outside the plan that reads the finished buffer. */
void pictures_print_storage(Text *code, const Plan *plan, const PlanStyle *style);

/* A shader of that kind which defines `vec3 result_color(ivec2 pixel)`. */
void pictures_print_result(Text *code, const Plan *plan, const PlanStyle *style);

#endif
