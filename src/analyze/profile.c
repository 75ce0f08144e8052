#include "analyze/profile.h"

#include "back/interp/interp.h"
#include "ir/eval.h"

#include <math.h>
#include <stdlib.h>

enum { TILE = INTERP_STRIP_WIDTH, HEAT_SHAPE = 2, HEAT_LANES = 32 };

typedef struct {
    const Kernel *kernel;
    Profile *profile;
    uint32_t *runs; /* by segment, since its region was last entered */
    double weight;  /* how many tiles this one stands for */
    double issued, useful;
} Counter;

/* For each shape, how many of the tile's waves have an active lane. Each step merges pairs of neighbours
 * into the bit at their corner. */
static void count_waves(uint64_t lanes, int waves[WAVE_SHAPES])
{
    lanes |= lanes >> 1;
    lanes |= lanes >> 2;
    lanes |= lanes >> 8;
    waves[0] = __builtin_popcountll(lanes & 0x0011001100110011);
    lanes |= lanes >> 16;
    waves[1] = __builtin_popcountll(lanes & 0x0000001100000011);
    lanes |= lanes >> 4;
    waves[2] = __builtin_popcountll(lanes & 0x0000000100000001);
    waves[3] = 1;
}

static void observe(void *user, uint32_t segment, uint64_t lanes)
{
    Counter *counter = user;
    SegmentCounts *counts = &counter->profile->segments[segment];
    int waves[WAVE_SHAPES], active = __builtin_popcountll(lanes);
    count_waves(lanes, waves);
    for (int shape = 0; shape < WAVE_SHAPES; shape++)
        counts->waves[shape] += counter->weight * waves[shape];
    counts->lanes += counter->weight * active;

    /* A loop's first segment directly follows the one that leads into it. */
    counter->runs[segment + 1] = 0;
    if (++counter->runs[segment] > counts->longest_run)
        counts->longest_run = counter->runs[segment];

    double cost = counter->kernel->segments.items[segment].cost;
    counter->issued += cost * waves[HEAT_SHAPE] * HEAT_LANES;
    counter->useful += cost * active;
}

/* One tile's position along an axis, within its cell, and the size of the cell. The offset is scrambled, so
 * that a regular pattern in the picture does not line up with the grid. */
static uint32_t choose_tile(uint32_t cell, uint32_t cells, uint32_t tiles, uint32_t seed, double *weight)
{
    uint32_t first = cell * tiles / cells, count = (cell + 1) * tiles / cells - first;
    seed = (seed ^ seed >> 3) * 0x9e3779b1U;
    seed = (seed ^ seed >> 15) * 0x85ebca6bU;
    *weight *= count;
    return first + (seed >> 16) % count;
}

static uint32_t tiles_in(uint32_t pixels)
{
    return (pixels + TILE - 1) / TILE;
}

static void run_cell(const Interpreter *interpreter, const ProfileDraw *draw, uint32_t cell, Counter *counter,
                     void *scratch)
{
    Profile *profile = counter->profile;
    counter->weight = 1;
    counter->issued = counter->useful = 0;
    uint32_t x = TILE * choose_tile(cell % profile->columns, profile->columns, tiles_in(draw->width),
                                    2 * cell + 1, &counter->weight);
    uint32_t y = TILE * choose_tile(cell / profile->columns, profile->rows, tiles_in(draw->height),
                                    2 * cell + 2, &counter->weight);
    float pixels[TILE][TILE][4];
    KernelArea area = {x,
                       draw->y + y,
                       draw->width - x < TILE ? draw->width - x : TILE,
                       draw->height - y < TILE ? draw->height - y : TILE,
                       pixels,
                       sizeof pixels[0]};
    interp_draw(interpreter, &draw->inputs, NULL, &area, scratch);
    profile->tiles[cell] =
        (TileCost){counter->issued / (TILE * TILE), counter->issued ? counter->useful / counter->issued : 1};
}

static void choose_grid(const ProfileDraw *draw, double tiles, Profile *profile)
{
    double across = tiles_in(draw->width), up = tiles_in(draw->height);
    profile->rows = (uint32_t)fmax(1, fmin(fmin(up, tiles), round(sqrt(tiles * up / across))));
    profile->columns = (uint32_t)fmax(1, fmin(across, floor(tiles / profile->rows)));
}

bool profile_measure(const Kernel *kernel, const ProfileDraw *draw, uint32_t tiles, Arena *arena,
                     Profile *profile, ShoalError *error)
{
    choose_grid(draw, tiles, profile);
    profile->segments = arena_array(arena, SegmentCounts, kernel->segments.count);
    profile->tiles = arena_array(arena, TileCost, (size_t)profile->columns * profile->rows);
    Counter counter = {kernel, profile, .runs = arena_array(arena, uint32_t, kernel->segments.count + 1)};
    Module *module = kernel_instrument(kernel);
    Interpreter *interpreter = interp_create(module, arena);
    interp_observe(interpreter, observe, &counter);

    void *scratch = calloc(1, interp_scratch_size(interpreter));
    bool ok = scratch || fail(error, "out of memory");
    FloatMode float_mode = float_mode_enter();
    for (uint32_t cell = 0; ok && cell < profile->columns * profile->rows; cell++)
        run_cell(interpreter, draw, cell, &counter, scratch);
    float_mode_leave(float_mode);
    free(scratch);
    module_destroy(module);
    /* What follows the function's end only stores the pixel, and has no trace. */
    profile->segments[kernel->segment_of[kernel_function(kernel)->insts.count - 1]] = profile->segments[0];
    return ok && (!*draw->inputs.cancel || fail(error, "cancelled"));
}
