/* UTF-8 text to preprocessing tokens. */
#ifndef SHOAL_FRONT_GLSL_LEXER_H
#define SHOAL_FRONT_GLSL_LEXER_H

#include <string.h>

#include "base/error.h"
#include "front/glsl/names.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_NUMBER,
    TOKEN_PUNCTUATION,
    TOKEN_STRING,    /* with its quotes; only directives have a use for one */
    TOKEN_STRAY,     /* a character that GLSL lacks: an error unless the preprocessor removes it */
    TOKEN_TOO_LONG,  /* likewise */
    TOKEN_UNCLOSED,  /* a comment that never ends */
    TOKEN_MACRO_END, /* inside the preprocessor: the named macro may be expanded again */
    TOKEN_FREE,      /* names a macro that becomes a uniform, and is followed by its expansion in brackets */
} TokenKind;

typedef struct {
    Name *name;
    uint32_t line, column; /* line 0 is the host's own code; columns count characters */
    uint16_t file;
    uint8_t kind;
    bool starts_line, after_space;
    bool painted; /* met inside its own macro's expansion, so never expanded */
} Token;

typedef LIST(Token) Tokens;

/* Start with the first four fields, and `line` at 1. */
typedef struct {
    Names *names;
    const char *at;
    uint16_t file;
    uint32_t line, column;
    bool within_line;
} Lexer;

/* Returns TOKEN_END for ever once the text is used up. */
Token lexer_next(Lexer *lexer);

/* Appends the tokens of `text`, all placed at `where`. */
void lexer_append(Names *names, Tokens *tokens, const char *text, const Token *where);

/* Whether `word` stands anywhere between an `opening` and the next `closing`. */
bool tokens_enclose(const Tokens *tokens, const char *opening, const char *word, const char *closing);

/* A literal's value, whatever the locale. Returns false when it is not an int, uint or float. */
bool lexer_number(const Token *token, double *value, bool *is_float);

/* Blames a token. Returns false. */
#define fail_on(error, map, token, ...) \
    fail_in((error), &(map)->files.items[(token)->file], (token)->line, (token)->column, __VA_ARGS__)

/* Whether the text is one word, which can be written into code as a name. */
bool lexer_is_word(const char *text);

/* 1 for an opening bracket of any shape, -1 for a closing one, and otherwise 0. */
static inline int token_nesting(const Token *token)
{
    int c = token->kind == TOKEN_PUNCTUATION ? token->name->text[0] : 0;
    return (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
}

static inline bool token_is(const Token *token, const char *text)
{
    return token->name->text[0] == text[0] && strcmp(token->name->text, text) == 0;
}

#endif
