/* shoal export --to vsm: the program, the two files that go beside it, and the statistics. */
#ifndef SHOAL_CLI_EXPORT_VSM_H
#define SHOAL_CLI_EXPORT_VSM_H

#include "shoal.h"

/* A pipe or a device gets the program alone. */
bool export_vsm(ShoalShader *shader, const char *output, bool prints_stats, ShoalError *error);

#endif
