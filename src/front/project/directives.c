/* Projects written by hand: GLSL files whose directives say what their channels read, in the spellings
 * of VS Code's Shader Toy and of shady. A pass runs after those that it reads; in a cycle, the one that
 * is reached first runs last. */
#include "front/project/readers.h"

#include "os/file.h"

#include <strings.h>
#include <sys/stat.h>

typedef enum { SET_FILTER, SET_WRAP, SET_KIND, SET_FLIP, SET_NOTHING, SETTING_COUNT } Setting;

/* One filter serves both directions, so MagFilter counts only where there is no MinFilter. */
static const struct {
    const char *key, *value;
    Setting setting;
    int choice;
} options[] = {
    {"MagFilter", "Nearest", SET_FILTER, FILTER_NEAREST},
    {"MagFilter", "Linear", SET_NOTHING, 0},
    {"MinFilter", "Nearest", SET_FILTER, FILTER_NEAREST},
    {"MinFilter", "Linear", SET_FILTER, FILTER_LINEAR},
    {"MinFilter", "Mipmap", SET_FILTER, FILTER_MIPMAP},
    {"MinFilter", "NearestMipMapNearest", SET_FILTER, FILTER_MIPMAP},
    {"MinFilter", "NearestMipMapLinear", SET_FILTER, FILTER_MIPMAP},
    {"MinFilter", "LinearMipMapNearest", SET_FILTER, FILTER_MIPMAP},
    {"MinFilter", "LinearMipMapLinear", SET_FILTER, FILTER_MIPMAP},
    {"WrapMode", "Repeat", SET_WRAP, WRAP_REPEAT},
    {"WrapMode", "Clamp", SET_WRAP, WRAP_CLAMP},
    {"WrapMode", "Mirror", SET_WRAP, WRAP_MIRROR},
    {"Type", "Texture2D", SET_KIND, TEXTURE_2D},
    {"Type", "CubeMap", SET_KIND, TEXTURE_CUBE},
    {"VFlip", "true", SET_FLIP, SHOAL_FLIP},
    {"VFlip", "false", SET_FLIP, SHOAL_NO_FLIP},
};

static bool names_option(const GlslDirective *directive, size_t option)
{
    return directive->kind == GLSL_DIRECTIVE_OPTION && strcasecmp(directive->key, options[option].key) == 0 &&
           strcasecmp(directive->value, options[option].value) == 0;
}

static bool check_option(RenderPass *pass, const GlslDirective *directive, ShoalError *error)
{
    Text values = {.arena = &pass->arena};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (names_option(directive, i))
            return true;
        if (strcasecmp(directive->key, options[i].key) == 0)
            text_print(&values, "%s%s", values.length ? ", " : "", options[i].value);
    }
    if (values.length)
        return fail(error, "%s cannot be '%s'; it takes: %s", directive->key, directive->value, values.data);
    return fail(error, "a channel has no option '%s'; it has MinFilter, MagFilter, WrapMode, Type and VFlip",
                directive->key);
}

/* -1 where the shader has made no choice. */
static void read_settings(const RenderPass *pass, const char *sampler, int settings[SETTING_COUNT])
{
    for (int i = 0; i < SETTING_COUNT; i++)
        settings[i] = -1;
    for (size_t option = 0; option < COUNT_OF(options); option++) {
        for (uint32_t i = 0; i < pass->glsl.directives.count; i++) {
            const GlslDirective *directive = &pass->glsl.directives.items[i];
            if (names_option(directive, option) && strcmp(directive->name, sampler) == 0)
                settings[options[option].setting] = options[option].choice;
        }
    }
}

static bool bind_directive(Project *project, RenderPass *pass, const GlslDirective *directive,
                           const char *address, ShoalError *error)
{
    int settings[SETTING_COUNT];
    read_settings(pass, directive->name, settings);
    const SourceMap *map = &pass->glsl.source;
    const char *file = map->files.items[source_place(map, directive->place).file].name;
    Request request = {.address = address,
                       .folder = path_folder(&project->arena, file),
                       .kind_is_known = true,
                       .kind = settings[SET_KIND] == TEXTURE_CUBE || strstr(address, "{}") ? TEXTURE_CUBE
                                                                                           : TEXTURE_2D,
                       .flip = settings[SET_FLIP] < 0 ? SHOAL_FLIP_DEFAULT : (ShoalFlip)settings[SET_FLIP]};
    ChannelInput *input = address_bind(project, pass, directive->name, request, error);
    if (input && settings[SET_FILTER] >= 0)
        input->filter = (TextureFilter)settings[SET_FILTER];
    if (input && settings[SET_WRAP] >= 0)
        input->wrap = (TextureWrap)settings[SET_WRAP];
    return input;
}

/* "buffer:blur.glsl;256x256" */
static bool map_buffer(Project *project, RenderPass *pass, const GlslDirective *directive, ShoalError *error)
{
    const char *value = directive->value;
    size_t length = strcspn(value, ";");
    if (!bind_directive(project, pass, directive, arena_string(&project->arena, value, length), error))
        return false;
    Source *source = render_pass_input(pass, directive->name)->source;
    if (source->kind != SOURCE_BUFFER)
        return fail(error, "a buffer is drawn by a shader, and '%s' is not one", value);
    return !value[length] || hosts_read_size(value + length + 1, source) ||
           fail(error, "a buffer's size is written as WIDTHxHEIGHT, not '%s'", value + length + 1);
}

static bool map(Project *project, RenderPass *pass, const GlslDirective *directive, ShoalError *error)
{
    static const char *const builtins[][2] = {{"Back Buffer", "self"},
                                              {"RGBA Noise Small", "stock:rgba-noise-small"},
                                              {"RGBA Noise Medium", "stock:rgba-noise-medium"}};
    const char *loader = directive->key;
    if (strcmp(loader, "image") == 0 || strcmp(loader, "video") == 0 || strcmp(loader, "audio") == 0)
        return bind_directive(project, pass, directive, directive->value, error);
    if (strcmp(loader, "buffer") == 0)
        return map_buffer(project, pass, directive, error);
    if (strcmp(loader, "builtin") != 0)
        return fail(error, "there is no loader '%s'; there are image, video, audio, buffer and builtin",
                    loader);
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (strcasecmp(directive->value, builtins[i][0]) == 0)
            return bind_directive(project, pass, directive, builtins[i][1], error);
    return fail(error, "there is no builtin '%s'; there are %s, %s and %s", directive->value, builtins[0][0],
                builtins[1][0], builtins[2][0]);
}

static bool obey(Project *project, RenderPass *pass, const GlslDirective *directive, ShoalError *error)
{
    switch (directive->kind) {
    case GLSL_DIRECTIVE_CHANNEL: return bind_directive(project, pass, directive, directive->value, error);
    case GLSL_DIRECTIVE_OPTION: return check_option(pass, directive, error);
    case GLSL_DIRECTIVE_KEYBOARD: return bind_directive(project, pass, directive, "stock:keyboard", error);
    case GLSL_DIRECTIVE_MAP: return map(project, pass, directive, error);
    }
    return true;
}

/* An error with no line of its own, such as a missing file, is shown at the directive. */
static void blame(const RenderPass *pass, const GlslDirective *directive, ShoalError *error)
{
    if (error->line)
        return;
    ShoalError cause = *error;
    error->failed = false; /* its kind stays */
    fail_at(error, &pass->glsl.source, directive->place, "%s%s%s", cause.file, *cause.file ? ": " : "",
            cause.message);
}

static RenderPass *find_by_file(const Project *project, const char *path)
{
    struct stat wanted, other;
    for (uint32_t i = 0; i < project->passes.count; i++) {
        RenderPass *pass = project->passes.items[i];
        if (stat(path, &wanted) == 0 && stat(pass->text.text.name, &other) == 0 &&
            wanted.st_dev == other.st_dev && wanted.st_ino == other.st_ino)
            return pass;
    }
    return NULL;
}

RenderPass *directives_read_pass(Project *project, GlslText text, ShoalError *error)
{
    RenderPass *pass = find_by_file(project, text.name);
    if (pass)
        return pass;
    pass = project_new_pass(project, path_name(text.name), GLSL_PASS_AUTO, text, error);
    if (!pass || !render_pass_read(pass, error))
        return NULL;
    pass->kind = pass->glsl.pass;
    for (uint32_t i = 0; i < pass->glsl.directives.count; i++) {
        if (!obey(project, pass, &pass->glsl.directives.items[i], error)) {
            blame(pass, &pass->glsl.directives.items[i], error);
            return NULL;
        }
    }
    project_move_last(project, pass);
    return pass;
}
