/* The IR holds a half in a float, but a matrix unit takes and gives its bits. A loop that carries sums of
 * halves therefore carries those bits, so that the conversions between two products cancel. */
#include "back/gpu/groups.h"

static bool is_half(Builder *b, Value x)
{
    uint32_t before, after;
    if (!ir_is_const(b->function, x, &before))
        return ir_inst(b->function, x)->op == OP_fromhalf;
    Value rounded = ir_op1(b, OP_fromhalf, ir_op1(b, OP_tohalf, x));
    return ir_is_const(b->function, rounded, &after) && before == after;
}

/* How a loop carries a value: as it is, as a half's bits, or in the high half of the value before it. */
typedef enum { AS_IT_IS, AS_BITS, AS_HIGH_BITS } Carriage;

static bool is_by_constant(const Function *function, Value x, Op op, uint32_t wanted)
{
    uint32_t constant;
    return ir_inst(function, x)->op == op && ir_is_const(function, ir_operands(function, x)[1], &constant) &&
           constant == wanted;
}

static Value unmasked(const Function *function, Value x)
{
    while (is_by_constant(function, x, OP_iand, UINT16_MAX))
        x = ir_operands(function, x)[0];
    return x;
}

/* The word whose two halves these bits are, or 0. */
static Value word_of(const Function *function, Value low, Value high)
{
    low = unmasked(function, low);
    high = unmasked(function, high);
    return is_by_constant(function, high, OP_ushr, 16) && ir_operands(function, high)[0] == low ? low : 0;
}

static void pack(Builder *b, const Carriage *ways, Value *values, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (ways[i] != AS_IT_IS)
            values[i] = ir_op1(b, OP_tohalf, values[i]);
        if (ways[i] == AS_HIGH_BITS) {
            Value word = word_of(b->function, values[i - 1], values[i]);
            values[i - 1] =
                word ? word : ir_ior(b, values[i - 1], emit_with_constant(b, OP_shl, values[i], 16));
            values[i] = ir_int(b, 0);
        }
    }
}

static void carry_bits(Rewrite *r, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    if (inst->op != OP_loop || ir_inst(r->from, inst->imm)->flags & INST_UNREACHED) {
        rewrite_copy(r, at);
        return;
    }
    Builder *b = r->b;
    Value end = inst->imm, *values = rewrite_operands(r, at, 0);
    uint32_t count = inst->operand_count, results = ir_result_count(r->from, end);
    const Value *next = ir_operands(r->from, end);
    Carriage *ways = arena_array(r->arena, Carriage, count);
    for (uint32_t i = 0; i < count; i++) {
        if (ir_inst(r->from, next[i])->op != OP_fromhalf || !is_half(b, values[i]))
            continue;
        bool is_high =
            i && ways[i - 1] == AS_BITS &&
            word_of(r->from, ir_operands(r->from, next[i - 1])[0], ir_operands(r->from, next[i])[0]);
        ways[i] = is_high ? AS_HIGH_BITS : AS_BITS;
    }
    pack(b, ways, values, count);
    Value loop = r->map[at] = ir_loop(b, values, count);
    for (uint32_t i = 0; i < count; i++) {
        Value x = ways[i] == AS_HIGH_BITS ? emit_with_constant(b, OP_ushr, loop + i, 16) : loop + 1 + i;
        r->map[at + 1 + i] = ways[i] == AS_IT_IS ? x : ir_op1(b, OP_fromhalf, x);
    }
    rewrite_arm(r, at + 1 + count);
    values = rewrite_operands(r, end, 0);
    pack(b, ways, values, count);
    Value first = ir_end(b, values, count, follower_types(r->from, end, results, 0, r->arena), results);
    rewrite_map_followers(r, end, results, first);
}

void carry_halves_as_bits(Module *module)
{
    rewrite_module(module, carry_bits, NULL);
}
