/* Opening and running a baked network. */
#include "api/handles.h"

#include <stdlib.h>

/* Gives the result of `function`, which is called with the device entered. */
#define ON_DEVICE(owner, error, function, ...) \
    ON_SHADER(&(owner)->shader, error,         \
              function(&(owner)->network, &(owner)->shader.pipeline, __VA_ARGS__, error))

static bool load(ShoalNetwork *network, const char *folder, const ShoalOptions *options, ShoalError *error)
{
    ShoalShader *shader = &network->shader;
    return shader_take_options(shader, options, error) &&
           network_load(&network->network, &shader->project, folder, &shader->options, error) &&
           pipeline_init(&shader->pipeline, &shader->project, cancel_flag(shader->options.cancel), error);
}

ShoalNetwork *shoal_network_open(const char *folder, const ShoalOptions *options, ShoalError *error)
{
    ShoalNetwork *network = calloc(1, sizeof *network);
    if (!network) {
        fail_memory(error);
        return NULL;
    }
    ShoalShader *shader = &network->shader;
    if (SHELTER(NULL, error, load(network, folder, options, error)) && shader_tell(shader, error)) {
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

bool shoal_network_set_input(ShoalNetwork *network, const ShoalTensor *tensor, ShoalError *error)
{
    if (tensor->rank > SHOAL_MAX_RANK || !tensor->values)
        return fail(of_kind(ARGUMENT, error), "an input needs values, and at most %d axes", SHOAL_MAX_RANK);
    return CHECK_RESERVED(tensor, error) && ON_DEVICE(network, error, infer_set_input, tensor);
}

bool shoal_network_load_input(ShoalNetwork *network, const char *name, const char *path, ShoalError *error)
{
    return ON_DEVICE(network, error, infer_load_input, &network->photo, name, path);
}

bool shoal_network_set_picture(ShoalNetwork *network, const ShoalPicture *given, ShoalError *error)
{
    Picture picture = {given->width, given->height, 1, given->floats ? TEXELS_RGBA32F : TEXELS_RGBA8,
                       (void *)given->pixels};
    return CHECK_RESERVED(given, error) &&
           (given->pixels || fail(of_kind(ARGUMENT, error), "the picture has no pixels")) &&
           ON_DEVICE(network, error, infer_set_picture, &network->photo, &picture);
}

bool shoal_network_load_picture(ShoalNetwork *network, const char *path, ShoalError *error)
{
    return ON_DEVICE(network, error, infer_load_picture, &network->photo, path);
}

bool shoal_network_run(ShoalNetwork *network, bool profile, ShoalError *error)
{
    return ON_DEVICE(network, error, network_run, profile);
}

bool shoal_network_save(ShoalNetwork *network, const char *path, ShoalError *error)
{
    return infer_check_output(&network->network, &(ShoalOutput){.path = path}, error) &&
           SHELTER(NULL, error, infer_save(&network->network, path, error));
}

bool shoal_network_detection(const ShoalNetwork *network, size_t index, ShoalDetection *detection)
{
    return infer_detection(&network->network, &network->photo, index, detection);
}

bool shoal_network_picture(ShoalNetwork *network, ShoalPicture *picture, ShoalError *error)
{
    Picture *result = &network->result;
    picture_free(result);
    if (!SHELTER(NULL, error, infer_picture(&network->network, &network->photo, result, error)))
        return false;
    *picture = (ShoalPicture){result->texels, result->width, result->height, .floats = true};
    return true;
}

bool shoal_network_save_picture(ShoalNetwork *network, const char *path, ShoalError *error)
{
    return SHELTER(NULL, error, infer_save_picture(&network->network, &network->photo, path, error));
}
