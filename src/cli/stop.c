#include "stop.h"

#include "options.h"
#include "report.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static ShoalCancel *token;
static _Atomic double timeout;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ShoalWriter *guarded_writer;

static void on_signal(int number)
{
    (void)number;
    int saved = errno;
    shoal_cancel_request(token);
    errno = saved;
}

static void cancel_writer(void)
{
    if (guarded_writer)
        shoal_writer_cancel(guarded_writer);
}

void stop_now(void)
{
    /* Never unlocked, so that of two threads only one speaks. */
    pthread_mutex_lock(&lock);
    cancel_writer();
    progress_erase();
    if (shoal_cancel_state(token) == SHOAL_TIMED_OUT)
        fprintf(stderr, "shoal: timed out after %g s (--timeout)\n", timeout);
    else
        fputs("shoal: interrupted\n", stderr);
    _exit(STATUS_FAILED);
}

static void nap(int twentieths)
{
    for (int i = 0; i < twentieths; i++)
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
}

static void *watch(void *unused)
{
    (void)unused;
    while (!stop_requested())
        nap(1);
    /* This frees a command that is waiting for the encoder. */
    pthread_mutex_lock(&lock);
    cancel_writer();
    pthread_mutex_unlock(&lock);
    nap(20);
    stop_now();
}

bool stop_install(ShoalError *error)
{
    /* A closed pipe and a limit on file size become failed writes. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* If a parent ignores this one, there would be no way to learn how ffmpeg ended. */
    signal(SIGCHLD, SIG_DFL);

    token = shoal_cancel_create(error);
    if (!token)
        return false;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* Under nohup it stays ignored. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);

    pthread_t watcher;
    int cause = pthread_create(&watcher, NULL, watch, NULL);
    if (cause)
        return fail_with(error, NULL, "cannot start a thread: %s", strerror(cause));
    pthread_detach(watcher);
    return true;
}

ShoalCancel *stop_token(void)
{
    return token;
}

void stop_after(double seconds)
{
    if (seconds > 0 && timeout == 0) {
        timeout = seconds;
        shoal_cancel_after(token, seconds);
    }
}

void stop_guard_writer(ShoalWriter *writer)
{
    pthread_mutex_lock(&lock);
    guarded_writer = writer;
    pthread_mutex_unlock(&lock);
}

bool stop_requested(void)
{
    return token && shoal_cancel_state(token) != SHOAL_RUNNING;
}
