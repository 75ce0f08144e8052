#include "front/glsl/messages.h"

#include <stdlib.h>

bool fail_from_log(Arena *arena, const GlslShader *shader, const Emitted *emitted, const char *log,
                   ShoalError *error)
{
    (void)arena;
    const char *line = strstr(log, "ERROR: ");
    line = line ? line + strlen("ERROR: ") : log;
    SourcePlace place = {0};
    if (strncmp(line, "0:", 2) == 0) {
        char *end;
        unsigned long number = strtoul(line + 2, &end, 10);
        if (number - 1 < emitted->places.count)
            place = emitted->places.items[number - 1];
        line = end + strspn(end, ": ");
    }
    return fail_in(error, &shader->source.files.items[place.file], place.line, place.column, "%.*s",
                   (int)strcspn(line, "\n"), line);
}
