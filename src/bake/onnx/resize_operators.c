/* Resize and Upsample. Every mode becomes a table for each axis, so no shader knows of modes.
 *
 * Coordinates are computed in float, as ONNX Runtime does, since a tie can decide the nearest pixel. */
#include "bake/onnx/importer.h"

#include <math.h>

typedef enum { NEAREST, LINEAR, CUBIC, BILINEAR } Interpolation;
typedef enum { HALF_PIXEL, SYMMETRIC, PYTORCH, ALIGN_CORNERS, ASYMMETRIC, TF_NEAREST } Coordinates;
typedef enum { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL } NearestMode;

typedef struct {
    int inputs, outputs;
    float scale;
} Axis;

static float source_position(const Call *call, Axis axis, int output)
{
    Coordinates coordinates =
        call->opset < 11 || call->variant
            ? ASYMMETRIC
            : CALL_CHOICE(call, "coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric",
                          "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn");
    float x = (float)output, inputs = (float)axis.inputs, outputs = (float)axis.outputs;
    float centred = (x + 0.5F) / axis.scale - 0.5F;
    switch (coordinates) {
    case HALF_PIXEL: return centred;
    case SYMMETRIC: return inputs / 2 * (1 - outputs / (axis.scale * inputs)) + centred;
    case PYTORCH: return axis.outputs > 1 ? centred : 0;
    case ALIGN_CORNERS: return axis.outputs > 1 ? x * (inputs - 1) / (outputs - 1) : 0;
    case ASYMMETRIC: return x / axis.scale;
    case TF_NEAREST: return (x + 0.5F) / axis.scale;
    }
    return 0;
}

static int clamp_index(float index, Axis axis)
{
    return (int)fmin(fmax(index, 0), axis.inputs - 1);
}

static float round_position(const Call *call, Axis axis, float position)
{
    if (call->opset < 11 || call->variant)
        return axis.scale < 1 ? ceilf(position) : floorf(position);
    switch ((NearestMode)CALL_CHOICE(call, "nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor",
                                     "ceil")) {
    case PREFER_FLOOR: return ceilf(position - 0.5F);
    case PREFER_CEIL: return roundf(position);
    case FLOOR: return floorf(position);
    case CEIL: return ceilf(position);
    }
    return 0;
}

static Node *take_nearest(Call *call, Node *x, int index, Axis axis)
{
    int *indices = graph_array(call->graph, int, axis.outputs);
    for (int i = 0; i < axis.outputs; i++)
        indices[i] = clamp_index(round_position(call, axis, source_position(call, axis, i)), axis);
    return build_take(call->graph, x, index, indices, axis.outputs, 0);
}

static double kernel_weight(const Call *call, Interpolation mode, double distance)
{
    double d = fabs(distance), a = call_float(call, "cubic_coeff_a", -0.75F);
    if (mode != CUBIC)
        return fmax(1 - d, 0);
    if (d <= 1)
        return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? (((d - 5) * d + 8) * d - 4) * a : 0;
}

static bool is_unchanged(Axis axis)
{
    return axis.inputs == axis.outputs && axis.scale == 1;
}

static Filter make_filter(Call *call, Interpolation mode, Axis axis)
{
    bool antialiases = call_integer(call, "antialias", 0),
         excludes = call_integer(call, "exclude_outside", 0);
    double width = antialiases && axis.scale < 1 ? 1 / axis.scale : 1;
    int radius = graph_size(call->graph, (int64_t)ceil((mode == CUBIC ? 2 : 1) * width));
    int taps = is_unchanged(axis) ? 1 : 2 * radius;
    int *indices = graph_array(call->graph, int, ((int64_t)axis.outputs * taps));
    float *weights = graph_array(call->graph, float, ((int64_t)axis.outputs * taps));
    for (int i = 0; i < axis.outputs; i++) {
        float position = taps == 1 ? (float)i : source_position(call, axis, i), total = 0;
        int behind = (taps - 1) / 2;
        for (int k = i * taps, tap = 0; tap < taps; k++, tap++) {
            float source = floorf(position) + (float)(tap - behind);
            indices[k] = clamp_index(source, axis);
            if (!excludes || (float)indices[k] == source)
                total += weights[k] = (float)kernel_weight(call, mode, (source - position) / width);
        }
        for (int k = i * taps; total != 0 && k < (i + 1) * taps; k++)
            weights[k] /= total;
    }
    return (Filter){taps, indices, weights};
}

/* Interpolates along two axes, which are moved to the end and back. */
static Node *resample_pair(Call *call, Node *x, Interpolation mode, const Axis *axes, int row, int column)
{
    Graph *graph = call->graph;
    int last = x->shape.rank - 1;
    Node *moved = build_move_axis(graph, build_move_axis(graph, x, column, last), row, last - 1);
    Shape shape = moved->shape;
    moved = build_reshape(
        graph, moved, SHAPE(graph, 1, shape_span(shape, 0, last - 1), axes[row].inputs, axes[column].inputs));
    Filter filters[] = {make_filter(call, mode, axes[row]), make_filter(call, mode, axes[column])};
    shape.sizes[last - 1] = axes[row].outputs;
    shape.sizes[last] = axes[column].outputs;
    moved = build_reshape(graph, build_resample(graph, moved, filters, &shape.sizes[last - 1]), shape);
    return build_move_axis(graph, build_move_axis(graph, moved, last - 1, row), last, column);
}

static Node *interpolate(Call *call, Node *x, Interpolation mode, Axis *axes)
{
    if (x->shape.rank < 2)
        graph_lacks(call->graph, "it needs at least 2 axes");
    for (int axis = x->shape.rank - 1; axis >= 0; axis--) {
        if (is_unchanged(axes[axis]))
            continue;
        int row = axis ? axis - 1 : 0;
        x = resample_pair(call, x, mode, axes, row, row + 1);
        for (int done = row; done <= row + 1; done++)
            axes[done] = (Axis){axes[done].outputs, axes[done].outputs, 1};
    }
    return x;
}

static void keep_aspect(Call *call, Axis *axes, uint32_t given)
{
    enum { STRETCH, NOT_LARGER, NOT_SMALLER };
    int policy = CALL_CHOICE(call, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");
    float scale = NAN;
    for (int i = 0; i < GRAPH_MAX_RANK; i++)
        if (given >> i & 1)
            scale = policy == NOT_LARGER ? fminf(scale, axes[i].scale) : fmaxf(scale, axes[i].scale);
    for (int i = 0; policy != STRETCH && i < GRAPH_MAX_RANK; i++)
        if (given >> i & 1)
            axes[i] = (Axis){axes[i].inputs, graph_size(call->graph, llroundf(scale * (float)axes[i].inputs)),
                             scale};
}

static void read_axes(Call *call, Shape shape, Axis *axes)
{
    Graph *graph = call->graph;
    const Node *scales = call_floats(call, "scales", call->opset < 11 || call->variant ? 1 : 2);
    Integers sizes = call_integers(call, "sizes", 3), chosen = call_integers(call, "axes", SIZE_MAX);
    int count = chosen.count ? chosen.count : shape.rank;
    if ((sizes.count ? sizes.count
         : scales    ? shape_count(scales->shape)
                     : -1) != count ||
        !shape_count(shape))
        graph_refuse(graph, "it needs a scale or a size for each of %d axes", count);
    for (int i = 0; i < shape.rank; i++)
        axes[i] = (Axis){shape.sizes[i], shape.sizes[i], 1};
    uint32_t given = 0;
    for (int i = 0; i < count; i++) {
        int index = chosen.count ? call_axis(call, chosen.items[i], shape.rank) : i;
        Axis *axis = &axes[index];
        double outputs =
            sizes.count ? (double)sizes.items[i] : (float)axis->inputs * scales->constant.floats[i];
        if (sizes.count && call->original && call->original->input.sizes[index])
            outputs = round(outputs * axis->inputs / call->original->input.sizes[index]);
        if (!(outputs >= 1))
            graph_lacks(graph, "it leaves nothing of axis %d", index);
        axis->outputs = graph_size(graph, (int64_t)fmin(outputs, 0x1p40));
        axis->scale = sizes.count ? (float)axis->outputs / (float)axis->inputs : scales->constant.floats[i];
        given |= 1U << index;
    }
    if (sizes.count)
        keep_aspect(call, axes, given);
}

static Node *resize(Call *call)
{
    Node *x = call_input(call, 0);
    Interpolation mode = CALL_CHOICE(call, "mode", "nearest", "linear", "cubic", "bilinear");
    Axis axes[GRAPH_MAX_RANK] = {0};
    read_axes(call, x->shape, axes);
    int64_t sizes[GRAPH_MAX_RANK];
    for (int i = 0; i < x->shape.rank; i++)
        sizes[i] = axes[i].outputs;
    Shape shape = graph_shape(call->graph, sizes, (size_t)x->shape.rank);
    if (shape_equal(shape, x->shape))
        return x;
    if (mode != NEAREST)
        return interpolate(call, x, mode, axes);
    for (int i = 0; i < shape.rank; i++)
        if (!is_unchanged(axes[i]))
            x = take_nearest(call, x, i, axes[i]);
    return x;
}

const OnnxOperator onnx_resize_operators[] = {{"Resize", resize, false}, {"Upsample", resize, true}, {0}};
