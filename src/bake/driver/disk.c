/* A bake's dealings with the disk: reading the model before, and writing the folder after. */
#include "bake/driver/driver.h"

#include "bake/driver/disk.h"
#include "base/encoding.h"
#include "os/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_MODEL_MIB = 2047, MAX_LABEL_BYTES = 1 << 20 };

/* The files that the bake has read. */
typedef struct {
    Arena *arena;
    const char *folder; /* the model's */
    LIST(const char *) paths;
} Sources;

static void note_source(Sources *sources, const char *path)
{
    for (uint32_t i = sources->paths.count; i-- > 0;)
        if (strcmp(sources->paths.items[i], path) == 0)
            return;
    list_push(sources->arena, &sources->paths, arena_strdup(sources->arena, path));
}

/* Links are followed before the check, so that a model cannot put another file's bytes in its weights. */
static bool find_external(const char *folder, const char *name, char path[FILE_MAX_PATH], ShoalError *error)
{
    char root[FILE_MAX_PATH], joined[FILE_MAX_PATH];
    snprintf(joined, sizeof joined, "%s/%s", folder, name);
    if (!realpath(folder, root) || !realpath(joined, path))
        return fail(of_kind(FILE, error), "cannot be read: %s", strerror(errno));
    return path_is_within(path, root) || fail(error, "lies outside the model's folder");
}

static bool read_external(void *user, const char *name, int64_t offset, void *bytes, size_t size,
                          ShoalError *error)
{
    char path[FILE_MAX_PATH];
    struct stat status;
    Sources *sources = user;
    if (!find_external(sources->folder, name, path, error))
        return false;
    note_source(sources, path);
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

static bool spares_sources(const char *path, const Sources *sources, ShoalError *error)
{
    return shoal_check_output(&(ShoalOutput){.path = path}, sources->paths.items, sources->paths.count,
                              error);
}

/* Nothing is lost by writing the same bytes again, whoever wrote them first. */
static bool holds_the_same(const char *path, const struct stat *status, const BakedFile *file)
{
    FileContents old = {0};
    bool is_same = S_ISREG(status->st_mode) && (size_t)status->st_size == file->size &&
                   file_read(path, file->size, &old, &(ShoalError){0}) && old.size == file->size &&
                   (!old.size || memcmp(old.bytes, file->bytes, old.size) == 0);
    free(old.bytes);
    return is_same;
}

static bool check_place(const EarlierBake *earlier, const BakedFile *file, const Sources *sources,
                        ShoalError *error)
{
    const Bake *bake = earlier->bake;
    const char *entry = folder_entry(bake->arena, earlier->folder, file->path);
    const char *path = path_join(bake->arena, earlier->folder, entry);
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    if (S_ISDIR(status.st_mode))
        return fail_to("write", path, EISDIR, error);
    if (!spares_sources(path, sources, error))
        return false;
    return bake->options->force ||
           (entry == file->path &&
            (earlier_bake_wrote(earlier, entry) || holds_the_same(path, &status, file))) ||
           fail_file(of_kind(FILE, error), path,
                     "shoal did not write this %s, which is in the way; move it, or replace it with "
                     "ShoalBakeOptions.force",
                     S_ISLNK(status.st_mode) ? "link" : "file");
}

static bool plan_changes(const Bake *bake, const char *folder, const Sources *sources, FolderChanges *changes,
                         ShoalError *error)
{
    EarlierBake earlier = earlier_bake_find(bake, folder);
    for (uint32_t i = 0; i < bake->files.count; i++) {
        const BakedFile *file = &bake->files.items[i];
        if (!check_place(&earlier, file, sources, error))
            return false;
        list_push(bake->arena, changes, (FolderChange){file->path, file->bytes, file->size, false});
    }
    FolderChanges leftovers = {0};
    earlier_bake_add_leftovers(&earlier, &leftovers);
    for (uint32_t i = 0; i < leftovers.count; i++)
        if (spares_sources(path_join(bake->arena, folder, leftovers.items[i].path), sources,
                           &(ShoalError){0}))
            list_push(bake->arena, changes, leftovers.items[i]);
    return true;
}

static bool write_folder(const Bake *bake, const char *folder, const Sources *sources, ShoalError *error)
{
    if (!*folder)
        return fail(of_kind(ARGUMENT, error), "the folder's name is empty");
    FolderChanges changes = {0};
    int claim = folder_claim(folder);
    bool ok = plan_changes(bake, folder, sources, &changes, error) && folder_change(folder, &changes, error);
    folder_release(claim);
    return ok;
}

bool bake_on_disk(BakeJob job, const char *model, const char *folder, ShoalBakeSummary *summary,
                  ShoalError *error)
{
    Arena arena = {0};
    FileContents file;
    bool ok = file_read(model, (size_t)MAX_MODEL_MIB << 20, &file, error) && read_labels(&arena, &job, error);
    job.name = arena_string(&arena, path_name(model), (size_t)(path_extension(model) - path_name(model)));
    Sources sources = {.arena = &arena, .folder = path_folder(&arena, model)};
    note_source(&sources, model);
    if (job.labels)
        note_source(&sources, job.options->detect.labels);
    for (uint32_t i = 0; i < job.options->sample_count; i++) {
        const char *sample = job.options->samples[i];
        note_source(&sources, file_exists(sample) || !strchr(sample, '=') ? sample : strchr(sample, '=') + 1);
    }
    job.model = (OnnxFile){file.bytes, file.size, read_external, &sources};
    const Bake *bake = ok ? bake_in_memory(&arena, &job, error) : NULL;
    ok = bake && write_folder(bake, folder, &sources, error);
    if (!ok && !*error->file)
        snprintf(error->file, sizeof error->file, "%s", model);
    if (ok && summary)
        *summary = bake->summary;
    free(file.bytes);
    arena_free(&arena);
    return ok;
}
