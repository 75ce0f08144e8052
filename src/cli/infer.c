/* shoal infer: runs a baked folder. */
#include "commands.h"
#include "guard.h"
#include "output.h"
#include "report.h"
#include "stop.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
    ShaderSettings shader;
    TextList inputs;
    const char *output;
    bool profile;
} InferSettings;

typedef struct {
    ShoalNetwork *network;
    FILE *report;
    const char *path; /* may be NULL */
    enum { AS_TENSORS, AS_PICTURE, AS_FRAMES } form;
    ShoalOutputFormat format; /* of a picture or frames */
    ShoalWriter *writer;      /* of frames */
} InferJob;

static bool load_file(const InferJob *job, const char *name, const char *path, ShoalError *error)
{
    guard_source(path);
    ShoalOutput frames = {.path = job->path, .format = &job->format};
    return (job->form != AS_FRAMES || shoal_check_output(&frames, &path, 1, error)) &&
           shoal_network_load_input(job->network, name, path, error);
}

/* Names and paths may both hold '=', so the network's own names are tried first. `usual` is for a file with
 * no name before it, and may be NULL. */
static bool load_input(const InferJob *job, const char *text, const char *usual, ShoalError *error)
{
    ShoalNetworkInfo info = shoal_network_info(job->network);
    for (size_t i = 0; i < info.input_count; i++) {
        const char *name = info.inputs[i].name;
        if (strncmp(text, name, strlen(name)) == 0 && text[strlen(name)] == '=')
            return load_file(job, name, text + strlen(name) + 1, error);
    }
    const char *equals = strchr(text, '=');
    if (!equals || is_same_file(text, text))
        return load_file(job, usual, text, error);
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)(equals - text), text);
    return load_file(job, name, equals + 1, error);
}

/* With a file for each input, they go in order. */
static bool load_inputs(const InferJob *job, TextList inputs, ShoalError *error)
{
    ShoalNetworkInfo info = shoal_network_info(job->network);
    size_t needed = 0;
    while (needed < info.input_count && !info.inputs[needed].fed_by)
        needed++;
    for (size_t i = 0; i < inputs.count; i++)
        if (!load_input(job, inputs.items[i], inputs.count == needed ? info.inputs[i].name : NULL, error))
            return false;
    return true;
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

/* Call after a run, so that compiling is not timed. */
static bool profile(ShoalNetwork *network, FILE *stream, ShoalError *error)
{
    shoal_network_watch(network, false);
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

/* Detections. */

/* With their scores, if the model gives any. */
static void print_points(const ShoalNetwork *network, size_t index, size_t count, FILE *stream)
{
    float(*points)[3] = calloc(count, sizeof *points);
    if (!points)
        return;
    shoal_network_key_points(network, index, *points);
    bool has_scores = false;
    for (size_t i = 0; i < count; i++)
        has_scores |= points[i][2] != 1;
    fprintf(stream, "  points");
    for (size_t i = 0; i < count; i++)
        fprintf(stream, has_scores ? " %.1f,%.1f,%.2f" : " %.1f,%.1f", points[i][0], points[i][1],
                points[i][2]);
    free(points);
}

static bool print_mask(ShoalNetwork *network, size_t index, FILE *stream, ShoalError *error)
{
    ShoalMask mask;
    size_t area = 0;
    if (!shoal_network_mask(network, index, &mask, error))
        return false;
    for (size_t i = 0; i < (size_t)mask.width * mask.height; i++)
        area += mask.pixels[i];
    fprintf(stream, "  mask of %zu pixels", area);
    return true;
}

/* Each line starts with `prefix`. */
static bool print_detections(ShoalNetwork *network, const char *prefix, FILE *stream, ShoalError *error)
{
    ShoalDetection found;
    for (size_t i = 0; shoal_network_detection(network, i, &found); i++) {
        fputs(prefix, stream);
        for (const char *letter = found.label; letter && *letter; letter++)
            fputc(iscntrl((unsigned char)*letter) ? ' ' : *letter, stream);
        if (!found.label)
            fprintf(stream, "class %u", found.class_index);
        fprintf(stream, "  %.4f  box %.1f,%.1f %.1f,%.1f", found.score, found.box[0], found.box[1],
                found.box[2], found.box[3]);
        if (found.key_point_count)
            print_points(network, i, found.key_point_count, stream);
        if (found.has_mask && !print_mask(network, i, stream, error))
            return false;
        fputc('\n', stream);
    }
    return true;
}

/* Running. */

static bool write_frame(InferJob *job, ShoalError *error)
{
    ShoalPicture picture;
    if (!shoal_network_picture(job->network, &picture, error))
        return false;
    if (!job->writer) {
        ShoalWriterOptions options = {.width = picture.width,
                                      .height = picture.height,
                                      .fps = shoal_network_info(job->network).frame_rate};
        job->writer = shoal_writer_open(job->path, &options, error);
        stop_guard_writer(job->writer);
    }
    return job->writer &&
           output_add_floats(job->writer, &job->format, picture.pixels, picture.width, picture.height, error);
}

/* Only the first frame is run for one picture, or for a profile with no output. */
static bool run_frames(InferJob *job, ShoalError *error)
{
    bool exists = true;
    for (uint64_t frame = 0; exists; frame++) {
        exists = job->path && job->form != AS_PICTURE;
        if (!shoal_network_run(job->network, false, error) ||
            (job->form == AS_FRAMES && !write_frame(job, error)) ||
            (job->form == AS_PICTURE && !shoal_network_save_picture(job->network, job->path, error)) ||
            (exists && !shoal_network_next_frame(job->network, &exists, error)))
            return false;
        char prefix[32] = "";
        if (frame || exists)
            snprintf(prefix, sizeof prefix, "frame %llu  ", (unsigned long long)frame);
        if (!print_detections(job->network, prefix, job->report, error))
            return false;
    }
    if (job->form == AS_FRAMES)
        return shoal_writer_finish(job->writer, error);
    warn_if_misnamed_archive(job->path, "");
    return !job->path || job->form == AS_PICTURE || shoal_network_save(job->network, job->path, error);
}

static int run(void *untyped, Operands operands)
{
    const InferSettings *settings = untyped;
    if (!settings->output && !settings->profile)
        return usage_error(&infer_command, "infer needs a file to write, -o OUT.npz, or --profile");
    if (!settings->inputs.count)
        return usage_error(&infer_command, "infer needs an input: --input FILE");
    InferJob job = {.report = is_standard_output(settings->output) ? stderr : stdout,
                    .path = settings->output ? output_path(settings->output) : NULL};
    if (job.path && shoal_output_format(job.path, NULL, &job.format, &(ShoalError){0}) &&
        strcmp(job.format.extension, "npy") != 0)
        job.form = job.format.kind == SHOAL_OUTPUT_SEQUENCE || job.format.kind == SHOAL_OUTPUT_VIDEO
                       ? AS_FRAMES
                       : AS_PICTURE;
    if (job.path)
        guard_output(job.path, job.form == AS_TENSORS ? NULL : &job.format);
    ShoalError error = {0};
    ShoalOptions options = shader_options(&settings->shader);
    job.network = shoal_network_open(operands.items[0], &options, &error);
    bool ok = job.network && load_inputs(&job, settings->inputs, &error) && run_frames(&job, &error) &&
              (!settings->profile || profile(job.network, job.report, &error));
    stop_guard_writer(NULL);
    shoal_writer_free(job.writer);
    shoal_network_close(job.network);
    return ok ? STATUS_OK : report_error(&error);
}

#define FIELD(name) offsetof(InferSettings, name)

static const Option infer_options[] = {
    {"--input", "-i", "[NAME=]FILE", parse_text_list, FIELD(inputs),
     "a .npy file with the model's own input tensor, or with frames of it; a picture, or a clip. Once for "
     "each input"},
    {"-o", "--output", "FILE", parse_text, FIELD(output),
     "a .npz file with each output under its name; or a picture or a clip, of the result or with the boxes "
     "drawn"},
    {"--profile", NULL, NULL, NULL, FIELD(profile), "time each render pass of the network"},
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
               "  shoal infer baked --input clip.mp4 -o result.mp4\n"
               "  shoal infer baked --input x.npy --device gl --profile\n",
    .operand = "a baked folder",
    .bit = FOR_INFER,
    .groups = {{"Data", infer_options, 0}, SHADER_OPTION_GROUPS(FIELD(shader))},
    .settings_size = sizeof(InferSettings),
    .run = run,
};
