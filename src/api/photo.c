/* A photo into a baked network, and boxes or a picture out of it. */
#include "bake/vision/photo.h"
#include "api/network.h"
#include "os/file.h"

#include <stdlib.h>

static size_t value_count(const Picture *picture)
{
    return (size_t)4 * picture->width * picture->height;
}

/* An opaque copy, in floats. */
static bool copy_as_floats(const Picture *picture, Picture *copy, ShoalError *error)
{
    *copy = (Picture){picture->width, picture->height, 1, TEXELS_RGBA32F, NULL};
    if (!picture_allocate(copy, NULL, error))
        return false;
    float *values = copy->texels;
    for (size_t i = 0; i < value_count(copy); i++) {
        float value = picture->format == TEXELS_RGBA8 ? (float)((const uint8_t *)picture->texels)[i] / 255
                                                      : ((const float *)picture->texels)[i];
        values[i] = i % 4 == 3 ? 1 : value;
    }
    return true;
}

static bool set_picture(ShoalNetwork *network, const Picture *picture, const char *path, ShoalError *error)
{
    ShoalShader *shader = &network->shader;
    Picture photo;
    if (!json_object_get(network->network.manifest, "picture"))
        return fail_file(error, path, "the network's first input is no picture, so it needs a .npy file");
    if (!copy_as_floats(picture, &photo, error))
        return false;
    picture_free(&network->photo);
    network->photo = photo;
    return shader_enter(shader, error) &&
           shader_leave(shader,
                        network_set_picture(&network->network, &shader->pipeline, photo.texels, photo.width,
                                            photo.height, error),
                        error);
}

bool shoal_network_set_picture(ShoalNetwork *network, const ShoalPicture *given, ShoalError *error)
{
    Picture picture = {given->width, given->height, 1, given->floats ? TEXELS_RGBA32F : TEXELS_RGBA8,
                       (void *)given->pixels};
    return CHECK_RESERVED(given, error) && (given->pixels || fail(error, "the picture has no pixels")) &&
           set_picture(network, &picture, "", error);
}

bool shoal_network_load_picture(ShoalNetwork *network, const char *path, ShoalError *error)
{
    Picture picture;
    bool ok = picture_read(path, &picture, error) && set_picture(network, &picture, path, error);
    picture_free(&picture);
    return ok;
}

bool shoal_network_detection(const ShoalNetwork *network, size_t index, ShoalDetection *detection)
{
    const ShoalNetworkInfo *info = &network->network.info;
    const json_t *manifest = network->network.manifest, *input = json_object_get(manifest, "picture");
    uint32_t width = network->photo.width, height = network->photo.height;
    if (!network->network.from_picture) {
        width = (uint32_t)json_integer_value(json_object_get(input, "width"));
        height = (uint32_t)json_integer_value(json_object_get(input, "height"));
    }
    return network->network.has_run && info->output_count &&
           photo_detection(manifest, &info->outputs[info->output_count - 1], index, width, height, detection);
}

/* The best box is drawn last, so that nothing covers it. */
static bool draw_boxes(const ShoalNetwork *network, Picture *picture, ShoalError *error)
{
    if (!network->network.from_picture)
        return fail(error, "boxes can be drawn only on a photo, and the input was a tensor");
    if (!copy_as_floats(&network->photo, picture, error))
        return false;
    ShoalDetection detection;
    for (size_t index = SHOAL_MAX_BOXES; index-- > 0;)
        if (shoal_network_detection(network, index, &detection))
            photo_draw_detection(picture, &detection);
    return true;
}

/* May turn the picture's floats into bytes, in place. */
static bool write_picture(const Picture *picture, const char *path, ShoalError *error)
{
    ShoalOutputFormat format;
    if (!shoal_output_format(path, NULL, &format, error))
        return false;
    if (format.kind != SHOAL_OUTPUT_PICTURE)
        return fail_file(error, path, "the result is one picture, so it needs a name such as out.png");
    if (!format.floats)
        picture_floats_to_bytes(picture->texels, value_count(picture));
    ShoalWriter *writer = shoal_writer_open(
        path, &(ShoalWriterOptions){.width = picture->width, .height = picture->height}, error);
    bool ok = writer && shoal_writer_add_rows(writer, picture->texels, picture->height, error) &&
              shoal_writer_finish(writer, error);
    shoal_writer_free(writer);
    return ok;
}

static bool make_picture(const ShoalNetwork *network, Picture *picture, ShoalError *error)
{
    const Network *run = &network->network;
    if (!run->has_run || !run->info.output_count)
        return fail(error, "the network has not been run");
    const Picture *photo = run->from_picture ? &network->photo : NULL;
    return json_object_get(run->manifest, "detector")
               ? draw_boxes(network, picture, error)
               : photo_from_output(run->manifest, &run->info.outputs[0], photo, picture, error);
}

bool shoal_network_picture(ShoalNetwork *network, ShoalPicture *picture, ShoalError *error)
{
    Picture *result = &network->result;
    picture_free(result);
    if (!make_picture(network, result, error))
        return false;
    *picture = (ShoalPicture){result->texels, result->width, result->height, .floats = true};
    return true;
}

bool shoal_network_save_picture(ShoalNetwork *network, const char *path, ShoalError *error)
{
    Picture picture = {0};
    bool ok = make_picture(network, &picture, error) && write_picture(&picture, path, error);
    picture_free(&picture);
    return ok;
}
