#include "os/file.h"

#include "base/error.h"
#include "base/format.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool fail_file(ShoalError *error, const char *path, const char *format, ...)
{
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    format_list(message, sizeof message, format, arguments);
    va_end(arguments);
    fail_in(error, &(SourceFile){.name = path}, 0, 0, "%s", message);
    return false;
}

size_t descriptor_read(int descriptor, void *bytes, size_t size)
{
    size_t done = 0;
    while (done < size) {
        errno = 0;
        ssize_t count = read(descriptor, (char *)bytes + done, size - done);
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            break;
    }
    return done;
}

bool descriptor_write(int descriptor, const void *bytes, size_t size)
{
    /* The signal is held back and then consumed, because its disposition belongs to the application. */
    sigset_t pipe_signal, previous;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &previous);

    size_t done = 0;
    int cause = 0;
    while (done < size && !cause) {
        ssize_t count = write(descriptor, (const char *)bytes + done, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            cause = errno;
    }
    if (cause == EPIPE)
        sigtimedwait(&pipe_signal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    errno = cause;
    return !cause;
}

static bool refuse_size(const char *path, size_t limit, ShoalError *error)
{
    bool whole = limit % (1 << 20) == 0;
    return fail_file(error, path, "the file is larger than the limit of %zu %s", whole ? limit >> 20 : limit,
                     whole ? "MiB" : "bytes");
}

static bool read_all(int descriptor, const char *path, size_t limit, FileContents *contents,
                     ShoalError *error)
{
    struct stat status;
    size_t capacity = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (capacity > limit)
        return refuse_size(path, limit, error);

    /* Asking for one byte more than expected finds the end, and leaves room for the terminator. */
    for (capacity++;; capacity = 2 * capacity + 4096) {
        uint8_t *grown = realloc(contents->bytes, capacity);
        if (!grown)
            return fail_file(error, path, "not enough memory to read the file");
        contents->bytes = grown;
        contents->size += descriptor_read(descriptor, grown + contents->size, capacity - contents->size);
        if (contents->size > limit)
            return refuse_size(path, limit, error);
        if (contents->size < capacity) {
            grown[contents->size] = 0;
            return errno == 0 || fail_file(error, path, "cannot read: %s", strerror(errno));
        }
    }
}

bool file_read_descriptor(int descriptor, const char *path, size_t limit, FileContents *contents,
                          ShoalError *error)
{
    *contents = (FileContents){0};
    if (read_all(descriptor, path, limit, contents, error))
        return true;
    free(contents->bytes);
    *contents = (FileContents){0};
    return false;
}

bool file_read(const char *path, size_t limit, FileContents *contents, ShoalError *error)
{
    *contents = (FileContents){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_file(error, path, "cannot open: %s", strerror(errno));
    bool ok = file_read_descriptor(descriptor, path, limit, contents, error);
    close(descriptor);
    return ok;
}

char *file_read_into(Arena *arena, const char *path, size_t limit, size_t *size, ShoalError *error)
{
    FileContents contents;
    if (!file_read(path, limit, &contents, error))
        return NULL;
    char *copy = arena_copy(arena, contents.bytes, contents.size + 1);
    free(contents.bytes);
    if (size)
        *size = contents.size;
    return copy;
}

bool file_exists(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

int file_scratch(ShoalError *error)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/tmp";
    char path[FILE_MAX_PATH];
    snprintf(path, sizeof path, "%s/shoal-XXXXXX", folder);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        fail(error, "cannot create a temporary file in %s: %s", folder, strerror(errno));
    else
        unlink(path);
    return descriptor;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_extension(const char *path)
{
    const char *dot = strrchr(path_name(path), '.');
    return dot ? dot : path + strlen(path);
}

bool path_has_extension(const char *path, const char *extension)
{
    return strcasecmp(path_extension(path), extension) == 0;
}

char *path_folder(Arena *arena, const char *path)
{
    size_t length = (size_t)(path_name(path) - path);
    return length ? arena_string(arena, path, length > 1 ? length - 1 : 1) : arena_string(arena, ".", 1);
}

char *path_join(Arena *arena, const char *folder, const char *name)
{
    if (name[0] == '/' || !folder[0] || strcmp(folder, ".") == 0)
        return arena_string(arena, name, strlen(name));
    return arena_format(arena, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

/* Output */

static bool cannot_write(const char *path, int cause, ShoalError *error)
{
    return fail_file(error, path, "cannot write: %s", strerror(cause));
}

/* The descriptor that a name such as /dev/stdout stands for, or -1. Opening such a name afresh would lose
 * the position and the append mode that the shell set up. */
static int named_descriptor(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (strncmp(path, folders[i], strlen(folders[i])) == 0) {
            char *end;
            long number = strtol(path + strlen(folders[i]), &end, 10);
            return !*end && end[-1] != '/' && number < INT32_MAX ? (int)number : -1;
        }
    return strcmp(path, "/dev/stdout") == 0 ? STDOUT_FILENO : -1;
}

/* Unlike realpath, this follows a link to a file that does not exist yet. */
static bool follow_links(char path[FILE_MAX_PATH])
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

static bool check_folder(const OutputFile *file, ShoalError *error)
{
    char folder[FILE_MAX_PATH];
    int length = (int)(path_name(file->target) - file->target);
    snprintf(folder, sizeof folder, "%.*s", length ? length : 1, length ? file->target : ".");
    if (access(folder, W_OK | X_OK) == 0)
        return true;
    if (errno == ENOENT)
        return fail_file(error, file->path, "cannot write: the folder %s does not exist", folder);
    return cannot_write(file->path, errno, error);
}

/* Fills in the names. `status` describes the target, and has mode 0 when there is none. */
static bool examine(OutputFile *file, const char *path, struct stat *status, ShoalError *error)
{
    file->open = false;
    file->temporary[0] = 0;
    *status = (struct stat){0};
    if (!path[0])
        return fail(error, "the output file's name is empty");
    if (strlen(path) >= FILE_MAX_PATH)
        return cannot_write(path, ENAMETOOLONG, error);
    snprintf(file->path, sizeof file->path, "%s", path);
    snprintf(file->target, sizeof file->target, "%s", path);
    if (!follow_links(file->target))
        return cannot_write(path, ELOOP, error);
    if (named_descriptor(file->target) >= 0)
        return true;
    if (stat(file->target, status) != 0)
        return errno == ENOENT ? check_folder(file, error) : cannot_write(path, errno, error);
    if (S_ISDIR(status->st_mode))
        return cannot_write(path, EISDIR, error);
    /* Renaming would get round a read-only file's protection. */
    if (access(file->target, W_OK) != 0)
        return cannot_write(path, errno, error);
    return !S_ISREG(status->st_mode) || check_folder(file, error);
}

bool output_check(const char *path, ShoalError *error)
{
    OutputFile file;
    struct stat status;
    return examine(&file, path, &status, error);
}

/* Not mkstemp, whose mode 0600 would ignore the umask and the folder's default permissions. */
static int create_temporary(OutputFile *file)
{
    int folder_length = (int)(path_name(file->target) - file->target);
    for (int attempt = 0; attempt < 1000; attempt++) {
        snprintf(file->temporary, sizeof file->temporary, "%.*s.shoal-%d-%d.tmp", folder_length, file->target,
                 (int)getpid(), attempt);
        int descriptor = open(file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
    return -1;
}

bool output_open(OutputFile *file, const char *path, ShoalError *error)
{
    struct stat status;
    if (!examine(file, path, &status, error))
        return false;
    if (named_descriptor(file->target) >= 0)
        file->descriptor = fcntl(named_descriptor(file->target), F_DUPFD_CLOEXEC, 3);
    else if (status.st_mode && !S_ISREG(status.st_mode))
        file->descriptor = open(file->target, O_WRONLY | O_CLOEXEC);
    else
        file->descriptor = create_temporary(file);
    if (file->descriptor < 0) {
        file->temporary[0] = 0;
        return cannot_write(path, errno, error);
    }
    file->open = true;
    if (S_ISREG(status.st_mode)) {
        /* Only a privileged user can give a file away; anyone else keeps the group, if allowed. */
        bool kept_group = fchown(file->descriptor, status.st_uid, status.st_gid) == 0 ||
                          fchown(file->descriptor, (uid_t)-1, status.st_gid) == 0;
        fchmod(file->descriptor, status.st_mode & (kept_group ? 0777 : 0707));
    }
    return true;
}

bool output_write(OutputFile *file, const void *bytes, size_t size, ShoalError *error)
{
    return descriptor_write(file->descriptor, bytes, size) || cannot_write(file->path, errno, error);
}

bool output_commit(OutputFile *file, ShoalError *error)
{
    file->open = false;
    bool ok =
        close(file->descriptor) == 0 && (!file->temporary[0] || rename(file->temporary, file->target) == 0);
    if (ok)
        file->temporary[0] = 0;
    else
        cannot_write(file->path, errno, error);
    output_discard(file);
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
