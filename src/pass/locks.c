/* Lanes in lockstep wait at the end of a loop until all have left it. So the one that takes a spin lock would
 * never get to release it, while the others spin. Such a loop is therefore made to include what follows it,
 * up to the last thing that could be the release:
 *
 *     loop { block { block { the old body; exit to the outer block } what followed; exit the loop } }
 */
#include "pass/groups.h"

#include "ir/rewrite.h"

#include <sys/param.h>

static bool changes_memory(const Inst *inst)
{
    return inst->op == OP_write || inst->op == OP_atomic;
}

static bool is_exchange(const Module *module, const Inst *inst)
{
    (void)module;
    return inst->op == OP_atomic && ACCESS_HOW(inst->imm) >= ATOMIC_EXCHANGE;
}

/* Whether lanes must do it together. */
static bool is_joint(const Inst *inst)
{
    return inst->op == OP_barrier ? inst->imm != BARRIER_MEMORY
                                  : op_has(inst->op, SPARES_IDLE) && !changes_memory(inst);
}

static bool bounds_section(const Module *module, const Inst *inst)
{
    return is_exchange(module, inst) || is_joint(inst);
}

/* What the entry would cost with the chosen functions inlined; a double, since a call tree can be vast. */
static double cost_inlined(const Module *module, const bool *is_chosen, Arena *arena)
{
    double *costs = arena_array(arena, double, module->functions.count);
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        costs[i] = ir_cost(function, 0, function->insts.count);
        for (Value at = 0; at < function->insts.count; at++) {
            const Inst *inst = ir_inst(function, at);
            costs[i] += inst->op == OP_call && is_chosen[inst->imm] ? costs[inst->imm] : 0;
        }
    }
    return costs[module->functions.count - 1];
}

/* The loop with an exchange that ends a block, if nothing else exits the block and nothing exits just the
 * loop; or 0. */
static Value find_returning_loop(const Function *function, Value block)
{
    Value loop = block, at = block + 1;
    for (; !ir_has(function, at, CLOSES); at = ir_skip(function, at))
        loop = at;
    bool has_exchange = false;
    for (Value inner = block; ir_inst(function, loop)->op == OP_loop && inner < at; inner++) {
        const Inst *inst = ir_inst(function, inner);
        if (inst->op == OP_exit && inst->imm == (inner < loop ? block : loop))
            return 0;
        has_exchange |= inner > loop && is_exchange(NULL, inst);
    }
    return has_exchange ? loop : 0;
}

/* A `return` from a spin loop leaves the block that its function became, which would hide the code under the
 * lock from the loop. It becomes a `break`. */
static void unwrap_inst(Rewrite *r, Value block)
{
    Value loop = ir_inst(r->from, block)->op == OP_block ? find_returning_loop(r->from, block) : 0;
    if (!loop) {
        rewrite_copy(r, block);
        return;
    }
    for (Value at = block + 1; at <= loop; at = ir_skip(r->from, at)) {
        if (r->b->unreachable)
            return;
        if (at < loop)
            rewrite_inst(r, at);
    }
    Value end = ir_inst(r->from, block)->imm;
    uint32_t params = ir_inst(r->from, loop)->operand_count, results = ir_result_count(r->from, end);
    r->map[block] = r->map[loop] = ir_loop(r->b, rewrite_operands(r, loop, 0), params);
    rewrite_map_followers(r, loop, params, r->map[loop] + 1);
    Value closer = rewrite_arm(r, loop + 1);
    Value first = ir_end(r->b, rewrite_operands(r, closer, 0), ir_inst(r->from, closer)->operand_count,
                         follower_types(r->from, end, results, 0, r->arena), results);
    rewrite_map_followers(r, end, results, first);
}

void pass_inline_locks(Module *module, uint32_t budget)
{
    Arena arena = {0};
    if (module_functions_with(module, is_exchange, &arena)[module->functions.count - 1]) {
        const bool *is_chosen = module_functions_with(module, bounds_section, &arena);
        if (cost_inlined(module, is_chosen, &arena) <= budget)
            pass_inline_chosen(module, is_chosen);
        pass_simplify(module);
        rewrite_module(module, unwrap_inst, NULL);
    }
    arena_free(&arena);
}

/* The exchange that the loop repeats unchanged, as its only effect; or 0. */
static Value find_attempt(const Function *function, Value loop)
{
    Value attempt = 0;
    for (Value at = loop; at < ir_inst(function, loop)->imm; at++) {
        const Inst *inst = ir_inst(function, at);
        if (!changes_memory(inst))
            continue;
        if (attempt || !is_exchange(NULL, inst))
            return 0;
        for (uint32_t i = 0; i < inst->operand_count; i++) {
            Value operand = ir_operands(function, at)[i];
            if (operand > loop && ir_inst(function, operand)->op != OP_const)
                return 0;
        }
        attempt = at;
    }
    return attempt;
}

/* Where the code that a spin loop guards ends; 0 when there is none, or for any other instruction. That code
 * holds nothing that lanes must do together. */
static Value find_section_end(const Function *function, Value loop)
{
    Value attempt = ir_inst(function, loop)->op == OP_loop ? find_attempt(function, loop) : 0, end = 0;
    if (!attempt)
        return 0;
    uint32_t memory = ACCESS_MEMORY(ir_inst(function, attempt)->imm);
    for (Value at = ir_skip(function, loop); !ir_has(function, at, CLOSES); at = ir_skip(function, at)) {
        Value after = ir_skip(function, at);
        bool may_release = false;
        for (Value inner = at; inner < after; inner++) {
            const Inst *inst = ir_inst(function, inner);
            if (is_joint(inst))
                return end;
            may_release |=
                inst->op == OP_call || (changes_memory(inst) && ACCESS_MEMORY(inst->imm) == memory);
        }
        end = may_release ? after : end;
    }
    return end;
}

/* Rewrites the code from `first` to `end`, and leaves the loop with all the values that the rest can see. */
static void leave_after_section(Rewrite *r, Value label, Value first, Value end, Value **olds,
                                uint32_t *count)
{
    Value *values = arena_array(r->arena, Value, end - first);
    *olds = arena_array(r->arena, Value, end - first);
    for (Value at = first; at < end;
         at = ir_has(r->from, at, OPENS) ? ir_inst(r->from, at)->imm + 1 : at + 1) {
        if (!r->b->unreachable && ir_inst(r->from, at)->op != OP_result)
            rewrite_inst(r, at);
        if (ir_inst(r->from, at)->type == TYPE_V)
            continue;
        values[*count] = r->map[at];
        (*olds)[(*count)++] = at;
    }
    ir_exit(r->b, label, values, *count);
}

static void widen_loop(Rewrite *r, Value loop, Value section_end)
{
    Builder *b = r->b;
    Value end = ir_inst(r->from, loop)->imm, *olds;
    uint32_t params = ir_inst(r->from, loop)->operand_count, count = 0;
    Value label = ir_loop(b, rewrite_operands(r, loop, 0), params), again = ir_block(b);
    rewrite_map_followers(r, loop, params, label + 1);
    r->map[loop] = ir_block(b);
    rewrite_arm(r, loop + 1);
    ir_exit(b, again, rewrite_operands(r, end, 0), params);
    rewrite_end(r, end);
    leave_after_section(r, label, end + 1, section_end, &olds, &count);

    Value *next = arena_array(r->arena, Value, params);
    Value first = ir_end(b, NULL, 0, follower_types(r->from, loop, params, 0, r->arena), params);
    for (uint32_t i = 0; i < params; i++)
        next[i] = first + i;
    uint8_t *types = arena_array(r->arena, uint8_t, count);
    for (uint32_t i = 0; i < count; i++)
        types[i] = ir_inst(r->from, olds[i])->type;
    first = ir_end(b, next, params, types, count);
    for (uint32_t i = 0; i < count; i++) {
        const Inst *old = ir_inst(r->from, olds[i]);
        r->map[olds[i]] = old->op == OP_const ? ir_const(b, old->type, old->imm) : first + i;
    }
}

/* The pass's one value is the end of what has already been rewritten as part of a loop. */
static void widen_inst(Rewrite *r, Value at)
{
    Value *done = r->pass;
    if (at < *done)
        return;
    Value end = find_section_end(r->from, at);
    if (!end) {
        rewrite_copy(r, at);
        return;
    }
    /* A second lock may be taken inside the section and released after it. */
    for (Value later = ir_skip(r->from, at); later < end; later = ir_skip(r->from, later))
        end = MAX(end, find_section_end(r->from, later));
    widen_loop(r, at, end);
    *done = end;
}

void pass_widen_spin_loops(Module *module)
{
    for (uint32_t i = 0; i < module->functions.count; i++)
        rewrite_function(module, &module->functions.items[i], widen_inst, &(Value){0});
}
