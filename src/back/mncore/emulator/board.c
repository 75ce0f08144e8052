/* Runs a program in stretches. Within one, nothing passes between L1Bs, so each runs the whole stretch
 * while its state is in the cache, and on any thread. */
#include "back/mncore/emulator/board.h"

#include "ir/eval.h"

#include <stdlib.h>

enum { LONGEST_STRETCH = 1 << 14 }; /* so that a cancellation is soon noticed */

Board *board_create(ShoalError *error)
{
    Board *board = calloc(1, sizeof *board);
    if (!board)
        fail(of_kind(MEMORY, error), "out of memory for the emulated board");
    return board;
}

void board_destroy(Board *board)
{
    if (!board)
        return;
    for (uint32_t i = 0; i < VSM_L1BS; i++)
        free(board->l1bs[i]);
    for (uint32_t group = 0; group < VSM_GROUPS; group++)
        for (size_t page = 0; page < COUNT_OF(board->dram[group]); page++)
            free(board->dram[group][page]);
    free(board);
}

uint64_t *board_pdm(Board *board)
{
    return board->pdm[0];
}

uint64_t *board_long(Board *board, VsmPlace place, uint32_t owner, uint32_t address)
{
    address &= vsm_memory_size(place) - 1;
    if (place == AT_L1BM)
        return &board->l1bs[owner]->l1bm[address];
    if (place != AT_DRAM)
        return place == AT_L2BM ? &board->l2bm[owner][address] : &board->pdm[owner][address];
    uint64_t **page = &board->dram[owner][address / DRAM_PAGE_LONGS];
    *page = *page ? *page : calloc(DRAM_PAGE_LONGS, sizeof **page);
    return *page ? *page + address % DRAM_PAGE_LONGS : NULL;
}

static bool add_l1bs(Board *board, uint32_t count, ShoalError *error)
{
    for (uint32_t i = 0; i < count; i++) {
        board->l1bs[i] = board->l1bs[i] ? board->l1bs[i] : calloc(1, sizeof(L1b));
        if (!board->l1bs[i])
            return fail(of_kind(MEMORY, error), "out of memory for the emulated board");
        board->l1bs[i]->index = i;
    }
    return true;
}

bool board_copy(Board *board, BoardSpan span, const uint32_t *from, uint32_t *to, ShoalError *error)
{
    if (!add_l1bs(board, VSM_L1BS, error))
        return false;
    for (uint32_t i = 0; span.place <= AT_LM1 && i < span.count; i++) {
        uint32_t *words = pe_memory(board->l1bs[span.owner / PES], span.place);
        uint32_t *at = &words[(span.address + i) * PES + span.owner % PES];
        if (from)
            *at = from[i];
        else
            to[i] = *at;
    }
    for (uint32_t i = 0; span.place >= AT_L1BM && i < span.count; i++) {
        uint64_t *at = board_long(board, span.place, span.owner, span.address + i / 2),
                 shift = i % 2 ? 0 : 32;
        if (!at)
            return fail_memory(error);
        if (from)
            *at = (*at & ~((uint64_t)UINT32_MAX << shift)) | (uint64_t)from[i] << shift;
        else
            to[i] = (uint32_t)(*at >> shift);
    }
    return true;
}

typedef struct {
    Board *board;
    const VsmProgram *program;
    uint32_t first, end;
} Stretch;

static void run_stretch(void *context, uint32_t first, uint32_t end, uint32_t thread)
{
    const Stretch *stretch = context;
    (void)thread;
    FloatMode float_mode = float_mode_enter();
    for (uint32_t l1b = first; l1b < end; l1b++)
        for (uint32_t i = stretch->first; i < stretch->end; i++)
            pe_run_step(stretch->board->l1bs[l1b], stretch->program, &stretch->program->statements.items[i]);
    float_mode_leave(float_mode);
}

static bool ends_stretch(const VsmProgram *program, const VsmStatement *statement)
{
    for (uint32_t i = 0; i < statement->count; i++) {
        VsmUnit unit = vsm_opcodes[vsm_expressions(program, statement)[i].opcode].unit;
        if (unit == UNIT_L2BM || unit == UNIT_MV)
            return true;
    }
    return !statement->count;
}

static uint32_t stretch_end(const VsmProgram *program, uint32_t first)
{
    uint32_t last = first;
    while (last + 1 < program->statements.count && last - first < LONGEST_STRETCH &&
           !ends_stretch(program, &program->statements.items[last]))
        last++;
    return last + 1;
}

/* The part of a statement that reaches beyond an L1B. */
static bool run_across(Board *board, const VsmProgram *program, const VsmStatement *statement,
                       const BoardRun *run, ShoalError *error)
{
    if (!statement->count)
        return debug_run(board, &program->debugs.items[statement->first], run) || fail_memory(error);
    for (uint32_t i = 0; i < statement->count; i++) {
        const VsmExpression *expression = &vsm_expressions(program, statement)[i];
        VsmUnit unit = vsm_opcodes[expression->opcode].unit;
        if (unit == UNIT_L2BM)
            transfer_l2bm(board, run->l1b_count, program, expression);
        if (unit == UNIT_MV && !transfer_mv(board, program, expression, statement->line, error))
            return false;
    }
    return true;
}

bool board_run(Board *board, const VsmProgram *program, const BoardRun *options, ShoalError *error)
{
    BoardRun run = *options;
    run.l1b_count = run.l1b_count && !program->debugs.count ? run.l1b_count : VSM_L1BS;
    if (!add_l1bs(board, run.l1b_count, error))
        return false;
    const VsmStatement *statements = program->statements.items;
    for (Stretch stretch = {board, program, 0, 0}; stretch.end < program->statements.count;
         stretch.first = stretch.end) {
        if (run.cancel && atomic_load(run.cancel))
            return fail(of_kind(INTERRUPTED, error), "cancelled");
        stretch.end = stretch_end(program, stretch.first);
        if (run.share && run.l1b_count > 1 && stretch.end - stretch.first > 16)
            run.share(run.sharer, run.l1b_count, run_stretch, &stretch);
        else
            run_stretch(&stretch, 0, run.l1b_count, 0);
        if (!run_across(board, program, &statements[stretch.end - 1], &run, error))
            return false;
    }
    return true;
}
