#include "confine.h"
#include "targets.h"

#include "front/project/project.h"
#include "runtime/executable.h"

#include <stdlib.h>

enum { DRIVER_VERSION = 450 };

/* What an importer accepts, the passes must too. */
static void run_passes(const Module *module, ShoalError *error)
{
    SamplerState *samplers = calloc(module->samplers.count + 1, sizeof *samplers);
    ExecutableOptions options = {.interpret = true, .samplers = samplers};
    executable_destroy(executable_create(module, &options, error));
    free(samplers);
}

static void fuzz_shader(const char *name, FuzzInput input, ShoalError *error)
{
    Project project = {0};
    const ShoalOptions options = {0};
    bool ok = project_load(&project, name, input.bytes, input.size, &options, error);
    for (uint32_t i = 0; ok && i < project.passes.count; i++) {
        Pass *pass = project.passes.items[i];
        ok = pass->is_spirv || pass_for_opengl(pass, DRIVER_VERSION, NULL, error);
        if (ok && (pass->is_spirv || input.is_thorough))
            ok = pass_import(pass, error) && ir_verify(pass->module, error);
        if (ok && input.is_thorough)
            run_passes(pass->module, error);
    }
    project_free(&project);
}

/* The name puts it beside files that it can include and sample. */
void fuzz_glsl(FuzzInput input, ShoalError *error)
{
    fuzz_shader(EXAMPLES "marbling/input.glsl", input, error);
}

void fuzz_shadertoy(FuzzInput input, ShoalError *error)
{
    fuzz_shader("input.json", input, error);
}

void fuzz_spirv(FuzzInput input, ShoalError *error)
{
    fuzz_shader("input.spv", input, error);
}
