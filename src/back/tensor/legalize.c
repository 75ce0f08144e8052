/* Idle lanes compute too, so every op must take any input. Libraries trap on a zero divisor, and leave wide
 * shifts and conversions to the processor; here each gets the result that ir/eval.c defines. */
#include "back/tensor/steps.h"

#include "ir/emit.h"
#include "ir/fold.h"

#include <math.h>

static const float largest_multiplied_exponent = 8;

/* Integers */

static Value quotient(Builder *b, Op op, Value x, Value y)
{
    Value zero = ir_int(b, 0), minus_one = ir_int(b, UINT32_MAX), is_zero = ir_ieq(b, y, zero);
    Value negates = op == OP_sdiv ? ir_ieq(b, y, minus_one) : ir_bool(b, false);
    Value divided = ir_op2(b, op, x, ir_select(b, ir_or(b, is_zero, negates), ir_int(b, 1), y));
    return ir_select(b, is_zero, minus_one, ir_select(b, negates, ir_isub(b, zero, x), divided));
}

static Value convert_in_range(Builder *b, Value x)
{
    return ir_emit(b, OP_ftos, TYPE_I, CONVERSION_IN_RANGE, &x, 1);
}

static Value to_signed(Builder *b, Value x)
{
    Value limit = ir_float(b, 0x1p31F), zero = ir_float(b, 0);
    Value inside = convert_in_range(b, ir_select(b, ir_flt(b, ir_fabs(b, x), limit), x, zero));
    inside = ir_select(b, ir_fle(b, x, ir_fneg(b, limit)), ir_int(b, 0x80000000U), inside);
    return ir_select(b, ir_fle(b, limit, x), ir_int(b, INT32_MAX), inside);
}

static Value to_unsigned(Builder *b, Value x)
{
    Value limit = ir_float(b, 0x1p32F), zero = ir_float(b, 0);
    Value inside = ir_select(b, ir_and(b, ir_flt(b, zero, x), ir_flt(b, x, limit)), x, zero);
    inside = ir_select(b, ir_flt(b, inside, ir_float(b, 0x1p31F)), inside, ir_fsub(b, inside, limit));
    return ir_select(b, ir_fle(b, limit, x), ir_int(b, UINT32_MAX), convert_in_range(b, inside));
}

static Value legal_form(Builder *b, const Inst *inst, Value x, Value y)
{
    switch (inst->op) {
    case OP_sdiv:
    case OP_udiv: return quotient(b, inst->op, x, y);
    case OP_srem: return ir_isub(b, x, ir_imul(b, quotient(b, OP_sdiv, x, y), y));
    case OP_urem: return ir_isub(b, x, ir_imul(b, quotient(b, OP_udiv, x, y), y));
    case OP_umin: return ir_select(b, ir_ult(b, x, y), x, y);
    case OP_umax: return ir_select(b, ir_ult(b, x, y), y, x);
    case OP_shl:
    case OP_sshr:
    case OP_ushr: return ir_op2(b, inst->op, x, ir_iand(b, y, ir_int(b, 31)));
    case OP_ftos: return inst->imm == CONVERSION_IN_RANGE ? 0 : to_signed(b, x);
    case OP_ftou: return to_unsigned(b, x);
    default: return 0;
    }
}

static void legalize_inst(Rewrite *r, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    if (ir_has(r->from, at, PURE) && inst->operand_count)
        r->map[at] = legal_form(r->b, inst, rewrite_operand(r, at, 0),
                                rewrite_operand(r, at, inst->operand_count - 1));
    if (!r->map[at])
        rewrite_copy(r, at);
}

static const char *name_guarded_op(const Module *module, const Function *function, Value at, Arena *arena)
{
    (void)module, (void)arena;
    const Inst *inst = ir_inst(function, at);
    if (inst->operand_count == 2 && ir_inst(function, ir_operands(function, at)[1])->op == OP_const)
        return NULL; /* the guards fold away */
    switch (inst->op) {
    case OP_sdiv: return "divide_int";
    case OP_udiv: return "divide_uint";
    case OP_srem: return "remainder_int";
    case OP_urem: return "remainder_uint";
    case OP_ftos: return inst->imm == CONVERSION_IN_RANGE ? NULL : "to_int";
    case OP_ftou: return "to_uint";
    default: return NULL;
    }
}

/* Powers */

/* For each function, the parameters that some call gives a constant which `pow` would multiply out. */
static bool **find_small_arguments(const Module *module, Arena *arena)
{
    bool **is_small = (bool **)arena_array(arena, void *, module->functions.count);
    for (uint32_t i = 0; i < module->functions.count; i++)
        is_small[i] = arena_array(arena, bool, module->functions.items[i]->insts.count);
    for (uint32_t i = module->functions.count; i-- > 0;) {
        const Function *function = module->functions.items[i];
        for (Value at = 0; at < function->insts.count; at++) {
            const Inst *inst = ir_inst(function, at);
            float size = fabsf(bits_float(inst->imm));
            if (inst->op == OP_const)
                is_small[i][at] = size == floorf(size) && size <= largest_multiplied_exponent;
            for (uint32_t j = 0; inst->op == OP_call && j < inst->operand_count; j++)
                is_small[inst->imm][1 + j] |= is_small[i][ir_operands(function, at)[j]];
        }
    }
    return is_small;
}

/* A negative base works where inlining would have made the exponent a small whole constant. */
static void widen_power_inst(Rewrite *r, Value at)
{
    const bool *is_small = r->pass;
    Builder *b = r->b;
    if (ir_inst(r->from, at)->op != OP_pow || !is_small[ir_operands(r->from, at)[1]] ||
        ir_is_never_negative(r->from, ir_operands(r->from, at)[0])) {
        rewrite_copy(r, at);
        return;
    }
    Value x = rewrite_operand(r, at, 0), y = rewrite_operand(r, at, 1), one = ir_float(b, 1);
    Value is_multiplied = ir_and(b, ir_feq(b, ir_floor(b, y), y),
                                 ir_fle(b, ir_fabs(b, y), ir_float(b, largest_multiplied_exponent)));
    Value sign = ir_mad(b, ir_fract(b, ir_fmul(b, y, ir_float(b, .5F))), ir_float(b, -4), one);
    sign = ir_select(b, is_multiplied, sign, ir_float(b, NAN));
    sign = ir_select(b, ir_flt(b, x, ir_float(b, 0)), sign, one);
    r->map[at] = ir_fmul(b, ir_op2(b, OP_pow, ir_fabs(b, x), y), sign);
}

static void settle_powers(Module *module)
{
    Arena arena = {0};
    pass_multiply_out_powers(module);
    bool **is_small = find_small_arguments(module, &arena);
    for (uint32_t i = 0; i < module->functions.count; i++)
        rewrite_function(module, &module->functions.items[i], widen_power_inst, is_small[i]);
    arena_free(&arena);
}

static const char *name_math_op(const Module *module, const Function *function, Value at, Arena *arena)
{
    (void)module;
    return ir_has(function, at, MATH)
               ? arena_format(arena, "%s_polynomial", ir_ops[ir_inst(function, at)->op].name)
               : NULL;
}

void tensor_legalize(Module *module, bool lowers_math)
{
    settle_powers(module);
    if (lowers_math) {
        tensor_outline(module, name_math_op);
        module->is_precise = false;
        pass_lower_math(module);
    }
    tensor_outline(module, name_guarded_op);
    rewrite_module(module, legalize_inst, NULL);
    pass_trim_calls(module);
}
