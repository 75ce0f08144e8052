/* Runs vsm on a model of one board. Every instruction finishes at once, as in PFN's emulator, so this
 * shows values and no timing: vsm/check.h covers that. Memories start as zeros. */
#ifndef SHOAL_BACK_MNCORE_EMULATOR_EMULATOR_H
#define SHOAL_BACK_MNCORE_EMULATOR_EMULATOR_H

#include "back/mncore/vsm/vsm.h"

#include <stdatomic.h>

typedef struct Board Board;

typedef void BoardTask(void *context, uint32_t first, uint32_t end, uint32_t thread);

typedef struct {
    /* Only the first L1Bs run; 0 for all. That changes nothing for them unless data come from the rest. */
    uint32_t l1b_count;
    const atomic_int *cancel; /* optional */

    /* Both are optional. `share` does the items from 0 up to `count`, on any threads. */
    void (*share)(void *sharer, uint32_t count, BoardTask *task, void *context);
    void *sharer;
    void (*print)(void *user, const char *line);
    void *user;
} BoardRun;

Board *board_create(ShoalError *error);
void board_destroy(Board *board); /* accepts NULL */

/* The PDM of group 0, which is all that a host reaches. */
uint64_t *board_pdm(Board *board);

/* Words of 32 bits in a GRF, an LM, an L1BM, an L2BM, a PDM or a DRAM. `owner` counts over the board. */
typedef struct {
    VsmPlace place;
    uint32_t owner, address;
    size_t count;
} BoardSpan;

/* Writes the words at `from`, or with NULL reads them into `to`. The upper half of a long word is first. */
bool board_copy(Board *board, BoardSpan span, const uint32_t *from, uint32_t *to, ShoalError *error);

bool board_run(Board *board, const VsmProgram *program, const BoardRun *run, ShoalError *error);

#endif
