#include "analyze/profile.h"

#include "back/interp/interp.h"
#include "ir/eval.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { TILE = INTERP_STRIP_WIDTH, HEAT_SHAPE = 2, HEAT_LANES = 32, TRIAL_TILES = 6, OVERRUN = 2 };

typedef struct {
    const GpuProgram *program;
    Profile *profile;
    uint32_t *runs; /* by segment, since its region was last entered */
    double weight;  /* how many tiles this one stands for */
    double issued, useful;
    uint32_t most_runs; /* of a segment, after which the kernel is stopped */
    double allowance;   /* operations that a draw's tiles may still run, after which it is stopped */
    const atomic_int *cancel;
    atomic_int stop;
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

/* A work group's waves are runs of invocations. */
static void count_runs(uint64_t lanes, int waves[WAVE_SHAPES])
{
    for (int shape = 0; shape < WAVE_SHAPES; shape++) {
        int size = 8 << shape;
        waves[shape] = 0;
        for (int first = 0; first < 64; first += size)
            waves[shape] += lanes >> first << (64 - size) != 0;
    }
}

static void observe(void *user, uint32_t segment, uint64_t lanes)
{
    Counter *counter = user;
    SegmentCounts *counts = &counter->profile->segments[segment];
    int waves[WAVE_SHAPES], active = __builtin_popcountll(lanes);
    (module_is_compute(counter->program->module) ? count_runs : count_waves)(lanes, waves);
    for (int shape = 0; shape < WAVE_SHAPES; shape++)
        counts->waves[shape] += counter->weight * waves[shape];
    counts->lanes += counter->weight * active;

    /* A loop's first segment directly follows the one that leads into it. */
    counter->runs[segment + 1] = 0;
    if (++counter->runs[segment] > counts->longest_run)
        counts->longest_run = counter->runs[segment];

    double cost = counter->program->segments.items[segment].cost;
    counter->issued += cost * waves[HEAT_SHAPE] * HEAT_LANES;
    counter->useful += cost * active;
}

static void observe_within_limit(void *user, uint32_t segment, uint64_t lanes)
{
    Counter *counter = user;
    observe(counter, segment, lanes);
    if (counter->runs[segment] > counter->most_runs && !counter->profile->endless_segment)
        counter->profile->endless_segment = segment;
    if (counter->profile->endless_segment || *counter->cancel)
        counter->stop = 1;
}

static void observe_within_allowance(void *user, uint32_t segment, uint64_t lanes)
{
    Counter *counter = user;
    observe(counter, segment, lanes);
    counter->allowance -= 1 + counter->program->segments.items[segment].cost;
    if (counter->allowance < 0 || *counter->cancel)
        counter->stop = 1;
}

/* One tile's position along an axis, within its cell, and the size of the cell. The offset is scrambled, so
 * that a regular pattern in the picture does not line up with the grid. */
static uint32_t choose_tile(uint32_t cell, uint32_t cells, uint32_t tiles, uint32_t seed, double *weight)
{
    uint32_t first = (uint32_t)((uint64_t)cell * tiles / cells),
             count = (uint32_t)((cell + 1ULL) * tiles / cells) - first;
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
    DrawArea area = {x,
                     draw->y + y,
                     draw->width - x < TILE ? draw->width - x : TILE,
                     draw->height - y < TILE ? draw->height - y : TILE,
                     pixels,
                     sizeof pixels[0]};
    RunInputs inputs = draw->inputs;
    inputs.cancel = &counter->stop;
    interp_draw(interpreter, &inputs, NULL, &area, scratch);
    profile->tiles[cell] =
        (TileCost){counter->issued / (TILE * TILE), counter->issued ? counter->useful / counter->issued : 1};
}

static Counter start_profile(const GpuProgram *program, double across, double up, double tiles, Arena *arena,
                             Profile *profile)
{
    profile->rows = (uint32_t)fmax(1, fmin(fmin(up, tiles), round(sqrt(tiles * up / across))));
    profile->columns = (uint32_t)fmax(1, fmin(across, floor(tiles / profile->rows)));
    profile->segments = arena_array(arena, SegmentCounts, program->segments.count);
    profile->tiles = arena_array(arena, TileCost, (size_t)profile->columns * profile->rows);
    return (Counter){program, profile, .runs = arena_array(arena, uint32_t, program->segments.count + 1)};
}

/* Returns the operations that the tiles ran. Past the allowance it stops, and the profile is of no use. */
static double run_grid(const GpuProgram *program, Interpreter *interpreter, const ProfileDraw *draw,
                       uint32_t tiles, double allowance, void *scratch, Arena *arena, Profile *profile)
{
    Counter counter =
        start_profile(program, tiles_in(draw->width), tiles_in(draw->height), tiles, arena, profile);
    counter.allowance = allowance;
    counter.cancel = draw->inputs.cancel;
    interp_observe(interpreter, observe_within_allowance, &counter);
    FloatMode float_mode = float_mode_enter();
    for (uint32_t cell = 0; cell < profile->columns * profile->rows && !counter.stop; cell++)
        run_cell(interpreter, draw, cell, &counter, scratch);
    float_mode_leave(float_mode);
    return allowance - counter.allowance;
}

/* A few tiles tell how many the budget allows. They stand if the rest turn out to be far costlier. */
static bool run_within_budget(const GpuProgram *program, Interpreter *interpreter, const ProfileDraw *draw,
                              uint32_t tiles, void *scratch, Arena *arena, Profile *profile,
                              ShoalError *error)
{
    double allowance = OVERRUN * draw->budget;
    double spent = run_grid(program, interpreter, draw, TRIAL_TILES, draw->budget, scratch, arena, profile);
    profile->is_reduced = true;
    if (spent > draw->budget)
        return run_grid(program, interpreter, draw, 1, allowance, scratch, arena, profile) <= allowance ||
               fail_at(of_kind(LIMIT, error), &program->module->source, 0,
                       "one tile of 8x8 pixels runs more than %.0f operations, and a loop may be endless; "
                       "ShoalAnalyzeOptions.tiles lifts this limit",
                       allowance);
    double affordable = draw->budget / spent * profile->columns * profile->rows;
    Profile full = {0};
    if (run_grid(program, interpreter, draw, (uint32_t)fmin(tiles, affordable), allowance, scratch, arena,
                 &full) <= allowance) {
        full.is_reduced = affordable < fmin(tiles, (double)tiles_in(draw->width) * tiles_in(draw->height));
        *profile = full;
    }
    return true;
}

bool profile_measure(const GpuProgram *program, const ProfileDraw *draw, const ShoalOptions *options,
                     uint32_t tiles, Arena *arena, Profile *profile, ShoalError *error)
{
    Module *module = profile_instrument(program, false, options, error);
    if (!module)
        return false;
    Interpreter *interpreter = interp_create(module, arena);
    interp_observe(interpreter, observe, NULL); /* which sets the size of the scratch */

    void *scratch = calloc(1, interp_scratch_size(interpreter));
    bool ok = scratch || fail_memory(error);
    if (ok && draw->budget)
        ok = run_within_budget(program, interpreter, draw, tiles, scratch, arena, profile, error);
    else if (ok)
        run_grid(program, interpreter, draw, tiles, DBL_MAX, scratch, arena, profile);
    free(scratch);
    module_destroy(module);
    if (!ok)
        return false;
    /* What follows the function's end only stores the pixel, and has no trace. */
    profile->segments[program->segment_of[gpu_program_function(program)->insts.count - 1]] =
        profile->segments[0];
    return !*draw->inputs.cancel || fail(of_kind(INTERRUPTED, error), "cancelled");
}

/* Without a matrix unit, a product is a loop with a trip for each step along K. */
static void count_product_loops(const GpuProgram *program, Profile *profile)
{
    const Function *function = gpu_program_function(program);
    for (Value at = 0; at < function->insts.count; at++) {
        const Inst *inst = ir_inst(function, at);
        if (inst->op != OP_matrix_mad)
            continue;
        uint32_t depth = program->module->compute.matrix_forms.items[inst->imm].depth;
        SegmentCounts counts = profile->segments[program->segment_of[at]];
        for (int shape = 0; shape < WAVE_SHAPES; shape++)
            counts.waves[shape] *= depth;
        counts.lanes *= depth;
        counts.longest_run = depth;
        profile->segments[program->segment_of[at + 1]] = counts;
    }
}

bool profile_groups(const GpuProgram *program, const Module *module, const GroupInputs *inputs,
                    uint32_t groups, uint32_t most_trips, Arena *arena, Profile *profile, ShoalError *error)
{
    GroupInputs group = *inputs;
    const uint32_t *counts = inputs->builtins + BUILTIN_GROUP_COUNT,
                   invocations = compute_invocations(&module->compute);
    Counter counter = start_profile(program, counts[0], counts[1] * counts[2], groups, arena, profile);
    Interpreter *interpreter = interp_create(module, arena);
    interp_observe(interpreter, most_trips ? observe_within_limit : observe, &counter);
    AccessCounter *accesses =
        profile->accesses ? access_counter_create(program, profile->accesses, &counter.weight, arena) : NULL;
    if (accesses)
        interp_observe_values(interpreter, access_observe, accesses);
    counter.most_runs = most_trips;
    counter.cancel = inputs->run.cancel;
    group.run.cancel = most_trips ? &counter.stop : counter.cancel;
    void *scratch = calloc(1, interp_scratch_size(interpreter));
    if (!scratch)
        return fail_memory(error);
    FloatMode float_mode = float_mode_enter();
    for (uint32_t cell = 0; cell < profile->columns * profile->rows && !counter.stop; cell++) {
        counter.weight = 1;
        counter.issued = counter.useful = 0;
        uint32_t row = choose_tile(cell / profile->columns, profile->rows, counts[1] * counts[2],
                                   2 * cell + 2, &counter.weight);
        group.builtins[BUILTIN_GROUP] =
            choose_tile(cell % profile->columns, profile->columns, counts[0], 2 * cell + 1, &counter.weight);
        group.builtins[BUILTIN_GROUP + 1] = row % counts[1];
        group.builtins[BUILTIN_GROUP + 2] = row / counts[1];
        interp_run_group(interpreter, &group, NULL, scratch);
        if (accesses)
            access_finish_group(accesses);
        profile->tiles[cell] =
            (TileCost){counter.issued / invocations, counter.issued ? counter.useful / counter.issued : 1};
    }
    float_mode_leave(float_mode);
    free(scratch);
    /* Every invocation starts, even in a kernel with no room for a trace. */
    double all = (double)counts[0] * counts[1] * counts[2];
    profile->segments[0].lanes = all * invocations;
    for (int shape = 0; shape < WAVE_SHAPES; shape++)
        profile->segments[0].waves[shape] = all * ceil(invocations / exp2(3 + shape));
    /* Each 64 invocations were counted as a run of their own. */
    for (uint32_t i = 0, parts = (invocations + 63) / 64; i < program->segments.count; i++)
        profile->segments[i].longest_run = (profile->segments[i].longest_run + parts - 1) / parts;
    count_product_loops(program, profile);
    return !*inputs->run.cancel || fail(of_kind(INTERRUPTED, error), "cancelled");
}
