/* A command line, with a word on each line. It is parsed, and the command is not run. The first word may
 * instead be "shader", "kernel" or "name", and the rest are then values that only the library takes apart. */
#include "confine.h"

#include "base/error.h"
#include "cli/values.h"
#include "media/writer.h"

#include <stdlib.h>

#define main program_main
#include "cli/main.c" /* NOLINT(bugprone-suspicious-include): its list of commands is private */
#undef main

enum { MAX_WORDS = 512 };

static int do_nothing(void *settings, Operands operands)
{
    (void)settings;
    (void)operands;
    return STATUS_OK;
}

/* The guard of outputs is left out, since it serves one command and may end the process.
 * NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage) */
int __real_command_run(const Command *command, int count, char **arguments);

int __wrap_command_run(const Command *command, int count, char **arguments)
{
    Command idle = *command;
    idle.run = do_nothing;
    return __real_command_run(&idle, count, arguments);
}

void __wrap_guard_command(void)
{
}

const char *__wrap_parse_source(const char *text, void *field)
{
    return parse_text(text, field);
}

const char *__wrap_parse_output(const char *text, void *field)
{
    return parse_text(text, field);
}
/* NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage) */

static void parse_quietly(int count, char **words, ShoalError *error)
{
    confine_silence();
    if (run(count, words) != STATUS_OK)
        fail(error, "bad usage");
}

static const double numbers[] = {1, 2};
static const ShoalOptions interpreted = {8, 8, .device = SHOAL_DEVICE_INTERP, .threads = 1};

/* A definition, a free name, a channel, a target and a uniform. */
static void give_to_shader(const char *const *values, ShoalError *error)
{
    static const char source[] =
        "struct S { vec2 a[2]; }; uniform S s; const vec2 k[2] = vec2[](vec2(1), vec2(2));\n"
        "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, s.a[N] + k[1]); }\n";
    const ShoalChannel channel = {values[2], .pixels = numbers, .width = 1, .height = 1};
    ShoalOptions options = interpreted;
    options.defines = &values[0];
    options.free_names = &values[1];
    options.channels = &channel;
    options.define_count = options.free_count = options.channel_count = 1;
    options.target = *values[3] ? values[3] : NULL;
    ShoalShader *shader = shoal_open_source("shader.glsl", source, strlen(source), &options, error);
    if (shader && shoal_set_uniform(shader, values[4], numbers, COUNT_OF(numbers), error))
        shoal_free(shoal_fitted_source(shader, NULL, error));
    shoal_close(shader);
}

/* A finding to ignore, a sampler, a constant, a binding, a type, and a comment on the faulty line. */
static void give_to_kernel(const char *const *values, ShoalError *error)
{
    static const char code[] = "#version 450\n"
                               "layout(local_size_x = 2) in; layout(constant_id = 3) const int N = 0;\n"
                               "layout(set = 1, binding = 2) buffer B { int x[]; } b[2];\n"
                               "layout(binding = 0) uniform sampler2D t[2];\n"
                               "void main() { b[0].x[N] = int(gl_LocalInvocationIndex); } // ";
    char source[sizeof code + 64];
    snprintf(source, sizeof source, "%s%.60s\n", code, values[5]);
    const ShoalKernelOptions options = {.check = true,
                                        .ignored = &values[0],
                                        .ignored_count = 1,
                                        .samplers = &(ShoalSampler){.binding = values[1]},
                                        .sampler_count = 1,
                                        .constants = &(ShoalConstant){values[2], numbers, 1},
                                        .constant_count = 1};
    ShoalKernel *kernel =
        shoal_kernel_open_source("k.comp", source, strlen(source), &options, &interpreted, error);
    if (kernel && shoal_kernel_bind(kernel, values[3], &(ShoalArray){values[4], 1, .shape = {4}}, error))
        shoal_kernel_dispatch(kernel, 1, 1, 1, error);
    shoal_kernel_close(kernel);
}

/* An output's name, and a matrix instruction's. */
static void read_names(const char *const *values, ShoalError *error)
{
    char name[FILE_MAX_PATH];
    pattern_expand(values[0], 12, name);
    if (shoal_output_format(values[0], NULL, &(ShoalOutputFormat){0}, error))
        shoal_free(
            shoal_matrix_report("mi300", &(ShoalMatrixOptions){.form = values[1]}, SHOAL_REPORT_JSON, error));
}

void fuzz_options(FuzzInput input, ShoalError *error)
{
    /* Each word is allocated by itself, so that ASan sees where it ends. Parsing reorders the list. */
    char *words[MAX_WORDS], *arguments[MAX_WORDS + 1] = {0};
    const char *values[] = {"", "", "", "", "", "", ""};
    int count = 0;
    for (; input.size && count < MAX_WORDS; count++) {
        FuzzInput word = fuzz_take(&input, '\n');
        arguments[count] = words[count] = strndup((const char *)word.bytes, word.size);
        if (count < (int)COUNT_OF(values))
            values[count] = words[count];
    }
    if (strcmp(values[0], "shader") == 0)
        give_to_shader(values + 1, error);
    else if (strcmp(values[0], "kernel") == 0)
        give_to_kernel(values + 1, error);
    else if (strcmp(values[0], "name") == 0)
        read_names(values + 1, error);
    else
        parse_quietly(count, arguments, error);
    while (count)
        free(words[--count]);
}
