#include "confine.h"
#include "targets.h"

#include "bake/onnx/import.h"
#include "bake/plan/plan.h"

void fuzz_onnx(FuzzInput input, ShoalError *error)
{
    Arena arena = {0};
    Graph *graph = onnx_import(&arena, confine_as_file(input.bytes, input.size), NULL, 0, error);
    if (graph)
        graph_fuse(graph);
    Plan *plan = graph && input.is_thorough ? plan_create(graph, LAYOUT_HALVES, error) : NULL;
    if (plan)
        plan_schedule(plan, PLAN_MAX_TEXTURE_SIZE, error);
    arena_free(&arena);
}
