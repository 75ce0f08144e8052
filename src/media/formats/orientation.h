/* Turning a picture upright.
 *
 * A camera stores rows as its sensor lay, and notes how to turn them. Browsers obey the note before a shader
 * sees the picture, and so do we. */
#ifndef SHOAL_MEDIA_FORMATS_ORIENTATION_H
#define SHOAL_MEDIA_FORMATS_ORIENTATION_H

#include "media/formats/formats.h"

/* What makes the stored picture upright: first rows become columns, then it is mirrored. */
typedef struct {
    bool transpose, mirror_x, mirror_y;
} Orientation;

/* From Exif data, with or without the "Exif" prefix, or from a whole TIFF file. Damaged data turn nothing. */
Orientation exif_orientation(const uint8_t *bytes, size_t size);

/* Whether a file that starts so is a PNG, WebP, TIFF or HEIF file. Twelve bytes are enough to tell. */
bool may_state_orientation(const uint8_t *start, size_t size);

/* What such a file states; any other is upright. It fails only as heif_orientation does. */
bool file_orientation(const EncodedPicture *file, Orientation *orientation, ShoalError *error);

/* On failure, the picture is freed. */
bool picture_turn(Picture *picture, Orientation orientation, const char *path, ShoalError *error);

/* "HEIC" or "AVIF" for a still picture in the HEIF container, and otherwise NULL. */
const char *heif_name(const uint8_t *start, size_t size);

/* Refuses a picture that is assembled from others, of which ffmpeg would decode only one. */
bool heif_orientation(const EncodedPicture *file, Orientation *orientation, ShoalError *error);

#endif
