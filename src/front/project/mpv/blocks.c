/* Reads the blocks of a user shader. mpv logs a malformed one and plays on without it; here it is an error.
 */
#include "front/project/mpv/blocks.h"

#include "base/format.h"
#include "base/prefix.h"
#include "front/glsl/lexer.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MAX_GROUP_SIDE = 16384 };

typedef LIST(const char *) Words;

/* A line such as `//!BIND HOOKED`. */
typedef struct {
    uint32_t line;
    const char *name;
    Words words;
} Header;

typedef struct {
    Arena *arena;
    HookFile *file;
    ShoalError *error;
    const char *at; /* the start of a line */
    uint32_t line;

    /* The block in hand. */
    LIST(Header) headers;
    const char *body;
    uint32_t body_line;
} Reader;

#define refuse(reader, line, ...) fail_in((reader)->error, &(reader)->file->source, line, 0, __VA_ARGS__)

/* Lines */

static Words split(Arena *arena, const char *text)
{
    Words words = {0};
    while (*(text += strspn(text, " \t\n"))) {
        size_t length = strcspn(text, " \t\n");
        list_push(arena, &words, arena_string(arena, text, length));
        text += length;
    }
    return words;
}

/* What follows the mark of a header, or NULL on any other line. */
static const char *after_mark(const char *line)
{
    line += strspn(line, " \t");
    return after_prefix(line, "//!");
}

static void next_line(Reader *reader)
{
    reader->at += strcspn(reader->at, "\n");
    reader->at += *reader->at != '\0';
    reader->line++;
}

static void read_body(Reader *reader)
{
    const char *start = reader->at;
    reader->body_line = reader->line;
    while (*reader->at && !after_mark(reader->at))
        next_line(reader);
    reader->body = arena_string(reader->arena, start, (size_t)(reader->at - start));
}

static void read_block(Reader *reader)
{
    Arena *arena = reader->arena;
    reader->headers.count = 0;
    for (const char *text; (text = after_mark(reader->at)); next_line(reader)) {
        size_t name = strcspn(text, " \t\n");
        const char *rest = arena_string(arena, text + name, strcspn(text + name, "\n"));
        Header header = {reader->line, arena_string(arena, text, name), split(arena, rest)};
        list_push(arena, &reader->headers, header);
    }
    read_body(reader);
}

/* What headers hold */

static bool is(const Header *header, const char *name)
{
    return strcmp(header->name, name) == 0;
}

static bool read_name(Reader *reader, const Header *header, const char **name)
{
    *name = header->words.count == 1 ? header->words.items[0] : "";
    return lexer_is_word(*name) || refuse(reader, header->line, "%s takes one name", header->name);
}

static bool read_number(const char *word, double *number)
{
    char *end;
    *number = format_read_double(word, &end);
    return end > word && !*end && isfinite(*number);
}

/* Returns whether every word is a whole number within the range. */
static bool read_counts(const Header *header, uint32_t lowest, uint32_t highest, uint32_t *counts)
{
    for (uint32_t i = 0; i < header->words.count; i++) {
        double number;
        if (!read_number(header->words.items[i], &number) || number != floor(number) || number < lowest ||
            number > highest)
            return false;
        counts[i] = (uint32_t)number;
    }
    return true;
}

/* The place of the header's one word among the choices, which end with NULL; or -1. */
static int read_choice(const Header *header, const char *const *choices)
{
    for (int i = 0; choices[i] && header->words.count == 1; i++)
        if (strcmp(header->words.items[0], choices[i]) == 0)
            return i;
    return -1;
}

static bool refuse_header(Reader *reader, const Header *header, const char *block, const char *known)
{
    if (!is(header, "BUFFER") && !is(header, "STORAGE"))
        return refuse(reader, header->line, "'//!%s' is not known in %s, which takes %s", header->name, block,
                      known);
    of_kind(UNSUPPORTED, reader->error);
    return refuse(reader, header->line, "libplacebo's //!%s is not supported", header->name);
}

/* Hooks */

static bool read_mention(Reader *reader, const Header *header, Mentions *mentions)
{
    Mention mention = {.line = header->line};
    if (mentions->count == HOOK_MAX_NAMES)
        return refuse(reader, header->line, "this is over mpv's limit of %d %s lines in a block",
                      HOOK_MAX_NAMES, header->name);
    if (!read_name(reader, header, &mention.name))
        return false;
    list_push(reader->arena, mentions, mention);
    return true;
}

static bool read_expression(Reader *reader, const Header *header, Expression *expression)
{
    expression->line = header->line;
    const char *fault = expression_parse(reader->arena, header->words.items, header->words.count, expression);
    return !fault || refuse(reader, header->line, "%s", fault);
}

static bool read_offset(Reader *reader, const Header *header, Hook *hook)
{
    double x = 0, y = 0;
    hook->aligns = read_choice(header, (const char *[]){"ALIGN", NULL}) == 0;
    if (!hook->aligns &&
        (header->words.count != 2 || !read_number(header->words.items[0], &x) ||
         !read_number(header->words.items[1], &y) || fmax(fabs(x), fabs(y)) > SHOAL_MAX_SIZE))
        return refuse(reader, header->line, "OFFSET takes two numbers of pixels, or ALIGN");
    hook->offset[0] = (float)x;
    hook->offset[1] = (float)y;
    return true;
}

static bool read_compute(Reader *reader, const Header *header, Hook *hook)
{
    uint32_t count = header->words.count, sizes[4];
    if ((count != 2 && count != 4) || !read_counts(header, 1, MAX_GROUP_SIDE, sizes))
        return refuse(reader, header->line,
                      "COMPUTE takes a block's width and height, and then perhaps those of its work group");
    memcpy(hook->block, sizes, sizeof hook->block);
    memcpy(hook->threads, sizes + count - 2, sizeof hook->threads);
    return true;
}

static bool read_hook_header(Reader *reader, const Header *header, Hook *hook)
{
    if (is(header, "HOOK") || is(header, "BIND"))
        return read_mention(reader, header, is(header, "HOOK") ? &hook->points : &hook->binds);
    if (is(header, "SAVE"))
        return read_name(reader, header, &hook->saved_as);
    if (is(header, "WIDTH") || is(header, "HEIGHT"))
        return read_expression(reader, header, &hook->size[is(header, "HEIGHT")]);
    if (is(header, "WHEN"))
        return read_expression(reader, header, &hook->when);
    if (is(header, "OFFSET"))
        return read_offset(reader, header, hook);
    if (is(header, "COMPUTE"))
        return read_compute(reader, header, hook);
    if (is(header, "COMPONENTS"))
        return (header->words.count == 1 && read_counts(header, 0, 4, &hook->components)) ||
               refuse(reader, header->line, "COMPONENTS takes a number from 1 to 4");
    return is(header, "DESC") ||
           refuse_header(reader, header, "a hook",
                         "HOOK, BIND, SAVE, WIDTH, HEIGHT, WHEN, OFFSET, COMPONENTS, COMPUTE and DESC");
}

static bool read_hook(Reader *reader)
{
    Hook hook = {reader->headers.items[0].line, reader->body_line, .body = reader->body};
    for (uint32_t i = 0; i < reader->headers.count; i++)
        if (!read_hook_header(reader, &reader->headers.items[i], &hook))
            return false;
    if (!hook.points.count)
        return refuse(reader, hook.line,
                      "this block has no //!HOOK line; a blank line or a comment ends a block's //! lines");
    if (!strstr(hook.body, "hook"))
        return refuse(
            reader, hook.line,
            "this block needs %s hook() after its //! lines, which no blank line or comment may divide",
            hook.block[0] ? "void" : "vec4");
    list_push(reader->arena, &reader->file->hooks, hook);
    return true;
}

/* Textures */

static bool read_texture_header(Reader *reader, const Header *header, HookTexture *texture,
                                const char **format)
{
    if (is(header, "TEXTURE"))
        return read_name(reader, header, &texture->name);
    if (is(header, "FORMAT"))
        return read_name(reader, header, format);
    if (is(header, "SIZE")) {
        uint32_t size[3] = {1, 1, 1};
        texture->dimensions = header->words.count;
        if (!texture->dimensions || texture->dimensions > 3 ||
            !read_counts(header, 1, PICTURE_MAX_SIDE, size))
            return refuse(reader, header->line, "SIZE takes one to three numbers from 1 to %d",
                          PICTURE_MAX_SIDE);
        texture->picture = (Picture){.width = size[0], .height = size[1], .depth = size[2]};
        return true;
    }
    if (is(header, "FILTER")) {
        int choice = read_choice(header, (const char *[]){"LINEAR", "NEAREST", NULL});
        texture->filter = choice ? FILTER_NEAREST : FILTER_LINEAR;
        return choice >= 0 || refuse(reader, header->line, "FILTER takes LINEAR or NEAREST");
    }
    if (!is(header, "BORDER"))
        return refuse_header(reader, header, "a texture", "SIZE, FORMAT, FILTER and BORDER");
    int choice = read_choice(header, (const char *[]){"CLAMP", "REPEAT", "MIRROR", NULL});
    texture->wrap = choice == 2 ? WRAP_MIRROR : choice == 1 ? WRAP_REPEAT : WRAP_CLAMP;
    return choice >= 0 || refuse(reader, header->line, "BORDER takes CLAMP, REPEAT or MIRROR");
}

static bool read_texture(Reader *reader)
{
    HookTexture texture = {
        .line = reader->headers.items[0].line, .filter = FILTER_LINEAR, .wrap = WRAP_CLAMP};
    const char *format = NULL;
    for (uint32_t i = 0; i < reader->headers.count; i++)
        if (!read_texture_header(reader, &reader->headers.items[i], &texture, &format))
            return false;
    const char *fault = format && texture.dimensions
                            ? hook_texture_decode(reader->arena, &texture, format, reader->body)
                            : "it needs a SIZE and a FORMAT";
    if (fault)
        return refuse(reader, texture.line, "in the texture '%s', %s", texture.name, fault);
    list_push(reader->arena, &reader->file->textures, texture);
    return true;
}

/* Parameters */

static bool read_type(Reader *reader, const Header *header, HookParameter *parameter, bool *is_enum)
{
    bool is_known = true;
    for (uint32_t i = 0; i < header->words.count; i++) {
        const char *word = header->words.items[i];
        if (strcmp(word, "ENUM") == 0)
            *is_enum = true;
        else if (strcmp(word, "CONSTANT") == 0)
            parameter->form = PARAMETER_CONSTANT;
        else if (strcmp(word, "DEFINE") == 0)
            parameter->form = PARAMETER_MACRO;
        else if (strcmp(word, "float") == 0 || strcmp(word, "int") == 0 || strcmp(word, "uint") == 0)
            parameter->type = word;
        else
            is_known &= strcmp(word, "DYNAMIC") == 0;
    }
    if (parameter->form == PARAMETER_MACRO)
        parameter->type = "int";
    return (is_known && parameter->type) ||
           refuse(reader, header->line,
                  "TYPE takes float, int, uint or DEFINE, perhaps after ENUM, CONSTANT or DYNAMIC");
}

static bool read_parameter_header(Reader *reader, const Header *header, HookParameter *parameter,
                                  bool *is_enum)
{
    if (is(header, "PARAM"))
        return read_name(reader, header, &parameter->name);
    if (is(header, "TYPE"))
        return read_type(reader, header, parameter, is_enum);
    if (!is(header, "MINIMUM") && !is(header, "MAXIMUM"))
        return is(header, "DESC") ||
               refuse_header(reader, header, "a parameter", "TYPE, MINIMUM, MAXIMUM and DESC");
    double *bound = is(header, "MINIMUM") ? &parameter->lowest : &parameter->highest;
    return (header->words.count == 1 && read_number(header->words.items[0], bound)) ||
           refuse(reader, header->line, "%s takes one number", header->name);
}

const char *hook_parameter_objection(Arena *arena, const HookParameter *parameter, double value)
{
    bool is_float = *parameter->type == 'f', is_signed = *parameter->type == 'i';
    double lowest = fmax(parameter->lowest, is_float ? -FLT_MAX : is_signed ? (double)INT32_MIN : 0);
    double highest = fmin(parameter->highest, is_float    ? FLT_MAX
                                              : is_signed ? (double)INT32_MAX
                                                          : UINT32_MAX);
    if (value >= lowest && value <= highest && (is_float || value == floor(value)))
        return NULL;
    return arena_format(arena, "the parameter '%s' takes %snumbers from %.10g to %.10g, not %.10g",
                        parameter->name, is_float ? "" : "whole ", lowest, highest, value);
}

static bool read_default(Reader *reader, HookParameter *parameter, bool is_enum)
{
    uint32_t line = parameter->line;
    Words words = split(reader->arena, reader->body);
    for (uint32_t i = 0; is_enum && i < words.count && lexer_is_word(words.items[i]); i++)
        list_push(reader->arena, &parameter->choices, words.items[i]);
    if (is_enum) {
        parameter->lowest = 0;
        parameter->highest = parameter->choices.count - 1.0;
        return parameter->choices.count ||
               refuse(reader, line, "the ENUM '%s' needs its names, one on each line", parameter->name);
    }
    if (!words.count || !read_number(words.items[0], &parameter->initial))
        return refuse(reader, line, "the parameter '%s' needs a number after its //! lines", parameter->name);
    const char *objection = hook_parameter_objection(reader->arena, parameter, parameter->initial);
    return !objection || refuse(reader, line, "%s", objection);
}

static bool read_parameter(Reader *reader)
{
    HookParameter parameter = {
        .line = reader->headers.items[0].line, .lowest = -INFINITY, .highest = INFINITY};
    bool is_enum = false;
    for (uint32_t i = 0; i < reader->headers.count; i++)
        if (!read_parameter_header(reader, &reader->headers.items[i], &parameter, &is_enum))
            return false;
    if (!parameter.type)
        return refuse(reader, parameter.line, "the parameter '%s' needs a TYPE", parameter.name);
    if (!read_default(reader, &parameter, is_enum))
        return false;
    list_push(reader->arena, &reader->file->parameters, parameter);
    return true;
}

/* The file */

bool hook_file_parse(Arena *arena, HookFile *file, ShoalError *error)
{
    Reader reader = {arena, file, error, file->source.text, .line = 1};
    for (read_body(&reader); *reader.at;) {
        read_block(&reader);
        const Header *first = reader.headers.items;
        if (!first) /* a body ends only at a header, so there is one */
            break;
        if (!(is(first, "TEXTURE") ? read_texture : is(first, "PARAM") ? read_parameter : read_hook)(&reader))
            return false;
    }
    return true;
}

const HookTexture *hook_file_texture(const HookFile *file, const char *name, uint32_t line)
{
    const HookTexture *found = NULL;
    for (uint32_t i = 0; i < file->textures.count; i++)
        if (strcmp(file->textures.items[i].name, name) == 0 &&
            (!found || file->textures.items[i].line < line))
            found = &file->textures.items[i];
    return found;
}

HookParameter *hook_file_parameter(const HookFile *file, const char *name, uint32_t line)
{
    HookParameter *found = NULL;
    for (uint32_t i = 0; i < file->parameters.count; i++)
        if (strcmp(file->parameters.items[i].name, name) == 0 &&
            (!found || file->parameters.items[i].line < line))
            found = &file->parameters.items[i];
    return found;
}

int hook_file_choice(const HookFile *file, const char *name)
{
    for (uint32_t i = 0; i < file->parameters.count; i++)
        for (uint32_t j = 0; j < file->parameters.items[i].choices.count; j++)
            if (strcmp(file->parameters.items[i].choices.items[j], name) == 0)
                return (int)j;
    return -1;
}
