/* shoal check: compiles shaders without running them. */
#include "commands.h"
#include "report.h"
#include "shader.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool check_file(const char *path, const ShaderSettings *settings)
{
    ShoalError error = {0};
    ShoalOptions options = shader_options(settings);
    options.allows_library = true;
    const char *extension = strrchr(path, '.');
    bool is_ir = extension && strcasecmp(extension, ".ir") == 0;
    bool is_kernel = !is_ir && source_is_kernel(path, &options);
    ShoalKernel *kernel = is_kernel ? kernel_open(path, settings, NULL, &options, &error) : NULL;
    ShoalShader *shader = is_ir || is_kernel ? NULL : shader_open(path, settings, &options, &error);
    bool ok = is_ir ? shoal_check_ir(path, &error) : kernel || (shader && shoal_check(shader, &error));
    if (ok && shader && shoal_info(shader).is_library)
        report_warning("%s has no entry point, so it is checked as a library", path);
    if (ok)
        printf("%s: ok\n", path);
    else
        report_error(&error);
    fflush(stdout);
    shoal_kernel_close(kernel);
    shoal_close(shader);
    return ok;
}

static int run(void *settings, Operands shaders)
{
    size_t failures = 0;
    for (size_t i = 0; i < shaders.count; i++)
        failures += !check_file(shaders.items[i], settings);
    if (failures && shaders.count > 1)
        fprintf(stderr, "shoal: %zu of %zu shaders failed\n", failures, shaders.count);
    return failures ? STATUS_FAILED : STATUS_OK;
}

const Command check_command = {
    .name = "check",
    .usage = "SHADER...",
    .summary = "Compile shaders and report their errors",
    .details = "Every file is checked, and the status is 1 if any of them fails.\n"
               "A compute kernel is known by its .comp extension or by its contents.\n"
               "A file with no entry point is a library, and each of its functions is compiled.\n"
               "A .ir file, from 'shoal export --to ir', is read back and verified.\n\n"
               "Examples:\n"
               "  shoal check ocean.glsl\n"
               "  shoal check shaders/*.glsl -I lygia -D QUALITY=2\n",
    .operand = "a shader",
    .many_operands = true,
    .bit = FOR_CHECK,
    .groups = {SHADER_OPTION_GROUPS(0)},
    .settings_size = sizeof(ShaderSettings),
    .run = run,
};
