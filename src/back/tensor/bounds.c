/* A loop's bound is found by running what is constant in it. This step puts two common kinds of bound in that
 * form. It changes no value, unless the frame's number is negative. */
#include "back/tensor/steps.h"

#include "ir/emit.h"

#include <math.h>

enum { SEARCH_DEPTH = 6 };

/* A float may be a NaN only if neither end is finite. */
typedef struct {
    double low, high;
} Range;

static Range whole_range(Type type)
{
    return type == TYPE_F ? (Range){-INFINITY, INFINITY} : (Range){INT32_MIN, INT32_MAX};
}

static Range range_of(const Function *function, Value value, uint32_t depth)
{
    const Inst *inst = ir_inst(function, value);
    Range whole = whole_range(inst->type), range = whole;
    if (inst->op == OP_const) {
        double number = inst->type == TYPE_F ? (double)bits_float(inst->imm) : (int32_t)inst->imm;
        return isfinite(number) ? (Range){number, number} : whole;
    }
    if (!depth || !inst->operand_count)
        return whole;
    /* These are the last two operands, or the only one twice. */
    const Value *last = ir_operands(function, value) + inst->operand_count - 1;
    Range y = range_of(function, *last, depth - 1);
    Range x = inst->operand_count > 1 ? range_of(function, last[-1], depth - 1) : y;
    switch (inst->op) {
    case OP_smin:
    case OP_fmin: return (Range){fmin(x.low, y.low), fmin(x.high, y.high)};
    case OP_smax:
    case OP_fmax: return (Range){fmax(x.low, y.low), fmax(x.high, y.high)};
    case OP_select: return (Range){fmin(x.low, y.low), fmax(x.high, y.high)};
    case OP_iadd: range = (Range){x.low + y.low, x.high + y.high}; break;
    case OP_isub: range = (Range){x.low - y.high, x.high - y.low}; break;
    case OP_ftos: range = (Range){fmax(trunc(x.low), whole.low), trunc(x.high)}; break;
    case OP_srem: return y.low > 0 ? (Range){1 - y.high, y.high - 1} : whole;
    default: break;
    }
    return range.low >= whole.low && range.low <= range.high && range.high <= whole.high ? range : whole;
}

static bool is_counter(const Function *function, Value value)
{
    const Inst *inst = ir_inst(function, value);
    return inst->op == OP_param && ir_inst(function, inst->imm)->op == OP_loop;
}

/* `i < min(n, 8)` becomes `i < min(n, 8) && i < 8`. The second test folds away as the loop is unrolled. */
static void add_constant_test(Rewrite *r, Value at)
{
    const Value *from = ir_operands(r->from, at);
    uint32_t side = is_counter(r->from, from[0]); /* of the limit */
    if (!is_counter(r->from, from[!side]))
        return;
    Builder *b = r->b;
    Value x[] = {rewrite_operand(r, at, 0), rewrite_operand(r, at, 1)};
    Type type = ir_inst(r->from, from[side])->type;
    Range range = range_of(b->function, x[side], SEARCH_DEPTH);
    if (range.low == range.high || range.high == whole_range(type).high)
        return;
    x[side] = type == TYPE_F ? ir_float(b, (float)range.high) : ir_int(b, (uint32_t)(int32_t)range.high);
    Value tests[] = {r->map[at], ir_emit(b, ir_inst(r->from, at)->op, TYPE_B, 0, x, 2)};
    r->map[at] = ir_emit(b, side ? OP_and : OP_or, TYPE_B, 0, tests, 2);
}

static bool is_frame(const Rewrite *r, Value value)
{
    const Module *module = r->b->module;
    const bool *counts_frames = r->pass;
    uint32_t word;
    if (ir_inst(r->from, value)->op != OP_uniform ||
        !ir_is_const(r->from, ir_operands(r->from, value)[0], &word))
        return false;
    for (uint32_t i = 0; i < module->uniforms.count; i++)
        if (module->uniforms.items[i].offset == word && counts_frames[i])
            return true;
    return false;
}

/* Shaders write `min(iFrame, 0)` for a 0 that a GPU's compiler cannot see through. */
static bool is_hidden_zero(const Rewrite *r, Value at)
{
    const Value *x = ir_operands(r->from, at);
    uint32_t bits;
    for (uint32_t i = 0; i < 2; i++)
        if (ir_is_const(r->from, x[i], &bits) && !bits && is_frame(r, x[!i]))
            return true;
    return false;
}

static void reveal_inst(Rewrite *r, Value at)
{
    Op op = ir_inst(r->from, at)->op;
    if (op == OP_smin && is_hidden_zero(r, at))
        r->map[at] = ir_int(r->b, 0);
    else
        rewrite_copy(r, at);
    if (op == OP_slt || op == OP_flt || op == OP_fle)
        add_constant_test(r, at);
}

void tensor_reveal_bounds(Module *module, const bool *counts_frames)
{
    pass_make_values(module);
    rewrite_module(module, reveal_inst, (void *)counts_frames);
}
