/* shoal bench: times the calls that render makes, into 8-bit pixels in memory. */
#include "commands.h"
#include "report.h"
#include "shader.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    ShaderSettings shader;
    bool json;
} BenchSettings;

enum { DEFAULT_FRAMES = 20 };

/* Fills in each frame's milliseconds. The first is counted from `started`. */
static bool time_frames(ShoalShader *shader, bool read_back, FrameRange range, double started, double *times,
                        ShoalError *error)
{
    ShoalInfo info = shoal_info(shader);
    void *pixels = read_back ? malloc((size_t)info.width * info.height * 4) : NULL;
    bool ok = pixels || !read_back || fail_with(error, NULL, "not enough memory for the picture");
    for (uint32_t i = 0; ok && i < range.count; i++) {
        ok = shoal_seek(shader, range.first + i, error) &&
             shoal_draw(shader, &(ShoalRows){.pixels = pixels}, error);
        double now = seconds_now();
        times[i] = 1000 * (now - started);
        started = now;
    }
    free(pixels);
    return ok;
}

static int compare_times(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static void print_times(const ShoalInfo *info, bool json, double *times, uint32_t count)
{
    double *later = times + 1;
    size_t later_count = count - 1;
    qsort(later, later_count, sizeof *later, compare_times);
    double median = (later[(later_count - 1) / 2] + later[later_count / 2]) / 2;
    if (json) {
        printf("{\"first_frame_ms\": %.4f, \"frame_ms\": %.4f, \"frame_ms_min\": %.4f}\n", times[0], median,
               later[0]);
        return;
    }
    printf("%ux%u, %u frames, on %s\n", info->width, info->height, count, info->device);
    printf("first frame %10.2f ms  from reading the source\n", times[0]);
    printf("median      %10.2f ms  %.1f frames a second, %.1f million pixels a second\n", median,
           1000 / median, 1e-3 * info->width * info->height / median);
    printf("fastest     %10.2f ms\n", later[0]);
}

static int run(void *untyped, Operands operands)
{
    const BenchSettings *settings = untyped;
    FrameRange range;
    if (shader_frames(&bench_command, &settings->shader, &range) != STATUS_OK)
        return STATUS_USAGE;
    if (!settings->shader.frames.count)
        range.count = DEFAULT_FRAMES;
    range.count += range.count == 1; /* the median needs a frame after the first */

    ShoalError error = {0};
    ShoalOptions options = shader_options(&settings->shader);
    double *times = calloc(range.count, sizeof *times);
    double started = seconds_now();
    ShoalShader *shader = times ? shader_open(operands.items[0], &settings->shader, &options, &error) : NULL;
    bool ok = shader && time_frames(shader, options.device != SHOAL_DEVICE_GL, range, started, times, &error);
    if (!times)
        fail_with(&error, NULL, "not enough memory to time %u frames", range.count);
    if (ok) {
        ShoalInfo info = shoal_info(shader);
        print_times(&info, settings->json, times, range.count);
    }
    shoal_close(shader);
    free(times);
    return ok ? STATUS_OK : report_error(&error);
}

static const Option bench_options[] = {
    {"--json", NULL, NULL, NULL, offsetof(BenchSettings, json),
     "print first_frame_ms, frame_ms and frame_ms_min as JSON"},
    {0},
};

const Command bench_command = {
    .name = "bench",
    .usage = "SHADER",
    .summary = "Time a shader's frames",
    .details = "Frames go into memory, with the clock advancing: 20 of them, or --frames N.\n"
               "The first is timed from reading the source, and so includes compiling.\n\n"
               "Examples:\n"
               "  shoal bench ocean.glsl --time 10\n"
               "  shoal bench ocean.glsl --frames 50 --threads 1 --json\n",
    .operand = "a shader",
    .bit = FOR_BENCH,
    .groups = {{"Output", bench_options, 0}, SHADER_OPTION_GROUPS(offsetof(BenchSettings, shader))},
    .settings_size = sizeof(BenchSettings),
    .run = run,
};
