/* Replaces a loop by a copy of its body for each trip: `for (i = 0; i < 2; i++) s += a[i];` "unrolls" to
 * `s += a[0]; s += a[1];`. It pays when the counter then folds: array indices become constants, and
 * whatever depends only on the counter and on uniforms moves to the per-frame setup. */
#include "pass/pass.h"

#include "ir/rewrite.h"
#include "pass/rates.h"

#include <assert.h>
#include <sys/param.h>

/* The share of a loop's cost that must fold away for it to be rewarding. */
enum { REWARDING_SHARE = 5 };

static bool is_rewarding(const Function *function, const bool *is_varying, Value loop, uint32_t cost)
{
    Arena arena = {0};
    Value end = ir_inst(function, loop)->imm;
    bool *counts = arena_array(&arena, bool, end - loop), indexes = false;
    uint32_t folded = 0;
    for (Value at = loop + 1; at < end; at++) {
        const Inst *inst = ir_inst(function, at);
        for (uint32_t i = 0; i < inst->operand_count; i++) {
            Value operand = ir_operands(function, at)[i];
            bool is_counted = operand > loop && counts[operand - loop];
            counts[at - loop] |= is_counted;
            indexes |= is_counted && i == 0 && op_has(inst->op, PRIVATE_MEMORY);
        }
        counts[at - loop] =
            !is_varying[at] && (counts[at - loop] || (inst->op == OP_param && inst->imm == loop));
        folded += counts[at - loop] && inst->type != TYPE_V ? ir_ops[inst->op].cost : 0;
    }
    arena_free(&arena);
    return indexes || folded * REWARDING_SHARE >= cost + 16;
}

static bool is_pure_over(const Function *function, Value at, const bool *is_chosen)
{
    bool holds = ir_has(function, at, PURE);
    for (uint32_t i = 0; holds && i < ir_inst(function, at)->operand_count; i++)
        holds = is_chosen[ir_operands(function, at)[i]];
    return holds;
}

/* The cost of one copy, less what will fold or move to the setup. `is_per_frame` knows what precedes the
 * loop. */
static uint32_t lasting_cost(const Function *function, const bool *is_varying, bool *is_per_frame, Value loop)
{
    Value end = ir_inst(function, loop)->imm, body = loop + 1 + ir_param_count(function, loop);
    uint32_t cost = 1;
    bool stays = false;
    for (Value at = loop + 1; at < end; at++) {
        is_per_frame[at] = at < body
                               ? !is_varying[at] && is_per_frame[ir_operands(function, loop)[at - loop - 1]]
                               : is_pure_over(function, at, is_per_frame);
        cost += is_per_frame[at] ? 0 : ir_ops[ir_inst(function, at)->op].cost;
        stays |= is_varying[at] || ir_has(function, at, PRIVATE_MEMORY);
    }
    memset(is_per_frame + loop, false, end - loop);
    return stays ? cost : UINT32_MAX; /* a loop that can move whole gains nothing */
}

/* How many copies of the body to make, or 0. */
static uint32_t choose_copies(const Function *function, const bool *is_varying, bool *is_per_frame,
                              Value loop, UnrollLimits *limits)
{
    uint32_t cost = ir_cost(function, loop, ir_inst(function, loop)->imm);
    uint32_t limit =
        is_rewarding(function, is_varying, loop, cost) ? limits->rewarding_loop : limits->any_loop;
    limit = MIN(limit, limits->total_growth);
    uint32_t lasting = lasting_cost(function, is_varying, is_per_frame, loop), most = limit / cost;
    uint32_t most_hoisted = MIN(limit / lasting, limits->setup_growth / cost);
    /* The last start of the body usually gets no further than the test. */
    uint32_t allowed = most > most_hoisted ? most : most_hoisted;
    uint32_t starts = loop_trip_bound(function, loop, allowed ? allowed + 1 : 2),
             added = starts > 2 ? starts - 2 : 0;
    bool needs_setup = added && starts - 1 > most;
    limits->total_growth -= added * (needs_setup ? lasting : cost);
    limits->setup_growth -= needs_setup ? added * cost : 0;
    return starts;
}

typedef struct {
    const uint32_t *copies;
    const bool *is_cut_short; /* may be NULL */
    Value forced_exit;        /* while the copy that must take it is being made */
} Unroller;

static void force_exit(Rewrite *r, Value exit)
{
    /* A lane that a `continue` took past the exit has no values for it. */
    Value end = ir_inst(r->from, ir_inst(r->from, exit)->imm)->imm;
    uint32_t count = ir_inst(r->from, exit)->operand_count;
    Value *values = rewrite_operands(r, exit, 0);
    for (uint32_t i = 0; i < count; i++)
        if (!ir_is_visible(r->b, values[i]))
            values[i] = ir_const(r->b, ir_inst(r->from, end + 1 + i)->type, 0);
    ir_exit(r->b, r->map[ir_inst(r->from, exit)->imm], values, count);
}

static void unroll_loop(Rewrite *r, Value at)
{
    Unroller *unroller = r->pass;
    bool is_cut_short = unroller->is_cut_short && unroller->is_cut_short[at];
    Value outer_exit = unroller->forced_exit, exit = is_cut_short ? loop_next_exit(r->from, at, at) : 0;
    const Value *params = rewrite_operands(r, at, 0);
    r->map[at] = ir_block(r->b);
    for (uint32_t left = unroller->copies[at]; left > 0 && !r->b->unreachable; left--) {
        if (exit && left == 1)
            unroller->forced_exit = exit;
        memcpy(r->map + at + 1, params, ir_inst(r->from, at)->operand_count * sizeof *params);
        params = rewrite_operands(r, rewrite_arm(r, at + 1), 0);
    }
    if (exit && !r->b->unreachable)
        force_exit(r, exit);
    unroller->forced_exit = outer_exit;
    assert(r->b->unreachable);
    rewrite_end(r, ir_inst(r->from, at)->imm);
}

static void unroll_inst(Rewrite *r, Value at)
{
    const Unroller *unroller = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    Value exit = unroller->forced_exit;
    if (unroller->copies[at]) {
        unroll_loop(r, at);
    } else if (inst->op == OP_if && at < exit && exit < inst->imm) {
        Value separator = ir_else_of(r->from, at);
        rewrite_forward_results(r, rewrite_arm(r, exit < separator ? at + 1 : separator + 1));
    } else {
        rewrite_copy(r, at);
    }
}

void pass_unroll_chosen(Module *module, Function **slot, const uint32_t *copies, const bool *is_cut_short)
{
    rewrite_function(module, slot, unroll_inst, &(Unroller){copies, is_cut_short, 0});
}

bool pass_unroll(Module *module, UnrollLimits *limits)
{
    Arena arena = {0};
    Rates rates = rates_of(module, &arena);
    bool found = false;
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        uint32_t *copies = arena_array(&arena, uint32_t, function->insts.count);
        bool *is_per_frame = arena_array(&arena, bool, function->insts.count);
        Value last_chosen = 0;
        for (Value at = 0; at < function->insts.count; at++) {
            is_per_frame[at] = is_pure_over(function, at, is_per_frame);
            Value loop = ir_inst(function, at)->imm;
            if (ir_inst(function, at)->op != OP_end || ir_inst(function, loop)->op != OP_loop ||
                last_chosen > loop)
                continue;
            copies[loop] = choose_copies(function, rates.functions[i].is_varying, is_per_frame, loop, limits);
            last_chosen = copies[loop] ? loop : last_chosen;
        }
        if (last_chosen)
            pass_unroll_chosen(module, &module->functions.items[i], copies, NULL);
        found |= last_chosen != 0;
    }
    arena_free(&arena);
    return found;
}
