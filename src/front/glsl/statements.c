/* Statements. They open scopes and they nest. */
#include "front/glsl/cases.h"

static void parse_statement(Parser *p);

static void parse_scoped_statement(Parser *p)
{
    p->scope++;
    parse_statement(p);
    parser_leave_scope(p);
}

static void parse_bracketed(Parser *p)
{
    parser_expect(p, "(");
    parse_expression(p);
    parser_expect(p, ")");
}

/* A chain of `else if` is a loop here, but glslang nests it, so it has a limit of its own. */
static void parse_if(Parser *p)
{
    uint32_t outer = p->chain;
    for (;;) {
        parse_bracketed(p);
        parse_scoped_statement(p);
        if (!parser_accept(p, "else"))
            break;
        if (!parser_accept(p, "if")) {
            parse_scoped_statement(p);
            break;
        }
        if (++p->chain > GLSL_MAX_CHAIN)
            parser_fail_as(LIMIT, p, p->at - 1, "a chain of 'else if' is longer than the limit of %d",
                           GLSL_MAX_CHAIN);
    }
    p->chain = outer;
}

static void parse_simple_statement(Parser *p)
{
    if (declaration_starts_here(p)) {
        parse_declaration(p);
        return;
    }
    if (!parser_is(p, ";"))
        parse_expression(p);
    parser_expect(p, ";");
}

static void parse_condition(Parser *p)
{
    if (declaration_starts_here(p))
        parse_condition_declaration(p);
    else
        parse_expression(p);
}

static void parse_loop(Parser *p, bool is_for)
{
    uint32_t first_symbol = p->symbols.count;
    p->scope++;
    parser_expect(p, "(");
    if (is_for)
        parse_simple_statement(p);
    if (!is_for || !parser_is(p, ";"))
        parse_condition(p);
    if (is_for) {
        parser_expect(p, ";");
        if (!parser_is(p, ")"))
            parse_expression(p);
    }
    parser_expect(p, ")");
    for (uint32_t i = first_symbol; i < p->symbols.count; i++)
        p->symbols.items[i]->shares_scope = true;
    p->loops++;
    parse_statement(p);
    p->loops--;
    parser_leave_scope(p);
}

static void parse_do(Parser *p)
{
    p->loops++;
    parse_scoped_statement(p);
    p->loops--;
    parser_expect(p, "while");
    parse_bracketed(p);
    parser_expect(p, ";");
}

static void parse_block(Parser *p)
{
    parser_expect(p, "{");
    p->scope++;
    parse_statements(p, p->at - 1);
    parser_leave_scope(p);
}

/* glslang refuses a last case that makes no code, such as an empty block, so each switch ends in a `break`.
 */
static void parse_switch(Parser *p)
{
    uint32_t earlier_cases = p->case_count;
    OpenSwitch open = {p->at - 1, .scope = p->scope + 1, .symbol_count = p->symbols.count};
    OpenSwitch *outer = p->open_switch;
    parse_bracketed(p);
    open.opening = p->at;
    p->open_switch = &open;
    parse_block(p);
    p->open_switch = outer;
    cases_cut(p, &open);
    if (!p->error->failed &&
        (p->case_count > earlier_cases || token_is(&p->tokens[open.opening + 1], "default")))
        parser_insert(p, &p->program->edits[p->at - 1].before, (Insertion){TARGET_BOTH, .text = "break;"});
}

/* Hints such as [[unroll]] are for other compilers. */
static void skip_attributes(Parser *p)
{
    uint32_t first = p->at;
    while (parser_is(p, "[") && token_is(parser_peek(p, 1), "[")) {
        while (!parser_at_end(p) && !parser_accept(p, "]"))
            p->at++;
        parser_expect(p, "]");
    }
    parser_drop(p, first, p->at);
}

/* Takes a keyword that early versions lack, unless the author has taken it for a name. */
static bool accept_late_keyword(Parser *p, const char *keyword)
{
    const Name *name = parser_peek(p, 0)->name;
    return !name->symbol && !name->function && parser_accept(p, keyword);
}

static void parse_unnested_statement(Parser *p)
{
    skip_attributes(p);
    if (parser_is(p, "{")) {
        parse_block(p);
    } else if (parser_accept(p, "if")) {
        parse_if(p);
    } else if (parser_accept(p, "for")) {
        parse_loop(p, true);
    } else if (parser_accept(p, "while")) {
        parse_loop(p, false);
    } else if (parser_accept(p, "do")) {
        parse_do(p);
    } else if (accept_late_keyword(p, "switch")) {
        parse_switch(p);
    } else if (accept_late_keyword(p, "case")) {
        parser_limit(p, ++p->case_count, GLSL_MAX_CASES, "case labels");
        Expression value = parse_constant(p);
        parser_expect(p, ":");
        cases_note_label(p, value.first - 1, &value);
    } else if (accept_late_keyword(p, "default")) {
        parser_expect(p, ":");
        cases_note_label(p, p->at - 2, NULL);
    } else if (parser_accept(p, "return")) {
        if (!parser_is(p, ";"))
            parse_expression(p);
        parser_expect(p, ";");
    } else if (parser_accept(p, "break") || parser_accept(p, "continue") || parser_accept(p, "discard")) {
        parser_expect(p, ";");
    } else {
        parse_simple_statement(p);
    }
}

static void parse_statement(Parser *p)
{
    /* Braces after `if` or `for` are no further level to an author. */
    bool is_body = parser_is(p, "{") && token_is(&p->tokens[p->at - 1], ")");
    p->nesting -= is_body;
    if (parser_nest(p))
        parse_unnested_statement(p);
    p->nesting -= !is_body;
}

void parse_statements(Parser *p, uint32_t opening)
{
    while (!parser_accept(p, "}")) {
        if (parser_at_end(p)) {
            parser_fail(p, opening, "syntax error: this '{' is never closed");
            return;
        }
        parse_statement(p);
    }
}
