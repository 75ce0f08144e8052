/* Checking and running MN-Core 2 assembly, and the memories of the emulated board. */
#include "back/mncore/emulator/emulator.h"
#include "back/mncore/mncore.h"
#include "back/mncore/vsm/check.h"
#include "base/attempt.h"
#include "base/encoding.h"
#include "os/cancel.h"
#include "os/file.h"
#include "os/system.h"
#include "runtime/device.h"

#include <stdlib.h>

enum { MAX_PROGRAM_BYTES = 1 << 30, BOARD_PES = VSM_L1BS * VSM_PES_PER_L1B };

/* The board */

static const struct {
    const char *name;
    VsmPlace place;
    uint32_t count, words_per_address;
} memories[] = {
    [SHOAL_MEMORY_GRF0] = {"GRF0", AT_GRF0, BOARD_PES, 1},
    [SHOAL_MEMORY_GRF1] = {"GRF1", AT_GRF1, BOARD_PES, 1},
    [SHOAL_MEMORY_LM0] = {"LM0", AT_LM0, BOARD_PES, 1},
    [SHOAL_MEMORY_LM1] = {"LM1", AT_LM1, BOARD_PES, 1},
    [SHOAL_MEMORY_L1BM] = {"L1BM", AT_L1BM, VSM_L1BS, 2},
    [SHOAL_MEMORY_L2BM] = {"L2BM", AT_L2BM, VSM_L2BS, 2},
    [SHOAL_MEMORY_PDM] = {"PDM", AT_PDM, VSM_GROUPS, 2},
    [SHOAL_MEMORY_DRAM] = {"DRAM", AT_DRAM, VSM_GROUPS, 2},
};

ShoalBoard *shoal_board_create(ShoalError *error)
{
    return (ShoalBoard *)board_create(error);
}

void shoal_board_free(ShoalBoard *board)
{
    board_destroy((Board *)board);
}

static bool check_span(ShoalBoardMemory memory, uint32_t index, uint32_t address, size_t count,
                       ShoalError *error)
{
    if ((size_t)memory >= COUNT_OF(memories))
        return fail(of_kind(ARGUMENT, error), "there is no kind of memory numbered %u", memory);
    const char *name = memories[memory].name;
    uint32_t size = vsm_memory_size(memories[memory].place);
    if (index >= memories[memory].count)
        return fail(of_kind(ARGUMENT, error), "a board has %u %ss, so none has the index %u",
                    memories[memory].count, name, index);
    if (address >= size || count > (uint64_t)(size - address) * memories[memory].words_per_address)
        return fail(of_kind(ARGUMENT, error),
                    "%zu words of 32 bits from address %u do not fit in the %s, whose last address is %u",
                    count, address, name, size - 1);
    return true;
}

bool shoal_board_write(ShoalBoard *board, ShoalBoardMemory memory, uint32_t index, uint32_t address,
                       const uint32_t *words, size_t count, ShoalError *error)
{
    return check_span(memory, index, address, count, error) &&
           board_copy((Board *)board, (BoardSpan){memories[memory].place, index, address, count}, words, NULL,
                      error);
}

bool shoal_board_read(ShoalBoard *board, ShoalBoardMemory memory, uint32_t index, uint32_t address,
                      uint32_t *words, size_t count, ShoalError *error)
{
    return check_span(memory, index, address, count, error) &&
           board_copy((Board *)board, (BoardSpan){memories[memory].place, index, address, count}, NULL, words,
                      error);
}

/* Programs */

static bool run_program(const VsmProgram *program, const ShoalEmulateOptions *options, ShoalError *error)
{
    Pool *pool = pool_create(options->threads ? options->threads : system_cores(), error);
    Board *own = pool && !options->board ? board_create(error) : NULL;
    Board *board = options->board ? (Board *)options->board : own;
    BoardRun run = {.cancel = cancel_flag(options->cancel),
                    .share = mncore_share,
                    .sharer = pool,
                    .print = options->on_output,
                    .user = options->user};
    bool ok = pool && board && SHELTER(NULL, error, board_run(board, program, &run, error));
    board_destroy(own);
    pool_destroy(pool);
    return ok;
}

typedef struct {
    Arena arena;
    VsmProgram program;
} ReadProgram;

static bool read_program(ReadProgram *read, const char *name, const void *source, size_t size,
                         const ShoalEmulateOptions *options, ShoalEmulation *result, ShoalError *error)
{
    SourceFile file = {name, encoding_to_utf8(&read->arena, source, size, NULL)};
    VsmChecker checker = {
        .program = &read->program, .complain = options->on_complaint, .user = options->user};
    bool ok = vsm_parse(&read->program, file, error);
    if (ok && !options->skip_check)
        vsm_check(&checker);
    *result = mncore_count(&read->program);
    result->complaints = checker.complaints;
    return ok;
}

static bool emulate(const char *name, const void *source, size_t size, const ShoalEmulateOptions *options,
                    ShoalEmulation *result, ShoalError *error)
{
    if (!CHECK_RESERVED(options, error))
        return false;
    if (options->threads > SHOAL_MAX_THREADS)
        return fail(of_kind(LIMIT, error), "%u threads are over the limit of %d", options->threads,
                    SHOAL_MAX_THREADS);
    if (size > MAX_PROGRAM_BYTES)
        return fail(of_kind(LIMIT, error), "the program is over the limit of %d MiB",
                    MAX_PROGRAM_BYTES >> 20);
    ReadProgram read = {0};
    bool ok = ATTEMPT_INTO(&read, cancel_flag(options->cancel), error,
                           read_program(&read, name, source, size, options, result, error));
    ok = ok && (options->skip_run || run_program(&read.program, options, error));
    vsm_free(&read.program);
    arena_free(&read.arena);
    return cancel_check(options->cancel, error) && ok;
}

bool shoal_emulate_source(const char *name, const void *source, size_t size,
                          const ShoalEmulateOptions *options, ShoalEmulation *result, ShoalError *error)
{
    const ShoalEmulateOptions copy = options ? *options : (ShoalEmulateOptions){0};
    return emulate(name ? name : "source", source ? source : "", source ? size : 0, &copy, result, error);
}

bool shoal_emulate(const char *path, const ShoalEmulateOptions *options, ShoalEmulation *result,
                   ShoalError *error)
{
    FileContents contents;
    if (!file_read(path, MAX_PROGRAM_BYTES, &contents, error))
        return false;
    bool ok = shoal_emulate_source(path, contents.bytes, contents.size, options, result, error);
    free(contents.bytes);
    return ok;
}
