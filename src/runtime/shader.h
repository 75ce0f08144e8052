/* An open shader: a pipeline together with the options and the project that it was made from.
 * shoal_info and shoal_close, which have nothing to check, are defined here too. */
#ifndef SHOAL_RUNTIME_SHADER_H
#define SHOAL_RUNTIME_SHADER_H

#include "runtime/pipeline.h"

struct ShoalShader {
    Arena arena;
    ShoalOptions options; /* a deep copy, with the defaults filled in */
    Footage footage;
    Project project;
    Pipeline pipeline;
    uint32_t files_told, warnings_told, stand_ins_told;
};

/* Reads the project, from `source` unless that is NULL, and compiles what its picture needs. The shader has
 * only its options yet. It is returned, or else it is gone. */
ShoalShader *shader_load(ShoalShader *shader, const char *name, const void *source, size_t size,
                         bool only_lists_files, ShoalError *error);

/* Calls the user back with the files and warnings that are new. */
bool shader_tell(ShoalShader *shader, ShoalError *error);

/* These go around work on the device. Leaving gives the call's result. */
bool shader_enter(ShoalShader *shader, ShoalError *error);
bool shader_leave(ShoalShader *shader, bool ok, ShoalError *error);

/* Draws frames and sound into a writer. */
bool shader_render(ShoalShader *shader, ShoalWriter *writer, const ShoalRenderOptions *options,
                   ShoalError *error);

/* Every pass's IR. They must have been compiled for the CPU or the interpreter. */
bool shader_print_ir(const ShoalShader *shader, Text *text);

/* After its pixels have been replaced. */
bool shader_reload_channel(ShoalShader *shader, const ShoalChannel *channel, ShoalError *error);

#endif
