/* Which integers rise by a fixed step from each lane of a vector to the next. Where an address does, one
 * load or store serves the whole vector. It takes a predicated compute kernel, and holds for idle lanes too.
 */
#ifndef SHOAL_PASS_STRIDES_H
#define SHOAL_PASS_STRIDES_H

#include "pass/rates.h"

typedef struct {
    bool is_known;
    uint8_t zeros; /* the first lane's value ends in at least this many zero bits */
    uint32_t step;
} Stride;

/* One for each value of the function with this index, for vectors of `lanes` consecutive invocations. */
Stride *strides_of(const Module *module, const Rates *rates, uint32_t index, uint32_t lanes, Arena *arena);

#endif
