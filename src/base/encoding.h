/* Text as people save it, turned into the one form that the readers know. */
#ifndef SHOAL_BASE_ENCODING_H
#define SHOAL_BASE_ENCODING_H

#include "base/arena.h"

/* Returns valid UTF-8 with \n line ends, no byte-order mark and a closing zero byte. Never fails.
 *
 * It takes UTF-8, and UTF-16 or UTF-32 of either byte order, with or without a mark, and LF, CRLF or
 * CR. Anything else is Shift-JIS when it reads as Japanese and Windows-1252 otherwise. Zero bytes and
 * a Ctrl-Z at the end are dropped; a zero elsewhere becomes U+FFFD. `length` may be NULL. */
char *encoding_to_utf8(Arena *arena, const void *data, size_t size, size_t *length);

/* Decodes the character at `text`, which must be valid UTF-8, and gives its size in bytes. */
uint32_t encoding_character(const char *text, size_t *size);

#endif
