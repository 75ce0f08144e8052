/* Text or bytes built up piece by piece inside an arena. */
#ifndef SHOAL_BASE_TEXT_H
#define SHOAL_BASE_TEXT_H

#include "base/error.h"

/* Start with (Text){.arena = ...}. After any append, `data` ends in a zero byte. */
typedef struct {
    Arena *arena;
    char *data;
    size_t length, capacity;
} Text;

void text_append(Text *text, const void *bytes, size_t length);
void text_print(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Two lower-case digits for each byte. */
void text_append_hex(Text *text, const void *bytes, size_t length);
void text_append_base64(Text *text, const void *bytes, size_t length);

/* A copy from malloc, or NULL unless `ok`. Frees the text's arena. */
char *text_release(Text *text, bool ok, ShoalError *error);

#endif
