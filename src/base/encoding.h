/* Text as people save it, turned into the one form that the readers know. */
#ifndef SHOAL_BASE_ENCODING_H
#define SHOAL_BASE_ENCODING_H

#include "base/arena.h"

/* U+FFFD, which stands for bytes that were not text. It is harmless in a comment. A reader that meets it
 * where the words matter refuses the file with ENCODING_ADVICE. */
#define ENCODING_LOST "\xef\xbf\xbd"
#define ENCODING_ADVICE \
    "some bytes are not UTF-8: save the file as UTF-8, or as UTF-16 with a byte-order mark"

/* Returns valid UTF-8 with \n line ends, no byte-order mark and a closing zero byte. Never fails.
 *
 * The bytes, fewer than 2 GiB, are UTF-8 unless a byte-order mark says otherwise, with LF, CRLF or CR. Zeros
 * and a Ctrl-Z at the end are dropped; a zero elsewhere is ENCODING_LOST. `length` may be NULL. */
char *encoding_to_utf8(Arena *arena, const void *data, size_t size, size_t *length);

/* Decodes the character at `text`, and gives its size in bytes. What is not UTF-8 is U+FFFD. */
uint32_t encoding_character(const char *text, size_t *size);

#endif
