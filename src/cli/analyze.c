/* shoal analyze: what a shader or a baked network would cost on other machines. */
#include "commands.h"
#include "guard.h"
#include "report.h"
#include "shader.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { DEFAULT_GROUPS = 1024 };

typedef struct {
    bool given;
    double share;
} Threshold;

typedef struct {
    ShaderSettings shader;
    KernelSettings kernel;
    TextList machines;
    uint32_t tiles;
    bool json;
    const char *html, *baseline;
    Threshold threshold;
} AnalyzeSettings;

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static ShoalAnalysis *analyze(const AnalyzeSettings *settings, const char *path, ShoalError *error)
{
    ShoalAnalyzeOptions wanted = {.machines = settings->machines.items,
                                  .machine_count = settings->machines.count,
                                  .frame = settings->shader.frame.first,
                                  .tiles = settings->tiles,
                                  .with_picture = settings->html != NULL};
    ShoalOptions options = shader_options(&settings->shader);
    const uint32_t *groups = settings->kernel.groups.counts;
    if (settings->kernel.groups.given) {
        if (options.device == SHOAL_DEVICE_CPU)
            options.device = SHOAL_DEVICE_INTERP;
        ShoalKernel *kernel = kernel_open(path, &settings->shader, &settings->kernel, &options, error);
        ShoalAnalysis *analysis =
            kernel ? shoal_kernel_analyze(kernel, groups[0], groups[1], groups[2], &wanted, error) : NULL;
        shoal_kernel_close(kernel);
        return analysis;
    }
    if (is_folder(path)) {
        if (options.device == SHOAL_DEVICE_CPU)
            options.device = SHOAL_DEVICE_INTERP; /* nothing is drawn, so machine code would be wasted */
        ShoalNetwork *network = shoal_network_open(path, &options, error);
        ShoalAnalysis *analysis = network ? shoal_network_analyze(network, &wanted, error) : NULL;
        shoal_network_close(network);
        return analysis;
    }
    ShoalShader *shader = shader_open(path, &settings->shader, &options, error);
    ShoalAnalysis *analysis = shader ? shoal_analyze(shader, &wanted, error) : NULL;
    shoal_close(shader);
    return analysis;
}

/* Standard output holds one kind of data, so the changes go aside when that is JSON or the page. */
static bool report(const AnalyzeSettings *settings, const ShoalAnalysis *analysis, ShoalError *error)
{
    double slowdown = 0;
    char *changes =
        settings->baseline ? shoal_analysis_compare(analysis, settings->baseline, &slowdown, error) : NULL;
    bool pipes_page = is_standard_output(settings->html);
    ShoalReportFormat printed = pipes_page       ? SHOAL_REPORT_HTML
                                : settings->json ? SHOAL_REPORT_JSON
                                                 : SHOAL_REPORT_TEXT;
    if (!error->failed && settings->html && !pipes_page)
        write_text(shoal_analysis_report(analysis, SHOAL_REPORT_HTML, error), settings->html, error);
    char *text = error->failed ? NULL : shoal_analysis_report(analysis, printed, error);
    bool ok = text && (fputs(text, stdout) >= 0 || fail_with(error, NULL, "cannot write to standard output"));
    shoal_free(text);
    if (ok && changes)
        fprintf(settings->json || pipes_page ? stderr : stdout, "\nChanges since %s\n%s", settings->baseline,
                changes);
    shoal_free(changes);
    fflush(stdout);
    if (ok && settings->threshold.given && slowdown > settings->threshold.share)
        return fail_with(error, NULL,
                         "a frame takes %.3g%% longer than in the baseline, and the threshold is %g%%",
                         100 * slowdown, 100 * settings->threshold.share);
    return ok;
}

static int check_usage(const AnalyzeSettings *settings, const char *shader)
{
    if (settings->threshold.given && !settings->baseline)
        return usage_error(&analyze_command, "--threshold needs --baseline");
    if (settings->kernel.options.subgroup_size)
        return usage_error(&analyze_command,
                           "a subgroup is each machine's own wave, so there is no --subgroup");
    if (!settings->kernel.groups.given &&
        (settings->kernel.buffers.count || settings->kernel.zeros.count || settings->kernel.images.count ||
         settings->kernel.samplers.count || settings->kernel.push || settings->kernel.options.entry))
        return usage_error(
            &analyze_command,
            "--buffer and --zeros are for compute kernels, as are --image, --sampler, --push and --entry");
    if (settings->kernel.groups.given && is_folder(shader))
        return usage_error(&analyze_command, "--groups is for compute kernels, and '%s' is a folder", shader);
    const char *extension = strrchr(shader, '.');
    if (extension && strcasecmp(extension, ".onnx") == 0 && !is_folder(shader))
        return usage_error(&analyze_command,
                           "'%s' is a model; analyze the folder that 'shoal bake --to gl' makes of it",
                           shader);
    if (settings->shader.frames.count)
        return usage_error(&analyze_command, "analyze takes one frame; choose it with --frame");
    if (settings->json && is_standard_output(settings->html))
        return usage_error(&analyze_command, "--json and --html cannot both go to standard output");
    for (size_t i = 0; i < settings->machines.count; i++)
        if (strcmp(settings->machines.items[i], "all") != 0 &&
            check_machine_name(&analyze_command, settings->machines.items[i]) != STATUS_OK)
            return STATUS_USAGE;
    return STATUS_OK;
}

static int run(void *untyped, Operands operands)
{
    AnalyzeSettings *settings = untyped;
    ShoalOptions options = shader_options(&settings->shader);
    bool is_default = !settings->kernel.groups.given && source_is_kernel(operands.items[0], &options);
    if (is_default)
        settings->kernel.groups = (GroupCounts){true, {DEFAULT_GROUPS, 1, 1}};
    if (check_usage(settings, operands.items[0]) != STATUS_OK)
        return STATUS_USAGE;
    ShoalError error = {0};
    ShoalAnalysis *analysis = analyze(settings, operands.items[0], &error);
    if (analysis && is_default)
        report_warning("there is no --groups, so %d work groups are assumed", DEFAULT_GROUPS);
    bool ok = analysis && report(settings, analysis, &error);
    shoal_analysis_free(analysis);
    return ok ? STATUS_OK : report_error(&error);
}

static const char *parse_machines(const char *text, void *field)
{
    for (char *rest = (char *)text; rest;) {
        const char *name = strsep(&rest, ",");
        if (!*name || parse_text_list(name + strspn(name, " "), field))
            return "names or files, separated by commas";
    }
    return NULL;
}

static const char *parse_threshold(const char *text, void *field)
{
    double percent;
    if (!scan_number(&text, &percent) || !isfinite(percent) || percent < 0 ||
        (*text && strcmp(text, "%") != 0))
        return "a percentage, such as 5";
    *(Threshold *)field = (Threshold){true, percent / 100};
    return NULL;
}

#define FIELD(name) offsetof(AnalyzeSettings, name)

static const Option analyze_options[] = {
    {"--machine", "-m", "NAME,...", parse_machines, FIELD(machines),
     "names from 'shoal machines', files like theirs, or all (all)"},
    {"--tiles", NULL, "N", NULL, FIELD(tiles),
     "the sample that is profiled: N tiles of 8x8 pixels in each pass (576), or N work groups of a kernel",
     .least = 1, .most = SHOAL_MAX_TILES},
    {"--json", NULL, NULL, NULL, FIELD(json), "print JSON rather than a table"},
    {"--html", NULL, "FILE", parse_output, FIELD(html),
     "also write a page with heat maps and annotated source"},
    {"--baseline", NULL, "FILE", parse_source, FIELD(baseline),
     "print what has changed since this output of --json"},
    {"--threshold", NULL, "PERCENT", parse_threshold, FIELD(threshold),
     "fail if a frame takes this much longer than in the baseline"},
    {0},
};

const Command analyze_command = {
    .name = "analyze",
    .usage = "SHADER|KERNEL|DIR",
    .summary = "Tell what a shader, a kernel or a baked network would cost on GPUs",
    .details = "No GPU is needed. DIR comes from 'shoal bake --to gl'. The options for the\n"
               "picture, the clock and the channels are for a fragment shader.\n\n"
               "Examples:\n"
               "  shoal analyze ocean.glsl --size 1920x1080 --html ocean.html\n"
               "  shoal analyze gemm.comp --groups 64,64 --set n=1024 --set k=1024\n"
               "  shoal analyze ocean.glsl --machine rdna3,iris --json > before.json\n"
               "  shoal analyze ocean.glsl --machine rdna3 --baseline before.json --threshold 5\n",
    .operand = "a shader or a baked folder",
    .bit = FOR_ANALYZE,
    .groups = {{"Analysis", analyze_options, 0},
               {"Compute kernels", kernel_options, FIELD(kernel)},
               SHADER_OPTION_GROUPS(FIELD(shader))},
    .settings_size = sizeof(AnalyzeSettings),
    .run = run,
};
