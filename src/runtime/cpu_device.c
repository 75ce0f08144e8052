/* Draws with a shader's tiers on the pool's threads, straight into the target's memory. */
#include "runtime/device.h"

#include "ir/rewrite.h"
#include "os/system.h"
#include "runtime/assertions.h"
#include "runtime/kernel_pass.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

/* Work is shared out in cells whose rows are whole cache lines. Neighbours are drawn in one call. */
enum { CELL_WIDTH = 16, CELL_HEIGHT = 8 };

typedef struct {
    Texture texture;
    uint32_t *words;
    size_t bytes;
} CpuTexture;

typedef struct {
    Program program;
    Module *altered; /* the pass's module with jitter or assertions, if it has either */
    Tiers *tiers;
    Dispatcher *kernel; /* in its place, where the render pass has a `block` */
    const uint32_t *block;
    DrawState options;
    bool discards;
    FailedPixel *failed; /* NULL without ShoalOptions.asserts */
    const uint32_t **textures;
} CpuProgram;

/* Textures. */

static Texture *create_texture(Device *device, const TextureShape *shape, ShoalError *error)
{
    CpuDevice *cpu = (CpuDevice *)device;
    uint64_t words = texels_word_count(shape), bytes = words * sizeof(uint32_t);
    if (words > TEXTURE_MAX_WORDS) {
        fail(of_kind(LIMIT, error), "a %ux%u texture is over the limit of 8 GiB", shape->width,
             shape->height);
        return NULL;
    }
    /* The system would grant more than it has, and kill the process later. */
    if (cpu->memory_used + bytes > cpu->memory) {
        fail(of_kind(MEMORY, error),
             "the textures and buffers need more than the %llu MiB of memory that this process may use",
             (unsigned long long)(cpu->memory >> 20));
        return NULL;
    }
    /* Mapped pages are zero without being cleared, and cost nothing until they are written. */
    CpuTexture *texture = malloc(sizeof *texture);
    void *memory =
        texture ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;
    if (memory == MAP_FAILED) {
        free(texture);
        fail(of_kind(MEMORY, error), "out of memory for a %ux%u texture", shape->width, shape->height);
        return NULL;
    }
    system_prefer_huge_pages(memory, bytes);
    *texture = (CpuTexture){{*shape}, memory, bytes};
    texels_write_header(shape, texture->words);
    cpu->memory_used += bytes;
    return &texture->texture;
}

static void destroy_texture(Device *device, Texture *base)
{
    CpuTexture *texture = (CpuTexture *)base;
    ((CpuDevice *)device)->memory_used -= texture->bytes;
    munmap(texture->words, texture->bytes);
    free(texture);
}

const uint32_t *cpu_texture_words(const Texture *texture)
{
    return texture ? ((const CpuTexture *)texture)->words : NULL;
}

static TexelLevel first_level(Texture *texture)
{
    return texels_level(&texture->shape, ((CpuTexture *)texture)->words, 0);
}

static bool upload(Device *device, Texture *texture, uint32_t slice, const void *texels, ptrdiff_t stride,
                   ShoalError *error)
{
    (void)device, (void)error;
    TexelLevel level = first_level(texture);
    copy_pixels(texel_at(&level, 0, 0, slice), level.row_bytes, texels, stride,
                level.width * (size_t)level.texel_bytes, level.height);
    return true;
}

static void copy(Device *device, Texture *from, Texture *to)
{
    (void)device;
    TexelLevel source = first_level(from), target = first_level(to);
    copy_pixels(target.origin, target.row_bytes, source.origin, source.row_bytes,
                (size_t)MIN(source.row_bytes, target.row_bytes), MIN(source.height, target.height));
}

static void download(Device *device, Texture *texture, uint32_t y, uint32_t rows, float *texels)
{
    (void)device;
    TexelLevel level = first_level(texture);
    if (rows)
        memcpy(texels, texel_at(&level, 0, y, 0), rows * (size_t)level.row_bytes);
}

static void copy_rows(Device *device, Texture *from, Texture *to, uint32_t y, uint32_t rows)
{
    TexelLevel level = first_level(to);
    download(device, from, y, rows, (float *)texel_at(&level, 0, y, 0));
}

static void finish(Device *device, Texture *texture)
{
    texels_finish(&texture->shape, ((CpuTexture *)texture)->words, ((CpuDevice *)device)->pool);
}

/* Programs. */

Module *cpu_add_jitter(const Module *original)
{
    Module *module = module_clone(original);
    Uniform jitter = {
        DEVICE_JITTER_UNIFORM, SCALAR_FLOAT, 2, 1, module->uniform_defaults.count, 2, false, true};
    /* A clone shares these lists, and a full list is copied when it grows. */
    module->uniforms.capacity = module->uniforms.count;
    module->uniform_defaults.capacity = module->uniform_defaults.count;
    list_push(&module->arena, &module->uniforms, jitter);

    Arena scratch = {0};
    Builder b;
    Rewrite r = rewrite_start_function(&b, module, module_entry(module), rewrite_copy, NULL, &scratch);
    for (uint32_t axis = 0; axis < 2; axis++) {
        list_push(&module->arena, &module->uniform_defaults, 0);
        Value word = ir_int(&b, jitter.offset + axis);
        b.flags = INST_EXACT;
        r.map[1 + axis] = ir_op2(&b, OP_fadd, r.map[1 + axis], ir_emit(&b, OP_uniform, TYPE_F, 0, &word, 1));
    }
    replace_entry(module, rewrite_finish_function(&r));
    arena_free(&scratch);
    return module;
}

static Program *translate(Device *device, RenderPass *pass, bool jitter, ShoalError *error)
{
    if (!render_pass_import(pass, error))
        return NULL;
    CpuProgram *program = arena_new(&pass->arena, CpuProgram);
    program->altered = jitter ? cpu_add_jitter(pass->module) : NULL;
    if (((CpuDevice *)device)->options->asserts && !pass->block[0]) {
        program->altered = jitter ? program->altered : module_clone(pass->module);
        program->failed = arena_new(&pass->arena, FailedPixel);
        assertions_show_as_nan(program->altered, pass->kind == GLSL_PASS_SOUND);
    }
    program->program.interface = program->altered ? program->altered : pass->module;
    program->block = pass->block;
    program->discards = render_pass_discards(pass);
    program->textures = arena_array(&pass->arena, const uint32_t *, pass->module->samplers.count);
    return &program->program;
}

static bool compile(Device *device, Program *base, const DrawState *options, ShoalError *error)
{
    CpuDevice *cpu = (CpuDevice *)device;
    CpuProgram *program = (CpuProgram *)base;
    program->options = *options;
    if (program->block[0])
        return (program->kernel = kernel_pass_compile(cpu, base->interface, options->samplers, error));
    DrawState state = *options;
    if (program->failed && state.format == PIXELS_RGBA8)
        state.format = PIXELS_RGBA32F;
    if (!program->tiers)
        program->tiers =
            tiers_create(base->interface, &state, cpu->options, cpu->pool, &cpu->stops_tiers, error);
    return program->tiers;
}

static void destroy_program(Device *device, Program *base)
{
    (void)device;
    CpuProgram *program = (CpuProgram *)base;
    tiers_destroy(program->tiers);
    dispatcher_destroy(program->kernel);
    module_destroy(program->altered);
}

const Module *cpu_program_module(const Program *program)
{
    if (((const CpuProgram *)program)->kernel)
        return dispatcher_module(((const CpuProgram *)program)->kernel);
    return executable_module(tiers_first(((const CpuProgram *)program)->tiers));
}

bool cpu_take_failure(Program *program, uint32_t *x, uint32_t *y)
{
    return ((CpuProgram *)program)->failed && assertions_take_failure(((CpuProgram *)program)->failed, x, y);
}

/* Drawing. */

typedef struct {
    const CpuProgram *program;
    const atomic_int *cancel;
    DrawArea area;
    uint32_t columns;
    bool clears;
} Job;

void cpu_clear_area(const DrawArea *area, const DrawState *options)
{
    const uint8_t bytes[4] = {0, 0, 0, options->opaque ? UINT8_MAX : 0};
    const float floats[4] = {0, 0, 0, options->opaque ? 1.0F : 0.0F};
    for (uint32_t y = 0; y < area->height; y++) {
        uint8_t *row = (uint8_t *)area->pixels + y * area->stride;
        for (size_t x = 0; x < area->width; x++) {
            if (options->format == PIXELS_RGBA8)
                memcpy(row + x * sizeof bytes, bytes, sizeof bytes);
            else
                memcpy(row + x * sizeof floats, floats, sizeof floats);
        }
    }
}

static void draw_cells(void *context, uint32_t cell, uint32_t end, uint32_t thread)
{
    const Job *job = context;
    const CpuProgram *program = job->program;
    while (cell < end && !atomic_load_explicit(job->cancel, memory_order_relaxed)) {
        uint32_t column = cell % job->columns, run = MIN(end - cell, job->columns - column);
        uint32_t x = column * CELL_WIDTH, y = cell / job->columns * CELL_HEIGHT;
        DrawArea area = {.x = x,
                         .y = job->area.y + y,
                         .width = MIN(run * CELL_WIDTH, job->area.width - x),
                         .height = MIN(CELL_HEIGHT, job->area.height - y),
                         .pixels = (uint8_t *)job->area.pixels + y * job->area.stride +
                                   x * pixel_size(program->options.format),
                         .stride = job->area.stride};
        if (job->clears)
            cpu_clear_area(&area, &program->options);
        if (program->failed)
            assertions_draw(program->tiers, &area, thread, program->options.format, program->discards,
                            program->failed);
        else
            tiers_draw(program->tiers, &area, thread);
        cell += run;
    }
}

static void draw_area(CpuDevice *cpu, const CpuProgram *program, DrawArea area, bool clears)
{
    Job job = {program, cpu->cancel, area, (area.width + CELL_WIDTH - 1) / CELL_WIDTH, clears};
    pool_run(cpu->pool, job.columns * ((area.height + CELL_HEIGHT - 1) / CELL_HEIGHT), draw_cells, &job);
}

static bool draw_rows(CpuDevice *cpu, const CpuProgram *program, DrawArea area, bool clears,
                      ShoalError *error)
{

    if (area.y % 2) {
        /* 2x2 blocks stay whole, so this row is drawn with the one below, which has no place in the band. */
        size_t row = area.width * pixel_size(program->options.format);
        uint8_t *pair = malloc(2 * row);
        if (!pair)
            return fail_memory(error);
        memcpy(pair + row, area.pixels, row);
        draw_area(cpu, program, (DrawArea){0, area.y - 1, area.width, 2, pair, (ptrdiff_t)row}, clears);
        memcpy(area.pixels, pair + row, row);
        free(pair);
        area.y++;
        area.pixels = --area.height ? (uint8_t *)area.pixels + area.stride : NULL;
    }
    draw_area(cpu, program, area, clears);
    return true;
}

bool cpu_draw_area(const Draw *draw, DrawArea *area, ShoalError *error)
{
    *area = (DrawArea){0, draw->y, draw->width, draw->rows, draw->pixels, draw->stride};
    if (draw->target) {
        TexelLevel level = first_level(draw->target);
        *area = (DrawArea){
            0, draw->y, level.width, draw->rows, texel_at(&level, 0, draw->y, draw->face), level.row_bytes};
    }
    return area->pixels || fail(of_kind(ARGUMENT, error), "there is no memory to draw into");
}

static bool draw(Device *device, const Draw *draw, ShoalError *error)
{
    CpuDevice *cpu = (CpuDevice *)device;
    CpuProgram *program = (CpuProgram *)draw->program;
    for (uint32_t i = 0; i < program->program.interface->samplers.count; i++)
        program->textures[i] = cpu_texture_words(draw->textures[i]);
    RunInputs inputs = {.uniforms = draw->uniforms, .textures = program->textures, .cancel = cpu->cancel};
    if (program->kernel)
        return kernel_pass_draw(program->kernel, program->block, &inputs, draw->target, error);
    DrawArea area;
    if (!cpu_draw_area(draw, &area, error))
        return false;
    tiers_begin_draw(program->tiers, &inputs);
    bool ok = draw_rows(cpu, program, area, !draw->target && program->discards, error);
    tiers_end_draw(program->tiers, (uint64_t)area.width * area.height);
    return ok;
}

static bool enter(Device *device, ShoalError *error)
{
    (void)device, (void)error;
    return true;
}

/* After a time-out nothing is left running. */
static void leave(Device *device)
{
    CpuDevice *cpu = (CpuDevice *)device;
    cpu->stops_tiers = *cpu->cancel;
}

static void do_nothing(Device *device)
{
    (void)device;
}

CpuDevice *cpu_device_create(Arena *arena, const ShoalOptions *options, Pool *pool, const atomic_int *cancel)
{
    static const DeviceOps ops = {true,   do_nothing, enter,   leave,     create_texture, destroy_texture,
                                  upload, copy,       finish,  translate, compile,        destroy_program,
                                  draw,   copy_rows,  download};
    CpuDevice *cpu = arena_new(arena, CpuDevice);
    *cpu = (CpuDevice){{.ops = &ops}, options, pool, cancel, .memory = system_memory()};
    snprintf(cpu->device.name, sizeof cpu->device.name, "%s, %u thread%s",
             options->device == SHOAL_DEVICE_INTERP ? "interpreter" : "cpu", pool_threads(pool),
             pool_threads(pool) == 1 ? "" : "s");
    return cpu;
}
