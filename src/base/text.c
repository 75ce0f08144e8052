#include "base/text.h"

#include "base/format.h"

#include <stdarg.h>
#include <string.h>

static char *extend(Text *text, size_t length)
{
    if (text->length + length >= text->capacity) {
        size_t capacity = 2 * (text->length + length) + 64;
        char *grown = arena_alloc(text->arena, capacity);
        text->capacity = capacity;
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
    size_t length = (size_t)format_list(NULL, 0, format, arguments);
    va_end(arguments);

    va_start(arguments, format);
    format_list(extend(text, length), length + 1, format, arguments);
    va_end(arguments);
}

void text_append_hex(Text *text, const void *bytes, size_t length)
{
    static const char digits[] = "0123456789abcdef";
    for (const uint8_t *byte = bytes; length--; byte++)
        text_append(text, (char[]){digits[*byte >> 4], digits[*byte & 15]}, 2);
}

void text_append_base64(Text *text, const void *bytes, size_t length)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < length; at += 3) {
        size_t count = length - at < 3 ? length - at : 3;
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)((const uint8_t *)bytes)[at + i] << (16 - 8 * i);
        char group[] = "====";
        for (size_t i = 0; i <= count; i++)
            group[i] = digits[bits >> (18 - 6 * i) & 63];
        text_append(text, group, 4);
    }
}

char *text_release(Text *text, bool ok, ShoalError *error)
{
    char *copy = ok ? strdup(text->data ? text->data : "") : NULL;
    if (ok && !copy)
        fail_memory(error);
    arena_free(text->arena);
    return copy;
}
