/* Writing a file under a temporary name, and then renaming it. */
#include "os/file.h"

#include "base/prefix.h"
#include "os/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The descriptor that a name such as /dev/stdout stands for, or -1. Opening such a name afresh would lose
 * the position and the append mode that the shell set up. */
static int named_descriptor(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (starts_with(path, folders[i])) {
            char *end;
            long number = strtol(path + strlen(folders[i]), &end, 10);
            return !*end && end[-1] != '/' && number < INT32_MAX ? (int)number : -1;
        }
    return strcmp(path, "/dev/stdout") == 0 ? STDOUT_FILENO : -1;
}

bool path_follow_links(char path[FILE_MAX_PATH])
{
    for (int depth = 0; depth < 40; depth++) {
        char link[FILE_MAX_PATH];
        ssize_t length = named_descriptor(path) >= 0 ? -1 : readlink(path, link, sizeof link - 1);
        if (length <= 0)
            return true;
        size_t kept = link[0] == '/' ? 0 : (size_t)(path_name(path) - path);
        if (kept + (size_t)length >= FILE_MAX_PATH)
            return false;
        memcpy(path + kept, link, (size_t)length);
        path[kept + (size_t)length] = 0;
    }
    return false;
}

bool file_move(const char *from, const char *to)
{
    return rename(from, to) == 0 ||
           (errno == ENOTDIR && (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) == 0 ||
                                 (unlink(to) == 0 && rename(from, to) == 0)));
}

typedef void Sweep(const char *folder);

static bool prepare_folder(const OutputFile *file, Sweep *sweep, ShoalError *error)
{
    char folder[FILE_MAX_PATH];
    int length = (int)(path_name(file->target) - file->target);
    snprintf(folder, sizeof folder, "%.*s", length ? length : 1, length ? file->target : ".");
    if (access(folder, W_OK | X_OK) == 0) {
        sweep(folder);
        return true;
    }
    if (errno == ENOENT)
        return fail_file(of_kind(FILE, error), file->path, "cannot write: the folder %s does not exist",
                         folder);
    return fail_to("write", file->path, errno, error);
}

/* Fills in the names. `status` describes the target, and has mode 0 when there is none. */
static bool examine(OutputFile *file, const char *path, struct stat *status, Sweep *sweep, ShoalError *error)
{
    file->open = false;
    file->temporary[0] = 0;
    *status = (struct stat){0};
    if (!path[0])
        return fail(of_kind(ARGUMENT, error), "the output file's name is empty");
    if (strlen(path) >= FILE_MAX_PATH)
        return fail_to("write", path, ENAMETOOLONG, error);
    snprintf(file->path, sizeof file->path, "%s", path);
    snprintf(file->target, sizeof file->target, "%s", path);
    if (!path_follow_links(file->target))
        return fail_to("write", path, ELOOP, error);
    if (named_descriptor(file->target) >= 0)
        return true;
    if (stat(file->target, status) != 0)
        return errno == ENOENT ? prepare_folder(file, sweep, error) : fail_to("write", path, errno, error);
    if (S_ISDIR(status->st_mode))
        return fail_to("write", path, EISDIR, error);
    /* Renaming would get round a read-only file's protection. */
    if (access(file->target, W_OK) != 0)
        return fail_to("write", path, errno, error);
    return !S_ISREG(status->st_mode) || prepare_folder(file, sweep, error);
}

bool output_check(const char *path, ShoalError *error)
{
    OutputFile file;
    struct stat status;
    return examine(&file, path, &status, temporary_sweep, error);
}

bool output_open(OutputFile *file, const char *path, ShoalError *error)
{
    struct stat status;
    if (!examine(file, path, &status, temporary_sweep_in_passing, error))
        return false;
    if (named_descriptor(file->target) >= 0)
        file->descriptor = fcntl(named_descriptor(file->target), F_DUPFD_CLOEXEC, 3);
    else if (status.st_mode && !S_ISREG(status.st_mode))
        file->descriptor = open(file->target, O_WRONLY | O_CLOEXEC);
    else
        file->descriptor = temporary_create(file->temporary, file->target, false);
    if (file->descriptor < 0) {
        file->temporary[0] = 0;
        return fail_to("write", path, errno, error);
    }
    file->open = true;
    if (S_ISREG(status.st_mode))
        temporary_take_permissions(file->descriptor, &status);
    return true;
}

bool output_open_private(OutputFile *file, const char *path)
{
    snprintf(file->path, sizeof file->path, "%s", path);
    snprintf(file->target, sizeof file->target, "%s", path);
    file->open = snprintf(file->temporary, sizeof file->temporary, "%s.XXXXXX", path) < FILE_MAX_PATH &&
                 (file->descriptor = mkostemp(file->temporary, O_CLOEXEC)) >= 0;
    if (!file->open)
        file->temporary[0] = 0;
    return file->open;
}

bool output_write(OutputFile *file, const void *bytes, size_t size, ShoalError *error)
{
    return descriptor_write(file->descriptor, bytes, size) || fail_to("write", file->path, errno, error);
}

bool output_close(OutputFile *file, ShoalError *error)
{
    bool was_open = file->open;
    file->open = false;
    return !was_open || close(file->descriptor) == 0 || fail_to("write", file->path, errno, error);
}

bool output_commit(OutputFile *file, ShoalError *error)
{
    /* Closing reports a failed write, but the file must stay marked as in use until it has its name. */
    int in_use = file->open ? fcntl(file->descriptor, F_DUPFD_CLOEXEC, 3) : -1;
    bool ok =
        output_close(file, error) && (!file->temporary[0] || rename(file->temporary, file->target) == 0 ||
                                      fail_to("write", file->path, errno, error));
    if (ok)
        file->temporary[0] = 0;
    output_discard(file);
    descriptor_close(in_use);
    return ok;
}

void output_discard(OutputFile *file)
{
    if (file->open)
        close(file->descriptor);
    if (file->temporary[0])
        unlink(file->temporary);
    file->open = false;
    file->temporary[0] = 0;
}

bool file_write(const char *path, const void *bytes, size_t size, ShoalError *error)
{
    OutputFile file;
    if (!output_open(&file, path, error))
        return false;
    if (output_write(&file, bytes, size, error))
        return output_commit(&file, error);
    output_discard(&file);
    return false;
}
