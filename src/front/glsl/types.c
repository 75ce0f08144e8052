/* Type specifiers: built-in types, structs and arrays, with the limits on their size. */
#include "front/glsl/parser.h"

const GlslType type_unknown = {.base = BASE_OTHER, .scalars = 1};
const GlslType type_float = {.base = BASE_FLOAT, .spelling = "float", .scalars = 1, .has_zero = true};
const GlslType type_int = {.base = BASE_INT, .spelling = "int", .scalars = 1, .has_zero = true};
const GlslType type_bool = {.base = BASE_BOOL, .spelling = "bool", .scalars = 1, .has_zero = true};

/* Vulkan keeps a texture apart from its sampler. Here the texture stands for both. */
static const char *const vulkan_types[][2] = {
    {"texture2D", "sampler2D"},
    {"texture3D", "sampler3D"},
    {"textureCube", "samplerCube"},
    {"sampler", "int"},
};

static const char *vulkan_type(const Parser *p)
{
    for (size_t i = 0; i < COUNT_OF(vulkan_types) && parser_peek(p, 1)->kind == TOKEN_WORD; i++)
        if (parser_is(p, vulkan_types[i][0]))
            return vulkan_types[i][1];
    return NULL;
}

bool type_is_numeric(const GlslType *type)
{
    return type->base == BASE_FLOAT || type->base == BASE_INT || type->base == BASE_BOOL;
}

static void check_size(Parser *p, GlslType *type)
{
    if (type->scalars > p->program->most_values)
        p->program->most_values = (uint32_t)type->scalars;
    if (type->scalars > GLSL_MAX_VALUES)
        parser_fail_as(LIMIT, p, p->at - 1, "an array or struct holds more than the limit of %d values",
                       GLSL_MAX_VALUES);
    else if (type->all_members > GLSL_MAX_MEMBERS)
        parser_fail_as(LIMIT, p, p->at - 1, "a struct has more than the limit of %d members",
                       GLSL_MAX_MEMBERS);
    else if (type->depth > GLSL_MAX_NESTING)
        parser_fail_as(LIMIT, p, p->at - 1, "arrays and structs nest deeper than the limit of %d",
                       GLSL_MAX_NESTING);
}

const GlslType *type_array(Parser *p, const GlslType *element, uint32_t length)
{
    GlslType *type = arena_new(p->arena, GlslType);
    *type = (GlslType){.base = BASE_ARRAY, .element = element, .length = length, .depth = element->depth + 1};
    type->scalars = element->scalars * (length ? length : 1);
    type->all_members = element->all_members;
    type->has_zero = element->has_zero && length;
    if (element->base == BASE_ARRAY)
        parser_need_version(p, 430);
    check_size(p, type);
    return type;
}

/* A size that only glslang can work out is capped just past the limit, for the importer to refuse. */
static Expression parse_array_size(Parser *p)
{
    Expression size = parse_constant(p);
    if (size.known || !size.constant || p->error->failed)
        return size;
    p->program->most_values = GLSL_MAX_VALUES;
    Edit *edits = p->program->edits;
    const char *cap = arena_format(p->arena, "), %d.))", GLSL_MAX_VALUES + 1);
    parser_insert(p, &edits[size.first].before, (Insertion){TARGET_GLSLANG, .text = "int(min(float("});
    parser_insert(p, &edits[p->at].before, (Insertion){TARGET_GLSLANG, .text = cap});
    return size;
}

const GlslType *parse_array_sizes(Parser *p, const GlslType *element)
{
    if (!parser_accept(p, "["))
        return element;
    Expression size = parser_is(p, "]") ? (Expression){0} : parse_array_size(p);
    parser_expect(p, "]");
    if (parser_nest(p))
        element = parse_array_sizes(p, element);
    p->nesting--;
    double length = size.known && size.value > 0 ? size.value : 0;
    return type_array(p, element, length > GLSL_MAX_VALUES ? GLSL_MAX_VALUES + 1 : (uint32_t)length);
}

static void parse_member(Parser *p, GlslType *type, const GlslType *base, MemberForm form)
{
    uint32_t token = parser_take_name(p);
    Member member = {p->tokens[token].name, parse_array_sizes(p, base)};
    parser_rename(p, token, false);
    if (form == (MEMBERS_GLOBAL | MEMBERS_VARYING)) {
        fill_varying(p, parser_declare(p, token, member.type, false));
    } else if (form & MEMBERS_GLOBAL) {
        parser_declare(p, token, member.type, true);
        p->tokens[token].name->redeclared = true;
    }
    list_push(p->arena, &type->members, member);
    type->scalars += member.type->scalars;
    type->all_members += 1 + member.type->all_members;
    type->has_zero &= member.type->has_zero;
    if (member.type->depth >= type->depth)
        type->depth = member.type->depth + 1;
    check_size(p, type);
}

GlslType *parse_members(Parser *p, const char *spelling, MemberForm form)
{
    GlslType *type = arena_new(p->arena, GlslType);
    *type = (GlslType){.base = BASE_STRUCT, .spelling = spelling, .has_zero = spelling != NULL};
    parser_expect(p, "{");
    parser_nest(p);
    do {
        Qualifiers qualifiers = parse_qualifiers(p);
        if (form & (MEMBERS_UNIFORM | MEMBERS_VARYING))
            parser_drop(p, qualifiers.first, qualifiers.end);
        if (form == (MEMBERS_UNIFORM | MEMBERS_GLOBAL))
            parser_insert(p, &p->program->edits[p->at].before, (Insertion){TARGET_BOTH, .text = "uniform"});
        const GlslType *base = parse_type(p);
        do
            parse_member(p, type, base, form);
        while (parser_accept(p, ","));
        parser_expect(p, ";");
    } while (!parser_at_end(p) && !parser_is(p, "}"));
    p->nesting--;
    parser_expect(p, "}");
    return type;
}

static const GlslType *parse_struct(Parser *p)
{
    if (parser_is(p, "{")) {
        const char *spelling = arena_format(p->arena, "shoal_struct_%u", p->at);
        parser_insert(p, &p->program->edits[p->at].before, (Insertion){TARGET_BOTH, .text = spelling});
        return parse_members(p, spelling, MEMBERS_PLAIN);
    }
    Symbol *symbol = parser_declare(p, parser_take_name(p), &type_unknown, false);
    symbol->is_type = true;
    if (p->scope)
        parser_count_global(p);
    GlslType *type = parse_members(p, symbol->spelling, MEMBERS_PLAIN);
    type->global_since = p->scope ? 0 : p->at;
    return symbol->type = type;
}

bool type_starts_here(const Parser *p)
{
    const Name *name = parser_peek(p, 0)->name;
    if (name->symbol)
        return name->symbol->is_type;
    return (name->word.kind == WORD_TYPE && !name->function) || parser_is(p, "struct") || vulkan_type(p);
}

static const GlslType *parse_type_name(Parser *p)
{
    const Name *name = parser_peek(p, 0)->name;
    Edit *edit = &p->program->edits[p->at];
    if (parser_accept(p, "struct"))
        return parse_struct(p);
    if (!type_starts_here(p)) {
        /* An extension may bring types of its own. */
        if (parser_peek(p, 0)->kind != TOKEN_WORD || parser_peek(p, 1)->kind != TOKEN_WORD ||
            name->word.kind == WORD_KEYWORD)
            parser_expected(p, "a type");
        else if (parser_is(p, "subroutine"))
            parser_fail_as(UNSUPPORTED, p, p->at, "subroutines are not supported");
        else if (!p->program->extensions.count || name->symbol)
            parser_fail(p, p->at, "'%s' is not a type", name->text);
        else
            p->at++;
        return &type_unknown;
    }
    edit->spelling = name->symbol ? name->symbol->spelling : vulkan_type(p);
    p->at++;
    if (name->symbol)
        return name->symbol->type;
    if (name->word.kind != WORD_TYPE)
        return &type_unknown;
    parser_need_version(p, name->word.since);
    GlslType *type = arena_new(p->arena, GlslType);
    *type = (GlslType){.base = name->word.base, .spelling = name->text, .scalars = name->word.scalars};
    type->has_zero = type_is_numeric(type);
    return type;
}

const GlslType *parse_type(Parser *p)
{
    return parse_array_sizes(p, parse_type_name(p));
}
