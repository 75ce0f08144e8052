#include "confine.h"
#include "targets.h"

#include "front/load_kernel.h"
#include "front/project/project.h"
#include "front/spirv/validate.h"
#include "ir/parse.h"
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
                           .subgroup_size = SHOAL_DEFAULT_SUBGROUP_SIZE};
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

static void fuzz_shader(const char *name, FuzzInput input, ShoalError *error)
{
    Project project = {0};
    const ShoalOptions options = {0};
    bool ok = project_load(&project, name, input.bytes, input.size, &options, error);
    for (uint32_t i = 0; ok && i < project.passes.count; i++) {
        RenderPass *pass = project.passes.items[i];
        ok = pass->is_spirv || render_pass_for_opengl(pass, DRIVER_VERSION, NULL, error);
        if (ok && (pass->is_spirv || input.is_thorough))
            ok = render_pass_import(pass, error) && ir_verify(pass->module, error);
        if (ok && input.is_thorough)
            run_passes(pass->module, error);
    }
    project_free(&project);
}

static bool is_kernel(FuzzInput input)
{
    return is_compute_kernel((GlslInput){.text = {.name = confine_as_file(input.bytes, input.size)}});
}

/* The name puts it beside files that it can include and sample. */
void fuzz_glsl(FuzzInput input, ShoalError *error)
{
    (is_kernel(input) ? fuzz_kernel : fuzz_shader)(EXAMPLES "marbling/input.glsl", input, error);
}

void fuzz_shadertoy(FuzzInput input, ShoalError *error)
{
    fuzz_shader("input.json", input, error);
}

void fuzz_spirv(FuzzInput input, ShoalError *error)
{
    (is_kernel(input) ? fuzz_kernel : fuzz_shader)("input.spv", input, error);
}
