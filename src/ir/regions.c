#include "ir/regions.h"

#include "ir/eval.h"

Regions regions_of(const Function *function, Arena *arena)
{
    uint32_t count = function->insts.count;
    Regions regions = {arena_array(arena, Value, count), arena_array(arena, Value, count),
                       arena_array(arena, Value, count), arena_array(arena, Value, count)};
    Value current = 0;
    for (Value at = 0; at < count; at++) {
        const Inst *inst = ir_inst(function, at);
        Value reached = inst->op == OP_exit ? inst->imm : regions.outermost_exit[current];
        regions.parent[at] = current;
        if (ir_has(function, at, OPENS))
            current = reached = regions.outermost_exit[at] = at;
        else if (inst->op == OP_end)
            current = regions.parent[current];
        if (reached < regions.outermost_exit[current])
            regions.outermost_exit[current] = reached;
    }
    for (Value at = count - 1; at > 0; at--) {
        const Inst *inst = ir_inst(function, at);
        bool falls_out = ir_has(function, at, CLOSES) && !(inst->flags & INST_UNREACHED) &&
                         ir_inst(function, inst->imm)->op != OP_loop;
        if (inst->op != OP_exit && !falls_out)
            continue;
        regions.next_arrival[at] = regions.first_arrival[inst->imm];
        regions.first_arrival[inst->imm] = at;
    }
    return regions;
}

Value operands_destination(const Function *function, Value at)
{
    const Inst *inst = ir_inst(function, at);
    if (inst->op != OP_exit && !op_has(inst->op, CLOSES))
        return inst->op == OP_loop ? at : 0;
    const Inst *opener = ir_inst(function, inst->imm);
    return inst->op == OP_end && opener->op == OP_loop ? inst->imm : opener->imm;
}

Value *arm_ends(const Function *function, Arena *arena)
{
    Value *ends = arena_array(arena, Value, function->insts.count);
    Value *open = arena_array(arena, Value, function->insts.count);
    uint32_t depth = 0;
    for (Value at = function->insts.count; at-- > 1;) {
        if (ir_inst(function, at)->op == OP_else || ir_has(function, at, OPENS))
            depth--;
        if (ir_has(function, at, CLOSES))
            open[++depth] = at;
        ends[at] = open[depth];
    }
    return ends;
}

uint32_t *use_counts(const Function *function, Arena *arena)
{
    uint32_t *uses = arena_array(arena, uint32_t, function->insts.count);
    for (Value at = 0; at < function->insts.count; at++)
        for (uint32_t i = 0; i < ir_inst(function, at)->operand_count; i++)
            uses[ir_operands(function, at)[i]] += ir_inst(function, at)->op != OP_trace;
    return uses;
}

Value loop_next_exit(const Function *function, Value loop, Value after)
{
    for (Value at = after + 1; at < ir_inst(function, loop)->imm; at++)
        if (ir_inst(function, at)->op == OP_exit && ir_inst(function, at)->imm <= loop)
            return at;
    return 0;
}

/* Trip bounds. A loop is run here with only its constants known, until a trip is sure to leave it: in
 * `for (i = 0; i < 8; i++)` that is the ninth, whatever else the body does. Only what the builder would also
 * fold is known, so unrolling that often ends the loop. */

typedef struct {
    bool is_known;
    uint32_t bits;
} Fact;

typedef struct {
    const Function *function;
    Value loop;
    Fact *facts;   /* for the values after `loop` */
    bool is_exact; /* no region may be skipped */
} Trial;

enum { HOPEFUL_TRIPS = 64, LOGIC_DEPTH = 8, MAX_GUESSES = 16 };

typedef enum { FALLS_THROUGH, LEAVES_LOOP, UNSURE } Outcome;

static Fact fact_of(const Trial *trial, Value value)
{
    const Inst *inst = ir_inst(trial->function, value);
    if (inst->op == OP_const)
        return (Fact){true, inst->imm};
    return value > trial->loop ? trial->facts[value - trial->loop] : (Fact){0};
}

static Fact evaluate(const Trial *trial, Value at)
{
    const Inst *inst = ir_inst(trial->function, at);
    if (!op_has(inst->op, BASIC))
        return (Fact){0};
    Fact x[3] = {{true, 0}, {true, 0}, {true, 0}};
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        x[i] = fact_of(trial, ir_operands(trial->function, at)[i]);
        if (x[i].is_known && (inst->op == OP_and || inst->op == OP_or) && x[i].bits == (inst->op == OP_or))
            return x[i];
    }
    if (inst->op == OP_select && x[0].is_known)
        return x[0].bits ? x[1] : x[2];
    if (!x[0].is_known || !x[1].is_known || !x[2].is_known)
        return (Fact){0};
    return (Fact){true, ir_eval(inst->op, x[0].bits, x[1].bits, x[2].bits)};
}

/* Runs an arm from `*at`, leaving `*at` on its closer. Regions that cannot be followed are skipped. */
static Outcome run_arm(const Trial *trial, Value *at)
{
    const Function *function = trial->function;
    for (; !ir_has(function, *at, CLOSES); *at = ir_skip(function, *at)) {
        const Inst *inst = ir_inst(function, *at);
        if (inst->op == OP_exit)
            return LEAVES_LOOP; /* only `if`s were entered, so the target is the loop or beyond */
        if (!ir_has(function, *at, OPENS)) {
            trial->facts[*at - trial->loop] = evaluate(trial, *at);
            continue;
        }
        Fact condition = inst->op == OP_if ? fact_of(trial, ir_operands(function, *at)[0]) : (Fact){0};
        Value closer = !condition.is_known ? 0 : condition.bits ? *at + 1 : ir_else_of(function, *at) + 1;
        Outcome outcome = closer ? run_arm(trial, &closer) : trial->is_exact ? UNSURE : FALLS_THROUGH;
        if (outcome != FALLS_THROUGH)
            return outcome;
        for (uint32_t i = 0, count = ir_result_count(function, inst->imm); i < count; i++)
            trial->facts[inst->imm + 1 + i - trial->loop] =
                closer ? fact_of(trial, ir_operands(function, closer)[i]) : (Fact){0};
    }
    return ir_inst(function, *at)->flags & INST_UNREACHED ? UNSURE : FALLS_THROUGH;
}

/* Whether other values of what is known could settle a condition that way. */
static bool may_settle(const Trial *trial, Value condition, bool way, int depth)
{
    Op op = ir_inst(trial->function, condition)->op;
    const Value *x = ir_operands(trial->function, condition);
    if (!depth || (op != OP_and && op != OP_or && op != OP_not))
        return fact_of(trial, condition).is_known;
    if (op == OP_not)
        return may_settle(trial, x[0], !way, depth - 1);
    bool first = may_settle(trial, x[0], way, depth - 1), second = may_settle(trial, x[1], way, depth - 1);
    return way == (op == OP_or) ? first || second : first && second;
}

/* Whether what the last trip knew could lead to an exit. If not, there is no use in running more. */
static bool may_decide_exit(const Trial *trial)
{
    const Function *function = trial->function;
    for (Value at = trial->loop + 1; at < ir_inst(function, trial->loop)->imm; at = ir_skip(function, at)) {
        const Inst *inst = ir_inst(function, at);
        for (Value inner = at; inst->op == OP_if && inner < inst->imm; inner++)
            if (ir_inst(function, inner)->op == OP_exit && ir_inst(function, inner)->imm <= trial->loop &&
                may_settle(trial, ir_operands(function, at)[0], inner < ir_else_of(function, at),
                           LOGIC_DEPTH))
                return true;
    }
    return false;
}

static uint32_t count_trips(const Function *function, Value loop, uint32_t limit, bool is_exact)
{
    Value end = ir_inst(function, loop)->imm;
    if (ir_inst(function, end)->flags & INST_UNREACHED)
        return 1;
    Arena arena = {0};
    uint32_t param_count = ir_inst(function, loop)->operand_count, bound = 0;
    Trial trial = {function, loop, arena_array(&arena, Fact, end - loop + 1), is_exact};
    Fact *next = arena_array(&arena, Fact, param_count);
    for (uint32_t trip = 1; trip <= limit; trip++) {
        bool knows_any = false;
        for (uint32_t i = 0; i < param_count; i++) {
            next[i] = fact_of(&trial, ir_operands(function, trip == 1 ? loop : end)[i]);
            knows_any |= next[i].is_known;
        }
        memcpy(trial.facts + 1, next, param_count * sizeof *next);
        Value at = loop + 1 + param_count;
        Outcome outcome = run_arm(&trial, &at);
        bound = outcome == LEAVES_LOOP ? trip : 0;
        if (outcome != FALLS_THROUGH || !knows_any || (trip == HOPEFUL_TRIPS && !may_decide_exit(&trial)))
            break;
    }
    arena_free(&arena);
    return bound;
}

uint32_t loop_trip_bound(const Function *function, Value loop, uint32_t limit)
{
    return count_trips(function, loop, limit, false);
}

uint32_t loop_trip_count(const Function *function, Value loop, uint32_t limit)
{
    return count_trips(function, loop, limit, true);
}

void loop_constant_params(const Function *function, Value loop, bool *is_constant)
{
    Value end = ir_inst(function, loop)->imm;
    uint32_t count = ir_inst(function, loop)->operand_count;
    Arena arena = {0};
    Trial trial = {function, loop, .facts = arena_array(&arena, Fact, end - loop + 1)};
    bool hopes = false;
    for (uint32_t i = 0; i < count; i++) {
        trial.facts[1 + i] = fact_of(&trial, ir_operands(function, loop)[i]);
        hopes |= is_constant[i] = trial.facts[1 + i].is_known;
    }
    for (int guess = 0; hopes && guess < MAX_GUESSES; guess++) {
        Value at = loop + 1 + count;
        bool repeats = run_arm(&trial, &at) == FALLS_THROUGH, loses = false, keeps = false;
        for (uint32_t i = 0; i < count; i++) {
            Fact next = repeats ? fact_of(&trial, ir_operands(function, end)[i]) : (Fact){0};
            bool holds = next.is_known && next.bits == trial.facts[1 + i].bits;
            loses |= is_constant[i] && !holds;
            keeps |= is_constant[i] &= holds;
        }
        for (uint32_t i = 0; i < count; i++)
            trial.facts[1 + i].is_known = is_constant[i];
        hopes = loses && keeps;
    }
    /* Values that are handed along a chain are disproved one at a time, which would take quadratic time. */
    if (hopes)
        memset(is_constant, false, count);
    arena_free(&arena);
}
