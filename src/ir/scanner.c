#include "ir/scanner.h"

#include "base/format.h"
#include "base/prefix.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

static const char digits[] = "0123456789", hex_digits[] = "0123456789abcdefABCDEF";

bool scanner_fail(Scanner *s, const char *format, ...)
{
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    format_list(message, sizeof message, format, arguments);
    va_end(arguments);
    uint32_t column = s->error->failed ? 0 : (uint32_t)(s->token - s->line_start) + 1;
    s->at = "";
    return fail_in(s->error, s->file, s->line, column, "%s", message);
}

char scanner_peek(Scanner *s)
{
    s->token = s->at += strspn(s->at, " \t");
    return *s->at == ';' || *s->at == '\n' ? 0 : *s->at;
}

static bool is_word_character(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

bool scanner_accept(Scanner *s, const char *token)
{
    if (scanner_peek(s) != *token)
        return false;
    size_t length = strlen(token);
    if (strncmp(s->at, token, length) != 0 ||
        (is_word_character(token[length - 1]) && is_word_character(s->at[length])))
        return false;
    s->at += length;
    return true;
}

bool scanner_accept_one_of(Scanner *s, const char *const *words, uint32_t *index)
{
    for (uint32_t i = 0; words[i]; i++)
        if (scanner_accept(s, words[i])) {
            *index = i;
            return true;
        }
    return false;
}

bool scanner_accept_op(Scanner *s, Op *op)
{
    for (*op = 0; *op < (Op)OP_COUNT; ++*op)
        if (scanner_accept(s, ir_ops[*op].name))
            return true;
    return false;
}

void scanner_expect(Scanner *s, const char *token)
{
    if (!scanner_accept(s, token))
        scanner_fail(s, "expected '%s'", token);
}

uint32_t scanner_one_of(Scanner *s, const char *const *words)
{
    uint32_t index = 0;
    if (scanner_accept_one_of(s, words, &index))
        return index;
    Arena arena = {0};
    Text list = {.arena = &arena};
    for (size_t i = 0; words[i]; i++)
        text_print(&list, "%s%s", i == 0 ? "" : words[i + 1] ? ", " : " or ", words[i]);
    scanner_fail(s, "expected %s", list.data);
    arena_free(&arena);
    return 0;
}

Op scanner_op(Scanner *s)
{
    Op op;
    if (scanner_accept_op(s, &op))
        return op;
    scanner_fail(s, "expected the name of an op");
    return OP_const; /* parsing goes on to the end of the line, and looks the op up */
}

uint32_t scanner_number(Scanner *s, uint32_t most)
{
    scanner_peek(s);
    size_t length = strspn(s->at, digits);
    unsigned long long number = length ? strtoull(s->at, NULL, 10) : 0;
    if (!length || number > most)
        return scanner_fail(s, "expected a whole number, at most %u", most);
    s->at += length;
    return (uint32_t)number;
}

static uint32_t scan_bits(Scanner *s)
{
    scanner_expect(s, "(");
    size_t length = starts_with(s->at, "0x") ? strspn(s->at + 2, hex_digits) : 0;
    if (length < 1 || length > 8)
        return scanner_fail(s, "expected a float's bits, as in float(0x7f800000)");
    uint32_t bits = (uint32_t)strtoul(s->at + 2, NULL, 16);
    s->at += 2 + length;
    scanner_expect(s, ")");
    return bits;
}

static uint32_t scan_float(Scanner *s)
{
    char *end;
    float value = format_read_float(s->at, &end);
    s->at = end;
    return isfinite(value) ? float_bits(value) : scanner_fail(s, "the number is too large for a float");
}

uint32_t scanner_constant(Scanner *s, Type *type)
{
    uint32_t truth;
    *type = TYPE_B;
    if (scanner_accept_one_of(s, (const char *[]){"false", "true", NULL}, &truth))
        return truth;
    *type = TYPE_F;
    if (scanner_accept(s, "float"))
        return scan_bits(s);
    bool is_negative = *s->at == '-';
    size_t length = strspn(s->at + is_negative, digits);
    if (!length)
        return scanner_fail(s, "expected a value or a constant");
    char next = s->at[is_negative + length];
    if (next == '.' || next == 'e')
        return scan_float(s);
    *type = TYPE_I;
    s->at += is_negative;
    return is_negative ? 0U - scanner_number(s, 1U << 31) : scanner_number(s, UINT32_MAX);
}

const char *scanner_string(Scanner *s, Arena *arena)
{
    scanner_expect(s, "\"");
    size_t length = strcspn(s->at, "\"\n");
    char *text = arena_alloc(arena, length + 1), *out = text;
    for (const char *end = s->at + length; s->at < end; s->at++) {
        *out++ = *s->at;
        if (starts_with(s->at, "\\x") && strspn(s->at + 2, hex_digits) >= 2) {
            out[-1] = (char)strtoul((char[]){s->at[2], s->at[3], 0}, NULL, 16);
            s->at += 3;
        }
    }
    scanner_expect(s, "\"");
    return text;
}

Word scanner_symbol(Scanner *s, const char *sigil)
{
    scanner_expect(s, sigil);
    Word word = {s->token, 1};
    for (; is_word_character(*s->at); s->at++)
        word.length++;
    if (word.length == 1)
        scanner_fail(s, "expected a name or a number after '%s'", sigil);
    return s->error->failed ? (Word){sigil, 1} : word;
}

void scanner_next_line(Scanner *s)
{
    if (scanner_peek(s))
        scanner_fail(s, "expected the end of the line");
    while (*s->at && !scanner_peek(s)) {
        s->at += strcspn(s->at, "\n");
        if (*s->at) {
            s->line_start = ++s->at;
            s->line++;
        }
    }
}
