/* The processor that code is made for. */
#ifndef SHOAL_BACK_CPU_TARGET_H
#define SHOAL_BACK_CPU_TARGET_H

#include "base/error.h"

typedef struct {
    const char *triple, *name, *features; /* as LLVM spells them */
    uint32_t vector_lanes;                /* floats in a register */
    bool has_fma, has_mask_registers;
} CpuTarget;

/* This system's processor, or with a name an older one whose code it can run. */
bool cpu_find_target(const char *name, CpuTarget *target, Arena *arena, ShoalError *error);

/* A named processor of any architecture, whether or not this system can run its code. */
bool cpu_describe_target(const char *name, CpuTarget *target, Arena *arena, ShoalError *error);

#endif
