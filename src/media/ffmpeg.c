#include "media/ffmpeg.h"

#include "base/format.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

FfmpegCommand ffmpeg_command(const char *program, const char *path)
{
    FfmpegCommand command = {.program = program, .path = path, .output = -1, .extra = -1};
    ffmpeg_add(&command, "%s -v error%s", program, strcmp(program, "ffmpeg") == 0 ? " -nostdin" : "");
    return command;
}

static void free_command(FfmpegCommand *command)
{
    if (command->owns_extra)
        close(command->extra);
    arena_free(&command->arena);
}

void ffmpeg_add(FfmpegCommand *command, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    format_list(line, sizeof line, format, arguments);
    va_end(arguments);

    char *rest = NULL;
    for (char *word = strtok_r(line, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        list_push(&command->arena, &command->words, arena_string(&command->arena, word, strlen(word)));
}

void ffmpeg_add_file(FfmpegCommand *command, const char *path)
{
    char *word = arena_format(&command->arena, "file:%s", path);
    list_push(&command->arena, &command->words, word);
}

bool ffmpeg_add_input(FfmpegCommand *command, ShoalError *error)
{
    /* ffmpeg can tell these formats only by their extensions. */
    if (path_has_extension(command->path, ".tga") || path_has_extension(command->path, ".pam")) {
        ffmpeg_add(command, "-protocol_whitelist file -f image2 -pattern_type none -i");
        ffmpeg_add_file(command, command->path);
        return true;
    }
    command->extra = open(command->path, O_RDONLY | O_CLOEXEC);
    if (command->extra < 0) {
        fail_file(error, command->path, "cannot open: %s", strerror(errno));
        free_command(command);
        return false;
    }
    command->owns_extra = true;
    ffmpeg_add(command, "-protocol_whitelist file -i " FFMPEG_EXTRA_FILE);
    return true;
}

static void redirect(posix_spawn_file_actions_t *actions, int descriptor, int place)
{
    if (descriptor >= 0)
        posix_spawn_file_actions_adddup2(actions, descriptor, place);
    else
        posix_spawn_file_actions_addopen(actions, place, "/dev/null", O_RDWR, 0);
}

/* Returns 0 or an error number. The program gets a process group of its own, so that Ctrl-C reaches only
 * the caller, and so that a wrapper script can be killed together with its children. */
static int spawn(Ffmpeg *process, FfmpegCommand *command, int far_end)
{
    /* Descriptors are first moved clear of 0 to 3, in case one already has another's place. */
    int wanted[4] = {command->feed ? far_end : -1, command->feed ? command->output : far_end, process->log,
                     command->extra};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 4; i++) {
        wanted[i] = wanted[i] < 0 ? -1 : fcntl(wanted[i], F_DUPFD_CLOEXEC, 4);
        redirect(&actions, wanted[i], i);
    }

    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

    list_push(&command->arena, &command->words, NULL);
    int cause =
        posix_spawnp(&process->pid, command->program, &actions, &attributes, command->words.items, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (int i = 0; i < 4; i++)
        if (wanted[i] >= 0)
            close(wanted[i]);
    return cause;
}

static int open_and_spawn(Ffmpeg *process, FfmpegCommand *command)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    fcntl(ends[0], F_SETPIPE_SZ, 1 << 20);
    process->pipe = ends[command->feed];
    /* Unlike a second pipe, this needs nobody to drain it; unlike a file, it works on a full disk. */
    process->log = memfd_create("ffmpeg-log", MFD_CLOEXEC);
    int cause = process->log < 0 ? errno : spawn(process, command, ends[!command->feed]);
    close(ends[!command->feed]);
    if (cause)
        close(process->pipe);
    if (cause && process->log >= 0)
        close(process->log);
    return cause;
}

static bool fail_missing(const char *program, const char *path, bool writing, ShoalError *error)
{
    return fail_file(error, path, "%s needs the %s program, which is not on the PATH; install ffmpeg",
                     writing ? "writing video"
                             : "this is not PNG, JPEG, PPM, EXR, NPY or a volume, so reading it",
                     program);
}

bool ffmpeg_start(Ffmpeg *process, FfmpegCommand *command, ShoalError *error)
{
    *process = (Ffmpeg){.program = command->program, .path = command->path};
    int cause = open_and_spawn(process, command);
    free_command(command);
    if (!cause)
        return true;
    process->pid = 0;
    if (cause != ENOENT)
        return fail_file(error, process->path, "cannot start %s: %s", process->program, strerror(cause));
    return fail_missing(process->program, process->path, command->feed, error);
}

bool ffmpeg_check_installed(const char *path, ShoalError *error)
{
    Arena arena = {0};
    const char *folders = getenv("PATH");
    bool found = false;
    for (const char *at = folders ? folders : "/bin:/usr/bin", *end = at; !found && *end; at = end + 1) {
        end = at + strcspn(at, ":");
        found = access(path_join(&arena, arena_string(&arena, at, (size_t)(end - at)), "ffmpeg"), X_OK) == 0;
    }
    arena_free(&arena);
    return found || fail_missing("ffmpeg", path, true, error);
}

static void wait_unreaped(pid_t pid)
{
    siginfo_t info;
    while (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR)
        continue;
}

void ffmpeg_wait(Ffmpeg *process)
{
    if (process->pipe >= 0)
        close(process->pipe);
    process->pipe = -1;
    wait_unreaped(process->pid);
}

/* The first lines of the log as one, without the prefixes that name ffmpeg's own objects. */
static void summarize_log(int log, char *summary, size_t size)
{
    char text[2048];
    ssize_t length = pread(log, text, sizeof text - 1, 0);
    text[length > 0 ? length : 0] = 0;
    summary[0] = 0;
    char *rest = NULL, *line = strtok_r(text, "\r\n", &rest);
    for (int count = 0; line && count < 3; count++, line = strtok_r(NULL, "\r\n", &rest)) {
        if (line[0] == '[' && strstr(line, "] "))
            line = strstr(line, "] ") + 2;
        if (strncmp(line, FFMPEG_EXTRA_FILE ": ", sizeof FFMPEG_EXTRA_FILE + 1) == 0)
            line += sizeof FFMPEG_EXTRA_FILE + 1;
        size_t used = strlen(summary);
        snprintf(summary + used, size - used, "%s%s", count ? "; " : ": ", line);
    }
}

bool ffmpeg_finish(Ffmpeg *process, ShoalError *error)
{
    ffmpeg_wait(process);
    int status = 0;
    waitpid(process->pid, &status, 0);
    process->pid = 0;
    char said[700];
    summarize_log(process->log, said, sizeof said);
    close(process->log);

    if (WIFSIGNALED(status))
        return fail_file(error, process->path, "%s died (%s)%s", process->program,
                         strsignal(WTERMSIG(status)), said);
    /* Before version 6, ffmpeg exits with 0 when only the last write fails. */
    if (WEXITSTATUS(status) != 0 || strstr(said, "Error closing file") ||
        strstr(said, "Error writing trailer"))
        return fail_file(error, process->path, "%s failed%s", process->program, said);
    return true;
}

void ffmpeg_kill(const Ffmpeg *process)
{
    if (!process->pid)
        return;
    kill(-process->pid, SIGKILL);
    wait_unreaped(process->pid);
}

void ffmpeg_stop(Ffmpeg *process)
{
    ffmpeg_kill(process);
    if (process->pid)
        ffmpeg_finish(process, &(ShoalError){0});
}

bool ffmpeg_collect(FfmpegCommand *command, size_t limit, FileContents *output, ShoalError *error)
{
    Ffmpeg process;
    if (!ffmpeg_start(&process, command, error))
        return false;
    if (!file_read_descriptor(process.pipe, process.path, limit, output, error)) {
        ffmpeg_stop(&process);
        return false;
    }
    if (ffmpeg_finish(&process, error))
        return true;
    free(output->bytes);
    return false;
}
