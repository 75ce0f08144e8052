#include "back/interp/findings.h"

#include "base/prefix.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *const kind_names[] = {
    [SHOAL_OUT_OF_RANGE] = "out_of_range",
    [SHOAL_DIVERGENT_BARRIER] = "divergent_barrier",
    [SHOAL_RACE] = "race",
    [SHOAL_UNINITIALIZED] = "uninitialized",
    [SHOAL_UNDEFINED_SHUFFLE] = "undefined_shuffle",
    [SHOAL_UNDEFINED_SHIFT] = "undefined_shift",
    [SHOAL_DIVERGENT_MATRIX] = "divergent_matrix",
    [SHOAL_SUBGROUP_SIZE] = "subgroup_size",
};

const char *finding_kind_name(ShoalFindingKind kind)
{
    return kind_names[kind];
}

static bool is_same_line(SourcePlace x, SourcePlace y)
{
    return x.file == y.file && x.line == y.line;
}

static bool is_same(const Finding *x, const Finding *y)
{
    if (x->kind != y->kind || x->cause != y->cause)
        return false;
    bool is_in_place = is_same_line(x->place, y->place) &&
                       (x->kind != SHOAL_RACE || is_same_line(x->other_place, y->other_place));
    bool is_swapped = x->kind == SHOAL_RACE && is_same_line(x->place, y->other_place) &&
                      is_same_line(x->other_place, y->place);
    return (is_in_place || is_swapped) && strcmp(x->subject, y->subject) == 0;
}

Finding *findings_note(Findings *findings, Finding found)
{
    if (findings->is_deaf)
        return NULL;
    for (uint32_t i = findings->list.count; i-- > 0;) {
        if (is_same(&findings->list.items[i], &found)) {
            findings->list.items[i].count++;
            return NULL;
        }
    }
    found.count = 1;
    found.message = "";
    list_push(findings->arena, &findings->list, found);
    return &findings->list.items[findings->list.count - 1];
}

void findings_describe(const Findings *findings, Finding *finding, const char *message)
{
    finding->message = findings->circumstance
                           ? arena_format(findings->arena, "%s: %s", findings->circumstance, message)
                           : message;
}

/* Ignoring */

bool findings_check_rule(const char *rule, ShoalError *error)
{
    size_t length = strcspn(rule, ":");
    for (size_t i = 0; i < COUNT_OF(kind_names); i++)
        if (strlen(kind_names[i]) == length && memcmp(kind_names[i], rule, length) == 0)
            return !rule[length] || rule[length + 1] ||
                   fail(of_kind(ARGUMENT, error),
                        "ShoalKernelOptions.ignored needs a line or a variable after the colon of '%s'",
                        rule);
    return fail(
        of_kind(ARGUMENT, error),
        "ShoalKernelOptions.ignored cannot take '%s': it starts with out_of_range, divergent_barrier, "
        "race, uninitialized, undefined_shuffle, undefined_shift, divergent_matrix or subgroup_size",
        rule);
}

/* "12", or "tile.glsl:12" with any end of the file's path. */
static bool names_place(const char *text, const SourceMap *map, SourcePlace place)
{
    const char *colon = strrchr(text, ':'), *number = colon ? colon + 1 : text;
    if (!place.line || number[strspn(number, "0123456789")] || strtoull(number, NULL, 10) != place.line)
        return false;
    if (!colon)
        return true;
    const char *path = map->files.items[place.file].name;
    size_t length = (size_t)(colon - text), whole = strlen(path);
    return length <= whole && memcmp(path + whole - length, text, length) == 0 &&
           (length == whole || path[whole - length - 1] == '/');
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* The line has "shoal: ignore", and later the kind's name. */
static bool has_comment(const SourceMap *map, SourcePlace place, const char *kind)
{
    static const char mark[] = "shoal: ignore ";
    size_t length = 0, mark_length = strlen(mark), kind_length = strlen(kind);
    const char *line = place.line ? source_line(&map->files.items[place.file], place.line, &length) : "";
    bool is_marked = false;
    for (size_t at = 0, left = length; left; at++, left--) {
        if (is_marked && left >= kind_length && memcmp(line + at, kind, kind_length) == 0 &&
            !is_in_word(line[at - 1]) && (left == kind_length || !is_in_word(line[at + kind_length])))
            return true;
        is_marked |= left >= mark_length && memcmp(line + at, mark, mark_length) == 0;
    }
    return false;
}

bool finding_is_ignored(const Finding *finding, const SourceMap *map, const char *const *rules, size_t count)
{
    const char *kind = kind_names[finding->kind];
    /* Only a value's first use is noted, so naming that would hide the others. */
    SourcePlace other = finding->kind == SHOAL_RACE ? finding->other_place : finding->place;
    for (size_t i = 0; i < count; i++) {
        if (!starts_with(rules[i], kind))
            continue;
        const char *colon = rules[i] + strlen(kind);
        if (!*colon || strcmp(colon + 1, finding->subject) == 0 ||
            names_place(colon + 1, map, finding->place) || names_place(colon + 1, map, other))
            return true;
    }
    return has_comment(map, finding->place, kind) || has_comment(map, other, kind);
}
