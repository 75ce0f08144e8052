/* An error as compilers print theirs. */
#include "shoal.h"

#include <stdio.h>

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* Blanks that reach as far as the first `count` characters of `line` do. Those from U+3000 on are nearly all
 * twice as wide. Fails when the line is shorter than that. */
static bool indent_like(const char *line, size_t count, char *blanks)
{
    for (; count && *line; count--) {
        *blanks++ = *line == '\t' ? '\t' : ' ';
        if ((unsigned char)line[0] >= 0xe3 && is_continuation(line[1]))
            *blanks++ = ' ';
        for (line++; is_continuation(*line);)
            line++;
    }
    *blanks = 0;
    return !count;
}

const char *shoal_error_text(const ShoalError *error, char text[SHOAL_ERROR_TEXT_SIZE])
{
    char place[32] = "", blanks[sizeof error->source_line];
    if (error->line)
        snprintf(place, sizeof place, error->column ? ":%u:%u" : ":%u", error->line, error->column);
    bool quoted = error->line && error->source_line[0];
    bool pointed = quoted && error->column && indent_like(error->source_line, error->column - 1, blanks);
    snprintf(text, SHOAL_ERROR_TEXT_SIZE, "%s%s: %s\n%s%s%s%s%s%s", error->file[0] ? error->file : "shoal",
             place, error->message, quoted ? "    " : "", quoted ? error->source_line : "",
             quoted ? "\n" : "", pointed ? "    " : "", pointed ? blanks : "", pointed ? "^\n" : "");
    for (char *at = text; *at; at++)
        if (((unsigned char)*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7f)
            *at = ' ';
    return text;
}
