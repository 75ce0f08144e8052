/* A float's bits, by arithmetic, because BitCast is newer than most runtimes.
 *
 * Above its 23 bits of fraction a float has a sign and an exponent, and its value is (1 + fraction / 2^23)
 * times a power of two that those choose. With an exponent of 0 the leading 1 is missing. The powers come
 * from a table, so every step is exact. Only a NaN loses its bits, as no arithmetic can tell one from
 * another. */
#include "back/tensor/dataflow.h"

#include "base/bits.h"

#include <math.h>

enum { FRACTION_BITS = 23, EXPONENTS = 256, BIAS = 127, QUIET_NAN = 0x7fc00000 };

static Wire number(Dataflow *flow, float value)
{
    return dataflow_scalar(flow, AS_FLOAT, float_bits(value));
}

static Wire with_number(Dataflow *flow, const char *op, Wire x, float value)
{
    return dataflow_binary(flow, op, x, number(flow, value));
}

static Wire test(Dataflow *flow, const char *op, Wire x, Wire y)
{
    return dataflow_add(flow, op, AS_BOOL, (Wire[]){x, y}, 2)->output;
}

static Wire choose(Dataflow *flow, Wire condition, Wire x, Wire y)
{
    return dataflow_add(flow, "Where", dataflow_tensor(flow, x)->element, (Wire[]){condition, x, y}, 3)
        ->output;
}

/* By a float's top nine bits. */
static Wire power_of_two(Dataflow *flow, Wire top_bits)
{
    if (!flow->powers_of_two) {
        uint32_t powers[2 * EXPONENTS];
        for (uint32_t i = 0; i < COUNT_OF(powers); i++)
            powers[i] = (i + (i % EXPONENTS == 0)) << FRACTION_BITS;
        flow->powers_of_two = dataflow_constant(flow, AS_FLOAT, (Extent){1, {COUNT_OF(powers)}}, powers);
    }
    return dataflow_gather(flow, flow->powers_of_two, dataflow_cast(flow, top_bits, AS_INT32), 0);
}

static Wire low_bits(Dataflow *flow, Wire bits, uint32_t count)
{
    return dataflow_cast(
        flow, dataflow_binary(flow, "Mod", bits, dataflow_scalar(flow, AS_UINT32, 1U << count)), AS_FLOAT);
}

Wire tensor_graph_from_bits(Dataflow *flow, Wire integer)
{
    Wire bits = dataflow_cast(flow, integer, AS_UINT32);
    Wire shifted[] = {bits, dataflow_scalar(flow, AS_UINT32, FRACTION_BITS)};
    Wire top =
        dataflow_with(flow, "BitShift", AS_UINT32, shifted, 2, (Attribute){"direction", .text = "RIGHT"});
    Wire exponent = low_bits(flow, top, 8);
    Wire fraction = with_number(flow, "Mul", low_bits(flow, bits, FRACTION_BITS), 0x1p-23F);
    Wire size = dataflow_binary(flow, "Add", fraction, with_number(flow, "Min", exponent, 1));
    Wire is_nan = dataflow_binary(flow, "And", test(flow, "Equal", exponent, number(flow, EXPONENTS - 1)),
                                  test(flow, "Less", number(flow, 0), fraction));
    return dataflow_binary(flow, "Mul", choose(flow, is_nan, number(flow, NAN), size),
                           power_of_two(flow, top));
}

/* The nearest whole logarithm is the exponent or one more, even if Log is some way off. */
static Wire exponent_of(Dataflow *flow, Wire size)
{
    Wire inside = with_number(flow, "Min", with_number(flow, "Max", size, 0x1p-125F), 0x1p127F);
    Wire logarithm = with_number(flow, "Mul", dataflow_unary(flow, "Log", inside), (float)M_LOG2E);
    Wire guess = dataflow_unary(flow, "Floor", with_number(flow, "Add", logarithm, BIAS + .5F));
    Wire is_over = test(flow, "Less", size, power_of_two(flow, guess));
    return dataflow_binary(flow, "Sub", guess, dataflow_cast(flow, is_over, AS_FLOAT));
}

static Wire as_field(Dataflow *flow, Wire x)
{
    return dataflow_cast(flow, with_number(flow, "Mul", x, 1 << FRACTION_BITS), AS_INT32);
}

Wire tensor_graph_to_bits(Dataflow *flow, Wire x)
{
    Wire is_number = test(flow, "Equal", x, x);
    Wire size = choose(flow, is_number, dataflow_unary(flow, "Abs", x), number(flow, 0));
    Wire exponent = exponent_of(flow, size);
    /* An infinity is twice the largest power. The leading 1, if there is one, carries into the exponent. */
    Wire digits =
        with_number(flow, "Min", dataflow_binary(flow, "Div", size, power_of_two(flow, exponent)), 2);
    Wire bits = dataflow_binary(flow, "Add", as_field(flow, with_number(flow, "Sub", exponent, 1)),
                                as_field(flow, digits));
    /* The reciprocal tells -0 from 0. */
    Wire signed_value = dataflow_binary(flow, "Add", x, dataflow_binary(flow, "Div", number(flow, 1), x));
    Wire sign = choose(flow, test(flow, "Less", signed_value, number(flow, 0)),
                       dataflow_scalar(flow, AS_INT32, 1U << 31), dataflow_scalar(flow, AS_INT32, 0));
    return choose(flow, is_number, dataflow_binary(flow, "Add", bits, sign),
                  dataflow_scalar(flow, AS_INT32, QUIET_NAN));
}
