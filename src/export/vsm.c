#include "export/export.h"

#include "back/mncore/mncore.h"
#include "base/prefix.h"
#include "os/file.h"

#include <fcntl.h>
#include <jansson.h>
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

bool vsm_export(VsmExport *made, Pipeline *pipeline, const uint32_t *frame, ShoalError *error)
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
    DrawState state = {options->format == SHOAL_RGBA8 ? PIXELS_RGBA8 : PIXELS_RGBA32F,
                       .opaque = !options->alpha};
    MncoreProgram *program = mncore_compile(pass->module, &state, options, error);
    bool ok = program && (!frame || pipeline_seek(pipeline, *frame, error));
    if (ok) {
        Draw draw = pipeline_describe_draw(pipeline, pipeline_stage(pipeline, pass), (UniformContext){0});
        ok = describe(made, program, &draw, error);
    }
    mncore_destroy(program);
    made->force = options->force;
    made->sources = project_copy_files(pipeline->project, &made->arena);
    return ok;
}

static bool is_our_manifest(const char *path)
{
    json_t *manifest = json_load_file(path, 0, NULL);
    const char *format = json_string_value(json_object_get(manifest, "format"));
    bool is_ours = format && strcmp(format, "shoal-vsm") == 0;
    json_decref(manifest);
    return is_ours;
}

static bool is_our_host_source(const char *path)
{
    static const char opening[] = "/* The host's side of an MN-Core 2 program, written by shoal.";
    char found[sizeof opening] = "";
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    descriptor_read(descriptor, found, sizeof found - 1);
    descriptor_close(descriptor);
    return strcmp(found, opening) == 0;
}

typedef struct {
    const char *path, *text;
    bool (*is_ours)(const char *path); /* NULL for the file that the user named */
    OutputFile file;
} Part;

static bool check_part(const VsmExport *made, const Part *part, ShoalError *error)
{
    struct stat status;
    if (!shoal_check_output(&(ShoalOutput){.path = part->path}, made->sources.items, made->sources.count,
                            error) ||
        !output_check(part->path, error))
        return false;
    return !part->is_ours || made->force || lstat(part->path, &status) != 0 ||
           (stat(part->path, &status) == 0 && S_ISREG(status.st_mode) && part->is_ours(part->path)) ||
           fail_file(of_kind(FILE, error), part->path,
                     "shoal did not write this file, which is in the way; move it, or replace it with "
                     "ShoalOptions.force");
}

/* Nothing belongs beside a pipe or a device. */
static bool has_room_beside(const char *output)
{
    struct stat status;
    return !starts_with(output, "/dev/") && (stat(output, &status) != 0 || S_ISREG(status.st_mode));
}

bool vsm_export_save(const ShoalVsm *vsm, const char *path, ShoalError *error)
{
    Arena arena = {0};
    Part parts[] = {{.path = path, .text = vsm->program},
                    {arena_format(&arena, "%s.json", path), vsm->manifest, .is_ours = is_our_manifest},
                    {arena_format(&arena, "%s.c", path), vsm->host_source, .is_ours = is_our_host_source}};
    Part *end = parts + (has_room_beside(path) ? COUNT_OF(parts) : 1);
    bool ok = true;
    for (const Part *part = parts; part < end; part++)
        ok = ok && check_part((const VsmExport *)vsm, part, error);
    for (Part *part = parts; part < end; part++)
        ok = ok && output_open(&part->file, part->path, error) &&
             output_write(&part->file, part->text, strlen(part->text), error);
    /* The program comes last, so that a build tool which finds it new finds the others new too. */
    for (Part *part = end; part > parts;) {
        part--;
        ok = ok && output_commit(&part->file, error);
        output_discard(&part->file);
    }
    arena_free(&arena);
    return ok;
}
