#include "targets.h"

#include "back/mncore/emulator/emulator.h"
#include "back/mncore/vsm/check.h"
#include "base/encoding.h"

enum { MAX_EMULATED_BYTES = 2048 };

static void drop_line(void *user, const char *line)
{
    (void)user;
    (void)line;
}

void fuzz_vsm(FuzzInput input, ShoalError *error)
{
    Arena arena = {0};
    SourceFile file = {"input.vsm", encoding_to_utf8(&arena, input.bytes, input.size, NULL)};
    VsmProgram program;
    bool ok = vsm_parse(&program, file, error);
    if (ok)
        vsm_check(&(VsmChecker){.program = &program});
    Board *board = ok && input.is_thorough && input.size <= MAX_EMULATED_BYTES ? board_create(error) : NULL;
    if (board)
        board_run(board, &program, &(BoardRun){.l1b_count = 1, .print = drop_line}, error);
    board_destroy(board);
    vsm_free(&program);
    arena_free(&arena);
}
