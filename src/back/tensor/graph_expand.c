/* Rewrites the ops that ONNX or its runtime lacks, or defines otherwise, as ops that it has. */
#include "back/tensor/dataflow.h"

#include "ir/emit.h"
#include "ir/fold.h"
#include "ir/rewrite.h"

#include <math.h>

/* Min and Max pass a NaN on, where a shader's drop it. */
static Value choose_number(Builder *b, Op op, Value x, Value y)
{
    if (ir_is_never_nan(b->function, x) && ir_is_never_nan(b->function, y))
        return 0;
    if (ir_is_never_nan(b->function, x))
        return choose_number(b, op, y, x);
    Value takes_x = op == OP_fmin ? ir_flt(b, x, y) : ir_flt(b, y, x);
    if (!ir_is_never_nan(b->function, y))
        takes_x = ir_or(b, takes_x, ir_not(b, ir_feq(b, y, y)));
    return ir_select(b, takes_x, x, y);
}

static Value arc_tangent(Builder *b, Value y, Value x)
{
    Value rise = ir_fabs(b, y), run = ir_fabs(b, x), zero = ir_float(b, 0);
    Value if_equal = ir_select(b, ir_feq(b, rise, zero), zero, ir_float(b, 1));
    Value angle = ir_op1(b, OP_atan, ir_select(b, ir_feq(b, rise, run), if_equal, ir_fdiv(b, rise, run)));
    return ir_flip_sign(
        b, ir_select(b, ir_flt(b, x, zero), ir_fsub(b, ir_float(b, (float)M_PI), angle), angle), y);
}

static Value unless_negative(Builder *b, Value x, Value result)
{
    return ir_is_never_negative(b->function, x)
               ? result
               : ir_select(b, ir_flt(b, x, ir_float(b, 0)), ir_float(b, NAN), result);
}

static Value expansion(Builder *b, const Inst *inst, const Value *x)
{
    uint32_t bits;
    Value value;
    switch (inst->op) {
    case OP_fmin:
    case OP_fmax: return choose_number(b, inst->op, x[0], x[1]);
    case OP_fract: return ir_fsub(b, x[0], ir_floor(b, x[0]));
    case OP_trunc:
        return ir_select(b, ir_flt(b, x[0], ir_float(b, 0)), ir_op1(b, OP_ceil, x[0]), ir_floor(b, x[0]));
    case OP_atan2: return arc_tangent(b, x[0], x[1]);
    case OP_exp2: return ir_op2(b, OP_pow, ir_float(b, 2), x[0]);
    case OP_pow:
        value = ir_op2(b, OP_pow, x[0], x[1]);
        /* Pow already refuses a negative base with a fraction. */
        return ir_is_const(b->function, x[1], &bits) && bits_float(bits) != floorf(bits_float(bits))
                   ? value
                   : unless_negative(b, x[0], value);
    case OP_shl: return ir_imul(b, x[0], ir_shl(b, ir_int(b, 1), x[1]));
    case OP_sshr: /* BitShift is unsigned, so a negative number is complemented on the way */
        value = ir_slt(b, x[0], ir_int(b, 0));
        return ir_select(
            b, value,
            ir_isub(b, ir_int(b, UINT32_MAX), ir_ushr(b, ir_isub(b, ir_int(b, UINT32_MAX), x[0]), x[1])),
            ir_ushr(b, x[0], x[1]));
    case OP_select: /* ONNX Runtime has no Where for bools */
        return inst->type == TYPE_B ? ir_or(b, ir_and(b, x[0], x[1]), ir_and(b, ir_not(b, x[0]), x[2])) : 0;
    case OP_ddx:
    case OP_ddy:
        if (!(inst->imm & DERIVATIVE_FINITE))
            return 0;
        value = ir_emit(b, inst->op, TYPE_F, inst->imm & DERIVATIVE_COARSE, x, 1);
        return ir_select(b, ir_flt(b, ir_fabs(b, value), ir_float(b, INFINITY)), value, ir_float(b, 0));
    default: return 0;
    }
}

static void expand_inst(Rewrite *r, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    if (ir_has(r->from, at, PURE | READS_LANES)) {
        Value operands[3] = {0};
        for (uint32_t i = 0; i < inst->operand_count; i++)
            operands[i] = rewrite_operand(r, at, i);
        r->map[at] = expansion(r->b, inst, operands);
    }
    if (!r->map[at])
        rewrite_copy(r, at);
}

void tensor_graph_expand(Module *module)
{
    rewrite_module(module, expand_inst, NULL);
}
