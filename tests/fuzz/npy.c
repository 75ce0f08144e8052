#include "targets.h"

#include "media/formats/formats.h"
#include "media/formats/npy.h"

#include <stdlib.h>

void fuzz_npy(FuzzInput input, ShoalError *error)
{
    NpyArray array;
    if (!npy_parse_any(input.bytes, input.size, "input.npy", &array, error))
        return;
    uint8_t *items = malloc(array.count * array.item_size);
    npy_copy_items(&array, items);
    free(items);
    if (!npy_parse(input.bytes, input.size, "input.npy", &array, &(ShoalError){0}))
        return;
    for (size_t i = 0; i < array.count; i++)
        npy_item(&array, i);
    Picture picture = {0};
    picture_decode(&(EncodedPicture){input.bytes, input.size, "input.npy"}, &picture, &(ShoalError){0});
    picture_free(&picture);
}
