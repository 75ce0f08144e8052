#include "front/load_kernel.h"

#include "front/spirv/validate.h"
#include "front/spirv/words.h"
#include "os/file.h"

#include <sys/stat.h>

enum { MAX_KERNEL_BYTES = 64 << 20 };

/* The compiler's complaint about a fragment shader would be of some name that only those have. */
static void blame_stage(const GlslInput *glsl, ShoalError *error)
{
    const char *name = glsl->text.name;
    GlslStage stage = path_has_extension(name, ".comp") ? GLSL_STAGE_COMPUTE : glsl_tell_stage(glsl);
    if (stage == GLSL_STAGE_COMPUTE || (stage == GLSL_STAGE_UNKNOWN && !path_has_extension(name, ".frag")))
        return;
    *error = (ShoalError){0};
    fail_file(error, name, "this is a fragment shader, and only a compute kernel has work groups");
}

Module *kernel_load(Arena *arena, const KernelSource *source, ShoalError *error)
{
    GlslInput glsl = source->glsl;
    GlslText *text = &glsl.text;
    if (!text->bytes)
        text->bytes = file_read_into(arena, text->name, MAX_KERNEL_BYTES, &text->size, error);
    if (!text->bytes)
        return NULL;
    SpirvInput input = {.file_name = text->name,
                        .subgroup_size = source->subgroup_size,
                        .settings = source->settings,
                        .setting_count = source->setting_count,
                        .is_checked = source->is_checked,
                        .entry = source->entry};
    if (spirv_has_magic(text->bytes, text->size) || path_has_extension(text->name, ".spv")) {
        input.words = spirv_validate(arena, text->name, text->bytes, text->size, &input.word_count, error);
        return input.words ? spirv_import(&input, error) : NULL;
    }
    GlslShader *shader = source->shader ? source->shader : arena_new(arena, GlslShader);
    GlslSpirv spirv;
    if (!glsl_read_kernel(arena, &glsl, shader, error) || !glsl_compile(arena, shader, NULL, &spirv, error)) {
        blame_stage(&glsl, error);
        return NULL;
    }
    for (size_t i = 0; i < source->setting_count; i++)
        source->settings[i].is_taken = glsl_declares_constant(shader, source->settings[i].name);
    input.words = spirv.words;
    input.word_count = spirv.word_count;
    input.source = &shader->source;
    input.data = shader->data.items;
    input.data_count = shader->data.count;
    return spirv_import(&input, error);
}

static const char *const *copy_strings(Arena *arena, const char *const *strings, size_t count)
{
    const char **copies = arena_array(arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        copies[i] = arena_strdup(arena, strings[i]);
    return copies;
}

bool kernel_keep_source(Arena *arena, KernelSource *source, ShoalError *error)
{
    GlslInput *glsl = &source->glsl;
    GlslText *text = &glsl->text;
    text->name = arena_strdup(arena, text->name);
    text->bytes = text->bytes ? arena_string(arena, text->bytes, text->size)
                              : file_read_into(arena, text->name, MAX_KERNEL_BYTES, &text->size, error);
    glsl->defines = copy_strings(arena, glsl->defines, glsl->define_count);
    glsl->include_folders = copy_strings(arena, glsl->include_folders, glsl->include_folder_count);
    source->entry = arena_strdup(arena, source->entry);
    glsl->confine_folder = arena_strdup(arena, glsl->confine_folder);
    for (SpirvSetting *setting = source->settings; setting < source->settings + source->setting_count;
         setting++) {
        setting->name = arena_strdup(arena, setting->name);
        setting->values = arena_copy(arena, setting->values, setting->count * sizeof *setting->values);
    }
    return text->bytes;
}

static bool has_only_compute_entries(const char *bytes, size_t size)
{
    uint32_t magic, words[2];
    memcpy(&magic, bytes, sizeof magic);
    bool has_compute = false;
    for (size_t at = HEADER_WORDS * sizeof magic; at + sizeof words <= size;
         at += 4 * (size_t)length_of(words)) {
        memcpy(words, bytes + at, sizeof words);
        for (size_t i = 0; magic != SpvMagicNumber && i < 2; i++)
            words[i] = __builtin_bswap32(words[i]);
        bool is_entry = opcode_of(words) == SpvOpEntryPoint;
        if (!length_of(words) || (is_entry && words[1] == SpvExecutionModelFragment))
            return false;
        has_compute |= is_entry && words[1] == SpvExecutionModelGLCompute;
    }
    return has_compute;
}

bool is_compute_kernel(GlslInput input)
{
    GlslText *text = &input.text;
    struct stat status;
    if (path_has_extension(text->name, ".comp"))
        return true;
    if (path_has_extension(text->name, ".json") ||
        (!text->bytes && (stat(text->name, &status) != 0 || !S_ISREG(status.st_mode))))
        return false; /* a pipe can be read only once */
    Arena arena = {0};
    if (!text->bytes)
        text->bytes = file_read_into(&arena, text->name, MAX_KERNEL_BYTES, &text->size, &(ShoalError){0});
    bool is_compute = text->bytes && (spirv_has_magic(text->bytes, text->size)
                                          ? has_only_compute_entries(text->bytes, text->size)
                                          : glsl_tell_stage(&input) == GLSL_STAGE_COMPUTE);
    arena_free(&arena);
    return is_compute;
}
