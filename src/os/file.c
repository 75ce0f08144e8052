#include "os/file.h"

#include "base/format.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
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

bool fail_to(const char *verb, const char *path, int cause, ShoalError *error)
{
    return fail_file(of_kind(FILE, error), path, "cannot %s: %s", verb, strerror(cause));
}

void descriptor_close(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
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
    return fail_file(of_kind(LIMIT, error), path, "the file is larger than the limit of %zu %s",
                     whole ? limit >> 20 : limit, whole ? "MiB" : "bytes");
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
            return fail_file(of_kind(MEMORY, error), path, "not enough memory to read the file");
        contents->bytes = grown;
        contents->size += descriptor_read(descriptor, grown + contents->size, capacity - contents->size);
        if (contents->size > limit)
            return refuse_size(path, limit, error);
        if (contents->size < capacity) {
            grown[contents->size] = 0;
            return errno == 0 || fail_to("read", path, errno, error);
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
        return fail_to("open", path, errno, error);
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
        fail(of_kind(FILE, error), "cannot create a temporary file in %s: %s", folder, strerror(errno));
    else
        unlink(path);
    return descriptor;
}

int file_in_memory(const char *text)
{
    int descriptor = memfd_create("shoal", MFD_CLOEXEC);
    if (descriptor < 0 ||
        (descriptor_write(descriptor, text, strlen(text)) && lseek(descriptor, 0, SEEK_SET) == 0))
        return descriptor;
    close(descriptor);
    return -1;
}

char *file_take_text(int descriptor, Arena *arena)
{
    off_t end = lseek(descriptor, 0, SEEK_END);
    size_t size = end > 0 && lseek(descriptor, 0, SEEK_SET) == 0 ? (size_t)end : 0;
    char *text = arena_alloc(arena, size + 1);
    descriptor_read(descriptor, text, size);
    descriptor_close(descriptor);
    return text;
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
        return arena_strdup(arena, name);
    return arena_format(arena, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

char *path_beside_library(Arena *arena, const char *name)
{
    static const char in_library;
    Dl_info library;
    return path_join(arena, dladdr(&in_library, &library) ? path_folder(arena, library.dli_fname) : "", name);
}
