/* An error as compilers print theirs. */
#include "base/encoding.h"
#include "shoal.h"

#include <stdio.h>
#include <string.h>

/* Blanks that reach as far as the first `count` characters of `line` do. Those from U+3000 on are nearly all
 * twice as wide. Fails when the line is shorter than that. */
static bool indent_like(const char *line, size_t count, char *blanks)
{
    for (size_t size; count && *line; count--, line += size) {
        uint32_t character = encoding_character(line, &size);
        *blanks++ = character == '\t' ? '\t' : ' ';
        if (character >= 0x3000 && character != 0xfffd)
            *blanks++ = ' ';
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
    bool is_garbled =
        quoted && strstr(error->source_line, ENCODING_LOST) && !strstr(error->message, ENCODING_ADVICE);
    snprintf(text, SHOAL_ERROR_TEXT_SIZE, "%s%s: %s%s\n%s%s%s%s%s%s", error->file[0] ? error->file : "shoal",
             place, error->message, is_garbled ? " (on this line " ENCODING_ADVICE ")" : "",
             quoted ? "    " : "", quoted ? error->source_line : "", quoted ? "\n" : "",
             pointed ? "    " : "", pointed ? blanks : "", pointed ? "^\n" : "");
    for (char *at = text; *at; at++)
        if (((unsigned char)*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7f)
            *at = ' ';
    return text;
}
