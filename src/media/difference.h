/* How two frames differ, in numbers and as a picture. */
#ifndef SHOAL_MEDIA_DIFFERENCE_H
#define SHOAL_MEDIA_DIFFERENCE_H

#include "media/picture.h"

typedef struct {
    double squares;   /* the sum of the finite differences' squares, */
    uint64_t samples; /* and how many values that is of: alpha counts unless both frames are opaque */
    uint64_t differing_pixels, not_finite_pixels;
    double largest;
    uint32_t x, row, channel; /* of the largest; rows count from the top */
} Difference;

/* The two are of one size, but perhaps not of one format. */
Difference difference_measure(const Picture *a, const Picture *b);

/* In dB, where white is 1. */
double difference_psnr(double squares, uint64_t samples);

/* Paints a canvas that is large enough for both, laid from the top left. One of bytes gets a picture for
 * people, and one of floats the size of each difference. */
void difference_paint(const Picture *a, const Picture *b, const Difference *difference, Picture *canvas);

#endif
