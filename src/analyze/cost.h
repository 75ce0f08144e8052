/* What one draw costs on one machine. docs/analyze.md explains the model. */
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

/* A draw that has been measured. */
typedef struct {
    const char *name;
    const Module *original; /* as it was imported */
    const GpuProgram *program;
    Profile profile;
    uint32_t width, height;       /* in pixels, or in work groups */
    double repeats;               /* the faces of a cube */
    double pixel_bytes;           /* of the target */
    double *texel_bytes;          /* by sampler, */
    double *texture_bytes;        /* as is this */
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
    double unit_seconds[LIMITS]; /* if each were the only limit */
    Bottleneck bottleneck;
    double flops, lane_utilization;
    double matrix_peak_gflops; /* of the fastest matrix instruction that it runs */
    double fill;               /* the draw's waves over those that the machine can hold */
    double *by_place;          /* the cost of each place in the source, in any one scale */
    bool is_compiled, has_counted_registers;
    const char *note, *matrix_note;

    uint32_t instructions, scratch_bytes;
    ShoalKernelNeeds needs;
    ShoalOccupancy occupancy;

    /* Each belongs to some families. Counts are executions by an average wave, or for a tile of MN-Core 2. */
    double vector_instructions, scalar_instructions, packed_share, matrix_instructions;
    double bundles, slot_fill, slot_fill_bound, transcendental_bundles;
    double native_seconds, precise_seconds;
    double steps, mau_ops, alu_ops;
    MatrixEstimate on_matrix_units; /* of a network's layer */
} Cost;

/* gpu_cost.c */
Cost cost_on_gpu(const Workload *work, const Machine *machine, const Listing *listing, Arena *arena);

/* convolution.c */
MatrixEstimate cost_on_matrix_units(const LayerShape *layer, const Machine *machine, Arena *arena);

/* mncore_cost.c */
Cost cost_on_mncore(const Workload *work, const Machine *machine, const ShoalOptions *options, Arena *arena,
                    ShoalError *error);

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
