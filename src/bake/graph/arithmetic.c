/* Nodes that compute. Each is spelled in a form that one shader does well: a batch becomes more channels, a
 * product with a constant becomes a 1x1 convolution, and a long sum becomes two short ones. */
#include "bake/graph/build.h"
#include "bake/graph/statistics.h"

#include <math.h>
#include <string.h>

enum { MAX_MOVES_PASSED = 8 };

/* A reduction of many rows, such as a transformer's tokens, may be longer than GRAPH_MAX_REDUCTION, since
 * many texels share it already. */
enum { MANY_ROWS = 32, MAX_ROW_REDUCTION = 2048 };

/* Deeper products and longer searches go in stages, since llvmpipe silently ends a shader's loops after 65535
 * turns in all. */
enum { MAX_PRODUCT_DEPTH = 4096, MAX_CONSTANT_PRODUCT_DEPTH = 1 << 17, MAX_SEARCH = 8000 };

/* A product of constants that has more terms is left to the shaders. */
enum { MAX_FOLDED_PRODUCTS = 1 << 26 };

/* Element-wise operators. A list of arguments ends with NULL. */

static ElementType map_type(Operator op, Node *const *arguments)
{
    if (op == OPERATOR_less || op == OPERATOR_equal || op == OPERATOR_not || op == OPERATOR_is_nan)
        return ELEMENT_BOOL;
    const Node *typed = arguments[op == OPERATOR_select];
    return typed->type; /* NOLINT(clang-analyzer-core.NullDereference): every operator has its arguments */
}

static Node *fold_map(Graph *graph, Operator op, Node *const *arguments, Shape shape)
{
    Node *node = build_constant(graph, shape, map_type(op, arguments));
    for (int64_t i = 0, count = shape_count(shape); i < count; i++) {
        int position[GRAPH_MAX_RANK];
        double values[3] = {0};
        shape_unflatten(shape, i, position);
        for (uint32_t j = 0; arguments[j]; j++)
            values[j] = node_value(arguments[j], shape_flatten(arguments[j]->shape, position));
        constant_set(node, i, operator_evaluate(op, values[0], values[1], values[2]));
    }
    return node;
}

static bool is_one_axis(Shape shape, int first, int end)
{
    int axes = 0;
    for (int axis = first; axis < end; axis++)
        axes += shape.sizes[axis] > 1;
    return axes <= 1;
}

/* The shape that `shape`, which broadcasts to `from`, takes when that is reshaped to `to`; its rank is -1 if
 * there is none. Axes that are split or merged must be whole in it, or for a constant may all be broadcast. A
 * statistic of such axes is left where it is, since statistics.c looks for one axis. */
static Shape follow_reshape(Shape shape, Shape from, Shape to, bool is_constant)
{
    Shape result = to;
    if (!shape_count(to))
        return (Shape){.rank = -1};
    for (int source = 0, axis = 0, source_end, end; axis < to.rank; source = source_end, axis = end) {
        shape_match_axes(from, to, source, axis, &source_end, &end);
        int64_t kept = shape_span(shape, source, source_end);
        if (kept == shape_span(from, source, source_end))
            continue;
        if (kept > 1 ||
            !(is_constant || (is_one_axis(from, source, source_end) && is_one_axis(to, axis, end))))
            return (Shape){.rank = -1};
        for (int i = axis; i < end; i++)
            result.sizes[i] = 1;
    }
    return result;
}

/* An argument as it would be before a reshape or a transposition of the result; NULL if it cannot be had
 * cheaply, except `at_any_cost`. */
static Node *argument_before(Graph *graph, Node *argument, const Node *move, bool at_any_cost)
{
    Shape before = move->inputs.items[0]->shape;
    bool is_whole = shape_equal(argument->shape, move->shape);
    if (is_whole && at_any_cost)
        return move->kind == NODE_TRANSPOSE ? build_untranspose(graph, argument, move)
                                            : build_reshape(graph, argument, before);
    if (is_whole && argument->kind != NODE_CONSTANT &&
        (argument->kind != move->kind || !shape_equal(argument->inputs.items[0]->shape, before)))
        return NULL;
    if (move->kind == NODE_TRANSPOSE) {
        Node *moved = build_untranspose(graph, argument, move);
        return is_whole && moved->kind == NODE_TRANSPOSE ? NULL : moved;
    }
    if (!is_whole && shape_count(argument->shape) == 1)
        return build_reshape(graph, argument, (Shape){0});
    Shape shape = is_whole
                      ? before
                      : follow_reshape(argument->shape, move->shape, before, argument->kind == NODE_CONSTANT);
    Node *moved = shape.rank < 0 ? NULL : build_reshape(graph, argument, shape);
    return moved && is_whole && moved->kind == NODE_RESHAPE ? NULL : moved;
}

/* Whether it is a dense layer over tokens, as multiply_by_constant leaves it, perhaps with a bias or a scale.
 * What is added to one follows it into its layout. A transformer's residual stream then stays in that layout,
 * and needs no copy before each product nor a sum after it. */
static bool is_token_product(const Node *node)
{
    enum { MAX_MAPS = 4 };
    node = node->kind == NODE_RESHAPE ? node->inputs.items[0] : node;
    if (node->kind != NODE_TRANSPOSE || node->shape.rank != 4 || node->permutation[3] != 1)
        return false;
    node = node->inputs.items[0];
    for (int i = 0; i < MAX_MAPS && node->kind == NODE_MAP && node->operands.count; i++)
        node =
            node->operands.items[node->operands.items[0]->kind == NODE_CONSTANT && node->operands.count > 1];
    return node->kind == NODE_CONV && node->conv.windows[0].size == 1 && node->conv.windows[1].size == 1;
}

static Node *map_passing(Graph *graph, Operator op, Node **arguments, int moves);

/* Computes first and moves afterwards, so that the formula meets the node that it can be fused into. */
static Node *map_before_moving(Graph *graph, Operator op, Node *const *arguments, Shape shape, int moves)
{
    const Node *move = NULL;
    for (uint32_t i = 0; arguments[i]; i++)
        if ((arguments[i]->kind == NODE_RESHAPE || arguments[i]->kind == NODE_TRANSPOSE) &&
            shape_equal(arguments[i]->shape, shape) && !(move && is_token_product(move)))
            move = arguments[i];
    if (!move)
        return NULL;
    Node *before[4] = {0};
    for (uint32_t i = 0; arguments[i]; i++)
        if (!(before[i] = argument_before(graph, arguments[i], move, is_token_product(move))))
            return NULL;
    Node *node = map_passing(graph, op, before, moves - 1);
    return move->kind == NODE_RESHAPE ? build_reshape(graph, node, shape)
                                      : build_transpose(graph, node, move->permutation);
}

static Node *new_map(Graph *graph, Operator op, Node *const *arguments, Shape shape)
{
    Node *node = build_node(graph, NODE_MAP, shape, map_type(op, arguments), NULL);
    for (uint32_t i = 0; arguments[i]; i++) {
        Term term = {TERM_OPERAND, .arguments = {node->operands.count}};
        if (constant_is_uniform(arguments[i]))
            term = (Term){TERM_NUMBER, .number = (float)node_value(arguments[i], 0)};
        else
            list_push(graph->arena, &node->operands, arguments[i]);
        list_push(graph->arena, &node->formula, term);
    }
    list_push(graph->arena, &node->formula, (Term){TERM_OPERATOR, op, .arguments = {0, 1, 2}});
    return node;
}

/* It may go before as many reshapes and transpositions as `moves`. */
static Node *map_passing(Graph *graph, Operator op, Node **arguments, int moves)
{
    Shape shape = {0};
    bool is_constant = true;
    for (uint32_t i = 0; arguments[i]; i++) {
        shape = shape_broadcast(graph, shape, arguments[i]->shape);
        is_constant &= arguments[i]->kind == NODE_CONSTANT;
    }
    for (uint32_t i = 0; arguments[i]; i++)
        arguments[i] = build_reshape(graph, arguments[i], shape_with_rank(arguments[i]->shape, shape.rank));
    if (is_constant || shape_count(shape) == 0)
        return fold_map(graph, op, arguments, shape);
    if (op == OPERATOR_select && constant_is_uniform(arguments[0])) {
        Node *chosen = arguments[node_value(arguments[0], 0) != 0 ? 1 : 2];
        return build_expand(graph, build_retype(graph, chosen, map_type(op, arguments)), shape);
    }
    Node *node = moves ? map_before_moving(graph, op, arguments, shape, moves) : NULL;
    return node ? node : new_map(graph, op, arguments, shape);
}

Node *build_map(Graph *graph, Operator op, Node *a, Node *b, Node *c)
{
    return map_passing(graph, op, (Node *[]){a, b, c, NULL}, MAX_MOVES_PASSED);
}

/* Windows. */

int window_outputs(Graph *graph, Window window, int inputs)
{
    int64_t reach = (int64_t)(window.size - 1) * window.dilation + 1;
    int64_t padded = (int64_t)window.before + inputs + window.after;
    if (padded < reach)
        graph_refuse(graph, "a window of %lld does not fit in %lld pixels", (long long)reach,
                     (long long)padded);
    return graph_size(graph, (padded - reach) / window.stride + 1);
}

/* The pictures of a batch become more channels of one picture. */
static Node *build_planar(Graph *graph, NodeKind kind, Node *input, int channels, const int sizes[2])
{
    const int *from = input->shape.sizes;
    Shape shape = SHAPE(graph, 1, (int64_t)from[0] * channels, sizes[0], sizes[1]);
    if (!shape_count(shape) || !shape_count(input->shape))
        graph_lacks(graph, "a picture is empty");
    Node *single = build_reshape(graph, input, SHAPE(graph, 1, from[0] * from[1], from[2], from[3]));
    return build_node(graph, kind, shape, input->type, single);
}

static Node *restore_batch(Graph *graph, Node *node, const Node *input)
{
    Shape shape = node->shape;
    shape.sizes[0] = input->shape.sizes[0];
    shape.sizes[1] /= shape.sizes[0];
    return build_reshape(graph, node, shape);
}

static const float *repeat(Graph *graph, const float *values, int64_t count, int times)
{
    if (values && times == 1)
        return values;
    float *copies = graph_array(graph, float, (count * times));
    for (int i = 0; values && i < times; i++)
        memcpy(copies + i * count, values, (size_t)count * sizeof *values);
    return copies;
}

/* Zeros that were added around an axis, as TensorFlow's exports do, become the window's own padding. */
static bool absorb_padding(Node **input, Window windows[2])
{
    const Node *take = *input;
    if (take->kind != NODE_TAKE || take->take.axis < 2 || take->take.fill != 0)
        return false;
    int axis = take->take.axis, count = take->shape.sizes[axis], before = 0;
    int size = take->inputs.items[0]->shape.sizes[axis];
    while (before < count && take->take.indices[before] == TAKE_FILL)
        before++;
    for (int i = before; i < count; i++)
        if (take->take.indices[i] != (i - before < size ? i - before : TAKE_FILL))
            return false;
    if (before + size > count)
        return false;
    windows[axis - 2].before += before;
    windows[axis - 2].after += count - before - size;
    *input = take->inputs.items[0];
    return true;
}

Node *build_conv(Graph *graph, Node *input, int channels, Convolution conv)
{
    int sizes[2], batch = input->shape.sizes[0];
    for (int axis = 0; axis < 2; axis++)
        sizes[axis] = window_outputs(graph, conv.windows[axis], input->shape.sizes[2 + axis]);
    while (absorb_padding(&input, conv.windows))
        continue;
    Node *node = build_planar(graph, NODE_CONV, input, channels, sizes);
    int64_t taps = (int64_t)input->shape.sizes[1] / conv.groups * conv.windows[0].size * conv.windows[1].size;
    conv.weights = repeat(graph, conv.weights, channels * taps, batch);
    conv.biases = repeat(graph, conv.biases, channels, batch);
    conv.groups *= batch;
    node->conv = conv;
    node->type = ELEMENT_FLOAT;
    return restore_batch(graph, node, input);
}

Node *build_pool(Graph *graph, Node *input, PoolKind kind, const Window windows[2], const int sizes[2])
{
    if (windows[0].size > 1 && windows[1].size > 1 &&
        windows[0].size * windows[1].size > GRAPH_MAX_REDUCTION) {
        Window point = {.size = 1, .stride = 1, .dilation = 1};
        Node *rows = build_pool(graph, input, kind, (Window[]){point, windows[1]},
                                (int[]){input->shape.sizes[2], sizes[1]});
        return build_pool(graph, rows, kind, (Window[]){windows[0], point}, sizes);
    }
    Node *node = build_planar(graph, NODE_POOL, input, input->shape.sizes[1], sizes);
    node->pool.kind = kind;
    memcpy(node->pool.windows, windows, sizeof node->pool.windows);
    return restore_batch(graph, node, input);
}

Node *build_resample(Graph *graph, Node *input, const Filter filters[2], const int sizes[2])
{
    Node *node = build_planar(graph, NODE_RESAMPLE, input, input->shape.sizes[1], sizes);
    memcpy(node->filters, filters, sizeof node->filters);
    return restore_batch(graph, node, input);
}

/* Reductions. */

static const float identities[] = {[REDUCE_SUM] = 0,
                                   [REDUCE_MEAN] = 0,
                                   [REDUCE_MAX] = -INFINITY,
                                   [REDUCE_PRODUCT] = 1,
                                   [REDUCE_FIRST_MAX] = -INFINITY,
                                   [REDUCE_LAST_MAX] = -INFINITY};

static Node *fold_reduce(Graph *graph, const Node *input, AxisReduction kind, Shape shape)
{
    static const Operator steps[] = {OPERATOR_add, OPERATOR_add, OPERATOR_max, OPERATOR_mul};
    int64_t results = shape_count(shape), count = shape_count(input->shape);
    double *totals = graph_array(graph, double, results);
    for (int64_t i = 0; i < results; i++)
        totals[i] = identities[kind];
    for (int64_t i = 0; i < count; i++) {
        int position[GRAPH_MAX_RANK];
        shape_unflatten(input->shape, i, position);
        double *total = &totals[shape_flatten(shape, position)];
        *total = operator_evaluate(steps[kind], *total, node_value(input, i), 0);
    }
    Node *node = build_constant(graph, shape, input->type);
    for (int64_t i = 0; i < results; i++)
        constant_set(node, i, kind == REDUCE_MEAN ? totals[i] * (double)results / (double)count : totals[i]);
    return node;
}

/* Lays the axis out as a square, and reduces that twice. */
static Node *reduce_long_axis(Graph *graph, Node *input, AxisReduction kind, int axis, Shape result)
{
    if (kind == REDUCE_MEAN)
        return WITH_NUMBER(graph, div, reduce_long_axis(graph, input, REDUCE_SUM, axis, result),
                           input->shape.sizes[axis]);
    int size = input->shape.sizes[axis], side = (int)ceil(sqrt(size));
    Node *padded = build_pad(graph, input, axis, 0, side * side - size, PAD_FILL, identities[kind]);
    Shape square =
        SHAPE(graph, shape_span(result, 0, axis), side, side, shape_span(result, axis, result.rank));
    Node *partial = build_reduce(graph, build_reshape(graph, padded, square), kind, 1U << 2);
    return build_reshape(graph, build_reduce(graph, partial, kind, 1U << 1), result);
}

/* Finds the maximum, and then the first or the last place that holds it. */
static Node *search_long_axis(Graph *graph, Node *input, AxisReduction kind, int axis)
{
    int size = input->shape.sizes[axis], sign = kind == REDUCE_FIRST_MAX ? -1 : 1;
    Node *places = WITH_NUMBER(graph, mul, build_count(graph, size, axis, input->shape.rank), sign);
    Node *is_less = BINARY(graph, less, input, build_reduce(graph, input, REDUCE_MAX, 1U << axis));
    Node *candidates = SELECT(graph, is_less, build_number(graph, -size), places);
    Node *winner = build_reduce(graph, candidates, REDUCE_MAX, 1U << axis);
    return build_retype(graph, UNARY(graph, abs, winner), ELEMENT_INTEGER);
}

Node *build_reduce(Graph *graph, Node *input, AxisReduction kind, uint32_t axes)
{
    Shape shape = input->shape;
    uint32_t unmoved_axes = 0;
    int last = 0;
    int64_t length = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!(axes >> axis & 1) || shape.sizes[axis] == 1)
            continue;
        length *= shape.sizes[last = axis];
        shape.sizes[axis] = 1;
        unmoved_axes |= 1U << (input->kind == NODE_TRANSPOSE ? input->permutation[axis] : axis);
    }
    bool gives_index = kind >= REDUCE_FIRST_MAX;
    if (gives_index && (length <= 1 || !shape_count(shape)))
        return build_constant(graph, shape, ELEMENT_INTEGER);
    if (length == 1)
        return input;
    if (input->kind == NODE_CONSTANT && !gives_index)
        return fold_reduce(graph, input, kind, shape);
    if (input->kind == NODE_TRANSPOSE)
        return build_transpose(graph, build_reduce(graph, input->inputs.items[0], kind, unmoved_axes),
                               input->permutation);
    if (input->kind == NODE_RESHAPE && input->type == input->inputs.items[0]->type) {
        Node *inner = input->inputs.items[0];
        Shape reduced = follow_reshape(shape, input->shape, inner->shape, false);
        uint32_t inner_axes = 0;
        for (int axis = 0; axis < reduced.rank; axis++)
            inner_axes |= (uint32_t)(reduced.sizes[axis] != inner->shape.sizes[axis]) << axis;
        if (inner_axes && shape_count(input->shape))
            return build_reshape(graph, build_reduce(graph, inner, kind, inner_axes), shape);
    }
    if (length > GRAPH_MAX_REDUCTION && length > input->shape.sizes[last])
        return build_reduce(graph, build_reduce(graph, input, kind, 1U << last), kind, axes);
    if (length > (shape_count(shape) >= MANY_ROWS ? MAX_ROW_REDUCTION : GRAPH_MAX_REDUCTION) && !gives_index)
        return reduce_long_axis(graph, input, kind, last, shape);
    if (length > MAX_SEARCH)
        return search_long_axis(graph, input, kind, last);
    Node *node = build_node(graph, NODE_REDUCE, shape, gives_index ? ELEMENT_INTEGER : input->type, input);
    node->reduce.kind = kind;
    node->reduce.axes = unmoved_axes;
    statistics_shorten(node);
    return node;
}

/* Matrix products. */

/* The rows of `a` are the pixels of a 1x1 convolution. */
static Node *multiply_by_constant(Graph *graph, Node *a, Node *matrix)
{
    Shape shape = a->shape;
    int rank = shape.rank, depth = shape.sizes[rank - 1], channels = matrix->shape.sizes[1];
    Node *pixels = build_reshape(
        graph, a, SHAPE(graph, 1, shape_span(shape, 0, rank - 2), shape.sizes[rank - 2], depth));
    bool is_vector = shape_count(shape) == depth;
    pixels = is_vector ? build_reshape(graph, a, SHAPE(graph, 1, depth, 1, 1))
                       : build_move_axis(graph, pixels, 3, 1);
    Node *weights = build_retype(graph, build_move_axis(graph, matrix, 1, 0), ELEMENT_FLOAT);
    Window point = {.size = 1, .stride = 1, .dilation = 1};
    Node *product =
        build_conv(graph, pixels, channels, (Convolution){{point, point}, 1, weights->constant.floats, NULL});
    shape.sizes[rank - 1] = channels;
    return build_reshape(graph, is_vector ? product : build_move_axis(graph, product, 1, 3), shape);
}

static Node *as_stack(Graph *graph, Node *node, Shape batch)
{
    const int *last = &node->shape.sizes[node->shape.rank - 2];
    Shape full = batch;
    full.sizes[full.rank++] = last[0];
    full.sizes[full.rank++] = last[1];
    return build_reshape(graph, build_expand(graph, node, full),
                         SHAPE(graph, shape_count(batch), last[0], last[1]));
}

/* [B, M, K] by [B, K, N]. */
static Node *multiply_stacks(Graph *graph, Node *a, Node *b)
{
    int batch = a->shape.sizes[0], rows = a->shape.sizes[1], depth = a->shape.sizes[2];
    int columns = b->shape.sizes[2];
    if (depth <= MAX_PRODUCT_DEPTH) {
        Node *left = statistics_softmax_scores(graph, a, 2);
        Node *right = left ? NULL : statistics_softmax_scores(graph, b, 1);
        Node *node =
            build_node(graph, NODE_MATMUL, SHAPE(graph, batch, rows, columns), a->type, left ? left : a);
        list_push(graph->arena, &node->inputs, right ? right : b);
        node->softmax = left ? SOFTMAX_LEFT : right ? SOFTMAX_RIGHT : SOFTMAX_NEITHER;
        return node;
    }
    int64_t parts = (depth + MAX_PRODUCT_DEPTH - 1) / MAX_PRODUCT_DEPTH, part = (depth + parts - 1) / parts;
    a = build_pad(graph, a, 2, 0, parts * part - depth, PAD_FILL, 0);
    b = build_pad(graph, b, 1, 0, parts * part - depth, PAD_FILL, 0);
    a = build_move_axis(graph, build_reshape(graph, a, SHAPE(graph, batch, rows, parts, part)), 2, 1);
    Node *products = multiply_stacks(graph, build_reshape(graph, a, SHAPE(graph, batch * parts, rows, part)),
                                     build_reshape(graph, b, SHAPE(graph, batch * parts, part, columns)));
    products = build_reshape(graph, products, SHAPE(graph, batch, parts, rows, columns));
    return build_reduce(graph, products, REDUCE_SUM, 1U << 1);
}

/* [B, M, K] by [B, K, N]. */
static Node *fold_stacks(Graph *graph, const Node *a, const Node *b)
{
    int rows = a->shape.sizes[1], depth = a->shape.sizes[2], columns = b->shape.sizes[2];
    Node *node = build_constant(graph, SHAPE(graph, a->shape.sizes[0], rows, columns), a->type);
    for (int64_t i = 0, count = shape_count(node->shape); i < count; i++) {
        double sum = 0;
        for (int k = 0; k < depth; k++)
            sum += node_value(a, i / columns * depth + k) *
                   node_value(b, (i / columns / rows * depth + k) * columns + i % columns);
        constant_set(node, i, sum);
    }
    return node;
}

static Node *multiply_matrices(Graph *graph, Node *a, Node *b, bool may_convolve)
{
    Shape a_batch = a->shape, b_batch = b->shape;
    a_batch.rank -= 2, b_batch.rank -= 2;
    const int *left = &a->shape.sizes[a_batch.rank], *right = &b->shape.sizes[b_batch.rank];
    if (left[1] != right[0] || !shape_count(a->shape) || !shape_count(b->shape))
        graph_refuse(graph, "%s cannot be multiplied by %s", shape_text(graph->arena, a->shape),
                     shape_text(graph->arena, b->shape));
    Shape shape = shape_broadcast(graph, a_batch, b_batch);
    bool folds = a->kind == NODE_CONSTANT && b->kind == NODE_CONSTANT &&
                 (double)shape_count(shape) * left[0] * left[1] * right[1] <= MAX_FOLDED_PRODUCTS;
    if (may_convolve && !folds && b->kind == NODE_CONSTANT && b->shape.rank == 2 &&
        right[0] <= MAX_CONSTANT_PRODUCT_DEPTH)
        return multiply_by_constant(graph, a, b);
    Node *first = as_stack(graph, a, shape), *second = as_stack(graph, b, shape);
    Node *node = folds ? fold_stacks(graph, first, second) : multiply_stacks(graph, first, second);
    shape.sizes[shape.rank++] = left[0];
    shape.sizes[shape.rank++] = right[1];
    return build_reshape(graph, node, shape);
}

static Node *multiply(Graph *graph, Node *a, Node *b, bool may_convolve)
{
    if (!a->shape.rank || !b->shape.rank)
        graph_refuse(graph, "a scalar is not a matrix");
    Node *left = build_reshape(graph, a, shape_with_rank(a->shape, 2));
    Node *right = b->shape.rank == 1 ? build_reshape(graph, b, SHAPE(graph, b->shape.sizes[0], 1)) : b;
    Node *product = multiply_matrices(graph, left, right, may_convolve);
    Shape shape = product->shape;
    if (a->shape.rank == 1) {
        shape.rank--;
        shape.sizes[shape.rank - 1] = shape.sizes[shape.rank];
    }
    shape.rank -= b->shape.rank == 1;
    return build_reshape(graph, product, shape);
}

Node *build_matmul(Graph *graph, Node *a, Node *b)
{
    return multiply(graph, a, b, a->type == ELEMENT_FLOAT);
}

Node *build_precise_matmul(Graph *graph, Node *a, Node *b)
{
    return graph_keep_precise(
        graph, multiply(graph, graph_keep_precise(graph, a), graph_keep_precise(graph, b), false));
}
