/* shoal fit: the numbers with which a shader draws a given picture. */
#include "commands.h"
#include "guard.h"
#include "output.h"
#include "report.h"
#include "stop.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    ShaderSettings shader;
    ShoalFitOptions options;
    TextList bounds; /* each is a name, a zero byte, the least values, a zero byte, and the most */
    const char *output, *picture;
    bool json;
} FitSettings;

enum { JSON_VERSION = 1, JSON_DIGITS = 9 };

/* Bounds */

/* An empty side is open, and one value stands for all. `values` may be NULL. */
static size_t scan_side(const char *text, double open, double *values, size_t count)
{
    size_t given = *text ? scan_uniform_values(text, values) : 1;
    for (size_t i = *text ? given : 0; values && i < count; i++)
        values[i] = *text ? values[0] : open;
    return given;
}

static const char *parse_bounds(const char *text, void *field)
{
    static const char expected[] = "a name and a range, as in radius=0..1, radius=0.. or centre=0,0..16,9";
    char *equals = strchr(text, '='), *dots = equals ? strstr(equals, "..") : NULL;
    if (!dots || equals == text || strstr(dots + 1, "..") || strcmp(equals, "=..") == 0)
        return expected;
    *dots = 0;
    size_t least = scan_side(equals + 1, 0, NULL, 0), most = scan_side(dots + 2, 0, NULL, 0);
    if (!least || !most || (least != most && least != 1 && most != 1)) {
        *dots = '.';
        return expected;
    }
    *equals = 0;
    return parse_text_list(text, field);
}

/* The values are one block from malloc, at `least`. */
static bool read_bounds(const char *item, ShoalBounds *bounds, ShoalError *error)
{
    const char *least = item_value(item), *most = item_value(least) + 1;
    size_t count = scan_side(least, 0, NULL, 0);
    count = count > 1 ? count : scan_side(most, 0, NULL, 0);
    double *values = malloc(2 * count * sizeof *values);
    if (!values) {
        fail_with(error, NULL, "not enough memory");
        return false;
    }
    scan_side(least, -INFINITY, values, count);
    scan_side(most, INFINITY, values + count, count);
    *bounds = (ShoalBounds){item, values, values + count, count};
    return true;
}

/* The result */

static void print_text(const ShoalFitResult *result, FILE *stream)
{
    for (const ShoalFitted *name = result->names; name < result->names + result->name_count; name++) {
        fputs(name->name, stream);
        for (size_t i = 0; i < name->count; i++)
            fprintf(stream, "%c%.*g", i ? ',' : '=', JSON_DIGITS, name->values[i]);
        fputc('\n', stream);
    }
    fprintf(stream, "%s: the loss went from %.3g to %.3g in %" PRIu64 " draws\n",
            result->converged ? "converged" : "not converged", result->start_loss, result->loss,
            result->draws);
}

static void print_json(const ShoalFitResult *result)
{
    json_t *values = json_object(), *idle = json_array();
    for (const ShoalFitted *name = result->names; name < result->names + result->name_count; name++) {
        json_t *numbers = json_array();
        for (size_t i = 0; i < name->count; i++)
            json_array_append_new(numbers, json_real(name->values[i]));
        json_object_set_new(values, name->name, numbers);
        if (!name->has_effect)
            json_array_append_new(idle, json_string(name->name));
    }
    json_t *root = json_pack("{si sf so sb sf so sI}", "version", JSON_VERSION, "loss", result->loss,
                             "values", values, "converged", result->converged, "start_loss",
                             result->start_loss, "no_effect", idle, "draws", (json_int_t)result->draws);
    json_dumpf(root, stdout, JSON_REAL_PRECISION(JSON_DIGITS));
    putchar('\n');
    json_decref(root);
}

/* With no path, it only finds out whether the source could be written. */
static bool write_source(ShoalShader *shader, const char *path, ShoalError *error)
{
    size_t size;
    char *source = shoal_fitted_source(shader, &size, error);
    bool ok = source && (!path || shoal_write_file(path, source, size, error));
    shoal_free(source);
    return ok;
}

/* With no result, it only finds out whether the file could be written. */
static bool write_picture(const FitSettings *settings, const ShoalFitResult *result,
                          const ShoalOutputFormat *format, ShoalError *error)
{
    ShoalWriterOptions options = {.width = result ? 3 * result->width : 1,
                                  .height = result ? result->height : 1,
                                  .alpha = settings->shader.options.alpha};
    ShoalWriter *writer = shoal_writer_open(settings->picture, &options, error);
    stop_guard_writer(writer);
    bool ok =
        writer &&
        (!result || (output_add_floats(writer, format, result->strip, options.width, options.height, error) &&
                     shoal_writer_finish(writer, error)));
    stop_guard_writer(NULL);
    shoal_writer_free(writer);
    return ok;
}

/* The command */

static void show_progress(void *user, double fraction, double loss)
{
    char label[32];
    snprintf(label, sizeof label, "loss %.3g", loss);
    progress_show(user, fraction, label);
}

static ShoalFitResult *fit(ShoalShader *shader, const FitSettings *settings, ShoalError *error)
{
    ShoalBounds bounds[MAX_REPEATS];
    Progress progress = progress_start();
    ShoalFitOptions options = settings->options;
    options.target = input_path(options.target);
    options.frame = settings->shader.frame.first;
    options.bounds = bounds;
    options.on_progress = show_progress;
    options.user = &progress;
    size_t count = 0;
    while (count < settings->bounds.count &&
           read_bounds(settings->bounds.items[count], &bounds[count], error))
        count++;
    options.bounds_count = count;
    ShoalFitResult *result = error->failed ? NULL : shoal_fit(shader, &options, error);
    progress_erase();
    for (size_t i = 0; i < count; i++)
        free((void *)bounds[i].least);
    return result;
}

static int check_usage(const FitSettings *settings, const char *shader, ShoalOutputFormat *format)
{
    const char *output = settings->output, *picture = settings->picture;
    ShoalError error = {0};
    if (!settings->options.target)
        return usage_error(&fit_command, "fit needs a picture to match, as in --target photo.png");
    if (!settings->shader.free_names.count)
        return usage_error(&fit_command, "fit needs a name to change, as in --free RADIUS");
    if (strcmp(shader, "-") == 0 && strcmp(settings->options.target, "-") == 0)
        return usage_error(&fit_command, "standard input can be read only once");
    if (settings->json && is_standard_output(output))
        return usage_error(&fit_command, "--json and -o cannot both use standard output");
    if (output && shoal_output_format(output, NULL, format, &(ShoalError){0}))
        return usage_error(&fit_command, "-o writes the shader's source; for '%s', use --picture", output);
    if (picture && !shoal_output_format(picture, NULL, format, &error))
        return usage_error(&fit_command, "%s: %s", picture, error.message);
    if (picture && format->kind != SHOAL_OUTPUT_PICTURE)
        return usage_error(&fit_command, "--picture needs the name of one picture, such as fit.png");
    return STATUS_OK;
}

/* In `--free A B`, the later names are operands. The shader is the first operand that could not be a name. */
static int sort_operands(FitSettings *settings, Operands operands, const char **shader)
{
    size_t place = 0;
    while (place < operands.count && !strpbrk(operands.items[place], "./-"))
        place++;
    place = place < operands.count ? place : 0;
    *shader = operands.items[place];
    for (size_t i = 0; i < operands.count; i++)
        if (i != place && (!settings->shader.free_names.count ||
                           (strchr(operands.items[i], '.') && access(operands.items[i], F_OK) == 0) ||
                           parse_names(operands.items[i], &settings->shader.free_names)))
            return usage_error(&fit_command,
                               "fit takes one shader, so '%s' needs --target or --free before it",
                               operands.items[i]);
    return STATUS_OK;
}

static int run(void *given, Operands operands)
{
    FitSettings *settings = given;
    ShoalOutputFormat format = {0};
    const char *path;
    if (sort_operands(settings, operands, &path) != STATUS_OK ||
        check_usage(settings, path, &format) != STATUS_OK)
        return STATUS_USAGE;
    const char *output = settings->output ? output_path(settings->output) : NULL;
    ShoalOptions options = shader_options(&settings->shader);
    options.format = SHOAL_RGBA32F;
    ShoalError error = {0};
    ShoalShader *shader = shader_open(path, &settings->shader, &options, &error);
    bool can_write = shader && (!output || write_source(shader, NULL, &error)) &&
                     (!settings->picture || write_picture(settings, NULL, &format, &error));
    ShoalFitResult *result = can_write ? fit(shader, settings, &error) : NULL;
    /* The numbers come first, so that they are not lost if a file cannot be written. */
    if (result && settings->json)
        print_json(result);
    else if (result)
        print_text(result, is_standard_output(output) ? stderr : stdout);
    bool ok = result && (!output || write_source(shader, output, &error)) &&
              (!settings->picture || write_picture(settings, result, &format, &error));
    shoal_fit_free(result);
    shoal_close(shader);
    return ok ? STATUS_OK : report_error(&error);
}

#define FIELD(name) offsetof(FitSettings, name)

static const Option fit_options[] = {
    {"--target", NULL, "FILE", parse_source, FIELD(options.target),
     "the picture to match; the shader is drawn at its size"},
    {"--bounds", NULL, "NAME=A..B", parse_bounds, FIELD(bounds),
     "keep a free name between these values; either may be left out"},
    {"--method", NULL, "NAME", NULL, FIELD(options.method),
     "auto, gradient, or search, which uses no derivatives (auto)", .choices = "auto, gradient or search"},
    {"--draws", NULL, "N", parse_count, FIELD(options.max_draws),
     "stop looking after N pictures (6000 to 24000, by the count of numbers)"},
    {"-o", "--output", "FILE", parse_output, FIELD(output),
     "write the source with the fitted numbers in place"},
    {"--picture", NULL, "FILE", parse_output, FIELD(picture),
     "draw the start, the result and the target side by side"},
    {"--json", NULL, NULL, NULL, FIELD(json), "print JSON"},
    {0},
};

const Command fit_command = {
    .name = "fit",
    .usage = "SHADER --target FILE --free NAME...",
    .summary = "Find the numbers with which a shader draws a picture",
    .details = "Each free name is a uniform, a const, a global or a #define of floats. It starts\n"
               "from its value in the source, or from --set. A warning says if a name has no\n"
               "effect on the picture, or if the best picture that was found is not the target.\n\n"
               "Examples:\n"
               "  shoal fit sea.glsl --target photo.png --free SEA_HEIGHT,SEA_BASE -o new.glsl\n"
               "  shoal fit disc.glsl --target a.png --free radius --bounds radius=0..1 --json\n",
    .operand = "a shader",
    .many_operands = true,
    .bit = FOR_FIT,
    .groups = {{"Fitting", fit_options, 0}, SHADER_OPTION_GROUPS(FIELD(shader))},
    .settings_size = sizeof(FitSettings),
    .run = run,
};
