/* Supplies the names that the table of dialects lists. Nothing is declared until the shader uses it, so an
 * author is free to give any of these names another meaning. */
#include "front/glsl/host.h"

#include "front/spirv/import.h"

static const char *const opaque_types[] = {
    "float", "vec2",   "vec3",   "vec4",   "int",    "ivec2",  "ivec3",  "ivec4", "uint",
    "uvec2", "uvec3",  "uvec4",  "bool",   "bvec2",  "bvec3",  "bvec4",  "mat2",  "mat3",
    "mat4",  "mat2x3", "mat2x4", "mat3x2", "mat3x4", "mat4x2", "mat4x3",
};

static Name *channel_name(const GlslShader *shader, int channel)
{
    Names *names = &shader->program->names;
    return names_get(names,
                     arena_format(names->arena, "%s%d", dialect_channel_stem(shader->dialect), channel));
}

void host_register(const GlslShader *shader)
{
    for (const Dialect *row = NULL; (row = dialect_next(shader->dialect, row));)
        for (const HostName *entry = row->names; entry->name; entry++)
            if (entry->type || entry->spelling || entry->declaration)
                names_get(&shader->program->names, entry->name)->word.kind = WORD_HOST;
    for (int channel = 0; channel < DIALECT_CHANNEL_COUNT; channel++)
        channel_name(shader, channel)->word.kind = WORD_HOST;
}

const char *host_use_text(const GlslShader *shader, const char *text)
{
    Lexer lexer = {.names = &shader->program->names, .at = text ? text : ""};
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;)
        if (token.name->word.kind == WORD_HOST && !token.name->used)
            host_use(shader, token.name);
    return text;
}

const char *host_use(const GlslShader *shader, Name *name)
{
    const HostName *entry = dialect_find(shader->dialect, name->text);
    if (!name->used) {
        name->used = true;
        host_use_text(shader, entry->declaration);
        host_use_text(shader, entry->spelling);
    }
    return entry->spelling ? entry->spelling : name->text;
}

const char *host_use_phrase(const GlslShader *shader, const Token *tokens, uint32_t *length)
{
    for (const Dialect *row = NULL; (row = dialect_next(shader->dialect, row));)
        for (const HostName *entry = row->names; entry->name; entry++) {
            bool matches = entry->then[0] && token_is(tokens, entry->name);
            for (*length = 1; matches && *length <= COUNT_OF(entry->then) && entry->then[*length - 1];
                 ++*length)
                matches = token_is(&tokens[*length], entry->then[*length - 1]);
            if (matches)
                return host_use_text(shader, entry->spelling);
        }
    *length = 1;
    return host_use(shader, tokens->name);
}

bool host_yields(const GlslShader *shader, const Name *name)
{
    if (name->word.kind != WORD_HOST)
        return true;
    const char *successor = dialect_find(shader->dialect, name->text)->spelling;
    bool is_retired_uniform = successor && dialect_find(shader->dialect, successor)->value;
    return !is_retired_uniform && !name->used && !name->redeclared;
}

const char *host_varying(const GlslShader *shader, const Name *name)
{
    const char *own = dialect_find(shader->dialect, name->text)->varying;
    return host_use_text(shader, own ? own : "shoal_varying");
}

static bool is_supplied(const Name *name)
{
    return name->used && !name->redeclared;
}

void host_write_prelude(Text *text, const GlslShader *shader, const EmitOptions *options)
{
    static const char *const samplers[] = {
        [TEXTURE_2D] = "sampler2D", [TEXTURE_3D] = "sampler3D", [TEXTURE_CUBE] = "samplerCube"};
    GlslProgram *program = shader->program;
    for (const Dialect *row = NULL; (row = dialect_next(shader->dialect, row));)
        for (const HostName *entry = row->names; entry->name; entry++) {
            if (!is_supplied(names_get(&program->names, entry->name)) ||
                dialect_find(shader->dialect, entry->name) != entry)
                continue;
            if (entry->type)
                text_print(text, "uniform %s %s%s; ", entry->type, entry->name,
                           dialect_uniform(entry).is_array ? "[4]" : "");
            if (entry->declaration)
                text_print(text, "%s ", entry->declaration);
        }
    for (int channel = 0; channel < DIALECT_CHANNEL_COUNT; channel++) {
        const Name *name = channel_name(shader, channel);
        if (is_supplied(name))
            text_print(text, "uniform %s %s; ",
                       samplers[options->channels ? options->channels[channel] : TEXTURE_2D], name->text);
    }
    for (size_t i = 0; i < COUNT_OF(opaque_types) && program->opaque & options->target; i++)
        text_print(text, "%s " SPIRV_OPAQUE_FUNCTION "(const %s x) { return x; } ", opaque_types[i],
                   opaque_types[i]);
}

void host_write_main(Text *text, const GlslShader *shader)
{
    text_print(text, "void main() { %s", shader->program->entry->main);
    for (const Dialect *row = NULL; (row = dialect_next(shader->dialect, row));)
        for (const HostName *entry = row->names; entry->name; entry++)
            if (entry->epilogue && shader->pass != GLSL_PASS_SOUND &&
                is_supplied(names_get(&shader->program->names, entry->name)))
                text_print(text, " %s", entry->epilogue);
    text_print(text, " }");
}
