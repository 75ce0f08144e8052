/* Names, strings, comments and numbers that mean in Python what they meant in the shader, and nothing more.
 */
#include "back/tensor/python.h"

#include "base/embedded.h"
#include "base/encoding.h"
#include "base/format.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_IDENTIFIER = 64, MAX_COMMENT = 200 };

/* Keywords, the built-in names, and the names that the module's own code uses. */
static const char reserved[] =
    " False None True and as assert async await break class continue def del elif else except finally for"
    " from global if import in is lambda nonlocal not or pass raise return try while with yield"
    " abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr classmethod compile"
    " complex delattr dict dir divmod enumerate eval exec filter float format frozenset getattr globals"
    " hasattr hash help hex id input int isinstance issubclass iter len list locals map max memoryview min"
    " next object oct open ord pow print property range repr reversed round set setattr slice sorted"
    " staticmethod str sum super tuple type vars zip TypeError ValueError"
    " Any Iterable Sequence Tensor base64 contextlib torch Shader self given u TEXELS ";

static const char *prelude(void)
{
    return embedded_text("back/tensor/prelude.py");
}

static bool is_word_character(char c)
{
    return isascii(c) && (isalnum(c) || c == '_');
}

/* Names */

static bool is_taken(const PythonScope *scope, const char *name)
{
    for (; scope; scope = scope->outer)
        for (uint32_t i = 0; i < scope->names.count; i++)
            if (strcmp(scope->names.items[i], name) == 0)
                return true;
    return false;
}

static bool is_reserved(const char *name)
{
    static const char *const forms[][2] = {{"\ndef ", "("}, {"\nclass ", "("}, {"\nclass ", ":"}};
    char wanted[2 * MAX_IDENTIFIER];
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        snprintf(wanted, sizeof wanted, "%s%s%s", forms[i][0], name, forms[i][1]);
        if (strstr(prelude(), wanted))
            return true;
    }
    snprintf(wanted, sizeof wanted, " %s ", name);
    return strstr(reserved, wanted);
}

const char *python_identifier(PythonScope *scope, const char *name)
{
    /* Python gives a meaning to leading underscores. */
    char stem[MAX_IDENTIFIER + 2] = "v";
    size_t length = !isascii(*name) || !isalpha(*name);
    for (; *name && length < MAX_IDENTIFIER; name++)
        if (*name != ']')
            stem[length++] = (char)(is_word_character(*name) ? *name : '_');
    while (is_reserved(stem) && length <= MAX_IDENTIFIER)
        stem[length++] = '_';
    const char *identifier = arena_string(scope->arena, stem, length);
    for (uint32_t number = 2; is_taken(scope, identifier); number++)
        identifier = arena_format(scope->arena, "%s%s%u", stem, stem[length - 1] == '_' ? "" : "_", number);
    list_push(scope->arena, &scope->names, identifier);
    return identifier;
}

/* Text */

void python_string(Text *text, const char *string)
{
    text_print(text, "\"");
    for (; *string; string++) {
        bool is_plain = *string >= ' ' && *string <= '~' && *string != '"' && *string != '\\';
        text_print(text, is_plain ? "%c" : "\\x%02x", (unsigned char)*string);
    }
    text_print(text, "\"");
}

/* These end a line for some reader, or reorder the text around them. */
static bool is_control(uint32_t character)
{
    return character < ' ' || (character >= 0x7f && character <= 0x9f) ||
           (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

void python_comment(Text *text, const char *comment, size_t length)
{
    size_t at = 0, size;
    for (; at < length && at < MAX_COMMENT; at += size) {
        bool is_blank = is_control(encoding_character(comment + at, &size));
        text_append(text, is_blank ? " " : comment + at, is_blank ? 1 : size);
    }
    if (at < length)
        text_print(text, " ...");
}

static void float_literal(Text *text, float value)
{
    if (!isfinite(value)) {
        text_print(text, isnan(value) ? "torch.nan" : value < 0 ? "-torch.inf" : "torch.inf");
        return;
    }
    /* PyTorch refuses a double above the largest float, even one that would round to it. */
    char digits[32];
    int precision = fabsf(value) == FLT_MAX ? DBL_DECIMAL_DIG : FLT_DIG;
    do
        format_into(digits, sizeof digits, "%.*g", precision++, value);
    while ((float)format_read_double(digits, NULL) != value && precision <= DBL_DECIMAL_DIG);
    text_print(text, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

void python_literal(Text *text, Type type, uint32_t bits)
{
    if (type == TYPE_F)
        float_literal(text, bits_float(bits));
    else if (type == TYPE_B)
        text_print(text, bits ? "True" : "False");
    else
        text_print(text, "%d", (int32_t)bits);
}

/* The prelude */

/* Whether a line of code, rather than a comment or a docstring, calls a name or takes an attribute of it. */
static bool uses(const char *code, const char *name)
{
    for (const char *at = code; (at = strstr(at, name)); at++) {
        const char *line = at;
        while (line > code && line[-1] != '\n')
            line--;
        char after = at[strlen(name)];
        if (line[strspn(line, " ")] != '#' && (at == code || !is_word_character(at[-1])) &&
            (after == '(' || after == '.'))
            return true;
    }
    return false;
}

void python_prelude(Text *text, const char *code)
{
    static const char gap[] = "\n\n\n";
    Arena *arena = text->arena;
    LIST(const char *) definitions = {0};
    const char *imports = strstr(prelude(), "\nimport ") + 1, *imports_end = strstr(imports, gap);
    for (const char *at = imports_end, *next; at; at = next) {
        at += strlen(gap);
        next = strstr(at, gap);
        const char *definition = arena_string(arena, at, next ? (size_t)(next - at) : strlen(at) - 1);
        list_push(arena, &definitions, definition);
    }
    bool *is_used = arena_array(arena, bool, definitions.count);
    LIST(const char *) users = {0};
    list_push(arena, &users, code);
    for (uint32_t i = 0; i < users.count; i++) {
        for (uint32_t j = 0; j < definitions.count; j++) {
            const char *name = strchr(definitions.items[j], ' ') + 1;
            if (is_used[j] || !uses(users.items[i], arena_string(arena, name, strcspn(name, "(:"))))
                continue;
            is_used[j] = true;
            list_push(arena, &users, definitions.items[j]);
        }
    }
    text_append(text, imports, (size_t)(imports_end - imports));
    for (uint32_t i = 0; i < definitions.count; i++)
        if (is_used[i])
            text_print(text, "%s%s", gap, definitions.items[i]);
    text_print(text, "\n");
}
