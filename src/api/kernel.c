/* Opening and dispatching a compute kernel. */
#include "api/handles.h"

#include "os/confine.h"

bool shoal_is_kernel_with(const char *name, const void *source, size_t size, const ShoalOptions *options)
{
    GlslInput input =
        glsl_input((GlslText){name ? name : "", source, size}, options ? options : &(ShoalOptions){0});
    /* If this fails so will opening, which can say why. */
    return ATTEMPT(cancel_flag(options ? options->cancel : NULL), &(ShoalError){0}, is_compute_kernel(input));
}

bool shoal_is_kernel(const char *path)
{
    return shoal_is_kernel_with(path, NULL, 0, NULL);
}

bool shoal_is_kernel_source(const char *name, const void *source, size_t size)
{
    return shoal_is_kernel_with(name, source ? source : "", size, NULL);
}

static bool is_power_between(uint32_t value, uint32_t least, uint32_t most)
{
    return value >= least && value <= most && !(value & (value - 1));
}

static bool check_options(const ShoalKernelOptions *given, const ShoalOptions *options, ShoalError *error)
{
    uint32_t size = given->subgroup_size;
    if (!CHECK_RESERVED(given, error) || !CHECK_RESERVED(options, error))
        return false;
    if (size && size != SHOAL_EVERY_SUBGROUP_SIZE &&
        !is_power_between(size, MIN_SUBGROUP_SIZE, MAX_INTERPRETED_SUBGROUP_SIZE))
        return fail(of_kind(ARGUMENT, error),
                    "a subgroup can have 4, 8, 16, 32, 64 or 128 invocations, not %u", size);
    if (given->ignored_count && !given->check && size != SHOAL_EVERY_SUBGROUP_SIZE)
        return fail(of_kind(ARGUMENT, error), "ShoalKernelOptions.ignored needs ShoalKernelOptions.check");
    for (size_t i = 0; i < given->sampler_count; i++)
        if (!CHECK_RESERVED(&given->samplers[i], error))
            return false;
    for (size_t i = 0; i < given->constant_count; i++)
        if (!given->constants[i].name)
            return fail(of_kind(ARGUMENT, error), "ShoalKernelOptions.constants[%zu] has no name", i);
    for (size_t i = 0; i < given->ignored_count; i++)
        if (!findings_check_rule(given->ignored[i], error))
            return false;
    if (options->lanes && !is_power_between(options->lanes, 4, 64))
        return fail(of_kind(ARGUMENT, error), "there can be 4, 8, 16, 32 or 64 lanes, not %u",
                    options->lanes);
    if (options->threads > SHOAL_MAX_THREADS)
        return fail(of_kind(LIMIT, error), "%u threads are over the limit of %d", options->threads,
                    SHOAL_MAX_THREADS);
    return options->device == SHOAL_DEVICE_CPU || options->device == SHOAL_DEVICE_INTERP ||
           fail(of_kind(ARGUMENT, error), "a compute kernel runs on the device cpu or interp");
}

static ShoalBinding describe_binding(Arena *arena, const Memory *memory)
{
    static const char *const kinds[] = {
        [RESOURCE_BLOCK] = "buffer",    [RESOURCE_COUNTERS] = "counters",     [RESOURCE_IMAGE] = "image",
        [RESOURCE_TEXTURE] = "texture", [RESOURCE_REFERENCED] = "referenced", [RESOURCE_SAMPLER] = "sampler"};
    const Resource *resource = resource_of(memory);
    bool is_block = resource->kind == RESOURCE_BLOCK;
    return (ShoalBinding){.key = binding_key(arena, memory),
                          .name = is_block ? memory->block_name : memory->name,
                          .set = memory->set,
                          .binding = memory->binding,
                          .type = binding_type(memory),
                          .fixed_size = is_block || resource->kind == RESOURCE_COUNTERS ? memory->size : 0,
                          .element_size = memory->array_stride,
                          .is_uniform = memory->kind == MEMORY_UNIFORM,
                          .is_writable = memory->is_writable,
                          .is_used = memory->is_used,
                          .kind = kinds[resource->kind],
                          .format = resource->format.name,
                          .length = resource->length};
}

static void describe(ShoalKernel *kernel)
{
    const Compute *compute = &kernel->module->compute;
    ShoalBinding *bindings = arena_array(&kernel->arena, ShoalBinding, compute->memories.count);
    ShoalKernelInfo *info = &kernel->info;
    *info = (ShoalKernelInfo){.subgroup_size = compute->subgroup_size,
                              .shared_bytes = compute_shared_bytes(compute),
                              .bindings = bindings,
                              .device = dispatcher_device(kernel->dispatcher)};
    memcpy(info->group_size, compute->group_size, sizeof info->group_size);
    FOR_EACH_BINDING (i, &kernel->bindings)
        bindings[info->binding_count++] = describe_binding(&kernel->arena, &compute->memories.items[i]);
}

/* A compiler drops a specialisation constant that is not used, so an unknown number is no error. */
static bool apply_setting(ShoalKernel *kernel, const SpirvSetting *setting, ShoalError *error)
{
    const char *name = setting->name;
    if (setting->is_taken)
        return true;
    if (!*name || name[strspn(name, "0123456789")])
        return shoal_kernel_set(kernel, name, setting->values, setting->count, error);
    if (kernel->options.on_warning)
        kernel->options.on_warning(
            kernel->options.user,
            arena_format(&kernel->arena, "the kernel uses no specialisation constant %s", name));
    return true;
}

static void note_file(ShoalKernel *kernel, const char *path)
{
    for (uint32_t i = 0; i < kernel->files.count; i++)
        if (strcmp(kernel->files.items[i], path) == 0)
            return;
    list_push(&kernel->arena, &kernel->files, arena_strdup(&kernel->arena, path));
}

static void tell_files(ShoalKernel *kernel, const GlslText *text, const GlslShader *shader)
{
    if (!text->bytes)
        note_file(kernel, text->name);
    for (uint32_t i = 0; i < shader->files.count; i++)
        note_file(kernel, shader->files.items[i]);
    for (uint32_t i = 0; kernel->options.on_file && i < kernel->files.count; i++)
        kernel->options.on_file(kernel->options.user, kernel->files.items[i]);
}

/* A size that the kernel cannot have, such as one that a matrix does not fit, is left out with a warning. */
static bool load_other_sizes(ShoalKernel *kernel, bool is_checked, ShoalError *error)
{
    OtherSizes *others = &kernel->other_sizes;
    KernelSource source = kernel->source;
    source.is_checked = is_checked;
    source.settings =
        arena_copy(&kernel->arena, source.settings, source.setting_count * sizeof *source.settings);
    for (uint32_t size = MIN_SUBGROUP_SIZE; size <= MAX_INTERPRETED_SUBGROUP_SIZE; size *= 2) {
        if (size == kernel->source.subgroup_size)
            continue;
        ShoalError why = {0};
        Module **module = &others->modules[others->count];
        source.subgroup_size = size;
        if (ATTEMPT(NULL, &why, *module = kernel_load(&kernel->arena, &source, &why))) {
            /* Code behind a test of the size may use a buffer that the rest does not. */
            for (uint32_t i = 0; i < (*module)->compute.memories.count; i++)
                kernel->module->compute.memories.items[i].is_used |=
                    (*module)->compute.memories.items[i].is_used;
            others->count++;
        } else if (why.kind != SHOAL_ERROR_INPUT && why.kind != SHOAL_ERROR_UNSUPPORTED &&
                   why.kind != SHOAL_ERROR_LIMIT) {
            *error = why;
            return false;
        } else if (kernel->options.on_warning) {
            kernel->options.on_warning(
                kernel->options.user,
                arena_format(&kernel->arena, "subgroups of %u are left out: %s", size, why.message));
        }
    }
    return true;
}

static bool create_dispatchers(ShoalKernel *kernel, ShoalOptions options, ShoalError *error)
{
    OtherSizes *others = &kernel->other_sizes;
    DispatchSetup setup = {.cancel = cancel_flag(kernel->options.cancel),
                           .samplers = kernel->bindings.samplers,
                           .findings = &kernel->found};
    if (others->count) {
        options.device = SHOAL_DEVICE_INTERP;
        options.threads = 1;
    }
    bool ok = (kernel->dispatcher = dispatcher_create(kernel->module, &options, setup, error));
    for (uint32_t i = 0; ok && i < others->count; i++)
        ok = (others->dispatchers[i] = dispatcher_create(others->modules[i], &options, setup, error));
    return ok;
}

static bool prepare(ShoalKernel *kernel, GlslText text, const ShoalKernelOptions *given,
                    const ShoalOptions *options, ShoalError *error)
{
    bool has_every_size = given->subgroup_size == SHOAL_EVERY_SUBGROUP_SIZE;
    KernelSource source = {.glsl = glsl_input(text, options),
                           .subgroup_size = given->subgroup_size && !has_every_size
                                                ? given->subgroup_size
                                                : SHOAL_DEFAULT_SUBGROUP_SIZE,
                           .settings = arena_array(&kernel->arena, SpirvSetting, given->constant_count),
                           .setting_count = given->constant_count,
                           .entry = given->entry,
                           .is_checked = given->check};
    for (size_t i = 0; i < given->constant_count; i++)
        source.settings[i] = (SpirvSetting){given->constants[i].name, given->constants[i].values,
                                            given->constants[i].count, false};
    if (options->free_count)
        return fail(of_kind(UNSUPPORTED, error),
                    "ShoalOptions.free_names is for fragment shaders, not kernels");
    if (!check_options(given, options, error) || !confinement_check(options->confine_dir, error))
        return false;
    if (!kernel_keep_source(&kernel->arena, &source, error))
        return false;
    kernel->found.arena = &kernel->arena;
    for (size_t i = 0; i < given->ignored_count; i++)
        list_push(&kernel->arena, &kernel->ignored, arena_strdup(&kernel->arena, given->ignored[i]));
    kernel->source = source;
    kernel->source.is_checked = false;
    source.shader = arena_new(&kernel->arena, GlslShader);
    bool is_loaded = ATTEMPT(NULL, error, kernel->module = kernel_load(&kernel->arena, &source, error));
    tell_files(kernel, &text, source.shader);
    if (!is_loaded || (has_every_size && !load_other_sizes(kernel, given->check, error)) ||
        !bindings_init(&kernel->bindings, kernel->module, &kernel->arena, error) ||
        !bindings_set_samplers(&kernel->bindings, given->samplers, given->sampler_count, error))
        return false;
    for (uint32_t i = 0; kernel->options.on_warning && i < kernel->module->compute.warnings.count; i++)
        kernel->options.on_warning(kernel->options.user, kernel->module->compute.warnings.items[i]);
    for (size_t i = 0; i < source.setting_count; i++)
        if (!apply_setting(kernel, &source.settings[i], error))
            return false;
    if (!cancel_check(kernel->options.cancel, error) || !create_dispatchers(kernel, *options, error))
        return false;
    describe(kernel);
    return cancel_check(kernel->options.cancel, error);
}

static ShoalKernel *create(const ShoalOptions *options)
{
    Arena arena = {0};
    ShoalKernel *kernel = arena_new(&arena, ShoalKernel);
    *kernel = (ShoalKernel){.arena = arena, .options = options ? *options : (ShoalOptions){0}};
    cancel_share(kernel->options.cancel);
    return kernel;
}

ShoalKernel *shoal_kernel_open_source(const char *name, const void *source, size_t size,
                                      const ShoalKernelOptions *kernel_options, const ShoalOptions *options,
                                      ShoalError *error)
{
    static const ShoalKernelOptions no_kernel_options;
    static const ShoalOptions no_options;
    if (!name && !source) {
        fail(of_kind(ARGUMENT, error), "a kernel needs a path");
        return NULL;
    }
    ShoalKernel *volatile kernel = NULL;
    if (SHELTER(NULL, error, kernel = create(options)) &&
        ON_KERNEL(kernel, error,
                  prepare(kernel, (GlslText){name ? name : "source", source, size},
                          kernel_options ? kernel_options : &no_kernel_options,
                          options ? options : &no_options, error)))
        return kernel;
    shoal_kernel_close(kernel);
    return NULL;
}

ShoalKernel *shoal_kernel_open(const char *path, const ShoalKernelOptions *kernel_options,
                               const ShoalOptions *options, ShoalError *error)
{
    return shoal_kernel_open_source(path, NULL, 0, kernel_options, options, error);
}

void shoal_kernel_close(ShoalKernel *kernel)
{
    if (!kernel)
        return;
    dispatcher_destroy(kernel->dispatcher);
    other_sizes_free(&kernel->other_sizes);
    bindings_free(&kernel->bindings);
    module_destroy(kernel->module);
    shoal_cancel_destroy(kernel->options.cancel);
    Arena arena = kernel->arena;
    arena_free(&arena);
}

ShoalKernelInfo shoal_kernel_info(const ShoalKernel *kernel)
{
    return kernel->info;
}

bool shoal_kernel_set(ShoalKernel *kernel, const char *name, const double *values, size_t count,
                      ShoalError *error)
{
    return SHELTER(NULL, error, bindings_set(&kernel->bindings, name, values, count, error));
}

bool shoal_kernel_push(ShoalKernel *kernel, const void *bytes, size_t size, ShoalError *error)
{
    return bindings_push(&kernel->bindings, bytes, size, NULL, error);
}

bool shoal_kernel_load_push(ShoalKernel *kernel, const char *path, ShoalError *error)
{
    return SHELTER(NULL, error,
                   (note_file(kernel, path), bindings_load_push(&kernel->bindings, path, error)));
}

bool shoal_kernel_bind(ShoalKernel *kernel, const char *binding, const ShoalArray *array, ShoalError *error)
{
    return SHELTER(NULL, error, bindings_bind(&kernel->bindings, binding, array, error));
}

bool shoal_kernel_load(ShoalKernel *kernel, const char *binding, const char *path, ShoalError *error)
{
    return SHELTER(NULL, error,
                   (note_file(kernel, path), bindings_load(&kernel->bindings, binding, path, error)));
}

bool shoal_kernel_array(const ShoalKernel *kernel, const char *binding, ShoalArray *array, ShoalError *error)
{
    return SHELTER(NULL, error, bindings_array(&kernel->bindings, binding, array, error));
}

bool shoal_kernel_save(ShoalKernel *kernel, const char *path, ShoalError *error)
{
    return shoal_check_output(&(ShoalOutput){.path = path}, kernel->files.items, kernel->files.count,
                              error) &&
           SHELTER(NULL, error, bindings_save(&kernel->bindings, path, error));
}

bool shoal_kernel_save_binding(ShoalKernel *kernel, const char *binding, const char *path, ShoalError *error)
{
    return shoal_check_output(&(ShoalOutput){.path = path}, kernel->files.items, kernel->files.count,
                              error) &&
           bindings_save_one(&kernel->bindings, binding, path, error);
}

static void collect_findings(ShoalKernel *kernel)
{
    const SourceMap *map = &kernel->module->source;
    uint32_t count = 0;
    for (uint32_t i = 0; i < kernel->found.list.count; i++) {
        const Finding *found = &kernel->found.list.items[i];
        if (finding_is_ignored(found, map, kernel->ignored.items, kernel->ignored.count))
            continue;
        if (count == kernel->findings.count) {
            size_t length;
            const SourceFile *file = &map->files.items[found->place.file];
            const char *line = source_line(file, found->place.line, &length);
            ShoalFinding finding = {.kind = found->kind,
                                    .kind_name = finding_kind_name(found->kind),
                                    .message = found->message,
                                    .file = file->name,
                                    .line = found->place.line,
                                    .source_line = arena_string(&kernel->arena, line, length)};
            list_push(&kernel->arena, &kernel->findings, finding);
        }
        kernel->findings.items[count++].count = found->count;
    }
}

static void warn_of_zeros(ShoalKernel *kernel, const char *cause, const char *names)
{
    if (*names)
        kernel->options.on_warning(kernel->options.user,
                                   arena_format(&kernel->arena, "%s, and so 0: %s", cause, names));
}

static bool dispatch(ShoalKernel *kernel, uint32_t x, uint32_t y, uint32_t z, ShoalError *error)
{
    if ((double)x * y * z > INT32_MAX)
        return fail(of_kind(LIMIT, error), "%ux%ux%u work groups are over the limit of %d", x, y, z,
                    INT32_MAX);
    if (!bindings_are_complete(&kernel->bindings, error) || !bindings_prepare(&kernel->bindings, error))
        return false;
    if (kernel->options.on_warning) {
        warn_of_zeros(kernel, "not set", bindings_unset_fields(&kernel->bindings, &kernel->arena));
        warn_of_zeros(kernel, "not given", bindings_missing_parts(&kernel->bindings, &kernel->arena));
    }
    kernel->options.on_warning = NULL;
    DispatchInputs inputs = {{x, y, z},
                             kernel->bindings.memories,
                             .sizes = kernel->bindings.sizes,
                             .textures = kernel->bindings.textures};
    if (kernel->other_sizes.count)
        run_at_every_size(kernel->dispatcher, &kernel->other_sizes, &inputs, &kernel->found);
    else
        dispatcher_run(kernel->dispatcher, &inputs);
    collect_findings(kernel);
    return cancel_check(kernel->options.cancel, error);
}

bool shoal_kernel_dispatch(ShoalKernel *kernel, uint32_t x, uint32_t y, uint32_t z, ShoalError *error)
{
    return SHELTER(NULL, error, dispatch(kernel, x, y, z, error));
}

const ShoalFinding *shoal_kernel_findings(const ShoalKernel *kernel, size_t *count)
{
    *count = kernel->findings.count;
    return kernel->findings.items;
}

char *shoal_kernel_export_ir(const ShoalKernel *kernel, ShoalError *error)
{
    Text text = {.arena = &(Arena){0}};
    return ATTEMPT_TEXT(&text, NULL, error, (ir_print(dispatcher_module(kernel->dispatcher), &text), true));
}
