#include "options.h"

#include "guard.h"
#include "values.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int usage_error(const Command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("shoal: ", stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\nTry 'shoal %s%s--help'.\n", command ? command->name : "", command ? " " : "");
    return STATUS_USAGE;
}

enum { MAX_WORD = 32 };

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = least(strlen(a), MAX_WORD), b_length = least(strlen(b), MAX_WORD);
    size_t cost[MAX_WORD + 1][MAX_WORD + 1];
    for (size_t i = 0; i <= a_length; i++)
        for (size_t j = 0; j <= b_length; j++) {
            cost[i][j] = i + j;
            if (!i || !j)
                continue;
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[a_length][b_length];
}

void suggestion_offer(Suggestion *suggestion, const char *name)
{
    const char *typed = suggestion->word + strspn(suggestion->word, "-"), *known = name + strspn(name, "-");
    size_t length = strlen(typed);
    bool abbreviates = length >= 3 && strncmp(typed, known, length) == 0;
    size_t distance = least(edit_distance(typed, known), abbreviates ? 1 : SIZE_MAX);
    if (distance <= least((length + 1) / 3, 3) && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}

static bool is_spelt(const char *spelling, const char *name, size_t length)
{
    return spelling && strlen(spelling) == length && strncmp(spelling, name, length) == 0;
}

static const OptionUse *find_use(const Command *command, const Option *row)
{
    for (const OptionUse *use = row->uses; use && use->commands; use++)
        if (use->commands & command->bit)
            return use;
    return NULL;
}

static bool is_accepted(const Command *command, const Option *row)
{
    return !row->uses || find_use(command, row);
}

Option option_listed(const Command *command, const Option *row)
{
    Option listed = *row;
    const OptionUse *use = find_use(command, row);
    listed.help = use ? use->help : row->help;
    listed.choices = use && use->choices ? use->choices : row->choices;
    return listed;
}

bool group_is_listed(const Command *command, const OptionGroup *group)
{
    for (const Option *row = group->options; row->name; row++)
        if (option_listed(command, row).help)
            return true;
    return false;
}

const Option *command_option(const Command *command, const char *name, size_t length, size_t *offset)
{
    for (const OptionGroup *group = command->groups; group->options; group++)
        for (const Option *option = group->options; option->name; option++)
            if ((is_spelt(option->name, name, length) || is_spelt(option->alias, name, length)) &&
                is_accepted(command, option)) {
                *offset = group->offset + option->offset;
                return option;
            }
    return NULL;
}

typedef struct {
    const Option *option;
    const char *name; /* the spelling that was used */
    size_t offset;
    char *value; /* when attached, as in --size=8x8 or -DNAME */
} Match;

static bool find_option(const Command *command, char *argument, Match *match)
{
    size_t length = argument[1] == '-' ? strcspn(argument, "=") : 2;
    const Option *option = match->option = command_option(command, argument, length, &match->offset);
    char *rest = argument + length;
    if (!option || (*rest && *rest != '=' && !option->value))
        return false;
    match->name = is_spelt(option->name, argument, length) ? option->name : option->alias;
    match->value = *rest ? rest + (*rest == '=') : NULL;
    return true;
}

static int unknown_option(const Command *command, char *argument)
{
    argument[strcspn(argument, "=")] = 0;
    Suggestion suggestion = {.word = argument};
    suggestion_offer(&suggestion, "--help");
    for (const OptionGroup *group = command->groups; group->options; group++)
        for (const Option *option = group->options; option->name; option++) {
            if (!is_accepted(command, option))
                continue;
            suggestion_offer(&suggestion, option->name);
            if (option->alias)
                suggestion_offer(&suggestion, option->alias);
        }
    if (suggestion.best)
        return usage_error(command, "unknown option '%s'; did you mean '%s'?", argument, suggestion.best);
    if (argument[1] != '-' && strchr(argument, '.'))
        return usage_error(command, "unknown option '%s'; for a file of that name, write './%s'", argument,
                           argument);
    return usage_error(command, "unknown option '%s'", argument);
}

/* As an OptionParser. */
static const char *parse_value(const Option *option, const char *text, void *field)
{
    static char range[64];
    const char *word = strcmp(text, "center") == 0 ? "centre" : text; /* the one word with two spellings */
    int index = option->choices ? choice_index(word, option->choices) : 0;
    if (index < 0)
        return option->choices;
    if (option->parse)
        return option->parse(text, field);
    if (option->choices) {
        if (!is_whole_between(text, 0, UINT32_MAX, field))
            *(uint32_t *)field = option->least + (uint32_t)index;
        return NULL;
    }
    snprintf(range, sizeof range, "a whole number from %u to %u", option->least, option->most);
    return is_whole_between(text, option->least, option->most, field) ? NULL : range;
}

static int apply(const Command *command, const Match *match, void *settings)
{
    void *field = (char *)settings + match->offset;
    if (!match->option->value) {
        *(bool *)field = true;
        return match->value ? usage_error(command, "%s takes no value", match->name) : STATUS_OK;
    }
    if (!match->value)
        return usage_error(command, "%s needs a value: %s %s", match->name, match->name,
                           match->option->value);
    char typed[256];
    snprintf(typed, sizeof typed, "%s", match->value);
    const char *expected = parse_value(match->option, match->value, field);
    if (expected && expected == match->option->choices)
        expected = option_listed(command, match->option).choices;
    return expected ? usage_error(command, "%s needs %s, not '%s'", match->name, expected, typed) : STATUS_OK;
}

/* Operands are gathered at the front of `arguments`. */
static int parse(const Command *command, int count, char **arguments, void *settings, Operands *operands)
{
    bool options_ended = false;
    for (int i = 0; i < count; i++) {
        char *argument = arguments[i];
        Match match;
        if (options_ended || argument[0] != '-' || !argument[1]) {
            operands->items[operands->count++] = argument;
        } else if (strcmp(argument, "--") == 0) {
            options_ended = true;
        } else if (find_option(command, argument, &match)) {
            if (match.option->value && !match.value && i + 1 < count)
                match.value = arguments[++i];
            if (apply(command, &match, settings) != STATUS_OK)
                return STATUS_USAGE;
        } else {
            return unknown_option(command, argument);
        }
    }
    size_t allowed = command->operand ? 1 : 0;
    if (operands->count < allowed)
        return usage_error(command, "%s needs %s: shoal %s %s", command->name, command->operand,
                           command->name, command->usage);
    if (operands->count > allowed && !command->many_operands)
        return usage_error(command, "unexpected argument '%s': shoal %s %s", operands->items[allowed],
                           command->name, command->usage);
    return STATUS_OK;
}

static bool asks_for_help(int count, char **arguments)
{
    for (int i = 0; i < count && strcmp(arguments[i], "--") != 0; i++)
        if (strcmp(arguments[i], "--help") == 0 || strcmp(arguments[i], "-h") == 0)
            return true;
    return false;
}

int command_run(const Command *command, int count, char **arguments)
{
    if (asks_for_help(count, arguments)) {
        command_print_help(command);
        return STATUS_OK;
    }
    void *settings = calloc(1, command->settings_size);
    if (!settings) {
        fputs("shoal: not enough memory\n", stderr);
        return STATUS_FAILED;
    }
    Operands operands = {.items = arguments};
    int status = parse(command, count, arguments, settings, &operands);
    if (status == STATUS_OK) {
        guard_command(command, operands);
        status = command->run(settings, operands);
    }
    free(settings);
    return status;
}

enum { HELP_COLUMN = 24, HELP_WIDTH = 80 };

static void print_option(const Command *command, const Option *row)
{
    const Option listed = option_listed(command, row), *option = &listed;
    if (!option->help)
        return;
    int column =
        printf("  %s%s%s%s%s", option->name, option->alias ? ", " : "", option->alias ? option->alias : "",
               option->value ? " " : "", option->value ? option->value : "");
    if (column >= HELP_COLUMN - 1) {
        putchar('\n');
        column = 0;
    }
    for (const char *word = option->help; *word; word += strspn(word, " ")) {
        int length = (int)strcspn(word, " ");
        if (column > HELP_COLUMN && column + 1 + length > HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, word);
        word += length;
    }
    putchar('\n');
}

void command_print_help(const Command *command)
{
    printf("Usage: shoal %s %s [OPTION]...\n\n%s.\n%s", command->name, command->usage, command->summary,
           command->details);
    for (const OptionGroup *group = command->groups; group->options; group++) {
        if (group_is_listed(command, group))
            printf("\n%s:\n", group->title);
        for (const Option *row = group->options; row->name; row++)
            print_option(command, row);
    }
}
