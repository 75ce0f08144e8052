/* The library's side of a ShoalKernel. */
#ifndef SHOAL_API_KERNEL_H
#define SHOAL_API_KERNEL_H

#include "front/load_kernel.h"
#include "runtime/bindings.h"
#include "runtime/dispatcher.h"

struct ShoalKernel {
    Arena arena;
    Module *module;      /* as imported */
    KernelSource source; /* from which it is imported again for a GPU's waves */
    ShoalOptions
        options; /* the caller may have freed its lists and texts; `on_warning` goes at the first dispatch */
    Bindings bindings;
    Dispatcher *dispatcher;
    ShoalKernelInfo info;
    LIST(ShoalFinding) findings;
};

#endif
