/* The text of an mpv user shader: its passes, which mpv calls hooks, and its texture of weights. */
#ifndef SHOAL_BAKE_HOSTS_MPV_HOOKS_H
#define SHOAL_BAKE_HOSTS_MPV_HOOKS_H

#include "bake/hosts/host.h"
#include "bake/hosts/mpv/sheet.h"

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

#endif
