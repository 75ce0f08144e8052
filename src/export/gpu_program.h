/* A shader in the form that every GPU gets: one function, cut into segments of straight-line code.
 *
 * Each instruction's place is replaced by its own index. Lowerings and LLVM both keep places, so whatever
 * they make of an instruction leads back to its segment, whose executions are counted, and to its source
 * line. */
#ifndef SHOAL_EXPORT_GPU_PROGRAM_H
#define SHOAL_EXPORT_GPU_PROGRAM_H

#include "back/gpu/gpu.h"

typedef struct {
    Value start; /* the opener or closer that it follows */
    double cost; /* as ops.h has it */
    double flops;
} Segment;

typedef struct {
    Module *module;
    const SamplerState *samplers;
    LIST(Segment) segments;
    uint32_t *segment_of, *source_place; /* by place */
    uint32_t rare_place;                 /* stands for code that is taken never to run */
} GpuProgram;

/* `module` and `samplers` must outlive the kernel. Free its own module, even after a failure. */
bool gpu_program_prepare(GpuProgram *kernel, const Module *module, const SamplerState *samplers, bool precise,
                         Arena *arena, ShoalError *error);

/* A new module for the target. `note` is that of gpu_lower. */
Module *gpu_program_lower(const GpuProgram *kernel, const GpuTarget *target, bool precise, const char **note);

/* A new module for the interpreter, with a `trace` of its number at the start of each segment. */
Module *gpu_program_instrument(const GpuProgram *kernel);

/* slice.c. A new module: a compute kernel without the work that its branches and traces do not depend on. */
Module *slice_control_flow(const Module *module);

static inline const Function *gpu_program_function(const GpuProgram *kernel)
{
    return module_entry(kernel->module);
}

/* Of one instruction, for each lane. */
double gpu_program_flops(const GpuProgram *kernel, Value at);

/* Whether a segment stands for the loop that a matrix product becomes where there is no unit for it. */
static inline bool gpu_program_is_product_loop(const GpuProgram *kernel, uint32_t segment)
{
    return segment > kernel->segment_of[kernel->rare_place];
}

#endif
