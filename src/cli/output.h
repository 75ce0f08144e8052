/* The options of the commands that write a shader's frames, and writing them. */
#ifndef SHOAL_CLI_OUTPUT_H
#define SHOAL_CLI_OUTPUT_H

#include "shader.h"

typedef struct {
    const char *path;
    ShoalWriterOptions options; /* without what output_options adds */
    TextList encoder;
    double duration;
} OutputSettings;

extern const Option output_flags[];

typedef struct {
    const char *path;
    ShoalOutputFormat format;
} Output;

/* Returns STATUS_OK, or complains. */
int output_plan(const Command *command, const OutputSettings *settings, Output *output);

/* They point into `settings`. The size, the rate, alpha and the first frame are left to the caller. */
ShoalWriterOptions output_options(const OutputSettings *settings);

/* Opens a writer that Ctrl-C cancels. */
ShoalWriter *output_start(const Output *output, const ShoalWriterOptions *options, ShoalError *error);

/* Adds RGBA floats to a writer of this format, as bytes if that is what it takes. */
bool output_add_floats(ShoalWriter *writer, const ShoalOutputFormat *format, const float *pixels,
                       uint32_t width, uint32_t height, ShoalError *error);

/* Writes the frames with a progress bar, reports any error, and frees the shader and the writer, either of
 * which is NULL if `error` says why. Returns the exit status. */
int output_finish(ShoalShader *shader, ShoalWriter *writer, ShoalRenderOptions length, ShoalError *error);

#endif
