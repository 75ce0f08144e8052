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
    bool is_precise;
    uint32_t threads;
    Bindings bindings;
    Dispatcher *dispatcher;
    ShoalKernelInfo info;
    LIST(ShoalFinding) findings;
    ShoalCancel *cancel;
    void (*on_warning)(void *user, const char *message); /* until the first dispatch */
    void *user;
};

#endif
