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

static ShoalVsm *export_vsm(ShoalShader *shader, const uint32_t *frame, ShoalError *error)
{
    VsmExport *owned = calloc(1, sizeof *owned);
    if (!owned) {
        fail_memory(error);
        return NULL;
    }
    if (FROM_SHADER(shader, owned, error, vsm_export(owned, &shader->pipeline, frame, error)))
        return &owned->vsm;
    shoal_vsm_free(&owned->vsm);
    return NULL;
}

ShoalVsm *shoal_export_vsm(ShoalShader *shader, ShoalError *error)
{
    return export_vsm(shader, NULL, error);
}

ShoalVsm *shoal_export_vsm_frame(ShoalShader *shader, uint32_t frame, ShoalError *error)
{
    return export_vsm(shader, &frame, error);
}

bool shoal_vsm_save(const ShoalVsm *vsm, const char *path, ShoalError *error)
{
    return SHELTER(NULL, error, vsm_export_save(vsm, path, error));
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
    bool ok = board && SHELTER(NULL, error, board_run(board, program, &run, error));
    board_destroy(board);
    pool_destroy(pool);
    return ok;
}

typedef struct {
    Arena arena;
    VsmProgram program;
} ReadProgram;

static bool read_program(ReadProgram *read, const char *path, const FileContents *contents,
                         const ShoalEmulateOptions *options, ShoalEmulation *result, ShoalError *error)
{
    SourceFile file = {path, encoding_to_utf8(&read->arena, contents->bytes, contents->size, NULL)};
    VsmChecker checker = {
        .program = &read->program, .complain = options->on_complaint, .user = options->user};
    bool ok = vsm_parse(&read->program, file, error);
    if (ok && !options->skip_check)
        vsm_check(&checker);
    *result = mncore_count(&read->program);
    result->complaints = checker.complaints;
    return ok;
}

bool shoal_emulate(const char *path, const ShoalEmulateOptions *given, ShoalEmulation *result,
                   ShoalError *error)
{
    const ShoalEmulateOptions copy = given ? *given : (ShoalEmulateOptions){0}, *options = &copy;
    if (!CHECK_RESERVED(options, error))
        return false;
    if (options->threads > SHOAL_MAX_THREADS)
        return fail(of_kind(LIMIT, error), "%u threads are over the limit of %d", options->threads,
                    SHOAL_MAX_THREADS);
    FileContents contents;
    if (!file_read(path, MAX_PROGRAM_BYTES, &contents, error))
        return false;
    ReadProgram read = {0};
    bool ok = ATTEMPT_INTO(&read, cancel_flag(options->cancel), error,
                           read_program(&read, path, &contents, options, result, error));
    free(contents.bytes);
    ok = ok && (options->skip_run || run_program(&read.program, options, error));
    vsm_free(&read.program);
    arena_free(&read.arena);
    return cancel_check(options->cancel, error) && ok;
}
