/* Looking names up in the table. */
#include "front/dialects/rows.h"

#include "base/prefix.h"

#include <stdlib.h>

const Dialect *dialect_of_header(const char *text)
{
    for (const Dialect *row = dialects; row->name; row++)
        if (row->has_header && row->has_header(text))
            return row;
    return NULL;
}

const Dialect *dialect_next(const Dialect *own, const Dialect *row)
{
    if (row && !row->is_shared)
        return NULL;
    for (row = row ? row + 1 : dialects; row->name; row++)
        if (row->is_shared)
            return row;
    return own && !own->is_shared ? own : NULL;
}

const HostName *dialect_find(const Dialect *own, const char *name)
{
    static const HostName none;
    const HostName *found = &none;
    for (const Dialect *row = NULL; (row = dialect_next(own, row));)
        for (const HostName *entry = row->names; entry->name; entry++)
            if (!entry->then[0] && strcmp(entry->name, name) == 0)
                found = entry;
    return found;
}

const char *dialect_current_name(const Dialect *own, const char *name)
{
    const HostName *entry = dialect_find(own, name);
    return entry->value && entry->spelling ? entry->spelling : name;
}

Uniform dialect_uniform(const HostName *entry)
{
    if (!entry->type)
        return (Uniform){.name = ""};
    const char *vector = strstr(entry->type, "vec");
    uint32_t rows = vector ? (uint32_t)(vector[3] - '0') : 1;
    bool is_array = entry->value == HOST_CHANNEL_SIZE || entry->value == HOST_CHANNEL_TIME;
    return (Uniform){entry->name,
                     entry->type[0] == 'i' ? SCALAR_INT : SCALAR_FLOAT,
                     rows,
                     1,
                     .count = is_array ? 4 * rows : rows,
                     .is_array = is_array};
}

HostValue dialect_channel_value(const Dialect *own, const char *uniform, const char *sampler,
                                uint32_t *element)
{
    const char *suffix = after_prefix(uniform, sampler);
    *element = 0;
    for (const Dialect *row = NULL; (row = dialect_next(own, row));)
        for (const HostName *entry = row->names; entry->name; entry++)
            if (suffix && entry->name[0] == '*' && strcmp(entry->name + 1, suffix) == 0)
                return entry->value;
    const HostName *array = dialect_find(own, uniform);
    int channel = dialect_declared_channel(own, sampler);
    if (channel < 0 || !dialect_uniform(array).is_array)
        return HOST_NOTHING;
    *element = (uint32_t)channel;
    return array->value;
}

const char *dialect_channel_stem(const Dialect *own)
{
    const char *stem = "";
    for (const Dialect *row = NULL; (row = dialect_next(own, row));)
        if (row->declares_channels)
            stem = row->channel;
    return stem;
}

int dialect_declared_channel(const Dialect *own, const char *sampler)
{
    const char *digit = after_prefix(sampler, dialect_channel_stem(own));
    return digit && *digit >= '0' && *digit <= '9' && !digit[1] ? *digit - '0' : -1;
}

int dialect_channel_number(const char *sampler)
{
    const char *number = sampler;
    for (const Dialect *row = dialects; row->name; row++)
        if (row->channel && starts_with(sampler, row->channel))
            number = after_prefix(sampler, row->channel);
    size_t digits = strspn(number, "0123456789");
    return digits > 0 && digits < 6 && !number[digits] ? (int)strtol(number, NULL, 10) : -1;
}

bool mentions_function(const char *code, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = code; (at = strstr(at, name)); at++)
        if (at > code && strchr(" \t\n", at[-1]) && at[length + strspn(at + length, " \t\n")] == '(')
            return true;
    return false;
}
