/* Defaults that stand in comments, since the GLSL of gl-transitions has no initialisers for uniforms. After
 * `uniform vec2 centre`, on either side of the semicolon, a comment such as `// = vec2(0.5, 0.5)` becomes
 * one. */
#include "front/glsl/rewrites.h"

/* A file's lines are visited in order, so that many uniforms take no longer than one. */
typedef struct {
    uint32_t file, line;
    const char *at;
} Cursor;

/* What follows a token in its file, or NULL if it is not there, as when a macro made it. */
static const char *text_after(const Preprocessor *pp, Cursor *cursor, const Token *token)
{
    if (!cursor->at || cursor->file != token->file || cursor->line > token->line)
        *cursor = (Cursor){token->file, 1, pp->shader->source.files.items[token->file].text};
    for (const char *end; cursor->line < token->line && (end = strchr(cursor->at, '\n')); cursor->line++)
        cursor->at = end + 1;
    const char *at = cursor->at;
    for (uint32_t column = 1; column < token->column && *at; column += (*at & 0xc0) != 0x80)
        at++;
    return strncmp(at, token->name->text, token->name->length) == 0 ? at + token->name->length : NULL;
}

/* The tokens of the value in a comment that starts here, up to the first that cannot be part of one. */
static Tokens read_value(Preprocessor *pp, const char *at, const Token *where)
{
    Tokens value = {0};
    at = at ? at + strspn(at, " \t") : "";
    if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
        return value;
    const char *end = at[1] == '*' ? strstr(at + 2, "*/") : at + strcspn(at, "\n");
    at += 2 + strspn(at + 2, " \t");
    if (!end || *at++ != '=')
        return value;
    lexer_append(pp->names, &value, arena_string(pp->arena, at, (size_t)(end - at)), where);
    uint32_t whole = 0;
    int depth = 0;
    for (uint32_t i = 0; i < value.count && depth >= 0; i++) {
        const Token *token = &value.items[i];
        bool is_operand = token->kind == TOKEN_NUMBER || token_is(token, "true") || token_is(token, "false");
        bool is_sign = token->name->length == 1 && strchr(depth ? "+-*/()," : "+-*/(", token->name->text[0]);
        bool starts_anew = whole && whole == i && (!is_sign || token_is(token, "("));
        if (starts_anew || (!is_operand && !is_sign && token->name->word.kind != WORD_TYPE))
            break;
        depth += token_is(token, "(") - token_is(token, ")");
        if (!depth && (is_operand || token_is(token, ")")))
            whole = i + 1;
    }
    value.count = whole;
    return value;
}

static void append_default(Preprocessor *pp, Tokens *tokens, const Token *type, const Token *name,
                           Tokens value)
{
    lexer_append(pp->names, tokens, arena_format(pp->arena, "= %s(", type->name->text), name);
    for (uint32_t i = 0; i < value.count; i++)
        list_push(pp->arena, tokens, value.items[i]);
    lexer_append(pp->names, tokens, ")", name);
}

void rewrite_commented_defaults(Preprocessor *pp)
{
    const Token *tokens = pp->output.items, *type = NULL;
    uint32_t count = pp->output.count, end = 0;
    Tokens rewritten = {0}, shared = {0};
    Cursor cursor = {0};
    for (uint32_t i = 0; i < count; i++) {
        const Token *token = &tokens[i];
        list_push(pp->arena, &rewritten, *token);
        if (i >= end && token_is(token, "uniform")) {
            for (end = i; end < count && !token_is(&tokens[end], ";");)
                end++;
            type = NULL;
        }
        if (i >= end || end == count)
            continue;
        if (!type && token->name->word.kind == WORD_TYPE)
            type = token;
        bool is_name = type && type->name->word.base != BASE_OTHER && token->kind == TOKEN_WORD &&
                       (token - 1 == type || token_is(token - 1, ",")) &&
                       (token_is(token + 1, ",") || token_is(token + 1, ";"));
        if (token == type)
            shared =
                read_value(pp, text_after(pp, &(Cursor){cursor.file, cursor.line, cursor.at}, &tokens[end]),
                           &tokens[end]);
        if (!is_name)
            continue;
        Tokens own = read_value(pp, text_after(pp, &cursor, token), token);
        if (own.count || shared.count)
            append_default(pp, &rewritten, type, token, own.count ? own : shared);
    }
    pp->output = rewritten;
}
