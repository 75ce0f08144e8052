#include "guard.h"

#include "report.h"
#include "values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const Command *running;
static const char *shader; /* if that is the command's operand */
static const char **sources;
static size_t source_count;

/* An option that is given twice keeps its last value, so these are read once parsing is over. */
static const char **source_fields[MAX_REPEATS], **output_fields[MAX_REPEATS];
static size_t source_field_count, output_field_count;

static ShoalOutput outputs[MAX_REPEATS];
static size_t output_count;

/* Sources come from a callback, which cannot fail. Destructors are skipped, since the library is at work. */
static void check(const ShoalOutput *output, const char *const *paths, size_t count)
{
    ShoalError error = {0};
    if (shoal_check_output(output, paths, count, &error))
        return;
    if (error.kind == SHOAL_ERROR_MEMORY)
        _exit(report_error(&error));
    if (shader && !shoal_check_output(output, &shader, 1, &(ShoalError){0}))
        _exit(usage_error(running, "writing to '%s' would replace the shader", output->path));
    _exit(usage_error(running, "%s", error.message));
}

void guard_source(const char *path)
{
    const char **grown = (const char **)realloc((void *)sources, (source_count + 1) * sizeof *sources);
    const char *copy = strdup(input_path(path));
    if (!grown || !copy) {
        fputs("shoal: not enough memory\n", stderr);
        _exit(STATUS_FAILED);
    }
    sources = grown;
    sources[source_count++] = copy;
    for (size_t i = 0; i < output_count; i++)
        check(&outputs[i], &copy, 1);
}

void guard_output(const char *path, const ShoalOutputFormat *format)
{
    if (format && format->kind == SHOAL_OUTPUT_SEQUENCE)
        return;
    ShoalOutput output = {.path = path, .format = format};
    check(&output, sources, source_count);
    if (output_count < MAX_REPEATS)
        outputs[output_count++] = output;
}

void guard_command(const Command *command, Operands operands)
{
    running = command;
    if (operands.count && strcmp(command->operand, "a shader") == 0)
        shader = input_path(operands.items[0]);
    for (size_t i = 0; i < operands.count; i++)
        guard_source(operands.items[i]);
    for (size_t i = 0; i < source_field_count; i++)
        guard_source(*source_fields[i]);
    for (size_t i = 0; i < output_field_count; i++)
        guard_output(output_path(*output_fields[i]), NULL);
}

const char *parse_source(const char *text, void *field)
{
    if (!*(const char **)field)
        source_fields[source_field_count++] = (const char **)field;
    return parse_text(text, field);
}

const char *parse_output(const char *text, void *field)
{
    if (!*(const char **)field)
        output_fields[output_field_count++] = (const char **)field;
    return parse_text(text, field);
}
