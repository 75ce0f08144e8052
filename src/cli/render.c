/* shoal render: a shader to a picture, a sequence, a video or a sound. */
#include "commands.h"
#include "output.h"
#include "report.h"

#include <math.h>
#include <string.h>

typedef struct {
    ShaderSettings shader;
    OutputSettings output;
} RenderSettings;

static int choose_frames(const RenderSettings *settings, const ShoalOutputFormat *format, double fps,
                         FrameRange *frames)
{
    if (shader_frames(&render_command, &settings->shader, frames) != STATUS_OK)
        return STATUS_USAGE;
    if (settings->output.duration > 0) {
        double count = fmax(round(settings->output.duration * fps), 1);
        if (frames->count)
            return usage_error(&render_command, "--duration cannot be used with --frame or --frames");
        if (count > INT32_MAX)
            return usage_error(&render_command, "--duration is beyond the limit of %d frames", INT32_MAX);
        frames->count = (uint32_t)count;
    }
    if (format->kind == SHOAL_OUTPUT_VIDEO && !frames->count)
        return usage_error(&render_command, "a video needs a length: --frames N, or --duration in seconds");
    if (format->kind == SHOAL_OUTPUT_PICTURE && frames->count > 1)
        return usage_error(&render_command,
                           "'%s' holds one frame; for %u, name a pattern such as f%%04d.%s, or a video",
                           settings->output.path, frames->count, format->extension);
    return STATUS_OK;
}

static void warn_of_compromises(const ShoalOptions *options, const ShoalOutputFormat *format)
{
    if (options->alpha && !format->alpha)
        report_warning("a .%s file has no alpha channel, so --alpha does nothing", format->extension);
    if (strcmp(format->extension, "mp4") == 0 && !format->floats &&
        (options->width % 2 || options->height % 2))
        report_warning("players need an MP4's sides to be even, so the edge is repeated to make %ux%u",
                       options->width + options->width % 2, options->height + options->height % 2);
    if (strcmp(format->extension, "gif") == 0 && options->fps > 50)
        report_warning("a GIF plays at most 50 frames a second, so this one is slowed; --fps 50 keeps time");
}

static int run(void *given, Operands operands)
{
    const RenderSettings *settings = given;
    Output output;
    FrameRange frames;
    if (output_plan(&render_command, &settings->output, &output) != STATUS_OK)
        return STATUS_USAGE;
    ShoalOptions options = shader_options(&settings->shader);
    options.format = output.format.floats ? SHOAL_RGBA32F : SHOAL_RGBA8;
    if (choose_frames(settings, &output.format, options.fps, &frames) != STATUS_OK)
        return STATUS_USAGE;

    ShoalWriterOptions writing = output_options(&settings->output);
    writing.width = options.width;
    writing.height = options.height;
    writing.fps = options.fps;
    writing.alpha = options.alpha;
    writing.first_frame = frames.first;
    ShoalError error = {0};
    ShoalWriter *writer = output_start(&output, &writing, &error);
    ShoalShader *shader = writer ? shader_open(operands.items[0], &settings->shader, &options, &error) : NULL;
    if (shader)
        warn_of_compromises(&options, &output.format);
    ShoalRenderOptions length = {.frame_count = settings->shader.frames.count,
                                 .duration = settings->output.duration};
    return output_finish(shader, writer, length, &error);
}

const Command render_command = {
    .name = "render",
    .usage = "SHADER -o FILE",
    .summary = "Draw a picture, a sequence, a video or a sound",
    .details = "SHADER is GLSL, SPIR-V or a Shadertoy project in JSON. FILE's extension picks\n"
               "the format: .png .jpg .ppm .exr .npy, a pattern such as f%04d.png,\n"
               ".mp4 .webm .mov .mkv .gif (through ffmpeg), .y4m or .wav.\n\n"
               "Examples:\n"
               "  shoal render ocean.glsl -o ocean.png --time 10 --samples 4\n"
               "  shoal render blur.glsl -o soft.jpg --channel 0=photo.jpg,wrap=clamp\n"
               "  shoal render fluid.json -o f%04d.exr --frames 100:200\n"
               "  shoal render ocean.glsl -o ocean.mp4 --size 1920x1080 --duration 10\n",
    .operand = "a shader",
    .bit = FOR_RENDER,
    .groups = {{"Output", output_flags, offsetof(RenderSettings, output)},
               SHADER_OPTION_GROUPS(offsetof(RenderSettings, shader))},
    .settings_size = sizeof(RenderSettings),
    .run = run,
};
