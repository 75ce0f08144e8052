/* A network's tensors, from arrays and from and to NumPy's files. */
#include "infer/infer.h"

#include "media/formats/npy.h"
#include "os/file.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_INPUT_MIB = 1100 };

/* Returns its index, or -1. */
static int find_input(const Network *network, const char *name, ShoalError *error)
{
    const ShoalNetworkInfo *info = &network->info;
    for (size_t i = 0; i < info->input_count; i++)
        if (name ? strcmp(name, info->inputs[i].name) == 0 : info->input_count == 1)
            return (int)i;
    Text names = {.arena = &network->project->arena};
    for (size_t i = 0; i < info->input_count; i++)
        text_print(&names, i ? ", '%s'" : "'%s'", info->inputs[i].name);
    fail(of_kind(ARGUMENT, error), "%s; the inputs are: %s",
         name ? arena_format(names.arena, "there is no input '%s'", name)
              : "say by its name which input is meant",
         names.length ? names.data : "none");
    return -1;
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
              fail_file(of_kind(ARGUMENT, error), path, "the array is %s, but the input '%s' was baked as %s",
                        describe_shape(&arena, shape, rank, false), input->name,
                        describe_shape(&arena, input->shape, input->rank, false));
    arena_free(&arena);
    return ok;
}

bool infer_set_input(Network *network, Pipeline *pipeline, const ShoalTensor *tensor, ShoalError *error)
{
    int index = find_input(network, tensor->name, error);
    return index >= 0 && check_shape(&network->info.inputs[index], tensor->shape, tensor->rank, "", error) &&
           network_set_input(network, pipeline, (size_t)index, tensor->values, error);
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

bool infer_load_input(Network *network, Pipeline *pipeline, Picture *photo, const char *name,
                      const char *path, ShoalError *error)
{
    int index = find_input(network, name, error);
    if (index == 0 && is_picture_file(path))
        return infer_load_picture(network, pipeline, photo, path, error);
    FileContents file;
    if (index < 0 || !file_read(path, (size_t)MAX_INPUT_MIB << 20, &file, error))
        return false;
    NpyArray array;
    float *values = NULL;
    bool ok = npy_parse(file.bytes, file.size, path, &array, error) &&
              check_shape(&network->info.inputs[index], array.shape, array.rank, path, error) &&
              ((values = malloc(array.count * sizeof *values)) || fail_memory(error));
    for (size_t i = 0; values && i < array.count; i++)
        values[i] = (float)npy_item(&array, i);
    ok = ok && network_set_input(network, pipeline, (size_t)index, values, error);
    free(values);
    free(file.bytes);
    if (ok)
        infer_note_file(network, (size_t)index, path);
    return ok;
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

bool infer_save(const Network *network, const char *path, ShoalError *error)
{
    const ShoalNetworkInfo *info = &network->info;
    if (!network->has_run)
        return fail(of_kind(ARGUMENT, error), "the network has not been run");
    Arena arena = {0};
    NpzArray *arrays = arena_array(&arena, NpzArray, info->output_count);
    for (size_t i = 0; i < info->output_count; i++)
        arrays[i] = output_array(&arena, &info->outputs[i]);
    bool ok = npz_write(path, arrays, info->output_count, error);
    arena_free(&arena);
    return ok;
}
