/* What is behind a ShoalShader, a ShoalNetwork and a ShoalKernel. */
#ifndef SHOAL_API_HANDLES_H
#define SHOAL_API_HANDLES_H

#include "base/attempt.h"
#include "front/load_kernel.h"
#include "infer/infer.h"
#include "os/cancel.h"
#include "runtime/bindings.h"
#include "runtime/dispatcher.h"
#include "runtime/shader.h"
#include "runtime/subgroup_sizes.h"

/* Checks the options and copies them into the shader, which must be closed even after a failure. */
bool shader_take_options(ShoalShader *shader, const ShoalOptions *options, ShoalError *error);
/* Replaces the pixels that one of the shader's channels owns with a copy of `given`'s. */
bool shader_take_pixels(ShoalChannel *channel, const ShoalChannel *given, ShoalError *error);
bool shader_check_size(uint32_t width, uint32_t height, ShoalError *error);

/* Does `work` with the device entered, in a SHELTER or, when it fills in `result`, in an ATTEMPT. */
#define ON_SHADER(shader, error, work) \
    (shader_enter(shader, error) &&    \
     shader_leave(shader, SHELTER((shader)->pipeline.cancel, error, work), error))
#define FROM_SHADER(shader, result, error, work) \
    (shader_enter(shader, error) &&              \
     shader_leave(shader, ATTEMPT_INTO(result, (shader)->pipeline.cancel, error, work), error))

/* The same for a kernel, which has no device. */
#define ON_KERNEL(kernel, error, work)                                                                    \
    cancel_explain((kernel)->options.cancel, SHELTER(cancel_flag((kernel)->options.cancel), error, work), \
                   error)
#define FROM_KERNEL(kernel, result, error, work) \
    cancel_explain((kernel)->options.cancel,     \
                   ATTEMPT_INTO(result, cancel_flag((kernel)->options.cancel), error, work), error)

struct ShoalNetwork {
    ShoalShader shader; /* its options, project and pipeline */
    Network network;
    Inference inference;
};

/* shoal_network_open, for a folder that may be only in memory. */
ShoalNetwork *network_open(const char *folder, NetworkFiles files, const ShoalOptions *options,
                           ShoalError *error);

struct ShoalKernel {
    Arena arena;
    Module *module;      /* as imported */
    KernelSource source; /* from which it is imported again for a GPU's waves */
    /* The caller may have freed its lists and texts. The first dispatch clears `on_warning`. */
    ShoalOptions options;
    Bindings bindings;
    Dispatcher *dispatcher;
    ShoalKernelInfo info;
    OtherSizes other_sizes;
    Findings found;
    NameList ignored;
    LIST(ShoalFinding) findings; /* those that are not ignored */
    NameList files;              /* that were read, which saving must spare */
};

#endif
