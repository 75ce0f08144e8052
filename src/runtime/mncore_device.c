/* Draws by running the emitted vsm text on the emulator, one tile after another, as a host would run it on
 * a board. Only the L1Bs that hold wanted pixels are emulated; the program moves nothing between L1Bs.
 * No shader here can read a texture, but a project may have some, and a CPU device keeps them. */
#include "back/mncore/emulator/emulator.h"
#include "back/mncore/mncore.h"
#include "base/attempt.h"
#include "runtime/device.h"

typedef struct {
    CpuDevice cpu;
    DeviceOps ops;
    const DeviceOps *cpu_ops;
    Board *board;
} MncoreDevice;

typedef struct {
    Program program;
    Program *translation; /* the CPU device's */
    MncoreProgram *compiled;
    DrawState options;
    uint32_t *words;
} DeviceProgram;

/* Programs */

static Program *translate(Device *device, RenderPass *pass, bool jitter, ShoalError *error)
{
    Program *translation = ((MncoreDevice *)device)->cpu_ops->translate(device, pass, jitter, error);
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
    if (!program->compiled)
        ATTEMPT(NULL, error,
                program->compiled = mncore_compile(base->interface, options, mncore->cpu.options, error));
    if (program->compiled)
        program->words = arena_array(&program->compiled->arena, uint32_t, program->compiled->input_count + 1);
    return program->compiled;
}

static void destroy_program(Device *device, Program *base)
{
    DeviceProgram *program = (DeviceProgram *)base;
    mncore_destroy(program->compiled);
    ((MncoreDevice *)device)->cpu_ops->destroy_program(device, program->translation);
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
                    .cancel = mncore->cpu.cancel,
                    .share = mncore_share,
                    .sharer = mncore->cpu.pool};
    return board_run(mncore->board, &program->compiled->parsed, &run, error);
}

static void fetch_pixel(const uint64_t *output, const DeviceProgram *program, uint32_t pixel, void *to)
{
    uint32_t words[5] = {0}, at = mncore_word_of_pixel(pixel), planes = program->compiled->planes;
    for (uint32_t plane = 0; plane < planes; plane++)
        words[plane] = (uint32_t)(output[plane * MNCORE_PLANE_LONGS + at / 2] >> (at % 2 ? 0 : 32));
    if (!program->compiled->discards || !(words[planes - 1] >> 31))
        memcpy(to, words, pixel_size(program->options.format));
}

static bool draw_area(MncoreDevice *mncore, DeviceProgram *program, DrawArea area, ShoalError *error)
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
                fetch_pixel(board_pdm(mncore->board) + MNCORE_PDM_OUTPUT, program, pixel,
                            (uint8_t *)area.pixels + row * area.stride +
                                x * pixel_size(program->options.format));
        }
    }
    return true;
}

static bool draw(Device *device, const Draw *draw, ShoalError *error)
{
    DeviceProgram *program = (DeviceProgram *)draw->program;
    DrawArea area;
    if (!cpu_draw_area(draw, &area, error))
        return false;
    if (!draw->target && program->compiled->discards)
        cpu_clear_area(&area, &program->options);
    mncore_run_setup(program->compiled, draw->uniforms, program->words);
    return draw_area((MncoreDevice *)device, program, area, error);
}

static void destroy(Device *device)
{
    board_destroy(((MncoreDevice *)device)->board);
}

Device *mncore_device_create(Arena *arena, const CpuDevice *cpu, ShoalError *error)
{
    MncoreDevice *mncore = arena_new(arena, MncoreDevice);
    *mncore = (MncoreDevice){*cpu, *cpu->device.ops, cpu->device.ops, board_create(error)};
    mncore->cpu.device = (Device){&mncore->ops, "mncore2, emulated"};
    mncore->ops.destroy = destroy;
    mncore->ops.translate = translate;
    mncore->ops.compile = compile;
    mncore->ops.destroy_program = destroy_program;
    mncore->ops.draw = draw;
    return mncore->board ? &mncore->cpu.device : NULL;
}
