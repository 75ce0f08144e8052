#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char *extend(Text *text, size_t length)
{
    if (text->length + length >= text->capacity) {
        text->capacity = 2 * (text->length + length) + 64;
        char *grown = arena_alloc(text->arena, text->capacity);
        text->data = text->length ? memcpy(grown, text->data, text->length) : grown;
    }
    char *tail = text->data + text->length;
    text->length += length;
    tail[length] = 0;
    return tail;
}

void text_append(Text *text, const void *bytes, size_t length)
{
    char *tail = extend(text, length);
    if (length)
        memcpy(tail, bytes, length);
}

void text_print(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    va_start(arguments, format);
    vsnprintf(extend(text, length), length + 1, format, arguments);
    va_end(arguments);
}
