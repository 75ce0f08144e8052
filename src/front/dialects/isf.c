/* The names of ISF, the Interactive Shader Format, and how its files are told. What the header of one file
 * declares is project/isf.c's business. */
#include "front/dialects/rows.h"

#include "base/prefix.h"

#include <ctype.h>
#include <stdlib.h>

const HostName isf_names[] = {
    UNIFORM("vec2", "RENDERSIZE", HOST_RESOLUTION),
    UNIFORM("float", "TIME", HOST_TIME),
    UNIFORM("float", "TIMEDELTA", HOST_DELTA_FROM_ZERO),
    UNIFORM("int", "FRAMEINDEX", HOST_FRAME),
    UNIFORM("vec4", "DATE", HOST_CALENDAR),
    {"isf_FragNormCoord", .declaration = "vec2 isf_FragNormCoord = shoal_varying.xy;",
     .is_interpolated = true},
    {"vv_FragNormCoord", .spelling = "isf_FragNormCoord"},
    {"isf_FragCoord", .spelling = "floor(gl_FragCoord.xy)"},
    {"isf_FragColor", .spelling = "shoal_color"},
    {"IMG_SIZE", .declaration = "vec2 IMG_SIZE(sampler2D image) { return vec2(textureSize(image, 0)); }"},
    {"IMG_NORM_PIXEL", .spelling = "texture"},
    {"IMG_PIXEL",
     .declaration =
         "vec4 IMG_PIXEL(sampler2D image, vec2 at) { return texture(image, at / IMG_SIZE(image)); }"
         "vec4 IMG_PIXEL(sampler2D image, vec2 at, float bias) {"
         " return texture(image, at / IMG_SIZE(image), bias);"
         "}"},
    {"IMG_THIS_PIXEL",
     .declaration = "vec4 IMG_THIS_PIXEL(sampler2D image) { return texture(image, isf_FragNormCoord); }"},
    {"IMG_THIS_NORM_PIXEL", .spelling = "IMG_THIS_PIXEL"},

    /* For the vertex shader, which glsl/vertex.c runs. */
    {"gl_Position", .spelling = "shoal_position"},
    {"gl_Vertex", .spelling = "vec4(2. * shoal_corner - 1., 0, 1)"},
    {"gl_MultiTexCoord0", .spelling = "vec4(shoal_corner, 0, 1)"},
    {"gl_ModelViewProjectionMatrix", .spelling = "mat4(1)"},
    {"ftransform", .spelling = "shoal_transform",
     .declaration = "vec4 shoal_transform() { return vec4(2. * shoal_corner - 1., 0, 1); }"},
    {"isf_vertShaderInit", .declaration = "void isf_vertShaderInit() {"
                                          " shoal_position = vec4(2. * shoal_corner - 1., 0, 1);"
                                          " isf_FragNormCoord = shoal_corner;"
                                          "}"},
    {"vv_vertShaderInit", .spelling = "isf_vertShaderInit"},
    {0},
};

const char *dialect_isf_header(const char *text, size_t *length)
{
    for (const char *at = text;;) {
        at += strspn(at, " \t\n");
        const char *end = starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
        if (*at == '#' || starts_with(at, "//")) {
            at += strcspn(at, "\n");
        } else if (!end) {
            return NULL;
        } else {
            at += 2 + strspn(at + 2, "* \t\n");
            if (*at == '{' && at < end) {
                *length = (size_t)(end - at);
                return at;
            }
            at = end + 2;
        }
    }
}

/* A word, a string without its quotes, or one mark. The table of dialects lies below GLSL's own lexer. */
typedef struct {
    const char *text;
    size_t length;
    char kind; /* 'a' for a word, '"' for a string, 0 at the end, and otherwise the mark */
} Token;

static Token next_token(const char **at)
{
    const char *text = *at;
    for (;;) {
        text += strspn(text, " \t\n");
        if (starts_with(text, "//"))
            text += strcspn(text, "\n");
        else if (starts_with(text, "/*"))
            text = strstr(text + 2, "*/") ? strstr(text + 2, "*/") + 2 : "";
        else
            break;
    }
    Token token = {text, .kind = *text};
    if (*text == '"') {
        token = (Token){text + 1, strcspn(text + 1, "\"\n"), '"'};
        *at = token.text + token.length + (token.text[token.length] == '"');
        return token;
    }
    for (; isalnum((unsigned char)text[token.length]) || text[token.length] == '_'; token.length++)
        token.kind = 'a';
    *at = text + (token.length ? token.length : *text != 0);
    return token;
}

static int by_text(const void *a, const void *b)
{
    const Token *first = a, *second = b;
    return first->length != second->length ? (first->length < second->length ? -1 : 1)
                                           : memcmp(first->text, second->text, first->length);
}

/* The host declares what the header names. A file that does so itself was ported to another host. */
static bool declares_an_input(const char *header, size_t length)
{
    Arena arena = {0};
    LIST(Token) strings = {0};
    const char *at = header;
    for (Token token; (token = next_token(&at)).kind && at <= header + length;)
        if (token.kind == '"')
            list_push(&arena, &strings, token);
    if (strings.count)
        qsort(strings.items, strings.count, sizeof(Token), by_text);

    bool in_uniform = false, is_found = false;
    at = header + length + strlen("*/");
    for (Token last = {0}, token; strings.count && !is_found && (token = next_token(&at)).kind;
         last = token) {
        is_found = in_uniform && last.kind == 'a' && strchr(",;=[", token.kind) &&
                   bsearch(&last, strings.items, strings.count, sizeof(Token), by_text);
        in_uniform =
            (in_uniform || (token.kind == 'a' && by_text(&token, &(Token){"uniform", 7, 'a'}) == 0)) &&
            token.kind != ';';
    }
    arena_free(&arena);
    return is_found;
}

/* Other hosts keep their settings in such a comment too, so something must be ISF's own. */
bool isf_has_header(const char *text)
{
    static const char *const keys[] = {"\"ISFVSN\"", "\"INPUTS\"", "\"CATEGORIES\""};
    static const char *const names[] = {"RENDERSIZE", "_FragNormCoord", "IMG_", "TIME", "FRAMEINDEX"};
    size_t length;
    const char *header = dialect_isf_header(text, &length);
    bool is_own = false;
    for (size_t i = 0; header && i < COUNT_OF(keys); i++)
        is_own |= memmem(header, length, keys[i], strlen(keys[i])) != NULL;
    for (size_t i = 0; header && i < COUNT_OF(names) && !strstr(header + length, "uniform"); i++)
        is_own |= strstr(header + length, names[i]) != NULL;
    return is_own && !declares_an_input(header, length) &&
           (mentions_function(header + length, "main") || !strstr(header + length, "mainImage"));
}
