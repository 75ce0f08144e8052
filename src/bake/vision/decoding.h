/* What detector.c has to know of a model's outputs. */
#ifndef SHOAL_BAKE_VISION_DECODING_H
#define SHOAL_BAKE_VISION_DECODING_H

#include "bake/vision/vision.h"

typedef struct {
    const char *macro;
    PlanPass *pass;
} Head;

typedef struct {
    Bake *bake;
    Detector *detector;
    const char *decoder; /* the file that reads the heads, */
    Text defines;        /* and macros of its own */
    LIST(Head) heads;
    int grids, candidates; /* there are no grids if the model has placed its boxes itself */
    float threshold, overlap;
    bool clips;           /* boxes and key points, to the picture */
    PlanPass *prototypes; /* of masks, */
    int prototype_count;
} Decoding;

/* The cells of grid 0 are 8 pixels wide, those of grid 1 are 16, and those of grid -1 are 4. */
static inline int cells_in_grid(const Decoding *decoding, int grid)
{
    PictureShape input = decoding->bake->pictures->input;
    int stride = 4 << (grid + 1);
    return ((input.width + stride - 1) / stride) * ((input.height + stride - 1) / stride);
}

/* yolo.c. The detector has the user's labels by now, if there are any, and otherwise gets the model's. */
bool find_yolo_heads(Decoding *decoding, ShoalError *error);

#endif
