#include "back/cpu/cpu.h"

#include "back/cpu/codegen.h"
#include "back/x86/x86.h"
#include "pass/groups.h"
#include "pass/runner.h"

#include <sys/param.h>

/* Costs, in vector instructions. LLVM's time grows with them, and faster than in proportion. */
enum { PIECE_COST = 1500, SECOND_TIER_PIECE_COST = 6000, MAX_COMPILED_COST = 500000 };
enum { MAX_INLINE_READS = 192 };

/* For each tier. The module is settled before the second, so what that adds folds without changing a bit. */
#define SHADER_SELECTS {.with_uniform_index = 4, .with_varying_index = 32, .spares_tables = true}
static const SpecializeLimits llvm_limits[] = {
    {2500,
     {.any_loop = 500, .rewarding_loop = 2000, .total_growth = 6000, .setup_growth = 16000},
     SHADER_SELECTS},
    {20000, .selects = SHADER_SELECTS},
};
static const SpecializeLimits x86_limits[] = {
    {20000,
     {.any_loop = 500, .rewarding_loop = 2000, .total_growth = 6000, .setup_growth = 16000},
     SHADER_SELECTS},
    {60000,
     {.any_loop = 2000, .rewarding_loop = 6000, .total_growth = 20000, .setup_growth = 16000},
     SHADER_SELECTS},
};

/* A kernel's loops over a tile are its whole work, so they are unrolled more readily than a shader's. */
static const SpecializeLimits kernel_limits = {
    .inline_budget = 6000,
    .unroll = {.any_loop = 600, .rewarding_loop = 2500, .total_growth = 5000},
    .selects = {.with_uniform_index = 4, .with_varying_index = 16},
};

/* A lock that is taken behind a call may hang, which is worse than a slow compile. */
enum { LOCK_INLINE_BUDGET = 60000 };

static bool both_accept(Op op)
{
    return op_has(op, BASIC | READS_INPUT | DERIVATIVE | PRIVATE_MEMORY | CONTROL_FLOW | ACCESSES_MEMORY) ||
           op == OP_any || op == OP_collect || op == OP_call || op == OP_wide || op == OP_barrier ||
           op == OP_ballot || op == OP_shuffle;
}

bool interpreter_accepts(Op op)
{
    return both_accept(op) || op == OP_reduce || op == OP_trace || op == OP_bounds || op == OP_order ||
           op == OP_doubt;
}

static bool cpu_accepts(Op op)
{
    return both_accept(op) || op_has(op, PREDICATED);
}

static bool check_size(const Module *module, ShoalError *error)
{
    return !error->failed && (module_cost(module) <= MAX_COMPILED_COST ||
                              fail_at(of_kind(LIMIT, error), &module->source, 0,
                                      "the %s is too large: the limit is %d operations after inlining",
                                      module_is_compute(module) ? "kernel" : "shader", MAX_COMPILED_COST));
}

/* Four vectors at a time run about twice as fast as one and take four times as long to compile, which a
 * thumbnail or a very large shader does not repay. */
static uint32_t choose_parts(const Module *module, bool uses_llvm, uint64_t pixels)
{
    enum { THUMBNAIL_PIXELS = 128 * 72, LARGE_COST = 8000, HUGE_COST = 40000, LLVM_SLOWNESS = 8 };
    uint32_t cost = module_cost(module) / (uses_llvm ? 1 : LLVM_SLOWNESS);
    if ((pixels && pixels <= THUMBNAIL_PIXELS) || cost > HUGE_COST)
        return 1;
    return cost > LARGE_COST ? 2 : 4;
}

static bool may_grow(const Module *module, const SpecializeLimits *limits)
{
    const Function *entry = module_entry(module);
    for (Value at = 0; limits->unroll.any_loop && at < entry->insts.count; at++)
        if (ir_inst(entry, at)->op == OP_loop)
            return true;
    return module->functions.count > 1;
}

bool cpu_lower_shader(Module *module, const CpuTarget *target, const DrawState *state,
                      const ShoalOptions *options, CpuPlan *plan, ShoalError *error)
{
    bool optimizes = !options->unoptimized, is_interpreted = options->device == SHOAL_DEVICE_INTERP;
    const SpecializeLimits *limits = target->vector_lanes >= X86_FEWEST_LANES ? x86_limits : llvm_limits;
    module->is_precise = options->precise;
    module->has_fma = target->has_fma;
    Runner runner = runner_start("cpu", module, options, error);
    RUN_PASS(&runner, "fix-meaning", pass_fix_meaning(module));
    if (optimizes)
        RUN_PASS(&runner, "specialize", pass_trim_calls(module), pass_specialize(module, limits[0]),
                 pass_trim_calls(module), pass_use_reciprocals(module));
    RUN_PASS(&runner, "textures", pass_lower_pixels(module, state->format, state->opaque),
             pass_share_reads(module, MAX_INLINE_READS), pass_lower_textures(module, state->samplers),
             pass_simplify(module));
    /* The processor's conversions differ in a NaN's bits. */
    if (optimizes && limits == x86_limits && !options->precise)
        RUN_PASS(&runner, "halves", pass_find_halves(module));
    RUN_PASS(&runner, "math", pass_lower_math(module), pass_simplify(module));

    module->is_settled = true;
    plan->may_change = optimizes && !is_interpreted && !error->failed && !module_depends_on_tiling(module);
    plan->may_grow = plan->may_change && may_grow(module, &limits[1]);
    bool is_second_tier = options->tier == 2 && plan->may_grow;
    if (is_second_tier)
        RUN_PASS(&runner, "inline-more", pass_specialize(module, limits[1]), pass_trim_calls(module));
    if (optimizes)
        RUN_PASS(&runner, "hoist", pass_hoist_frame(module), pass_hoist_loops(module),
                 pass_trim_calls(module));
    if (is_interpreted || error->failed)
        return runner_finish(&runner, interpreter_accepts);

    plan->is_x86 =
        x86_accepts(module, MIN(target->vector_lanes, options->lanes ? options->lanes : UINT32_MAX));
    bool uses_llvm = !plan->is_x86;
    if (uses_llvm)
        RUN_PASS(&runner, "outline",
                 pass_outline(module, is_second_tier ? SECOND_TIER_PIECE_COST : PIECE_COST),
                 pass_simplify(module));
    RUN_PASS(&runner, "predicate", pass_predicate(module, PREDICATE_VARYING), pass_make_values(module));
    if (!check_size(module, error))
        return false;
    plan->vector_lanes = target->vector_lanes;
    plan->most_lanes = uses_llvm                          ? MAX_LLVM_LANES
                       : module_find(module, SPARES_IDLE) ? MAX_COLLECTED_LANES
                                                          : MAX_TILE_LANES;
    plan->lanes = options->lanes ? MIN(options->lanes, plan->most_lanes)
                                 : choose_parts(module, uses_llvm, state->pixels) * target->vector_lanes;
    if (plan->may_change && !options->lanes && module_is_layer(module)) {
        plan->lanes = target->vector_lanes;
        plan->may_change = false;
    }
    if (optimizes)
        RUN_PASS(&runner, "repeats", pass_remember_repeats(module));
    if (optimizes && plan->lanes > target->vector_lanes)
        RUN_PASS(&runner, "cells", pass_share_cells(module));
    return runner_finish(&runner, cpu_accepts);
}

/* Whether it may count on the invocations of a subgroup keeping in step. */
static bool uses_subgroup(const Module *module, const Inst *inst)
{
    (void)module;
    return op_has(inst->op, SUBGROUP_OP) || (inst->op == OP_barrier && inst->imm != BARRIER_GROUP) ||
           (op_has(inst->op, ACCESSES_MEMORY) && ACCESS_HOW(inst->imm) == ACCESS_VOLATILE);
}

static bool keeps_tile_of_sums(const Module *module)
{
    enum { MANY_SUMS = 16 };
    const Function *entry = module_entry(module);
    bool has_sums = false;
    for (Value at = 0; at < entry->insts.count; at++)
        has_sums |= ir_inst(entry, at)->op == OP_loop && ir_inst(entry, at)->operand_count >= MANY_SUMS;
    Arena arena = {0};
    bool keeps_in_step = module_functions_with(module, uses_subgroup, &arena)[module->functions.count - 1];
    arena_free(&arena);
    return has_sums && !keeps_in_step && !module->compute.matrix_forms.count;
}

/* Matrices, and a tile of sums, bring enough independent work of their own. But for the sums, which would
 * spill, a wave holds whole subgroups. */
static uint32_t choose_lanes(const Module *module, const CpuTarget *target, uint32_t asked)
{
    const Compute *compute = &module->compute;
    if (!asked && keeps_tile_of_sums(module))
        return target->vector_lanes;
    uint32_t lanes = (compute->matrix_forms.count ? 1 : choose_parts(module, true, 0)) * target->vector_lanes;
    lanes = MAX(asked ? asked : lanes, compute->subgroup_size);
    uint32_t fewest = module_find(module, SUBGROUP_OP) ? compute->subgroup_size : 4;
    while (lanes / 2 >= compute_invocations(compute) && lanes / 2 >= fewest)
        lanes /= 2;
    return lanes;
}

bool cpu_lower_kernel(Module *module, const CpuTarget *target, const SamplerState *samplers,
                      const ShoalOptions *options, WavePlan *waves, bool *has_barriers, ShoalError *error)
{
    bool optimizes = !options->unoptimized;
    module->is_precise = options->precise;
    module->has_fma = target->has_fma;
    Runner runner = runner_start("cpu", module, options, error);
    RUN_PASS(&runner, "fix-meaning", pass_fix_meaning(module));
    if (optimizes)
        RUN_PASS(&runner, "specialize", pass_specialize(module, kernel_limits),
                 pass_inline_locks(module, LOCK_INLINE_BUDGET));
    if (module->samplers.count)
        RUN_PASS(&runner, "textures", pass_lower_textures(module, samplers), pass_simplify(module));
    RUN_PASS(&runner, "matrices", pass_lower_matrices(module, NULL, NULL));
    /* The processors that fuse convert halves too. */
    RUN_PASS(&runner, "math", pass_lower_math(module), target->has_fma ? (void)0 : pass_lower_halves(module),
             pass_simplify(module));
    if (optimizes)
        RUN_PASS(&runner, "hoist", pass_hoist_loops(module), pass_simplify(module),
                 pass_widen_spin_loops(module));
    if (!check_size(module, error) || !waves)
        return runner_finish(&runner, interpreter_accepts);

    module->is_settled = true;
    RUN_PASS(&runner, "inline-barriers", pass_inline_barriers(module), pass_bound_counters(module),
             pass_simplify(module));
    uint32_t lanes = error->failed ? 1 : choose_lanes(module, target, options->lanes);
    *waves = (WavePlan){lanes, (compute_invocations(&module->compute) + lanes - 1) / lanes, 0};
    RUN_PASS(&runner, "predicate", pass_guard_group(module, lanes), pass_predicate(module, PREDICATE_VARYING),
             pass_make_values(module));
    RUN_PASS(&runner, "reductions", pass_lower_reductions(module), pass_hoist_loops(module),
             pass_simplify(module));
    RUN_PASS(&runner, "barriers", *has_barriers = pass_keep_across_barriers(module));
    return runner_finish(&runner, cpu_accepts);
}
