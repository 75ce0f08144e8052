/* Files and directives. Common and the pass are one text, so a condition may span them. A file is
 * included once however often it is named, which also ends cycles. #line changes __LINE__ and __FILE__
 * only: messages keep to the lines that an editor shows. */
#include "front/glsl/preprocess.h"

#include "base/encoding.h"
#include "base/prefix.h"
#include "front/glsl/bounds.h"
#include "os/confine.h"

#include <stdlib.h>

#define MAX_SOURCE_SIZE ((size_t)GLSL_MAX_SOURCE_MIB << 20)

/* Every target has what these offer, or the front end itself provides it. */
static const char *const built_in_extensions[] = {
    "GL_OES_standard_derivatives",
    "GL_OES_texture_3D",
    "GL_EXT_shader_texture_lod",
    "GL_EXT_frag_depth",
    "GL_EXT_draw_buffers",
    "GL_EXT_control_flow_attributes",
    "GL_EXT_gpu_shader4",
    "GL_ARB_shader_texture_lod",
    "GL_ARB_shader_bit_encoding",
    "GL_ARB_explicit_attrib_location",
    "GL_ARB_uniform_buffer_object",
    "GL_ARB_fragment_coord_conventions",
    "GL_ARB_shading_language_packing",
    "GL_ARB_shading_language_420pack",
    "GL_ARB_shading_language_include",
    "GL_GOOGLE_include_directive",
    "GL_GOOGLE_cpp_style_line_directive",
};

bool preprocess_load(Arena *arena, const GlslText *text, GlslShader *shader, ShoalError *error)
{
    const char *name = arena_strdup(arena, text->name), *bytes = text->bytes;
    size_t size = text->size;
    if (!bytes) {
        list_push(arena, &shader->files, name);
        bytes = file_read_into(arena, name, MAX_SOURCE_SIZE, &size, error);
        if (!bytes)
            return false;
    }
    if (size > MAX_SOURCE_SIZE)
        return fail_file(of_kind(LIMIT, error), name, "the source is larger than the limit of %d MiB",
                         GLSL_MAX_SOURCE_MIB);
    list_push(arena, &shader->source.files, (SourceFile){name, encoding_to_utf8(arena, bytes, size, NULL)});
    return true;
}

static OpenFile *current_file(Preprocessor *pp)
{
    return &pp->open.items[pp->open.count - 1];
}

static void open_file(Preprocessor *pp, uint32_t index)
{
    const SourceFile *source = &pp->shader->source.files.items[index];
    pp->source_size += strlen(source->text);
    OpenFile file = {.lexer = {.names = pp->names, .at = source->text, .file = (uint16_t)index, .line = 1}};
    file.ahead = lexer_next(&file.lexer);
    list_push(pp->arena, &pp->open, file);
}

static Token take_token(Preprocessor *pp)
{
    OpenFile *file = current_file(pp);
    Token token = file->ahead;
    file->ahead = lexer_next(&file->lexer);
    if (file->is_prelude)
        token.line = 0;
    if (token.kind == TOKEN_UNCLOSED)
        preprocess_fail(pp, &token, "this comment is never closed");
    return token;
}

static TokenSpan take_line(Preprocessor *pp)
{
    pp->line.count = 0;
    while (current_file(pp)->ahead.kind != TOKEN_END && !current_file(pp)->ahead.starts_line) {
        Token token = take_token(pp);
        list_push(pp->arena, &pp->line, token);
    }
    return (TokenSpan){pp->line.items, pp->line.count};
}

static Token check_encoding(Preprocessor *pp, Token token)
{
    if ((token.kind == TOKEN_STRAY || token.kind == TOKEN_STRING) && strstr(token.name->text, ENCODING_LOST))
        preprocess_fail(pp, &token, "outside a comment, " ENCODING_ADVICE);
    return token;
}

const char *preprocess_spell(Preprocessor *pp, TokenSpan span)
{
    for (uint32_t i = 0; i < span.count; i++)
        check_encoding(pp, span.items[i]);
    if (span.count == 1 && span.items->kind == TOKEN_STRING)
        return arena_string(pp->arena, span.items->name->text + 1, span.items->name->length - 2);
    Text text = {.arena = pp->arena};
    text_append(&text, "", 0);
    for (uint32_t i = 0; i < span.count; i++)
        text_print(&text, "%s%s", i && span.items[i].after_space ? " " : "", span.items[i].name->text);
    return text.data;
}

/* Includes */

/* Notes that the file at `path` is part of the shader. Returns false when it already was. */
static bool claim_file(Preprocessor *pp, const char *path)
{
    char canonical[FILE_MAX_PATH];
    if (!realpath(path, canonical))
        return true;
    for (uint32_t i = 0; i < pp->included.count; i++)
        if (strcmp(pp->included.items[i], canonical) == 0)
            return false;
    list_push(pp->arena, &pp->included, arena_strdup(pp->arena, canonical));
    return true;
}

static const char *find_include(Preprocessor *pp, const Token *where, const char *path, bool *leads_outside)
{
    Confinement confinement = {pp->input->confine_folder, pp->input->include_folders,
                               pp->input->include_folder_count};
    const char *folder = path_folder(pp->arena, pp->shader->source.files.items[where->file].name);
    for (size_t i = 0;; folder = pp->input->include_folders[i++]) {
        const char *candidate = path_join(pp->arena, folder, path);
        if (!confinement_allows(&confinement, folder, path))
            *leads_outside = true;
        else if (file_exists(candidate))
            return candidate;
        if (i == pp->input->include_folder_count)
            return NULL;
    }
}

/* The path as a file here would have it: editors on Windows write backslashes, and players file://. */
static const char *portable_path(Arena *arena, const char *path)
{
    if (starts_with(path, "file://"))
        path += strlen("file://");
    char *copy = arena_strdup(arena, path);
    for (char *slash = copy; (slash = strchr(slash, '\\'));)
        *slash = '/';
    return copy;
}

bool preprocess_include(Preprocessor *pp, const Token *where, const char *path)
{
    if (pp->input->untrusted)
        return preprocess_fail(pp, where, "a shader inside a JSON project cannot include a file");
    if (++pp->include_count > GLSL_MAX_INCLUDES)
        return preprocess_fail_as(LIMIT, pp, where, "the shader has more includes than the limit of %d",
                                  GLSL_MAX_INCLUDES);
    bool leads_outside = false;
    const char *found = find_include(pp, where, portable_path(pp->arena, path), &leads_outside);
    if (!found && leads_outside)
        return preprocess_fail_as(FILE, pp, where, CONFINEMENT_REFUSAL, path);
    if (!found)
        return preprocess_fail_as(FILE, pp, where, "cannot find '%s' beside this file%s", path,
                                  pp->input->include_folder_count
                                      ? " or in the include folders"
                                      : "; ShoalOptions.include_dirs adds a folder to search");
    if (!claim_file(pp, found))
        return true;
    if (pp->open.count > GLSL_MAX_NESTING)
        return preprocess_fail_as(LIMIT, pp, where, "includes nest deeper than the limit of %d",
                                  GLSL_MAX_NESTING);

    ShoalError reason = {0};
    if (!preprocess_load(pp->arena, &(GlslText){.name = found}, pp->shader, &reason))
        return fail_on(error_of_kind((ShoalErrorKind)reason.kind, pp->error), &pp->shader->source, where,
                       "cannot include '%s': %s", found, reason.message);
    open_file(pp, pp->shader->source.files.count - 1);
    return pp->source_size <= MAX_SOURCE_SIZE ||
           preprocess_fail_as(LIMIT, pp, where,
                              "the source and its includes are larger than the limit of %d MiB",
                              GLSL_MAX_SOURCE_MIB);
}

static bool obey_include(Preprocessor *pp, const Token *directive, TokenSpan rest)
{
    if (rest.count && rest.items->kind == TOKEN_WORD)
        rest = macro_expand(pp, rest);
    if (rest.count > 2 && span_has(rest, 0, "<") && span_has(rest, rest.count - 1, ">"))
        rest = (TokenSpan){rest.items + 1, rest.count - 2};
    else if (rest.count && rest.items->kind == TOKEN_STRING)
        rest.count = 1;
    else
        return preprocess_fail(pp, directive, "#include needs a file's name in double quotes or in <>");
    return preprocess_include(pp, rest.items, preprocess_spell(pp, rest));
}

/* The version and extensions */

static void define_text(Preprocessor *pp, const char *text)
{
    Tokens tokens = {0};
    lexer_append(pp->names, &tokens, text, &(Token){0});
    macro_define(pp, (TokenSpan){tokens.items, tokens.count}, &pp->end);
}

static void define_flag(Preprocessor *pp, const char *name, bool defined)
{
    Name *entry = names_get(pp->names, name);
    if (defined)
        define_text(pp, arena_format(pp->arena, "%s 1", name));
    else if (entry->macro && !entry->macro->from_command_line)
        entry->macro = NULL;
}

static void define_version_macros(Preprocessor *pp)
{
    int version = pp->shader->version;
    bool es = pp->shader->es;
    define_flag(pp, "GL_ES", es);
    define_flag(pp, "GL_FRAGMENT_PRECISION_HIGH", es || version >= 130);
    define_flag(pp, "GL_core_profile", !es && version >= 150);
    define_flag(pp, "GL_OES_standard_derivatives", version == 100);
    define_flag(pp, "GL_EXT_shader_texture_lod", version == 100);
}

static bool obey_version(Preprocessor *pp, const Token *directive, TokenSpan rest)
{
    const char *number = rest.count ? rest.items->name->text : "";
    bool es = span_has(rest, 1, "es") || span_has(rest, 0, "100");
    const char *known = es ? "100 300 310 320" : "110 120 130 140 150 330 400 410 420 430 440 450 460";
    bool profiled =
        span_has(rest, 1, "es") || span_has(rest, 1, "core") || span_has(rest, 1, "compatibility");
    if (strlen(number) != 3 || !strstr(known, number) || rest.count != 1U + profiled)
        return preprocess_fail(
            pp, rest.count ? rest.items : directive,
            "unknown #version '%s': the versions are 100, 300 es to 320 es, and 110 to 460",
            preprocess_spell(pp, rest));
    if (pp->version_declared)
        return true; /* a library's own, met through #include */
    pp->version_declared = true;
    pp->shader->version = (int)strtol(number, NULL, 10);
    pp->shader->es = es;
    define_version_macros(pp);
    return true;
}

static bool obey_extension(Preprocessor *pp, const Token *directive, TokenSpan rest)
{
    bool wanted = span_has(rest, 2, "enable") || span_has(rest, 2, "require") || span_has(rest, 2, "warn");
    if (rest.count != 3 || rest.items->kind != TOKEN_WORD || !span_has(rest, 1, ":") ||
        !(wanted || span_has(rest, 2, "disable")))
        return preprocess_fail(pp, directive, "expected #extension NAME : enable, require, warn or disable");
    if (!wanted || span_has(rest, 0, "all"))
        return true;
    for (size_t i = 0; i < COUNT_OF(built_in_extensions); i++) {
        if (span_has(rest, 0, built_in_extensions[i])) {
            define_flag(pp, built_in_extensions[i], true);
            return true;
        }
    }
    list_push(pp->arena, &pp->extensions, (Extension){rest.items[0], rest.items[2].name->text});
    return true;
}

/* Conditions */

static bool is_live(const Preprocessor *pp)
{
    return !pp->conditionals.count || pp->conditionals.items[pp->conditionals.count - 1].live;
}

static bool test_condition(Preprocessor *pp, const Token *directive, TokenSpan rest)
{
    int64_t value = 0;
    if (token_is(directive, "if") || token_is(directive, "elif"))
        return condition_evaluate(pp, rest, directive, &value) && value;
    if (!rest.count || rest.items->kind != TOKEN_WORD)
        return preprocess_fail(pp, directive, "#%s needs a macro's name", directive->name->text);
    return macro_is_defined(rest.items) == token_is(directive, "ifdef");
}

static bool open_conditional(Preprocessor *pp, const Token *directive, TokenSpan rest)
{
    if (pp->conditionals.count == GLSL_MAX_NESTING)
        return preprocess_fail_as(LIMIT, pp, directive, "#if nests deeper than the limit of %d",
                                  GLSL_MAX_NESTING);
    bool outer = is_live(pp), live = outer && test_condition(pp, directive, rest);
    list_push(pp->arena, &pp->conditionals, (Conditional){*directive, .live = live, .taken = live || !outer});
    return true;
}

static bool continue_conditional(Preprocessor *pp, const Token *directive, TokenSpan rest)
{
    if (!pp->conditionals.count)
        return preprocess_fail(pp, directive, "#%s without #if", directive->name->text);
    Conditional *top = &pp->conditionals.items[pp->conditionals.count - 1];
    if (token_is(directive, "endif")) {
        pp->conditionals.count--;
        return true;
    }
    if (top->seen_else)
        return preprocess_fail(pp, directive, "#%s after #else", directive->name->text);
    top->seen_else = token_is(directive, "else");
    top->live = !top->taken && (top->seen_else || test_condition(pp, directive, rest));
    top->taken |= top->live;
    return true;
}

/* The rest */

static bool obey_line(Preprocessor *pp, const Token *directive, TokenSpan rest)
{
    uint32_t next_line = (rest.count ? rest.items[rest.count - 1].line : directive->line) + 1;
    rest = macro_expand(pp, rest);
    double numbers[2] = {0};
    bool is_float = false;
    if (!rest.count || !lexer_number(rest.items, &numbers[0], &is_float) || is_float ||
        numbers[0] > INT32_MAX)
        return preprocess_fail(pp, directive, "#line needs a line number");
    /* Early desktop versions give the number to the directive's own line. */
    bool numbers_itself = !pp->shader->es && pp->shader->version < 330;
    current_file(pp)->line_shift = (int64_t)numbers[0] + numbers_itself - next_line;
    if (rest.count > 1 && lexer_number(&rest.items[1], &numbers[1], &is_float) && numbers[1] <= INT32_MAX)
        current_file(pp)->source_number = (int64_t)numbers[1];
    return true;
}

static bool obey_undef(Preprocessor *pp, const Token *directive, TokenSpan rest)
{
    if (!rest.count || rest.items->kind != TOKEN_WORD)
        return preprocess_fail(pp, directive, "#undef needs a macro's name");
    rest.items->name->macro = NULL;
    return true;
}

static bool obey(Preprocessor *pp, TokenSpan line)
{
    const Token *directive = line.items;
    TokenSpan rest = span_after(line, 1);
    if (token_is(directive, "if") || token_is(directive, "ifdef") || token_is(directive, "ifndef"))
        return open_conditional(pp, directive, rest);
    if (token_is(directive, "elif") || token_is(directive, "else") || token_is(directive, "endif"))
        return continue_conditional(pp, directive, rest);
    if (!is_live(pp) || players_directive(pp, line) || token_is(directive, "pragma"))
        return true;
    if (token_is(directive, "define"))
        return macro_define(pp, rest, directive);
    if (token_is(directive, "undef"))
        return obey_undef(pp, directive, rest);
    if (token_is(directive, "include"))
        return obey_include(pp, directive, rest);
    if (token_is(directive, "version"))
        return obey_version(pp, directive, rest);
    if (token_is(directive, "extension"))
        return obey_extension(pp, directive, rest);
    if (token_is(directive, "line"))
        return obey_line(pp, directive, rest);
    if (token_is(directive, "error"))
        return preprocess_fail(pp, directive, "#error %s", preprocess_spell(pp, rest));
    return preprocess_fail(pp, directive, "unknown directive #%s",
                           preprocess_spell(pp, (TokenSpan){directive, 1}));
}

Token preprocess_next(Preprocessor *pp)
{
    while (pp->open.count && !pp->error->failed) {
        Token token = take_token(pp);
        if (token.kind == TOKEN_END) {
            pp->open.count--;
        } else if (token.starts_line && token_is(&token, "#")) {
            TokenSpan line = take_line(pp);
            if (line.count)
                obey(pp, line);
            if (pp->is_forgiving && pp->error->failed && pp->error->kind != SHOAL_ERROR_LIMIT)
                *pp->error = (ShoalError){0};
        } else if (is_live(pp)) {
            return token;
        }
    }
    return pp->end;
}

static bool define_option(Preprocessor *pp, const char *option)
{
    size_t length = strcspn(option, "=");
    const char *text =
        arena_format(pp->arena, "%.*s %s", (int)length, option, option[length] ? option + length + 1 : "1");
    Tokens tokens = {0};
    lexer_append(pp->names, &tokens, encoding_to_utf8(pp->arena, text, strlen(text), NULL), &(Token){0});
    if (!tokens.count || tokens.items->kind != TOKEN_WORD ||
        tokens.items->name->length != strcspn(option, "=("))
        return fail(of_kind(ARGUMENT, pp->error), "the definition '%s' is not NAME or NAME=VALUE", option);
    tokens.items->name->macro = NULL;
    if (!macro_define(pp, (TokenSpan){tokens.items, tokens.count}, &pp->end))
        return false;
    tokens.items->name->macro->from_command_line = true;
    return true;
}

bool preprocess(Preprocessor *pp)
{
    pp->end = (Token){.name = names_get(pp->names, "")};
    define_text(pp, "HW_PERFORMANCE 1");
    define_version_macros(pp);
    for (size_t i = 0; i < pp->input->define_count; i++)
        if (!define_option(pp, pp->input->defines[i]))
            return false;
    for (uint32_t i = pp->first_file; i < pp->shader->source.files.count; i++) {
        if (!pp->input->untrusted)
            claim_file(pp, pp->shader->source.files.items[i].name);
        open_file(pp, i);
    }
    if (pp->input->prelude && !pp->first_file) {
        OpenFile file = {.lexer = {.names = pp->names, .at = pp->input->prelude, .line = 1},
                         .is_prelude = true};
        file.ahead = lexer_next(&file.lexer);
        list_push(pp->arena, &pp->open, file);
    }

    for (Token token; (token = macro_next(pp)).kind != TOKEN_END;) {
        if (pp->output.count == GLSL_MAX_TOKENS)
            return preprocess_fail_as(LIMIT, pp, &token,
                                      "after macro expansion, the shader passes the limit of %d tokens",
                                      GLSL_MAX_TOKENS);
        list_push(pp->arena, &pp->output, check_encoding(pp, token));
    }
    if (pp->conditionals.count) {
        const Token *opening = &pp->conditionals.items[pp->conditionals.count - 1].opening;
        return preprocess_fail(pp, opening, "#%s without #endif", opening->name->text);
    }
    return !pp->error->failed;
}
