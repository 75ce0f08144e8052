/* What a shader or a baked network would cost on other machines, and its assembly for them. shoal.h includes
 * this file, and docs/guides/analyze.md describes the reports and the model behind them.
 *
 * A machine is named by a built-in name, such as "rdna3", or by the path of a data file. Text that is
 * returned as `char *` is released with shoal_free. These calls start LLVM's llc, and ptxas where it is
 * installed. */
#ifndef SHOAL_ANALYZE_H
#define SHOAL_ANALYZE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ShoalError;
struct ShoalKernel;
struct ShoalNetwork;
struct ShoalShader;

/* The built-in machines in turn, and then NULL. */
const char *shoal_machine_name(size_t index);
/* The data file of a built-in machine, or NULL. */
const char *shoal_machine_file(const char *name);

typedef struct ShoalKernelNeeds {
    uint32_t registers, scalar_registers;
    uint32_t local_bytes; /* for each work group */
    uint32_t group_size;  /* in lanes; that of shoal's own kernels */
    uint32_t wave_size;   /* the machine's own */
    bool has_barrier;
    uint64_t reserved[4];
} ShoalKernelNeeds;

typedef struct ShoalOccupancy {
    double waves, max_waves; /* on each SIMD, on average */
    /* "none", "registers", "scalar registers", "local memory", "groups", "group size" or "barriers" */
    const char *limit;
    /* How much of each must go for more waves to fit; 0 where that alone would not do. */
    uint32_t excess_registers, excess_scalar_registers, excess_local_bytes;
    uint64_t reserved[4];
} ShoalOccupancy;

bool shoal_occupancy(const char *machine, const ShoalKernelNeeds *needs, ShoalOccupancy *occupancy,
                     struct ShoalError *error);

/* AMD assembly or PTX for one pass; by default the one that is shown. */
char *shoal_export_isa(struct ShoalShader *shader, const char *machine, const char *pass,
                       struct ShoalError *error);

/* The same for a compute kernel, whose subgroups become the machine's waves whatever it was opened with. */
char *shoal_kernel_export_isa(struct ShoalKernel *kernel, const char *machine, struct ShoalError *error);

enum { SHOAL_MAX_TILES = 1 << 20 };

typedef struct ShoalAnalyzeOptions {
    const char *const *machines; /* the default is "all", a set of the built-in ones */
    size_t machine_count;
    uint32_t frame;
    uint32_t tiles;    /* of 8x8 pixels, run in each pass: 576, or fewer when there are many passes */
    bool with_picture; /* draw the frame too, for SHOAL_REPORT_HTML */
    uint64_t reserved[8];
} ShoalAnalyzeOptions;

typedef struct ShoalAnalysis ShoalAnalysis;

/* Not on OpenGL. `options` may be NULL. Seek before drawing again. */
ShoalAnalysis *shoal_analyze(struct ShoalShader *shader, const ShoalAnalyzeOptions *options,
                             struct ShoalError *error);
/* The network is not run: its passes read whatever its buffers hold, which at first is zeros. */
ShoalAnalysis *shoal_network_analyze(struct ShoalNetwork *network, const ShoalAnalyzeOptions *options,
                                     struct ShoalError *error);
/* A dispatch of that many work groups, of which `tiles` are run, on copies of the buffers. A buffer with
 * nothing bound reads as zeros. */
ShoalAnalysis *shoal_kernel_analyze(struct ShoalKernel *kernel, uint32_t x, uint32_t y, uint32_t z,
                                    const ShoalAnalyzeOptions *options, struct ShoalError *error);
void shoal_analysis_free(ShoalAnalysis *analysis); /* accepts NULL */

typedef enum { SHOAL_REPORT_TEXT, SHOAL_REPORT_JSON, SHOAL_REPORT_HTML } ShoalReportFormat;

char *shoal_analysis_report(const ShoalAnalysis *analysis, ShoalReportFormat format,
                            struct ShoalError *error);

/* Describes what has changed since `baseline`, a file that holds a JSON report. `*slowdown` becomes the
 * largest growth of any machine's frame time, where 0.1 is 10%. */
char *shoal_analysis_compare(const ShoalAnalysis *analysis, const char *baseline, double *slowdown,
                             struct ShoalError *error);

#ifdef __cplusplus
}
#endif

#endif
