/* Writes new values into a shader's own file, and changes nothing else in it.
 *
 * The front end says where each free name is declared or defined, and the text is read again from there. If
 * the value is written out in full, as in `vec2(.1, -.2)`, each number is replaced where it stands. Any
 * other, such as `vec2(.5)` or `2. * PI`, is replaced whole. */
#include "front/project/readers.h"

#include "base/encoding.h"
#include "base/format.h"
#include "front/glsl/lexer.h"
#include "os/file.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const char *from, *to;
    const char *text;
} Change;

/* The file, or in a JSON project the code of one pass. */
typedef struct {
    const char *bytes;
    size_t size;
    const char *text; /* those, decoded */
    LIST(Change) changes;
} Code;

typedef struct {
    Token token;
    const char *from, *to;
} Piece;

typedef LIST(Piece) Pieces;

typedef struct {
    const Project *project;
    Arena *arena;
    Names names;
    LIST(Code) codes;
} Editor;

/* Spelling */

/* The shortest text that reads back as the same float. */
static const char *spell_float(Arena *arena, double value)
{
    char text[32];
    for (int digits = 1; digits <= 9; digits++) {
        format_into(text, sizeof text, "%.*g", digits, value);
        if (format_read_float(text, NULL) == (float)value && (!strchr(text, '+') || fabs(value) >= 1e9))
            break;
    }
    return arena_format(arena, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static const char *spell_value(Arena *arena, const SourceValue *value)
{
    uint32_t size = value->rows * value->columns;
    const char *type = size == 1             ? "float"
                       : value->columns == 1 ? arena_format(arena, "vec%u", value->rows)
                       : value->columns == value->rows
                           ? arena_format(arena, "mat%u", value->rows)
                           : arena_format(arena, "mat%ux%u", value->columns, value->rows);
    Text text = {.arena = arena};
    if (value->is_array)
        text_print(&text, "%s[%u](", type, value->count / size);
    for (uint32_t i = 0; i < value->count; i++) {
        bool opens = size > 1 && i % size == 0, closes = size > 1 && (i + 1) % size == 0;
        text_print(&text, "%s%s%s%s%s", i ? ", " : "", opens ? type : "", opens ? "(" : "",
                   spell_float(arena, value->values[i]), closes ? ")" : "");
    }
    if (value->is_array)
        text_print(&text, ")");
    return text.data;
}

/* Reading the old value */

static Piece next_piece(Lexer *lexer)
{
    Token token = lexer_next(lexer);
    const char *to = lexer->at;
    while (token.kind != TOKEN_END && to[-1] == '\n') /* the lexer has passed a joined line end */
        to -= 2;
    return (Piece){token, to - token.name->length, to};
}

static bool is_one_of(const Piece *piece, const char *marks)
{
    return piece->token.kind == TOKEN_PUNCTUATION && piece->token.name->length == 1 &&
           strchr(marks, piece->token.name->text[0]);
}

/* Reads from `piece` to the end of a declarator or a directive. Fails if the text is not that by itself. */
static bool read_rest(Editor *editor, Lexer *lexer, Piece piece, bool is_directive, Pieces *pieces)
{
    for (int depth = 0; depth >= 0; piece = next_piece(lexer)) {
        bool is_end = piece.token.kind == TOKEN_END;
        if (is_directive ? is_end || piece.token.starts_line || token_is(&piece.token, "in") ||
                               (token_is(&piece.token, "step") && *piece.to != '(')
                         : !depth && is_one_of(&piece, ",;"))
            return true;
        if (is_end || is_one_of(&piece, "#"))
            return false;
        depth += token_nesting(&piece.token);
        list_push(editor->arena, pieces, piece);
    }
    return false;
}

/* Lists the numbers, with their signs, if the pieces are only constructors that are given each of `count`. */
static bool list_numbers(Editor *editor, Pieces pieces, uint32_t count, Pieces *numbers)
{
    for (uint32_t i = 0, in_size = 0; i < pieces.count; i++) {
        const Piece *piece = &pieces.items[i];
        Word word = piece->token.name->word;
        bool is_signed = is_one_of(piece, "+-") && i + 1 < pieces.count &&
                         piece[1].token.kind == TOKEN_NUMBER && (!i || is_one_of(piece - 1, "(,{"));
        in_size += is_one_of(piece, "[") - is_one_of(piece, "]");
        if (in_size || is_one_of(piece, "(){},]") || (word.kind == WORD_TYPE && word.base == BASE_FLOAT))
            continue;
        i += is_signed;
        if (pieces.items[i].token.kind != TOKEN_NUMBER)
            return false;
        list_push(editor->arena, numbers, (Piece){pieces.items[i].token, piece->from, pieces.items[i].to});
    }
    return numbers->count == count;
}

static void change_value(Editor *editor, Code *code, Pieces pieces, const SourceValue *value)
{
    Arena *arena = editor->arena;
    Pieces numbers = {0};
    if (!list_numbers(editor, pieces, value->count, &numbers)) {
        list_push(arena, &code->changes,
                  (Change){pieces.items->from, pieces.items[pieces.count - 1].to, spell_value(arena, value)});
        return;
    }
    for (uint32_t i = 0; i < numbers.count; i++) {
        const Piece *number = &numbers.items[i];
        /* A space may follow the sign, and an integer may be octal. */
        double old;
        lexer_number(&number->token, &old, &(bool){0});
        if ((float)(*number->from == '-' ? -old : old) != (float)value->values[i])
            list_push(arena, &code->changes,
                      (Change){number->from, number->to, spell_float(arena, value->values[i])});
    }
}

/* Returns false when a macro or a directive stands in the way. */
static bool change_definition(Editor *editor, Code *code, const GlslDefinition *definition,
                              const SourceValue *value)
{
    size_t length;
    const char *line = source_line(&(SourceFile){.text = code->text}, definition->place.line, &length),
               *at = line;
    for (uint32_t column = 1; column < definition->place.column && *at; column += (*at & 0xc0) != 0x80)
        at++;
    Lexer lexer = {.names = &editor->names, .at = at, .within_line = true};
    Piece last = next_piece(&lexer), piece = next_piece(&lexer);
    if (!token_is(&last.token, definition->name))
        return false;
    bool is_directive = definition->is_macro || line[strspn(line, " \t")] == '#';
    while (!definition->is_macro && piece.token.kind != TOKEN_END &&
           (is_one_of(&piece, "[") || (!token_is(&last.token, definition->name) && !is_one_of(&last, "]")))) {
        last = piece;
        piece = next_piece(&lexer);
    }
    bool has_value = definition->is_macro || is_one_of(&piece, "=");
    Pieces pieces = {0};
    if (!read_rest(editor, &lexer, has_value && !definition->is_macro ? next_piece(&lexer) : piece,
                   is_directive, &pieces) ||
        has_value != (pieces.count > 0) || (!has_value && definition->needs_value && !is_directive))
        return false;
    if (has_value)
        change_value(editor, code, pieces, value);
    else
        list_push(editor->arena, &code->changes,
                  (Change){last.to, last.to,
                           arena_format(editor->arena, " = %s", spell_value(editor->arena, value))});
    return true;
}

/* Files */

/* NULL when that file of the pass is not the project's. */
static Code *find_code(Editor *editor, const RenderPass *pass, uint32_t file)
{
    const Project *project = editor->project;
    GlslText text = {project->name, project->bytes, project->size};
    if (pass->text.untrusted)
        text = file ? pass->text.common : pass->text.text;
    else if (strcmp(pass->glsl.source.files.items[file].name, project->name) != 0)
        return NULL;
    for (uint32_t i = 0; i < editor->codes.count; i++)
        if (editor->codes.items[i].bytes == text.bytes)
            return &editor->codes.items[i];
    Code code = {text.bytes, text.size, .text = encoding_to_utf8(editor->arena, text.bytes, text.size, NULL)};
    list_push(editor->arena, &editor->codes, code);
    return &editor->codes.items[editor->codes.count - 1];
}

static bool change_name(Editor *editor, const SourceValue *value, ShoalError *error)
{
    const Project *project = editor->project;
    const char *reason = "the file does not give it one in GLSL";
    for (uint32_t i = 0; i < value->count; i++)
        if (!isfinite((float)value->values[i]))
            return fail(of_kind(ARGUMENT, error), "the value of '%s' cannot be written: it is not finite",
                        value->name);
    bool is_written = false, is_stuck = false;
    for (uint32_t i = 0; i < project->passes.count && !is_stuck; i++) {
        const RenderPass *pass = project->passes.items[i];
        GlslDefinition definition;
        for (uint32_t j = 0;
             pass->is_read && !is_stuck && glsl_free_definition(&pass->glsl, value->name, j, &definition);
             j++) {
            Code *code = definition.place.line ? find_code(editor, pass, definition.place.file) : NULL;
            is_written = true;
            is_stuck = !code || !change_definition(editor, code, &definition, value);
            if (code)
                reason = "a macro or a directive is part of its declaration";
            else if (definition.place.line)
                reason = arena_format(editor->arena, "it is given in another file, %s",
                                      pass->glsl.source.files.items[definition.place.file].name);
        }
    }
    return (is_written && !is_stuck) ||
           fail_file(of_kind(UNSUPPORTED, error), project->name, "the value of '%s' cannot be written: %s",
                     value->name, reason);
}

static int by_place(const void *a, const void *b)
{
    const char *first = ((const Change *)a)->from, *second = ((const Change *)b)->from;
    return (first > second) - (first < second);
}

static bool is_visible(char c)
{
    return c > ' ' && c < 0x7f;
}

/* Decoding keeps every visible ASCII character, so a place in the text is found in the bytes by counting
 * those. The line ends stay as they were saved, and so do comments that are not UTF-8. */
typedef struct {
    const char *text, *bytes;
} Cursor;

static const char *move_to(Cursor *cursor, const char *place)
{
    for (; cursor->text < place; cursor->text++)
        while (is_visible(*cursor->text) && !is_visible(*cursor->bytes++))
            continue;
    return cursor->bytes;
}

static Text apply_changes(Arena *arena, Code code)
{
    if (memchr(code.bytes, 0, code.size)) { /* UTF-16 is written as UTF-8 */
        code.bytes = code.text;
        code.size = strlen(code.text);
    }
    if (code.changes.count)
        qsort(code.changes.items, code.changes.count, sizeof(Change), by_place);
    Text text = {.arena = arena};
    Cursor cursor = {code.text, code.bytes};
    const char *copied = code.bytes;
    for (uint32_t i = 0; i < code.changes.count; i++) {
        const Change *change = &code.changes.items[i];
        if (i && change->from == change[-1].from) /* passes that share the text have each asked */
            continue;
        bool replaces = change->to > change->from;
        text_append(&text, copied, (size_t)(move_to(&cursor, change->from + replaces) - replaces - copied));
        text_print(&text, "%s", change->text);
        copied = move_to(&cursor, change->to);
    }
    text_append(&text, copied, (size_t)(code.bytes + code.size - copied));
    return text;
}

bool project_write_values(const Project *project, const SourceValue *values, size_t count, Text *file,
                          ShoalError *error)
{
    Editor editor = {project, .arena = file->arena};
    names_init(&editor.names, editor.arena);
    for (size_t i = 0; i < count; i++)
        if (!change_name(&editor, &values[i], error))
            return false;
    text_append(file, project->bytes, project->size);
    for (uint32_t i = 0; i < editor.codes.count; i++) {
        const Code *code = &editor.codes.items[i];
        Text changed = apply_changes(editor.arena, *code);
        if (code->bytes == project->bytes)
            *file = changed;
        else if (!shadertoy_replace_code(file, code->bytes, code->size, changed, error))
            return false;
    }
    return true;
}
