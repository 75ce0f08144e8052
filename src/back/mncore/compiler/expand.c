/* The ALU has no multiply, divide or conversion to float, so these are built from exact float arithmetic.
 * They are written as IR, before hoisting, so that the part of each that depends only on constants or on
 * uniforms folds or goes to the host. Bounds on the integers choose shorter forms. */
#include "back/mncore/compiler/steps.h"

#include "ir/emit.h"
#include "ir/rewrite.h"

#include <sys/param.h>

static const float rounder = 0x1.8p23F;
enum { SMALL = 1 << 22, PIECE_BITS = 11, PIECES = 3, MOST_SHIFTED_TERMS = 6 };

/* Bounds, on the integer as signed. */
typedef struct {
    int64_t low, high;
} Range;

static const Range any = {INT32_MIN, INT32_MAX};

typedef struct {
    Value value;
    Range range;
} Integer;

typedef struct {
    Range *ranges;
    bool *is_varying;
} Facts;

/* Bounds */

static bool is_within(Range range, int64_t low, int64_t high)
{
    return range.low >= low && range.high <= high;
}

static Range product_range(Range x, Range y)
{
    int64_t corners[] = {x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high};
    return (Range){MIN(MIN(corners[0], corners[1]), MIN(corners[2], corners[3])),
                   MAX(MAX(corners[0], corners[1]), MAX(corners[2], corners[3]))};
}

/* A result that is no larger, as unsigned, than either operand. */
static Range below_both(Range x, Range y)
{
    if (x.low < 0 && y.low < 0)
        return any;
    return (Range){0, MIN(x.low < 0 ? INT32_MAX : x.high, y.low < 0 ? INT32_MAX : y.high)};
}

static Range binary_range(Op op, Range x, Range y)
{
    int shift = y.low == y.high ? (int)(y.low & 31) : -1;
    switch (op) {
    case OP_iadd: return (Range){x.low + y.low, x.high + y.high};
    case OP_isub: return (Range){x.low - y.high, x.high - y.low};
    case OP_imul: return product_range(x, y);
    case OP_smin: return (Range){MIN(x.low, y.low), MIN(x.high, y.high)};
    case OP_smax: return (Range){MAX(x.low, y.low), MAX(x.high, y.high)};
    case OP_umin:
    case OP_iand: return below_both(x, y);
    case OP_ior:
    case OP_ixor:
        return x.low < 0 || y.low < 0
                   ? any
                   : (Range){0, (int64_t)(UINT64_MAX >> __builtin_clzll(x.high | y.high | 1))};
    case OP_shl: return shift < 0 ? any : product_range(x, (Range){1LL << shift, 1LL << shift});
    case OP_sshr:
        return shift < 0 ? (Range){MIN(x.low, 0), MAX(x.high, 0)} : (Range){x.low >> shift, x.high >> shift};
    case OP_ushr: return (Range){0, (x.low < 0 ? UINT32_MAX : x.high) >> MAX(shift, 0)};
    case OP_sdiv:
    case OP_udiv: return x.low >= 0 && y.low > 0 ? (Range){0, x.high / y.low} : any;
    case OP_srem: return y.low > 0 ? (Range){x.low < 0 ? 1 - y.high : 0, y.high - 1} : any;
    case OP_urem: return y.low > 0 ? (Range){0, y.high - 1} : any;
    default: return any;
    }
}

static Range range_of(const Function *function, Value at, const Range *ranges)
{
    const Inst *inst = ir_inst(function, at);
    const Value *x = ir_operands(function, at);
    if (inst->op == OP_const)
        return (Range){(int32_t)inst->imm, (int32_t)inst->imm};
    if (inst->op == OP_select)
        return (Range){MIN(ranges[x[1]].low, ranges[x[2]].low), MAX(ranges[x[1]].high, ranges[x[2]].high)};
    Range range = inst->operand_count == 2 ? binary_range(inst->op, ranges[x[0]], ranges[x[1]]) : any;
    return is_within(range, INT32_MIN, INT32_MAX) ? range : any;
}

static Facts find_facts(const Function *function, bool is_host_idle, Arena *arena)
{
    Facts facts = {arena_array(arena, Range, function->insts.count),
                   arena_array(arena, bool, function->insts.count)};
    for (Value at = 0; at < function->insts.count; at++) {
        const Inst *inst = ir_inst(function, at);
        facts.ranges[at] = range_of(function, at, facts.ranges);
        facts.is_varying[at] = !ir_has(function, at, PURE) || (is_host_idle && inst->op == OP_uniform);
        for (uint32_t i = 0; i < inst->operand_count; i++)
            facts.is_varying[at] |= facts.is_varying[ir_operands(function, at)[i]];
    }
    return facts;
}

/* Conversions */

static Value small_to_float(Builder *b, Value x)
{
    return ir_fsub(b, ir_asfloat(b, ir_iadd(b, x, ir_int(b, float_bits(rounder)))), ir_float(b, rounder));
}

static Value to_float(Builder *b, Integer x, bool is_signed)
{
    if (is_within(x.range, is_signed ? -SMALL : 0, SMALL))
        return small_to_float(b, x.value);
    Value high = small_to_float(b, ir_op2(b, is_signed ? OP_sshr : OP_ushr, x.value, ir_int(b, 16)));
    return ir_mad(b, high, ir_float(b, 0x1p16F), small_to_float(b, ir_iand(b, x.value, ir_int(b, 0xffff))));
}

static Value round_even(Builder *b, Value x)
{
    Value size = ir_fabs(b, x), limit = ir_float(b, 0x1p23F),
          rounded = ir_fsub(b, ir_fadd(b, size, limit), limit);
    return ir_flip_sign(b, ir_select(b, ir_flt(b, size, limit), rounded, size), x);
}

/* Multiplication */

/* By shifts, with the constant in signed binary digits; 0 when it has too many. */
static Value multiply_by_constant(Builder *b, Value x, uint32_t factor)
{
    uint64_t half = factor >> 1, triple = factor + half, changed = half ^ triple;
    uint32_t added = (uint32_t)(triple & changed), subtracted = (uint32_t)(half & changed);
    if (__builtin_popcount(added | subtracted) > MOST_SHIFTED_TERMS)
        return 0;
    Value sum = ir_int(b, 0);
    for (uint32_t bit = 32; bit-- > 0;)
        if ((added | subtracted) >> bit & 1)
            sum = ir_op2(b, added >> bit & 1 ? OP_iadd : OP_isub, sum, ir_shl(b, x, ir_int(b, bit)));
    return sum;
}

/* Eleven bits as a float; 0 when they are known to be zeros. */
static Value piece(Builder *b, Integer x, uint32_t index)
{
    uint32_t shift = index * PIECE_BITS;
    if (is_within(x.range, 0, (1LL << shift) - 1))
        return 0;
    Value bits = ir_ushr(b, x.value, ir_int(b, shift));
    bool is_top = index == PIECES - 1 || is_within(x.range, 0, (1LL << (shift + PIECE_BITS)) - 1);
    return small_to_float(b, is_top ? bits : ir_iand(b, bits, ir_int(b, (1 << PIECE_BITS) - 1)));
}

/* Each column of the long multiplication stays below 2^23, so adding 2^23 leaves it in the low bits. */
static Value multiply(Builder *b, Integer x, Integer y)
{
    uint32_t factor;
    Value shifted = ir_is_const(b->function, y.value, &factor) ? multiply_by_constant(b, x.value, factor) : 0;
    if (shifted)
        return shifted;
    if (is_within(product_range(x.range, y.range), 1 - SMALL, SMALL - 1)) {
        Value left = small_to_float(b, x.value);
        return ir_round_small(b, ir_fmul(b, left, small_to_float(b, y.value)));
    }
    Value product = ir_int(b, 0 - float_bits(0x1p23F));
    for (uint32_t column = 0; column < PIECES; column++) {
        Value sum = ir_float(b, 0x1p23F);
        for (uint32_t i = 0; i <= column; i++) {
            Value left = piece(b, x, i), right = piece(b, y, column - i);
            sum = left && right ? ir_mad(b, left, right, sum) : sum;
        }
        product = ir_iadd(b, product, ir_shl(b, ir_asint(b, sum), ir_int(b, column * PIECE_BITS)));
    }
    return product;
}

/* Comparison. The sign of a difference is the cheapest, where that cannot overflow. */

static Value is_less(Builder *b, Op op, Integer x, Integer y)
{
    Value zero = ir_int(b, 0);
    if (op == OP_ult && (x.range.low < 0 || y.range.low < 0))
        return ir_ult(b, x.value, y.value);
    if (is_within(binary_range(OP_isub, x.range, y.range), INT32_MIN, INT32_MAX))
        return ir_slt(b, ir_isub(b, x.value, y.value), zero);
    if (y.range.low >= 0)
        return ir_slt(b, ir_isub(b, ir_smax(b, x.value, ir_int(b, UINT32_MAX)), y.value), zero);
    if (x.range.low >= 0)
        return ir_slt(b, ir_isub(b, x.value, ir_smax(b, y.value, zero)), zero);
    return ir_slt(b, x.value, y.value);
}

/* Division */

/* The reciprocal is a little small, so no estimate is too large. Each gains 18 bits, and what is then left
 * is below twice the divisor. */
static Value divide_unsigned(Builder *b, Integer x, Integer y, bool wants_remainder)
{
    uint32_t divisor;
    if (ir_is_const(b->function, y.value, &divisor) && __builtin_popcount(divisor) == 1)
        return wants_remainder ? ir_iand(b, x.value, ir_int(b, divisor - 1))
                               : ir_ushr(b, x.value, ir_int(b, __builtin_ctz(divisor)));
    Value size = to_float(b, y, false), reciprocal = ir_fdiv(b, ir_float(b, 1), size),
          quotient = ir_int(b, 0);
    reciprocal = ir_fmul(b, reciprocal, ir_float(b, 1 - 0x1p-19F));
    Integer rest = {x.value, x.range.low < 0 ? any : (Range){0, x.range.high}};
    for (uint32_t round = 0; round < (is_within(x.range, 0, 1 << 18) ? 1 : 2); round++) {
        Integer part = {ir_op1(b, OP_ftou, ir_fmul(b, to_float(b, rest, false), reciprocal)),
                        round ? (Range){0, 1 << 14} : rest.range};
        quotient = ir_iadd(b, quotient, part.value);
        rest.value = ir_isub(b, rest.value, multiply(b, part, y));
    }
    if (wants_remainder)
        return ir_umin(b, rest.value, ir_isub(b, rest.value, y.value));
    Value is_done = is_less(b, OP_ult, rest, y);
    return ir_select(b, is_done, quotient, ir_iadd(b, quotient, ir_int(b, 1)));
}

/* `sign` is 0 or all ones. */
static Value apply_sign(Builder *b, Value x, Value sign)
{
    return ir_isub(b, ir_ixor(b, x, sign), sign);
}

static Value take_sign(Builder *b, Integer *x)
{
    if (x->range.low >= 0)
        return ir_int(b, 0);
    Value sign = ir_sshr(b, x->value, ir_int(b, 31));
    *x = (Integer){apply_sign(b, x->value, sign),
                   x->range.low == INT32_MIN ? any : (Range){0, MAX(-x->range.low, x->range.high)}};
    return sign;
}

static Value divide(Builder *b, Op op, Integer x, Integer y)
{
    bool is_signed = op == OP_sdiv || op == OP_srem, may_be_zero = y.range.low <= 0 && y.range.high >= 0;
    Value x_sign = is_signed ? take_sign(b, &x) : ir_int(b, 0),
          y_sign = is_signed ? take_sign(b, &y) : ir_int(b, 0);
    if (op == OP_srem || op == OP_urem)
        return apply_sign(b, divide_unsigned(b, x, y, true), x_sign);
    Value quotient = divide_unsigned(b, x, y, false);
    quotient = apply_sign(b, quotient, ir_ixor(b, x_sign, y_sign));
    if (!may_be_zero)
        return quotient;
    Value is_zero = ir_ieq(b, y.value, ir_int(b, 0));
    return ir_select(b, is_zero, ir_int(b, UINT32_MAX), quotient);
}

/* With the host's reciprocal, one correction rounds the quotient properly. */
static Value divide_by_uniform(Builder *b, Value x, Value y)
{
    Value reciprocal = ir_fdiv(b, ir_float(b, 1), y), rough = ir_fmul(b, x, reciprocal);
    return ir_mad(b, ir_mad(b, ir_fneg(b, rough), y, x), reciprocal, rough);
}

/* A uniform at a varying index, by halving the range. */
static Value look_up(Builder *b, Type type, Value index, uint32_t first, uint32_t last)
{
    if (first == last)
        return ir_emit(b, OP_uniform, type, 0, (Value[]){ir_int(b, first)}, 1);
    uint32_t middle = (first + last + 1) / 2;
    Value lower = look_up(b, type, index, first, middle - 1), upper = look_up(b, type, index, middle, last);
    Value distance = ir_isub(b, index, ir_int(b, middle));
    return ir_select(b, ir_slt(b, distance, ir_int(b, 0)), lower, upper);
}

/* Returns 0 for an op that can stay. */
static Value expand(Builder *b, const Inst *inst, Integer x, Integer y, bool is_y_varying)
{
    switch (inst->op) {
    case OP_uniform: {
        int64_t last = MIN(x.range.high, b->module->uniform_defaults.count - 1);
        return look_up(b, inst->type, x.value, (uint32_t)MIN(MAX(x.range.low, 0), last), (uint32_t)last);
    }
    case OP_fdiv: return is_y_varying ? 0 : divide_by_uniform(b, x.value, y.value);
    case OP_ceil: return ir_fneg(b, ir_floor(b, ir_fneg(b, x.value)));
    case OP_trunc: return ir_flip_sign(b, ir_floor(b, ir_fabs(b, x.value)), x.value);
    case OP_round: return round_even(b, x.value);
    case OP_stof:
    case OP_utof: return to_float(b, x, inst->op == OP_stof);
    case OP_imul: return multiply(b, x, y);
    case OP_sdiv:
    case OP_udiv:
    case OP_srem:
    case OP_urem: return divide(b, inst->op, x, y);
    case OP_shl:
    case OP_sshr:
    case OP_ushr:
        return is_within(y.range, 0, 31) ? 0
                                         : ir_op2(b, inst->op, x.value, ir_iand(b, y.value, ir_int(b, 31)));
    case OP_slt:
    case OP_ult: return is_less(b, inst->op, x, y);
    default: return 0;
    }
}

static void expand_inst(Rewrite *r, Value at)
{
    const Facts *facts = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    if (facts->is_varying[at] && ir_has(r->from, at, PURE)) {
        Value x = ir_operands(r->from, at)[0], y = ir_operands(r->from, at)[inst->operand_count - 1];
        uint8_t flags = r->b->flags;
        r->b->flags = INST_EXACT;
        r->map[at] = expand(r->b, inst, (Integer){r->map[x], facts->ranges[x]},
                            (Integer){r->map[y], facts->ranges[y]}, facts->is_varying[y]);
        r->b->flags = flags;
    }
    if (!r->map[at])
        rewrite_copy(r, at);
}

/* Gives the module a setup function that only passes on the uniforms that are read. */
static void hoist_uniforms(Module *module, Arena *arena)
{
    Function *entry = module_entry(module);
    LIST(Value) words = {0};
    LIST(uint8_t) types = {0};
    Builder b;
    builder_start(&b, module, "frame", NULL, 0);
    for (Value at = 0; at < entry->insts.count; at++) {
        Inst *inst = &entry->insts.items[at];
        if (inst->op != OP_uniform)
            continue;
        Value index = ir_int(&b, ir_inst(entry, ir_operands(entry, at)[0])->imm);
        list_push(arena, &words, ir_emit(&b, OP_uniform, inst->type, 0, &index, 1));
        list_push(arena, &types, inst->type);
        *inst = (Inst){.op = OP_hoisted, .type = inst->type, .imm = words.count - 1, .place = inst->place};
    }
    module->setup = builder_finish(&b, words.items, types.items, words.count);
}

void mncore_expand(Module *module, bool is_host_idle)
{
    Arena arena = {0};
    Facts facts = find_facts(module_entry(module), is_host_idle, &arena);
    rewrite_module(module, expand_inst, &facts);
    if (is_host_idle)
        hoist_uniforms(module, &arena);
    else
        pass_hoist_frame(module);
    arena_free(&arena);
}
