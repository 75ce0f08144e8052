/* How much work an analysis may do on a project. Budgets count operations and not seconds, so that the same
 * command gives the same figures on any system, under any load. */
#include "analyze/analysis.h"

#include <math.h>

enum {
    PROFILED_OPERATIONS = 80000000, /* each on a tile, for all the passes */
    COMPILED_OPERATIONS = 400000    /* each time that llc is given one */
};

static uint32_t count_llc_runs(const Analyzer *analyzer)
{
    const Machine *machines = analyzer->machines.items;
    uint32_t runs = 0;
    for (uint32_t i = 0; i < analyzer->machines.count; i++) {
        bool is_new = machines[i].family != FAMILY_MNCORE && machines[i].processor;
        for (uint32_t earlier = 0; is_new && earlier < i; earlier++)
            is_new = !listing_is_shared(&machines[i], &machines[earlier]);
        if (is_new)
            runs += machine_target(&machines[i]).architecture == GPU_R600 ? 2 : 1;
    }
    return runs;
}

/* The smallest passes are compiled, as many as fit. */
static double largest_that_fits(const double *sizes, uint32_t count, double room)
{
    double largest = 1;
    for (uint32_t i = 0; i < count; i++) {
        double total = 0;
        for (uint32_t j = 0; j < count; j++)
            total += sizes[j] <= sizes[i] ? sizes[j] : 0;
        largest = total <= room ? fmax(largest, sizes[i]) : largest;
    }
    return largest;
}

bool analyzer_set_budgets(Analyzer *analyzer, const ShoalAnalyzeOptions *options, ShoalError *error)
{
    const Pipeline *pipeline = analyzer->pipeline;
    const bool *no_machines = arena_array(&analyzer->arena, bool, analyzer->machines.count);
    LIST(double) sizes = {0};
    for (uint32_t i = 0; i < pipeline->project->passes.count; i++) {
        const Stage *stage = &pipeline->stages[i];
        if (!stage->runs && stage->pass != pipeline->project->image)
            continue;
        const AnalyzedShader *shader =
            analyzer_add_shader(analyzer, stage->pass->module, stage->samplers, no_machines, error);
        if (!shader)
            return false;
        list_push(&analyzer->arena, &sizes, gpu_program_function(&shader->program)->insts.count);
    }
    analyzer->profile_budget = options->tiles ? 0 : (double)PROFILED_OPERATIONS / sizes.count;
    analyzer->largest_compiled =
        largest_that_fits(sizes.items, sizes.count, COMPILED_OPERATIONS / fmax(1, count_llc_runs(analyzer)));
    return true;
}
