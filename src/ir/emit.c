#include "ir/emit.h"

Value ir_mad(Builder *b, Value x, Value y, Value z)
{
    return b->module->has_fma ? ir_op3(b, OP_fma, x, y, z) : ir_fadd(b, ir_fmul(b, x, y), z);
}

Value ir_mix(Builder *b, Value from, Value to, Value t)
{
    Value rest =
        b->module->has_fma ? ir_mad(b, from, ir_fneg(b, t), from) : ir_fsub(b, from, ir_fmul(b, from, t));
    return ir_mad(b, to, t, rest);
}

Value ir_clamp(Builder *b, Value x, Value low, Value high)
{
    return ir_fmin(b, ir_fmax(b, x, low), high);
}

Value ir_clamp_int(Builder *b, Value x, Value low, Value high)
{
    return ir_smin(b, ir_smax(b, x, low), high);
}

Value ir_has_sign_bit(Builder *b, Value x)
{
    /* The reciprocal tells the two zeros apart. */
    return ir_flt(b, ir_fadd(b, x, ir_fdiv(b, ir_float(b, 1), x)), ir_float(b, 0));
}

Value ir_flip_sign(Builder *b, Value magnitude, Value sign)
{
    if (b->module->lacks_bit_casts)
        return ir_select(b, ir_has_sign_bit(b, sign), ir_fneg(b, magnitude), magnitude);
    Value sign_bit = ir_iand(b, ir_asint(b, sign), ir_int(b, 0x80000000U));
    return ir_asfloat(b, ir_ixor(b, ir_asint(b, magnitude), sign_bit));
}

Value ir_round_small(Builder *b, Value x)
{
    if (b->module->lacks_bit_casts)
        return ir_emit(b, OP_ftos, TYPE_I, CONVERSION_IN_RANGE, (Value[]){ir_round(b, x)}, 1);
    /* Floats near 1.5 * 2^23 are one apart, so the sum's low bits are the integer. */
    Value shifted = ir_asint(b, ir_fadd(b, x, ir_float(b, 0x1.8p23F)));
    return ir_iadd(b, shifted, ir_int(b, 0 - float_bits(0x1.8p23F)));
}

Value ir_multiply_high(Builder *b, Value x, Value y)
{
    Value sixteen = ir_int(b, 16), low_half = ir_int(b, 0xffff);
    Value x_low = ir_iand(b, x, low_half), x_high = ir_ushr(b, x, sixteen);
    Value y_low = ir_iand(b, y, low_half), y_high = ir_ushr(b, y, sixteen);
    Value low = ir_ushr(b, ir_imul(b, x_low, y_low), sixteen);
    Value first = ir_iadd(b, low, ir_imul(b, x_high, y_low));
    Value first_low = ir_iand(b, first, low_half);
    Value second = ir_iadd(b, first_low, ir_imul(b, x_low, y_high));
    Value high = ir_imul(b, x_high, y_high);
    high = ir_iadd(b, high, ir_ushr(b, first, sixteen));
    return ir_iadd(b, high, ir_ushr(b, second, sixteen));
}

enum { HALF_SHIFT = 13, HALF_REBIAS = (127 - 15) << 23, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00 };

Value ir_to_half(Builder *b, Value x)
{
    Value size = ir_fabs(b, x), bits = ir_asint(b, size), shift = ir_int(b, HALF_SHIFT);
    Value is_odd = ir_iand(b, ir_ushr(b, bits, shift), ir_int(b, 1));
    Value biased = ir_iadd(b, bits, ir_int(b, 0xfffU - HALF_REBIAS));
    Value normal = ir_umin(b, ir_ushr(b, ir_iadd(b, biased, is_odd), shift), ir_int(b, HALF_INFINITY));
    Value denormal = ir_round_small(b, ir_fmul(b, size, ir_float(b, 0x1p24F)));
    Value half = ir_select(b, ir_flt(b, size, ir_float(b, 0x1p-14F)), denormal, normal);
    Value sign = ir_iand(b, ir_ushr(b, ir_asint(b, x), ir_int(b, 16)), ir_int(b, 0x8000));
    return ir_select(b, ir_feq(b, x, x), ir_ior(b, half, sign), ir_int(b, HALF_NAN));
}

Value ir_from_half(Builder *b, Value bits)
{
    Value size = ir_iand(b, bits, ir_int(b, 0x7fff));
    Value is_finite = ir_slt(b, size, ir_int(b, HALF_INFINITY));
    Value rebias = ir_select(b, is_finite, ir_int(b, HALF_REBIAS), ir_int(b, 2 * HALF_REBIAS));
    Value normal = ir_asfloat(b, ir_iadd(b, ir_shl(b, size, ir_int(b, HALF_SHIFT)), rebias));
    Value denormal = ir_fmul(b, ir_stof(b, size), ir_float(b, 0x1p-24F));
    Value magnitude = ir_select(b, ir_slt(b, size, ir_int(b, 0x400)), denormal, normal);
    return ir_flip_sign(b, magnitude, ir_asfloat(b, ir_shl(b, bits, ir_int(b, 16))));
}
