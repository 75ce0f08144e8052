/* Turns what the follower found into a ShoalProbe's causes and uniforms. */
#ifndef SHOAL_RUNTIME_CAUSES_H
#define SHOAL_RUNTIME_CAUSES_H

#include "runtime/follower.h"

typedef struct {
    Arena *arena; /* for the results, which refer to nothing outside it */
    const Module *module;
    const Trail *trail;
    const uint32_t *uniforms;
    const bool *is_unset; /* for each of the module's uniforms */
} Evidence;

/* The probe has its colour already. */
void causes_describe(const Evidence *evidence, ShoalProbe *probe);

/* "NaN", "Infinity" or "-Infinity". */
const char *not_finite_name(double value);

#endif
