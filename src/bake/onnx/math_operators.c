/* ONNX's element-wise operators, reductions and normalisations, spelled in a few primitive ones. */
#include "bake/onnx/importer.h"

#include <float.h>
#include <math.h>

/* Element-wise. */

static Node *primitive(Call *call)
{
    Node *arguments[3] = {0};
    for (uint32_t i = 0; i < operator_arity(call->variant); i++)
        arguments[i] = call_input(call, i);
    return build_map(call->graph, call->variant, arguments[0], arguments[1], arguments[2]);
}

/* A narrow integer wraps, as the difference of two pictures of bytes does. */
static Node *wrapping(Call *call)
{
    Node *result = primitive(call);
    const DataType *type = call->input_facts[0].type;
    if (!type || type->element != ELEMENT_INTEGER || type->bits > 16 || result->type != ELEMENT_INTEGER)
        return result;
    return onnx_convert(call->graph, result, onnx_data_type(call->graph, DATA_INT64), type);
}

static Node *variadic(Call *call)
{
    Node *result = call_input(call, 0);
    for (size_t i = 1; i < call->proto->n_input; i++)
        result = build_map(call->graph, call->variant, result, call_input(call, i), NULL);
    return result;
}

static Node *mean(Call *call)
{
    return WITH_NUMBER(call->graph, div, variadic(call), (double)call->proto->n_input);
}

/* A GPU's division may fall just short of a whole quotient, so the dividend is moved half a unit outward. */
static Node *whole_quotient(Graph *graph, Node *a, Node *b)
{
    if (a->kind == NODE_CONSTANT && b->kind == NODE_CONSTANT)
        return BINARY(graph, div, a, b);
    Node *real = build_retype(graph, a, ELEMENT_FLOAT);
    Node *nudged = BINARY(graph, add, real, WITH_NUMBER(graph, mul, UNARY(graph, sign, real), 0.5));
    return build_retype(graph, UNARY(graph, trunc, BINARY(graph, div, nudged, b)), a->type);
}

static Node *divide(Call *call)
{
    Node *a = call_input(call, 0), *b = call_input(call, 1);
    return a->type == ELEMENT_FLOAT ? BINARY(call->graph, div, a, b) : whole_quotient(call->graph, a, b);
}

static Node *modulo(Call *call)
{
    Graph *graph = call->graph;
    Node *a = call_input(call, 0), *b = call_input(call, 1);
    Node *rest = BINARY(graph, sub, a, BINARY(graph, mul, UNARY(graph, trunc, divide(call)), b));
    if (call_integer(call, "fmod", 0))
        return rest;
    Node *disagrees = WITH_NUMBER(graph, less, BINARY(graph, mul, rest, b), 0);
    return BINARY(graph, add, rest, BINARY(graph, mul, b, disagrees));
}

/* A GPU's power is a little off, so one that is nearly whole is taken to be. */
static Node *whole_power(Graph *graph, Node *base, Node *exponent)
{
    Node *real = BINARY(graph, pow, base, exponent), *nearest = UNARY(graph, round, real);
    Node *is_near = BINARY(graph, less, UNARY(graph, abs, BINARY(graph, sub, real, nearest)),
                           WITH_NUMBER(graph, mul, UNARY(graph, abs, real), 1e-5));
    return SELECT(graph, is_near, nearest, UNARY(graph, trunc, real));
}

static Node *power(Call *call)
{
    Node *base = call_input(call, 0), *exponent = call_input(call, 1);
    double only = constant_is_uniform(exponent) && shape_count(exponent->shape) == 1 &&
                          exponent->shape.rank <= base->shape.rank
                      ? node_value(exponent, 0)
                      : 0;
    if (only == 2)
        return BINARY(call->graph, mul, base, base);
    if (base->type == ELEMENT_INTEGER && (base->kind != NODE_CONSTANT || exponent->kind != NODE_CONSTANT))
        return whole_power(call->graph, base, exponent);
    return only == 0.5 ? UNARY(call->graph, sqrt, base) : BINARY(call->graph, pow, base, exponent);
}

enum { SWAPPED = 1, NEGATED = 2 };

static Node *compare(Call *call)
{
    size_t swapped = call->variant & SWAPPED;
    Node *less = BINARY(call->graph, less, call_input(call, swapped), call_input(call, !swapped));
    return call->variant & NEGATED ? UNARY(call->graph, not, less) : less;
}

static Node *exclusive_or(Call *call)
{
    return UNARY(call->graph, not, BINARY(call->graph, equal, call_input(call, 0), call_input(call, 1)));
}

/* The largest float counts too, since that is how shaders spell an infinite constant. */
static Node *is_infinite(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_input(call, 0), *size = build_number(graph, 0);
    size = call_integer(call, "detect_positive", 1) ? BINARY(graph, max, size, x) : size;
    size = call_integer(call, "detect_negative", 1) ? BINARY(graph, max, size, UNARY(graph, neg, x)) : size;
    Node *is_finite = WITH_NUMBER(graph, less, size, FLT_MAX);
    return UNARY(graph, not, BINARY(graph, max, is_finite, UNARY(graph, is_nan, x)));
}

static Node *convert(Call *call, const DataType *type)
{
    Node *x = call_input(call, 0);
    call->output_facts[0].type = type;
    return onnx_convert(call->graph, x, call->input_facts[0].type, type);
}

static Node *cast(Call *call)
{
    return convert(call, onnx_data_type(call->graph, call_integer(call, "to", 0)));
}

static Node *cast_like(Call *call)
{
    call_input(call, 1);
    return convert(call, call->input_facts[1].type);
}

static Node *reciprocal(Call *call)
{
    return BINARY(call->graph, div, build_number(call->graph, 1), call_input(call, 0));
}

/* Trigonometry. The inverses go through atan and log1p, since GPUs' own are coarse. */

static Node *tangent(Call *call)
{
    Node *x = call_input(call, 0);
    return BINARY(call->graph, div, UNARY(call->graph, sin, x), UNARY(call->graph, cos, x));
}

static Node *one_plus(Graph *graph, Node *x)
{
    return WITH_NUMBER(graph, add, x, 1);
}

static Node *one_minus(Graph *graph, Node *x)
{
    return BINARY(graph, sub, build_number(graph, 1), x);
}

static Node *twice_the_angle(Graph *graph, Node *rise, Node *run)
{
    return WITH_NUMBER(graph, mul, UNARY(graph, atan, BINARY(graph, div, rise, run)), 2);
}

static Node *arcsine(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_input(call, 0),
         *cosine = UNARY(graph, sqrt, BINARY(graph, mul, one_minus(graph, x), one_plus(graph, x)));
    return twice_the_angle(graph, x, one_plus(graph, cosine));
}

static Node *arccosine(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_input(call, 0);
    return twice_the_angle(graph, UNARY(graph, sqrt, one_minus(graph, x)),
                           WITH_NUMBER(graph, max, UNARY(graph, sqrt, one_plus(graph, x)), 1e-12));
}

static Node *hyperbolic_cosine(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_input(call, 0);
    Node *sum = BINARY(graph, add, UNARY(graph, exp, x), UNARY(graph, exp, UNARY(graph, neg, x)));
    return WITH_NUMBER(graph, mul, sum, 0.5);
}

/* A difference of exponentials would cancel near zero. */
static Node *hyperbolic_sine(Call *call)
{
    return BINARY(call->graph, mul, hyperbolic_cosine(call), UNARY(call->graph, tanh, call_input(call, 0)));
}

/* log(1 + x + x * x / (1 + sqrt(1 + x * x))), with a square that cannot overflow. */
static Node *inverse_hyperbolic_sine(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_input(call, 0), *size = UNARY(graph, abs, x),
         *limited = WITH_NUMBER(graph, min, size, 1e10);
    Node *root = UNARY(graph, sqrt, one_plus(graph, BINARY(graph, mul, limited, limited)));
    Node *factor = one_plus(graph, BINARY(graph, div, limited, one_plus(graph, root)));
    return BINARY(graph, mul, UNARY(graph, sign, x), UNARY(graph, log1p, BINARY(graph, mul, size, factor)));
}

static Node *inverse_hyperbolic_cosine(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_input(call, 0), *excess = WITH_NUMBER(graph, sub, x, 1);
    Node *root = BINARY(graph, mul, UNARY(graph, sqrt, excess), UNARY(graph, sqrt, one_plus(graph, x)));
    return UNARY(graph, log1p, BINARY(graph, add, excess, root));
}

static Node *inverse_hyperbolic_tangent(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_input(call, 0);
    return WITH_NUMBER(graph, mul,
                       BINARY(graph, sub, UNARY(graph, log1p, x), UNARY(graph, log1p, UNARY(graph, neg, x))),
                       0.5);
}

/* Activations. */

static Node *scale_and_shift(Graph *graph, Node *x, double scale, double shift)
{
    return WITH_NUMBER(graph, add, WITH_NUMBER(graph, mul, x, scale), shift);
}

static Node *relu(Call *call)
{
    return WITH_NUMBER(call->graph, max, call_input(call, 0), 0);
}

static Node *leaky_relu(Call *call)
{
    return WITH_NUMBER(call->graph, leak, call_input(call, 0), call_float(call, "alpha", 0.01F));
}

static Node *thresholded_relu(Call *call)
{
    Node *x = call_input(call, 0), *threshold = build_number(call->graph, call_float(call, "alpha", 1));
    return BINARY(call->graph, mul, x, BINARY(call->graph, less, threshold, x));
}

static Node *clip(Call *call)
{
    Node *x = call_input(call, 0);
    Node *low = call_attribute(call, "min") ? call_floats(call, "min", 1) : call_optional(call, 1);
    Node *high = call_attribute(call, "max") ? call_floats(call, "max", 2) : call_optional(call, 2);
    x = low ? BINARY(call->graph, max, x, low) : x;
    return high ? BINARY(call->graph, min, x, high) : x;
}

static Node *hard_sigmoid(Call *call)
{
    Node *line = scale_and_shift(call->graph, call_input(call, 0), call_float(call, "alpha", 0.2F),
                                 call_float(call, "beta", 0.5F));
    return onnx_clamp(call->graph, line, 0, 1);
}

static Node *hard_swish(Call *call)
{
    Node *x = call_input(call, 0);
    return BINARY(call->graph, mul, x,
                  onnx_clamp(call->graph, scale_and_shift(call->graph, x, 1.0 / 6, 0.5), 0, 1));
}

static Node *exponential_linear(Graph *graph, Node *x, double alpha, double width)
{
    Node *curve = UNARY(graph, exp, WITH_NUMBER(graph, div, WITH_NUMBER(graph, min, x, 0), width));
    return BINARY(graph, add, WITH_NUMBER(graph, max, x, 0), scale_and_shift(graph, curve, alpha, -alpha));
}

static Node *elu(Call *call)
{
    return exponential_linear(call->graph, call_input(call, 0), call_float(call, "alpha", 1), 1);
}

static Node *celu(Call *call)
{
    float alpha = call_float(call, "alpha", 1);
    return exponential_linear(call->graph, call_input(call, 0), alpha, alpha);
}

static Node *selu(Call *call)
{
    Node *curve =
        exponential_linear(call->graph, call_input(call, 0), call_float(call, "alpha", 1.67326319F), 1);
    return WITH_NUMBER(call->graph, mul, curve, call_float(call, "gamma", 1.05070102F));
}

static Node *softsign(Call *call)
{
    Node *x = call_input(call, 0);
    return BINARY(call->graph, div, x, WITH_NUMBER(call->graph, add, UNARY(call->graph, abs, x), 1));
}

static Node *mish(Call *call)
{
    Node *x = call_input(call, 0);
    return BINARY(call->graph, mul, x, UNARY(call->graph, tanh, UNARY(call->graph, softplus, x)));
}

static Node *swish(Call *call)
{
    Node *x = call_input(call, 0), *scaled = WITH_NUMBER(call->graph, mul, x, call_float(call, "alpha", 1));
    return BINARY(call->graph, mul, x, UNARY(call->graph, sigmoid, scaled));
}

static Node *gelu(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_input(call, 0), *curve;
    if (CALL_CHOICE(call, "approximate", "none", "tanh")) {
        double scale = sqrt(M_2_PI);
        Node *factor = scale_and_shift(graph, BINARY(graph, mul, x, x), 0.044715 * scale, scale);
        curve = UNARY(graph, tanh, BINARY(graph, mul, x, factor));
    } else {
        curve = UNARY(graph, erf, WITH_NUMBER(graph, mul, x, M_SQRT1_2));
    }
    return BINARY(graph, mul, x, scale_and_shift(graph, curve, 0.5, 0.5));
}

/* Reductions. */

static uint32_t axes_from(int first, int rank)
{
    return ((1U << rank) - 1) >> first << first;
}

static Node *drop_reduced_axes(Call *call, Node *reduced, uint32_t axes)
{
    Shape shape = {0};
    for (int axis = 0; axis < reduced->shape.rank; axis++)
        if (!(axes >> axis & 1))
            shape.sizes[shape.rank++] = reduced->shape.sizes[axis];
    return call_integer(call, "keepdims", 1) ? reduced : build_reshape(call->graph, reduced, shape);
}

/* Each reader is given its own, since working them out twice costs less than storing them. */
static Node *exponentials(Graph *graph, Node *x, Node *peak)
{
    return UNARY(graph, exp, BINARY(graph, sub, x, peak));
}

enum { MIN = REDUCE_EXPONENTIALS + 1, L1, L2, SUM_SQUARE, LOG_SUM, LOG_SUM_EXP };

static Node *reduce_as(Graph *graph, Node *x, int variant, uint32_t axes)
{
    switch (variant) {
    case MIN: return UNARY(graph, neg, build_reduce(graph, UNARY(graph, neg, x), REDUCE_MAX, axes));
    case L1: return build_reduce(graph, UNARY(graph, abs, x), REDUCE_SUM, axes);
    case L2: return UNARY(graph, sqrt, reduce_as(graph, x, SUM_SQUARE, axes));
    case SUM_SQUARE: return build_reduce(graph, BINARY(graph, mul, x, x), REDUCE_SUM, axes);
    case LOG_SUM: return UNARY(graph, log, build_reduce(graph, x, REDUCE_SUM, axes));
    case LOG_SUM_EXP: {
        Node *peak = build_reduce(graph, x, REDUCE_MAX, axes);
        return BINARY(graph, add, reduce_as(graph, exponentials(graph, x, peak), LOG_SUM, axes), peak);
    }
    default: return build_reduce(graph, x, variant, axes);
    }
}

static Node *reduce(Call *call)
{
    Node *x = call_input(call, 0);
    uint32_t axes = call_axis_set(call, call_integers(call, "axes", 1), x->shape.rank);
    if (!axes && !call_integer(call, "noop_with_empty_axes", 0))
        axes = axes_from(0, x->shape.rank);
    return drop_reduced_axes(call, reduce_as(call->graph, x, call->variant, axes), axes);
}

static Node *global_pool(Call *call)
{
    Node *x = call_input(call, 0);
    return build_reduce(call->graph, x, call->variant, axes_from(2, x->shape.rank));
}

static Node *find_extreme(Call *call)
{
    Node *x = call_input(call, 0);
    uint32_t axes = 1U << call_axis(call, call_integer(call, "axis", 0), x->shape.rank);
    AxisReduction kind = call_integer(call, "select_last_index", 0) ? REDUCE_LAST_MAX : REDUCE_FIRST_MAX;
    x = call->variant == MIN ? UNARY(call->graph, neg, x) : x;
    return call_give(call, 0, drop_reduced_axes(call, build_reduce(call->graph, x, kind, axes), axes),
                     DATA_INT64);
}

Node *onnx_softmax(Graph *graph, Node *x, uint32_t axes)
{
    Node *peak = build_reduce(graph, x, REDUCE_MAX, axes);
    Node *total = build_reduce(graph, exponentials(graph, x, peak), REDUCE_SUM, axes);
    return BINARY(graph, div, exponentials(graph, x, peak), total);
}

static Node *softmax(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_input(call, 0);
    int axis = call_axis(call, call_integer(call, "axis", call->opset < 13 ? 1 : -1), x->shape.rank);
    uint32_t axes = call->opset < 13 ? axes_from(axis, x->shape.rank) : 1U << axis;
    if (call->variant != LOG_SUM) {
        call->output_facts[0].scores = x;
        call->output_facts[0].score_axes = axes;
        return onnx_softmax(graph, x, axes);
    }
    Node *peak = build_reduce(graph, x, REDUCE_MAX, axes);
    return BINARY(graph, sub, BINARY(graph, sub, x, peak),
                  reduce_as(graph, exponentials(graph, x, peak), LOG_SUM, axes));
}

/* Normalisations. */

static Node *deviation(Call *call, Node *variance)
{
    return UNARY(call->graph, sqrt,
                 WITH_NUMBER(call->graph, add, variance, call_float(call, "epsilon", 1e-5F)));
}

static Node *standardize(Call *call, Node *x, uint32_t axes)
{
    Graph *graph = call->graph;
    Node *centre = build_reduce(graph, x, REDUCE_MEAN, axes), *offset = BINARY(graph, sub, x, centre);
    Node *variance = build_reduce(graph, BINARY(graph, mul, offset, offset), REDUCE_MEAN, axes);
    return BINARY(graph, div, BINARY(graph, sub, x, centre), deviation(call, variance));
}

static Node *scale_channels(Call *call, Node *x, Node *scales, Node *shifts)
{
    Node *scaled = BINARY(call->graph, mul, x, call_along_axis(call, scales, x->shape.rank, 1));
    return BINARY(call->graph, add, scaled, call_along_axis(call, shifts, x->shape.rank, 1));
}

static Node *batch_norm(Call *call)
{
    Graph *graph = call->graph;
    if (call_integer(call, "training_mode", 0))
        graph_lacks(graph, "it is in training mode; export the model for inference");
    Node *scales = BINARY(graph, div, call_input(call, 1), deviation(call, call_input(call, 4)));
    Node *shifts = BINARY(graph, sub, call_input(call, 2), BINARY(graph, mul, call_input(call, 3), scales));
    return scale_channels(call, call_input(call, 0), scales, shifts);
}

static Node *instance_norm(Call *call)
{
    Node *x = call_input(call, 0);
    return scale_channels(call, standardize(call, x, axes_from(2, x->shape.rank)), call_input(call, 1),
                          call_input(call, 2));
}

static Node *group_norm(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_input(call, 0), *scales = call_input(call, 1), *shifts = call_input(call, 2);
    int64_t groups = call_integer(call, "num_groups", 0);
    if (x->shape.rank < 2 || groups < 1)
        graph_refuse(graph, "it needs channels, and a number of groups");
    Shape shape = SHAPE(graph, x->shape.sizes[0], groups, x->shape.sizes[1] / groups,
                        shape_span(x->shape, 2, x->shape.rank));
    Node *grouped = standardize(call, build_reshape(graph, x, shape), axes_from(2, shape.rank));
    if (shape_count(scales->shape) == groups) /* as before opset 21 */
        return build_reshape(graph, scale_channels(call, grouped, scales, shifts), x->shape);
    return scale_channels(call, build_reshape(graph, grouped, x->shape), scales, shifts);
}

static Node *layer_norm(Call *call)
{
    Node *x = call_input(call, 0), *shifts = call_optional(call, 2);
    int axis = call_axis(call, call_integer(call, "axis", -1), x->shape.rank);
    Node *standard = standardize(call, x, axes_from(axis, x->shape.rank));
    Node *scaled = BINARY(call->graph, mul, standard, call_input(call, 1));
    return shifts ? BINARY(call->graph, add, scaled, shifts) : scaled;
}

static Node *rms_norm(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_input(call, 0);
    int axis = call_axis(call, call_integer(call, "axis", -1), x->shape.rank);
    Node *power = build_reduce(graph, BINARY(graph, mul, x, x), REDUCE_MEAN, axes_from(axis, x->shape.rank));
    return BINARY(graph, mul, BINARY(graph, div, x, deviation(call, power)), call_input(call, 1));
}

static Node *lp_norm(Call *call)
{
    Node *x = call_input(call, 0);
    uint32_t axes = 1U << call_axis(call, call_integer(call, "axis", -1), x->shape.rank);
    Node *norm = reduce_as(call->graph, x, call_integer(call, "p", 2) == 1 ? L1 : L2, axes);
    return BINARY(call->graph, div, x, WITH_NUMBER(call->graph, max, norm, 1e-30));
}

static Node *local_response_norm(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_input(call, 0), *total = build_number(graph, 0);
    int size = graph_size(graph, call_integer(call, "size", 1)), axis = call_axis(call, 1, x->shape.rank);
    for (int shift = -(size - 1) / 2; shift <= size / 2; shift++) {
        Node *neighbour = build_pad(graph, x, axis, -shift, shift, PAD_FILL, 0);
        total = BINARY(graph, add, total, BINARY(graph, mul, neighbour, neighbour));
    }
    Node *base = scale_and_shift(graph, total, call_float(call, "alpha", 1e-4F) / fmax(size, 1),
                                 call_float(call, "bias", 1));
    return BINARY(graph, mul, x, WITH_NUMBER(graph, pow, base, -call_float(call, "beta", 0.75F)));
}

const OnnxOperator onnx_math_operators[] = {
    {"Abs", wrapping, OPERATOR_abs},
    {"Acos", arccosine, 0},
    {"Acosh", inverse_hyperbolic_cosine, 0},
    {"Add", wrapping, OPERATOR_add},
    {"And", primitive, OPERATOR_mul},
    {"ArgMax", find_extreme, 0},
    {"ArgMin", find_extreme, MIN},
    {"Asin", arcsine, 0},
    {"Asinh", inverse_hyperbolic_sine, 0},
    {"Atan", primitive, OPERATOR_atan},
    {"Atanh", inverse_hyperbolic_tangent, 0},
    {"BatchNormalization", batch_norm, 0},
    {"Cast", cast, 0},
    {"CastLike", cast_like, 0},
    {"Ceil", primitive, OPERATOR_ceil},
    {"Celu", celu, 0},
    {"Clip", clip, 0},
    {"Cos", primitive, OPERATOR_cos},
    {"Cosh", hyperbolic_cosine, 0},
    {"Div", divide, 0},
    {"Elu", elu, 0},
    {"Equal", primitive, OPERATOR_equal},
    {"Erf", primitive, OPERATOR_erf},
    {"Exp", primitive, OPERATOR_exp},
    {"Floor", primitive, OPERATOR_floor},
    {"Gelu", gelu, 0},
    {"GlobalAveragePool", global_pool, REDUCE_MEAN},
    {"GlobalMaxPool", global_pool, REDUCE_MAX},
    {"Greater", compare, SWAPPED},
    {"GreaterOrEqual", compare, NEGATED},
    {"GroupNormalization", group_norm, 0},
    {"HardSigmoid", hard_sigmoid, 0},
    {"HardSwish", hard_swish, 0},
    {"InstanceNormalization", instance_norm, 0},
    {"IsInf", is_infinite, 0},
    {"LRN", local_response_norm, 0},
    {"LayerNormalization", layer_norm, 0},
    {"LeakyRelu", leaky_relu, 0},
    {"Less", compare, 0},
    {"LessOrEqual", compare, SWAPPED | NEGATED},
    {"Log", primitive, OPERATOR_log},
    {"LogSoftmax", softmax, LOG_SUM},
    {"LpNormalization", lp_norm, 0},
    {"Max", variadic, OPERATOR_max},
    {"Mean", mean, OPERATOR_add},
    {"Min", variadic, OPERATOR_min},
    {"Mish", mish, 0},
    {"Mod", modulo, 0},
    {"Mul", wrapping, OPERATOR_mul},
    {"Neg", wrapping, OPERATOR_neg},
    {"Not", primitive, OPERATOR_not},
    {"Or", primitive, OPERATOR_max},
    {"PRelu", primitive, OPERATOR_leak},
    {"Pow", power, 0},
    {"RMSNormalization", rms_norm, 0},
    {"Reciprocal", reciprocal, 0},
    {"ReduceL1", reduce, L1},
    {"ReduceL2", reduce, L2},
    {"ReduceLogSum", reduce, LOG_SUM},
    {"ReduceLogSumExp", reduce, LOG_SUM_EXP},
    {"ReduceMax", reduce, REDUCE_MAX},
    {"ReduceMean", reduce, REDUCE_MEAN},
    {"ReduceMin", reduce, MIN},
    {"ReduceProd", reduce, REDUCE_PRODUCT},
    {"ReduceSum", reduce, REDUCE_SUM},
    {"ReduceSumSquare", reduce, SUM_SQUARE},
    {"Relu", relu, 0},
    {"Round", primitive, OPERATOR_round},
    {"Selu", selu, 0},
    {"Sigmoid", primitive, OPERATOR_sigmoid},
    {"Sign", primitive, OPERATOR_sign},
    {"Sin", primitive, OPERATOR_sin},
    {"Sinh", hyperbolic_sine, 0},
    {"Softmax", softmax, 0},
    {"Softplus", primitive, OPERATOR_softplus},
    {"Softsign", softsign, 0},
    {"Sqrt", primitive, OPERATOR_sqrt},
    {"Sub", wrapping, OPERATOR_sub},
    {"Sum", variadic, OPERATOR_add},
    {"Swish", swish, 0},
    {"Tan", tangent, 0},
    {"Tanh", primitive, OPERATOR_tanh},
    {"ThresholdedRelu", thresholded_relu, 0},
    {"Where", primitive, OPERATOR_select},
    {"Xor", exclusive_or, 0},
    {0},
};
