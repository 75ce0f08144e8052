/* glslang's log names a line but no column, so the shader is compiled again with one token on each line.
 * Nor does it name the argument types of a call that fits no overload: they are drawn from it by making
 * each argument in turn an error of its own. A message that is not known here is passed on as it is. */
#include "front/glsl/program.h"

#include "base/prefix.h"
#include "front/spirv/import.h"

#include <stdlib.h>

enum { MAX_QUESTIONED_ARGUMENTS = 12 };

typedef struct {
    Arena *arena;
    const GlslShader *shader;
    EmitOptions options;
    ShoalError *error;
} Inquiry;

typedef struct {
    const char *subject; /* what glslang quotes before the message */
    const char *message;
    const char *detail; /* the log's next line */
    SourcePlace place;
    const Token *token; /* NULL outside the author's code */
} Complaint;

/* The first that occurs in a message replaces it. $ is the subject, and $1 and $2 the types named. */
static const char *const rewordings[][2] = {
    {"cannot convert from", "cannot convert $1 to $2"},
    {"cannot convert parameter", "argument of type $1 where the constructor needs $2"},
    {"no operation ':'", "the two sides of ':' have different types, $1 and $2"},
    {"wrong operand types", "'$' cannot be applied to $1 and $2"},
    {"wrong operand type", "'$' cannot be applied to $1"},
    {"not enough data provided", "too few values for this constructor"},
    {"too many arguments", "too many values for this constructor"},
    {"does not match the number of structure fields", "this constructor needs one value for each member"},
    {"swizzle selection out of range", "'$' names a component that this value does not have"},
    {"unknown swizzle selection", "'$' is not a component of this value"},
    {"no such field", "this struct has no member '$'"},
    {"swizzle cannot have duplicate", "cannot assign to a swizzle that repeats a component"},
    {"can't modify a uniform", "cannot assign to a uniform"},
    {"can't modify a const", "cannot assign to a constant"},
    {"l-value required", "cannot assign to this expression"},
    {"boolean expression expected", "the condition must be a bool"},
    {"scalar integer expression required", "an index must be an integer"},
    {"redefinition", "'$' is already declared"},
    {"already has a body", "function '$' is already defined"},
    {"duplicated value", "this case is already in the switch"},
    {"undeclared identifier", "undeclared identifier '$'"},
    {"cannot convert return value", "the value returned does not have the function's type"},
    {"not supported in this stage: fragment", "'$' cannot be used in a fragment shader"},
    {"overlapping use of location", "two outputs or uniforms have the same location"},
};

/* Reading the log */

static char *first_line(Arena *arena, const char *text)
{
    text += strspn(text, " ");
    size_t length = strcspn(text, "\n");
    while (length && text[length - 1] == ' ')
        length--;
    char *line = arena_string(arena, text, length);
    size_t prefix = strlen(SPIRV_RENAMED_PREFIX);
    for (char *at = line; (at = strstr(at, SPIRV_RENAMED_PREFIX)); at++)
        memmove(at, at + prefix, strlen(at + prefix) + 1);
    return line;
}

static const char *after(const char *text, const char *marker)
{
    const char *found = strstr(text, marker);
    return found ? found + strlen(marker) : text;
}

/* An error reads `ERROR: 0:LINE: 'SUBJECT' : MESSAGE`, or has no line and subject when linking. */
static bool complain(const Inquiry *inquiry, Complaint *complaint)
{
    Emitted emitted;
    if (!emit_program(inquiry->arena, inquiry->shader, &inquiry->options, &emitted, inquiry->error))
        return false;
    const char *log =
        run_glslang(inquiry->arena, emitted.text, inquiry->options.version, inquiry->shader->program->stage,
                    inquiry->shader->program->most_values, false)
            .log;
    const char *text = after(log ? log : "", "ERROR: ");
    *complaint = (Complaint){.subject = "", .detail = first_line(inquiry->arena, after(text, "\n"))};
    text = first_line(inquiry->arena, text);

    if (starts_with(text, "0:")) {
        const Tokens *tokens = &inquiry->shader->program->tokens;
        unsigned long line = strtoul(text + 2, NULL, 10);
        if (line - 1 < emitted.places.count)
            complaint->place = emitted.places.items[line - 1];
        if (line - emitted.first_token_line < tokens->count - 1)
            complaint->token = &tokens->items[line - emitted.first_token_line];
        const char *subject = after(text, "'"), *end = strstr(subject, "' :");
        complaint->subject = arena_string(inquiry->arena, subject, end ? (size_t)(end - subject) : 0);
        text = after(text, "' :");
    } else {
        text = after(text, " stage: ");
    }
    complaint->message = text + strspn(text, " ");
    return true;
}

/* Types */

/* Turns ` temp 2-element array of 3-component vector of float` into `vec3[2]`. */
static const char *tidy_type(Arena *arena, const char *text, size_t length)
{
    const char *type = arena_string(arena, text, length), *sizes = "", *shape = NULL, *last = "";
    if (strstr(type, "structure{") || strstr(type, "block{"))
        return strstr(type, "array of") ? "an array of structs" : "a struct";
    for (const char *word = type; *(word += strspn(word, " ")); word += strcspn(word, " ")) {
        char *rest;
        long count = strtol(word, &rest, 10);
        if (starts_with(rest, "-element"))
            sizes = arena_format(arena, "%s[%ld]", sizes, count);
        else if (starts_with(rest, "-component"))
            shape = arena_format(arena, "vec%ld", count);
        else if (count && rest[0] == 'X')
            shape = arena_format(arena, rest[1] == word[0] ? "mat%ld" : "mat%ldx%c", count, rest[1]);
        else if (*word >= 'a' && *word <= 'z') /* a built-in variable's role follows, in capitals */
            last = arena_string(arena, word, strcspn(word, " "));
    }
    const char *parameters = strchr(type, '<'); /* the scope, rows and columns */
    if (parameters) {
        if (!strstr(type, "coopmat<")) /* NV's matrices start with their bits */
            parameters = after(parameters, ", ");
        char *rest;
        long rows = strtol(after(parameters, ", "), &rest, 10);
        return arena_format(arena, "a %ldx%ld cooperative matrix of %s%s", rows,
                            strtol(after(rest, ", "), NULL, 10), last, sizes);
    }
    if (!shape)
        return arena_format(arena, "%s%s", last, sizes);
    return arena_format(arena, "%.*s%s%s", strcmp(last, "float") != 0, last, shape, sizes);
}

/* The message's first or second type. Each follows "type", "from" or "to", usually in quotes. */
static const char *find_type(Arena *arena, const char *message, bool second)
{
    const char *start = after(message, strstr(message, "from '") ? "from " : "of type ");
    if (second)
        start = after(start + 1, strstr(start, "' to '") ? "' to " : "of type ");
    if (*start == '\'')
        return tidy_type(arena, start + 1, strcspn(start + 1, "'"));
    const char *end = strstr(start, " (or there");
    return tidy_type(arena, start, end ? (size_t)(end - start) : strlen(start));
}

static const char *reword(Arena *arena, const Complaint *complaint)
{
    for (size_t i = 0; i < COUNT_OF(rewordings); i++) {
        if (!strstr(complaint->message, rewordings[i][0]))
            continue;
        Text text = {.arena = arena};
        for (const char *at = rewordings[i][1]; *at; at++) {
            if (*at != '$')
                text_append(&text, at, 1);
            else if (at[1] == '1' || at[1] == '2')
                text_print(&text, "%s", find_type(arena, complaint->message, *++at == '2'));
            else
                text_print(&text, "%s", complaint->subject);
        }
        if (strcmp(complaint->subject, "*") == 0 && strchr(after(complaint->message, "> "), '>'))
            text_print(&text,
                       "; use a matrix multiply-add, or multiply their elements in a loop up to length()");
        return text.data;
    }
    bool is_idle = !*complaint->subject || *complaint->subject == '[' || *complaint->subject == '#';
    return is_idle ? complaint->message
                   : arena_format(arena, "'%s': %s", complaint->subject, complaint->message);
}

/* Calls */

/* The name before the bracket that `closing` closes; `closing` itself when it is no bracket. */
static const Token *find_callee(const Inquiry *inquiry, const Token *closing)
{
    const Token *first = inquiry->shader->program->tokens.items, *at = closing;
    if (!token_is(closing, ")"))
        return closing;
    for (int depth = token_nesting(at); depth && at > first; depth += token_nesting(at))
        at--;
    return at > first && at[-1].kind == TOKEN_WORD ? at - 1 : closing;
}

static const char *argument_types(const Inquiry *inquiry, const Token *callee)
{
    Text types = {.arena = inquiry->arena};
    text_append(&types, "", 0);
    Inquiry question = *inquiry;
    int count = 0;
    for (int depth = 1, i = 2; depth && callee[i].kind != TOKEN_END; depth += token_nesting(&callee[i++])) {
        bool starts = depth == 1 && (i == 2 || token_is(&callee[i - 1], ",")) && !token_is(&callee[i], ")");
        if (!starts)
            continue;
        Complaint answer;
        question.options.questioned = &callee[i];
        if (++count > MAX_QUESTIONED_ARGUMENTS || !complain(&question, &answer) ||
            !strstr(answer.message, "cannot convert from"))
            return "these arguments";
        text_print(&types, "%s%s", count > 1 ? ", " : "", find_type(inquiry->arena, answer.message, false));
    }
    return arena_format(inquiry->arena, "(%s)", types.data);
}

/* Where the function is first declared: as `type name(`, which a call never is. */
static const Token *find_declaration(const Inquiry *inquiry, const char *name, size_t length)
{
    const Tokens *tokens = &inquiry->shader->program->tokens;
    for (const Token *at = tokens->items + 1; at + 1 < tokens->items + tokens->count; at++)
        if (at->name->length == length && memcmp(at->name->text, name, length) == 0 &&
            token_is(at + 1, "(") && at[-1].kind == TOKEN_WORD && at[-1].name->word.kind != WORD_KEYWORD)
            return at;
    return NULL;
}

#define blame(inquiry, token, ...) fail_on((inquiry)->error, &(inquiry)->shader->source, token, __VA_ARGS__)

static bool is_kernel_function(const Inquiry *inquiry, const char *name)
{
    static const char *const prefixes[] = {"subgroup", "atomic", "coopMat"};
    for (size_t i = 0; inquiry->shader->program->stage != STAGE_FRAGMENT && i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i]))
            return true;
    return false;
}

static bool explain_call(const Inquiry *inquiry, const Token *closing)
{
    const Token *callee = find_callee(inquiry, closing);
    const Name *name = callee->name;
    const Token *declared = find_declaration(inquiry, name->text, name->length);
    if (token_is(callee, "coopMatLoad") || token_is(callee, "coopMatStore"))
        return blame(inquiry, callee,
                     "no overload of '%s' takes these arguments; glslang 12 wants an array of the "
                     "matrix's own type, uint, uvec2 or uvec4, and SPIR-V from a newer one may have any",
                     name->text);
    bool is_withheld = name->word.since == VERSION_NEVER;
    if (is_withheld && !declared)
        return fail_on(of_kind(UNSUPPORTED, inquiry->error), &inquiry->shader->source, callee,
                       "the built-in '%s' is not supported; the shader may define its own", name->text);
    bool is_built_in = (name->word.kind == WORD_FUNCTION && !is_withheld) || name->word.kind == WORD_HOST ||
                       is_kernel_function(inquiry, name->text);
    if (!is_built_in && !declared)
        return blame(inquiry, callee, "undeclared function '%s'", name->text);
    if (!is_built_in && declared > callee)
        return blame(inquiry, callee, "function '%s' is called before it is declared", name->text);
    return blame(inquiry, callee, "no overload of '%s' takes %s", name->text,
                 argument_types(inquiry, callee));
}

/* The function is the first word of `mangled`, and is blamed where it is declared. */
static bool explain_function(const Inquiry *inquiry, const char *mangled, const char *fault)
{
    size_t length = strcspn(mangled, "(");
    const Token *declared = find_declaration(inquiry, mangled, length), nowhere = {0};
    return blame(inquiry, declared ? declared : &nowhere, "function '%.*s' %s", (int)length, mangled, fault);
}

static bool is_fixed_function_state(const char *name)
{
    static const char *const prefixes[] = {
        "gl_ModelView", "gl_Projection", "gl_TextureMatrix",   "gl_NormalMatrix",  "gl_NormalScale",
        "gl_Light",     "gl_FrontLight", "gl_BackLight",       "gl_FrontMaterial", "gl_BackMaterial",
        "gl_Fog",       "gl_ClipPlane",  "gl_TextureEnvColor", "gl_EyePlane",      "gl_ObjectPlane"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i]))
            return true;
    return strcmp(name, "gl_Point") == 0;
}

bool explain_failure(Arena *arena, const GlslShader *shader, EmitOptions options, ShoalError *error)
{
    options.token_per_line = true;
    Inquiry inquiry = {arena, shader, options, error};
    Complaint c;
    if (!complain(&inquiry, &c))
        return false;

    bool no_overload = strstr(c.message, "no matching overloaded function");
    if (no_overload && c.token)
        return explain_call(&inquiry, c.token);
    const EntryPoint *entry = shader->program->entry;
    if (entry && (no_overload ||
                  (strcmp(c.subject, "constructor") == 0 && !c.token && shader->pass == GLSL_PASS_SOUND)))
        return explain_function(&inquiry, entry->name, entry->requirement);
    if (strstr(c.message, "Recursion detected"))
        return explain_function(&inquiry, c.detail, "is recursive, which GLSL does not allow");
    if (strstr(c.message, "No function definition"))
        return explain_function(&inquiry, c.detail, "is called but never defined");
    if (strstr(c.message, "function does not return a value"))
        return explain_function(&inquiry, after(c.message, "value: "), "never returns a value");
    if (c.token && strstr(c.message, "undeclared identifier") && is_fixed_function_state(c.subject))
        return fail_on(of_kind(UNSUPPORTED, error), &shader->source, c.token,
                       "'%s' is fixed-function state, which is not supported; use a uniform", c.subject);

    bool about_call = c.token && (strcmp(c.subject, "constructor") == 0 || strstr(c.message, "function"));
    if (about_call)
        return blame(&inquiry, find_callee(&inquiry, c.token), "%s", reword(arena, &c));
    return fail_in(error, &shader->source.files.items[c.place.file], c.place.line, c.place.column, "%s",
                   reword(arena, &c));
}
