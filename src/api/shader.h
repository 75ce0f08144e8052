/* What a ShoalShader is. */
#ifndef SHOAL_API_SHADER_H
#define SHOAL_API_SHADER_H

#include "runtime/pipeline.h"

struct ShoalShader {
    Arena arena;
    ShoalOptions options; /* a deep copy, with the defaults filled in */
    Project project;
    Pipeline pipeline;
    uint32_t files_told, warnings_told, stand_ins_told;
};

/* Checks the options and copies them into the shader. */
bool shader_take_options(ShoalShader *shader, const ShoalOptions *options, ShoalError *error);
void shader_free_options(ShoalShader *shader); /* even after a failure */
/* Replaces the pixels that one of the shader's channels owns with a copy of `given`'s. */
bool shader_take_pixels(ShoalChannel *channel, const ShoalChannel *given, ShoalError *error);
bool shader_check_size(uint32_t width, uint32_t height, ShoalError *error);

/* Calls the user back with the files and warnings that are new. */
void shader_tell(ShoalShader *shader);

/* These go around work on the device. Leaving gives the call's result. */
bool shader_enter(ShoalShader *shader, ShoalError *error);
bool shader_leave(ShoalShader *shader, bool ok, ShoalError *error);

#endif
