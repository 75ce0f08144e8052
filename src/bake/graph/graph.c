/* Shapes, constants, and the limits that keep an absurd model from exhausting memory. */
#include "bake/graph/build.h"
#include "base/format.h"

#include <math.h>
#include <string.h>

enum { MAX_GIB = 3, SAFE_NAME_LENGTH = 48 };

void graph_refuse_as(Graph *graph, ShoalErrorKind kind, const char *format, ...)
{
    char reason[400];
    va_list arguments;
    va_start(arguments, format);
    format_list(reason, sizeof reason, format, arguments);
    va_end(arguments);
    graph->refusal = arena_strdup(graph->arena, reason);
    graph->refusal_kind = kind;
    longjmp(*graph->on_refusal, 1);
}

void *graph_alloc(Graph *graph, int64_t count, size_t size)
{
    uint64_t limit = (uint64_t)MAX_GIB << 30;
    if ((uint64_t)count > (limit - graph->bytes) / size)
        graph_exceeds(graph, "the model is too large: its constants need over %d GiB", MAX_GIB);
    graph->bytes += (uint64_t)count * size;
    return arena_alloc_array(graph->arena, (uint64_t)count, size);
}

const char *graph_safe_name(Arena *arena, const char *name)
{
    char safe[SAFE_NAME_LENGTH];
    size_t length = 0;
    for (; *name && length < sizeof safe; name++) {
        char lower = (char)(*name | ('a' - 'A'));
        if ((lower >= 'a' && lower <= 'z') || (*name >= '0' && *name <= '9'))
            safe[length++] = *name;
        else if (length && safe[length - 1] != '_')
            safe[length++] = '_';
    }
    length -= length && safe[length - 1] == '_';
    return length ? arena_string(arena, safe, length) : "unnamed";
}

const char *graph_property(const Graph *graph, const char *key)
{
    for (uint32_t i = 0; i < graph->metadata.count; i++)
        if (strcmp(graph->metadata.items[i].key, key) == 0)
            return graph->metadata.items[i].value;
    return "";
}

/* Shapes. */

int graph_size(Graph *graph, int64_t size)
{
    if (size < 0)
        graph_refuse(graph, "a size is negative: %lld", (long long)size);
    if (size > GRAPH_MAX_ELEMENTS)
        graph_exceeds(graph, "a size of %lld is too large: the limit is %d", (long long)size,
                      GRAPH_MAX_ELEMENTS);
    return (int)size;
}

/* Empty axes count as 1, so that no product of some of the sizes can overflow. */
static void check_shape(Graph *graph, Shape shape)
{
    double count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= fmax(shape.sizes[axis], 1);
    if (count > GRAPH_MAX_ELEMENTS)
        graph_exceeds(graph, "a tensor of %s is too large: the limit is %d elements",
                      shape_text(graph->arena, shape), GRAPH_MAX_ELEMENTS);
}

Shape graph_shape(Graph *graph, const int64_t *sizes, size_t rank)
{
    if (rank > GRAPH_MAX_RANK)
        graph_exceeds(graph, "a tensor has %zu axes, and the limit is %d", rank, GRAPH_MAX_RANK);
    Shape shape = {.rank = (int)rank};
    for (size_t axis = 0; axis < rank; axis++)
        shape.sizes[axis] = graph_size(graph, sizes[axis]);
    check_shape(graph, shape);
    return shape;
}

int64_t shape_span(Shape shape, int first, int end)
{
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= shape.sizes[axis];
    return count;
}

int64_t shape_count(Shape shape)
{
    return shape_span(shape, 0, shape.rank);
}

bool shape_equal(Shape a, Shape b)
{
    return a.rank == b.rank && memcmp(a.sizes, b.sizes, (size_t)a.rank * sizeof *a.sizes) == 0;
}

const char *shape_text(Arena *arena, Shape shape)
{
    Text text = {.arena = arena};
    for (int axis = 0; axis < shape.rank; axis++)
        text_print(&text, axis ? "x%d" : "%d", shape.sizes[axis]);
    return shape.rank ? text.data : "scalar";
}

Shape shape_with_rank(Shape shape, int rank)
{
    int added = rank > shape.rank ? rank - shape.rank : 0;
    Shape longer = {.rank = shape.rank + added};
    for (int axis = 0; axis < longer.rank; axis++)
        longer.sizes[axis] = axis < added ? 1 : shape.sizes[axis - added];
    return longer;
}

Shape shape_broadcast(Graph *graph, Shape a, Shape b)
{
    Shape result = shape_with_rank(a, b.rank), other = shape_with_rank(b, a.rank);
    for (int axis = 0; axis < result.rank; axis++) {
        if (result.sizes[axis] == 1)
            result.sizes[axis] = other.sizes[axis];
        else if (other.sizes[axis] != 1 && other.sizes[axis] != result.sizes[axis])
            graph_refuse(graph, "the shapes %s and %s do not broadcast", shape_text(graph->arena, a),
                         shape_text(graph->arena, b));
    }
    check_shape(graph, result);
    return result;
}

void shape_unflatten(Shape shape, int64_t index, int *position)
{
    int rest = (int)index;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        position[axis] = rest % shape.sizes[axis];
        rest /= shape.sizes[axis];
    }
}

int64_t shape_flatten(Shape shape, const int *position)
{
    int64_t index = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.sizes[axis] != 1)
            index = index * shape.sizes[axis] + position[axis];
    return index;
}

void shape_match_axes(Shape a, Shape b, int a_first, int b_first, int *a_end, int *b_end)
{
    int64_t a_count = 1, b_count = 1;
    *a_end = a_first, *b_end = b_first;
    while ((a_count == 1 || a_count != b_count) && (*a_end < a.rank || *b_end < b.rank)) {
        if (*b_end == b.rank || (*a_end < a.rank && a_count <= b_count))
            a_count *= a.sizes[(*a_end)++];
        else
            b_count *= b.sizes[(*b_end)++];
    }
}

/* Nodes. */

Node *build_node(Graph *graph, NodeKind kind, Shape shape, ElementType type, Node *input)
{
    check_shape(graph, shape);
    if (graph->nodes.count == GRAPH_MAX_NODES)
        graph_exceeds(graph, "the model is too large: the limit is %d operations", GRAPH_MAX_NODES);
    Node *node = arena_new(graph->arena, Node);
    node->kind = kind;
    node->shape = shape;
    node->type = type;
    node->index = graph->nodes.count;
    node->name = graph->current_name;
    if (input)
        list_push(graph->arena, &node->inputs, input);
    list_push(graph->arena, &graph->nodes, node);
    return node;
}

Node *build_constant(Graph *graph, Shape shape, ElementType type)
{
    Node *node = build_node(graph, NODE_CONSTANT, shape, type, NULL);
    if (type == ELEMENT_FLOAT)
        node->constant.floats = graph_array(graph, float, shape_count(shape));
    else
        node->constant.integers = graph_array(graph, double, shape_count(shape));
    return node;
}

void constant_set(Node *constant, int64_t index, double value)
{
    if (constant->type == ELEMENT_FLOAT)
        ((float *)constant->constant.floats)[index] = (float)value;
    else
        ((double *)constant->constant.integers)[index] =
            constant->type == ELEMENT_BOOL ? value != 0 : trunc(value);
}

Node *build_number(Graph *graph, double value)
{
    Node *node = build_constant(graph, (Shape){0}, ELEMENT_FLOAT);
    constant_set(node, 0, value);
    return node;
}

bool constant_is_uniform(const Node *node)
{
    int64_t count = node->kind == NODE_CONSTANT ? shape_count(node->shape) : 0;
    for (int64_t i = 1; i < count; i++)
        if (node_value(node, i) != node_value(node, 0))
            return false;
    return count > 0;
}

bool constant_is(const Node *node, double value)
{
    return constant_is_uniform(node) && node_value(node, 0) == value;
}

Node *build_count(Graph *graph, int count, int axis, int rank)
{
    Shape shape = shape_with_rank((Shape){0}, rank);
    shape.sizes[axis] = count;
    Node *node = build_constant(graph, shape, ELEMENT_FLOAT);
    for (int i = 0; i < count; i++)
        constant_set(node, i, i);
    return node;
}

Node *graph_keep_precise(Graph *graph, Node *node)
{
    NodeList waiting = {0};
    list_push(graph->arena, &waiting, node);
    while (waiting.count) {
        Node *next = waiting.items[--waiting.count];
        NodeList sources = node_sources(next);
        for (uint32_t i = 0; !next->is_precise && next->kind <= NODE_MAP && i < sources.count; i++)
            list_push(graph->arena, &waiting, sources.items[i]);
        next->is_precise = true;
    }
    return node;
}
