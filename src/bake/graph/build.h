/* Adding nodes to a graph. Each function checks shapes and limits, and folds constants.
 *
 * What cannot be built is refused, by a jump to graph->on_refusal with the reason in graph->refusal. All
 * memory is the arena's, so nothing leaks, and the operators' code is free of error handling. */
#ifndef SHOAL_BAKE_GRAPH_BUILD_H
#define SHOAL_BAKE_GRAPH_BUILD_H

#include "bake/graph/graph.h"

#define graph_refuse(graph, ...) graph_refuse_as(graph, SHOAL_ERROR_INPUT, __VA_ARGS__)
#define graph_lacks(graph, ...) graph_refuse_as(graph, SHOAL_ERROR_UNSUPPORTED, __VA_ARGS__)
#define graph_exceeds(graph, ...) graph_refuse_as(graph, SHOAL_ERROR_LIMIT, __VA_ARGS__)
_Noreturn void graph_refuse_as(Graph *graph, ShoalErrorKind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For memory whose size the model chooses, which has a budget. */
void *graph_alloc(Graph *graph, int64_t count, size_t size);
#define graph_array(graph, Type, count) ((Type *)graph_alloc((graph), (count), sizeof(Type)))

#define SHAPE(graph, ...) \
    graph_shape((graph), (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__})))
Shape graph_shape(Graph *graph, const int64_t *sizes, size_t rank);
int graph_size(Graph *graph, int64_t size);

/* The product of the sizes from axis `first` up to `end`. */
int64_t shape_span(Shape shape, int first, int end);
/* With leading axes of size 1. */
Shape shape_with_rank(Shape shape, int rank);
Shape shape_broadcast(Graph *graph, Shape a, Shape b);
void shape_unflatten(Shape shape, int64_t index, int *position);
/* An axis of size 1 is broadcast. */
int64_t shape_flatten(Shape shape, const int *position);

/* The shortest runs of axes, from `a_first` and `b_first`, that hold as many elements as each other: what a
 * reshape splits or merges. The shapes must have as many elements left, and not none. */
void shape_match_axes(Shape a, Shape b, int a_first, int b_first, int *a_end, int *b_end);

/* With `input` as its first input unless that is NULL. */
Node *build_node(Graph *graph, NodeKind kind, Shape shape, ElementType type, Node *input);

/* Zeros, until they are set. */
Node *build_constant(Graph *graph, Shape shape, ElementType type);
void constant_set(Node *constant, int64_t index, double value);
Node *build_number(Graph *graph, double value);
/* Whether it is a constant with one value throughout. */
bool constant_is_uniform(const Node *node);
/* The same, for this value. */
bool constant_is(const Node *node, double value);
/* 0, 1, 2... as floats, along one axis of a tensor whose other axes have size 1. */
Node *build_count(Graph *graph, int count, int axis, int rank);

/* Marks a node as precise, and all that it is worked out from as far back as the nearest layers. Returns it.
 */
Node *graph_keep_precise(Graph *graph, Node *node);

/* Moving values: movement.c. */

typedef enum { PAD_FILL, PAD_EDGE, PAD_REFLECT, PAD_WRAP } PadMode;

Node *build_reshape(Graph *graph, Node *input, Shape shape);
/* Changes no value of a tensor that is known only at run time. */
Node *build_retype(Graph *graph, Node *input, ElementType type);
Node *build_transpose(Graph *graph, Node *input, const int *permutation);
/* Moves one axis to another place, keeping the order of the rest. */
Node *build_move_axis(Graph *graph, Node *input, int from, int to);
/* `indices` is kept. */
Node *build_take(Graph *graph, Node *input, int axis, const int *indices, int count, float fill);
Node *build_slice(Graph *graph, Node *input, int axis, int first, int count, int step);
Node *build_pad(Graph *graph, Node *input, int axis, int64_t before, int64_t after, PadMode mode, float fill);
Node *build_expand(Graph *graph, Node *input, Shape shape);
Node *build_concat(Graph *graph, Node *const *inputs, uint32_t count, int axis);
/* The inverse of a transposition node, applied to another tensor. */
Node *build_untranspose(Graph *graph, Node *input, const Node *transpose);

/* Computing: arithmetic.c. */

/* With broadcasting. Arguments beyond the operator's own are NULL. */
Node *build_map(Graph *graph, Operator op, Node *a, Node *b, Node *c);
#define UNARY(graph, op, a) build_map((graph), OPERATOR_##op, (a), NULL, NULL)
#define BINARY(graph, op, a, b) build_map((graph), OPERATOR_##op, (a), (b), NULL)
#define SELECT(graph, condition, a, b) build_map((graph), OPERATOR_select, (condition), (a), (b))
#define WITH_NUMBER(graph, op, a, number) BINARY(graph, op, a, build_number((graph), (number)))

int window_outputs(Graph *graph, Window window, int inputs);

/* These three take [N, C, H, W]. */
Node *build_conv(Graph *graph, Node *input, int channels, Convolution conv);
Node *build_pool(Graph *graph, Node *input, PoolKind kind, const Window windows[2], const int sizes[2]);
Node *build_resample(Graph *graph, Node *input, const Filter filters[2], const int sizes[2]);

Node *build_reduce(Graph *graph, Node *input, AxisReduction kind, uint32_t axes);
/* As NumPy's. */
Node *build_matmul(Graph *graph, Node *a, Node *b);
/* The same in floats throughout. All products with one constant share its values, which convolutions do not.
 */
Node *build_precise_matmul(Graph *graph, Node *a, Node *b);

/* Choosing values at run time: indexing.c. */

/* Refuses an axis whose indices floats cannot hold. */
void graph_check_indexed(Graph *graph, int64_t size);
/* As ONNX's GatherElements, but the two broadcast along the other axes. A negative index counts from the end,
 * and one outside the axis is clamped. */
Node *build_lookup(Graph *graph, Node *values, Node *indices, int axis);
/* The indices of the `count` largest values along an axis, largest first. Of equal ones, the earlier wins. */
Node *build_top(Graph *graph, Node *input, int axis, int count);
/* `boxes` is [G, N, 4], best first, each its lower corner and then its upper one. The first `passed`, [G, 1],
 * are candidates. Gives [G, count]: the places of those that overlap no better one that was kept, then -1. */
Node *build_greedy(Graph *graph, Node *boxes, Node *passed, int count, float overlap);

/* Lists whose length the data decide: open_axes.c. */

/* Says that only the first `length` rows of a new node are in use. Returns it. */
Node *graph_open_rows(Graph *graph, Node *list, Node *length);
/* Passes that on to the nodes from an index on. One that mixes rows gets an open axis with no length. */
void graph_follow_open_axes(Graph *graph, uint32_t first);
/* -1 unless the rows lie along one axis. */
int node_open_axis(const Node *node);
/* How much of that axis is in use. */
Node *graph_open_length(Graph *graph, const Node *node);

#endif
