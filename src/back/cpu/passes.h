/* The lists of passes for the CPU. The interpreter takes the first part of each, so it checks the rest. */
#ifndef SHOAL_BACK_CPU_PASSES_H
#define SHOAL_BACK_CPU_PASSES_H

#include "back/cpu/cpu.h"
#include "pass/pass.h"

bool interpreter_accepts(Op op);

/* For SHOAL_DEVICE_INTERP `lanes` is left alone. Otherwise it becomes the number to give cpu_compile. */
bool cpu_lower_shader(Module *module, const CpuTarget *target, const DrawState *state,
                      const ShoalOptions *options, uint32_t *lanes, ShoalError *error);

/* With `waves` NULL, the kernel is for the interpreter. */
bool cpu_lower_kernel(Module *module, const CpuTarget *target, const ShoalOptions *options, WavePlan *waves,
                      bool *has_barriers, ShoalError *error);

#endif
