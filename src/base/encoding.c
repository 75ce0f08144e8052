/* Code is ASCII whatever the encoding, so a wrong guess between two legacy encodings spoils only comments
 * and file names. Shift-JIS has to be told all the same: the second byte of a character such as 表 is a
 * backslash, which would join the next line to a comment. */
#include "base/encoding.h"

#include <iconv.h>
#include <stdbool.h>
#include <string.h>

#include "base/text.h"

enum { REPLACEMENT = 0xfffd, SAMPLE_SIZE = 4096 };

typedef struct {
    const uint8_t *at, *end;
} Bytes;

typedef struct {
    Text text;
    bool after_return;
} Output;

static void put(Output *output, uint32_t c)
{
    bool second_half = c == '\n' && output->after_return;
    output->after_return = c == '\r';
    if (second_half)
        return;
    if (c == '\r')
        c = '\n';
    if (c == 0 || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff))
        c = REPLACEMENT;

    size_t size = 1U + (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
    uint8_t bytes[4];
    for (size_t i = size - 1; i > 0; i--, c >>= 6)
        bytes[i] = (uint8_t)(0x80 | (c & 0x3f));
    bytes[0] = (uint8_t)(size == 1 ? c : (0xff00U >> size) | c);
    text_append(&output->text, bytes, size);
}

uint32_t encoding_character(const char *text, size_t *size)
{
    uint32_t c = (uint8_t)text[0];
    *size = 1U + (c >= 0xc0) + (c >= 0xe0) + (c >= 0xf0);
    if (*size > 1)
        c &= 0x7fU >> *size;
    for (size_t i = 1; i < *size; i++)
        c = c << 6 | ((uint8_t)text[i] & 0x3f);
    return c;
}

/* The size of the valid UTF-8 character at the start, or 0. */
static size_t utf8_size(Bytes bytes)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = *bytes.at;
    size_t size = 1U + (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
    if ((lead & 0xc0) == 0x80 || lead >= 0xf8 || size > (size_t)(bytes.end - bytes.at))
        return 0;
    for (size_t i = 1; i < size; i++)
        if ((bytes.at[i] & 0xc0) != 0x80)
            return 0;
    uint32_t c = encoding_character((const char *)bytes.at, &size);
    return c >= lowest[size] && c <= 0x10ffff && (c < 0xd800 || c > 0xdfff) ? size : 0;
}

static bool is_utf8(Bytes bytes)
{
    for (size_t size; bytes.at < bytes.end; bytes.at += size)
        if (!(size = utf8_size(bytes)))
            return false;
    return true;
}

/* A byte that is not part of a UTF-8 character is read as Windows-1252, so a mixed file works too. */
static void read_bytes(Output *output, Bytes bytes)
{
    static const uint16_t windows_1252[32] = {
        0x20ac, 0x81,   0x201a, 0x192,  0x201e, 0x2026, 0x2020, 0x2021, 0x2c6,  0x2030, 0x160,
        0x2039, 0x152,  0x8d,   0x17d,  0x8f,   0x90,   0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x2dc,  0x2122, 0x161,  0x203a, 0x153,  0x9d,   0x17e,  0x178,
    };
    while (bytes.at < bytes.end) {
        size_t size = utf8_size(bytes);
        uint8_t byte = *bytes.at;
        if (size)
            put(output, encoding_character((const char *)bytes.at, &size));
        else
            put(output, byte < 0xa0 ? windows_1252[byte - 0x80] : byte);
        bytes.at += size ? size : 1;
    }
}

static bool is_shift_jis_lead(uint8_t byte)
{
    return (byte >= 0x81 && byte <= 0x9f) || (byte >= 0xe0 && byte <= 0xfc);
}

/* Western text can pass for Shift-JIS, as "ér" or "’s" does, but there most of the pairs end in a letter
 * and stand alone among ASCII. */
static bool is_shift_jis(Bytes bytes)
{
    size_t western = 0, japanese = 0;
    for (const uint8_t *at = bytes.at; at < bytes.end; at++) {
        if (!is_shift_jis_lead(*at))
            continue;
        at++;
        if (at == bytes.end || *at < 0x40 || *at == 0x7f || *at > 0xfc)
            return false;
        bool in_run = at + 1 < bytes.end && at[1] >= 0x80;
        if (in_run || *at >= 0x80 || *at == '\\')
            japanese += 1U + in_run;
        else
            western++;
    }
    return japanese && japanese >= western;
}

static void read_shift_jis(Output *output, Bytes bytes)
{
    /* A C library without the tables still leaves the code intact. */
    iconv_t converter = iconv_open("UTF-8", "CP932");
    bool can_convert = (intptr_t)converter != -1;
    while (bytes.at < bytes.end) {
        size_t size = 1U + is_shift_jis_lead(*bytes.at), left = size;
        char original[2], converted[8] = {0}, *from = original, *to = converted;
        size_t room = sizeof converted - 1;
        memcpy(original, bytes.at, size);
        if (*bytes.at < 0x80)
            put(output, *bytes.at);
        else if (can_convert && iconv(converter, &from, &left, &to, &room) != (size_t)-1)
            put(output, encoding_character(converted, &room));
        else
            put(output, REPLACEMENT);
        bytes.at += size;
    }
    if (can_convert)
        iconv_close(converter);
}

typedef struct {
    size_t width; /* of a code unit, in bytes */
    bool big_endian;
} Units;

static uint32_t unit_at(const uint8_t *at, Units units)
{
    uint32_t unit = 0;
    for (size_t i = 0; i < units.width; i++)
        unit = unit << 8 | at[units.big_endian ? i : units.width - 1 - i];
    return unit;
}

/* Whether the text has a byte-order mark in these units, or failing that a good share of ASCII. */
static bool has_units(Bytes bytes, Units units, bool marked)
{
    size_t count = (size_t)(bytes.end - bytes.at) / units.width, ascii = 0;
    if (marked)
        return count && unit_at(bytes.at, units) == 0xfeff;
    count = count < SAMPLE_SIZE ? count : SAMPLE_SIZE;
    for (size_t i = 0; i < count; i++) {
        uint32_t unit = unit_at(bytes.at + i * units.width, units);
        if (unit > 0x10ffff)
            return false;
        ascii += unit && unit < 0x80;
    }
    return count > 1 && 4 * ascii > count;
}

static Units find_units(Bytes bytes)
{
    static const Units candidates[] = {{4, false}, {4, true}, {2, false}, {2, true}};
    for (int marked = 1; marked >= 0; marked--)
        for (size_t i = 0; i < COUNT_OF(candidates); i++)
            if (has_units(bytes, candidates[i], marked))
                return candidates[i];
    return (Units){.width = 1};
}

static void read_units(Output *output, Bytes bytes, Units units)
{
    for (; bytes.at < bytes.end; bytes.at += units.width) {
        uint32_t c = unit_at(bytes.at, units);
        uint32_t low = c >> 10 == 0x36 && bytes.at + units.width < bytes.end
                           ? unit_at(bytes.at + units.width, units)
                           : 0;
        if (low >> 10 == 0x37) {
            c = 0x10000 + ((c & 0x3ff) << 10 | (low & 0x3ff));
            bytes.at += units.width;
        }
        put(output, c);
    }
}

/* Drops the mark, a broken last unit, and the zeros or Ctrl-Z that old tools end a file with. */
static Bytes trim(Bytes bytes, Units units)
{
    bytes.end -= (size_t)(bytes.end - bytes.at) % units.width;
    if (units.width > 1 && has_units(bytes, units, true))
        bytes.at += units.width;
    while (units.width == 1 && bytes.end - bytes.at >= 3 && memcmp(bytes.at, "\xef\xbb\xbf", 3) == 0)
        bytes.at += 3;
    for (uint32_t last; bytes.at < bytes.end; bytes.end -= units.width)
        if ((last = unit_at(bytes.end - units.width, units)) != 0 && last != 0x1a)
            break;
    return bytes;
}

char *encoding_to_utf8(Arena *arena, const void *data, size_t size, size_t *length)
{
    Output output = {.text = {.arena = arena, .data = arena_alloc(arena, size + 1), .capacity = size + 1}};
    if (size) {
        Bytes bytes = {data, (const uint8_t *)data + size};
        Units units = find_units(bytes);
        bytes = trim(bytes, units);
        if (units.width > 1)
            read_units(&output, bytes, units);
        else if (!is_utf8(bytes) && is_shift_jis(bytes))
            read_shift_jis(&output, bytes);
        else
            read_bytes(&output, bytes);
    }
    if (length)
        *length = output.text.length;
    return output.text.data;
}
