/* Rewrites straight-line IR so that the PEs need only the ops that select.c knows. */
#ifndef SHOAL_BACK_MNCORE_COMPILER_EXPAND_H
#define SHOAL_BACK_MNCORE_COMPILER_EXPAND_H

#include "ir/ir.h"

/* Work that is the same for every pixel is left as it is, for the host. With `is_host_idle`, all work
 * counts as the PEs'. Then the module gets its setup function. */
void mncore_expand(Module *module, bool is_host_idle);

#endif
