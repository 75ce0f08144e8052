/* Small lowerings for compute kernels on a CPU, which has vector registers and no work groups. */
#include "pass/groups.h"

#include "ir/elements.h"
#include "ir/emit.h"
#include "ir/rewrite.h"

static void lower_half(Rewrite *r, Value at)
{
    Op op = ir_inst(r->from, at)->op;
    if (op == OP_tohalf || op == OP_fromhalf)
        r->map[at] = (op == OP_tohalf ? ir_to_half : ir_from_half)(r->b, rewrite_operand(r, at, 0));
    else
        rewrite_copy(r, at);
}

void pass_lower_halves(Module *module)
{
    rewrite_module(module, lower_half, NULL);
}

static bool is_group_barrier(const Module *module, const Inst *inst)
{
    (void)module;
    return inst->op == OP_barrier && inst->imm == BARRIER_GROUP;
}

void pass_inline_barriers(Module *module)
{
    Arena arena = {0};
    pass_inline_chosen(module, module_functions_with(module, is_group_barrier, &arena));
    arena_free(&arena);
}

void pass_guard_group(Module *module, uint32_t lanes)
{
    uint32_t invocations = compute_invocations(&module->compute);
    if (invocations % lanes == 0)
        return;
    Arena arena = {0};
    Builder b;
    Rewrite r = rewrite_start_function(&b, module, module_entry(module), rewrite_copy, NULL, &arena);
    Value index = ir_emit(&b, OP_builtin, TYPE_I, BUILTIN_INVOCATION, NULL, 0);
    ir_if(&b, ir_ult(&b, index, ir_int(&b, invocations)));
    rewrite_arm(&r, 1);
    ir_close(&b);
    replace_entry(module, builder_finish(&b, NULL, NULL, 0));
    arena_free(&arena);
}

static Value shuffle(Builder *b, ShuffleKind kind, Value x, uint32_t distance)
{
    Value lane = ir_int(b, distance);
    return ir_emit(b, OP_shuffle, ir_type(b, x), kind, (Value[]){x, lane, ir_bool(b, true)}, 3);
}

/* What the lane `distance` below holds, or `identity` where there is none. */
static Value from_below(Builder *b, Value x, uint32_t distance, Value identity)
{
    Value index = ir_emit(b, OP_builtin, TYPE_I, BUILTIN_INVOCATION, NULL, 0);
    Value lane = ir_iand(b, index, ir_int(b, b->module->compute.subgroup_size - 1));
    Value is_first = ir_ult(b, lane, ir_int(b, distance));
    return ir_select(b, is_first, identity, shuffle(b, SHUFFLE_UP, x, distance));
}

/* A butterfly, or the scan of Hillis and Steele. The interpreter combines in the same order. */
static void lower_reduction(Rewrite *r, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    if (inst->op != OP_reduce) {
        rewrite_copy(r, at);
        return;
    }
    Builder *b = r->b;
    Op op = REDUCE_OP(inst->imm);
    ReduceKind kind = REDUCE_KIND(inst->imm);
    Value identity = ir_const(b, inst->type, ir_identity(op));
    Value x = ir_select(b, rewrite_operand(r, at, 1), rewrite_operand(r, at, 0), identity);
    for (uint32_t distance = 1; distance < REDUCE_CLUSTER(inst->imm); distance *= 2)
        x = ir_op2(b, op, x,
                   kind == REDUCE_TOTAL ? shuffle(b, SHUFFLE_XOR, x, distance)
                                        : from_below(b, x, distance, identity));
    r->map[at] = kind == REDUCE_EXCLUSIVE ? from_below(b, x, 1, identity) : x;
}

void pass_lower_reductions(Module *module)
{
    rewrite_module(module, lower_reduction, NULL);
}
