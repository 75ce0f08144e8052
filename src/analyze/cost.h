/* What one draw costs on one machine. docs/internals/cost-model.md explains the model. */
#ifndef SHOAL_ANALYZE_COST_H
#define SHOAL_ANALYZE_COST_H

#include "analyze/listing.h"
#include "analyze/profile.h"
#include "base/layer_shape.h"

typedef enum {
    LIMIT_ALU,
    LIMIT_TRANSCENDENTAL,
    LIMIT_SCALAR,
    LIMIT_TEXTURE,
    LIMIT_OUTPUT,
    LIMIT_BANDWIDTH,
    LIMIT_WAVES,
    LIMIT_MATRIX, /* from here on, of compute kernels only */
    LIMIT_LOCAL,
    LIMIT_ACCESS,
    LIMITS
} Bottleneck;

/* Why a piece of code takes time. Each but the first suggests an edit. */
typedef enum {
    CAUSE_ARITHMETIC,
    CAUSE_SPECIAL_FUNCTIONS,
    CAUSE_INVERSE_TRIGONOMETRY,
    CAUSE_CONVERSIONS,
    CAUSE_INTEGER_MULTIPLIES,
    CAUSE_BRANCHES,
    CAUSE_PER_FRAME_WORK,
    CAUSE_TEXTURES,
    CAUSE_ARRAYS,
    CAUSE_MEMORY,
    CAUSE_BANK_CONFLICTS,
    CAUSE_UNCOALESCED,
    CAUSES
} Cause;

typedef struct {
    double by_cause[CAUSES];
} PlaceCost;

typedef struct {
    uint32_t place, parent, depth;
    SegmentCounts entries, trips;
} Loop;

/* Places are those of the program's source map. */
typedef struct {
    LIST(Loop) list;     /* the first stands for no loop; empty if they were not measured */
    uint32_t *innermost; /* by place */
} Loops;

/* A draw that has been measured. */
typedef struct {
    const char *name;
    const Module *original; /* as it was imported */
    const GpuProgram *program;
    Profile profile;
    Loops loops;
    uint32_t width, height;       /* in pixels, or in work groups */
    double repeats;               /* the faces of a cube */
    double pixel_bytes;           /* of the target */
    double *texel_bytes;          /* by sampler */
    double *texture_bytes;        /* by sampler */
    double copied_bytes;          /* read and written afterwards, by a grab or to make mipmaps */
    const uint32_t *memory_bytes; /* of each memory of a compute kernel */
    const char *note;
} Workload;

typedef struct {
    const char *form; /* NULL when there is no estimate */
    double seconds;
    double vector_seconds; /* the same bound for the vector units */
} MatrixEstimate;

typedef struct {
    const Workload *work;
    double seconds, copy_seconds;
    double start_seconds;        /* the part of `seconds` that any draw takes, */
    double tail_seconds;         /* and that in which only its costliest waves are left */
    double unit_seconds[LIMITS]; /* if each were the only limit */
    Bottleneck bottleneck;
    double flops, lane_utilization;
    double matrix_peak_gflops; /* of the fastest matrix instruction that it runs */
    double fill;               /* the draw's waves over those that the machine can hold */
    PlaceCost *by_place;       /* of the program's source map, in any one scale */
    bool is_compiled, has_counted_registers;
    const char *note, *matrix_note;

    uint32_t instructions, scratch_bytes;
    ShoalKernelNeeds needs;
    ShoalOccupancy occupancy;

    /* Each of these is set only for some families. Counts are executions by an average wave, or for a tile of
     * MN-Core 2. */
    double vector_instructions, scalar_instructions, packed_share, matrix_instructions;
    double bundles, slot_fill, slot_fill_bound, transcendental_bundles;
    double native_seconds, precise_seconds;
    double steps, mau_ops, alu_ops;
    MatrixEstimate on_matrix_units; /* of a network's layer */
} Cost;

/* Clocks of one SIMD, summed over every wave of a draw. */
typedef struct {
    double issue, float_pipe, other_pipe, multiply_pipe, transcendental, scalar, texture, matrix, local;
    double held;  /* the part of `issue` that is spent waiting for the matrix unit */
    double alone; /* if no wave overlapped another */
    double waves;
    double bytes; /* to and from the machine's memory */
} Demand;

/* loops.c. Takes the program as it was written. */
Loops loops_gather(const GpuProgram *program, const Profile *profile, Arena *arena);

/* memory_cost.c. Adds what a compute kernel's addresses cost, beyond its instructions. */
void cost_accesses(const Machine *machine, Demand *demand, Cost *cost, Arena *arena);

/* timing.c. Fills in the times, the bottleneck and the fill. */
void cost_time(const Machine *machine, const Demand *demand, Cost *cost);
/* How many times longer a frame of that much work takes on a card that first has to raise its clock. */
double timing_ramp(const Machine *machine, double busy_seconds);

/* gpu_cost.c */
Cost cost_on_gpu(const Workload *work, const Machine *machine, const Listing *listing, Arena *arena);

/* convolution.c */
MatrixEstimate cost_on_matrix_units(const LayerShape *layer, const Machine *machine, Arena *arena);

/* mncore_cost.c */
Cost cost_on_mncore(const Workload *work, const Machine *machine, const ShoalOptions *options, Arena *arena,
                    ShoalError *error);

static inline const SourceMap *workload_source(const Workload *work)
{
    return &work->program->module->source;
}

/* In bytes: a row of banks, or what memory moves at once. */
static inline double step_bytes_of(const Machine *machine, const Memory *memory)
{
    return memory->kind == MEMORY_SHARED ? 4 * machine->local_banks : machine->sector_bytes;
}

static inline double workload_pixels(const Workload *work)
{
    const Module *module = work->original;
    return (double)work->width * work->height *
           (module_is_compute(module) ? compute_invocations(&module->compute) : work->repeats);
}

static inline double workload_flops(const Workload *work)
{
    double flops = 0;
    for (uint32_t i = 0; i < work->program->segments.count; i++)
        flops += work->program->segments.items[i].flops * work->profile.segments[i].lanes;
    return flops * work->repeats;
}

#endif
