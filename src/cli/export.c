/* shoal export: writes a shader in another form. Each target is a row of one table. */
#include "commands.h"
#include "report.h"
#include "shader.h"

#include <string.h>

typedef struct ExportTarget ExportTarget;

typedef struct {
    ShaderSettings shader;
    const ExportTarget *target;
    const char *output;
} ExportSettings;

struct ExportTarget {
    const char *name;
    /* Returns bytes to be released with shoal_free. */
    void *(*make)(ShoalShader *shader, const ExportSettings *settings, size_t *size, ShoalError *error);
};

static void *make_ir(ShoalShader *shader, const ExportSettings *settings, size_t *size, ShoalError *error)
{
    (void)settings;
    char *text = shoal_export_ir(shader, error);
    *size = text ? strlen(text) : 0;
    return text;
}

static const ExportTarget targets[] = {{"ir", make_ir}, {0}};
#define TARGET_NAMES "ir"

static const char *parse_target(const char *text, void *field)
{
    for (const ExportTarget *target = targets; target->name; target++)
        if (strcmp(text, target->name) == 0) {
            *(const ExportTarget **)field = target;
            return NULL;
        }
    return "one of: " TARGET_NAMES;
}

static int run(void *untyped, Operands operands)
{
    const ExportSettings *settings = untyped;
    if (!settings->target)
        return usage_error(&export_command, "export needs --to with one of: " TARGET_NAMES);
    const char *output = output_path(settings->output ? settings->output : "-");
    if (is_same_file(output, operands.items[0]))
        return usage_error(&export_command, "writing to '%s' would replace the shader", output);

    ShoalError error = {0};
    ShoalOptions options = shader_options(&settings->shader);
    ShoalShader *shader = shader_open(operands.items[0], &settings->shader, &options, &error);
    size_t size = 0;
    void *bytes = shader ? settings->target->make(shader, settings, &size, &error) : NULL;
    bool ok = bytes && shoal_write_file(output, bytes, size, &error);
    shoal_free(bytes);
    shoal_close(shader);
    return ok ? STATUS_OK : report_error(&error);
}

static const Option export_options[] = {
    {"--to", NULL, "TARGET", parse_target, offsetof(ExportSettings, target),
     "ir: the optimised kernel IR of every pass, as text"},
    {"-o", "--output", "FILE", parse_text, offsetof(ExportSettings, output),
     "the file to write (standard output)"},
    {0},
};

const Command export_command = {
    .name = "export",
    .usage = "SHADER --to TARGET [-o FILE]",
    .summary = "Write a shader in another form",
    .details = "\nExamples:\n"
               "  shoal export ocean.glsl --to ir | less\n"
               "  shoal export ocean.glsl --to ir --no-optimize -o ocean.ir\n",
    .operand = "a shader",
    .groups = {{"Output", export_options, 0}, SHADER_OPTION_GROUPS(offsetof(ExportSettings, shader))},
    .settings_size = sizeof(ExportSettings),
    .run = run,
};
