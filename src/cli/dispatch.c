/* shoal dispatch: runs a compute kernel. */
#include "commands.h"
#include "guard.h"
#include "report.h"
#include "shader.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

typedef struct {
    ShaderSettings shader;
    KernelSettings kernel;
    const char *output;
    TextList saves;
    uint32_t repeats;
    bool json;
} DispatchSettings;

/* In milliseconds. */
typedef struct {
    double open, fastest, processor;
} Times;

static bool dispatch(ShoalKernel *kernel, const DispatchSettings *settings, Times *times, ShoalError *error)
{
    const uint32_t *groups = settings->kernel.groups.counts;
    times->fastest = times->processor = INFINITY;
    for (uint32_t i = 0; i == 0 || i < settings->repeats; i++) {
        double started = seconds_now();
        clock_t ticks = clock();
        if (!shoal_kernel_dispatch(kernel, groups[0], groups[1], groups[2], error))
            return false;
        times->fastest = fmin(times->fastest, 1e3 * (seconds_now() - started));
        times->processor = fmin(times->processor, 1e3 * (double)(clock() - ticks) / CLOCKS_PER_SEC);
    }
    return true;
}

static void report_finding(const ShoalFinding *finding)
{
    ShoalError error = {0};
    if (finding->count > 1)
        fail_with(&error, finding->file, "%s; %" PRIu64 " times in all", finding->message, finding->count);
    else
        fail_with(&error, finding->file, "%s", finding->message);
    error.line = finding->line;
    snprintf(error.source_line, sizeof error.source_line, "%s", finding->source_line);
    report_error(&error);
}

static void print_json(const ShoalKernel *kernel, const Times *times)
{
    size_t count;
    const ShoalFinding *findings = shoal_kernel_findings(kernel, &count);
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_pack("{ss so? si so? sI}", "kind", findings[i].kind_name, "file",
                                              json_string(findings[i].file), "line", (int)findings[i].line,
                                              "message", json_string(findings[i].message), "count",
                                              (json_int_t)findings[i].count));
    json_t *all =
        json_pack("{ss sf sf sf so}", "device", shoal_kernel_info(kernel).device, "open_ms", times->open,
                  "dispatch_ms_min", times->fastest, "processor_ms_min", times->processor, "findings", list);
    json_dumpf(all, stdout, JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(all);
}

/* An archive may have any name but a picture's. */
static bool names_picture(const char *path)
{
    ShoalOutputFormat format;
    return path && shoal_output_format(path, NULL, &format, &(ShoalError){0}) &&
           format.kind == SHOAL_OUTPUT_PICTURE && strcmp(format.extension, "npy") != 0;
}

/* The one image that the kernel writes; NULL if there is none, or several. */
static const ShoalBinding *find_picture(const ShoalKernel *kernel)
{
    ShoalKernelInfo info = shoal_kernel_info(kernel);
    const ShoalBinding *found = NULL;
    for (const ShoalBinding *each = info.bindings; each < info.bindings + info.binding_count; each++) {
        if (strcmp(each->kind, "image") != 0 || !each->is_writable || !each->is_used)
            continue;
        if (found || each->length)
            return NULL;
        found = each;
    }
    return found;
}

/* A mistyped name should not cost a whole run. */
static bool check_outputs(const ShoalKernel *kernel, const DispatchSettings *settings, ShoalError *error)
{
    if (names_picture(settings->output) && !find_picture(kernel))
        return fail_with(error, settings->output,
                         "-o takes a picture only if the kernel writes just one image: use --save "
                         "BINDING=FILE, or -o OUT.npz");
    for (size_t i = 0; i < settings->saves.count; i++) {
        const char *item = settings->saves.items[i];
        if (!shoal_kernel_array(kernel, item, &(ShoalArray){0}, error) ||
            !shoal_output_format(item_value(item), NULL, &(ShoalOutputFormat){0}, error))
            return false;
    }
    return true;
}

static bool save(ShoalKernel *kernel, const DispatchSettings *settings, ShoalError *error)
{
    const char *output = settings->output;
    warn_if_misnamed_archive(output, "; --save BINDING=FILE.npy writes one array");
    const ShoalBinding *picture = names_picture(output) ? find_picture(kernel) : NULL;
    bool ok = picture ? shoal_kernel_save_binding(kernel, *picture->name ? picture->name : picture->key,
                                                  output, error)
                      : !output || shoal_kernel_save(kernel, output_path(output), error);
    for (size_t i = 0; ok && i < settings->saves.count; i++)
        ok = shoal_kernel_save_binding(kernel, settings->saves.items[i], item_value(settings->saves.items[i]),
                                       error);
    return ok;
}

static const char *find_repeated_output(const DispatchSettings *settings)
{
    for (size_t i = 0; i < settings->saves.count; i++) {
        const char *path = item_value(settings->saves.items[i]);
        for (size_t j = 0; j <= i; j++) {
            const char *other = j < i ? item_value(settings->saves.items[j]) : settings->output;
            if (other && strcmp(path, other) == 0)
                return path;
        }
    }
    return NULL;
}

static int check_usage(const DispatchSettings *settings)
{
    const char *output = settings->output;
    if (!settings->kernel.groups.given)
        return usage_error(&dispatch_command, "dispatch needs the number of work groups: --groups X[,Y,Z]");
    if (!output && !settings->saves.count && !settings->kernel.options.check && !settings->json)
        return usage_error(
            &dispatch_command,
            "dispatch needs a file to write, -o OUT.npz or --save BINDING=FILE, or --check or --json");
    if (settings->json && is_standard_output(output))
        return usage_error(&dispatch_command, "--json and -o - cannot share standard output");
    if (find_repeated_output(settings))
        return usage_error(&dispatch_command, "two results cannot both be written to '%s'",
                           find_repeated_output(settings));
    return STATUS_OK;
}

static int run(void *untyped, Operands operands)
{
    const DispatchSettings *settings = untyped;
    if (check_usage(settings) != STATUS_OK)
        return STATUS_USAGE;
    ShoalError error = {0};
    ShoalOptions options = shader_options(&settings->shader);
    double started = seconds_now();
    ShoalKernel *kernel =
        kernel_open(operands.items[0], &settings->shader, &settings->kernel, &options, &error);
    Times times = {.open = 1e3 * (seconds_now() - started)};
    bool ok = kernel && check_outputs(kernel, settings, &error) && dispatch(kernel, settings, &times, &error);
    size_t count = 0;
    const ShoalFinding *findings = kernel ? shoal_kernel_findings(kernel, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (settings->kernel.options.check)
            report_finding(&findings[i]);
        else
            report_warning("%s", findings[i].message);
    }
    count = settings->kernel.options.check ? count : 0;
    ok = ok && (count || save(kernel, settings, &error));
    if (ok && settings->json)
        print_json(kernel, &times);
    shoal_kernel_close(kernel);
    return !ok ? report_error(&error) : count ? STATUS_FAILED : STATUS_OK;
}

#define FIELD(name) offsetof(DispatchSettings, name)

static const Option result_options[] = {
    {"-o", "--output", "FILE", parse_output, FIELD(output),
     "a .npz file with each buffer and image under its binding number, or a picture of the one image that is "
     "written"},
    {"--save", NULL, "BINDING=FILE", parse_binding_file, FIELD(saves),
     "write one buffer or image, as a picture or a .npy file"},
    {"--check", NULL, NULL, NULL, FIELD(kernel.options.check),
     "report races, uses of undefined values, accesses out of range and barriers in divergent flow; the "
     "status is then 1"},
    {"--ignore", NULL, "KIND[:WHERE]", parse_text_list, FIELD(kernel.ignored),
     "leave out a known finding, by its line, FILE:LINE or variable, as in race:12 or race:flags"},
    {"--repeat", NULL, "N", parse_count, FIELD(repeats), "dispatch N times, on the same buffers"},
    {"--json", NULL, NULL, NULL, FIELD(json), "print the times, and what --check found, as JSON"},
    {0},
};

const Command dispatch_command = {
    .name = "dispatch",
    .usage = "KERNEL --groups X[,Y,Z] -o OUT.npz",
    .summary = "Run a compute kernel on arrays and pictures",
    .details = "KERNEL is a compute shader in GLSL or SPIR-V.\n\n"
               "Examples:\n"
               "  shoal dispatch sum.comp --groups 64 --buffer 0=x.npy --zeros 1=64 -o out.npz\n"
               "  shoal dispatch sum.comp --groups 64 --buffer 0=x.npy --zeros 1=64 --check\n"
               "  shoal dispatch fill.spv --groups 8,8 --zeros 0=64x64 --set n=64 -o out.npz\n"
               "  shoal dispatch blur.comp --groups 8,6 --image 0=a.png --image 1=64x48 -o b.png\n",
    .operand = "a compute kernel",
    .bit = FOR_DISPATCH,
    .groups = {{"Work", kernel_options, FIELD(kernel)},
               {"Results", result_options, 0},
               SHADER_OPTION_GROUPS(FIELD(shader))},
    .settings_size = sizeof(DispatchSettings),
    .run = run,
};
