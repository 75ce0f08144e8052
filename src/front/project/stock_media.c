/* Finds the media that a downloaded project names. Its paths are not trusted: a file counts only if it is
 * a regular file that lies inside the media folder once every link and ".." has been resolved. */
#include "front/project/readers.h"

#include "media/ffmpeg.h"
#include "os/confine.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char *confined(Project *project, const char *root, const char *name)
{
    Arena *arena = &project->arena;
    if (project->options->confine_dir &&
        !confinement_allows(&(Confinement){.folder = root}, root, name + strspn(name, "/")))
        return NULL;
    char real[PATH_MAX];
    struct stat status;
    if (!realpath(arena_format(arena, "%s/%s", root, name), real) || !path_is_within(real, root) ||
        stat(real, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    return arena_strdup(arena, real);
}

/* The folder may mirror the site's paths, or hold the files side by side. */
static const char *find_file(Project *project, const char *path)
{
    char root[PATH_MAX];
    if (!project->options->media_dir || !realpath(project->options->media_dir, root))
        return NULL;
    const char *mirrored = confined(project, root, path);
    return mirrored ? mirrored : confined(project, root, path_name(path));
}

/* A video or a sound goes to ffmpeg whatever its first bytes are. */
static bool names_no_others(const Project *project, const Source *source, const char *path)
{
    return !project->options->confine_dir ||
           (source->kind == SOURCE_PICTURE ? media_check_self_contained
                                           : ffmpeg_check_self_contained)(path, &(ShoalError){0});
}

static bool find_files(Project *project, Source *source, const char *path)
{
    const char *paths[COUNT_OF(source->paths)] = {0};
    for (int face = 0; face < (source->texture == TEXTURE_CUBE ? 6 : 1); face++) {
        paths[face] = find_file(project, face ? address_cube_face(&project->arena, path, face) : path);
        if (!paths[face] || !names_no_others(project, source, paths[face]))
            return false;
    }
    memcpy((void *)source->paths, (const void *)paths, sizeof paths);
    return true;
}

/* A stranger's text must not send control codes to the terminal. */
static const char *printable_name(Arena *arena, const char *path)
{
    char *name = arena_format(arena, "%.100s", path_name(path));
    for (char *at = name; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    return name;
}

void stock_media_resolve(Project *project, Source *source, const char *id, const char *path)
{
    if (source->kind == SOURCE_WEBCAM)
        source->stands_for = "the webcam";
    if (source->kind != SOURCE_PICTURE && source->kind != SOURCE_VIDEO && source->kind != SOURCE_AUDIO)
        return;
    const StockMedium *stock = source->kind == SOURCE_PICTURE ? stock_find(id, path) : NULL;
    source->stock = stock && stock->kind == source->texture ? stock : NULL;
    if (find_files(project, source, path))
        return;
    const char *label = source->kind == SOURCE_VIDEO ? "video" : "music";
    if (source->kind == SOURCE_PICTURE) {
        label = source->stock ? source->stock->name : "picture";
        source->kind = SOURCE_STOCK;
        if (!source->stock)
            source->stock = stock_fallback(source->texture);
    }
    if (source->kind == SOURCE_VIDEO)
        source->id = path;
    const char *name = printable_name(&project->arena, path);
    source->stands_for = *name ? arena_format(&project->arena, "%s (%s)", label, name) : label;
}
