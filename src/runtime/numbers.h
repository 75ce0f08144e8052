/* Reading the numbers in a kernel's buffers and in users' arrays, whatever their type. */
#ifndef SHOAL_RUNTIME_NUMBERS_H
#define SHOAL_RUNTIME_NUMBERS_H

#include "base/bits.h"
#include "ir/compute.h"

#include <string.h>

/* The bytes need not be aligned. */
static inline double numeric_read(Numeric type, const uint8_t *bytes)
{
#define READ(c_type) (*(c_type *)memcpy(&(c_type){0}, bytes, sizeof(c_type)))
    switch (type) {
    case NUMERIC_U8: return READ(uint8_t);
    case NUMERIC_I8: return READ(int8_t);
    case NUMERIC_U16: return READ(uint16_t);
    case NUMERIC_I16: return READ(int16_t);
    case NUMERIC_BOOL:
    case NUMERIC_U32: return READ(uint32_t);
    case NUMERIC_I32: return READ(int32_t);
    case NUMERIC_U64: return (double)READ(uint64_t);
    case NUMERIC_I64: return (double)READ(int64_t);
    case NUMERIC_F16: return bits_float(half_to_float(READ(uint16_t)));
    case NUMERIC_BF16: return bits_float((uint32_t)READ(uint16_t) << 16);
    case NUMERIC_F64: return READ(double);
    default: return READ(float);
    }
#undef READ
}

#endif
