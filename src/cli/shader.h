/* The options that commands share for a shader or a kernel, and opening what they describe. */
#ifndef SHOAL_CLI_SHADER_H
#define SHOAL_CLI_SHADER_H

#include "animation.h"
#include "shoal.h"
#include "values.h"

/* --time-passes and --print-pass, which write to standard error. */
typedef struct {
    bool time;
    const char *print; /* "NAME", "TARGET:NAME" or "all" */
} PassWatch;

void passes_watch(PassWatch watch, ShoalOptions *options);

/* Fails if the pass to print never ran, naming those that did. */
bool passes_check_printed(ShoalError *error);

typedef struct {
    ShoalChannel items[MAX_REPEATS];
    size_t count;
} ChannelList;

typedef struct {
    uint32_t first;
    uint32_t count; /* 0 when the option was not given */
} FrameRange;

typedef struct {
    ShoalOptions options; /* without its lists, which shader_options adds */
    ChannelList channels;
    TextList defines, include_dirs, uniforms, free_names;
    FrameRange frame, frames;
    Point mouse;
    AnimationSettings animation;
    PassWatch passes;
    double timeout;
} ShaderSettings;

extern const Option shader_picture_options[], shader_clock_options[], shader_input_options[],
    shader_source_options[], shader_device_options[], shader_compiler_options[];

/* Fills a TextList with the names between commas. */
OptionParser parse_names;

/* Both fill a TextList. An item of the first is a name, a zero byte, and its values. */
OptionParser parse_uniform, parse_define;
/* Returns how many values there are, or 0 if they are malformed. `values` may be NULL. */
size_t scan_uniform_values(const char *text, double *values);

/* For a Command's groups, given where its settings keep their ShaderSettings. */
/* clang-format off */
#define SHADER_OPTION_GROUPS(offset)                                                           \
    {"Picture", shader_picture_options, (offset)}, {"Clock", shader_clock_options, (offset)},  \
    {"Inputs", shader_input_options, (offset)}, {"Source", shader_source_options, (offset)},   \
    {"Execution", shader_device_options, (offset)},                                            \
    {"For tuning, and work on the compiler", shader_compiler_options, (offset)}
/* clang-format on */

/* Options with the size and the rate filled in, which point into `settings`. Warnings go to standard error,
 * and work stops on Ctrl-C or at --timeout, which runs from the first call. */
ShoalOptions shader_options(const ShaderSettings *settings);

typedef struct {
    const char *path;
    char *bytes; /* NULL if the file has still to be read */
    size_t size;
} Source;

/* Looks into a file, or standard input for "-". If that uses up a pipe, source_named then has its bytes. */
bool source_is_kernel(const char *path, const ShoalOptions *options);
Source source_named(const char *path);

/* Opens a file, or standard input for "-", and applies --set and --mouse. */
ShoalShader *shader_open(const char *path, const ShaderSettings *settings, const ShoalOptions *options,
                         ShoalError *error);

/* The frames that --frame or --frames names; the count is 0 if neither does. Having both is a usage error. */
int shader_frames(const Command *command, const ShaderSettings *settings, FrameRange *range);

/* Compute kernels, in kernel_options.c. */

typedef struct {
    bool given;
    uint32_t counts[3];
} GroupCounts;

typedef struct {
    ShoalSampler items[MAX_REPEATS];
    size_t count;
} SamplerList;

/* The lists hold a binding's name, a zero byte, and then what followed its '='. */
typedef struct {
    ShoalKernelOptions options; /* without its constants, which come from --set */
    GroupCounts groups;
    TextList buffers, zeros, images, ignored;
    SamplerList samplers;
    const char *push;
} KernelSettings;

extern const Option kernel_options[];
/* Fills a TextList from BINDING=FILE. */
OptionParser parse_binding_file;

/* Opens a file, or standard input for "-". `settings` may be NULL, to bind nothing. */
ShoalKernel *kernel_open(const char *path, const ShaderSettings *shader, const KernelSettings *settings,
                         const ShoalOptions *options, ShoalError *error);

#endif
