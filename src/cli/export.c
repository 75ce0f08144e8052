/* shoal export: writes a shader in another form. Each target is a row of one table. */
#include "commands.h"
#include "guard.h"
#include "report.h"
#include "shader.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct ExportTarget ExportTarget;

typedef struct {
    ShaderSettings shader;
    const ExportTarget *target;
    const char *output, *inputs, *machine, *pass;
    ShoalTensorOptions tensor;
    bool stats, bit_cast, rgba8;
} ExportSettings;

struct ExportTarget {
    const char *name;
    bool (*write)(ShoalShader *shader, const ExportSettings *settings, const char *path, ShoalError *error);
    bool makes_tensors;
};

static bool write_ir(ShoalShader *shader, const ExportSettings *settings, const char *path, ShoalError *error)
{
    (void)settings;
    return write_text(shoal_export_ir(shader, error), path, error);
}

static bool write_isa(ShoalShader *shader, const ExportSettings *settings, const char *path,
                      ShoalError *error)
{
    return write_text(shoal_export_isa(shader, settings->machine, settings->pass, error), path, error);
}

static void print_stats(FILE *stream, const ShoalTensorExport *tensors)
{
    for (size_t i = 0; i < tensors->op_count; i++)
        fprintf(stream, "%-18s %7u\n", tensors->ops[i].name, tensors->ops[i].count);
    fprintf(stream, "\n%-18s %7u\n%-18s %7u\n%-18s %7u\n", "nodes", tensors->nodes, "peak live tensors",
            tensors->peak_tensors, "opset", tensors->opset);
}

static bool write_tensors(ShoalShader *shader, const ExportSettings *settings, const char *path,
                          ShoalError *error)
{
    ShoalTensorOptions options = settings->tensor;
    options.format = strcmp(settings->target->name, "onnx") == 0 ? SHOAL_ONNX : SHOAL_TORCH;
    options.bit_cast = settings->bit_cast;
    options.frame = settings->shader.frame.first;
    options.max_iterations = settings->shader.options.max_iterations;
    ShoalTensorExport *tensors = shoal_export_tensors(shader, &options, error);
    bool ok = tensors && (!settings->inputs || shoal_tensor_save_inputs(tensors, settings->inputs, error)) &&
              shoal_write_file(path, tensors->bytes, tensors->size, error);
    if (ok && settings->stats)
        print_stats(is_standard_output(path) ? stderr : stdout, tensors);
    shoal_tensor_free(tensors);
    return ok;
}

static bool write_vsm(ShoalShader *shader, const ExportSettings *settings, const char *path,
                      ShoalError *error)
{
    return export_vsm(shader, settings->shader.frame.first, path, settings->stats, error);
}

static const ExportTarget targets[] = {{"ir", write_ir, false},       {"torch", write_tensors, true},
                                       {"onnx", write_tensors, true}, {"vsm", write_vsm, false},
                                       {"isa", write_isa, false},     {0}};
#define TARGET_NAMES "ir, torch, onnx, vsm, isa"

static const char *parse_target(const char *text, void *field)
{
    for (const ExportTarget *target = targets; target->name; target++)
        if (strcmp(text, target->name) == 0)
            *(const ExportTarget **)field = target;
    return NULL;
}

static int check_tensor_options(const ExportSettings *settings, const char *output)
{
    const ShoalTensorOptions *tensor = &settings->tensor;
    const char *inputs = settings->inputs;
    if (settings->bit_cast && strcmp(settings->target->name, "onnx") != 0)
        return usage_error(&export_command, "--bit-cast is for --to onnx");
    if (!settings->target->makes_tensors)
        return tensor->is_static || tensor->tile || tensor->lower_math || tensor->max_nodes || inputs
                   ? usage_error(&export_command, "--static, --tile, --lower-math, --max-nodes and --inputs "
                                                  "are for --to torch and --to onnx")
                   : STATUS_OK;
    if (settings->shader.frames.count)
        return usage_error(&export_command,
                           "an export draws one frame at each call; --frame sets its default clock");
    if (inputs && (strcmp(inputs, output) == 0 || is_same_file(inputs, output)))
        return usage_error(&export_command, "--inputs needs a file of its own, not '%s'", inputs);
    if (!settings->output && strcmp(settings->target->name, "onnx") == 0 && isatty(STDOUT_FILENO))
        return usage_error(&export_command, "an ONNX graph is not text; name a file with -o");
    return STATUS_OK;
}

static int check_isa_options(const ExportSettings *settings)
{
    if (settings->target->write == write_isa)
        return settings->machine
                   ? check_machine_name(&export_command, settings->machine)
                   : usage_error(&export_command, "--to isa needs --machine; 'shoal machines' lists them");
    bool is_implied = settings->target->write == write_vsm && settings->machine &&
                      strcmp(settings->machine, "mncore2") == 0;
    return settings->pass || (settings->machine && !is_implied)
               ? usage_error(&export_command, "--machine and --pass are for --to isa")
               : STATUS_OK;
}

static bool export_kernel(const char *path, const ExportSettings *settings, const ShoalOptions *options,
                          const char *output, ShoalError *error)
{
    bool makes_isa = settings->target->write == write_isa;
    if (!makes_isa && settings->target->write != write_ir)
        return fail_with(error, path, "a compute kernel can be exported --to isa or ir, but not %s",
                         settings->target->name);
    if (settings->pass)
        return fail_with(error, path, "a compute kernel has no passes");
    ShoalKernel *kernel = kernel_open(path, &settings->shader, NULL, options, error);
    bool ok = kernel && write_text(makes_isa ? shoal_kernel_export_isa(kernel, settings->machine, error)
                                             : shoal_kernel_export_ir(kernel, error),
                                   output, error);
    shoal_kernel_close(kernel);
    return ok;
}

static int run(void *untyped, Operands operands)
{
    const ExportSettings *settings = untyped;
    if (!settings->target)
        return usage_error(&export_command, "export needs --to with one of: " TARGET_NAMES);
    const char *output = output_path(settings->output ? settings->output : "-");
    if (check_tensor_options(settings, output) != STATUS_OK || check_isa_options(settings) != STATUS_OK)
        return STATUS_USAGE;
    bool makes_vsm = settings->target->write == write_vsm;
    if (settings->rgba8 && !makes_vsm)
        return usage_error(&export_command, "--rgba8 is for --to vsm");

    ShoalError error = {0};
    ShoalOptions options = shader_options(&settings->shader);
    if (makes_vsm) {
        options.format = settings->rgba8 ? SHOAL_RGBA8 : SHOAL_RGBA32F;
        options.alpha = true;
    }
    if (makes_vsm || settings->target->write == write_isa ||
        (settings->target->makes_tensors && options.device == SHOAL_DEVICE_CPU))
        options.device = SHOAL_DEVICE_INTERP; /* nothing is drawn, so machine code would be wasted */
    if (source_is_kernel(operands.items[0], &options))
        return export_kernel(operands.items[0], settings, &options, output, &error) ? STATUS_OK
                                                                                    : report_error(&error);
    ShoalShader *shader = shader_open(operands.items[0], &settings->shader, &options, &error);
    bool ok = shader && settings->target->write(shader, settings, output, &error);
    shoal_close(shader);
    return ok ? STATUS_OK : report_error(&error);
}

#define FIELD(name) offsetof(ExportSettings, name)

static const Option export_options[] = {
    {"--to", NULL, "TARGET", parse_target, FIELD(target),
     "torch: a PyTorch module. onnx: an ONNX graph. vsm: assembly for the MN-Core 2 accelerator, with "
     "FILE.json and FILE.c for its host. isa: AMD assembly or PTX. ir: the compiler's own form, as text",
     .choices = "one of: " TARGET_NAMES},
    {"--machine", "-m", "NAME", parse_text, FIELD(machine),
     "isa: one from 'shoal machines', or a file like theirs"},
    {"--pass", NULL, "NAME", parse_text, FIELD(pass), "isa: the pass of a project (the one that is shown)"},
    {"-o", "--output", "FILE", parse_output, FIELD(output), "the file to write (standard output)"},
    {"--force", NULL, NULL, NULL, FIELD(shader.options.force),
     "vsm: replace FILE.json and FILE.c even if shoal did not write them"},
    {"--stats", NULL, NULL, NULL, FIELD(stats),
     "torch, onnx and vsm: print the count of each op, with the peak of live tensors or MN-Core 2's steps"},
    {"--rgba8", NULL, NULL, NULL, FIELD(rgba8),
     "vsm: give the host four bytes for each pixel, not four floats"},
    {0},
};

static const Option tensor_options[] = {
    {"--static", NULL, NULL, NULL, FIELD(tensor.is_static),
     "unroll every loop to its bound; --max-iterations implies it"},
    {"--tile", NULL, "N", NULL, FIELD(tensor.tile),
     "as --static, but each call draws N pixels, from the input tile_offset on; 32768 fills MN-Core 2",
     .least = 1, .most = SHOAL_MAX_TILE_PIXELS},
    {"--lower-math", NULL, NULL, NULL, FIELD(tensor.lower_math),
     "polynomials in place of sin, cos, exp, log, pow and the like"},
    {"--bit-cast", NULL, NULL, NULL, FIELD(bit_cast),
     "onnx: keep the bits of a NaN too, with an op that needs opset 26"},
    {"--max-nodes", NULL, "N", parse_count, FIELD(tensor.max_nodes), "refuse a larger graph (500000)"},
    {"--inputs", NULL, "FILE", parse_output, FIELD(inputs),
     "also write every input's default, textures included, as a .npz file"},
    {0},
};

const Command export_command = {
    .name = "export",
    .usage = "SHADER --to TARGET [-o FILE]",
    .summary = "Write a shader in another form",
    .details = "An option whose text starts with targets, as 'vsm:', is for those alone.\n"
               "A compute kernel can be exported to isa and ir.\n\n"
               "Examples:\n"
               "  shoal export ocean.glsl --to torch --size 640x360 -o ocean.py\n"
               "  shoal export ocean.glsl --to onnx --tile 32768 --lower-math -o tile.onnx\n"
               "  shoal export ocean.glsl --to vsm --stats -o ocean.vsm\n"
               "  shoal export ocean.glsl --to isa --machine rdna3 -o ocean.s\n"
               "  shoal export gemm.comp --to isa --machine h100 -o gemm.ptx\n"
               "  shoal export ocean.glsl --to ir | less\n"
               "  shoal export ocean.glsl --to ir --no-optimize -o ocean.ir\n",
    .operand = "a shader",
    .bit = FOR_EXPORT,
    .groups = {{"Output", export_options, 0},
               {"PyTorch and ONNX", tensor_options, 0},
               SHADER_OPTION_GROUPS(FIELD(shader))},
    .settings_size = sizeof(ExportSettings),
    .run = run,
};
