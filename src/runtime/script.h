/* Reading a script: uniforms, mouse and keys by frame. docs/guides/animation.md describes the format. */
#ifndef SHOAL_RUNTIME_SCRIPT_H
#define SHOAL_RUNTIME_SCRIPT_H

#include "base/error.h"

typedef enum { CUE_SET, CUE_MOVE, CUE_BUTTON, CUE_KEY } CueKind;

/* One change. Its numbers go from `start` at frame `first` to `end` at frame `last`, and then stay. */
typedef struct {
    CueKind kind;
    uint32_t first, last;
    uint32_t line, column;
    const char *name; /* of a uniform */
    const double *start, *end;
    size_t count;
    uint8_t key;
    bool is_down;
    bool ends_press; /* it is the release that a `press` implies */
} Cue;

typedef struct {
    SourceFile file;
    LIST(Cue) cues; /* in the order that they take effect */
} Script;

/* With no `text`, reads the file `name`. The script starts zeroed. */
bool script_read(Arena *arena, const char *name, const char *text, Script *script, ShoalError *error);

#endif
