/* Shadertoy's JSON, as its API gives it and as the browser exports it.
 *
 * The file is a stranger's: its code may include nothing, and its paths are only ever looked up inside the
 * media folder. Passes are connected by their ids, since their names are unreliable. */
#include "front/project/readers.h"

#include "base/encoding.h"
#include "base/prefix.h"
#include "os/file.h"

#include <jansson.h>
#include <stdlib.h>

enum { BUFFER_COUNT = 4, CHANNEL_COUNT = 4 };

static const struct {
    const char *api_id, *browser_id, *icon;
} buffers[BUFFER_COUNT] = {{"257", "4dXGR8", "buffer00.png"},
                           {"258", "XsXGR8", "buffer01.png"},
                           {"259", "4sXGR8", "buffer02.png"},
                           {"260", "XdfGR8", "buffer03.png"}};

typedef struct {
    RenderPass *pass;
    const json_t *object;
    const char *output; /* the id by which inputs name it */
} Entry;

typedef struct {
    Project *project;
    ShoalError *error;
    LIST(Entry) entries;
    RenderPass *cube;
} Reader;

/* Ids are numbers or strings, and booleans are usually strings, so all are read as text; "" if absent. */
static const char *field(Reader *reader, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    Arena *arena = &reader->project->arena;
    if (json_is_string(value))
        return arena_string(arena, json_string_value(value), json_string_length(value));
    if (json_is_number(value))
        return arena_format(arena, "%.15g", json_number_value(value));
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    return "";
}

static const char *either_field(Reader *reader, const json_t *object, const char *api, const char *browser)
{
    return field(reader, object, json_object_get(object, api) ? api : browser);
}

static bool is(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* 0 to 3 for Buffer A to D; otherwise -1. */
static int buffer_letter(const char *id, const char *path)
{
    for (int i = 0; i < BUFFER_COUNT; i++)
        if (is(id, buffers[i].api_id) || is(id, buffers[i].browser_id))
            return i;
    for (int i = 0; i < BUFFER_COUNT; i++)
        if (is(path_name(path), buffers[i].icon))
            return i;
    return -1;
}

static RenderPass *find_buffer(const Reader *reader, const char *id)
{
    int letter = buffer_letter(id, "");
    for (uint32_t i = reader->entries.count; i-- > 0;) {
        const Entry *entry = &reader->entries.items[i];
        if (entry->pass->kind == GLSL_PASS_BUFFER &&
            (letter < 0 ? is(entry->output, id) : buffer_letter(entry->output, "") == letter))
            return entry->pass;
    }
    return NULL;
}

/* Inputs. */

static Source *buffer_source(Reader *reader, RenderPass *writer, TextureKind kind)
{
    if (writer)
        return writer->target;
    uint32_t size = kind == TEXTURE_CUBE ? PROJECT_CUBE_SIZE : 0;
    return project_source(reader->project, (Source){.kind = SOURCE_BUFFER,
                                                    .texture = kind,
                                                    .format = TEXELS_RGBA8,
                                                    .width = size,
                                                    .height = size,
                                                    .scale = 1});
}

static Source *read_source(Reader *reader, const json_t *input, const char *kind)
{
    static const struct {
        const char *name;
        SourceKind kind;
        TextureKind texture;
        bool flips;
    } media[] = {
        {"texture", SOURCE_PICTURE, TEXTURE_2D, true},    {"cubemap", SOURCE_PICTURE, TEXTURE_CUBE, true},
        {"volume", SOURCE_PICTURE, TEXTURE_3D, false},    {"video", SOURCE_VIDEO, TEXTURE_2D, true},
        {"webcam", SOURCE_WEBCAM, TEXTURE_2D, true},      {"music", SOURCE_AUDIO, TEXTURE_2D, false},
        {"musicstream", SOURCE_AUDIO, TEXTURE_2D, false}, {"mic", SOURCE_MICROPHONE, TEXTURE_2D, false},
        {"keyboard", SOURCE_KEYBOARD, TEXTURE_2D, false}};
    const char *id = field(reader, input, "id"), *path = either_field(reader, input, "src", "filepath");
    if (is(kind, "buffer")) {
        RenderPass *writer = find_buffer(reader, id);
        int letter = buffer_letter(id, path);
        if (!writer && letter >= 0)
            writer = find_buffer(reader, buffers[letter].api_id);
        return buffer_source(reader, writer, TEXTURE_2D);
    }
    if (is(kind, "cubemap") && (is(id, "41") || is(id, "4dX3Rr") || is(path_name(path), "cubemap00.png")))
        return buffer_source(reader, reader->cube, TEXTURE_CUBE);
    for (size_t i = 0; i < COUNT_OF(media); i++) {
        if (!is(kind, media[i].name))
            continue;
        bool flip = media[i].flips && is(field(reader, json_object_get(input, "sampler"), "vflip"), "true");
        Source source = {.kind = media[i].kind, .texture = media[i].texture, .flip = flip};
        stock_media_resolve(reader->project, &source, id, path);
        return project_source(reader->project, source);
    }
    return NULL;
}

static void read_sampler(Reader *reader, const json_t *sampler, ChannelInput *input)
{
    const char *filter = field(reader, sampler, "filter");
    input->filter = is(filter, "linear") ? FILTER_LINEAR : FILTER_NEAREST;
    if (is(filter, "mipmap"))
        input->filter = FILTER_MIPMAP;
    input->wrap = is(field(reader, sampler, "wrap"), "clamp") ? WRAP_CLAMP : WRAP_REPEAT;

    SourceKind kind = input->source->kind;
    bool is_audio = kind == SOURCE_AUDIO || kind == SOURCE_MICROPHONE;
    if (is_audio || kind == SOURCE_KEYBOARD)
        input->wrap = WRAP_CLAMP;
    if (is_audio && input->filter == FILTER_MIPMAP)
        input->filter = FILTER_LINEAR;
    if (kind == SOURCE_KEYBOARD)
        input->filter = FILTER_NEAREST;
}

/* The site keeps a buffer's wrap mode on its texture, so the reader loaded last decides for all. */
static void share_wrap(Project *project, const ChannelInput *last)
{
    for (uint32_t i = 0; i < project->passes.count; i++) {
        RenderPass *pass = project->passes.items[i];
        for (uint32_t j = 0; j < pass->inputs.count; j++)
            if (pass->inputs.items[j].source == last->source)
                pass->inputs.items[j].wrap = last->wrap;
    }
}

static bool read_inputs(Reader *reader, const Entry *entry)
{
    const json_t *inputs = json_object_get(entry->object, "inputs");
    const char *place = entry->pass->text.text.name;
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const json_t *object = json_array_get(inputs, i);
        const char *channel = field(reader, object, "channel");
        const char *kind = either_field(reader, object, "ctype", "type");
        if (channel[0] < '0' || channel[0] >= '0' + CHANNEL_COUNT || channel[1])
            return fail_file(reader->error, place, "input %zu needs a \"channel\" from 0 to 3", i + 1);
        ChannelInput input = {.sampler = render_pass_channel(entry->pass, channel[0] - '0'),
                              .source = read_source(reader, object, kind)};
        if (!input.source)
            return fail_file(reader->error, place, "%s has an unknown kind of input, '%s'", input.sampler,
                             kind);
        read_sampler(reader, json_object_get(object, "sampler"), &input);
        render_pass_bind(entry->pass, input);
        if (input.source->kind == SOURCE_BUFFER)
            share_wrap(reader->project, &input);
    }
    return true;
}

/* Passes. */

static GlslText read_code(Reader *reader, const json_t *object, const char *name)
{
    return (GlslText){arena_format(&reader->project->arena, "%s (%s)", reader->project->name, name),
                      field(reader, object, "code"), json_string_length(json_object_get(object, "code"))};
}

/* A buffer that names no output is taken to be the first letter still free. */
static const char *buffer_name(Reader *reader, const char **output)
{
    for (int i = 0; i < BUFFER_COUNT && !**output; i++)
        if (!find_buffer(reader, buffers[i].api_id))
            *output = buffers[i].api_id;
    int letter = buffer_letter(*output, "");
    Arena *arena = &reader->project->arena;
    return letter < 0 ? arena_format(arena, "Buffer %s", *output)
                      : arena_format(arena, "Buffer %c", 'A' + letter);
}

static bool add_pass(Reader *reader, const json_t *object, const char *name, RenderPassKind kind,
                     GlslText common)
{
    Project *project = reader->project;
    const char *output = field(reader, json_array_get(json_object_get(object, "outputs"), 0), "id");
    if (kind == GLSL_PASS_BUFFER)
        name = buffer_name(reader, &output);
    RenderPass *pass = project_new_pass(project, name, kind, read_code(reader, object, name), reader->error);
    if (!pass)
        return false;
    pass->text.common = common;
    pass->text.untrusted = true;
    if (kind == GLSL_PASS_IMAGE)
        project->image = project->shown = pass;
    else if (kind == GLSL_PASS_SOUND)
        project->sound = pass;
    else
        project_target(project, pass);
    if (kind == GLSL_PASS_CUBEMAP)
        reader->cube = pass;
    list_push(&project->arena, &reader->entries, (Entry){pass, object, output});
    return true;
}

/* In the order that they run. */
static const struct {
    const char *type, *name;
    RenderPassKind kind;
} pass_types[] = {{"buffer", NULL, GLSL_PASS_BUFFER},
                  {"cubemap", "Cube A", GLSL_PASS_CUBEMAP},
                  {"image", "Image", GLSL_PASS_IMAGE},
                  {"sound", "Sound", GLSL_PASS_SOUND}};

static bool check_pass(Reader *reader, const json_t *object, size_t index)
{
    const char *type = field(reader, object, "type"), *file = reader->project->name;
    bool known = is(type, "common");
    for (size_t i = 0; i < COUNT_OF(pass_types); i++)
        known |= is(type, pass_types[i].type);
    if (!known)
        return fail_file(reader->error, file, "pass %zu has an unknown \"type\", '%s'", index + 1, type);
    if (!json_is_string(json_object_get(object, "code")))
        return fail_file(reader->error, file, "pass %zu has no \"code\"", index + 1);
    return true;
}

static bool read_passes(Reader *reader, const json_t *passes)
{
    size_t count = json_array_size(passes);
    GlslText common = {0};
    for (size_t i = 0; i < count; i++) {
        if (!check_pass(reader, json_array_get(passes, i), i))
            return false;
        if (is(field(reader, json_array_get(passes, i), "type"), "common"))
            common = read_code(reader, json_array_get(passes, i), "Common");
    }
    for (size_t type = 0; type < COUNT_OF(pass_types); type++)
        for (size_t i = 0; i < count; i++)
            if (is(field(reader, json_array_get(passes, i), "type"), pass_types[type].type) &&
                !add_pass(reader, json_array_get(passes, i), pass_types[type].name, pass_types[type].kind,
                          common))
                return false;
    if (!reader->project->image && !reader->project->sound)
        return fail_file(reader->error, reader->project->name, "the project has no Image pass");
    for (size_t i = 0; i < count; i++)
        for (uint32_t j = 0; j < reader->entries.count; j++)
            if (reader->entries.items[j].object == json_array_get(passes, i) &&
                !read_inputs(reader, &reader->entries.items[j]))
                return false;
    return true;
}

static const json_t *find_shader(Project *project, const json_t *root)
{
    if (json_object_get(root, "shaders"))
        root = json_object_get(root, "shaders");
    if (json_array_size(root) > 1)
        project_note(project, &project->warnings,
                     arena_format(&project->arena, "%s holds %zu shaders; running the first", project->name,
                                  json_array_size(root)));
    if (json_is_array(root))
        root = json_array_get(root, 0);
    return json_object_get(root, "Shader") ? json_object_get(root, "Shader") : root;
}

/* Whether the text opens with the escape of a UTF-16 surrogate whose second digit is one of these. */
static bool is_surrogate(const char *text, const char *digits)
{
    return text[0] == '\\' && text[1] == 'u' && (text[2] == 'd' || text[2] == 'D') && text[3] &&
           strchr(digits, text[3]) && text[4] && text[5];
}

/* Browsers write half an emoji as an escape, which jansson refuses. It becomes U+FFFD. */
static void mend_surrogates(char *text)
{
    static const char high[] = "89abAB", low[] = "cdefCDEF";
    for (char *at = text; (at = strchr(at, '\\')) && at[1]; at += 2) {
        if (is_surrogate(at, high) && is_surrogate(at + 6, low))
            at += 6;
        else if (is_surrogate(at, high) || is_surrogate(at, low))
            at[2] = at[3] = at[4] = 'f', at[5] = 'd';
    }
}

/* In Shift-JIS, Big5 and GBK a character's second byte can be a backslash. Before \n it spoils that escape
 * and leaves valid JSON, in which a comment runs on over the next line. */
static bool hides_line_end(const char *text)
{
    for (const char *at = text + 1; (at = strstr(at, "\\\\")); at++)
        if (at[-1] & 0x80 && (at[2] == 'n' || (at[2] == 'r' && !starts_with(at + 3, "\\n"))))
            return true;
    return false;
}

bool shadertoy_read(Project *project, char *text, size_t length, ShoalError *error)
{
    bool has_lost_bytes = strstr(text, ENCODING_LOST);
    if (has_lost_bytes && hides_line_end(text))
        return fail_file(error, project->name, "a line's end cannot be told, as " ENCODING_ADVICE);
    mend_surrogates(text);
    json_error_t problem;
    json_t *root = json_loadb(text, length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &problem);
    if (!root)
        return fail_in(error, &(SourceFile){project->name, text},
                       problem.line > 0 ? (uint32_t)problem.line : 0,
                       problem.column > 0 ? (uint32_t)problem.column : 0, "not valid JSON: %s%s",
                       problem.text, has_lost_bytes ? "; " ENCODING_ADVICE : "");
    Reader reader = {.project = project, .error = error};
    const json_t *passes = json_object_get(find_shader(project, root), "renderpass");
    bool ok = false;
    if (json_is_array(passes))
        ok = read_passes(&reader, passes);
    else if (json_object_get(root, "Error"))
        fail_file(error, project->name, "this is Shadertoy's reply '%s', not a shader",
                  field(&reader, root, "Error"));
    else
        fail_file(error, project->name, "not a Shadertoy project: it has no \"renderpass\" array");
    json_decref(root);
    return ok;
}

static void replace_code(json_t *value, const char *old, size_t size, const Text *code)
{
    json_t *own = json_object_get(value, "code"), *member;
    if (json_is_string(own) && json_string_length(own) == size &&
        memcmp(json_string_value(own), old, size) == 0)
        json_string_setn_nocheck(own, code->data, code->length);
    for (size_t i = 0; i < json_array_size(value); i++)
        replace_code(json_array_get(value, i), old, size, code);
    const char *key;
    json_object_foreach(value, key, member) replace_code(member, old, size, code);
}

bool shadertoy_replace_code(Text *file, const char *old, size_t size, Text code, ShoalError *error)
{
    size_t length;
    char *text = encoding_to_utf8(file->arena, file->data, file->length, &length);
    mend_surrogates(text);
    json_t *root = json_loadb(text, length, JSON_ALLOW_NUL, NULL);
    replace_code(root, old, size, &code);
    char *written = root ? json_dumps(root, JSON_INDENT(2)) : NULL;
    json_decref(root);
    if (!written)
        return fail(error, "the project could not be written as JSON");
    *file = (Text){.arena = file->arena};
    text_print(file, "%s\n", written);
    free(written);
    return true;
}
