/* A pass as an OpenGL program. The driver alone compiles it, and tells what it reads. */
#ifndef SHOAL_RUNTIME_GL_PROGRAM_H
#define SHOAL_RUNTIME_GL_PROGRAM_H

#include "runtime/device.h"
#include "runtime/gl/context.h"

typedef struct {
    Program program;
    Module *interface;     /* sampler N is on texture unit N */
    LIST(GLint) locations; /* of each uniform */
    GLuint name;
    DrawState options;
    bool discards;
} GlProgram;

GlProgram *gl_program_create(RenderPass *pass, bool jitter, ShoalError *error);
void gl_program_destroy(GlProgram *program);

/* Makes the program current, with these words as its uniforms. */
void gl_program_use(const GlProgram *program, const uint32_t *words);

#endif
