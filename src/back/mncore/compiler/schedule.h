/* The order of a tile's operations, two to a step, and the memory that each operand comes from.
 *
 * A result is given no memory when it is made. When a user is scheduled and needs it from some bank, that
 * bank is added as a destination of the earlier step, if its write port was free. So a bank is chosen when
 * the conflicts are known, a value may have several, and one that is only forwarded has none. Two results
 * share a step and there are two GRFs, so each can always have one; and at most one GRF's worth of values
 * is alive outside the LMs, so any choice fits. Addresses are given out afterwards. */
#ifndef SHOAL_BACK_MNCORE_COMPILER_SCHEDULE_H
#define SHOAL_BACK_MNCORE_COMPILER_SCHEDULE_H

#include "back/mncore/compiler/tile.h"
#include "back/mncore/vsm/vsm.h"

#include <stdatomic.h>

enum { GRF_SLOTS = VSM_GRF_WORDS / VSM_LANES_PER_PE, ADDRESSED_BANKS = AT_T, UNSCHEDULED = INT32_MAX };

/* Sets of banks have a bit for each VsmPlace. Fields that ports.c changes are words, for its undo log. */
typedef struct {
    uint32_t step;
    uint32_t uses;     /* by operations that are not yet scheduled */
    uint32_t written;  /* the banks that its step writes it to, */
    uint32_t readable; /* and those that later steps may read it from */
    uint32_t given;    /* the GRFs in which a select has written over it */
    uint32_t last_read[ADDRESSED_BANKS];
    uint32_t mask_entry;
    uint32_t sources[3]; /* a VsmPlace for each input */
    bool is_spilled;     /* it may have no more GRFs */
} Placement;

typedef struct {
    uint32_t nodes[2];      /* by VsmUnit */
    uint32_t reads, writes; /* banks */
} Step;

/* T or a mask entry: it holds one value, until a later one takes it. */
typedef struct {
    uint32_t owner, last_read;
} Lease;

typedef struct {
    Arena arena;
    Tile *tile;
    LIST(Placement) placements; /* by node */
    LIST(Step) steps;           /* the last is the one being filled */

    Lease t, masks[VSM_WRITABLE_MASKS];
    uint32_t reading[AT_MASKS]; /* the node at each read port in this step */
    struct {
        uint32_t *at, old;
    } log[128];
    uint32_t log_length;
} Schedule;

/* Adds copies to the tile. Returns false past SHOAL_VSM_MAX_STEPS, or when cancelled, which is optional. */
bool schedule_build(Schedule *schedule, Tile *tile, const atomic_int *cancel);

/* ports.c */

/* No operand may be read before this step, so that the steps before any other exist. */
enum { FIRST_STEP = 2 };

/* Finds a source for every input of up to two operations in the last step. The inputs that are node
 * `ignored` count as forwarded. What it changes on success, ports_undo takes back. */
bool ports_assign(Schedule *schedule, uint32_t first, uint32_t second, uint32_t ignored);
void ports_undo(Schedule *schedule);
void ports_commit(Schedule *schedule);

/* Whether an operation that cannot be assigned will not become so by waiting. */
bool ports_is_stuck(const Schedule *schedule, uint32_t user);
/* The input of such an operation to replace by a fresh copy. */
uint32_t ports_blame(Schedule *schedule, uint32_t user);
/* Moves a value to an LM at no cost, if its step can still write it there. */
bool ports_spill_in_place(Schedule *schedule, uint32_t node, VsmPlace lm);

#endif
