/* Finds what each of one pixel's values came from: which uniforms, and which NaN or infinity. */
#ifndef SHOAL_RUNTIME_FOLLOWER_H
#define SHOAL_RUNTIME_FOLLOWER_H

#include "ir/inputs.h"

/* The vec4 in which the dialects' st_assert keeps a failure. Its alpha is 0 until there is one. */
#define FAILURE_VARIABLE "shoal_failure"

/* A set of uniforms. They get their bits in the order that they are read, and the late ones share the last.
 */
typedef uint64_t UniformSet;

typedef struct {
    const char *function;
    uint32_t place;
} Call;

/* Where a NaN or an infinity was made, or an assertion failed. */
typedef struct Cause {
    ShoalCauseKind kind;
    uint32_t place;
    TracePoint point;
    const uint32_t *words; /* the result and the operands, as `point` lays them out, */
    const uint8_t *types;  /* and the Type of each */
    const Call *calls;     /* the outermost first */
    uint32_t call_count;
    UniformSet uniforms, steering; /* the second is of every branch so far */
    const struct Cause *parent;    /* of an infinity among a NaN's operands */
} Cause;

typedef struct {
    UniformSet uniforms;
    const Cause *cause; /* of a NaN or an infinity that went into it, whether or not it is finite itself */
} Origin;

typedef struct {
    UniformSet bit; /* 0 if it was never read */
    uint32_t place;
} UniformRead;

/* All that the follower has found by the end of the pixel. */
typedef struct {
    Origin color[4];
    UniformSet steering;
    const Cause *first[3];    /* of each ShoalCauseKind */
    const UniformRead *reads; /* for each of the module's uniforms */
} Trail;

typedef struct Follower Follower;

/* The module was imported with traces. It and the uniforms must outlive the follower. */
Follower *follower_create(Arena *arena, const Module *module, const uint32_t *uniforms);

/* A copy of the module for the interpreter to run, which also tells the follower the way that it takes. */
Module *follower_mark(const Module *module);

/* Takes every trace of one pixel of that copy. */
void follower_trace(Follower *follower, const TracePoint *point, const uint32_t *operands, uint32_t count);

const Trail *follower_finish(Follower *follower);

#endif
