/* The render passes that the table of dialects gives a shader without a directive. A host such as glslViewer
 * compiles the one file again for each buffer, under a macro, and one such as GLSL Sandbox offers the
 * previous frame. */
#include "front/project/readers.h"

#include "base/format.h"
#include "base/prefix.h"

#include <stdlib.h>

enum { MAX_MACRO_BUFFERS = 16 }; /* of each kind */

bool hosts_read_size(const char *text, Source *buffer)
{
    char *end;
    unsigned long width = strtoul(text, &end, 10), height = 0;
    double scale = *end == '.' ? format_read_double(text, &end) : (double)width;
    if (*end == 'x' && scale == (double)width)
        height = strtoul(end + 1, &end, 10);
    end += strspn(end, " \t");
    if ((*end && *end != '\n') || scale <= 0 || scale > UINT32_MAX || width > UINT32_MAX ||
        height > UINT32_MAX)
        return false;
    buffer->width = height ? (uint32_t)width : 0;
    buffer->height = (uint32_t)height;
    buffer->scale = scale;
    return true;
}

static bool add_macro_buffer(Project *project, const char *macro, const char *sampler, ShoalError *error)
{
    RenderPass *shown = project->shown;
    const char *after = glsl_after_word(&shown->glsl, sampler, ';');
    if (!after || !glsl_after_word(&shown->glsl, macro, '\n'))
        return true;
    RenderPass *pass = project_new_pass(project, sampler, GLSL_PASS_BUFFER, shown->text.text, error);
    if (!pass)
        return false;
    const char **defines = arena_array(&project->arena, const char *, pass->text.define_count + 1);
    for (size_t i = 0; i < pass->text.define_count; i++)
        defines[i] = pass->text.defines[i];
    defines[pass->text.define_count++] = macro;
    pass->text.defines = defines;

    Source *target = project_target(project, pass);
    after += strspn(after, "; \t");
    if (starts_with(after, "//"))
        hosts_read_size(after + 2 + strspn(after + 2, " \t"), target);
    render_pass_bind(shown, (ChannelInput){sampler, target, FILTER_LINEAR, WRAP_REPEAT});
    return render_pass_read(pass, error);
}

bool hosts_add_macro_buffers(Project *project, ShoalError *error)
{
    if (!render_pass_is_plain(project->shown))
        return true;
    uint32_t first = project->passes.count;
    for (const Dialect *row = NULL; (row = dialect_next(project->shown->glsl.dialect, row));)
        for (const MacroBuffer *kind = row->buffers; kind->macro; kind++)
            for (int n = 0; n < MAX_MACRO_BUFFERS; n++)
                if (!add_macro_buffer(project, arena_format(&project->arena, "%s%d", kind->macro, n),
                                      arena_format(&project->arena, "%s%d", kind->sampler, n), error))
                    return false;
    for (uint32_t i = first; i < project->passes.count; i++)
        for (uint32_t j = 0; j < project->shown->inputs.count; j++)
            render_pass_bind(project->passes.items[i], project->shown->inputs.items[j]);
    return true;
}

bool hosts_names_last_frame(const RenderPass *pass, const char *sampler)
{
    for (const Dialect *row = NULL; (row = dialect_next(pass->glsl.dialect, row));)
        if (row->last_frame && strcmp(sampler, row->last_frame) == 0)
            return true;
    return false;
}

/* The host leaves the frame on texture unit 0, where in a shader written for it a sampler of any name finds
 * it. */
static bool reads_last_frame(const RenderPass *pass, const char *sampler)
{
    for (const Dialect *row = NULL; (row = dialect_next(pass->glsl.dialect, row));) {
        for (size_t i = 0; row->last_frame && i < COUNT_OF(row->signs) && row->signs[i]; i++)
            for (uint32_t j = 0; j < pass->module->uniforms.count; j++)
                if (strcmp(pass->module->uniforms.items[j].name, row->signs[i]) == 0 &&
                    dialect_channel_number(sampler) < 0)
                    return true;
    }
    return hosts_names_last_frame(pass, sampler);
}

bool hosts_add_last_frame(Project *project, ShoalError *error)
{
    RenderPass *pass = project->shown;
    if (!pass || !render_pass_is_plain(pass) ||
        (!pass->is_spirv && render_pass_first_mention(pass, "sampler2D") == UINT32_MAX))
        return true;
    if (!render_pass_import(pass, error))
        return false;
    for (uint32_t i = 0; i < pass->module->samplers.count; i++) {
        const Sampler *sampler = &pass->module->samplers.items[i];
        if (!sampler->is_used || sampler->kind != TEXTURE_2D || render_pass_input(pass, sampler->name) ||
            !reads_last_frame(pass, sampler->name))
            continue;
        if (!pass->target)
            project_target(project, pass)->format = TEXELS_RGBA8;
        render_pass_bind(pass, (ChannelInput){sampler->name, pass->target, FILTER_NEAREST, WRAP_CLAMP});
    }
    return true;
}
