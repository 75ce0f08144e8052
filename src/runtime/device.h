/* Something that can hold textures and draw a pass: the CPU, the interpreter or an OpenGL driver.
 *
 * A device knows nothing of frames, dialects or the order of passes. Its own structs begin with the
 * Device, Texture and Program below. Every call is made between `enter` and `leave`. */
#ifndef SHOAL_RUNTIME_DEVICE_H
#define SHOAL_RUNTIME_DEVICE_H

#include "front/project/project.h"
#include "pass/pass.h"
#include "runtime/texels.h"

/* In a program made with `jitter`, this vec2 is added to every pixel's position. */
#define DEVICE_JITTER_UNIFORM "shoal_jitter"

typedef struct Device Device;

typedef struct {
    TextureShape shape;
} Texture;

typedef struct {
    const Module *interface; /* its uniforms, their defaults and its samplers */
} Program;

typedef struct {
    Program *program;
    const uint32_t *uniforms;
    Texture *const *textures; /* one for each sampler; NULL where unbound */
    uint32_t width, height;   /* of the whole target */
    uint32_t y, rows;         /* those that are drawn, from row `y` upward */

    /* Either a face of a texture, where a discarded pixel keeps its value, */
    Texture *target;
    uint32_t face;
    /* or main memory, where it is black. */
    void *pixels;
    ptrdiff_t stride;
} Draw;

typedef struct {
    bool compiles_in_parallel;
    void (*destroy)(Device *device);
    bool (*enter)(Device *device, ShoalError *error);
    void (*leave)(Device *device);

    /* A new texture holds zeros. */
    Texture *(*create_texture)(Device *device, const TextureShape *shape, ShoalError *error);
    void (*destroy_texture)(Device *device, Texture *texture);
    /* Fills one slice or face of level 0. `stride` leads from a row to the one above. */
    bool (*upload)(Device *device, Texture *texture, uint32_t slice, const void *texels, ptrdiff_t stride,
                   ShoalError *error);
    /* Copies the bottom left corner that two 2D textures of one format have in common. */
    void (*copy)(Device *device, Texture *from, Texture *to);
    /* Makes a texture ready to be read after its level 0 has changed. */
    void (*finish)(Device *device, Texture *texture);

    /* Translating tells what a pass reads; compiling then specialises it for that. */
    Program *(*translate)(Device *device, RenderPass *pass, bool jitter, ShoalError *error);
    bool (*compile)(Device *device, Program *program, const DrawState *options, ShoalError *error);
    void (*destroy_program)(Device *device, Program *program);

    bool (*draw)(Device *device, const Draw *draw, ShoalError *error);

    /* These two take 2D textures of floats. Downloading waits for the device, even when it takes no rows. */
    void (*copy_rows)(Device *device, Texture *from, Texture *to, uint32_t y, uint32_t rows);
    void (*download)(Device *device, Texture *texture, uint32_t y, uint32_t rows, float *texels);
} DeviceOps;

struct Device {
    const DeviceOps *ops;
    char name[256];
};

static inline size_t pixel_size(PixelFormat format)
{
    return format == PIXELS_RGBA8 ? 4 : 16;
}

/* Machine code or the interpreter, as the options say. */
typedef struct {
    Device device;
    const ShoalOptions *options;
    Pool *pool;
    const atomic_int *cancel;
    uint64_t memory, memory_used;
    atomic_int stops_tiers; /* ends its programs' work in the background */
} CpuDevice;

/* Each device lives in its arena. The arguments must outlive it. */
CpuDevice *cpu_device_create(Arena *arena, const ShoalOptions *options, Pool *pool, const atomic_int *cancel);

/* These take only that device's objects. */
const uint32_t *cpu_texture_words(const Texture *texture);
/* Where a draw's pixels go, and what a discarded one becomes when that is main memory. */
bool cpu_draw_area(const Draw *draw, DrawArea *area, ShoalError *error);
void cpu_clear_area(const DrawArea *area, const DrawState *options);
const Module *cpu_program_module(const Program *program);
/* With ShoalOptions.asserts: whether a pixel has failed since the last call, and which. */
bool cpu_take_failure(Program *program, uint32_t *x, uint32_t *y);
/* A copy of a module, as a program made with `jitter` has it. */
Module *cpu_add_jitter(const Module *original);

Device *gl_device_create(Arena *arena, ShoalError *error);

/* An emulated MN-Core 2, made from a copy of a CPU device, whose operations on textures it keeps. */
Device *mncore_device_create(Arena *arena, const CpuDevice *cpu, ShoalError *error);
/* pool_run, in the form that the emulator takes. */
void mncore_share(void *pool, uint32_t count, PoolTask *task, void *context);

#endif
