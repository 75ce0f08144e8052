/* What a compute kernel's addresses cost. Its instructions have been charged as if neighbouring lanes always
 * took neighbouring words, so each further step is added here, and so are the bytes that memory moves. */
#include "analyze/cost.h"

#include <math.h>

enum { WORD_BYTES = 4 };

/* Bytes of one memory. */
typedef struct {
    double read, written;
    double wasted; /* by writes, in the parts of their sectors that they do not fill */
} Traffic;

/* A step takes a clock, or less in a unit that is wider than a step. */
static double clocks_of_steps(const Machine *m, const StepCounts *counts, double step_bytes,
                              double words_per_clock)
{
    return (counts->steps - counts->fewest) * m->simds * fmin(1, step_bytes / WORD_BYTES / words_per_clock);
}

static void charge_shared(const Machine *m, const AccessCounts *counts, Demand *demand, PlaceCost *place)
{
    double row = WORD_BYTES * m->local_banks;
    double clocks = clocks_of_steps(m, access_steps(counts, row), row, m->local_per_clock);
    demand->local += clocks;
    place->by_cause[CAUSE_BANK_CONFLICTS] += clocks;
}

static void charge_buffer(const Machine *m, const Inst *inst, const AccessCounts *counts, Traffic *traffic,
                          Demand *demand, PlaceCost *place)
{
    const StepCounts *sectors = access_steps(counts, m->sector_bytes);
    double clocks =
        clocks_of_steps(m, access_steps(counts, m->line_bytes), m->line_bytes, m->loads_per_clock);
    double bytes = sectors->fresh * m->sector_bytes;
    double wasted = inst->op == OP_write ? fmax(0, bytes - sectors->fewest * m->sector_bytes) : 0;
    traffic->read += inst->op == OP_write ? 0 : bytes;
    traffic->written += op_has(inst->op, WRITES) ? bytes - wasted : 0;
    traffic->wasted += wasted;
    demand->texture += clocks;
    place->by_cause[CAUSE_UNCOALESCED] += clocks;
}

/* The addresses of a cooperative matrix are not traced, and are taken to be consecutive. */
static void charge_matrix(const Workload *work, Value at, Traffic *traffic)
{
    const Compute *compute = &work->program->module->compute;
    const Inst *inst = ir_inst(gpu_program_function(work->program), at);
    const MatrixForm *form = &compute->matrix_forms.items[inst->imm];
    double bytes = work->profile.segments[work->program->segment_of[at]].lanes *
                   matrix_values(compute, form->rows, form->columns) * ir_elements[form->result].bytes;
    *(inst->op == OP_matrix_load ? &traffic[form->memory].read : &traffic[form->memory].written) += bytes;
}

static double stored_bytes(const Workload *work, uint32_t memory)
{
    return access_stored_bytes(&work->program->module->compute.memories.items[memory],
                               work->memory_bytes[memory]);
}

/* The time that memory takes falls on the accesses as their sectors do. */
static void attribute_traffic(const Machine *m, const Traffic *traffic, Cost *cost)
{
    const Workload *work = cost->work;
    const Function *function = gpu_program_function(work->program);
    double clocks_per_byte = m->units * m->simds * machine_hertz(m) / (1e9 * m->bandwidth_gbs);
    for (Value at = 0; at < function->insts.count; at++) {
        const Inst *inst = ir_inst(function, at);
        const Memory *memory = access_memory_of(work->program->module, inst);
        if (!memory || memory->kind == MEMORY_SHARED)
            continue;
        const StepCounts *sectors = access_steps(&work->profile.accesses[at], m->sector_bytes);
        const Traffic *all = &traffic[ACCESS_MEMORY(inst->imm)];
        double asked = op_has(inst->op, WRITES) ? all->written : all->read;
        double missed = asked ? fmin(1, stored_bytes(work, ACCESS_MEMORY(inst->imm)) / asked) : 0;
        double needed = fmin(sectors->fresh, sectors->fewest), clocks = m->sector_bytes * clocks_per_byte;
        PlaceCost *place = &cost->by_place[work->program->source_place[at]];
        place->by_cause[CAUSE_MEMORY] += clocks * needed * missed;
        place->by_cause[CAUSE_UNCOALESCED] +=
            clocks * (sectors->fresh - needed) * (inst->op == OP_write ? 1 : missed);
    }
}

/* Caches see to it that no byte of a buffer is read twice, or written twice. They do not join the writes of
 * different waves, so a write that fills a part of a sector pays for all of it. */
void cost_accesses(const Machine *machine, Demand *demand, Cost *cost, Arena *arena)
{
    const Workload *work = cost->work;
    const Module *module = work->program->module;
    const Function *function = module_entry(module);
    Traffic *traffic = arena_array(arena, Traffic, module->compute.memories.count);
    for (Value at = 0; at < function->insts.count; at++) {
        const Inst *inst = ir_inst(function, at);
        const Memory *memory = access_memory_of(module, inst);
        PlaceCost *place = &cost->by_place[work->program->source_place[at]];
        if (inst->op == OP_matrix_load || inst->op == OP_matrix_store)
            charge_matrix(work, at, traffic);
        else if (memory && memory->kind == MEMORY_SHARED)
            charge_shared(machine, &work->profile.accesses[at], demand, place);
        else if (memory)
            charge_buffer(machine, inst, &work->profile.accesses[at], &traffic[ACCESS_MEMORY(inst->imm)],
                          demand, place);
    }
    attribute_traffic(machine, traffic, cost);
    for (uint32_t i = 0; i < module->compute.memories.count; i++)
        if (module->compute.memories.items[i].kind != MEMORY_SHARED)
            demand->bytes += fmin(traffic[i].read, stored_bytes(work, i)) +
                             fmin(traffic[i].written, stored_bytes(work, i)) + traffic[i].wasted;
}
