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

/* The exchange that the loop repeats unchanged, as its only effect; or 0. */
static Value find_attempt(const Function *function, Value loop)
{
    Value attempt = 0;
    for (Value at = loop; at < ir_inst(function, loop)->imm; at++) {
        const Inst *inst = ir_inst(function, at);
        if (!changes_memory(inst))
            continue;
        if (attempt || inst->op != OP_atomic || ACCESS_HOW(inst->imm) < ATOMIC_EXCHANGE)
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
            bool is_joint = inst->op == OP_barrier
                                ? inst->imm != BARRIER_MEMORY
                                : ir_has(function, inner, SPARES_IDLE) && !changes_memory(inst);
            if (is_joint)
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
