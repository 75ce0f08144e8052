#include "targets.h"

#include "bake/driver/driver.h"
#include "bake/graph/build.h"
#include "bake/plan/precision.h"
#include "base/attempt.h"
#include "base/encoding.h"

#include <string.h>

/* Folding and planning take time in proportion to the tensors, which a few bytes can make huge. The product
 * allows seconds of that, which would leave a fuzzer no time for anything else. */
enum { MAX_ELEMENTS = 1 << 18 };

/* NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage) */
void *__real_graph_alloc(Graph *graph, int64_t count, size_t size);

void *__wrap_graph_alloc(Graph *graph, int64_t count, size_t size)
{
    if (count > MAX_ELEMENTS)
        graph_exceeds(graph, "too large to fuzz");
    return __real_graph_alloc(graph, count, size);
}

/* It shares a file with graph_alloc, so the linker does not see that call. */
Node *__real_build_constant(Graph *graph, Shape shape, ElementType type);

Node *__wrap_build_constant(Graph *graph, Shape shape, ElementType type)
{
    if (shape_count(shape) > MAX_ELEMENTS)
        graph_exceeds(graph, "too large to fuzz");
    return __real_build_constant(graph, shape, type);
}
/* NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage) */

static bool is_small(const Graph *graph)
{
    for (uint32_t i = 0; i < graph->nodes.count; i++)
        if (shape_count(graph->nodes.items[i]->shape) > MAX_ELEMENTS)
            return false;
    return true;
}

static void plan_in_halves(const Graph *graph, ShoalError *error)
{
    bool *is_wide = arena_array(graph->arena, bool, graph->nodes.count);
    precision_by_rule(graph, (PlanStates){0}, is_wide);
    Plan *plan = plan_create(graph, &(PlanRequest){PACKING_HALVES, .is_wide = is_wide}, error);
    if (plan)
        plan_schedule(plan, PLAN_MAX_TEXTURE_SIZE, error);
}

static bool read_zeros(void *user, const char *name, int64_t offset, void *bytes, size_t size,
                       ShoalError *error)
{
    (void)user;
    memset(bytes, 0, size);
    return (*name && offset >= 0) || fail(error, "is truncated");
}

static OnnxFile as_model(FuzzInput input)
{
    return (OnnxFile){input.bytes, input.size, read_zeros, NULL};
}

void fuzz_onnx(FuzzInput input, ShoalError *error)
{
    Arena arena = {0};
    OnnxFile model = as_model(input);
    Graph *graph = onnx_import(&arena, &model, &(ShoalBakeOptions){0}, error);
    if (graph)
        graph_fuse(graph);
    if (graph && input.is_thorough && is_small(graph))
        plan_in_halves(graph, error);
    arena_free(&arena);
}

/* A whole bake. Zero bytes divide the input: the host's and the detector's digits, a shape, a constant, a
 * state, the labels, and last the model. */
void fuzz_bake(FuzzInput input, ShoalError *error)
{
    Arena arena = {0};
    const char *digits = fuzz_text(&arena, fuzz_take(&input, 0)), *texts[FUZZ_BAKE_PARTS - 1];
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        FuzzInput part = fuzz_take(&input, 0);
        texts[i] = encoding_to_utf8(&arena, part.bytes, part.size, NULL);
    }
    const ShoalBakeOptions options = {.host = (ShoalHost)(digits[0] & 3),
                                      .detect.kind = (ShoalDetectorKind)(digits[0] ? digits[1] & 3 : 0),
                                      .shapes = &texts[0],
                                      .shape_count = *texts[0] != 0,
                                      .constants = &texts[1],
                                      .constant_count = *texts[1] != 0,
                                      .states = &texts[2],
                                      .state_count = *texts[2] != 0};
    BakeJob job = {"input", as_model(input), &options, .labels = *texts[3] ? texts[3] : NULL};
    const Graph *graph = onnx_import(&arena, &job.model, &options, &(ShoalError){0});
    if (!graph || is_small(graph))
        SHELTER(NULL, error, bake_in_memory(&arena, &job, error));
    fuzz_page(input, &(ShoalError){0});
    arena_free(&arena);
}
