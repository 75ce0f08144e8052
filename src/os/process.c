#include "os/process.h"

#include "os/file.h"
#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PLACES = 4, PIPE_BYTES = 1 << 20 };

static int spawn(Process *process, const char *const *words, int given[PLACES])
{
    /* Descriptors are first moved clear of the places, in case one already has another's. */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int cause = 0;
    for (int i = 0; i < PLACES; i++)
        if (given[i] < 0)
            posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDWR, 0);
        else if ((given[i] = fcntl(given[i], F_DUPFD_CLOEXEC, PLACES)) >= 0)
            posix_spawn_file_actions_adddup2(&actions, given[i], i);
        else
            cause = errno;

    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | (process->pipe >= 0 ? POSIX_SPAWN_SETPGROUP : 0));
    if (!cause)
        cause = posix_spawnp(&process->pid, words[0], &actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (int i = 0; i < PLACES; i++)
        descriptor_close(given[i]);
    return cause;
}

int process_start(Process *process, const char *const *words, int input, int output, int extra)
{
    int ends[2] = {-1, -1};
    bool feeds = input == PROCESS_PIPE, drains = output == PROCESS_PIPE;
    if ((feeds || drains) && pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    if (feeds || drains)
        fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    *process = (Process){.pipe = ends[feeds], .log = file_in_memory("")};
    int given[PLACES] = {feeds ? ends[0] : input, drains ? ends[1] : output, process->log, extra};
    int cause = process->log < 0 ? errno : spawn(process, words, given);
    descriptor_close(ends[!feeds]);
    if (cause) {
        descriptor_close(process->pipe);
        descriptor_close(process->log);
        *process = (Process){0};
    }
    return cause;
}

bool process_is_installed(const char *program)
{
    Arena arena = {0};
    const char *folders = getenv("PATH");
    bool found = false;
    for (const char *at = folders ? folders : "/bin:/usr/bin", *end = at; !found && *end; at = end + 1) {
        end = at + strcspn(at, ":");
        found = access(path_join(&arena, arena_string(&arena, at, (size_t)(end - at)), program), X_OK) == 0;
    }
    arena_free(&arena);
    return found;
}

/* Not reaping keeps the number from passing to another process while a thread may still signal it. */
static bool has_ended(pid_t pid, int flags)
{
    siginfo_t info = {0};
    while (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT | flags) != 0)
        if (errno != EINTR)
            return true;
    return info.si_pid != 0;
}

void process_wait(Process *process)
{
    descriptor_close(process->pipe);
    process->pipe = -1;
    has_ended(process->pid, 0);
}

bool process_wait_within(const Process *process, double seconds, const atomic_int *cancel)
{
    for (double end = system_seconds() + seconds; !has_ended(process->pid, WNOHANG); system_sleep(0.002))
        if (*cancel || system_seconds() > end) {
            process_kill(process);
            return false;
        }
    return true;
}

void process_kill(const Process *process)
{
    if (!process->pid)
        return;
    kill(getpgid(process->pid) == process->pid ? -process->pid : process->pid, SIGKILL);
    has_ended(process->pid, 0);
}

int process_finish(Process *process, Arena *arena, char **log)
{
    process_wait(process);
    int status = 0;
    waitpid(process->pid, &status, 0);
    process->pid = 0;
    *log = file_take_text(process->log, arena);
    return status;
}
