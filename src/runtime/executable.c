/* The list of passes for the CPU and the interpreter, and the choice between the two. */
#include "runtime/executable.h"

#include "back/cpu/cpu.h"
#include "back/interp/interp.h"
#include "ir/eval.h"
#include "pass/pass.h"

/* Costs, in vector instructions. LLVM's time grows with them, and faster than in proportion. */
enum { PIECE_COST = 1500, MAX_COMPILED_COST = 500000 };
static const SpecializeLimits limits = {
    .inline_budget = 2500,
    .unroll = {.any_loop = 500, .rewarding_loop = 2000, .total_growth = 6000, .setup_growth = 16000},
    .selects = {.with_uniform_index = 4, .with_varying_index = 32, .spares_tables = true},
};

struct Executable {
    Arena arena;
    Module *module;
    Interpreter *interpreter; /* runs the setup function for compiled code too */
    CpuCode *kernel;
    RunInputs inputs;
    uint32_t *hoisted;
};

typedef void Step(Module *module, const ExecutableOptions *options);

static void fix_meaning(Module *module, const ExecutableOptions *options)
{
    (void)options;
    pass_fix_meaning(module);
}

static void specialize(Module *module, const ExecutableOptions *options)
{
    (void)options;
    pass_trim_calls(module);
    pass_specialize(module, limits);
    pass_trim_calls(module);
}

static void lower(Module *module, const ExecutableOptions *options)
{
    pass_lower_pixels(module, options->format, options->opaque);
    pass_lower_textures(module, options->samplers);
    pass_simplify(module);
    pass_lower_math(module);
    pass_simplify(module);
}

static void hoist(Module *module, const ExecutableOptions *options)
{
    (void)options;
    pass_hoist_frame(module);
    pass_hoist_loops(module);
    pass_trim_calls(module);
}

static void predicate(Module *module, const ExecutableOptions *options)
{
    (void)options;
    module->is_settled = true;
    pass_outline(module, PIECE_COST);
    pass_simplify(module);
    pass_predicate(module, PREDICATE_VARYING);
    pass_make_values(module);
}

static bool run_passes(Module *module, const ExecutableOptions *options, ShoalError *error)
{
    bool optimizes = !options->unoptimized;
    Step *const steps[] = {fix_meaning, optimizes ? specialize : NULL, lower, optimizes ? hoist : NULL,
                           options->interpret ? NULL : predicate};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (options->cancel && atomic_load(options->cancel))
            return fail(error, "cancelled");
        if (steps[i])
            steps[i](module, options);
        if (!ir_verify(module, error))
            return false;
    }
    return true;
}

static bool compile(Executable *executable, const CpuTarget *target, const ExecutableOptions *options,
                    ShoalError *error)
{
    Module *module = executable->module;
    if (module_cost(module) > MAX_COMPILED_COST)
        return fail_at(error, &module->source, 0,
                       "the shader is too large: the limit is %d operations after inlining",
                       MAX_COMPILED_COST);
    uint32_t lanes = options->lanes ? options->lanes : cpu_choose_lanes(module, target, options->pixels);
    if (lanes > target->vector_lanes && !options->unoptimized) {
        FloatMode float_mode = float_mode_enter();
        pass_share_cells(module);
        float_mode_leave(float_mode);
        if (!ir_verify(module, error))
            return false;
    }
    executable->kernel = cpu_compile(module, target, lanes, error);
    return executable->kernel != NULL;
}

static bool prepare(Executable *executable, const ExecutableOptions *options, ShoalError *error)
{
    Module *module = executable->module;
    CpuTarget target;
    uint32_t lanes = options->lanes;
    if (lanes && (lanes < 4 || lanes > 64 || lanes & (lanes - 1)))
        return fail(error, "the number of lanes must be 4, 8, 16, 32 or 64");
    if (!cpu_find_target(options->cpu, &target, &executable->arena, error))
        return false;
    module->is_precise = options->precise;
    module->has_fma = target.has_fma;
    FloatMode float_mode = float_mode_enter();
    bool is_lowered = run_passes(module, options, error);
    float_mode_leave(float_mode);
    if (!is_lowered)
        return false;

    executable->interpreter = interp_create(module, &executable->arena);
    executable->hoisted =
        arena_array(&executable->arena, uint32_t, 1 + (module->setup ? module->setup->insts.count : 0));
    return options->interpret || compile(executable, &target, options, error);
}

Executable *executable_create(const Module *module, const ExecutableOptions *options, ShoalError *error)
{
    Arena arena = {0};
    Executable *executable = arena_new(&arena, Executable);
    *executable = (Executable){.arena = arena, .module = module_clone(module)};
    if (prepare(executable, options, error))
        return executable;
    executable_destroy(executable);
    return NULL;
}

void executable_destroy(Executable *executable)
{
    if (!executable)
        return;
    cpu_destroy(executable->kernel);
    module_destroy(executable->module);
    Arena arena = executable->arena;
    arena_free(&arena);
}

const Module *executable_module(const Executable *executable)
{
    return executable->module;
}

size_t executable_scratch_size(const Executable *executable)
{
    size_t setup = interp_setup_scratch_size(executable->interpreter);
    size_t draw = executable->kernel ? cpu_scratch_size(executable->kernel)
                                     : interp_scratch_size(executable->interpreter);
    return setup > draw ? setup : draw;
}

void executable_begin_frame(Executable *executable, const RunInputs *inputs, void *scratch)
{
    executable->inputs = *inputs;
    FloatMode float_mode = float_mode_enter();
    interp_run_setup(executable->interpreter, inputs, executable->hoisted, scratch);
    float_mode_leave(float_mode);
}

void executable_draw(const Executable *executable, const DrawArea *area, void *scratch)
{
    FloatMode float_mode = float_mode_enter();
    if (executable->kernel)
        cpu_draw(executable->kernel, &executable->inputs, executable->hoisted, area, scratch);
    else
        interp_draw(executable->interpreter, &executable->inputs, executable->hoisted, area, scratch);
    float_mode_leave(float_mode);
}
