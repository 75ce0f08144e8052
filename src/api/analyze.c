/* The public calls of the analyser: they walk a project's or a network's draws and hand each to it. */
#include "analyze/analysis.h"
#include "api/kernel.h"
#include "api/network.h"
#include "os/cancel.h"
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
    Machine hardware;
    bool ok =
        CHECK_RESERVED(needs, error) && machine_load(machine, &arena, &hardware, error) &&
        (hardware.family != FAMILY_MNCORE || fail(error, "%s has no waves, and so no occupancy", machine)) &&
        (needs->registers <= hardware.max_registers ||
         fail(error, "%s allows at most %g registers", machine, hardware.max_registers));
    if (ok)
        *occupancy = machine_occupancy(&hardware, needs);
    arena_free(&arena);
    return ok;
}

static bool check_device(const ShoalShader *shader, ShoalError *error)
{
    ShoalDevice device = shader->options.device;
    return device == SHOAL_DEVICE_CPU || device == SHOAL_DEVICE_INTERP ||
           fail(error, "this needs the cpu or the interp device");
}

/* Assembly */

static bool load_target(const char *machine, Arena *arena, GpuTarget *target, ShoalError *error)
{
    Machine hardware;
    if (!machine_load(machine, arena, &hardware, error))
        return false;
    *target = machine_target(&hardware);
    if (hardware.family == FAMILY_MNCORE)
        return fail(error, "the assembly of %s is vsm; use shoal_export_vsm(), which takes fragment shaders",
                    machine);
    if (!hardware.processor)
        return fail(error, "LLVM has no back end for Intel's GPUs, so %s can be analysed but not exported to",
                    machine);
    return true;
}

static bool write_assembly(const Module *original, const SamplerState *samplers, const GpuTarget *target,
                           bool precise, const atomic_int *cancel, Text *text, ShoalError *error)
{
    GpuProgram kernel;
    GpuCode code;
    const char *note = NULL;
    Module *module = gpu_program_prepare(&kernel, original, samplers, precise, text->arena, error)
                         ? gpu_program_lower(&kernel, target, precise, &note)
                         : NULL;
    bool is_compute = module_is_compute(original);
    bool ok = module && (!is_compute || gpu_check_kernel(module, target, kernel.source_place, error)) &&
              gpu_compile(module, target, samplers, cancel, text->arena, &code, error);
    if (ok && is_compute)
        gpu_describe_launch(module, target, note, text);
    if (ok)
        gpu_annotate(&code, target, &module->source, kernel.source_place, text);
    module_destroy(module);
    module_destroy(kernel.module);
    return ok;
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
           write_assembly(pass->module, pipeline_stage(&shader->pipeline, pass)->samplers, &target,
                          shader->options.precise, shader->pipeline.cancel, text, error);
}

char *shoal_export_isa(ShoalShader *shader, const char *machine, const char *pass, ShoalError *error)
{
    Text text = {.arena = &(Arena){0}};
    return document_release(&text,
                            shader_enter(shader, error) &&
                                shader_leave(shader, export_isa(shader, machine, pass, &text, error), error),
                            error);
}

char *shoal_kernel_export_isa(ShoalKernel *kernel, const char *machine, ShoalError *error)
{
    Text text = {.arena = &(Arena){0}};
    GpuTarget target;
    if (!load_target(machine, text.arena, &target, error))
        return document_release(&text, false, error);
    KernelSource source = kernel->source;
    source.subgroup_size = target.wave;
    Module *module = kernel_load(text.arena, &source, error);
    bool ok = module && write_assembly(module, NULL, &target, kernel->is_precise, cancel_flag(kernel->cancel),
                                       &text, error);
    module_destroy(module);
    return document_release(&text, cancel_check(kernel->cancel, error) && ok, error);
}

/* Projects */

/* Buffers change places rather than being copied. Making mipmaps reads every level but the last and writes
 * every one but the first. */
static double mipmap_bytes(const TextureShape *shape)
{
    return shape && shape->mipmapped
               ? texel_bytes_on_gpu(shape) * shape->width * shape->height * texture_slices(shape) * 5 / 3
               : 0;
}

static bool add_pass(Analyzer *analyzer, Stage *stage, uint32_t frame, ShoalError *error)
{
    Pipeline *pipeline = analyzer->pipeline;
    const Source *target = stage->pass->target;
    if (!pipeline_seek_pass(pipeline, frame, target ? stage->pass : NULL, error))
        return false;
    Draw draw = pipeline_describe_draw(pipeline, stage, (UniformContext){0});
    const TextureShape *shape = target ? &pipeline->feeds[target->index].texture->shape : NULL;
    return analyzer_add(analyzer, stage->pass->name, &draw, shape, mipmap_bytes(shape), error);
}

static uint8_t *draw_picture(Pipeline *pipeline, ShoalError *error)
{
    size_t count = 4 * (size_t)pipeline->width * pipeline->height,
           size = pipeline->options->format == SHOAL_RGBA8 ? 1 : sizeof(float);
    void *pixels = malloc(count * size);
    if (!pixels ||
        !pipeline_draw(pipeline, &(ShoalRows){pixels, 0, pipeline->height, 4 * size * pipeline->width},
                       error)) {
        fail(error, "out of memory for the picture");
        free(pixels);
        return NULL;
    }
    if (size > 1)
        picture_floats_to_bytes(pixels, count);
    return pixels;
}

static bool add_project(Analyzer *analyzer, ShoalShader *shader, const ShoalAnalyzeOptions *options,
                        uint8_t **picture, ShoalError *error)
{
    Pipeline *pipeline = &shader->pipeline;
    Project *project = &shader->project;
    if (!project->image)
        return fail_file(error, project->name, "the shader makes sound, but no picture to analyse");
    if (!analyzer_start(analyzer, pipeline, options, project->passes.count, error))
        return false;
    for (uint32_t i = 0; i < project->passes.count; i++)
        if (pipeline->stages[i].runs && !add_pass(analyzer, &pipeline->stages[i], options->frame, error))
            return false;
    if (!add_pass(analyzer, pipeline_stage(pipeline, project->image), options->frame, error))
        return false;
    *picture = options->with_picture ? draw_picture(pipeline, error) : NULL;
    return *picture || !options->with_picture;
}

/* Networks */

/* A grab before each later step reads and writes the rows that the step before it drew. */
static bool add_network(Analyzer *analyzer, ShoalNetwork *owner, const ShoalAnalyzeOptions *options,
                        ShoalError *error)
{
    Network *network = &owner->network;
    Pipeline *pipeline = &owner->shader.pipeline;
    size_t count = network->info.pass_count;
    if (!count)
        return fail(error, "the network has no passes");
    if (!analyzer_start(analyzer, pipeline, options, count, error) ||
        !network_compile(network, pipeline, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        Draw draw = network_describe_draw(network, pipeline, i);
        const TextureShape *shape = &draw.target->shape;
        bool is_grabbed = network->passes[i].step != network->passes[count - 1].step;
        double copied_bytes = is_grabbed ? 2 * texel_bytes_on_gpu(shape) * draw.width * draw.rows : 0;
        if (!analyzer_add(analyzer, network->passes[i].name, &draw, shape, copied_bytes, error))
            return false;
        if (network->draws[i].product.products)
            analyzer_add_layer(analyzer, &network->draws[i].product);
    }
    return true;
}

/* Frees the analyzer. */
static ShoalAnalysis *conclude(Analyzer *analyzer, const uint8_t *picture, bool ok, ShoalError *error)
{
    ShoalAnalysis *analysis = ok ? malloc(sizeof *analysis) : NULL;
    if (analysis)
        *analysis = (ShoalAnalysis){report_machines(analyzer), report_page(analyzer, picture)};
    else
        fail(error, "out of memory");
    analyzer_free(analyzer);
    return analysis;
}

/* `network` is NULL for a shader. */
static ShoalAnalysis *analyze(ShoalShader *shader, ShoalNetwork *network, const ShoalAnalyzeOptions *options,
                              ShoalError *error)
{
    const ShoalAnalyzeOptions defaults = {0};
    options = options ? options : &defaults;
    if (!CHECK_RESERVED(options, error) || !check_device(shader, error) || !shader_enter(shader, error))
        return NULL;
    Analyzer analyzer = {0};
    uint8_t *picture = NULL;
    bool ok = network ? add_network(&analyzer, network, options, error)
                      : add_project(&analyzer, shader, options, &picture, error);
    ShoalAnalysis *analysis = conclude(&analyzer, picture, shader_leave(shader, ok, error), error);
    free(picture);
    return analysis;
}

ShoalAnalysis *shoal_analyze(ShoalShader *shader, const ShoalAnalyzeOptions *options, ShoalError *error)
{
    return analyze(shader, NULL, options, error);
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
        fail(error, "%ux%ux%u work groups cannot be analysed: there must be from 1 to %d", x, y, z,
             INT32_MAX);
        return NULL;
    }
    Analyzer analyzer = {.name = kernel->source.glsl.text.name,
                         .cancel = cancel_flag(kernel->cancel),
                         .pool = pool_create(kernel->threads ? kernel->threads : system_cores(), error),
                         .is_precise = kernel->is_precise};
    bool ok =
        analyzer.pool &&
        analyzer_take_options(&analyzer, options ? options : &(ShoalAnalyzeOptions){0}, error) &&
        analyzer_add_dispatch(&analyzer, &(Dispatch){&kernel->source, &kernel->bindings, {x, y, z}}, error);
    pool_destroy(analyzer.pool);
    return conclude(&analyzer, NULL, cancel_check(kernel->cancel, error) && ok, error);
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

char *shoal_analysis_report(const ShoalAnalysis *analysis, ShoalReportFormat format, ShoalError *error)
{
    Text text = {.arena = &(Arena){0}};
    if (format == SHOAL_REPORT_JSON)
        return document_release(&text, document_print(analysis->machines, 2, &text, error), error);
    if (format == SHOAL_REPORT_HTML)
        return document_release(&text, report_html(analysis, &text, error), error);
    report_text(analysis->machines, &text);
    return document_release(&text, true, error);
}

char *shoal_analysis_compare(const ShoalAnalysis *analysis, const char *baseline, double *slowdown,
                             ShoalError *error)
{
    Text text = {.arena = &(Arena){0}};
    return document_release(&text, baseline_compare(analysis->machines, baseline, &text, slowdown, error),
                            error);
}
