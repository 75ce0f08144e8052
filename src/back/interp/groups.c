#include "back/interp/groups.h"

#include "ir/elements.h"
#include "ir/eval.h"
#include "ir/wide.h"

#include <assert.h>

enum { LANE_WORDS = MAX_GROUP_SIZE / 64 };

typedef struct {
    uint64_t words[LANE_WORDS];
} Lanes;

struct GroupInterpreter {
    const Module *module;
    size_t *function_rows, *variable_rows; /* into scratch, in rows of one word for each invocation */
    size_t staging_row, row_count;
    uint32_t invocations, width; /* the second is rounded up to whole words of lanes */
    InterpObserver *observe;
    void *observer;
};

typedef struct {
    const GroupInterpreter *interpreter;
    const GroupInputs *inputs;
    GroupChecker *checker;
    uint32_t *memory, *staging;
    uint32_t width;

    const Function *function;
    uint32_t *registers;
} Engine;

static bool has_lane(const Lanes *lanes, uint32_t lane)
{
    return lanes->words[lane / 64] >> lane % 64 & 1;
}

#define FOR_EACH_LANE(lane, m, lanes)                      \
    for (uint32_t lane = 0; (lane) < (m)->width; (lane)++) \
        if (has_lane((lanes), (lane)))

static uint32_t count_lanes(const Engine *m, const Lanes *lanes)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < m->width / 64; i++)
        count += lanes->words[i] ? (uint32_t)__builtin_popcountll(lanes->words[i]) : 0;
    return count;
}

static bool is_empty(const Engine *m, const Lanes *lanes)
{
    uint64_t any = 0;
    for (uint32_t i = 0; i < m->width / 64; i++)
        any |= lanes->words[i];
    return !any;
}

static void add_lanes(const Engine *m, Lanes *to, const Lanes *more)
{
    for (uint32_t i = 0; i < m->width / 64; i++)
        to->words[i] |= more->words[i];
}

static uint32_t *row(const Engine *m, Value value)
{
    return m->registers + (size_t)value * m->width;
}

static uint32_t *operand(const Engine *m, Value at, uint32_t index)
{
    return row(m, ir_operands(m->function, at)[index]);
}

/* Copies an instruction's operands into consecutive rows, all at once, since the two may overlap. */
static void pass_operands(const Engine *m, Value at, uint32_t *to, const Lanes *lanes)
{
    size_t count = is_empty(m, lanes) ? 0 : ir_inst(m->function, at)->operand_count;
    for (size_t i = 0; i < count; i++)
        memcpy(m->staging + i * m->width, operand(m, at, (uint32_t)i), m->width * sizeof *to);
    for (size_t i = 0; i < count; i++)
        FOR_EACH_LANE (lane, m, lanes)
            to[i * m->width + lane] = m->staging[i * m->width + lane];
}

/* Control flow. Each function leaves in `active` the lanes that go on. An opener's own row, which has at
 * least 64 words, collects the lanes that have exited to it. */

static Value run_arm(const Engine *m, Value first, Lanes *active);

static Lanes *exited(const Engine *m, Value opener)
{
    return (Lanes *)row(m, opener);
}

static Value fall_out(const Engine *m, Value first, Lanes *active)
{
    Value closer = run_arm(m, first, active),
          end = ir_inst(m->function, ir_inst(m->function, closer)->imm)->imm;
    pass_operands(m, closer, row(m, end + 1), active);
    return closer;
}

static void run_if(const Engine *m, Value at, Lanes *active)
{
    Lanes chosen = {0};
    const uint32_t *condition = operand(m, at, 0);
    FOR_EACH_LANE (lane, m, active)
        chosen.words[lane / 64] |= (uint64_t)condition[lane] << lane % 64;
    for (uint32_t i = 0; i < LANE_WORDS; i++)
        active->words[i] &= ~chosen.words[i];
    fall_out(m, fall_out(m, at + 1, &chosen) + 1, active);
    add_lanes(m, active, &chosen);
}

static void run_block(const Engine *m, Value at, Lanes *active)
{
    *exited(m, at) = (Lanes){0};
    fall_out(m, at + 1, active);
    add_lanes(m, active, exited(m, at));
}

static bool is_cancelled(const Engine *m)
{
    return atomic_load_explicit(m->inputs->kernel.cancel, memory_order_relaxed);
}

static void run_loop(const Engine *m, Value at, Lanes *active)
{
    *exited(m, at) = (Lanes){0};
    for (Value source = at; !is_empty(m, active) && !is_cancelled(m); source = run_arm(m, at + 1, active))
        pass_operands(m, source, row(m, at + 1), active);
    *active = *exited(m, at);
}

static Engine enter(const Engine *m, uint32_t function)
{
    Engine callee = *m;
    callee.function = m->interpreter->module->functions.items[function];
    callee.registers = m->memory + m->interpreter->function_rows[function] * m->width;
    return callee;
}

static void run_call(const Engine *m, Value at, Lanes *active)
{
    Engine callee = enter(m, ir_inst(m->function, at)->imm);
    if (is_cancelled(m))
        *active = (Lanes){0};
    pass_operands(m, at, row(&callee, 1), active);
    run_block(&callee, 0, active);
    memcpy(row(m, at + 1), row(&callee, ir_first_return(callee.function)),
           (size_t)ir_result_count(m->function, at) * m->width * sizeof *m->memory);
}

/* Memory */

static void access_variable(const Engine *m, Value at, const Lanes *active)
{
    const Inst *inst = ir_inst(m->function, at);
    const Variable *variable = &m->interpreter->module->variables.items[inst->imm];
    uint32_t *first = m->memory + m->interpreter->variable_rows[inst->imm] * m->width;
    FOR_EACH_LANE (lane, m, active) {
        for (size_t i = 0; inst->op == OP_clear && i < variable->size; i++)
            first[i * m->width + lane] = 0;
        size_t index = inst->op == OP_clear ? 0 : operand(m, at, 0)[lane];
        assert(inst->op == OP_clear || index < variable->size);
        if (inst->op == OP_table || inst->op == OP_load)
            row(m, at)[lane] =
                variable->contents ? variable->contents[index] : first[index * m->width + lane];
        else if (inst->op == OP_store && operand(m, at, 2)[lane])
            first[index * m->width + lane] = operand(m, at, 1)[lane];
    }
}

static uint32_t update(uint8_t *bytes, uint32_t how, uint32_t value, uint32_t expected)
{
    _Atomic uint32_t *word = (_Atomic uint32_t *)(bytes - (uintptr_t)bytes % 4);
    uint32_t old = atomic_load(word), next;
    do {
        if (how == ATOMIC_COMPARE && old != expected)
            break;
        next = how >= ATOMIC_EXCHANGE ? value : ir_eval((Op)how, old, value, 0);
    } while (!atomic_compare_exchange_weak(word, &old, next));
    return old;
}

static void access_memory(const Engine *m, Value at, const Lanes *active)
{
    const Inst *inst = ir_inst(m->function, at);
    uint32_t memory = ACCESS_MEMORY(inst->imm), size = ACCESS_BYTES(inst->imm), *result = row(m, at);
    const uint32_t *addresses = operand(m, at, 0), *values = operand(m, at, 1);
    const uint32_t *is_inside = operand(m, at, inst->operand_count - 1);
    FOR_EACH_LANE (lane, m, active) {
        result[lane] = 0;
        if (!is_inside[lane])
            continue;
        assert((uint64_t)addresses[lane] + size <= m->inputs->sizes[memory]);
        uint8_t *bytes = m->inputs->memories[memory] + addresses[lane];
        if (m->checker)
            checker_access(m->checker, inst, lane, addresses[lane]);
        if (inst->op == OP_atomic)
            result[lane] = update(bytes, ACCESS_HOW(inst->imm), values[lane], operand(m, at, 2)[lane]);
        else if (inst->op == OP_write)
            memcpy(bytes, &values[lane], size);
        else
            memcpy(&result[lane], bytes, size);
    }
}

static void run_barrier(const Engine *m, const Inst *inst, const Lanes *active)
{
    if (inst->imm == BARRIER_MEMORY)
        atomic_thread_fence(memory_order_seq_cst);
    if (m->checker)
        checker_barrier(m->checker, inst, active->words, count_lanes(m, active));
}

/* Subgroups */

static void reduce(uint32_t imm, uint32_t *x, uint32_t size)
{
    Op op = REDUCE_OP(imm);
    uint32_t identity = ir_identity(op), before[MAX_SUBGROUP_SIZE];
    for (uint32_t distance = 1; distance < REDUCE_CLUSTER(imm); distance *= 2) {
        memcpy(before, x, size * sizeof *x);
        for (uint32_t lane = 0; lane < size; lane++) {
            uint32_t other = REDUCE_KIND(imm) == REDUCE_TOTAL ? before[lane ^ distance]
                             : lane < distance                ? identity
                                                              : before[lane - distance];
            x[lane] = ir_eval(op, before[lane], other, 0);
        }
    }
    if (REDUCE_KIND(imm) == REDUCE_EXCLUSIVE) {
        memmove(x + 1, x, (size - 1) * sizeof *x);
        x[0] = identity;
    }
}

static void exchange(const Engine *m, Value at, const Lanes *active)
{
    const Inst *inst = ir_inst(m->function, at);
    uint32_t size = m->interpreter->module->compute.subgroup_size;
    uint32_t idle = inst->op == OP_reduce ? ir_identity(REDUCE_OP(inst->imm)) : 0;
    for (uint32_t first = 0; first < m->width; first += size) {
        uint32_t x[MAX_SUBGROUP_SIZE], *result = row(m, at) + first;
        uint64_t votes = 0;
        for (uint32_t lane = 0; lane < size; lane++) {
            x[lane] = has_lane(active, first + lane) ? operand(m, at, 0)[first + lane] : idle;
            votes |= (uint64_t)(x[lane] & 1) << lane;
        }
        if (inst->op == OP_reduce)
            reduce(inst->imm, x, size);
        for (uint32_t lane = 0; lane < size; lane++)
            result[lane] = inst->op == OP_ballot ? (uint32_t)(votes >> 32 * inst->imm)
                           : inst->op == OP_reduce
                               ? x[lane]
                               : x[shuffle_source(inst->imm, lane, operand(m, at, 1)[first + lane], size)];
    }
}

/* Instructions */

static void compute_wide(const Engine *m, Value at, const Lanes *active)
{
    const Inst *inst = ir_inst(m->function, at);
    uint32_t result_count = ir_result_count(m->function, at);
    FOR_EACH_LANE (lane, m, active) {
        uint64_t x[3] = {0};
        for (uint32_t i = 0; i < inst->operand_count; i++)
            x[i / 2] |= (uint64_t)operand(m, at, i)[lane] << i % 2 * 32;
        uint64_t result = ir_eval_wide(inst->imm, x[0], x[1], x[2]);
        for (uint32_t i = 0; i < result_count; i++)
            row(m, at + 1 + i)[lane] = (uint32_t)(result >> 32 * i);
    }
}

static void fill(const Engine *m, Value at, uint32_t first, uint32_t step)
{
    uint32_t *result = row(m, at);
    for (uint32_t lane = 0; lane < m->width; lane++)
        result[lane] = first + lane * step;
}

static void run_inst(const Engine *m, Value at, Lanes *active)
{
    const Inst *inst = ir_inst(m->function, at);
    const GroupInterpreter *interpreter = m->interpreter;
    switch (inst->op) {
    case OP_if: run_if(m, at, active); break;
    case OP_block: run_block(m, at, active); break;
    case OP_loop: run_loop(m, at, active); break;
    case OP_call: run_call(m, at, active); break;
    case OP_exit:
        pass_operands(m, at, row(m, ir_inst(m->function, inst->imm)->imm + 1), active);
        add_lanes(m, exited(m, inst->imm), active);
        *active = (Lanes){0};
        break;
    case OP_param: break;
    case OP_const: fill(m, at, inst->imm, 0); break;
    case OP_extent: fill(m, at, m->inputs->sizes[inst->imm], 0); break;
    case OP_builtin: fill(m, at, m->inputs->builtins[inst->imm], inst->imm == BUILTIN_INVOCATION); break;
    case OP_table:
    case OP_load:
    case OP_store:
    case OP_clear: access_variable(m, at, active); break;
    case OP_fetch:
    case OP_read:
    case OP_write:
    case OP_atomic: access_memory(m, at, active); break;
    case OP_barrier: run_barrier(m, inst, active); break;
    case OP_bounds:
        FOR_EACH_LANE (lane, m, active)
            if (m->checker && operand(m, at, 0)[lane] >= operand(m, at, 1)[lane])
                checker_out_of_range(m->checker, inst, lane, operand(m, at, 0)[lane],
                                     operand(m, at, 1)[lane]);
        break;
    case OP_ballot:
    case OP_shuffle:
    case OP_reduce: exchange(m, at, active); break;
    case OP_wide: compute_wide(m, at, active); break;
    case OP_trace:
        for (uint32_t i = 0; interpreter->observe && i < m->width / 64; i++)
            if (active->words[i])
                interpreter->observe(interpreter->observer, inst->imm, active->words[i]);
        break;
    default: {
        const uint32_t *operands[3];
        for (uint32_t i = 0; i < 3; i++)
            operands[i] = operand(m, at, i < inst->operand_count ? i : 0);
        assert(ir_can_eval(inst->op));
        ir_eval_lanes(inst->op, row(m, at), operands, interpreter->invocations);
    }
    }
}

/* Returns the arm's closer. */
static Value run_arm(const Engine *m, Value first, Lanes *active)
{
    Value at = first;
    for (; !ir_has(m->function, at, CLOSES); at = ir_skip(m->function, at))
        if (!is_empty(m, active))
            run_inst(m, at, active);
    return at;
}

/* Entry points */

GroupInterpreter *group_interp_create(const Module *module, Arena *arena)
{
    GroupInterpreter *interpreter = arena_new(arena, GroupInterpreter);
    uint32_t invocations = compute_invocations(&module->compute);
    *interpreter = (GroupInterpreter){module, arena_array(arena, size_t, module->functions.count),
                                      arena_array(arena, size_t, module->variables.count),
                                      .invocations = invocations, .width = (invocations + 63) & ~63U};
    interpreter->row_count = interp_lay_out(module, interpreter->function_rows, interpreter->variable_rows,
                                            &interpreter->staging_row, arena);
    return interpreter;
}

void group_interp_observe(GroupInterpreter *interpreter, InterpObserver *observe, void *user)
{
    interpreter->observe = observe;
    interpreter->observer = user;
}

size_t group_interp_scratch_size(const GroupInterpreter *interpreter)
{
    return interpreter->row_count * interpreter->width * sizeof(uint32_t);
}

void group_interp_run(const GroupInterpreter *interpreter, const GroupInputs *inputs, GroupChecker *checker,
                      void *scratch)
{
    Engine host = {interpreter, inputs, checker, scratch, .width = interpreter->width};
    host.staging = host.memory + interpreter->staging_row * host.width;
    Engine m = enter(&host, interpreter->module->functions.count - 1);
    Lanes active = {0};
    for (uint32_t lane = 0; lane < interpreter->invocations; lane++)
        active.words[lane / 64] |= 1ULL << lane % 64;
    if (checker)
        checker_start_group(checker, inputs);
    run_block(&m, 0, &active);
}
