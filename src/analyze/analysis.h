/* An analysis gathers draws, costs each on every machine, and keeps the results as JSON, from which every
 * report is made. */
#ifndef SHOAL_ANALYZE_ANALYSIS_H
#define SHOAL_ANALYZE_ANALYSIS_H

#include "analyze/cost.h"
#include "analyze/document.h"
#include "front/load_kernel.h"
#include "runtime/bindings.h"
#include "runtime/network.h"

enum {
    REPORT_VERSION = 1, /* changes with a report's form */
    MODEL_VERSION = 2   /* changes whenever the same shader would get other times */
};

struct ShoalAnalysis {
    json_t *machines; /* the JSON report */
    json_t *page;     /* what only the HTML page shows */
};

/* A shader, which several draws may share. */
typedef struct {
    const Module *original;
    GpuProgram program;
    GpuProgram as_written; /* its module is NULL unless it has loops to measure */
    Listing **listings;    /* by machine; NULL for MN-Core 2 */
} AnalyzedShader;

typedef struct {
    const Workload *work; /* a machine's cost may come from another like it */
    Cost *costs;          /* by machine */
} AnalyzedDraw;

typedef struct {
    Arena arena;
    Pipeline *pipeline; /* NULL for a compute kernel */
    const char *name;
    const ShoalOptions *options;
    Pool *pool;
    uint32_t tiles;
    bool is_network;         /* its code is the baker's, so it gets no calls, loops or advice on lines */
    double profile_budget;   /* for each draw; see ProfileDraw */
    double largest_compiled; /* llc is given no shader of more operations, unless this is 0 */
    const char *note;        /* for every machine */
    LIST(Module *) modules;  /* those that it imported itself */
    LIST(Machine) machines;
    LIST(AnalyzedShader *) shaders;
    LIST(AnalyzedDraw) draws;
} Analyzer;

/* analysis.c. The analyzer starts zeroed, and must be freed even after a failure. */
bool analyzer_start(Analyzer *analyzer, Pipeline *pipeline, const ShoalAnalyzeOptions *options,
                    size_t draw_count, ShoalError *error);
/* The part of analyzer_start that needs no pipeline. It leaves `tiles` 0 unless they are given. */
bool analyzer_take_options(Analyzer *analyzer, const ShoalAnalyzeOptions *options, ShoalError *error);
/* budget.c. Adds the shaders of a project's passes, not yet compiled, and bounds the work on them. */
bool analyzer_set_budgets(Analyzer *analyzer, const ShoalAnalyzeOptions *options, ShoalError *error);
void analyzer_free(Analyzer *analyzer);

/* Compiles for the machines that are wanted, or for all if that is NULL. */
AnalyzedShader *analyzer_add_shader(Analyzer *analyzer, const Module *original, const SamplerState *samplers,
                                    const bool *is_wanted, ShoalError *error);
Cost analyzer_cost(Analyzer *analyzer, const AnalyzedShader *shader, const Workload *work, uint32_t index,
                   ShoalError *error);

/* Measures a draw with its inputs as they are now. `target` is NULL for the screen. */
bool analyzer_add(Analyzer *analyzer, const char *name, const Draw *draw, const TextureShape *target,
                  double copied_bytes, ShoalError *error);

static inline double texel_bytes_on_gpu(const TextureShape *shape)
{
    return shape->half ? 8 : (double)texel_size(shape->format);
}

/* draws.c. Each starts the analyzer. `picture` comes from malloc, if the options ask for it. */
bool analyzer_add_project(Analyzer *analyzer, Pipeline *pipeline, const ShoalAnalyzeOptions *options,
                          uint8_t **picture, ShoalError *error);
bool analyzer_add_network(Analyzer *analyzer, Network *network, Pipeline *pipeline,
                          const ShoalAnalyzeOptions *options, ShoalError *error);

/* dispatch.c */
typedef struct {
    const KernelSource *source;
    const Bindings *bindings;
    uint32_t groups[3];
} Dispatch;

bool analyzer_add_dispatch(Analyzer *analyzer, const Dispatch *dispatch, ShoalError *error);

/* report_json.c */
json_t *report_machines(Analyzer *analyzer);

/* The machine that a report opens on: for pictures, the graphics card whose times are known best. */
const char *report_featured(const json_t *machines);

/* report_source.c. Adds the lines, calls, loops and accesses of one machine's costs, by draw, to its entry.
 */
void report_source(json_t *entry, const Machine *machine, const Cost *costs, uint32_t count, bool is_editable,
                   Arena *arena);
extern const char *const cause_names[CAUSES];

/* advice.c. From an entry that is otherwise whole. */
json_t *report_advice(const json_t *entry, bool is_editable, Arena *arena);

/* report_text.c */
void report_text(const json_t *machines, Text *text);
/* With control characters blanked, since names and source lines go to a terminal. */
void report_plainly(Text *text, const char *words, size_t most_bytes);

/* report_html.c. The picture is optional: four bytes a pixel, the top row first. */
json_t *report_page(Analyzer *analyzer, const uint8_t *picture);
bool report_html(const ShoalAnalysis *analysis, Text *text, ShoalError *error);

/* baseline.c */
bool baseline_compare(const json_t *machines, const char *path, Text *text, double *slowdown,
                      ShoalError *error);

#endif
