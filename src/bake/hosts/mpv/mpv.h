/* What the parts of the mpv host share. */
#ifndef SHOAL_BAKE_HOSTS_MPV_MPV_H
#define SHOAL_BAKE_HOSTS_MPV_MPV_H

#include "bake/graph/graph.h"
#include "bake/hosts/host.h"

/* Tensors as mpv holds them, at whatever size the video has.
 *
 * mpv gives every pass a texture of its own and cannot keep packed bits, so the plan's shared buffer is of no
 * use. Instead a tensor is a sheet: one texture with a tile for every four channels. */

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

/* The text of an mpv user shader: its passes, which mpv calls hooks, and its texture of weights. */

/* Start with the first field. */
typedef struct {
    Bake *bake;
    Text passes;
    LIST(float) weights;
    uint32_t count;
} Hooks;

/* A pass being made. */
typedef struct {
    Hooks *hooks;
    const char *kind; /* also names its file; "map" has none */
    TiledSheet sheet;
    LIST(const TiledSheet *) reads;
    Text code;   /* before the file */
    Text finish; /* statements that end by returning the result, from `quad` and `pixel`; may be empty */
} Hook;

Hook hook_begin(Hooks *hooks, const char *kind, TiledSheet sheet);

/* Defines an ivec2 from a value for each axis. */
void hook_define_pair(Hook *hook, const char *name, int down, int across);

/* Binds a sheet, and defines NAME as read_quad's first arguments and NAME_SIZE as its size. */
void hook_read(Hook *hook, const char *name, const TiledSheet *sheet);

/* Sets the sheet's extent along an axis: it has `period` pixels for every `step` of `source`. */
void hook_scale(Hook *hook, int axis, const TiledSheet *source, int period, int step);

/* Makes room for zeroed texels in the weights, and gives their address. The pointer lasts until the next
 * call. */
float *hooks_add_weights(Hooks *hooks, size_t texels, int *address);

TiledSheet *hook_end(Hook *hook);

/* Adds the pass that shows `result`, and returns the whole shader. */
const char *hooks_finish(Hooks *hooks, const TiledSheet *result);

/* Finds the rule behind a graph's index tables, so that it can be applied at another size.
 *
 * A network that works at any size treats every block of a few pixels alike. So the rule is read off one
 * block in the middle of the tensor, and then checked against the rest. This covers padding, cropping,
 * concatenation, pixel shuffles and resizing, however an exporter spelled them. */
enum { GATHER_MAX_SOURCES = 12 }; /* a pass may bind 16 textures */

typedef enum { BORDER_CLAMP, BORDER_FILL, BORDER_REFLECT } Border;

typedef struct {
    const TiledSheet *sheet;
    int steps[2]; /* how far it is read onward for each block */
} GatherSource;

typedef struct {
    int periods[2]; /* the size of a block */
    GatherSource sources[GATHER_MAX_SOURCES];
    int source_count;
    Border border;
    float fill;
    /* By channel, then row and column in the block: the source, its channel, and the x and y to read for
     * block 0. A constant is -1 and its value. */
    float (*table)[4];
} Gather;

/* Follows `node` through nodes that only move values, as far as those that have one of `sheets`, which is
 * indexed as the graph is. `result` gives its layout. */
bool gather_find(Arena *arena, const Node *node, const TiledSheet *result, TiledSheet *const *sheets,
                 Gather *gather);

typedef struct {
    int period, step;
    float (
        *table)[4]; /* by position in the block, then tap: the position to read for block 0, and its weight */
} Resampling;

bool resampling_find(Arena *arena, const Filter *filter, int inputs, int outputs, Resampling *resampling);

#endif
