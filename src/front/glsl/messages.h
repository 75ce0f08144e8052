/* glslang's log to one error in the author's terms. */
#ifndef SHOAL_FRONT_GLSL_MESSAGES_H
#define SHOAL_FRONT_GLSL_MESSAGES_H

#include "front/glsl/program.h"

/* Reports the first error in the log of compiling `emitted`, and returns false. */
bool fail_from_log(Arena *arena, const GlslShader *shader, const Emitted *emitted, const char *log,
                   ShoalError *error);

#endif
