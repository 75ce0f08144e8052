/* A network's outputs as NumPy's files, for one run or for all the frames of its inputs. */
#include "infer/infer.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_HISTORY_MIB = 1024 };

static size_t count_values(const ShoalNetworkInfo *info)
{
    size_t count = 0;
    for (size_t i = 0; i < info->output_count; i++)
        count += info->outputs[i].count;
    return count;
}

/* The most that the inputs' files are known to give, or 0. */
static uint64_t expected_frames(const Inference *inference)
{
    uint64_t least = 0;
    for (size_t i = 0; i < inference->network->info.input_count; i++) {
        const InputFrames *frames = &inference->frames[i];
        uint64_t count = frames->clip ? clip_info(frames->clip)->frame_count : frames->array.shape[0];
        least = count && (!least || count < least) ? count : least;
    }
    return least;
}

/* A long clip is usually run for its pictures, so outputs that are too many to save are dropped with no
 * error. */
bool infer_keep_outputs(Inference *inference, ShoalError *error)
{
    const Network *network = inference->network;
    History *history = &inference->history;
    if (!network->has_run || history->last_run == network->runs)
        return true;
    history->last_run = network->runs;
    size_t count = count_values(&network->info), size = count * sizeof *history->values + 1;
    size_t most = ((size_t)MAX_HISTORY_MIB << 20) / size;
    history->is_too_long |= history->frames >= most || expected_frames(inference) > most;
    if (history->is_too_long)
        return true;
    if (history->frames == history->room) {
        float *values = realloc(history->values, (2 * history->room + 1) * size);
        if (!values)
            return fail_memory(error);
        history->values = values;
        history->room = 2 * history->room + 1;
    }
    float *to = history->values + history->frames++ * count;
    for (size_t i = 0; i < network->info.output_count; to += network->info.outputs[i++].count)
        memcpy(to, network->info.outputs[i].values, network->info.outputs[i].count * sizeof *to);
    return true;
}

/* An output with one more axis. `first` is its place among one frame's values. */
static ShoalTensor over_frames(Arena *arena, const Inference *inference, ShoalTensor tensor, size_t first)
{
    const History *history = &inference->history;
    size_t stride = count_values(&inference->network->info);
    float *values = arena_array(arena, float, history->frames *tensor.count + 1);
    for (size_t frame = 0; frame < history->frames; frame++)
        memcpy(values + frame * tensor.count, history->values + frame * stride + first,
               tensor.count * sizeof *values);
    memmove(tensor.shape + 1, tensor.shape, tensor.rank++ * sizeof *tensor.shape);
    tensor.shape[0] = history->frames;
    tensor.count *= history->frames;
    tensor.values = values;
    return tensor;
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

static bool check_history(const Inference *inference, const char *path, ShoalError *error)
{
    const ShoalNetworkInfo *info = &inference->network->info;
    for (size_t i = 0; i < info->output_count; i++)
        if (info->outputs[i].rank == SHOAL_MAX_RANK)
            return fail_file(of_kind(LIMIT, error), path, "the output '%s' has no room for an axis of frames",
                             info->outputs[i].name);
    return !inference->history.is_too_long ||
           fail_file(of_kind(LIMIT, error), path,
                     "the outputs of all the frames are over %d MiB; give fewer, or write pictures",
                     MAX_HISTORY_MIB);
}

bool infer_save(Inference *inference, const char *path, ShoalError *error)
{
    const ShoalNetworkInfo *info = &inference->network->info;
    bool has_frames = inference->history.last_run;
    if (!inference->network->has_run)
        return fail(of_kind(ARGUMENT, error), "the network has not been run");
    if (has_frames && !(infer_keep_outputs(inference, error) && check_history(inference, path, error)))
        return false;
    Arena arena = {0};
    ShoalTensor *tensors = arena_copy(&arena, has_frames ? info->outputs : inference->network->results,
                                      info->output_count * sizeof *tensors);
    NpzArray *arrays = arena_array(&arena, NpzArray, info->output_count);
    for (size_t i = 0, first = 0; i < info->output_count; first += info->outputs[i++].count) {
        if (has_frames)
            tensors[i] = over_frames(&arena, inference, tensors[i], first);
        arrays[i] = output_array(&arena, &tensors[i]);
    }
    bool ok = npz_write(path, arrays, info->output_count, error);
    arena_free(&arena);
    return ok;
}
