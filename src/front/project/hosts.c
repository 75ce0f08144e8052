/* What two hosts give a plain shader without a directive: glslViewer compiles the one file again for each
 * buffer, under a macro, and GLSL Sandbox offers the previous frame. */
#include "front/project/readers.h"

#include "base/format.h"

#include <ctype.h>
#include <stdlib.h>

enum { VIEWER_BUFFERS = 16 }; /* of each kind */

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

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* Searches the raw text, since a pass's code is in the branches that preprocessing dropped. Returns what
 * follows the word. */
static const char *find_word(const SourceMap *map, const char *word)
{
    for (uint32_t i = 0; i < map->files.count; i++) {
        const char *text = map->files.items[i].text;
        for (const char *at = text; at && (at = strstr(at, word)); at++)
            if ((at == text || !is_word_character(at[-1])) && !is_word_character(at[strlen(word)]))
                return at + strlen(word);
    }
    return NULL;
}

static bool add_viewer_buffer(Project *project, const char *macro, const char *sampler, ShoalError *error)
{
    RenderPass *shown = project->shown;
    const char *after = find_word(&shown->glsl.source, sampler);
    if (!after || !find_word(&shown->glsl.source, macro))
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
    if (strncmp(after, "//", 2) == 0)
        hosts_read_size(after + 2 + strspn(after + 2, " \t"), target);
    render_pass_bind(shown, (ChannelInput){sampler, target, FILTER_LINEAR, WRAP_REPEAT});
    return render_pass_read(pass, error);
}

bool hosts_add_viewer_buffers(Project *project, ShoalError *error)
{
    static const char *const kinds[][2] = {{"BUFFER_", "u_buffer"}, {"DOUBLE_BUFFER_", "u_doubleBuffer"}};
    if (!render_pass_is_plain(project->shown))
        return true;
    uint32_t first = project->passes.count;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        for (int n = 0; n < VIEWER_BUFFERS; n++)
            if (!add_viewer_buffer(project, arena_format(&project->arena, "%s%d", kinds[kind][0], n),
                                   arena_format(&project->arena, "%s%d", kinds[kind][1], n), error))
                return false;
    for (uint32_t i = first; i < project->passes.count; i++)
        for (uint32_t j = 0; j < project->shown->inputs.count; j++)
            render_pass_bind(project->passes.items[i], project->shown->inputs.items[j]);
    return true;
}

static bool declares(const Module *module, const char *name)
{
    for (uint32_t i = 0; i < module->uniforms.count; i++)
        if (strcmp(module->uniforms.items[i].name, name) == 0)
            return true;
    return false;
}

bool hosts_add_backbuffer(Project *project, ShoalError *error)
{
    RenderPass *pass = project->shown;
    if (!pass || !render_pass_is_plain(pass) ||
        (!pass->is_spirv && render_pass_first_mention(pass, "sampler2D") == UINT32_MAX))
        return true;
    if (!render_pass_import(pass, error))
        return false;
    /* The Sandbox leaves the frame on texture unit 0, where a sampler of any name finds it. */
    bool is_sandbox = declares(pass->module, "resolution") || declares(pass->module, "surfaceSize");
    for (uint32_t i = 0; i < pass->module->samplers.count; i++) {
        const Sampler *sampler = &pass->module->samplers.items[i];
        bool is_named = strcmp(sampler->name, "backbuffer") == 0;
        if (!sampler->is_used || sampler->kind != TEXTURE_2D || render_pass_input(pass, sampler->name) ||
            !(is_named || (is_sandbox && channels_number(sampler->name) < 0)))
            continue;
        if (!pass->target)
            project_target(project, pass)->format = TEXELS_RGBA8;
        render_pass_bind(pass, (ChannelInput){sampler->name, pass->target, FILTER_NEAREST, WRAP_CLAMP});
    }
    return true;
}
