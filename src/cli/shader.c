#include "shader.h"

#include "guard.h"
#include "report.h"
#include "stop.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void on_warning(void *user, const char *message)
{
    (void)user;
    report_warning("%s", message);
}

static void on_file(void *user, const char *path)
{
    (void)user;
    guard_source(path);
}

ShoalOptions shader_options(const ShaderSettings *settings)
{
    ShoalOptions options = settings->options;
    options.width = options.width ? options.width : SHOAL_DEFAULT_WIDTH;
    options.height = options.height ? options.height : SHOAL_DEFAULT_HEIGHT;
    options.fps = options.fps > 0 ? options.fps : SHOAL_DEFAULT_FPS;
    options.channels = settings->channels.items;
    options.channel_count = settings->channels.count;
    options.defines = settings->defines.items;
    options.define_count = settings->defines.count;
    options.free_names = settings->free_names.items;
    options.free_count = settings->free_names.count;
    options.include_dirs = settings->include_dirs.items;
    options.include_dir_count = settings->include_dirs.count;
    options.animation = animation_wanted(&settings->animation);
    options.on_warning = on_warning;
    options.on_file = on_file;
    options.cancel = stop_token();
    passes_watch(settings->passes, &options);
    stop_after(settings->timeout);
    return options;
}

static bool set_uniform(ShoalShader *shader, const char *name, ShoalError *error)
{
    const char *text = item_value(name);
    double *values = malloc(strlen(text) * sizeof *values);
    bool ok = values ? shoal_set_uniform(shader, name, values, scan_uniform_values(text, values), error)
                     : fail_with(error, NULL, "not enough memory");
    free(values);
    return ok;
}

/* A pipe can be read only once, so what source_is_kernel took from one is kept for opening. */
static Source piped;

static void take_pipe(const char *path)
{
    enum { MAX_MIB = 64, ROOM = (MAX_MIB << 20) + 1 }; /* a pipe may never end */
    struct stat status;
    bool is_pipe = stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
    free(piped.bytes);
    piped = (Source){path};
    FILE *from = is_pipe ? fopen(path, "re") : NULL;
    if (!from)
        return;
    piped.bytes = malloc(ROOM);
    piped.size = piped.bytes ? fread(piped.bytes, 1, ROOM, from) : 0;
    if (piped.size == ROOM)
        fprintf(stderr, "%s: the pipe holds more than the limit of %d MiB\n", path, MAX_MIB);
    else if (!feof(from))
        fprintf(stderr, "%s: cannot read: %s\n", path, strerror(errno));
    if (!feof(from))
        _exit(STATUS_FAILED);
    fclose(from);
}

Source source_named(const char *path)
{
    path = input_path(path);
    return piped.bytes && strcmp(piped.path, path) == 0 ? piped : (Source){path};
}

bool source_is_kernel(const char *path, const ShoalOptions *options)
{
    take_pipe(input_path(path));
    return shoal_is_kernel_with(piped.path, piped.bytes, piped.size, options);
}

ShoalShader *shader_open(const char *path, const ShaderSettings *settings, const ShoalOptions *options,
                         ShoalError *error)
{
    Source source = source_named(path);
    ShoalShader *shader = source.bytes
                              ? shoal_open_source(source.path, source.bytes, source.size, options, error)
                              : shoal_open(source.path, options, error);
    if (!shader)
        return NULL;
    for (size_t i = 0; i < settings->uniforms.count; i++)
        if (!set_uniform(shader, settings->uniforms.items[i], error)) {
            shoal_close(shader);
            return NULL;
        }
    if (settings->mouse.given)
        shoal_set_mouse(shader, settings->mouse.x, settings->mouse.y, true);
    return shader;
}

int shader_frames(const Command *command, const ShaderSettings *settings, FrameRange *range)
{
    *range = settings->frame.count ? settings->frame : settings->frames;
    if (settings->frame.count && settings->frames.count)
        return usage_error(command, "--frame and --frames cannot be used together; a range is --frames A:B");
    return STATUS_OK;
}
