/* A temporary is named .shoal-PID-NUMBER.tmp, and its process holds a lock on it. It is stale only when both
 * say so: a process in another container or on another computer shows only by its lock, and one of the first
 * release only by its number. */
#include "os/temporary.h"

#include "base/prefix.h"
#include "os/folder.h"
#include "os/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX ".shoal-"

enum { SMALL_FOLDER_BYTES = 16384, REUSED_NUMBER_SECONDS = 24 * 3600 };

/* It covers a byte far past the end, since on some network disks a lock would keep ffmpeg from writing. */
static struct flock in_use_lock(short type)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)1 << 62, .l_len = 1};
}

/* Not mkstemp or mkdtemp, whose modes would ignore the umask and the folder's default permissions. */
static int create(const char *path, bool is_folder)
{
    if (!is_folder)
        return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return mkdir(path, 0777) == 0 ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

int temporary_create(char path[FILE_MAX_PATH], const char *target, bool is_folder)
{
    unsigned number = 0; /* made from the name, so that many unfinished files seldom compete for one */
    for (const char *at = path_name(target); *at; at++)
        number = 31 * number + (uint8_t)*at;
    for (unsigned attempt = 0; attempt < 1000; attempt++) {
        snprintf(path, FILE_MAX_PATH, "%.*s" PREFIX "%d-%x.tmp", (int)(path_name(target) - target), target,
                 (int)getpid(), number + attempt);
        int descriptor = create(path, is_folder);
        struct flock lock = in_use_lock(F_RDLCK);
        if (descriptor >= 0)
            fcntl(descriptor, F_OFD_SETLK, &lock);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
    return -1;
}

void temporary_take_permissions(int descriptor, const struct stat *replaced)
{
    /* Only a privileged user can give a file away; anyone else keeps the group, if allowed. */
    bool kept_group = fchown(descriptor, replaced->st_uid, replaced->st_gid) == 0 ||
                      fchown(descriptor, (uid_t)-1, replaced->st_gid) == 0;
    fchmod(descriptor, replaced->st_mode & (kept_group ? 0777 : 0707));
}

/* 0 for a name that temporary_create did not make. */
static pid_t maker_of(const char *name)
{
    if (!starts_with(name, PREFIX))
        return 0;
    char *rest;
    long process = strtol(name + strlen(PREFIX), &rest, 10);
    size_t digits = *rest == '-' ? strspn(rest + 1, "0123456789abcdef") : 0;
    bool is_ours = digits && strcmp(rest + 1 + digits, ".tmp") == 0 && process > 0 && process <= INT32_MAX;
    return is_ours ? (pid_t)process : 0;
}

static bool is_stale(const char *path, pid_t maker, const struct stat *status)
{
    int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct flock lock = in_use_lock(F_WRLCK);
    bool has_locks = fcntl(descriptor, F_OFD_GETLK, &lock) == 0;
    /* A folder was locked before anything went in, so whoever has its number now is a stranger. */
    bool was_locked = has_locks && S_ISDIR(status->st_mode) && faccessat(descriptor, "new", F_OK, 0) == 0;
    close(descriptor);
    if (has_locks && lock.l_type != F_UNLCK)
        return false;
    return was_locked || (kill(maker, 0) != 0 && errno == ESRCH) ||
           time(NULL) - status->st_mtime > REUSED_NUMBER_SECONDS;
}

void temporary_sweep(const char *folder)
{
    Arena arena = {0};
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        pid_t maker = maker_of(entry->d_name);
        const char *path = maker ? path_join(&arena, folder, entry->d_name) : NULL;
        struct stat status;
        if (!path || lstat(path, &status) != 0)
            continue;
        if (S_ISREG(status.st_mode) && is_stale(path, maker, &status))
            unlink(path);
        else if (S_ISDIR(status.st_mode) && is_stale(path, maker, &status))
            folder_settle(path);
    }
    if (listing)
        closedir(listing);
    arena_free(&arena);
}

void temporary_sweep_in_passing(const char *folder)
{
    struct stat status;
    uint64_t chance = (uint64_t)(system_seconds() * 1e6);
    if (stat(folder, &status) == 0 && chance % ((uint64_t)status.st_size / SMALL_FOLDER_BYTES + 1) == 0)
        temporary_sweep(folder);
}
