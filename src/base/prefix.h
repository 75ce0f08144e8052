/* Tests of how a string starts. They are inline so that a literal's length is known when compiling. */
#ifndef SHOAL_BASE_PREFIX_H
#define SHOAL_BASE_PREFIX_H

#include <stdbool.h>
#include <string.h>

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The rest of the text, or NULL if it starts otherwise. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
    return starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

/* Whether `name` is the first `length` bytes of `whole`, or a member or an element of that: "a.b" and "a[0]"
 * are within "a", but "ab" is not. */
static inline bool name_is_within(const char *name, const char *whole, size_t length)
{
    return strncmp(name, whole, length) == 0 && strchr(".[", name[length]);
}

#endif
