/* Einsum, as matrix products of its operands from left to right.
 *
 * Each axis has a label: a letter, or its place among those that an ellipsis stands for. Axes of size 1 are
 * dropped at the start and put back at the end, which is all that broadcasting needs. */
#include "bake/onnx/importer.h"

#include "base/prefix.h"

/* The ellipsis's labels come first, and then the letters in ASCII's order, as an implicit output has them. */
enum { FIRST_LETTER = GRAPH_MAX_RANK, LETTERS = 26, LABELS = FIRST_LETTER + 2 * LETTERS };

typedef uint64_t LabelSet;

typedef struct {
    int count, items[GRAPH_MAX_RANK];
} Labels;

typedef struct {
    Node *node;
    Labels labels;
} Factor;

typedef struct {
    Graph *graph;
    int sizes[LABELS], mentions[LABELS];
} Einsum;

/* Labels. */

static void add_label(Graph *graph, Labels *labels, int label)
{
    if (labels->count == GRAPH_MAX_RANK)
        graph_exceeds(graph, "its equation needs a tensor of over %d axes", GRAPH_MAX_RANK);
    labels->items[labels->count++] = label;
}

static int find_label(Labels labels, int label)
{
    int axis = 0;
    while (axis < labels.count && labels.items[axis] != label)
        axis++;
    return axis;
}

static LabelSet label_set(Labels labels)
{
    LabelSet set = 0;
    for (int i = 0; i < labels.count; i++)
        set |= (LabelSet)1 << labels.items[i];
    return set;
}

/* `labels`, and then those of `others` that are in a set. */
static Labels followed_by(Graph *graph, Labels labels, Labels others, LabelSet set)
{
    for (int i = 0; i < others.count; i++)
        if (set >> others.items[i] & 1)
            add_label(graph, &labels, others.items[i]);
    return labels;
}

static Shape labels_shape(const Einsum *einsum, Labels labels)
{
    int64_t sizes[GRAPH_MAX_RANK];
    for (int i = 0; i < labels.count; i++)
        sizes[i] = einsum->sizes[labels.items[i]];
    return graph_shape(einsum->graph, sizes, (size_t)labels.count);
}

/* The equation. */

/* One term, whose ellipsis stands for `spread` axes. */
static Labels parse_term(Graph *graph, const char *text, size_t length, int spread)
{
    Labels labels = {0};
    bool has_ellipsis = false;
    for (const char *at = text; at < text + length; at++) {
        if (*at >= 'A' && *at <= 'Z') {
            add_label(graph, &labels, FIRST_LETTER + *at - 'A');
        } else if (*at >= 'a' && *at <= 'z') {
            add_label(graph, &labels, FIRST_LETTER + LETTERS + *at - 'a');
        } else if (starts_with(at, "...") && !has_ellipsis) {
            for (int i = spread; i > 0; i--)
                add_label(graph, &labels, FIRST_LETTER - i);
            has_ellipsis = true;
            at += 2;
        } else if (*at != ' ') {
            graph_refuse(graph, "each term of its equation may have only letters and one '...'");
        }
    }
    return labels;
}

/* Joins two axes that have one label. */
static Factor take_diagonal(Graph *graph, Factor factor, int first, int second)
{
    Node *moved = build_move_axis(graph, factor.node, second, first + 1);
    Shape joined = {0};
    Labels labels = {0};
    for (int axis = 0; axis < factor.labels.count; axis++) {
        if (axis != second) {
            joined.sizes[joined.rank++] = factor.node->shape.sizes[axis];
            add_label(graph, &labels, factor.labels.items[axis]);
        }
    }
    int size = joined.sizes[first];
    joined.sizes[first] *= size;
    return (Factor){build_slice(graph, build_reshape(graph, moved, joined), first, 0, size, size + 1),
                    labels};
}

/* Without axes of size 1, or two of one label. */
static Factor read_factor(Einsum *einsum, Node *node, const char *text, size_t length)
{
    Graph *graph = einsum->graph;
    Labels given =
               parse_term(graph, text, length, node->shape.rank - parse_term(graph, text, length, 0).count),
           labels = {0};
    if (given.count != node->shape.rank)
        graph_refuse(graph, "its equation names %d axes of a tensor of %s", given.count,
                     shape_text(graph->arena, node->shape));
    for (int axis = 0; axis < given.count; axis++) {
        int label = given.items[axis], size = node->shape.sizes[axis], *known = &einsum->sizes[label];
        if (einsum->mentions[label]++ && size != 1 && *known != 1 && size != *known)
            graph_refuse(graph, "its equation pairs axes of sizes %d and %d", *known, size);
        *known = einsum->mentions[label] == 1 || size != 1 ? size : *known;
        if (size != 1)
            add_label(graph, &labels, label);
    }
    Factor factor = {build_reshape(graph, node, labels_shape(einsum, labels)), labels};
    for (int axis = labels.count - 1; axis > 0; axis--)
        if (find_label(factor.labels, factor.labels.items[axis]) < axis)
            factor = take_diagonal(graph, factor, find_label(factor.labels, factor.labels.items[axis]), axis);
    return factor;
}

/* `text` follows the arrow, and is NULL if there is none. */
static Labels read_output(const Einsum *einsum, const char *text)
{
    Labels labels = {0};
    int spread = 0;
    for (int label = 0; label < LABELS; label++) {
        spread += label < FIRST_LETTER && einsum->mentions[label];
        if (!text && (label < FIRST_LETTER ? einsum->mentions[label] : einsum->mentions[label] == 1))
            add_label(einsum->graph, &labels, label);
    }
    labels = text ? parse_term(einsum->graph, text, strlen(text), spread) : labels;
    for (int i = 0; i < labels.count; i++)
        if (!einsum->mentions[labels.items[i]] || find_label(labels, labels.items[i]) < i)
            graph_refuse(einsum->graph,
                         "its equation's output repeats a letter, or has one that no input has");
    return labels;
}

/* Arithmetic. */

/* With its axes in an order that has them all, and one of size 1 for each other label there. */
static Node *arrange(Graph *graph, Factor factor, Labels order)
{
    int permutation[GRAPH_MAX_RANK] = {0}, count = 0;
    Shape shape = shape_with_rank((Shape){0}, order.count);
    for (int i = 0; i < order.count; i++) {
        int axis = find_label(factor.labels, order.items[i]);
        if (axis < factor.labels.count)
            shape.sizes[i] = factor.node->shape.sizes[permutation[count++] = axis];
    }
    return build_reshape(graph, build_transpose(graph, factor.node, permutation), shape);
}

static Factor sum_others(const Einsum *einsum, Factor factor, LabelSet kept)
{
    uint32_t axes = 0;
    for (int axis = 0; axis < factor.labels.count; axis++)
        axes |= kept >> factor.labels.items[axis] & 1 ? 0 : 1U << axis;
    Labels labels = followed_by(einsum->graph, (Labels){0}, factor.labels, kept);
    Node *sums = build_reduce(einsum->graph, factor.node, REDUCE_SUM, axes);
    return (Factor){build_reshape(einsum->graph, sums, labels_shape(einsum, labels)), labels};
}

/* As a matrix, or a stack of them if there is a batch. */
static Node *as_matrices(const Einsum *einsum, Factor factor, Labels batch, Labels rows, Labels columns)
{
    Graph *graph = einsum->graph;
    Node *arranged = arrange(
        graph, factor, followed_by(graph, followed_by(graph, batch, rows, UINT64_MAX), columns, UINT64_MAX));
    int64_t sizes[] = {shape_count(labels_shape(einsum, batch)), shape_count(labels_shape(einsum, rows)),
                       shape_count(labels_shape(einsum, columns))};
    return build_reshape(graph, arranged,
                         graph_shape(graph, sizes + !batch.count, COUNT_OF(sizes) - !batch.count));
}

/* A constant goes on the right, where it can become a convolution's weights. */
static Factor multiply(const Einsum *einsum, Factor a, Factor b, LabelSet kept)
{
    Graph *graph = einsum->graph;
    if (a.node->kind == NODE_CONSTANT && b.node->kind != NODE_CONSTANT)
        return multiply(einsum, b, a, kept);
    a = sum_others(einsum, a, kept | label_set(b.labels));
    b = sum_others(einsum, b, kept | label_set(a.labels));
    LabelSet shared = label_set(a.labels) & label_set(b.labels);
    Labels none = {0}, batch = followed_by(graph, none, a.labels, shared & kept),
           summed = followed_by(graph, none, a.labels, shared & ~kept);
    Labels rows = followed_by(graph, none, a.labels, ~shared),
           columns = followed_by(graph, none, b.labels, ~shared);
    Labels labels = followed_by(graph, summed.count ? followed_by(graph, batch, rows, UINT64_MAX) : a.labels,
                                columns, UINT64_MAX);
    if (!summed.count)
        return (Factor){BINARY(graph, mul, arrange(graph, a, labels), arrange(graph, b, labels)), labels};
    Node *product = build_matmul(graph, as_matrices(einsum, a, batch, rows, summed),
                                 as_matrices(einsum, b, batch, summed, columns));
    return (Factor){build_reshape(graph, product, labels_shape(einsum, labels)), labels};
}

static Node *einsum(Call *call)
{
    Graph *graph = call->graph;
    const Onnx__AttributeProto *equation = call_attribute(call, "equation");
    if (!equation || !equation->s.len)
        graph_refuse(graph, "'equation' is missing");
    const char *at = arena_string(graph->arena, (const char *)equation->s.data, equation->s.len),
               *arrow = strstr(at, "->");
    const char *end = arrow ? arrow : at + strlen(at);
    size_t count = call->proto->n_input, terms = 1;
    for (const char *letter = at; letter < end; letter++)
        terms += *letter == ',';
    if (terms != count)
        graph_refuse(graph, "its equation has %zu terms for %zu inputs", terms, count);
    Einsum einsum = {.graph = graph};
    Factor *factors = graph_array(graph, Factor, (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        size_t length = i + 1 < count ? strcspn(at, ",") : (size_t)(end - at);
        factors[i] = read_factor(&einsum, call_input(call, i), at, length);
        at += length + 1;
    }
    Labels output = read_output(&einsum, arrow ? arrow + 2 : NULL);
    LabelSet *needed = graph_array(graph, LabelSet, (int64_t)count); /* after each factor */
    for (size_t i = count; i-- > 0;)
        needed[i] = i + 1 == count ? label_set(output) : needed[i + 1] | label_set(factors[i + 1].labels);
    Factor result = factors[0];
    for (size_t i = 1; i < count; i++)
        result = multiply(&einsum, result, factors[i], needed[i]);
    return arrange(graph, sum_others(&einsum, result, label_set(output)), output);
}

const OnnxOperator onnx_einsum_operators[] = {{"Einsum", einsum, 0}, {0}};
