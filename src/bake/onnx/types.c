/* ONNX's element types, and Cast. Every type is held in floats, so a narrow one is a matter of rounding and
 * wrapping where a value takes it on. */
#include "bake/onnx/importer.h"

#include <float.h>
#include <math.h>

/* By ONNX's number, since its protocol file may be older than the later ones. */
static const DataType data_types[] = {
    [DATA_FLOAT] = {32, ELEMENT_FLOAT, true, 23, -126, FLT_MAX},
    [DATA_UINT8] = {8, ELEMENT_INTEGER},
    [3] = {8, ELEMENT_INTEGER, true},
    [4] = {16, ELEMENT_INTEGER},
    [5] = {16, ELEMENT_INTEGER, true},
    [DATA_INT32] = {32, ELEMENT_INTEGER, true},
    [DATA_INT64] = {64, ELEMENT_INTEGER, true},
    [DATA_BOOL] = {8, ELEMENT_BOOL},
    [10] = {16, ELEMENT_FLOAT, true, 10, -14, 65504},
    [DATA_DOUBLE] = {64, ELEMENT_FLOAT, true, 52, -1022, DBL_MAX},
    [DATA_UINT32] = {32, ELEMENT_INTEGER},
    [DATA_UINT64] = {64, ELEMENT_INTEGER},
    [16] = {16, ELEMENT_FLOAT, true, 7, -126, 0x1.FEp127}, /* bfloat16 */
    [17] = {8, ELEMENT_FLOAT, true, 3, -6, 448},
    [18] = {8, ELEMENT_FLOAT, true, 3, -7, 240},
    [19] = {8, ELEMENT_FLOAT, true, 2, -14, 57344},
    [20] = {8, ELEMENT_FLOAT, true, 2, -15, 57344},
    [21] = {4, ELEMENT_INTEGER},
    [22] = {4, ELEMENT_INTEGER, true},
    [23] = {4, ELEMENT_FLOAT, true, 1, 0, 6},
    [25] = {2, ELEMENT_INTEGER},
    [26] = {2, ELEMENT_INTEGER, true},
};

const DataType *onnx_data_type(Graph *graph, int64_t number)
{
    if (number < 0 || number >= (int64_t)COUNT_OF(data_types) || !data_types[number].bits)
        graph_lacks(graph, "ONNX element type %lld is not supported", (long long)number);
    return &data_types[number];
}

double data_type_lowest(const DataType *type)
{
    return type->element == ELEMENT_FLOAT ? -type->largest : type->is_signed ? -ldexp(1, type->bits - 1) : 0;
}

double data_type_highest(const DataType *type)
{
    if (type->element == ELEMENT_FLOAT)
        return type->largest;
    return type->element == ELEMENT_BOOL ? 1 : ldexp(1, type->bits - type->is_signed) - 1;
}

double data_type_decode(const DataType *type, uint64_t bits)
{
    int unused = 64 - type->bits;
    bits <<= unused;
    if (type->element != ELEMENT_FLOAT)
        return type->is_signed ? (double)((int64_t)bits >> unused) : (double)(bits >> unused);
    uint64_t one = (uint64_t)1 << type->mantissa, magnitude = bits << 1 >> 1 >> unused;
    int exponent = (int)(magnitude / one);
    double size = ldexp((double)(magnitude % one + (exponent ? one : 0)),
                        (exponent ? exponent - 1 : 0) + type->least_exponent - type->mantissa);
    size = size <= type->largest ? size : magnitude % one ? NAN : INFINITY;
    return bits >> 63 ? -size : size;
}

Node *onnx_clamp(Graph *graph, Node *x, double low, double high)
{
    return WITH_NUMBER(graph, min, WITH_NUMBER(graph, max, x, low), high);
}

Node *onnx_round_to(Graph *graph, Node *x, const DataType *type)
{
    /* Not a clamp, which would make NaN the lowest value rather than 0. */
    Node *within = BINARY(graph, mul, WITH_NUMBER(graph, min, UNARY(graph, abs, x), type->largest),
                          UNARY(graph, sign, x));
    int least = type->least_exponent - type->mantissa; /* but a GPU flushes denormal floats */
    return build_map(graph, OPERATOR_narrow, within, build_number(graph, type->mantissa),
                     build_number(graph, fmax(least, FLT_MIN_EXP)));
}

static bool holds_all(const DataType *type, const DataType *other)
{
    return data_type_lowest(type) <= data_type_lowest(other) &&
           data_type_highest(type) >= data_type_highest(other);
}

static Node *to_integer(Graph *graph, Node *x, const DataType *from, const DataType *to)
{
    enum { BITS_IN_FLOATS = 24 };
    bool is_constant = x->kind == NODE_CONSTANT, is_real = x->type == ELEMENT_FLOAT;
    x = is_real ? UNARY(graph, trunc, x) : x;
    x = is_constant ? build_retype(graph, x, ELEMENT_INTEGER) : x;
    /* A signed type that is wider than what is exact has nothing to wrap. */
    if (!holds_all(to, from) && (!to->is_signed || to->bits <= (is_constant ? 32 : BITS_IN_FLOATS))) {
        double lowest = data_type_lowest(to), span = ldexp(1, to->bits);
        x = lowest < 0
                ? WITH_NUMBER(graph, add, WITH_NUMBER(graph, wrap, WITH_NUMBER(graph, sub, x, lowest), span),
                              lowest)
                : WITH_NUMBER(graph, wrap, x, span);
    }
    return build_retype(graph, is_real && to->bits > BITS_IN_HALVES ? graph_keep_precise(graph, x) : x,
                        ELEMENT_INTEGER);
}

Node *onnx_convert(Graph *graph, Node *x, const DataType *from, const DataType *to)
{
    if (from == to)
        return x;
    if (to->element == ELEMENT_BOOL)
        return UNARY(graph, not, UNARY(graph, not, x));
    if (to->element == ELEMENT_INTEGER)
        return to_integer(graph, x, from, to);
    bool is_exact =
        to->bits >= 32 ||
        (holds_all(to, from) && from->element == ELEMENT_FLOAT && from->mantissa <= to->mantissa &&
         from->least_exponent - from->mantissa >= to->least_exponent - to->mantissa);
    x = build_retype(graph, x, ELEMENT_FLOAT);
    return is_exact || from->element == ELEMENT_BOOL ? x : onnx_round_to(graph, x, to);
}
