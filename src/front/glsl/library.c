/* A compiler drops a function that nothing calls, and with it errors such as recursion. So a library gets a
 * `main` that calls each one: for `float f(vec2 p, sampler2D s) {...}` that is `{ vec2 a0; f(a0, u1); }`,
 * after `uniform sampler2D u1;`. A function that is only declared is for the includer to write, and gets an
 * empty body.
 *
 * The tokens have not been parsed yet. Where they make no sense nothing is added, and the parser objects. */
#include "front/glsl/library.h"

#include "base/text.h"

#include <strings.h>

typedef struct {
    uint32_t name, closing; /* the tokens of its name and of the bracket after its parameters */
    Name *signature;        /* "f(vec2,sampler2D,", whose `used` says that it has a body */
} Heading;

typedef struct {
    Text type; /* with any array's sizes */
    bool is_written;
} Parameter;

typedef struct {
    Preprocessor *pp;
    const Token *tokens;
    uint32_t count;
    LIST(Heading) headings;
} Library;

/* Reads from `*at` to just after the next comma or closing bracket. */
static Parameter read_parameter(const Library *l, uint32_t *at)
{
    Parameter parameter = {.type.arena = l->pp->arena};
    for (int depth = 0; *at < l->count; ++*at) {
        const Token *token = &l->tokens[*at];
        bool is_word = !depth && token->kind == TOKEN_WORD, has_type = parameter.type.length > 0;
        depth += token_nesting(token);
        if (depth < 0 || (!depth && token_is(token, ",")))
            break;
        parameter.is_written |= token_is(token, "out") || token_is(token, "inout");
        if (!is_word || (!has_type && token->name->word.kind != WORD_QUALIFIER && !token_is(token, "void")))
            text_print(&parameter.type, "%s ", token->name->text);
    }
    ++*at;
    return parameter;
}

static void add_heading(Library *l, uint32_t name)
{
    Text signature = {.arena = l->pp->arena};
    text_print(&signature, "%s(", l->tokens[name].name->text);
    uint32_t at = name + 2;
    do {
        Parameter parameter = read_parameter(l, &at);
        text_print(&signature, "%s,", parameter.type.length ? parameter.type.data : "");
    } while (at < l->count && token_is(&l->tokens[at - 1], ","));
    if (at >= l->count || !(token_is(&l->tokens[at], "{") || token_is(&l->tokens[at], ";")))
        return;
    Heading heading = {name, at - 1, names_get(l->pp->names, signature.data)};
    heading.signature->used |= token_is(&l->tokens[at], "{");
    list_push(l->pp->arena, &l->headings, heading);
}

/* Outside all brackets, a type and a name before a bracket can only start a function. */
static void find_headings(Library *l)
{
    int depth = 0;
    for (uint32_t i = 0; i + 1 < l->count; depth += token_nesting(&l->tokens[i++])) {
        const Token *token = &l->tokens[i];
        if (i && !depth && token->kind == TOKEN_WORD && token_is(token + 1, "(") &&
            !token_is(token, "layout") && (token[-1].kind == TOKEN_WORD || token_is(token - 1, "]")))
            add_heading(l, i);
    }
}

static bool is_meant_as_entry(const Token *name)
{
    for (const Dialect *row = dialects; row->name; row++)
        for (const EntryPoint *entry = row->entries; entry && entry->name; entry++)
            if (strncasecmp(entry->name, "main", strlen("main")) == 0 &&
                strcasecmp(entry->name, name->name->text) == 0)
                return true;
    return strcasecmp(name->name->text, "main") == 0;
}

/* A sampler cannot be a local variable, nor can a struct that holds one. */
static bool needs_uniform(const Library *l, const Parameter *parameter)
{
    const char *type = parameter->type.data;
    Word word = names_intern(l->pp->names, type, strcspn(type, " "))->word;
    return !parameter->is_written && (word.kind != WORD_TYPE || word.base == BASE_OTHER);
}

/* An error in what is added here is blamed on the function's name. */
static void write_call(const Library *l, const Heading *heading, Tokens *globals, Tokens *body)
{
    Arena *arena = l->pp->arena;
    const Token *name = &l->tokens[heading->name];
    Text call = {.arena = arena};
    text_print(&call, "%s(", name->name->text);
    lexer_append(l->pp->names, body, "{", name);
    for (uint32_t at = heading->name + 2; at < heading->closing;) {
        const char *argument = arena_format(arena, "shoal_argument_%u", at),
                   *comma = at > heading->name + 2 ? "," : "";
        Parameter parameter = read_parameter(l, &at);
        if (!parameter.type.length)
            continue;
        bool is_uniform = needs_uniform(l, &parameter);
        lexer_append(
            l->pp->names, is_uniform ? globals : body,
            arena_format(arena, "%s%s%s;", is_uniform ? "uniform " : "", parameter.type.data, argument),
            name);
        text_print(&call, "%s%s", comma, argument);
    }
    text_print(&call, "); }");
    lexer_append(l->pp->names, body, call.data, name);
}

static const char *empty_body(const Library *l, const Heading *heading)
{
    uint32_t first = heading->name - 1;
    for (int depth = 0; first && (depth || token_is(&l->tokens[first], "]")); first--)
        depth += token_nesting(&l->tokens[first]);
    if (token_is(&l->tokens[first], "void"))
        return "{}";
    Text body = {.arena = l->pp->arena};
    text_print(&body, "{");
    for (uint32_t i = first; i < heading->name; i++)
        text_print(&body, " %s", l->tokens[i].name->text);
    text_print(&body, " shoal_result; return shoal_result; }");
    return body.data;
}

bool library_add_main(Preprocessor *pp)
{
    Library l = {pp, pp->output.items, .count = pp->output.count};
    find_headings(&l);
    for (uint32_t i = 0; i < l.headings.count; i++)
        if (is_meant_as_entry(&l.tokens[l.headings.items[i].name]))
            return false;
    if (!l.count && !glsl_after_word(pp->shader, "define", ' ') &&
        !glsl_after_word(pp->shader, "include", ' '))
        return false;
    /* What is added must not be taken for the rest of something that the file leaves unfinished. */
    if (l.count && !token_is(&l.tokens[l.count - 1], ";") && !token_is(&l.tokens[l.count - 1], "}"))
        return false;

    Tokens output = {0}, globals = {0}, body = {0};
    uint32_t next = 0;
    int depth = 0;
    for (uint32_t i = 0; i < l.count; depth += token_nesting(&l.tokens[i++])) {
        const Heading *heading = next < l.headings.count && l.headings.items[next].closing + 1 == i
                                     ? &l.headings.items[next++]
                                     : NULL;
        if (heading && token_is(&l.tokens[i], "{"))
            write_call(&l, heading, &globals, &body);
        if (heading && !heading->signature->used)
            lexer_append(pp->names, &output, empty_body(&l, heading), &l.tokens[i]);
        else
            list_push(pp->arena, &output, l.tokens[i]);
        if (heading)
            heading->signature->used = true;
    }
    if (depth)
        return false;
    lexer_append(pp->names, &globals, "void main() {", &(Token){0});
    lexer_append(pp->names, &body, "}", &(Token){0});
    for (uint32_t i = 0; i < globals.count + body.count; i++)
        list_push(pp->arena, &output, i < globals.count ? globals.items[i] : body.items[i - globals.count]);
    pp->output = output;
    return true;
}
