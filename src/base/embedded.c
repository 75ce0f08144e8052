#include "base/embedded.h"

#include <stdlib.h>
#include <string.h>

const char *embedded_text(const char *name)
{
    for (const EmbeddedFile *file = embedded_files; file->name; file++)
        if (strcmp(file->name, name) == 0)
            return file->text;
    abort();
}

static const char *blank_value(const Blank *blanks, const char *name, size_t length)
{
    for (; blanks->name; blanks++)
        if (strlen(blanks->name) == length && memcmp(blanks->name, name, length) == 0)
            return blanks->value;
    abort();
}

void embedded_fill(Text *text, const char *name, const Blank *blanks)
{
    const char *rest = embedded_text(name);
    for (const char *open; (open = strstr(rest, "{{"));) {
        size_t length = strcspn(open + 2, "}");
        const char *value = blank_value(blanks, open + 2, length);
        text_append(text, rest, (size_t)(open - rest));
        text_append(text, value, strlen(value));
        rest = open + length + 4;
    }
    text_append(text, rest, strlen(rest));
}
