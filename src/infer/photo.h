/* What a network made of a photo, as a picture: its own output, or the photo with boxes drawn on it. */
#ifndef SHOAL_INFER_PHOTO_H
#define SHOAL_INFER_PHOTO_H

#include <jansson.h>

#include "media/picture.h"

/* Pictures here are TEXELS_RGBA32F. */

/* Of a box texture, in the pixels of a picture of the given size. Returns false past the last. The manifest
 * need not be trusted. */
bool photo_detection(const json_t *manifest, const ShoalTensor *boxes, size_t index, uint32_t width,
                     uint32_t height, ShoalDetection *detection);

void photo_draw_detection(Picture *photo, const ShoalDetection *detection);

/* Allocates `result`. `photo` gives the chroma for a network that works on luma, and may be NULL. */
bool photo_from_output(const json_t *manifest, const ShoalTensor *output, const Picture *photo,
                       Picture *result, ShoalError *error);

#endif
