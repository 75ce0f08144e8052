#include "runtime/gl/gl.h"

#include "base/error.h"
#include "os/system.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_DEVICES = 16 };

/* libepoxy aborts when it misses a library, so they are looked for first. They stay loaded. */
static bool has_library(const char *name)
{
    return dlopen(name, RTLD_LAZY) != NULL;
}

/* A display is shared by the whole process, so it is never terminated. */
static bool try_display(GlContext *context, EGLDisplay display)
{
    static const EGLint config_attributes[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                                               EGL_OPENGL_BIT, EGL_NONE};
    static const EGLint attributes[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE};
    EGLConfig config = EGL_NO_CONFIG_KHR;
    EGLint count;
    if (display == EGL_NO_DISPLAY || !eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API))
        return false;
    eglChooseConfig(display, config_attributes, &config, 1, &count);
    context->own = (GlBinding){.display = display,
                               .context = eglCreateContext(display, config, EGL_NO_CONTEXT, attributes)};
    return context->own.context != EGL_NO_CONTEXT;
}

/* Mesa ignores its own variable once a program has picked a GPU, so it is obeyed here. */
static bool is_allowed(EGLDeviceEXT device)
{
    const char *software = getenv("LIBGL_ALWAYS_SOFTWARE");
    if (!software || !*software || strchr("0fFnN", *software))
        return true;
    const char *extensions = eglQueryDeviceStringEXT(device, EGL_EXTENSIONS);
    return extensions && strstr(extensions, "EGL_MESA_device_software");
}

static bool try_devices(GlContext *context)
{
    EGLDeviceEXT devices[MAX_DEVICES];
    EGLint count = 0;
    if (!epoxy_has_egl_extension(EGL_NO_DISPLAY, "EGL_EXT_platform_device") ||
        !eglQueryDevicesEXT(MAX_DEVICES, devices, &count))
        return false;
    for (EGLint i = 0; i < count; i++)
        if (is_allowed(devices[i]) &&
            try_display(context, eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, devices[i], NULL)))
            return true;
    return false;
}

static bool try_surfaceless(GlContext *context)
{
    return epoxy_has_egl_extension(EGL_NO_DISPLAY, "EGL_MESA_platform_surfaceless") &&
           try_display(context,
                       eglGetPlatformDisplayEXT(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL));
}

/* A driver starts threads and keeps them, and in a forked child it would wait for them for ever. */
static bool owns_driver(void)
{
    static _Atomic pid_t owner;
    pid_t found = 0;
    return atomic_compare_exchange_strong(&owner, &found, getpid()) || found == getpid();
}

/* Mesa's software renderer compiles shaders to memory, and crashes if it may not run them. */
static bool check_renderer(GlContext *context, ShoalError *error)
{
    if (!system_forbids_new_code())
        return true;
    if (gl_context_enter(context, error)) {
        if (strstr((const char *)glGetString(GL_RENDERER), "llvmpipe"))
            fail(of_kind(SYSTEM, error),
                 "this system forbids executable memory, which the OpenGL driver llvmpipe needs; use "
                 "SHOAL_DEVICE_INTERP, which is slower but needs none");
        gl_context_leave(context);
    }
    if (error->failed)
        gl_context_destroy(context);
    return !error->failed;
}

bool gl_context_create(GlContext *context, ShoalError *error)
{
    if (!owns_driver())
        return fail(of_kind(SYSTEM, error),
                    "OpenGL cannot be used after a fork, once the parent has used it; start this process "
                    "afresh (the \"spawn\" method of multiprocessing), or use the cpu device");
    /* A driver aborts when it runs out. */
    if (!system_has_room(SYSTEM_AMPLE_ROOM))
        return fail(of_kind(MEMORY, error),
                    "out of memory: the OpenGL driver is started only with %d MiB of address space to spare",
                    SYSTEM_AMPLE_ROOM >> 20);
    if (!has_library("libEGL.so.1") || !(has_library("libOpenGL.so.0") || has_library("libGL.so.1")))
        return fail(of_kind(SYSTEM, error),
                    "no OpenGL driver: libEGL or libOpenGL is missing (on Debian, install libegl1, "
                    "libopengl0 and libgl1-mesa-dri), while the cpu device needs none");
    EGLenum api = eglQueryAPI();
    /* Devices come first, since only they lead to a GPU whose driver is not Mesa. */
    bool found = try_devices(context) || try_surfaceless(context);
    eglBindAPI(api);
    return found ? check_renderer(context, error)
                 : fail(of_kind(SYSTEM, error),
                        "no OpenGL driver: EGL offers no OpenGL 3.3 context without a window (on Debian, "
                        "install libegl-mesa0 and libgl1-mesa-dri), while the cpu device needs none");
}

void gl_context_destroy(GlContext *context)
{
    eglDestroyContext(context->own.display, context->own.context);
}

static bool make_current(const GlBinding *binding)
{
    return eglMakeCurrent(binding->display, binding->draw, binding->read, binding->context);
}

bool gl_context_enter(GlContext *context, ShoalError *error)
{
    context->previous_api = eglQueryAPI();
    context->previous = (GlBinding){eglGetCurrentDisplay(), eglGetCurrentContext(),
                                    eglGetCurrentSurface(EGL_DRAW), eglGetCurrentSurface(EGL_READ)};
    if (eglBindAPI(EGL_OPENGL_API) && make_current(&context->own))
        return true;
    fail(of_kind(SYSTEM, error), "cannot use the OpenGL context on this thread (EGL error 0x%x)",
         (unsigned)eglGetError());
    eglBindAPI(context->previous_api);
    return false;
}

void gl_context_leave(GlContext *context)
{
    make_current(&(GlBinding){.display = context->own.display});
    eglBindAPI(context->previous_api);
    if (context->previous.context != EGL_NO_CONTEXT)
        make_current(&context->previous);
}

bool gl_check(const char *what, ShoalError *error)
{
    GLenum code = glGetError();
    if (code == GL_OUT_OF_MEMORY)
        return fail(of_kind(MEMORY, error), "the OpenGL driver has too little memory to %s", what);
    return code == GL_NO_ERROR ||
           fail(of_kind(SYSTEM, error), "the OpenGL driver failed to %s (error 0x%x)", what, code);
}
