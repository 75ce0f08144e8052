/* ONNX's convolutions, pools and matrix products. One spatial axis is treated as a picture one pixel high. */
#include "bake/onnx/importer.h"

enum { MAX_WINDOW_NUMBER = 1 << 14 }; /* so that products of them fit an int */

typedef enum { PADS_GIVEN, PADS_NONE, PADS_SAME_UPPER, PADS_SAME_LOWER } Padding;

static int spatial_axes(const Call *call)
{
    int axes = call_input(call, 0)->shape.rank - 2;
    if (axes != 1 && axes != 2)
        graph_lacks(call->graph, "only 1 or 2 spatial axes are supported, not %d", axes);
    return axes;
}

static Node *as_picture(Call *call, Node *x)
{
    const int *sizes = x->shape.sizes;
    if (x->shape.rank != spatial_axes(call) + 2 || !shape_count(x->shape))
        graph_refuse(call->graph, "a tensor of %s does not suit it",
                     shape_text(call->graph->arena, x->shape));
    return x->shape.rank == 4
               ? x
               : build_reshape(call->graph, x, SHAPE(call->graph, sizes[0], sizes[1], 1, sizes[2]));
}

static Node *from_picture(Call *call, Node *y)
{
    const int *sizes = y->shape.sizes;
    return spatial_axes(call) == 2
               ? y
               : build_reshape(call->graph, y, SHAPE(call->graph, sizes[0], sizes[1], sizes[3]));
}

/* From an attribute with a number for each spatial axis; `half` 1 picks from the second half of the pads. */
static int window_number(Call *call, const char *name, int half, int axis, int least)
{
    Integers list = call_integers(call, name, SIZE_MAX);
    int axes = spatial_axes(call), index = axis - (2 - axes);
    if (!list.count || index < 0)
        return least;
    if (list.count != (strcmp(name, "pads") == 0 ? 2 * axes : axes))
        graph_refuse(call->graph, "'%s' has %d numbers for %d spatial axes", name, list.count, axes);
    int64_t value = list.items[half * axes + index];
    if (value < least || value > MAX_WINDOW_NUMBER)
        graph_refuse_as(call->graph, value < least ? SHOAL_ERROR_INPUT : SHOAL_ERROR_LIMIT,
                        "%lld in '%s' is not from %d to %d", (long long)value, name, least,
                        MAX_WINDOW_NUMBER);
    return (int)value;
}

static Padding padding(const Call *call)
{
    return CALL_CHOICE(call, "auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER");
}

static Window given_window(Call *call, int axis, int size)
{
    if (size > MAX_WINDOW_NUMBER)
        graph_exceeds(call->graph, "a kernel of %d is too large", size);
    bool has_pads = padding(call) == PADS_GIVEN;
    return (Window){size, window_number(call, "strides", 0, axis, 1),
                    window_number(call, "dilations", 0, axis, 1),
                    has_pads ? window_number(call, "pads", 0, axis, 0) : 0,
                    has_pads ? window_number(call, "pads", 1, axis, 0) : 0};
}

static int reach(Window window)
{
    return (window.size - 1) * window.dilation + 1;
}

static void share_padding(Window *window, int total, bool more_after)
{
    window->before = more_after ? total / 2 : total - total / 2;
    window->after = total - window->before;
}

static Window sliding_window(Call *call, int axis, int size, int inputs)
{
    Window window = given_window(call, axis, size);
    int total = (inputs - 1) / window.stride * window.stride + reach(window) - inputs;
    if (padding(call) >= PADS_SAME_UPPER && total > 0)
        share_padding(&window, total, padding(call) == PADS_SAME_UPPER);
    return window;
}

/* Convolutions. */

static Node *kernel(Call *call)
{
    return as_picture(call, build_retype(call->graph, call_constant(call, 1, "weights"), ELEMENT_FLOAT));
}

static int group_count(Call *call, const Node *weights)
{
    int64_t groups = call_integer(call, "group", 1);
    if (groups < 1 || weights->shape.sizes[0] % groups)
        graph_refuse(call->graph, "%d channels do not make %lld groups", weights->shape.sizes[0],
                     (long long)groups);
    return (int)groups;
}

static void check_channels(Call *call, const Node *x, int64_t expected)
{
    if (x->shape.sizes[1] != expected)
        graph_refuse(call->graph, "its weights are for %lld channels, but it is given %d",
                     (long long)expected, x->shape.sizes[1]);
}

/* Fusion folds it in. */
static Node *add_bias(Call *call, Node *y, int repeats)
{
    Graph *graph = call->graph;
    Node *bias = call_optional(call, 2);
    if (!bias)
        return y;
    int channels = y->shape.sizes[1] / repeats;
    bias = build_slice(graph, build_reshape(graph, bias, SHAPE(graph, channels, 1)), 1, 0, repeats, 0);
    return BINARY(graph, add, y, build_reshape(graph, bias, SHAPE(graph, y->shape.sizes[1], 1, 1)));
}

static Node *conv(Call *call)
{
    Node *x = as_picture(call, call_input(call, 0)), *weights = kernel(call);
    Convolution conv = {.groups = group_count(call, weights), .weights = weights->constant.floats};
    check_channels(call, x, (int64_t)weights->shape.sizes[1] * conv.groups);
    for (int axis = 0; axis < 2; axis++)
        conv.windows[axis] =
            sliding_window(call, axis, weights->shape.sizes[2 + axis], x->shape.sizes[2 + axis]);
    return from_picture(call, add_bias(call, build_conv(call->graph, x, weights->shape.sizes[0], conv), 1));
}

/* Here `before` and `after` are cut from the result, and negative ones extend it. */
static Window transposed_window(Call *call, int axis, int size, int inputs)
{
    Window window = given_window(call, axis, size);
    int extra = window_number(call, "output_padding", 0, axis, 0);
    int whole = graph_size(call->graph, (int64_t)(inputs - 1) * window.stride + reach(window) + extra);
    Integers wanted = call_integers(call, "output_shape", SIZE_MAX);
    int outputs = whole - window.before - window.after;
    if (wanted.count >= spatial_axes(call) && axis >= 2 - spatial_axes(call))
        outputs = graph_size(call->graph, wanted.items[wanted.count - 2 + axis]);
    else if (padding(call) >= PADS_SAME_UPPER)
        outputs = inputs * window.stride < whole ? inputs * window.stride : whole;
    if (wanted.count || padding(call) >= PADS_SAME_UPPER)
        share_padding(&window, whole > outputs ? whole - outputs : 0, padding(call) == PADS_SAME_UPPER);
    window.after = whole - extra - window.before - graph_size(call->graph, outputs);
    return window;
}

/* Turns the kernel's axis into two: the phase, which is an output's position modulo the stride, and then the
 * taps of the ordinary convolution that gives that phase. */
static Node *split_phases(Graph *graph, Node *weights, int axis, Window window, int taps)
{
    int *indices = graph_array(graph, int, (window.stride * taps));
    for (int phase = 0; phase < window.stride; phase++) {
        for (int tap = 0; tap < taps; tap++) {
            int offset = phase + (taps - 1 - tap) * window.stride;
            bool is_hit = offset % window.dilation == 0 && offset < reach(window);
            indices[phase * taps + tap] = is_hit ? offset / window.dilation : TAKE_FILL;
        }
    }
    return build_take(graph, weights, axis, indices, window.stride * taps, 0);
}

/* An ordinary convolution with a channel for each phase, then a pixel shuffle and a crop. */
static Node *conv_transpose(Call *call)
{
    Graph *graph = call->graph;
    Node *x = as_picture(call, call_input(call, 0)), *weights = kernel(call);
    check_channels(call, x, weights->shape.sizes[0]);
    Convolution conv = {.groups = group_count(call, weights)};
    Window given[2];
    int outputs[2];
    for (int axis = 0; axis < 2; axis++) {
        int inputs = x->shape.sizes[2 + axis];
        Window window = given[axis] = transposed_window(call, axis, weights->shape.sizes[2 + axis], inputs);
        int taps = (reach(window) + window.stride - 1) / window.stride;
        int end = (inputs - 1) * window.stride + reach(window) - window.after;
        int after = (end + window.stride - 1) / window.stride - inputs;
        outputs[axis] = end - window.before;
        conv.windows[axis] = (Window){taps, 1, 1, taps - 1, after > 0 ? after : 0};
        weights = split_phases(graph, weights, 2 + axis, window, taps);
    }
    Shape split = SHAPE(graph, conv.groups, x->shape.sizes[1] / conv.groups, weights->shape.sizes[1],
                        given[0].stride, conv.windows[0].size, given[1].stride, conv.windows[1].size);
    weights =
        build_transpose(graph, build_reshape(graph, weights, split), (const int[]){0, 2, 3, 5, 1, 4, 6});
    conv.weights = weights->constant.floats;
    Node *phases = build_conv(graph, x, (int)shape_span(weights->shape, 0, 4), conv);
    Node *y = onnx_shuffle_pixels(graph, add_bias(call, phases, given[0].stride * given[1].stride),
                                  given[0].stride, given[1].stride);
    for (int axis = 0; axis < 2; axis++)
        y = build_slice(graph, y, 2 + axis, given[axis].before, outputs[axis], 1);
    return from_picture(call, y);
}

/* Pools. */

static int pool_outputs(Call *call, Window window, int inputs)
{
    if (!call_integer(call, "ceil_mode", 0))
        return window_outputs(call->graph, window, inputs);
    window.after += window.stride - 1;
    int outputs = window_outputs(call->graph, window, inputs);
    /* No window may start in the padding. */
    return outputs - ((outputs - 1) * window.stride >= window.before + inputs);
}

static Node *pool(Call *call)
{
    Node *x = as_picture(call, call_input(call, 0));
    Window windows[2];
    int sizes[2];
    for (int axis = 0; axis < 2; axis++) {
        int inputs = x->shape.sizes[2 + axis];
        windows[axis] = sliding_window(call, axis, window_number(call, "kernel_shape", 0, axis, 1), inputs);
        sizes[axis] = pool_outputs(call, windows[axis], inputs);
    }
    PoolKind kind = call_integer(call, "count_include_pad", 0) ? POOL_MEAN_WITH_PADDING : call->variant;
    return from_picture(call, build_pool(call->graph, x, kind, windows, sizes));
}

/* Matrix products. */

static Node *matmul(Call *call)
{
    return build_matmul(call->graph, call_input(call, 0), call_input(call, 1));
}

static Node *gemm_factor(Call *call, size_t index, const char *transposes)
{
    Node *matrix = call_input(call, index);
    if (!call_integer(call, transposes, 0))
        return matrix;
    if (matrix->shape.rank != 2)
        graph_refuse(call->graph, "%s is not a matrix", shape_text(call->graph->arena, matrix->shape));
    return build_move_axis(call->graph, matrix, 1, 0);
}

static Node *scaled(Call *call, Node *x, const char *factor)
{
    return call_float(call, factor, 1) == 1 ? x
                                            : WITH_NUMBER(call->graph, mul, x, call_float(call, factor, 1));
}

static Node *gemm(Call *call)
{
    Node *product = build_matmul(call->graph, gemm_factor(call, 0, "transA"), gemm_factor(call, 1, "transB"));
    Node *addend = call_optional(call, 2);
    product = scaled(call, product, "alpha");
    return addend ? BINARY(call->graph, add, product, scaled(call, addend, "beta")) : product;
}

const OnnxOperator onnx_layer_operators[] = {
    {"AveragePool", pool, POOL_MEAN},
    {"Conv", conv, 0},
    {"ConvTranspose", conv_transpose, 0},
    {"Gemm", gemm, 0},
    {"MatMul", matmul, 0},
    {"MaxPool", pool, POOL_MAX},
    {0},
};
