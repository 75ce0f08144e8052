/* Reads a fragment shader, and tells its dialect by the tokens that are left after preprocessing.
 *
 * Without a #version, the dialect decides __VERSION__, which can in turn decide what is left. So the
 * text is read under the version of the table's first row, and again if it proves to be in a row with
 * another. */
#include "front/glsl/host.h"
#include "front/glsl/library.h"
#include "os/file.h"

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

static bool serves(const EntryPoint *entry, RenderPassKind pass)
{
    return pass == GLSL_PASS_AUTO || entry->pass == (pass == GLSL_PASS_BUFFER ? GLSL_PASS_IMAGE : pass);
}

/* The first that the shader defines, as a function or a macro, in the form that has as many parameters. */
static const EntryPoint *find_entry(Preprocessor *pp, const Dialect *dialect)
{
    const EntryPoint *found = NULL;
    for (const EntryPoint *entry = dialect->entries; entry && entry->name; entry++) {
        if (!serves(entry, found ? found->pass : pp->input->pass))
            continue;
        unsigned forms = find_definitions(&pp->output, entry->name);
        const Macro *macro = names_get(pp->names, entry->name)->macro;
        if (forms ? forms >> (entry->parameter_count - 1) & 1
                  : macro && macro->parameter_count == entry->parameter_count)
            return entry;
        if (!found && (forms || macro))
            found = entry;
    }
    return found;
}

static bool is_written_in(Preprocessor *pp, const Dialect *dialect)
{
    if (pp->input->dialect || dialect->has_header)
        return dialect == pp->input->dialect;
    for (size_t i = 0; i < COUNT_OF(dialect->signs) && dialect->signs[i]; i++)
        if (tokens_enclose(&pp->output, "uniform", dialect->signs[i], ";"))
            return true;
    return dialect->entries ? find_entry(pp, dialect) != NULL : !dialect->signs[0];
}

/* Expands the entry point's macro as it stands at the end of the text, inside a function. */
static void define_entry_from_macro(Preprocessor *pp, const EntryPoint *entry)
{
    const Macro *macro = names_get(pp->names, entry->name)->macro;
    Tokens call = {0};
    lexer_append(pp->names, &call, entry->call, &(Token){0});
    lexer_append(pp->names, &pp->output, entry->head, &macro->name);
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

static void preprocess_as(Preprocessor *pp, int version)
{
    GlslShader *shader = pp->shader;
    *pp = (Preprocessor){pp->arena, pp->input, shader, .names = &shader->program->names, .error = pp->error};
    shader->source.files.count = pp->input->common.name ? 2 : 1;
    shader->source.places.count = 1;
    shader->directives.count = 0;
    shader->version = version;
    shader->es = true;
    names_init(pp->names, pp->arena);
    preprocess(pp);
    for (shader->dialect = dialects; !is_written_in(pp, shader->dialect);)
        shader->dialect++;
}

static bool tell_dialect(Preprocessor *pp)
{
    GlslShader *shader = pp->shader;
    uint32_t own_files = shader->files.count;
    preprocess_as(pp, (pp->input->dialect ? pp->input->dialect : dialects)->version);
    /* Even a failure, such as an #error, may be due to the version that was assumed. */
    if (shader->dialect->version != shader->version && !pp->version_declared &&
        pp->error->kind != SHOAL_ERROR_LIMIT) {
        shader->files.count = own_files;
        *pp->error = (ShoalError){0};
        preprocess_as(pp, shader->dialect->version);
    }
    return !pp->error->failed;
}

/* Returns false when there is no entry point at all. */
static bool choose_entry(Preprocessor *pp)
{
    GlslShader *shader = pp->shader;
    const EntryPoint *entry = find_entry(pp, shader->dialect);
    shader->pass = pp->input->pass ? pp->input->pass : entry ? entry->pass : GLSL_PASS_IMAGE;
    bool is_image = shader->pass == GLSL_PASS_IMAGE || shader->pass == GLSL_PASS_BUFFER;
    if (is_image && find_definitions(&pp->output, "main") & 1)
        return true;
    if (entry && !find_definitions(&pp->output, entry->name))
        define_entry_from_macro(pp, entry);
    shader->program->entry = entry;
    return entry;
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
    bool is_kernel = path_has_extension(input->text.name, ".comp");
    if (!is_kernel && (!preprocess_load(arena, &input->text, shader, error) ||
                       (input->common.name && !preprocess_load(arena, &input->common, shader, error)) ||
                       error->failed || !tell_dialect(&pp)))
        return false;
    if (is_kernel || stage_of(&pp.output) == GLSL_STAGE_COMPUTE)
        return fail_file(error, input->text.name,
                         "this is a compute kernel, which shoal_kernel_dispatch() runs");

    host_register(shader);
    bool has_entry_point = choose_entry(&pp);
    if (!has_entry_point && input->allows_library && input->pass == GLSL_PASS_AUTO)
        has_entry_point = shader->is_library = library_add_main(&pp);
    take_results(shader->program, &pp);
    /* A syntax error can hide the entry point, so it is reported first. */
    if (error->failed || !parse_program(arena, shader, error))
        return false;
    for (const EntryPoint *entry = dialects->entries; !has_entry_point && entry->name; entry++)
        if (entry->pass == shader->pass && entry->pass != GLSL_PASS_IMAGE)
            return fail_file(error, input->text.name, "no entry point: this pass needs %s", entry->name);
    if (!has_entry_point)
        return fail_file(error, input->text.name,
                         "%s: a shader needs mainImage(out vec4 color, in vec2 pixel) or main()",
                         pp.output.count ? "no entry point" : "there is no code");
    if (shader->program->entry)
        host_use_text(shader, shader->program->entry->main);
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

const char *glsl_after_word(const GlslShader *shader, const char *word, char next)
{
    const char *found = NULL;
    for (uint32_t i = 0; i < shader->source.files.count; i++) {
        Lexer lexer = {.names = &shader->program->names, .at = shader->source.files.items[i].text};
        if (!strstr(lexer.at, word)) /* which only saves time */
            continue;
        for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;)
            if (token_is(&token, word) && *(found = lexer.at + strspn(lexer.at, " \t")) == next)
                return found;
    }
    return found;
}
