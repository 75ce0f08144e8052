/* The library's side of a ShoalWriter. */
#ifndef SHOAL_MEDIA_WRITER_H
#define SHOAL_MEDIA_WRITER_H

#include "os/file.h"
#include "shoal.h"

const ShoalOutputFormat *writer_format(const ShoalWriter *writer);
/* With the defaults filled in. */
const ShoalWriterOptions *writer_options(const ShoalWriter *writer);

/* File names with a place for a frame number, such as f%04d.png.
 *
 * A field is %d, or %Nd or %0Nd for at least N digits. It counts only in the last part of a path, and not
 * where it runs into a word, as in "50%done.png" or "my%20dog.png". In a name that has a field, %% stands
 * for %; every other character stands for itself. */
uint32_t pattern_count_fields(const char *path);

/* Fails when the result is too long. */
bool pattern_expand(const char *path, uint32_t number, char name[FILE_MAX_PATH]);

#endif
