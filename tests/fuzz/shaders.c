#include "confine.h"
#include "targets.h"

#include "front/load_kernel.h"
#include "front/project/project.h"
#include "front/spirv/validate.h"
#include "ir/parse.h"
#include "os/file.h"
#include "runtime/dispatcher.h"
#include "runtime/executable.h"

#include <stdio.h>
#include <stdlib.h>

enum { DRIVER_VERSION = 450 };

static void read_back(const Module *module)
{
    Arena arena = {0};
    Text text = {.arena = &arena};
    ShoalError error = {0};
    ir_print(module, &text);
    module_destroy(ir_parse(&(IrText){.file = {"printed.ir", text.data}}, &error));
    if (error.failed) {
        fprintf(stderr, "the IR cannot be read back: %s: %s\n", error.source_line, error.message);
        abort();
    }
    arena_free(&arena);
}

/* What an importer accepts, the passes must too. */
static void run_passes(const Module *module, ShoalError *error)
{
    SamplerState *samplers = calloc(module->samplers.count + 1, sizeof *samplers);
    Executable *executable = executable_create(module, &(DrawState){.samplers = samplers},
                                               &(ShoalOptions){.device = SHOAL_DEVICE_INTERP}, error);
    if (executable)
        read_back(executable_module(executable));
    executable_destroy(executable);
    free(samplers);
}

static void fuzz_kernel(const char *name, FuzzInput input, ShoalError *error)
{
    Arena arena = {0};
    KernelSource source = {.glsl.text = {name, (const char *)input.bytes, input.size},
                           .subgroup_size = SHOAL_DEFAULT_SUBGROUP_SIZE,
                           .is_checked = input.size / sizeof(uint32_t) % 3 == 1};
    Module *module = NULL;
    if (input.is_thorough || spirv_has_magic(input.bytes, input.size))
        module = kernel_load(&arena, &source, error);
    else
        glsl_read_kernel(&arena, &source.glsl, &(GlslShader){0}, error);
    if (module && ir_verify(module, error) && input.is_thorough) {
        read_back(module);
        const ShoalOptions options = {.device = SHOAL_DEVICE_INTERP, .threads = 1};
        const atomic_int never = 0;
        dispatcher_destroy(dispatcher_create(module, &options, (DispatchSetup){.cancel = &never}, error));
    }
    module_destroy(module);
    arena_free(&arena);
}

/* What `fit` does with its result. */
static void write_values(const Project *project)
{
    static const double numbers[] = {0.5, -1e9, 3, 1e-7};
    static const SourceValue values[] = {{"free_a", numbers, 1, 1, 1, false},
                                         {"free_b", numbers, 2, 2, 1, false},
                                         {"free_c", numbers, 4, 2, 1, true}};
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        project_write_values(project, &values[i], 1, &(Text){.arena = &arena}, &(ShoalError){0});
    arena_free(&arena);
}

static double look_up_size(const void *context, const SizeStep *step)
{
    (void)context, (void)step;
    return 64;
}

static void fuzz_shader(const char *name, FuzzInput input, ShoalError *error)
{
    Project project = {0};
    const char *const free_names[] = {"free_a", "free_b", "free_c"};
    bool has_free = !spirv_has_magic(input.bytes, input.size) && memmem(input.bytes, input.size, "free_", 5);
    const ShoalOptions options = {64, 36, .allows_library = true, .free_names = free_names,
                                  .free_count = has_free ? COUNT_OF(free_names) : 0};
    bool ok = project_load(&project, name, input.bytes, input.size, &options, error);
    for (uint32_t i = 0; ok && i < project.passes.count; i++) {
        RenderPass *pass = project.passes.items[i];
        ok = pass->is_spirv || pass->block[0] || render_pass_for_opengl(pass, DRIVER_VERSION, NULL, error);
        if (ok && (pass->is_spirv || input.is_thorough))
            ok = render_pass_import(pass, error) && ir_verify(pass->module, error);
        if (ok && input.is_thorough && !pass->block[0])
            run_passes(pass->module, error);
    }
    for (uint32_t i = 0; ok && i < project.sources.count; i++)
        if (project.sources.items[i]->width_rule.count)
            size_evaluate(&project.sources.items[i]->width_rule, look_up_size, NULL);
    if (ok && has_free)
        write_values(&project);
    project_free(&project);
}

static bool is_kernel(FuzzInput input)
{
    return is_compute_kernel((GlslInput){.text = {.name = confine_as_file(input)}});
}

/* The name puts it beside files that it can include and sample. */
void fuzz_glsl(FuzzInput input, ShoalError *error)
{
    (is_kernel(input) ? fuzz_kernel : fuzz_shader)(EXAMPLES "marbling/input.glsl", input, error);
}

/* What has lost its header is read as JSON, since plain GLSL has a target of its own. A form feed is followed
 * by ISF's vertex shader. */
void fuzz_project(FuzzInput input, ShoalError *error)
{
    static const char *const vertex_name[] = {"input.vs", NULL};
    Arena arena = {0};
    FuzzInput text = fuzz_take(&input, '\f');
    const Dialect *dialect = dialect_of_header(fuzz_text(&arena, text));
    const char *folder = input.size ? confine_as_folder(input, vertex_name) : EXAMPLES "textures";
    bool has_header = dialect && dialect->reader != READER_NONE;
    fuzz_shader(has_header ? path_join(&arena, folder, "input.fs") : "input.json", text, error);
    arena_free(&arena);
}

void fuzz_spirv(FuzzInput input, ShoalError *error)
{
    (is_kernel(input) ? fuzz_kernel : fuzz_shader)("input.spv", input, error);
}
