/* Its input and output are files in memory, so nothing has to be drained while the program runs. */
#include "back/gpu/tool.h"

#include "os/file.h"
#include "os/process.h"

#include <errno.h>
#include <sys/wait.h>

bool tool_run(const char *const *words, const char *input, int seconds, const atomic_int *cancel,
              Arena *arena, ToolResult *result, ShoalError *error)
{
    Process process;
    int from = file_in_memory(input), to = from < 0 ? -1 : file_in_memory("");
    int cause = to < 0 ? errno : process_start(&process, words, from, to, PROCESS_NOTHING);
    descriptor_close(from);
    if (to < 0 || cause) {
        descriptor_close(to);
        return fail(of_kind(SYSTEM, error), "cannot run %s: %s", words[0], strerror(cause));
    }
    bool is_in_time = process_wait_within(&process, seconds, cancel);
    int status = process_finish(&process, arena, &result->messages);
    result->output = file_take_text(to, arena);

    const char *name = path_name(words[0]), *complaint = strcasestr(result->messages, "error");
    if (!is_in_time)
        return fail(of_kind(LIMIT, error), "%s did not finish within %d seconds", name, seconds);
    if (!complaint && WIFSIGNALED(status))
        return fail(of_kind(SYSTEM, error), "%s crashed with signal %d", name, WTERMSIG(status));
    complaint = complaint ? complaint : result->messages;
    return status == 0 ||
           fail(of_kind(SYSTEM, error), "%s failed: %.*s", name, (int)strcspn(complaint, "\n"), complaint);
}
