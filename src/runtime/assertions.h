/* ShoalOptions.asserts: noticing a failed st_assert or a NaN while compiled code draws. */
#ifndef SHOAL_RUNTIME_ASSERTIONS_H
#define SHOAL_RUNTIME_ASSERTIONS_H

#include "runtime/tiers.h"

/* Of the pixels that failed, the first in reading order, whichever thread met it; 0 for none. */
typedef _Atomic uint64_t FailedPixel;

/* Makes a pixel whose assertion failed a NaN. With `clears_nans`, no other pixel is one. */
void assertions_show_as_nan(Module *module, bool clears_nans);

/* As tiers_draw, for code that was compiled for floats, even if the area holds bytes. */
void assertions_draw(Tiers *tiers, const DrawArea *area, uint32_t thread, PixelFormat format, bool discards,
                     FailedPixel *failed);

/* Returns whether a pixel has failed, and forgets it. */
bool assertions_take_failure(FailedPixel *failed, uint32_t *x, uint32_t *y);

/* Fails with the cause that a probe of that pixel found. `file` is blamed if it found none. */
bool assertions_report(const ShoalProbe *probe, const char *where, const char *file, ShoalError *error);

#endif
