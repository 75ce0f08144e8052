/* shoal render: a shader to a picture, a sequence, a video or a sound. */
#include "commands.h"
#include "guard.h"
#include "report.h"
#include "shader.h"
#include "stop.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    ShaderSettings shader;
    const char *output, *extension;
    uint32_t quality;
    double duration;
} RenderSettings;

typedef struct {
    const RenderSettings *settings;
    const char *source, *output;
    ShoalOptions options;
    ShoalOutputFormat format;
    FrameRange frames;
    ShoalShader *shader;
    ShoalWriter *writer;
    ShoalError error;
} Render;

static void show_progress(void *user, bool is_sound, double done, double total)
{
    Progress *progress = user;
    char label[64] = "";
    if (done == 0)
        *progress = progress_start();
    if (total > 1)
        snprintf(label, sizeof label, "frame %.0f of %.0f", ceil(done), total);
    progress_show(progress, done / total, is_sound ? "sound" : label);
}

static bool write_output(Render *render)
{
    Progress progress = {0};
    ShoalRenderOptions options = {.frame_count = render->settings->shader.frames.count,
                                  .duration = render->settings->duration,
                                  .on_progress = show_progress,
                                  .user = &progress};
    return shoal_render(render->shader, render->writer, &options, &render->error);
}

static int choose_frames(Render *render)
{
    const RenderSettings *settings = render->settings;
    if (shader_frames(&render_command, &settings->shader, &render->frames) != STATUS_OK)
        return STATUS_USAGE;
    if (settings->duration > 0) {
        double count = fmax(round(settings->duration * render->options.fps), 1);
        if (render->frames.count)
            return usage_error(&render_command, "--duration cannot be used with --frame or --frames");
        if (count > INT32_MAX)
            return usage_error(&render_command, "--duration is beyond the limit of %d frames", INT32_MAX);
        render->frames.count = (uint32_t)count;
    }
    if (render->format.kind == SHOAL_OUTPUT_VIDEO && !render->frames.count)
        return usage_error(&render_command, "a video needs a length: --frames N, or --duration in seconds");
    if (render->format.kind == SHOAL_OUTPUT_PICTURE && render->frames.count > 1)
        return usage_error(&render_command,
                           "'%s' holds one frame; for %u, name a pattern such as f%%04d.%s, or a video",
                           settings->output, render->frames.count, render->format.extension);
    return STATUS_OK;
}

static int plan(Render *render)
{
    const RenderSettings *settings = render->settings;
    if (!settings->output)
        return usage_error(&render_command, "render needs a file to write, as in -o out.png");
    render->output = output_path(settings->output);
    if (strcmp(render->output, "/dev/stdout") == 0 && !settings->extension)
        return usage_error(&render_command, "standard output needs a format, as in --format png");
    if (strcmp(render->output, "/dev/stdout") == 0 && isatty(STDOUT_FILENO))
        return usage_error(&render_command, "standard output is a terminal; redirect it, or name a file");
    if (!shoal_output_format(render->output, settings->extension, &render->format, &render->error))
        return usage_error(&render_command, "%s: %s", settings->output, render->error.message);

    ShoalOptions *options = &render->options;
    *options = shader_options(&settings->shader);
    options->format = render->format.floats ? SHOAL_RGBA32F : SHOAL_RGBA8;
    return choose_frames(render);
}

static void warn_of_compromises(const Render *render)
{
    const ShoalOptions *options = &render->options;
    if (options->alpha && !render->format.alpha)
        report_warning("a .%s file has no alpha channel, so --alpha does nothing", render->format.extension);
    if (strcmp(render->format.extension, "mp4") == 0 && (options->width % 2 || options->height % 2))
        report_warning("players need an MP4's sides to be even, so the edge is repeated to make %ux%u",
                       options->width + options->width % 2, options->height + options->height % 2);
    if (strcmp(render->format.extension, "gif") == 0 && options->fps > 50)
        report_warning("a GIF plays at most 50 frames a second, so this one is slowed; --fps 50 keeps time");
}

static int run(void *settings, Operands operands)
{
    Render render = {.settings = settings, .source = operands.items[0]};
    if (plan(&render) != STATUS_OK)
        return STATUS_USAGE;
    guard_output(render.output, &render.format);
    ShoalWriterOptions writing = {
        .extension = render.settings->extension,
        .width = render.options.width,
        .height = render.options.height,
        .fps = render.options.fps,
        .first_frame = render.frames.first,
        .alpha = render.options.alpha,
        .quality = render.settings->quality,
    };
    render.writer = shoal_writer_open(render.output, &writing, &render.error);
    if (!render.writer)
        return report_error(&render.error);
    stop_guard_writer(render.writer);

    render.shader = shader_open(render.source, &render.settings->shader, &render.options, &render.error);
    if (render.shader)
        warn_of_compromises(&render);
    bool ok = render.shader && write_output(&render) && shoal_writer_finish(render.writer, &render.error);
    progress_erase();
    int status = ok ? STATUS_OK : report_error(&render.error);
    stop_guard_writer(NULL);
    shoal_writer_free(render.writer);
    shoal_close(render.shader);
    return status;
}

static const Option render_options[] = {
    {"-o", "--output", "FILE", parse_text, offsetof(RenderSettings, output),
     "the file to write, or - for standard output"},
    {"--format", NULL, "EXT", parse_text, offsetof(RenderSettings, extension),
     "the format, when the name does not tell it"},
    {"--duration", NULL, "S", parse_positive, offsetof(RenderSettings, duration),
     "the length in seconds, in place of --frames"},
    {"--quality", NULL, "Q", NULL, offsetof(RenderSettings, quality),
     "1 to 100, for .jpg, .mp4 and .webm (90)", .least = 1, .most = 100},
    {0},
};

const Command render_command = {
    .name = "render",
    .usage = "SHADER -o FILE",
    .summary = "Draw a picture, a sequence, a video or a sound",
    .details = "SHADER is GLSL, SPIR-V or a Shadertoy project in JSON. FILE's extension picks\n"
               "the format: .png .jpg .ppm .exr .npy, a pattern such as f%04d.png,\n"
               ".mp4 .webm .gif (through ffmpeg) or .wav.\n\n"
               "Examples:\n"
               "  shoal render ocean.glsl -o ocean.png --time 10 --samples 4\n"
               "  shoal render blur.glsl -o soft.jpg --channel 0=photo.jpg,wrap=clamp\n"
               "  shoal render fluid.json -o f%04d.exr --frames 100:200\n"
               "  shoal render ocean.glsl -o ocean.mp4 --size 1920x1080 --duration 10\n",
    .operand = "a shader",
    .groups = {{"Output", render_options, 0}, ANIMATED_OPTION_GROUPS(offsetof(RenderSettings, shader))},
    .settings_size = sizeof(RenderSettings),
    .run = run,
};
