/* Reads a folder that was baked for OpenGL. Every number in its manifest is checked before it is used. */
#include "runtime/network.h"

#include "base/encoding.h"
#include "base/prefix.h"
#include "os/file.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { VERSION = 2, MAX_MANIFEST_MIB = 64, MAX_SHADERS = 8192, MAX_ELEMENTS = 1 << 27, TEXEL_FLOATS = 4 };

typedef struct {
    Network *network;
    Arena *arena;
    const char *folder, *path;
    ShoalError *error;
} Loader;

static bool damaged(const Loader *loader, const char *what)
{
    return fail_file(loader->error, loader->path, "the manifest is damaged, in %s; bake the model again",
                     what);
}

static bool is_side(json_int_t size)
{
    return size >= 1 && size <= FEED_MAX_BUFFER_SIZE;
}

/* NULL for a name that would lead out of the folder. */
static const char *file_path(const Loader *loader, const char *name)
{
    return name && *name != '/' && !strstr(name, "..") ? path_join(loader->arena, loader->folder, name)
                                                       : NULL;
}

static Source *add_texture(const Loader *loader, const char *id, json_int_t width, json_int_t height)
{
    return project_source(loader->network->project,
                          (Source){SOURCE_BUFFER, .id = id, .format = TEXELS_RGBA32F,
                                   .width = (uint32_t)width, .height = (uint32_t)height});
}

/* Its bytes are NULL unless the folder is in memory. */
static NetworkFile find_file(const Loader *loader, const char *path)
{
    for (uint32_t i = 0; i < loader->network->files.count; i++)
        if (strcmp(loader->network->files.items[i].path, path) == 0)
            return loader->network->files.items[i];
    return (NetworkFile){0};
}

static const char *read_file(const Loader *loader, const char *path, size_t limit, size_t *size)
{
    NetworkFile file = find_file(loader, path);
    project_note(loader->network->project, &loader->network->project->files, path);
    *size = file.size;
    return file.bytes ? file.bytes : file_read_into(loader->arena, path, limit, size, loader->error);
}

static bool read_manifest(const Loader *loader)
{
    struct stat status;
    if (stat(loader->folder, &status) == 0 && !file_exists(loader->path))
        return fail_file(
            loader->error, loader->folder,
            "this is not a folder made by shoal_bake() with SHOAL_HOST_GL: it has no manifest.json");
    size_t size;
    const char *text = read_file(loader, loader->path, MAX_MANIFEST_MIB << 20, &size);
    if (!text)
        return false;
    text = encoding_to_utf8(loader->arena, text, size, &size);
    json_error_t problem;
    json_t *manifest = loader->network->manifest = json_loadb(text, size, 0, &problem);
    const char *format;
    json_int_t version;
    if (!manifest)
        return fail_file(loader->error, loader->path, "line %d is not valid JSON: %s", problem.line,
                         strstr(text, ENCODING_LOST) ? ENCODING_ADVICE : problem.text);
    if (json_unpack(manifest, "{ss sI}", "format", &format, "version", &version) ||
        strcmp(format, "shoal-network") != 0)
        return fail_file(loader->error, loader->path, "this is not the manifest of a baked network");
    return (version >= 1 && version <= VERSION) ||
           fail_file(of_kind(UNSUPPORTED, loader->error), loader->path,
                     "the manifest has version %lld, and this shoal reads versions 1 to %d",
                     (long long)version, VERSION);
}

static Source *read_weights(const Loader *loader)
{
    const char *name;
    json_int_t width, height;
    if (json_unpack(loader->network->manifest, "{s{ss sI sI}}", "weights", "file", &name, "width", &width,
                    "height", &height) ||
        !is_side(width) || !is_side(height) || !file_path(loader, name)) {
        damaged(loader, "the weights");
        return NULL;
    }
    size_t expected = (size_t)(width * height) * TEXEL_FLOATS * sizeof(float), size;
    ShoalChannel channel = {.pixels = read_file(loader, file_path(loader, name), expected, &size),
                            .width = (uint32_t)width,
                            .height = (uint32_t)height,
                            .format = SHOAL_RGBA32F};
    if (channel.pixels && size != expected)
        fail_file(loader->error, file_path(loader, name), "the file is truncated: it has %zu bytes of %zu",
                  size, expected);
    Source source = {SOURCE_PIXELS, .pixels = arena_copy(loader->arena, &channel, sizeof channel)};
    return loader->error->failed ? NULL : project_source(loader->network->project, source);
}

/* Inputs and outputs. */

static bool read_tensor(json_t *item, ShoalTensor *tensor)
{
    json_t *sizes;
    const char *type;
    if (json_unpack(item, "{ss so ss}", "name", &tensor->name, "shape", &sizes, "type", &type) ||
        json_array_size(sizes) > SHOAL_MAX_RANK)
        return false;
    tensor->type = strcmp(type, "integer") == 0 ? SHOAL_TENSOR_INTEGER
                   : strcmp(type, "bool") == 0  ? SHOAL_TENSOR_BOOL
                                                : SHOAL_TENSOR_FLOAT;
    tensor->rank = (uint32_t)json_array_size(sizes);
    tensor->count = 1;
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        tensor->shape[axis] = (size_t)json_integer_value(json_array_get(sizes, axis));
        if (tensor->shape[axis] > MAX_ELEMENTS || (tensor->count *= tensor->shape[axis]) > MAX_ELEMENTS)
            return false;
    }
    return true;
}

static json_int_t rows_for(const ShoalTensor *tensor, json_int_t width)
{
    return ((json_int_t)tensor->count + width * TEXEL_FLOATS - 1) / (width * TEXEL_FLOATS);
}

static const ShoalTensor *find_feeder(const Network *network, const ShoalTensor *input)
{
    for (const ShoalTensor *output = network->info.outputs;
         input->fed_by && output < network->info.outputs + network->info.output_count; output++)
        if (strcmp(output->name, input->fed_by) == 0 && output->count == input->count)
            return output;
    return NULL;
}

static bool read_input(const Loader *loader, json_t *item, ShoalTensor *tensor, NetworkInput *input)
{
    const Network *network = loader->network;
    const char *sampler, *picture = NULL;
    if (!read_tensor(item, tensor) || json_unpack(item, "{ss s?s s?s}", "sampler", &sampler,
                                                  "picture_sampler", &picture, "fed_by", &tensor->fed_by))
        return false;
    input->fed_by = find_feeder(network, tensor);
    json_int_t width = input->fed_by ? network->buffer->width
                                     : json_integer_value(json_object_get(network->manifest, "input_width"));
    if (!is_side(width) || !is_side(rows_for(tensor, width)) || !sampler || !starts_with(sampler, "input_") ||
        (picture && !starts_with(picture, "picture_")) || (tensor->fed_by && !input->fed_by))
        return false;
    if (input == network->inputs && json_object_get(network->manifest, "picture"))
        picture = "picture";
    input->picture = picture ? add_texture(loader, picture, 1, 1) : NULL;
    input->source = add_texture(loader, sampler, width, rows_for(tensor, width));
    /* Two may share a sampler. */
    return input->source->width == width && input->source->height == rows_for(tensor, width);
}

static bool read_inputs(const Loader *loader)
{
    Network *network = loader->network;
    json_t *list = json_object_get(network->manifest, "inputs");
    size_t count = network->info.input_count = json_array_size(list);
    ShoalTensor *tensors = arena_array(loader->arena, ShoalTensor, count);
    network->info.inputs = tensors;
    network->inputs = arena_array(loader->arena, NetworkInput, count);
    for (size_t i = 0; i < count; i++)
        if (!read_input(loader, json_array_get(list, i), &tensors[i], &network->inputs[i]))
            return damaged(loader, "the inputs");
    return true;
}

static bool fits_buffer(const Network *network, json_int_t row, json_int_t rows)
{
    return row >= 0 && rows >= 0 && row <= network->buffer->height && rows <= network->buffer->height - row;
}

static bool read_length(const Network *network, json_t *item, size_t index)
{
    const char *name = NULL;
    int axis = 0;
    if (json_unpack(item, "{s?{ss si}}", "length", "output", &name, "axis", &axis))
        return false;
    NetworkOutput *output = &network->outputs[index];
    for (size_t i = 0; name && i < network->info.output_count; i++)
        if (strcmp(network->info.outputs[i].name, name) == 0 && network->info.outputs[i].count == 1)
            output->length = &network->info.outputs[i];
    output->open_axis = (uint32_t)axis;
    return !name || (output->length && output->open_axis < network->info.outputs[index].rank &&
                     network->info.outputs[index].count);
}

static bool read_outputs(const Loader *loader)
{
    Network *network = loader->network;
    json_t *list = json_object_get(network->manifest, "outputs");
    size_t count = network->info.output_count = json_array_size(list);
    ShoalTensor *tensors = arena_array(loader->arena, ShoalTensor, count);
    network->info.outputs = tensors;
    network->outputs = arena_array(loader->arena, NetworkOutput, count);
    for (size_t i = 0; i < count; i++) {
        json_int_t row;
        if (!read_tensor(json_array_get(list, i), &tensors[i]) ||
            json_unpack(json_array_get(list, i), "{sI}", "row", &row) ||
            !fits_buffer(network, row, rows_for(&tensors[i], network->buffer->width)))
            return damaged(loader, "the outputs");
        network->outputs[i].first_row = (uint32_t)row;
    }
    for (size_t i = 0; i < count; i++)
        if (!read_length(network, json_array_get(list, i), i))
            return damaged(loader, "the outputs");
    network->results = arena_copy(loader->arena, tensors, count * sizeof *tensors);
    return count || damaged(loader, "the outputs");
}

/* Shaders and passes. */

/* `source` may be NULL. */
static void bind_by_id(RenderPass *pass, Source *source)
{
    if (source)
        render_pass_bind(pass, (ChannelInput){source->id, source, FILTER_NEAREST, WRAP_CLAMP});
}

static bool read_shaders(const Loader *loader, Source *weights)
{
    Network *network = loader->network;
    json_t *list = json_object_get(network->manifest, "shaders");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *path = file_path(loader, json_string_value(json_array_get(list, i)));
        if (!path)
            return damaged(loader, "the shaders");
        NetworkFile file = find_file(loader, path);
        RenderPass *pass =
            project_new_pass(network->project, path_name(path), GLSL_PASS_BUFFER,
                             (GlslText){.name = path, .bytes = file.bytes, .size = file.size}, loader->error);
        if (!pass)
            return false;
        list_push(loader->arena, &network->project->files, path);
        pass->text.untrusted = true;
        pass->target = network->buffer;
        bind_by_id(pass, network->copy);
        render_pass_bind(pass, (ChannelInput){"weights", weights, FILTER_NEAREST, WRAP_CLAMP});
        for (size_t j = 0; j < network->info.input_count; j++) {
            bind_by_id(pass, network->inputs[j].source);
            bind_by_id(pass, network->inputs[j].picture);
        }
    }
    return true;
}

/* It serves only an estimate, so one that is missing or senseless is no layer. */
static LayerShape read_product(json_t *product)
{
    json_int_t count, m, n, k, inputs;
    bool ok = json_unpack(product, "{sI sI sI sI sI}", "count", &count, "m", &m, "n", &n, "k", &k, "inputs",
                          &inputs) == 0;
    return ok && count > 0 && m > 0 && n > 0 && k > 0 && inputs > 0 ? (LayerShape){count, m, n, k, inputs}
                                                                    : (LayerShape){0};
}

static bool read_pass(const Loader *loader, json_t *item, ShoalNetworkPass *pass, NetworkDraw *draw)
{
    const Project *project = loader->network->project;
    json_int_t step, shader, picture_shader = -1, row, rows, multiply_adds, texel_reads;
    json_int_t picture_input = 0;
    json_t *arguments, *other = json_object_get(item, "other_picture");
    if (json_unpack(item, "{ss ss sI sI s?I sI sI so sI sI}", "name", &pass->name, "kind", &pass->kind,
                    "step", &step, "shader", &shader, "picture_shader", &picture_shader, "row", &row, "rows",
                    &rows, "arguments", &arguments, "multiply_adds", &multiply_adds, "texel_reads",
                    &texel_reads) ||
        (other && json_unpack(other, "{sI sI}", "input", &picture_input, "shader", &picture_shader)) ||
        picture_input < 0 ||
        (picture_shader >= 0 && (size_t)picture_input >= loader->network->info.input_count) || shader < 0 ||
        shader >= project->passes.count || picture_shader >= project->passes.count || rows < 1 ||
        !fits_buffer(loader->network, row, rows))
        return damaged(loader, "the passes");
    pass->step = (uint32_t)step;
    pass->multiply_adds = (uint64_t)multiply_adds;
    pass->texel_reads = (uint64_t)texel_reads;
    uint32_t count = (uint32_t)json_array_size(arguments);
    *draw = (NetworkDraw){project->passes.items[shader],
                          picture_shader < 0 ? NULL : project->passes.items[picture_shader],
                          (uint32_t)picture_input,
                          json_string_value(json_object_get(item, "halves")),
                          json_is_true(json_object_get(item, "scores")),
                          (uint32_t)row,
                          (uint32_t)rows,
                          {"arguments", 0, count, arena_array(loader->arena, double, count)},
                          read_product(json_object_get(item, "product"))};
    for (uint32_t i = 0; i < count; i++)
        draw->arguments.values[i] = (int32_t)json_integer_value(json_array_get(arguments, i));
    return true;
}

static bool read_passes(const Loader *loader)
{
    Network *network = loader->network;
    json_t *list = json_object_get(network->manifest, "passes");
    size_t count = network->info.pass_count = json_array_size(list);
    network->info.passes = network->passes = arena_array(loader->arena, ShoalNetworkPass, count);
    network->draws = arena_array(loader->arena, NetworkDraw, count);
    for (size_t i = 0; i < count; i++)
        if (!read_pass(loader, json_array_get(list, i), &network->passes[i], &network->draws[i]))
            return false;
    return count || damaged(loader, "the passes");
}

bool network_load(Network *network, Project *project, const char *folder, const ShoalOptions *options,
                  ShoalError *error)
{
    network->project = project;
    project->options = options;
    project->name = arena_strdup(&project->arena, folder);
    project->max_passes = MAX_SHADERS;
    Loader loader = {network, &project->arena, folder, path_join(&project->arena, folder, "manifest.json"),
                     error};
    json_int_t width, height;
    if (!read_manifest(&loader))
        return false;
    if (json_unpack(network->manifest, "{s{sI sI}}", "buffer", "width", &width, "height", &height) ||
        !is_side(width) || !is_side(height))
        return damaged(&loader, "the buffer");
    network->buffer = add_texture(&loader, "buffer", width, height);
    network->copy = add_texture(&loader, "buffer_copy", width, height);
    Source *weights = read_weights(&loader);
    return weights && read_outputs(&loader) && read_inputs(&loader) && read_shaders(&loader, weights) &&
           read_passes(&loader);
}

void network_free(Network *network)
{
    for (size_t i = 0; network->outputs && i < network->info.output_count; i++) {
        free(network->outputs[i].values);
        free(network->outputs[i].used);
    }
    free(network->rows);
    json_decref(network->manifest);
}
