/* Which values may differ between the lanes of a group, and which regions lanes may leave apart.
 * The analysis is that of partial linearisation (Moll and Hack, 2018), on structured code. */
#ifndef SHOAL_PASS_RATES_H
#define SHOAL_PASS_RATES_H

#include "ir/regions.h"

typedef struct {
    Regions regions;
    bool *is_varying;
    /* On an opener: some lanes wait at its `else` or `end` while others run. That is an `if` with a
     * varying condition, or a label that is exited from inside another such region.
     * On a store: idle lanes' elements must be kept. */
    bool *is_masked;
    bool is_called_divergently;
} FunctionRates;

typedef struct {
    FunctionRates *functions;
    bool *variable_is_varying;
} Rates;

Rates rates_of(const Module *module, Arena *arena);
/* Counting only what differs along one axis of the picture: 0 for x, 1 for y. */
Rates rates_along(const Module *module, uint32_t axis, Arena *arena);
/* As if every `if` and loop were masked. */
Rates rates_without_branches(const Module *module, Arena *arena);

/* Which integers rise by a fixed step from each lane of a vector to the next. Where an address does, one
 * load or store serves the whole vector. strides_of takes a predicated kernel, and holds for idle lanes too.
 */
typedef struct {
    bool is_known;
    uint8_t zeros; /* the first lane's value ends in at least this many zero bits */
    uint32_t step;
    uint8_t ignored; /* known or not, the bits of a lane's number that make no difference to it */
} Stride;

/* One for each value of the function with this index, for vectors of `lanes` consecutive invocations. */
Stride *strides_of(const Module *module, const Rates *rates, uint32_t index, uint32_t lanes, Arena *arena);

#endif
