#include "back/mncore/mncore.h"
#include "api/handles.h"
#include "back/mncore/emulator/emulator.h"
#include "back/mncore/vsm/check.h"
#include "base/encoding.h"
#include "export/export.h"
#include "os/cancel.h"
#include "os/file.h"
#include "os/system.h"

#include <stdlib.h>

enum { MAX_PROGRAM_BYTES = 1 << 30 };

/* Exporting */

ShoalVsm *shoal_export_vsm(ShoalShader *shader, ShoalError *error)
{
    VsmExport *owned = calloc(1, sizeof *owned);
    if (!owned) {
        fail_memory(error);
        return NULL;
    }
    if (shader_enter(shader, error) &&
        shader_leave(shader, vsm_export(owned, &shader->pipeline, error), error))
        return &owned->vsm;
    shoal_vsm_free(&owned->vsm);
    return NULL;
}

bool shoal_vsm_save(const ShoalVsm *vsm, const char *path, ShoalError *error)
{
    return vsm_export_save(vsm, path, error);
}

void shoal_vsm_free(ShoalVsm *vsm)
{
    if (vsm)
        arena_free(&((VsmExport *)vsm)->arena);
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
        return fail(of_kind(LIMIT, error), "%u threads are over the limit of %d", options->threads,
                    SHOAL_MAX_THREADS);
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
