/* The expressions of WIDTH, HEIGHT and WHEN. They are worked out in single precision, as mpv does, so that a
 * ratio that lies on a threshold falls on the same side of it. */
#include "front/project/mpv/blocks.h"

#include "base/format.h"

#include <math.h>
#include <string.h>

static Term read_term(Arena *arena, const char *word)
{
    char *end;
    float number = format_read_float(word, &end);
    if (!*end && strchr("0123456789+-.", *word))
        return (Term){TERM_NUMBER, word, number};
    if (strchr("+-*/%!<>=", *word) && (!word[1] || strcmp(word, "==") == 0))
        return (Term){TERM_OPERATOR, .text = word};
    const char *dot = strrchr(word, '.');
    bool is_width = dot && (strcmp(dot, ".w") == 0 || strcmp(dot, ".width") == 0);
    if (is_width || (dot && (strcmp(dot, ".h") == 0 || strcmp(dot, ".height") == 0)))
        return (Term){is_width ? TERM_WIDTH : TERM_HEIGHT,
                      .text = arena_string(arena, word, (size_t)(dot - word))};
    return (Term){TERM_PARAMETER, .text = word};
}

static uint32_t operand_count(const Term *term)
{
    return term->kind != TERM_OPERATOR ? 0 : *term->text == '!' ? 1 : 2;
}

const char *expression_parse(Arena *arena, const char *const *words, uint32_t count, Expression *expression)
{
    static const char advice[] = "an operator follows its operands, as in HOOKED.w 2 *";
    if (count > HOOK_MAX_TERMS)
        return arena_format(arena, "the expression has more terms than mpv's limit of %d", HOOK_MAX_TERMS);
    uint32_t depth = 0;
    expression->terms.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        Term term = read_term(arena, words[i]);
        if (operand_count(&term) > depth)
            return arena_format(arena, "'%s' lacks an operand: %s", words[i], advice);
        depth = depth - operand_count(&term) + 1;
        list_push(arena, &expression->terms, term);
    }
    return depth == 1 ? NULL
                      : arena_format(arena, "the expression leaves %u values, not one: %s", depth, advice);
}

static float apply(char sign, const float *operands)
{
    switch (sign) {
    case '!': return operands[0] == 0 ? 1 : 0;
    case '+': return operands[0] + operands[1];
    case '-': return operands[0] - operands[1];
    case '*': return operands[0] * operands[1];
    case '/': return operands[0] / operands[1];
    case '%': return fmodf(operands[0], operands[1]);
    case '<': return operands[0] < operands[1] ? 1 : 0;
    case '>': return operands[0] > operands[1] ? 1 : 0;
    default: return operands[0] == operands[1] ? 1 : 0;
    }
}

float expression_evaluate(const Expression *expression, TermLookup *look_up, void *context)
{
    float stack[HOOK_MAX_TERMS] = {0};
    uint32_t depth = 0;
    for (uint32_t i = 0; i < expression->terms.count; i++) {
        const Term *term = &expression->terms.items[i];
        float value = term->number;
        depth -= operand_count(term);
        if (term->kind == TERM_OPERATOR)
            value = apply(*term->text, stack + depth);
        else if (term->kind != TERM_NUMBER && !look_up(context, term, &value))
            return NAN;
        if (!isfinite(value))
            return NAN;
        stack[depth++] = value;
    }
    return stack[0];
}
