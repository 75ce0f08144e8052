/* From a module to checked text: the passes, then selection, scheduling and writing. */
#include "back/mncore/compiler/steps.h"
#include "back/mncore/vsm/check.h"
#include "os/cancel.h"

enum { SURELY_FITTING_VALUES = 256 };

static bool generate(MncoreProgram *program, const LoopPlan *plan, const ShoalCancel *cancel,
                     ShoalError *error)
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
        ok = schedule_build(&schedule, &tile, plan->cancel)
                 ? mncore_emit(program, &schedule, error)
                 : cancel_check(cancel, error) && mncore_refuse_length(program->module, plan, error);
    }
    arena_free(&schedule.arena);
    arena_free(&tile.arena);
    return ok;
}

static void blame_compiler(void *error, uint32_t line, const char *rule, const char *message)
{
    fail(of_kind(INTERNAL, error), "internal error: line %u of the generated vsm breaks the rule '%s': %s",
         line, rule, message);
}

MncoreProgram *mncore_compile_whole(const Module *module, const DrawState *state, const ShoalOptions *options,
                                    ShoalError *error)
{
    Arena arena = {0};
    MncoreProgram *program = arena_new(&arena, MncoreProgram);
    *program =
        (MncoreProgram){.arena = arena, .whole = module_clone(module), .text = {.arena = &program->arena}};
    LoopPlan plan = {.is_static = true,
                     .max_iterations = options->max_iterations,
                     .max_size = SHOAL_VSM_MAX_STEPS,
                     .cancel = cancel_flag(options->cancel)};
    if (mncore_lower(program, state, options, &plan, error) &&
        generate(program, &plan, options->cancel, error) &&
        vsm_parse(&program->parsed, (SourceFile){"generated vsm", program->text.data}, error) &&
        vsm_check(&(VsmChecker){.program = &program->parsed, .complain = blame_compiler, .user = error}))
        return program;
    mncore_destroy(program);
    return NULL;
}

MncoreProgram *mncore_compile(const Module *module, const DrawState *state, const ShoalOptions *options,
                              ShoalError *error)
{
    return mncore_check_length(module, state, options, error)
               ? mncore_compile_whole(module, state, options, error)
               : NULL;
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
