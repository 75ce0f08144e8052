/* Quantised models, in the QDQ, QOperator and dynamic forms.
 *
 * A quantised value is a whole number of steps from a zero point. Shaders hold it in a float, and round and
 * saturate wherever the model does, so that they give the quantised model's results. The arithmetic between
 * is the float operator's. */
#include "bake/onnx/importer.h"

/* Scales and zero points. */

static Node *spread_blocks(const Call *call, Node *values, Shape shape, int axis, int64_t block)
{
    Graph *graph = call->graph;
    Shape expected = shape;
    expected.sizes[axis] = (int)((shape.sizes[axis] + block - 1) / block);
    if (!shape_equal(values->shape, expected))
        graph_refuse(graph, "blocks of %lld need scales and zero points of %s, not %s", (long long)block,
                     shape_text(graph->arena, expected), shape_text(graph->arena, values->shape));
    int *indices = graph_array(graph, int, shape.sizes[axis]);
    for (int i = 0; i < shape.sizes[axis]; i++)
        indices[i] = (int)(i / block);
    return build_take(graph, values, axis, indices, shape.sizes[axis], 0);
}

/* An input that has one value, or one for each place or block along an axis, made to broadcast to `shape`. */
static Node *parameter(const Call *call, size_t index, Shape shape, int64_t axis)
{
    Graph *graph = call->graph;
    Node *values = build_retype(graph, call_input(call, index), ELEMENT_FLOAT);
    int64_t block = call_integer(call, "block_size", 0);
    if (shape_count(values->shape) == 1)
        return build_reshape(graph, values, (Shape){0});
    if (block > 0)
        return spread_blocks(call, values, shape, call_axis(call, axis, shape.rank), block);
    values = call_along_axis(call, values, shape.rank, axis);
    call_check_fit(call, values->shape, shape, "scales or zero points");
    return values;
}

static Node *zero_point(const Call *call, size_t index, Shape shape, int64_t axis)
{
    return call_optional(call, index) ? parameter(call, index, shape, axis) : build_number(call->graph, 0);
}

/* Either may be left out. */
static bool is_same_zero_point(const Node *a, const Node *b)
{
    if (!a || !b)
        return (!a || constant_is(a, 0)) && (!b || constant_is(b, 0));
    if (constant_is_uniform(a) && constant_is_uniform(b))
        return node_value(a, 0) == node_value(b, 0);
    return a == b && shape_count(a->shape) == 1;
}

/* From quantised tensors. */

/* An input, less the zero point that another input gives. */
static Node *steps(const Call *call, size_t index, size_t zero_index, int64_t axis)
{
    Node *x = call_input(call, index), *zero = zero_point(call, zero_index, x->shape, axis);
    const TensorFacts *facts = &call->input_facts[index];
    if (facts->steps && is_same_zero_point(facts->zero, call_optional(call, zero_index)))
        return facts->steps;
    x = build_retype(call->graph, x, ELEMENT_FLOAT);
    return constant_is(zero, 0) ? x : BINARY(call->graph, sub, x, zero);
}

/* Of an input that is followed by its scale and its zero point. */
static Node *real_values(const Call *call, size_t index, int64_t axis)
{
    Node *x = steps(call, index, index + 2, axis);
    return BINARY(call->graph, mul, x, parameter(call, index + 1, x->shape, axis));
}

static Node *dequantize(Call *call)
{
    Node *y = real_values(call, 0, call_integer(call, "axis", 1));
    call->output_facts[0].type = call->input_facts[1].type;
    return y;
}

/* To quantised tensors. */

static Node *give_steps(Call *call, Node *whole, Node *zero, const DataType *type)
{
    Node *sum = BINARY(call->graph, add, whole, zero);
    call->output_facts[0].type = type;
    call->output_facts[0].steps = whole;
    return build_retype(call->graph, type->bits > BITS_IN_HALVES ? graph_keep_precise(call->graph, sum) : sum,
                        ELEMENT_INTEGER);
}

/* `x` is in steps. The result has the type of its zero point, or `type` if that is left out. */
static Node *round_steps(Call *call, Node *x, size_t zero_index, int64_t axis, const DataType *type)
{
    Graph *graph = call->graph;
    Node *zero = zero_point(call, zero_index, x->shape, axis);
    type = call_optional(call, zero_index) ? call->input_facts[zero_index].type : type;
    if (type->element == ELEMENT_BOOL || type->bits > 16 + 16 * (type->element == ELEMENT_INTEGER))
        graph_refuse(graph, "its zero point is not of a quantised type");
    call->output_facts[0] = (TensorFacts){type, .zero = call_optional(call, zero_index)};
    if (type->element == ELEMENT_FLOAT)
        return onnx_round_to(graph, BINARY(graph, add, x, zero), type);
    Node *low = BINARY(graph, sub, build_number(graph, data_type_lowest(type)), zero);
    Node *high = BINARY(graph, sub, build_number(graph, data_type_highest(type)), zero);
    return give_steps(call, BINARY(graph, min, BINARY(graph, max, UNARY(graph, round, x), low), high), zero,
                      type);
}

/* By the input that is its scale, and the next. */
static Node *quantize_by(Call *call, Node *x, size_t scale_index, int64_t axis, const DataType *type)
{
    x = BINARY(call->graph, div, x, parameter(call, scale_index, x->shape, axis));
    return round_steps(call, x, scale_index + 1, axis, type);
}

static Node *quantize(Call *call)
{
    int64_t type = call_integer(call, "output_dtype", 0);
    return quantize_by(call, build_retype(call->graph, call_input(call, 0), ELEMENT_FLOAT), 1,
                       call_integer(call, "axis", 1), onnx_data_type(call->graph, type ? type : DATA_UINT8));
}

/* The dynamic form, whose scale and zero point fit the range of the values to 0 to 255. Each reader works
 * them out for itself from the range's `extents` above and below zero, which saves a step. */

static Node *extent(Graph *graph, Node *extents, int side)
{
    return build_slice(graph, extents, 0, side, 1, 1);
}

static Node *fitted_scale(Graph *graph, Node *extents)
{
    Node *range = BINARY(graph, add, extent(graph, extents, 0), extent(graph, extents, 1));
    Node *scale = SELECT(graph, range, WITH_NUMBER(graph, div, range, UINT8_MAX), build_number(graph, 1));
    return build_reshape(graph, scale, (Shape){0});
}

static Node *fitted_zero(Graph *graph, Node *extents)
{
    Node *zero =
        UNARY(graph, round, BINARY(graph, div, extent(graph, extents, 1), fitted_scale(graph, extents)));
    return build_reshape(graph, zero, (Shape){0});
}

/* Halves would move many values across a rounding, and the next layer would spread that. */
static Node *find_extents(Graph *graph, Node *x)
{
    if (x->type != ELEMENT_FLOAT || !shape_count(x->shape))
        graph_refuse(graph, "it needs floats to quantise");
    Node *signs = build_constant(graph, SHAPE(graph, 2, 1), ELEMENT_FLOAT);
    constant_set(signs, 0, 1);
    constant_set(signs, 1, -1);
    Node *both = BINARY(graph, mul, build_reshape(graph, x, SHAPE(graph, 1, shape_count(x->shape))), signs);
    Node *peaks = build_reduce(graph, graph_keep_precise(graph, both), REDUCE_MAX, 1U << 1);
    return graph_keep_precise(graph, WITH_NUMBER(graph, max, peaks, 0));
}

static Node *fitted_steps(Graph *graph, Node *x, Node *extents)
{
    Node *high = BINARY(graph, sub, build_number(graph, UINT8_MAX), fitted_zero(graph, extents));
    return BINARY(graph, min, UNARY(graph, round, BINARY(graph, div, x, fitted_scale(graph, extents))), high);
}

/* Among millions of values, a last bit takes some across a rounding, and within a few layers that has spread
 * to most. From there on no two runtimes round alike, so rounding would cost steps and only add noise of its
 * own. ONNX Runtime's quantiser always scales the sums back, so in its models a scale of 1 may stand for any.
 */
static bool is_worth_rounding(const Call *call, const Node *x)
{
    enum { FIRST_TENSORS = 12, FIRST_VALUES = 1 << 21 };
    Rounded *rounded = call->rounded;
    if (!rounded || x->type != ELEMENT_FLOAT)
        return true;
    rounded->values += shape_count(x->shape);
    return ++rounded->tensors <= FIRST_TENSORS || rounded->values <= FIRST_VALUES;
}

static Node *dynamic_quantize(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_input(call, 0);
    if (!is_worth_rounding(call, x)) {
        call_give(call, 1, build_number(graph, 1), DATA_FLOAT);
        call_give(call, 2, build_number(graph, 0), DATA_FLOAT);
        return x;
    }
    Node *extents = find_extents(graph, x);
    call_give(call, 1, fitted_scale(graph, extents), DATA_FLOAT);
    call->output_facts[0].zero =
        call_give(call, 2, build_retype(graph, fitted_zero(graph, extents), ELEMENT_INTEGER), DATA_UINT8);
    return give_steps(call, fitted_steps(graph, x, extents), fitted_zero(graph, extents),
                      onnx_data_type(graph, DATA_UINT8));
}

/* Convolutions and products. Their sums are too large for halves until they have been scaled. */

static Node *give_sums(Call *call, Node *sums)
{
    if (call->inputs[0]->type == ELEMENT_FLOAT) /* it was not worth rounding */
        return sums;
    return call_give(call, 0,
                     build_retype(call->graph, graph_keep_precise(call->graph, sums), ELEMENT_INTEGER),
                     DATA_INT32);
}

static Node *conv_integer(Call *call)
{
    return give_sums(call, CALL_AS(call, "Conv", steps(call, 0, 2, 1), steps(call, 1, 3, 0)));
}

static Node *matmul_integer(Call *call)
{
    return give_sums(call, build_matmul(call->graph, steps(call, 0, 2, -2), steps(call, 1, 3, -1)));
}

static Node *optional_floats(const Call *call, size_t index)
{
    return call_optional(call, index) ? build_retype(call->graph, call->inputs[index], ELEMENT_FLOAT) : NULL;
}

/* The scale of a product's sums, from the inputs that are the scales of its rows and of its columns. */
static Node *product_scale(const Call *call, const Node *sums, size_t rows, size_t columns)
{
    return BINARY(call->graph, mul, parameter(call, rows, sums->shape, -2),
                  parameter(call, columns, sums->shape, -1));
}

static Node *requantize(Call *call, Node *sums, Node *scale, size_t scale_index)
{
    Node *factor = BINARY(call->graph, div, scale, parameter(call, scale_index, sums->shape, -2));
    return round_steps(call, BINARY(call->graph, mul, sums, factor), scale_index + 1, -2,
                       call->input_facts[0].type);
}

static Node *linear_conv(Call *call)
{
    Node *sums = CALL_AS(call, "Conv", steps(call, 0, 2, 1), steps(call, 3, 5, 0), optional_floats(call, 8));
    Node *scale =
        BINARY(call->graph, mul, parameter(call, 1, (Shape){0}, 0), parameter(call, 4, sums->shape, 1));
    return requantize(call, sums, scale, 6);
}

static Node *linear_matmul(Call *call)
{
    Node *sums = build_matmul(call->graph, steps(call, 0, 2, -2), steps(call, 3, 5, -1));
    return requantize(call, sums, product_scale(call, sums, 1, 4), 6);
}

const OnnxOperator onnx_quantized_operators[] = {
    {"ConvInteger", conv_integer, 0},
    {"DequantizeLinear", dequantize, 0},
    {"DynamicQuantizeLinear", dynamic_quantize, 0},
    {"MatMulInteger", matmul_integer, 0},
    {"QLinearConv", linear_conv, 0},
    {"QLinearMatMul", linear_matmul, 0},
    {"QuantizeLinear", quantize, 0},
    {0},
};

/* What ONNX Runtime's quantiser adds, in the domain com.microsoft. */

/* QLinearAdd is Add, and so on. */
static const char *float_operator(const Call *call)
{
    return call->proto->op_type + strlen("QLinear");
}

/* The variant is the number of its operands. */
static Node *linear_operator(Call *call)
{
    Graph *graph = call->graph;
    size_t count = (size_t)call->variant;
    Node *operands[] = {real_values(call, 0, 1), count > 1 ? real_values(call, 3, 1) : NULL};
    int last = operands[0]->shape.rank - 1;
    bool is_channels_last = call_integer(call, "channels_last", 0) && last > 1;
    call->opset = call_integer(call, "opset", 13) < 13 ? 11 : 13; /* which decides Softmax's axes */
    operands[0] = is_channels_last ? build_move_axis(graph, operands[0], last, 1) : operands[0];
    Node *y = call_as(call, float_operator(call), operands, count);
    return quantize_by(call, is_channels_last ? build_move_axis(graph, y, 1, last) : y, 3 * count, 1,
                       call->input_facts[0].type);
}

static Node *linear_concat(Call *call)
{
    NodeList parts = {0};
    for (size_t i = 2; i == 2 || i < call->proto->n_input; i += 3) {
        Node *part = real_values(call, i, 1);
        list_push(call->graph->arena, &parts, part);
    }
    return quantize_by(call, call_as(call, "Concat", parts.items, parts.count), 0, 1,
                       call->input_facts[2].type);
}

static Node *linear_where(Call *call)
{
    Node *y = SELECT(call->graph, call_input(call, 0), real_values(call, 1, 1), real_values(call, 4, 1));
    return quantize_by(call, y, 7, 1, call->input_facts[1].type);
}

/* Gemm scales only the product by alpha, and this the bias too. */
static Node *linear_gemm(Call *call)
{
    Graph *graph = call->graph;
    Node *bias = optional_floats(call, 6);
    bias = bias ? WITH_NUMBER(graph, mul, bias, call_float(call, "alpha", 1)) : NULL;
    Node *sums = CALL_AS(call, "Gemm", steps(call, 0, 2, 0),
                         steps(call, 3, 5, !call_integer(call, "transB", 0)), bias);
    Node *scale = product_scale(call, sums, 1, 4);
    return call_optional(call, 7) ? requantize(call, sums, scale, 7) : BINARY(graph, mul, sums, scale);
}

static Node *scale_and_bias(Call *call, Node *sums, Node *scale, size_t bias_index)
{
    Node *y = BINARY(call->graph, mul, sums, scale), *bias = call_optional(call, bias_index);
    return bias ? BINARY(call->graph, add, y, bias) : y;
}

static Node *matmul_to_float(Call *call)
{
    Node *sums = build_matmul(call->graph, steps(call, 0, 4, -2), steps(call, 1, 5, -1));
    return scale_and_bias(call, sums, product_scale(call, sums, 2, 3), 6);
}

static Node *dynamic_matmul(Call *call)
{
    Graph *graph = call->graph;
    Node *x = call_input(call, 0), *extents = is_worth_rounding(call, x) ? find_extents(graph, x) : NULL;
    Node *sums = build_matmul(graph, extents ? fitted_steps(graph, x, extents) : x, steps(call, 1, 3, -1));
    Node *scale = parameter(call, 2, sums->shape, -1);
    return scale_and_bias(call, sums,
                          extents ? BINARY(graph, mul, fitted_scale(graph, extents), scale) : scale, 4);
}

/* Only its weights are quantised here: fitting the state's range anew would double the steps. They come
 * transposed, with a scale for each direction, or for each of its gates' values. */
static Node *dynamic_lstm(Call *call)
{
    Graph *graph = call->graph;
    for (size_t index = 1; index <= 2; index++) {
        Node *weights = build_move_axis(graph, call_ranked(call, index, 3), 1, 0);
        Shape gates = SHAPE(graph, weights->shape.sizes[1], weights->shape.sizes[2]);
        weights = BINARY(graph, sub, build_retype(graph, weights, ELEMENT_FLOAT),
                         parameter(call, 7 + 2 * index, gates, 0));
        weights = BINARY(graph, mul, weights, parameter(call, 6 + 2 * index, gates, 0));
        call->inputs[index] = build_move_axis(graph, weights, 0, 2);
    }
    const OnnxOperator *lstm = onnx_find_operator(NULL, "LSTM");
    call->variant = lstm->variant;
    return lstm->build(call);
}

const OnnxOperator onnx_microsoft_operators[] = {
    {"DequantizeLinear", dequantize, 0},
    {"DynamicQuantizeLSTM", dynamic_lstm, 0},
    {"DynamicQuantizeMatMul", dynamic_matmul, 0},
    {"MatMulIntegerToFloat", matmul_to_float, 0},
    {"QGemm", linear_gemm, 0},
    {"QLinearAdd", linear_operator, 2},
    {"QLinearAveragePool", linear_operator, 1},
    {"QLinearConcat", linear_concat, 0},
    {"QLinearGlobalAveragePool", linear_operator, 1},
    {"QLinearLeakyRelu", linear_operator, 1},
    {"QLinearMul", linear_operator, 2},
    {"QLinearSigmoid", linear_operator, 1},
    {"QLinearSoftmax", linear_operator, 1},
    {"QLinearWhere", linear_where, 0},
    {"QuantizeLinear", quantize, 0},
    {0},
};
