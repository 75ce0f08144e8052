/* Opening and running a baked network, and its tensors as NumPy's files. */
#include "api/network.h"

#include "media/formats/npy.h"
#include "media/formats/npz.h"
#include "os/cancel.h"
#include "os/file.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_INPUT_MIB = 1100 };

ShoalNetwork *shoal_network_open(const char *folder, const ShoalOptions *options, ShoalError *error)
{
    ShoalNetwork *network = calloc(1, sizeof *network);
    if (!network) {
        fail(error, "out of memory");
        return NULL;
    }
    ShoalShader *shader = &network->shader;
    if (shader_take_options(shader, options, error) &&
        network_load(&network->network, &shader->project, folder, &shader->options, error) &&
        pipeline_init(&shader->pipeline, &shader->project, cancel_flag(shader->options.cancel), error)) {
        shader->options.on_file = NULL;
        network->network.info.device = shader->pipeline.device->name;
        return network;
    }
    shoal_network_close(network);
    return NULL;
}

void shoal_network_close(ShoalNetwork *network)
{
    if (!network)
        return;
    network_free(&network->network);
    picture_free(&network->photo);
    picture_free(&network->result);
    shoal_close(&network->shader); /* which frees the whole, being its first member */
}

ShoalNetworkInfo shoal_network_info(const ShoalNetwork *network)
{
    return network->network.info;
}

static const ShoalTensor *find_input(ShoalNetwork *network, const char *name, ShoalError *error)
{
    const ShoalNetworkInfo *info = &network->network.info;
    Text names = {.arena = &network->shader.arena};
    for (size_t i = 0; i < info->input_count; i++)
        if (name ? strcmp(name, info->inputs[i].name) == 0 : info->input_count == 1)
            return &info->inputs[i];
    for (size_t i = 0; i < info->input_count; i++)
        text_print(&names, i ? ", '%s'" : "'%s'", info->inputs[i].name);
    if (name)
        fail(error, "there is no input '%s'; the inputs are: %s", name, names.length ? names.data : "none");
    else
        fail(error, "say which input is meant, as NAME=FILE; the inputs are: %s",
             names.length ? names.data : "none");
    return NULL;
}

/* Without its axes of size 1, which do not change the order of the elements, if `squeezed`. */
static const char *describe_shape(Arena *arena, const size_t *shape, uint32_t rank, bool squeezed)
{
    Text text = {.arena = arena};
    for (uint32_t axis = 0; axis < rank; axis++)
        if (!squeezed || shape[axis] != 1)
            text_print(&text, text.length ? "x%zu" : "%zu", shape[axis]);
    return text.length ? text.data : "a scalar";
}

/* `path` is blamed, and may be empty. */
static bool check_shape(const ShoalTensor *input, const size_t *shape, uint32_t rank, const char *path,
                        ShoalError *error)
{
    Arena arena = {0};
    bool ok = strcmp(describe_shape(&arena, shape, rank, true),
                     describe_shape(&arena, input->shape, input->rank, true)) == 0 ||
              fail_file(error, path, "the array is %s, but the input '%s' was baked as %s",
                        describe_shape(&arena, shape, rank, false), input->name,
                        describe_shape(&arena, input->shape, input->rank, false));
    arena_free(&arena);
    return ok;
}

static bool set_values(ShoalNetwork *network, const ShoalTensor *input, const float *values,
                       ShoalError *error)
{
    ShoalShader *shader = &network->shader;
    size_t index = (size_t)(input - network->network.info.inputs);
    return shader_enter(shader, error) &&
           shader_leave(shader, network_set_input(&network->network, &shader->pipeline, index, values, error),
                        error);
}

bool shoal_network_set_input(ShoalNetwork *network, const ShoalTensor *tensor, ShoalError *error)
{
    if (tensor->rank > SHOAL_MAX_RANK || !tensor->values)
        return fail(error, "an input needs values, and at most %d axes", SHOAL_MAX_RANK);
    const ShoalTensor *input = find_input(network, tensor->name, error);
    return input && CHECK_RESERVED(tensor, error) &&
           check_shape(input, tensor->shape, tensor->rank, "", error) &&
           set_values(network, input, tensor->values, error);
}

static bool set_array(ShoalNetwork *network, const ShoalTensor *input, const NpyArray *array,
                      const char *path, ShoalError *error)
{
    if (!check_shape(input, array->shape, array->rank, path, error))
        return false;
    float *values = malloc(array->count * sizeof *values);
    for (size_t i = 0; values && i < array->count; i++)
        values[i] = (float)npy_item(array, i);
    bool ok = values ? set_values(network, input, values, error) : fail(error, "out of memory for an input");
    free(values);
    return ok;
}

/* A pipe can be read only once, so it is taken for a tensor. */
static bool is_picture_file(const char *path)
{
    struct stat status;
    char start[6] = {0};
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    bool is_tensor =
        fread(start, sizeof start, 1, file) == 1 && memcmp(start, "\x93NUMPY", sizeof start) == 0;
    fclose(file);
    return !is_tensor && !path_has_extension(path, ".npy") && !path_has_extension(path, ".npz");
}

bool shoal_network_load_input(ShoalNetwork *network, const char *name, const char *path, ShoalError *error)
{
    const ShoalTensor *input = find_input(network, name, error);
    if (input == network->network.info.inputs && input && is_picture_file(path))
        return shoal_network_load_picture(network, path, error);
    FileContents file;
    if (!input || !file_read(path, (size_t)MAX_INPUT_MIB << 20, &file, error))
        return false;
    NpyArray array;
    bool ok = npy_parse(file.bytes, file.size, path, &array, error) &&
              set_array(network, input, &array, path, error);
    free(file.bytes);
    return ok;
}

bool shoal_network_run(ShoalNetwork *network, bool profile, ShoalError *error)
{
    ShoalShader *shader = &network->shader;
    return shader_enter(shader, error) &&
           shader_leave(shader, network_run(&network->network, &shader->pipeline, profile, error), error);
}

static NpzArray output_array(Arena *arena, const ShoalTensor *tensor)
{
    NpzArray array = {tensor->name, "<f4",          tensor->shape,
                      tensor->rank, tensor->values, .size = tensor->count * sizeof(float)};
    if (tensor->type == SHOAL_TENSOR_INTEGER) {
        int64_t *integers = arena_array(arena, int64_t, tensor->count);
        for (size_t i = 0; i < tensor->count; i++)
            integers[i] = llrintf(tensor->values[i]);
        array.type = "<i8", array.items = integers, array.size = tensor->count * sizeof *integers;
    } else if (tensor->type == SHOAL_TENSOR_BOOL) {
        uint8_t *truths = arena_array(arena, uint8_t, tensor->count);
        for (size_t i = 0; i < tensor->count; i++)
            truths[i] = tensor->values[i] != 0;
        array.type = "|b1", array.items = truths, array.size = tensor->count;
    }
    return array;
}

bool shoal_network_save(ShoalNetwork *network, const char *path, ShoalError *error)
{
    const ShoalNetworkInfo *info = &network->network.info;
    if (!network->network.has_run)
        return fail(error, "the network has not been run");
    Arena arena = {0};
    NpzArray *arrays = arena_array(&arena, NpzArray, info->output_count);
    for (size_t i = 0; i < info->output_count; i++)
        arrays[i] = output_array(&arena, &info->outputs[i]);
    bool ok = npz_write(path, arrays, info->output_count, error);
    arena_free(&arena);
    return ok;
}
