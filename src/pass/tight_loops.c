/* Reshapes loops as a graphics driver does. A trip of a short loop spends much of its time on the test and
 * the branch, so widening gives each test several copies of the body, turning the first of these into the
 * second:
 *
 *     for (i = 0; i < 100; i++) s += a[i];
 *     do { s += a[i]; s += a[i + 1]; i += 2; } while (i < 100);
 *
 * That needs a count that is known here. Rotating needs none: it only moves a loop's test from the top to the
 * bottom, and leaves one copy of the test in front for a loop that makes no trip. */
#include "pass/pass.h"

#include "ir/emit.h"
#include "ir/regions.h"
#include "ir/rewrite.h"

enum { TIGHT_LOOP_COST = 128, WIDENED_COST = 768, MAX_TIGHT_TRIPS = 1 << 20 };

/* The loop's one region, if that is a comparison which only exits; otherwise 0. */
static Value only_test(const Function *function, Value loop)
{
    Value test = 0;
    for (Value at = loop + 1; at < ir_inst(function, loop)->imm; at = ir_skip(function, at)) {
        if (!ir_has(function, at, OPENS))
            continue;
        if (test || ir_inst(function, at)->op != OP_if || ir_skip(function, at) != at + 4)
            return 0;
        test = at;
    }
    Value condition = test ? ir_operands(function, test)[0] : 0;
    if (ir_inst(function, condition)->op == OP_not)
        condition = ir_operands(function, condition)[0];
    return ir_has(function, condition, COMPARES) ? test : 0;
}

/* A divisor of the trips if one is nearly as large as what fits, since that leaves no trips over. */
static uint32_t choose_copies(uint32_t trips, uint32_t cost)
{
    uint32_t most = trips < WIDENED_COST / cost ? trips : WIDENED_COST / cost, divisor = most;
    while (trips % divisor)
        divisor--;
    return 2 * divisor >= most ? divisor : most;
}

static void copy_body(Rewrite *r, Value loop, Value omitted)
{
    const Inst *inst = ir_inst(r->from, loop);
    for (Value body = loop + 1 + inst->operand_count; body < inst->imm; body = ir_skip(r->from, body))
        if (body != omitted)
            rewrite_inst(r, body);
}

static void copy_test(Rewrite *r, Value loop, Value test)
{
    for (Value at = loop + 1 + ir_inst(r->from, loop)->operand_count; at <= test; at++)
        rewrite_inst(r, at);
}

/* Gives the loop's parameters the operands of `from`, which is the loop or its end. */
static void bind_parameters(Rewrite *r, Value loop, Value from)
{
    uint32_t count = ir_inst(r->from, loop)->operand_count;
    memcpy(r->map + loop + 1, rewrite_operands(r, from, 0), count * sizeof *r->map);
}

/* Whether all that comes before the test is its comparison, as in a `for` loop. */
static bool tests_first(const Function *function, Value loop, Value test)
{
    for (Value at = loop + 1; at < test; at++) {
        Op op = ir_inst(function, at)->op;
        if (op != OP_param && op != OP_const && op != OP_not && !op_has(op, COMPARES))
            return false;
    }
    return true;
}

/* Makes the next trip's test at the end of this one, which saves a GPU a branch and a copy of each value. */
static void test_next_trip(Rewrite *r, Value loop, Value test)
{
    const Inst *inst = ir_inst(r->from, loop);
    bind_parameters(r, loop, inst->imm);
    copy_test(r, loop, test);
    const Value *next = arena_copy(r->arena, r->map + loop + 1, inst->operand_count * sizeof *next);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        r->map[ir_operands(r->from, inst->imm)[i]] = next[i];
}

/* A tight loop with a fixed count gets several copies of its body for each test. The trips that are left over
 * run before it. */
static void widen_loop(Rewrite *r, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    Value test = inst->op == OP_loop ? only_test(r->from, at) : 0;
    uint32_t cost = test ? ir_cost(r->from, at, inst->imm) : UINT32_MAX;
    bool is_plain = cost <= WIDENED_COST / 2 && cost <= inst->imm - at; /* no op in it costs much */
    uint32_t starts = cost <= TIGHT_LOOP_COST || is_plain ? loop_trip_count(r->from, at, MAX_TIGHT_TRIPS) : 0;
    uint32_t copies = starts > 1 ? choose_copies(starts - 1, cost) : 0;
    if (copies < 2) {
        rewrite_copy(r, at);
        return;
    }
    bind_parameters(r, at, at);
    for (uint32_t trip = 0; trip < (starts - 1) % copies; trip++) {
        copy_body(r, at, test);
        bind_parameters(r, at, inst->imm);
    }
    r->map[at] = ir_loop(r->b, r->map + at + 1, inst->operand_count);
    rewrite_map_followers(r, at, inst->operand_count, r->map[at] + 1);
    bool tests_last = tests_first(r->from, at, test);
    copy_body(r, at, tests_last ? test : 0);
    for (uint32_t copy = 1; copy < copies; copy++) {
        bind_parameters(r, at, inst->imm);
        copy_body(r, at, test);
    }
    if (tests_last)
        test_next_trip(r, at, test);
    rewrite_end(r, inst->imm);
}

/* The `if` that only leaves the loop, when nothing but its comparison comes before it; otherwise 0. */
static Value leading_test(const Function *function, Value loop)
{
    Value test = loop + 1, end = ir_inst(function, loop)->imm;
    while (test < end && !ir_has(function, test, OPENS))
        test++;
    bool is_exit = ir_inst(function, test)->op == OP_if && ir_skip(function, test) == test + 4;
    return is_exit && tests_first(function, loop, test) && !(ir_inst(function, end)->flags & INST_UNREACHED)
               ? test
               : 0;
}

/* A loop that tests at its top keeps two copies of what it carries, and tiles of sums have no room for that.
 */
static void rotate_loop(Rewrite *r, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    Value test = inst->op == OP_loop ? leading_test(r->from, at) : 0;
    if (!test) {
        rewrite_copy(r, at);
        return;
    }
    uint32_t count = inst->operand_count, results = ir_result_count(r->from, inst->imm);
    r->map[at] = ir_block(r->b);
    bind_parameters(r, at, at);
    copy_test(r, at, test);
    rewrite_map_followers(r, at, count, ir_loop(r->b, r->map + at + 1, count) + 1);
    copy_body(r, at, test);
    bind_parameters(r, at, inst->imm);
    copy_test(r, at, test);
    ir_end(r->b, r->map + at + 1, count, NULL, 0);
    Value first = ir_end(r->b, NULL, 0, follower_types(r->from, inst->imm, results, 0, r->arena), results);
    rewrite_map_followers(r, inst->imm, results, first);
}

/* Whether a loop's parameter starts as a constant and rises by another, and is never negative while below
 * `limit`. */
static bool counts_up(const Function *function, Value counter, uint32_t limit)
{
    Value loop = ir_inst(function, counter)->imm, end = ir_inst(function, loop)->imm;
    Value next = ir_operands(function, end)[counter - loop - 1];
    uint32_t first, step;
    return ir_is_const(function, ir_operands(function, loop)[counter - loop - 1], &first) && first < limit &&
           ir_inst(function, next)->op == OP_iadd && ir_operands(function, next)[0] == counter &&
           ir_is_const(function, ir_operands(function, next)[1], &step) &&
           (uint64_t)limit + step <= INT32_MAX;
}

static void bound_counter(Rewrite *r, Value at)
{
    const Function *function = r->from;
    rewrite_copy(r, at);
    if (ir_inst(function, at)->op != OP_if || ir_inst(function, at + 1)->op != OP_exit || r->b->unreachable)
        return;
    Value stops = ir_operands(function, at)[0];
    Value test = ir_inst(function, stops)->op == OP_not ? ir_operands(function, stops)[0] : 0;
    if (ir_inst(function, test)->op != OP_ult && ir_inst(function, test)->op != OP_slt)
        return;
    Value counter = ir_operands(function, test)[0], loop = ir_inst(function, counter)->imm;
    uint32_t limit;
    if (ir_inst(function, counter)->op == OP_param && loop && leading_test(function, loop) == at &&
        ir_is_const(function, ir_operands(function, test)[1], &limit) && counts_up(function, counter, limit))
        r->map[counter] = ir_umin(r->b, r->map[counter], ir_int(r->b, limit - 1));
}

void pass_bound_counters(Module *module)
{
    rewrite_module(module, bound_counter, NULL);
}

void pass_widen_loops(Module *module)
{
    rewrite_function(module, &module->functions.items[module->functions.count - 1], widen_loop, NULL);
}

void pass_rotate_loops(Module *module)
{
    rewrite_function(module, &module->functions.items[module->functions.count - 1], rotate_loop, NULL);
}
