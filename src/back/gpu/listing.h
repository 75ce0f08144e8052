/* Reading the assembly that LLVM prints. */
#ifndef SHOAL_BACK_GPU_LISTING_H
#define SHOAL_BACK_GPU_LISTING_H

#include "back/gpu/gpu.h"

/* Fills in the rest of `code` from its assembly. */
void listing_read(GpuCode *code, const GpuTarget *target, Arena *arena);

/* The number that follows the first `label`; 0 when there is none. */
uint32_t listing_figure(const char *text, const char *label);

#endif
