/* Tells a file's format by its content, and puts the project together. */
#include "front/project/readers.h"

#include "base/encoding.h"
#include "base/prefix.h"
#include "front/project/mpv/mpv.h"
#include "front/spirv/validate.h"
#include "os/file.h"

static bool read_spirv(Project *project, const void *bytes, size_t size, ShoalError *error)
{
    RenderPass *pass =
        project_new_pass(project, "Image", GLSL_PASS_IMAGE, (GlslText){.name = project->name}, error);
    project->image = project->shown = pass;
    pass->is_spirv = true;
    pass->spirv.words =
        spirv_validate(&pass->arena, project->name, bytes, size, &pass->spirv.word_count, error);
    return pass->spirv.words;
}

/* One file may hold a picture and its sound. */
static bool add_sound(Project *project, ShoalError *error)
{
    const RenderPass *image = project->shown;
    bool has_sound = false;
    if (image && image->is_read && !image->text.untrusted)
        for (const EntryPoint *entry = image->glsl.dialect->entries; entry && entry->name; entry++)
            has_sound |=
                entry->pass == GLSL_PASS_SOUND && render_pass_first_mention(image, entry->name) != UINT32_MAX;
    if (!has_sound)
        return true;
    project->sound = project_new_pass(project, "Sound", GLSL_PASS_SOUND, image->text.text, error);
    for (uint32_t i = 0; project->sound && i < image->inputs.count; i++)
        render_pass_bind(project->sound, image->inputs.items[i]);
    return project->sound;
}

static bool read_glsl(Project *project, const void *bytes, size_t size, ShoalError *error)
{
    RenderPass *pass = directives_read_pass(project, (GlslText){project->name, bytes, size}, error);
    if (!pass)
        return false;
    if (pass->kind == GLSL_PASS_SOUND) {
        project->sound = pass;
        return true;
    }
    project->image = project->shown = pass;
    if (pass->kind == GLSL_PASS_CUBEMAP)
        project_target(project, pass);
    return hosts_add_macro_buffers(project, error) && samplers_list(project, error);
}

static bool read_text(Project *project, const void *bytes, size_t size, char *text, size_t length,
                      ShoalError *error)
{
    char first = text[strspn(text, " \t\n")];
    if (starts_with(text, "shoal-ir ") || path_has_extension(project->name, ".ir"))
        return fail_file(error, project->name,
                         "IR text can be checked but not run; use the shader that it came from");
    if (first == '{' || first == '[' || path_has_extension(project->name, ".json"))
        return shadertoy_read(project, text, length, error);
    const Dialect *dialect = dialect_of_header(text);
    switch (dialect ? dialect->reader : READER_NONE) {
    case READER_ISF: return isf_read(project, dialect, text, length, error);
    case READER_MPV: return mpv_read(project, dialect, text, error);
    case READER_NONE: break;
    }
    return read_glsl(project, bytes, size, error);
}

static bool read_any(Project *project, const void *bytes, size_t size, ShoalError *error)
{
    if (spirv_has_magic(bytes, size) || path_has_extension(project->name, ".spv"))
        return read_spirv(project, bytes, size, error);
    size_t length;
    char *text = encoding_to_utf8(&project->arena, bytes, size, &length);
    /* Conditions may have dropped all of another language's code, and left what seems a library. */
    bool ok = read_text(project, bytes, size, text, length, error);
    bool is_doubtful = ok ? project->shown && project->shown->glsl.is_library
                          : error->kind == SHOAL_ERROR_INPUT || error->kind == SHOAL_ERROR_UNSUPPORTED ||
                                error->kind == SHOAL_ERROR_FILE;
    if (is_doubtful && text[strspn(text, " \t\n")] != '{')
        foreign_refuse(project, arena_string(&project->arena, text, length), error);
    return ok && !error->failed;
}

/* When something reads the pass that is shown, it draws into a buffer, and another pass has to show that. */
static bool add_showing_pass(Project *project, ShoalError *error)
{
    RenderPass *shown = project->shown;
    if (!shown || !shown->target)
        return true;
    const Source *buffer = shown->target;
    bool cube = shown->kind == GLSL_PASS_CUBEMAP;
    bool stretches = buffer->width_rule.count || buffer->height_rule.count ||
                     (project->options->target && (buffer->width || buffer->scale != 1));
    const char *code = cube        ? dialect_show_panorama
                       : stretches ? dialect_show_stretched
                                   : dialect_show_buffer;
    RenderPass *pass = project_own_pass(project, "Screen", GLSL_PASS_IMAGE, code, error);
    if (!pass)
        return false;
    render_pass_bind(pass, (ChannelInput){render_pass_channel(pass, 0), shown->target,
                                          cube || stretches ? FILTER_LINEAR : FILTER_NEAREST, WRAP_CLAMP});
    project->image = pass;
    return true;
}

bool project_load(Project *project, const char *name, const void *bytes, size_t size,
                  const ShoalOptions *options, ShoalError *error)
{
    project->name = name;
    project->options = options;
    if (!bytes) {
        project_note(project, &project->files, name);
        bytes = file_read_into(&project->arena, name, (size_t)PROJECT_MAX_MIB << 20, &size, error);
    }
    project->bytes = bytes;
    project->size = size;
    if (!bytes || !read_any(project, bytes, size, error) || !footage_bind(project, error))
        return false;
    if (project->hooks) /* their plan has seen to the channels and the target */
        return true;
    if (!channels_apply(project, error))
        return false;
    if (project->shown)
        project_move_last(project, project->shown);
    return samplers_fill(project, error) && add_sound(project, error) &&
           hosts_add_last_frame(project, error) && targets_apply(project, error) &&
           add_showing_pass(project, error);
}
