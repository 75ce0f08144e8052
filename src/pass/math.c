/* The MATH ops as polynomials over basic ops, so that they fold, hoist and vectorise like any other code
 * and give the same bits everywhere. A polynomial is good only over a short range, so the argument is
 * first "reduced" to it: exp2(5.25) is 2^5, which goes straight into a float's exponent, times a
 * polynomial in 0.25.
 *
 * The coefficients make the largest error least (a "minimax" fit), and were rounded to float one at a time
 * with the rest refitted. docs/reference/accuracy.md lists the measured errors. */
#include "pass/pass.h"

#include "ir/emit.h"
#include "ir/fold.h"
#include "ir/rewrite.h"

#include <float.h>
#include <math.h>

/* Adding this rounds a float below 2^22 to a whole number, which is then in the sum's low bits. */
static const float rounder = 0x1.8p23F;
static const float pi = 0x1.921fb6p+1F, pi_low = -0x1.777a5cp-24F;
static const float log2_e = 0x1.715476p+0F, log2_e_low = 0x1.4ae0cp-26F, ln_2 = 0x1.62e43p-1F;

typedef struct {
    Builder *b;
    uint32_t inverse_turn; /* a table of the bits of 1 / (2 pi), plus one */
    NativeTest *is_native; /* optional */
    const void *target;
} Math;

/* An unevaluated sum, with about twice a float's precision. */
typedef struct {
    Value high, low;
} Pair;

static bool is_precise(const Builder *b)
{
    return b->module->is_precise;
}

static Value plus(Builder *b, Value x, float y)
{
    return ir_fadd(b, x, ir_float(b, y));
}

static Value times(Builder *b, Value x, float y)
{
    return ir_fmul(b, x, ir_float(b, y));
}

static Value times_plus(Builder *b, Value x, float y, Value z)
{
    return ir_mad(b, x, ir_float(b, y), z);
}

static Value is_below(Builder *b, Value x, float limit)
{
    return ir_flt(b, x, ir_float(b, limit));
}

static Value is_above(Builder *b, Value x, float limit)
{
    return ir_flt(b, ir_float(b, limit), x);
}

/* Unlike ir_fmin and ir_clamp, these two pass a NaN on. */
static Value at_most(Builder *b, Value x, float high)
{
    if (b->module->lacks_nan)
        return ir_fmin(b, x, ir_float(b, high));
    return ir_select(b, is_above(b, x, high), ir_float(b, high), x);
}

static Value confine(Builder *b, Value x, float low, float high)
{
    if (b->module->lacks_nan)
        return at_most(b, ir_fmax(b, x, ir_float(b, low)), high);
    return at_most(b, ir_select(b, is_below(b, x, low), ir_float(b, low), x), high);
}

static Value horner(Builder *b, Value x, const float *terms, size_t count)
{
    Value sum = ir_float(b, terms[--count]);
    while (count)
        sum = ir_mad(b, sum, x, ir_float(b, terms[--count]));
    return sum;
}

#define POLYNOMIAL(b, x, terms) horner((b), (x), (terms), COUNT_OF(terms))
#define BY_MODE(b, x, fast, precise) (is_precise(b) ? POLYNOMIAL(b, x, precise) : POLYNOMIAL(b, x, fast))
#define BY_TARGET(b, x, terms, fewer) \
    ((b)->module->spares_floats ? POLYNOMIAL(b, x, fewer) : POLYNOMIAL(b, x, terms))

/* For an odd function that ir_flip_sign will finish. `fabs` would lose its derivative at 0. */
static Value magnitude(Builder *b, Value x)
{
    return b->module->lacks_bit_casts ? ir_flip_sign(b, x, x) : ir_fabs(b, x);
}

/* x + x * square * rest, the form of an odd function that is close to x near 0. */
static Value odd(Builder *b, Value x, Value square, Value rest)
{
    return ir_mad(b, ir_fmul(b, x, square), rest, x);
}

/* The exact product. Without a fused multiply-add, by splitting each factor in two (Dekker). */
static Pair exact_product(Builder *b, Value x, Value y)
{
    Value high = ir_fmul(b, x, y), upper = ir_int(b, 0xfffff000);
    if (b->module->has_fma)
        return (Pair){high, ir_mad(b, x, y, ir_fneg(b, high))};
    Value x_high = ir_asfloat(b, ir_iand(b, ir_asint(b, x), upper)), x_low = ir_fsub(b, x, x_high);
    Value y_high = ir_asfloat(b, ir_iand(b, ir_asint(b, y), upper)), y_low = ir_fsub(b, y, y_high);
    Value low = ir_mad(b, x_high, y_high, ir_fneg(b, high));
    low = ir_mad(b, x_low, y_high, ir_mad(b, x_high, y_low, low));
    return (Pair){high, ir_mad(b, x_low, y_low, low)};
}

/* The exact sum, when x is zero or no smaller than y. */
static Pair exact_sum(Builder *b, Value x, Value y)
{
    Value high = ir_fadd(b, x, y);
    return (Pair){high, ir_fadd(b, ir_fsub(b, x, high), y)};
}

/* Sine and cosine */

/* An angle within a quarter turn of 0, and an integer whose top bit says to negate its sine. */
typedef struct {
    Value angle, sign;
} Reduced;

/* Subtracts a multiple of pi in pieces whose products are exact (Cody and Waite). */
static Value subtract_half_turns(Builder *b, Value x, Value multiple)
{
    const float fused[] = {pi, pi_low, -0x1.ee59dap-49F};
    const float unfused[] = {0x1.92p+1F, 0x1.fcp-11F, -0x1.58p-20F, 0x1.10b462p-29F};
    bool has_fma = b->module->has_fma;
    size_t pieces = !has_fma ? COUNT_OF(unfused) : is_precise(b) ? 3 : 2;
    for (size_t i = 0; i < pieces; i++)
        x = times_plus(b, multiple, -(has_fma ? fused : unfused)[i], x);
    return x;
}

/* The angle near 0 that has the wanted sine, without bit casts. */
static Value reduce_by_floor(Builder *b, Value x, bool is_cosine)
{
    Value whole = ir_floor(b, times_plus(b, x, 1 / pi, ir_float(b, is_cosine ? 1 : .5F)));
    Value sign = times_plus(b, ir_fract(b, times(b, whole, .5F)), -4, ir_float(b, 1));
    return ir_fmul(b, subtract_half_turns(b, x, is_cosine ? plus(b, whole, -.5F) : whole), sign);
}

static Reduced reduce_near(Builder *b, Value x, bool is_cosine)
{
    if (b->module->spares_floats && !is_cosine) {
        Value whole = ir_floor(b, times_plus(b, x, 1 / pi, ir_float(b, .5F)));
        x = subtract_half_turns(b, x, whole);
        return (Reduced){x, ir_shl(b, ir_op1(b, OP_ftos, whole), ir_int(b, 31))};
    }
    Value shifted = is_cosine ? plus(b, times_plus(b, x, 1 / pi, ir_float(b, .5F)), rounder)
                              : times_plus(b, x, 1 / pi, ir_float(b, rounder));
    Value multiple = plus(b, shifted, -rounder);
    if (is_cosine)
        multiple = plus(b, multiple, -.5F);
    x = subtract_half_turns(b, x, multiple);
    return (Reduced){x, ir_shl(b, ir_asint(b, shifted), ir_int(b, 31))};
}

/* The 32 bits of 1 / (2 pi) that start `position` bits into the table. */
static Value inverse_turn_bits(Math *math, Value position)
{
    static const uint32_t bits[] = {0,          0x28be60db, 0x9391054a, 0x7f09d5f4,
                                    0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea};
    static const uint8_t types[] = {TYPE_I, TYPE_I, TYPE_I, TYPE_I, TYPE_I, TYPE_I, TYPE_I, TYPE_I};
    Builder *b = math->b;
    if (!math->inverse_turn)
        math->inverse_turn = 1 + module_add_table(b->module, "inverse_turn", COUNT_OF(bits), types, bits);
    Value index = ir_ushr(b, position, ir_int(b, 5));
    Value upper = ir_shl(b, ir_load(b, math->inverse_turn - 1, TYPE_I, index), position);
    Value lower = ir_load(b, math->inverse_turn - 1, TYPE_I, ir_iadd(b, index, ir_int(b, 1)));
    return ir_ior(b, upper, ir_ushr(b, ir_ushr(b, lower, ir_int(b, 1)), ir_ixor(b, position, ir_int(b, 31))));
}

/* For any float from 2^-8 up: its fraction of a turn as 64 bits, by integer arithmetic (Payne and Hanek). */
static Reduced reduce_far(Math *math, Value x, bool is_cosine)
{
    Builder *b = math->b;
    Value bits = ir_asint(b, ir_fabs(b, x)), window[3];
    Value digits = ir_ior(b, ir_iand(b, bits, ir_int(b, 0x7fffff)), ir_int(b, 0x800000));
    Value position =
        ir_smax(b, ir_isub(b, ir_ushr(b, bits, ir_int(b, 23)), ir_int(b, 150 - 32)), ir_int(b, 0));
    for (uint32_t i = 0; i < 3; i++)
        window[i] = inverse_turn_bits(math, ir_iadd(b, position, ir_int(b, 32 * i)));
    Value partial = ir_imul(b, digits, window[1]),
          low = ir_iadd(b, partial, ir_multiply_high(b, digits, window[2]));
    Value high = ir_imul(b, digits, window[0]);
    high = ir_iadd(b, high, ir_multiply_high(b, digits, window[1]));
    high = ir_iadd(b, high, ir_select(b, ir_ult(b, low, partial), ir_int(b, 1), ir_int(b, 0)));

    /* A quarter turn rounds to the nearest half turn, and another makes the sine a cosine. */
    high = ir_iadd(b, high, ir_int(b, is_cosine ? 0x80000000U : 0x40000000U));
    Value sign = ir_iand(b, is_cosine ? high : ir_ixor(b, high, ir_asint(b, x)), ir_int(b, 0x80000000U));
    Value coarse = ir_stof(b, ir_isub(b, ir_iand(b, high, ir_int(b, 0x7fffff00)), ir_int(b, 0x40000000)));
    Value middle = ir_stof(b, ir_iand(b, high, ir_int(b, 0xff)));
    Value turn = times_plus(b, ir_utof(b, low), 0x1p-32F, ir_fadd(b, coarse, middle));
    Value angle = times_plus(b, turn, pi * 0x1p-31F, times(b, turn, pi_low * 0x1p-31F));
    return (Reduced){ir_fadd(b, angle, ir_fsub(b, x, x)), sign}; /* a NaN for an infinity */
}

static Reduced reduce(Math *math, Value x, bool is_cosine)
{
    Builder *b = math->b;
    if (!is_precise(b))
        return reduce_near(b, x, is_cosine);
    ir_if(b, is_above(b, ir_fabs(b, x), b->module->has_fma ? 1e5F : 1.F));
    Reduced far = reduce_far(math, x, is_cosine);
    ir_else(b, (Value[]){far.angle, far.sign}, 2);
    Reduced near = reduce_near(b, x, is_cosine);
    Value first = ir_end(b, (Value[]){near.angle, near.sign}, 2, (uint8_t[]){TYPE_F, TYPE_I}, 2);
    return (Reduced){first, first + 1};
}

/* An even polynomial on the sine's reduction, which the two then share. Its error is absolute. */
static Value fast_cosine(Builder *b, Value x)
{
    static const float terms[] = {1, -.5F, 4.1666657e-02F, -1.3888584e-03F, 2.4770052e-05F, -2.620565e-07F};
    static const float fewer[] = {1, -4.9999932e-01F, 4.1663952e-02F, -1.385557e-03F, 2.3185005e-05F};
    Reduced reduced = reduce_near(b, x, false);
    Value square = ir_fmul(b, reduced.angle, reduced.angle);
    square = at_most(b, square, 8); /* once the reduction has given out */
    return ir_asfloat(b, ir_ixor(b, ir_asint(b, BY_TARGET(b, square, terms, fewer)), reduced.sign));
}

static Value sine(Math *math, Value x, bool is_cosine)
{
    static const float fast[] = {-1.6666657e-01F, 8.333008e-03F, -1.98059e-04F, 2.5984252e-06F};
    static const float precise[] = {-1.6666667e-01F, 8.3333505e-03F, -1.9843098e-04F, 2.7627552e-06F,
                                    -2.5516368e-08F};
    Builder *b = math->b;
    Reduced reduced = b->module->lacks_bit_casts ? (Reduced){reduce_by_floor(b, x, is_cosine), ir_int(b, 0)}
                                                 : reduce(math, x, is_cosine);
    Value square = ir_fmul(b, reduced.angle, reduced.angle);
    Value angle = ir_asfloat(b, ir_ixor(b, ir_asint(b, reduced.angle), reduced.sign));
    /* The bound matters where rounding overshoots, and where the fast reduction has given out. */
    return confine(b, odd(b, angle, square, BY_MODE(b, square, fast, precise)), -1, 1);
}

/* Exponentials */

/* Without bit casts, an exponent is built or taken apart in these steps, which add up to 128. */
static const int exponent_steps[] = {64, 32, 16, 8, 4, 2, 1, 1};

static Value power_of_two_by_steps(Builder *b, Value n)
{
    Value left = ir_fabs(b, n), scale = ir_float(b, 1);
    for (size_t i = 0; i < COUNT_OF(exponent_steps); i++) {
        Value is_short = is_below(b, left, (float)exponent_steps[i]);
        left = ir_select(b, is_short, left, plus(b, left, (float)-exponent_steps[i]));
        scale = ir_select(b, is_short, scale, times(b, scale, ldexpf(1, exponent_steps[i])));
    }
    Value inverse = ir_select(b, is_above(b, n, -127), ir_fdiv(b, ir_float(b, 1), scale), ir_float(b, 0));
    return ir_select(b, is_below(b, n, 0), inverse, scale);
}

/* 2^n for a whole n from -127 (giving 0) to 128 (giving infinity). */
static Value power_of_two(Builder *b, Value n)
{
    if (b->module->lacks_bit_casts)
        return power_of_two_by_steps(b, n);
    return ir_asfloat(b, ir_shl(b, ir_asint(b, plus(b, n, rounder + 127)), ir_int(b, 23)));
}

static Value fast_exp2(Builder *b, Value x)
{
    static const float terms[] = {
        1, 6.931513e-01F, 2.401646e-01F, 5.5799514e-02F, 9.017481e-03F, 1.8669525e-03F};
    x = confine(b, x, -127, 128);
    Value whole = ir_floor(b, x);
    if (b->module->spares_floats) {
        Value exponent = ir_shl(b, ir_op1(b, OP_ftos, whole), ir_int(b, 23));
        return ir_asfloat(b, ir_iadd(b, ir_asint(b, POLYNOMIAL(b, ir_fsub(b, x, whole), terms)), exponent));
    }
    Value scale = power_of_two(b, whole);
    return ir_fmul(b, POLYNOMIAL(b, ir_fsub(b, x, whole), terms), scale);
}

/* e^x * 2^n, for |x| up to ln(2) / 2. Scaling in two steps reaches the whole range of floats. */
static Value scaled_exp(Builder *b, Value x, Value n)
{
    static const float terms[] = {4.9999994e-01F, 1.6666515e-01F, 4.1668233e-02F, 8.369415e-03F,
                                  1.3826081e-03F};
    Value square = ir_fmul(b, x, x), half = ir_floor(b, times(b, n, .5F));
    Value unscaled = plus(b, ir_mad(b, square, POLYNOMIAL(b, x, terms), x), 1);
    Value halfway = ir_fmul(b, unscaled, power_of_two(b, half));
    return ir_fmul(b, halfway, power_of_two(b, ir_fsub(b, n, half)));
}

static Value precise_exp2(Builder *b, Pair x)
{
    Value high = confine(b, x.high, -200, 200), whole = ir_round(b, high);
    Value low = ir_select(b, is_below(b, ir_fabs(b, high), 200), x.low, ir_float(b, 0));
    return scaled_exp(b, times(b, ir_fadd(b, ir_fsub(b, high, whole), low), ln_2), whole);
}

static Value exponential2(Builder *b, Value x)
{
    return is_precise(b) ? precise_exp2(b, (Pair){x, ir_float(b, 0)}) : fast_exp2(b, x);
}

/* e^x * 2^shift */
static Value exponential(Builder *b, Value x, float shift)
{
    if (!is_precise(b))
        return fast_exp2(b, times_plus(b, x, log2_e, ir_float(b, shift)));
    x = confine(b, x, -140, 140);
    Value whole = ir_round(b, times(b, x, log2_e));
    Value rest = times_plus(b, whole, -0x1.7f7d1cp-20F, times_plus(b, whole, -0x1.62e4p-1F, x));
    return scaled_exp(b, rest, plus(b, whole, shift));
}

/* Logarithms */

static void split_by_steps(Builder *b, Value x, float least, Value *fraction, Value *exponent)
{
    Value is_small = is_below(b, x, least);
    x = ir_select(b, is_small, times(b, x, 0x1p126F), x);
    *exponent = ir_select(b, is_small, ir_float(b, -126), ir_float(b, 0));
    for (size_t i = 0; i < COUNT_OF(exponent_steps); i++) {
        Value is_short = is_below(b, x, ldexpf(least, exponent_steps[i]));
        x = ir_select(b, is_short, x, times(b, x, ldexpf(1, -exponent_steps[i])));
        *exponent = ir_select(b, is_short, *exponent, plus(b, *exponent, (float)exponent_steps[i]));
    }
    *fraction = plus(b, x, -1);
}

/* Writes x as (1 + fraction) * 2^exponent, with 1 + fraction between the roots of 1/2 and 2. */
static void split(Builder *b, Value x, Value *fraction, Value *exponent)
{
    const uint32_t root_half = 0x3f3504f3;
    if (b->module->lacks_bit_casts) {
        split_by_steps(b, x, bits_float(root_half), fraction, exponent);
        return;
    }
    Value centered = ir_isub(b, ir_asint(b, x), ir_int(b, root_half));
    *exponent = ir_stof(b, ir_sshr(b, centered, ir_int(b, 23)));
    *fraction = plus(
        b, ir_asfloat(b, ir_iadd(b, ir_iand(b, centered, ir_int(b, 0x7fffff)), ir_int(b, root_half))), -1);
}

static Value fast_log2(Builder *b, Value x)
{
    static const float terms[] = {1.4426948e+00F, -7.213571e-01F,  4.8093888e-01F, -3.600882e-01F,
                                  2.867171e-01F,  -2.5006804e-01F, 2.3683627e-01F, -1.456892e-01F};
    static const float fewer[] = {1.4426997e+00F, -7.213758e-01F,  4.8046705e-01F, -3.589634e-01F,
                                  2.9724336e-01F, -2.7268502e-01F, 1.7067622e-01F};
    Value fraction, exponent;
    split(b, x, &fraction, &exponent);
    return ir_mad(b, fraction, BY_TARGET(b, fraction, terms, fewer), exponent);
}

/* ln(m) is 2 atanh(s), where s = (m - 1) / (m + 1). */
static Pair precise_log2(Builder *b, Value x)
{
    static const float terms[] = {3.333333e-01F, 2.0000486e-01F, 1.4249384e-01F, 1.2139939e-01F};
    Value fraction, exponent;
    split(b, x, &fraction, &exponent);
    Pair divisor = exact_sum(b, ir_float(b, 2), fraction);
    Value s = ir_fdiv(b, fraction, divisor.high);
    Pair back = exact_product(b, s, divisor.high);
    Value missed = ir_fsub(b, ir_fsub(b, fraction, back.high), ir_mad(b, s, divisor.low, back.low));
    Value square = ir_fmul(b, s, s), s_low = ir_fdiv(b, missed, divisor.high), cube = ir_fmul(b, s, square);
    Value tail = ir_mad(b, cube, POLYNOMIAL(b, square, terms), ir_mad(b, s_low, square, s_low));

    Pair scaled = exact_product(b, s, ir_float(b, 2 * log2_e)), sum = exact_sum(b, exponent, scaled.high);
    Value low = times_plus(b, s, 2 * log2_e_low, ir_fadd(b, sum.low, scaled.low));
    return exact_sum(b, sum.high, times_plus(b, tail, 2 * log2_e, low));
}

/* `logarithm` where x is positive and finite, and otherwise what the logarithm of x is. */
static Value log_special_cases(Builder *b, Value x, Value logarithm, float at_zero)
{
    if (b->module->lacks_nan) {
        /* As an integer, which for a positive float is at least that of the least one. */
        Value excess =
            ir_iadd(b, ir_asint(b, ir_fmax(b, x, ir_float(b, 0))), ir_int(b, 0 - float_bits(FLT_MIN)));
        return ir_select(b, ir_slt(b, excess, ir_int(b, 0)), ir_float(b, at_zero), logarithm);
    }
    logarithm = ir_select(b, is_below(b, x, INFINITY), logarithm, x);
    logarithm = ir_select(b, ir_feq(b, x, ir_float(b, 0)), ir_float(b, at_zero), logarithm);
    return ir_is_never_negative(b->function, x)
               ? logarithm
               : ir_select(b, is_below(b, x, 0), ir_float(b, NAN), logarithm);
}

static Value logarithm2(Builder *b, Value x)
{
    return log_special_cases(b, x, is_precise(b) ? precise_log2(b, x).high : fast_log2(b, x), -INFINITY);
}

static Value logarithm(Builder *b, Value x)
{
    return times(b, logarithm2(b, x), ln_2);
}

/* ln(1 + x), corrected for the rounding of the sum. */
static Value log_one_plus(Builder *b, Value x)
{
    Value sum = plus(b, x, 1), lost = ir_fdiv(b, ir_fsub(b, x, plus(b, sum, -1)), sum);
    return times_plus(b, logarithm2(b, sum), ln_2,
                      ir_select(b, is_below(b, sum, INFINITY), lost, ir_float(b, 0)));
}

/* Powers */

static Value whole_power(Builder *b, Value x, uint32_t n)
{
    if (n < 2)
        return n ? x : ir_float(b, 1);
    Value half = whole_power(b, x, n / 2), square = ir_fmul(b, half, half);
    return n % 2 ? ir_fmul(b, square, x) : square;
}

/* Multiplies out a constant exponent, or returns 0. Only small ones accept a negative base. */
static Value constant_power(Builder *b, Value x, float y)
{
    const float small = 8, large = 512;
    float size = fabsf(y), whole = floorf(size);
    bool is_small = size == whole && size <= small;
    if (!is_small && (is_precise(b) || !(size <= large) || (size != whole && size != whole + .5F)))
        return 0;
    Value result = whole_power(b, x, (uint32_t)whole);
    if (size != whole)
        result = ir_fmul(b, result, ir_sqrt(b, x));
    else if (!is_small && !ir_is_never_negative(b->function, x))
        result = ir_select(b, is_below(b, x, 0), ir_float(b, NAN), result);
    return y < 0 ? ir_fdiv(b, ir_float(b, 1), result) : result;
}

static Value power(Builder *b, Value x, Value y)
{
    /* A finite logarithm for zero makes pow(0, 0) one. */
    const float at_zero = -0x1p120F;
    uint32_t bits;
    Value multiplied = ir_is_const(b->function, y, &bits) ? constant_power(b, x, bits_float(bits)) : 0;
    if (multiplied)
        return multiplied;
    if (!is_precise(b))
        return fast_exp2(b, ir_fmul(b, log_special_cases(b, x, fast_log2(b, x), at_zero), y));
    Pair exponent = precise_log2(b, x),
         product = exact_product(b, log_special_cases(b, x, exponent.high, at_zero), y);
    return precise_exp2(b, (Pair){product.high, ir_mad(b, exponent.low, y, product.low)});
}

/* Inverse trigonometry */

/* fraction * pi - angle */
static Value complement(Builder *b, float fraction, Value angle)
{
    Value rough = ir_fsub(b, ir_float(b, fraction * pi), angle);
    return is_precise(b) ? plus(b, rough, fraction * pi_low) : rough;
}

static Value arc_tangent(Builder *b, Value y, Value x)
{
    static const float fast[] = {-3.33089e-01F, 1.9618303e-01F, -1.225148e-01F, 5.8769997e-02F,
                                 -1.3954995e-02F};
    static const float precise[] = {-3.3333153e-01F, 1.9993769e-01F, -1.4211024e-01F, 1.0665893e-01F,
                                    -7.5519934e-02F, 4.3209426e-02F, -1.636652e-02F,  2.9203598e-03F};
    Value rise = magnitude(b, y), run = ir_fabs(b, x), is_steep = ir_flt(b, run, rise);
    Value lesser = ir_select(b, is_steep, run, rise), greater = ir_select(b, is_steep, rise, run);
    Value slope = ir_fdiv(b, lesser, greater);
    if (ir_inst(b->function, x)->op != OP_const || bits_float(ir_inst(b->function, x)->imm) != 1) {
        /* For two infinities. Any other tie is harmless, except that it would lose its derivative. */
        Value is_tie = ir_feq(b, lesser, greater);
        if (b->module->lacks_bit_casts)
            is_tie = ir_and(b, is_tie, ir_feq(b, lesser, ir_float(b, INFINITY)));
        slope = ir_select(b, is_tie, ir_float(b, 1), slope);
        slope = ir_select(b, ir_feq(b, greater, ir_float(b, 0)), lesser, slope);
    }
    Value square = ir_fmul(b, slope, slope), angle = odd(b, slope, square, BY_MODE(b, square, fast, precise));
    angle = ir_select(b, is_steep, complement(b, .5F, angle), angle);
    Value is_leftward = is_below(b, x, 0);
    return ir_flip_sign(b, ir_select(b, is_leftward, complement(b, 1, angle), angle), y);
}

/* Past a half, asin(x) is pi / 2 - 2 asin(sqrt((1 - x) / 2)). */
static Value arc_sine(Builder *b, Value x, bool is_cosine)
{
    static const float fast[] = {1.6680306e-01F, 7.187664e-02F, 6.41736e-02F};
    static const float precise[] = {1.6666754e-01F, 7.495252e-02F, 4.547604e-02F, 2.4152093e-02F,
                                    4.2211797e-02F};
    Value size = magnitude(b, x), is_large = is_above(b, size, .5F),
          folded = times_plus(b, size, -.5F, ir_float(b, .5F));
    Value square = ir_select(b, is_large, folded, ir_fmul(b, x, x));
    Value root = ir_select(b, is_large, ir_sqrt(b, folded), size);
    Value angle = odd(b, root, square, BY_MODE(b, square, fast, precise)), twice = ir_fadd(b, angle, angle);
    if (!is_cosine)
        return ir_flip_sign(b, ir_select(b, is_large, complement(b, .5F, twice), angle), x);
    Value is_negative = is_below(b, x, 0),
          when_large = ir_select(b, is_negative, complement(b, 1, twice), twice);
    return ir_select(b, is_large, when_large, complement(b, .5F, ir_flip_sign(b, angle, x)));
}

/* Hyperbolic functions */

static Value hyperbolic(Builder *b, Value x, bool is_cosine)
{
    static const float terms[] = {1.6666718e-01F, 8.330223e-03F, 2.0376634e-04F};
    Value size = ir_fabs(b, x), rising = exponential(b, size, -1),
          falling = ir_fdiv(b, ir_float(b, .25F), rising);
    if (is_cosine)
        return ir_fadd(b, rising, falling);
    Value square = ir_fmul(b, x, x), near_zero = odd(b, x, square, POLYNOMIAL(b, square, terms));
    Value elsewhere = ir_flip_sign(b, ir_fsub(b, rising, falling), x);
    return ir_select(b, is_below(b, size, 1), near_zero, elsewhere);
}

static Value hyperbolic_tangent(Builder *b, Value x)
{
    static const float terms[] = {-3.3333284e-01F, 1.3331486e-01F, -5.3743172e-02F, 2.0649709e-02F,
                                  -5.716203e-03F};
    Value size = ir_fabs(b, x), square = ir_fmul(b, x, x),
          near_zero = odd(b, x, square, POLYNOMIAL(b, square, terms));
    Value gap = ir_fdiv(b, ir_float(b, -2), plus(b, exponential(b, ir_fadd(b, size, size), 0), 1));
    Value elsewhere = ir_flip_sign(b, plus(b, gap, 1), x);
    return ir_select(b, is_below(b, size, .625F), near_zero, elsewhere);
}

/* Beyond 2^12 both are ln(2 x), and the square would at last overflow. */
static Value area_function(Builder *b, Value x, Value excess)
{
    Value is_large = is_above(b, x, 0x1p12F), large = plus(b, x, -1);
    Value result = log_one_plus(b, ir_select(b, is_large, large, excess));
    return ir_select(b, is_large, plus(b, result, ln_2), result);
}

static Value area_sine(Builder *b, Value x)
{
    Value size = magnitude(b, x), square = ir_fmul(b, x, x);
    Value excess = ir_fadd(b, size, ir_fdiv(b, square, plus(b, ir_sqrt(b, plus(b, square, 1)), 1)));
    return ir_flip_sign(b, area_function(b, size, excess), x);
}

static Value area_cosine(Builder *b, Value x)
{
    Value above = plus(b, x, -1), excess = ir_fadd(b, above, ir_sqrt(b, ir_fmul(b, above, plus(b, x, 1))));
    Value result = area_function(b, x, excess);
    return ir_select(b, is_below(b, x, 1), ir_float(b, NAN), result);
}

static Value area_tangent(Builder *b, Value x)
{
    Value size = magnitude(b, x), gap = ir_fsub(b, ir_float(b, 1), size);
    Value result = times(b, log_one_plus(b, ir_fdiv(b, ir_fadd(b, size, size), gap)), .5F);
    return ir_flip_sign(b, ir_select(b, is_above(b, size, 1), ir_float(b, NAN), result), x);
}

static Value lower(Math *math, Op op, Value x, Value y)
{
    Builder *b = math->b;
    switch (op) {
    case OP_sin: return sine(math, x, false);
    case OP_cos: return is_precise(b) || b->module->lacks_bit_casts ? sine(math, x, true) : fast_cosine(b, x);
    case OP_tan: y = sine(math, x, true); return ir_fdiv(b, sine(math, x, false), y);
    case OP_asin: return arc_sine(b, x, false);
    case OP_acos: return arc_sine(b, x, true);
    case OP_atan: return arc_tangent(b, x, ir_float(b, 1));
    case OP_atan2: return arc_tangent(b, x, y);
    case OP_sinh: return hyperbolic(b, x, false);
    case OP_cosh: return hyperbolic(b, x, true);
    case OP_tanh: return hyperbolic_tangent(b, x);
    case OP_asinh: return area_sine(b, x);
    case OP_acosh: return area_cosine(b, x);
    case OP_atanh: return area_tangent(b, x);
    case OP_exp: return exponential(b, x, 0);
    case OP_exp2: return exponential2(b, x);
    case OP_log: return logarithm(b, x);
    case OP_log2: return logarithm2(b, x);
    case OP_pow: return power(b, x, y);
#define OP OP_CASE
#define MATH_OP OP_NOTHING
#include "ir/ops.h"
        break;
    }
    return 0;
}

static void lower_inst(Rewrite *r, Value at)
{
    Math *math = r->pass;
    if (!ir_has(r->from, at, MATH) || (math->is_native && math->is_native(r->from, at, math->target))) {
        rewrite_copy(r, at);
        return;
    }
    const Inst *inst = ir_inst(r->from, at);
    math->b = r->b;
    r->map[at] = lower(math, inst->op, rewrite_operand(r, at, 0),
                       inst->operand_count > 1 ? rewrite_operand(r, at, 1) : 0);
}

void pass_lower_math(Module *module)
{
    pass_lower_other_math(module, NULL, NULL);
}

void pass_lower_other_math(Module *module, NativeTest *is_native, const void *target)
{
    Math math = {.is_native = is_native, .target = target};
    rewrite_module(module, lower_inst, &math);
}

static void multiply_out_inst(Rewrite *r, Value at)
{
    uint32_t bits;
    bool is_constant_power =
        ir_inst(r->from, at)->op == OP_pow && ir_is_const(r->b->function, rewrite_operand(r, at, 1), &bits);
    r->map[at] = is_constant_power ? constant_power(r->b, rewrite_operand(r, at, 0), bits_float(bits)) : 0;
    if (!r->map[at])
        rewrite_copy(r, at);
}

void pass_multiply_out_powers(Module *module)
{
    rewrite_module(module, multiply_out_inst, NULL);
}
