/* Reads a shader and tells its dialect by the entry points that are left after preprocessing.
 *
 * Without a #version, the dialect decides __VERSION__, which can in turn decide what is left. So the
 * text is read under the likelier version, and again in the rare case that the guess was wrong. */
#include "front/glsl/host.h"
#include "os/file.h"

typedef struct {
    const char *name;
    const char *signature; /* of the function that stands in for a macro */
    const char *call;
} Entry;

static const Entry entries[] = {
    [GLSL_PASS_IMAGE] = {"mainImage", "void mainImage(out vec4 shoal_c, vec2 shoal_p) {",
                         "mainImage(shoal_c, shoal_p)"},
    [GLSL_PASS_CUBEMAP] = {"mainCubemap",
                           "void mainCubemap(out vec4 shoal_c, vec2 shoal_p, vec3 shoal_o, vec3 shoal_d) {",
                           "mainCubemap(shoal_c, shoal_p, shoal_o, shoal_d)"},
    [GLSL_PASS_SOUND] = {"mainSound", "vec2 mainSound(int shoal_s, float shoal_t) { return",
                         "mainSound(shoal_s, shoal_t)"},
};

static const Entry *entry_of(GlslPass pass)
{
    return &entries[pass == GLSL_PASS_BUFFER || pass == GLSL_PASS_AUTO ? GLSL_PASS_IMAGE : pass];
}

/* A bit for the number of commas in the parameters of each definition of this function; 0 for none. */
static unsigned find_definitions(const Tokens *tokens, const char *name)
{
    unsigned found = 0, commas = 0;
    int depth = 0;
    bool in_parameters = false;
    for (uint32_t i = 1; i + 1 < tokens->count; i++) {
        const Token *token = &tokens->items[i];
        if (depth == 0 && token_is(token, "(")) {
            in_parameters = token_is(token - 1, name);
            commas = 0;
        }
        depth +=
            (token_is(token, "(") || token_is(token, "{")) - (token_is(token, ")") || token_is(token, "}"));
        commas += depth == 1 && commas < 31 && token_is(token, ",");
        if (in_parameters && depth == 0 && token_is(token + 1, "{"))
            found |= 1U << commas;
        in_parameters &= depth > 0;
    }
    return found;
}

static bool has_entry(Preprocessor *pp, GlslPass pass)
{
    const char *name = entry_of(pass)->name;
    return find_definitions(&pp->output, name) || names_get(pp->names, name)->macro;
}

/* The pass that the entry points make this shader; GLSL_PASS_AUTO when it has none of Shadertoy's. */
static GlslPass find_pass(Preprocessor *pp)
{
    GlslPass asked = pp->input->pass;
    if (asked != GLSL_PASS_AUTO)
        return has_entry(pp, asked) ? asked : GLSL_PASS_AUTO;
    static const GlslPass order[] = {GLSL_PASS_IMAGE, GLSL_PASS_SOUND, GLSL_PASS_CUBEMAP};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (has_entry(pp, order[i]))
            return order[i];
    return GLSL_PASS_AUTO;
}

/* Expands the entry point's macro as it stands at the end of the text, inside a function. */
static void define_entry_from_macro(Preprocessor *pp, const Entry *entry)
{
    const Macro *macro = names_get(pp->names, entry->name)->macro;
    bool time_alone = entry == &entries[GLSL_PASS_SOUND] && macro->parameter_count == 1;
    Tokens call = {0};
    lexer_append(pp->names, &call, time_alone ? "mainSound(shoal_t)" : entry->call, &(Token){0});
    lexer_append(pp->names, &pp->output, entry->signature, &macro->name);
    TokenSpan body = macro_expand(pp, (TokenSpan){call.items, call.count});
    for (uint32_t i = 0; i < body.count; i++) {
        Token token = body.items[i];
        if (!token.line && pp->output.count) {
            const Token *previous = &pp->output.items[pp->output.count - 1];
            token = (Token){token.name, previous->line, previous->column, previous->file, .kind = token.kind};
        }
        list_push(pp->arena, &pp->output, token);
    }
    lexer_append(pp->names, &pp->output, "; }", &macro->name);
}

static bool preprocess_as(Preprocessor *pp, int version)
{
    GlslShader *shader = pp->shader;
    *pp = (Preprocessor){pp->arena, pp->input, shader, .names = &shader->program->names, .error = pp->error};
    shader->source.files.count = pp->input->common.name ? 2 : 1;
    shader->source.places.count = 1;
    shader->directives.count = 0;
    shader->version = version;
    shader->es = true;
    names_init(pp->names, pp->arena);
    host_register(pp->names);
    return preprocess(pp);
}

static bool preprocess_as_dialect(Preprocessor *pp)
{
    GlslShader *shader = pp->shader;
    bool likely_shadertoy = pp->input->common.name != NULL;
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        likely_shadertoy |= entries[i].name && strstr(shader->source.files.items[0].text, entries[i].name);
    uint32_t own_files = shader->files.count;
    if (!preprocess_as(pp, likely_shadertoy ? 300 : 100))
        return false;
    if (pp->version_declared || likely_shadertoy == (find_pass(pp) != GLSL_PASS_AUTO))
        return true;
    shader->files.count = own_files;
    return preprocess_as(pp, likely_shadertoy ? 100 : 300);
}

/* Returns false when there is no entry point at all. */
static bool choose_entry(Preprocessor *pp)
{
    GlslShader *shader = pp->shader;
    GlslPass found = find_pass(pp), asked = pp->input->pass;
    shader->dialect = found == GLSL_PASS_AUTO ? GLSL_DIALECT_PLAIN : GLSL_DIALECT_SHADERTOY;
    shader->pass = found != GLSL_PASS_AUTO ? found : asked != GLSL_PASS_AUTO ? asked : GLSL_PASS_IMAGE;
    const Entry *entry = entry_of(shader->pass);
    if (find_definitions(&pp->output, "main") & 1 && entry == &entries[GLSL_PASS_IMAGE])
        return true;
    if (found == GLSL_PASS_AUTO)
        return false;

    if (!find_definitions(&pp->output, entry->name))
        define_entry_from_macro(pp, entry);
    shader->program->host_main = true;
    shader->program->sound_takes_time_alone = !(find_definitions(&pp->output, "mainSound") & 2);
    return true;
}

/* The desktop version that has the same built-in functions. With no #version, the author may have had
 * any of them, so only the oldest are taken for granted. */
static int own_version(const Preprocessor *pp)
{
    int version = pp->shader->version;
    if (!pp->version_declared || version == 100)
        return 110;
    return !pp->shader->es ? version : version == 300 ? 330 : 430;
}

static void take_results(GlslProgram *program, Preprocessor *pp)
{
    program->tokens = pp->declarations.count ? pp->declarations : pp->output;
    for (uint32_t i = 0; pp->declarations.count && i < pp->output.count; i++)
        list_push(pp->arena, &program->tokens, pp->output.items[i]);
    list_push(pp->arena, &program->tokens, pp->end);
    for (uint32_t i = 0; i < pp->extensions.count; i++)
        list_push(pp->arena, &program->extensions, pp->extensions.items[i]);
    program->own_version = own_version(pp);
    program->version = pp->extensions.count ? 330 : 130;
}

bool glsl_read(Arena *arena, const GlslInput *input, GlslShader *shader, ShoalError *error)
{
    *shader = (GlslShader){.program = arena_new(arena, GlslProgram)};
    list_push(arena, &shader->source.places, (SourcePlace){0});
    Preprocessor pp = {arena, input, shader, .error = error};
    if (path_has_extension(input->text.name, ".comp"))
        return fail_file(error, input->text.name,
                         "this is a compute kernel: it can be dispatched, but draws no picture");
    if (!preprocess_load(arena, &input->text, shader, error) ||
        (input->common.name && !preprocess_load(arena, &input->common, shader, error)) ||
        !preprocess_as_dialect(&pp))
        return false;

    bool has_entry_point = choose_entry(&pp);
    take_results(shader->program, &pp);
    /* A syntax error can hide the entry point, so it is reported first. */
    if (error->failed || !parse_program(arena, shader, error))
        return false;
    if (!has_entry_point && entry_of(shader->pass) != &entries[GLSL_PASS_IMAGE])
        return fail_file(error, input->text.name, "no entry point: this pass needs %s",
                         entry_of(shader->pass)->name);
    if (!has_entry_point)
        return fail_file(error, input->text.name,
                         "%s: a shader needs mainImage(out vec4 color, in vec2 pixel) or main()",
                         pp.output.count ? "no entry point" : "there is no code");
    if (shader->program->host_main)
        host_prepare_main(shader);
    return true;
}

uint32_t glsl_first_mention(const GlslShader *shader, const char *word)
{
    const Tokens *tokens = &shader->program->tokens;
    for (uint32_t i = 0; i < tokens->count; i++)
        if (token_is(&tokens->items[i], word))
            return i;
    return UINT32_MAX;
}
