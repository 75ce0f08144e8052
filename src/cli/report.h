/* Everything that the program says on standard error: errors, warnings and the progress bar. */
#ifndef SHOAL_CLI_REPORT_H
#define SHOAL_CLI_REPORT_H

#include "shoal.h"

#include <stddef.h>

/* Prints the error, unless the program was told to stop, which explains itself. Returns STATUS_FAILED. */
int report_error(const ShoalError *error);
void report_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* As shoal_error_text, but in the command line's terms. */
void report_words(ShoalError error, char *text);

/* Records an error of the program's own, and returns false. `path` may be NULL. */
bool fail_with(ShoalError *error, const char *path, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

double seconds_now(void);

/* The bar appears only on a terminal, and only once the work has lasted a moment. */
typedef struct {
    double started, last_shown;
    bool enabled;
} Progress;

Progress progress_start(void);
/* With a negative fraction, for work of unknown length, only the label is shown. */
void progress_show(Progress *progress, double fraction, const char *label);
void progress_erase(void);

/* The library's messages name an option by its field in C. This puts the flag there, within `size` bytes. */
void use_command_line_terms(char *message, size_t size);

/* For a .npz file that is named .npy. Scripts rely on its being an archive. `path` may be NULL. */
void warn_if_misnamed_archive(const char *path, const char *advice);

#endif
