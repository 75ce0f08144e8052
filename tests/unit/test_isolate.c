/* A child that has inherited a held lock is replaced, and one that is merely slow is not. */
#include "os/isolate.h"
#include "os/system.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

static const double many_polls = .1;

static struct {
    atomic_int copies, pid;
} *shared; /* with the children */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool work(const void *context, Text *output, ShoalError *error)
{
    (void)error;
    shared->pid = getpid();
    shared->copies++;
    (*(void (*const *)(void))context)();
    text_print(output, "done");
    return true;
}

static void *run(void *step)
{
    Text output = {.arena = &(Arena){0}};
    bool ok = isolate_run(&(Isolated){"a test", work, .context = step}, &output, &(ShoalError){0}) &&
              strcmp(output.data, "done") == 0;
    arena_free(output.arena);
    return ok ? step : NULL;
}

/* Does `step` in a child, and `meanwhile` here once so many copies have begun. */
static void run_with(void (*step)(void), int copies, void (*meanwhile)(void))
{
    shared->copies = 0;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run, (void *)&step), 0);
    while (shared->copies < copies)
        system_sleep(.001);
    meanwhile();
    void *result = NULL;
    pthread_join(thread, &result);
    assert_non_null(result);
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void give_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void doze(void)
{
    system_sleep(many_polls);
}

static void stop(void)
{
    kill(getpid(), SIGSTOP);
    shared->pid = 0;
}

static void resume(void)
{
    for (pid_t pid; (pid = shared->pid);) {
        doze();
        kill(pid, SIGCONT);
        doze();
    }
}

static void skip_without_children(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip();
#endif
}

static void a_child_that_meets_a_held_lock_is_replaced(void **state)
{
    (void)state;
    skip_without_children();
    take_lock();
    run_with(take_lock, 3, give_lock);
    assert_int_equal(pthread_mutex_trylock(&lock), 0); /* so no copy was this process */
}

static void a_child_that_sleeps_or_is_stopped_is_left_alone(void **state)
{
    (void)state;
    skip_without_children();
    run_with(stop, 1, resume);
    assert_int_equal(shared->copies, 1);
    run_with(doze, 1, doze);
    assert_int_equal(shared->copies, 1);
}

static void without_a_child_only_work_that_is_awaited_is_done(void **state)
{
    (void)state;
    skip_without_children();
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max}); /* so there is no pipe */
    void (*step)(void) = doze;
    ShoalError error = {0};
    isolate_run_aside(&(Isolated){"a test", work, .context = (void *)&step}, NULL, &error);
    void *awaited = run((void *)&step);
    setrlimit(RLIMIT_NOFILE, &before);
    assert_int_equal(error.kind, SHOAL_ERROR_SYSTEM);
    assert_non_null(awaited);
    assert_int_equal(shared->pid, getpid());
}

int main(void)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_that_meets_a_held_lock_is_replaced),
        cmocka_unit_test(a_child_that_sleeps_or_is_stopped_is_left_alone),
        cmocka_unit_test(without_a_child_only_work_that_is_awaited_is_done),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
