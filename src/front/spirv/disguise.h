/* Lets a SPIRV-Tools that predates KHR cooperative matrices and bfloat16 check everything else in a module.
 */
#ifndef SHOAL_FRONT_SPIRV_DISGUISE_H
#define SHOAL_FRONT_SPIRV_DISGUISE_H

#include "base/arena.h"

/* Returns a copy with those types as NV matrices and halves, and without their loads, stores and products
 * or any matrix's bit casts, which the importer checks itself. Other modules are returned as they are. */
const uint32_t *spirv_disguise(Arena *arena, const uint32_t *words, size_t *count);

#endif
