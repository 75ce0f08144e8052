/* The only file that uses ICU. */
#include "base/encoding.h"

#include <string.h>
#include <unicode/ucnv.h>
#include <unicode/utf8.h>

#include "base/text.h"

uint32_t encoding_character(const char *text, size_t *size)
{
    int32_t at = 0;
    UChar32 character;
    /* NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): within ICU's macro */
    U8_NEXT_OR_FFFD((const uint8_t *)text, at, -1, character);
    *size = (size_t)at;
    return (uint32_t)character;
}

static Text decode(Arena *arena, const char *bytes, int32_t size)
{
    UErrorCode status = U_ZERO_ERROR;
    int32_t mark = 0, room = size < INT32_MAX / 3 ? 3 * size : INT32_MAX; /* U+FFFD takes three bytes */
    const char *marked = ucnv_detectUnicodeSignature(bytes, size, &mark, &status);
    char *text = arena_alloc(arena, (size_t)room + 1);
    int32_t length =
        ucnv_convert("UTF-8", marked ? marked : "UTF-8", text, room, bytes + mark, size - mark, &status);
    return (Text){.data = text, .length = U_SUCCESS(status) ? (size_t)length : 0};
}

char *encoding_to_utf8(Arena *arena, const void *data, size_t size, size_t *length)
{
    Arena scratch = {0};
    Text raw = decode(&scratch, size ? data : "", (int32_t)size);
    while (raw.length && (raw.data[raw.length - 1] == 0 || raw.data[raw.length - 1] == 0x1a))
        raw.length--;
    raw.data[raw.length] = 0;
    Text text = {arena, arena_alloc(arena, raw.length + 1), .capacity = raw.length + 1};
    for (const char *at = raw.data, *end = at + raw.length; at < end; at++) {
        size_t run = strcspn(at, "\r");
        text_append(&text, at, run);
        at += run;
        if (at < end && !*at)
            text_append(&text, ENCODING_LOST, strlen(ENCODING_LOST));
        else if (at < end && at[1] != '\n')
            text_append(&text, "\n", 1);
    }
    arena_free(&scratch);
    if (length)
        *length = text.length;
    return text.data;
}
