/* Runs a baked network. A grab copies only the rows that were drawn since the last one. */
#include "runtime/network.h"

#include "os/system.h"

#include <stdlib.h>

enum { TEXEL_FLOATS = 4 };

static Texture *open_texture(Pipeline *pipeline, const Source *source, ShoalError *error)
{
    Feed *feed = &pipeline->feeds[source->index];
    return feed_open(feed, pipeline->device, source->width, source->height, error) ? feed->texture : NULL;
}

static size_t row_floats(const Source *source)
{
    return (size_t)source->width * TEXEL_FLOATS;
}

static bool upload(Pipeline *pipeline, const Source *source, const float *texels, ShoalError *error)
{
    Device *device = pipeline->device;
    Texture *texture = open_texture(pipeline, source, error);
    return texture && device->ops->upload(device, texture, 0, texels,
                                          (ptrdiff_t)(row_floats(source) * sizeof *texels), error);
}

bool network_set_input(Network *network, Pipeline *pipeline, size_t index, const float *values,
                       ShoalError *error)
{
    NetworkPort *port = &network->inputs[index];
    float *texels = calloc(row_floats(port->source) * port->source->height, sizeof *texels);
    if (!texels)
        return fail(of_kind(MEMORY, error), "out of memory for an input");
    memcpy(texels, values, network->info.inputs[index].count * sizeof *values);
    port->is_set = upload(pipeline, port->source, texels, error);
    network->from_picture &= index != 0;
    free(texels);
    return port->is_set;
}

bool network_set_picture(Network *network, Pipeline *pipeline, const float *pixels, uint32_t width,
                         uint32_t height, ShoalError *error)
{
    if (!network->info.input_count)
        return fail(of_kind(ARGUMENT, error), "the network has no input");
    feed_close(&pipeline->feeds[network->picture->index], pipeline->device);
    network->picture->width = width;
    network->picture->height = height;
    network->inputs[0].is_set = network->from_picture = upload(pipeline, network->picture, pixels, error);
    return network->from_picture;
}

static RenderPass *chosen_pass(const Network *network, size_t index)
{
    const NetworkDraw *draw = &network->draws[index];
    return network->from_picture && draw->picture_pass ? draw->picture_pass : draw->pass;
}

bool network_compile(Network *network, Pipeline *pipeline, ShoalError *error)
{
    Arena arena = {0};
    RenderPass **passes = arena_array(&arena, RenderPass *, network->info.pass_count);
    for (size_t i = 0; i < network->info.pass_count; i++)
        passes[i] = chosen_pass(network, i);
    bool ok = open_texture(pipeline, network->buffer, error) &&
              open_texture(pipeline, network->copy, error) &&
              pipeline_compile(pipeline, passes, network->info.pass_count, error);
    arena_free(&arena);
    return ok;
}

Draw network_describe_draw(const Network *network, Pipeline *pipeline, size_t index)
{
    Stage *stage = pipeline_stage(pipeline, chosen_pass(network, index));
    uniforms_apply(&stage->uniforms, &network->draws[index].arguments);
    Draw draw = pipeline_describe_draw(pipeline, stage, (UniformContext){0});
    draw.target = pipeline->feeds[network->buffer->index].texture;
    draw.y = network->draws[index].first_row;
    draw.rows = network->draws[index].rows;
    return draw;
}

/* Waits for the device, and returns the time since `*mark`, which moves to now. */
static double lap(const Network *network, Pipeline *pipeline, double *mark)
{
    Device *device = pipeline->device;
    device->ops->download(device, pipeline->feeds[network->buffer->index].texture, 0, 0, NULL);
    double before = *mark;
    *mark = system_seconds();
    return *mark - before;
}

static void grab(const Network *network, Pipeline *pipeline, size_t first, size_t end)
{
    Device *device = pipeline->device;
    for (const NetworkDraw *draw = &network->draws[first]; draw < &network->draws[end]; draw++)
        device->ops->copy_rows(device, pipeline->feeds[network->buffer->index].texture,
                               pipeline->feeds[network->copy->index].texture, draw->first_row, draw->rows);
}

static bool draw_passes(Network *network, Pipeline *pipeline, bool profile, ShoalError *error)
{
    double mark = 0;
    if (profile) {
        lap(network, pipeline, &mark);
        network->info.grab_seconds = 0;
    }
    for (size_t i = 0, step_start = 0; i < network->info.pass_count; i++) {
        if (network->passes[i].step != network->passes[step_start].step) {
            grab(network, pipeline, step_start, i);
            step_start = i;
            network->info.grab_seconds += profile ? lap(network, pipeline, &mark) : 0;
        }
        Draw draw = network_describe_draw(network, pipeline, i);
        if (!pipeline->device->ops->draw(pipeline->device, &draw, error) || *pipeline->cancel)
            return fail(of_kind(INTERRUPTED, error), "cancelled");
        if (profile)
            network->passes[i].seconds = lap(network, pipeline, &mark);
    }
    return true;
}

static bool read_output(Network *network, Pipeline *pipeline, size_t index, ShoalError *error)
{
    NetworkPort *port = &network->outputs[index];
    ShoalTensor *tensor = (ShoalTensor *)&network->info.outputs[index];
    size_t row = row_floats(network->buffer), rows = (tensor->count + row - 1) / row;
    if (!port->values && !(port->values = calloc(rows * row + 1, sizeof *port->values)))
        return fail(of_kind(MEMORY, error), "out of memory for an output");
    pipeline->device->ops->download(pipeline->device, pipeline->feeds[network->buffer->index].texture,
                                    port->first_row, (uint32_t)rows, port->values);
    tensor->values = port->values;
    return true;
}

bool network_run(Network *network, Pipeline *pipeline, bool profile, ShoalError *error)
{
    for (size_t i = 0; i < network->info.input_count; i++)
        if (!network->inputs[i].is_set)
            return fail(of_kind(ARGUMENT, error), "the input '%s' has not been given",
                        network->info.inputs[i].name);
    network->has_run =
        network_compile(network, pipeline, error) && draw_passes(network, pipeline, profile, error);
    for (size_t i = 0; network->has_run && i < network->info.output_count; i++)
        network->has_run = read_output(network, pipeline, i, error);
    return network->has_run;
}
