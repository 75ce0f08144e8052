#include "base/format.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

/* Switches this thread alone, and returns what it had. The C locale is built in, so this allocates nothing.
 */
static locale_t enter_plain(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_plain(locale_t earlier)
{
    freelocale(uselocale(earlier));
}

int format_list(char *text, size_t size, const char *format, va_list arguments)
{
    locale_t earlier = enter_plain();
    int length = vsnprintf(text, size, format, arguments);
    leave_plain(earlier);
    return length;
}

int format_into(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = format_list(text, size, format, arguments);
    va_end(arguments);
    return length;
}

double format_read_double(const char *text, char **end)
{
    locale_t earlier = enter_plain();
    double value = strtod(text, end);
    leave_plain(earlier);
    return value;
}

float format_read_float(const char *text, char **end)
{
    locale_t earlier = enter_plain();
    float value = strtof(text, end);
    leave_plain(earlier);
    return value;
}
