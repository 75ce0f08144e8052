/* Taking a caller's options into a shader. */
#ifndef SHOAL_API_SHADER_H
#define SHOAL_API_SHADER_H

#include "runtime/shader.h"

/* Checks the options and copies them into the shader, which must be closed even after a failure. */
bool shader_take_options(ShoalShader *shader, const ShoalOptions *options, ShoalError *error);
/* Replaces the pixels that one of the shader's channels owns with a copy of `given`'s. */
bool shader_take_pixels(ShoalChannel *channel, const ShoalChannel *given, ShoalError *error);
bool shader_check_size(uint32_t width, uint32_t height, ShoalError *error);

#endif
