/* What the parts of the OpenGL device share. */
#ifndef SHOAL_RUNTIME_GL_GL_H
#define SHOAL_RUNTIME_GL_GL_H

#include "runtime/device.h"
#include "shoal.h"

#include <epoxy/egl.h>
#include <epoxy/gl.h>

/* An OpenGL 3.3 core context, or later, that needs no window and no display server. */
typedef struct {
    EGLDisplay display;
    EGLContext context;
    EGLSurface draw, read;
} GlBinding;

typedef struct {
    GlBinding own, previous;
    EGLenum previous_api;
} GlContext;

/* Nothing of EGL or OpenGL is loaded before this. */
bool gl_context_create(GlContext *context, ShoalError *error);
void gl_context_destroy(GlContext *context);

/* Makes the context current on this thread; leaving gives the thread back what it had. */
bool gl_context_enter(GlContext *context, ShoalError *error);
void gl_context_leave(GlContext *context);

/* Turns the driver's pending error, if any, into a failure to do `what`. */
bool gl_check(const char *what, ShoalError *error);

/* A pass as an OpenGL program. The driver alone compiles it, and tells what it reads. */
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
