/* File names with a place for a frame number, such as f%04d.png.
 *
 * A field is %d, or %Nd or %0Nd for at least N digits. It counts only in the last part of a path, and not
 * where it runs into a word, as in "50%done.png" or "my%20dog.png". In a name that has a field, %% stands
 * for %; every other character stands for itself. */
#ifndef SHOAL_MEDIA_PATTERN_H
#define SHOAL_MEDIA_PATTERN_H

#include "os/file.h"

uint32_t pattern_count_fields(const char *path);

/* Fails when the result is too long. */
bool pattern_expand(const char *path, uint32_t number, char name[FILE_MAX_PATH]);

#endif
