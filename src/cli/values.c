#include "values.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool scan_one_of(const char **text, const char *characters)
{
    bool found = **text && strchr(characters, **text);
    *text += found;
    return found;
}

bool scan_whole(const char **text, uint32_t most, uint32_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    unsigned long long value = strtoull(*text, &end, 10);
    *text = end;
    *number = (uint32_t)value;
    return value <= most;
}

bool scan_number(const char **text, double *number)
{
    char *end;
    *number = strtod(*text, &end);
    bool found = end > *text;
    *text = end + strspn(end, " ");
    return found;
}

bool is_whole_between(const char *text, uint32_t least, uint32_t most, uint32_t *number)
{
    return scan_whole(&text, most, number) && !*text && *number >= least;
}

size_t scan_to_choice(const char **choices)
{
    *choices = strchr(*choices, ':') ? strchr(*choices, ':') + 1 : *choices;
    *choices += strncmp(*choices, " or ", 4) == 0 ? 4 : strspn(*choices, ", ");
    return strcspn(*choices, ", ");
}

int choice_index(const char *text, const char *choices)
{
    int index = 0;
    for (size_t length; (length = scan_to_choice(&choices)); choices += length, index++)
        if (strlen(text) == length && strncmp(text, choices, length) == 0)
            return index;
    return -1;
}

const char *parse_text(const char *text, void *field)
{
    *(const char **)field = text;
    return *text ? NULL : "a name";
}

const char *parse_text_list(const char *text, void *field)
{
    TextList *list = field;
    return list->count < MAX_REPEATS ? parse_text(text, (void *)&list->items[list->count++])
                                     : "fewer repeats";
}

const char *parse_number(const char *text, void *field)
{
    const char *at = text;
    return scan_number(&at, field) && !*at && isfinite(*(double *)field) ? NULL : "a number";
}

const char *parse_positive(const char *text, void *field)
{
    const char *at = text;
    double number, divisor = 1;
    bool ok = scan_number(&at, &number);
    if (scan_one_of(&at, "/"))
        ok = ok && scan_number(&at, &divisor) && divisor > 0;
    if (!ok || *at || !(number / divisor > 0) || !isfinite(number / divisor))
        return "a number above 0";
    *(double *)field = number / divisor;
    return NULL;
}

const char *parse_count(const char *text, void *field)
{
    return is_whole_between(text, 1, INT32_MAX, field) ? NULL : "a whole number from 1";
}

const char *parse_point(const char *text, void *field)
{
    Point *point = field;
    const char *at = text;
    point->given = scan_number(&at, &point->x) && scan_one_of(&at, ",") && scan_number(&at, &point->y) &&
                   !*at && isfinite(point->x) && isfinite(point->y);
    return point->given ? NULL : "two numbers, as in 320,180";
}

const char *item_value(const char *item)
{
    return item + strlen(item) + 1;
}

const char *input_path(const char *name)
{
    return strcmp(name, "-") == 0 ? "/dev/stdin" : name;
}

const char *output_path(const char *name)
{
    return strcmp(name, "-") == 0 ? "/dev/stdout" : name;
}

bool is_standard_output(const char *name)
{
    return name && strcmp(output_path(name), "/dev/stdout") == 0;
}

bool write_text(char *text, const char *path, ShoalError *error)
{
    bool ok = text && shoal_write_file(path, text, strlen(text), error);
    shoal_free(text);
    return ok;
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
