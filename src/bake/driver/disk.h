/* The parts of bake_on_disk. Like it, they are in libshoal alone. */
#ifndef SHOAL_BAKE_DRIVER_DISK_H
#define SHOAL_BAKE_DRIVER_DISK_H

#include "bake/bake.h"
#include "os/folder.h"

/* What earlier bakes, of any release and for any host, have left in a folder. */
typedef struct {
    const Bake *bake; /* the new one */
    const char *folder;
    bool has_manifest;
    size_t shader_count; /* in that manifest */
} EarlierBake;

EarlierBake earlier_bake_find(const Bake *bake, const char *folder);

/* Whether the folder's file at `path` is a plain file that shoal wrote. */
bool earlier_bake_wrote(const EarlierBake *earlier, const char *path);

/* Adds the removal of the files that belong with those which the new bake replaces, and that it lacks. */
void earlier_bake_add_leftovers(const EarlierBake *earlier, FolderChanges *changes);

#endif
