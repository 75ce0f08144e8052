/* Makes a shader tell what marks an edge. A colour jumps only where some "decision" changes: a comparison, a
 * `floor`, a `fract`. In `distance(p, c) < r` the edge lies where g = distance(p, c) - r is 0, so it moves by
 * the derivative of g over the slope of g across the picture.
 *
 * The runtime puts two lanes very close together, on either side of an edge. They run alike until the
 * decision that makes it, so that is the first one on which they differ, and the shader returns its g. The
 * choices of `min`, `max` and `abs` count too: the colour of a tight smoothstep, or of a ray that runs out of
 * steps beside a shape, is continuous, but may change too quickly for any lane to land on the way. If the
 * lanes never differ, they are on such a slope, and the colour itself is the mark. */
#include "pass/gradient/steps.h"

#include "pass/rates.h"

enum { HAS_DIFFERED, DECIDER, CHANGE_ALONG, STEP, IS_VERTICAL, STATE_SIZE };
static const uint8_t state_types[STATE_SIZE] = {TYPE_B, TYPE_F, TYPE_F, TYPE_F, TYPE_B};

typedef struct {
    const GradientRequest *request;
    const bool *is_active, *is_varying;
    uint32_t state; /* a global */
    bool may_move;
} Measure;

static Value get(const Rewrite *r, uint32_t slot)
{
    return ir_load(r->b, ((const Measure *)r->pass)->state, state_types[slot], ir_int(r->b, slot));
}

static void set(const Rewrite *r, uint32_t slot, Value value)
{
    ir_store(r->b, ((const Measure *)r->pass)->state, ir_int(r->b, slot), value);
}

static Value change_in(Builder *b, Op direction, Value x)
{
    return ir_emit(b, direction, TYPE_F, DERIVATIVE_HELD | DERIVATIVE_FINITE, &x, 1);
}

static Value differs(Builder *b, Value outcome)
{
    if (ir_type(b, outcome) == TYPE_B)
        outcome = ir_select(b, outcome, ir_float(b, 1), ir_float(b, 0));
    return ir_not(b, ir_feq(b, change_in(b, OP_ddx, outcome), ir_float(b, 0)));
}

/* Returns whether it is the first. */
static Value note_decision(const Rewrite *r, Value decider, Value lanes_differ)
{
    Builder *b = r->b;
    Value is_first = ir_and(b, lanes_differ, ir_not(b, get(r, HAS_DIFFERED)));
    set(r, DECIDER, ir_select(b, is_first, decider, get(r, DECIDER)));
    set(r, HAS_DIFFERED, ir_or(b, get(r, HAS_DIFFERED), lanes_differ));
    return is_first;
}

static void decide(const Rewrite *r, Value decider, Value lanes_differ)
{
    Value is_first = note_decision(r, decider, lanes_differ);
    set(r, CHANGE_ALONG, ir_select(r->b, is_first, change_in(r->b, OP_ddy, decider), get(r, CHANGE_ALONG)));
}

/* Lanes that are a whole pixel apart would pass too many that have nothing to do with the edge. */
static void decide_kink(const Rewrite *r, Value decider)
{
    Builder *b = r->b;
    Value is_close = ir_flt(b, get(r, STEP), ir_float(b, 1));
    note_decision(r, decider, ir_and(b, is_close, differs(b, ir_flt(b, decider, ir_float(b, 0)))));
}

static void decide_texel(const Rewrite *r, Value at)
{
    const Measure *m = r->pass;
    Builder *b = r->b;
    uint32_t imm = ir_inst(r->from, at)->imm, sampler;
    const Value *operands = ir_operands(r->from, at);
    if (SAMPLE_FORM(imm) >= SAMPLE_FETCH || SAMPLE_KIND(imm) != TEXTURE_2D ||
        !ir_is_const(r->from, operands[SAMPLE_SAMPLER], &sampler) || sampler >= b->module->samplers.count)
        return;
    const SamplerState *state = &m->request->state.samplers[sampler];
    for (uint32_t axis = 0; axis < 2 && state->format && state->filter == FILTER_NEAREST; axis++) {
        Value coordinate = operands[SAMPLE_COORD + axis];
        if (!m->is_active[coordinate] || !m->is_varying[coordinate])
            continue;
        Value size = ir_emit(b, OP_word, TYPE_I, sampler, (Value[]){ir_int(b, TEXTURE_WIDTH + axis)}, 1);
        Value texels = ir_fmul(b, r->map[coordinate], ir_stof(b, size));
        decide(r, texels, differs(b, ir_floor(b, texels)));
    }
}

static void decide_by_operands(const Rewrite *r, Value at)
{
    Builder *b = r->b;
    const Value *x = rewrite_operands(r, at, 0);
    Value result = r->map[at], zero = ir_float(b, 0);
    switch (ir_inst(r->from, at)->op) {
    case OP_flt:
    case OP_fle: decide(r, ir_fsub(b, x[0], x[1]), differs(b, result)); break;
    case OP_floor:
    case OP_ceil:
    case OP_trunc:
    case OP_round: decide(r, x[0], differs(b, result)); break;
    case OP_fract:
        if (((const Measure *)r->pass)->is_active[at])
            decide(r, x[0], differs(b, ir_floor(b, x[0])));
        break;
    case OP_ftos:
    case OP_ftou: decide(r, x[0], differs(b, ir_op1(b, OP_trunc, x[0]))); break;
    case OP_atan2:
        decide(r, x[0], ir_and(b, differs(b, ir_flt(b, x[0], zero)), ir_flt(b, x[1], zero)));
        break;
    case OP_fmin:
    case OP_fmax: decide_kink(r, ir_fsub(b, x[0], x[1])); break;
    case OP_fabs: decide_kink(r, x[0]); break;
    default: break;
    }
}

/* The shader's own derivatives are by the pixel, and along the picture's axes. */
static Value rescale_derivative(const Rewrite *r, Value at)
{
    Builder *b = r->b;
    const Inst *inst = ir_inst(r->from, at);
    const Value *x = rewrite_operands(r, at, 0);
    Value same = ir_emit(b, inst->op, TYPE_F, inst->imm, x, 1);
    Value other = ir_emit(b, inst->op == OP_ddx ? OP_ddy : OP_ddx, TYPE_F, inst->imm, x, 1);
    return ir_fdiv(b, ir_select(b, get(r, IS_VERTICAL), other, same), get(r, STEP));
}

/* Sums and products alone make nothing steep, so a tint or a blur's weights need no search for edges. */
static bool may_be_steep(const Measure *m, const Function *function, Value at)
{
    const Value *x = ir_operands(function, at);
    switch (ir_inst(function, at)->op) {
    case OP_fadd:
    case OP_fsub:
    case OP_fmul:
    case OP_fma:
    case OP_fneg:
    case OP_select:
    case OP_store:
    case OP_call: return false;
    case OP_fdiv: return m->is_active[x[1]];
    default: return !ir_has(function, at, CONTROL_FLOW);
    }
}

static void measure_inst(Rewrite *r, Value at)
{
    Measure *m = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    const Value *operands = ir_operands(r->from, at);
    if (op_has(inst->op, DERIVATIVE)) {
        r->map[at] = rescale_derivative(r, at);
        return;
    }
    /* Lanes that part with no active decision before it are at an edge that does not move. */
    if (inst->op == OP_if && m->is_varying[operands[0]])
        set(r, HAS_DIFFERED, ir_or(r->b, get(r, HAS_DIFFERED), differs(r->b, r->map[operands[0]])));
    rewrite_copy(r, at);
    bool is_active = false;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        is_active |= m->is_active[operands[i]];
    m->may_move |= is_active && (m->is_varying[at] || inst->op == OP_sample) && may_be_steep(m, r->from, at);
    if (inst->op == OP_sample)
        decide_texel(r, at);
    else if (is_active && m->is_varying[at])
        decide_by_operands(r, at);
}

/* The differences leave as the adjoints of the two parameters that they multiply. */
static Value emit_mark(const Rewrite *r, const Value *color)
{
    Builder *b = r->b;
    Value weighed = ir_float(b, 0);
    for (uint32_t i = 0; i < 4; i++)
        weighed = ir_mad(b, color[i], 1 + POINT_WEIGHT + i, weighed);
    decide(r, weighed, ir_bool(b, true));
    Value mark = get(r, DECIDER);
    mark = ir_mad(b, change_in(b, OP_ddx, mark), 1 + POINT_ACROSS, mark);
    return ir_mad(b, get(r, CHANGE_ALONG), 1 + POINT_ALONG, mark);
}

static void measure_entry(Module *module, Measure *m, Arena *arena)
{
    Builder b;
    builder_start(&b, module, "edge", memset(arena_array(arena, uint8_t, POINT_SIZE), TYPE_F, POINT_SIZE),
                  POINT_SIZE);
    Rewrite r = rewrite_start(&b, module_entry(module), measure_inst, m, arena);
    rewrite_map_followers(&r, 0, 2, 1);
    ir_emit(&b, OP_clear, TYPE_V, m->state, NULL, 0);
    set(&r, STEP, 1 + POINT_STEP);
    set(&r, IS_VERTICAL, ir_flt(&b, ir_float(&b, 0), 1 + POINT_IS_VERTICAL));
    const Value *color = rewrite_body(&r);
    b.flags = 0;
    replace_entry(module, builder_finish(&b, (Value[]){emit_mark(&r, color)}, (uint8_t[]){TYPE_F}, 1));
}

bool pass_measure_edges(Module *module, const GradientRequest *request)
{
    Arena arena = {0};
    Activity activity = activity_of(module, request, 0, &arena);
    Rates rates = rates_of(module, &arena);
    Measure m = {request, .state = module_add_variable(module, "edge", STATE_SIZE, state_types)};
    module->variables.items[m.state].is_global = true;
    for (uint32_t i = 0; i < module->functions.count; i++) {
        m.is_active = activity.values[i];
        m.is_varying = rates.functions[i].is_varying;
        if (i + 1 < module->functions.count)
            rewrite_function(module, &module->functions.items[i], measure_inst, &m);
        else
            measure_entry(module, &m, &arena);
    }
    arena_free(&arena);
    return m.may_move;
}
