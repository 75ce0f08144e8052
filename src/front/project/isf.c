/* ISF, versions 1 and 2: GLSL that opens with a comment of JSON.
 *
 * The header's inputs become a prelude of uniforms. The one program is compiled again for each render pass,
 * with PASSINDEX known, so each keeps only its own part. */
#include "front/project/readers.h"

#include "base/format.h"
#include "front/glsl/lexer.h"
#include "os/file.h"

#include <jansson.h>
#include <math.h>
#include <strings.h>

enum { MAX_NAMES = 1024, MAX_NAME_LENGTH = 256, SOUND_WIDTH = 512 };

typedef struct {
    const char *name;     /* NULL for a render pass that draws only the picture */
    const json_t *object; /* its entry in PASSES */
    RenderPass *pass;
    bool is_persistent;
} Target;

typedef struct {
    Project *project;
    Arena *arena;
    ShoalError *error;
    const json_t *header;
    Text prelude;
    NameList declared;
    LIST(Target) targets;
} Reader;

#define refuse(reader, ...) fail_file((reader)->error, (reader)->project->name, __VA_ARGS__)

/* JSON */

/* Blanks what hosts forgive: a comma before a closing bracket or another comma, and a line's end or a tab in
 * a string. */
static void mend(char *text)
{
    bool in_string = false;
    for (char *at = text; *at; at++) {
        if (in_string && *at == '\\' && at[1])
            at++;
        else if (*at == '"')
            in_string = !in_string;
        else if (in_string ? *at == '\n' || *at == '\t'
                           : *at == ',' && strchr("]},", at[1 + strspn(at + 1, " \t\n")]))
            *at = ' ';
    }
}

static json_t *parse_header(Project *project, const char *text, ShoalError *error)
{
    size_t length;
    const char *start = dialect_isf_header(text, &length);
    /* What comes before is blanked rather than cut, so that an error has the file's line and column. */
    char *copy = arena_string(&project->arena, text, (size_t)(start - text) + length);
    for (char *at = copy; at < copy + (start - text); at++)
        *at = *at == '\n' ? '\n' : ' ';
    mend(copy);
    json_error_t problem;
    json_t *header = json_loads(copy, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &problem);
    if (!header)
        fail_in(error, &(SourceFile){project->name, text}, problem.line > 0 ? (uint32_t)problem.line : 0,
                problem.column > 0 ? (uint32_t)problem.column : 0, "the ISF header is not valid JSON: %s",
                problem.text);
    return header;
}

/* NULL unless it is a string. */
static const char *text_of(Reader *reader, const json_t *value)
{
    return json_is_string(value)
               ? arena_string(reader->arena, json_string_value(value), json_string_length(value))
               : NULL;
}

/* Authors write numbers as booleans and as strings too. */
static double number_of(const json_t *value, double otherwise)
{
    if (json_is_number(value) || json_is_boolean(value))
        return json_is_number(value) ? json_number_value(value) : json_is_true(value);
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        return strcasecmp(text, "true") == 0;
    char *end;
    double number = format_read_double(text, &end);
    return end > text && isfinite(number) ? number : otherwise;
}

static double number_at(const json_t *object, const char *key, double otherwise)
{
    return number_of(json_object_get(object, key), otherwise);
}

/* Declarations */

/* A name is written into code, so it must be nothing more than a name. */
static bool check_name(Reader *reader, const char *name, const char *place)
{
    if (!name || !lexer_is_word(name) || strlen(name) > MAX_NAME_LENGTH)
        return name ? refuse(reader, "'%.80s' in %s is not a name that GLSL allows", name, place)
                    : refuse(reader, "an entry of %s has no \"NAME\"", place);
    return reader->declared.count < MAX_NAMES ||
           fail_file(of_kind(LIMIT, reader->error), reader->project->name,
                     "the header declares more names than the limit of %d", MAX_NAMES);
}

/* Returns false when the name has been declared before. */
static bool claim(Reader *reader, const char *name)
{
    bool is_new = !name_is_listed(&reader->declared, name);
    project_note(reader->project, &reader->declared, name);
    return is_new;
}

/* The names with underscores are VDMX's own, yet shaders use them. */
static void declare_image(Reader *reader, const char *name, const char *type)
{
    text_print(&reader->prelude,
               "uniform %s %s;\n"
               "#define _%s_imgSize IMG_SIZE(%s)\n"
               "#define _%s_imgRect vec4(0, 0, IMG_SIZE(%s))\n"
               "#define _%s_flip false\n",
               type, name, name, name, name, name, name);
}

static void declare_scalar(Reader *reader, const char *name, const char *type, double value)
{
    if (*type == 'i')
        value = trunc(fmax(-INT32_MAX, fmin(value, INT32_MAX)));
    text_print(&reader->prelude, *type == 'i' ? "uniform %s %s = %s(%.0f);\n" : "uniform %s %s = %s(%.9e);\n",
               type, name, type, value);
    list_push(reader->arena, &reader->project->parameters, (ProjectParameter){name, value});
}

static void declare_vector(Reader *reader, const char *name, size_t size, const json_t *value)
{
    text_print(&reader->prelude, "uniform vec%zu %s = vec%zu(", size, name, size);
    for (size_t i = 0; i < size; i++)
        text_print(&reader->prelude, "%.9e%s", number_of(json_array_get(value, i), number_of(value, i == 3)),
                   i + 1 < size ? ", " : ");\n");
}

static void declare_sound(Reader *reader, const char *name, const char *shader, const json_t *input)
{
    double width = fmin(number_at(input, "MAX", 0), UINT32_MAX);
    declare_image(reader, name, "sampler2D");
    project_note(reader->project, &reader->project->sounds, name);
    samplers_add(reader->project,
                 (HostSampler){name, .sound = shader, .width = width >= 1 ? (uint32_t)width : SOUND_WIDTH});
}

static bool read_input(Reader *reader, const json_t *input)
{
    const char *name = text_of(reader, json_object_get(input, "NAME"));
    const char *type = text_of(reader, json_object_get(input, "TYPE"));
    if (!check_name(reader, name, "INPUTS") || !claim(reader, name))
        return !reader->error->failed;
    type = type ? type : "";
    double low = number_at(input, "MIN", 0), high = number_at(input, "MAX", 1);
    double first = number_of(json_array_get(json_object_get(input, "VALUES"), 0), low);
    if (strcasecmp(type, "float") == 0) {
        declare_scalar(reader, name, "float", number_at(input, "DEFAULT", low / 2 + high / 2));
    } else if (strcasecmp(type, "long") == 0 || strcasecmp(type, "int") == 0) {
        declare_scalar(reader, name, "int", number_at(input, "DEFAULT", first));
    } else if (strcasecmp(type, "bool") == 0 || strcasecmp(type, "event") == 0) {
        declare_scalar(reader, name, "bool",
                       strcasecmp(type, "bool") == 0 && number_at(input, "DEFAULT", 0) != 0);
    } else if (strcasecmp(type, "point2D") == 0 || strcasecmp(type, "color") == 0) {
        declare_vector(reader, name, strcasecmp(type, "color") == 0 ? 4 : 2,
                       json_object_get(input, "DEFAULT"));
    } else if (strcasecmp(type, "image") == 0) {
        declare_image(reader, name, "sampler2D");
        project_note(reader->project, &reader->project->images, name);
    } else if (strcasecmp(type, "audio") == 0 || strcasecmp(type, "audioFFT") == 0) {
        declare_sound(reader, name, type[5] ? dialect_show_spectrum : dialect_show_waveform, input);
    } else if (strcasecmp(type, "cube") == 0) {
        declare_image(reader, name, "samplerCube");
    } else {
        return refuse(
            reader,
            "the input '%s' has the \"TYPE\" '%.80s'; the types are event, bool, long, float, point2D, "
            "color, image, audio and audioFFT",
            name, type);
    }
    return true;
}

static void move_first(NameList *list, const char *name)
{
    for (uint32_t i = list->count; i-- > 1;) {
        if (strcmp(list->items[i], name) == 0) {
            list->items[i] = list->items[i - 1];
            list->items[i - 1] = name;
        }
    }
}

/* By convention, these names make a filter or a transition. */
static void order_images(Reader *reader)
{
    NameList *images = &reader->project->images;
    move_first(images, "inputImage");
    if (!name_is_listed(images, "startImage") || !name_is_listed(images, "endImage") ||
        !name_is_listed(&reader->declared, "progress"))
        return;
    move_first(images, "endImage");
    move_first(images, "startImage");
    reader->project->progress = "progress";
}

static const json_t *array_at(Reader *reader, const char *key)
{
    const json_t *array = json_object_get(reader->header, key);
    if (array && !json_is_array(array) && !json_is_null(array))
        refuse(reader, "the header's \"%s\" must be an array", key);
    return array;
}

static bool read_inputs(Reader *reader)
{
    const json_t *inputs = array_at(reader, "INPUTS");
    for (size_t i = 0; i < json_array_size(inputs); i++)
        if (!read_input(reader, json_array_get(inputs, i)))
            return false;
    order_images(reader);
    return !reader->error->failed;
}

/* Imported images: an object by name, or in version 1 an array of objects that have names. */

typedef struct {
    const char *name;
    const json_t *path;
} Import;

typedef LIST(Import) Imports;

static bool list_import(Reader *reader, Imports *imports, const char *name, const json_t *object)
{
    const json_t *path = json_object_get(object, "PATH");
    if (!check_name(reader, name, "IMPORTED"))
        return false;
    bool is_cube = json_array_size(path) == 6;
    for (size_t i = 0; i < (is_cube ? 6 : 1); i++)
        if (!json_is_string(is_cube ? json_array_get(path, i) : path))
            return refuse(reader, "the imported image '%s' needs a \"PATH\": a file, or a cubemap's six",
                          name);
    if (claim(reader, name)) {
        declare_image(reader, name, is_cube ? "samplerCube" : "sampler2D");
        list_push(reader->arena, imports, (Import){name, path});
    }
    return true;
}

static bool list_imports(Reader *reader, Imports *imports)
{
    json_t *imported = json_object_get(reader->header, "IMPORTED"), *object;
    const char *key;
    json_object_foreach(imported, key, object)
    {
        if (!list_import(reader, imports, arena_strdup(reader->arena, key), object))
            return false;
    }
    for (size_t i = 0; i < json_array_size(imported); i++) {
        object = json_array_get(imported, i);
        if (!list_import(reader, imports, text_of(reader, json_object_get(object, "NAME")), object))
            return false;
    }
    return true;
}

static bool bind_import(Reader *reader, const Import *import)
{
    Project *project = reader->project;
    bool is_cube = json_is_array(import->path);
    Source cube = {SOURCE_PICTURE, .texture = TEXTURE_CUBE};
    ChannelInput input = {import->name, NULL, FILTER_LINEAR, WRAP_CLAMP};
    for (size_t i = 0; i < (is_cube ? 6 : 1); i++) {
        const char *path = json_string_value(is_cube ? json_array_get(import->path, i) : import->path);
        Request request = {arena_format(reader->arena, "file://%s", path),
                           path_folder(reader->arena, project->name), .kind_is_known = true,
                           .kind = TEXTURE_2D};
        const ChannelInput *bound =
            address_bind(project, project->shown, import->name, request, reader->error);
        if (!bound)
            return false;
        if (bound->source->kind != SOURCE_PICTURE && (is_cube || bound->source->kind != SOURCE_VIDEO))
            return refuse(reader, "the imported image '%s' is not a picture", path);
        input.source = bound->source;
        cube.paths[i] = bound->source->paths[0];
    }
    if (is_cube)
        input.source = project_source(project, cube);
    for (uint32_t i = 0; i < project->passes.count; i++)
        render_pass_bind(project->passes.items[i], input);
    return true;
}

/* Render passes */

/* Version 1 lists lasting buffers apart: as an array of names, or as an object that may give their sizes. */
static const json_t *old_buffer(const Reader *reader, const char *name)
{
    const json_t *buffers = json_object_get(reader->header, "PERSISTENT_BUFFERS");
    for (size_t i = 0; i < json_array_size(buffers); i++) {
        const json_t *entry = json_array_get(buffers, i);
        if (json_is_string(entry) && strcmp(json_string_value(entry), name) == 0)
            return entry;
    }
    return json_object_get(buffers, name);
}

/* What any render pass says of a buffer holds for all that draw it. */
static const json_t *buffer_setting(const Reader *reader, const Target *target, const char *key)
{
    const json_t *value = json_object_get(target->object, key);
    for (uint32_t i = 0; !value && i < reader->targets.count; i++) {
        const Target *other = &reader->targets.items[i];
        if (other->name && strcmp(other->name, target->name) == 0)
            value = json_object_get(other->object, key);
    }
    return value ? value : json_object_get(old_buffer(reader, target->name), key);
}

static bool list_targets(Reader *reader)
{
    const json_t *passes = array_at(reader, "PASSES");
    for (size_t i = 0; i == 0 || i < json_array_size(passes); i++) {
        Target target = {.object = json_array_get(passes, i)};
        target.name = text_of(reader, json_object_get(target.object, "TARGET"));
        target.name = target.name && *target.name ? target.name : NULL;
        if (target.name && !check_name(reader, target.name, "PASSES"))
            return false;
        if (target.name && claim(reader, target.name))
            declare_image(reader, target.name, "sampler2D");
        if (i == PROJECT_MAX_PASSES)
            return fail_file(of_kind(LIMIT, reader->error), reader->project->name,
                             "the project is over the limit of %d passes", PROJECT_MAX_PASSES);
        list_push(reader->arena, &reader->targets, target);
    }
    return !reader->error->failed;
}

static bool read_size(Reader *reader, const Target *target, const char *key, SizeRule *rule)
{
    const json_t *value = buffer_setting(reader, target, key);
    const char *text = json_is_number(value) ? arena_format(reader->arena, "%.17g", json_number_value(value))
                                             : text_of(reader, value);
    const char *fault = text ? isf_read_size(reader->project, text, rule) : NULL;
    return !fault || refuse(reader, "cannot read the \"%s\" of '%s', \"%.200s\", at %s%.20s%s", key,
                            target->name, text, *fault ? "'" : "its end", fault, *fault ? "'" : "");
}

static bool add_pass(Reader *reader, uint32_t index, GlslInput input)
{
    Project *project = reader->project;
    Target *target = &reader->targets.items[index];
    bool is_last = index + 1 == reader->targets.count;
    if (!target->name && !is_last)
        return true; /* nothing could see what it drew */
    input.pass = target->name ? GLSL_PASS_BUFFER : GLSL_PASS_IMAGE;
    input.prelude = arena_format(reader->arena, "int PASSINDEX = %u;\n%s", index, reader->prelude.data);
    target->pass = project_new_pass(project, target->name ? target->name : "Image", input.pass, input.text,
                                    reader->error);
    if (!target->pass)
        return false;
    target->pass->text = input;
    project->image = project->shown = target->pass;
    if (!target->name)
        return render_pass_read(target->pass, reader->error);
    target->is_persistent =
        old_buffer(reader, target->name) || number_of(buffer_setting(reader, target, "PERSISTENT"), 0) > 0;
    Source *buffer = project_target(project, target->pass);
    /* A shader that keeps its state in bytes compares them exactly. Drivers read bytes exactly at a texel's
     * centre, but shoal's own devices do so only with floats, so there such a buffer holds rounded floats. */
    bool is_float = number_of(buffer_setting(reader, target, "FLOAT"), 0) > 0;
    bool rounds = !is_float && target->is_persistent && project->options->device != SHOAL_DEVICE_GL;
    buffer->format = is_float || rounds ? TEXELS_RGBA32F : TEXELS_RGBA8;
    target->pass->text.rounds_to_bytes = rounds;
    return read_size(reader, target, "WIDTH", &buffer->width_rule) &&
           read_size(reader, target, "HEIGHT", &buffer->height_rule) &&
           render_pass_read(target->pass, reader->error);
}

/* A render pass sees a buffer as the last pass before it left it. If there is none, a lasting buffer is as
 * the frame before left it, and any other is blank. */
static void bind_buffers(Reader *reader, uint32_t index)
{
    uint32_t count = reader->targets.count;
    RenderPass *pass = reader->targets.items[index].pass;
    for (uint32_t back = 1; pass && back <= count; back++) {
        const Target *writer = &reader->targets.items[(index + count - back) % count];
        if (!writer->name || render_pass_input(pass, writer->name))
            continue;
        Source *source = writer->pass->target;
        if (back > index && !writer->is_persistent) {
            /* A TARGET may have an input's name, which until it is drawn means the input. */
            if (name_is_listed(&reader->project->images, writer->name))
                continue;
            Source blank = *source;
            blank.writer = NULL;
            blank.id = writer->name;
            source = project_source(reader->project, blank);
        }
        render_pass_bind(pass, (ChannelInput){writer->name, source, FILTER_LINEAR, WRAP_CLAMP});
    }
}

/* It lies beside the fragment shader, under the same name. */
static bool find_vertex_shader(Project *project, GlslText *vertex, ShoalError *error)
{
    static const char *const extensions[] = {".vs", ".vert"};
    const char *own = path_name(project->name), *folder = path_folder(&project->arena, project->name);
    for (size_t i = 0; i < COUNT_OF(extensions) && !vertex->name; i++) {
        const char *name = arena_format(&project->arena, "%.*s%s",
                                        (int)(strlen(own) - strlen(path_extension(own))), own, extensions[i]);
        /* Beside a shader that lies outside the confinement none is sought. Inside, a link out is an error.
         */
        const char *path = project_resolve(project, folder, name, &(ShoalError){0});
        if (strcmp(name, own) != 0 && path && file_exists(path))
            vertex->name = path;
        else if (!path && project_resolve(project, folder, ".", &(ShoalError){0}))
            return project_resolve(project, folder, name, error);
    }
    return !error->failed;
}

static bool read_project(Reader *reader, GlslInput input)
{
    Imports imports = {0};
    text_print(&reader->prelude, "\n");
    if (!read_inputs(reader) || !list_imports(reader, &imports) || !list_targets(reader) ||
        !find_vertex_shader(reader->project, &input.vertex, reader->error))
        return false;
    for (uint32_t i = 0; i < reader->targets.count; i++)
        if (!add_pass(reader, i, input))
            return false;
    for (uint32_t i = 0; i < reader->targets.count; i++)
        bind_buffers(reader, i);
    for (uint32_t i = 0; i < imports.count; i++)
        if (!bind_import(reader, &imports.items[i]))
            return false;
    return true;
}

bool isf_read(Project *project, const Dialect *dialect, const char *text, size_t length, ShoalError *error)
{
    json_t *header = parse_header(project, text, error);
    Reader reader = {project, &project->arena, error, header, .prelude = {.arena = &project->arena}};
    GlslInput input = glsl_input((GlslText){project->name, text, length}, project->options);
    input.dialect = dialect;
    bool ok = header && read_project(&reader, input);
    json_decref(header);
    return ok;
}
