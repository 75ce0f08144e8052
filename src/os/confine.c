/* Asking the system where a path ends would tell too much: "../secret/../project/a.glsl" ends inside only if
 * the folder "secret" exists. So the path is walked a part at a time, with links replaced by their text, and
 * is refused at the first step that neither lies in an allowed folder nor leads straight down to one. Nothing
 * else outside is ever looked at. */
#include "os/confine.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

/* Real paths have no links and no slash at the end, so that of the top folder is empty. */
typedef struct {
    const char *given, *real;
} Root;

typedef struct {
    Arena arena;
    LIST(Root) roots;
} Walk;

static const char *real_path(Arena *arena, const char *path)
{
    char real[FILE_MAX_PATH];
    return realpath(*path ? path : ".", real) ? arena_strdup(arena, real[1] ? real : "") : NULL;
}

static void add_root(Walk *walk, const char *folder)
{
    char *given = arena_strdup(&walk->arena, folder);
    for (size_t end = strlen(given); end && given[end - 1] == '/';)
        given[--end] = 0;
    Root root = {given, real_path(&walk->arena, folder)};
    if (root.real)
        list_push(&walk->arena, &walk->roots, root);
}

bool path_is_within(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

typedef enum { OUTSIDE, ON_THE_WAY, INSIDE } Standing;

static Standing standing_of(const Walk *walk, const char *path)
{
    Standing standing = OUTSIDE;
    for (uint32_t i = 0; i < walk->roots.count; i++) {
        if (path_is_within(path, walk->roots.items[i].real))
            return INSIDE;
        if (path_is_within(walk->roots.items[i].real, path))
            standing = ON_THE_WAY;
    }
    return standing;
}

/* Where an absolute path starts. One that begins as the user spelt a folder may use the links in that. */
static const char *start_absolute(const Walk *walk, const char **rest)
{
    for (uint32_t i = 0; i < walk->roots.count; i++) {
        const Root *root = &walk->roots.items[i];
        if (*root->given == '/' && path_is_within(*rest, root->given)) {
            *rest += strlen(root->given);
            return root->real;
        }
    }
    return "";
}

static bool stays_inside(Walk *walk, const char *from, const char *rest)
{
    const char *at = *rest == '/' ? start_absolute(walk, &rest) : real_path(&walk->arena, from);
    for (int links = 0; at && *(rest += strspn(rest, "/"));) {
        const char *part = arena_string(&walk->arena, rest, strcspn(rest, "/"));
        rest += strlen(part);
        if (strcmp(part, "..") == 0 && *at)
            at = arena_string(&walk->arena, at, (size_t)(strrchr(at, '/') - at));
        if (strcmp(part, "..") == 0 || strcmp(part, ".") == 0)
            continue;
        const char *next = arena_format(&walk->arena, "%s/%s", at, part);
        if (standing_of(walk, next) == OUTSIDE)
            return false;
        char text[FILE_MAX_PATH];
        ssize_t length = readlink(next, text, sizeof text);
        if (length < 0 && errno != EINVAL && errno != ENOENT && errno != ENOTDIR)
            return false;
        if (length < 0) {
            at = next;
            continue;
        }
        if (++links > MAX_LINKS)
            return false;
        rest = arena_format(&walk->arena, "%.*s/%s", (int)length, text, rest);
        if (*rest == '/')
            at = start_absolute(walk, &rest);
    }
    return at && standing_of(walk, at) == INSIDE;
}

bool confinement_allows(const Confinement *confinement, const char *from, const char *name)
{
    if (!confinement->folder)
        return true;
    Walk walk = {0};
    add_root(&walk, confinement->folder);
    for (size_t i = 0; i < confinement->other_count; i++)
        add_root(&walk, confinement->others[i]);
    bool is_allowed = strlen(name) < FILE_MAX_PATH && stays_inside(&walk, from, name);
    arena_free(&walk.arena);
    return is_allowed;
}

bool confinement_check(const char *folder, ShoalError *error)
{
    struct stat status;
    return !folder || (stat(folder, &status) == 0 && S_ISDIR(status.st_mode)) ||
           fail_file(of_kind(FILE, error), folder, "there is no such folder to confine the shader to");
}
