/* GLSL's built-in functions (the GLSL.std.450 set) in terms of the IR's ops. */
#include "front/spirv/kernel_import.h"

#include <math.h>
#include <spirv/unified1/GLSL.std.450.h>

static Value saturate(Builder *b, Value x)
{
    return ir_clamp(b, x, ir_float(b, 0), ir_float(b, 1));
}

static Value reciprocal(Builder *b, Value x)
{
    return ir_fdiv(b, ir_float(b, 1), x);
}

/* The plain formula, so descending edges give a falling curve and equal edges a step. */
static Value smoothstep(Builder *b, Value low, Value high, Value x)
{
    Value span = ir_fsub(b, high, low), along = ir_fsub(b, x, low);
    /* The edges are nearly always the same for every pixel, and their reciprocal then costs nothing. */
    Value t = saturate(b, ir_op2(b, OP_ratio, along, span));
    Value square = ir_fmul(b, t, t);
    return ir_fmul(b, square, ir_op3(b, OP_mad, t, ir_float(b, -2), ir_float(b, 3)));
}

static Value float_sign(Builder *b, Value x)
{
    Value zero = ir_float(b, 0);
    Value if_not_positive = ir_select(b, ir_flt(b, x, zero), ir_float(b, -1), zero);
    return ir_select(b, ir_flt(b, zero, x), ir_float(b, 1), if_not_positive);
}

Value emit_highest_bit(Builder *b, Value x)
{
    for (uint32_t shift = 1; shift < 32; shift *= 2)
        x = ir_ior(b, x, ir_ushr(b, x, ir_int(b, shift)));
    return ir_isub(b, emit_bit_count(b, x), ir_int(b, 1));
}

static Value power_of_two(Builder *b, Value exponent)
{
    return ir_asfloat(b, ir_shl(b, ir_iadd(b, exponent, ir_int(b, 127)), ir_int(b, 23)));
}

/* In two steps, because the exponent may be out of range while the result is not. */
static Value scale_by_power(Builder *b, Value x, Value exponent)
{
    exponent = ir_clamp_int(b, exponent, ir_int(b, (uint32_t)-252), ir_int(b, 254));
    Value half = ir_sshr(b, exponent, ir_int(b, 1));
    Value halfway = ir_fmul(b, x, power_of_two(b, half));
    return ir_fmul(b, halfway, power_of_two(b, ir_isub(b, exponent, half)));
}

Op direct_builtin(uint32_t function)
{
    /* clang-format off */
    static const uint8_t ops[GLSLstd450Count] = {
        [GLSLstd450Round] = OP_round, [GLSLstd450RoundEven] = OP_round, [GLSLstd450Trunc] = OP_trunc,
        [GLSLstd450FAbs] = OP_fabs, [GLSLstd450Floor] = OP_floor, [GLSLstd450Ceil] = OP_ceil,
        [GLSLstd450Fract] = OP_fract, [GLSLstd450Sqrt] = OP_sqrt,
        [GLSLstd450Sin] = OP_sin, [GLSLstd450Cos] = OP_cos, [GLSLstd450Tan] = OP_tan,
        [GLSLstd450Asin] = OP_asin, [GLSLstd450Acos] = OP_acos, [GLSLstd450Atan] = OP_atan,
        [GLSLstd450Sinh] = OP_sinh, [GLSLstd450Cosh] = OP_cosh, [GLSLstd450Tanh] = OP_tanh,
        [GLSLstd450Asinh] = OP_asinh, [GLSLstd450Acosh] = OP_acosh, [GLSLstd450Atanh] = OP_atanh,
        [GLSLstd450Atan2] = OP_atan2, [GLSLstd450Pow] = OP_pow,
        [GLSLstd450Exp] = OP_exp, [GLSLstd450Log] = OP_log, [GLSLstd450Exp2] = OP_exp2, [GLSLstd450Log2] = OP_log2,
        [GLSLstd450FMin] = OP_fmin, [GLSLstd450NMin] = OP_fmin, [GLSLstd450FMax] = OP_fmax, [GLSLstd450NMax] = OP_fmax,
        [GLSLstd450UMin] = OP_umin, [GLSLstd450SMin] = OP_smin, [GLSLstd450UMax] = OP_umax, [GLSLstd450SMax] = OP_smax,
    };
    /* clang-format on */
    return function < GLSLstd450Count ? ops[function] : OP_const;
}

static Value emit_component(Importer *im, uint32_t function, const Value *x)
{
    Builder *b = im->b;
    switch (function) {
    case GLSLstd450SAbs: return ir_smax(b, x[0], ir_isub(b, ir_int(b, 0), x[0]));
    case GLSLstd450FSign: return float_sign(b, x[0]);
    case GLSLstd450SSign: return ir_clamp_int(b, x[0], ir_int(b, UINT32_MAX), ir_int(b, 1));
    case GLSLstd450Radians: return ir_fmul(b, x[0], ir_float(b, (float)(M_PI / 180)));
    case GLSLstd450Degrees: return ir_fmul(b, x[0], ir_float(b, (float)(180 / M_PI)));
    case GLSLstd450InverseSqrt: return reciprocal(b, ir_sqrt(b, x[0]));
    case GLSLstd450FClamp:
    case GLSLstd450NClamp: return ir_clamp(b, x[0], x[1], x[2]);
    case GLSLstd450SClamp: return ir_clamp_int(b, x[0], x[1], x[2]);
    case GLSLstd450UClamp: return ir_umin(b, ir_op2(b, OP_umax, x[0], x[1]), x[2]);
    case GLSLstd450FMix: return ir_op3(b, OP_mix, x[0], x[1], x[2]);
    case GLSLstd450Step: return ir_select(b, ir_fle(b, x[0], x[1]), ir_float(b, 1), ir_float(b, 0));
    case GLSLstd450SmoothStep: return smoothstep(b, x[0], x[1], x[2]);
    case GLSLstd450Fma: return ir_op3(b, OP_mad, x[0], x[1], x[2]);
    case GLSLstd450Ldexp: return scale_by_power(b, x[0], x[1]);
    case GLSLstd450FindILsb: return emit_highest_bit(b, ir_iand(b, x[0], ir_isub(b, ir_int(b, 0), x[0])));
    case GLSLstd450FindUMsb: return emit_highest_bit(b, x[0]);
    case GLSLstd450FindSMsb: return emit_highest_bit(b, ir_ixor(b, x[0], ir_sshr(b, x[0], ir_int(b, 31))));
    default: break;
    }
    Op op = direct_builtin(function);
    if (op == OP_const)
        return import_fail_as(UNSUPPORTED, im,
                              "this built-in function is not supported (GLSL.std.450 number %u)", function);
    return ir_ops[op].operands[1] ? ir_op2(b, op, x[0], x[1]) : ir_op1(b, op, x[0]);
}

/* Geometry */

static Value dot(Builder *b, Scalars x, Scalars y)
{
    return emit_dot(b, x.at, 1, y.at, 1, x.count);
}

static Value length(Builder *b, Scalars x)
{
    return x.count == 1 ? ir_fabs(b, x.at[0]) : ir_sqrt(b, dot(b, x, x));
}

static Value distance(Importer *im, Scalars x, Scalars y)
{
    Scalars difference = new_scalars(im, x.count);
    for (uint32_t i = 0; i < x.count; i++)
        difference.at[i] = ir_fsub(im->b, x.at[i], y.at[i]);
    return length(im->b, difference);
}

static void normalize(Builder *b, Scalars x, Scalars result)
{
    Value size = length(b, x);
    for (uint32_t i = 0; i < result.count; i++)
        result.at[i] = x.count == 1 ? float_sign(b, x.at[0]) : ir_op2(b, OP_ratio, x.at[i], size);
}

/* Not fused: the cross product of parallel vectors is then exactly zero. */
static void cross(Builder *b, Scalars x, Scalars y, Scalars result)
{
    b->flags = INST_EXACT;
    for (uint32_t i = 0; i < 3; i++) {
        uint32_t j = (i + 1) % 3, k = (i + 2) % 3;
        Value forward = ir_fmul(b, x.at[j], y.at[k]);
        result.at[i] = ir_fsub(b, forward, ir_fmul(b, x.at[k], y.at[j]));
    }
    b->flags = 0;
}

static void face_forward(Builder *b, const Scalars *x, Scalars result)
{
    Value faces = ir_flt(b, dot(b, x[2], x[1]), ir_float(b, 0));
    for (uint32_t i = 0; i < result.count; i++)
        result.at[i] = ir_select(b, faces, x[0].at[i], ir_fneg(b, x[0].at[i]));
}

static void reflect(Builder *b, Scalars incident, Scalars normal, Scalars result)
{
    Value twice = ir_fmul(b, dot(b, normal, incident), ir_float(b, 2));
    for (uint32_t i = 0; i < result.count; i++)
        result.at[i] = ir_fsub(b, incident.at[i], ir_fmul(b, twice, normal.at[i]));
}

static void refract(Builder *b, Scalars incident, Scalars normal, Value eta, Scalars result)
{
    Value one = ir_float(b, 1), zero = ir_float(b, 0), cosine = dot(b, normal, incident);
    Value sine_squared = ir_fsub(b, one, ir_fmul(b, cosine, cosine));
    Value k = ir_fsub(b, one, ir_fmul(b, ir_fmul(b, eta, eta), sine_squared));
    Value root = ir_sqrt(b, k), along = ir_fadd(b, ir_fmul(b, eta, cosine), root);
    for (uint32_t i = 0; i < result.count; i++) {
        Value scaled = ir_fmul(b, eta, incident.at[i]);
        Value bent = ir_fsub(b, scaled, ir_fmul(b, along, normal.at[i]));
        result.at[i] = ir_select(b, ir_flt(b, k, zero), zero, bent);
    }
}

/* Matrices. The sets of columns and rows are bit masks; the builder shares the repeated minors. */

static Value minor(Builder *b, const Value *matrix, uint32_t size, uint32_t columns, uint32_t rows)
{
    if (!columns)
        return ir_float(b, 1);
    uint32_t column = (uint32_t)__builtin_ctz(columns), terms = 0;
    Value sum = 0;
    for (uint32_t row = 0; row < size; row++) {
        if (!(rows >> row & 1))
            continue;
        Value rest = minor(b, matrix, size, columns & ~(1U << column), rows & ~(1U << row));
        Value term = ir_fmul(b, matrix[column * size + row], rest);
        sum = terms == 0 ? term : terms % 2 ? ir_fsub(b, sum, term) : ir_fadd(b, sum, term);
        terms++;
    }
    return sum;
}

static Value determinant(Builder *b, const Value *matrix, uint32_t size)
{
    return minor(b, matrix, size, (1U << size) - 1, (1U << size) - 1);
}

static void inverse(Builder *b, const Value *matrix, uint32_t size, Scalars result)
{
    uint32_t all = (1U << size) - 1;
    Value whole = determinant(b, matrix, size);
    for (uint32_t i = 0; i < result.count; i++) {
        uint32_t column = i / size, row = i % size;
        Value cofactor = minor(b, matrix, size, all & ~(1U << row), all & ~(1U << column));
        result.at[i] = ir_fdiv(b, (row + column) % 2 ? ir_fneg(b, cofactor) : cofactor, whole);
    }
}

/* Packing */

static Value pack_normalized(Builder *b, Scalars x, bool is_signed)
{
    uint32_t width = 32 / x.count, mask = (1U << width) - 1;
    Value word = ir_int(b, 0), scale = ir_float(b, (float)(mask >> is_signed));
    for (uint32_t i = 0; i < x.count; i++) {
        Value clamped = ir_clamp(b, x.at[i], ir_float(b, is_signed ? -1.F : 0.F), ir_float(b, 1));
        Value field = ir_iand(b, ir_ftos(b, ir_round(b, ir_fmul(b, clamped, scale))), ir_int(b, mask));
        word = ir_ior(b, word, ir_shl(b, field, ir_int(b, i * width)));
    }
    return word;
}

static void unpack_normalized(Builder *b, Value word, bool is_signed, Scalars result)
{
    uint32_t width = 32 / result.count, mask = (1U << width) - 1;
    b->flags = INST_EXACT;
    for (uint32_t i = 0; i < result.count; i++) {
        Value topmost = ir_shl(b, word, ir_int(b, 32 - (i + 1) * width));
        Value field = ir_op2(b, is_signed ? OP_sshr : OP_ushr, topmost, ir_int(b, 32 - width));
        Value scaled = ir_fdiv(b, ir_stof(b, field), ir_float(b, (float)(mask >> is_signed)));
        result.at[i] = is_signed ? ir_fmax(b, scaled, ir_float(b, -1)) : scaled;
    }
    b->flags = 0;
}

/* Functions with two results, the second through a pointer or in the second half of a struct. */

static void split_float(Builder *b, Value x, Value *significand, Value *exponent)
{
    Value bits = ir_asint(b, x), is_zero = ir_feq(b, x, ir_float(b, 0));
    Value biased = ir_iand(b, ir_ushr(b, bits, ir_int(b, 23)), ir_int(b, 0xff));
    Value scaled = ir_ior(b, ir_iand(b, bits, ir_int(b, 0x807fffff)), ir_int(b, float_bits(.5F)));
    *significand = ir_select(b, is_zero, x, ir_asfloat(b, scaled));
    *exponent = ir_select(b, is_zero, ir_int(b, 0), ir_isub(b, biased, ir_int(b, 126)));
}

static void split(Importer *im, const uint32_t *words, Scalars x, Scalars result)
{
    bool through_pointer = words[4] == GLSLstd450Modf || words[4] == GLSLstd450Frexp;
    Scalars second = through_pointer ? new_scalars(im, x.count) : (Scalars){result.at + x.count, x.count};
    for (uint32_t i = 0; i < x.count; i++) {
        if (words[4] == GLSLstd450Frexp || words[4] == GLSLstd450FrexpStruct) {
            split_float(im->b, x.at[i], &result.at[i], &second.at[i]);
        } else {
            second.at[i] = ir_op1(im->b, OP_trunc, x.at[i]);
            result.at[i] = ir_fsub(im->b, x.at[i], second.at[i]);
        }
    }
    if (through_pointer)
        store_pointer(im, words[6], second);
}

static void emit_function(Importer *im, const uint32_t *words, const Scalars *x, Scalars result)
{
    Builder *b = im->b;
    switch (words[4]) {
    case GLSLstd450Length: result.at[0] = length(b, x[0]); break;
    case GLSLstd450Distance: result.at[0] = distance(im, x[0], x[1]); break;
    case GLSLstd450Normalize: normalize(b, x[0], result); break;
    case GLSLstd450Cross: cross(b, x[0], x[1], result); break;
    case GLSLstd450FaceForward: face_forward(b, x, result); break;
    case GLSLstd450Reflect: reflect(b, x[0], x[1], result); break;
    case GLSLstd450Refract: refract(b, x[0], x[1], x[2].at[0], result); break;
    case GLSLstd450Determinant: result.at[0] = determinant(b, x[0].at, type_at(im, words[5])->length); break;
    case GLSLstd450MatrixInverse: inverse(b, x[0].at, type_at(im, words[5])->length, result); break;
    case GLSLstd450Modf:
    case GLSLstd450ModfStruct:
    case GLSLstd450Frexp:
    case GLSLstd450FrexpStruct: split(im, words, x[0], result); break;
    case GLSLstd450PackSnorm4x8:
    case GLSLstd450PackSnorm2x16: result.at[0] = pack_normalized(b, x[0], true); break;
    case GLSLstd450PackUnorm4x8:
    case GLSLstd450PackUnorm2x16: result.at[0] = pack_normalized(b, x[0], false); break;
    case GLSLstd450UnpackSnorm4x8:
    case GLSLstd450UnpackSnorm2x16: unpack_normalized(b, x[0].at[0], true, result); break;
    case GLSLstd450UnpackUnorm4x8:
    case GLSLstd450UnpackUnorm2x16: unpack_normalized(b, x[0].at[0], false, result); break;
    case GLSLstd450PackHalf2x16:
        result.at[0] = ir_to_half(b, x[0].at[0]);
        result.at[0] = ir_ior(b, result.at[0], ir_shl(b, ir_to_half(b, x[0].at[1]), ir_int(b, 16)));
        break;
    case GLSLstd450UnpackHalf2x16:
        result.at[0] = ir_from_half(b, x[0].at[0]);
        result.at[1] = ir_from_half(b, ir_ushr(b, x[0].at[0], ir_int(b, 16)));
        break;
    case GLSLstd450InterpolateAtCentroid:
    case GLSLstd450InterpolateAtSample: /* there is one sample, at the centre */
        memcpy(result.at, load_pointer(im, words[5]).at, result.count * sizeof *result.at);
        break;
    default:
        for (uint32_t i = 0; i < result.count; i++)
            result.at[i] = emit_component(im, words[4], (Value[]){x[0].at[i], x[1].at[i], x[2].at[i]});
    }
}

void import_glsl_std(Importer *im, const uint32_t *words)
{
    if (im->input->subgroup_size && import_wide(im, words))
        return;
    const SpirvType *type = type_at(im, words[1]);
    Scalars result = new_scalars(im, type->size), x[3];
    for (uint32_t i = 0; i < COUNT_OF(x); i++) {
        bool is_value = 5 + i < length_of(words) && type_at(im, words[5 + i])->op != SpvOpTypePointer;
        x[i] = is_value ? value_of(im, words[5 + i]) : new_scalars(im, 0);
        if (is_value && builtin_reads_signed(words[4]))
            x[i] = extend_scalars(im, type_at(im, words[5 + i]), x[i]);
    }
    check_supported(im, type->unsupported);
    if (!im->b->unreachable)
        emit_function(im, words, x, result);
    narrow_scalars(im, type, result);
    define_result(im, words, result);
}
