#include "targets.h"

#include "media/formats/formats.h"
#include "media/formats/npy.h"

void fuzz_npy(FuzzInput input, ShoalError *error)
{
    NpyArray array;
    if (!npy_parse(input.bytes, input.size, "input.npy", &array, error))
        return;
    for (size_t i = 0; i < array.count; i++)
        npy_item(&array, i);
    Picture picture = {0};
    picture_decode(&(EncodedPicture){input.bytes, input.size, "input.npy"}, &picture, &(ShoalError){0});
    picture_free(&picture);
}
