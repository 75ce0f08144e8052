/* One rename can swap one name, and a baked folder has hundreds. Swapping the whole folder would do, but it
 * may hold the user's own files, be a shell's current folder, or be mounted somewhere. So it stays, and for a
 * moment all the names that change are led through one link, which a single rename can turn.
 *
 * A temporary folder, WORK, is made inside it. For a file `a`, the steps are:
 *
 *   1. stage    WORK/new/a is written.
 *   2. hold     WORK/old/a becomes a second name of `a`, and `a` a link to WORK/now/a. WORK/now is a link to
 *               `old`, so a reader sees no change.
 *   3. turn     WORK/now becomes a link to `new`. Every file changes at once.
 *   4. settle   WORK/now/a is renamed to `a`, over the link, which again changes nothing for a reader.
 *
 * A file that one side lacks is meanwhile a link to nothing. Settling works from whatever state it finds, so
 * it also undoes a failure, and lets a later run tidy up after a kill.
 *
 * A change of one name, such as a whole new folder, is just a rename. So is each name on a disk that has no
 * links, such as FAT, and only there can a kill leave a mixture. */
#include "os/folder.h"

#include "os/system.h"
#include "os/temporary.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* The wait has an end because the holder may be our own parent, as under the flock program. */
enum { CLAIM_TRIES = 500, OPEN_FOLDERS = 16 };
static const double claim_pause_seconds = 0.01;

typedef struct {
    Arena arena;
    const char *folder, *work;
    FolderChanges entries; /* the names that change; their bytes are unused */
} Swap;

static bool is_real_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static char *in_folder(Swap *swap, const char *path)
{
    return path_join(&swap->arena, swap->folder, path);
}

static char *in_work(Swap *swap, const char *side, const char *path)
{
    return arena_format(&swap->arena, "%s/%s%s%s", swap->work, side, *path ? "/" : "", path);
}

/* Sets errno on failure, as do the other functions here that have no `error`. */
static bool make_folders(Arena *arena, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0) {
        errno = ENOTDIR;
        return S_ISDIR(status.st_mode);
    }
    const char *parent = path_folder(arena, path);
    return errno == ENOENT && strcmp(parent, path) != 0 && make_folders(arena, parent) &&
           (mkdir(path, 0777) == 0 || errno == EEXIST);
}

static bool place_link(Swap *swap, const char *text, const char *path)
{
    const char *fresh = in_work(swap, "link", "");
    return symlink(text, fresh) == 0 && file_move(fresh, path);
}

static bool link_reads(const char *path, const char *text)
{
    char found[FILE_MAX_PATH];
    return readlink(path, found, sizeof found) == (ssize_t)strlen(text) &&
           memcmp(found, text, strlen(text)) == 0;
}

/* It is relative, so that the folder can be moved or copied. */
static const char *holding_link(Swap *swap, const char *path)
{
    const char *text = arena_format(&swap->arena, "%s/now/%s", path_name(swap->work), path);
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        text = arena_format(&swap->arena, "../%s", text);
    return text;
}

/* Settling */

/* Ends the hold on every name under `path` that this side has: with the side's file, or else with none. */
static bool release_side(Swap *swap, const char *side, const char *path, bool is_kept)
{
    if (!is_real_folder(in_work(swap, side, path)))
        return true;
    DIR *listing = opendir(in_work(swap, side, path));
    bool ok = listing;
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        const char *name = path_join(&swap->arena, path, entry->d_name), *place = in_folder(swap, name);
        if (link_reads(place, holding_link(swap, name)))
            ok = is_kept ? file_move(in_work(swap, side, name), place) : unlink(place) == 0;
        else if (is_real_folder(place))
            ok = release_side(swap, side, name, is_kept);
    }
    if (listing)
        closedir(listing);
    return ok;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void folder_settle(const char *work)
{
    Swap swap = {.work = work};
    swap.folder = path_folder(&swap.arena, work);
    bool is_turned = link_reads(in_work(&swap, "now", ""), "new");
    if (release_side(&swap, is_turned ? "new" : "old", "", true) &&
        release_side(&swap, is_turned ? "old" : "new", "", false))
        nftw(work, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    arena_free(&swap.arena);
}

/* Changing */

const char *folder_entry(Arena *arena, const char *folder, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        const char *part = arena_string(arena, path, (size_t)(slash - path));
        if (!is_real_folder(path_join(arena, folder, part)))
            return part;
    }
    return path;
}

static bool stage(Swap *swap, const FolderChange *change, bool has_own_entry)
{
    const char *path = in_work(swap, "new", change->path), *place = in_folder(swap, change->path);
    struct stat status;
    bool replaces = has_own_entry && lstat(place, &status) == 0 && S_ISREG(status.st_mode);
    /* Renaming would get round a read-only file's protection. */
    if ((replaces && access(place, W_OK) != 0) ||
        !make_folders(&swap->arena, path_folder(&swap->arena, path)))
        return false;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return false;
    if (replaces)
        temporary_take_permissions(descriptor, &status);
    bool ok = descriptor_write(descriptor, change->bytes, change->size);
    return close(descriptor) == 0 && ok;
}

static bool has_entry(const Swap *swap, const char *path)
{
    for (uint32_t i = swap->entries.count; i-- > 0;)
        if (strcmp(swap->entries.items[i].path, path) == 0)
            return true;
    return false;
}

static bool stage_all(Swap *swap, const char *prefix, const FolderChanges *changes, ShoalError *error)
{
    for (uint32_t i = 0; i < changes->count; i++) {
        FolderChange change = changes->items[i];
        change.path = path_join(&swap->arena, prefix, change.path);
        const char *entry = folder_entry(&swap->arena, swap->folder, change.path);
        bool has_own_entry = entry == change.path;
        if (change.is_removed && !has_own_entry)
            continue;
        if (!change.is_removed && !stage(swap, &change, has_own_entry))
            return fail_to("write", in_folder(swap, change.path), errno, error);
        if (!has_entry(swap, entry))
            list_push(&swap->arena, &swap->entries, (FolderChange){entry, .is_removed = change.is_removed});
    }
    return true;
}

static bool hold(Swap *swap, const char *path)
{
    const char *old = in_work(swap, "old", path), *place = in_folder(swap, path);
    return make_folders(&swap->arena, path_folder(&swap->arena, old)) &&
           (link(place, old) == 0 || errno == ENOENT) && place_link(swap, holding_link(swap, path), place);
}

static bool move_each(Swap *swap)
{
    bool ok = true;
    for (uint32_t i = 0; ok && i < swap->entries.count; i++) {
        const char *path = swap->entries.items[i].path;
        ok = swap->entries.items[i].is_removed ? unlink(in_folder(swap, path)) == 0
                                               : file_move(in_work(swap, "new", path), in_folder(swap, path));
    }
    return ok;
}

static bool put_in_place(Swap *swap)
{
    if (swap->entries.count == 1)
        return move_each(swap);
    /* The second call only tries whether the disk has hard links too. */
    const char *now = in_work(swap, "now", "");
    if (symlink("old", now) != 0 || link(now, in_work(swap, "trial", "")) != 0)
        return (errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS) && move_each(swap);
    for (uint32_t i = 0; i < swap->entries.count; i++)
        if (!hold(swap, swap->entries.items[i].path))
            return false;
    return place_link(swap, "new", now);
}

static void remove_emptied_folders(Swap *swap)
{
    for (uint32_t i = 0; i < swap->entries.count; i++)
        for (const char *path = swap->entries.items[i].path;
             swap->entries.items[i].is_removed && strchr(path, '/');) {
            path = path_folder(&swap->arena, path);
            rmdir(in_folder(swap, path));
        }
}

/* Chooses the folder to work in: the one named or, when that is missing, its parent. Returns the way from the
 * one to the other. */
static const char *choose_folder(Swap *swap, const char *folder)
{
    char *path = arena_alloc(&swap->arena, FILE_MAX_PATH);
    snprintf(path, FILE_MAX_PATH, "%s", folder);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/';)
        path[--end] = 0;
    struct stat status;
    bool is_there = stat(path, &status) == 0 || !path_follow_links(path);
    const char *name = path_name(path);
    if (is_there || !*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0) {
        swap->folder = path;
        return "";
    }
    swap->folder = path_folder(&swap->arena, path);
    return name;
}

bool folder_change(const char *folder, const FolderChanges *changes, ShoalError *error)
{
    Swap swap = {0};
    char work[FILE_MAX_PATH];
    const char *prefix = choose_folder(&swap, folder);
    int in_use = -1;
    if (make_folders(&swap.arena, swap.folder))
        in_use = temporary_create(work, in_folder(&swap, "work"), true);
    if (in_use < 0 && errno == ENOTDIR)
        fail_file(of_kind(FILE, error), swap.folder, "this is a file, where a folder is needed");
    else if (in_use < 0)
        fail_to(*prefix ? "make the folder" : "write", folder, errno, error);
    swap.work = work;
    bool ok = in_use >= 0 && stage_all(&swap, prefix, changes, error) &&
              (put_in_place(&swap) || fail_to("write", folder, errno, error));
    if (in_use >= 0)
        folder_settle(work);
    if (ok)
        remove_emptied_folders(&swap);
    descriptor_close(in_use);
    arena_free(&swap.arena);
    return ok;
}

int folder_claim(const char *folder)
{
    int claim = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int i = 0; i < CLAIM_TRIES && flock(claim, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; i++)
        system_sleep(claim_pause_seconds);
    Swap swap = {0};
    bool is_missing = *choose_folder(&swap, folder);
    temporary_sweep(swap.folder);
    if (!is_missing)
        temporary_sweep(in_folder(&swap, "..")); /* where it was first made */
    arena_free(&swap.arena);
    return claim;
}

void folder_release(int claim)
{
    flock(claim, LOCK_UN); /* closing would not do, if the process has forked */
    descriptor_close(claim);
}
