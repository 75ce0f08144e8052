/* shoal probe: prints what one pixel computes, as text or as JSON. */
#include "commands.h"
#include "report.h"
#include "shader.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ShaderSettings shader;
    ShoalProbeOptions probe;
    Point pixel;
    bool json;
} ProbeSettings;

enum { NARROWED_VALUES = 1024, FLOAT_DIGITS = 9, JSON_VERSION = 1 };

typedef struct {
    char text[32];
} Number;

/* The fewest digits that read back as the same float. */
static Number format_float(double value)
{
    Number number = {"NaN"};
    if (isinf(value))
        snprintf(number.text, sizeof number.text, "%sInfinity", value < 0 ? "-" : "");
    for (int digits = 6; isfinite(value) && digits <= FLOAT_DIGITS; digits++) {
        snprintf(number.text, sizeof number.text, "%.*g", digits, value);
        if (strtof(number.text, NULL) == (float)value)
            break;
    }
    return number;
}

/* Text. */

/* A shader's text must not send control codes to the terminal. */
static void print_source(const char *text)
{
    for (text += strspn(text, " \t"); *text; text++)
        putchar((unsigned char)*text < ' ' || *text == 0x7f ? ' ' : *text);
}

static void print_scalar(const ShoalScalar *scalar)
{
    if (scalar->type == SHOAL_FLOAT)
        fputs(format_float(scalar->value).text, stdout);
    else if (scalar->type == SHOAL_BOOL)
        fputs(scalar->value != 0 ? "true" : "false", stdout);
    else
        printf("%.0f", scalar->value);
}

/* The field of a struct that a scalar belongs to, without the component that ends a vector's paths. */
static int field_length(const char *member)
{
    size_t length = strlen(member);
    bool is_component = length >= 2 && member[length - 2] == '.' && strchr("xyzw", member[length - 1]);
    length -= is_component ? 2 : 0;
    return memchr(member, '.', length) ? (int)length : 0;
}

static void print_value(const char *variable, const ShoalValue *value)
{
    bool is_list = value->scalar_count != 1;
    printf("%s%s = %s", variable, value->part, is_list ? "(" : "");
    for (size_t i = 0; i < value->scalar_count; i++) {
        const char *member = value->scalars[i].member, *before = i ? value->scalars[i - 1].member : "";
        int length = field_length(member), known = (int)strlen(value->part);
        fputs(i ? ", " : "", stdout);
        if (length > known &&
            (length != field_length(before) || strncmp(member, before, (size_t)length) != 0))
            printf("%.*s: ", length - known, member + known);
        print_scalar(&value->scalars[i]);
    }
    printf("%s%s\n", value->is_cut_short ? ", ..." : "", is_list ? ")" : "");
}

static void print_history(const ShoalHistory *history)
{
    for (size_t i = 0; i < history->value_count; i++) {
        const ShoalValue *value = &history->values[i];
        if (value->iteration > i)
            printf("%9s... %llu more; --iterations shows them\n", "",
                   (unsigned long long)(value->iteration - i));
        printf("%9s", "");
        if (history->count > 1)
            printf("#%-4llu ", (unsigned long long)value->iteration);
        print_value(history->variable, value);
    }
}

static void print_event(const char *event, ShoalPlace place)
{
    fputs(event, stdout);
    if (place.line) {
        printf(" at %s:%u: ", place.file, place.line);
        print_source(place.text);
    }
    putchar('\n');
}

static void print_summary(const ShoalProbe *probe, const ShoalProbeOptions *options)
{
    printf("pixel %u,%u of %s, frame %u\n", options->x, options->y, probe->pass, options->frame);
    if (probe->is_discarded)
        print_event("discarded", probe->discard);
    else
        printf("color = (%s, %s, %s, %s)\n", format_float(probe->color[0]).text,
               format_float(probe->color[1]).text, format_float(probe->color[2]).text,
               format_float(probe->color[3]).text);
    for (size_t i = 0; i < probe->fault_count; i++)
        print_event(isnan(probe->faults[i].value) ? "first NaN" : "first infinity", probe->faults[i].place);
}

static void print_text(const ShoalProbe *probe, const ShoalProbeOptions *options)
{
    print_summary(probe, options);
    ShoalPlace last = {0};
    for (size_t i = 0; i < probe->history_count; i++) {
        const ShoalHistory *history = &probe->histories[i];
        bool is_new_file = !last.file || strcmp(last.file, history->place.file) != 0;
        if (is_new_file)
            printf("\n%s\n", history->place.file);
        if (is_new_file || last.line != history->place.line) {
            printf("%5u  ", history->place.line);
            print_source(history->place.text);
            putchar('\n');
        }
        last = history->place;
        print_history(history);
    }
}

/* JSON. */

/* A file's name need not be UTF-8. */
static json_t *encode_text(const char *text)
{
    json_t *valid = json_string(text);
    char *ascii = valid ? NULL : strdup(text);
    if (!ascii)
        return valid;
    for (char *at = ascii; *at; at++)
        if ((unsigned char)*at > 0x7f)
            *at = '?';
    valid = json_string(ascii);
    free(ascii);
    return valid;
}

static json_t *encode_float(double value)
{
    return isfinite(value) ? json_real(value) : json_string(format_float(value).text);
}

static json_t *encode_place(ShoalPlace place)
{
    return json_pack("{so sI so}", "file", encode_text(place.file), "line", (json_int_t)place.line, "source",
                     encode_text(place.text));
}

static json_t *encode_scalar(const ShoalScalar *scalar)
{
    if (scalar->type == SHOAL_FLOAT)
        return encode_float(scalar->value);
    return scalar->type == SHOAL_BOOL ? json_boolean(scalar->value != 0)
                                      : json_integer((json_int_t)scalar->value);
}

static json_t *encode_history(const ShoalHistory *history)
{
    json_t *values = json_array(), *object = encode_place(history->place);
    for (size_t i = 0; i < history->value_count; i++) {
        const ShoalValue *value = &history->values[i];
        json_t *scalars = json_array();
        for (size_t j = 0; j < value->scalar_count; j++)
            json_array_append_new(scalars, encode_scalar(&value->scalars[j]));
        json_array_append_new(values, json_pack("{sI so so}", "iteration", (json_int_t)value->iteration,
                                                "part", encode_text(value->part), "value", scalars));
    }
    json_object_update_new(object, json_pack("{so sI so}", "name", encode_text(history->variable), "count",
                                             (json_int_t)history->count, "values", values));
    return object;
}

static void print_json(const ShoalProbe *probe, const ShoalProbeOptions *options)
{
    json_t *color = json_array(), *faults = json_array(), *variables = json_array();
    for (size_t i = 0; i < 4; i++)
        json_array_append_new(color, encode_float(probe->color[i]));
    for (size_t i = 0; i < probe->fault_count; i++) {
        json_t *fault = encode_place(probe->faults[i].place);
        json_object_set_new(fault, "value", encode_float(probe->faults[i].value));
        json_array_append_new(faults, fault);
    }
    for (size_t i = 0; i < probe->history_count; i++)
        json_array_append_new(variables, encode_history(&probe->histories[i]));
    json_t *root = json_pack("{si so s[II] sI so sb so so}", "version", JSON_VERSION, "pass",
                             encode_text(probe->pass), "pixel", (json_int_t)options->x,
                             (json_int_t)options->y, "frame", (json_int_t)options->frame, "color", color,
                             "discarded", probe->is_discarded, "not_finite", faults, "variables", variables);
    if (probe->is_discarded)
        json_object_set_new(root, "discarded_at", encode_place(probe->discard));
    json_dumpf(root, stdout, JSON_REAL_PRECISION(FLOAT_DIGITS));
    putchar('\n');
    json_decref(root);
}

/* The command. */

static const char *parse_line(const char *text, void *field)
{
    ShoalProbeOptions *options = field;
    char *colon = strrchr(text, ':');
    if (!is_whole_between(colon ? colon + 1 : text, 1, UINT32_MAX, &options->line))
        return "a line's number, as in 12 or noise.glsl:12";
    if (colon)
        *colon = '\0';
    options->file = colon ? text : NULL;
    return NULL;
}

/* The output names parts, such as `hit.normal`. Asking for one shows its whole variable. */
static const char *parse_variable(const char *text, void *field)
{
    char *part = strpbrk(text, ".[");
    if (part)
        *part = '\0';
    return parse_text(text, field);
}

static int run(void *untyped, Operands operands)
{
    const ProbeSettings *settings = untyped;
    Point pixel = settings->pixel;
    if (!pixel.given || !(pixel.x >= 0 && pixel.x <= INT32_MAX && pixel.y >= 0 && pixel.y <= INT32_MAX))
        return usage_error(&probe_command,
                           "probe needs a pixel, counted from 0,0 at the bottom left: --pixel X,Y");
    if (settings->shader.frames.count)
        return usage_error(&probe_command, "probe looks at one frame: --frame N");
    ShoalProbeOptions wanted = settings->probe;
    wanted.x = (uint32_t)pixel.x;
    wanted.y = (uint32_t)pixel.y;
    wanted.frame = settings->shader.frame.first;
    bool is_narrowed = wanted.line || wanted.variable;
    if (!wanted.max_values && is_narrowed)
        wanted.max_values = NARROWED_VALUES;

    ShoalError error = {0};
    ShoalOptions options = shader_options(&settings->shader);
    ShoalShader *shader = shader_open(operands.items[0], &settings->shader, &options, &error);
    ShoalProbe *probe = shader ? shoal_probe(shader, &wanted, &error) : NULL;
    shoal_close(shader);
    if (!probe)
        return report_error(&error);
    (settings->json ? print_json : print_text)(probe, &wanted);
    if (is_narrowed && !probe->history_count)
        report_warning("this pixel ran no assignment of the kind asked for");
    shoal_probe_free(probe);
    return STATUS_OK;
}

#define FIELD(name) offsetof(ProbeSettings, name)

static const Option probe_options[] = {
    {"--pixel", NULL, "X,Y", parse_point, FIELD(pixel), "the pixel, from 0,0 at the bottom left"},
    {"--pass", NULL, "NAME", parse_text, FIELD(probe.pass),
     "a pass such as A, 'Cube A' or blur.glsl (Image)"},
    {"--face", NULL, "AXIS", NULL, FIELD(probe.face), "a cubemap pass's face: +x, -x, +y... (+x)",
     .choices = "+x, -x, +y, -y, +z or -z"},
    {"--line", NULL, "[FILE:]N", parse_line, FIELD(probe), "show only this line"},
    {"--var", NULL, "NAME", parse_variable, FIELD(probe.variable), "show only this variable"},
    {"--iterations", NULL, "N", parse_count, FIELD(probe.max_values),
     "values to show for each line and variable (32; 1024 with --line or --var)"},
    {"--json", NULL, NULL, NULL, FIELD(json), "print JSON"},
    {0},
};

const Command probe_command = {
    .name = "probe",
    .usage = "SHADER --pixel X,Y",
    .summary = "Show what one pixel computes, line by line",
    .details = "Prints the pixel's color, every value given to a variable, and the first lines\n"
               "to make a value that is not finite.\n\n"
               "Examples:\n"
               "  shoal probe ocean.glsl --pixel 640,200 --time 10\n"
               "  shoal probe ocean.glsl --pixel 640,200 --var height\n"
               "  shoal probe project.json --pixel 10,10 --pass A --frame 5 --json\n",
    .operand = "a shader",
    .groups = {{"Probe", probe_options, 0}, SHADER_OPTION_GROUPS(FIELD(shader))},
    .settings_size = sizeof(ProbeSettings),
    .run = run,
};
