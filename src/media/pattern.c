#include "media/writer.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The length of the field that starts here, or 0. */
static size_t field_length(const char *text)
{
    if (text[0] != '%')
        return 0;
    size_t digits = strspn(text + 1, "0123456789");
    if (digits > 3 || text[1 + digits] != 'd')
        return 0;
    return text[1] != '0' && isalpha((unsigned char)text[2 + digits]) ? 0 : 2 + digits;
}

static bool is_escape(const char *text)
{
    return text[0] == '%' && text[1] == '%';
}

uint32_t pattern_count_fields(const char *path)
{
    uint32_t count = 0;
    for (const char *at = path_name(path); *at; at += is_escape(at) ? 2 : 1)
        count += field_length(at) > 0;
    return count;
}

bool pattern_expand(const char *path, uint32_t number, char name[FILE_MAX_PATH])
{
    const char *active = pattern_count_fields(path) ? path_name(path) : path + strlen(path);
    size_t length = 0;
    for (const char *at = path; *at && length < FILE_MAX_PATH;) {
        if (at >= active && field_length(at)) {
            int digits = at[1] == 'd' ? 1 : (int)strtol(at + 1, NULL, 10);
            length += (size_t)snprintf(name + length, FILE_MAX_PATH - length, "%0*u", digits, number);
            at += field_length(at);
        } else {
            name[length++] = *at;
            at += at >= active && is_escape(at) ? 2 : 1;
        }
    }
    if (length >= FILE_MAX_PATH)
        return false;
    name[length] = 0;
    return true;
}

/* A name belongs to the sequence if one of the numbers in it gives that name back. */
bool pattern_find_number(const char *pattern, const char *name, uint32_t *number)
{
    char made[FILE_MAX_PATH];
    for (const char *at = name; *at; at++) {
        *number = 0;
        for (int digits = 0; digits < 10 && at[digits] >= '0' && at[digits] <= '9'; digits++) {
            *number = 10 * *number + (uint32_t)(at[digits] - '0');
            if (pattern_expand(pattern, *number, made) && strcmp(made, name) == 0)
                return true;
        }
    }
    return false;
}
