/* What the lowering and the writer must agree on about a `sample`. */
#ifndef SHOAL_BACK_GPU_LOWER_H
#define SHOAL_BACK_GPU_LOWER_H

#include "back/gpu/gpu.h"

typedef enum {
    READ_BY_ARITHMETIC,
    READ_FETCH,
    READ_BASE,     /* the sampler has one level */
    READ_IMPLICIT, /* the gradients are those of the coordinates, which texture units find themselves */
    READ_LEVEL,
    READ_GRADIENT
} TextureRead;

TextureRead gpu_texture_read(const Function *function, Value at, const GpuTarget *target,
                             const SamplerState *samplers);

#endif
