/* Tensors as mpv holds them, at whatever size the video has.
 *
 * mpv gives every pass a texture of its own and cannot keep packed bits, so the plan's shared buffer is of no
 * use. Instead a tensor is a sheet: one texture with a tile for every four channels. */
#ifndef SHOAL_BAKE_HOSTS_MPV_SHEET_H
#define SHOAL_BAKE_HOSTS_MPV_SHEET_H

#include "bake/graph/graph.h"

/* ceil(the video's size * numerator / denominator) + extra. */
typedef struct {
    int numerator, denominator, extra;
} VideoExtent;

/* Axis 0 runs down and axis 1 across. */
typedef struct {
    const char *name;
    int channels;
    int sizes[2]; /* in the graph */
    bool channels_last;
    VideoExtent extents[2];
} TiledSheet;

typedef struct {
    int channel, at[2];
} Place;

/* Its extents do not yet follow the video's size. */
static inline TiledSheet sheet_of_shape(Shape shape, bool channels_last)
{
    int rows = shape.sizes[channels_last ? 1 : 2], columns = shape.sizes[channels_last ? 2 : 3];
    int channels = shape.sizes[channels_last ? 3 : 1];
    return (TiledSheet){NULL, channels, {rows, columns}, channels_last, {{0, 1, rows}, {0, 1, columns}}};
}

#endif
