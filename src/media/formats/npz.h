/* NumPy's archives: a zip file with one .npy for each array. */
#ifndef SHOAL_MEDIA_FORMATS_NPZ_H
#define SHOAL_MEDIA_FORMATS_NPZ_H

#include "shoal.h"

typedef struct {
    const char *name; /* UTF-8 */
    const char *type; /* such as "<f4" */
    const size_t *shape;
    uint32_t rank;
    const void *items;  /* row-major */
    size_t size;        /* in bytes */
    const void *header; /* optional: a .npy file's own, in place of the type and the shape */
    size_t header_size;
} NpzArray;

/* Replaces the file whole, or not at all. */
bool npz_write(const char *path, const NpzArray *arrays, size_t count, ShoalError *error);

#endif
