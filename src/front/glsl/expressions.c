/* Expressions. Names are looked up and respelled, depth is bounded, and side effects are put in order. */
#include "base/prefix.h"
#include "front/glsl/free.h"
#include "front/glsl/host.h"

static Expression parse_unary(Parser *p);

static Expression leaf(uint32_t token)
{
    return (Expression){.first = token, .last = token, .type = &type_unknown};
}

/* Starts an operation that has `first` and reaches to the last token read. */
static Expression operation(Parser *p, uint32_t first)
{
    return (Expression){.first = first, .last = p->at - 1, .type = &type_unknown, .constant = true};
}

static void add_operand(Parser *p, Expression *result, const Expression *operand)
{
    result->constant &= operand->constant;
    result->has_effects |= operand->has_effects;
    if (operand->depth >= result->depth)
        result->depth = operand->depth + 1;
    if (result->depth > GLSL_MAX_CHAIN)
        parser_fail_as(LIMIT, p, result->last, "an expression chains more operators than the limit of %d",
                       GLSL_MAX_CHAIN);
}

static Expression applied_to(Parser *p, uint32_t first, const Expression *operand)
{
    Expression result = operation(p, first);
    add_operand(p, &result, operand);
    result.type = operand->type;
    return result;
}

static void note_write(Parser *p, const Expression *target, Expression *result)
{
    const Symbol *variable = target->variable;
    if (variable && variable->read_only)
        parser_fail(p, target->first, "cannot change the constant '%s'", variable->name->text);
    data_note_write(target);
    p->function_has_effects |= !variable || !variable->scope;
    result->has_effects = true;
    result->constant = false;
}

/* Compilers put off reading a variable until the operation that uses it, by when a later operand may
 * have changed it. glslang does so only with the arguments of the author's functions. */
static void read_in_order(Parser *p, const Expression *operand, Target targets)
{
    if (operand->variable && !operand->constant && type_is_numeric(operand->type))
        make_opaque(p, operand, targets, NULL);
}

/* Calls */

typedef struct {
    uint32_t first, count;
} ArgumentList;

/* From argument `first_constant` on, constant expressions stay so. The caller pops the arguments. */
static ArgumentList parse_arguments(Parser *p, uint32_t first_constant)
{
    ArgumentList list = {.first = p->arguments.count};
    bool outer = p->context.keep;
    parser_expect(p, "(");
    if (parser_is(p, "void") && token_is(parser_peek(p, 1), ")")) {
        parser_drop(p, p->at, p->at + 1);
        p->at++;
    } else if (!parser_is(p, ")")) {
        do {
            p->context.keep = outer || list.count++ >= first_constant;
            Expression argument = parse_assignment(p);
            list_push(p->arena, &p->arguments, argument);
        } while (parser_accept(p, ","));
    }
    p->context.keep = outer;
    parser_expect(p, ")");
    list.count = p->arguments.count - list.first;
    return list;
}

/* `written` has a bit for each argument that the callee may assign to. */
static Expression finish_call(Parser *p, uint32_t first, ArgumentList list, uint64_t written,
                              Target reordering)
{
    Expression result = operation(p, first);
    for (uint32_t i = list.count; i--;) {
        const Expression *argument = &p->arguments.items[list.first + i];
        bool is_written = written >> (i < 63 ? i : 63) & 1;
        if (result.has_effects && !is_written)
            read_in_order(p, argument, reordering);
        if (is_written)
            data_note_write(argument);
        add_operand(p, &result, argument);
        p->function_has_effects |= is_written && argument->variable && !argument->variable->scope;
    }
    p->arguments.count = list.first;
    return result;
}

static Expression parse_constructor(Parser *p)
{
    uint32_t first = p->at;
    bool is_hidden = data_hide_constructor(p);
    const GlslType *type = parse_type(p);
    bool is_table = type->base == BASE_ARRAY && !p->context.defining;
    ArgumentList list = parse_arguments(p, is_table ? 0 : UINT32_MAX);
    Expression argument = list.count ? p->arguments.items[list.first] : leaf(first);
    Expression result = finish_call(p, first, list, 0, TARGET_DRIVER);
    result.type = type->base == BASE_ARRAY ? type_array(p, type->element, list.count) : type;
    result.constant &= !is_hidden;
    if (list.count == 1)
        constants_conversion(p, &argument, &result);
    if (list.count == 2 && type->spelling && starts_with(type->spelling, "sampler")) {
        parser_drop(p, first, first + 1); /* Vulkan's sampler2D(texture, sampler) is the texture */
        parser_drop(p, argument.last + 1, result.last);
    }
    return result;
}

static Expression finish_authors_call(Parser *p, uint32_t token, ArgumentList list, Overloads *function)
{
    parser_limit(p, p->call_count += function->last_caller != p->body, GLSL_MAX_CALLS,
                 "pairs of caller and callee");
    function->last_caller = p->body;
    Expression result = finish_call(p, token, list, function->written, TARGET_BOTH);
    spell_function(p, token, list.count);
    p->function_has_effects |= function->has_effects;
    result.has_effects |= function->has_effects || function->written;
    result.constant = false;
    result.type = function->result;
    return result;
}

static bool has_out_parameters(const Name *built_in)
{
    static const char *const names[] = {"modf",       "frexp",        "uaddCarry",
                                        "usubBorrow", "umulExtended", "imulExtended"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(built_in->text, names[i]) == 0)
            return true;
    return false;
}

static Expression parse_call(Parser *p)
{
    uint32_t token = p->at++;
    Name *name = p->tokens[token].name;
    bool built_in = name->word.kind == WORD_FUNCTION;
    bool has_offset = built_in && (strstr(name->text, "Offset") || strstr(name->text, "Gather"));
    ArgumentList list = parse_arguments(p, has_offset ? 2 : UINT32_MAX);

    for (uint32_t i = 1; i < list.count && has_out_parameters(name); i++)
        data_note_write(&p->arguments.items[list.first + i]);

    Overloads *function = name->function;
    bool has_rival = built_in || name->word.kind == WORD_HOST || name->word.kind == WORD_TYPE;
    if (function && (!has_rival || function->arities >> (list.count < 63 ? list.count : 63) & 1))
        return finish_authors_call(p, token, list, function);
    if (name->word.kind == WORD_HOST)
        p->program->edits[token].spelling = host_use(p->shader, name);
    else if (name->symbol && !built_in)
        parser_fail(p, token, "'%s' is a variable, not a function", name->text);
    else if (name->word.kind == WORD_RESERVED || name->word.kind == WORD_QUALIFIER)
        parser_fail(p, token, "undeclared function '%s'", name->text);
    parser_need_version(p, name->word.since);

    Expression argument = list.count ? p->arguments.items[list.first] : leaf(token);
    Expression result = finish_call(p, token, list, 0, TARGET_DRIVER);
    constants_call(p, built_in ? name->word.folding : FOLD_NEVER, &argument, &result);
    return result;
}

/* Operands */

static Expression parse_number(Parser *p)
{
    Expression result = leaf(p->at);
    bool is_float;
    result.constant = true;
    result.known = lexer_number(&p->tokens[p->at++], &result.value, &is_float);
    parser_count_numbers(p, !data_hide_number(p, result.first));
    if (result.known)
        result.type = is_float ? &type_float : &type_int;
    return result;
}

/* Some of the host's names mean something only together with the tokens that follow. */
static Expression parse_host_name(Parser *p)
{
    uint32_t first = p->at, length = 1;
    const char *spelling = host_use_phrase(p->shader, &p->tokens[first], &length);
    p->at += length;
    parser_drop(p, first, p->at);
    p->program->edits[first].spelling = spelling;
    Expression result = leaf(first);
    result.last = p->at - 1;
    return result;
}

static Expression parse_variable(Parser *p)
{
    const Name *name = parser_peek(p, 0)->name;
    Symbol *symbol = name->symbol;
    if (!symbol && name->word.kind == WORD_HOST)
        return parse_host_name(p);
    Expression result = leaf(p->at++);
    if (!symbol) {
        if (strcmp(name->text, "gl_Position") == 0)
            parser_fail_as(UNSUPPORTED, p, result.first,
                           "'gl_Position' belongs in a vertex shader, and shoal runs fragment shaders");
        else if (!starts_with(name->text, "gl_"))
            parser_undeclared(p, result.first);
        result.constant = starts_with(name->text, "gl_M"); /* gl_Max..., gl_Min... */
        return result;
    }
    p->program->edits[result.first].spelling = symbol->spelling;
    result.type = symbol->type;
    result.variable = symbol;
    free_note_use(p, result.first, symbol);
    bool is_hidden = data_hide_name(p, result.first, symbol->datum);
    if (symbol->constant) {
        constants_use(p, symbol->constant);
        if (!is_hidden && !parser_is(p, "[") && !parser_is(p, "."))
            parser_count_numbers(p, symbol->type->scalars);
        result.constant = true;
        result.known = symbol->known;
        result.value = symbol->value;
    }
    return result;
}

static Expression parse_primary(Parser *p)
{
    const Token *token = parser_peek(p, 0);
    uint32_t first = p->at;
    if (token->kind == TOKEN_NUMBER)
        return parse_number(p);
    if (token->kind == TOKEN_FREE)
        return free_parse_macro(p);
    if (parser_accept(p, "(")) {
        Expression inner = parse_expression(p);
        parser_expect(p, ")");
        inner.first = first;
        inner.last = p->at - 1;
        return inner;
    }
    if (parser_accept(p, "true") || parser_accept(p, "false"))
        return (Expression){first,
                            first,
                            .type = &type_bool,
                            .constant = true,
                            .known = true,
                            .value = token_is(token, "true")};
    if (type_starts_here(p) && !parser_is(p, "struct"))
        return parse_constructor(p);
    Word word = token->name->word;
    if (token->kind != TOKEN_WORD ||
        (!word.since && (word.kind == WORD_KEYWORD || word.kind == WORD_QUALIFIER))) {
        parser_expected(p, "an expression");
        return leaf(p->at);
    }
    return token_is(parser_peek(p, 1), "(") ? parse_call(p) : parse_variable(p);
}

static Expression parse_index(Parser *p, const Expression *base)
{
    /* Only a constant may index an array of samplers, or one that takes its size from its indices. */
    const GlslType *type = base->type;
    bool outer = p->context.keep;
    p->context.keep |= type->base == BASE_ARRAY && (!type->length || type->element->base == BASE_OTHER);
    Expression index = parse_expression(p);
    p->context.keep = outer;
    parser_expect(p, "]");

    Expression result = applied_to(p, base->first, base);
    add_operand(p, &result, &index);
    if (!data_hide_indexed(p, base, &index) && base->constant && !index.constant)
        parser_count_numbers(p, type->scalars);
    result.variable = base->variable;
    result.type = type->base == BASE_ARRAY ? type->element : type;
    return result;
}

static Expression parse_selection(Parser *p, const Expression *base)
{
    const GlslType *type = base->type;
    if (parser_is(p, "length") && token_is(parser_peek(p, 1), "(")) {
        p->at += 2;
        parser_expect(p, ")");
        Expression result = applied_to(p, base->first, base);
        result.type = &type_int;
        result.constant = true;
        result.known = type->length > 0;
        result.value = type->length;
        return result;
    }
    uint32_t token = parser_take_name(p);
    parser_rename(p, token, false);
    Expression result = applied_to(p, base->first, base);
    result.variable = base->variable;
    for (uint32_t i = 0; i < type->members.count; i++)
        if (type->members.items[i].name == p->tokens[token].name)
            result.type = type->members.items[i].type;
    return result;
}

static Expression parse_postfix(Parser *p)
{
    for (Expression base = parse_primary(p);;) {
        if (parser_accept(p, "[")) {
            base = parse_index(p, &base);
        } else if (parser_accept(p, ".")) {
            base = parse_selection(p, &base);
        } else if (parser_accept(p, "++") || parser_accept(p, "--")) {
            Expression result = applied_to(p, base.first, &base);
            note_write(p, &base, &result);
            base = result;
        } else {
            return base;
        }
    }
}

/* Operators */

static Expression parse_prefixed(Parser *p)
{
    uint32_t first = p->at++;
    const Token *op = &p->tokens[first];
    Expression operand = parser_nest(p) ? parse_unary(p) : leaf(p->at);
    p->nesting--;
    Expression result = applied_to(p, first, &operand);
    if (op->name->length == 2)
        note_write(p, &operand, &result);
    result.known = operand.known && result.constant && !token_is(op, "~");
    result.value = token_is(op, "-") ? -operand.value : token_is(op, "!") ? !operand.value : operand.value;
    return result;
}

static Expression parse_unary(Parser *p)
{
    bool prefixed = parser_is(p, "-") || parser_is(p, "+") || parser_is(p, "!") || parser_is(p, "~") ||
                    parser_is(p, "++") || parser_is(p, "--");
    return prefixed ? parse_prefixed(p) : parse_postfix(p);
}

static Expression parse_binary(Parser *p, int precedence)
{
    Expression left = parse_unary(p);
    while (parser_peek(p, 0)->name->word.precedence >= precedence) {
        const Token *op = &p->tokens[p->at++];
        Expression right = parse_binary(p, op->name->word.precedence + 1);
        Expression result = applied_to(p, left.first, &left);
        add_operand(p, &result, &right);
        if (right.has_effects)
            read_in_order(p, &left, TARGET_DRIVER);
        result.constant &= !data_call_comparison(p, left.last + 1, &left, &right);
        constants_binary(p, op, &left, &right, &result);
        left = result;
    }
    return left;
}

/* What follows `:` or `=` groups to the right, yet reads as a chain and has a chain's limit. */
static Expression parse_rest_of_chain(Parser *p)
{
    if (++p->chain > GLSL_MAX_CHAIN)
        parser_fail_as(LIMIT, p, p->at, "an expression chains more operators than the limit of %d",
                       GLSL_MAX_CHAIN);
    p->nesting--;
    Expression rest = parse_assignment(p);
    p->nesting++;
    p->chain--;
    return rest;
}

static Expression parse_choice(Parser *p, const Expression *condition)
{
    Expression chosen = parse_expression(p);
    parser_expect(p, ":");
    Expression other = parse_rest_of_chain(p);
    Expression result = applied_to(p, condition->first, &chosen);
    add_operand(p, &result, condition);
    add_operand(p, &result, &other);
    result.known = condition->known && chosen.known && other.known;
    result.value = condition->value != 0 ? chosen.value : other.value;
    return result;
}

Expression parse_assignment(Parser *p)
{
    Expression result = parser_nest(p) ? parse_binary(p, 1) : leaf(p->at);
    if (parser_accept(p, "?")) {
        result = parse_choice(p, &result);
    } else if (parser_peek(p, 0)->name->word.kind == WORD_ASSIGN) {
        p->at++;
        Expression target = result, value = parse_rest_of_chain(p);
        result = applied_to(p, target.first, &target);
        add_operand(p, &result, &value);
        note_write(p, &target, &result);
    }
    p->nesting--;
    return result;
}

Expression parse_expression(Parser *p)
{
    Expression left = parse_assignment(p);
    while (parser_accept(p, ",")) {
        Expression right = parse_assignment(p), result = applied_to(p, left.first, &right);
        add_operand(p, &result, &left);
        result.constant = false;
        left = result;
    }
    return left;
}

Expression parse_constant(Parser *p)
{
    ConstantContext outer = p->context;
    p->context = (ConstantContext){.keep = true};
    Expression result = parse_assignment(p);
    p->context = outer;
    if (!result.constant)
        free_check_constant(p, result.first);
    return result;
}
