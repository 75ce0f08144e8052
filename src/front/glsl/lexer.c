/* The lexer never fails: what it cannot read becomes a token that is an error only if it survives
 * preprocessing. A backslash at the end of a line joins the next to it, even inside a token or a comment. */
#include "front/glsl/lexer.h"

#include "base/format.h"

#include <stdlib.h>

#include "base/encoding.h"
#include "front/glsl/bounds.h"

typedef struct {
    char text[GLSL_MAX_TOKEN_LENGTH];
    size_t length; /* may pass the size of `text` */
} Spelling;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static const char *after_joins(const char *at)
{
    while (at[0] == '\\' && at[1] == '\n')
        at += 2;
    return at;
}

/* The next byte, having passed any joined line ends. */
static char peek(Lexer *lexer)
{
    for (const char *next = after_joins(lexer->at); lexer->at < next; lexer->at += 2) {
        lexer->line++;
        lexer->column = 0;
    }
    return *lexer->at;
}

static char peek_second(Lexer *lexer)
{
    return *(peek(lexer) ? after_joins(lexer->at + 1) : "");
}

static char advance(Lexer *lexer)
{
    char c = peek(lexer);
    if (c)
        lexer->at++;
    if (c == '\n') {
        lexer->line++;
        lexer->column = 0;
    } else if (c && (c & 0xc0) != 0x80) {
        lexer->column++;
    }
    return c;
}

static void take(Lexer *lexer, Spelling *spelling)
{
    char c = advance(lexer);
    if (spelling->length < sizeof spelling->text)
        spelling->text[spelling->length] = c;
    spelling->length++;
}

/* The size of the blank at `at`, or 0. Code pasted from a page or typed with an input method has
 * no-break, ideographic and zero-width spaces, and blanks after a joining backslash. */
static size_t blank_size(const char *at)
{
    if (*at == '\\') {
        size_t blanks = strspn(at + 1, " \t");
        return at[1 + blanks] == '\n' ? blanks + 2 : !at[1 + blanks];
    }
    size_t size;
    uint32_t c = encoding_character(at, &size);
    bool blank = c == ' ' || c == '\t' || c == '\v' || c == '\f' || c == 0xa0 ||
                 (c >= 0x2000 && c <= 0x200b) || c == 0x202f || c == 0x3000 || c == 0xfeff;
    return blank ? size : 0;
}

static bool skip_block_comment(Lexer *lexer)
{
    Lexer start = *lexer;
    advance(lexer);
    advance(lexer);
    for (char c; (c = advance(lexer));) {
        if (c == '*' && peek(lexer) == '/')
            return advance(lexer);
    }
    *lexer = start;
    return false;
}

/* In Shift-JIS, Big5 and GBK a character's second byte can be a backslash, which must not hide the next line.
 */
static void skip_line_comment(Lexer *lexer)
{
    while (peek(lexer) && peek(lexer) != '\n')
        if (advance(lexer) & 0x80 && *lexer->at == '\\')
            lexer->at++;
}

/* Stops at a token, the end of the text, or a comment that never ends. */
static bool skip_space(Lexer *lexer)
{
    for (bool skipped = false;; skipped = true) {
        char c = peek(lexer);
        size_t blanks = blank_size(lexer->at);
        if (blanks) {
            while (blanks--)
                advance(lexer);
        } else if (c == '\n') {
            advance(lexer);
            lexer->within_line = false;
        } else if (c == '/' && peek_second(lexer) == '/') {
            skip_line_comment(lexer);
        } else if (c != '/' || peek_second(lexer) != '*' || !skip_block_comment(lexer)) {
            return skipped;
        }
    }
}

static TokenKind take_number(Lexer *lexer, Spelling *spelling)
{
    bool hexadecimal = peek(lexer) == '0' && (peek_second(lexer) | 0x20) == 'x';
    for (char c; is_digit(c = peek(lexer)) || is_letter(c) || c == '.';) {
        take(lexer, spelling);
        if (!hexadecimal && (c == 'e' || c == 'E') && (peek(lexer) == '+' || peek(lexer) == '-'))
            take(lexer, spelling);
    }
    return TOKEN_NUMBER;
}

static TokenKind take_punctuation(Lexer *lexer, Spelling *spelling)
{
    char first = peek(lexer);
    take(lexer, spelling);
    bool doubled = peek(lexer) == first && strchr("+-<>&|^#", first);
    if (doubled)
        take(lexer, spelling);
    if (peek(lexer) == '=' && strchr(doubled ? "<>" : "+-*/%<>=!&|^", first))
        take(lexer, spelling);
    return TOKEN_PUNCTUATION;
}

static TokenKind take_token(Lexer *lexer, Spelling *spelling)
{
    char c = peek(lexer);
    if (!c)
        return TOKEN_END;
    if (is_letter(c)) {
        while (is_letter(peek(lexer)) || is_digit(peek(lexer)))
            take(lexer, spelling);
        return TOKEN_WORD;
    }
    if (is_digit(c) || (c == '.' && is_digit(peek_second(lexer))))
        return take_number(lexer, spelling);
    if (c == '/' && peek_second(lexer) == '*') {
        lexer->at += strlen(lexer->at);
        return TOKEN_UNCLOSED;
    }
    if (strchr("+-*/%<>=!&|^~?:;,.()[]{}#", c))
        return take_punctuation(lexer, spelling);

    const char *close = c == '"' ? strpbrk(lexer->at + 1, "\"\n") : NULL;
    if (close && *close == '"') {
        while (lexer->at <= close)
            take(lexer, spelling);
        return TOKEN_STRING;
    }
    size_t size;
    for (encoding_character(lexer->at, &size); size; size--)
        take(lexer, spelling);
    return TOKEN_STRAY;
}

Token lexer_next(Lexer *lexer)
{
    Token token = {.after_space = skip_space(lexer), .file = lexer->file};
    token.line = lexer->line;
    token.column = lexer->column + 1;
    token.starts_line = !lexer->within_line;
    lexer->within_line = true;

    Spelling spelling;
    spelling.length = 0;
    token.kind = take_token(lexer, &spelling);
    if (spelling.length > sizeof spelling.text) {
        token.kind = TOKEN_TOO_LONG;
        spelling.length = 0;
    }
    token.name = names_intern(lexer->names, spelling.text, spelling.length);
    return token;
}

void lexer_append(Names *names, Tokens *tokens, const char *text, const Token *where)
{
    Lexer lexer = {.names = names, .at = text, .file = where->file};
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        token.line = where->line;
        token.column = where->column;
        list_push(names->arena, tokens, token);
    }
}

bool tokens_enclose(const Tokens *tokens, const char *opening, const char *word, const char *closing)
{
    bool is_inside = false;
    for (uint32_t i = 0; i < tokens->count; i++) {
        const Token *token = &tokens->items[i];
        is_inside = (is_inside || token_is(token, opening)) && !token_is(token, closing);
        if (is_inside && token_is(token, word))
            return true;
    }
    return false;
}

bool lexer_is_word(const char *text)
{
    const char *end = text;
    while (is_letter(*end) || is_digit(*end))
        end++;
    return is_letter(*text) && !*end;
}

bool lexer_number(const Token *token, double *value, bool *is_float)
{
    const char *text = token->name->text;
    char *suffix;
    *is_float = !strpbrk(text, "xX") && strpbrk(text, ".eE");
    if (*is_float) {
        *value = format_read_double(text, &suffix);
    } else {
        *value = (double)strtoull(text, &suffix, 0);
    }
    return token->kind == TOKEN_NUMBER &&
           (!*suffix || (!suffix[1] && strchr(*is_float ? "fF" : "uU", *suffix)));
}
