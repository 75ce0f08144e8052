/* Changing many files of a folder as one step, which a kill cannot split. */
#ifndef SHOAL_OS_FOLDER_H
#define SHOAL_OS_FOLDER_H

#include "os/file.h"

typedef struct {
    const char *path; /* within the folder; may have folders of its own */
    const void *bytes;
    size_t size;
    bool is_removed;
} FolderChange;

typedef LIST(FolderChange) FolderChanges;

/* Waits a while for another process that has claimed the folder, and clears what killed ones left. The result
 * is for folder_release. The folder need not exist. */
int folder_claim(const char *folder);
void folder_release(int claim);

/* What would give way to a file at `path`: itself, or the first part of it that is not a real folder. For
 * "a/b/c", where "a" is a link, that is "a". */
const char *folder_entry(Arena *arena, const char *folder, const char *path);

/* Makes the folder if need be. It may be a link, but links inside it are replaced, never followed. After a
 * failure it is as it was. */
bool folder_change(const char *folder, const FolderChanges *changes, ShoalError *error);

/* Finishes or undoes the change that this temporary folder was made for, and removes it. */
void folder_settle(const char *work);

#endif
