/* The parser's cursor, its edits and its scopes.
 *
 * A word that some version of GLSL reserves is the author's from the moment that they declare it, and is
 * then spelled with a prefix. So no table says which dialect reserves what, and the host's code, which
 * uses the plain spellings, cannot be captured. */
#include "front/glsl/parser.h"

#include "base/encoding.h"
#include "base/prefix.h"
#include "front/glsl/free.h"
#include "front/spirv/import.h"

#include <strings.h>

void parser_stop(Parser *p)
{
    p->at = p->program->tokens.count - 1;
}

const Token *parser_peek(const Parser *p, uint32_t ahead)
{
    uint32_t last = p->program->tokens.count - 1;
    return &p->tokens[ahead < last - p->at ? p->at + ahead : last];
}

bool parser_at_end(const Parser *p)
{
    return p->tokens[p->at].kind == TOKEN_END;
}

bool parser_is(const Parser *p, const char *text)
{
    return token_is(&p->tokens[p->at], text);
}

bool parser_accept(Parser *p, const char *text)
{
    bool found = parser_is(p, text);
    p->at += found;
    return found;
}

/* What is missing from the end of a line is reported there, not at whatever comes next. */
static void report_expected(Parser *p, const char *what, bool follows_previous)
{
    const Token *next = &p->tokens[p->at];
    Token where = *next;
    if (p->at && (parser_at_end(p) ||
                  (follows_previous && (next[-1].line != next->line || next[-1].file != next->file)))) {
        where = next[-1];
        where.column += (uint32_t)where.name->length;
    }
    if (parser_at_end(p) || !next->line)
        fail_on(p->error, &p->shader->source, &where, "syntax error: expected %s before the end", what);
    else
        fail_on(p->error, &p->shader->source, &where, "syntax error: expected %s before '%s'", what,
                next->name->text);
    parser_stop(p);
}

void parser_expected(Parser *p, const char *what)
{
    report_expected(p, what, false);
}

void parser_expect(Parser *p, const char *text)
{
    if (!parser_accept(p, text))
        report_expected(p, arena_format(p->arena, "'%s'", text), true);
}

bool parser_nest(Parser *p)
{
    if (++p->nesting > GLSL_MAX_NESTING)
        parser_fail_as(LIMIT, p, p->at, "brackets and statements nest deeper than the limit of %d",
                       GLSL_MAX_NESTING);
    return p->nesting <= GLSL_MAX_NESTING;
}

void parser_limit(Parser *p, uint32_t count, uint32_t limit, const char *things)
{
    if (count > limit)
        parser_fail_as(LIMIT, p, p->at - 1, "the shader has more %s than the limit of %u", things, limit);
}

void parser_count_global(Parser *p)
{
    parser_limit(p, ++p->global_count, GLSL_MAX_GLOBALS, "globals, structs and functions");
}

void parser_count_numbers(Parser *p, uint64_t uses)
{
    p->number_uses += uses;
    if ((double)p->number_uses * p->different_numbers > GLSL_MAX_SEARCH_BILLIONS * 1e9)
        parser_fail_as(
            LIMIT, p, p->at - 1,
            "too much constant data: %u different numbers times their uses passes the limit of %d billion",
            p->different_numbers, GLSL_MAX_SEARCH_BILLIONS);
}

void parser_drop(Parser *p, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++)
        p->program->edits[i].spelling = "";
}

void parser_insert(Parser *p, Insertion **list, Insertion insertion)
{
    while (*list)
        list = &(*list)->next;
    *list = arena_copy(p->arena, &insertion, sizeof insertion);
}

void parser_need_version(Parser *p, int version)
{
    if (version > p->program->version && version <= 460)
        p->program->version = version < 330 ? 330 : version;
}

uint32_t parser_take_name(Parser *p)
{
    const Token *token = &p->tokens[p->at];
    Word word = token->name->word;
    bool always_reserved =
        !word.since && word.kind != WORD_NONE && word.kind != WORD_FUNCTION && word.kind != WORD_HOST;
    if (token->kind == TOKEN_WORD && !always_reserved)
        return p->at++;
    parser_expected(p, "a name");
    return p->at;
}

const char *parser_rename(Parser *p, uint32_t token, bool always)
{
    const Name *name = p->tokens[token].name;
    bool taken = (name->word.kind != WORD_NONE && name->word.kind != WORD_HOST) ||
                 starts_with(name->text, "shoal_") || starts_with(name->text, "GL_");
    if (!taken && !always)
        return name->text;
    return p->program->edits[token].spelling = arena_format(p->arena, SPIRV_RENAMED_PREFIX "%s", name->text);
}

Symbol *parser_declare(Parser *p, uint32_t token, const GlslType *type, bool is_uniform)
{
    Name *name = p->tokens[token].name;
    Symbol *hidden = name->symbol, *symbol = arena_new(p->arena, Symbol);
    bool hides_host = name->word.kind == WORD_HOST && !is_uniform;
    bool hides_type = hidden && hidden->is_type && hidden->scope < p->scope;
    bool hides_sibling =
        hidden && hidden->shares_scope && hidden->scope + 1 == p->scope && p->program->own_version <= 120;
    *symbol = (Symbol){.name = name, .type = type, .hidden = hidden, .scope = p->scope};
    symbol->spelling = parser_rename(p, token, hides_host || hides_type || hides_sibling || name->function);
    if (!p->scope)
        parser_count_global(p);
    if (!p->error->failed) {
        name->symbol = symbol;
        list_push(p->arena, &p->symbols, symbol);
    }
    return symbol;
}

void parser_leave_scope(Parser *p)
{
    p->scope--;
    while (p->symbols.count && p->symbols.items[p->symbols.count - 1]->scope > p->scope) {
        Symbol *symbol = p->symbols.items[--p->symbols.count];
        symbol->name->symbol = symbol->hidden;
    }
}

/* Whether the two differ only in case, by one letter, or by a swap of neighbours. */
static bool is_slip(const char *a, const char *b)
{
    if (strcasecmp(a, b) == 0)
        return true;
    if (strlen(a) < 4)
        return false;
    for (; *a == *b; a++)
        b++;
    bool both = *a && *b;
    return (*a && strcmp(a + 1, b) == 0) || (*b && strcmp(a, b + 1) == 0) ||
           (both && strcmp(a + 1, b + 1) == 0) ||
           (both && a[0] == b[1] && a[1] == b[0] && strcmp(a + 2, b + 2) == 0);
}

static const Name *find_intended(const Parser *p, const Name *typed)
{
    const Names *names = &p->program->names;
    const Name *found = NULL;
    for (size_t i = 0; i < names->bucket_count; i++) {
        for (const Name *name = names->buckets[i]; name; name = name->next) {
            bool is_variable = name->symbol ? !name->symbol->is_type : name->word.kind == WORD_HOST;
            if (is_variable && is_slip(typed->text, name->text) &&
                (!found || strcmp(name->text, found->text) < 0))
                found = name;
        }
    }
    return found;
}

void parser_undeclared(Parser *p, uint32_t token)
{
    const Name *name = p->tokens[token].name, *intended = find_intended(p, name);
    if (!p->error->failed)
        p->program->undeclared = name;
    if (name->function || name->word.kind == WORD_FUNCTION)
        parser_fail(p, token, "'%s' is a function, not a variable", name->text);
    else if (intended)
        parser_fail(p, token, "undeclared identifier '%s'; did you mean '%s'?", name->text, intended->text);
    else
        parser_fail(p, token, "undeclared identifier '%s'", name->text);
}

/* Doubles and the types of extensions have suffixes of their own. */
static bool is_number(const Parser *p, const Token *token)
{
    double value;
    bool is_float;
    return lexer_number(token, &value, &is_float) || strpbrk(token->name->text, "lL") ||
           p->program->extensions.count;
}

static void check_tokens(Parser *p)
{
    for (uint32_t i = 0; i < p->program->tokens.count && !p->error->failed; i++) {
        Name *name = p->tokens[i].name;
        TokenKind kind = p->tokens[i].kind;
        size_t size;
        uint32_t character = encoding_character(name->text, &size);
        if (kind == TOKEN_STRAY && (character < ' ' || (character >= 0x7f && character < 0xa0)))
            parser_fail(p, i, "the control character U+%04X is not allowed in GLSL", character);
        else if (kind == TOKEN_STRAY || character == '#')
            parser_fail(p, i, "the character '%s' (U+%04X) is not allowed here", name->text, character);
        else if (kind == TOKEN_STRING)
            parser_fail(p, i, "GLSL has no strings");
        else if (kind == TOKEN_TOO_LONG || kind == TOKEN_UNCLOSED)
            parser_fail_as(LIMIT, p, i, "a name or number is longer than the limit of %d characters",
                           GLSL_MAX_TOKEN_LENGTH);
        else if (i == GLSL_MAX_TOKENS + 1)
            parser_fail_as(LIMIT, p, i, "the shader passes the limit of %d tokens", GLSL_MAX_TOKENS);
        else if (kind == TOKEN_NUMBER && !name->used && !is_number(p, &p->tokens[i]))
            parser_fail(p, i, "'%s' is not a valid number", name->text);
        p->different_numbers += kind == TOKEN_NUMBER && !name->used;
        name->used |= kind == TOKEN_NUMBER;
    }
}

/* A driver leaves an output that the shader never writes undefined. */
static void zero_outputs(Parser *p)
{
    for (uint32_t i = 0; p->main_body && i < p->program->outputs.count; i++) {
        const Symbol *output = p->program->outputs.items[i];
        parser_insert(p, &p->program->edits[p->main_body].after,
                      (Insertion){TARGET_DRIVER, arena_format(p->arena, "%s =", output->spelling),
                                  .zero = output->type, .tail = ";"});
    }
}

bool parse_program(Arena *arena, GlslShader *shader, ShoalError *error)
{
    GlslProgram *program = shader->program;
    program->edits = arena_array(arena, Edit, program->tokens.count);
    Parser p = {arena, shader, program, error, .tokens = program->tokens.items};
    check_tokens(&p);
    free_begin(&p);
    while (!parser_at_end(&p)) {
        data_start_declaration(&p);
        if (parser_accept(&p, ";"))
            parser_drop(&p, p.at - 1, p.at);
        else
            parse_declaration(&p);
        data_end_declaration(&p);
    }
    zero_outputs(&p);
    constants_settle(&p);
    return !error->failed;
}
