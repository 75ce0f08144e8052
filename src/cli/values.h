/* Parsers for the values of options. Each says which type of field it fills. */
#ifndef SHOAL_CLI_VALUES_H
#define SHOAL_CLI_VALUES_H

#include "options.h"

enum { MAX_REPEATS = 1024 }; /* of one option */

typedef struct {
    const char *items[MAX_REPEATS];
    size_t count;
} TextList;

typedef struct {
    bool given;
    double x, y;
} Point;

OptionParser parse_text;      /* const char *, not empty */
OptionParser parse_text_list; /* TextList; the option may be repeated */
OptionParser parse_number;    /* double, finite */
OptionParser parse_positive;  /* double; also a fraction, such as 30000/1001 */
OptionParser parse_count;     /* uint32_t, from 1 */
OptionParser parse_point;     /* Point, from X,Y */

/* Pieces for other parsers. Each scan advances `*text` past what it accepts. */
bool scan_one_of(const char **text, const char *characters);
bool scan_whole(const char **text, uint32_t most, uint32_t *number);
bool scan_number(const char **text, double *number); /* also "inf" and "nan" */
bool is_whole_between(const char *text, uint32_t least, uint32_t most, uint32_t *number);

/* For lists like Option.choices: the length of the next word, 0 at the end; and a word's position, or -1. */
size_t scan_to_choice(const char **choices);
int choice_index(const char *text, const char *choices);

/* The value in a TextList's item whose '=' has become a zero byte. */
const char *item_value(const char *item);

/* "-" stands for standard input or output. */
const char *input_path(const char *name);
const char *output_path(const char *name);
/* Under either of its names. `name` may be NULL. */
bool is_standard_output(const char *name);

/* Frees the library's text, which is NULL after a failure. */
bool write_text(char *text, const char *path, ShoalError *error);

/* Whether two names lead to one regular file. */
bool is_same_file(const char *a, const char *b);

#endif
