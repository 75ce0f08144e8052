/* A render pass that is a compute kernel, on the CPU. It reads uniforms and samplers as any render pass does,
 * and its target is its one storage image. There is a work group for each block of the target's pixels. */
#ifndef SHOAL_RUNTIME_KERNEL_PASS_H
#define SHOAL_RUNTIME_KERNEL_PASS_H

#include "runtime/device.h"
#include "runtime/dispatcher.h"

Dispatcher *kernel_pass_compile(const CpuDevice *cpu, const Module *module, const SamplerState *samplers,
                                ShoalError *error);

bool kernel_pass_draw(Dispatcher *dispatcher, const uint32_t block[2], const RunInputs *inputs,
                      Texture *target, ShoalError *error);

#endif
