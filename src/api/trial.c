/* Runs a network that is being baked on its samples, on the CPU. */
#include "api/trial.h"

#include "api/handles.h"

enum { MAX_FRAMES = 100 };

typedef LIST(const char *) Paths;

/* Samples with no name go to the inputs in turn. */
static bool sort_samples(const Bake *bake, const ShoalNetworkInfo *info, Paths *paths, ShoalError *error)
{
    size_t given = info->input_count - bake->states.count, unnamed = 0;
    for (uint32_t i = 0; i < bake->options->sample_count; i++) {
        const char *text = bake->options->samples[i], *path = NULL;
        size_t input = 0;
        for (size_t j = 0; j < info->input_count && !path; j++) {
            size_t length = strlen(info->inputs[input = j].name);
            path = strncmp(text, info->inputs[j].name, length) == 0 && text[length] == '=' ? text + length + 1
                                                                                           : NULL;
        }
        if (!path && !given)
            return fail(of_kind(ARGUMENT, error), "the model has no input for the sample '%s'", text);
        input = path ? input : unnamed++ % given;
        list_push(bake->arena, &paths[input], path ? path : text);
    }
    for (size_t input = 0; input < given; input++)
        if (!paths[input].count)
            return fail(of_kind(ARGUMENT, error), "the input '%s' needs a sample too",
                        info->inputs[input].name);
    return true;
}

static bool run_frames(const Trial *trial, ShoalNetwork *network, ShoalError *error)
{
    const ShoalTensor *outputs = network->network.info.outputs;
    bool exists = true;
    for (int frame = 0; exists && frame < MAX_FRAMES; frame++) {
        if (!shoal_network_run(network, false, error) || !shoal_network_next_frame(network, &exists, error))
            return false;
        for (uint32_t i = 0; i < trial->bake->graph->outputs.count; i++)
            for (size_t j = 0; j < outputs[i].count; j++)
                list_push(trial->bake->arena, &trial->outputs[i], outputs[i].values[j]);
    }
    return true;
}

/* Each round gives every input its next sample. An input that has no more keeps its last. */
static bool run_samples(const Trial *trial, ShoalNetwork *network, ShoalError *error)
{
    ShoalNetworkInfo info = shoal_network_info(network);
    Paths *paths = arena_array(trial->bake->arena, Paths, info.input_count + 1);
    if (!sort_samples(trial->bake, &info, paths, error))
        return false;
    network->network.largest = trial->largest;
    shoal_network_watch(network, false);
    for (uint32_t round = 0;; round++) {
        bool is_new = false;
        shoal_network_reset(network);
        for (size_t i = 0; i < info.input_count; i++) {
            if (round >= paths[i].count)
                continue;
            is_new = true;
            if (!shoal_network_load_input(network, info.inputs[i].name, paths[i].items[round], error))
                return false;
        }
        if (!is_new || !run_frames(trial, network, error))
            return !is_new;
    }
}

bool trial_run(const Trial *trial, ShoalError *error)
{
    const Bake *bake = trial->bake;
    NetworkFiles files = {0};
    for (const BakedFile *file = bake->files.items; file < bake->files.items + bake->files.count; file++)
        list_push(bake->arena, &files, (NetworkFile){file->path, file->bytes, file->size});
    ShoalNetwork *network = network_open("", files, &(ShoalOptions){.cancel = bake->options->cancel}, error);
    bool ok = network && SHELTER(NULL, error, run_samples(trial, network, error));
    shoal_network_close(network);
    return ok;
}
