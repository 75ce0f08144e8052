/* The one rule that keeps an output off the files that it is made from.
 *
 * Files are compared by device and inode, which every spelling of a path and every link to a file share. */
#include "base/attempt.h"
#include "media/picture.h"
#include "media/writer.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    dev_t device;
    ino_t inode;
    const char *path;
    bool is_frame; /* of a sequence */
} KnownFile;

typedef LIST(KnownFile) KnownFiles;

/* A pipe or a device loses nothing by being written. */
static bool add_file(Arena *arena, KnownFiles *files, const char *path, bool is_frame)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    if (S_ISREG(status.st_mode))
        list_push(arena, files, (KnownFile){status.st_dev, status.st_ino, path, is_frame});
    return true;
}

/* The folder is listed, since a sequence may have billions of frames of which few exist. */
static void add_frames(Arena *arena, KnownFiles *files, const char *pattern, uint32_t first, uint32_t count)
{
    const char *folder = path_folder(arena, pattern);
    DIR *listing = opendir(folder);
    uint32_t frame;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (pattern_find_number(path_name(pattern), entry->d_name, &frame) && frame >= first &&
            (!count || frame - first < count))
            add_file(arena, files, path_join(arena, folder, entry->d_name), true);
    if (listing)
        closedir(listing);
}

static int compare_inodes(const void *left, const void *right)
{
    const KnownFile *a = left, *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

/* Filtering a picture in place is what the user asked for: it is read whole before it is replaced. One
 * frame of a sequence would be lost to the result of another. */
static bool is_edit_in_place(const ShoalOutput *output, const KnownFile *source)
{
    MediaKind kind;
    return output->format && output->format->kind == SHOAL_OUTPUT_PICTURE && !source->is_frame &&
           media_identify(source->path, &kind, &(ShoalError){0}) && kind == MEDIA_PICTURE;
}

static bool check(Arena *arena, const ShoalOutput *output, const char *const *sources, size_t source_count,
                  ShoalError *error)
{
    KnownFiles read = {0}, written = {0};
    if (output->format && output->format->kind == SHOAL_OUTPUT_SEQUENCE &&
        pattern_count_fields(output->path) == 1)
        add_frames(arena, &written, output->path, output->first_frame, output->frame_count);
    else
        add_file(arena, &written, output->path, false);
    for (size_t i = 0; written.count && i < source_count; i++)
        if (!add_file(arena, &read, sources[i], false) && pattern_count_fields(sources[i]) == 1)
            add_frames(arena, &read, sources[i], 0, 0);
    if (read.count)
        qsort(read.items, read.count, sizeof *read.items, compare_inodes);

    bool ok = true;
    for (uint32_t i = 0; ok && read.count && i < written.count; i++) {
        const KnownFile *file = &written.items[i];
        const KnownFile *source = bsearch(file, read.items, read.count, sizeof *file, compare_inodes);
        ok = !source || is_edit_in_place(output, source) ||
             fail(of_kind(ARGUMENT, error), "writing to '%s' would replace the input %s", file->path,
                  source->path);
    }
    return ok;
}

bool shoal_check_output(const ShoalOutput *output, const char *const *sources, size_t source_count,
                        ShoalError *error)
{
    Arena arena = {0};
    bool ok = CHECK_RESERVED(output, error) &&
              SHELTER(NULL, error, check(&arena, output, sources, source_count, error));
    arena_free(&arena);
    return ok;
}
