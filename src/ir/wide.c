#include "ir/wide.h"

#include "ir/emit.h"

#include <math.h>
#include <stdlib.h>

static double bits_double(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint64_t double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static uint64_t signed_quotient(uint64_t a, uint64_t b)
{
    return b == 0 ? UINT64_MAX : b == UINT64_MAX ? 0 - a : (uint64_t)((int64_t)a / (int64_t)b);
}

uint64_t ir_eval_wide(uint32_t op, uint64_t a, uint64_t b, uint64_t c)
{
    double x = bits_double(a), y = bits_double(b);
    switch (op) {
    case OP_fadd: return double_bits(x + y);
    case OP_fsub: return double_bits(x - y);
    case OP_fmul: return double_bits(x * y);
    case OP_fdiv: return double_bits(x / y);
    case OP_fma: return double_bits(fma(x, y, bits_double(c)));
    case OP_sqrt: return double_bits(sqrt(x));
    case OP_floor: return double_bits(floor(x));
    case OP_ceil: return double_bits(ceil(x));
    case OP_trunc: return double_bits(trunc(x));
    case OP_round: return double_bits(nearbyint(x));
    case OP_feq: return x == y;
    case OP_flt: return x < y;
    case OP_fle: return x <= y;

    case OP_iadd: return a + b;
    case OP_isub: return a - b;
    case OP_imul: return a * b;
    case OP_sdiv: return signed_quotient(a, b);
    case OP_udiv: return b ? a / b : UINT64_MAX;
    case OP_shl: return a << (b & 63);
    case OP_sshr: return a >> 63 ? ~(~a >> (b & 63)) : a >> (b & 63);
    case OP_ushr: return a >> (b & 63);
    case OP_ieq: return a == b;
    case OP_slt: return (int64_t)a < (int64_t)b;
    case OP_ult: return a < b;

    case OP_stof: return double_bits((double)(int64_t)a);
    case OP_utof: return double_bits((double)a);
    case OP_ftos:
        return (uint64_t)(isnan(x) ? 0 : x >= 0x1p63 ? INT64_MAX : x <= -0x1p63 ? INT64_MIN : (int64_t)x);
    case OP_ftou: return x >= 0x1p64 ? UINT64_MAX : x > 0 ? (uint64_t)x : 0;
    case WIDE_FROM_FLOAT: return double_bits(bits_float((uint32_t)a));
    case WIDE_TO_FLOAT: return float_bits((float)x);
    default: abort(); /* the verifier asks for the trait WIDENS */
    }
}

Wide ir_wide_const(Builder *b, uint64_t bits)
{
    Value low = ir_int(b, (uint32_t)bits);
    return (Wide){low, ir_int(b, (uint32_t)(bits >> 32))};
}

Wide ir_wide(Builder *b, uint32_t op, const Wide *operands)
{
    if (b->unreachable)
        return (Wide){0};
    bool converts = op >= WIDE_FROM_FLOAT, is_constant = converts || op_has(op, WIDENS);
    size_t count = converts ? 1 : strlen(ir_ops[op].operands);
    Value values[6];
    uint64_t known[3] = {0};
    for (size_t i = 0; i < 2 * count; i++) {
        uint32_t bits;
        values[i] = i % 2 ? operands[i / 2].high : operands[i / 2].low;
        if (op == WIDE_FROM_FLOAT)
            values[i] = i ? ir_int(b, 0) : ir_asint(b, values[i]);
        is_constant &= ir_is_const(b->function, values[i], &bits);
        known[i / 2] |= (uint64_t)bits << i % 2 * 32;
    }
    Type type = op == WIDE_TO_FLOAT ? TYPE_F : !converts && ir_ops[op].result == TYPE_B ? TYPE_B : TYPE_I;
    if (is_constant) {
        uint64_t bits = ir_eval_wide(op, known[0], known[1], known[2]);
        return type == TYPE_I ? ir_wide_const(b, bits) : (Wide){ir_const(b, type, (uint32_t)bits), 0};
    }
    Value first = ir_emit_with_results(b, OP_wide, op, values, 2 * (uint32_t)count, (uint8_t[]){type, type},
                                       type == TYPE_I ? 2 : 1);
    return (Wide){first, type == TYPE_I ? first + 1 : 0};
}
