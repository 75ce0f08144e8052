#ifndef SHOAL_TESTS_FUZZ_MUTATE_H
#define SHOAL_TESTS_FUZZ_MUTATE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* A random number below `count`. */
static inline size_t pick(size_t count, unsigned *seed)
{
    return (size_t)rand_r(seed) % count;
}

/* Returns the new size, or 0 if the bytes are no model. */
size_t mutate_onnx(uint8_t *bytes, size_t size, size_t max_size, unsigned *seed);

#endif
