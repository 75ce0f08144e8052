#include "api/shader.h"
#include "back/mncore/emulator/emulator.h"
#include "back/mncore/report.h"
#include "back/mncore/vsm/check.h"
#include "base/encoding.h"
#include "os/cancel.h"
#include "os/file.h"
#include "os/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_PROGRAM_BYTES = 1 << 30 };

/* Exporting */

typedef struct {
    ShoalVsm vsm;
    Arena arena;
} OwnedVsm;

static bool describe(OwnedVsm *owned, const MncoreProgram *program, const Draw *draw, ShoalError *error)
{
    Text host = {.arena = &owned->arena};
    mncore_measure(program, &owned->vsm, &owned->arena);
    mncore_write_host(program, draw->uniforms, &host);
    owned->vsm.host_source = host.data;
    owned->vsm.program = arena_string(&owned->arena, program->text.data, program->text.length);
    owned->vsm.manifest =
        mncore_manifest(program, &owned->vsm, draw->uniforms, draw->width, draw->height, &owned->arena);
    return owned->vsm.manifest || fail(error, "out of memory");
}

static bool export_vsm(ShoalShader *shader, OwnedVsm *owned, ShoalError *error)
{
    const ShoalOptions *options = &shader->options;
    RenderPass *pass = shader->project.shown;
    if (!pass)
        return fail(error, "the project has no picture to export");
    if (options->device == SHOAL_DEVICE_GL)
        return fail(error, "a shader on the gl device cannot be exported; use another device");
    if (!pipeline_require(&shader->pipeline, pass, error))
        return false;
    Draw draw = pipeline_describe_draw(&shader->pipeline, pipeline_stage(&shader->pipeline, pass),
                                       (UniformContext){0});
    MncoreOptions wanted = {.precise = options->precise,
                            .format = options->format == SHOAL_RGBA8 ? PIXELS_RGBA8 : PIXELS_RGBA32F,
                            .opaque = !options->alpha,
                            .max_iterations = options->max_iterations,
                            .cancel = cancel_flag(options->cancel)};
    MncoreProgram *program = mncore_compile(pass->module, &wanted, error);
    bool ok = program && describe(owned, program, &draw, error);
    mncore_destroy(program);
    return ok;
}

ShoalVsm *shoal_export_vsm(ShoalShader *shader, ShoalError *error)
{
    OwnedVsm *owned = calloc(1, sizeof *owned);
    if (!owned) {
        fail(error, "out of memory");
        return NULL;
    }
    if (shader_enter(shader, error) && shader_leave(shader, export_vsm(shader, owned, error), error))
        return &owned->vsm;
    shoal_vsm_free(&owned->vsm);
    return NULL;
}

static bool write_text(const char *output, const char *suffix, const char *text, ShoalError *error)
{
    char path[FILE_MAX_PATH];
    if ((size_t)snprintf(path, sizeof path, "%s%s", output, suffix) >= sizeof path)
        return fail_file(error, output, "the name is too long");
    return file_write(path, text, strlen(text), error);
}

/* Nothing belongs beside a pipe or a device. */
static bool has_room_beside(const char *output)
{
    struct stat status;
    return strncmp(output, "/dev/", strlen("/dev/")) != 0 &&
           (stat(output, &status) != 0 || S_ISREG(status.st_mode));
}

bool shoal_vsm_save(const ShoalVsm *vsm, const char *path, ShoalError *error)
{
    return (!has_room_beside(path) || (write_text(path, ".json", vsm->manifest, error) &&
                                       write_text(path, ".c", vsm->host_source, error))) &&
           write_text(path, "", vsm->program, error);
}

void shoal_vsm_free(ShoalVsm *vsm)
{
    if (vsm)
        arena_free(&((OwnedVsm *)vsm)->arena);
    free(vsm);
}

/* Emulating */

static bool run_program(const VsmProgram *program, const ShoalEmulateOptions *options, ShoalError *error)
{
    Pool *pool = pool_create(options->threads ? options->threads : system_cores(), error);
    Board *board = pool ? board_create(error) : NULL;
    BoardRun run = {.cancel = cancel_flag(options->cancel),
                    .share = mncore_share,
                    .sharer = pool,
                    .print = options->on_output,
                    .user = options->user};
    bool ok = board && board_run(board, program, &run, error);
    board_destroy(board);
    pool_destroy(pool);
    return ok;
}

bool shoal_emulate(const char *path, const ShoalEmulateOptions *options, ShoalEmulation *result,
                   ShoalError *error)
{
    const ShoalEmulateOptions defaults = {0};
    options = options ? options : &defaults;
    if (!CHECK_RESERVED(options, error))
        return false;
    if (options->threads > SHOAL_MAX_THREADS)
        return fail(error, "%u threads are over the limit of %d", options->threads, SHOAL_MAX_THREADS);
    FileContents contents;
    if (!file_read(path, MAX_PROGRAM_BYTES, &contents, error))
        return false;
    Arena arena = {0};
    SourceFile file = {path, encoding_to_utf8(&arena, contents.bytes, contents.size, NULL)};
    free(contents.bytes);

    VsmProgram program;
    VsmChecker checker = {.program = &program, .complain = options->on_complaint, .user = options->user};
    bool ok = vsm_parse(&program, file, error);
    if (ok && !options->skip_check)
        vsm_check(&checker);
    *result = mncore_count(&program);
    result->complaints = checker.complaints;
    ok = ok && (options->skip_run || run_program(&program, options, error));
    vsm_free(&program);
    arena_free(&arena);
    return cancel_check(options->cancel, error) && ok;
}
