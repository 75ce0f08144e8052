#include "front/glsl/rewrites.h"

#include "front/glsl/host.h"
#include "front/glsl/parser.h"
#include "front/spirv/import.h"
#include "os/file.h"

#include <stdlib.h>

enum { FRAG_DATA_LENGTH = 8 };

void rewrite_as_body(Preprocessor *pp)
{
    Tokens body = pp->output;
    pp->output = (Tokens){0};
    if (!body.count)
        return;
    lexer_append(pp->names, &pp->output, "void main() {", body.items);
    for (uint32_t i = 0; i < body.count; i++)
        list_push(pp->arena, &pp->output, body.items[i]);
    lexer_append(pp->names, &pp->output, "}", &body.items[body.count - 1]);
}

/* Mesa lets an overload hide a built-in function, so the calls are given other names. */
void rewrite_rows(Preprocessor *pp)
{
    Token *tokens = pp->output.items;
    Names rows = {0};
    names_init(&rows, pp->arena);
    for (uint32_t i = 0, in_list = 0; i < pp->output.count; i++) {
        Token *token = &tokens[i];
        if (token_is(token, "sampler1D")) {
            token->name = names_get(pp->names, "sampler2D");
            in_list = i + 1;
        } else if (in_list && i == in_list && token->name->word.kind != WORD_TYPE) {
            names_get(&rows, token->name->text)->used = true;
            in_list += i + 1 < pp->output.count && token_is(token + 1, ",") ? 2 : 0;
        } else if (i >= 2 && token_is(token - 1, "(") && names_get(&rows, token->name->text)->used) {
            Name *form = names_get(pp->names, arena_format(pp->arena, "shoal_row_%s", token[-2].name->text));
            if (form->word.kind == WORD_HOST)
                token[-2].name = form;
        }
    }
}

/* The expression for an output such as `normal` or `gl_FragData[1]`; with no name, for the first. */
static const char *spell_output(Arena *arena, GlslShader *shader, const char *output, ShoalError *error)
{
    const GlslProgram *program = shader->program;
    if (!output && !program->outputs.count)
        return "shoal_color";
    output = output ? output : program->outputs.items[0]->name->text;
    size_t length = strcspn(output, "[");
    Name *name = names_intern(&shader->program->names, output, length);
    char *end = NULL;
    unsigned long index = output[length] ? strtoul(output + length + 1, &end, 10) : 0;
    const GlslType *type = name->symbol ? name->symbol->type : NULL;
    uint32_t elements = type ? type->length : strcmp(name->text, "gl_FragData") == 0 ? FRAG_DATA_LENGTH : 0;
    if (end && (end == output + length + 1 || strcmp(end, "]") != 0 || index >= elements)) {
        fail_file(of_kind(ARGUMENT, error), shader->source.files.items[0].name,
                  "the output '%s' has no element %s", name->text, output + length);
        return NULL;
    }
    if (!type && elements && !index)
        return "shoal_color";
    const char *spelling = type ? name->symbol->spelling : host_use(shader, name);
    return elements ? arena_format(arena, "%s[%lu]", spelling, index) : spelling;
}

bool rewrite_main(Arena *arena, const GlslInput *input, GlslShader *shader, ShoalError *error)
{
    Text text = {.arena = arena};
    const char *output = spell_output(arena, shader, input->output, error);
    text_print(&text, "shoal_color = vec4(0);");
    if (!output || (input->vertex.name && !vertex_write_call(&text, input, shader, error)))
        return false;
    text_print(&text, SPIRV_RENAMED_PREFIX "main(); shoal_color = shoal_widen(%s);", output);
    if (input->vertex.name)
        text_print(&text, "shoal_color = shoal_covered ? shoal_color : vec4(0);");
    if (input->rounds_to_bytes)
        text_print(&text, "shoal_color = floor(255. * clamp(shoal_color, 0., 1.) + .5) / 255.;");
    EntryPoint *entry = arena_copy(arena, shader->program->entry, sizeof *entry);
    entry->main = text.data;
    shader->program->entry = entry;
    return true;
}
