#include "confine.h"

#include "os/file.h"
#include "os/process.h"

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
static int input_descriptor = -1;
static char input_path[64];
static Arena arena;
static char *folder;
static const char *const *folder_names;
static FuzzInput program_answers;
static FILE *output, *messages; /* the real ones, during a silence */

void confine_begin(void)
{
    is_confined = true;
}

void confine_end(void)
{
    is_confined = false;
    descriptor_close(input_descriptor);
    input_descriptor = -1;
    for (; folder && *folder_names; folder_names++)
        unlink(path_join(&arena, folder, *folder_names));
    if (folder)
        rmdir(folder);
    folder = NULL;
    program_answers = (FuzzInput){0};
    arena_free(&arena);
    if (output) {
        fclose(stdout);
        stdout = output;
        stderr = messages;
    }
    output = NULL;
}

void confine_silence(void)
{
    output = stdout;
    messages = stderr;
    if (!(stdout = stderr = fopen("/dev/null", "we")))
        abort();
}

static int fill(int descriptor, FuzzInput input)
{
    if (descriptor < 0 || !descriptor_write(descriptor, input.bytes, input.size))
        abort();
    lseek(descriptor, 0, SEEK_SET);
    return descriptor;
}

static int in_memory(FuzzInput input)
{
    return fill(memfd_create("input", MFD_CLOEXEC), input);
}

static const char *name_input(int descriptor)
{
    descriptor_close(input_descriptor);
    input_descriptor = descriptor;
    snprintf(input_path, sizeof input_path, "/proc/self/fd/%d", descriptor);
    return input_path;
}

const char *confine_as_file(FuzzInput input)
{
    return name_input(in_memory(input));
}

const char *confine_as_pipe(FuzzInput input)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        abort();
    close(fill(ends[1], input));
    return name_input(ends[0]);
}

const char *confine_as_folder(FuzzInput input, const char *const *names)
{
    if (!(folder = mkdtemp(arena_format(&arena, "%s/shoal-fuzz-XXXXXX", P_tmpdir))))
        abort();
    for (folder_names = names; *names; names++)
        close(fill(creat(path_join(&arena, folder, *names), 0600), input));
    return folder;
}

void confine_answer_programs(FuzzInput answers)
{
    program_answers = answers;
}

static bool may_open(const char *path)
{
    char real[PATH_MAX], examples[PATH_MAX];
    if ((input_descriptor >= 0 && strcmp(path, input_path) == 0) || (folder && strstr(path, folder) == path))
        return true;
    return realpath(path, real) && realpath(EXAMPLES, examples) && strstr(real, examples) == real;
}

/* The linker's --wrap dictates these names.
 * NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage) */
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

/* No process can have this id, so waiting for it and killing it do nothing. */
int __wrap_process_start(Process *process)
{
    if (!program_answers.bytes)
        return ENOENT;
    *process = (Process){INT_MAX, .pipe = in_memory(fuzz_take(&program_answers, '\f'))};
    process->log = in_memory(fuzz_take(&program_answers, '\f'));
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage) */
