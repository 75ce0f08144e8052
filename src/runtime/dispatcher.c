/* Shares out the work groups of a compute kernel. One thread runs a whole group, and has its own shared
 * memory. Groups are started in order, so one may wait for an earlier one. */
#include "runtime/dispatcher.h"

#include "back/cpu/cpu.h"
#include "back/interp/interp.h"
#include "base/attempt.h"
#include "ir/eval.h"
#include "os/system.h"

#include <stdlib.h>

enum { ALIGNMENT = 64 };

typedef struct {
    GroupInputs inputs;
    uint8_t **memories;
    uint8_t *scratch;
} Worker;

struct Dispatcher {
    Arena arena;
    Module *module;
    const atomic_int *cancel;
    Interpreter *interpreter;
    GroupChecker *checker;
    Findings *findings;
    Arena shadows; /* the checker's, of the latest dispatch */
    CpuCode *code;
    WavePlan waves;
    bool has_barriers;
    Pool *pool, *own_pool;
    Worker *workers;
    uint32_t *sizes;
    const char *device;
};

uint8_t *memory_allocate(size_t size)
{
    uint8_t *block = calloc(1, size + 2 * (size_t)MEMORY_PADDING + ALIGNMENT);
    if (!block)
        return NULL;
    system_prefer_huge_pages(block, size);
    uint8_t shift = (uint8_t)(ALIGNMENT - (uintptr_t)block % ALIGNMENT);
    block[shift - 1] = shift;
    return block + shift + MEMORY_PADDING;
}

void memory_free(uint8_t *memory)
{
    if (memory)
        free(memory - MEMORY_PADDING - memory[-MEMORY_PADDING - 1]);
}

/* Compiling */

/* Returns the bytes of scratch that a thread needs, or 0 on failure. */
static size_t compile(Dispatcher *d, const SamplerState *samplers, const ShoalOptions *options,
                      ShoalError *error)
{
    Module *module = d->module;
    CpuTarget target;
    bool interprets = options->device == SHOAL_DEVICE_INTERP || module->compute.is_checked ||
                      module->compute.subgroup_size > MAX_SUBGROUP_SIZE;
    if (!cpu_find_target(options->cpu, &target, &d->arena, error) ||
        !cpu_lower_kernel(module, &target, samplers, options, interprets ? NULL : &d->waves, &d->has_barriers,
                          error))
        return 0;
    if (interprets) {
        d->interpreter = interp_create(module, &d->arena);
        d->checker = module->compute.is_checked && d->findings
                         ? checker_create(d->interpreter, d->findings, &d->arena)
                         : NULL;
        return interp_scratch_size(d->interpreter);
    }
    d->code = cpu_compile(module, &target, &(CpuPlan){.lanes = d->waves.lanes}, error);
    if (!d->code)
        return 0;
    d->waves.scratch_stride = d->has_barriers ? cpu_scratch_size(d->code) : 0;
    return cpu_scratch_size(d->code) * (d->has_barriers ? d->waves.count : 1);
}

static bool is_group_memory(const Memory *memory)
{
    return memory->kind == MEMORY_SHARED && memory->is_used;
}

static bool start_workers(Dispatcher *d, uint32_t threads, size_t scratch_size, ShoalError *error)
{
    const Compute *compute = &d->module->compute;
    if (!d->pool)
        d->pool = d->own_pool = pool_create(d->checker ? 1 : threads ? threads : system_cores(), error);
    if (!d->pool)
        return false;
    threads = pool_threads(d->pool);
    d->device = arena_format(&d->arena, "%s, %u thread%s", d->code ? "cpu" : "interp", threads,
                             threads == 1 ? "" : "s");
    d->sizes = arena_array(&d->arena, uint32_t, compute->memories.count);
    d->workers = arena_array(&d->arena, Worker, threads);
    size_t bytes = (scratch_size + compute_shared_bytes(compute)) * threads;
    bool has_room = bytes < system_memory();
    for (Worker *worker = d->workers; has_room && worker < d->workers + threads; worker++) {
        worker->memories = arena_array(&d->arena, uint8_t *, compute->memories.count);
        worker->scratch = memory_allocate(scratch_size);
        has_room = worker->scratch;
        for (uint32_t i = 0; has_room && i < compute->memories.count; i++) {
            if (!is_group_memory(&compute->memories.items[i]))
                continue;
            worker->memories[i] = memory_allocate(compute->memories.items[i].size);
            has_room = worker->memories[i];
        }
    }
    return has_room || fail(of_kind(MEMORY, error),
                            "there is not enough memory: the kernel's arrays need %zu MiB on %u threads",
                            bytes >> 20, threads);
}

static bool prepare(Dispatcher *d, const Module *module, const SamplerState *samplers,
                    const ShoalOptions *options, ShoalError *error)
{
    volatile size_t scratch_size = 0;
    return ATTEMPT_INTO(&d->module, d->cancel, error,
                        (d->module = module_clone(module)) &&
                            (scratch_size = compile(d, samplers, options, error))) &&
           SHELTER(NULL, error, start_workers(d, options->threads, scratch_size, error));
}

Dispatcher *dispatcher_create(const Module *module, const ShoalOptions *options, DispatchSetup setup,
                              ShoalError *error)
{
    Arena arena = {0};
    Dispatcher *d = arena_new(&arena, Dispatcher);
    *d = (Dispatcher){.arena = arena, .cancel = setup.cancel, .pool = setup.pool, .findings = setup.findings};
    if (prepare(d, module, setup.samplers, options, error))
        return d;
    dispatcher_destroy(d);
    return NULL;
}

void dispatcher_destroy(Dispatcher *d)
{
    if (!d)
        return;
    for (uint32_t thread = 0; d->workers && thread < pool_threads(d->pool); thread++) {
        const Compute *compute = &d->module->compute;
        const Worker *worker = &d->workers[thread];
        memory_free(worker->scratch);
        for (uint32_t i = 0; worker->memories && i < compute->memories.count; i++)
            if (is_group_memory(&compute->memories.items[i]))
                memory_free(worker->memories[i]);
    }
    pool_destroy(d->own_pool);
    cpu_destroy(d->code);
    module_destroy(d->module);
    arena_free(&d->shadows);
    Arena arena = d->arena;
    arena_free(&arena);
}

const Module *dispatcher_module(const Dispatcher *d)
{
    return d->module;
}

const char *dispatcher_device(const Dispatcher *d)
{
    return d->device;
}

SourcePlace dispatcher_last_write(const Dispatcher *d, uint32_t memory, uint32_t address)
{
    return d->checker ? checker_last_write(d->checker, memory, address) : (SourcePlace){0};
}

bool dispatcher_is_cancelled(const Dispatcher *d)
{
    return atomic_load_explicit(d->cancel, memory_order_relaxed);
}

/* Running */

static void run_groups(void *context, uint32_t first, uint32_t end, uint32_t thread)
{
    const Dispatcher *d = context;
    const Worker *worker = &d->workers[thread];
    const Compute *compute = &d->module->compute;
    GroupInputs inputs = worker->inputs;
    const uint32_t *counts = inputs.builtins + BUILTIN_GROUP_COUNT;
    FloatMode float_mode = float_mode_enter();
    for (uint32_t group = first; group < end && !dispatcher_is_cancelled(d); group++) {
        inputs.builtins[BUILTIN_GROUP] = group % counts[0];
        inputs.builtins[BUILTIN_GROUP + 1] = group / counts[0] % counts[1];
        inputs.builtins[BUILTIN_GROUP + 2] = group / counts[0] / counts[1];
        /* A result then never depends on which group a thread ran before. */
        for (uint32_t i = 0; i < compute->memories.count; i++)
            if (is_group_memory(&compute->memories.items[i]) && !compute->memories.items[i].is_internal)
                memset(worker->memories[i], 0, d->sizes[i]);
        if (d->code)
            cpu_run_group(d->code, &inputs, &d->waves, worker->scratch);
        else
            interp_run_group(d->interpreter, &inputs, d->checker, worker->scratch);
    }
    float_mode_leave(float_mode);
}

void dispatcher_run(Dispatcher *d, const DispatchInputs *dispatch)
{
    const uint32_t *groups = dispatch->groups;
    const Compute *compute = &d->module->compute;
    for (Worker *worker = d->workers; worker < d->workers + pool_threads(d->pool); worker++) {
        for (uint32_t i = 0; i < compute->memories.count; i++) {
            const Memory *memory = &compute->memories.items[i];
            d->sizes[i] = memory->kind == MEMORY_SHARED ? memory->size : dispatch->sizes[i];
            if (memory->kind != MEMORY_SHARED)
                worker->memories[i] = dispatch->memories[i];
        }
        worker->inputs = (GroupInputs){{dispatch->uniforms, dispatch->textures, .cancel = d->cancel},
                                       .memories = worker->memories,
                                       .sizes = d->sizes};
        memcpy(worker->inputs.builtins + BUILTIN_GROUP_COUNT, groups, 3 * sizeof *groups);
    }
    arena_free(&d->shadows);
    if (d->checker)
        checker_start_dispatch(d->checker, d->sizes, &d->shadows);
    pool_run(d->pool, groups[0] * groups[1] * groups[2], run_groups, d);
}
