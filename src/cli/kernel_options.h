/* The options that describe a compute kernel's run, and opening the kernel with its buffers bound. */
#ifndef SHOAL_CLI_KERNEL_OPTIONS_H
#define SHOAL_CLI_KERNEL_OPTIONS_H

#include "shader.h"

typedef struct {
    bool given;
    uint32_t counts[3];
} GroupCounts;

/* The lists hold a binding's name, a zero byte, and then what followed its '='. */
typedef struct {
    ShoalKernelOptions options; /* without its constants, which come from --set */
    GroupCounts groups;
    TextList buffers, zeros;
} KernelSettings;

extern const Option kernel_options[];

/* Opens a file, or standard input for "-". `settings` may be NULL, to bind nothing. */
ShoalKernel *kernel_open(const char *path, const ShaderSettings *shader, const KernelSettings *settings,
                         const ShoalOptions *options, ShoalError *error);

#endif
