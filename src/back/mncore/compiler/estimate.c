/* How long a program will be, before the half minute and the gigabyte that a long one takes to compile.
 *
 * Counting operations, each as often as unrolling would copy it, is quick but rough: some fold away, some
 * become a dozen steps, and two can share a step. So when the count is large, we compile the shader twice
 * with its loops cut short, say after 10 turns and after 20. If the second has 9,000 more operations by the
 * count, and takes 12,000 more steps, then every further operation is taken to cost 4/3 of a step. */
#include "back/mncore/compiler/steps.h"

#include "ir/regions.h"

#include <math.h>

enum {
    SURELY_FITTING = SHOAL_VSM_MAX_STEPS / 8, /* these three count operations */
    SMALLEST_SAMPLE = 8000,
    LARGEST_SAMPLE = 300000,
    BOUND_SEARCH_STEPS = 1 << 24
};

typedef struct {
    Arena arena;
    Module *module;   /* with every call inlined */
    uint32_t *bounds; /* by loop: how often its body starts, or 0 if that is not known */
    double *copies;   /* by value */
    uint32_t largest_loop;
} Counter;

static uint32_t bound_of(const Function *function, Value loop)
{
    return loop_trip_bound(function, loop, BOUND_SEARCH_STEPS / (ir_inst(function, loop)->imm - loop));
}

/* Counts from `first` to `last`, which unrolling copies so many times. An operation that depends on nothing
 * in a loop is made only once for all of its turns. */
static double count_range(Counter *c, Value first, Value last, double copies, uint32_t most_turns,
                          uint32_t unbounded_turns)
{
    const Function *function = module_entry(c->module);
    double total = 0, largest = 0;
    for (Value at = first; at < last; at++) {
        const Inst *inst = ir_inst(function, at);
        c->copies[at] = ir_has(function, at, PURE) ? 1 : copies;
        for (uint32_t i = 0; i < inst->operand_count; i++)
            c->copies[at] = fmin(copies, fmax(c->copies[at], c->copies[ir_operands(function, at)[i]]));
        total += ir_ops[inst->op].cost * c->copies[at];
        if (inst->op != OP_loop)
            continue;
        double turns = fmax(1, fmin(most_turns, c->bounds[at] ? c->bounds[at] - 1 : unbounded_turns));
        double size = count_range(c, at + 1, inst->imm, copies * turns, most_turns, unbounded_turns);
        if (first == 1 && size > largest) {
            largest = size;
            c->largest_loop = inst->place;
        }
        total += size;
        at = inst->imm;
    }
    return total;
}

static double count(Counter *c, uint32_t most_turns, uint32_t unbounded_turns)
{
    return count_range(c, 1, ir_inst(module_entry(c->module), 0)->imm, 1, most_turns, unbounded_turns);
}

/* Unrolls the innermost loops that have a bound, for at most so many turns. Returns whether there were any.
 */
static bool shorten_loops(Module *module, uint32_t turns)
{
    Arena arena = {0};
    const Function *function = module_entry(module);
    uint32_t *copies = arena_array(&arena, uint32_t, function->insts.count);
    bool *is_cut_short = arena_array(&arena, bool, function->insts.count);
    Value last_chosen = 0;
    for (Value at = 0; at < function->insts.count; at++) {
        Value loop = ir_inst(function, at)->op == OP_end ? ir_inst(function, at)->imm : 0;
        if (ir_inst(function, loop)->op != OP_loop || last_chosen > loop)
            continue;
        uint32_t bound = bound_of(function, loop);
        is_cut_short[loop] = bound > turns + 1;
        copies[loop] = is_cut_short[loop] ? turns + 1 : bound;
        last_chosen = bound ? loop : last_chosen;
    }
    if (last_chosen)
        pass_unroll_chosen(module, &module->functions.items[module->functions.count - 1], copies,
                           is_cut_short);
    arena_free(&arena);
    return last_chosen != 0;
}

/* 0 on failure. */
static double sample_steps(const Counter *c, uint32_t turns, const DrawState *state, ShoalOptions options,
                           ShoalError *error)
{
    Module *module = module_clone(c->module);
    while (shorten_loops(module, turns))
        pass_make_values(module);
    options.max_iterations = options.max_iterations < turns ? options.max_iterations : turns;
    options.on_compiler_pass = NULL;
    MncoreProgram *program = mncore_compile_whole(module, state, &options, error);
    double steps = program ? (double)mncore_count(&program->parsed).steps : 0;
    mncore_destroy(program);
    module_destroy(module);
    return steps;
}

/* 0 when the program surely fits, or when nothing is quicker than compiling it. */
static double estimate_steps(Counter *c, const DrawState *state, const ShoalOptions *options,
                             ShoalError *error)
{
    uint32_t unbounded = options->max_iterations, few = 1;
    /* Given a limit on turns, the compiler cuts a loop short if it is far too long. */
    if (unbounded && count(c, UINT32_MAX, 1) > 2. * SHOAL_VSM_MAX_STEPS)
        return 0;
    double all = count(c, UINT32_MAX, unbounded);
    if (all < SURELY_FITTING)
        return 0;
    while (count(c, few, unbounded) < SMALLEST_SAMPLE)
        few += 1 + few / 4;
    uint32_t more = few + 1 + few / 2;
    double small = count(c, few, unbounded), large = count(c, more, unbounded);
    if (large > LARGEST_SAMPLE || large <= small)
        return 0;
    double small_steps = sample_steps(c, few, state, *options, error);
    double large_steps = small_steps ? sample_steps(c, more, state, *options, error) : 0;
    all = count(c, UINT32_MAX, unbounded);
    return large_steps ? large_steps + (all - large) * (large_steps - small_steps) / (large - small) : 0;
}

bool mncore_check_length(const Module *original, const DrawState *state, const ShoalOptions *options,
                         ShoalError *error)
{
    const double margin = 1.05; /* for the estimate's error */
    if (module_find(original, SAMPLING) || module_inlined_size(original) > LARGEST_SAMPLE)
        return true;
    Counter c = {.module = module_clone(original)};
    pass_make_values(c.module);
    pass_inline(c.module, UINT32_MAX, false);
    pass_make_values(c.module);
    const Function *function = module_entry(c.module);
    c.bounds = arena_array(&c.arena, uint32_t, function->insts.count);
    c.copies = arena_array(&c.arena, double, function->insts.count);
    for (Value at = 0; at < function->insts.count; at++)
        if (ir_inst(function, at)->op == OP_loop)
            c.bounds[at] = bound_of(function, at);

    ShoalError refusal = {0};
    double steps = estimate_steps(&c, state, options, &refusal);
    module_destroy(c.module);
    arena_free(&c.arena);
    /* What the machine lacks for a few turns, it lacks for all. */
    if (refusal.kind == SHOAL_ERROR_UNSUPPORTED) {
        *error = refusal;
        return false;
    }
    return steps <= margin * SHOAL_VSM_MAX_STEPS ||
           fail_at(of_kind(LIMIT, error), &original->source, c.largest_loop,
                   "the shader unrolls past the limit of %d steps for MN-Core 2, to about %.0f million; this "
                   "loop "
                   "adds the most%s",
                   SHOAL_VSM_MAX_STEPS, ceil(steps / 1e6),
                   options->max_iterations
                       ? ""
                       : ". ShoalOptions.max_iterations cuts short a loop that is far too long");
}
