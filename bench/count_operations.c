/* Linked into a copy of the program, this counts the vector operations that fragment kernels execute, and
 * prints the totals as a last line of JSON. cpu/limit.py compares them with the processor's rates. */
#include "back/cpu/codegen.h"
#include "back/cpu/cpu.h"
#include "ir/emit.h"
#include "ir/rewrite.h"

#include <stdio.h>

typedef enum { MULTIPLIES, DIVISIONS, ROOTS, OTHERS, KINDS } Kind;

typedef struct {
    TileShape tile;
    const bool *varies_along[2];
    uint32_t pending[KINDS];
} Counter;

static atomic_ullong totals[KINDS];

static uint32_t parts_computed(const Counter *counter, Value at)
{
    bool along_x = counter->varies_along[0][at], along_y = counter->varies_along[1][at];
    uint32_t across = counter->tile.parts_across, down = counter->tile.parts / across;
    return along_x || along_y ? (along_x ? across : 1) * (along_y ? down : 1) : 0;
}

static Kind kind_of(Op op)
{
    if (op == OP_fmul || op == OP_fma || op == OP_imul)
        return MULTIPLIES;
    return op == OP_fdiv ? DIVISIONS : op == OP_sqrt ? ROOTS : OTHERS;
}

static void add_pending(Builder *b, Counter *counter)
{
    for (uint32_t kind = 0; kind < KINDS; kind++) {
        Value operands[] = {ir_int(b, counter->pending[kind]), ir_float(b, 0), ir_float(b, 0),
                            ir_bool(b, true)};
        if (counter->pending[kind])
            ir_emit(b, OP_collect, TYPE_V, kind, operands, COUNT_OF(operands));
        counter->pending[kind] = 0;
    }
}

/* Each op is one operation, however many instructions it needs. Casts and logic on masks are free. */
static void count_inst(Rewrite *r, Value at)
{
    Counter *counter = r->pass;
    Op op = ir_inst(r->from, at)->op;
    bool is_logic = op == OP_and || op == OP_or || op == OP_xor || op == OP_not;
    if (ir_ops[op].cost && !is_logic)
        counter->pending[kind_of(op)] += parts_computed(counter, at);
    if (ir_has(r->from, at, OPENS) || op == OP_exit || ir_has(r->from, ir_skip(r->from, at), CLOSES))
        add_pending(r->b, counter);
    rewrite_copy(r, at);
}

static void add_to_total(void *user, uint32_t kind, const Collected *collected, uint32_t lanes)
{
    (void)user;
    (void)lanes;
    totals[kind] += collected->indices[0];
}

__attribute__((destructor)) static void print_totals(void)
{
    printf("{\"multiplies\": %llu, \"divisions\": %llu, \"roots\": %llu, \"others\": %llu}\n",
           totals[MULTIPLIES], totals[DIVISIONS], totals[ROOTS], totals[OTHERS]);
}

/* NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage) */
CpuCode *__real_cpu_compile(const Module *module, const CpuTarget *target, const CpuPlan *plan,
                            ShoalError *error);
void __real_cpu_draw(const CpuCode *kernel, const RunInputs *inputs, const uint32_t *hoisted,
                     const DrawArea *area, void *scratch);

CpuCode *__wrap_cpu_compile(Module *module, const CpuTarget *target, const CpuPlan *plan, ShoalError *error)
{
    Arena arena = {0};
    Rates along[2] = {rates_along(module, 0, &arena), rates_along(module, 1, &arena)};
    Counter counter = {.tile = tile_shape(target->vector_lanes, plan->lanes)};
    for (uint32_t i = 0; i < module->functions.count; i++) {
        for (uint32_t axis = 0; axis < 2; axis++)
            counter.varies_along[axis] = along[axis].functions[i].is_varying;
        rewrite_function(module, &module->functions.items[i], count_inst, &counter);
    }
    arena_free(&arena);
    return __real_cpu_compile(module, target, plan, error);
}

void __wrap_cpu_draw(const CpuCode *kernel, const RunInputs *inputs, const uint32_t *hoisted,
                     const DrawArea *area, void *scratch)
{
    RunInputs counting = *inputs;
    counting.collect = add_to_total;
    __real_cpu_draw(kernel, &counting, hoisted, area, scratch);
}
/* NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage) */
