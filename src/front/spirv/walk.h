/* The walk along a function's blocks, which functions.c explains. */
#ifndef SHOAL_FRONT_SPIRV_WALK_H
#define SHOAL_FRONT_SPIRV_WALK_H

#include "front/spirv/kernel_import.h"

typedef struct {
    uint32_t block;
    Value label;
} Target;

typedef struct {
    Importer *im;
    Id *function;
    Value body; /* the label that a return exits */
    LIST(Target) targets;
    uint32_t depth;
} Walk;

typedef struct {
    const uint32_t *merge; /* OpLoopMerge, OpSelectionMerge or NULL */
    const uint32_t *last;
} Ending;

/* functions.c */
Ending ending_of(Importer *im, uint32_t block);
const Target *find_target(const Walk *walk, uint32_t block);
void open_target(Walk *walk, uint32_t block, Value label);
void close_target(Walk *walk);
void feed_phis(Importer *im, uint32_t from, uint32_t to);
/* Imports blocks from `block` until control reaches `stop` or leaves. */
void follow(Walk *walk, uint32_t block, uint32_t stop);

/* switches.c */
void import_switch(Walk *walk, uint32_t block, const uint32_t *words, uint32_t merge);

#endif
