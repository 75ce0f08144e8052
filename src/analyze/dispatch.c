/* A dispatch of a compute kernel. The subgroup size is part of a kernel's meaning, so it is imported and
 * measured once for each size that the machines have. */
#include "analyze/analysis.h"

#include "os/cancel.h"
#include "runtime/dispatcher.h"

#include <math.h>

enum {
    MOST_GROUPS = 64,
    FEWEST_GROUPS = 4,
    SAMPLED_INVOCATIONS = 4096,
    MOST_ASSUMED_BYTES = 1 << 30,
    MOST_TRIPS_ON_ZEROS = 1 << 22,
    NARROWEST_WAVE = 8,
    INTEL_WIDTH = 16
};

/* MN-Core 2 has no waves, so it keeps the kernel's size, or the nearest that can be measured. DPAS fixes
 * Intel's width. Otherwise its compiler's usual choice is taken. */
static uint32_t subgroup_on(const Machine *machine, const Module *module)
{
    if (machine->family == FAMILY_MNCORE)
        return (uint32_t)fmax(NARROWEST_WAVE, fmin(module->compute.subgroup_size, MAX_SUBGROUP_SIZE));
    bool uses_unit = module->compute.matrix_forms.count && machine_matrix_unit(machine).generation;
    return machine->family == FAMILY_INTEL && !uses_unit ? INTEL_WIDTH : (uint32_t)machine->wave;
}

static double count_invocations(const Dispatch *dispatch)
{
    const uint32_t *groups = dispatch->groups;
    return (double)groups[0] * groups[1] * groups[2] *
           compute_invocations(&dispatch->bindings->module->compute);
}

static bool is_given(const Dispatch *dispatch, const Module *module, uint32_t memory)
{
    return module->compute.memories.items[memory].kind != MEMORY_SHARED &&
           memory < dispatch->bindings->module->compute.memories.count &&
           dispatch->bindings->memories[memory];
}

static uint32_t size_of(const Dispatch *dispatch, const Module *module, uint32_t index)
{
    const Memory *memory = &module->compute.memories.items[index];
    if (is_given(dispatch, module, index))
        return dispatch->bindings->sizes[index];
    double elements = memory->array_stride ? fmin(count_invocations(dispatch),
                                                  floor((double)MOST_ASSUMED_BYTES / memory->array_stride))
                                           : 0;
    return (uint32_t)fmax(memory->size, memory->array_offset + elements * memory->array_stride);
}

/* Zeros that nobody asked for can make a loop endless, as when one is its step. */
static bool check_ended(const Analyzer *analyzer, const GpuProgram *program, const Profile *profile,
                        ShoalError *error)
{
    uint32_t segment = profile->endless_segment;
    return !segment ||
           fail_at(
               error, &program->module->source, program->source_place[program->segments.items[segment].start],
               "this loop does not seem to end, and may need shoal_kernel_set() or shoal_kernel_load() (%s)",
               analyzer->note);
}

/* The run writes to copies, so the caller's buffers stay as they are. */
static bool measure(const Analyzer *analyzer, const Dispatch *dispatch, const GpuProgram *program,
                    Profile *profile, Arena *arena, ShoalError *error)
{
    Module *module = profile_instrument(program, profile->accesses != NULL, analyzer->options, error);
    if (!module)
        return false;
    uint32_t count = module->compute.memories.count, *sizes = arena_array(arena, uint32_t, count);
    uint8_t **memories = (uint8_t **)arena_array(arena, void *, count);
    bool ok = true;
    for (uint32_t i = 0; i < count && ok; i++) {
        if (!module->compute.memories.items[i].is_used)
            continue;
        sizes[i] = size_of(dispatch, module, i);
        memories[i] = memory_allocate(sizes[i]);
        ok = memories[i] || fail(of_kind(MEMORY, error), "out of memory for a copy of the buffers");
        if (ok && is_given(dispatch, module, i))
            memcpy(memories[i], dispatch->bindings->memories[i], sizes[i]);
    }
    GroupInputs inputs = {.run.textures = dispatch->bindings->textures,
                          .run.cancel = cancel_flag(analyzer->options->cancel),
                          .memories = memories,
                          .sizes = sizes};
    memcpy(inputs.builtins + BUILTIN_GROUP_COUNT, dispatch->groups, sizeof dispatch->groups);
    ok = ok &&
         profile_groups(program, module, &inputs, analyzer->tiles, analyzer->note ? MOST_TRIPS_ON_ZEROS : 0,
                        arena, profile, error) &&
         check_ended(analyzer, program, profile, error);
    for (uint32_t i = 0; i < count; i++)
        memory_free(memories[i]);
    module_destroy(module);
    return ok;
}

static bool measure_work(const Analyzer *analyzer, const Dispatch *dispatch, const AnalyzedShader *shader,
                         Workload *work, Arena *arena, ShoalError *error)
{
    const Module *module = work->program->module;
    uint32_t *sizes = arena_array(arena, uint32_t, module->compute.memories.count);
    for (uint32_t i = 0; i < module->compute.memories.count; i++)
        sizes[i] = module->compute.memories.items[i].is_used ? size_of(dispatch, module, i) : 0;
    work->memory_bytes = sizes;
    work->profile.accesses = arena_array(arena, AccessCounts, module_entry(module)->insts.count);
    Profile loops = {0};
    if (!measure(analyzer, dispatch, work->program, &work->profile, arena, error) ||
        (shader->as_written.module &&
         !measure(analyzer, dispatch, &shader->as_written, &loops, arena, error)))
        return false;
    if (shader->as_written.module)
        work->loops = loops_gather(&shader->as_written, &loops, arena);
    return true;
}

static const char *note_assumptions(const Dispatch *dispatch, Arena *arena)
{
    const Module *module = dispatch->bindings->module;
    Text missing = {.arena = arena}, note = {.arena = arena};
    for (uint32_t i = 0; i < module->compute.memories.count; i++) {
        const Memory *memory = &module->compute.memories.items[i];
        if (memory->is_used && memory->kind <= MEMORY_UNIFORM && !is_given(dispatch, module, i))
            text_print(&missing, "%s%s", missing.length ? ", " : "", binding_key(arena, memory));
    }
    const char *unset = bindings_unset_fields(dispatch->bindings, arena);
    if (missing.length)
        text_print(&note, "buffers not given, and so zeros with an element for each invocation: %s",
                   missing.data);
    if (*unset)
        text_print(&note, "%snot set, and so 0: %s", note.length ? "; " : "", unset);
    return note.data;
}

static bool has_idle_loop(const Loops *loops)
{
    for (uint32_t i = 0; i < loops->list.count; i++)
        if (loops->list.items[i].entries.lanes > 0 && loops->list.items[i].trips.lanes == 0)
            return true;
    return false;
}

/* Zeros for sizes leave a kernel with nothing to do, which must not pass for speed. */
static const char *note_idleness(const Workload *work, const char *assumptions, Arena *arena)
{
    double all = 0, idle = 0;
    for (uint32_t i = 0; i < work->program->segments.count; i++) {
        const Segment *segment = &work->program->segments.items[i];
        all += segment->cost + segment->flops;
        idle += work->profile.segments[i].lanes > 0 ? 0 : segment->cost + segment->flops;
    }
    const char *sign = 3 * idle > all ? arena_format(arena, "%.0f%% of the code never ran", 100 * idle / all)
                       : has_idle_loop(&work->loops) ? "a loop made no trips"
                                                     : NULL;
    return assumptions && sign
               ? arena_format(arena, "%s; with these, %s, so give the real constants and buffers",
                              assumptions, sign)
               : assumptions;
}

/* Nor must a buffer that is too short, since an access beyond its end moves nothing. */
static const char *note_strays(const Workload *work, const char *earlier, Arena *arena)
{
    const Function *function = gpu_program_function(work->program);
    double lanes = 0, strays = 0;
    for (Value at = 0; at < function->insts.count; at++) {
        const Memory *memory = access_memory_of(work->program->module, ir_inst(function, at));
        if (memory && memory->kind != MEMORY_SHARED) {
            lanes += work->profile.accesses[at].lanes;
            strays += work->profile.accesses[at].strays;
        }
    }
    if (10 * strays <= lanes)
        return earlier;
    return arena_format(arena,
                        "%s%s%.0f%% of the accesses were beyond the end of a buffer and moved nothing, so "
                        "give the buffers their real sizes",
                        earlier ? earlier : "", earlier ? "; " : "", 100 * strays / lanes);
}

static bool uses_doubles(const Function *function)
{
    for (Value at = 0; at < function->insts.count; at++) {
        const Inst *inst = ir_inst(function, at);
        if (inst->op == OP_wide && (inst->imm == OP_fadd || inst->imm == OP_fsub || inst->imm == OP_fmul ||
                                    inst->imm == OP_fma || inst->imm == OP_fdiv))
            return true;
    }
    return false;
}

static void describe_textures(const Bindings *bindings, Workload *work, Arena *arena)
{
    uint32_t count = bindings->module->samplers.count;
    work->texel_bytes = arena_array(arena, double, count);
    work->texture_bytes = arena_array(arena, double, count);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *size = bindings->textures[i] + TEXTURE_WIDTH;
        work->texel_bytes[i] = 4;
        work->texture_bytes[i] = work->texel_bytes[i] * size[0] * size[1] * size[2];
    }
}

/* A kernel that cannot have subgroups of this size keeps its own, and is then only estimated. */
static const Workload *add_size(Analyzer *analyzer, const Dispatch *dispatch, uint32_t size,
                                const bool *is_wanted, ShoalError *error)
{
    Arena *arena = &analyzer->arena;
    KernelSource source = *dispatch->source;
    source.subgroup_size = size;
    ShoalError refusal = {0};
    Module *imported = kernel_load(arena, &source, &refusal);
    if (imported)
        list_push(arena, &analyzer->modules, imported);
    const AnalyzedShader *shader =
        analyzer_add_shader(analyzer, imported ? imported : dispatch->bindings->module,
                            dispatch->bindings->samplers, is_wanted, error);
    if (!shader)
        return NULL;
    Workload *work = arena_new(arena, Workload);
    *work =
        (Workload){"main",
                   shader->original,
                   &shader->program,
                   .width = dispatch->groups[0],
                   .height = dispatch->groups[1] * dispatch->groups[2],
                   .repeats = 1,
                   .note = imported ? NULL : arena_format(arena, "it cannot run here: %s", refusal.message)};
    describe_textures(dispatch->bindings, work, arena);
    if (imported && uses_doubles(gpu_program_function(work->program)))
        work->note = "doubles are costed as floats, though most GPUs take 2 to 64 times as long over them";
    return measure_work(analyzer, dispatch, shader, work, arena, error) ? work : NULL;
}

bool analyzer_add_dispatch(Analyzer *analyzer, const Dispatch *dispatch, ShoalError *error)
{
    Arena *arena = &analyzer->arena;
    const Module *module = dispatch->bindings->module;
    const Machine *machines = analyzer->machines.items;
    uint32_t count = analyzer->machines.count;
    if (!analyzer->tiles)
        analyzer->tiles =
            (uint32_t)fmax(FEWEST_GROUPS, fmin(MOST_GROUPS, (double)SAMPLED_INVOCATIONS /
                                                                compute_invocations(&module->compute)));
    analyzer->note = note_assumptions(dispatch, arena);
    AnalyzedDraw draw = {.costs = arena_array(arena, Cost, count)};
    bool *is_wanted = arena_array(arena, bool, count);
    for (uint32_t size = NARROWEST_WAVE; size <= MAX_SUBGROUP_SIZE; size *= 2) {
        bool is_needed = false;
        for (uint32_t i = 0; i < count; i++)
            is_needed |= is_wanted[i] = subgroup_on(&machines[i], module) == size;
        if (!is_needed)
            continue;
        draw.work = add_size(analyzer, dispatch, size, is_wanted, error);
        if (!draw.work)
            return false;
        for (uint32_t i = 0; i < count; i++)
            if (is_wanted[i])
                draw.costs[i] = analyzer_cost(analyzer, analyzer->shaders.items[analyzer->shaders.count - 1],
                                              draw.work, i, error);
    }
    if (draw.work)
        analyzer->note = note_strays(draw.work, note_idleness(draw.work, analyzer->note, arena), arena);
    list_push(arena, &analyzer->draws, draw);
    return !error->failed;
}
