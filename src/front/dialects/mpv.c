/* mpv's user shaders. Most of what a hook can name depends on what it binds, and so is written for each by
 * project/mpv/code.c. */
#include "front/dialects/rows.h"

#include "base/prefix.h"

const HostName mpv_names[] = {
    {"shoal_frame", .value = HOST_FRAME},
    {"shoal_time", .value = HOST_TIME},
    {"linearize", .spelling = "shoal_to_light"}, /* these two are libplacebo's */
    {"delinearize", .spelling = "shoal_from_light"},
    {0},
};

/* A port to another host may keep the //! lines. It has that host's entry point, and either no hook() or one
 * that it calls itself. */
static bool is_port(const char *text)
{
    return (mentions_function(text, "mainImage") || mentions_function(text, "main")) &&
           (!mentions_function(text, "hook") || strstr(text, "= hook(") || strstr(text, "=hook("));
}

bool mpv_has_header(const char *text)
{
    static const char *const starts[] = {"//!HOOK ", "//!HOOK\t", "//!BIND "};
    for (const char *line = text; *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \t\n");
        for (size_t i = 0; i < COUNT_OF(starts); i++)
            if (starts_with(line, starts[i]))
                return !is_port(text);
    }
    return false;
}
