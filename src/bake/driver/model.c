/* Importing the model as the options ask: at its size, and with its states tied to their outputs. */
#include "bake/driver/stages.h"

#include "bake/vision/vision.h"

#include <stdlib.h>
#include <string.h>

static Graph *import_at(Arena *arena, const BakeJob *job, const char *const *shapes, size_t count,
                        ShoalError *error)
{
    ShoalBakeOptions options = *job->options;
    options.shapes = shapes;
    options.shape_count = count;
    return onnx_import(arena, &job->model, &options, error);
}

/* Sizes. */

/* The first input's shape as the model declares it. Returns false if the model cannot be baked at that. */
static bool find_declared_shape(const BakeJob *job, Shape *shape)
{
    Arena scratch = {0};
    const Graph *graph = import_at(&scratch, job, NULL, 0, &(ShoalError){0});
    bool is_found = graph && graph->inputs.count;
    if (is_found)
        *shape = graph->inputs.items[0].node->shape;
    arena_free(&scratch);
    return is_found;
}

static bool refuse_size(const Bake *bake, Shape declared, const char *reason, ShoalError *error)
{
    return fail(of_kind(ARGUMENT, error),
                "the model was exported for %s, and has constants that suit only that size; leave out "
                "ShoalBakeOptions.shapes, or export it again at the size that you want (%s)",
                shape_text(bake->arena, declared), reason);
}

/* A table of anchors has a row for each cell, so it fits any other size of the same area, and is wrong there.
 */
static bool check_anchors(const Bake *bake, const BakeJob *job, ShoalError *error)
{
    Shape declared, shape = bake->graph->inputs.count ? bake->graph->inputs.items[0].node->shape : (Shape){0};
    const char *task = graph_property(bake->graph, "task");
    bool has_anchors =
        bake->options->detect.kind == SHOAL_DETECT_YOLO ||
        (strcmp(graph_property(bake->graph, "author"), "Ultralytics") == 0 && strcmp(task, "classify") != 0);
    return !has_anchors || !bake->options->shape_count || !find_declared_shape(job, &declared) ||
           shape_equal(declared, shape) || shape_count(declared) != shape_count(shape) ||
           refuse_size(bake, declared, "its anchors would be in the wrong places", error);
}

/* The shapes that were given, with each size rounded up to a multiple of the stride, or NULL if that changes
 * none. Numbers up to 3 are taken for batches and channels. */
static const char **round_sizes(Arena *arena, const ShoalBakeOptions *options)
{
    LIST(const char *) shapes = {0};
    bool is_changed = false;
    for (size_t i = 0; i < options->shape_count; i++) {
        Text shape = {.arena = arena};
        const char *rest = options->shapes[i], *equals = strrchr(rest, '=');
        for (char *at = (char *)(equals ? equals : rest); *(at += strcspn(at, "0123456789"));) {
            int before = (int)(at - rest);
            long size = strtol(at, &at, 10);
            if (size <= 3 || size > INT32_MAX - DETECTOR_STRIDE || size % DETECTOR_STRIDE == 0)
                continue;
            text_print(&shape, "%.*s%ld", before, rest, size - size % DETECTOR_STRIDE + DETECTOR_STRIDE);
            rest = at;
            is_changed = true;
        }
        text_print(&shape, "%s", rest);
        list_push(arena, &shapes, shape.data);
    }
    return is_changed ? shapes.items : NULL;
}

static bool imports_at(const BakeJob *job, const char *const *shapes)
{
    Arena scratch = {0};
    bool ok = import_at(&scratch, job, shapes, job->options->shape_count, &(ShoalError){0}) != NULL;
    arena_free(&scratch);
    return ok;
}

/* mpv works at the video's size, so a size that the model leaves open need only show its pattern. A second
 * size shows whether a tensor stays as it was, which the host would take to follow the video. */
static bool import_at_any_size(Bake *bake, const BakeJob *job, ShoalError *error)
{
    if (!(bake->graph = import_at(bake->arena, job, (const char *[]){"384x192"}, 1, error)))
        return false;
    Arena scratch = {0};
    const Graph *other = import_at(&scratch, job, (const char *[]){"192x384"}, 1, &(ShoalError){0});
    const Node *fixed = NULL;
    for (uint32_t i = 0;
         other && other->nodes.count == bake->graph->nodes.count && i < other->nodes.count && !fixed; i++) {
        const Node *node = bake->graph->nodes.items[i];
        if ((node->kind == NODE_RESAMPLE || node->kind == NODE_TAKE) &&
            shape_equal(node->shape, other->nodes.items[i]->shape) &&
            !shape_equal(node->inputs.items[0]->shape, other->nodes.items[i]->inputs.items[0]->shape))
            fixed = node;
    }
    arena_free(&scratch);
    return !fixed || fail(of_kind(UNSUPPORTED, error),
                          "mpv needs a network that works at any size, but %s is always %s",
                          graph_safe_name(bake->arena, fixed->name), shape_text(bake->arena, fixed->shape));
}

static bool import_or_explain(Bake *bake, const BakeJob *job, ShoalError *error)
{
    ShoalError cause = {0};
    Shape declared;
    bake->graph = import_at(bake->arena, job, bake->options->shapes, bake->options->shape_count, &cause);
    if (bake->graph)
        return check_anchors(bake, job, error);
    if (cause.kind == SHOAL_ERROR_ARGUMENT && bake->options->host == SHOAL_HOST_MPV &&
        !bake->options->shape_count)
        return import_at_any_size(bake, job, error);
    bool is_yolo = bake->options->detect.kind == SHOAL_DETECT_YOLO;
    const char **rounded = cause.kind == SHOAL_ERROR_INPUT ? round_sizes(bake->arena, bake->options) : NULL;
    if (rounded && !is_yolo && imports_at(job, rounded))
        return fail(of_kind(ARGUMENT, error),
                    "the model cannot take that size; try multiples of %d, such as %s (%s)", DETECTOR_STRIDE,
                    rounded[0], cause.message);
    if (cause.kind == SHOAL_ERROR_INPUT && bake->options->shape_count && find_declared_shape(job, &declared))
        return refuse_size(bake, declared, cause.message, error);
    if (rounded && is_yolo)
        return fail(of_kind(ARGUMENT, error), "YOLO's width and height must be multiples of %d (%s)",
                    DETECTOR_STRIDE, cause.message);
    if (is_yolo && strstr(cause.message, " NonZero '"))
        return fail(
            of_kind(UNSUPPORTED, error),
            "the model suppresses overlaps itself, which ShoalBakeOptions.detect does in shaders; export it "
            "again without nms=True (%s)",
            cause.message);
    *error = cause;
    return false;
}

/* States. */

static const char *list_names(Arena *arena, const Port *ports, uint32_t count)
{
    Text names = {.arena = arena};
    for (uint32_t i = 0; i < count; i++)
        text_print(&names, i ? ", '%s'" : "'%s'", ports[i].name);
    return count ? names.data : "none";
}

/* Either name may hold '=', so the text is compared with each pair. */
static bool find_state(const Graph *graph, const char *text, PlanState *state, ShoalError *error)
{
    for (uint32_t i = 0; i < graph->outputs.count; i++) {
        state->output = graph->outputs.items[i];
        size_t length = strlen(state->output.name);
        if (strncmp(text, state->output.name, length) != 0 || text[length] != '=')
            continue;
        for (state->input = 0; state->input < graph->inputs.count; state->input++)
            if (strcmp(text + length + 1, graph->inputs.items[state->input].name) == 0)
                return true;
    }
    return fail(of_kind(ARGUMENT, error),
                "the state '%s' is not OUTPUT=INPUT: the outputs are %s, and the inputs %s", text,
                list_names(graph->arena, graph->outputs.items, graph->outputs.count),
                list_names(graph->arena, graph->inputs.items, graph->inputs.count));
}

static bool find_states(Bake *bake, ShoalError *error)
{
    bake->states = (PlanStates){0};
    for (uint32_t i = 0; i < bake->options->state_count; i++) {
        PlanState state = {0};
        if (!find_state(bake->graph, bake->options->states[i], &state, error))
            return false;
        if (plan_find_state(bake->states, state.input))
            return fail(of_kind(ARGUMENT, error), "two states feed the input '%s'",
                        bake->graph->inputs.items[state.input].name);
        list_push(bake->arena, &bake->states, state);
    }
    return true;
}

/* Imports the model again if an open state's output has turned out larger than its input. */
static bool size_open_states(Bake *bake, const BakeJob *job, ShoalError *error)
{
    LIST(const char *) shapes = {0};
    for (size_t i = 0; i < bake->options->shape_count; i++)
        list_push(bake->arena, &shapes, bake->options->shapes[i]);
    for (uint32_t i = 0; i < bake->states.count; i++) {
        Port input = bake->graph->inputs.items[bake->states.items[i].input];
        Shape shape = bake->states.items[i].output.node->shape;
        if (input.is_open && shape.rank == input.node->shape.rank && shape_count(shape) &&
            !shape_equal(shape, input.node->shape))
            list_push(bake->arena, &shapes,
                      arena_format(bake->arena, "%s=%s", input.name, shape_text(bake->arena, shape)));
    }
    if (shapes.count == bake->options->shape_count)
        return true;
    bake->graph = import_at(bake->arena, job, shapes.items, shapes.count, error);
    return bake->graph && find_states(bake, error);
}

static bool check_states(const Bake *bake, ShoalError *error)
{
    for (uint32_t i = 0; i < bake->states.count; i++) {
        Port output = bake->states.items[i].output,
             input = bake->graph->inputs.items[bake->states.items[i].input];
        if (!shape_equal(output.node->shape, input.node->shape) || !shape_count(input.node->shape))
            return fail(of_kind(ARGUMENT, error),
                        "the output '%s' is %s, so it cannot feed the input '%s', which is %s", output.name,
                        shape_text(bake->arena, output.node->shape), input.name,
                        shape_text(bake->arena, input.node->shape));
    }
    return true;
}

/* So that "the first input" is the first that a user gives. */
static void put_states_last(Bake *bake)
{
    Graph *graph = bake->graph;
    const Port *inputs = arena_copy(bake->arena, graph->inputs.items, graph->inputs.count * sizeof *inputs);
    uint32_t count = 0;
    for (uint32_t i = 0; i < graph->inputs.count; i++)
        if (!plan_find_state(bake->states, i))
            graph->inputs.items[count++] = inputs[i];
    for (uint32_t i = 0; i < bake->states.count; i++) {
        graph->inputs.items[count] = inputs[bake->states.items[i].input];
        bake->states.items[i].input = count++;
    }
}

static bool is_only_memory(const Bake *bake, Port output)
{
    for (uint32_t i = 0; i < bake->states.count; i++)
        if (bake->states.items[i].output.name == output.name)
            return !picture_shape(output.node->shape).channels;
    return false;
}

/* It is the first output that is shown or decoded. A state that is a picture may well be the result too. */
static void put_result_first(Bake *bake)
{
    Port *outputs = bake->graph->outputs.items;
    for (uint32_t i = 0; i < bake->graph->outputs.count; i++) {
        Port result = outputs[i];
        if (!is_only_memory(bake, result)) {
            memmove(outputs + 1, outputs, i * sizeof *outputs);
            outputs[0] = result;
            return;
        }
    }
}

bool bake_import(Bake *bake, const BakeJob *job, ShoalError *error)
{
    if (!import_or_explain(bake, job, error) || !find_states(bake, error) ||
        !size_open_states(bake, job, error) || !check_states(bake, error))
        return false;
    if (bake->states.count) {
        put_states_last(bake);
        put_result_first(bake);
    }
    return true;
}
