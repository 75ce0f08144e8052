/* Puts a host's files in their folder. They are first written to a hidden folder inside it, and take their
 * names, in order, only once all are whole. */
#include "bake/bake.h"

#include "os/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void bake_add_file(Bake *bake, const char *path, const void *bytes, size_t size)
{
    list_push(bake->arena, &bake->files, (BakedFile){path, bytes, size});
}

static bool make_folder(Arena *arena, const char *path, ShoalError *error)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) || fail_file(error, path, "this is a file, where a folder is needed");
    const char *parent = path_folder(arena, path);
    if (errno == ENOENT && strcmp(parent, path) != 0 && !make_folder(arena, parent, error))
        return false;
    return mkdir(path, S_IRWXU | S_IRWXG | S_IRWXO) == 0 || errno == EEXIST ||
           fail_file(error, path, "cannot make the folder: %s", strerror(errno));
}

static const char *draft_path(const Bake *bake, const char *drafts, uint32_t index)
{
    return arena_format(bake->arena, "%s/%u", drafts, index);
}

static bool write_draft(const Bake *bake, const char *folder, const char *drafts, uint32_t index,
                        ShoalError *error)
{
    const BakedFile *file = &bake->files.items[index];
    const char *path = path_join(bake->arena, folder, file->path);
    if (!make_folder(bake->arena, path_folder(bake->arena, path), error) || !output_check(path, error))
        return false;
    FILE *stream = fopen(draft_path(bake, drafts, index), "wbe");
    bool is_written = stream && (!file->size || fwrite(file->bytes, file->size, 1, stream) == 1);
    return ((!stream || fclose(stream) == 0) && is_written) ||
           fail_file(error, path, "cannot write: %s", strerror(errno));
}

static bool has_file(const Bake *bake, const char *path)
{
    for (uint32_t i = 0; i < bake->files.count; i++)
        if (strcmp(bake->files.items[i].path, path) == 0)
            return true;
    return false;
}

/* How many shaders are listed by the manifest that this bake replaces. */
static size_t count_old_shaders(const Bake *bake, const char *folder)
{
    if (!has_file(bake, MANIFEST_NAME))
        return 0;
    json_t *manifest = json_load_file(path_join(bake->arena, folder, MANIFEST_NAME), 0, NULL);
    const char *format = json_string_value(json_object_get(manifest, "format"));
    bool is_ours = format && strcmp(format, MANIFEST_FORMAT) == 0;
    size_t count = is_ours ? json_array_size(json_object_get(manifest, "shaders")) : 0;
    json_decref(manifest);
    return count;
}

/* Their names are made here, so that a damaged manifest cannot point at other files. */
static void remove_old_shaders(const Bake *bake, const char *folder, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *file = arena_format(bake->arena, SHADER_PATH_FORMAT, i);
        if (!has_file(bake, file))
            unlink(path_join(bake->arena, folder, file));
    }
}

bool bake_write_files(const Bake *bake, const char *folder, ShoalError *error)
{
    char *drafts = path_join(bake->arena, folder, ".baking-XXXXXX");
    if (!make_folder(bake->arena, folder, error))
        return false;
    if (!mkdtemp(drafts))
        return fail_file(error, folder, "cannot write in the folder: %s", strerror(errno));
    size_t old_shaders = count_old_shaders(bake, folder);
    bool ok = true;
    for (uint32_t i = 0; ok && i < bake->files.count; i++)
        ok = write_draft(bake, folder, drafts, i, error);
    for (uint32_t i = 0; i < bake->files.count; i++) {
        const char *path = path_join(bake->arena, folder, bake->files.items[i].path);
        ok = ok && (rename(draft_path(bake, drafts, i), path) == 0 ||
                    fail_file(error, path, "cannot write: %s", strerror(errno)));
        if (!ok)
            unlink(draft_path(bake, drafts, i));
    }
    rmdir(drafts);
    if (ok)
        remove_old_shaders(bake, folder, old_shaders);
    return ok;
}
