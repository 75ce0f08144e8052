#include "base/bits.h"

#include <math.h>

uint32_t half_from_float(uint32_t bits)
{
    uint32_t sign = bits >> 16 & 0x8000, size = bits & 0x7fffffff;
    if (size > 0x7f800000)
        return sign | 0x7e00 | (size >> 13 & 0x3ff);
    if (size < float_bits(0x1p-14F))
        return sign | (uint32_t)nearbyintf(bits_float(size) * 0x1p24F);
    uint32_t rounded = (size + 0xfff + (size >> 13 & 1) - (112U << 23)) >> 13;
    return sign | (rounded < 0x7c00 ? rounded : 0x7c00);
}

uint32_t half_to_float(uint32_t bits)
{
    uint32_t sign = (bits & 0x8000) << 16, size = bits & 0x7fff;
    if (size < 0x400)
        return sign | float_bits((float)size * 0x1p-24F);
    if (size > 0x7c00)
        return sign | 0x7fc00000 | size << 13;
    return sign | (size == 0x7c00 ? 0x7f800000 : (size << 13) + (112U << 23));
}
