/* A vertex shader, for a host that draws one quad with it.
 *
 * No device here has a vertex stage, so the two shaders become one. The vertex shader's globals are renamed,
 * and its `main` is called for each of the quad's four corners. That depends on no pixel, so the CPU does it
 * once a frame. Then each pixel does a rasteriser's work for itself: it finds which of the two triangles
 * covers it, and blends that triangle's varyings with weights that allow for perspective. */
#include "front/glsl/rewrites.h"

#include "front/glsl/parser.h"
#include "os/file.h"

enum { MAX_VARYINGS = 256 }; /* with each element of an array counted */

static Name *vertex_name(Names *names, const Name *name)
{
    return names_get(names, arena_format(names->arena, "vertex_shader_%s", name->text));
}

/* Marks the new names of the globals as `redeclared`, and lists the varyings. Uniforms keep their names,
 * since both stages share them. */
static void find_globals(Preprocessor *pp, const Tokens *tokens)
{
    bool is_uniform = false, is_varying = false, in_initializer = false;
    int depth = 0;
    for (uint32_t i = 0; i < tokens->count; i++) {
        const Token *token = &tokens->items[i];
        WordKind kind = token->name->word.kind;
        depth += token_nesting(token);
        if (depth)
            continue;
        is_uniform = (is_uniform || token_is(token, "uniform")) && !token_is(token, ";");
        is_varying =
            (is_varying || token_is(token, "varying") || token_is(token, "out")) && !token_is(token, ";");
        in_initializer =
            (in_initializer || token_is(token, "=")) && !token_is(token, ",") && !token_is(token, ";");
        if (token->kind != TOKEN_WORD || (kind != WORD_NONE && kind != WORD_HOST) || is_uniform ||
            in_initializer)
            continue;
        vertex_name(pp->names, token->name)->redeclared = true;
        if (is_varying)
            list_push(pp->arena, &pp->shader->program->varyings, token->name);
    }
}

static void append_renamed(Preprocessor *pp, const Tokens *tokens)
{
    bool in_struct = false;
    int depth = 0;
    for (uint32_t i = 0; i < tokens->count; i++) {
        Token token = tokens->items[i];
        depth += token_is(&token, "(") - token_is(&token, ")");
        in_struct = (in_struct || token_is(&token, "struct")) && !token_is(&token, "}");
        bool is_declarator = i + 1 < tokens->count && strchr(",;[", tokens->items[i + 1].name->text[0]);
        bool is_member = (i && token_is(&tokens->items[i - 1], ".")) || (in_struct && is_declarator);
        if (token.kind == TOKEN_WORD && !is_member && vertex_name(pp->names, token.name)->redeclared)
            token.name = vertex_name(pp->names, token.name);
        if (depth || (!token_is(&token, "varying") && !token_is(&token, "out")))
            list_push(pp->arena, &pp->output, token);
    }
}

bool vertex_append(Preprocessor *pp)
{
    for (size_t i = 0; i < pp->names->bucket_count; i++)
        for (Name *name = pp->names->buckets[i]; name; name = name->next)
            name->macro = NULL;
    Preprocessor vertex = {pp->arena,
                           pp->input,
                           pp->shader,
                           pp->names,
                           pp->error,
                           .first_file = pp->shader->source.files.count,
                           .version_declared = true};
    if (!preprocess_load(pp->arena, &pp->input->vertex, pp->shader, pp->error) || !preprocess(&vertex))
        return false;
    find_globals(pp, &vertex.output);
    append_renamed(pp, &vertex.output);
    return true;
}

typedef struct {
    const char *type, *from, *to;
    bool is_flat;
} Varying;

typedef LIST(Varying) Varyings;

static bool add_varying(Arena *arena, Varyings *list, const GlslType *type, const char *from, const char *to)
{
    if (type->base != BASE_ARRAY)
        list_push(arena, list, (Varying){type->spelling, from, to, type->base != BASE_FLOAT});
    for (uint32_t i = 0; i < type->length && list->count <= MAX_VARYINGS; i++)
        add_varying(arena, list, type->element, arena_format(arena, "%s[%u]", from, i),
                    arena_format(arena, "%s[%u]", to, i));
    return list->count <= MAX_VARYINGS;
}

static bool list_varyings(Arena *arena, const GlslShader *shader, Varyings *list)
{
    Names *names = &shader->program->names;
    for (const HostName *entry = shader->dialect->names; entry->name; entry++)
        if (entry->is_interpolated)
            list_push(arena, list, (Varying){"vec2", entry->name, .to = entry->name});
    for (int i = 0; i < 2 && names_get(names, "gl_TexCoord")->used; i++) {
        const char *element = arena_format(arena, "shoal_coordinates[%d]", i);
        list_push(arena, list, (Varying){"vec4", element, .to = element});
    }
    for (uint32_t i = 0; i < shader->program->varyings.count; i++) {
        const Name *name = shader->program->varyings.items[i];
        const Symbol *from = vertex_name(names, name)->symbol, *to = name->symbol;
        if (from && to && !add_varying(arena, list, from->type, from->spelling, to->spelling))
            return false;
    }
    return true;
}

bool vertex_write_call(Text *text, const GlslInput *input, const GlslShader *shader, ShoalError *error)
{
    Names *names = &shader->program->names;
    const Name *entry = vertex_name(names, names_get(names, "main"));
    Varyings list = {0};
    if (!entry->function)
        return fail_file(error, input->vertex.name, "no entry point: a vertex shader needs main()");
    if (!list_varyings(text->arena, shader, &list))
        return fail_file(of_kind(LIMIT, error), input->vertex.name,
                         "the shader has more varyings than the limit of %d", MAX_VARYINGS);
    for (int corner = 0; corner < 4; corner++) {
        text_print(text, "shoal_corner = vec2(%d, %d); %s(); vec4 shoal_at%d = shoal_position;", corner & 1,
                   corner >> 1, entry->text, corner);
        for (uint32_t i = 0; i < list.count; i++)
            text_print(text, "%s shoal_v%u_%d = %s;", list.items[i].type, i, corner, list.items[i].from);
    }
    text_print(text, "vec4 shoal_w = shoal_cover(shoal_at0, shoal_at1, shoal_at2, shoal_at3);"
                     "bool shoal_covered = shoal_w != vec4(0);");
    /* Blending differences leaves a value that is the same at every corner exactly as it is. */
    for (uint32_t i = 0; i < list.count; i++) {
        text_print(text, "%s = shoal_v%u_0", list.items[i].to, i);
        for (int corner = 1; corner < 4 && !list.items[i].is_flat; corner++)
            text_print(text, " + shoal_w[%d] * (shoal_v%u_%d - shoal_v%u_0)", corner, i, corner, i);
        text_print(text, ";");
    }
    return true;
}
