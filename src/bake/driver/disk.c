/* A bake's dealings with the disk: reading the model before, and writing the folder after. */
#include "bake/driver/driver.h"

#include "base/encoding.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_MODEL_MIB = 2047, MAX_LABEL_BYTES = 1 << 20 };

/* Links are followed before the check, so that a model cannot put another file's bytes in its weights. */
static bool find_external(const char *folder, const char *name, char path[FILE_MAX_PATH], ShoalError *error)
{
    char root[FILE_MAX_PATH], joined[FILE_MAX_PATH];
    snprintf(joined, sizeof joined, "%s/%s", folder, name);
    if (!realpath(folder, root) || !realpath(joined, path))
        return fail(of_kind(FILE, error), "cannot be read: %s", strerror(errno));
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    return (strncmp(path, root, length) == 0 && path[length] == '/') ||
           fail(error, "lies outside the model's folder");
}

static bool read_external(const char *folder, const char *name, int64_t offset, void *bytes, size_t size,
                          ShoalError *error)
{
    char path[FILE_MAX_PATH];
    struct stat status;
    if (!find_external(folder, name, path, error))
        return false;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return fail(of_kind(FILE, error), "is not a file");
    if (offset < 0 || offset > status.st_size - (int64_t)size)
        return fail(error, "is truncated");
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (descriptor >= 0 && lseek(descriptor, offset, SEEK_SET) >= 0 &&
               descriptor_read(descriptor, bytes, size) == size) ||
              fail(of_kind(FILE, error), "cannot be read: %s", strerror(errno));
    descriptor_close(descriptor);
    return ok;
}

static bool read_labels(Arena *arena, BakeJob *job, ShoalError *error)
{
    const ShoalDetectOptions *detect = &job->options->detect;
    if (!detect->kind || !detect->labels)
        return true;
    size_t size;
    const char *bytes = file_read_into(arena, detect->labels, MAX_LABEL_BYTES, &size, error);
    job->labels = bytes ? encoding_to_utf8(arena, bytes, size, NULL) : NULL;
    return bytes &&
           (!strstr(job->labels, ENCODING_LOST) || fail_file(error, detect->labels, ENCODING_ADVICE));
}

static bool make_folder(Arena *arena, const char *path, ShoalError *error)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) ||
               fail_file(of_kind(FILE, error), path, "this is a file, where a folder is needed");
    const char *parent = path_folder(arena, path);
    if (errno == ENOENT && strcmp(parent, path) != 0 && !make_folder(arena, parent, error))
        return false;
    return mkdir(path, S_IRWXU | S_IRWXG | S_IRWXO) == 0 || errno == EEXIST ||
           fail_to("make the folder", path, errno, error);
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

/* The files take their names, in order, only once all are whole. */
static bool replace_files(const Bake *bake, const char *folder, ShoalError *error)
{
    OutputFile *outputs = arena_array(bake->arena, OutputFile, bake->files.count);
    bool ok = true;
    for (uint32_t i = 0; ok && i < bake->files.count; i++) {
        const BakedFile *file = &bake->files.items[i];
        const char *path = path_join(bake->arena, folder, file->path);
        ok = make_folder(bake->arena, path_folder(bake->arena, path), error) &&
             output_open(&outputs[i], path, error) &&
             output_write(&outputs[i], file->bytes, file->size, error) && output_close(&outputs[i], error);
    }
    for (uint32_t i = 0; i < bake->files.count; i++) {
        ok = ok && output_commit(&outputs[i], error);
        output_discard(&outputs[i]);
    }
    return ok;
}

static bool write_folder(const Bake *bake, const char *folder, ShoalError *error)
{
    size_t old_shaders = count_old_shaders(bake, folder);
    if (!make_folder(bake->arena, folder, error) || !replace_files(bake, folder, error))
        return false;
    /* Their names are made here, so that a damaged manifest cannot point at other files. */
    for (size_t i = 0; i < old_shaders; i++) {
        const char *file = arena_format(bake->arena, SHADER_PATH_FORMAT, i);
        if (!has_file(bake, file))
            unlink(path_join(bake->arena, folder, file));
    }
    return true;
}

bool bake_on_disk(BakeJob job, const char *model, const char *folder, ShoalBakeSummary *summary,
                  ShoalError *error)
{
    Arena arena = {0};
    FileContents file;
    bool ok = file_read(model, (size_t)MAX_MODEL_MIB << 20, &file, error) && read_labels(&arena, &job, error);
    job.name = arena_string(&arena, path_name(model), (size_t)(path_extension(model) - path_name(model)));
    job.model = (OnnxFile){file.bytes, file.size, read_external, path_folder(&arena, model)};
    const Bake *bake = ok ? bake_in_memory(&arena, &job, error) : NULL;
    ok = bake && write_folder(bake, folder, error);
    if (!ok && !*error->file)
        snprintf(error->file, sizeof error->file, "%s", model);
    if (ok && summary)
        *summary = bake->summary;
    free(file.bytes);
    arena_free(&arena);
    return ok;
}
