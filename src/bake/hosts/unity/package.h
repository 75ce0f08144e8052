/* Unity assets as files in a folder, and the same again as a .unitypackage.
 *
 * GUIDs come from paths, so baking again keeps every reference that a user's scene has to these assets. */
#ifndef SHOAL_BAKE_HOSTS_UNITY_PACKAGE_H
#define SHOAL_BAKE_HOSTS_UNITY_PACKAGE_H

#include "bake/hosts/host.h"
#include "base/embedded.h"

typedef enum {
    ASSET_FOLDER,
    ASSET_TEXT,
    ASSET_INCLUDE,
    ASSET_SHADER,
    ASSET_PREFAB,
    ASSET_MATERIAL,
    ASSET_TEXTURE,
    ASSET_CLIP,
    ASSET_RENDER_TEXTURE,
    ASSET_CUSTOM_TEXTURE
} AssetKind;

typedef struct {
    AssetKind kind;
    const char *path; /* from Assets/Shoal/, with its extension */
    const char *name; /* with neither folder nor extension */
    const char *guid;
    const char *reference; /* as other assets write it */
    Text text;             /* for the caller to continue */
} Asset;

typedef struct {
    Bake *bake;
    LIST(Asset *) assets;
} Package;

/* Finds or adds an asset, with the folders above it. `path` is within the network's folder and has no
 * extension. */
Asset *package_asset(Package *package, AssetKind kind, const char *path);

/* Appends a template from this folder. */
#define asset_fill(text, file, ...) \
    embedded_fill((text), "bake/hosts/unity/" file, (Blank[]){__VA_ARGS__, {0}})

/* Hands the files and the archive to the bake. */
bool package_finish(Package *package, ShoalError *error);

#endif
