/* glslang's failure as one error in the author's terms. */
#ifndef SHOAL_FRONT_GLSL_MESSAGES_H
#define SHOAL_FRONT_GLSL_MESSAGES_H

#include "front/glsl/program.h"

/* Reports why glslang refuses the shader under these options, and returns false. */
bool explain_failure(Arena *arena, const GlslShader *shader, EmitOptions options, ShoalError *error);

#endif
