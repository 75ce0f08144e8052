/* A shader as a program for MN-Core 2, with the manifest and the host's code that go with it. */
#ifndef SHOAL_EXPORT_VSM_H
#define SHOAL_EXPORT_VSM_H

#include "runtime/pipeline.h"

typedef struct {
    ShoalVsm vsm;
    Arena arena;
} VsmExport;

bool vsm_export(VsmExport *made, Pipeline *pipeline, ShoalError *error);
bool vsm_export_save(const ShoalVsm *vsm, const char *path, ShoalError *error);

#endif
