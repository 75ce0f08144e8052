/* Floats as their bits, and as halves. */
#ifndef SHOAL_BASE_BITS_H
#define SHOAL_BASE_BITS_H

#include <stdint.h>
#include <string.h>

static inline uint32_t float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float bits_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Both take and give a float's bits, so that a NaN keeps its sign and what fits of its payload, and becomes
 * quiet, as in a processor. Narrowing rounds to the nearest even half, and overflows to infinity. */
uint32_t half_from_float(uint32_t bits);
uint32_t half_to_float(uint32_t bits);

#endif
