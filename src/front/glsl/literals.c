/* Evaluates the expressions that data is written in: numbers, named constants, arithmetic and constructors,
 * as in `vec3[](vec3(1, 2, 3) / 255., RED)`. It gives glslang's answers, so it works in double precision.
 * It reports no errors. Anything doubtful makes it give up, and glslang then has the text as it was. */
#include "front/glsl/literals.h"

#include <math.h>

#include "front/glsl/parser.h"

enum { MAX_DEPTH = 64, MAX_COPIED_SCALARS = 256, FIRST_VERSION_WITH_INT_TO_UINT = 400 };

typedef struct {
    const LiteralSource *source;
    const Token *at;
    Arena scratch;
    LIST(Number) stack; /* each operand's scalars in turn */
    uint32_t depth;
    bool is_computed;
} Reader;

static const GlslType type_uint = {.base = BASE_INT, .spelling = "uint", .scalars = 1, .has_zero = true};

/* Each function that returns bool leaves a value's scalars on the stack, and its type in `*type`. */
static bool read_operand(Reader *r, GlslType *type);
static bool read_binary(Reader *r, int precedence, GlslType *type);
static bool read_initializer(Reader *r, const GlslType *wanted, GlslType *type);

static bool accept(Reader *r, const char *text)
{
    bool found = token_is(r->at, text);
    r->at += found;
    return found;
}

static bool push(Reader *r, Number number)
{
    list_push(&r->scratch, &r->stack, number);
    return r->stack.count <= GLSL_MAX_VALUES;
}

static Number *top(const Reader *r, uint64_t count)
{
    return r->stack.items + r->stack.count - count;
}

/* Types and conversions */

static bool is_unsigned(const GlslType *type)
{
    return type->base == BASE_INT && type->spelling[0] == 'u';
}

static bool is_matrix(const GlslType *type)
{
    return type->base == BASE_FLOAT && type->spelling[0] == 'm';
}

bool type_matches(const GlslType *type, const GlslType *wanted)
{
    if (!type || !wanted || type->base != wanted->base)
        return false;
    if (type->base != BASE_ARRAY)
        return type->spelling && wanted->spelling && strcmp(type->spelling, wanted->spelling) == 0;
    return (!wanted->length || type->length == wanted->length) &&
           type_matches(type->element, wanted->element);
}

static double wrapped(uint32_t bits, const GlslType *type)
{
    return is_unsigned(type) ? (double)bits : (double)(int32_t)bits;
}

static bool convert(Number *number, const GlslType *to)
{
    double value = number->value;
    if (to->base == BASE_INT && number->is_float &&
        !(value >= (is_unsigned(to) ? 0 : INT32_MIN) && value <= INT32_MAX))
        return false;
    if (to->base != BASE_FLOAT)
        number->value = to->base == BASE_BOOL ? value != 0 : wrapped((uint32_t)(int64_t)value, to);
    number->is_float = to->base == BASE_FLOAT;
    return true;
}

static bool convert_implicitly(const Reader *r, GlslType *type, const GlslType *wanted)
{
    if (type_matches(type, wanted))
        return true;
    bool widens = wanted->base == BASE_FLOAT ||
                  (is_unsigned(wanted) && r->source->program->own_version >= FIRST_VERSION_WITH_INT_TO_UINT);
    if (type->base != BASE_INT || !widens || is_matrix(wanted) || type->scalars != wanted->scalars)
        return false;
    for (Number *number = top(r, type->scalars); number < top(r, 0); number++)
        convert(number, wanted);
    *type = *wanted;
    return true;
}

static bool read_array_sizes(Reader *r, GlslType *type)
{
    if (!accept(r, "["))
        return true;
    double length = 0;
    if (!accept(r, "]")) {
        GlslType size;
        if (!read_binary(r, 1, &size) || size.base != BASE_INT || size.scalars != 1 || !accept(r, "]"))
            return false;
        length = r->stack.items[--r->stack.count].value;
        if (length < 1)
            return false;
    }
    bool is_read = ++r->depth < MAX_DEPTH && read_array_sizes(r, type);
    r->depth--;
    *type = (GlslType){BASE_ARRAY, .element = arena_copy(r->source->arena, type, sizeof *type),
                       .length = (uint32_t)length};
    return is_read;
}

static bool read_type(Reader *r, GlslType *type)
{
    const Name *name = r->at->name;
    const Symbol *symbol = name->symbol;
    if (symbol && symbol->is_type)
        *type = *symbol->type;
    else if (!symbol && !name->function && name->word.kind == WORD_TYPE)
        *type = (GlslType){name->word.base, name->text, .scalars = name->word.scalars};
    else
        return false;
    r->at++;
    return (type_is_numeric(type) || type->has_zero) && read_array_sizes(r, type);
}

/* Constructors */

/* The elements of an array or the members of a struct, up to `closing`. */
static bool read_parts(Reader *r, const char *closing, GlslType *type)
{
    uint32_t count = 0, first = r->stack.count;
    bool is_braced = *closing == '}', is_array = type->base == BASE_ARRAY;
    do {
        if (!is_array && count == type->members.count)
            return false;
        const GlslType *wanted = is_array ? type->element : type->members.items[count].type;
        GlslType part;
        if (!wanted || (!is_braced && token_is(r->at, "{")) || !read_initializer(r, wanted, &part))
            return false;
        if (is_array && !count)
            type->element = arena_copy(r->source->arena, &part, sizeof part);
        count++;
    } while (accept(r, ",") && !(is_braced && token_is(r->at, closing)));
    if (is_array && !type->length)
        type->length = count;
    type->scalars = r->stack.count - first;
    return count == (is_array ? type->length : type->members.count) && accept(r, closing);
}

/* One scalar fills a vector, or a matrix's diagonal. */
static bool spread(Reader *r, const GlslType *type)
{
    Number given = r->stack.items[--r->stack.count];
    uint32_t rows = is_matrix(type) ? (uint32_t)(type->spelling[strlen(type->spelling) - 1] - '0') : 0;
    bool fits = true;
    for (uint32_t i = 0; i < type->scalars; i++)
        fits = push(r, !rows || i / rows == i % rows ? given : (Number){0, true});
    return fits;
}

static bool read_components(Reader *r, const GlslType *type)
{
    uint32_t first = r->stack.count;
    do {
        GlslType part;
        if (!read_binary(r, 1, &part) || !type_is_numeric(&part) || is_matrix(&part))
            return false;
    } while (accept(r, ","));
    for (uint32_t i = first; i < r->stack.count; i++)
        if (!convert(&r->stack.items[i], type))
            return false;
    uint32_t count = r->stack.count - first;
    return accept(r, ")") && (count == type->scalars || (count == 1 && spread(r, type)));
}

static bool read_braced_vector(Reader *r, const GlslType *type)
{
    const GlslType *scalar = type->base == BASE_FLOAT  ? &type_float
                             : type->base == BASE_BOOL ? &type_bool
                             : is_unsigned(type)       ? &type_uint
                                                       : &type_int;
    return read_parts(r, "}", &(GlslType){BASE_ARRAY, .element = scalar, .length = (uint32_t)type->scalars});
}

/* Operators */

static bool apply_to_integers(const char *op, Number *left, double right, const GlslType *type)
{
    int64_t x = (int64_t)left->value, y = (int64_t)right;
    bool divides = *op == '/' || *op == '%', shifts = *op == '<' || *op == '>';
    if ((divides && (x < 0 || y <= 0)) || (shifts && (y < 0 || y > 31)))
        return false;
    uint64_t a = (uint64_t)x, b = (uint64_t)y, result;
    switch (*op) {
    case '+': result = a + b; break;
    case '-': result = a - b; break;
    case '*': result = a * b; break;
    case '/': result = a / b; break;
    case '%': result = a % b; break;
    case '&': result = a & b; break;
    case '|': result = a | b; break;
    case '^': result = a ^ b; break;
    case '<': result = a << b; break;
    default: result = a >> b; break; /* the upper word holds the sign */
    }
    left->value = wrapped((uint32_t)result, type);
    return true;
}

static bool apply_to_floats(const char *op, Number *left, double y)
{
    double x = left->value;
    *left = (Number){*op == '+' ? x + y : *op == '-' ? x - y : *op == '*' ? x * y : x / y, true};
    return strchr("+-*/", *op) && isfinite(left->value);
}

static bool is_arithmetic(const char *op)
{
    return op[1] ? strcmp(op, "<<") == 0 || strcmp(op, ">>") == 0 : strchr("+-*/%&|^", *op) != NULL;
}

static bool takes_arithmetic(const GlslType *type)
{
    return type->base == BASE_FLOAT || type->base == BASE_INT;
}

static bool apply(Reader *r, const char *op, GlslType *left, const GlslType *right)
{
    if (!is_arithmetic(op) || !takes_arithmetic(left) || !takes_arithmetic(right))
        return false;
    bool is_float = left->base == BASE_FLOAT || right->base == BASE_FLOAT, shifts = op[1];
    const GlslType *result = right->scalars > left->scalars ||
                                     (right->scalars == left->scalars && left->base != BASE_FLOAT && !shifts)
                                 ? right
                                 : left;
    bool are_alike = left->scalars == right->scalars && !is_matrix(left) && !is_matrix(right);
    if ((!are_alike && left->scalars > 1 && right->scalars > 1) || is_float != (result->base == BASE_FLOAT) ||
        (shifts ? result != left : !is_float && is_unsigned(left) != is_unsigned(right)))
        return false;

    Number results[16], *y = top(r, right->scalars), *x = y - left->scalars;
    for (uint32_t i = 0; i < result->scalars; i++) {
        results[i] = x[left->scalars > 1 ? i : 0];
        double operand = y[right->scalars > 1 ? i : 0].value;
        if (is_float ? !apply_to_floats(op, &results[i], operand)
                     : !apply_to_integers(op, &results[i], operand, result))
            return false;
    }
    memcpy(x, results, result->scalars * sizeof *x);
    r->stack.count -= (uint32_t)(left->scalars + right->scalars - result->scalars);
    r->is_computed |= is_float;
    *left = *result;
    return true;
}

static bool read_binary(Reader *r, int precedence, GlslType *type)
{
    if (!read_operand(r, type))
        return false;
    while (r->at->name->word.precedence >= precedence) {
        const Name *op = r->at++->name;
        GlslType right;
        if (!read_binary(r, op->word.precedence + 1, &right) || !apply(r, op->text, type, &right))
            return false;
    }
    return true;
}

/* Operands */

static bool read_number(Reader *r, GlslType *type)
{
    const Token *token = r->at++;
    Number number;
    if (!lexer_number(token, &number.value, &number.is_float))
        return false;
    *type = number.is_float ? type_float : strpbrk(token->name->text, "uU") ? type_uint : type_int;
    return (number.is_float || number.value <= UINT32_MAX) && convert(&number, type) && push(r, number);
}

static bool read_negated(Reader *r, GlslType *type)
{
    if (!read_operand(r, type) || !takes_arithmetic(type))
        return false;
    for (Number *number = top(r, type->scalars); number < top(r, 0); number++) {
        number->value = -number->value;
        convert(number, type);
    }
    return true;
}

static bool read_named(Reader *r, GlslType *type)
{
    const Datum *datum = r->at++->name->symbol->datum;
    if (!datum || !datum->constant || datum->type.scalars > MAX_COPIED_SCALARS)
        return false;
    *type = datum->type;
    bool fits = true;
    for (uint32_t i = 0; i < type->scalars; i++)
        fits = push(r, datum->numbers[i]);
    return fits;
}

static bool read_unnested_operand(Reader *r, GlslType *type)
{
    if (r->at->kind == TOKEN_NUMBER)
        return read_number(r, type);
    if (accept(r, "-"))
        return read_negated(r, type);
    if (accept(r, "+"))
        return read_operand(r, type) && takes_arithmetic(type);
    if (accept(r, "("))
        return read_binary(r, 1, type) && accept(r, ")");
    if (token_is(r->at, "true") || token_is(r->at, "false")) {
        *type = type_bool;
        return push(r, (Number){token_is(r->at++, "true"), false});
    }
    if (r->at->name->symbol && !r->at->name->symbol->is_type)
        return read_named(r, type);
    if (!read_type(r, type) || !accept(r, "("))
        return false;
    return type_is_numeric(type) ? read_components(r, type) : read_parts(r, ")", type);
}

static bool read_operand(Reader *r, GlslType *type)
{
    bool is_read = ++r->depth < MAX_DEPTH && read_unnested_operand(r, type);
    r->depth--;
    return is_read;
}

static bool read_initializer(Reader *r, const GlslType *wanted, GlslType *type)
{
    if (!accept(r, "{"))
        return read_binary(r, 1, type) && convert_implicitly(r, type, wanted);
    *type = *wanted;
    if (type_is_numeric(type))
        return type->scalars > 1 && !is_matrix(type) && read_braced_vector(r, type);
    return (type->base == BASE_ARRAY || type->has_zero) && read_parts(r, "}", type);
}

static Datum *finish(Reader *r, bool is_read, const GlslType *type)
{
    Arena *arena = r->source->arena;
    Datum *datum = is_read ? arena_new(arena, Datum) : NULL;
    if (datum)
        *datum =
            (Datum){*type, arena_copy(arena, r->stack.items, r->stack.count * sizeof(Number)),
                    (uint32_t)(r->at - r->source->program->tokens.items) - 1, .is_computed = r->is_computed};
    arena_free(&r->scratch);
    return datum;
}

Datum *literal_initializer(const LiteralSource *source, const GlslType *declared)
{
    Reader r = {source, .at = source->program->tokens.items + source->first};
    GlslType type;
    bool is_read = read_initializer(&r, declared, &type) && (token_is(r.at, ",") || token_is(r.at, ";"));
    return finish(&r, is_read, &type);
}

Datum *literal_declaration(const LiteralSource *source, uint32_t *name)
{
    Reader r = {source, .at = source->program->tokens.items + source->first};
    GlslType declared, type;
    bool is_read = read_type(&r, &declared) && r.at->kind == TOKEN_WORD;
    *name = (uint32_t)(r.at - source->program->tokens.items);
    r.at += is_read;
    is_read = is_read && read_array_sizes(&r, &declared) && accept(&r, "=") &&
              read_initializer(&r, &declared, &type) && token_is(r.at, ";");
    return finish(&r, is_read, &type);
}

Datum *literal_operand(const LiteralSource *source)
{
    Reader r = {source, .at = source->program->tokens.items + source->first};
    GlslType type;
    return finish(&r, read_operand(&r, &type), &type);
}
