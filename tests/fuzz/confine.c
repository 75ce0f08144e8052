#include "confine.h"

#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool is_confined;
static int input = -1;
static char input_path[64];

void confine_begin(void)
{
    is_confined = true;
}

void confine_end(void)
{
    is_confined = false;
    if (input >= 0)
        close(input);
    input = -1;
}

const char *confine_as_file(const uint8_t *bytes, size_t size)
{
    input = memfd_create("input", MFD_CLOEXEC);
    if (input < 0 || !descriptor_write(input, bytes, size))
        abort();
    snprintf(input_path, sizeof input_path, "/proc/self/fd/%d", input);
    return input_path;
}

static bool may_open(const char *path)
{
    char real[PATH_MAX], examples[PATH_MAX];
    if (input >= 0 && strcmp(path, input_path) == 0)
        return true;
    return realpath(path, real) && realpath(EXAMPLES, examples) && strstr(real, examples) == real;
}

/* The linker's --wrap dictates these names. NOLINTBEGIN(bugprone-reserved-identifier) */
int __real_open(const char *path, int flags, ...);

int __wrap_open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (!is_confined || may_open(path))
        return __real_open(path, flags, mode);
    errno = ENOENT;
    return -1;
}

int __wrap_posix_spawnp(void)
{
    return ENOENT;
}
/* NOLINTEND(bugprone-reserved-identifier) */
