/* Languages that look enough like GLSL to be tried. They are looked for only once reading has failed, so no
 * shader that works can be taken for one. */
#include "front/project/readers.h"

#include "os/file.h"

static const struct {
    const char *extensions[3], *signs[5];
    const char *name, *advice;
} formats[] = {
    {{".gdshader"},
     {"shader_type "},
     "a Godot shader",
     "only Godot compiles it, so port its fragment() to GLSL"},
    {{".fx", ".fxh"},
     {"ReShade.fxh", "ReShade::", "PostProcessVS"},
     "a ReShade effect",
     "its techniques need ReShade, so port its pixel shader to GLSL"},
    {{".slangp", ".glslp", ".cgp"},
     {"#pragma stage ", "#pragma parameter ", "defined(VERTEX)"},
     "a libretro shader",
     "its stages and uniforms need RetroArch, so port its fragment stage to GLSL"},
    {{".wgsl"},
     {"@fragment", "@vertex", "@compute"},
     "WGSL",
     "make SPIR-V of it with 'naga shader.wgsl shader.spv', and give that"},
    {{".hlsl", ".hlsli"},
     {"SV_Target", "SV_Position", "SV_DispatchThreadID", "CGPROGRAM"},
     "HLSL",
     "make SPIR-V of it with 'glslangValidator -D -V -S frag -e main shader.hlsl -o shader.spv', and give "
     "that"},
};

static void blank_comments(char *text)
{
    for (char *at = text; (at = strchr(at, '/')); at++) {
        const char *end = at[1] == '/' ? at + strcspn(at, "\n") : at[1] == '*' ? strstr(at + 2, "*/") : at;
        if (!end)
            return;
        memset(at, ' ', (size_t)(end - at));
    }
}

static size_t find_format(const char *path, const char *code)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        for (size_t j = 0; j < COUNT_OF(formats[i].signs) && formats[i].signs[j]; j++)
            if (strcasestr(code, formats[i].signs[j]))
                return i;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        for (size_t j = 0; j < COUNT_OF(formats[i].extensions) && formats[i].extensions[j]; j++)
            if (path_has_extension(path, formats[i].extensions[j]))
                return i;
    return COUNT_OF(formats);
}

void foreign_refuse(const Project *project, char *text, ShoalError *error)
{
    blank_comments(text);
    size_t format = find_format(project->name, text);
    if (format == COUNT_OF(formats))
        return;
    *error = (ShoalError){0};
    fail_file(of_kind(UNSUPPORTED, error), project->name, "this is %s, which shoal does not read: %s",
              formats[format].name, formats[format].advice);
}
