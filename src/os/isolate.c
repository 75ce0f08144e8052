/* Work that is brief is done in this process, if there is plenty of memory: a child would cost a small shader
 * more than it could ever save. Any other is done in a copy of this process, which can be killed, and whose
 * abort harms nobody. The copy already has the input, and needs no program on disk. It sends back a Report
 * and then the output.
 *
 * The copy is made with the bare system call, not with fork. So it sends no SIGCHLD, and the program's own
 * wait() neither sees nor reaps it. Nor are the program's fork handlers run, some of which stop the threads
 * of a numerical library while they are in use.
 *
 * The price is that a lock which another thread held at that instant, in malloc for example, is never
 * released in the copy. The copy has one thread, so if it is found waiting for a lock it has met such a one,
 * and another copy is made. */
#include "os/isolate.h"

#include "base/attempt.h"
#include "base/prefix.h"
#include "os/file.h"
#include "os/system.h"
#include "os/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* A sanitizer's own locks spin, so a copy that has met one would never be seen to sleep. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
static const bool has_children = false;
#else
static const bool has_children = true;
#endif

enum {
    POLL_MILLISECONDS = 10,
    MAX_COPIES = 100,
    LINE_SIZE = 128,
    STATUS_NO_MEMORY = 100,
    STATUS_SIGNAL = 128
};

typedef struct {
    ShoalError error;
    size_t length;
} Report;

typedef struct {
    const Isolated *isolated;
    Text *output;
    ShoalError *error;
    Attempt *attempt;
    ShoalErrorKind left_for;
    bool is_aside;
} Call;

/* In this process */

/* The libraries' locks must be free when the program forks, or its child could never compile. */
static const pthread_rwlock_t open_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void close_gate(void)
{
    pthread_rwlock_wrlock(&gate);
}

static void renew_gate(void)
{
#ifdef __SANITIZE_THREAD__
    isolate_leave(); /* or it would go on taking the gate for closed */
#endif
    gate = open_gate;
}

/* At loading, since a fork that has already begun would not run handlers that were added later. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(close_gate, isolate_leave, renew_gate);
}

bool isolate_enter(size_t bytes, ShoalError *error)
{
    if (!system_has_room(bytes))
        return fail_memory(error);
    pthread_rwlock_rdlock(&gate);
    return true;
}

void isolate_leave(void)
{
    pthread_rwlock_unlock(&gate);
}

/* Jumping out of it would leak the library's objects. */
static bool do_work(const Isolated *isolated, Text *output, ShoalError *error)
{
    return SHELTER(NULL, error, isolated->work(isolated->context, output, error));
}

/* The child */

/* C++ aborts, and C may follow a null pointer, straight after the allocation that failed. */
static void on_crash(int number)
{
    _exit(errno == ENOMEM ? STATUS_NO_MEMORY : STATUS_SIGNAL + number);
}

/* Returns the only descriptor that is left open, above the standard ones. */
static int part_from_parent(pid_t parent, int channel)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(1);
    /* A library's last words go nowhere, and no pipe of the program's is kept from ending. */
    enum { CHANNEL = 3 };
    dup2(channel, CHANNEL);
    closefrom(CHANNEL + 1);
    for (int i = 0; i < CHANNEL; i++)
        close(i);
    for (int i = 0; i < CHANNEL; i++)
        open("/dev/null", O_RDWR);
    /* If the system has to kill for memory, it should take this process. */
    int score = open("/proc/self/oom_score_adj", O_WRONLY);
    descriptor_write(score, "1000", strlen("1000"));
    descriptor_close(score);

    static const int crashes[] = {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    sigset_t taken;
    sigemptyset(&taken);
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash}, NULL);
        sigaddset(&taken, crashes[i]);
    }
    sigprocmask(SIG_UNBLOCK, &taken, NULL);
    return CHANNEL;
}

static _Noreturn void be_child(const Isolated *isolated, int channel)
{
    Text output = {.arena = &(Arena){0}};
    Report report = {0};
    errno = 0;
    do_work(isolated, &output, &report.error);
    report.length = report.error.failed ? 0 : output.length;
    _exit(!descriptor_write(channel, &report, sizeof report) ||
          !descriptor_write(channel, output.data, report.length));
}

/* The parent */

typedef struct {
    pid_t pid;
    int channel;
    bool may_be_stuck, is_stuck;
    struct rusage usage; /* once it has ended */
} Child;

static bool start_child(Child *child, const Isolated *isolated)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    /* No handler of the program's may run in the child, not even for a Ctrl-C that reaches both. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pid_t parent = getpid();
    child->pid = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child->pid == 0)
        be_child(isolated, part_from_parent(parent, ends[1]));
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    close(ends[1]);
    child->channel = ends[0];
    if (child->pid < 0)
        close(ends[0]);
    return child->pid > 0;
}

static bool read_about(pid_t pid, const char *name, char line[static LINE_SIZE])
{
    char path[LINE_SIZE];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    memset(line, 0, LINE_SIZE);
    descriptor_read(file, line, LINE_SIZE - 1);
    descriptor_close(file);
    return line[0];
}

/* A child also sleeps for a cache on a network's disk, and its system call tells the two apart. Where that is
 * kept from us, any sleep counts, and MAX_COPIES bounds the mistake. */
static bool waits_for_lock(pid_t pid)
{
    char line[LINE_SIZE];
    const char *name_end = read_about(pid, "stat", line) ? strrchr(line, ')') : NULL;
    return name_end && starts_with(name_end, ") S") &&
           (!read_about(pid, "syscall", line) || strtol(line, NULL, 10) == SYS_futex);
}

/* The pipe's end would not tell, as a child that the program has forked meanwhile may hold it open. */
static bool has_exited(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT | WNOHANG | __WALL) != 0 || info.si_pid;
}

static bool is_readable(int channel, int milliseconds)
{
    return poll(&(struct pollfd){channel, .events = POLLIN}, 1, milliseconds) > 0;
}

static bool receive(Child *child, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        if (attempt_is_cancelled())
            return false;
        if (!is_readable(child->channel, POLL_MILLISECONDS)) {
            bool is_stuck = child->may_be_stuck && waits_for_lock(child->pid);
            if ((!is_stuck && !has_exited(child->pid)) || is_readable(child->channel, 0))
                continue;
            child->is_stuck = is_stuck;
            return false;
        }
        ssize_t count = read(child->channel, (char *)bytes + done, size - done);
        if (count <= 0)
            return false;
        done += (size_t)count;
        child->may_be_stuck = false; /* its work is done */
    }
    return true;
}

static bool receive_output(Child *child, Report *report, Text *output)
{
    if (!receive(child, report, sizeof *report))
        return false;
    char piece[BUFSIZ];
    for (size_t left = report->length, size; left; left -= size) {
        size = left < sizeof piece ? left : sizeof piece;
        if (!receive(child, piece, size))
            return false;
        text_append(output, piece, size);
    }
    return true;
}

/* Returns the status of a child that had ended by itself. Its pipe closes only after that is settled. */
static int end_child(Child *child)
{
    int status = 0;
    kill(child->pid, SIGKILL);
    while (wait4(child->pid, &status, __WALL, &child->usage) < 0 && errno == EINTR) {
    }
    close(child->channel);
    return WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

/* The system kills with one signal for memory and for CPU time. It counts that time by sampling, so the two
 * figures agree only roughly. */
static bool used_up_its_time(const Child *child)
{
    const double nearly = 0.8;
    struct timeval used;
    struct rlimit limit;
    timeradd(&child->usage.ru_utime, &child->usage.ru_stime, &used);
    return getrlimit(RLIMIT_CPU, &limit) == 0 &&
           (double)used.tv_sec + 1e-6 * (double)used.tv_usec >= nearly * (double)limit.rlim_max;
}

static bool hear_child(Child *child, Text *output, Report *report, ShoalError *error)
{
    return SHELTER(NULL, error, receive_output(child, report, output));
}

/* Returns false if no child can be started. */
static bool run_in_child(const Isolated *isolated, Text *output, ShoalError *error)
{
    for (int copies = 1;; copies++) {
        Child child = {.may_be_stuck = copies < MAX_COPIES};
        if (!start_child(&child, isolated))
            return false;
        Report report;
        bool is_heard = hear_child(&child, output, &report, error);
        int status = end_child(&child);
        if (child.is_stuck)
            continue;
        if (is_heard)
            *error = report.error;
        else if (attempt_is_cancelled())
            fail(of_kind(INTERRUPTED, error), "interrupted");
        else if (status == STATUS_SIGNAL + SIGKILL && used_up_its_time(&child))
            fail(of_kind(LIMIT, error), "%s reached the limit on CPU time (ulimit -t)", isolated->name);
        else if (status == STATUS_NO_MEMORY || status == STATUS_SIGNAL + SIGKILL)
            fail(of_kind(MEMORY, error), "out of memory in %s", isolated->name);
        else
            fail(of_kind(INTERNAL, error), "%s crashed: %s", isolated->name,
                 status > STATUS_SIGNAL ? strsignal(status - STATUS_SIGNAL) : "it gave no result");
        return true;
    }
}

/* Choosing */

static void run(void *context)
{
    const Call *call = context;
    bool stays =
        !has_children || (!call->is_aside && call->isolated->is_brief && system_has_room(SYSTEM_AMPLE_ROOM));
    if (!stays && run_in_child(call->isolated, call->output, call->error))
        return;
    if (!stays && call->is_aside) {
        fail(of_kind(SYSTEM, call->error), "cannot start a child for %s", call->isolated->name);
    } else if (isolate_enter(stays ? 0 : SYSTEM_AMPLE_ROOM, call->error)) {
        do_work(call->isolated, call->output, call->error);
        isolate_leave();
    }
}

static void *run_on_thread(void *context)
{
    Call *call = context;
    call->left_for = attempt_help(call->attempt, run, call);
    return NULL;
}

static bool isolate(const Isolated *isolated, bool is_aside, Text *output, ShoalError *error)
{
    ShoalError own = {0};
    Call call = {isolated, output, &own, .attempt = attempt_current(), .is_aside = is_aside};
    /* Where address space is short, a deep stack would take what the work needs. */
    pthread_t thread;
    if (isolated->stack_mib && system_has_room(isolated->stack_mib << 21) &&
        thread_start(&thread, isolated->stack_mib, run_on_thread, &call))
        pthread_join(thread, NULL);
    else
        run(&call);
    if (call.left_for)
        attempt_leave(call.left_for);
    if (own.failed && !error->failed)
        *error = own;
    return !own.failed;
}

bool isolate_run(const Isolated *isolated, Text *output, ShoalError *error)
{
    return isolate(isolated, false, output, error);
}

bool isolate_run_aside(const Isolated *isolated, Text *output, ShoalError *error)
{
    return isolate(isolated, true, output, error);
}
