/* NumPy's array files, versions 1 to 3, holding booleans, integers or floats. */
#ifndef SHOAL_MEDIA_FORMATS_NPY_H
#define SHOAL_MEDIA_FORMATS_NPY_H

#include "shoal.h"

enum { NPY_MAX_RANK = 8, NPY_MAX_HEADER = 320 };

typedef struct {
    char kind; /* 'b', 'i', 'u' or 'f'; from npy_parse_any, also 'V' */
    uint32_t item_size;
    bool big_endian, column_major;
    uint32_t rank;
    size_t shape[NPY_MAX_RANK];
    size_t count;
    const uint8_t *items; /* inside the file's bytes, all `count` of them */
} NpyArray;

bool npy_parse(const uint8_t *bytes, size_t size, const char *path, NpyArray *array, ShoalError *error);

/* The same, but the items may also be records or plain bytes, of the kind 'V'. */
bool npy_parse_any(const uint8_t *bytes, size_t size, const char *path, NpyArray *array, ShoalError *error);

/* Copies all the items as they are stored, but in row-major order. */
void npy_copy_items(const NpyArray *array, uint8_t *to);

/* The item at a row-major index, whatever the file's own order. */
double npy_item(const NpyArray *array, size_t index);

/* Writes the header for a row-major array of a type such as "<f4", and returns its size. */
size_t npy_header(char header[NPY_MAX_HEADER], const char *type, const size_t *shape, uint32_t rank);

/* NumPy's archives: a zip file with one .npy for each array. */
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
