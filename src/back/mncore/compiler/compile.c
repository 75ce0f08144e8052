/* The list of passes from a module to checked text. */
#include "back/mncore/compiler/emit.h"
#include "back/mncore/compiler/expand.h"
#include "back/mncore/vsm/check.h"
#include "ir/eval.h"
#include "pass/pass.h"

enum { MAX_INPUTS = 1280, SURELY_FITTING_VALUES = 256 };

static bool refuse_textures(const Module *module, ShoalError *error)
{
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        for (Value at = 0; at < function->insts.count; at++)
            if (ir_inst(function, at)->op == OP_sample)
                return fail_at(error, &module->source, ir_inst(function, at)->place,
                               "MN-Core 2 cannot read textures: a PE reaches only its own memories");
    }
    return true;
}

static bool refuse_length(const Module *module, const LoopPlan *plan, ShoalError *error)
{
    if (plan->cancel && atomic_load(plan->cancel))
        return fail(error, "cancelled");
    return fail_at(error, &module->source, plan->largest_loop,
                   "the shader unrolls past the limit of %d steps for MN-Core 2%s", SHOAL_VSM_MAX_STEPS,
                   plan->largest_loop ? "; this loop adds the most" : "");
}

/* Maths is lowered last, when unrolling has made exponents constant. Its precise forms branch. */
static bool straighten(Module *module, const MncoreOptions *options, LoopPlan *plan, ShoalError *error)
{
    pass_fix_meaning(module);
    if (!refuse_textures(module, error))
        return false;
    pass_lower_pixels(module, options->format, options->opaque);
    if (!pass_resolve_loops(module, plan, error) || !pass_flatten(module, false, error))
        return false;
    if (module_inlined_size(module) > plan->max_size)
        return refuse_length(module, plan, error);
    pass_inline(module, UINT32_MAX, false);
    pass_simplify(module);
    if (module_cost(module) / 4 > plan->max_size)
        return refuse_length(module, plan, error);
    pass_lower_math(module);
    return !module->is_precise || pass_flatten(module, false, error);
}

static uint32_t count_inputs(const Module *module)
{
    return INPUT_HOISTED + module->setup->insts.count - ir_first_return(module->setup);
}

/* When the host's results would crowd the LMs, the PEs do its work. */
static bool divide_work(MncoreProgram *program, ShoalError *error)
{
    Module *whole = program->module;
    for (uint32_t is_host_idle = 0; is_host_idle < 2; is_host_idle++) {
        program->module = module_clone(whole);
        mncore_expand(program->module, is_host_idle);
        program->input_count = count_inputs(program->module);
        if (program->input_count <= MAX_INPUTS) {
            program->whole = whole;
            return true;
        }
        module_destroy(program->module);
    }
    program->module = whole;
    return fail_at(
        error, &whole->source, 0,
        "the shader does not fit in an MN-Core 2 PE: it reads %u uniform numbers, and the limit is %d",
        program->input_count - INPUT_HOISTED, MAX_INPUTS - INPUT_HOISTED);
}

static bool generate(MncoreProgram *program, const LoopPlan *plan, ShoalError *error)
{
    Tile tile = {0};
    Schedule schedule = {0};
    bool ok = tile_select(&tile, program->module, error);
    if (ok) {
        if (tile_pressure(&tile) > SURELY_FITTING_VALUES)
            tile_recompute(&tile);
        tile_tidy(&tile, MAX_RESIDENT_LONGS - LANE_NUMBER_LONGS - program->input_count);
        program->planes = tile.planes;
        program->discards = tile.discards;
        ok = schedule_build(&schedule, &tile, plan->cancel) ? mncore_emit(program, &schedule, error)
                                                            : refuse_length(program->module, plan, error);
    }
    arena_free(&schedule.arena);
    arena_free(&tile.arena);
    return ok;
}

static void blame_compiler(void *error, uint32_t line, const char *rule, const char *message)
{
    fail(error, "internal error: line %u of the generated vsm breaks the rule '%s': %s", line, rule, message);
}

MncoreProgram *mncore_compile(const Module *module, const MncoreOptions *options, ShoalError *error)
{
    Arena arena = {0};
    MncoreProgram *program = arena_new(&arena, MncoreProgram);
    *program =
        (MncoreProgram){.arena = arena, .module = module_clone(module), .text = {.arena = &program->arena}};
    program->module->is_precise = options->precise;
    program->module->has_fma = program->module->lacks_nan = true;
    LoopPlan plan = {.is_static = true,
                     .max_iterations = options->max_iterations,
                     .max_size = SHOAL_VSM_MAX_STEPS,
                     .cancel = options->cancel};
    FloatMode float_mode = float_mode_enter();
    bool ok = straighten(program->module, options, &plan, error) && divide_work(program, error);
    float_mode_leave(float_mode);
    if (ok && generate(program, &plan, error) &&
        vsm_parse(&program->parsed, (SourceFile){"generated vsm", program->text.data}, error) &&
        vsm_check(&(VsmChecker){.program = &program->parsed, .complain = blame_compiler, .user = error}))
        return program;
    mncore_destroy(program);
    return NULL;
}

void mncore_destroy(MncoreProgram *program)
{
    if (!program)
        return;
    vsm_free(&program->parsed);
    module_destroy(program->module);
    module_destroy(program->whole);
    Arena arena = program->arena;
    arena_free(&arena);
}
