/* Towards straight-line code, for machines on which every lane runs every instruction.
 *
 * Loops are unrolled in rounds, innermost first, because unrolling one may reveal the bound of another. When
 * a round finds nothing, functions that still hold loops are inlined, and only then are loops cut short. */
#include "pass/pass.h"

#include "ir/regions.h"

#include <math.h>

enum {
    SHORT_LOOP_STARTS = 9, /* eight turns and the last test */
    SHORT_LOOP_SIZE = 8000,
    INDEXING_LOOP_SIZE = 40000, /* unrolling turns its chains of selects into plain values */
    FOLDING_SLACK = 2,          /* sizes are estimated before anything folds */
    BOUND_SEARCH_STEPS = 1 << 24,
    MAX_ARRAY_SCALARS = 4096
};

typedef struct {
    Module *module;
    LoopPlan *plan;
    ShoalError *error;
    bool cuts_short;
    double largest_growth;

    /* For one round */
    Arena arena;
    double *sizes, *instances; /* by function, once everything is inlined */
    double total;
} Resolver;

/* Sizes */

static double inlined_size(const Function *function, Value first, Value last, const double *sizes)
{
    double size = 0;
    for (Value at = first; at < last; at++) {
        const Inst *inst = ir_inst(function, at);
        size += inst->op == OP_call ? sizes[inst->imm] : ir_ops[inst->op].cost > 0;
    }
    return size;
}

static double *function_sizes(const Module *module, Arena *arena)
{
    double *sizes = arena_array(arena, double, module->functions.count);
    for (uint32_t i = 0; i < module->functions.count; i++)
        sizes[i] =
            inlined_size(module->functions.items[i], 0, module->functions.items[i]->insts.count, sizes);
    return sizes;
}

double module_inlined_size(const Module *module)
{
    Arena arena = {0};
    double size = function_sizes(module, &arena)[module->functions.count - 1];
    arena_free(&arena);
    return size;
}

static double *function_instances(const Module *module, Arena *arena)
{
    double *instances = arena_array(arena, double, module->functions.count);
    instances[module->functions.count - 1] = 1;
    for (uint32_t i = module->functions.count; i-- > 0;) {
        const Function *function = module->functions.items[i];
        for (Value at = 0; at < function->insts.count; at++)
            if (ir_inst(function, at)->op == OP_call)
                instances[ir_inst(function, at)->imm] += instances[i];
    }
    return instances;
}

/* Choosing loops */

static bool has_op(const Function *function, Op op)
{
    for (Value at = 0; at < function->insts.count; at++)
        if (ir_inst(function, at)->op == op)
            return true;
    return false;
}

static bool indexes_array(const Function *function, Value loop)
{
    for (Value at = loop; at < ir_inst(function, loop)->imm; at++) {
        Op op = ir_inst(function, at)->op;
        if ((op == OP_load || op == OP_store || op == OP_uniform) &&
            ir_inst(function, ir_operands(function, at)[0])->op != OP_const)
            return true;
    }
    return false;
}

static uint32_t optional_copies(const Resolver *s, const Function *function, Value loop, double size,
                                double room)
{
    bool has_fixed_count = !loop_next_exit(function, loop, loop_next_exit(function, loop, loop));
    double most = 2;
    if (has_fixed_count && indexes_array(function, loop))
        most = INDEXING_LOOP_SIZE / size;
    else if (has_fixed_count)
        most = fmin(SHORT_LOOP_STARTS, SHORT_LOOP_SIZE / size + 1);
    bool is_crowded = s->total > s->plan->max_size / 4.;
    return is_crowded ? 0 : loop_trip_bound(function, loop, (uint32_t)fmin(fmax(most, 2), room));
}

static void refuse(const Resolver *s, const Function *function, Value loop)
{
    const Inst *inst = ir_inst(function, loop);
    const LoopPlan *plan = s->plan;
    uint32_t starts = plan->max_iterations
                          ? plan->max_iterations + 1
                          : loop_trip_bound(function, loop, BOUND_SEARCH_STEPS / (inst->imm - loop));
    if (!starts)
        fail_at(of_kind(UNSUPPORTED, s->error), &s->module->source, inst->place,
                "this loop has no bound that can be inferred, so it cannot be unrolled; give one with "
                "ShoalOptions.max_iterations");
    else
        fail_at(of_kind(LIMIT, s->error), &s->module->source, inst->place,
                "unrolling this loop %u times would exceed the limit of %u nodes; give %s "
                "ShoalOptions.max_iterations",
                starts - 1, plan->max_size, plan->max_iterations ? "a smaller" : "a lower bound with");
}

/* How many copies to make of a loop's body, or 0. The last one seldom gets past the loop's test. */
static uint32_t choose_copies(Resolver *s, uint32_t index, Value loop)
{
    const Function *function = s->module->functions.items[index];
    const Inst *inst = ir_inst(function, loop);
    LoopPlan *plan = s->plan;
    if (!loop_next_exit(function, loop, loop))
        return fail_at(s->error, &s->module->source, inst->place, "this loop never ends");
    double size = inlined_size(function, loop, inst->imm, s->sizes), each = size * s->instances[index];
    double room = fmin(fmax(FOLDING_SLACK * (double)plan->max_size - s->total, 0) / each + 2, INT32_MAX);
    uint32_t copies = !plan->is_static ? optional_copies(s, function, loop, size, room)
                      : !s->cuts_short ? loop_trip_bound(function, loop, (uint32_t)room)
                      : plan->max_iterations && plan->max_iterations < room ? plan->max_iterations + 1
                                                                            : 0;
    if (!copies && s->cuts_short)
        refuse(s, function, loop);
    double more = fmax(copies - 2., 0);
    s->sizes[index] += more * size;
    s->total += more * each;
    if (more * each > s->largest_growth) {
        s->largest_growth = more * each;
        plan->largest_loop = inst->place;
    }
    return copies;
}

static bool unroll_function(Resolver *s, uint32_t index)
{
    const Function *function = s->module->functions.items[index];
    uint32_t *copies = arena_array(&s->arena, uint32_t, function->insts.count);
    bool *is_cut_short = arena_array(&s->arena, bool, function->insts.count);
    s->sizes[index] = inlined_size(function, 0, function->insts.count, s->sizes);
    Value last_chosen = 0;
    for (Value at = 0; at < function->insts.count && !s->error->failed; at++) {
        /* Loops are met at their ends, but cut short from the outside, where an inner one's bound may be. */
        Value loop = s->cuts_short                         ? at
                     : ir_inst(function, at)->op == OP_end ? ir_inst(function, at)->imm
                                                           : 0;
        if (ir_inst(function, loop)->op != OP_loop || last_chosen > loop)
            continue;
        copies[loop] = choose_copies(s, index, loop);
        is_cut_short[loop] = s->cuts_short;
        if (copies[loop])
            last_chosen = s->cuts_short ? ir_inst(function, loop)->imm : loop;
    }
    if (last_chosen && !s->error->failed)
        pass_unroll_chosen(s->module, &s->module->functions.items[index], copies, is_cut_short);
    return last_chosen != 0;
}

static bool unroll_round(Resolver *s, bool cuts_short)
{
    s->cuts_short = cuts_short;
    s->sizes = function_sizes(s->module, &s->arena);
    s->instances = function_instances(s->module, &s->arena);
    s->total = s->sizes[s->module->functions.count - 1];
    bool found = false;
    for (uint32_t i = 0; i < s->module->functions.count; i++)
        found |= unroll_function(s, i);
    arena_free(&s->arena);
    return found;
}

/* Inlines the functions that hold an op, and returns whether there were any. */
static bool inline_holders(Module *module, Op op, Op other)
{
    Arena arena = {0};
    bool *is_chosen = arena_array(&arena, bool, module->functions.count), found = false;
    for (uint32_t i = 0; i + 1 < module->functions.count; i++) {
        is_chosen[i] = has_op(module->functions.items[i], op) || has_op(module->functions.items[i], other);
        found |= is_chosen[i];
    }
    if (found) {
        pass_inline_chosen(module, is_chosen);
        pass_simplify(module);
    }
    arena_free(&arena);
    return found;
}

bool pass_resolve_loops(Module *module, LoopPlan *plan, ShoalError *error)
{
    Resolver s = {module, plan, .error = error};
    for (bool changed = true; changed && !error->failed;) {
        if (plan->cancel && atomic_load(plan->cancel))
            return fail(of_kind(INTERRUPTED, error), "cancelled");
        pass_make_values(module);
        pass_trim_calls(module);
        changed = unroll_round(&s, false);
        if (changed || !plan->is_static || error->failed)
            continue;
        changed = module_inlined_size(module) <= FOLDING_SLACK * (double)plan->max_size &&
                  inline_holders(module, OP_loop, OP_loop);
        changed = changed || unroll_round(&s, true);
    }
    return !error->failed;
}

/* Flattening */

static bool check_no_memory(const Module *module, ShoalError *error)
{
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        for (Value at = 0; at < function->insts.count; at++) {
            const Inst *inst = ir_inst(function, at);
            if (inst->op == OP_load)
                return fail_at(of_kind(LIMIT, error), &module->source, inst->place,
                               "'%s' holds %u numbers, and without per-pixel memory the limit is %d",
                               module->variables.items[inst->imm].name,
                               module->variables.items[inst->imm].size, MAX_ARRAY_SCALARS);
        }
    }
    return true;
}

bool pass_flatten(Module *module, bool spares_tables, ShoalError *error)
{
    pass_make_tables(module);
    /* A large global is promoted only once the entry is its one user. */
    do {
        pass_promote(module, (SelectLimits){MAX_ARRAY_SCALARS, MAX_ARRAY_SCALARS, spares_tables});
        pass_simplify(module);
    } while (inline_holders(module, OP_load, OP_store));
    if (!check_no_memory(module, error))
        return false;
    pass_trim_calls(module);
    pass_predicate(module, PREDICATE_ALL);
    pass_make_values(module);
    pass_trim_calls(module);
    return true;
}
