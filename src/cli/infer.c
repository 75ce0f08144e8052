/* shoal infer: runs a baked folder. */
#include "commands.h"
#include "guard.h"
#include "report.h"
#include "shader.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

typedef struct {
    ShaderSettings shader;
    TextList inputs;
    const char *output;
    bool profile;
} InferSettings;

static bool load_file(ShoalNetwork *network, const char *name, const char *path, ShoalError *error)
{
    guard_source(path);
    return shoal_network_load_input(network, name, path, error);
}

/* Names and paths may both hold '=', so the network's own names are tried first. */
static bool load_input(ShoalNetwork *network, const char *text, ShoalError *error)
{
    ShoalNetworkInfo info = shoal_network_info(network);
    for (size_t i = 0; i < info.input_count; i++) {
        const char *name = info.inputs[i].name;
        if (strncmp(text, name, strlen(name)) == 0 && text[strlen(name)] == '=')
            return load_file(network, name, text + strlen(name) + 1, error);
    }
    const char *equals = strchr(text, '=');
    if (!equals || is_same_file(text, text))
        return load_file(network, NULL, text, error);
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)(equals - text), text);
    return load_file(network, name, equals + 1, error);
}

static void print_profile(FILE *stream, const ShoalNetworkInfo *info, double unprofiled)
{
    double seconds = info->grab_seconds, multiply_adds = 0;
    fprintf(stream, "%4s  %-32s %-14s %10s %10s %9s\n", "step", "pass", "kind", "MMAC", "M reads", "ms");
    for (const ShoalNetworkPass *pass = info->passes; pass < info->passes + info->pass_count; pass++) {
        fprintf(stream, "%4u  %-32.32s %-14.14s %10.3f %10.3f %9.3f\n", pass->step, pass->name, pass->kind,
                1e-6 * (double)pass->multiply_adds, 1e-6 * (double)pass->texel_reads, 1e3 * pass->seconds);
        seconds += pass->seconds;
        multiply_adds += (double)pass->multiply_adds;
    }
    fprintf(stream, "grabs %.3f ms; total %.3f ms, waiting for each pass\n", 1e3 * info->grab_seconds,
            1e3 * seconds);
    fprintf(stream, "whole run %.3f ms, %.3f billion multiply-adds a second, on %s\n", 1e3 * unprofiled,
            1e-9 * multiply_adds / unprofiled, info->device);
}

/* The first run, which compiles, is over. */
static bool profile(ShoalNetwork *network, FILE *stream, ShoalError *error)
{
    double started = seconds_now();
    clock_t ticks = clock();
    bool ok = shoal_network_run(network, false, error);
    double seconds = seconds_now() - started, busy = (double)(clock() - ticks) / CLOCKS_PER_SEC;
    if (!ok || !shoal_network_run(network, true, error))
        return false;
    ShoalNetworkInfo info = shoal_network_info(network);
    print_profile(stream, &info, seconds);
    fprintf(stream, "processor time %.3f ms, over all threads\n", 1e3 * busy);
    return true;
}

static void print_detections(const ShoalNetwork *network, FILE *stream)
{
    ShoalDetection found;
    for (size_t i = 0; shoal_network_detection(network, i, &found); i++) {
        for (const char *letter = found.label; letter && *letter; letter++)
            fputc(iscntrl((unsigned char)*letter) ? ' ' : *letter, stream);
        if (!found.label)
            fprintf(stream, "class %u", found.class_index);
        fprintf(stream, "  %.4f  box %.1f,%.1f %.1f,%.1f", found.score, found.box[0], found.box[1],
                found.box[2], found.box[3]);
        for (uint32_t j = 0; j < found.point_count; j++)
            fprintf(stream, "%s %.1f,%.1f", j ? "" : "  points", found.points[j][0], found.points[j][1]);
        fputc('\n', stream);
    }
}

static int run(void *untyped, Operands operands)
{
    const InferSettings *settings = untyped;
    if (!settings->output && !settings->profile)
        return usage_error(&infer_command, "infer needs a file to write, -o OUT.npz, or --profile");
    if (!settings->inputs.count)
        return usage_error(&infer_command, "infer needs an input: --input FILE");
    const char *output = settings->output ? output_path(settings->output) : NULL;
    ShoalOutputFormat format;
    bool is_picture = output && shoal_output_format(output, NULL, &format, &(ShoalError){0}) &&
                      strcmp(format.extension, "npy") != 0;
    if (output)
        guard_output(output, is_picture ? &format : NULL);
    ShoalError error = {0};
    ShoalOptions options = shader_options(&settings->shader);
    ShoalNetwork *network = shoal_network_open(operands.items[0], &options, &error);
    bool ok = network;
    for (size_t i = 0; ok && i < settings->inputs.count; i++)
        ok = load_input(network, settings->inputs.items[i], &error);
    bool is_piped = settings->output && strcmp(settings->output, "-") == 0;
    ok = ok && shoal_network_run(network, false, &error) &&
         (!settings->profile || profile(network, is_piped ? stderr : stdout, &error)) &&
         (!output || (is_picture ? shoal_network_save_picture : shoal_network_save)(network, output, &error));
    if (ok)
        print_detections(network, is_piped ? stderr : stdout);
    shoal_network_close(network);
    return ok ? STATUS_OK : report_error(&error);
}

#define FIELD(name) offsetof(InferSettings, name)

static const Option infer_options[] = {
    {"--input", "-i", "[NAME=]FILE", parse_text_list, FIELD(inputs),
     "a .npy file with the model's own input tensor, or a picture; once for each input"},
    {"-o", "--output", "FILE", parse_text, FIELD(output),
     "a .npz file with each output under its name; or a picture, of the result or with the boxes drawn"},
    {"--profile", NULL, NULL, NULL, FIELD(profile), "time each pass"},
    {0},
};

const Command infer_command = {
    .name = "infer",
    .usage = "DIR --input FILE -o OUT",
    .summary = "Run a baked network",
    .details = "DIR comes from 'shoal bake --to gl'.\n\n"
               "Examples:\n"
               "  shoal infer baked --input x.npy -o y.npz\n"
               "  shoal infer baked --input photo.jpg -o result.png\n"
               "  shoal infer baked --input x.npy --device gl --profile\n",
    .operand = "a baked folder",
    .groups = {{"Data", infer_options, 0}, {"Execution", shader_device_options, FIELD(shader)}},
    .settings_size = sizeof(InferSettings),
    .run = run,
};
