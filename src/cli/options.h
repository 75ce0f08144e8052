/* The table-driven parser for every command's options, and the help that is made from the same tables.
 *
 * A command lists groups of options. Each option names a parser and the field of the command's settings
 * that it fills. Settings start zeroed, and text in them points into argv. An option that several commands
 * share says what it means to each. The help, the man page and completion all show `option_listed`. */
#ifndef SHOAL_CLI_OPTIONS_H
#define SHOAL_CLI_OPTIONS_H

#include "shoal.h"

enum { STATUS_OK, STATUS_FAILED, STATUS_USAGE };

/* Returns NULL, or what was expected instead, as in "a whole number". `text` lies in argv, so a parser may
 * keep it and cut it in pieces. */
typedef const char *OptionParser(const char *text, void *field);

/* Most rows of a table of options end at their help. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* The commands that share options. */
enum {
    FOR_RENDER = 1 << 0,
    FOR_FILTER = 1 << 1,
    FOR_VIEW = 1 << 2,
    FOR_BENCH = 1 << 3,
    FOR_CHECK = 1 << 4,
    FOR_PROBE = 1 << 5,
    FOR_FIT = 1 << 6,
    FOR_EXPORT = 1 << 7,
    FOR_ANALYZE = 1 << 8,
    FOR_DISPATCH = 1 << 9,
    FOR_INFER = 1 << 10
};

/* What a shared option means to some commands. */
typedef struct {
    uint32_t commands;
    const char *help;    /* or UNLISTED */
    const char *choices; /* to show, if only some apply; the others are parsed all the same */
} OptionUse;

/* The commands have no use for the option, but a release took it, so scripts may still give it. */
#define UNLISTED NULL

/* Takes the place of a row's help. A command that is in none of the uses does not have the option. */
#define USES(...) .uses = ((const OptionUse[]){__VA_ARGS__, {0}})

/* A value with no parser is one of the choices, or else a whole number from `least` to `most`. Its field is a
 * uint32_t or an enum. The choices count up from `least`, unless they are numbers themselves. */
typedef struct {
    const char *name;  /* "--size", or "-o" */
    const char *alias; /* may be NULL */
    const char *value; /* its name in the help; NULL for a flag, whose field is a bool */
    OptionParser *parse;
    size_t offset;
    const char *help;
    const char *choices; /* all that is allowed, as a complaint says it: "a, b or c", or "one of: a, b" */
    uint32_t least, most;
    const OptionUse *uses;
} Option;

typedef struct {
    const char *title;
    const Option *options; /* ends with a zeroed one */
    size_t offset;         /* of the group's struct within the settings */
} OptionGroup;

typedef struct {
    char **items;
    size_t count;
} Operands;

enum { MAX_OPTION_GROUPS = 10 }; /* with the zeroed one that ends them */

typedef struct {
    const char *name;
    const char *usage;   /* what follows the name */
    const char *summary; /* one line */
    const char *details; /* the rest of the help, ending in examples */
    const char *operand; /* what it needs, such as "a shader"; NULL when it takes none */
    bool many_operands;
    uint32_t bit; /* its FOR_ bit, if it shares options */
    OptionGroup groups[MAX_OPTION_GROUPS];
    size_t settings_size;
    int (*run)(void *settings, Operands operands); /* returns the exit status */
} Command;

/* Parses what follows the command's name and runs it, or prints its help. Returns the exit status. */
int command_run(const Command *command, int count, char **arguments);
void command_print_help(const Command *command);

/* A row with the help and the choices that this command shows. The help is NULL if it shows none. */
Option option_listed(const Command *command, const Option *row);
bool group_is_listed(const Command *command, const OptionGroup *group);

/* The option with exactly this name or alias, listed or not, or NULL. `offset` is that of its field in the
 * settings. */
const Option *command_option(const Command *command, const char *name, size_t length, size_t *offset);

/* Prints the complaint and where to find help, and returns STATUS_USAGE. `command` may be NULL. */
int usage_error(const Command *command, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Finds the likeliest meaning of a mistyped word. Start with {word}, offer each name, then read `best`. */
typedef struct {
    const char *word;
    const char *best; /* NULL when nothing is close */
    size_t distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *name);

#endif
