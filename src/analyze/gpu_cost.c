/* Each instruction is weighted by how often waves of the machine's shape ran it, and charged to the units
 * that it needs. The units work at once, so the draw takes as long as the busiest one. Caches are perfect. */
#include "analyze/cost.h"

#include <math.h>
#include <stdlib.h>

/* Of an Intel thread's registers, those that hold the payload, masks and messages. */
enum { INTEL_RESERVED_REGISTERS = 16, INTEL_REGISTER_LANES = 8, INTEL_WIDEST = 32 };

/* Clocks of one SIMD, summed over every wave of the draw. */
typedef struct {
    const Workload *work;
    const Machine *machine;
    const Listing *listing;
    Cost *cost;
    uint32_t wave;
    double passes; /* how many of the machine's own waves one of these is */

    double issue, float_pipe, other_pipe, transcendental, scalar, texture, matrix, local;
    double held; /* the part of `issue` that is spent waiting for the matrix unit */
    UnitForms forms;
    double alone; /* if no wave overlapped another */
    double useful, offered;
    double executed[WORK_KINDS];
    double *texel_reads;        /* by sampler */
    double *segment_operations; /* executions of vector instructions */
} Tally;

static uint32_t segment_at(const Tally *t, uint32_t place)
{
    return t->work->program->segment_of[place];
}

static double waves_in(const Tally *t, uint32_t segment)
{
    return profile_waves(&t->work->profile, segment, t->wave);
}

/* Blocks */

typedef struct {
    double waves;
    uint32_t segment;
} Vote;

static int by_waves(const void *a, const void *b)
{
    const Vote *x = a, *y = b;
    return x->waves != y->waves ? (x->waves > y->waves) - (x->waves < y->waves)
                                : (x->segment > y->segment) - (x->segment < y->segment);
}

/* The compiler moves some instructions into or out of loops and branches, so a block follows its median one.
 * A block that the compiler made up runs as often as the loop around it. */
static uint32_t block_segment(const Tally *t, const GpuBlock *block, Vote *votes)
{
    const GpuCode *code = &t->listing->code;
    if (block->place)
        return segment_at(t, block->place);
    const GpuBlock *head = &code->blocks.items[block->loop_head];
    uint32_t around = block->loop_head && !head->loop_head ? block_segment(t, head, votes) : 0;
    if (gpu_program_is_product_loop(t->work->program, around))
        return around; /* it has no branches */
    size_t count = 0;
    for (uint32_t i = block->first; i < block->first + block->count; i++) {
        uint32_t place = code->instructions.items[i].place;
        if (place)
            votes[count++] = (Vote){waves_in(t, segment_at(t, place)), segment_at(t, place)};
    }
    if (count) {
        qsort(votes, count, sizeof *votes, by_waves);
        return votes[count / 2].segment;
    }
    return around;
}

/* Instructions */

static double issue_clocks(const Machine *h, GpuWork work)
{
    const double clocks[WORK_KINDS] = {
        [WORK_FLOAT] = h->issue_float,
        [WORK_PACKED] = h->issue_packed,
        [WORK_OTHER] = h->issue_other,
        [WORK_CONVERT] = h->issue_convert,
        [WORK_INTEGER_MULTIPLY] = h->issue_integer_multiply,
        [WORK_TRANSCENDENTAL] = h->issue_transcendental,
        [WORK_BRANCH] = h->branch_clocks,
    };
    return work < WORK_SCALAR && !clocks[work] ? h->issue_float : clocks[work];
}

/* Returns the clocks on whichever pipe stays busy after the instruction has issued. */
static double charge_pipe(Tally *t, GpuWork work, double waves)
{
    const Machine *h = t->machine;
    bool is_special = work == WORK_TRANSCENDENTAL || (work == WORK_CONVERT && h->family == FAMILY_NVIDIA);
    double *pipe = is_special ? &t->transcendental : work <= WORK_PACKED ? &t->float_pipe : &t->other_pipe;
    double clocks = is_special            ? fmax(h->pipe_transcendental, h->issue_transcendental)
                    : work <= WORK_PACKED ? h->pipe_float
                                          : h->pipe_other;
    clocks *= waves * t->passes;
    *pipe += clocks;
    if (is_special && h->shares_pipe)
        t->other_pipe += clocks;
    return clocks;
}

/* Filtering takes a pass for each four bytes of a texel, and twice that between two levels. */
static double charge_read(Tally *t, const GpuInstruction *instruction, double waves, double lanes)
{
    const Machine *h = t->machine;
    const GpuProgram *program = t->work->program;
    const Function *function = gpu_program_function(program);
    const Inst *inst = ir_inst(function, instruction->place);
    double passes = 1;
    const Inst *sampler = inst->op == OP_sample
                              ? ir_inst(function, ir_operands(function, instruction->place)[SAMPLE_SAMPLER])
                              : NULL;
    if (sampler && sampler->op == OP_const && sampler->imm < program->module->samplers.count) {
        double bytes = instruction->work == WORK_TEXTURE ? t->work->texel_bytes[sampler->imm] : 4;
        bool blends_levels =
            program->samplers[sampler->imm].filter == FILTER_MIPMAP && SAMPLE_FORM(inst->imm) != SAMPLE_FETCH;
        passes = bytes / 4 * (instruction->work == WORK_TEXTURE && blends_levels ? 2 : 1);
        t->texel_reads[sampler->imm] += lanes * bytes;
    }
    double rate =
        instruction->work == WORK_TEXTURE && h->texels_per_clock ? h->texels_per_clock : h->loads_per_clock;
    double clocks = waves * t->wave * passes * h->simds / rate;
    t->texture += clocks;
    return clocks;
}

/* An access of a compute kernel takes its unit for as long as its words take. Bank conflicts are not seen. */
static double charge_access(Tally *t, const GpuInstruction *instruction, double waves)
{
    const Machine *h = t->machine;
    bool is_local = instruction->work == WORK_LOCAL;
    double rate = is_local && h->local_per_clock ? h->local_per_clock : h->loads_per_clock;
    double clocks = waves * t->wave * instruction->words * h->simds / rate;
    *(is_local ? &t->local : &t->texture) += clocks;
    return clocks;
}

static double charge_product(Tally *t, const GpuInstruction *instruction, double waves)
{
    const UnitForm *form = &t->forms.items[instruction->form];
    t->matrix += waves * form->cycles;
    if (form->cycles)
        t->cost->matrix_peak_gflops =
            fmax(t->cost->matrix_peak_gflops,
                 1e-9 * matrix_operations(form) / form->cycles * machine_matrix_clocks(t->machine));
    t->issue += waves * fmax(1, form->alu_cycles);
    t->held += waves * form->alu_cycles;
    t->alone += waves * form->cycles;
    return waves * form->cycles;
}

/* `share` is the instruction's part of its VLIW bundle, and otherwise 1. Returns its cost. */
static double charge(Tally *t, const GpuInstruction *instruction, uint32_t segment, double share)
{
    const Machine *h = t->machine;
    const SegmentCounts *counts = t->work->profile.segments;
    GpuWork work = instruction->work;
    double waves = waves_in(t, segment), lanes = counts[segment].lanes;
    if (instruction->place && !gpu_program_is_product_loop(t->work->program, segment))
        lanes = fmin(lanes, counts[segment_at(t, instruction->place)].lanes);
    t->executed[work] += waves;
    if (work == WORK_MATRIX)
        return charge_product(t, instruction, waves);
    if (work >= WORK_LOCAL && module_is_compute(t->work->original))
        return charge_access(t, instruction, waves);
    if (work >= WORK_LOCAL)
        return charge_read(t, instruction, waves, lanes);
    if (work >= WORK_SCALAR) {
        double clocks = waves * (work == WORK_SCALAR ? h->scalar_clocks : h->branch_clocks);
        *(work == WORK_SCALAR ? &t->scalar : &t->issue) += clocks;
        t->alone += waves * fmax(h->scalar_clocks, h->branch_clocks);
        return work == WORK_SCALAR ? 0 : clocks;
    }
    double each = issue_clocks(h, work) * t->passes * share;
    const Dependences *chain = &t->listing->segments[segment];
    double waiting = h->family == FAMILY_VLIW ? share
                     : chain->operations      ? chain->depth / chain->operations
                                              : 1;
    t->issue += waves * each;
    t->alone += waves * fmax(each, h->alu_latency * waiting);
    t->useful += lanes * each;
    t->offered += waves * t->wave * each;
    t->segment_operations[segment] += waves;
    return fmax(waves * each, charge_pipe(t, work, waves));
}

/* Without a compiler's bundles, the packing is taken to be as good as dependences allow. */
static double guessed_share(const Tally *t, uint32_t segment)
{
    const Dependences *chain = &t->listing->segments[segment];
    return chain->operations ? fmax(chain->depth / chain->operations, 1 / t->machine->slots) : 1;
}

/* Charges one instruction or one bundle, and returns the instruction after it. */
static const GpuInstruction *charge_bundle(Tally *t, const GpuInstruction *first, const GpuInstruction *end,
                                           uint32_t segment, uint32_t *place)
{
    const GpuInstruction *last = first;
    while (last->shares_bundle && last + 1 < end)
        last++;
    bool is_vliw = t->machine->family == FAMILY_VLIW, is_transcendental = false;
    double share =
        is_vliw && !t->listing->is_compiled ? guessed_share(t, segment) : 1 / (double)(last - first + 1);
    for (const GpuInstruction *instruction = first; instruction <= last; instruction++) {
        *place = instruction->place ? instruction->place : *place;
        t->cost->by_place[t->work->program->source_place[*place]] += charge(t, instruction, segment, share);
        is_transcendental |= instruction->work == WORK_TRANSCENDENTAL;
    }
    if (is_vliw && is_transcendental)
        t->cost->transcendental_bundles += waves_in(t, segment);
    return last + 1;
}

static void charge_code(Tally *t, Arena *arena)
{
    const GpuCode *code = &t->listing->code;
    Vote *votes = arena_array(arena, Vote, code->instructions.count);
    for (const GpuBlock *block = code->blocks.items; block < code->blocks.items + code->blocks.count;
         block++) {
        uint32_t segment = block_segment(t, block, votes), place = 0;
        const GpuInstruction *at = code->instructions.items + block->first, *end = at + block->count;
        while (at < end)
            at = charge_bundle(t, at, end, segment, &place);
    }
    for (uint32_t i = 0; i < t->work->program->segments.count; i++)
        t->alone += waves_in(t, i) * t->listing->segments[i].read_depth * t->machine->memory_latency;
}

/* Families */

/* The widest that leaves every value a register. What does not fit even in the narrowest is spilled. */
static void choose_intel_width(const Machine *h, const Module *module, Cost *cost)
{
    ShoalKernelNeeds *needs = &cost->needs;
    double available = h->max_registers - INTEL_RESERVED_REGISTERS, values = needs->registers;
    needs->wave_size = INTEL_WIDEST;
    while (needs->wave_size > h->wave && values * needs->wave_size / INTEL_REGISTER_LANES > available)
        needs->wave_size /= 2;
    if (module_is_compute(module))
        needs->wave_size = module->compute.subgroup_size;
    else
        needs->group_size = needs->wave_size; /* pixels are handed out a thread at a time */
    double wanted = values * needs->wave_size / INTEL_REGISTER_LANES;
    needs->registers = (uint32_t)(fmin(wanted, available) + INTEL_RESERVED_REGISTERS);
    cost->scratch_bytes = (uint32_t)(4 * fmax(0, wanted - available));
}

static double executed_vectors(const Tally *t)
{
    double total = 0;
    for (int work = 0; work < WORK_SCALAR; work++)
        total += t->executed[work];
    return total;
}

static void describe_bundles(Tally *t)
{
    const Machine *h = t->machine;
    Cost *cost = t->cost;
    double bundles = t->issue / h->issue_float, fewest = 0;
    for (uint32_t i = 0; i < t->work->program->segments.count; i++)
        fewest += fmax(t->segment_operations[i] / h->slots, waves_in(t, i) * t->listing->segments[i].depth);
    /* The compiler may shorten a chain, as when it merges a multiply with an add. */
    fewest = fmin(fmax(fewest, cost->transcendental_bundles), bundles);
    t->transcendental = cost->transcendental_bundles * h->issue_float;
    cost->slot_fill = bundles ? executed_vectors(t) / (bundles * h->slots) : 0;
    cost->slot_fill_bound = fewest ? executed_vectors(t) / (fewest * h->slots) : 0;
    cost->bundles = bundles / waves_in(t, 0);
    cost->transcendental_bundles /= waves_in(t, 0);
}

/* Units */

/* What each lane moves to or from memory. */
static double moved_bytes(const Compute *compute, const Inst *inst, uint32_t memory, bool is_write)
{
    if (inst->op == OP_matrix_load || inst->op == OP_matrix_store) {
        const MatrixForm *form = &compute->matrix_forms.items[inst->imm];
        return form->memory == memory && is_write == (inst->op == OP_matrix_store)
                   ? matrix_values(compute, form->rows, form->columns) * ir_elements[form->result].bytes
                   : 0;
    }
    bool moves = inst->op == OP_atomic ||
                 (is_write ? inst->op == OP_write : inst->op == OP_read || inst->op == OP_fetch);
    return moves && ACCESS_MEMORY(inst->imm) == memory ? ACCESS_BYTES(inst->imm) : 0;
}

/* No byte of a buffer is read twice, or written twice. */
static double buffer_bytes(const Workload *work)
{
    const Compute *compute = &work->program->module->compute;
    const Function *function = gpu_program_function(work->program);
    double total = 0;
    for (uint32_t i = 0; i < compute->memories.count; i++) {
        double read = 0, written = 0;
        for (Value at = 0; at < function->insts.count && compute->memories.items[i].kind != MEMORY_SHARED;
             at++) {
            double lanes = work->profile.segments[work->program->segment_of[at]].lanes;
            read += lanes * moved_bytes(compute, ir_inst(function, at), i, false);
            written += lanes * moved_bytes(compute, ir_inst(function, at), i, true);
        }
        total += fmin(read, work->memory_bytes[i]) + fmin(written, work->memory_bytes[i]);
    }
    return total;
}

static double memory_bytes(const Tally *t)
{
    const Workload *work = t->work;
    if (module_is_compute(work->original))
        return buffer_bytes(work);
    double bytes = (double)work->width * work->height * work->pixel_bytes;
    for (uint32_t i = 0; i < work->program->module->samplers.count; i++)
        bytes += fmin(t->texel_reads[i], work->texture_bytes[i]);
    return bytes;
}

static void time_units(const Tally *t, Cost *cost)
{
    const Machine *h = t->machine;
    const Workload *work = t->work;
    double hertz = h->clock_ghz * 1e9, simds = h->units * h->simds, waves = waves_in(t, 0);
    double resident = simds * fmax(cost->occupancy.waves, 1), *seconds = cost->unit_seconds;
    seconds[LIMIT_ALU] = fmax(t->issue, fmax(t->float_pipe, t->other_pipe)) / simds / hertz;
    seconds[LIMIT_TRANSCENDENTAL] = t->transcendental / simds / hertz;
    seconds[LIMIT_SCALAR] = t->scalar / simds / hertz;
    bool is_compute = module_is_compute(work->original);
    seconds[is_compute ? LIMIT_ACCESS : LIMIT_TEXTURE] = t->texture / simds / hertz;
    seconds[LIMIT_LOCAL] = t->local / simds / hertz;
    seconds[LIMIT_MATRIX] = t->matrix / simds / hertz;
    if (h->pixels_per_clock && !is_compute)
        seconds[LIMIT_OUTPUT] =
            (double)work->width * work->height * fmax(1, work->pixel_bytes / 8) / h->pixels_per_clock / hertz;
    seconds[LIMIT_BANDWIDTH] = memory_bytes(t) / (h->bandwidth_gbs * 1e9);
    seconds[LIMIT_WAVES] = t->alone / fmin(waves, resident) / hertz;
    for (int unit = 0; unit < LIMITS; unit++) {
        seconds[unit] *= work->repeats;
        cost->bottleneck = seconds[unit] > seconds[cost->bottleneck] ? (Bottleneck)unit : cost->bottleneck;
    }
    cost->seconds = fmax(seconds[cost->bottleneck], 1 / hertz); /* a kernel may do nothing */
    cost->copy_seconds = work->copied_bytes / (h->bandwidth_gbs * 1e9);
    cost->fill = waves / resident;
    /* Where transcendentals have no pipe of their own, they are the limit once they take most of the ALU. */
    bool is_shared = !h->pipe_transcendental || h->shares_pipe;
    if (cost->bottleneck == LIMIT_ALU && is_shared && 2 * seconds[LIMIT_TRANSCENDENTAL] > cost->seconds)
        cost->bottleneck = LIMIT_TRANSCENDENTAL;
    /* Likewise where matrix instructions keep it waiting. */
    if (cost->bottleneck == LIMIT_ALU && 2 * t->held > t->issue)
        cost->bottleneck = LIMIT_MATRIX;
}

Cost cost_on_gpu(const Workload *work, const Machine *machine, const Listing *listing, Arena *arena)
{
    const GpuProgram *program = work->program;
    const GpuCode *code = &listing->code;
    Cost cost = {.work = work,
                 .matrix_note = listing->matrix_note,
                 .flops = workload_flops(work),
                 .by_place = arena_array(arena, double, program->module->source.places.count + 1),
                 .is_compiled = listing->is_compiled,
                 .has_counted_registers = listing->has_counted_registers,
                 .note = listing->note,
                 .instructions = code->instructions.count,
                 .scratch_bytes = code->scratch_bytes,
                 .needs = {code->registers, code->scalar_registers, code->local_bytes,
                           .group_size = listing->group_size, .wave_size = (uint32_t)machine->wave,
                           .has_barrier = listing->has_barrier}};
    if (machine->family == FAMILY_INTEL)
        choose_intel_width(machine, program->module, &cost);
    cost.needs.registers = (uint32_t)fmin(cost.needs.registers, machine->max_registers);
    cost.occupancy = machine_occupancy(machine, &cost.needs);

    MatrixUnit unit = machine_matrix_unit(machine);
    Tally t = {work,
               machine,
               listing,
               &cost,
               cost.needs.wave_size,
               cost.needs.wave_size / machine->wave,
               .forms = matrix_forms(&unit, arena),
               .texel_reads = arena_array(arena, double, program->module->samplers.count),
               .segment_operations = arena_array(arena, double, program->segments.count)};
    charge_code(&t, arena);
    if (machine->family == FAMILY_VLIW)
        describe_bundles(&t);
    time_units(&t, &cost);
    double vectors = executed_vectors(&t);
    cost.lane_utilization = t.offered ? t.useful / t.offered : 1;
    cost.vector_instructions = vectors / waves_in(&t, 0);
    cost.scalar_instructions = t.executed[WORK_SCALAR] / waves_in(&t, 0);
    cost.matrix_instructions = t.executed[WORK_MATRIX] / waves_in(&t, 0);
    cost.packed_share = vectors ? t.executed[WORK_PACKED] / vectors : 0;
    return cost;
}
