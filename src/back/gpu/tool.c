/* The three standard streams are files in memory, so nothing has to be drained while the program runs. */
#include "back/gpu/tool.h"

#include "os/file.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { STREAMS = 3, POLLS_PER_SECOND = 500 };

/* Returns 0 or an error number. */
static int spawn(const char *const *words, const char *input, const int *streams, pid_t *pid)
{
    if (streams[0] < 0 || streams[1] < 0 || streams[2] < 0 ||
        !descriptor_write(streams[0], input, strlen(input)) || lseek(streams[0], 0, SEEK_SET) != 0)
        return errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < STREAMS; i++)
        posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int cause = posix_spawnp(pid, words[0], &actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

/* Returns false when the program had to be ended. */
static bool await(pid_t pid, int seconds, const atomic_int *cancel, int *status)
{
    for (int polls = 0; waitpid(pid, status, WNOHANG) == 0; polls++) {
        if (atomic_load(cancel) || polls > seconds * POLLS_PER_SECOND) {
            kill(pid, SIGKILL);
            waitpid(pid, status, 0);
            return false;
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / POLLS_PER_SECOND}, NULL);
    }
    return true;
}

static const char *read_stream(int stream, Arena *arena)
{
    off_t size = stream < 0 ? 0 : lseek(stream, 0, SEEK_END);
    if (size <= 0 || lseek(stream, 0, SEEK_SET) != 0)
        return "";
    char *text = arena_alloc(arena, (size_t)size + 1);
    descriptor_read(stream, text, (size_t)size);
    return text;
}

static bool finish(const char *name, pid_t pid, const int *streams, int seconds, const atomic_int *cancel,
                   Arena *arena, ToolResult *result, ShoalError *error)
{
    int status = 0;
    if (!await(pid, seconds, cancel, &status))
        return fail(error, "%s did not finish within %d seconds", name, seconds);
    *result = (ToolResult){read_stream(streams[1], arena), read_stream(streams[2], arena)};
    if (status == 0)
        return true;
    const char *complaint = strcasestr(result->messages, "error");
    if (!complaint && WIFSIGNALED(status))
        return fail(error, "%s crashed with signal %d", name, WTERMSIG(status));
    complaint = complaint ? complaint : result->messages;
    return fail(error, "%s failed: %.*s", name, (int)strcspn(complaint, "\n"), complaint);
}

bool tool_run(const char *const *words, const char *input, int seconds, const atomic_int *cancel,
              Arena *arena, ToolResult *result, ShoalError *error)
{
    int streams[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        streams[i] = memfd_create("compiler", MFD_CLOEXEC);
    pid_t pid = 0;
    int cause = spawn(words, input, streams, &pid);
    bool ok = cause ? fail(error, "cannot run %s: %s", words[0], strerror(cause))
                    : finish(path_name(words[0]), pid, streams, seconds, cancel, arena, result, error);
    for (int i = 0; i < STREAMS; i++)
        if (streams[i] >= 0)
            close(streams[i]);
    return ok;
}
