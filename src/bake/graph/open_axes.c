/* Lists whose length the data decide, such as the boxes that suppression keeps.
 *
 * Shapes are fixed, so such a list has room for the most rows that it could have, and a scalar beside it says
 * how many are in use. A node that treats each row by itself works on the spare rows too, to no harm, and its
 * result is open in the same way. One that mixes rows would mix the spare ones in, so it is marked as lost,
 * and the importer refuses it. */
#include "bake/graph/build.h"

static const OpenAxis lost = {0};

static const OpenAxis *new_open_axis(Graph *graph, OpenAxis open)
{
    return arena_copy(graph->arena, &open, sizeof open);
}

Node *graph_open_rows(Graph *graph, Node *list, Node *length)
{
    list->open = new_open_axis(
        graph, (OpenAxis){length, list->shape.sizes[0], shape_span(list->shape, 1, list->shape.rank)});
    return list;
}

int node_open_axis(const Node *node)
{
    for (int axis = 0; node->open && node->open->length && axis < node->shape.rank; axis++)
        if (shape_span(node->shape, axis, node->shape.rank) == node->open->capacity * node->open->stride &&
            node->open->stride % shape_span(node->shape, axis + 1, node->shape.rank) == 0 &&
            (node->open->capacity > 1 || node->shape.sizes[axis] == 1))
            return axis;
    return -1;
}

/* How many places along its axis a row takes, which is over 1 after a reshape that joins axes. */
static int row_width(const Node *node, int axis)
{
    return node->shape.sizes[axis] / node->open->capacity;
}

Node *graph_open_length(Graph *graph, const Node *node)
{
    Node *rows = WITH_NUMBER(graph, min, node->open->length, node->open->capacity);
    return WITH_NUMBER(graph, mul, rows, row_width(node, node_open_axis(node)));
}

static bool takes_first_rows(const Node *take)
{
    for (int i = 0; i < take->shape.sizes[take->take.axis]; i++)
        if (take->take.indices[i] != i)
            return false;
    return true;
}

static bool mixes_rows(const Node *node, const Node *source, int axis)
{
    switch (node->kind) {
    case NODE_TRANSPOSE:
    case NODE_MAP: return false;
    case NODE_TAKE:
        return node->take.axis == axis && (row_width(source, axis) > 1 || !takes_first_rows(node));
    case NODE_CONCAT: return node->concat_axis == axis;
    case NODE_LOOKUP: return node->lookup_axis == axis && source == node->inputs.items[0];
    case NODE_REDUCE: return node->reduce.axes >> axis & 1;
    default: return true;
    }
}

static const OpenAxis *inherit(Graph *graph, const Node *node, const Node *source)
{
    if (node->kind == NODE_RESHAPE)
        return source->open;
    int from = node_open_axis(source), to = from;
    if (from < 0 && source->open->capacity == 1) /* the first row, which the model takes for granted */
        return NULL;
    if (from < 0 || mixes_rows(node, source, from))
        return &lost;
    for (int axis = 0; node->kind == NODE_TRANSPOSE && axis < node->shape.rank; axis++)
        to = node->permutation[axis] == from ? axis : to;
    OpenAxis open = *source->open;
    open.stride = row_width(source, from) * shape_span(node->shape, to + 1, node->shape.rank);
    if (node->kind == NODE_TAKE && node->take.axis == from)
        open.capacity = node->shape.sizes[to];
    else if (node->shape.sizes[to] != source->shape.sizes[from])
        return &lost;
    return new_open_axis(graph, open);
}

static bool are_alike(const OpenAxis *a, const OpenAxis *b)
{
    return a->length && a->capacity == b->capacity && a->stride == b->stride && a->length == b->length;
}

void graph_follow_open_axes(Graph *graph, uint32_t first)
{
    for (uint32_t i = first; i < graph->nodes.count; i++) {
        Node *node = graph->nodes.items[i];
        NodeList sources = node_sources(node);
        for (uint32_t j = 0; j < sources.count && shape_count(node->shape); j++) {
            const OpenAxis *open = sources.items[j]->open ? inherit(graph, node, sources.items[j]) : NULL;
            if (open)
                node->open = !node->open || are_alike(node->open, open) ? open : &lost;
        }
    }
}
