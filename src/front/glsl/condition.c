/* The integer expressions of #if. Arithmetic wraps at 32 bits, and an unknown name is 0.
 *
 * An operand is read, and then each operator that binds at least as tightly as the caller allows, whose right
 * side is read in the same way. In `1 + 2 * 3` the right side of + therefore takes the *. */
#include "front/glsl/bounds.h"
#include "front/glsl/preprocess.h"

typedef struct {
    Preprocessor *pp;
    const Token *directive;
    TokenSpan rest;
    uint32_t depth;
} Condition;

static int64_t evaluate(Condition *c, int precedence, bool live);

static int64_t wrap(int64_t value)
{
    return (int32_t)(uint32_t)value;
}

static bool accept(Condition *c, const char *text)
{
    bool found = span_has(c->rest, 0, text);
    c->rest = span_after(c->rest, found);
    return found;
}

static int64_t expected(Condition *c, const char *what)
{
    const char *directive = c->directive->name->text;
    if (c->rest.count)
        preprocess_fail(c->pp, c->rest.items, "#%s expects %s, not '%s'", directive, what,
                        c->rest.items->name->text);
    else
        preprocess_fail(c->pp, c->directive, "#%s ends where it expects %s", directive, what);
    c->rest.count = 0;
    return 0;
}

static int64_t evaluate_leaf(Condition *c)
{
    double value = 0;
    bool is_float = false;
    if (!c->rest.count)
        return expected(c, "an integer");
    const Token *token = c->rest.items;
    if (token->kind != TOKEN_WORD &&
        (!lexer_number(token, &value, &is_float) || is_float || value > UINT32_MAX))
        return expected(c, "an integer");
    c->rest = span_after(c->rest, 1);
    return wrap((int64_t)value);
}

static int64_t evaluate_operand(Condition *c, bool live)
{
    int64_t value = 0;
    if (++c->depth > GLSL_MAX_NESTING) {
        preprocess_fail_as(LIMIT, c->pp, c->directive, "a condition nests deeper than the limit of %d",
                           GLSL_MAX_NESTING);
        c->rest.count = 0;
    } else if (accept(c, "(")) {
        value = evaluate(c, 1, live);
        if (!accept(c, ")"))
            expected(c, "')'");
    } else if (accept(c, "!")) {
        value = !evaluate_operand(c, live);
    } else if (accept(c, "~")) {
        value = ~evaluate_operand(c, live);
    } else if (accept(c, "-")) {
        value = wrap(-evaluate_operand(c, live));
    } else {
        value = accept(c, "+") ? evaluate_operand(c, live) : evaluate_leaf(c);
    }
    c->depth--;
    return value;
}

static int64_t apply(const char *op, int64_t a, int64_t b)
{
    bool doubled = op[1] == op[0], or_equal = op[1] == '=';
    switch (op[0]) {
    case '|': return doubled ? a || b : a | b;
    case '&': return doubled ? a && b : a & b;
    case '^': return doubled ? !a != !b : a ^ b;
    case '=': return a == b;
    case '!': return a != b;
    case '<': return doubled ? a * ((int64_t)1 << (b & 31)) : a < b + or_equal;
    case '>': return doubled ? a >> (b & 31) : a > b - or_equal;
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return b ? a / b : 0;
    default: return b ? a % b : 0;
    }
}

/* `live` is false on the side of && or || that is not taken. */
static int64_t evaluate(Condition *c, int precedence, bool live)
{
    int64_t left = evaluate_operand(c, live);
    while (c->rest.count && c->rest.items->name->word.precedence >= precedence) {
        const Token *op = c->rest.items;
        c->rest = span_after(c->rest, 1);
        bool decided = left ? token_is(op, "||") : token_is(op, "&&");
        int64_t right = evaluate(c, op->name->word.precedence + 1, live && !decided);
        if (live && !right && (token_is(op, "/") || token_is(op, "%")))
            preprocess_fail(c->pp, op, "division by zero in #%s", c->directive->name->text);
        left = wrap(apply(op->name->text, left, right));
    }
    return left;
}

bool condition_evaluate(Preprocessor *pp, TokenSpan span, const Token *directive, int64_t *value)
{
    pp->in_condition = true;
    Condition c = {.pp = pp, .directive = directive, .rest = macro_expand(pp, span)};
    pp->in_condition = false;
    *value = evaluate(&c, 1, true);
    if (c.rest.count)
        expected(&c, "an operator");
    return !pp->error->failed;
}
