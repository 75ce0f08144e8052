/* Declarations, and the edits that they need: names, zeros, varyings and the author's own uniforms. */
#include "base/prefix.h"
#include "front/glsl/free.h"
#include "front/glsl/host.h"
#include "front/spirv/import.h"

typedef struct {
    Qualifiers qualifiers;
    const GlslType *type;
    Constant *constant;
    bool is_varying;
    bool is_output; /* as the author wrote it */
    bool kept_any;  /* a declarator so far was not dropped */
} Declaration;

/* Qualifiers */

static bool qualifier_is_here(const Parser *p)
{
    const Name *name = parser_peek(p, 0)->name;
    if (name->word.kind != WORD_QUALIFIER)
        return false;
    if (parser_is(p, "layout"))
        return !name->function && token_is(parser_peek(p, 1), "(");
    return !name->word.since ||
           (parser_peek(p, 1)->kind == TOKEN_WORD && !(name->symbol && name->symbol->is_type));
}

/* What only Vulkan knows is dropped: a push constant is a uniform, and a specialisation constant keeps
 * its default. */
static void parse_layout(Parser *p, Qualifiers *qualifiers)
{
    uint32_t first = p->at;
    bool kept_any = false;
    parser_need_version(p, 330);
    p->at += 2;
    do {
        uint32_t item = p->at;
        bool dropped = parser_is(p, "set") || parser_is(p, "push_constant") || parser_is(p, "constant_id");
        qualifiers->has_location |= parser_is(p, "location");
        if (parser_peek(p, 0)->kind == TOKEN_WORD)
            p->at++;
        else
            parser_expected(p, "a layout qualifier");
        if (parser_accept(p, "="))
            parse_constant(p);
        if (dropped)
            parser_drop(p, item, p->at);
        if (dropped || !kept_any)
            parser_drop(p, item - 1, item - (item == first + 2));
        kept_any |= !dropped;
    } while (parser_accept(p, ","));
    parser_expect(p, ")");
    if (!kept_any)
        parser_drop(p, first, p->at);
}

Qualifiers parse_qualifiers(Parser *p)
{
    Qualifiers q = {.first = p->at};
    while (qualifier_is_here(p)) {
        if (parser_is(p, "layout")) {
            parse_layout(p, &q);
            continue;
        }
        if (parser_is(p, "attribute")) {
            parser_fail_as(UNSUPPORTED, p, p->at,
                           "'attribute' belongs in a vertex shader, and shoal runs fragment shaders");
            break;
        }
        if (parser_is(p, "const")) {
            q.is_const = true;
            q.constant = p->at;
        }
        q.is_uniform |= parser_is(p, "uniform");
        q.is_in |= parser_is(p, "in") || parser_is(p, "inout") || parser_is(p, "varying");
        q.is_out |= parser_is(p, "out") || parser_is(p, "inout");
        q.is_shared |= parser_is(p, "buffer") || parser_is(p, "shared");
        /* Every float has 32 bits, and no picture depends on which program drew it. */
        if (parser_is(p, "lowp") || parser_is(p, "mediump") || parser_is(p, "highp") ||
            parser_is(p, "invariant"))
            parser_drop(p, p->at, p->at + 1);
        parser_need_version(p, p->tokens[p->at++].name->word.since);
    }
    q.end = p->at;
    return q;
}

/* Functions */

static uint64_t bit(uint32_t index)
{
    return (uint64_t)1 << (index < 63 ? index : 63);
}

/* An overload of one of the dialect's built-ins keeps its name where only types can choose between them.
 * Otherwise it is renamed, since Mesa lets it hide the built-in altogether. */
void spell_function(Parser *p, uint32_t token, uint32_t argument_count)
{
    Word word = p->tokens[token].name->word;
    if (word.kind == WORD_FUNCTION && word.since <= p->program->own_version &&
        (!word.arity || word.arity == argument_count))
        return;
    bool is_displaced = token_is(&p->tokens[token], "main") && p->program->entry;
    parser_rename(p, token, word.kind == WORD_HOST || is_displaced);
}

static Overloads *declare_function(Parser *p, uint32_t token, const GlslType *result)
{
    Name *name = p->tokens[token].name;
    parser_count_global(p);
    if (!name->function) {
        name->function = arena_new(p->arena, Overloads);
        name->function->result = result;
    } else if (name->function->result->base != result->base) {
        name->function->result = &type_unknown;
    }
    return name->function;
}

/* Appends to `prologue` what zeroes an out parameter. */
static void parse_parameter(Parser *p, Overloads *function, uint32_t index, Insertion **prologue)
{
    Qualifiers qualifiers = parse_qualifiers(p);
    const GlslType *type = parse_type(p);
    if (qualifiers.is_out)
        function->written |= bit(index);
    if (parser_peek(p, 0)->kind != TOKEN_WORD)
        return;
    uint32_t token = parser_take_name(p);
    Symbol *symbol = parser_declare(p, token, parse_array_sizes(p, type), false);
    symbol->shares_scope = true;
    if (qualifiers.is_out && !qualifiers.is_in)
        parser_insert(p, prologue,
                      (Insertion){TARGET_DRIVER, arena_format(p->arena, "%s =", symbol->spelling),
                                  .zero = symbol->type, .tail = ";"});
}

static void parse_body(Parser *p, const GlslType *result, Insertion *prologue)
{
    uint32_t opening = p->at++;
    p->body = opening;
    p->program->edits[opening].after = prologue;
    p->function_has_effects = false;
    p->scope++;
    parse_statements(p, opening);
    parser_leave_scope(p);
    if (result->has_zero)
        parser_insert(p, &p->program->edits[p->at - 1].before,
                      (Insertion){TARGET_DRIVER, "return", .zero = result, .tail = ";"});
}

static void parse_function(Parser *p, const GlslType *result)
{
    uint32_t token = parser_take_name(p), count = 0;
    Overloads *function = declare_function(p, token, result);
    Insertion *prologue = NULL;
    parser_expect(p, "(");
    p->scope++;
    if (parser_is(p, "void") && token_is(parser_peek(p, 1), ")")) {
        p->at++;
    } else if (!parser_is(p, ")")) {
        do {
            if (count == GLSL_MAX_PARAMETERS)
                parser_fail_as(LIMIT, p, token, "a function has more than the limit of %d parameters",
                               GLSL_MAX_PARAMETERS);
            parse_parameter(p, function, count++, &prologue);
        } while (parser_accept(p, ","));
    }
    parser_expect(p, ")");
    spell_function(p, token, count);

    if (parser_is(p, "{") && p->scope == 1) {
        if (token_is(&p->tokens[token], "main") && !p->program->entry)
            p->main_body = p->at;
        parse_body(p, result, prologue);
        function->has_effects |= p->function_has_effects;
    } else if (parser_is(p, "{")) {
        parser_fail(p, token, "function '%s' is defined inside another; is a '}' missing?",
                    p->tokens[token].name->text);
    } else {
        parser_expect(p, ";");
        function->has_effects = true;
    }
    /* GLSL has no recursion, so within its own body the name still meant something else. */
    function->arities |= bit(count);
    parser_leave_scope(p);
}

/* Variables */

static Expression parse_initializer(Parser *p)
{
    if (!parser_accept(p, "{"))
        return parse_assignment(p);
    Expression list = {.constant = true};
    uint32_t count = 0;
    parser_nest(p);
    do {
        list.constant &= parse_initializer(p).constant;
        count++;
    } while (parser_accept(p, ",") && !parser_is(p, "}"));
    p->nesting--;
    parser_expect(p, "}");
    list.type = type_array(p, &type_unknown, count);
    return list;
}

static Symbol *parse_initialized(Parser *p, const Declaration *d, uint32_t token, const GlslType *type)
{
    ConstantContext outer = p->context;
    p->context = (ConstantContext){.keep = d->qualifiers.is_uniform, .defining = d->constant};
    Datum *datum = data_read_initializer(p, type);
    Expression value = parse_initializer(p);
    p->context = outer;
    if (type->base == BASE_ARRAY && !type->length && value.type->base == BASE_ARRAY)
        type = type_array(p, type->element, value.type->length);

    Symbol *symbol = parser_declare(p, token, type, d->qualifiers.is_uniform);
    symbol->datum = datum;
    if (d->constant) {
        symbol->read_only = true;
        symbol->constant = value.constant ? d->constant : NULL;
        symbol->known = value.known;
        symbol->value = value.value;
        d->constant->demoted |= !value.constant;
        d->constant->required |= type->base == BASE_ARRAY; /* a table is best left one */
    }
    return symbol;
}

/* The importer zeroes a function's variables on entry, so it needs telling only inside a loop. */
static void zero_variable(Parser *p, const Symbol *symbol, uint32_t token)
{
    Insertion **after = &p->program->edits[p->at - 1].after;
    /* In a kernel the importer must see the declaration, for the checker. */
    bool simple = type_is_numeric(symbol->type) && p->program->stage == STAGE_FRAGMENT;
    parser_insert(p, after,
                  (Insertion){p->loops && simple ? TARGET_BOTH : TARGET_DRIVER, "=", .zero = symbol->type});
    if (!p->loops || simple)
        return;
    Text marker = {.arena = p->arena};
    text_print(&marker, ", " SPIRV_ZERO_PREFIX "%u", ++p->marker_count);
    for (uint32_t i = token + 1, open = 0; i < p->at; i++) {
        open -= token_is(&p->tokens[i], "]");
        if (!open)
            text_print(&marker, "%s", p->tokens[i].name->text);
        open += token_is(&p->tokens[i], "[");
    }
    text_print(&marker, " = %s", symbol->spelling);
    parser_insert(p, after, (Insertion){TARGET_GLSLANG, .text = marker.data});
}

void fill_varying(Parser *p, const Symbol *symbol)
{
    parser_insert(
        p, &p->program->edits[p->at - 1].after,
        (Insertion){TARGET_BOTH, "=", .zero = symbol->type, .fill = host_varying(p->shader, symbol->name)});
}

/* Returns false when the declarator is to be dropped, because the host or free.c declares it. */
static bool parse_declarator(Parser *p, const Declaration *d)
{
    uint32_t token = parser_take_name(p);
    Name *name = p->tokens[token].name;
    const Qualifiers *q = &d->qualifiers;
    const GlslType *type = parse_array_sizes(p, d->type);
    if (parser_accept(p, "=")) {
        name->redeclared |= q->is_uniform;
        uint32_t value = p->at;
        Symbol *symbol = parse_initialized(p, d, token, type);
        symbol->has_default = q->is_uniform;
        return free_declared(p, q, symbol, token, value);
    }
    /* A header's input or a vertex shader's uniform may be declared again. */
    if (q->is_uniform && (!host_yields(p->shader, name) || (name->symbol && p->shader->dialect->reader)))
        return false;
    if (starts_with(name->text, "gl_"))
        return true;

    name->redeclared |= q->is_uniform;
    Symbol *symbol = parser_declare(p, token, type, q->is_uniform);
    free_declared(p, q, symbol, token, p->at);
    if (d->is_output) {
        parser_limit(p, p->program->outputs.count + 1, GLSL_MAX_OUTPUTS, "outputs");
        list_push(p->arena, &p->program->outputs, symbol);
    }
    if (d->is_varying) {
        fill_varying(p, symbol);
    } else if (q->is_out) {
        if (p->program->outputs.count == 1 && !q->has_location)
            parser_insert(p, &p->program->edits[q->first].before,
                          (Insertion){TARGET_BOTH, .text = "layout(location = 0)"});
    } else if (!q->is_uniform && !q->is_in && !q->is_shared && !q->is_const) {
        zero_variable(p, symbol, token);
    }
    return true;
}

static void parse_variables(Parser *p, Declaration *d)
{
    if (d->qualifiers.is_const) {
        d->constant = arena_new(p->arena, Constant);
        d->constant->qualifier = d->qualifiers.constant;
        list_push(p->arena, &p->constants, d->constant);
    }
    uint32_t comma = p->at, earlier = p->symbols.count;
    parser_accept(p, ","); /* WebGL takes `float, a` */
    do {
        uint32_t start = p->at;
        bool kept = parse_declarator(p, d);
        if (!kept || !d->kept_any)
            parser_drop(p, comma, kept ? start : p->at);
        d->kept_any |= kept;
        comma = p->at;
    } while (parser_accept(p, ","));
    parser_expect(p, ";");
    if (!d->kept_any)
        parser_drop(p, d->qualifiers.first, p->at);
    data_drop_declaration(p, d->qualifiers.first, earlier);
}

void parse_condition_declaration(Parser *p)
{
    Declaration d = {.qualifiers = parse_qualifiers(p)};
    d.type = parse_type(p);
    uint32_t token = parser_take_name(p);
    parser_expect(p, "=");
    parse_initialized(p, &d, token, d.type);
}

/* Whole declarations */

static bool block_has_instance_name(const Parser *p)
{
    uint32_t close = 0;
    while (parser_peek(p, close)->kind != TOKEN_END && !token_is(parser_peek(p, close), "}"))
        close++;
    return !token_is(parser_peek(p, close + 1), ";");
}

/* Uniforms are set by name on every device, and varyings are globals, so a block of either becomes a struct,
 * or loose variables. */
static void parse_block(Parser *p, const Qualifiers *qualifiers)
{
    uint32_t name = parser_take_name(p);
    bool named = block_has_instance_name(p), is_uniform = qualifiers->is_uniform;
    MemberForm storage = is_uniform ? MEMBERS_UNIFORM : qualifiers->is_in ? MEMBERS_VARYING : MEMBERS_PLAIN;
    const char *spelling = storage ? arena_format(p->arena, "shoal_block_%u", name) : NULL;
    const GlslType *type = parse_members(p, spelling, named ? storage : storage | MEMBERS_GLOBAL);
    if (named) {
        uint32_t token = parser_take_name(p);
        const Symbol *instance = parser_declare(p, token, parse_array_sizes(p, type), false);
        if (storage == MEMBERS_VARYING)
            fill_varying(p, instance);
    }
    parser_expect(p, ";");
    if (p->error->failed)
        return;

    if (!storage) {
        parser_rename(p, name, false);
        parser_need_version(p, 330);
    } else if (named) {
        parser_drop(p, qualifiers->first, name);
        p->program->edits[name].spelling =
            arena_format(p->arena, "%sstruct %s", is_uniform ? "uniform " : "", spelling);
    } else {
        parser_drop(p, qualifiers->first, name + 2);
        parser_drop(p, p->at - 2, p->at);
    }
}

static bool precision_is_here(const Parser *p)
{
    return parser_is(p, "precision") && parser_peek(p, 1)->kind == TOKEN_WORD;
}

bool declaration_starts_here(const Parser *p)
{
    if (qualifier_is_here(p) || precision_is_here(p) || parser_is(p, "struct"))
        return true;
    if (!type_starts_here(p))
        return parser_peek(p, 0)->kind == TOKEN_WORD && parser_peek(p, 1)->kind == TOKEN_WORD &&
               parser_peek(p, 0)->name->word.kind != WORD_KEYWORD && !parser_peek(p, 0)->name->symbol;
    uint32_t ahead = 1;
    for (uint32_t open = 0; parser_peek(p, ahead)->kind != TOKEN_END; ahead++) {
        open += token_is(parser_peek(p, ahead), "[");
        if (!open)
            break;
        open -= token_is(parser_peek(p, ahead), "]");
    }
    return !token_is(parser_peek(p, ahead), "(");
}

/* `precision highp float;` and `invariant x;` say nothing that matters here. */
static bool skip_idle_declaration(Parser *p)
{
    uint32_t first = p->at, length = precision_is_here(p) ? 3 : parser_is(p, "invariant") ? 2 : 0;
    if (!length || !token_is(parser_peek(p, length), ";"))
        return false;
    p->at += length + 1;
    parser_drop(p, first, p->at - (p->scope > 0));
    return true;
}

/* glslang takes a global with a qualifier such as `flat` but no storage for a local of `main`. */
static void make_plain_global(Parser *p, const Qualifiers *qualifiers)
{
    parser_drop(p, qualifiers->first, qualifiers->end);
    if (qualifiers->is_const)
        p->program->edits[qualifiers->constant].spelling = NULL;
}

void parse_declaration(Parser *p)
{
    if (skip_idle_declaration(p))
        return;
    Declaration d = {.qualifiers = parse_qualifiers(p)};
    Qualifiers *q = &d.qualifiers;
    bool qualified = q->end > q->first;
    if (qualified && parser_accept(p, ";"))
        return;
    if (qualified && !parser_is(p, "struct") && token_is(parser_peek(p, 1), "{")) {
        parse_block(p, q);
        return;
    }

    if (parser_is(p, "sampler") && q->is_uniform && !parser_peek(p, 0)->name->symbol) {
        parser_drop(p, q->first, q->end);
        q->is_uniform = false;
    }
    d.type = parse_type(p);
    if (parser_accept(p, ";"))
        return;
    if (token_is(parser_peek(p, 1), "(")) {
        parse_function(p, d.type);
        return;
    }

    d.is_varying = q->is_in && !q->is_out && !p->scope && !starts_with(parser_peek(p, 0)->name->text, "gl_");
    d.is_output = q->is_out && !p->scope;
    /* Only the host's `main` draws, if there is one. */
    q->is_out &= p->scope || !p->program->entry;
    if (!p->scope && !q->is_uniform && !q->is_shared && !q->is_out && (d.is_varying || !q->is_in))
        make_plain_global(p, q);
    parse_variables(p, &d);
}
