/* Running a compiler as a filter. */
#ifndef SHOAL_BACK_GPU_TOOL_H
#define SHOAL_BACK_GPU_TOOL_H

#include "ir/inputs.h"

enum { TOOL_SECONDS = 120 };

typedef struct {
    char *output, *messages;
} ToolResult;

/* `words` ends with NULL, and the first is looked for on the PATH. No shell is involved. A program that is
 * missing, fails, crashes or runs for longer than `seconds` is an error that quotes its complaint. */
bool tool_run(const char *const *words, const char *input, int seconds, const atomic_int *cancel,
              Arena *arena, ToolResult *result, ShoalError *error);

#endif
