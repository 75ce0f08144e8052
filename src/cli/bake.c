/* shoal bake: an ONNX model to a folder of shaders, and a summary of what they cost. */
#include "commands.h"
#include "report.h"
#include "stop.h"
#include "values.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    ShoalBakeOptions options;
    TextList shapes, constants, states, samples;
    const char *output;
    double timeout;
} BakeSettings;

static const char *parse_shape(const char *text, void *field)
{
    const char *equals = strrchr(text, '='), *rest = equals ? equals + 1 : text;
    uint32_t size;
    bool is_size;
    do
        is_size = scan_whole(&rest, INT32_MAX, &size) && size;
    while (is_size && scan_one_of(&rest, "xX,"));
    return is_size && !*rest ? parse_text_list(text, field)
                             : "sizes such as 1x3x256x480, 480x256 or height=256";
}

static const char *parse_state(const char *text, void *field)
{
    return strchr(text, '=') ? parse_text_list(text, field) : "an output and an input, as in stateN=state";
}

static void print_summary(const ShoalBakeSummary *summary, bool has_samples)
{
    const double mebibyte = 1 << 20;
    printf("passes         %u, from %u shaders\n", summary->passes, summary->shaders);
    printf("grabs          %u", summary->grabs - summary->decoding_grabs);
    if (summary->decoding_grabs)
        printf(", and %u for decoding", summary->decoding_grabs);
    printf("\nbuffer         %.2f MiB", (double)summary->buffer_bytes / mebibyte);
    if (summary->buffer_width)
        printf(", %ux%u texels", summary->buffer_width, summary->buffer_height);
    printf("\nweights        %.2f MiB\n", (double)summary->weight_bytes / mebibyte);
    printf("multiply-adds  %.2f million\n", 1e-6 * (double)summary->multiply_adds);
    printf("texel reads    %.2f million\n", 1e-6 * (double)summary->texel_reads);
    if (summary->float_tensors)
        printf("kept in fp32   %llu tensor%s\n", (unsigned long long)summary->float_tensors,
               summary->float_tensors == 1 ? "" : "s");
    if (has_samples)
        printf("error          %.2g against fp32, on the samples\n", summary->sample_error);
    printf("%s", summary->notes);
}

static int run(void *untyped, Operands operands)
{
    BakeSettings *settings = untyped;
    if (!settings->output)
        return usage_error(&bake_command, "bake needs a folder to write: -o DIR");
    const ShoalDetectOptions *detect = &settings->options.detect;
    if (!detect->kind &&
        (detect->threshold > 0 || detect->overlap > 0 || detect->max_boxes || detect->labels))
        return usage_error(&bake_command, "--threshold, --overlap, --max-boxes and --labels need --detect");
    if (settings->options.chain && settings->options.host != SHOAL_HOST_UNITY)
        return usage_error(&bake_command, "--chain needs --to unity");
    settings->options.shapes = settings->shapes.items;
    settings->options.shape_count = settings->shapes.count;
    settings->options.constants = settings->constants.items;
    settings->options.constant_count = (uint32_t)settings->constants.count;
    settings->options.states = settings->states.items;
    settings->options.state_count = (uint32_t)settings->states.count;
    settings->options.samples = settings->samples.items;
    settings->options.sample_count = (uint32_t)settings->samples.count;
    settings->options.cancel = stop_token();
    stop_after(settings->timeout);
    ShoalError error = {0};
    ShoalBakeSummary summary;
    if (!shoal_bake(operands.items[0], settings->output, &settings->options, &summary, &error))
        return report_error(&error);
    print_summary(&summary, settings->samples.count);
    return STATUS_OK;
}

#define FIELD(name) offsetof(BakeSettings, name)

static const Option network_options[] = {
    {"-o", "--output", "DIR", parse_text, FIELD(output), "the folder to write"},
    {"--force", NULL, NULL, NULL, FIELD(options.force), "replace files in it that shoal did not write"},
    {"--timeout", NULL, "S", parse_positive, FIELD(timeout), "give up after S seconds, with status 1"},
    {"--to", NULL, "HOST", NULL, FIELD(options.host),
     "what will run the shaders: gl for OpenGL and 'shoal infer', unity for Unity and VRChat, webgl or mpv "
     "(gl)",
     .choices = "gl, unity, webgl or mpv"},
    {"--precision", NULL, "fp16|fp32", NULL, FIELD(options.precision),
     "how weights and tensors are stored; arithmetic is always fp32 (fp16)", .choices = "fp16 or fp32"},
    {"--shape", NULL, "[NAME=]SIZES", parse_shape, FIELD(shapes),
     "an input's shape, as 1x3x256x480; a picture's width and height, as 480x256; or a symbolic size, as "
     "height=256"},
    {"--constant", NULL, "NAME=V[,V...]", parse_text_list, FIELD(constants), "fix one of the model's inputs"},
    {"--state", NULL, "OUTPUT=INPUT", parse_state, FIELD(states),
     "feed an output to that input in the next frame; it starts as zeros"},
    {"--sample", NULL, "[NAME=]FILE", parse_text_list, FIELD(samples),
     "try the network on this typical input, keep in fp32 what fp16 would spoil, and report the error"},
    {"--chain", NULL, "CHAIN", NULL, FIELD(options.chain),
     "unity: how one pass's result reaches the next: grabpass, staged, cameras or crt (grabpass)",
     .choices = "grabpass, cameras, crt or staged"},
    {"--max-texture", NULL, "N", NULL, FIELD(options.max_texture_size),
     "the most texels on a side of any texture (16384)", .least = 64, .most = 16384},
    {"--one-value-per-texel", NULL, NULL, NULL, FIELD(options.one_value_per_texel),
     "for measurements: store one value in each texel, which is slower than packing several"},
    {0},
};

const Command bake_command = {
    .name = "bake",
    .usage = "MODEL.onnx --to HOST -o DIR",
    .summary = "Turn an ONNX network into fragment shaders",
    .details = "The shaders need no script or library at run time. 'shoal infer' runs a folder\n"
               "that was baked for gl.\n\n"
               "Examples:\n"
               "  shoal bake model.onnx --to gl -o baked\n"
               "  shoal bake yolox.onnx --to unity --detect yolox --shape 480x256 -o Detector\n"
               "  shoal bake yolo11n-seg.onnx --to webgl --detect yolo --sample photo.jpg -o web\n",
    .operand = "a model",
    .groups = {{"Network", network_options, 0},
               {"Picture", picture_options, FIELD(options.picture)},
               {"Detector", detector_options, FIELD(options.detect)}},
    .settings_size = sizeof(BakeSettings),
    .run = run,
};
