/* In a work group of 64, the invocation is at most 63, so `2 * invocation + 1 < 128` is always true. The
 * bound comes from looking a few instructions back: a sum's is the sum of its operands', and so on. */
#include "ir/fold.h"

#include "ir/emit.h"

enum { RANGE_DEPTH = 9, INDEX_DEPTH = 12 };

static uint64_t smaller(uint64_t x, uint64_t y)
{
    return x < y ? x : y;
}

/* The largest unsigned value that any lane holds, including the idle ones that fill up a work group. */
static uint64_t largest(const Builder *b, Value value, int depth)
{
    const Inst *inst = ir_inst(b->function, value);
    const Value *x = ir_operands(b->function, value);
    if (inst->op == OP_const)
        return inst->imm;
    if (inst->op == OP_builtin && inst->imm == BUILTIN_INVOCATION)
        return (compute_invocations(&b->module->compute) - 1) | (MAX_SUBGROUP_SIZE - 1);
    if (inst->op == OP_read || inst->op == OP_fetch)
        return UINT32_MAX >> (32 - 8 * ACCESS_BYTES(inst->imm));
    if (inst->op == OP_tohalf)
        return UINT16_MAX;
    if (depth-- == 0 || inst->operand_count != 2 || inst->type != TYPE_I)
        return UINT32_MAX;
    uint32_t bits;
    bool by_constant = ir_is_const(b->function, x[1], &bits) && bits;
    switch (inst->op) {
    case OP_iadd: return smaller(largest(b, x[0], depth) + largest(b, x[1], depth), UINT32_MAX);
    case OP_imul: return smaller(largest(b, x[0], depth) * largest(b, x[1], depth), UINT32_MAX);
    case OP_iand:
    case OP_umin: return smaller(largest(b, x[0], depth), largest(b, x[1], depth));
    case OP_urem: return by_constant ? smaller(largest(b, x[0], depth), bits - 1) : UINT32_MAX;
    case OP_udiv: return by_constant ? largest(b, x[0], depth) / bits : UINT32_MAX;
    case OP_ushr: return by_constant ? largest(b, x[0], depth) >> (bits & 31) : UINT32_MAX;
    case OP_shl:
        return by_constant ? smaller(largest(b, x[0], depth) << (bits & 31), UINT32_MAX) : UINT32_MAX;
    default: return UINT32_MAX;
    }
}

Value ir_fold_by_range(Builder *b, Op op, Value x, Value y)
{
    uint32_t bits;
    bool applies = op == OP_ult || op == OP_urem || op == OP_udiv || op == OP_iand || op == OP_sdiv ||
                   op == OP_srem || op == OP_sshr;
    if (!applies || !ir_is_const(b->function, y, &bits))
        return 0;
    uint64_t most = largest(b, x, RANGE_DEPTH);
    bool are_positive = most <= INT32_MAX && (int32_t)bits > 0;
    switch (op) {
    case OP_ult: return most < bits ? ir_bool(b, true) : 0;
    case OP_urem: return most < bits ? x : bits == 1 ? ir_int(b, 0) : 0;
    case OP_udiv: return most < bits ? ir_int(b, 0) : 0;
    case OP_iand: return most <= bits && !(bits & (bits + 1)) ? x : 0;
    case OP_sdiv: return are_positive ? ir_op2(b, OP_udiv, x, y) : 0;
    case OP_srem: return are_positive ? ir_op2(b, OP_urem, x, y) : 0;
    default: return are_positive ? ir_ushr(b, x, y) : 0;
    }
}

/* Indices of uniforms */

typedef struct {
    uint64_t low, high;
} Bounds;

/* An index is a sum of constants and of clamped numbers times constants, so no term is negative. */
static Bounds bounds_of(const Function *function, Value index, int depth)
{
    const Inst *inst = ir_inst(function, index);
    if (inst->op == OP_const)
        return (Bounds){inst->imm, inst->imm};
    if (!depth || (inst->op != OP_iadd && inst->op != OP_imul && inst->op != OP_smin && inst->op != OP_umin))
        return (Bounds){0, UINT32_MAX};
    Bounds x = bounds_of(function, ir_operands(function, index)[0], depth - 1);
    Bounds y = bounds_of(function, ir_operands(function, index)[1], depth - 1);
    Bounds both = inst->op == OP_iadd   ? (Bounds){x.low + y.low, x.high + y.high}
                  : inst->op == OP_imul ? (Bounds){x.low * y.low, x.high * y.high}
                                        : (Bounds){0, smaller(x.high, y.high)};
    return both.high > UINT32_MAX ? (Bounds){0, UINT32_MAX} : both;
}

WordRange ir_uniform_words(const Module *module, const Function *function, Value index)
{
    Bounds bounds = bounds_of(function, index, INDEX_DEPTH);
    return (WordRange){(uint32_t)bounds.low,
                       (uint32_t)smaller(bounds.high + 1, module->uniform_defaults.count)};
}
