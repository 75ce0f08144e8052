/* glslang is started once and never finalised, since it keeps each version's built-ins for the next run. */
#include "front/glsl/glslang.h"

#include "os/thread.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>

/* glslang recurses along a function's blocks, one after another, so a long function needs a deep stack. */
enum { STACK_MIB = 256 };

typedef struct {
    Arena *arena;
    const char *text;
    int version;
    Stage stage;
    Compilation result;
} Job;

static void start_glslang(void)
{
    glslang_initialize_process();
}

static Compilation generate(Arena *arena, glslang_shader_t *shader, glslang_stage_t stage, int messages)
{
    Compilation result = {0};
    glslang_program_t *program = glslang_program_create();
    glslang_program_add_shader(program, shader);
    if (glslang_program_link(program, messages) && glslang_program_map_io(program)) {
        glslang_spv_options_t options = {.generate_debug_info = true, .disable_optimizer = true};
        glslang_program_set_source_file(program, stage, "shader");
        glslang_program_SPIRV_generate_with_options(program, stage, &options);
        result.word_count = glslang_program_SPIRV_get_size(program);
        result.words = arena_array(arena, uint32_t, result.word_count);
        glslang_program_SPIRV_get(program, result.words);
    } else {
        result.log = arena_format(arena, "%s", glslang_program_get_info_log(program));
    }
    glslang_program_delete(program);
    return result;
}

static void *compile(void *data)
{
    Job *job = data;
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_glslang);

    /* OpenGL takes no SPIR-V from before 330, though glslang can make it. */
    bool for_opengl = job->version >= 330;
    int messages = GLSLANG_MSG_SUPPRESS_WARNINGS_BIT | (for_opengl ? GLSLANG_MSG_SPV_RULES_BIT : 0);
    glslang_input_t input = {
        .language = GLSLANG_SOURCE_GLSL,
        .stage = GLSLANG_STAGE_FRAGMENT,
        .client = for_opengl ? GLSLANG_CLIENT_OPENGL : GLSLANG_CLIENT_NONE,
        .client_version = GLSLANG_TARGET_OPENGL_450,
        .target_language = GLSLANG_TARGET_SPV,
        .target_language_version = GLSLANG_TARGET_SPV_1_0,
        .code = job->text,
        .default_version = job->version,
        .default_profile = GLSLANG_NO_PROFILE,
        .messages = (glslang_messages_t)messages,
        .resource = glslang_default_resource(),
    };
    if (job->stage != STAGE_FRAGMENT) {
        input.stage = GLSLANG_STAGE_COMPUTE;
        input.target_language_version = GLSLANG_TARGET_SPV_1_3;
    }
    if (job->stage == STAGE_VULKAN_KERNEL) {
        messages |= GLSLANG_MSG_VULKAN_RULES_BIT;
        input.messages = (glslang_messages_t)messages;
        input.client = GLSLANG_CLIENT_VULKAN;
        input.client_version = GLSLANG_TARGET_VULKAN_1_1;
    }
    glslang_shader_t *shader = glslang_shader_create(&input);
    glslang_shader_set_options(shader, GLSLANG_SHADER_AUTO_MAP_BINDINGS | GLSLANG_SHADER_AUTO_MAP_LOCATIONS);
    if (glslang_shader_preprocess(shader, &input) && glslang_shader_parse(shader, &input))
        job->result = generate(job->arena, shader, input.stage, messages);
    else
        job->result.log = arena_format(job->arena, "%s", glslang_shader_get_info_log(shader));
    glslang_shader_delete(shader);
    return NULL;
}

Compilation run_glslang(Arena *arena, const char *text, int version, Stage stage)
{
    Job job = {arena, text, .version = version, .stage = stage};
    pthread_t thread;
    if (thread_start(&thread, STACK_MIB, compile, &job))
        pthread_join(thread, NULL);
    else
        compile(&job);
    return job.result;
}
