/* A strip 8 pixels wide runs in lockstep. Arithmetic is done for every lane, so that an idle neighbour
 * has a plausible value for derivatives; memory, results and parameters are touched for active lanes only. */
#include "back/interp/interp.h"

#include "ir/eval.h"

#include <assert.h>
#include <math.h>

enum { STRIP_WIDTH = INTERP_STRIP_WIDTH, MAX_LANES = 64 };

typedef uint64_t Lanes; /* one bit for each */

struct Interpreter {
    const Module *module;
    /* Offsets into scratch, in rows of one word for each lane. There is no recursion, so each function
     * has its own registers. */
    size_t *function_rows, *variable_rows;
    size_t staging_row, row_count;
    uint32_t lanes;
    InterpObserver *observe;
    void *observer;
};

typedef struct {
    const Interpreter *interpreter;
    const RunInputs *inputs;
    const uint32_t *hoisted;
    uint32_t *memory, *staging;
    uint32_t width; /* lanes in a row: 1 for the setup function */
    uint32_t x, y;
    Lanes is_real; /* not there only for derivatives */

    const Function *function;
    uint32_t *registers;
} Engine;

#define FOR_EACH_LANE(lane, lanes) \
    for (Lanes rest = (lanes), lane; rest && ((lane) = (Lanes)__builtin_ctzll(rest), true); rest &= rest - 1)

static Lanes run_arm(Engine *m, Value first, Lanes active, Value *closer);

static uint32_t *row(const Engine *m, Value value)
{
    return m->registers + (size_t)value * m->width;
}

static uint32_t *operand(const Engine *m, Value at, uint32_t index)
{
    return row(m, ir_operands(m->function, at)[index]);
}

static void copy_lanes(uint32_t *to, const uint32_t *from, Lanes lanes)
{
    FOR_EACH_LANE (lane, lanes)
        to[lane] = from[lane];
}

/* Copies an instruction's operands into consecutive rows, all at once, since the two may overlap. */
static void pass_operands(const Engine *m, Value at, uint32_t *to, Lanes lanes)
{
    size_t count = lanes ? ir_inst(m->function, at)->operand_count : 0;
    for (size_t i = 0; i < count; i++)
        memcpy(m->staging + i * m->width, operand(m, at, (uint32_t)i), m->width * sizeof *to);
    for (size_t i = 0; i < count; i++)
        copy_lanes(to + i * m->width, m->staging + i * m->width, lanes);
}

/* Control flow. The start of an opener's own row collects the lanes that have exited to it. */

static Lanes exited(const Engine *m, Value opener)
{
    const uint32_t *words = row(m, opener);
    return words[0] | (m->width > 1 ? (Lanes)words[1] << 32 : 0);
}

static void set_exited(const Engine *m, Value opener, Lanes lanes)
{
    row(m, opener)[0] = (uint32_t)lanes;
    if (m->width > 1)
        row(m, opener)[1] = (uint32_t)(lanes >> 32);
}

static Lanes fall_out(Engine *m, Value first, Lanes active, Value *closer)
{
    active = run_arm(m, first, active, closer);
    Value end = ir_inst(m->function, ir_inst(m->function, *closer)->imm)->imm;
    pass_operands(m, *closer, row(m, end + 1), active);
    return active;
}

static Lanes run_if(Engine *m, Value at, Lanes active)
{
    Lanes chosen = 0;
    Value closer;
    FOR_EACH_LANE (lane, active)
        chosen |= (Lanes)operand(m, at, 0)[lane] << lane;
    Lanes after = fall_out(m, at + 1, chosen, &closer);
    return after | fall_out(m, closer + 1, active & ~chosen, &closer);
}

static Lanes run_block(Engine *m, Value at, Lanes active)
{
    Value end;
    set_exited(m, at, 0);
    active = fall_out(m, at + 1, active, &end);
    return active | exited(m, at);
}

static Lanes run_loop(Engine *m, Value at, Lanes active)
{
    Value source = at;
    set_exited(m, at, 0);
    while (active && !atomic_load_explicit(m->inputs->cancel, memory_order_relaxed)) {
        pass_operands(m, source, row(m, at + 1), active);
        active = run_arm(m, at + 1, active, &source);
    }
    return exited(m, at);
}

static Engine enter(const Engine *m, uint32_t function)
{
    Engine callee = *m;
    callee.function = m->interpreter->module->functions.items[function];
    callee.registers = m->memory + m->interpreter->function_rows[function] * m->width;
    return callee;
}

static Lanes run_call(const Engine *m, Value at, Lanes active)
{
    Engine callee = enter(m, ir_inst(m->function, at)->imm);
    pass_operands(m, at, row(&callee, 1), UINT64_MAX >> (MAX_LANES - m->width));
    if (atomic_load_explicit(m->inputs->cancel, memory_order_relaxed))
        return 0;
    active = run_block(&callee, 0, active);
    memcpy(row(m, at + 1), row(&callee, ir_first_return(callee.function)),
           (size_t)ir_result_count(m->function, at) * m->width * sizeof *m->memory);
    return active;
}

/* Instructions */

static uint32_t *element(const Engine *m, uint32_t variable, uint32_t index)
{
    assert(index < m->interpreter->module->variables.items[variable].size);
    return m->memory + (m->interpreter->variable_rows[variable] + index) * m->width;
}

static uint32_t read_word(const Engine *m, const Inst *inst, uint32_t index, uint32_t lane)
{
    switch (inst->op) {
    case OP_uniform: return m->inputs->uniforms[index];
    case OP_table: return m->interpreter->module->variables.items[inst->imm].contents[index];
    case OP_word: return m->inputs->textures[inst->imm][index];
    default: return element(m, inst->imm, index)[lane];
    }
}

static void differentiate(const Engine *m, Value at, Lanes active)
{
    const Inst *inst = ir_inst(m->function, at);
    const uint32_t *x = operand(m, at, 0), step = inst->op == OP_ddx ? 1 : STRIP_WIDTH;
    for (uint32_t lane = 0; lane < m->width; lane++) {
        uint32_t corner = lane & ~(1U | STRIP_WIDTH),
                 first = inst->imm & DERIVATIVE_COARSE ? corner : lane & ~step;
        Lanes pair = (Lanes)1 << first | (Lanes)1 << (first + step);
        float slope = bits_float(x[first + step]) - bits_float(x[first]);
        row(m, at)[lane] = (active & pair) == pair || isfinite(slope) ? float_bits(slope) : 0;
    }
}

static void trace(const Engine *m, Value at, Lanes active)
{
    const Inst *inst = ir_inst(m->function, at);
    if (m->interpreter->observe)
        m->interpreter->observe(m->interpreter->observer, inst->imm, active);
    Lanes traced = m->inputs->trace ? active & m->is_real : 0;
    FOR_EACH_LANE (lane, traced) {
        for (uint32_t i = 0; i < inst->operand_count; i++)
            m->staging[i] = operand(m, at, i)[lane];
        m->inputs->trace(m->inputs->trace_user, m->x + lane % STRIP_WIDTH, m->y + lane / STRIP_WIDTH,
                         &m->interpreter->module->trace_points.items[inst->imm], inst->place, m->staging,
                         inst->operand_count);
    }
}

static void compute(const Engine *m, Value at)
{
    const Inst *inst = ir_inst(m->function, at);
    const uint32_t *operands[3];
    for (uint32_t i = 0; i < 3; i++)
        operands[i] = operand(m, at, i < inst->operand_count ? i : 0);
    ir_eval_lanes(inst->op, row(m, at), operands, m->width);
}

/* Returns the lanes that go on to the next instruction. */
static Lanes run_inst(Engine *m, Value at, Lanes active)
{
    const Inst *inst = ir_inst(m->function, at);
    switch (inst->op) {
    case OP_if: return run_if(m, at, active);
    case OP_block: return run_block(m, at, active);
    case OP_loop: return run_loop(m, at, active);
    case OP_call: return run_call(m, at, active);
    case OP_exit:
        pass_operands(m, at, row(m, ir_inst(m->function, inst->imm)->imm + 1), active);
        set_exited(m, inst->imm, exited(m, inst->imm) | active);
        return 0;
    case OP_param: break;
    case OP_const:
    case OP_hoisted:
        for (uint32_t lane = 0; lane < m->width; lane++)
            row(m, at)[lane] = inst->op == OP_const ? inst->imm : m->hoisted[inst->imm];
        break;
    case OP_uniform:
    case OP_table:
    case OP_word:
    case OP_load:
        memset(row(m, at), 0, m->width * sizeof *m->memory);
        FOR_EACH_LANE (lane, active)
            row(m, at)[lane] = read_word(m, inst, operand(m, at, 0)[lane], lane);
        break;
    case OP_store:
        FOR_EACH_LANE (lane, active)
            if (operand(m, at, 2)[lane])
                element(m, inst->imm, operand(m, at, 0)[lane])[lane] = operand(m, at, 1)[lane];
        break;
    case OP_clear:
        for (uint32_t i = 0; i < m->interpreter->module->variables.items[inst->imm].size; i++)
            copy_lanes(element(m, inst->imm, i), (uint32_t[MAX_LANES]){0}, active);
        break;
    case OP_ddx:
    case OP_ddy: differentiate(m, at, active); break;
    case OP_trace: trace(m, at, active); break;
    default: compute(m, at);
    }
    return active;
}

/* Returns the lanes that reach the arm's closer. */
static Lanes run_arm(Engine *m, Value first, Lanes active, Value *closer)
{
    for (*closer = first; !ir_has(m->function, *closer, CLOSES); *closer = ir_skip(m->function, *closer))
        if (active)
            active = run_inst(m, *closer, active);
    return active;
}

/* Entry points */

static size_t most_operands(const Function *function, size_t most)
{
    for (Value at = 0; at < function->insts.count; at++)
        most = ir_inst(function, at)->operand_count > most ? ir_inst(function, at)->operand_count : most;
    return most;
}

size_t interp_lay_out(const Module *module, size_t *function_rows, size_t *variable_rows, size_t *staging_row,
                      Arena *arena)
{
    size_t rows = 0, staged = 0;
    for (uint32_t i = 0; i < module->functions.count; i++) {
        function_rows[i] = rows;
        rows += module->functions.items[i]->insts.count;
        staged = most_operands(module->functions.items[i], staged);
    }
    const bool *is_used = module_used_variables(module, arena);
    for (uint32_t i = 0; i < module->variables.count; i++) {
        variable_rows[i] = rows;
        rows += is_used[i] && !module->variables.items[i].contents ? module->variables.items[i].size : 0;
    }
    *staging_row = rows;
    return rows + staged;
}

Interpreter *interp_create(const Module *module, Arena *arena)
{
    Interpreter *interpreter = arena_new(arena, Interpreter);
    *interpreter =
        (Interpreter){module, arena_array(arena, size_t, module->functions.count),
                      arena_array(arena, size_t, module->variables.count), .lanes = 2 * STRIP_WIDTH};
    interpreter->row_count = interp_lay_out(module, interpreter->function_rows, interpreter->variable_rows,
                                            &interpreter->staging_row, arena);
    return interpreter;
}

void interp_observe(Interpreter *interpreter, InterpObserver *observe, void *user)
{
    interpreter->lanes = MAX_LANES;
    interpreter->observe = observe;
    interpreter->observer = user;
}

size_t interp_setup_scratch_size(const Interpreter *interpreter)
{
    const Function *setup = interpreter->module->setup;
    return setup ? most_operands(setup, 0) * sizeof(uint32_t) + setup->insts.count * sizeof(uint32_t) : 0;
}

size_t interp_scratch_size(const Interpreter *interpreter)
{
    return interpreter->row_count * interpreter->lanes * sizeof(uint32_t);
}

void interp_run_setup(const Interpreter *interpreter, const RunInputs *inputs, uint32_t *hoisted,
                      void *scratch)
{
    const Function *setup = interpreter->module->setup;
    if (!setup)
        return;
    Engine m = {interpreter, inputs, hoisted, .width = 1, .function = setup, .registers = scratch};
    Value first = ir_first_return(setup);
    m.staging = row(&m, setup->insts.count);
    size_t size = (setup->insts.count - first) * sizeof *hoisted;
    if (run_block(&m, 0, 1))
        memcpy(hoisted, row(&m, first), size);
}

static void draw_strip(Engine *m, const DrawArea *area, uint32_t left, uint32_t bottom)
{
    Lanes active = 0;
    m->x = area->x + left;
    m->y = area->y + bottom;
    m->is_real = 0;
    for (uint32_t lane = 0; lane < m->width; lane++) {
        uint32_t x = lane % STRIP_WIDTH, y = lane / STRIP_WIDTH;
        row(m, 1)[lane] = float_bits((float)(m->x + x) + .5F);
        row(m, 2)[lane] = float_bits((float)(m->y + y) + .5F);
        active |= (Lanes)(left + (x & ~1U) < area->width && bottom + (y & ~1U) < area->height) << lane;
        m->is_real |= (Lanes)(left + x < area->width && bottom + y < area->height) << lane;
    }
    Lanes finished = run_block(m, 0, active) & m->is_real;

    Value first = ir_first_return(m->function);
    size_t words = m->function->insts.count - first - 1;
    FOR_EACH_LANE (lane, finished) {
        char *line = (char *)area->pixels + (ptrdiff_t)(bottom + lane / STRIP_WIDTH) * area->stride;
        for (size_t i = 0; i < words && !row(m, first + words)[lane]; i++)
            memcpy(line + ((left + lane % STRIP_WIDTH) * words + i) * 4, &row(m, first + i)[lane], 4);
    }
}

void interp_draw(const Interpreter *interpreter, const RunInputs *inputs, const uint32_t *hoisted,
                 const DrawArea *area, void *scratch)
{
    Engine host = {interpreter, inputs, hoisted, scratch, .width = interpreter->lanes};
    host.staging = host.memory + interpreter->staging_row * interpreter->lanes;
    Engine m = enter(&host, interpreter->module->functions.count - 1);
    for (uint32_t bottom = 0; bottom < area->height; bottom += interpreter->lanes / STRIP_WIDTH)
        for (uint32_t left = 0; left < area->width && !atomic_load(inputs->cancel); left += STRIP_WIDTH)
            draw_strip(&m, area, left, bottom);
}
