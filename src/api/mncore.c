/* Exporting a shader for MN-Core 2. */
#include "api/handles.h"
#include "export/export.h"

#include <stdlib.h>

static ShoalVsm *export_vsm(ShoalShader *shader, const uint32_t *frame, ShoalError *error)
{
    VsmExport *owned = calloc(1, sizeof *owned);
    if (!owned) {
        fail_memory(error);
        return NULL;
    }
    if (FROM_SHADER(shader, owned, error, vsm_export(owned, &shader->pipeline, frame, error)))
        return &owned->vsm;
    shoal_vsm_free(&owned->vsm);
    return NULL;
}

ShoalVsm *shoal_export_vsm(ShoalShader *shader, ShoalError *error)
{
    return export_vsm(shader, NULL, error);
}

ShoalVsm *shoal_export_vsm_frame(ShoalShader *shader, uint32_t frame, ShoalError *error)
{
    return export_vsm(shader, &frame, error);
}

bool shoal_vsm_save(const ShoalVsm *vsm, const char *path, ShoalError *error)
{
    return SHELTER(NULL, error, vsm_export_save(vsm, path, error));
}

void shoal_vsm_free(ShoalVsm *vsm)
{
    if (vsm)
        arena_free(&((VsmExport *)vsm)->arena);
    free(vsm);
}
