/* An OpenGL 3.3 core context, or later, that needs no window and no display server. */
#ifndef SHOAL_RUNTIME_GL_CONTEXT_H
#define SHOAL_RUNTIME_GL_CONTEXT_H

#include "shoal.h"

#include <epoxy/egl.h>
#include <epoxy/gl.h>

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

#endif
