/* The options of `bake` for networks that take pictures. */
#ifndef SHOAL_CLI_VISION_H
#define SHOAL_CLI_VISION_H

#include "options.h"

extern const Option picture_options[];  /* fill a ShoalPictureOptions */
extern const Option detector_options[]; /* fill a ShoalDetectOptions */

OptionParser parse_chain; /* ShoalChain */

#endif
