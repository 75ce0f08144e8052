/* Hands the translated text to glslang, or to the caller for a driver.
 *
 * glslang's first use of a version parses that version's built-ins, which takes four times as long for
 * 450 as for 330 and dwarfs the shader itself. So it gets the lowest version that has the words used,
 * and the highest only if that fails. */
#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <pthread.h>
#include <spirv/unified1/spirv.h>

#include "front/glsl/messages.h"

enum { HIGHEST_VERSION = 460, SPIRV_HEADER_WORDS = 5 };

static void start_glslang(void)
{
    glslang_initialize_process();
}

static char *copy_log(Arena *arena, const char *log)
{
    return arena_string(arena, log, strlen(log));
}

typedef struct {
    uint32_t *words;
    size_t word_count;
    const char *log; /* on failure */
} Outcome;

static Outcome generate(Arena *arena, glslang_shader_t *shader, int messages)
{
    Outcome outcome = {0};
    glslang_program_t *program = glslang_program_create();
    glslang_program_add_shader(program, shader);
    if (glslang_program_link(program, messages) && glslang_program_map_io(program)) {
        glslang_spv_options_t options = {.generate_debug_info = true, .disable_optimizer = true};
        glslang_program_set_source_file(program, GLSLANG_STAGE_FRAGMENT, "shader");
        glslang_program_SPIRV_generate_with_options(program, GLSLANG_STAGE_FRAGMENT, &options);
        outcome.word_count = glslang_program_SPIRV_get_size(program);
        outcome.words = arena_array(arena, uint32_t, outcome.word_count);
        glslang_program_SPIRV_get(program, outcome.words);
    } else {
        outcome.log = copy_log(arena, glslang_program_get_info_log(program));
    }
    glslang_program_delete(program);
    return outcome;
}

static Outcome run_glslang(Arena *arena, const char *text)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_glslang);

    const glslang_input_t input = {
        .language = GLSLANG_SOURCE_GLSL,
        .stage = GLSLANG_STAGE_FRAGMENT,
        .client = GLSLANG_CLIENT_OPENGL,
        .client_version = GLSLANG_TARGET_OPENGL_450,
        .target_language = GLSLANG_TARGET_SPV,
        .target_language_version = GLSLANG_TARGET_SPV_1_0,
        .code = text,
        .default_version = 330,
        .default_profile = GLSLANG_CORE_PROFILE,
        .messages = (glslang_messages_t)(GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_SUPPRESS_WARNINGS_BIT),
        .resource = glslang_default_resource(),
    };
    glslang_shader_t *shader = glslang_shader_create(&input);
    glslang_shader_set_options(shader, GLSLANG_SHADER_AUTO_MAP_BINDINGS | GLSLANG_SHADER_AUTO_MAP_LOCATIONS);
    Outcome outcome = {0};
    if (glslang_shader_preprocess(shader, &input) && glslang_shader_parse(shader, &input))
        outcome = generate(arena, shader, (int)input.messages);
    else
        outcome.log = copy_log(arena, glslang_shader_get_info_log(shader));
    glslang_shader_delete(shader);
    return outcome;
}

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
    for (size_t at = SPIRV_HEADER_WORDS; at < count; at += words[at] >> SpvWordCountShift)
        if ((words[at] & SpvOpCodeMask) == SpvOpLine && words[at + 2])
            words[at + 2] += first_place - 1;
}

bool glsl_compile(Arena *arena, GlslShader *shader, const GlslSampler channels[GLSL_CHANNEL_COUNT],
                  GlslSpirv *spirv, ShoalError *error)
{
    const GlslProgram *program = shader->program;
    EmitOptions options = {TARGET_GLSLANG, program->version, .channels = channels};
    Emitted emitted;
    Outcome outcome;
    for (;;) {
        if (!emit_program(arena, shader, &options, &emitted, error))
            return false;
        outcome = run_glslang(arena, emitted.text);
        if (outcome.words)
            break;
        if (options.token_per_line)
            return fail_from_log(arena, shader, &emitted, outcome.log, error);
        if (options.version < HIGHEST_VERSION && (program->own_version > 330 || program->extensions.count))
            options.version = HIGHEST_VERSION;
        else
            options.token_per_line = true;
    }
    lines_to_places(outcome.words, outcome.word_count, add_places(arena, &shader->source, &emitted));
    *spirv = (GlslSpirv){outcome.words, outcome.word_count};
    return true;
}

const char *glsl_for_opengl(Arena *arena, GlslShader *shader, const GlslSampler channels[GLSL_CHANNEL_COUNT],
                            int driver_version, uint32_t *first_place, ShoalError *error)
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
