/* Nodes that choose values at run time: looking up, sorting, and suppressing boxes.
 *
 * A fragment can read anywhere but write only its own place, so sorting goes in rounds of two passes. A round
 * merges many sorted runs into one. First each value finds its rank, by a binary search of every other run
 * for how many go before it. Then each place finds the value whose rank it is, by searching the ranks. The
 * first round's runs are single values, so two rounds sort 65536. Only indices move, and a run is cut short
 * at the number that is wanted. */
#include "bake/graph/build.h"

#include <math.h>

enum {
    MAX_RUNS = 256,       /* in one merge, which keeps its loops short */
    MAX_KEPT_BOXES = 1024 /* which take 32 rounds */
};

void graph_check_indexed(Graph *graph, int64_t size)
{
    if (size > GRAPH_MAX_EXACT_INDEX)
        graph_exceeds(graph, "an axis of %lld is too long to be indexed: the limit is %d", (long long)size,
                      GRAPH_MAX_EXACT_INDEX);
}

static Node *fold_lookup(Graph *graph, const Node *values, const Node *indices, int axis, Shape shape)
{
    Node *node = build_constant(graph, shape, values->type);
    for (int64_t i = 0, count = shape_count(shape); i < count; i++) {
        int position[GRAPH_MAX_RANK], size = values->shape.sizes[axis];
        shape_unflatten(shape, i, position);
        int index =
            (int)fmin(fmax(node_value(indices, shape_flatten(indices->shape, position)), -size), size - 1);
        position[axis] = index < 0 ? index + size : index;
        constant_set(node, i, node_value(values, shape_flatten(values->shape, position)));
    }
    return node;
}

Node *build_lookup(Graph *graph, Node *values, Node *indices, int axis)
{
    Shape across = values->shape;
    across.sizes[axis] = 1;
    Shape shape = shape_broadcast(graph, across, indices->shape);
    if (!values->shape.sizes[axis] && shape_count(shape))
        graph_refuse(graph, "an empty axis cannot be indexed");
    if (!shape_count(shape) || (values->kind == NODE_CONSTANT && indices->kind == NODE_CONSTANT))
        return fold_lookup(graph, values, indices, axis, shape);
    graph_check_indexed(graph, values->shape.sizes[axis]);
    Node *node = build_node(graph, NODE_LOOKUP, shape, values->type, values);
    list_push(graph->arena, &node->inputs, graph_keep_precise(graph, indices));
    node->lookup_axis = axis;
    return node;
}

/* `keys` and `indices` are [merges, runs, length], and the result is [merges, 1, count]. */
static Node *merge_runs(Graph *graph, Node *keys, Node *indices, int count)
{
    Node *ranks = build_node(graph, NODE_MERGE, keys->shape, ELEMENT_INTEGER, keys);
    Node *placed =
        build_node(graph, NODE_MERGE, SHAPE(graph, keys->shape.sizes[0], 1, count), ELEMENT_INTEGER, ranks);
    list_push(graph->arena, &placed->inputs, indices);
    ranks->merge_count = placed->merge_count = count;
    return placed;
}

/* Along the last axis of a matrix. */
static Node *top_of_rows(Graph *graph, Node *input, int count)
{
    int rows = input->shape.sizes[0], size = input->shape.sizes[1], rounds = 1, runs = 1;
    while (pow(MAX_RUNS, rounds) < size)
        rounds++;
    while (pow(runs, rounds) < size)
        runs++;
    int padded = (int)pow(runs, rounds);
    input = build_pad(graph, input, 1, 0, padded - size, PAD_FILL, -INFINITY);
    Node *indices = build_count(graph, padded, 1, 2);
    for (int round = 0, length = 1; round < rounds; round++) {
        Node *keys = round ? build_lookup(graph, input, indices, 1) : input;
        int64_t merges = keys->shape.sizes[1] / runs / length;
        Shape shape = SHAPE(graph, rows * merges, runs, length);
        length = runs * length < count ? runs * length : count;
        indices = merge_runs(graph, build_reshape(graph, keys, shape),
                             build_reshape(graph, build_expand(graph, indices, keys->shape), shape), length);
        indices = build_reshape(graph, indices, SHAPE(graph, rows, merges * length));
    }
    return indices;
}

Node *build_top(Graph *graph, Node *input, int axis, int count)
{
    int last = input->shape.rank - 1, size = input->shape.sizes[axis];
    graph_check_indexed(graph, size);
    Node *moved = build_move_axis(graph, graph_keep_precise(graph, input), axis, last);
    Shape shape = moved->shape;
    shape.sizes[last] = count;
    Node *indices =
        size > 1 && shape_count(shape)
            ? top_of_rows(graph, build_reshape(graph, moved, SHAPE(graph, shape_span(shape, 0, last), size)),
                          count)
            : build_constant(graph, shape, ELEMENT_INTEGER);
    return build_move_axis(graph, build_reshape(graph, indices, shape), last, axis);
}

Node *build_greedy(Graph *graph, Node *boxes, Node *passed, int count, float overlap)
{
    if (count > MAX_KEPT_BOXES)
        graph_exceeds(graph,
                      "it may keep %d boxes of a class, and the limit is %d; export the model with a lower "
                      "max_output_boxes_per_class",
                      count, MAX_KEPT_BOXES);
    int groups = boxes->shape.sizes[0];
    Node *node = NULL;
    for (int known = 0; !node || known < count; known += GREEDY_ROUND_BOXES) {
        Node *earlier = node;
        node = build_node(graph, NODE_GREEDY, SHAPE(graph, groups, count, 4), ELEMENT_INTEGER,
                          graph_keep_precise(graph, boxes));
        list_push(graph->arena, &node->inputs, graph_keep_precise(graph, passed));
        if (earlier)
            list_push(graph->arena, &node->inputs, earlier);
        node->greedy.overlap = overlap;
        node->greedy.known = known;
    }
    return build_reshape(graph, build_slice(graph, node, 2, 0, 1, 1), SHAPE(graph, groups, count));
}
