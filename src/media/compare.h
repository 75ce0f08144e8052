/* Comparing two clips, a frame at a time. A still is a clip of one frame. */
#ifndef SHOAL_MEDIA_COMPARE_H
#define SHOAL_MEDIA_COMPARE_H

#include "shoal.h"

/* The options have been checked, and have their defaults filled in. */
bool compare_files(const char *const paths[2], const ShoalCompareOptions *options, ShoalComparison *result,
                   ShoalError *error);

#endif
