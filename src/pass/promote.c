/* Turns variables in memory into values. In `x = 1.; if (c) x = 2.; use(x);` the stores and the load go,
 * and the `if` gains a result that is 2 from one arm and 1 from the other. That "promotes" x.
 *
 * Each scalar of a promoted variable is a "slot" with a current value. A region takes the slots written
 * inside it as extra results and, for a loop, parameters. That makes more of them than are needed;
 * pass_simplify removes the rest. But a slot that is stored and then read within one arm, as most temporaries
 * are, is of no concern to the regions around that arm. Otherwise each of a function's `return`s would hand
 * on every variable. */
#include "pass/pass.h"

#include "ir/emit.h"
#include "ir/regions.h"
#include "ir/rewrite.h"
#include "pass/rates.h"

enum { NO_SLOT = UINT32_MAX, MAX_THREADED_SCALARS = 64, MAX_PROMOTED_SCALARS = 4096 };

typedef LIST(uint32_t) SlotList;

typedef struct {
    SlotList used, written; /* the globals' slots that it takes and returns, with its callees' */
} Signature;

/* A store, and the rest of its arm. */
typedef struct {
    Value start, end;
    bool is_broken; /* this function uses the slot outside any lifetime, or clears it inside one */
} Lifetime;

typedef struct {
    Module *module;
    SelectLimits limits;
    Rates rates;
    Arena arena;
    Signature *signatures;
    uint32_t *first_slot; /* by variable */
    LIST(uint8_t) slot_types;
    LIST(uint32_t) slot_names;
    uint32_t global_slots; /* these come first */

    /* For the function being rewritten */
    const bool *is_varying;
    Value *current; /* 0 stands for zero */
    uint32_t *seen, sweep;
    SlotList *carried;    /* by opener */
    Lifetime *lifetimes;  /* by slot: the latest */
    Value *lifetime_from; /* by store or clear: the regions that open from here on carry its slots */
} Promotion;

/* The elements that an index can reach are `first`, `first + step`, ... A step of 0 means only `first`. */
typedef struct {
    uint32_t first, step;
} Reach;

static uint32_t common_divisor(uint32_t x, uint32_t y)
{
    return y ? common_divisor(y, x % y) : x;
}

/* An index is a sum of constants and of clamped numbers times constants, so no term is negative. */
static Reach reach_of(const Function *function, Value index)
{
    const Value *operands = ir_operands(function, index);
    uint32_t bits;
    if (ir_is_const(function, index, &bits))
        return (Reach){bits, 0};
    if (ir_inst(function, index)->op == OP_imul && ir_is_const(function, operands[1], &bits))
        return (Reach){0, bits};
    if (ir_inst(function, index)->op != OP_iadd)
        return (Reach){0, 1};
    Reach x = reach_of(function, operands[0]), y = reach_of(function, operands[1]);
    return (Reach){x.first + y.first, common_divisor(x.step, y.step)};
}

static Reach reach_of_access(const Function *function, Value at)
{
    return ir_inst(function, at)->op == OP_clear ? (Reach){0, 1}
                                                 : reach_of(function, ir_operands(function, at)[0]);
}

#define FOR_EACH_ELEMENT(element, reach, variable)                       \
    for (uint32_t element = (reach).first; (element) < (variable)->size; \
         (element) += (reach).step ? (reach).step : (variable)->size)

/* Choosing the variables */

static uint32_t select_limit(const Promotion *p, const bool *is_varying, Value index)
{
    return is_varying && is_varying[index] ? p->limits.with_varying_index : p->limits.with_uniform_index;
}

static const bool *varying_in(const Promotion *p, uint32_t function)
{
    return p->rates.functions ? p->rates.functions[function].is_varying : NULL;
}

typedef struct {
    bool is_used, is_indexed, is_small_enough, is_shared;
} Usage;

static void note_usage(const Promotion *p, uint32_t index, Usage *usage)
{
    const Function *function = p->module->functions.items[index];
    for (Value at = 0; at < function->insts.count; at++) {
        const Inst *inst = ir_inst(function, at);
        if (!op_has(inst->op, PRIVATE_MEMORY))
            continue;
        Usage *use = &usage[inst->imm];
        use->is_used = true;
        use->is_shared |= function != module_entry(p->module);
        if (inst->op == OP_clear || !reach_of_access(function, at).step)
            continue;
        use->is_indexed = true;
        use->is_small_enough |= p->module->variables.items[inst->imm].size <=
                                select_limit(p, varying_in(p, index), ir_operands(function, at)[0]);
    }
}

static void assign_slots(Promotion *p, const Usage *usage, bool globals)
{
    for (uint32_t i = 0; i < p->module->variables.count; i++) {
        const Variable *variable = &p->module->variables.items[i];
        if (!usage[i].is_used || variable->is_global != globals)
            continue;
        uint32_t limit = globals && usage[i].is_shared ? MAX_THREADED_SCALARS : MAX_PROMOTED_SCALARS;
        bool promotes = usage[i].is_indexed ? usage[i].is_small_enough : variable->size <= limit;
        p->first_slot[i] = promotes ? p->slot_types.count : NO_SLOT;
        for (uint32_t element = 0; promotes && element < variable->size; element++) {
            list_push(&p->arena, &p->slot_types, variable->types[element]);
            list_push(&p->arena, &p->slot_names, variable->first_name ? variable->first_name + element : 0);
        }
    }
}

static void add_slot(Promotion *p, SlotList *list, uint32_t slot, uint32_t below)
{
    if (slot >= below || p->seen[slot] == p->sweep)
        return;
    p->seen[slot] = p->sweep;
    list_push(&p->arena, list, slot);
}

static bool is_promoted_access(const Promotion *p, const Inst *inst)
{
    return op_has(inst->op, PRIVATE_MEMORY) && p->first_slot[inst->imm] != NO_SLOT;
}

static void find_lifetimes(Promotion *p, const Function *function, Arena *arena)
{
    const Value *ends = arm_ends(function, arena);
    p->lifetime_from = arena_array(arena, Value, function->insts.count);
    for (Value at = 0; at < function->insts.count; at++) {
        const Inst *inst = ir_inst(function, at);
        if (!is_promoted_access(p, inst) || p->first_slot[inst->imm] < p->global_slots)
            continue;
        Reach reach = reach_of_access(function, at);
        uint32_t is_on;
        bool overwrites = inst->op == OP_store && !reach.step &&
                          ir_is_const(function, ir_operands(function, at)[2], &is_on) && is_on;
        FOR_EACH_ELEMENT (element, reach, &p->module->variables.items[inst->imm]) {
            Lifetime *lifetime = &p->lifetimes[p->first_slot[inst->imm] + element];
            if (at > lifetime->end && overwrites)
                *lifetime = (Lifetime){at, ends[at], lifetime->is_broken};
            lifetime->is_broken |= (at > lifetime->end) != (inst->op == OP_clear);
            p->lifetime_from[at] = overwrites ? lifetime->start : inst->op == OP_clear ? at : 0;
        }
    }
}

/* The slots below a bound that the instructions in [first, last) write, or also those that they read. */
static SlotList slots_touched(Promotion *p, const Function *function, Value first, Value last, bool reads,
                              uint32_t below)
{
    SlotList list = {0};
    p->sweep++;
    for (Value at = first; at < last; at++) {
        const Inst *inst = ir_inst(function, at);
        if (inst->op == OP_call) {
            const SlotList *theirs =
                reads ? &p->signatures[inst->imm].used : &p->signatures[inst->imm].written;
            for (uint32_t i = 0; i < theirs->count; i++)
                add_slot(p, &list, theirs->items[i], below);
        } else if (is_promoted_access(p, inst) && (reads || inst->op != OP_load)) {
            Reach reach = reach_of_access(function, at);
            FOR_EACH_ELEMENT (element, reach, &p->module->variables.items[inst->imm]) {
                uint32_t slot = p->first_slot[inst->imm] + element;
                if (reads || p->lifetime_from[at] <= first || p->lifetimes[slot].is_broken)
                    add_slot(p, &list, slot, below);
            }
        }
    }
    return list;
}

/* Rewriting */

static Value slot_value(const Rewrite *r, uint32_t slot)
{
    const Promotion *p = r->pass;
    bool has_value = ir_is_visible(r->b, p->current[slot]);
    return has_value ? p->current[slot] : ir_const(r->b, p->slot_types.items[slot], 0);
}

/* An instruction's operands and then the slots' values. */
static Value *operands_and_slots(const Rewrite *r, Value at, SlotList slots, uint32_t *count)
{
    Value *values = rewrite_operands(r, at, slots.count);
    *count = ir_inst(r->from, at)->operand_count;
    for (uint32_t i = 0; i < slots.count; i++)
        values[(*count)++] = slot_value(r, slots.items[i]);
    return values;
}

static uint8_t *types_and_slots(const Rewrite *r, Value owner, uint32_t count, SlotList slots)
{
    const Promotion *p = r->pass;
    uint8_t *types = follower_types(r->from, owner, count, slots.count, r->arena);
    for (uint32_t i = 0; i < slots.count; i++)
        types[count + i] = p->slot_types.items[slots.items[i]];
    return types;
}

static void receive(Rewrite *r, Value owner, uint32_t count, Value first, SlotList slots)
{
    Promotion *p = r->pass;
    rewrite_map_followers(r, owner, count, first);
    for (uint32_t i = 0; i < slots.count; i++) {
        Value *current = &p->current[slots.items[i]];
        uint32_t name = p->slot_names.items[slots.items[i]];
        name = name ? name : ir_inst(r->b->function, *current)->name;
        *current = r->b->unreachable ? 0 : first + count + i;
        ir_name(r->b, *current, name);
    }
}

static void promote_region(Rewrite *r, Value at)
{
    Promotion *p = r->pass;
    Builder *b = r->b;
    const Inst *inst = ir_inst(r->from, at);
    SlotList slots = p->carried[at] = slots_touched(p, r->from, at, inst->imm, false, NO_SLOT);
    Value first = at + 1, *values;
    uint32_t count;
    if (inst->op == OP_if) {
        Value *before = arena_array(r->arena, Value, slots.count);
        for (uint32_t i = 0; i < slots.count; i++)
            before[i] = p->current[slots.items[i]];
        ir_if(b, rewrite_operand(r, at, 0));
        Value separator = rewrite_arm(r, first);
        values = operands_and_slots(r, separator, slots, &count);
        ir_else(b, values, count);
        for (uint32_t i = 0; i < slots.count; i++)
            p->current[slots.items[i]] = before[i];
        first = separator + 1;
    } else if (inst->op == OP_loop) {
        values = operands_and_slots(r, at, slots, &count);
        r->map[at] = ir_loop(b, values, count);
        receive(r, at, inst->operand_count, r->map[at] + 1, slots);
    } else {
        r->map[at] = ir_block(b);
    }
    Value end = rewrite_arm(r, first);
    uint32_t result_count = ir_result_count(r->from, end);
    values = operands_and_slots(r, end, slots, &count);
    first =
        ir_end(b, values, count, types_and_slots(r, end, result_count, slots), result_count + slots.count);
    receive(r, end, result_count, first, slots);
}

static void promote_call(Rewrite *r, Value at)
{
    const Promotion *p = r->pass;
    uint32_t callee = ir_inst(r->from, at)->imm, count, result_count = ir_result_count(r->from, at);
    Signature signature = p->signatures[callee];
    const Value *arguments = operands_and_slots(r, at, signature.used, &count);
    Value first = ir_emit_with_results(r->b, OP_call, callee, arguments, count,
                                       types_and_slots(r, at, result_count, signature.written),
                                       result_count + signature.written.count);
    receive(r, at, result_count, first, signature.written);
}

static void promote_load(Rewrite *r, Value at)
{
    const Promotion *p = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    const Variable *variable = &p->module->variables.items[inst->imm];
    Reach reach = reach_of_access(r->from, at);
    Value result = 0;
    FOR_EACH_ELEMENT (element, reach, variable) {
        if (variable->types[element] != inst->type)
            continue;
        Value value = variable->contents ? ir_const(r->b, inst->type, variable->contents[element])
                                         : slot_value(r, p->first_slot[inst->imm] + element);
        Value is_here = result ? ir_ieq(r->b, rewrite_operand(r, at, 0), ir_int(r->b, element)) : 0;
        result = result ? ir_select(r->b, is_here, value, result) : value;
    }
    r->map[at] = result;
}

static void promote_store(Rewrite *r, Value at)
{
    Promotion *p = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    const Variable *variable = &p->module->variables.items[inst->imm];
    Reach reach = reach_of_access(r->from, at);
    FOR_EACH_ELEMENT (element, reach, variable) {
        uint32_t slot = p->first_slot[inst->imm] + element;
        if (inst->op == OP_clear) {
            p->current[slot] = 0;
        } else if (variable->types[element] == ir_type(r->b, rewrite_operand(r, at, 1))) {
            Value is_here = ir_ieq(r->b, rewrite_operand(r, at, 0), ir_int(r->b, element));
            Value writes = ir_and(r->b, is_here, rewrite_operand(r, at, 2));
            p->current[slot] = ir_select(r->b, writes, rewrite_operand(r, at, 1), slot_value(r, slot));
        }
    }
}

static bool is_small_table(const Rewrite *r, Value at)
{
    const Promotion *p = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    return inst->op == OP_table && !p->limits.spares_tables &&
           p->module->variables.items[inst->imm].size <=
               select_limit(p, p->is_varying, ir_operands(r->from, at)[0]);
}

static void promote_inst(Rewrite *r, Value at)
{
    const Promotion *p = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    bool is_promoted = is_promoted_access(p, inst);
    bool is_decided = inst->op == OP_if && ir_inst(r->b->function, rewrite_operand(r, at, 0))->op == OP_const;
    uint32_t count;
    if ((is_promoted && inst->op == OP_load) || is_small_table(r, at)) {
        promote_load(r, at);
    } else if (is_promoted) {
        promote_store(r, at);
    } else if (ir_has(r->from, at, OPENS) && !is_decided) {
        promote_region(r, at);
    } else if (inst->op == OP_call) {
        promote_call(r, at);
    } else if (inst->op == OP_exit) {
        const Value *values = operands_and_slots(r, at, p->carried[inst->imm], &count);
        ir_exit(r->b, r->map[inst->imm], values, count);
    } else {
        rewrite_copy(r, at);
    }
}

static void promote_function(Promotion *p, uint32_t index)
{
    const Function *function = p->module->functions.items[index];
    Signature *signature = &p->signatures[index];
    Arena arena = {0};
    SlotList all = slots_touched(p, function, 0, function->insts.count, true, NO_SLOT);
    for (uint32_t i = 0; i < all.count; i++) {
        p->current[all.items[i]] = 0;
        p->lifetimes[all.items[i]] = (Lifetime){0};
    }
    find_lifetimes(p, function, &arena);
    if (function != module_entry(p->module)) {
        signature->used = slots_touched(p, function, 0, function->insts.count, true, p->global_slots);
        signature->written = slots_touched(p, function, 0, function->insts.count, false, p->global_slots);
    }
    Builder b;
    Rewrite r = rewrite_start(&b, function, promote_inst, p, &arena);
    p->is_varying = varying_in(p, index);
    p->carried = arena_array(&arena, SlotList, function->insts.count);
    p->carried[0] = signature->written;

    uint32_t count = ir_param_count(function, 0);
    builder_start(&b, p->module, function->name, types_and_slots(&r, 0, count, signature->used),
                  count + signature->used.count);
    receive(&r, 0, count, 1, signature->used);
    Value end = rewrite_arm(&r, 1);
    const Value *values = operands_and_slots(&r, end, signature->written, &count);
    count = ir_result_count(function, end);
    replace_function(&p->module->functions.items[index],
                     builder_finish(&b, values, types_and_slots(&r, end, count, signature->written),
                                    count + signature->written.count));
    arena_free(&arena);
}

void pass_promote(Module *module, SelectLimits limits)
{
    Promotion p = {.module = module, .limits = limits};
    if (limits.with_varying_index != limits.with_uniform_index)
        p.rates = rates_of(module, &p.arena);
    Usage *usage = arena_array(&p.arena, Usage, module->variables.count);
    for (uint32_t i = 0; i < module->functions.count; i++)
        note_usage(&p, i, usage);

    p.first_slot = arena_array(&p.arena, uint32_t, module->variables.count);
    assign_slots(&p, usage, true);
    p.global_slots = p.slot_types.count;
    assign_slots(&p, usage, false);
    p.current = arena_array(&p.arena, Value, p.slot_types.count);
    p.lifetimes = arena_array(&p.arena, Lifetime, p.slot_types.count);
    p.seen = arena_array(&p.arena, uint32_t, p.slot_types.count);
    p.signatures = arena_array(&p.arena, Signature, module->functions.count);
    for (uint32_t i = 0; i < module->functions.count; i++)
        promote_function(&p, i);
    arena_free(&p.arena);
}
