/* Subgroup operations in terms of two that most GPUs have: a ballot, and a "shuffle", which reads another
 * lane's value. To total eight lanes, each adds the value of the lane whose number differs in bit 0, then
 * in bit 1, then in bit 2, and all end with the sum. Where a branch leaves some lanes idle, each active
 * one follows a link to the active lane below it instead. A GPU that cannot shuffle goes through local
 * memory. */
#include "back/gpu/groups.h"

#include "base/prefix.h"
#include "ir/elements.h"

typedef struct {
    const FunctionRates *rates;
    uint32_t wave;
    uint32_t originals; /* the lanes that are not copies */
} Subgroups;

bool is_converged(const Module *module, const FunctionRates *rates, Value at)
{
    for (; at; at = rates->regions.parent[at])
        if (rates->is_masked[rates->regions.parent[at]])
            return false;
    return compute_invocations(&module->compute) % module->compute.subgroup_size == 0;
}

static Value own_lane(Builder *b, const Subgroups *s)
{
    return emit_with_constant(b, OP_iand, emit_invocation(b), s->originals - 1);
}

static Value ballot(Builder *b, const Subgroups *s, Value vote, uint32_t word)
{
    if (32 * word >= s->originals)
        return ir_int(b, 0);
    Value bits = ir_emit(b, OP_ballot, TYPE_I, word, &vote, 1);
    return s->originals < 32 ? emit_with_constant(b, OP_iand, bits, (1U << s->originals) - 1) : bits;
}

static Value shuffle(Builder *b, const Subgroups *s, ShuffleKind kind, Value x, Value operand)
{
    Value lane = own_lane(b, s);
    Op op = kind == SHUFFLE_XOR ? OP_ixor : kind == SHUFFLE_UP ? OP_isub : OP_iadd;
    Value source = kind == SHUFFLE_INDEX ? operand : ir_op2(b, op, lane, operand);
    uint32_t known;
    if (kind == SHUFFLE_XOR && ir_is_const(b->function, operand, &known) && known < s->wave)
        return emit_shuffle(b, x, source);
    return emit_shuffle(b, x, ir_select(b, emit_with_constant(b, OP_ult, source, s->wave), source, lane));
}

/* With every lane present: a butterfly, or the scan of Hillis and Steele. */
static Value reduce_all(Builder *b, const Subgroups *s, uint32_t imm, Value x, Value identity)
{
    bool is_scan = REDUCE_KIND(imm) != REDUCE_TOTAL;
    Value lane = own_lane(b, s);
    for (uint32_t distance = 1; distance < REDUCE_CLUSTER(imm); distance *= 2) {
        Value other = shuffle(b, s, is_scan ? SHUFFLE_UP : SHUFFLE_XOR, x, ir_int(b, distance));
        Value sum = ir_op2(b, REDUCE_OP(imm), x, other);
        x = is_scan ? ir_select(b, emit_with_constant(b, OP_ult, lane, distance), x, sum) : sum;
    }
    if (REDUCE_KIND(imm) != REDUCE_EXCLUSIVE)
        return x;
    Value below = shuffle(b, s, SHUFFLE_UP, x, ir_int(b, 1));
    return ir_select(b, emit_with_constant(b, OP_ieq, lane, 0), identity, below);
}

/* Negative when there is none. Clearing the bit under each keeps the conversion from rounding up. */
static Value highest_active_below(Builder *b, const Subgroups *s, Value limit)
{
    Value highest = ir_int(b, UINT32_MAX);
    for (uint32_t word = 0; 32 * word < s->originals; word++) {
        Value count = emit_with_constant(b, OP_smax, emit_with_constant(b, OP_isub, limit, 32 * word), 0);
        Value beyond = ir_shl(b, ir_int(b, UINT32_MAX), count), bits = ballot(b, s, ir_bool(b, true), word);
        Value dropped = ir_iand(b, bits, beyond);
        bits = ir_select(b, emit_with_constant(b, OP_ult, count, 32), ir_ixor(b, bits, dropped), bits);
        bits = ir_ixor(b, bits, ir_iand(b, bits, emit_with_constant(b, OP_ushr, bits, 1)));
        Value exponent = emit_with_constant(b, OP_ushr, ir_asint(b, ir_utof(b, bits)), 23);
        highest = ir_smax(b, highest, emit_with_constant(b, OP_iadd, exponent, 32 * word - 127));
    }
    return highest;
}

/* An idle lane cannot be read, so the active ones form a list, which is scanned by Wyllie's pointer jumping.
 */
static Value reduce_active(Builder *b, const Subgroups *s, uint32_t imm, Value x, Value identity)
{
    uint32_t cluster = REDUCE_CLUSTER(imm);
    Value lane = own_lane(b, s), start = emit_with_constant(b, OP_iand, lane, ~(cluster - 1));
    Value previous = highest_active_below(b, s, lane), is_first = ir_slt(b, previous, start);
    Value link = ir_select(b, is_first, ir_int(b, UINT32_MAX), previous);
    for (uint32_t covered = 1; covered < cluster && covered < s->originals; covered *= 2) {
        Value is_done = emit_with_constant(b, OP_slt, link, 0), source = ir_select(b, is_done, lane, link);
        x = ir_select(b, is_done, x, ir_op2(b, REDUCE_OP(imm), emit_shuffle(b, x, source), x));
        link = emit_shuffle(b, link, source);
    }
    if (REDUCE_KIND(imm) == REDUCE_TOTAL)
        return emit_shuffle(b, x, highest_active_below(b, s, emit_with_constant(b, OP_iadd, start, cluster)));
    if (REDUCE_KIND(imm) == REDUCE_INCLUSIVE)
        return x;
    return ir_select(b, is_first, identity, emit_shuffle(b, x, ir_select(b, is_first, lane, previous)));
}

static Value atomic_of_originals(Rewrite *r, const Subgroups *s, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    Value *operands = rewrite_operands(r, at, 0), *condition = &operands[inst->operand_count - 1];
    *condition =
        ir_and(r->b, *condition, emit_with_constant(r->b, OP_ult, emit_invocation(r->b), s->originals));
    Value old = ir_emit(r->b, OP_atomic, inst->type, inst->imm, operands, inst->operand_count);
    return emit_shuffle(r->b, old, own_lane(r->b, s));
}

static void lower_subgroup(Rewrite *r, Value at)
{
    const Subgroups *s = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    Builder *b = r->b;
    bool has_copies = s->originals < s->wave;
    if (inst->op == OP_ballot)
        r->map[at] = ballot(b, s, rewrite_operand(r, at, 0), inst->imm);
    else if (inst->op == OP_shuffle)
        r->map[at] = shuffle(b, s, inst->imm, rewrite_operand(r, at, 0), rewrite_operand(r, at, 1));
    else if (inst->op == OP_reduce)
        r->map[at] = (is_converged(b->module, s->rates, at) ? reduce_all : reduce_active)(
            b, s, inst->imm, rewrite_operand(r, at, 0),
            ir_const(b, inst->type, ir_identity(REDUCE_OP(inst->imm))));
    else if (has_copies && inst->op == OP_builtin && inst->imm == BUILTIN_INVOCATION)
        r->map[at] = own_lane(b, s);
    else if (has_copies && inst->op == OP_atomic)
        r->map[at] = atomic_of_originals(r, s, at);
    else
        rewrite_copy(r, at);
}

void lower_subgroups(Module *module, bool fills_wave)
{
    Compute *compute = &module->compute;
    Arena arena = {0};
    uint32_t wave = compute->subgroup_size;
    Subgroups s = {&rates_of(module, &arena).functions[0], wave, fills_wave ? compute->matrix_lanes : wave};
    rewrite_module(module, lower_subgroup, &s);
    if (s.originals < wave)
        memcpy(compute->group_size, (uint32_t[]){wave, 1, 1}, sizeof compute->group_size);
    arena_free(&arena);
}

/* Through local memory, in which each lane has a word */

static void settle(Builder *b)
{
    ir_emit(b, OP_barrier, TYPE_V, BARRIER_SUBGROUP, NULL, 0);
}

static void lower_exchange(Rewrite *r, Value at)
{
    const GpuTarget *target = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    if ((inst->op != OP_shuffle || inst->imm != SHUFFLE_INDEX) &&
        (inst->op != OP_ballot || target->architecture != GPU_R600)) {
        rewrite_copy(r, at);
        return;
    }
    Builder *b = r->b;
    uint32_t memory = b->module->compute.memories.count - 1;
    b->module->compute.memories.items[memory].is_used = true;
    Numeric number = inst->type == TYPE_F ? NUMERIC_F32 : inst->type == TYPE_B ? NUMERIC_BOOL : NUMERIC_U32;
    Value index = emit_invocation(b),
          source = emit_with_constant(b, OP_iand, index, ~(b->module->compute.subgroup_size - 1));
    Value x = rewrite_operand(r, at, 0), yes = ir_bool(b, true), zero = ir_int(b, 0);
    if (inst->op == OP_shuffle) {
        ir_write_element(b, memory, number, emit_with_constant(b, OP_imul, index, 4), yes, x);
        source = ir_ior(b, source, rewrite_operand(r, at, 1));
    } else {
        Value address = emit_with_constant(b, OP_imul, source, 4);
        Value half = emit_with_constant(b, OP_iand, index, 32), bit = ir_shl(b, ir_int(b, 1), index);
        bit = ir_select(b, ir_and(b, x, emit_with_constant(b, OP_ieq, half, 32 * inst->imm)), bit, zero);
        ir_write_element(b, memory, number, address, yes, zero);
        ir_emit(b, OP_atomic, TYPE_I, ACCESS_IMM(memory, 4, OP_ior), (Value[]){address, bit, zero, yes}, 4);
    }
    settle(b);
    r->map[at] = ir_read_element(b, memory, number, emit_with_constant(b, OP_imul, source, 4), yes, false);
    settle(b);
}

/* GCN gained ds_bpermute with its third generation. In RDNA's wave64 it stays within each half. */
static bool has_shuffle(const GpuTarget *target)
{
    static const char early[] = " tahiti pitcairn verde oland hainan bonaire kabini kaveri hawaii mullins ";
    const char *processor = target->processor;
    if (!processor || target->architecture != GPU_AMDGCN)
        return target->architecture != GPU_R600;
    if (!starts_with(processor, "gfx"))
        return !strstr(early, processor);
    return processor[3] == '1' ? target->wave == 32 : processor[3] >= '8';
}

void lower_exchanges(Module *module, const GpuTarget *target)
{
    if (has_shuffle(target))
        return;
    uint32_t wave = module->compute.subgroup_size,
             waves = (compute_invocations(&module->compute) + wave - 1) / wave;
    Memory exchange = {
        "lanes", "", MEMORY_SHARED, .size = 4 * waves * wave, .is_writable = true, .is_internal = true};
    list_push(&module->arena, &module->compute.memories, exchange);
    rewrite_module(module, lower_exchange, (void *)target);
}
