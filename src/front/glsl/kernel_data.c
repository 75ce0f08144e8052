/* What data.c does for a shader's tables, for those of a compute kernel, which is not parsed. A large global
 * `const` array becomes a variable. If that turns out to be needed as a constant, glslang gets the text again
 * as it was. */
#include "front/glsl/bounds.h"
#include "front/glsl/literals.h"

enum { MIN_HIDDEN_SCALARS = 4097 };

static int bracket_step(const Token *token, const char *opening, const char *closing)
{
    return token_is(token, opening) - token_is(token, closing);
}

/* Returns the last token that it has dealt with. */
static uint32_t hide_table(Arena *arena, GlslShader *shader, uint32_t first)
{
    GlslProgram *program = shader->program;
    uint32_t name;
    Datum *datum = literal_declaration(&(LiteralSource){arena, program, first + 1}, &name);
    if (!datum || datum->type.scalars < MIN_HIDDEN_SCALARS)
        return first;
    const GlslType *type = &datum->type;
    Text sizes = {.arena = arena};
    for (; type->base == BASE_ARRAY; type = type->element)
        text_print(&sizes, "[%u]", type->length);
    datum->name = data_add(arena, shader, datum);
    Replacement variable = {arena_format(arena, "%s %s%s", type->spelling, datum->name, sizes.data),
                            datum->last, .of = datum};
    program->edits[first].replacement = arena_copy(arena, &variable, sizeof variable);
    program->tokens.items[name].name->datum = datum;
    return datum->last;
}

/* Only reads of an element or of the length are understood. Anything else leaves the table as it is. */
static bool is_plain_read(const Token *name, bool is_in_brackets)
{
    const Token *before = name - 1;
    bool may_declare = token_is(before, ",") ? !is_in_brackets
                                             : token_is(before, "]") || (before->kind == TOKEN_WORD &&
                                                                         !token_is(before, "return"));
    if (token_is(name + 1, "."))
        return token_is(name + 2, "length");
    return !may_declare && token_is(name + 1, "[");
}

static void note_member_size(GlslProgram *program, const Token *opening)
{
    double size;
    bool is_float;
    if (opening[1].kind == TOKEN_NUMBER && token_is(opening + 2, "]") && token_is(opening + 3, ";") &&
        lexer_number(opening + 1, &size, &is_float) && size > program->most_values)
        program->most_values = size < GLSL_MAX_VALUES ? (uint32_t)size : GLSL_MAX_VALUES;
}

void kernel_hide_tables(Arena *arena, GlslShader *shader)
{
    GlslProgram *program = shader->program;
    int braces = 0, brackets = 0;
    for (uint32_t at = 0; at + 3 < program->tokens.count; at++) {
        const Token *token = &program->tokens.items[at];
        Datum *datum = token->name->datum;
        braces += bracket_step(token, "{", "}");
        brackets += bracket_step(token, "(", ")");
        if (!braces && !brackets && token_is(token, "const")) {
            at = hide_table(arena, shader, at);
        } else if (braces && token_is(token, "[")) {
            note_member_size(program, token);
        } else if (datum && !token_is(token - 1, ".")) {
            Replacement read = {datum->name, at, .of = datum};
            program->edits[at].replacement = arena_copy(arena, &read, sizeof read);
            datum->is_written |= !is_plain_read(token, brackets);
        }
    }
}
