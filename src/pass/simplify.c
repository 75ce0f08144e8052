/* Clean-up that needs to see a whole function. It starts from the results and the effects, such as stores,
 * and follows operands backwards; what that reaches is "live", and only that is copied. In `for (...) { d
 * += f(p); steps++; } return d;` the counter `steps` feeds only itself, so it goes. As in C, a loop that
 * can end and whose work nothing needs is removed. */
#include "pass/pass.h"

#include "ir/emit.h"
#include "ir/regions.h"
#include "ir/rewrite.h"

enum { MAX_ROUNDS = 6, MAX_SELECT_COST = 6 };

typedef struct {
    const bool *is_read;     /* by variable */
    const bool *has_effects; /* by function */
    const Function *function;
    Regions regions;
    Value *same_as; /* for a result or parameter that can only be one value */
    bool *is_live;
    LIST(Value) pending;
    Arena arena;
} Simplifier;

/* Results and parameters that are always one value */

static Value resolve(const Simplifier *s, Value value)
{
    while (s->same_as[value])
        value = s->same_as[value];
    return value;
}

static Value operand(const Simplifier *s, Value at, uint32_t index)
{
    return resolve(s, ir_operands(s->function, at)[index]);
}

static bool are_equal(const Function *function, Value x, Value y)
{
    uint32_t x_bits, y_bits;
    return x == y ||
           (ir_is_const(function, x, &x_bits) && ir_is_const(function, y, &y_bits) && x_bits == y_bits);
}

static void find_fixed_params(Simplifier *s, Value loop, Value end)
{
    bool repeats = !(ir_inst(s->function, end)->flags & INST_UNREACHED);
    bool *is_constant = arena_array(&s->arena, bool, ir_inst(s->function, loop)->operand_count);
    loop_constant_params(s->function, loop, is_constant);
    for (uint32_t i = 0; i < ir_inst(s->function, loop)->operand_count; i++) {
        Value param = loop + 1 + i, first = operand(s, loop, i);
        if (!repeats || is_constant[i] || operand(s, end, i) == param ||
            are_equal(s->function, operand(s, end, i), first))
            s->same_as[param] = first;
    }
}

static void find_fixed_results(Simplifier *s, Value opener, Value end)
{
    Value first = s->regions.first_arrival[opener];
    for (uint32_t i = 0; first && i < ir_inst(s->function, first)->operand_count; i++) {
        Value value = operand(s, first, i), at = first;
        while (at && are_equal(s->function, operand(s, at, i), value))
            at = s->regions.next_arrival[at];
        if (!at && (value < opener || ir_inst(s->function, value)->op == OP_const))
            s->same_as[end + 1 + i] = value;
    }
}

static void find_fixed_values(Simplifier *s)
{
    for (Value at = 0; at < s->function->insts.count; at++) {
        Value opener = ir_inst(s->function, at)->imm;
        if (ir_inst(s->function, at)->op != OP_end || !opener)
            continue;
        if (ir_inst(s->function, opener)->op == OP_loop)
            find_fixed_params(s, opener, at);
        find_fixed_results(s, opener, at);
    }
}

/* Liveness */

static void need(Simplifier *s, Value value)
{
    value = resolve(s, value);
    if (s->is_live[value])
        return;
    s->is_live[value] = true;
    list_push(&s->arena, &s->pending, value);
}

static void need_param(Simplifier *s, Value at)
{
    Value loop = ir_inst(s->function, at)->imm, end = ir_inst(s->function, loop)->imm;
    if (!loop)
        return;
    need(s, operand(s, loop, at - loop - 1));
    need(s, operand(s, end, at - loop - 1));
}

static void need_result(Simplifier *s, Value at)
{
    Value owner = ir_inst(s->function, at)->imm;
    if (ir_inst(s->function, owner)->op != OP_end) {
        need(s, owner);
        return;
    }
    Value opener = ir_inst(s->function, owner)->imm;
    need(s, opener);
    for (Value arrival = s->regions.first_arrival[opener]; arrival;
         arrival = s->regions.next_arrival[arrival])
        need(s, operand(s, arrival, at - owner - 1));
}

static void need_inputs(Simplifier *s, Value at)
{
    const Inst *inst = ir_inst(s->function, at);
    if (inst->op != OP_const)
        need(s, s->regions.parent[at]);
    if (inst->op == OP_param) {
        need_param(s, at);
    } else if (inst->op == OP_result) {
        need_result(s, at);
    } else if (inst->op == OP_block || inst->op == OP_loop) {
        for (Value arrival = s->regions.first_arrival[at]; arrival;
             arrival = s->regions.next_arrival[arrival])
            if (ir_inst(s->function, arrival)->op == OP_exit)
                need(s, arrival);
    } else if (inst->op != OP_exit) {
        for (uint32_t i = 0; i < inst->operand_count; i++)
            need(s, operand(s, at, i));
    }
}

/* Whether an instruction must run even if nothing uses a value from it. */
static bool is_effect(const Simplifier *s, Value at)
{
    const Inst *inst = ir_inst(s->function, at);
    switch (inst->op) {
    case OP_store:
    case OP_clear: return s->is_read[inst->imm];
    case OP_call: return s->has_effects[inst->imm];
    case OP_loop: return !s->regions.first_arrival[at] && s->regions.outermost_exit[at] >= at;
    case OP_read: return ACCESS_HOW(inst->imm) == ACCESS_VOLATILE; /* a loop may be waiting on it */
    default: return ir_has(s->function, at, WRITES);
    }
}

/* Returns whether a caller can see an effect of the function. */
static bool find_live_code(Simplifier *s, const Module *module)
{
    bool has_effects = false;
    need(s, 0);
    for (Value at = 0; at < s->function->insts.count; at++) {
        const Inst *inst = ir_inst(s->function, at);
        bool effect = is_effect(s, at);
        if (effect || at >= ir_first_return(s->function))
            need(s, at);
        has_effects |=
            effect && (!op_has(inst->op, PRIVATE_MEMORY) || module->variables.items[inst->imm].is_global);
    }
    while (s->pending.count)
        need_inputs(s, s->pending.items[--s->pending.count]);
    return has_effects;
}

/* Rewriting */

typedef struct {
    Value *values;
    uint32_t count;
} Values;

/* The operands of `at` that go to the live instructions after `owner`. */
static Values live_operands(const Rewrite *r, Value at, Value owner)
{
    const Simplifier *s = r->pass;
    uint32_t count = ir_inst(r->from, at)->operand_count;
    Values live = {arena_array(r->arena, Value, count), 0};
    for (uint32_t i = 0; i < count; i++)
        if (s->is_live[owner + 1 + i])
            live.values[live.count++] = rewrite_operand(r, at, i);
    return live;
}

static void map_followers(Rewrite *r, Value owner, uint32_t count, const Value *values, Value first)
{
    const Simplifier *s = r->pass;
    for (Value at = owner + 1; at <= owner + count; at++) {
        const Inst *same = ir_inst(r->from, resolve(s, at));
        if (s->is_live[at])
            r->map[at] = r->b->unreachable ? 0 : values ? *values++ : first++;
        else if (s->same_as[at])
            r->map[at] =
                same->op == OP_const ? ir_const(r->b, same->type, same->imm) : r->map[resolve(s, at)];
        if (r->map[at])
            ir_name(r->b, r->map[at], ir_inst(r->from, at)->name);
    }
}

static void end_region(Rewrite *r, Value end)
{
    const Simplifier *s = r->pass;
    Value opener = ir_inst(r->from, end)->imm;
    uint32_t count = ir_result_count(r->from, end), live_count = 0;
    uint8_t *types = arena_array(r->arena, uint8_t, count);
    for (Value at = end + 1; at <= end + count; at++)
        if (s->is_live[at])
            types[live_count++] = ir_inst(r->from, at)->type;
    Values values = live_operands(r, end, ir_inst(r->from, opener)->op == OP_loop ? opener : end);
    map_followers(r, end, count, NULL, ir_end(r->b, values.values, values.count, types, live_count));
}

/* For a region that has gone, leaving `arrival` as the one way out of it. */
static void forward_results(Rewrite *r, Value arrival, Value end)
{
    map_followers(r, end, ir_result_count(r->from, end), live_operands(r, arrival, end).values, 0);
}

static bool is_cheaper_as_selects(const Simplifier *s, Value opener)
{
    Value end = ir_inst(s->function, opener)->imm, after = ir_skip(s->function, opener);
    uint32_t cost = 0;
    for (Value at = opener + 1; at < after && cost <= MAX_SELECT_COST; at++) {
        if (!s->is_live[at])
            continue;
        if (at < end && !ir_has(s->function, at, PURE))
            return false;
        cost += at > end ? 1 : ir_ops[ir_inst(s->function, at)->op].cost;
    }
    return cost <= MAX_SELECT_COST;
}

static void simplify_if(Rewrite *r, Value at)
{
    Value condition = rewrite_operand(r, at, 0), end = ir_inst(r->from, at)->imm;
    uint32_t is_true;
    if (ir_is_const(r->b->function, condition, &is_true)) {
        forward_results(r, rewrite_arm(r, is_true ? at + 1 : ir_else_of(r->from, at) + 1), end);
        return;
    }
    bool selects = is_cheaper_as_selects(r->pass, at);
    if (!selects)
        ir_if(r->b, condition);
    Value separator = rewrite_arm(r, at + 1);
    Values first = live_operands(r, separator, end);
    if (!selects)
        ir_else(r->b, first.values, first.count);
    rewrite_arm(r, separator + 1);
    if (!selects) {
        end_region(r, end);
        return;
    }
    Values second = live_operands(r, end, end);
    for (uint32_t i = 0; i < first.count; i++)
        first.values[i] = ir_select(r->b, condition, first.values[i], second.values[i]);
    map_followers(r, end, ir_result_count(r->from, end), first.values, 0);
}

/* A block opens just before the first thing that can exit it, and is dropped if only its end does. */
static void simplify_block(Rewrite *r, Value block)
{
    const Simplifier *s = r->pass;
    Value arrival = s->regions.first_arrival[block], end = ir_inst(r->from, block)->imm, at = block + 1;
    for (; at < end && (!arrival || ir_skip(r->from, at) <= arrival); at = ir_skip(r->from, at))
        if (!r->b->unreachable)
            rewrite_inst(r, at);
    if (!arrival || r->b->unreachable)
        return;
    if (at == arrival) {
        forward_results(r, arrival, end);
        return;
    }
    r->map[block] = ir_block(r->b);
    end_region(r, rewrite_arm(r, at));
}

static void simplify_loop(Rewrite *r, Value at)
{
    Value end = ir_inst(r->from, at)->imm;
    Values initial = live_operands(r, at, at);
    bool repeats = !(ir_inst(r->from, end)->flags & INST_UNREACHED);
    r->map[at] = repeats ? ir_loop(r->b, initial.values, initial.count) : ir_block(r->b);
    map_followers(r, at, ir_inst(r->from, at)->operand_count, NULL, r->map[at] + 1);
    end_region(r, rewrite_arm(r, at + 1));
}

static void simplify_inst(Rewrite *r, Value at)
{
    const Simplifier *s = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    if (!s->is_live[at]) {
        if (ir_has(r->from, at, OPENS))
            map_followers(r, inst->imm, ir_result_count(r->from, inst->imm), NULL, 0);
    } else if (inst->op == OP_if) {
        simplify_if(r, at);
    } else if (inst->op == OP_block) {
        simplify_block(r, at);
    } else if (inst->op == OP_loop) {
        simplify_loop(r, at);
    } else if (inst->op == OP_exit) {
        Values values = live_operands(r, at, ir_inst(r->from, inst->imm)->imm);
        ir_exit(r->b, r->map[inst->imm], values.values, values.count);
    } else {
        rewrite_copy(r, at);
    }
}

/* Returns whether a caller can see an effect of the function. */
static bool simplify_function(Module *module, Function **slot, const bool *is_read, const bool *has_effects)
{
    bool is_effective = false, shrinks = true;
    for (int round = 0; shrinks && round < MAX_ROUNDS; round++) {
        Simplifier s = {.is_read = is_read, .has_effects = has_effects, .function = *slot};
        uint32_t size = s.function->insts.count;
        s.regions = regions_of(s.function, &s.arena);
        s.same_as = arena_array(&s.arena, Value, size);
        s.is_live = arena_array(&s.arena, bool, size);
        find_fixed_values(&s);
        is_effective = find_live_code(&s, module);
        rewrite_function(module, slot, simplify_inst, &s);
        shrinks = (*slot)->insts.count < size;
        arena_free(&s.arena);
    }
    return is_effective;
}

static void remove_uncalled_functions(Module *module, Arena *arena)
{
    uint32_t count = module->functions.count, *new_index = arena_array(arena, uint32_t, count);
    bool *is_called = arena_array(arena, bool, count);
    is_called[count - 1] = true;
    for (uint32_t i = count; i-- > 0;) {
        const Function *function = module->functions.items[i];
        for (Value at = 0; is_called[i] && at < function->insts.count; at++)
            if (ir_inst(function, at)->op == OP_call)
                is_called[ir_inst(function, at)->imm] = true;
    }
    module->functions.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        Function *function = module->functions.items[i];
        if (!is_called[i]) {
            function_destroy(function);
            continue;
        }
        for (Value at = 0; at < function->insts.count; at++)
            if (ir_inst(function, at)->op == OP_call)
                function->insts.items[at].imm = new_index[ir_inst(function, at)->imm];
        new_index[i] = module->functions.count;
        module->functions.items[module->functions.count++] = function;
    }
}

void pass_simplify(Module *module)
{
    Arena arena = {0};
    remove_uncalled_functions(module, &arena);
    bool *is_read = arena_array(&arena, bool, module->variables.count);
    bool *has_effects = arena_array(&arena, bool, module->functions.count);
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        for (Value at = 0; at < function->insts.count; at++)
            if (ir_inst(function, at)->op == OP_load)
                is_read[ir_inst(function, at)->imm] = true;
    }
    for (uint32_t i = 0; i < module->functions.count; i++)
        has_effects[i] = simplify_function(module, &module->functions.items[i], is_read, has_effects);
    if (module->setup)
        simplify_function(module, &module->setup, is_read, has_effects);
    remove_uncalled_functions(module, &arena);
    arena_free(&arena);
}
