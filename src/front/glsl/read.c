/* Reads a fragment shader, and tells its dialect by the tokens that are left after preprocessing.
 *
 * Without a #version, the dialect decides __VERSION__, which can in turn decide what is left. So the
 * text is read under the version of the table's first row, and again if it proves to be in a row with
 * another. It is read once more if it fails for want of a name that a dialect supplies without any sign. */
#include "base/prefix.h"
#include "front/glsl/free.h"
#include "front/glsl/host.h"
#include "front/glsl/library.h"
#include "front/glsl/rewrites.h"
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

/* Whether a uniform's declaration has the sign's name, and its type if it gives one. */
static bool declares(const Tokens *tokens, const char *sign)
{
    const char *name = strchr(sign, ' ') ? strchr(sign, ' ') + 1 : sign;
    bool is_uniform = false, has_type = false;
    for (uint32_t i = 0; i < tokens->count; i++) {
        const Token *token = &tokens->items[i];
        size_t length = token->name->length;
        is_uniform = (is_uniform || token_is(token, "uniform")) && !token_is(token, ";");
        has_type =
            is_uniform && (has_type || name == sign ||
                           (sign + length + 1 == name && strncmp(sign, token->name->text, length) == 0));
        if (has_type && token_is(token, name))
            return true;
    }
    return false;
}

static bool has_sign(const Tokens *tokens, const Dialect *dialect)
{
    for (size_t i = 0; i < COUNT_OF(dialect->signs) && dialect->signs[i]; i++)
        if (declares(tokens, dialect->signs[i]))
            return !dialect->also || declares(tokens, dialect->also);
    return false;
}

bool glsl_has_sign(const GlslShader *shader, const Dialect *row)
{
    return has_sign(&shader->program->tokens, row);
}

/* Statements define no function, and use an output that they do not declare. */
static bool is_body(const Tokens *tokens, const Dialect *dialect)
{
    for (uint32_t i = 2; i < tokens->count; i++)
        if (token_is(&tokens->items[i], "(") && tokens->items[i - 1].kind == TOKEN_WORD &&
            tokens->items[i - 2].name->word.kind == WORD_TYPE)
            return false;
    for (uint32_t i = 0; i < tokens->count; i++) {
        const Token *token = &tokens->items[i];
        if (token->kind == TOKEN_WORD && dialect_find(dialect, token->name->text)->is_output)
            return !i || token[-1].name->word.kind != WORD_TYPE;
    }
    return false;
}

static bool is_written_in(Preprocessor *pp, const Dialect *dialect)
{
    if (pp->input->dialect || dialect->has_header || dialect->is_told_by_use)
        return dialect == pp->input->dialect;
    if (dialect->is_body)
        return is_body(&pp->output, dialect);
    if (!dialect->entries)
        return !dialect->signs[0] || has_sign(&pp->output, dialect);
    /* A function may have an entry point's name by chance: if it has other parameters and a later row's entry
     * point is there, or if it has a common name such as `transition` and stands beside `main`. */
    const EntryPoint *entry = find_entry(pp, dialect);
    unsigned forms = entry ? find_definitions(&pp->output, entry->name) : 0;
    for (const Dialect *row = dialect + 1; row->name && forms && !(forms >> (entry->parameter_count - 1) & 1);
         row++)
        if (row->entries && is_written_in(pp, row))
            return false;
    return entry && (dialect->is_shared || !find_definitions(&pp->output, "main"));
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
    free_mark_names(pp);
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

/* rewrite_main completes it. */
static const EntryPoint authors_main = {"main", GLSL_PASS_IMAGE, .requirement = "must be void main()"};

static bool rewrite(Preprocessor *pp)
{
    const Dialect *own = pp->shader->dialect;
    if (own->is_body)
        rewrite_as_body(pp);
    if (own->has_commented_defaults)
        rewrite_commented_defaults(pp);
    for (const Dialect *row = NULL; (row = dialect_next(own, row));)
        if (row->has_rows && has_sign(&pp->output, row))
            rewrite_rows(pp);
    /* They can be given pictures even where they are not read. */
    for (size_t i = 0; i < COUNT_OF(own->images); i++)
        host_use_text(pp->shader, own->images[i]);
    return !pp->input->vertex.name || vertex_append(pp);
}

/* Returns false when there is no entry point at all. */
static bool choose_entry(Preprocessor *pp)
{
    GlslShader *shader = pp->shader;
    const EntryPoint *entry = find_entry(pp, shader->dialect);
    shader->pass = pp->input->pass ? pp->input->pass : entry ? entry->pass : GLSL_PASS_IMAGE;
    bool is_image = shader->pass == GLSL_PASS_IMAGE || shader->pass == GLSL_PASS_BUFFER;
    if (is_image && find_definitions(&pp->output, "main") & 1) {
        shader->program->entry = shader->dialect->wraps_main || pp->input->output ? &authors_main : NULL;
        return true;
    }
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
    program->version_declared = pp->version_declared;
    program->own_version = own_version(pp);
    program->version = pp->extensions.count ? 330 : 130;
    /* That version takes far longer to compile, so only a shader that may need it gets it. */
    for (uint32_t i = 0; pp->shader->dialect->converts_to_unsigned && i < program->tokens.count; i++)
        if (token_is(&program->tokens.items[i], "uint") ||
            starts_with(program->tokens.items[i].name->text, "uvec"))
            program->version = 400;
}

static void list_outputs(Arena *arena, GlslShader *shader)
{
    GlslProgram *program = shader->program;
    if (program->entry && program->entry != &authors_main)
        return;
    for (uint32_t i = 0; i < program->outputs.count; i++)
        list_push(arena, &shader->outputs, program->outputs.items[i]->name->text);
    for (const Dialect *row = NULL; (row = dialect_next(shader->dialect, row));)
        for (const HostName *entry = row->names; entry->name; entry++)
            if (entry->is_output && !names_get(&program->names, entry->name)->symbol &&
                glsl_first_mention(shader, entry->name) != UINT32_MAX)
                list_push(arena, &shader->outputs, entry->name);
}

static bool read_once(Arena *arena, const GlslInput *input, GlslShader *shader, ShoalError *error)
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
    if (!rewrite(&pp))
        return false;
    bool has_entry_point = choose_entry(&pp);
    if (!has_entry_point && input->allows_library && input->pass == GLSL_PASS_AUTO)
        has_entry_point = shader->is_library = library_add_main(&pp);
    free_add_unused_macros(&pp);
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
    list_outputs(arena, shader);
    if (shader->program->entry == &authors_main && !rewrite_main(arena, input, shader, error))
        return false;
    if (shader->program->entry)
        host_use_text(shader, shader->program->entry->main);
    return true;
}

/* Where a row has no entry point to go by, a shader that declares a uniform or a version has made a slip. */
static bool would_supply(const GlslShader *failed, const Dialect *row)
{
    return row->is_told_by_use && !failed->is_library && row->entries == failed->dialect->entries &&
           dialect_find(row, failed->program->undeclared->text)->name &&
           (row->entries ||
            (!failed->program->version_declared && glsl_first_mention(failed, "uniform") == UINT32_MAX &&
             glsl_first_mention(failed, "main") != UINT32_MAX));
}

bool glsl_read(Arena *arena, const GlslInput *input, GlslShader *shader, ShoalError *error)
{
    if (read_once(arena, input, shader, error))
        return true;
    for (const Dialect *row = dialects; row->name && !input->dialect && shader->program->undeclared; row++) {
        if (would_supply(shader, row)) {
            GlslInput told = *input;
            told.dialect = row;
            *error = (ShoalError){0};
            return read_once(arena, &told, shader, error);
        }
    }
    return false;
}

bool glsl_has_default(const GlslShader *shader, const char *uniform)
{
    const Symbol *symbol = names_intern(&shader->program->names, uniform, strcspn(uniform, ".["))->symbol;
    return (symbol && symbol->has_default) || glsl_was_freed(shader, uniform);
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
