/* A prefab whose root holds cameras and quads, and the clip that switches its cameras on. */
#ifndef SHOAL_BAKE_HOSTS_UNITY_PREFAB_H
#define SHOAL_BAKE_HOSTS_UNITY_PREFAB_H

#include "bake/hosts/unity/package.h"

/* Start with the first three fields. Cameras run in the order that they are added. */
typedef struct {
    Asset *asset, *clip;
    bool starts_enabled;
    uint32_t children;
    LIST(const char *) cameras;
} Prefab;

/* A camera that films the scene. */
void prefab_add_eye(Prefab *prefab, const Asset *target);
/* A tiny quad with a camera that sees nothing else. */
void prefab_add_stage(Prefab *prefab, const Asset *material, const Asset *target);
/* A quad for people to look at. */
void prefab_add_screen(Prefab *prefab, const Asset *material, double aspect);
void prefab_finish(Prefab *prefab);

#endif
