/* What the parts of the mpv host share. */
#ifndef SHOAL_BAKE_HOSTS_MPV_MPV_H
#define SHOAL_BAKE_HOSTS_MPV_MPV_H

#include <limits.h>
#include <sys/param.h>

#include "bake/graph/graph.h"
#include "bake/hosts/host.h"

/* Tensors as mpv holds them, at whatever size the video has.
 *
 * mpv gives every pass a texture of its own and cannot keep packed bits, so the plan's shared buffer is of no
 * use. Instead a tensor is a sheet, with a tile for every four channels, a "quad". In a large network all its
 * tiles share a texture. In a small one a texture has only one or a few, so that the weights of its pass can
 * be in the code. */

/* ceil(the video's size * numerator / denominator) + extra. */
typedef struct {
    int numerator, denominator, extra;
} VideoExtent;

/* Axis 0 runs down and axis 1 across. */
typedef struct {
    const char **textures; /* each with the tiles of consecutive quads */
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

static inline int sheet_quads(const TiledSheet *sheet)
{
    return (sheet->channels + 3) / 4;
}

/* hooks.c: the text of an mpv user shader. A hook draws one sheet, with a pass for each of its textures. */

/* mpv allows 16, but each takes one of a GPU's 16 vertex attributes, and so does the position. */
enum { HOOK_MAX_BINDS = 15 };

typedef LIST(float) Floats;
typedef struct Hooks Hooks;

typedef struct {
    LIST(const char *) binds;
    Text code; /* after the hook's */
} HookPass;

typedef struct {
    Hooks *hooks;
    const char *kind; /* also names the file that defines `layer`, unless it has its own */
    TiledSheet sheet;
    Text code;   /* before the file */
    Text finish; /* statements that end by returning the result, from `quad` and `pixel`; may be empty */
    HookPass *passes;
    int pass_count;
    bool has_own_layer, has_table;
    Floats table; /* in a small network */
} Hook;

enum { ALL_TILES = INT_MAX };

/* Start with the first two fields. */
struct Hooks {
    Bake *bake;
    int max_tiles; /* in a texture */
    LIST(Hook) list;
    Floats weights;              /* a large network's tables, which become a texture */
    const TiledSheet *linearity; /* see linearity.glsl; may be NULL */
    const TiledSheet *video;     /* the network's input, whose size all others follow */
    uint32_t pass_count;
    uint64_t multiply_adds, texel_reads, buffer_bytes, weight_bytes;
};

static inline bool hooks_are_small(const Hooks *hooks)
{
    return hooks->max_tiles != ALL_TILES;
}

/* How many each of its textures has room for. */
static inline int sheet_tiles(const Hooks *hooks, const TiledSheet *sheet)
{
    return MIN(hooks->max_tiles, sheet_quads(sheet));
}

/* An expression that reads a quad at `pixel`, which must be inside the sheet's `size`. */
const char *sheet_fetch(const Hooks *hooks, const TiledSheet *sheet, int quad, const char *pixel,
                        const char *size);

Hook hook_begin(Hooks *hooks, const char *kind, TiledSheet sheet);

/* Also defines STRIDE, DILATION, BEFORE and AFTER, and sets the sheet's extents. */
Hook hook_begin_windowed(Hooks *hooks, const char *kind, TiledSheet sheet, const TiledSheet *source,
                         const Window windows[2]);

void hook_bind(HookPass *pass, const char *texture);

/* Defines an ivec2 from a value for each axis. */
void hook_define_pair(Hook *hook, const char *name, int down, int across);

/* Binds a sheet, and defines NAME(quad, pixel) and NAME_SIZE. `uses` has a row for each of the hook's quads,
 * which says which of the sheet's it reads. Without it, each reads the same quad, or else the only one. */
void hook_read(Hook *hook, const char *name, const TiledSheet *sheet, const bool *uses);

/* Sets the sheet's extent along an axis: it has `period` pixels for every `step` of `source`. */
void hook_scale(Hook *hook, int axis, const TiledSheet *source, int period, int step);

/* Copies texels of four floats, and returns the address at which read_weights finds the first. */
int hook_add_table(Hook *hook, const void *texels, size_t count);

TiledSheet *hook_end(Hook *hook);

/* Whether each of a small network's passes is within mpv's limits, and short enough to compile quickly. */
bool hooks_fit(const Hooks *hooks);

/* Each pass starts with `heading`. The last hook's values go to mpv. */
void hooks_print(Text *text, Hooks *hooks, const char *heading);

const char *mpv_file(Arena *arena, const char *name);
/* A constructor of that type. */
void mpv_print_floats(Text *code, const char *type, const float *values, int count);

/* conv.c: all but the formula. */
Hook conv_begin(Hooks *hooks, const Node *node, const TiledSheet *source);

/* video.c */

bool video_check(const Bake *bake, ShoalError *error);
TiledSheet *video_add_input(Hooks *hooks, const Node *node);
void video_add_output(Hooks *hooks, const TiledSheet *result);
/* Also says in the bake's notes where and when it runs. */
const char *video_print_shader(Hooks *hooks);

/* patterns.c: finds the rule behind a graph's index tables, so that it can be applied at another size.
 *
 * A network that works at any size treats every block of a few pixels alike. So the rule is read off one
 * block in the middle of the tensor, and then checked against the rest. This covers padding, cropping,
 * concatenation, pixel shuffles and resizing, however an exporter spelled them. */
enum { GATHER_MAX_SOURCES = 12 }; /* within HOOK_MAX_BINDS */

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
    /* By position in the block, then tap: the position to read for block 0, and its weight. */
    float (*table)[4];
} Resampling;

bool resampling_find(Arena *arena, const Filter *filter, int inputs, int outputs, Resampling *resampling);

#endif
