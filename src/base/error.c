#include "base/error.h"

#include "base/format.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Tells the kind of the coming error from one that is left in a ShoalError whose `failed` was cleared. */
static const uint64_t coming = (uint64_t)1 << 32;

ShoalError *error_of_kind(ShoalErrorKind kind, ShoalError *error)
{
    if (!error->failed)
        error->kind = coming + kind;
    return error;
}

static void record(ShoalError *error, const SourceFile *file, SourcePlace place, const char *format,
                   va_list arguments)
{
    if (error->failed)
        return;
    *error =
        (ShoalError){.failed = true, .kind = error->kind > coming ? error->kind - coming : SHOAL_ERROR_INPUT};
    format_list(error->message, sizeof error->message, format, arguments);
    if (!file)
        return;
    size_t length;
    const char *line = source_line(file, place.line, &length);
    snprintf(error->file, sizeof error->file, "%s", file->name);
    snprintf(error->source_line, sizeof error->source_line, "%.*s", (int)length, line);
    error->line = place.line;
    error->column = place.column;
}

bool fail(ShoalError *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(error, NULL, (SourcePlace){0}, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_memory(ShoalError *error)
{
    return fail(of_kind(MEMORY, error), "out of memory");
}

bool fail_in(ShoalError *error, const SourceFile *file, uint32_t line, uint32_t column, const char *format,
             ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(error, file, (SourcePlace){.line = line, .column = column}, format, arguments);
    va_end(arguments);
    return false;
}

/* An instruction knows only its line, so the line's first word stands for it. */
static uint32_t first_column(const SourceFile *file, uint32_t line)
{
    size_t length;
    return 1 + (uint32_t)strspn(source_line(file, line, &length), " \t");
}

bool fail_at(ShoalError *error, const SourceMap *map, uint32_t place, const char *format, ...)
{
    SourcePlace where = source_place(map, place);
    const SourceFile *file = where.file < map->files.count ? &map->files.items[where.file] : NULL;
    if (file && where.line && !where.column)
        where.column = first_column(file, where.line);
    va_list arguments;
    va_start(arguments, format);
    record(error, file, where, format, arguments);
    va_end(arguments);
    return false;
}

bool check_reserved(const uint64_t *words, size_t size, ShoalError *error)
{
    for (size_t i = 0; i < size / sizeof *words; i++)
        if (words[i])
            return fail(of_kind(ARGUMENT, error),
                        "the options were not zeroed, or need a later shoal than " SHOAL_VERSION);
    return true;
}
