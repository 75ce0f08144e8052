/* Numbers to and from text, with a decimal point whatever locale the calling program has set. */
#ifndef SHOAL_BASE_FORMAT_H
#define SHOAL_BASE_FORMAT_H

#include <stdarg.h>
#include <stddef.h>

/* As vsnprintf and snprintf. */
int format_list(char *text, size_t size, const char *format, va_list arguments);
int format_into(char *text, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* As strtod and strtof. */
double format_read_double(const char *text, char **end);
float format_read_float(const char *text, char **end);

#endif
