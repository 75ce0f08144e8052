/* ISF's expressions for the size of a buffer, such as "max(floor($WIDTH * $quality), 1.0)". */
#include "front/project/readers.h"

#include "base/format.h"

#include <ctype.h>
#include <math.h>

typedef struct {
    Project *project;
    SizeRule *rule;
    const char *at;
    uint32_t depth;
} Reader;

static const struct {
    const char *name;
    double (*unary)(double);
    double (*binary)(double, double);
} functions[] = {
    {"floor", .unary = floor}, {"ceil", .unary = ceil}, {"round", .unary = round}, {"abs", .unary = fabs},
    {"sqrt", .unary = sqrt},   {"exp", .unary = exp},   {"ln", .unary = log},      {"log2", .unary = log2},
    {"sin", .unary = sin},     {"cos", .unary = cos},   {"min", .binary = fmin},   {"max", .binary = fmax},
    {"pow", .binary = pow},    {"mod", .binary = fmod},
};

static bool read_operations(Reader *reader, size_t level);

static bool accept(Reader *reader, char sign)
{
    reader->at += strspn(reader->at, " \t");
    bool found = *reader->at == sign;
    reader->at += found;
    return found;
}

static bool accept_word(Reader *reader, const char *word)
{
    size_t length = strlen(word);
    bool found = strncmp(reader->at, word, length) == 0 && !isalnum((unsigned char)reader->at[length]) &&
                 reader->at[length] != '_';
    reader->at += found ? length : 0;
    return found;
}

static bool add(Reader *reader, SizeStep step)
{
    list_push(&reader->project->arena, reader->rule, step);
    return reader->rule->count <= SIZE_MAX_STEPS;
}

static bool read_variable(Reader *reader)
{
    if (accept_word(reader, "WIDTH"))
        return add(reader, (SizeStep){.kind = SIZE_OF_WIDTH});
    if (accept_word(reader, "HEIGHT"))
        return add(reader, (SizeStep){.kind = SIZE_OF_HEIGHT});
    for (uint32_t i = 0; i < reader->project->parameters.count; i++)
        if (accept_word(reader, reader->project->parameters.items[i].name))
            return add(reader, (SizeStep){SIZE_PARAMETER, .parameter = i});
    return false;
}

static bool read_arguments(Reader *reader, size_t function)
{
    SizeStep step = {functions[function].unary ? SIZE_UNARY : SIZE_BINARY, .unary = functions[function].unary,
                     .binary = functions[function].binary};
    bool ok = accept(reader, '(') && read_operations(reader, 0);
    if (step.unary)
        return ok && add(reader, step) && accept(reader, ')');
    uint32_t count = 1;
    for (; ok && accept(reader, ','); count++)
        ok = read_operations(reader, 0) && add(reader, step);
    return ok && count > 1 && accept(reader, ')');
}

static bool read_operand(Reader *reader)
{
    if (accept(reader, '('))
        return read_operations(reader, 0) && accept(reader, ')');
    if (accept(reader, '$'))
        return read_variable(reader);
    if (accept(reader, '-'))
        return add(reader, (SizeStep){.kind = SIZE_NUMBER}) && read_operations(reader, 2) &&
               add(reader, (SizeStep){SIZE_BINARY, .binary = size_operator('-')});
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (accept_word(reader, functions[i].name))
            return read_arguments(reader, i);
    if (!isdigit((unsigned char)*reader->at) && *reader->at != '.')
        return false;
    char *end;
    double number = format_read_double(reader->at, &end);
    bool is_number = end > reader->at;
    reader->at = end;
    return is_number && add(reader, (SizeStep){SIZE_NUMBER, .number = number});
}

static bool read_operations(Reader *reader, size_t level)
{
    static const char *const signs[] = {"+-", "*/%", "^"}; /* the later bind tighter */
    if (level == COUNT_OF(signs))
        return read_operand(reader);
    bool ok = ++reader->depth <= SIZE_MAX_STEPS && read_operations(reader, level + 1);
    while (ok && *(reader->at += strspn(reader->at, " \t")) && strchr(signs[level], *reader->at)) {
        SizeStep step = {SIZE_BINARY, .binary = size_operator(*reader->at++)};
        ok = read_operations(reader, level + 1) && add(reader, step);
    }
    reader->depth--;
    return ok;
}

const char *isf_read_size(Project *project, const char *text, SizeRule *rule)
{
    Reader reader = {project, rule, .at = text};
    return read_operations(&reader, 0) && !*reader.at ? NULL : reader.at;
}
