/* The manifest of a baked folder, whose other files are one texel of weights and one shader. */
#include "targets.h"

#include "api/handles.h"

enum { MAX_RUN_TEXELS = 1 << 12, MAX_RUN_PASSES = 8 };

static bool is_small(const Network *network)
{
    for (size_t i = 0; i < network->info.input_count; i++)
        if (network->info.inputs[i].count > (size_t)4 * MAX_RUN_TEXELS)
            return false;
    return network->buffer->width * network->buffer->height <= MAX_RUN_TEXELS &&
           network->info.pass_count <= MAX_RUN_PASSES && network->project->passes.count <= 1;
}

/* What the manifest says of detectors and pictures is read only after a run. */
static void show_photo(ShoalNetwork *network, ShoalError *error)
{
    static const uint8_t pixels[5 * 3 * 4] = {9, 99, 199, 255};
    if (shoal_network_set_picture(network, &(ShoalPicture){pixels, .width = 5, .height = 3}, error) &&
        shoal_network_run(network, false, error))
        shoal_network_picture(network, &(ShoalPicture){0}, error);
}

void fuzz_network(FuzzInput input, ShoalError *error)
{
    static const float weights[4];
    static const char shader[] = "#version 330\n"
                                 "uniform ivec4 arguments[2];\n"
                                 "out vec4 result;\n"
                                 "void main() { result = vec4(.2, .1, .9, arguments[0].x); }\n";
    NetworkFile files[] = {{"baked/manifest.json", input.bytes, input.size},
                           {"baked/weights.bin", weights, sizeof weights},
                           {"baked/0.frag", shader, strlen(shader)}};
    const ShoalOptions options = {.device = SHOAL_DEVICE_INTERP, .threads = 1};
    ShoalNetwork *network =
        network_open("baked", (NetworkFiles){files, .count = COUNT_OF(files)}, &options, error);
    if (network && is_small(&network->network))
        show_photo(network, error);
    shoal_network_close(network);
}
