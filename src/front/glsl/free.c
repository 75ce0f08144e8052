/* Makes a constant, a global or a macro a uniform, whose default is the value that the author gave it.
 *
 * The uniform is declared just before the global declaration in which the name first appears. With R, G and M
 * free:
 *
 *     const float K = 2., R = K * .1;       uniform float R = float(2.) * .1; const float K = 2.;
 *     const float D = 2. * R;               float D = 2. * R;
 *     float G = 1.;                         uniform float G = 1.; float shoal_copy_G = G;
 *     #define M vec2(R, 0)
 *     float f() { return M.x * G++; }       uniform vec2 M = vec2(float(float(2.) * .1), 0);
 *                                           float f() { return M.x * shoal_copy_G++; }
 *
 * A default must be constant, and may be moved out of its scope, so each name in it is replaced by the text
 * of its own first value. glslang then works it out. A constant that is computed from a free one, such as D,
 * becomes an ordinary variable as any other with no constant value does: see constants.c. A global may be
 * assigned to, which a uniform may not, so it stays as a copy.
 *
 * A macro is expanded as usual, but marked. That gives the parser its tokens in the place where they mean
 * something, to check that they are one value, and the same one each time. */
#include "front/glsl/free.h"

enum { MAX_DEFAULT_MIB = 4 };

#define refuse(p, token, name, reason, ...) \
    parser_fail_as(ARGUMENT, p, token, "'%s' cannot be made free: " reason, (name)->text, ##__VA_ARGS__)

/* Preprocessing */

static Name *free_name(Preprocessor *pp, size_t index)
{
    const char *text = pp->input->free_names[index];
    return names_intern(pp->names, text, strcspn(text, ".["));
}

void free_mark_names(Preprocessor *pp)
{
    for (size_t i = 0; i < pp->input->free_count; i++)
        free_name(pp, i)->freed = arena_new(pp->arena, Freed);
    pp->shader->program->has_free_names = pp->input->free_count > 0;
}

bool free_takes_macro(Preprocessor *pp, const Macro *macro)
{
    Freed *freed = macro->name.name->freed;
    if (!freed || macro->takes_arguments || pp->in_condition)
        return false;
    if (freed->macro != macro)
        list_push(pp->arena, &freed->definitions, macro->name);
    freed->macro = macro;
    freed->is_macro = true;
    return true;
}

/* A macro that nothing uses is still a uniform, unless it names what this render pass may not have. */
void free_add_unused_macros(Preprocessor *pp)
{
    for (size_t i = 0; i < pp->input->free_count && !pp->error->failed; i++) {
        const Name *name = free_name(pp, i);
        const Macro *macro = name->macro;
        bool is_wanted = macro && !macro->takes_arguments && !name->freed->is_macro;
        for (uint32_t j = 0; is_wanted && j < macro->body.count; j++) {
            const Token *token = &macro->body.items[j];
            is_wanted = token->kind != TOKEN_WORD || token->name->word.kind != WORD_NONE;
        }
        if (!is_wanted)
            continue;
        lexer_append(pp->names, &pp->output, arena_format(pp->arena, "void shoal_unused_%zu() {", i),
                     &macro->name);
        TokenSpan use = macro_expand(pp, (TokenSpan){&macro->name, 1});
        for (uint32_t j = 0; j < use.count; j++)
            list_push(pp->arena, &pp->output, use.items[j]);
        lexer_append(pp->names, &pp->output, "; }", &macro->name);
    }
}

/* Tokens */

/* The bracket that closes the one at `opening`, or the end. */
static uint32_t closing(const Parser *p, uint32_t opening)
{
    uint32_t at = opening;
    for (int depth = 1; depth && p->tokens[at].kind != TOKEN_END;)
        depth += token_nesting(&p->tokens[++at]);
    return at;
}

static bool starts_value(const Token *token)
{
    WordKind kind = token->name->word.kind;
    if (token->kind == TOKEN_WORD && kind == WORD_TYPE)
        return token_is(token + 1, "(") || token_is(token + 1, "[");
    if (token->kind == TOKEN_WORD)
        return kind != WORD_KEYWORD && kind != WORD_QUALIFIER;
    return token->kind != TOKEN_PUNCTUATION || token_is(token, "(") || token_is(token, "-") ||
           token_is(token, "+");
}

void free_begin(Parser *p)
{
    if (!p->program->has_free_names)
        return;
    p->named = arena_array(p->arena, Symbol *, p->program->tokens.count);
    int depth = 0;
    for (uint32_t i = 0; i < p->program->tokens.count && !p->error->failed; i++) {
        const Token *token = &p->tokens[i];
        depth += token_nesting(token);
        if (token->kind == TOKEN_FREE && !starts_value(token + 2))
            refuse(p, i, token->name, "the macro is not a float or a vector of floats");
        if (token->name->freed && token->kind == TOKEN_WORD && !depth && !token_is(token + 1, "("))
            token->name->freed->is_global = true;
    }
}

void free_note_use(Parser *p, uint32_t token, Symbol *symbol)
{
    if (p->named)
        p->named[token] = symbol;
}

/* A free name on which these tokens depend, or NULL. */
static const Name *followed(const Parser *p, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++) {
        if (p->tokens[i].kind == TOKEN_FREE)
            return p->tokens[i].name;
        if (p->named[i] && p->named[i]->follows)
            return p->named[i]->follows;
    }
    return NULL;
}

void free_check_constant(Parser *p, uint32_t first)
{
    const Name *name = p->named && !p->error->failed ? followed(p, first, p->at) : NULL;
    if (name)
        refuse(p, first, name, "GLSL needs a constant here, and this depends on it");
}

/* Defaults */

typedef struct {
    Parser *p;
    const Name *name;   /* that is being freed */
    bool takes_globals; /* nothing can have assigned to one yet */
    uint32_t depth;
} Speller;

static const char *spell_first_value(Speller *s, uint32_t first, uint32_t end);

static const char *first_value_of(Speller *s, Symbol *symbol)
{
    if (!symbol->value_end || (!symbol->read_only && !s->takes_globals))
        return NULL;
    if (!symbol->first_value)
        symbol->first_value = spell_first_value(s, symbol->value_first, symbol->value_end);
    const char *type = type_is_numeric(symbol->type) ? symbol->type->spelling : "";
    return arena_format(s->p->arena, "%s(%s)", type, symbol->first_value);
}

/* NULL for what is known only at run time. A macro's tokens are passed over. */
static const char *spell_token(Speller *s, uint32_t *at)
{
    Parser *p = s->p;
    const Token *token = &p->tokens[*at];
    const Name *name = token->name;
    const char *spelling = p->program->edits[*at].spelling;
    if (token->kind == TOKEN_FREE) {
        *at = closing(p, *at + 1);
        return arena_format(p->arena, "(%s)", name->freed->start);
    }
    if (p->named[*at])
        return first_value_of(s, p->named[*at]);
    if (token->kind != TOKEN_WORD)
        return name->text;
    bool is_constant = token_is(token - 1, ".") || name->word.kind == WORD_TYPE ||
                       name->word.kind == WORD_KEYWORD || (name->symbol && name->symbol->is_type) ||
                       (name->word.kind == WORD_FUNCTION && name->word.folding != FOLD_NEVER && !spelling);
    return !is_constant ? NULL : spelling ? spelling : name->text;
}

static const char *spell_first_value(Speller *s, uint32_t first, uint32_t end)
{
    Parser *p = s->p;
    Text text = {.arena = p->arena};
    text_append(&text, "", 0);
    s->depth++;
    for (uint32_t at = first; at < end && !p->error->failed; at++) {
        const char *piece = s->depth > GLSL_MAX_NESTING ? "" : spell_token(s, &at);
        if (!piece)
            refuse(p, at, s->name, "its value depends on '%s', which is not known until the shader runs",
                   p->tokens[at].name->text);
        else if (s->depth > GLSL_MAX_NESTING || text.length > (size_t)MAX_DEFAULT_MIB << 20)
            parser_fail_as(LIMIT, p, at, "the value of '%s' passes the limit of %d MiB or %d constants deep",
                           s->name->text, MAX_DEFAULT_MIB, GLSL_MAX_NESTING);
        else
            text_print(&text, "%s%s", at > first ? " " : "", piece);
    }
    s->depth--;
    return text.data;
}

/* The uniform */

static const GlslType *innermost(const GlslType *type)
{
    return type->base == BASE_ARRAY ? innermost(type->element) : type;
}

static void replace_tokens(Parser *p, uint32_t first, uint32_t end, const char *text)
{
    for (uint32_t i = first; i < end; i++)
        p->program->edits[i] = (Edit){.spelling = i == first ? text : ""};
}

static void declare_uniform(Parser *p, uint32_t token, const GlslType *type, const char *start)
{
    const Name *name = p->tokens[token].name;
    Freed *freed = name->freed;
    if (innermost(type)->base != BASE_FLOAT)
        refuse(p, token, name, "it is %s, not a float or a vector, matrix or array of floats",
               innermost(type)->base == BASE_INT      ? "an integer"
               : innermost(type)->base == BASE_BOOL   ? "a bool"
               : innermost(type)->base == BASE_STRUCT ? "a struct"
                                                      : "of another type");
    else if (freed->was_uniform || (freed->start && strcmp(freed->start, start) != 0))
        refuse(p, token, name, "it has another value here than on line %u", freed->definitions.items->line);
    if (freed->start || p->error->failed)
        return;
    freed->type = type;
    freed->start = start;
    freed->spelling = parser_rename(p, token, name->word.kind == WORD_HOST || name->function);
    Text text = {.arena = p->arena};
    text_print(&text, "uniform %s %s", innermost(type)->spelling, freed->spelling);
    for (; type->base == BASE_ARRAY; type = type->element)
        text_print(&text, "[%.0u]", type->length);
    text_print(&text, " = %s;", start);
    parser_insert(p, &p->program->edits[p->data.declaration].before,
                  (Insertion){TARGET_BOTH, .text = text.data});
}

/* Variables */

static void note_uniform(Parser *p, const Symbol *symbol, uint32_t token, uint32_t value)
{
    Name *name = symbol->name;
    if (!name->freed) {
        free_check_constant(p, value);
        return;
    }
    list_push(p->arena, &name->freed->definitions, p->tokens[token]);
    name->freed->was_uniform = true;
    if (followed(p, value, p->at))
        replace_tokens(p, value, p->at, spell_first_value(&(Speller){p, .name = name}, value, p->at));
}

bool free_declared(Parser *p, const Qualifiers *qualifiers, Symbol *symbol, uint32_t token, uint32_t value)
{
    Name *name = symbol->name;
    Freed *freed = name->freed;
    if (!p->named || p->error->failed)
        return true;
    if (qualifiers->is_uniform) {
        note_uniform(p, symbol, token, value);
        return true;
    }
    if (p->scope && !qualifiers->is_const)
        return true;
    symbol->value_first = value;
    symbol->value_end = value < p->at ? p->at : 0;
    symbol->follows = followed(p, value, p->at);
    if (!freed || (p->scope && freed->is_global))
        return true;

    list_push(p->arena, &freed->definitions, p->tokens[token]);
    if (!symbol->value_end)
        refuse(p, token, name, "its declaration gives it no value");
    if (symbol->hidden && symbol->hidden->follows != name)
        refuse(p, token, name, "it hides another variable of that name");
    if (!p->error->failed)
        symbol->first_value =
            spell_first_value(&(Speller){p, name, .takes_globals = !p->scope}, value, p->at);
    if (!p->error->failed)
        declare_uniform(p, token, symbol->type, symbol->first_value);
    if (p->error->failed)
        return true;
    replace_tokens(p, value, p->at, freed->spelling);
    symbol->follows = name;
    symbol->constant = NULL;
    symbol->datum = NULL;
    symbol->spelling =
        qualifiers->is_const ? freed->spelling : arena_format(p->arena, "shoal_copy_%s", name->text);
    p->program->edits[token].spelling = symbol->spelling;
    return !qualifiers->is_const;
}

/* Macros */

static const GlslType *named_type(Parser *p, const Name *name)
{
    GlslType type = {name->word.base, name->text, .scalars = name->word.scalars};
    return arena_copy(p->arena, &type, sizeof type);
}

static const GlslType *float_vector(Parser *p, size_t length)
{
    static const char *const names[] = {"float", "vec2", "vec3", "vec4"};
    return named_type(p, names_get(&p->program->names, names[(length - 1) % 4]));
}

static const GlslType *part_of(Parser *p, const GlslType *type, const Token *selector)
{
    if (type->base == BASE_ARRAY)
        return selector ? &type_int : type->element;
    for (uint32_t i = 0; selector && i < type->members.count; i++)
        if (type->members.items[i].name == selector->name)
            return type->members.items[i].type;
    if (type->base != BASE_FLOAT)
        return type;
    if (selector)
        return float_vector(p, selector->name->length);
    return type->spelling[0] == 'm' ? float_vector(p, (size_t)(strchr(type->spelling, 0)[-1] - '0'))
                                    : &type_float;
}

/* An operation has the type of its operand that ranks highest: a matrix times a vector is a vector. */
static int rank(const GlslType *type)
{
    if (type->base != BASE_FLOAT)
        return type->base == BASE_BOOL ? 0 : type->base == BASE_INT ? 1 : 5;
    return type->scalars == 1 ? 2 : type->spelling[0] == 'm' ? 3 : 4;
}

static const GlslType *infer_type(Parser *p, uint32_t first, uint32_t end);

/* Leaves `at` on its last token. NULL when there is no operand there. */
static const GlslType *infer_operand(Parser *p, uint32_t *at)
{
    const Token *token = &p->tokens[*at];
    if (token->kind == TOKEN_NUMBER) {
        bool is_float;
        lexer_number(token, &(double){0}, &is_float);
        return is_float ? &type_float : &type_int;
    }
    if (p->named[*at])
        return p->named[*at]->type;
    uint32_t opening = *at + (token->kind != TOKEN_PUNCTUATION);
    if (!token_is(&p->tokens[opening], "("))
        return NULL;
    *at = closing(p, opening);
    if (token->kind == TOKEN_FREE)
        return token->name->freed->type;
    if (token->name->word.kind == WORD_TYPE)
        return named_type(p, token->name);
    if (token_is(token, "length") || token_is(token, "distance") || token_is(token, "dot"))
        return &type_float;
    return infer_type(p, opening + 1, *at);
}

/* The parser does not tell a vector from its parts. A wrong answer here is an error in glslang. */
static const GlslType *infer_type(Parser *p, uint32_t first, uint32_t end)
{
    const GlslType *highest = &type_bool;
    for (uint32_t at = first; at < end; at++) {
        const GlslType *type = infer_operand(p, &at);
        while (type && at + 1 < end &&
               (token_is(&p->tokens[at + 1], ".") || token_is(&p->tokens[at + 1], "["))) {
            bool is_index = token_is(&p->tokens[at + 1], "[");
            type = part_of(p, type, is_index ? NULL : &p->tokens[at + 2]);
            at = is_index ? closing(p, at + 1) : at + 2;
        }
        if (type && rank(type) > rank(highest))
            highest = type;
    }
    return highest;
}

/* Whether a macro means the same in brackets. It does not in `1. / TAU`, when that is `2. * PI`. */
static bool keeps_meaning(const Parser *p, uint32_t marker, uint32_t close)
{
    int loosest = INT8_MAX;
    for (uint32_t at = marker + 2; at < close; at++) {
        const Token *token = &p->tokens[at];
        bool is_binary =
            at > marker + 2 && (token[-1].kind != TOKEN_PUNCTUATION || token_nesting(token - 1) < 0);
        if (token_nesting(token) > 0)
            at = closing(p, at);
        else if (token_is(token, "?"))
            loosest = 0;
        else if (is_binary && token->name->word.precedence && token->name->word.precedence < loosest)
            loosest = token->name->word.precedence;
    }
    const Token *before = &p->tokens[marker - 1], *after = &p->tokens[close + 1];
    int left = before->name->word.precedence + (token_is(before, "-") || token_is(before, "/"));
    return loosest == INT8_MAX || (left <= loosest && after->name->word.precedence <= loosest &&
                                   !token_is(after, ".") && !token_is(after, "["));
}

Expression free_parse_macro(Parser *p)
{
    uint32_t marker = p->at;
    const Name *name = p->tokens[marker].name;
    p->at += 2;
    Expression value = parse_assignment(p);
    uint32_t close = p->at;
    if (!parser_accept(p, ")"))
        refuse(p, marker, name, "the macro is not one value");
    if (p->error->failed)
        return value;
    const char *start = spell_first_value(&(Speller){p, .name = name}, marker + 2, close);
    if (!keeps_meaning(p, marker, close))
        refuse(p, marker, name, "here the operators around it split its value; put that in brackets");
    if (!p->error->failed)
        declare_uniform(
            p, marker, value.type->base == BASE_ARRAY ? value.type : infer_type(p, marker + 2, close), start);
    if (p->error->failed)
        return value;
    replace_tokens(p, marker, p->at, name->freed->spelling);
    return (Expression){marker, close, .type = name->freed->type};
}

/* What was freed */

static const Freed *find_freed(const GlslShader *shader, const char *name)
{
    return names_intern(&shader->program->names, name, strcspn(name, ".["))->freed;
}

bool glsl_was_freed(const GlslShader *shader, const char *uniform)
{
    const Freed *freed = find_freed(shader, uniform);
    return freed && freed->start;
}

bool glsl_free_definition(const GlslShader *shader, const char *name, uint32_t index,
                          GlslDefinition *definition)
{
    const Freed *freed = find_freed(shader, name);
    if (!freed || index >= freed->definitions.count)
        return false;
    const Token *token = &freed->definitions.items[index];
    *definition = (GlslDefinition){
        token->name->text, {token->file, token->line, token->column}, freed->is_macro, !freed->was_uniform};
    return true;
}
