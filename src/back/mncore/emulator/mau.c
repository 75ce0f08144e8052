/* The MAU in vector mode. Every opcode is a * b + c. Single precision is exact to the bit; doubles and
 * halves use the host's fused multiply-add, which ignores that the double multiplier is slightly inexact. */
#include "back/mncore/emulator/board.h"

#include <math.h>
#include <string.h>

_Static_assert(LANES - NUMBER_LANES == 0, "an L1B's lanes are multiplied in one call");

enum { ABSENT = -1 };

/* Which input is a, b and c. Without a b it is one, and without a c zero. */
static const int8_t *roles(VsmOpcode opcode)
{
    static const int8_t table[][3] = {[VSM_vfma] = {0, 1, 2},
                                      [VSM_vmul] = {0, 1, ABSENT},
                                      [VSM_vadd] = {0, ABSENT, 1},
                                      [VSM_vpassa] = {0, ABSENT, ABSENT}};
    return table[opcode];
}

static bool is_negated(const Operation *operation, int input)
{
    return input != ABSENT && operation->operands[input].flags & OPERAND_NEGATED;
}

static void run_single(const Operation *operation)
{
    static const uint32_t zeros[LANES];
    uint32_t ones[LANES], *result = operation->result->longs[0];
    const int8_t *role = roles(operation->expression->opcode);
    const uint32_t *inputs[3] = {NULL, ones, zeros};
    for (uint32_t i = 0; role[1] == ABSENT && i < LANES; i++)
        ones[i] = 0x3f800000;
    for (uint32_t i = 0; i < 3; i++)
        inputs[i] = role[i] == ABSENT ? inputs[i] : operation->inputs[role[i]].longs[0];
    number_fma_lanes(result, inputs,
                     (uint32_t)(is_negated(operation, role[0]) != is_negated(operation, role[1])) << 31,
                     (uint32_t)is_negated(operation, role[2]) << 31);
    operation->result->has_lower = false;
    for (uint32_t i = 0; operation->flags && i < LANES; i++)
        operation->flags->longs[0][i] = (result[i] >> 31) - 1;
}

static double compute_element(const Operation *operation, uint32_t cycle, uint32_t pe, uint32_t element)
{
    const VsmExpression *expression = operation->expression;
    const int8_t *role = roles(expression->opcode);
    double values[3] = {0, 1, 0};
    for (uint32_t i = 0; i < 3; i++) {
        uint32_t width = i == 2 && expression->precision == 'h' ? 32 : number_width(expression->precision);
        if (role[i] != ABSENT)
            values[i] = number_decode(width, bus_get(operation->inputs[role[i]], cycle, pe, width, element));
        values[i] = is_negated(operation, role[i]) ? -values[i] : values[i];
    }
    bool sits_out =
        expression->flags & (pe % VSM_PES_PER_MAB < 2 ? EXPRESSION_LAST_PES : EXPRESSION_FIRST_PES);
    return sits_out || values[0] == 0 || values[1] == 0 ? values[2] : fma(values[0], values[1], values[2]);
}

void mau_run(const Operation *operation)
{
    const VsmExpression *expression = operation->expression;
    bool narrows = expression->flags & EXPRESSION_NARROWS;
    if (expression->precision == 'f' && !narrows) {
        run_single(operation);
        return;
    }
    uint32_t width = number_width(expression->precision), result_width = (width == 64 ? 64 : 32) >> narrows;
    memset(operation->result, 0, sizeof(Bus));
    if (operation->flags)
        memset(operation->flags, 0, sizeof(Bus));
    for (uint32_t i = 0; i < VSM_CYCLES * PES; i++)
        for (uint32_t element = 0; element < 64 / width; element++) {
            uint64_t bits =
                number_encode(result_width, compute_element(operation, i / PES, i % PES, element));
            bus_set(operation->result, i / PES, i % PES, result_width, element, bits);
            if (operation->flags && !(bits >> (result_width - 1)))
                bus_set(operation->flags, i / PES, i % PES, width, element, UINT64_MAX);
        }
}
