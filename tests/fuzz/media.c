/* Pictures, arrays and streams, told apart by their content as in the product. An input that begins with a
 * brace is what ffprobe and ffmpeg say of a file. */
#include "confine.h"

#include "media/clip.h"
#include "media/formats/npy.h"
#include "media/formats/orientation.h"

#include <stdlib.h>
#include <string.h>

/* A few bytes can describe a picture of 1 GiB, which takes long to clear. */
enum { MAX_TEXELS = 1 << 16 };

/* NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage) */
bool __real_picture_allocate(Picture *picture, const char *path, ShoalError *error);

bool __wrap_picture_allocate(Picture *picture, const char *path, ShoalError *error)
{
    return picture_texel_count(picture) > MAX_TEXELS ? fail(of_kind(LIMIT, error), "too large to fuzz")
                                                     : __real_picture_allocate(picture, path, error);
}
/* NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage) */

static void give_to_kernel(FuzzInput input)
{
    static const char source[] = "#version 450\n"
                                 "layout(local_size_x = 1) in;\n"
                                 "layout(push_constant) uniform P { float gain; };\n"
                                 "layout(binding = 0) buffer B { float x[]; };\n"
                                 "layout(binding = 1, rgba8) uniform image2D picture;\n"
                                 "void main() { x[0] = gain * imageLoad(picture, ivec2(0)).x; }\n";
    const ShoalOptions options = {.device = SHOAL_DEVICE_INTERP, .threads = 1};
    ShoalKernel *kernel =
        shoal_kernel_open_source("k.comp", source, strlen(source), NULL, &options, &(ShoalError){0});
    const char *path = confine_as_file(input);
    shoal_kernel_load(kernel, "0", path, &(ShoalError){0});
    shoal_kernel_load(kernel, "1", path, &(ShoalError){0});
    shoal_kernel_load_push(kernel, path, &(ShoalError){0});
    shoal_kernel_close(kernel);
}

static void read_picture(FuzzInput input, ShoalError *error)
{
    const EncodedPicture file = {input.bytes, input.size, "input"};
    holds_several_pictures(&file);
    Orientation orientation;
    Picture picture = {0};
    if (picture_is_known(input.bytes, input.size))
        picture_decode(&file, &picture, error);
    else
        file_orientation(&file, &orientation, error);
    picture_free(&picture);
}

static void read_array(FuzzInput input, ShoalError *error)
{
    NpyArray array;
    if (!npy_parse_any(input.bytes, input.size, "input.npy", &array, error))
        return;
    uint8_t *items = malloc(array.count * array.item_size);
    npy_copy_items(&array, items);
    free(items);
    if (input.is_thorough)
        give_to_kernel(input);
    if (!npy_parse(input.bytes, input.size, "input.npy", &array, &(ShoalError){0}))
        return;
    for (size_t i = 0; i < array.count; i++)
        npy_item(&array, i);
    read_picture(input, &(ShoalError){0});
}

/* A pipe cannot go back. */
static void play(const char *path, bool rewinds, ShoalError *error)
{
    static const uint64_t frames[] = {0, 1, 500, 1};
    Clip *clip = clip_open(path, error);
    for (size_t i = 0; clip && clip_info(clip)->kind != MEDIA_AUDIO && i < COUNT_OF(frames) - !rewinds; i++) {
        if (!clip_seek(clip, frames[i], &(bool){0}, error) || !clip_picture(clip, PART_RGBA, NULL, error))
            break;
        if (clip_info(clip)->rate.numerator)
            clip_frame_at(clip, clip_time(clip, frames[i]));
    }
    clip_close(clip);
}

void fuzz_media(FuzzInput input, ShoalError *error)
{
    if (fuzz_starts_with(input, "\x93")) {
        read_array(input, error);
    } else if (fuzz_starts_with(input, "{")) {
        confine_answer_programs(input);
        play(confine_as_file(input), true, error);
    } else if (fuzz_starts_with(input, "Y") || fuzz_starts_with(input, "P5") ||
               fuzz_starts_with(input, "P6")) {
        read_picture(input, &(ShoalError){0});
        play(confine_as_file(input), true, error);
        play(confine_as_pipe(input), false, error);
    } else {
        read_picture(input, error);
        if (input.is_thorough)
            play(confine_as_pipe(input), false, &(ShoalError){0});
    }
}
