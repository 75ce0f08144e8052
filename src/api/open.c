/* Opening a shader. */
#include "api/handles.h"

#include <stdlib.h>

static ShoalShader *open_shader(const char *name, const void *source, size_t size,
                                const ShoalOptions *options, bool only_lists_files, ShoalError *error)
{
    ShoalShader *shader = NULL;
    if (size > (size_t)PROJECT_MAX_MIB << 20)
        fail(of_kind(LIMIT, error), "the source is over the limit of %d MiB", PROJECT_MAX_MIB);
    else if (!name)
        fail(of_kind(ARGUMENT, error), "a shader needs a path");
    else if (!(shader = calloc(1, sizeof *shader)))
        fail_memory(error);
    else if (SHELTER(NULL, error, shader_take_options(shader, options, error)))
        return shader_load(shader, name, source, size, only_lists_files, error);
    shoal_close(shader);
    return NULL;
}

ShoalShader *shoal_open(const char *path, const ShoalOptions *options, ShoalError *error)
{
    return open_shader(path, NULL, 0, options, false, error);
}

ShoalShader *shoal_open_source(const char *name, const void *source, size_t size, const ShoalOptions *options,
                               ShoalError *error)
{
    return open_shader(name ? name : "source", source ? source : "", source ? size : 0, options, false,
                       error);
}

bool shoal_list_files(const char *name, const void *source, size_t size, const ShoalOptions *options,
                      ShoalError *error)
{
    ShoalShader *shader = open_shader(name, source, source ? size : 0, options, true, error);
    bool ok = shader;
    shoal_close(shader);
    return ok;
}
