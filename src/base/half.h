/* Between floats and IEEE 754's 16-bit halves, which are held in the low bits of a word. */
#ifndef SHOAL_BASE_HALF_H
#define SHOAL_BASE_HALF_H

#include "base/bits.h"

/* Both take and give a float's bits, so that a NaN keeps its sign and what fits of its payload, and becomes
 * quiet, as in a processor. Narrowing rounds to the nearest even half, and overflows to infinity. */
uint32_t half_from_float(uint32_t bits);
uint32_t half_to_float(uint32_t bits);

#endif
