#include "report.h"

#include "options.h"
#include "stop.h"

#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

static atomic_bool bar_on_screen;

void report_words(ShoalError error, char *text)
{
    use_command_line_terms(error.message, sizeof error.message);
    shoal_error_text(&error, text);
}

static void print(ShoalError error)
{
    char text[SHOAL_ERROR_TEXT_SIZE];
    report_words(error, text);
    progress_erase();
    fputs(text, stderr);
}

int report_error(const ShoalError *error)
{
    if (stop_requested())
        stop_now();
    print(*error);
    return STATUS_FAILED;
}

void report_warning(const char *format, ...)
{
    ShoalError warning = {.file = "shoal: warning"};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning.message, sizeof warning.message, format, arguments);
    va_end(arguments);
    print(warning);
}

bool fail_with(ShoalError *error, const char *path, const char *format, ...)
{
    *error = (ShoalError){.failed = true};
    snprintf(error->file, sizeof error->file, "%s", path ? path : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

Progress progress_start(void)
{
    const char *terminal = getenv("TERM");
    double now = seconds_now();
    return (Progress){now, now + 0.2, isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0)};
}

void progress_show(Progress *progress, double fraction, const char *label)
{
    if (!progress->enabled || fraction == 0 || seconds_now() < progress->last_shown + 0.1)
        return;
    progress->last_shown = seconds_now();
    long left =
        lround(fmin(ceil((progress->last_shown - progress->started) * (1 - fraction) / fraction), 1e9));
    char time_left[48];
    if (left < 3600)
        snprintf(time_left, sizeof time_left, "%ld:%02ld", left / 60, left % 60);
    else
        snprintf(time_left, sizeof time_left, "%ld:%02ld:%02ld", left / 3600, left / 60 % 60, left % 60);

    static const char filled[] = "==============================";
    int width = (int)sizeof filled - 1;
    char line[160];
    if (fraction < 0)
        snprintf(line, sizeof line, "%s", label);
    else
        snprintf(line, sizeof line, "%3d%% [%-*.*s] %s left  %s", (int)(100 * fraction), width,
                 (int)(fraction * width), filled, time_left, label);
    /* A line that wrapped could not be drawn over. */
    struct winsize terminal = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
    bar_on_screen = true;
    fprintf(stderr, "\r%.*s\033[K", terminal.ws_col ? terminal.ws_col - 1 : 79, line);
}

void progress_erase(void)
{
    if (atomic_exchange(&bar_on_screen, false))
        fputs("\r\033[K", stderr);
}

void warn_if_misnamed_archive(const char *path, const char *advice)
{
    const char *extension = path ? strrchr(path, '.') : NULL;
    if (extension && strcasecmp(extension, ".npy") == 0)
        report_warning("'%s' is a .npz archive despite its name%s", path, advice);
}
