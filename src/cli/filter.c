/* shoal filter: pictures and clips through a shader. */
#include "commands.h"
#include "output.h"
#include "report.h"

#include <string.h>

typedef struct {
    ShaderSettings shader;
    OutputSettings output;
} FilterSettings;

static int check_operands(Operands operands)
{
    if (operands.count < 2)
        return usage_error(&filter_command, "filter needs a picture or a clip after the shader");
    size_t pipes = 0;
    for (size_t i = 0; i < operands.count; i++)
        pipes += strcmp(operands.items[i], "-") == 0;
    return pipes <= 1 ? STATUS_OK : usage_error(&filter_command, "standard input can be read only once");
}

static int run(void *given, Operands operands)
{
    const FilterSettings *settings = given;
    Output output;
    FrameRange frames;
    if (check_operands(operands) != STATUS_OK ||
        output_plan(&filter_command, &settings->output, &output) != STATUS_OK ||
        shader_frames(&filter_command, &settings->shader, &frames) != STATUS_OK)
        return STATUS_USAGE;
    if (output.format.kind == SHOAL_OUTPUT_SOUND)
        return usage_error(&filter_command, "filter writes pictures and video, not a sound alone");
    const char *inputs[operands.count];
    for (size_t i = 1; i < operands.count; i++)
        inputs[i - 1] = input_path(operands.items[i]);

    /* What the user has not said is left at 0, to follow the inputs. */
    ShoalOptions options = shader_options(&settings->shader);
    options.width = settings->shader.options.width;
    options.height = settings->shader.options.height;
    options.fps = settings->shader.options.fps;
    options.format = output.format.floats             ? SHOAL_RGBA32F
                     : settings->output.options.depth ? SHOAL_RGBA8
                                                      : SHOAL_FORMAT_OF_INPUT;
    options.inputs = inputs;
    options.input_count = operands.count - 1;
    options.duration = settings->output.duration;

    ShoalError error = {0};
    ShoalShader *shader = shader_open(operands.items[0], &settings->shader, &options, &error);
    if (!shader)
        return report_error(&error);
    ShoalInfo info = shoal_info(shader);
    ShoalWriterOptions writing = output_options(&settings->output);
    writing.width = info.width;
    writing.height = info.height;
    writing.fps = info.fps;
    writing.alpha = info.alpha;
    writing.first_frame = frames.first;
    return output_finish(shader, output_start(&output, &writing, &error),
                         (ShoalRenderOptions){.frame_count = frames.count}, &error);
}

const Command filter_command = {
    .name = "filter",
    .usage = "SHADER INPUT... -o FILE",
    .summary = "Apply a shader to pictures or clips, or join two by a transition",
    .details = "An INPUT is a picture, a sequence such as in%04d.png, a clip, a sound, or - for\n"
               "a Y4M or PPM stream. The inputs go to the shader's image inputs in order.\n"
               "FILE keeps the first one's size, rate, length, depth, colour tags and sound,\n"
               "unless an option says otherwise. Its formats are those of 'shoal render'.\n\n"
               "Examples:\n"
               "  shoal filter sharpen.glsl photo.jpg -o sharp.jpg\n"
               "  shoal filter grade.fs holiday.mp4 -o graded.mp4 --set gain=1.2\n"
               "  shoal filter wipe.glsl a.mp4 b.mp4 -o both.mp4 --duration 0.5\n"
               "  shoal filter bars.glsl song.mp3 -o song.mp4 --size 1920x1080\n"
               "  shoal filter grade.fs film.mov -o part.mkv --frames 1000:2000\n",
    .operand = "a shader",
    .many_operands = true,
    .bit = FOR_FILTER,
    .groups = {{"Output", output_flags, offsetof(FilterSettings, output)},
               SHADER_OPTION_GROUPS(offsetof(FilterSettings, shader))},
    .settings_size = sizeof(FilterSettings),
    .run = run,
};
