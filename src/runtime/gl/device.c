/* The system's OpenGL driver as a device. Each pass is one triangle that covers its target. */
#include "runtime/gl/gl.h"

#include <stdio.h>
#include <stdlib.h>

enum { FILTER_COUNT = 3, WRAP_COUNT = 3, READ_BACK_ROWS = 64 };

typedef struct {
    Device device;
    GlContext context;
    GLuint framebuffer, samplers[FILTER_COUNT][WRAP_COUNT];
    GLuint screen; /* where a draw to main memory goes first */
    uint32_t screen_width, screen_height;
    GLenum screen_format;
} GlDevice;

typedef struct {
    Texture texture;
    GLuint name;
} GlTexture;

static const GLenum targets[] = {[TEXTURE_2D] = GL_TEXTURE_2D,
                                 [TEXTURE_3D] = GL_TEXTURE_3D,
                                 [TEXTURE_CUBE] = GL_TEXTURE_CUBE_MAP,
                                 [TEXTURE_2D_ARRAY] = GL_TEXTURE_2D_ARRAY};

static bool check_size(GLenum limit_name, uint32_t width, uint32_t height, const char *what,
                       ShoalError *error)
{
    GLint limit = 0;
    glGetIntegerv(limit_name, &limit);
    return (width <= (uint32_t)limit && height <= (uint32_t)limit) ||
           fail(of_kind(LIMIT, error), "a %ux%u %s is over the OpenGL driver's limit of %d on a side", width,
                height, what, limit);
}

/* Textures. */

static GLenum bind_texture(const Texture *texture)
{
    glBindTexture(targets[texture->shape.kind], ((const GlTexture *)texture)->name);
    return targets[texture->shape.kind];
}

static GLenum face_target(const Texture *texture, uint32_t face)
{
    return texture->shape.kind == TEXTURE_CUBE ? GL_TEXTURE_CUBE_MAP_POSITIVE_X + face : GL_TEXTURE_2D;
}

static void attach(const Texture *texture, uint32_t slice)
{
    GLuint name = ((const GlTexture *)texture)->name;
    if (texture->shape.kind == TEXTURE_3D)
        glFramebufferTextureLayer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, name, 0, (GLint)slice);
    else
        glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, face_target(texture, slice), name, 0);
}

static void finish(Device *device, Texture *texture)
{
    (void)device;
    if (texture->shape.mipmapped)
        glGenerateMipmap(bind_texture(texture));
}

static void destroy_texture(Device *device, Texture *texture)
{
    (void)device;
    glDeleteTextures(1, &((GlTexture *)texture)->name);
    free(texture);
}

static void allocate(Texture *texture)
{
    const TextureShape *shape = &texture->shape;
    GLint floats = shape->half ? GL_RGBA16F : GL_RGBA32F;
    GLint format = shape->format == TEXELS_RGBA8 ? GL_RGBA8 : floats;
    GLsizei width = (GLsizei)shape->width, height = (GLsizei)shape->height;
    GLenum target = bind_texture(texture);
    if (!shape->mipmapped)
        glTexParameteri(target, GL_TEXTURE_MAX_LEVEL, 0);
    if (shape->kind == TEXTURE_3D)
        glTexImage3D(target, 0, format, width, height, (GLsizei)shape->depth, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                     NULL);
    for (uint32_t face = 0; shape->kind != TEXTURE_3D && face < texture_slices(shape); face++)
        glTexImage2D(face_target(texture, face), 0, format, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                     NULL);
    for (uint32_t slice = 0; slice < texture_slices(shape); slice++) {
        attach(texture, slice);
        glClearBufferfv(GL_COLOR, 0, (const GLfloat[4]){0});
    }
}

static Texture *create_texture(Device *device, const TextureShape *shape, ShoalError *error)
{
    if (!check_size(GL_MAX_TEXTURE_SIZE, shape->width, shape->height, "texture", error))
        return NULL;
    GlTexture *texture = malloc(sizeof *texture);
    if (!texture) {
        fail_memory(error);
        return NULL;
    }
    texture->texture.shape = *shape;
    glGenTextures(1, &texture->name);
    allocate(&texture->texture);
    finish(device, &texture->texture);
    if (gl_check("make a texture", error))
        return &texture->texture;
    destroy_texture(device, &texture->texture);
    return NULL;
}

static bool upload(Device *device, Texture *texture, uint32_t slice, const void *texels, ptrdiff_t stride,
                   ShoalError *error)
{
    (void)device;
    const TextureShape *shape = &texture->shape;
    size_t row = shape->width * texel_size(shape->format);
    void *packed = malloc(row * shape->height);
    if (!packed)
        return fail_memory(error);
    copy_pixels(packed, (ptrdiff_t)row, texels, stride, row, shape->height);
    GLsizei width = (GLsizei)shape->width, height = (GLsizei)shape->height;
    GLenum type = shape->format == TEXELS_RGBA8 ? GL_UNSIGNED_BYTE : GL_FLOAT;
    if (bind_texture(texture) == GL_TEXTURE_3D)
        glTexSubImage3D(GL_TEXTURE_3D, 0, 0, 0, (GLint)slice, width, height, 1, GL_RGBA, type, packed);
    else
        glTexSubImage2D(face_target(texture, slice), 0, 0, 0, width, height, GL_RGBA, type, packed);
    free(packed);
    return gl_check("fill a texture", error);
}

static void copy(Device *device, Texture *from, Texture *to)
{
    (void)device;
    const TextureShape *a = &from->shape, *b = &to->shape;
    attach(from, 0);
    glCopyTexSubImage2D(bind_texture(to), 0, 0, 0, 0, 0, (GLsizei)(a->width < b->width ? a->width : b->width),
                        (GLsizei)(a->height < b->height ? a->height : b->height));
}

static void copy_rows(Device *device, Texture *from, Texture *to, uint32_t y, uint32_t rows)
{
    (void)device;
    attach(from, 0);
    glCopyTexSubImage2D(bind_texture(to), 0, 0, (GLint)y, 0, (GLint)y, (GLsizei)from->shape.width,
                        (GLsizei)rows);
}

static void download(Device *device, Texture *texture, uint32_t y, uint32_t rows, float *texels)
{
    (void)device;
    attach(texture, 0);
    if (rows)
        glReadPixels(0, (GLint)y, (GLsizei)texture->shape.width, (GLsizei)rows, GL_RGBA, GL_FLOAT, texels);
    else
        glFinish();
}

/* Programs. */

static Program *translate(Device *device, RenderPass *pass, bool jitter, ShoalError *error)
{
    (void)device;
    return (Program *)gl_program_create(pass, jitter, error);
}

static bool compile(Device *device, Program *program, const DrawState *options, ShoalError *error)
{
    (void)device, (void)error;
    ((GlProgram *)program)->options = *options;
    return true;
}

static void destroy_program(Device *device, Program *program)
{
    (void)device;
    gl_program_destroy((GlProgram *)program);
}

/* Drawing. */

static void bind_inputs(const GlDevice *gl, const GlProgram *program, const Draw *draw)
{
    gl_program_use(program, draw->uniforms);
    for (uint32_t unit = 0; unit < program->interface->samplers.count; unit++) {
        const SamplerState *state = &program->options.samplers[unit];
        glActiveTexture(GL_TEXTURE0 + unit);
        glBindSampler(unit, gl->samplers[state->filter][state->wrap]);
        if (draw->textures[unit])
            bind_texture(draw->textures[unit]);
        else
            glBindTexture(targets[program->interface->samplers.items[unit].kind], 0);
    }
}

/* Without an alpha channel the driver may drop the shader's work on it, as the other devices do. */
static bool attach_screen(GlDevice *gl, const DrawState *options, const Draw *draw, ShoalError *error)
{
    GLenum bytes = options->opaque ? GL_RGB8 : GL_RGBA8;
    GLenum format = options->format == PIXELS_RGBA8 ? bytes : GL_RGBA32F;
    if (gl->screen_width != draw->width || gl->screen_height != draw->height || gl->screen_format != format) {
        gl->screen_format = GL_NONE;
        if (!check_size(GL_MAX_RENDERBUFFER_SIZE, draw->width, draw->height, "picture", error))
            return false;
        glRenderbufferStorage(GL_RENDERBUFFER, format, (GLsizei)draw->width, (GLsizei)draw->height);
        if (!gl_check("hold the picture", error))
            return false;
        gl->screen_width = draw->width;
        gl->screen_height = draw->height;
        gl->screen_format = format;
    }
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, gl->screen);
    return true;
}

static bool read_back(const DrawState *options, const Draw *draw, ShoalError *error)
{
    bool floats = options->format != PIXELS_RGBA8;
    size_t row = draw->width * pixel_size(options->format);
    float *staging = malloc(row * READ_BACK_ROWS);
    if (!staging)
        return fail_memory(error);
    for (uint32_t y = 0; y < draw->rows; y += READ_BACK_ROWS) {
        uint32_t count = draw->rows - y < READ_BACK_ROWS ? draw->rows - y : READ_BACK_ROWS;
        glReadPixels(0, (GLint)(draw->y + y), (GLsizei)draw->width, (GLsizei)count, GL_RGBA,
                     floats ? GL_FLOAT : GL_UNSIGNED_BYTE, staging);
        for (size_t i = 0; floats && options->opaque && i < (size_t)count * draw->width; i++)
            staging[4 * i + 3] = 1;
        copy_pixels((uint8_t *)draw->pixels + y * draw->stride, draw->stride, staging, (ptrdiff_t)row, row,
                    count);
    }
    free(staging);
    return true;
}

static bool draw(Device *device, const Draw *draw, ShoalError *error)
{
    GlDevice *gl = (GlDevice *)device;
    const GlProgram *program = (const GlProgram *)draw->program;
    bind_inputs(gl, program, draw);
    glViewport(0, 0, (GLsizei)draw->width, (GLsizei)draw->height);
    if (draw->target) {
        attach(draw->target, draw->face);
        glViewport(0, (GLint)draw->y, (GLsizei)draw->width, (GLsizei)draw->rows);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        return gl_check("draw", error);
    }
    if (!attach_screen(gl, &program->options, draw, error))
        return false;
    if (draw->rows < draw->height) {
        glEnable(GL_SCISSOR_TEST);
        glScissor(0, (GLint)draw->y, (GLsizei)draw->width, (GLsizei)draw->rows);
    }
    if (program->discards)
        glClearBufferfv(GL_COLOR, 0, (const GLfloat[4]){0});
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glDisable(GL_SCISSOR_TEST);
    if (!draw->pixels)
        glFinish();
    return (!draw->pixels || read_back(&program->options, draw, error)) && gl_check("draw", error);
}

/* The device. */

static bool enter(Device *device, ShoalError *error)
{
    return gl_context_enter(&((GlDevice *)device)->context, error);
}

static void leave(Device *device)
{
    gl_context_leave(&((GlDevice *)device)->context);
}

/* The context takes its objects with it. */
static void destroy(Device *device)
{
    gl_context_destroy(&((GlDevice *)device)->context);
}

static GLuint create_sampler(TextureFilter filter, TextureWrap wrap)
{
    static const GLint minified[FILTER_COUNT] = {GL_NEAREST, GL_LINEAR, GL_LINEAR_MIPMAP_LINEAR};
    static const GLint wraps[WRAP_COUNT] = {GL_REPEAT, GL_CLAMP_TO_EDGE, GL_MIRRORED_REPEAT};
    static const GLenum axes[] = {GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T, GL_TEXTURE_WRAP_R};
    GLuint sampler;
    glGenSamplers(1, &sampler);
    glSamplerParameteri(sampler, GL_TEXTURE_MIN_FILTER, minified[filter]);
    glSamplerParameteri(sampler, GL_TEXTURE_MAG_FILTER, filter == FILTER_NEAREST ? GL_NEAREST : GL_LINEAR);
    for (size_t i = 0; i < COUNT_OF(axes); i++)
        glSamplerParameteri(sampler, axes[i], wraps[wrap]);
    return sampler;
}

static void set_up(GlDevice *gl)
{
    GLuint vertex_array;
    glGenVertexArrays(1, &vertex_array);
    glBindVertexArray(vertex_array);
    glGenFramebuffers(1, &gl->framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, gl->framebuffer);
    glGenRenderbuffers(1, &gl->screen);
    glBindRenderbuffer(GL_RENDERBUFFER, gl->screen);
    glEnable(GL_TEXTURE_CUBE_MAP_SEAMLESS);
    glDisable(GL_DITHER);
    for (int filter = 0; filter < FILTER_COUNT; filter++)
        for (int wrap = 0; wrap < WRAP_COUNT; wrap++)
            gl->samplers[filter][wrap] = create_sampler((TextureFilter)filter, (TextureWrap)wrap);
    snprintf(gl->device.name, sizeof gl->device.name, "%s, OpenGL %s", (const char *)glGetString(GL_RENDERER),
             (const char *)glGetString(GL_VERSION));
}

Device *gl_device_create(Arena *arena, ShoalError *error)
{
    static const DeviceOps ops = {false,           destroy,         enter, leave,     create_texture,
                                  destroy_texture, upload,          copy,  finish,    translate,
                                  compile,         destroy_program, draw,  copy_rows, download};
    GlDevice *gl = arena_new(arena, GlDevice);
    if (!gl_context_create(&gl->context, error))
        return NULL;
    gl->device.ops = &ops;
    if (!enter(&gl->device, error)) {
        destroy(&gl->device);
        return NULL;
    }
    set_up(gl);
    leave(&gl->device);
    return &gl->device;
}
