/* The library's side of a ShoalWriter. */
#ifndef SHOAL_MEDIA_WRITER_H
#define SHOAL_MEDIA_WRITER_H

#include "shoal.h"

const ShoalOutputFormat *writer_format(const ShoalWriter *writer);
/* With the defaults filled in. */
const ShoalWriterOptions *writer_options(const ShoalWriter *writer);

#endif
