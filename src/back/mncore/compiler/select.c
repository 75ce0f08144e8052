/* Turns each instruction of the IR into the operations of a PE's two units: the MAU, which multiplies and
 * adds floats, and the ALU, which does the rest. Most become one. What the machine lacks becomes a few: `x
 * / y` is a rough reciprocal from `frsqrt`, two rounds of Newton's method, and a correction.
 *
 * The MAU negates its inputs for nothing, so a negation is only noted in the reference to a value, and is
 * carried out if the ALU needs it. `-a * b` is therefore one operation, and `floor(-a)` two.
 *
 * C leaves the order of arguments open, so no call below has two that make operations: the program must
 * not depend on the compiler that built shoal. */
#include "back/mncore/compiler/tile.h"

#include <float.h>
#include <math.h>

/* A node's index, doubled, plus one if negated. */
typedef uint32_t Ref;

enum { RECENT_NODES = 1 << 16, HALF_EXPONENT_STEP = 1 << 23 };
static const uint32_t sign_bit = 0x80000000U;

typedef struct {
    Tile *tile;
    const Function *function;
    Ref *refs;        /* by value */
    uint32_t *recent; /* by hash; forgetting a node only costs a second one */
    uint32_t place;
    Ref is_left, is_lower; /* of the pixel in its 2x2 block */
} Selector;

static const Node *node_of(const Selector *s, Ref ref)
{
    return &s->tile->nodes.items[ref / 2];
}

static Ref negated(Ref ref)
{
    return ref ^ 1;
}

static Ref add_node(Selector *s, Node node)
{
    uint32_t hash = node.op + 64U * node.negated + node.bits * 0x9e3779b1U;
    for (uint32_t i = 0; i < 3; i++)
        hash = (hash ^ hash >> 15 ^ node.inputs[i]) * 0x85ebca6bU;
    /* Resident nodes have half of the table to themselves, so that the stream of others never evicts them. */
    uint32_t *slot = &s->recent[(hash >> 16) % RECENT_NODES + (node_has(&node, RESIDENT) ? RECENT_NODES : 0)];
    const Node *old = &s->tile->nodes.items[*slot];
    if (!*slot || old->op != node.op || old->negated != node.negated || old->bits != node.bits ||
        memcmp(old->inputs, node.inputs, sizeof node.inputs) != 0) {
        node.place = s->place;
        *slot = s->tile->nodes.count;
        list_push(&s->tile->arena, &s->tile->nodes, node);
    }
    return 2 * *slot;
}

static Ref leaf(Selector *s, NodeOp op, uint32_t bits)
{
    return add_node(s, (Node){.op = op, .bits = bits});
}

static Ref word(Selector *s, uint32_t bits)
{
    return leaf(s, NODE_literal, bits);
}

static Ref number(Selector *s, float value)
{
    return word(s, float_bits(value));
}

static bool is_literal(const Selector *s, Ref ref, uint32_t bits)
{
    return node_of(s, ref)->op == NODE_literal && (node_of(s, ref)->bits ^ (ref & 1) << 31) == bits;
}

static Ref mau(Selector *s, NodeOp op, Ref a, Ref b, Ref c)
{
    return add_node(s, (Node){op, (a & 1) | (b & 1) << 1 | (c & 1) << 2, {a / 2, b / 2, c / 2}, 0, 0});
}

static Ref mad(Selector *s, Ref a, Ref b, Ref c)
{
    return mau(s, NODE_fma, a, b, c);
}

static Ref times(Selector *s, Ref a, Ref b)
{
    return mau(s, NODE_mul, a, b, 0);
}

static Ref minus(Selector *s, Ref a, Ref b)
{
    return mau(s, NODE_add, a, negated(b), 0);
}

/* The index of a node that holds the very bits. */
static uint32_t plain(Selector *s, Ref ref)
{
    if (!(ref & 1))
        return ref / 2;
    if (node_of(s, ref)->op == NODE_literal)
        return word(s, node_of(s, ref)->bits ^ sign_bit) / 2;
    return add_node(s, (Node){.op = NODE_ixor, .inputs = {ref / 2, word(s, sign_bit) / 2}}) / 2;
}

static Ref alu(Selector *s, NodeOp op, Ref x, Ref y)
{
    uint32_t first = plain(s, x);
    return add_node(s, (Node){.op = op, .inputs = {first, plain(s, y)}});
}

static Ref alu_with(Selector *s, NodeOp op, Ref x, uint32_t bits)
{
    return alu(s, op, x, word(s, bits));
}

/* Whether both are cheaper with their signs turned. */
static bool prefers_negated(const Selector *s, Ref x, Ref y)
{
    return (x | y) & 1 && (x & 1 || node_of(s, x)->op == NODE_literal) &&
           (y & 1 || node_of(s, y)->op == NODE_literal);
}

/* Negating both operands turns min into max, and `and` into `or`. */
static Ref mirrored(Selector *s, NodeOp op, NodeOp mirror, Ref x, Ref y)
{
    return prefers_negated(s, x, y) ? negated(alu(s, mirror, negated(x), negated(y))) : alu(s, op, x, y);
}

/* Bools */

static Ref choose(Selector *s, Ref condition, Ref if_true, Ref if_false)
{
    if (condition & 1)
        return choose(s, negated(condition), if_false, if_true);
    if (!node_has(node_of(s, condition), FLAGS_SIGN))
        condition = alu(s, NODE_test, condition, condition);
    if (is_literal(s, if_true, 0))
        return alu(s, NODE_flush, condition, if_false);
    Ref turn = prefers_negated(s, if_true, if_false);
    uint32_t written = plain(s, if_false ^ turn);
    return turn ^ add_node(s, (Node){.op = NODE_select,
                                     .inputs = {condition / 2, written, plain(s, if_true ^ turn)}});
}

/* The MAU never gives -0, so its result's sign says whether it is below zero. */
static Ref is_less(Selector *s, Ref x, Ref y)
{
    if (is_literal(s, y, 0))
        return !(x & 1) && node_has(node_of(s, x), ON_MAU) ? x : mau(s, NODE_pass, x, 0, 0);
    return is_literal(s, x, 0) ? is_less(s, negated(y), x) : minus(s, x, y);
}

static Ref is_equal(Selector *s, Ref x, Ref y)
{
    if (x == y)
        return word(s, sign_bit);
    Ref is_below = is_less(s, x, y);
    return negated(alu(s, NODE_ior, is_below, is_less(s, y, x)));
}

static Ref bits_differ(Selector *s, Ref x, Ref y)
{
    Ref difference = is_literal(s, y, 0) ? x : alu(s, NODE_ixor, x, y);
    return alu(s, NODE_idec, alu(s, NODE_is_zero, difference, 0), 0);
}

/* Division and roots, from the five bits of frsqrt */

static Ref with_sign_of(Selector *s, Ref size, Ref sign)
{
    return alu(s, NODE_ior, size, alu_with(s, NODE_iand, sign & ~1U, sign_bit)) ^ (sign & 1);
}

/* Its error is 3e-3 after one round, 1e-5 after two and half an ulp after three. */
static Ref reciprocal(Selector *s, Ref x, uint32_t rounds)
{
    Ref root = alu(s, NODE_rsqrt, x & ~1U, 0), estimate = with_sign_of(s, times(s, root, root), x);
    while (rounds--)
        estimate = mad(s, mad(s, negated(x), estimate, number(s, 1)), estimate, estimate);
    return estimate;
}

/* Correcting by the remainder makes the quotient exact wherever it can be, which mod() depends on. */
static Ref divide(Selector *s, Ref x, Ref y)
{
    Ref inverse = reciprocal(s, y, 2), rough = times(s, x, inverse);
    return mad(s, mad(s, negated(rough), y, x), inverse, rough);
}

static Ref halve(Selector *s, Ref positive)
{
    return alu_with(s, NODE_isub, positive, HALF_EXPONENT_STEP);
}

/* One round of the third order, to 6e-5, and then one of Newton's. */
static Ref root(Selector *s, Ref x, bool is_inverse)
{
    Ref estimate = alu(s, NODE_rsqrt, x & ~1U, 0), rough = times(s, x, estimate), one = number(s, 1);
    Ref error = mad(s, negated(rough), estimate, one), half = number(s, .5F);
    Ref step = times(s, mad(s, error, number(s, .375F), half), error);
    Ref half_estimate = halve(s, estimate), half_inverse = mad(s, half_estimate, step, half_estimate);
    Ref better = mad(s, rough, step, rough);
    if (!is_inverse)
        return mad(s, mad(s, negated(better), better, x), half_inverse, better);
    Ref inverse = alu_with(s, NODE_iadd, half_inverse, HALF_EXPONENT_STEP);
    return mad(s, mad(s, negated(times(s, x, inverse)), inverse, one), half_inverse, inverse);
}

static Ref select_division(Selector *s, const Value *operands)
{
    Ref x = s->refs[operands[0]], y = s->refs[operands[1]];
    if (!is_literal(s, x, float_bits(1)))
        return divide(s, x, y);
    if (ir_inst(s->function, operands[1])->op == OP_sqrt)
        return root(s, s->refs[ir_operands(s->function, operands[1])[0]], true);
    return reciprocal(s, y, 3);
}

/* Pixels. The four PEs of a MAB hold a 2x2 block in each lane, and blocks are numbered along rows. */

static Ref small_to_float(Selector *s, Ref x)
{
    Ref biased = alu_with(s, NODE_ior, x, float_bits(0x1p23F));
    return minus(s, biased, number(s, 0x1p23F));
}

static Ref block_in_tile(Selector *s, Ref pe)
{
    Ref block = alu_with(s, NODE_shl, leaf(s, NODE_l2bid, 0), 3);
    block = alu_with(s, NODE_shl, alu(s, NODE_ior, block, leaf(s, NODE_l1bid, 0)), 4);
    block = alu_with(s, NODE_shl, alu(s, NODE_ior, block, alu_with(s, NODE_ushr, pe, 2)), 3);
    return small_to_float(s, alu(s, NODE_ior, block, leaf(s, NODE_lanes, 0)));
}

static Ref pixel_centre(Selector *s, Ref block, Ref is_first)
{
    Ref far = number(s, 1.5F), offset = choose(s, is_first, number(s, .5F), far);
    return mad(s, block, number(s, 2), offset);
}

static void find_pixel(Selector *s)
{
    Ref pe = leaf(s, NODE_peid, 0), block = block_in_tile(s, pe);
    s->is_left = negated(alu_with(s, NODE_shl, pe, 31));
    s->is_lower = negated(alu_with(s, NODE_shl, pe, 30));
    Ref along = mau(s, NODE_add, block, leaf(s, NODE_input, INPUT_COLUMN), 0);
    Ref centre = mau(s, NODE_add, along, number(s, .5F), 0);
    Ref rows = alu(s, NODE_floor, times(s, centre, leaf(s, NODE_input, INPUT_INVERSE_COLUMNS)), 0);
    s->refs[1] =
        pixel_centre(s, mad(s, negated(rows), leaf(s, NODE_input, INPUT_COLUMNS), along), s->is_left);
    s->refs[2] = pixel_centre(s, mau(s, NODE_add, rows, leaf(s, NODE_input, INPUT_ROW), 0), s->is_lower);
}

/* The value in the pixel beside this one, or above or below it. */
static Ref partner(Selector *s, Ref x, bool is_vertical)
{
    Ref next = alu(s, NODE_next, x & ~1U, 0);
    return (x & 1) ^ (is_vertical ? alu(s, NODE_next, next, 0)
                                  : choose(s, s->is_left, next, alu(s, NODE_previous, x & ~1U, 0)));
}

static Ref derivative(Selector *s, Ref x, bool is_vertical, uint32_t flags)
{
    Ref other = partner(s, x, is_vertical), forward = minus(s, other, x);
    Ref slope = choose(s, is_vertical ? s->is_lower : s->is_left, forward, minus(s, x, other));
    if (flags & DERIVATIVE_COARSE)
        slope = choose(s, is_vertical ? s->is_left : s->is_lower, slope, partner(s, slope, !is_vertical));
    if (!(flags & DERIVATIVE_FINITE))
        return slope;
    Ref size = alu_with(s, NODE_iand, slope, ~sign_bit);
    return choose(s, alu(s, NODE_isub, number(s, FLT_MAX), size), word(s, 0), slope);
}

/* Instructions */

/* A NaN becomes minus infinity, which max() and the final clamp treat in the same way. */
static Ref constant(Selector *s, const Inst *inst)
{
    if (inst->type == TYPE_F && isnan(bits_float(inst->imm)))
        return number(s, -INFINITY);
    return word(s, inst->type == TYPE_B ? inst->imm << 31 : inst->imm);
}

/* 0 for what the machine cannot do. */
static Ref select_inst(Selector *s, const Inst *inst, const Value *operands)
{
    static const uint8_t direct[OP_COUNT] = {
        [OP_floor] = NODE_floor, [OP_iadd] = NODE_iadd, [OP_isub] = NODE_isub, [OP_smin] = NODE_smin,
        [OP_smax] = NODE_smax,   [OP_umin] = NODE_umin, [OP_umax] = NODE_umax, [OP_iand] = NODE_iand,
        [OP_ior] = NODE_ior,     [OP_ixor] = NODE_ixor, [OP_shl] = NODE_shl,   [OP_sshr] = NODE_sshr,
        [OP_ushr] = NODE_ushr,   [OP_ftos] = NODE_ftos};
    Ref x = inst->operand_count > 0 ? s->refs[operands[0]] : 0,
        y = inst->operand_count > 1 ? s->refs[operands[1]] : 0;
    switch (inst->op) {
    case OP_const: return constant(s, inst);
    case OP_hoisted: return leaf(s, NODE_input, INPUT_HOISTED + inst->imm);
    case OP_fadd: return minus(s, x, negated(y));
    case OP_fsub: return minus(s, x, y);
    case OP_fmul: return times(s, x, y);
    case OP_fma: return mad(s, x, y, s->refs[operands[2]]);
    case OP_fdiv: return select_division(s, operands);
    case OP_sqrt: return root(s, x, false);
    case OP_fneg:
    case OP_not: return negated(x);
    case OP_fabs: return alu_with(s, NODE_iand, x & ~1U, ~sign_bit);
    case OP_fmin: return mirrored(s, NODE_fmin, NODE_fmax, x, y);
    case OP_fmax: return mirrored(s, NODE_fmax, NODE_fmin, x, y);
    case OP_fract: return minus(s, x, alu(s, NODE_floor, x, 0));
    case OP_ftou: return alu(s, NODE_ftou, alu_with(s, NODE_fmax, x, 0), 0);
    case OP_asfloat:
    case OP_asint: return x;
    case OP_feq: return is_equal(s, x, y);
    case OP_flt: return is_less(s, x, y);
    case OP_fle: return negated(is_less(s, y, x));
    case OP_ieq: return negated(bits_differ(s, x, y));
    case OP_slt: return is_literal(s, y, 0) ? x : bits_differ(s, alu(s, NODE_smin, x, y), y);
    case OP_ult: return bits_differ(s, alu(s, NODE_umin, x, y), y);
    case OP_and: return mirrored(s, NODE_iand, NODE_ior, x, y);
    case OP_or: return mirrored(s, NODE_ior, NODE_iand, x, y);
    case OP_xor: return alu(s, NODE_ixor, x & ~1U, y & ~1U) ^ ((x ^ y) & 1);
    case OP_select: return choose(s, x, y, s->refs[operands[2]]);
    case OP_ddx:
    case OP_ddy: return derivative(s, x, inst->op == OP_ddy, inst->imm);
    default: return direct[inst->op] ? alu(s, direct[inst->op], x, y) : 0;
    }
}

static void send_up(Selector *s, Value end)
{
    const Value *results = ir_operands(s->function, end);
    uint32_t count = ir_inst(s->function, end)->operand_count;
    s->place = 0;
    s->tile->discards = !is_literal(s, s->refs[results[count - 1]], 0);
    s->tile->planes = count - 1 + s->tile->discards;
    for (uint32_t plane = 0; plane < s->tile->planes; plane++)
        add_node(s, (Node){.op = NODE_output, .inputs = {plain(s, s->refs[results[plane]])}, .bits = plane});
}

bool tile_select(Tile *tile, const Module *module, ShoalError *error)
{
    Arena arena = {0};
    const Function *function = module_entry(module);
    Selector s = {tile, function, arena_array(&arena, Ref, function->insts.count),
                  .recent = arena_array(&arena, uint32_t, 2 * RECENT_NODES)};
    Value end = ir_inst(function, 0)->imm;
    list_push(&tile->arena, &tile->nodes, (Node){0});
    find_pixel(&s);
    bool ok = true;
    for (Value at = 1 + ir_param_count(function, 0); ok && at < end; at++) {
        const Inst *inst = ir_inst(function, at);
        s.place = inst->place;
        s.refs[at] = select_inst(&s, inst, ir_operands(function, at));
        ok = s.refs[at] != 0;
        if (!ok && op_has(inst->op, BASIC | MATH | UNROUNDED))
            ir_fail_op(module, inst, "MN-Core 2", error);
        else if (!ok)
            fail_at(of_kind(UNSUPPORTED, error), &module->source, inst->place,
                    "MN-Core 2 cannot run this: %s",
                    inst->op == OP_table ? "the table is too large to index for each pixel"
                                         : ir_ops[inst->op].name);
    }
    if (ok)
        send_up(&s, end);
    arena_free(&arena);
    return ok;
}
