/* Machines, assembly for GPUs, and analyses of cost. */
#include "analyze/analysis.h"
#include "api/handles.h"
#include "front/project/mpv/mpv.h"
#include "os/system.h"

#include <stdlib.h>

const char *shoal_machine_name(size_t index)
{
    const char *const *name = machine_names;
    for (; *name && index; index--)
        name++;
    return *name;
}

const char *shoal_machine_file(const char *name)
{
    return machine_text(name);
}

bool shoal_occupancy(const char *machine, const ShoalKernelNeeds *needs, ShoalOccupancy *occupancy,
                     ShoalError *error)
{
    Arena arena = {0};
    Machine loaded;
    bool ok =
        CHECK_RESERVED(needs, error) && SHELTER(NULL, error, machine_load(machine, &arena, &loaded, error)) &&
        (loaded.family != FAMILY_MNCORE ||
         fail(of_kind(ARGUMENT, error), "%s has no waves, and so no occupancy", machine)) &&
        (needs->registers <= loaded.max_registers ||
         fail(of_kind(ARGUMENT, error), "%s allows at most %g registers", machine, loaded.max_registers));
    if (ok)
        *occupancy = machine_occupancy(&loaded, needs);
    arena_free(&arena);
    return ok;
}

static bool check_device(const ShoalShader *shader, ShoalError *error)
{
    ShoalDevice device = shader->options.device;
    return device == SHOAL_DEVICE_CPU || device == SHOAL_DEVICE_INTERP ||
           fail(of_kind(ARGUMENT, error), "this needs the cpu or the interp device");
}

/* Assembly */

static bool load_target(const char *machine, Arena *arena, GpuTarget *target, ShoalError *error)
{
    Machine loaded;
    if (!machine_load(machine, arena, &loaded, error))
        return false;
    *target = machine_target(&loaded);
    if (loaded.family == FAMILY_MNCORE)
        return fail(of_kind(ARGUMENT, error),
                    "the assembly of %s is vsm; use shoal_export_vsm(), which takes fragment shaders",
                    machine);
    if (!loaded.processor)
        return fail(of_kind(UNSUPPORTED, error),
                    "LLVM has no back end for Intel's GPUs, so %s can be analysed but not exported to",
                    machine);
    return true;
}

static bool export_isa(ShoalShader *shader, const char *machine, const char *name, Text *text,
                       ShoalError *error)
{
    Project *project = &shader->project;
    GpuTarget target;
    if (!check_device(shader, error) || !load_target(machine, text->arena, &target, error))
        return false;
    RenderPass *pass = name             ? project_find_pass(project, name, error)
                       : project->shown ? project->shown
                                        : project->sound;
    return pass && pipeline_require(&shader->pipeline, pass, error) &&
           gpu_write_assembly(pass->module, pipeline_stage(&shader->pipeline, pass)->samplers, &target,
                              &shader->options, text, error);
}

char *shoal_export_isa(ShoalShader *shader, const char *machine, const char *pass, ShoalError *error)
{
    if (!mpv_check_fragments_only(&shader->project, error))
        return NULL;
    Text text = {.arena = &(Arena){0}};
    return text_release(
        &text, FROM_SHADER(shader, text.arena, error, export_isa(shader, machine, pass, &text, error)),
        error);
}

/* Only plain buffers can be exported. Other resources lie in memory in a way that no driver shares. */
static bool check_exportable(const Module *module, ShoalError *error)
{
    for (uint32_t i = 0; i < module->compute.memories.count; i++) {
        const Memory *memory = &module->compute.memories.items[i];
        const Resource *resource = resource_of(memory);
        if (memory->is_used &&
            (resource->is_pool || resource_has_texels(resource) || resource->kind == RESOURCE_LOCKS))
            return fail_at(of_kind(UNSUPPORTED, error), &module->source, 0,
                           "a kernel with %s cannot be exported as assembly",
                           resource->kind == RESOURCE_LOCKS        ? "64-bit atomics"
                           : resource->kind == RESOURCE_REFERENCED ? "buffer references"
                           : resource_has_texels(resource)         ? "images or textures"
                                                                   : "arrays of buffers");
    }
    return true;
}

static bool export_kernel_isa(ShoalKernel *kernel, const char *machine, Text *text, ShoalError *error)
{
    GpuTarget target;
    if (!load_target(machine, text->arena, &target, error))
        return false;
    KernelSource source = kernel->source;
    source.subgroup_size = target.wave;
    Module *module = kernel_load(text->arena, &source, error);
    bool ok = module && check_exportable(module, error) &&
              gpu_write_assembly(module, NULL, &target, &kernel->options, text, error);
    module_destroy(module);
    return cancel_check(kernel->options.cancel, error) && ok;
}

char *shoal_kernel_export_isa(ShoalKernel *kernel, const char *machine, ShoalError *error)
{
    Text text = {.arena = &(Arena){0}};
    return text_release(
        &text, FROM_KERNEL(kernel, text.arena, error, export_kernel_isa(kernel, machine, &text, error)),
        error);
}

static bool write_reports(Analyzer *analyzer, const uint8_t *picture, ShoalAnalysis *analysis,
                          ShoalError *error)
{
    analysis->machines = report_machines(analyzer);
    analysis->page = report_page(analyzer, picture);
    return system_check_room(error);
}

/* Frees the analyzer. */
static ShoalAnalysis *conclude(Analyzer *analyzer, const uint8_t *picture, bool ok, ShoalError *error)
{
    ShoalAnalysis *analysis = ok ? calloc(1, sizeof *analysis) : NULL;
    if (!analysis || !SHELTER(NULL, error, write_reports(analyzer, picture, analysis, error))) {
        fail_memory(error);
        shoal_analysis_free(analysis);
        analysis = NULL;
    }
    analyzer_free(analyzer);
    return analysis;
}

/* `network` is NULL for a shader. */
static ShoalAnalysis *analyze(ShoalShader *shader, ShoalNetwork *network, const ShoalAnalyzeOptions *given,
                              ShoalError *error)
{
    const ShoalAnalyzeOptions options = given ? *given : (ShoalAnalyzeOptions){0};
    if (!CHECK_RESERVED(given, error) || !check_device(shader, error))
        return NULL;
    Analyzer analyzer = {0};
    uint8_t *picture = NULL;
    bool ok = FROM_SHADER(
        shader, &analyzer, error,
        network ? analyzer_add_network(&analyzer, &network->network, &shader->pipeline, &options, error)
                : analyzer_add_project(&analyzer, &shader->pipeline, &options, &picture, error));
    ShoalAnalysis *analysis = conclude(&analyzer, picture, ok, error);
    free(picture);
    return analysis;
}

ShoalAnalysis *shoal_analyze(ShoalShader *shader, const ShoalAnalyzeOptions *options, ShoalError *error)
{
    return mpv_check_fragments_only(&shader->project, error) ? analyze(shader, NULL, options, error) : NULL;
}

ShoalAnalysis *shoal_network_analyze(ShoalNetwork *network, const ShoalAnalyzeOptions *options,
                                     ShoalError *error)
{
    return analyze(&network->shader, network, options, error);
}

ShoalAnalysis *shoal_kernel_analyze(ShoalKernel *kernel, uint32_t x, uint32_t y, uint32_t z,
                                    const ShoalAnalyzeOptions *options, ShoalError *error)
{
    double groups = (double)x * y * z;
    if (!CHECK_RESERVED(options, error))
        return NULL;
    if (groups < 1 || groups > INT32_MAX) {
        fail(of_kind(ARGUMENT, error), "%ux%ux%u work groups cannot be analysed: there must be from 1 to %d",
             x, y, z, INT32_MAX);
        return NULL;
    }
    Pool *pool = pool_create(kernel->options.threads ? kernel->options.threads : system_cores(), error);
    Analyzer analyzer = {.name = kernel->source.glsl.text.name, .options = &kernel->options, .pool = pool};
    bool ok =
        pool &&
        FROM_KERNEL(kernel, &analyzer, error,
                    analyzer_take_options(&analyzer, options ? options : &(ShoalAnalyzeOptions){0}, error) &&
                        bindings_prepare(&kernel->bindings, error) &&
                        analyzer_add_dispatch(
                            &analyzer, &(Dispatch){&kernel->source, &kernel->bindings, {x, y, z}}, error));
    pool_destroy(pool);
    return conclude(&analyzer, NULL, cancel_check(kernel->options.cancel, error) && ok, error);
}

void shoal_analysis_free(ShoalAnalysis *analysis)
{
    if (!analysis)
        return;
    json_decref(analysis->machines);
    json_decref(analysis->page);
    free(analysis);
}

/* Reports */

static bool print_report(const ShoalAnalysis *analysis, ShoalReportFormat format, Text *text,
                         ShoalError *error)
{
    if (format == SHOAL_REPORT_JSON)
        return document_print(analysis->machines, 2, text, error);
    if (format == SHOAL_REPORT_HTML)
        return report_html(analysis, text, error);
    report_text(analysis->machines, text);
    return true;
}

char *shoal_analysis_report(const ShoalAnalysis *analysis, ShoalReportFormat format, ShoalError *error)
{
    Text text = {.arena = &(Arena){0}};
    return ATTEMPT_TEXT(&text, NULL, error, print_report(analysis, format, &text, error));
}

char *shoal_analysis_compare(const ShoalAnalysis *analysis, const char *baseline, double *slowdown,
                             ShoalError *error)
{
    Text text = {.arena = &(Arena){0}};
    return ATTEMPT_TEXT(&text, NULL, error,
                        baseline_compare(analysis->machines, baseline, &text, slowdown, error));
}
