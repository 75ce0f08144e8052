/* The directives that players add to GLSL: VS Code Shader Toy's #iChannel, #iKeyboard and #iUniform, and
 * shady's #pragma use and #pragma map. Their declarations are made here. Those that bind a channel are also
 * listed for the project reader, which gives them meaning. */
#include "front/glsl/preprocess.h"

#include "base/prefix.h"

static const char keyboard_functions[] =
    "bool isKeyDown(int key) { return texelFetch(iKeyboard, ivec2(key, 0), 0).x > .5; }"
    "bool isKeyPressed(int key) { return texelFetch(iKeyboard, ivec2(key, 1), 0).x > .5; }"
    "bool isKeyToggled(int key) { return texelFetch(iKeyboard, ivec2(key, 2), 0).x > .5; }"
    "bool isKeyReleased(int key) { return !isKeyDown(key); }"
    "const int Key_Backspace = 8, Key_Tab = 9, Key_Enter = 13, Key_Shift = 16, Key_Ctrl = 17, Key_Alt = 18,"
    "Key_Escape = 27, Key_Space = 32, Key_PageUp = 33, Key_PageDown = 34, Key_End = 35, Key_Home = 36,"
    "Key_LeftArrow = 37, Key_UpArrow = 38, Key_RightArrow = 39, Key_DownArrow = 40, Key_Insert = 45,"
    "Key_Delete = 46;";

static void declare(Preprocessor *pp, const Token *where, const char *text)
{
    lexer_append(pp->names, &pp->declarations, text, where);
}

static void record(Preprocessor *pp, const Token *where, GlslDirective directive)
{
    SourceMap *map = &pp->shader->source;
    directive.key = directive.key ? directive.key : "";
    directive.value = directive.value ? directive.value : "";
    directive.place = map->places.count;
    list_push(pp->arena, &map->places, (SourcePlace){where->file, where->line, where->column});
    list_push(pp->arena, &pp->shader->directives, directive);
}

static bool may_name_files(Preprocessor *pp, const Token *where)
{
    return !pp->input->untrusted ||
           preprocess_fail(pp, where, "a shader inside a JSON project cannot name a file");
}

/* A string, perhaps in single quotes, or bare text. */
static const char *read_value(Preprocessor *pp, TokenSpan span)
{
    if (span.count > 2 && span_has(span, 0, "'") && span_has(span, span.count - 1, "'"))
        span = (TokenSpan){span.items + 1, span.count - 2};
    return preprocess_spell(pp, span);
}

static bool read_channel(Preprocessor *pp, TokenSpan line, const char *stem)
{
    const Token *name = line.items;
    GlslDirective directive = {.kind = GLSL_DIRECTIVE_CHANNEL, .name = name->name->text};
    if (dialect_declared_channel(NULL, directive.name) < 0)
        return preprocess_fail(pp, name, "channels run from #%s0 to #%s9", stem, stem);
    TokenSpan rest = span_after(line, 1);
    if (span_has(rest, 0, ":") && span_has(rest, 1, ":") && rest.count > 2) {
        directive.kind = GLSL_DIRECTIVE_OPTION;
        directive.key = rest.items[2].name->text;
        rest = span_after(rest, 3);
    }
    directive.value = read_value(pp, rest);
    /* Without double quotes, the // of file:// starts a comment. */
    size_t length = strlen(directive.value);
    if (!length || directive.value[length - 1] == ':')
        return preprocess_fail(pp, name, "#%s needs a value in double quotes, such as \"%s\"", directive.name,
                               directive.key ? "Nearest" : "file://picture.png");
    record(pp, name, directive);
    return directive.key || strcmp(directive.value, "self") == 0 || may_name_files(pp, name);
}

static void read_keyboard(Preprocessor *pp, const Token *where)
{
    if (pp->has_keyboard)
        return;
    pp->has_keyboard = true;
    record(pp, where, (GlslDirective){.kind = GLSL_DIRECTIVE_KEYBOARD, .name = "iKeyboard"});
    declare(pp, where, "uniform sampler2D iKeyboard;");
    declare(pp, where, keyboard_functions);
    for (int key = '0'; key <= 'Z'; key = key == '9' ? 'A' : key + 1)
        declare(pp, where, arena_format(pp->arena, "const int Key_%c = %d;", key, key));
}

/* Reads `1`, `-2.5` or `vec2(1, 2)` and gives the numbers as text, and how many they are. */
static const char *read_default(Preprocessor *pp, TokenSpan span, uint32_t *count)
{
    bool bracketed = span_has(span, 1, "(");
    uint32_t start = bracketed ? 2 : 0, at = start;
    for (;; at++) {
        at += span_has(span, at, "-") || span_has(span, at, "+");
        bool is_float;
        double value;
        if (at >= span.count || !lexer_number(&span.items[at], &value, &is_float))
            return NULL;
        ++*count;
        at++;
        if (!bracketed || !span_has(span, at, ","))
            break;
    }
    if (bracketed && !span_has(span, at, ")"))
        return NULL;
    return preprocess_spell(pp, (TokenSpan){span.items + start, at - start});
}

/* #iUniform TYPE NAME [= DEFAULT] [in {LOW, HIGH}] [step STEP]; the default's default is LOW, or 0. */
static bool read_uniform(Preprocessor *pp, TokenSpan line)
{
    if (line.count < 3 || line.items[2].kind != TOKEN_WORD)
        return preprocess_fail(pp, line.items, "#iUniform needs a type and a name");
    const Name *type = span_has(line, 1, "color3") ? names_get(pp->names, "vec3") : line.items[1].name;
    if ((type->word.base != BASE_FLOAT && type->word.base != BASE_INT) || type->text[0] == 'm')
        return preprocess_fail(pp, &line.items[1], "#iUniform takes a number or a vector, not '%s'",
                               type->text);

    const char *name = line.items[2].name->text;
    uint32_t start = span_has(line, 3, "=") ? 4 : span_has(line, 3, "in") ? 5 : 0, count = 0;
    const char *numbers = start ? read_default(pp, span_after(line, start), &count) : "0";
    if (!numbers || (count > 1 && count != type->word.scalars))
        return preprocess_fail(pp, &line.items[2], "the default of '%s' must be a %s made of plain numbers",
                               name, type->text);
    declare(pp, &line.items[2],
            arena_format(pp->arena, "uniform %s %s = %s(%s);", type->text, name, type->text, numbers));
    return true;
}

/* #pragma map NAME=LOADER:VALUE */
static bool read_map(Preprocessor *pp, TokenSpan line)
{
    if (line.count < 7 || line.items[2].kind != TOKEN_WORD || !span_has(line, 3, "=") ||
        !span_has(line, 5, ":"))
        return preprocess_fail(pp, &line.items[1], "expected #pragma map NAME=LOADER:VALUE");
    const char *name = line.items[2].name->text;
    record(pp, line.items,
           (GlslDirective){GLSL_DIRECTIVE_MAP, .name = name, .key = line.items[4].name->text,
                           .value = read_value(pp, span_after(line, 6))});
    if (dialect_declared_channel(NULL, name) < 0)
        declare(pp, &line.items[2], arena_format(pp->arena, "uniform sampler2D %s;", name));
    declare(pp, &line.items[2], arena_format(pp->arena, "uniform vec3 %sSize;", name));
    return may_name_files(pp, line.items);
}

bool players_directive(Preprocessor *pp, TokenSpan line)
{
    bool pragma = span_has(line, 0, "pragma");
    const char *stem = dialect_channel_stem(NULL);
    if (starts_with(line.items->name->text, stem))
        read_channel(pp, line, stem);
    else if (span_has(line, 0, "iKeyboard"))
        read_keyboard(pp, line.items);
    else if (span_has(line, 0, "iUniform"))
        read_uniform(pp, line);
    else if (pragma && span_has(line, 1, "map"))
        read_map(pp, line);
    else if (pragma && span_has(line, 1, "use"))
        preprocess_include(pp, &line.items[1], read_value(pp, span_after(line, 2)));
    else
        return false;
    return true;
}
