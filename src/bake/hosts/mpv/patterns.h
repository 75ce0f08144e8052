/* Finds the rule behind a graph's index tables, so that it can be applied at another size.
 *
 * A network that works at any size treats every block of a few pixels alike. So the rule is read off one
 * block in the middle of the tensor, and then checked against the rest. This covers padding, cropping,
 * concatenation, pixel shuffles and resizing, however an exporter spelled them. */
#ifndef SHOAL_BAKE_HOSTS_MPV_PATTERNS_H
#define SHOAL_BAKE_HOSTS_MPV_PATTERNS_H

#include "bake/hosts/mpv/sheet.h"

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
