#include "runtime/script.h"

#include "base/encoding.h"
#include "base/format.h"
#include "base/prefix.h"
#include "os/file.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define HEADER "shoal-script"

enum { VERSION = 1, MAX_MIB = 64, MAX_QUOTED = 40 };

typedef struct {
    Arena *arena;
    Script *script;
    const char *at, *line_start;
    uint32_t line;
    ShoalError *error;
} Reader;

/* Words. Each `take` passes over what it accepts, and the spaces after that. */

static void pass(Reader *r, size_t length)
{
    r->at += length + strspn(r->at + length, " \t");
}

static uint32_t column(const Reader *r)
{
    return (uint32_t)(r->at - r->line_start) + 1;
}

static size_t word_length(const Reader *r)
{
    return strcspn(r->at, " \t\n#");
}

static bool at_line_end(const Reader *r)
{
    return word_length(r) == 0;
}

static bool expected(Reader *r, const char *what)
{
    int length = word_length(r) < MAX_QUOTED ? (int)word_length(r) : MAX_QUOTED;
    return fail_in(r->error, &r->script->file, r->line, column(r), "expected %s%s%.*s%s", what,
                   length ? ", not '" : "", length, r->at, length ? "'" : "");
}

static bool take_sign(Reader *r, const char *sign)
{
    bool found = starts_with(r->at, sign);
    if (found)
        pass(r, strlen(sign));
    return found;
}

static bool take_word(Reader *r, const char *word)
{
    bool found = word_length(r) == strlen(word) && strncasecmp(r->at, word, strlen(word)) == 0;
    if (found)
        pass(r, strlen(word));
    return found;
}

static bool take_whole(Reader *r, uint32_t most, uint32_t *number)
{
    size_t digits = strspn(r->at, "0123456789");
    unsigned long long value = digits ? strtoull(r->at, NULL, 10) : 0;
    if (!digits || value > most || (digits < word_length(r) && !starts_with(r->at + digits, "..")))
        return false;
    *number = (uint32_t)value;
    pass(r, digits);
    return true;
}

static bool take_number(Reader *r, double *number)
{
    *number = r->at[0] == 't';
    if (take_sign(r, "true") || take_sign(r, "false"))
        return true;
    char *end = (char *)r->at;
    if (!at_line_end(r))
        *number = format_read_double(r->at, &end);
    if (end > r->at && end[-1] == '.' && end[0] == '.') /* "1..2" */
        end--;
    if (end == r->at || !isfinite(*number) || starts_with(end, "...") ||
        (!strchr(" \t\n#,", *end) && !starts_with(end, "..")))
        return expected(r, "a number");
    pass(r, (size_t)(end - r->at));
    return true;
}

static const double *take_numbers(Reader *r, size_t *count)
{
    LIST(double) numbers = {0};
    do {
        double number;
        if (!take_number(r, &number))
            return NULL;
        list_push(r->arena, &numbers, number);
    } while (take_sign(r, ","));
    *count = numbers.count;
    return numbers.items;
}

/* Lines. */

/* "1,2" or "1,2..3,4". */
static bool take_values(Reader *r, Cue *cue)
{
    cue->start = cue->end = take_numbers(r, &cue->count);
    uint32_t dots = column(r);
    if (!cue->start || !take_sign(r, ".."))
        return cue->start;
    size_t count;
    if (!(cue->end = take_numbers(r, &count)))
        return false;
    if (count != cue->count)
        return fail_in(
            r->error, &r->script->file, r->line, dots,
            "there are %zu numbers before '..' and %zu after; write both ends whole, as in 0,0..1,2",
            cue->count, count);
    return cue->last > cue->first || fail_in(r->error, &r->script->file, r->line, dots,
                                             "a range of values needs a range of frames, such as 0..59");
}

static void add(Reader *r, Cue cue)
{
    list_push(r->arena, &r->script->cues, cue);
}

static bool read_settings(Reader *r, Cue cue)
{
    cue.kind = CUE_SET;
    do {
        size_t length = strcspn(r->at, "= \t\n#");
        if (!length || r->at[length + strspn(r->at + length, " \t")] != '=')
            return expected(r, "a uniform and its numbers, as in tint=1,0.5,0");
        cue.name = arena_string(r->arena, r->at, length);
        cue.column = column(r);
        pass(r, length);
        take_sign(r, "=");
        if (!take_values(r, &cue))
            return false;
        add(r, cue);
    } while (!at_line_end(r));
    return true;
}

/* What a button or a key does. */
static bool read_action(Reader *r, Cue cue)
{
    bool is_press = take_word(r, "press");
    cue.is_down = is_press || take_word(r, "down");
    if (!cue.is_down && !take_word(r, "up"))
        return expected(r, "down, up or press");
    add(r, cue);
    cue.first = ++cue.last;
    cue.is_down = false;
    cue.ends_press = true;
    if (is_press)
        add(r, cue);
    return true;
}

static bool read_mouse(Reader *r, Cue cue)
{
    if (!isalpha((unsigned char)*r->at)) {
        cue.kind = CUE_MOVE;
        cue.column = column(r);
        if (!take_values(r, &cue))
            return false;
        if (cue.count != 2)
            return fail_in(r->error, &r->script->file, r->line, cue.column,
                           "the mouse takes two numbers, as in 320,180");
        add(r, cue);
        if (at_line_end(r))
            return true;
    }
    cue.kind = CUE_BUTTON;
    return read_action(r, cue);
}

/* The codes are those of browsers, which Shadertoy passes on. */
static bool take_key(Reader *r, uint32_t *code)
{
    static const struct {
        const char *name;
        uint8_t code;
    } named[] = {{"backspace", 8}, {"tab", 9},  {"enter", 13},  {"shift", 16},
                 {"control", 17},  {"alt", 18}, {"escape", 27}, {"space", 32},
                 {"left", 37},     {"up", 38},  {"right", 39},  {"down", 40}};
    if (word_length(r) == 1 && (unsigned char)*r->at < 0x80 && isalnum((unsigned char)*r->at)) {
        *code = (uint32_t)(*r->at >= 'a' ? *r->at - 'a' + 'A' : *r->at);
        pass(r, 1);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        *code = named[i].code;
        if (take_word(r, named[i].name))
            return true;
    }
    return take_whole(r, UINT8_MAX, code) ||
           expected(r, "a key: a letter, a digit, a name such as space or left, or a code up to 255");
}

static bool read_cues(Reader *r)
{
    Cue cue = {.line = r->line};
    if (!take_whole(r, INT32_MAX, &cue.first))
        return expected(r, "a frame's number, or a range such as 0..59");
    cue.last = cue.first;
    if (take_sign(r, "..") && !take_whole(r, INT32_MAX, &cue.last))
        return expected(r, "the last frame's number");
    if (cue.last < cue.first)
        return fail_in(r->error, &r->script->file, r->line, 1, "frame %u comes before frame %u", cue.last,
                       cue.first);
    if (take_word(r, "set"))
        return read_settings(r, cue);
    if (take_word(r, "mouse"))
        return read_mouse(r, cue);
    uint32_t code = 0;
    if (!(take_word(r, "key") || expected(r, "set, mouse or key")) || !take_key(r, &code))
        return false;
    cue.kind = CUE_KEY;
    cue.key = (uint8_t)code;
    return read_action(r, cue);
}

static bool read_header(Reader *r)
{
    uint32_t version;
    if (!take_word(r, HEADER) || !take_whole(r, INT32_MAX, &version))
        return expected(r, "the line '" HEADER " 1', with which a script begins");
    return version == VERSION ||
           fail_in(of_kind(UNSUPPORTED, r->error), &r->script->file, r->line, 0,
                   "this script has version %u, and shoal reads version %d", version, VERSION);
}

/* Within a frame, an earlier press ends before anything else happens, and the rest go as they are written. */
static int compare_cues(const void *left, const void *right)
{
    const Cue *a = left, *b = right;
    const uint32_t keys[][2] = {{a->first, b->first},
                                {!a->ends_press, !b->ends_press},
                                {a->line, b->line},
                                {a->column, b->column},
                                {a->kind, b->kind}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

bool script_read(Arena *arena, const char *name, const char *text, Script *script, ShoalError *error)
{
    size_t size = text ? strlen(text) : 0;
    if (!text && !(text = file_read_into(arena, name, (size_t)MAX_MIB << 20, &size, error)))
        return false;
    script->file = (SourceFile){name, encoding_to_utf8(arena, text, size, NULL)};
    Reader r = {arena, script, script->file.text, .error = error};
    bool has_header = false;
    for (; *r.at; r.at += *r.at == '\n') {
        r.line_start = r.at;
        r.line++;
        pass(&r, 0);
        if (!at_line_end(&r)) {
            if (!(has_header ? read_cues(&r) : read_header(&r)))
                return false;
            has_header = true;
        }
        if (!at_line_end(&r))
            return expected(&r, "the end of the line");
        r.at += strcspn(r.at, "\n");
    }
    if (script->cues.count)
        qsort(script->cues.items, script->cues.count, sizeof(Cue), compare_cues);
    return has_header ||
           fail_file(error, name, "the script is empty; it begins with the line '" HEADER " 1'");
}
