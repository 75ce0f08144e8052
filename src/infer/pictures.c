/* A photo into a baked network, and boxes or a picture out of it. */
#include "infer/infer.h"

#include "infer/photo.h"
#include "os/file.h"

#include <stdio.h>

/* An opaque copy, in floats. */
static bool copy_as_floats(const Picture *picture, Picture *copy, ShoalError *error)
{
    *copy = (Picture){picture->width, picture->height, 1, TEXELS_RGBA32F, NULL};
    if (!picture_allocate(copy, NULL, error))
        return false;
    float *values = copy->texels;
    for (size_t i = 0; i < 4 * picture_texel_count(copy); i++) {
        float value = picture->format == TEXELS_RGBA8 ? (float)((const uint8_t *)picture->texels)[i] / 255
                                                      : ((const float *)picture->texels)[i];
        values[i] = i % 4 == 3 ? 1 : value;
    }
    return true;
}

bool infer_set_picture(Network *network, Pipeline *pipeline, Picture *photo, const Picture *picture,
                       ShoalError *error)
{
    Picture copy;
    if (!json_object_get(network->manifest, "picture"))
        return fail(of_kind(ARGUMENT, error),
                    "the network's first input is no picture, so it needs a .npy file");
    if (!copy_as_floats(picture, &copy, error))
        return false;
    picture_free(photo);
    *photo = copy;
    return network_set_picture(network, pipeline, copy.texels, copy.width, copy.height, error);
}

bool infer_load_picture(Network *network, Pipeline *pipeline, Picture *photo, const char *path,
                        ShoalError *error)
{
    Picture picture;
    bool ok =
        picture_read(path, &picture, error) && infer_set_picture(network, pipeline, photo, &picture, error);
    if (!ok && error->kind == SHOAL_ERROR_ARGUMENT)
        snprintf(error->file, sizeof error->file, "%s", path);
    picture_free(&picture);
    if (ok)
        infer_note_file(network, 0, path);
    return ok;
}

bool infer_detection(const Network *network, const Picture *photo, size_t index, ShoalDetection *detection)
{
    const ShoalNetworkInfo *info = &network->info;
    const json_t *manifest = network->manifest, *input = json_object_get(manifest, "picture");
    uint32_t width = photo->width, height = photo->height;
    if (!network->from_picture) {
        width = (uint32_t)json_integer_value(json_object_get(input, "width"));
        height = (uint32_t)json_integer_value(json_object_get(input, "height"));
    }
    return network->has_run && info->output_count &&
           photo_detection(manifest, &info->outputs[info->output_count - 1], index, width, height, detection);
}

/* May turn the picture's floats into bytes, in place. */
static bool write_picture(const Network *network, const Picture *picture, const char *path, ShoalError *error)
{
    ShoalOutputFormat format;
    if (!shoal_output_format(path, NULL, &format, error))
        return false;
    if (format.kind != SHOAL_OUTPUT_PICTURE)
        return fail_file(of_kind(ARGUMENT, error), path,
                         "the result is one picture, so it needs a name such as out.png");
    if (!infer_check_output(network, &(ShoalOutput){.path = path, .format = &format}, error))
        return false;
    if (!format.floats)
        picture_floats_to_bytes(picture->texels, 4 * picture_texel_count(picture));
    ShoalWriter *writer = shoal_writer_open(
        path, &(ShoalWriterOptions){.width = picture->width, .height = picture->height}, error);
    bool ok = writer && shoal_writer_add_rows(writer, picture->texels, picture->height, error) &&
              shoal_writer_finish(writer, error);
    shoal_writer_free(writer);
    return ok;
}

bool infer_picture(const Network *network, const Picture *photo, Picture *picture, ShoalError *error)
{
    if (!network->has_run || !network->info.output_count)
        return fail(of_kind(ARGUMENT, error), "the network has not been run");
    if (!json_object_get(network->manifest, "detector"))
        return photo_from_output(network->manifest, &network->info.outputs[0],
                                 network->from_picture ? photo : NULL, picture, error);
    if (!network->from_picture)
        return fail(of_kind(ARGUMENT, error),
                    "boxes can be drawn only on a photo, and the input was a tensor");
    if (!copy_as_floats(photo, picture, error))
        return false;
    /* The best box is drawn last, so that nothing covers it. */
    ShoalDetection detection;
    for (size_t index = SHOAL_MAX_BOXES; index-- > 0;)
        if (infer_detection(network, photo, index, &detection))
            photo_draw_detection(picture, &detection);
    return true;
}

bool infer_save_picture(const Network *network, const Picture *photo, const char *path, ShoalError *error)
{
    Picture picture = {0};
    bool ok = infer_picture(network, photo, &picture, error) && write_picture(network, &picture, path, error);
    picture_free(&picture);
    return ok;
}
