/* A rig runs one plan in Unity: a shader, a material and a target for each stage of a chain, and a last stage
 * that leaves the result in a texture of its own. A package has two, the network's and the self-test's. */
#ifndef SHOAL_BAKE_HOSTS_UNITY_RIG_H
#define SHOAL_BAKE_HOSTS_UNITY_RIG_H

#include "bake/hosts/unity/prefab.h"

/* Unity's GraphicsFormat. */
typedef enum { FORMAT_SRGB8 = 4, FORMAT_HALVES = 48, FORMAT_FLOATS = 52 } TargetFormat;

typedef struct {
    uint32_t width, height;
    TargetFormat format;
    Asset *asset;
} TargetTexture;

/* One ShaderLab pass, whose code defines shade(). */
typedef struct {
    const char *name, *code;
    uint32_t first_row, rows;
    uint32_t step; /* within its stage; there is a grab before each step after 0 */
} LabPass;

typedef LIST(LabPass) LabPasses;

typedef struct {
    Package *package;
    const Plan *plan;
    const char *stages, *folder;    /* for the stages' assets, and for those that a user handles */
    const Asset *weights, *picture; /* there may be no picture */
    Prefab prefab;
    TargetTexture result;
} Rig;

/* Prints a pass for a shader in a folder beside Layers. */
extern const PlanStyle rig_style;

/* Copies rows of the previous stage's texture. */
LabPass rig_copy(const Plan *plan, const char *name, uint32_t from_row, uint32_t to_row, uint32_t rows);

void rig_add_target(Package *package, TargetTexture *target, AssetKind kind, const char *path);

/* Adds every stage. `last` draws the result, whose size and format must be set. */
void rig_add_stages(Rig *rig, const LabPasses *last);

/* Adds a shader and a material that show the result through `view`, the text of a function. */
const Asset *rig_add_viewer(Rig *rig, const char *name, const char *view);

#endif
