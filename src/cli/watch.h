/* Noticing that files were saved. Names are polled, rather than open files watched, so it also works with
 * editors that save by renaming, and on network and container mounts. */
#ifndef SHOAL_CLI_WATCH_H
#define SHOAL_CLI_WATCH_H

#include <stdbool.h>
#include <stddef.h>

typedef struct WatchedFile WatchedFile;

/* A zeroed Watch is empty. */
typedef struct {
    WatchedFile *files;
    size_t count;
    bool unsettled; /* a change has been seen, and not yet reported */
    int polls_waited;
} Watch;

/* A file that is watched already keeps what is known of it, so a save during compilation is not missed. */
void watch_add(Watch *watch, const char *path);
void watch_add_folder_of(Watch *watch, const char *path);

/* Pruning drops the files that have not been added again since the renewal. */
void watch_renew(Watch *watch);
void watch_prune(Watch *watch);

/* True once for each save, when the files have stopped changing. Call it about twenty times a second. */
bool watch_poll(Watch *watch);

void watch_free(Watch *watch);

#endif
