/* Writes the code that reads one element of any node: index arithmetic down through the nodes that are not
 * stored, to the buffer, the weights or an input. Indices are the names of ints, or "0". */
#include "bake/plan/lowering.h"

#include "bake/graph/build.h"

#include <assert.h>
#include <string.h>

enum { INDENT = 4 };

typedef struct {
    const char *axes[GRAPH_MAX_RANK];
} Indices;

typedef struct {
    Lowering *lowering;
    PlanPass *pass;
    Text code;
    uint32_t indent, variables;
    uint32_t reads; /* of texels, on the longest path */
} ElementReader;

#define FORMAT(reader, ...) arena_format((reader)->lowering->arena, __VA_ARGS__)

static const char *read_node(ElementReader *reader, const Node *node, Indices at);

static void write_line(ElementReader *reader, const char *text)
{
    text_print(&reader->code, "%*s%s\n", (int)reader->indent, "", text);
}

static const char *declare(ElementReader *reader, const char *type, const char *value)
{
    const char *name = FORMAT(reader, "%c%u", type[0], reader->variables++);
    write_line(reader, FORMAT(reader, "%s %s = %s;", type, name, value));
    return name;
}

static Indices origin(void)
{
    Indices at;
    for (int axis = 0; axis < GRAPH_MAX_RANK; axis++)
        at.axes[axis] = "0";
    return at;
}

static bool is_zero(const char *index)
{
    return strcmp(index, "0") == 0;
}

static const char *flatten(ElementReader *reader, Shape shape, int first, int end, Indices at)
{
    const char *sum = "0";
    for (int axis = first; axis < end; axis++) {
        if (shape.sizes[axis] == 1)
            continue;
        sum = is_zero(sum) ? at.axes[axis]
                           : declare(reader, "int",
                                     FORMAT(reader, "%s * %d + %s", sum, shape.sizes[axis], at.axes[axis]));
    }
    return sum;
}

static void unflatten(ElementReader *reader, Shape shape, int first, int end, const char *index, Indices *at)
{
    for (int axis = end - 1; axis >= first; axis--) {
        int size = shape.sizes[axis];
        at->axes[axis] = size == 1 ? "0" : index;
        if (size > 1 && shape_span(shape, first, axis) > 1 && !is_zero(index)) {
            at->axes[axis] = declare(reader, "int", FORMAT(reader, "modulo(%s, %d)", index, size));
            index = declare(reader, "int", FORMAT(reader, "quotient(%s, %d)", index, size));
        }
    }
}

static Indices grid_position(ElementReader *reader, Shape shape, const char *plane, const char *y,
                             const char *x)
{
    Indices at = origin();
    unflatten(reader, shape, 0, shape.rank - 2, plane, &at);
    if (shape.rank >= 2)
        at.axes[shape.rank - 2] = y;
    if (shape.rank >= 1)
        at.axes[shape.rank - 1] = x;
    return at;
}

/* Leaves. */

static const char *source_address(ElementReader *reader, PlanPass *source)
{
    const char *name = FORMAT(reader, "SOURCE_%u", reader->pass->arguments.count);
    plan_read(reader->pass, name, source, 0);
    return name;
}

static const char *read_texel(ElementReader *reader, const char *call)
{
    reader->reads++;
    return declare(reader, "float", call);
}

static const char *read_blocks(ElementReader *reader, const Node *node, PlanPass *source, Indices at)
{
    int rank = node->shape.rank;
    Grid grid = lowering_grid(reader->lowering, node->shape);
    const char *plane = flatten(reader, node->shape, 0, rank - 2, at);
    bool is_alike = source->depth == reader->pass->depth;
    if (!is_alike)
        plan_add_library(reader->pass, "other_depth.glsl");
    return read_texel(
        reader, FORMAT(reader, "%s(%s, %d, %d, %s, %s, %s)", is_alike ? "buffer_value" : "other_depth_value",
                       source_address(reader, source), grid.down, grid.across, plane,
                       grid.rows > 1 ? at.axes[rank - 2] : "0", grid.columns > 1 ? at.axes[rank - 1] : "0"));
}

/* A constant's values, or a Take's indices. */
static const char *read_table(ElementReader *reader, const Node *node, int count, const char *index)
{
    Lowering *lowering = reader->lowering;
    int *table = &lowering->states[node->index].table;
    if (!*table && lowering_has_room(lowering, count / 4)) {
        float *values = arena_array(lowering->arena, float, count);
        for (int i = 0; i < count; i++)
            values[i] = node->kind == NODE_TAKE ? (float)node->take.indices[i] : (float)node_value(node, i);
        *table = 1 + plan_add_floats(lowering->plan, values, (size_t)count);
    }
    const char *name = FORMAT(reader, "TABLE_%u", reader->pass->arguments.count);
    plan_argument(reader->pass, name, *table - 1);
    return read_texel(reader, FORMAT(reader, "weights_float(%s, %s)", name, index));
}

static const char *read_input(ElementReader *reader, const Node *node, const char *index)
{
    uint32_t input = 0;
    while (reader->lowering->plan->graph->inputs.items[input].node != node)
        input++;
    reader->pass->inputs |= 1U << input;
    return read_texel(reader, FORMAT(reader, "input_%u_value(%s)", input, index));
}

/* Nodes that move values. */

static const char *read_reshape(ElementReader *reader, const Node *node, Indices at)
{
    const Node *input = node->inputs.items[0];
    Indices from = origin();
    for (int a = 0, b = 0, a_end, b_end; b < input->shape.rank; a = a_end, b = b_end) {
        shape_match_axes(node->shape, input->shape, a, b, &a_end, &b_end);
        unflatten(reader, input->shape, b, b_end, flatten(reader, node->shape, a, a_end, at), &from);
    }
    return read_node(reader, input, from);
}

static const char *read_transpose(ElementReader *reader, const Node *node, Indices at)
{
    Indices from = origin();
    for (int axis = 0; axis < node->shape.rank; axis++)
        from.axes[node->permutation[axis]] = at.axes[axis];
    return read_node(reader, node->inputs.items[0], from);
}

/* Writes `HEAD { result = the element; }`. */
static void read_in_branch(ElementReader *reader, const char *head, const char *result, const Node *node,
                           Indices at)
{
    write_line(reader, FORMAT(reader, "%s {", head));
    reader->indent += INDENT;
    write_line(reader, FORMAT(reader, "%s = %s;", result, read_node(reader, node, at)));
    reader->indent -= INDENT;
    write_line(reader, "}");
}

/* A formula for the indices from `first` up to `end`, when they are evenly spaced or evenly repeated. */
static const char *regular_index(ElementReader *reader, const int *indices, int first, int end,
                                 const char *index)
{
    int step = end - first > 1 ? indices[first + 1] - indices[first] : 0, repeats = 1;
    while (first + repeats < end && indices[first + repeats] == indices[first])
        repeats++;
    bool is_spaced = true, is_repeated = first == 0;
    for (int i = first; i < end; i++) {
        is_spaced &= indices[i] == indices[first] + (int64_t)(i - first) * step;
        is_repeated &= indices[i] == i / repeats;
    }
    if (is_spaced && first)
        return FORMAT(reader, "%d + (%s - %d) * %d", indices[first], index, first, step);
    if (is_spaced)
        return FORMAT(reader, "%d + %s * %d", indices[first], index, step);
    return is_repeated ? FORMAT(reader, "quotient(%s, %d)", index, repeats) : NULL;
}

static const char *read_take(ElementReader *reader, const Node *node, Indices at)
{
    const Node *input = node->inputs.items[0];
    const int *indices = node->take.indices;
    const char *index = at.axes[node->take.axis],
               *fill = formula_literal(reader->code.arena, node->take.fill);
    int count = node->shape.sizes[node->take.axis], first = 0, end = count;
    while (first < end && indices[first] == TAKE_FILL)
        first++;
    while (first < end && indices[end - 1] == TAKE_FILL)
        end--;
    if (first == end)
        return declare(reader, "float", fill);
    const char *source = regular_index(reader, indices, first, end, index);
    if (!source && input->shape.sizes[node->take.axis] > GRAPH_MAX_EXACT_INDEX)
        fail(of_kind(LIMIT, reader->lowering->error),
             "an axis of over %d is too long to be indexed by a table", GRAPH_MAX_EXACT_INDEX);
    source = source ? source : FORMAT(reader, "int(%s)", read_table(reader, node, count, index));
    at.axes[node->take.axis] = declare(reader, "int", source);
    if (first == 0 && end == count) /* only a constant is ever taken with padding inside */
        return read_node(reader, input, at);
    const char *result = declare(reader, "float", fill);
    read_in_branch(reader, FORMAT(reader, "if (%s >= %d && %s < %d)", index, first, index, end), result,
                   input, at);
    return result;
}

static const char *read_concat(ElementReader *reader, const Node *node, Indices at)
{
    const char *index = at.axes[node->concat_axis], *result = declare(reader, "float", "0.0");
    uint32_t before = reader->reads, most = before;
    int first = 0;
    for (uint32_t i = 0; i < node->inputs.count; i++) {
        int size = node->inputs.items[i]->shape.sizes[node->concat_axis];
        const char *within = first ? declare(reader, "int", FORMAT(reader, "%s - %d", index, first)) : index;
        at.axes[node->concat_axis] = within;
        reader->reads = before;
        read_in_branch(reader, FORMAT(reader, "if (%s >= 0 && %s < %d)", within, within, size), result,
                       node->inputs.items[i], at);
        most = reader->reads > most ? reader->reads : most;
        first += size;
    }
    reader->reads = most;
    return result;
}

static const char *read_lookup(ElementReader *reader, const Node *node, Indices at)
{
    const Node *values = node->inputs.items[0];
    int size = values->shape.sizes[node->lookup_axis];
    const char *given = read_node(reader, node->inputs.items[1], at);
    const char *index =
        declare(reader, "int", FORMAT(reader, "int(clamp(%s, -%d.0, %d.0))", given, size, size - 1));
    at.axes[node->lookup_axis] =
        declare(reader, "int", FORMAT(reader, "%s < 0 ? %s + %d : %s", index, index, size, index));
    return read_node(reader, values, at);
}

/* Formulas. */

static const char *apply_formula(ElementReader *reader, const Node *node, const char *type, const char *own,
                                 const char *const *operands)
{
    if (node->formula.count)
        plan_add_library(reader->pass, "operators.glsl");
    FormulaNames names = {type, FORMAT(reader, "t%u_", reader->variables++), own, operands, reader->indent};
    return formula_print(&reader->code, &node->formula, &names);
}

static const char *read_formula(ElementReader *reader, const Node *node, const char *own, Indices at)
{
    const char **operands = arena_array(reader->code.arena, const char *, node->operands.count);
    for (uint32_t i = 0; i < node->operands.count; i++)
        operands[i] = read_node(reader, node->operands.items[i], at);
    return apply_formula(reader, node, "float", own, operands);
}

/* One that is read only here, so the pass has no other `layer_value`. */
static const char *read_product(ElementReader *reader, const Node *node, Indices at)
{
    reader->reads += (uint32_t)lowering_add_product(reader->lowering, reader->pass, node);
    const char *own = FORMAT(reader, "layer_value(%s, %s, %s)", at.axes[0], at.axes[1], at.axes[2]);
    return read_formula(reader, node, own, at);
}

static const char *read_node(ElementReader *reader, const Node *node, Indices at)
{
    const NodeState *state = &reader->lowering->states[node->index];
    int rank = node->shape.rank;
    for (int axis = 0; axis < rank; axis++)
        at.axes[axis] = node->shape.sizes[axis] == 1 ? "0" : at.axes[axis];
    if (state->floats) {
        const char *index = flatten(reader, node->shape, 0, rank, at);
        return read_texel(
            reader, FORMAT(reader, "buffer_float(%s, %s)", source_address(reader, state->floats), index));
    }
    if (state->blocks)
        return read_blocks(reader, node, state->blocks, at);
    if (constant_is_uniform(node))
        return declare(reader, "float", formula_literal(reader->code.arena, (float)node_value(node, 0)));
    switch (node->kind) {
    case NODE_INPUT: return read_input(reader, node, flatten(reader, node->shape, 0, rank, at));
    case NODE_CONSTANT:
        return read_table(reader, node, (int)shape_count(node->shape),
                          flatten(reader, node->shape, 0, rank, at));
    case NODE_RESHAPE: return read_reshape(reader, node, at);
    case NODE_TRANSPOSE: return read_transpose(reader, node, at);
    case NODE_TAKE: return read_take(reader, node, at);
    case NODE_CONCAT: return read_concat(reader, node, at);
    case NODE_MATMUL: return read_product(reader, node, at);
    case NODE_LOOKUP: return read_lookup(reader, node, at);
    default:
        assert(node->kind == NODE_MAP); /* lower_node stores the other kinds */
        return read_formula(reader, node, NULL, at);
    }
}

/* Whole functions. */

static ElementReader begin_function(Lowering *lowering, PlanPass *pass, const char *head)
{
    ElementReader reader = {lowering, pass, {.arena = lowering->arena}, .indent = INDENT};
    text_print(&reader.code, "%s\n{\n", head);
    return reader;
}

static uint32_t end_function(ElementReader *reader, const char *result)
{
    text_print(&reader->code, "    return %s;\n}\n", result);
    plan_add_part(reader->pass, (PlanPart){.text = reader->code.data});
    return reader->reads;
}

uint32_t reader_add_source(Lowering *lowering, PlanPass *pass, const char *name, const Node *node)
{
    ElementReader reader = begin_function(
        lowering, pass, arena_format(lowering->arena, "float %s(int plane, int y, int x)", name));
    Indices at = grid_position(&reader, node->shape, "plane", "y", "x");
    return end_function(&reader, read_node(&reader, node, at));
}

uint32_t reader_add_reduction_source(Lowering *lowering, PlanPass *pass, const Node *node)
{
    ElementReader reader = begin_function(lowering, pass, "float source(int plane, int y, int x, int i)");
    Indices at = grid_position(&reader, node->shape, "plane", "y", "x"), within = origin();
    Shape reduced = node->inputs.items[0]->shape;
    for (int axis = 0; axis < reduced.rank; axis++)
        reduced.sizes[axis] /= node->shape.sizes[axis];
    unflatten(&reader, reduced, 0, reduced.rank, "i", &within);
    for (int axis = 0; axis < reduced.rank; axis++)
        at.axes[axis] = reduced.sizes[axis] > 1 ? within.axes[axis] : at.axes[axis];
    return end_function(&reader, read_node(&reader, node->inputs.items[0], at));
}

uint32_t reader_add_value_result(Lowering *lowering, PlanPass *pass, const Node *node)
{
    ElementReader reader = begin_function(lowering, pass, "float result(int plane, int y, int x)");
    Indices at = origin();
    if (node->operands.count)
        at = grid_position(&reader, node->shape, "plane", "y", "x");
    return end_function(&reader, read_formula(&reader, node, "layer_value(plane, y, x)", at));
}

/* One plane of the operand's block. Positions past the tensor's edge, whose results are dropped, are clamped.
 */
static const char *read_block_operand(ElementReader *reader, const Node *node, uint32_t index)
{
    Lowering *lowering = reader->lowering;
    const Node *operand = node->operands.items[index];
    Grid grid = lowering_grid(lowering, operand->shape);
    Sheets sheets;
    if (shape_equal(operand->shape, node->shape) && sheets_find(lowering, operand, true, &sheets)) {
        const char *name = FORMAT(reader, "operand_%u_sheet", index);
        sheets_add_function(reader->pass, name, &sheets, grid);
        reader->reads++;
        return FORMAT(
            reader,
            "block_plane(unpack_block(buffer_texel(%s(sheet) + y * ((COLUMNS + 1) >> 1) + x)), plane)", name);
    }
    const char *plane = declare(reader, "int", "min(sheet * DEPTH + plane, PLANES - 1)");
    const char *name = FORMAT(reader, "operand_%u", index);
    ElementReader inner =
        begin_function(lowering, reader->pass, FORMAT(reader, "float %s(int plane, int y, int x)", name));
    Indices at = grid_position(&inner, node->shape, "plane", "y", "x");
    uint32_t reads = end_function(&inner, read_node(&inner, operand, at)) * (uint32_t)lowering->depth;
    bool is_flat = grid.rows == 1 && grid.columns == 1;
    reader->reads += is_flat ? reads : 4 * reads;
    if (is_flat)
        return FORMAT(reader, "splat(%s(%s, 0, 0))", name, plane);
    const char *bottom = declare(reader, "int", "min(2 * y + 1, ROWS - 1)");
    const char *right = declare(reader, "int", "min(2 * x + 1, COLUMNS - 1)");
    return FORMAT(reader, "vec4(%s(%s, 2 * y, 2 * x), %s(%s, 2 * y, %s), %s(%s, %s, 2 * x), %s(%s, %s, %s))",
                  name, plane, name, plane, right, name, plane, bottom, name, plane, bottom, right);
}

uint32_t reader_add_block_result(Lowering *lowering, PlanPass *pass, const Node *node)
{
    ElementReader reader =
        begin_function(lowering, pass, "vec4 result(vec4 own, int sheet, int plane, int y, int x)");
    const char **operands = arena_array(lowering->arena, const char *, node->operands.count);
    for (uint32_t i = 0; i < node->operands.count; i++)
        operands[i] = read_block_operand(&reader, node, i);
    return end_function(&reader, apply_formula(&reader, node, "vec4", "own", operands));
}
