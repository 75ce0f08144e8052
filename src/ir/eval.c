#include "ir/eval.h"

#include <math.h>
#include <stdlib.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

FloatMode float_mode_enter(void)
{
    enum { ALL_EXCEPTIONS_MASKED = 0x1f80, FLUSH_RESULTS = 0x8000, FLUSH_INPUTS = 0x40 };
    FloatMode saved = _mm_getcsr();
    _mm_setcsr(ALL_EXCEPTIONS_MASKED | FLUSH_RESULTS | FLUSH_INPUTS);
    return saved;
}

void float_mode_leave(FloatMode saved)
{
    _mm_setcsr((unsigned)saved);
}
#elif defined(__aarch64__)
FloatMode float_mode_enter(void)
{
    FloatMode saved, flush_to_zero = 1U << 24;
    __asm__ volatile("mrs %0, fpcr" : "=r"(saved));
    __asm__ volatile("msr fpcr, %0" : : "r"(flush_to_zero));
    return saved;
}

void float_mode_leave(FloatMode saved)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(saved));
}
#else
FloatMode float_mode_enter(void)
{
    return 0;
}

void float_mode_leave(FloatMode saved)
{
    (void)saved;
}
#endif

/* The C library's rounding functions may work on the bits, and so miss the flush. */
static float flushed(uint32_t bits)
{
    return bits_float(bits & 0x7f800000U ? bits : bits & 0x80000000U);
}

static uint32_t signed_divide(uint32_t a, uint32_t b)
{
    if (b == 0)
        return UINT32_MAX;
    return b == UINT32_MAX ? 0 - a : (uint32_t)((int32_t)a / (int32_t)b);
}

static uint32_t shift_right_signed(uint32_t a, uint32_t count)
{
    return a >> 31 ? ~(~a >> count) : a >> count;
}

static uint32_t float_to_signed(float x)
{
    if (isnan(x))
        return 0;
    return (uint32_t)(x >= 0x1p31F ? INT32_MAX : x <= -0x1p31F ? INT32_MIN : (int32_t)x);
}

static inline __attribute__((always_inline)) uint32_t evaluate(Op op, uint32_t a, uint32_t b, uint32_t c)
{
    float x = bits_float(a), y = bits_float(b);
    int32_t i = (int32_t)a, j = (int32_t)b;
    switch (op) {
    case OP_fadd: return float_bits(x + y);
    case OP_fsub: return float_bits(x - y);
    case OP_fmul: return float_bits(x * y);
    case OP_fdiv: return float_bits(x / y);
    case OP_fma: return float_bits(fmaf(x, y, bits_float(c)));
    case OP_fneg: return a ^ 0x80000000U;
    case OP_fabs: return a & 0x7fffffffU;
    case OP_fmin: return isnan(y) || x < y ? a : b;
    case OP_fmax: return isnan(y) || x > y ? a : b;
    case OP_sqrt: return float_bits(sqrtf(x));
    case OP_floor: return float_bits(floorf(flushed(a)));
    case OP_ceil: return float_bits(ceilf(flushed(a)));
    case OP_trunc: return float_bits(truncf(x));
    case OP_round: return float_bits(nearbyintf(x));
    case OP_fract: return float_bits(x - floorf(flushed(a)));

    case OP_iadd: return a + b;
    case OP_isub: return a - b;
    case OP_imul: return a * b;
    case OP_sdiv: return signed_divide(a, b);
    case OP_udiv: return b ? a / b : UINT32_MAX;
    case OP_srem: return a - signed_divide(a, b) * b;
    case OP_urem: return b ? a % b : a;
    case OP_smin: return i < j ? a : b;
    case OP_smax: return i > j ? a : b;
    case OP_umin: return a < b ? a : b;
    case OP_umax: return a > b ? a : b;
    case OP_iand:
    case OP_and: return a & b;
    case OP_ior:
    case OP_or: return a | b;
    case OP_ixor:
    case OP_xor: return a ^ b;
    case OP_shl: return a << (b & 31);
    case OP_sshr: return shift_right_signed(a, b & 31);
    case OP_ushr: return a >> (b & 31);

    case OP_feq: return x == y;
    case OP_flt: return x < y;
    case OP_fle: return x <= y;
    case OP_ieq: return a == b;
    case OP_slt: return i < j;
    case OP_ult: return a < b;
    case OP_not: return !a;
    case OP_select: return a ? b : c;

    case OP_stof: return float_bits((float)i);
    case OP_utof: return float_bits((float)a);
    case OP_ftos: return float_to_signed(x);
    case OP_ftou: return x >= 0x1p32F ? UINT32_MAX : x > 0 ? (uint32_t)x : 0;
    case OP_asfloat:
    case OP_asint: return a;
    case OP_tohalf: return half_from_float(a);
    case OP_fromhalf: return half_to_float(a);
#define OP OP_CASE
#define BASIC_OP OP_NOTHING
#include "ir/ops.h"
        break;
    }
    abort(); /* callers ask for the trait BASIC */
}

uint32_t ir_eval(Op op, uint32_t a, uint32_t b, uint32_t c)
{
    return evaluate(op, a, b, c);
}

/* With a loop for each op, the choice of op is made once and not for every lane. */
void ir_eval_lanes(Op op, uint32_t *result, const uint32_t *const operands[3], uint32_t count)
{
    const uint32_t *a = operands[0], *b = operands[1], *c = operands[2];
    switch (op) {
#define OP(name, ...)                                                      \
    case OP_##name:                                                        \
        for (uint32_t lane = 0; lane < count; lane++)                      \
            result[lane] = evaluate(OP_##name, a[lane], b[lane], c[lane]); \
        break;
#include "ir/ops.h"
    }
}
