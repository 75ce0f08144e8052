/* Where each instruction sits among the regions, and the ways into each result and parameter. */
#ifndef SHOAL_IR_REGIONS_H
#define SHOAL_IR_REGIONS_H

#include "ir/ir.h"

typedef struct {
    /* The opener of the innermost region. An opener and the results after a region lie outside it. */
    Value *parent;
    /* By opener, then by arrival: the instructions whose operands become the region's results, in
     * order. They are its exits, and the closers of an `if` or block that control reaches. 0 ends the list.
     */
    Value *first_arrival, *next_arrival;
    /* By opener: the outermost label that anything inside exits, or the opener itself. */
    Value *outermost_exit;
} Regions;

Regions regions_of(const Function *function, Arena *arena);

/* A loop, a closer or an exit hands its operands to the parameters or results that follow this instruction: a
 * loop, or an `end`. It is 0 for any other. */
Value operands_destination(const Function *function, Value at);

/* For each instruction, the closer of its arm. */
Value *arm_ends(const Function *function, Arena *arena);

/* How many times each value is an operand. Traces do not count, so that they change no decision. */
uint32_t *use_counts(const Function *function, Arena *arena);

/* The first `exit` after `after` that leaves the loop, or 0. */
Value loop_next_exit(const Function *function, Value loop, Value after);

/* An upper bound on how often the loop's body starts, found by running whatever is constant in it;
 * 0 when there is none within `limit`. */
uint32_t loop_trip_bound(const Function *function, Value loop, uint32_t limit);
/* The same, but 0 unless constants decide every branch on the way, so that no lane can leave sooner. */
uint32_t loop_trip_count(const Function *function, Value loop, uint32_t limit);

/* For each parameter, whether it starts as a constant and stays that, such as a zero that is only scaled. */
void loop_constant_params(const Function *function, Value loop, bool *is_constant);

#endif
