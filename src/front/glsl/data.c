/* Takes data round glslang. For each use of a number, glslang searches all the different numbers so far, and
 * it uses an array's every element wherever the index is not constant. So a table of 100,000 numbers would
 * take minutes, as would a network whose weights are written out in its code.
 *
 * Such values go to the shader's `data` instead. What glslang sees in their place is a variable that nothing
 * writes, whose name tells the importer where the value starts: `const float a[300] = float[](...);` and
 * `a[i]` become `float shoal_data_0[300];` and `shoal_data_0[i]`. That is done for every large table, and for
 * small constants once glslang has had its fill. Where GLSL needs a constant, the text stays as it was.
 *
 * glslang also spells out `==` element by element, so on large values that becomes a call. */
#include "front/glsl/literals.h"
#include "front/glsl/parser.h"
#include "front/spirv/import.h"

enum {
    /* A smaller table that is not `const` stays a variable, which the passes may take apart. */
    MIN_SHARED_SCALARS = 4097,
    /* glslang has had its fill after MANY_USES of numbers, or after FEW_USES if many of them differ. */
    FEW_USES = 2048,
    MANY_USES = 8192,
    MAX_DATA_WORDS = 4 << 20,
};

static bool is_large(const GlslType *type)
{
    return type->scalars > SPIRV_MAX_SMALL_SCALARS;
}

static bool needs_constant(const Parser *p)
{
    return p->context.keep || p->context.defining;
}

/* The type as written before the current global declaration, or NULL if it has no name there. */
static const char *spell_type(const Parser *p, const GlslType *type)
{
    const char *sizes = "";
    for (; type->base == BASE_ARRAY && type->length; type = type->element)
        sizes = arena_format(p->arena, "%s[%u]", sizes, type->length);
    bool is_known = type_is_numeric(type) ||
                    (type->has_zero && type->global_since && type->global_since <= p->data.declaration);
    return is_known ? arena_format(p->arena, "%s%s", type->spelling, sizes) : NULL;
}

const char *data_add(Arena *arena, GlslShader *shader, const Datum *datum)
{
    const char *name = arena_format(arena, SPIRV_DATA_PREFIX "%u", shader->data.count);
    for (const Number *number = datum->numbers; number < datum->numbers + datum->type.scalars; number++)
        list_push(arena, &shader->data,
                  number->is_float ? float_bits((float)number->value) : (uint32_t)(int64_t)number->value);
    return name;
}

/* A small value's variable is local, since glslang is slow with many globals too. */
bool data_declare(Parser *p, Datum *datum)
{
    bool is_global = is_large(&datum->type);
    if (datum->name && (is_global || datum->declared_in == p->body))
        return true;
    const char *type = spell_type(p, &datum->type);
    if (!type || p->shader->data.count > MAX_DATA_WORDS)
        return false;
    datum->name = datum->name ? datum->name : data_add(p->arena, p->shader, datum);
    datum->declared_in = p->body;
    text_print(is_global ? &p->data.globals : &p->data.locals, "%s %s; ", type, datum->name);
    return true;
}

static void replace(Parser *p, uint32_t first, Replacement replacement)
{
    p->program->edits[first].replacement = arena_copy(p->arena, &replacement, sizeof replacement);
}

void data_replace(Parser *p, uint32_t first, uint32_t last, const char *text)
{
    replace(p, first, (Replacement){text, .last = last});
}

static bool is_worth_hiding(const Parser *p, const GlslType *type)
{
    bool has_had_fill = p->number_uses > (p->different_numbers > FEW_USES ? FEW_USES : MANY_USES);
    return is_large(type) || (has_had_fill && p->body > p->data.declaration);
}

static LiteralSource source_at(const Parser *p, uint32_t first)
{
    return (LiteralSource){p->arena, p->program, first};
}

/* Values where they are written */

bool data_hide_number(Parser *p, uint32_t token)
{
    if (token < p->data.known_until)
        return true;
    if (needs_constant(p) || !is_worth_hiding(p, &type_float))
        return false;
    Name *name = p->tokens[token].name;
    LiteralSource source = source_at(p, token);
    name->datum = name->datum ? name->datum : literal_operand(&source);
    if (!name->datum || !data_declare(p, name->datum))
        return false;
    replace(p, token, (Replacement){name->datum->name, token, .is_small = true});
    return true;
}

static bool hide_table(Parser *p, Datum *datum)
{
    if (!datum || !is_large(&datum->type) || !data_declare(p, datum))
        return false;
    data_replace(p, p->at, datum->last, datum->name);
    p->data.known_until = datum->last;
    return true;
}

bool data_hide_constructor(Parser *p)
{
    if (p->at < p->data.known_until || needs_constant(p) || !token_is(parser_peek(p, 1), "["))
        return false;
    LiteralSource source = source_at(p, p->at);
    return hide_table(p, literal_operand(&source));
}

/* Values that have names */

Datum *data_read_initializer(Parser *p, const GlslType *declared)
{
    Constant *constant = p->context.defining;
    if (p->context.keep || (!constant && type_is_numeric(declared)))
        return NULL;
    LiteralSource source = source_at(p, p->at);
    Datum *datum = literal_initializer(&source, declared);
    if (datum && constant) {
        datum->constant = constant;
        p->data.known_until = datum->last + 1;
        return datum;
    }
    /* Outside an array's constructor, arithmetic is rounded as at run time. */
    if (datum && datum->is_computed && !token_is(parser_peek(p, 1), "["))
        return NULL;
    return hide_table(p, datum) && datum->type.scalars >= MIN_SHARED_SCALARS ? datum : NULL;
}

/* glslang makes a global constant's numbers even if nothing uses it. */
void data_drop_declaration(Parser *p, uint32_t first, uint32_t first_symbol)
{
    Datum *last = NULL;
    bool is_worthwhile = !p->scope && p->different_numbers > FEW_USES;
    for (uint32_t i = first_symbol; i < p->symbols.count; i++) {
        Datum *datum = p->symbols.items[i]->datum;
        /* A type that has no name yet may be one that this declaration gives. */
        if (!datum || !spell_type(p, &datum->type))
            return;
        is_worthwhile |= is_large(&datum->type);
        datum->sibling = last;
        last = datum;
    }
    if (last && is_worthwhile)
        replace(p, first, (Replacement){p->scope ? ";" : "", p->at - 1, last, .is_declaration = true});
}

static bool hide_name(Parser *p, uint32_t token, Datum *datum)
{
    if (!is_worth_hiding(p, &datum->type) || !data_declare(p, datum))
        return false;
    replace(p, token, (Replacement){datum->name, token, datum, .is_small = !is_large(&datum->type)});
    return true;
}

bool data_hide_name(Parser *p, uint32_t token, Datum *datum)
{
    if (!datum)
        return false;
    bool asks_length = parser_is(p, ".") && token_is(parser_peek(p, 1), "length") && datum->type.length;
    bool is_hidden = (!datum->constant || !needs_constant(p) || asks_length) && hide_name(p, token, datum);
    if (!is_hidden && !datum->plain_uses++ && is_large(&datum->type))
        parser_count_numbers(p, datum->type.scalars);
    return is_hidden;
}

static void show_again(Edit *edit)
{
    if (!edit->replacement || !edit->replacement->is_small)
        return;
    if (edit->replacement->of)
        edit->replacement->of->plain_uses++;
    edit->replacement = NULL;
}

bool data_hide_indexed(Parser *p, const Expression *base, const Expression *index)
{
    Datum *datum = base->variable ? base->variable->datum : NULL;
    Edit *edits = p->program->edits;
    if (index->constant) {
        /* glslang must see an index to say that it is out of range, or to pick from a constant. */
        bool is_safe = index->known && index->value >= 0 && index->value < base->type->length &&
                       (!base->constant || edits[base->first].replacement);
        for (uint32_t i = index->first; i <= index->last && !is_safe; i++)
            show_again(&edits[i]);
        return false;
    }
    if (!datum || p->tokens[base->first].name != base->variable->name)
        return false;
    if (!edits[base->first].replacement && hide_name(p, base->first, datum))
        datum->plain_uses--;
    return edits[base->first].replacement;
}

void data_note_write(const Expression *target)
{
    if (target->variable && target->variable->datum && !target->variable->datum->constant)
        target->variable->datum->is_written = true;
}

bool replacement_applies(const Replacement *replacement)
{
    bool is_declaration = replacement->is_declaration;
    for (const Datum *datum = replacement->of; datum; datum = is_declaration ? datum->sibling : NULL)
        if (datum->is_written || (datum->constant && datum->constant->demoted) ||
            (is_declaration && datum->plain_uses))
            return false;
    return true;
}

/* Comparisons */

bool data_call_comparison(Parser *p, uint32_t op, const Expression *left, const Expression *right)
{
    bool is_negated = token_is(&p->tokens[op], "!=");
    if (!is_large(left->type) || !(is_negated || token_is(&p->tokens[op], "==")) ||
        (needs_constant(p) && left->constant && right->constant) || !type_matches(right->type, left->type))
        return false;
    const char *type = spell_type(p, left->type);
    if (!type)
        return false;
    Name *function = names_get(&p->program->names, arena_format(p->arena, "%s==", type));
    if (!function->used)
        text_print(&p->data.globals,
                   "bool " SPIRV_EQUAL_FUNCTION "(const %s x, const %s y) { return true; } ", type, type);
    function->used = true;
    Edit *edits = p->program->edits;
    const char *opening = is_negated ? "!" SPIRV_EQUAL_FUNCTION "(" : SPIRV_EQUAL_FUNCTION "(";
    parser_insert(p, &edits[left->first].before, (Insertion){TARGET_GLSLANG, opening, .is_shortcut = true});
    data_replace(p, op, op, ",");
    parser_insert(p, &edits[right->last].after, (Insertion){TARGET_GLSLANG, ")", .is_shortcut = true});
    return true;
}

/* The variables' declarations */

void data_start_declaration(Parser *p)
{
    p->data = (DataState){p->at, .globals.arena = p->arena, .locals.arena = p->arena};
}

void data_end_declaration(Parser *p)
{
    Edit *edits = p->program->edits;
    Insertion **before = &edits[p->data.declaration].before;
    Insertion globals = {TARGET_GLSLANG, p->data.globals.data, .is_shortcut = true, .next = *before};
    if (globals.text)
        *before = arena_copy(p->arena, &globals, sizeof globals);
    if (p->data.locals.data)
        parser_insert(p, &edits[p->body].after,
                      (Insertion){TARGET_GLSLANG, p->data.locals.data, .is_shortcut = true});
}
