/* Draws by running the emitted vsm text on the emulator, one tile after another, as a host would run it on
 * a board. Only the L1Bs that hold wanted pixels are emulated; the program moves nothing between L1Bs.
 * No shader here can read a texture, but a project may have some, and a CPU device keeps them. */
#include "back/mncore/emulator/emulator.h"
#include "back/mncore/mncore.h"
#include "runtime/device.h"

#include <stdlib.h>

typedef struct {
    Device device;
    DeviceOps ops;
    Device *cpu;
    const ShoalOptions *options;
    Pool *pool;
    const atomic_int *cancel;
    Board *board;
} MncoreDevice;

typedef struct {
    Program program;
    Program *translation; /* the CPU device's */
    MncoreProgram *compiled;
    DrawState options;
    uint32_t *words;
} DeviceProgram;

static Device *cpu_of(Device *device)
{
    return ((MncoreDevice *)device)->cpu;
}

/* Textures */

static Texture *create_texture(Device *device, const TextureShape *shape, ShoalError *error)
{
    return cpu_of(device)->ops->create_texture(cpu_of(device), shape, error);
}

static void destroy_texture(Device *device, Texture *texture)
{
    cpu_of(device)->ops->destroy_texture(cpu_of(device), texture);
}

static void finish(Device *device, Texture *texture)
{
    cpu_of(device)->ops->finish(cpu_of(device), texture);
}

/* Programs */

static Program *translate(Device *device, RenderPass *pass, bool jitter, ShoalError *error)
{
    Program *translation = cpu_of(device)->ops->translate(cpu_of(device), pass, jitter, error);
    if (!translation)
        return NULL;
    DeviceProgram *program = arena_new(&pass->arena, DeviceProgram);
    *program = (DeviceProgram){.program = *translation, .translation = translation};
    return &program->program;
}

static bool compile(Device *device, Program *base, const DrawState *options, ShoalError *error)
{
    const MncoreDevice *mncore = (MncoreDevice *)device;
    DeviceProgram *program = (DeviceProgram *)base;
    program->options = *options;
    program->compiled = program->compiled ? program->compiled
                                          : mncore_compile(base->interface, options, mncore->options, error);
    if (program->compiled)
        program->words = arena_array(&program->compiled->arena, uint32_t, program->compiled->input_count + 1);
    return program->compiled;
}

static void destroy_program(Device *device, Program *base)
{
    DeviceProgram *program = (DeviceProgram *)base;
    mncore_destroy(program->compiled);
    cpu_of(device)->ops->destroy_program(cpu_of(device), program->translation);
}

/* Drawing */

void mncore_share(void *pool, uint32_t count, PoolTask *task, void *context)
{
    pool_run(pool, count, task, context);
}

static bool run_tile(MncoreDevice *mncore, DeviceProgram *program, uint32_t width, uint32_t first,
                     uint32_t count, ShoalError *error)
{
    const uint32_t blocks_per_l1b = VSM_LANES_PER_L1B / 4;
    mncore_place_tile(width, first, program->words);
    for (uint32_t i = 0; i < program->compiled->input_count; i++)
        board_pdm(mncore->board)[MNCORE_PDM_INPUT + i] =
            (uint64_t)program->words[i] << 32 | program->words[i];
    BoardRun run = {.l1b_count = (count + blocks_per_l1b - 1) / blocks_per_l1b,
                    .cancel = mncore->cancel,
                    .share = mncore_share,
                    .sharer = mncore->pool};
    return board_run(mncore->board, &program->compiled->parsed, &run, error);
}

static void fetch_pixel(const uint64_t *output, const DeviceProgram *program, uint32_t pixel, bool clears,
                        void *to)
{
    uint32_t words[5] = {0}, at = mncore_word_of_pixel(pixel), planes = program->compiled->planes;
    for (uint32_t plane = 0; plane < planes; plane++)
        words[plane] = (uint32_t)(output[plane * MNCORE_PLANE_LONGS + at / 2] >> (at % 2 ? 0 : 32));
    bool is_discarded = program->compiled->discards && words[planes - 1] >> 31,
         is_opaque = program->options.opaque;
    uint32_t black[4] = {is_opaque && program->options.format == PIXELS_RGBA8 ? 0xff000000 : 0, 0, 0,
                         float_bits(is_opaque)};
    if (!is_discarded || clears)
        memcpy(to, is_discarded ? black : words, pixel_size(program->options.format));
}

static bool draw_area(MncoreDevice *mncore, DeviceProgram *program, DrawArea area, bool clears,
                      ShoalError *error)
{
    uint32_t columns = (area.width + 1) / 2, end = (area.y + area.height + 1) / 2 * columns;
    for (uint32_t first = area.y / 2 * columns; first < end; first += MNCORE_TILE_BLOCKS) {
        uint32_t count = end - first < MNCORE_TILE_BLOCKS ? end - first : MNCORE_TILE_BLOCKS;
        if (!run_tile(mncore, program, area.width, first, count, error))
            return false;
        for (uint32_t pixel = 0; pixel < 4 * count; pixel++) {
            uint32_t block = first + pixel / 4, x = block % columns * 2 + pixel % 2;
            uint32_t row = block / columns * 2 + pixel / 2 % 2 - area.y;
            if (x < area.width && row < area.height)
                fetch_pixel(board_pdm(mncore->board) + MNCORE_PDM_OUTPUT, program, pixel, clears,
                            (uint8_t *)area.pixels + row * area.stride +
                                x * pixel_size(program->options.format));
        }
    }
    return true;
}

static bool draw(Device *device, const Draw *draw, ShoalError *error)
{
    DeviceProgram *program = (DeviceProgram *)draw->program;
    DrawArea area = {0, draw->y, draw->width, draw->rows, draw->pixels, draw->stride};
    if (draw->target) {
        TexelLevel level = cpu_texture_level(draw->target);
        area = (DrawArea){
            0, draw->y, level.width, draw->rows, texel_at(&level, 0, draw->y, draw->face), level.row_bytes};
    }
    if (!area.pixels)
        return fail(of_kind(ARGUMENT, error), "there is no memory to draw into");
    mncore_run_setup(program->compiled, draw->uniforms, program->words);
    return draw_area((MncoreDevice *)device, program, area, !draw->target, error);
}

static void destroy(Device *device)
{
    cpu_of(device)->ops->destroy(cpu_of(device));
    board_destroy(((MncoreDevice *)device)->board);
    free(device);
}

Device *mncore_device_create(const ShoalOptions *options, Pool *pool, const atomic_int *cancel,
                             ShoalError *error)
{
    Device *cpu = cpu_device_create(options, pool, cancel, error);
    MncoreDevice *mncore = cpu ? malloc(sizeof *mncore) : NULL;
    if (!mncore) {
        if (cpu)
            cpu->ops->destroy(cpu);
        fail_memory(error);
        return NULL;
    }
    *mncore = (MncoreDevice){{.ops = &mncore->ops, .name = "mncore2, emulated"},
                             *cpu->ops,
                             cpu,
                             options,
                             pool,
                             cancel,
                             board_create(error)};
    /* The operations that are left as they are ignore their device. */
    mncore->ops.destroy = destroy;
    mncore->ops.create_texture = create_texture;
    mncore->ops.destroy_texture = destroy_texture;
    mncore->ops.finish = finish;
    mncore->ops.translate = translate;
    mncore->ops.compile = compile;
    mncore->ops.destroy_program = destroy_program;
    mncore->ops.draw = draw;
    if (mncore->board)
        return &mncore->device;
    destroy(&mncore->device);
    return NULL;
}
