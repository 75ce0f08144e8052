/* shoal probe: prints what one pixel computes, as text or as JSON. */
#include "commands.h"
#include "report.h"
#include "shader.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ShaderSettings shader;
    ShoalProbeOptions probe;
    Point pixel;
    bool json, history;
} ProbeSettings;

enum { NARROWED_VALUES = 1024, SHORT_HISTORY = 100, FLOAT_DIGITS = 9 };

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
    printf("%s%s", value->is_cut_short ? ", ..." : "", is_list ? ")" : "");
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
        putchar('\n');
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

/* Those that were never set get a line each, and the others share one. */
static void print_uniforms(const ShoalDependency *uniforms, size_t count)
{
    size_t unset = 0;
    for (; unset < count && uniforms[unset].is_unset; unset++) {
        fputs("  never set: ", stdout);
        print_value(uniforms[unset].name, &uniforms[unset].value);
        print_event(uniforms[unset].only_steers ? ", which decides a branch; first read" : ", first read",
                    uniforms[unset].place);
    }
    for (size_t i = unset; i < count; i++) {
        fputs(i > unset ? ", " : unset ? "  other uniforms: " : "  uniforms: ", stdout);
        print_value(uniforms[i].name, &uniforms[i].value);
    }
    if (count > unset)
        putchar('\n');
}

static void print_cause(const ShoalCause *cause)
{
    static const char *const kinds[] = {"NaN", "infinity", "failed assertion"};
    printf("\n%s", cause->is_first ? "first " : "");
    print_event(kinds[cause->kind], cause->place);
    if (cause->kind != SHOAL_CAUSE_ASSERTION)
        printf("  %s%s\n", cause->text, cause->reaches_color ? ", which goes into the color" : "");
    for (size_t i = 0; i < cause->call_count; i++) {
        printf("  in %s, ", cause->calls[i].function);
        print_event("called", cause->calls[i].place);
    }
    print_uniforms(cause->uniforms, cause->uniform_count);
}

/* Returns whether anything looks wrong. */
static bool print_summary(const ShoalProbe *probe)
{
    printf("pixel %u,%u of %s, frame %u\n", probe->x, probe->y, probe->pass, probe->frame);
    if (probe->is_discarded)
        print_event("discarded", probe->discard);
    else
        printf("color = (%s, %s, %s, %s)\n", format_float(probe->color[0]).text,
               format_float(probe->color[1]).text, format_float(probe->color[2]).text,
               format_float(probe->color[3]).text);
    for (size_t i = 0; i < probe->cause_count; i++)
        print_cause(&probe->causes[i]);
    bool has_unset = probe->uniform_count && probe->uniforms[0].is_unset;
    if (has_unset) {
        puts("\nthe color depends on a uniform that was never set; --set gives it a value");
        print_uniforms(probe->uniforms, probe->uniform_count);
    }
    return has_unset || probe->cause_count;
}

static void print_histories(const ShoalProbe *probe)
{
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

/* The history would bury a cause, and a long one is more than anyone reads. */
static void print_text(const ShoalProbe *probe, bool wants_history)
{
    bool has_cause = print_summary(probe);
    size_t values = 0;
    for (size_t i = 0; i < probe->history_count; i++)
        values += probe->histories[i].value_count;
    if (wants_history || (!has_cause && values <= SHORT_HISTORY))
        print_histories(probe);
    else if (values)
        printf("\n--history shows the %zu values given to variables; --var and --line show some\n", values);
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
    char *json = settings->json ? shoal_probe_json(probe, &error) : NULL;
    if (json)
        puts(json);
    else if (!settings->json)
        print_text(probe, settings->history || wanted.max_values);
    shoal_free(json);
    if (is_narrowed && !probe->history_count)
        report_warning("this pixel ran no assignment of the kind asked for");
    shoal_probe_free(probe);
    return error.failed ? report_error(&error) : STATUS_OK;
}

#define FIELD(name) offsetof(ProbeSettings, name)

static const Option probe_options[] = {
    {"--pixel", NULL, "X,Y", parse_point, FIELD(pixel), "the pixel, from 0,0 at the bottom left"},
    {"--pass", NULL, "NAME", parse_text, FIELD(probe.pass),
     "look into a render pass such as A, 'Cube A' or blur.glsl (Image)"},
    {"--face", NULL, "AXIS", NULL, FIELD(probe.face), "a cubemap pass's face: +x, -x, +y... (+x)",
     .choices = "+x, -x, +y, -y, +z or -z"},
    {"--history", NULL, NULL, NULL, FIELD(history), "show every value given to a variable"},
    {"--line", NULL, "[FILE:]N", parse_line, FIELD(probe), "show the history of this line"},
    {"--var", NULL, "NAME", parse_variable, FIELD(probe.variable), "show the history of this variable"},
    {"--iterations", NULL, "N", parse_count, FIELD(probe.max_values),
     "values to show for each line and variable (32; 1024 with --line or --var)"},
    {"--json", NULL, NULL, NULL, FIELD(json), "print JSON"},
    {0},
};

const Command probe_command = {
    .name = "probe",
    .usage = "SHADER --pixel X,Y",
    .summary = "Show why one pixel has its color",
    .details = "Prints the pixel's color, and for a NaN, an infinity or a failed st_assert, the\n"
               "operation, its operands, the calls that led there and the uniforms behind it.\n"
               "If nothing is wrong and the history of the variables is short, that follows.\n\n"
               "Examples:\n"
               "  shoal probe ocean.glsl --pixel 640,200 --time 10\n"
               "  shoal probe ocean.glsl --pixel 640,200 --var height\n"
               "  shoal probe project.json --pixel 10,10 --pass A --frame 5 --json\n",
    .operand = "a shader",
    .bit = FOR_PROBE,
    .groups = {{"Probe", probe_options, 0}, SHADER_OPTION_GROUPS(FIELD(shader))},
    .settings_size = sizeof(ProbeSettings),
    .run = run,
};
