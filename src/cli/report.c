#include "report.h"

#include "options.h"
#include "stop.h"

#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

static atomic_bool bar_on_screen;

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* Blanks that reach as far as the first `count` characters of `line` do. Those from U+3000 on are nearly all
 * twice as wide. Fails when the line is shorter than that. */
static bool indent_like(const char *line, size_t count, char *blanks)
{
    for (; count && *line; count--) {
        *blanks++ = *line == '\t' ? '\t' : ' ';
        if ((unsigned char)line[0] >= 0xe3 && is_continuation(line[1]))
            *blanks++ = ' ';
        for (line++; is_continuation(*line);)
            line++;
    }
    *blanks = 0;
    return !count;
}

void format_error(const ShoalError *error, char text[ERROR_TEXT_SIZE])
{
    char place[32] = "", blanks[sizeof error->source_line];
    if (error->line)
        snprintf(place, sizeof place, error->column ? ":%u:%u" : ":%u", error->line, error->column);
    bool quoted = error->line && error->source_line[0];
    bool pointed = quoted && error->column && indent_like(error->source_line, error->column - 1, blanks);
    snprintf(text, ERROR_TEXT_SIZE, "%s%s: %s\n%s%s%s%s%s%s", error->file[0] ? error->file : "shoal", place,
             error->message, quoted ? "    " : "", quoted ? error->source_line : "", quoted ? "\n" : "",
             pointed ? "    " : "", pointed ? blanks : "", pointed ? "^\n" : "");
    for (char *at = text; *at; at++)
        if (((unsigned char)*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7f)
            *at = ' ';
}

int report_error(const ShoalError *error)
{
    if (stop_requested())
        stop_now();
    char text[ERROR_TEXT_SIZE];
    format_error(error, text);
    progress_erase();
    fputs(text, stderr);
    return STATUS_FAILED;
}

void report_warning(const char *format, ...)
{
    ShoalError warning = {.file = "shoal: warning"};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning.message, sizeof warning.message, format, arguments);
    va_end(arguments);
    char text[ERROR_TEXT_SIZE];
    format_error(&warning, text);
    progress_erase();
    fputs(text, stderr);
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
    if (!progress->enabled || fraction <= 0 || seconds_now() < progress->last_shown + 0.1)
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
