/* One step of a program: its inputs, each pass in turn, and its outputs. */
#include "back/tensor/dataflow.h"

#include <stdlib.h>

/* Sizes are estimated before anything folds. */
enum { FOLDING_SLACK = 3 };

static Extent input_extent(const TensorInput *input)
{
    Extent extent = {.rank = input->rank};
    for (uint32_t i = 0; i < input->rank; i++)
        extent.sizes[i] = input->shape[i];
    return extent;
}

static void add_inputs(GraphScope *scope)
{
    static const Element elements[] = {AS_FLOAT, AS_INT32, AS_UINT32, AS_BOOL};
    const TensorProgram *program = scope->program;
    Dataflow *flow = scope->flow;
    for (uint32_t i = 0; i < program->inputs.count; i++) {
        const TensorInput *input = &program->inputs.items[i];
        Element element = input->role == INPUT_TILE_OFFSET ? AS_INT64 : elements[input->kind];
        scope->inputs[i] = dataflow_input(flow, input->name, element, input_extent(input));
        if (input->role == INPUT_TEXTURE || input->role == INPUT_STATE)
            continue;
        dataflow_tensor(flow, scope->inputs[i])->is_wide = false;
        scope->elements[i] = arena_array(&flow->arena, Wire, tensor_input_size(input));
    }
    for (uint32_t i = 0; i < program->images.count; i++) {
        const TensorImage *image = &program->images.items[i];
        if (image->input != TENSOR_NONE)
            scope->memories[i] = tensor_graph_memory(flow, image, scope->inputs[image->input]);
    }
}

/* A tile's pixels are a row, so that one Concat joins the channels without any change of shape. As a column
 * they would be many times slower in ONNX Runtime, which broadcasts along the last axis. */
static Wire count_up(const GraphScope *scope, uint32_t count, bool is_row)
{
    Dataflow *flow = scope->flow;
    Extent extent = is_row ? (Extent){2, {1, count}} : (Extent){1, {count}};
    Wire wire;
    if (scope->program->options.tile) {
        float *numbers = arena_array(&flow->arena, float, count);
        for (uint32_t i = 0; i < count; i++)
            numbers[i] = (float)i;
        wire = dataflow_constant(flow, AS_FLOAT, extent, numbers);
    } else {
        Wire range[] = {dataflow_scalar(flow, AS_INT32, 0), dataflow_scalar(flow, AS_INT32, count),
                        dataflow_scalar(flow, AS_INT32, 1)};
        wire = dataflow_add(flow, "Range", AS_INT32, range, 3)->output;
    }
    DataflowTensor *tensor = dataflow_tensor(flow, wire);
    tensor->name = "lane";
    tensor->is_wide = true;
    tensor->extent = extent;
    return wire;
}

/* Gives a 0-d value to every pixel, by a fill rather than an Expand. */
static Wire fill(Dataflow *flow, Wire value, Extent extent)
{
    const void *known = dataflow_tensor(flow, value)->data;
    Wire number = dataflow_constant(flow, AS_FLOAT, (Extent){1, {1}}, known ? known : &(float){-0.F});
    Wire filled = dataflow_with(flow, "ConstantOfShape", AS_FLOAT, (Wire[]){dataflow_sizes(flow, extent)}, 1,
                                (Attribute){"value", .constant = number});
    dataflow_tensor(flow, filled)->is_wide = true;
    return known ? filled : dataflow_binary(flow, "Add", filled, value);
}

static Extent pass_extent(const TensorProgram *program, const TensorDraw *pass, int64_t channels)
{
    return program->options.tile ? (Extent){2, {channels, pass->pixels}}
                                 : (Extent){3, {pass->height, pass->width, channels}};
}

/* Returns the pass's picture, or 0 on failure. */
static Wire draw(GraphScope *scope, const TensorDraw *pass, ShoalError *error)
{
    const TensorProgram *program = scope->program;
    Dataflow *flow = scope->flow;
    bool is_tile = program->options.tile;
    Wire *channels =
        tensor_graph_run(scope, pass->module, count_up(scope, pass->lanes, is_tile && !pass->order), error);
    const Wire *order =
        pass->order ? tensor_graph_run(scope, pass->order, count_up(scope, pass->pixels, is_tile), error)
                    : NULL;
    if (error->failed)
        return 0;
    uint32_t older = pass->target == TENSOR_NONE ? TENSOR_NONE : program->images.items[pass->target].older;
    Extent extent = pass_extent(program, pass, 1);
    for (uint32_t i = 0; i < (older == TENSOR_NONE ? 4U : 5U); i++) {
        if (!dataflow_tensor(flow, channels[i])->is_wide) {
            channels[i] = fill(flow, channels[i], extent);
            continue;
        }
        if (order)
            channels[i] = dataflow_gather(flow, channels[i], *order, 0);
        if (!is_tile)
            channels[i] = dataflow_reshape(flow, channels[i], extent);
    }
    Wire color =
        dataflow_with(flow, "Concat", AS_FLOAT, channels, 4, (Attribute){"axis", .number = is_tile ? 0 : -1});
    if (older == TENSOR_NONE)
        return color;
    Wire choice[] = {dataflow_cast(flow, channels[ENTRY_DISCARDED], AS_BOOL), scope->inputs[older], color};
    return dataflow_add(flow, "Where", AS_FLOAT, choice, 3)->output;
}

static void add_state_output(const GraphScope *scope, uint32_t index, Wire value)
{
    if (index == TENSOR_NONE)
        return;
    const TensorInput *input = &scope->program->inputs.items[index];
    dataflow_output(scope->flow, value, input->next_name, input_extent(input));
}

static bool add_passes(GraphScope *scope, ShoalError *error)
{
    const TensorProgram *program = scope->program;
    Dataflow *flow = scope->flow;
    uint32_t last = program->passes.count - 1;
    Wire *pictures = arena_array(&flow->arena, Wire, last + 1);
    for (uint32_t i = 0; i <= last; i++) {
        const TensorDraw *pass = &program->passes.items[i];
        pictures[i] = draw(scope, pass, error);
        if (!pictures[i])
            return false;
        if (i < last)
            scope->memories[pass->target] =
                tensor_graph_memory(flow, &program->images.items[pass->target], pictures[i]);
    }
    dataflow_output(flow, pictures[last], "color", pass_extent(program, &program->passes.items[last], 4));
    for (uint32_t i = 0; i < last; i++) {
        const TensorImage *image = &program->images.items[program->passes.items[i].target];
        add_state_output(scope, image->input, pictures[i]);
        if (image->older != TENSOR_NONE)
            add_state_output(scope, image->older, scope->inputs[image->input]);
    }
    return true;
}

/* Counting */

typedef struct {
    Arena *arena;
    LIST(ShoalOpCount) ops;
    uint32_t nodes;
} Tally;

static void count_block(Tally *tally, const DataflowBlock *block)
{
    for (uint32_t i = 0; i < block->nodes.count; i++) {
        const DataflowNode *node = block->nodes.items[i];
        uint32_t op = 0;
        while (op < tally->ops.count && strcmp(tally->ops.items[op].name, node->op) != 0)
            op++;
        if (op == tally->ops.count)
            list_push(tally->arena, &tally->ops, (ShoalOpCount){node->op, 0});
        tally->ops.items[op].count++;
        tally->nodes++;
        if (node->body)
            count_block(tally, node->body);
    }
}

static int commonest_first(const void *first, const void *second)
{
    const ShoalOpCount *x = first, *y = second;
    return x->count == y->count ? strcmp(x->name, y->name) : x->count < y->count ? 1 : -1;
}

void tensor_graph_count(const Dataflow *flow, ShoalTensorExport *counts, Arena *arena)
{
    Tally tally = {.arena = arena};
    count_block(&tally, &flow->root);
    if (tally.ops.count)
        qsort(tally.ops.items, tally.ops.count, sizeof *tally.ops.items, commonest_first);
    counts->ops = tally.ops.items;
    counts->op_count = tally.ops.count;
    counts->nodes = tally.nodes;
    counts->peak_tensors = flow->root.peak;
    counts->opset = flow->opset;
}

bool tensor_graph_build(Dataflow *flow, const TensorProgram *program, ShoalError *error)
{
    const TensorDraw *largest = program->passes.items;
    double total = 0, most = 0;
    for (uint32_t i = 0; i < program->passes.count; i++) {
        double size = module_inlined_size(program->passes.items[i].module);
        largest = size > most ? &program->passes.items[i] : largest;
        most = size > most ? size : most;
        total += size;
    }
    if (total > FOLDING_SLACK * (double)program->options.max_nodes)
        return tensor_fail_size(program, largest, error);

    GraphScope scope = {flow, program, arena_array(&flow->arena, Wire, program->inputs.count),
                        (Wire **)arena_array(&flow->arena, void *, program->inputs.count),
                        arena_array(&flow->arena, Wire, program->images.count)};
    add_inputs(&scope);
    if (!add_passes(&scope, error))
        return false;
    dataflow_schedule(flow);
    Tally tally = {.arena = &flow->arena};
    count_block(&tally, &flow->root);
    return tally.nodes <= program->options.max_nodes || tensor_fail_size(program, largest, error);
}
