#include "export/export.h"

#include "back/mncore/mncore.h"
#include "os/file.h"

#include <stdio.h>
#include <sys/stat.h>

static bool describe(VsmExport *made, const MncoreProgram *program, const Draw *draw, ShoalError *error)
{
    Text host = {.arena = &made->arena};
    mncore_measure(program, &made->vsm, &made->arena);
    mncore_write_host(program, draw->uniforms, &host);
    made->vsm.host_source = host.data;
    made->vsm.program = arena_string(&made->arena, program->text.data, program->text.length);
    made->vsm.manifest =
        mncore_manifest(program, &made->vsm, draw->uniforms, draw->width, draw->height, &made->arena);
    return made->vsm.manifest || fail_memory(error);
}

bool vsm_export(VsmExport *made, Pipeline *pipeline, ShoalError *error)
{
    const ShoalOptions *options = pipeline->options;
    RenderPass *pass = pipeline->project->shown;
    if (!pass)
        return fail(of_kind(ARGUMENT, error), "the project has no picture to export");
    if (options->device == SHOAL_DEVICE_GL)
        return fail(of_kind(UNSUPPORTED, error),
                    "a shader on the gl device cannot be exported; use another device");
    if (!pipeline_require(pipeline, pass, error))
        return false;
    Draw draw = pipeline_describe_draw(pipeline, pipeline_stage(pipeline, pass), (UniformContext){0});
    DrawState state = {options->format == SHOAL_RGBA8 ? PIXELS_RGBA8 : PIXELS_RGBA32F,
                       .opaque = !options->alpha};
    MncoreProgram *program = mncore_compile(pass->module, &state, options, error);
    bool ok = program && describe(made, program, &draw, error);
    mncore_destroy(program);
    return ok;
}

static bool write_text(const char *output, const char *suffix, const char *text, ShoalError *error)
{
    char path[FILE_MAX_PATH];
    if ((size_t)snprintf(path, sizeof path, "%s%s", output, suffix) >= sizeof path)
        return fail_file(of_kind(FILE, error), output, "the name is too long");
    return file_write(path, text, strlen(text), error);
}

/* Nothing belongs beside a pipe or a device. */
static bool has_room_beside(const char *output)
{
    struct stat status;
    return strncmp(output, "/dev/", strlen("/dev/")) != 0 &&
           (stat(output, &status) != 0 || S_ISREG(status.st_mode));
}

bool vsm_export_save(const ShoalVsm *vsm, const char *path, ShoalError *error)
{
    return (!has_room_beside(path) || (write_text(path, ".json", vsm->manifest, error) &&
                                       write_text(path, ".c", vsm->host_source, error))) &&
           write_text(path, "", vsm->program, error);
}
