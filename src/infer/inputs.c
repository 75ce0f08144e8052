/* Giving a network its inputs: arrays and pictures, or files that hold one of them or many frames. */
#include "infer/infer.h"

#include "media/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_INPUT_MIB = 1100 };

static void close_frames(Inference *inference, size_t index)
{
    if (!inference->frames)
        return;
    clip_close(inference->frames[index].clip);
    free(inference->frames[index].file.bytes);
    inference->frames[index] = (InputFrames){0};
}

void infer_free(Inference *inference)
{
    for (size_t i = 0; inference->frames && i < inference->network->info.input_count; i++)
        close_frames(inference, i);
    free(inference->history.values);
    free(inference->mask);
    picture_free(&inference->photo);
    picture_free(&inference->result);
}

/* Returns its index, or -1. With no name, it is the only one that is not a state. */
static int find_input(const Network *network, const char *name, ShoalError *error)
{
    const ShoalNetworkInfo *info = &network->info;
    /* States come last. */
    bool is_alone = info->input_count == 1 || (info->input_count > 1 && info->inputs[1].fed_by);
    for (size_t i = 0; i < info->input_count; i++)
        if (name ? strcmp(name, info->inputs[i].name) == 0 : is_alone)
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

/* Arrays. */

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

bool infer_set_input(Inference *inference, const ShoalTensor *tensor, ShoalError *error)
{
    Network *network = inference->network;
    int index = find_input(network, tensor->name, error);
    if (index < 0 || !check_shape(&network->info.inputs[index], tensor->shape, tensor->rank, "", error))
        return false;
    close_frames(inference, (size_t)index);
    return network_set_input(network, inference->pipeline, (size_t)index, tensor->values, error);
}

/* Where there is a state, frames are expected, so they may also take the place of a batch of one. */
static bool holds_frames(const Network *network, const ShoalTensor *input, const NpyArray *array)
{
    bool has_state = network->info.inputs[network->info.input_count - 1].fed_by;
    return array->rank && array->shape[0] > 1 && !input->fed_by &&
           (has_state || array->rank == input->rank + 1) &&
           check_shape(input, array->shape + 1, array->rank - 1, "", &(ShoalError){0});
}

static bool give_array(Inference *inference, size_t index, const NpyArray *array, uint64_t frame,
                       ShoalError *error)
{
    size_t count = inference->network->info.inputs[index].count;
    float *values = malloc(count * sizeof *values);
    if (!values)
        return fail_memory(error);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)npy_item(array, frame * count + i);
    bool ok = network_set_input(inference->network, inference->pipeline, index, values, error);
    free(values);
    return ok;
}

static bool load_array(Inference *inference, size_t index, const char *path, ShoalError *error)
{
    const ShoalTensor *input = &inference->network->info.inputs[index];
    InputFrames *frames = &inference->frames[index];
    NpyArray *array = &frames->array;
    if (!file_read(path, (size_t)MAX_INPUT_MIB << 20, &frames->file, error) ||
        !npy_parse(frames->file.bytes, frames->file.size, path, array, error))
        return false;
    frames->next = holds_frames(inference->network, input, array);
    return (frames->next || check_shape(input, array->shape, array->rank, path, error)) &&
           give_array(inference, index, array, 0, error);
}

/* Pictures. */

/* `path` is blamed, and may be empty. */
static bool check_takes_picture(const Network *network, size_t index, const char *path, ShoalError *error)
{
    if (index < network->info.input_count && network->inputs[index].picture)
        return true;
    return index ? fail_file(of_kind(ARGUMENT, error), path,
                             "the input '%s' is no picture, so it needs a .npy file",
                             network->info.inputs[index].name)
                 : fail_file(of_kind(ARGUMENT, error), path,
                             "the network's first input is no picture, so it needs a .npy file");
}

static bool give_picture(Inference *inference, size_t index, const Picture *picture, ShoalError *error)
{
    Picture copy;
    if (!picture || !infer_copy_picture(picture, &copy, error))
        return false;
    bool ok = network_set_picture(inference->network, inference->pipeline, index, &copy, error);
    picture_free(index ? &copy : &inference->photo);
    if (!index)
        inference->photo = copy;
    return ok;
}

bool infer_set_picture(Inference *inference, const char *name, const Picture *picture, ShoalError *error)
{
    int index = name ? find_input(inference->network, name, error) : 0;
    if (index < 0 || !check_takes_picture(inference->network, (size_t)index, "", error))
        return false;
    close_frames(inference, (size_t)index);
    return give_picture(inference, (size_t)index, picture, error);
}

static bool load_clip(Inference *inference, size_t index, const char *path, ShoalError *error)
{
    InputFrames *frames = &inference->frames[index];
    if (!check_takes_picture(inference->network, index, path, error) ||
        !(frames->clip = clip_open(path, error)) || !clip_seek(frames->clip, 0, &(bool){0}, error))
        return false;
    const ClipInfo *info = clip_info(frames->clip);
    frames->next = info->kind == MEDIA_VIDEO && info->frame_count != 1;
    if (frames->next && info->rate.denominator)
        inference->network->info.frame_rate = (double)info->rate.numerator / info->rate.denominator;
    return give_picture(inference, index, clip_picture(frames->clip, PART_RGBA, NULL, error), error);
}

/* Files. */

/* A pipe can be read only once, so it is taken for a tensor. */
static bool is_picture_file(const char *path)
{
    struct stat status;
    char start[6] = {0};
    if (path_has_extension(path, ".npy") || path_has_extension(path, ".npz"))
        return false;
    if (stat(path, &status) != 0)
        return pattern_count_fields(path) == 1;
    FILE *file = S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    bool is_tensor =
        fread(start, sizeof start, 1, file) == 1 && memcmp(start, "\x93NUMPY", sizeof start) == 0;
    fclose(file);
    return !is_tensor;
}

static bool load(Inference *inference, size_t index, const char *path, bool is_picture, ShoalError *error)
{
    Network *network = inference->network;
    if (!inference->frames)
        inference->frames = arena_array(&network->project->arena, InputFrames, network->info.input_count);
    close_frames(inference, index);
    free(inference->history.values);
    inference->history = (History){0};
    if (index == 0)
        network->info.frame_rate = 0;
    bool ok = (is_picture ? load_clip : load_array)(inference, index, path, error);
    if (!ok || !inference->frames[index].next)
        close_frames(inference, index);
    if (ok)
        infer_note_file(network, index, path);
    return ok;
}

bool infer_load_input(Inference *inference, const char *name, const char *path, ShoalError *error)
{
    int index = find_input(inference->network, name, error);
    return index >= 0 && load(inference, (size_t)index, path, is_picture_file(path), error);
}

bool infer_load_picture(Inference *inference, const char *path, ShoalError *error)
{
    return check_takes_picture(inference->network, 0, path, error) && load(inference, 0, path, true, error);
}

/* Frames. */

/* No input moves on unless all can. */
static bool find_next_frame(Inference *inference, bool *has_frames, bool *exists, ShoalError *error)
{
    for (size_t i = 0; inference->frames && i < inference->network->info.input_count; i++) {
        InputFrames *frames = &inference->frames[i];
        bool has_next = frames->next < frames->array.shape[0];
        if (!frames->next)
            continue;
        if (frames->clip && !clip_seek(frames->clip, frames->next, &has_next, error))
            return false;
        *exists = has_next && (*exists || !*has_frames);
        *has_frames = true;
    }
    return true;
}

bool infer_next_frame(Inference *inference, bool *exists, ShoalError *error)
{
    bool has_frames = *exists = false;
    bool ok = find_next_frame(inference, &has_frames, exists, error) &&
              (!has_frames || infer_keep_outputs(inference, error));
    for (size_t i = 0; ok && *exists && i < inference->network->info.input_count; i++) {
        InputFrames *frames = &inference->frames[i];
        if (frames->clip)
            ok = give_picture(inference, i, clip_picture(frames->clip, PART_RGBA, NULL, error), error);
        else if (frames->next)
            ok = give_array(inference, i, &frames->array, frames->next, error);
        frames->next += frames->next != 0;
    }
    return ok;
}
