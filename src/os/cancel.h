/* The library's side of a ShoalCancel. */
#ifndef SHOAL_OS_CANCEL_H
#define SHOAL_OS_CANCEL_H

#include "shoal.h"

#include <stdatomic.h>

/* Adds an owner, so that work which outlives its caller can still read the flag. shoal_cancel_destroy
 * removes one. This and the next two accept NULL, which never fires. */
ShoalCancel *cancel_share(ShoalCancel *cancel);

/* Holds a ShoalCancelState. */
const atomic_int *cancel_flag(const ShoalCancel *cancel);

/* Once it has fired, returns false and replaces any error, which would only be a consequence. */
bool cancel_check(const ShoalCancel *cancel, ShoalError *error);

/* These go around work that its caller has walked away from, and that shoal_cancel_wait waits for. */
void cancel_add_straggler(ShoalCancel *cancel);
void cancel_remove_straggler(ShoalCancel *cancel);

#endif
