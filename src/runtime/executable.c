/* Chooses between machine code and the interpreter, and runs the per-frame work for both. */
#include "runtime/executable.h"

#include "back/cpu/cpu.h"
#include "back/interp/interp.h"
#include "base/attempt.h"
#include "ir/eval.h"

struct Executable {
    Arena arena;
    Module *module;
    Interpreter *interpreter; /* runs the setup function for compiled code too */
    CpuCode *code;
    CpuPlan plan;
    RunInputs inputs;
    uint32_t *hoisted;
};

static bool prepare(Executable *executable, const DrawState *state, const ShoalOptions *options,
                    bool is_aside, ShoalError *error)
{
    Module *module = executable->module;
    CpuTarget target;
    if (!cpu_find_target(options->cpu, &target, &executable->arena, error) ||
        !cpu_lower_shader(module, &target, state, options, &executable->plan, error))
        return false;
    executable->interpreter = interp_create(module, &executable->arena);
    executable->hoisted =
        arena_array(&executable->arena, uint32_t, 1 + (module->setup ? module->setup->insts.count : 0));
    return options->device == SHOAL_DEVICE_INTERP ||
           (executable->code =
                (is_aside ? cpu_compile_aside : cpu_compile)(module, &target, &executable->plan, error));
}

static Executable *create(const Module *module, const DrawState *state, const ShoalOptions *options,
                          bool is_aside, ShoalError *error)
{
    Arena arena = {0};
    Executable *executable = arena_new(&arena, Executable);
    *executable = (Executable){.arena = arena, .module = module_clone(module)};
    if (prepare(executable, state, options, is_aside, error))
        return executable;
    executable_destroy(executable);
    return NULL;
}

Executable *executable_create_aside(const Module *module, const DrawState *state, const ShoalOptions *options,
                                    ShoalError *error)
{
    return create(module, state, options, true, error);
}

bool executable_load(Executable *executable, ShoalError *error)
{
    return cpu_load(executable->code, error);
}

Executable *executable_create(const Module *module, const DrawState *state, const ShoalOptions *options,
                              ShoalError *error)
{
    Executable *volatile executable = NULL;
    ATTEMPT(NULL, error, executable = create(module, state, options, false, error));
    return executable;
}

void executable_destroy(Executable *executable)
{
    if (!executable)
        return;
    cpu_destroy(executable->code);
    module_destroy(executable->module);
    Arena arena = executable->arena;
    arena_free(&arena);
}

const Module *executable_module(const Executable *executable)
{
    return executable->module;
}

const CpuPlan *executable_plan(const Executable *executable)
{
    return &executable->plan;
}

size_t executable_setup_size(const Executable *executable)
{
    return interp_setup_scratch_size(executable->interpreter);
}

size_t executable_scratch_size(const Executable *executable)
{
    size_t setup = executable_setup_size(executable);
    size_t draw =
        executable->code ? cpu_scratch_size(executable->code) : interp_scratch_size(executable->interpreter);
    return setup > draw ? setup : draw;
}

void executable_begin_frame(Executable *executable, const RunInputs *inputs, void *scratch)
{
    executable->inputs = *inputs;
    FloatMode float_mode = float_mode_enter();
    interp_run_setup(executable->interpreter, inputs, executable->hoisted, scratch);
    float_mode_leave(float_mode);
}

void executable_forget(const Executable *executable, void *scratch)
{
    if (executable->code)
        cpu_forget(executable->code, scratch);
}

void executable_draw(const Executable *executable, const DrawArea *area, void *scratch)
{
    executable_draw_with(executable, &executable->inputs, area, scratch);
}

void executable_draw_with(const Executable *executable, const RunInputs *inputs, const DrawArea *area,
                          void *scratch)
{
    FloatMode float_mode = float_mode_enter();
    if (executable->code)
        cpu_draw(executable->code, inputs, executable->hoisted, area, scratch);
    else
        interp_draw(executable->interpreter, inputs, executable->hoisted, area, scratch);
    float_mode_leave(float_mode);
}
