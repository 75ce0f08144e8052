#include "watch.h"

#include <libgen.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* How long to wait for a file that has vanished or been emptied, as happens in the middle of a save. */
enum { PATIENCE_POLLS = 10 };

/* All zero for a missing file. */
typedef struct {
    int64_t inode, size, seconds, nanoseconds;
} Stamp;

struct WatchedFile {
    char *path;
    Stamp stamp;
    bool wanted;
};

static Stamp stamp_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return (Stamp){0};
    return (Stamp){(int64_t)status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

void watch_add(Watch *watch, const char *path)
{
    for (size_t i = 0; i < watch->count; i++)
        if (strcmp(watch->files[i].path, path) == 0) {
            watch->files[i].wanted = true;
            return;
        }
    WatchedFile *grown = realloc(watch->files, (watch->count + 1) * sizeof *grown);
    if (!grown)
        return;
    watch->files = grown;
    grown[watch->count] = (WatchedFile){strdup(path), stamp_of(path), true};
    watch->count += grown[watch->count].path != NULL;
}

void watch_add_folder_of(Watch *watch, const char *path)
{
    char *copy = strdup(path);
    if (copy)
        watch_add(watch, dirname(copy));
    free(copy);
}

void watch_renew(Watch *watch)
{
    for (size_t i = 0; i < watch->count; i++)
        watch->files[i].wanted = false;
}

void watch_prune(Watch *watch)
{
    size_t kept = 0;
    for (size_t i = 0; i < watch->count; i++) {
        if (watch->files[i].wanted)
            watch->files[kept++] = watch->files[i];
        else
            free(watch->files[i].path);
    }
    watch->count = kept;
}

bool watch_poll(Watch *watch)
{
    bool changing = false, incomplete = false;
    for (WatchedFile *file = watch->files; file < watch->files + watch->count; file++) {
        Stamp stamp = stamp_of(file->path);
        changing |= memcmp(&stamp, &file->stamp, sizeof stamp) != 0;
        incomplete |= stamp.size == 0;
        file->stamp = stamp;
    }
    watch->unsettled |= changing;
    if (!watch->unsettled || ((changing || incomplete) && watch->polls_waited++ < PATIENCE_POLLS))
        return false;
    watch->unsettled = false;
    watch->polls_waited = 0;
    return true;
}

void watch_free(Watch *watch)
{
    for (size_t i = 0; i < watch->count; i++)
        free(watch->files[i].path);
    free(watch->files);
    *watch = (Watch){0};
}
