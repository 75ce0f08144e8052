#include "os/file.h"
#include "os/process.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void each_descriptor_reaches_its_place(void **state)
{
    (void)state;
    Arena arena = {0};
    Process process;
    int output = file_in_memory(""), extra = file_in_memory("third");
    const char *words[] = {"sh", "-c", "cat; cat <&3 >&2; exit 7", NULL};
    assert_int_equal(process_start(&process, words, PROCESS_PIPE, output, extra), 0);
    assert_true(descriptor_write(process.pipe, "fed", 3));
    char *log;
    int status = process_finish(&process, &arena, &log);
    assert_int_equal(WEXITSTATUS(status), 7);
    assert_string_equal(log, "third");
    assert_string_equal(file_take_text(output, &arena), "fed");
    descriptor_close(extra);
    arena_free(&arena);
}

static void a_program_is_killed_when_late_or_cancelled(void **state)
{
    (void)state;
    for (int is_cancelled = 0; is_cancelled < 2; is_cancelled++) {
        Arena arena = {0};
        Process process;
        const char *words[] = {"sleep", "100", NULL};
        assert_int_equal(process_start(&process, words, PROCESS_NOTHING, PROCESS_NOTHING, PROCESS_NOTHING),
                         0);
        atomic_int cancel = is_cancelled;
        assert_false(process_wait_within(&process, is_cancelled ? 1000 : 0.01, &cancel));
        char *log;
        int status = process_finish(&process, &arena, &log);
        assert_int_equal(WTERMSIG(status), SIGKILL);
        arena_free(&arena);
    }
}

static void a_missing_program_leaves_nothing_running(void **state)
{
    (void)state;
    Process process;
    const char *words[] = {"shoal-has-no-such-program", NULL};
    assert_true(process_is_installed("sh"));
    assert_false(process_is_installed(words[0]));
    assert_int_equal(process_start(&process, words, PROCESS_NOTHING, PROCESS_PIPE, PROCESS_NOTHING), ENOENT);
    assert_int_equal(process.pid, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_descriptor_reaches_its_place),
        cmocka_unit_test(a_program_is_killed_when_late_or_cancelled),
        cmocka_unit_test(a_missing_program_leaves_nothing_running),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
