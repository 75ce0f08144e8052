#include "targets.h"

#include "back/mncore/emulator/emulator.h"
#include "back/mncore/vsm/check.h"
#include "base/encoding.h"

enum { MAX_EMULATED_BYTES = 2048, MAX_LINES = 1 << 16 };

typedef struct {
    uint32_t lines;
    atomic_int cancel;
} Printed;

/* One `d get` may ask for millions of lines, which would pass for a hang. */
static void count_line(void *user, const char *line)
{
    (void)line;
    Printed *printed = user;
    printed->cancel = ++printed->lines > MAX_LINES;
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
    Printed printed = {0};
    BoardRun run = {.l1b_count = 1, .cancel = &printed.cancel, .print = count_line, .user = &printed};
    if (board)
        board_run(board, &program, &run, error);
    board_destroy(board);
    vsm_free(&program);
    arena_free(&arena);
}
