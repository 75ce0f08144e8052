/* Hands the translated text to glslang, or to the caller for a driver.
 *
 * glslang's first use of a version parses that version's built-ins, which dwarfs most shaders: 330 takes
 * three times as long as 130, and 450 ten times. So it gets the lowest version that has the words used,
 * and a higher one only if that fails. */
#include "front/glsl/program.h"
#include "front/spirv/words.h"

enum { COMMON_VERSION = 330, HIGHEST_VERSION = 460 };

/* Returns the place of the first line. */
static uint32_t add_places(Arena *arena, SourceMap *map, const Emitted *emitted)
{
    uint32_t first = map->places.count;
    for (uint32_t i = 0; i < emitted->places.count; i++)
        list_push(arena, &map->places, emitted->places.items[i]);
    return first;
}

static void lines_to_places(uint32_t *words, size_t count, uint32_t first_place)
{
    for (size_t at = HEADER_WORDS; at < count; at += length_of(words + at))
        if (opcode_of(words + at) == SpvOpLine && words[at + 2])
            words[at + 2] += first_place - 1;
}

/* The version to try after `version` has failed; the same one when no other could help. */
static int next_version(const GlslProgram *program, int version)
{
    if (version < COMMON_VERSION)
        return COMMON_VERSION;
    return program->own_version > COMMON_VERSION || program->extensions.count ? HIGHEST_VERSION : version;
}

/* Loose uniforms and atomic counters are what Vulkan's rules refuse in a kernel written for OpenGL. */
static bool needs_opengl(const char *log)
{
    return strstr(log, "not allowed when using GLSL for Vulkan") != NULL;
}

bool glsl_compile(Arena *arena, GlslShader *shader, const TextureKind channels[DIALECT_CHANNEL_COUNT],
                  GlslSpirv *spirv, ShoalError *error)
{
    EmitOptions options = {TARGET_GLSLANG, shader->program->version, .channels = channels};
    /* A fragment shader's uniforms go by name, so its numbers only say which of several outputs is drawn. */
    const GlslProgram *program = shader->program;
    bool needs_numbering = program->stage != STAGE_FRAGMENT || program->outputs.count + !!program->entry > 1;
    for (Emitted emitted; emit_program(arena, shader, &options, &emitted, error);) {
        Compilation result = run_glslang(arena, emitted.text, options.version, shader->program->stage,
                                         shader->program->most_values, needs_numbering);
        if (result.words) {
            lines_to_places(result.words, result.word_count, add_places(arena, &shader->source, &emitted));
            *spirv = (GlslSpirv){result.words, result.word_count};
            return true;
        }
        if (shader->program->stage == STAGE_VULKAN_KERNEL && needs_opengl(result.log)) {
            shader->program->stage = STAGE_OPENGL_KERNEL;
            continue;
        }
        /* A kernel's table may have been hidden where it had to be constant. */
        if (shader->program->stage != STAGE_FRAGMENT && shader->data.count && !options.token_per_line) {
            options.token_per_line = true;
            continue;
        }
        if (next_version(shader->program, options.version) == options.version)
            return explain_failure(arena, shader, options, error);
        options.version = next_version(shader->program, options.version);
    }
    return false;
}

const char *glsl_for_opengl(Arena *arena, GlslShader *shader,
                            const TextureKind channels[DIALECT_CHANNEL_COUNT], int driver_version,
                            uint32_t *first_place, ShoalError *error)
{
    EmitOptions options = {TARGET_DRIVER, driver_version < HIGHEST_VERSION ? driver_version : HIGHEST_VERSION,
                           .channels = channels};
    Emitted emitted;
    if (!emit_program(arena, shader, &options, &emitted, error))
        return NULL;
    uint32_t first = add_places(arena, &shader->source, &emitted);
    if (first_place)
        *first_place = first;
    return emitted.text;
}
