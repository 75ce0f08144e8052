/* What a network made of a photo, as a picture and as a file. */
#include "infer/infer.h"

#include "infer/photo.h"

bool infer_copy_picture(const Picture *picture, Picture *copy, ShoalError *error)
{
    *copy = (Picture){picture->width, picture->height, 1, TEXELS_RGBA32F, NULL};
    if (!picture_allocate(copy, NULL, error))
        return false;
    float *values = copy->texels;
    for (size_t i = 0; i < 4 * picture_texel_count(copy); i++)
        values[i] = i % 4 == 3 ? 1 : picture_value(picture, i);
    return true;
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

/* The best box is drawn last, so that nothing covers it, and the masks lie under all. */
static bool draw_detections(Inference *inference, ShoalError *error)
{
    ShoalDetection found;
    ShoalMask mask;
    for (size_t index = SHOAL_MAX_BOXES; index-- > 0;) {
        if (!infer_detection(inference, index, &found) || !found.has_mask)
            continue;
        if (!infer_mask(inference, index, &mask, error))
            return false;
        photo_draw_mask(&inference->result, &found, mask.pixels);
    }
    for (size_t index = SHOAL_MAX_BOXES; index-- > 0;) {
        if (!infer_detection(inference, index, &found))
            continue;
        for (size_t number = 0; number < found.key_point_count; number++) {
            float point[3] = {0};
            infer_key_point(inference, index, number, point);
            photo_draw_point(&inference->result, &found, point);
        }
        photo_draw_box(&inference->result, &found);
    }
    return true;
}

static bool show_output(Inference *inference, bool is_photo, ShoalError *error)
{
    Project *project = inference->network->project;
    bool is_clipped;
    if (!rendition_draw(inference->network->manifest, &inference->network->info.outputs[0],
                        is_photo ? &inference->photo : NULL, &inference->result, &is_clipped, error))
        return false;
    if (is_clipped)
        project_note(project, &project->warnings,
                     "much of the output is far beyond black or white; bake again with its range in "
                     "ShoalPictureOptions.result_range, or with ShoalPictureOptions.result for a depth map");
    return true;
}

bool infer_picture(Inference *inference, ShoalError *error)
{
    const Network *network = inference->network;
    bool is_photo = network->info.input_count && network->inputs[0].is_picture;
    picture_free(&inference->result);
    if (!network->has_run)
        return fail(of_kind(ARGUMENT, error), "the network has not been run");
    if (!json_object_get(network->manifest, "detector"))
        return show_output(inference, is_photo, error);
    if (!is_photo)
        return fail(of_kind(ARGUMENT, error),
                    "boxes can be drawn only on a photo, and the input was a tensor");
    return infer_copy_picture(&inference->photo, &inference->result, error) &&
           draw_detections(inference, error);
}

bool infer_save_picture(Inference *inference, const char *path, ShoalError *error)
{
    Picture given_out = inference->result;
    inference->result = (Picture){0};
    bool ok =
        infer_picture(inference, error) && write_picture(inference->network, &inference->result, path, error);
    picture_free(&inference->result);
    inference->result = given_out;
    return ok;
}
