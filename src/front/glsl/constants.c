/* Keeps glslang's constant folder from answering for shoal.
 *
 * glslang folds in double precision, with its own results for the cases that GLSL leaves open, so a
 * sine hash of a literal would differ from the same hash of a variable. Wherever GLSL does not need a
 * constant, an operand of such an operation is wrapped in a call that the importer sees through, and
 * the folding falls to the IR, which shares its evaluator with run time.
 *
 * A `const` variable stays glslang's to fold, unless its value is sensitive to the difference and
 * nothing needs it while compiling, or glslang cannot fold it at all. It is then demoted to an
 * ordinary variable, as are the constants made from it.
 *
 * Scalars are also evaluated here, for the sizes of arrays and to leave harmless divisions alone. */
#include <math.h>

#include "front/glsl/parser.h"
#include "front/spirv/import.h"

void make_opaque(Parser *p, const Expression *expression, Target targets, const Constant *if_demoted)
{
    Edit *edits = p->program->edits;
    p->program->opaque |= targets;
    parser_insert(p, &edits[expression->first].before,
                  (Insertion){targets, SPIRV_OPAQUE_FUNCTION "(", .if_demoted = if_demoted});
    parser_insert(p, &edits[expression->last].after, (Insertion){targets, ")", .if_demoted = if_demoted});
}

void constants_use(Parser *p, Constant *constant)
{
    if (p->context.keep)
        constant->required = true;
    if (p->context.defining)
        list_push(p->arena, &p->context.defining->uses, constant);
}

static void hide(Parser *p, const Expression *operand, bool sensitive, Expression *result)
{
    Constant *defining = p->context.defining;
    if (p->context.keep || !type_is_numeric(operand->type))
        return;
    make_opaque(p, operand, TARGET_GLSLANG, defining);
    if (defining)
        defining->sensitive |= sensitive;
    else
        result->constant = result->known = false;
}

static bool is_small_natural(const Expression *e, double limit)
{
    return e->known && e->value >= 0 && e->value < limit;
}

/* Whether an integer operation means the same to every compiler. */
static bool is_well_defined(const Token *op, const Expression *left, const Expression *right)
{
    if (token_is(op, "/") || token_is(op, "%"))
        return is_small_natural(left, INT32_MAX) && is_small_natural(right, INT32_MAX) && right->value > 0;
    return (!token_is(op, "<<") && !token_is(op, ">>")) || is_small_natural(right, 32);
}

/* NaN when the operator is of no interest. */
static double evaluate(const Token *op, const Expression *left, const Expression *right, bool is_float)
{
    double a = left->value, b = right->value;
    if (!is_float && !is_well_defined(op, left, right))
        return NAN;
    if (token_is(op, "<<") || token_is(op, ">>"))
        return is_float ? NAN : floor(ldexp(a, token_is(op, "<<") ? (int)b : -(int)b));
    switch (op->name->length == 1 ? op->name->text[0] : 0) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return is_float ? a / b : trunc(a / b);
    case '%': return fmod(a, b);
    case '<': return a < b;
    case '>': return a > b;
    default: return NAN;
    }
}

void constants_binary(Parser *p, const Token *op, const Expression *left, const Expression *right,
                      Expression *result)
{
    bool is_float = left->type->base == BASE_FLOAT || right->type->base == BASE_FLOAT;
    const Expression *widest = is_float && left->type->base != BASE_FLOAT ? right : left;
    bool gives_bool =
        op->name->word.precedence <= 3 || op->name->word.precedence == 7 || op->name->word.precedence == 8;
    bool is_numeric = type_is_numeric(left->type) && type_is_numeric(right->type);
    result->type = gives_bool ? &type_bool : is_numeric ? widest->type : &type_unknown;
    if (!result->constant)
        return;
    if (left->known && right->known) {
        result->value = evaluate(op, left, right, is_float);
        result->known = !isnan(result->value) && (is_float || fabs(result->value) <= INT32_MAX);
    }
    bool by_zero = right->known && right->value == 0 && (token_is(op, "/") || token_is(op, "%"));
    if (is_float)
        hide(p, widest, by_zero, result);
    else if (!is_well_defined(op, left, right))
        hide(p, left, left->known && right->known, result);
}

void constants_conversion(Parser *p, const Expression *argument, Expression *result)
{
    const GlslType *type = result->type;
    if (!result->constant || !type_is_numeric(type))
        return;
    result->known = argument->known && type->scalars == 1;
    result->value = type->base == BASE_INT    ? trunc(argument->value)
                    : type->base == BASE_BOOL ? argument->value != 0
                                              : argument->value;
    if (type->base == BASE_INT && argument->type->base == BASE_FLOAT) {
        double lowest = type->spelling[0] == 'u' ? 0 : INT32_MIN;
        hide(p, argument, argument->known && (argument->value < lowest || argument->value > INT32_MAX),
             result);
    }
}

void constants_call(Parser *p, Folding folding, const Expression *first_argument, Expression *result)
{
    result->constant &= folding != FOLD_NEVER;
    if (!result->constant)
        return;
    /* The true type may be a bool, or a float made from an int. Wrapping those does no harm. */
    result->type = type_is_numeric(first_argument->type) ? first_argument->type : &type_unknown;
    hide(p, first_argument, folding == FOLD_DIFFERENT, result);
}

void constants_settle(Parser *p)
{
    for (uint32_t i = p->constants.count; i--;) {
        const Constant *constant = p->constants.items[i];
        for (uint32_t use = 0; use < constant->uses.count; use++)
            constant->uses.items[use]->required |= constant->required;
    }
    for (uint32_t i = 0; i < p->constants.count; i++) {
        Constant *constant = p->constants.items[i];
        constant->demoted |= constant->sensitive && !constant->required;
        for (uint32_t use = 0; use < constant->uses.count; use++)
            constant->demoted |= constant->uses.items[use]->demoted;
        if (constant->demoted)
            parser_drop(p, constant->qualifier, constant->qualifier + 1);
    }
}
