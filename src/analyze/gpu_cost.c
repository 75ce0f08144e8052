/* Each instruction is weighted by how often waves of the machine's shape ran it, and charged to the units
 * that it needs. timing.c turns those demands into a time. Caches are perfect. */
#include "analyze/cost.h"

#include <math.h>
#include <stdlib.h>

/* Of an Intel thread's registers, those that hold the payload, masks and messages. */
enum { INTEL_RESERVED_REGISTERS = 16, INTEL_REGISTER_LANES = 8, INTEL_WIDEST = 32 };

typedef struct {
    const Workload *work;
    const Machine *machine;
    const Listing *listing;
    Cost *cost;
    uint32_t wave;
    double passes; /* how many of the machine's own waves one of these is */

    Demand demand;
    const Demand *whole; /* from an earlier round; without it, no place is blamed */
    UnitForms forms;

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

static double issue_clocks(const Machine *m, GpuWork work)
{
    const double clocks[WORK_KINDS] = {
        [WORK_FLOAT] = m->issue_float,
        [WORK_PACKED] = m->issue_packed,
        [WORK_OTHER] = m->issue_other,
        [WORK_CONVERT] = m->issue_convert,
        [WORK_INTEGER_MULTIPLY] = m->issue_integer_multiply,
        [WORK_TRANSCENDENTAL] = m->issue_transcendental,
        [WORK_BRANCH] = m->branch_clocks,
    };
    return work < WORK_SCALAR && !clocks[work] ? m->issue_float : clocks[work];
}

static bool is_special(const Machine *m, GpuWork work)
{
    return work == WORK_TRANSCENDENTAL || (work == WORK_CONVERT && m->family == FAMILY_NVIDIA);
}

/* NVIDIA's integer multiplies take half of the float lanes, and leave the integer pipe free. */
static double *pipe_of(Tally *t, GpuWork work)
{
    if (is_special(t->machine, work))
        return &t->demand.transcendental;
    if (work == WORK_INTEGER_MULTIPLY && t->machine->family == FAMILY_NVIDIA)
        return &t->demand.multiply_pipe;
    return work <= WORK_PACKED ? &t->demand.float_pipe : &t->demand.other_pipe;
}

/* A pipe stays busy after the instruction has issued. */
static void charge_pipe(Tally *t, GpuWork work, double waves)
{
    const Machine *m = t->machine;
    double clocks = is_special(m, work)   ? fmax(m->pipe_transcendental, m->issue_transcendental)
                    : work <= WORK_PACKED ? m->pipe_float
                                          : m->pipe_other;
    clocks *= waves * t->passes;
    *pipe_of(t, work) += clocks;
    if (is_special(m, work) && m->shares_pipe)
        t->demand.other_pipe += clocks;
}

/* Filtering takes a pass for each four bytes of a texel, and twice that between two levels. */
static void charge_read(Tally *t, const GpuInstruction *instruction, double waves, double lanes)
{
    const Machine *m = t->machine;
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
        instruction->work == WORK_TEXTURE && m->texels_per_clock ? m->texels_per_clock : m->loads_per_clock;
    double clocks = waves * t->wave * passes * m->simds / rate;
    t->demand.texture += clocks;
}

/* An access of a compute kernel takes its unit for as long as its words take. memory_cost.c adds the rest. */
static void charge_access(Tally *t, const GpuInstruction *instruction, double waves)
{
    const Machine *m = t->machine;
    bool is_local = instruction->work == WORK_LOCAL;
    double rate = is_local ? m->local_per_clock : m->loads_per_clock;
    double clocks = waves * t->wave * instruction->words * m->simds / rate;
    *(is_local ? &t->demand.local : &t->demand.texture) += clocks;
}

static void charge_product(Tally *t, const GpuInstruction *instruction, double waves)
{
    const UnitForm *form = &t->forms.items[instruction->form];
    t->demand.matrix += waves * form->cycles;
    if (form->cycles)
        t->cost->matrix_peak_gflops =
            fmax(t->cost->matrix_peak_gflops,
                 1e-9 * matrix_operations(form) / form->cycles * machine_matrix_clocks(t->machine));
    t->demand.issue += waves * fmax(1, form->alu_cycles);
    t->demand.held += waves * form->alu_cycles;
    t->demand.alone += waves * form->cycles;
}

static void charge_control(Tally *t, GpuWork work, double waves)
{
    const Machine *m = t->machine;
    if (work == WORK_SCALAR)
        t->demand.scalar += waves * m->scalar_clocks;
    else
        t->demand.issue += waves * m->branch_clocks;
    t->demand.alone += waves * fmax(m->scalar_clocks, m->branch_clocks);
}

static void charge_vector(Tally *t, GpuWork work, uint32_t segment, double lanes, double share)
{
    const Machine *m = t->machine;
    double waves = waves_in(t, segment), each = issue_clocks(m, work) * t->passes * share;
    const Dependences *chain = &t->listing->segments[segment];
    double waiting = m->family == FAMILY_VLIW ? share
                     : chain->operations      ? chain->depth / chain->operations
                                              : 1;
    t->demand.issue += waves * each;
    t->demand.alone += waves * fmax(each, m->alu_latency * waiting);
    t->useful += lanes * each;
    t->offered += waves * t->wave * each;
    t->segment_operations[segment] += waves;
    charge_pipe(t, work, waves);
}

/* `share` is the instruction's part of its VLIW bundle, and otherwise 1. */
static void charge(Tally *t, const GpuInstruction *instruction, uint32_t segment, double share)
{
    const SegmentCounts *counts = t->work->profile.segments;
    GpuWork work = instruction->work;
    double waves = waves_in(t, segment), lanes = counts[segment].lanes;
    if (instruction->place && !gpu_program_is_product_loop(t->work->program, segment))
        lanes = fmin(lanes, counts[segment_at(t, instruction->place)].lanes);
    t->executed[work] += waves;
    if (work == WORK_MATRIX)
        charge_product(t, instruction, waves);
    else if (work >= WORK_LOCAL && module_is_compute(t->work->original))
        charge_access(t, instruction, waves);
    else if (work >= WORK_LOCAL)
        charge_read(t, instruction, waves, lanes);
    else if (work >= WORK_SCALAR)
        charge_control(t, work, waves);
    else
        charge_vector(t, work, segment, lanes, share);
}

typedef struct {
    double of[9];
} UnitClocks;

static UnitClocks clocks_by_unit(const Demand *d)
{
    return (UnitClocks){{d->issue, d->float_pipe, d->other_pipe, d->multiply_pipe, d->transcendental,
                         d->scalar, d->texture, d->matrix, d->local}};
}

/* What an instruction is to blame for. A clock of a unit that is mostly idle matters little, so each counts
 * as the square of how busy its unit is over the whole draw. */
static double blame(const Demand *before, const Demand *after, const Demand *whole)
{
    UnitClocks from = clocks_by_unit(before), to = clocks_by_unit(after), total = clocks_by_unit(whole);
    double busiest = 0, most = 0;
    for (size_t unit = 0; unit < COUNT_OF(total.of); unit++) {
        busiest = fmax(busiest, total.of[unit]);
        most = fmax(most, (to.of[unit] - from.of[unit]) * total.of[unit] * total.of[unit]);
    }
    return busiest ? most / (busiest * busiest) : 0;
}

static Cause cause_of(const Tally *t, const GpuInstruction *instruction, uint32_t place)
{
    GpuWork work = instruction->work;
    Op op = ir_inst(gpu_program_function(t->work->program), place)->op;
    if (work >= WORK_LOCAL)
        return op == OP_sample                                ? CAUSE_TEXTURES
               : op_has(op, PRIVATE_MEMORY) || op == OP_table ? CAUSE_ARRAYS
                                                              : CAUSE_MEMORY;
    if (t->listing->constancy[place] == SAME_IN_FRAME && work < WORK_SCALAR)
        return CAUSE_PER_FRAME_WORK;
    if (op == OP_atan || op == OP_atan2 || op == OP_asin || op == OP_acos)
        return CAUSE_INVERSE_TRIGONOMETRY;
    if (work == WORK_INTEGER_MULTIPLY || op == OP_sdiv || op == OP_udiv || op == OP_srem || op == OP_urem)
        return CAUSE_INTEGER_MULTIPLIES;
    if (is_special(t->machine, work))
        return work == WORK_CONVERT ? CAUSE_CONVERSIONS : CAUSE_SPECIAL_FUNCTIONS;
    return op == OP_sample ? CAUSE_TEXTURES : work == WORK_BRANCH ? CAUSE_BRANCHES : CAUSE_ARITHMETIC;
}

/* What is no work for a real shader: finding the pixel, and what NVIDIA's driver folds by unrolling. */
static bool is_free(const Tally *t, const GpuInstruction *instruction)
{
    if (module_is_compute(t->work->original))
        return false;
    return instruction->place == GPU_RASTER_PLACE ||
           (t->machine->family == FAMILY_NVIDIA && instruction->work < WORK_SCALAR &&
            t->listing->constancy[instruction->place] == SAME_IN_TRIP);
}

static void blame_place(Tally *t, const Demand *before, uint32_t place, Cause cause)
{
    if (t->whole)
        t->cost->by_place[t->work->program->source_place[place]].by_cause[cause] +=
            blame(before, &t->demand, t->whole);
}

/* A driver's atan(y, x) divides twice and treats each axis apart, so it is longer than the one compiled. */
static void charge_arc_tangents(Tally *t)
{
    const Function *function = gpu_program_function(t->work->program);
    double each = t->machine->atan2_instructions * issue_clocks(t->machine, WORK_OTHER) * t->passes;
    for (Value at = 0; at < function->insts.count && !t->work->program->module->is_precise; at++) {
        if (ir_inst(function, at)->op != OP_atan2)
            continue;
        Demand before = t->demand;
        t->demand.issue += each * waves_in(t, segment_at(t, at));
        t->demand.alone += each * waves_in(t, segment_at(t, at));
        blame_place(t, &before, at, CAUSE_INVERSE_TRIGONOMETRY);
    }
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
        if (is_free(t, instruction))
            continue;
        Demand before = t->demand;
        charge(t, instruction, segment, share);
        blame_place(t, &before, *place, cause_of(t, instruction, *place));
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
        t->demand.alone += waves_in(t, i) * t->listing->segments[i].read_depth * t->machine->memory_latency;
}

static Tally tally_code(const Machine *machine, const Listing *listing, const Demand *whole, Cost *cost,
                        Arena *arena)
{
    const GpuProgram *program = cost->work->program;
    MatrixUnit unit = machine_matrix_unit(machine);
    Tally t = {cost->work,
               machine,
               listing,
               cost,
               cost->needs.wave_size,
               cost->needs.wave_size / machine->wave,
               .whole = whole,
               .forms = matrix_forms(&unit, arena),

               .texel_reads = arena_array(arena, double, program->module->samplers.count),
               .segment_operations = arena_array(arena, double, program->segments.count)};
    charge_code(&t, arena);
    charge_arc_tangents(&t);
    return t;
}

/* Families */

/* The widest that leaves every value a register. What does not fit even in the narrowest is spilled. */
static void choose_intel_width(const Machine *m, const Module *module, Cost *cost)
{
    ShoalKernelNeeds *needs = &cost->needs;
    double available = m->max_registers - INTEL_RESERVED_REGISTERS, values = needs->registers;
    needs->wave_size = INTEL_WIDEST;
    while (needs->wave_size > m->wave && values * needs->wave_size / INTEL_REGISTER_LANES > available)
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
    const Machine *m = t->machine;
    Cost *cost = t->cost;
    double bundles = t->demand.issue / m->issue_float, fewest = 0;
    for (uint32_t i = 0; i < t->work->program->segments.count; i++)
        fewest += fmax(t->segment_operations[i] / m->slots, waves_in(t, i) * t->listing->segments[i].depth);
    /* The compiler may shorten a chain, as when it merges a multiply with an add. */
    fewest = fmin(fmax(fewest, cost->transcendental_bundles), bundles);
    t->demand.transcendental = cost->transcendental_bundles * m->issue_float;
    cost->slot_fill = bundles ? executed_vectors(t) / (bundles * m->slots) : 0;
    cost->slot_fill_bound = fewest ? executed_vectors(t) / (fewest * m->slots) : 0;
    cost->bundles = bundles / waves_in(t, 0);
    cost->transcendental_bundles /= waves_in(t, 0);
}

/* No texel is fetched from memory twice. */
static double picture_bytes(const Tally *t)
{
    const Workload *work = t->work;
    double bytes = (double)work->width * work->height * work->pixel_bytes;
    for (uint32_t i = 0; i < work->program->module->samplers.count; i++)
        bytes += fmin(t->texel_reads[i], work->texture_bytes[i]);
    return bytes;
}

Cost cost_on_gpu(const Workload *work, const Machine *machine, const Listing *listing, Arena *arena)
{
    const GpuProgram *program = work->program;
    const GpuCode *code = &listing->code;
    Cost cost = {.work = work,
                 .matrix_note = listing->matrix_note,
                 .flops = workload_flops(work),
                 .by_place = arena_array(arena, PlaceCost, workload_source(work)->places.count),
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

    Cost trial = cost;
    Tally first = tally_code(machine, listing, NULL, &trial, arena);
    Tally t = tally_code(machine, listing, &first.demand, &cost, arena);
    if (machine->family == FAMILY_VLIW)
        describe_bundles(&t);
    t.demand.waves = waves_in(&t, 0);
    if (module_is_compute(work->original))
        cost_accesses(machine, &t.demand, &cost, arena);
    else
        t.demand.bytes = picture_bytes(&t);
    cost_time(machine, &t.demand, &cost);
    double vectors = executed_vectors(&t);
    cost.lane_utilization = t.offered ? t.useful / t.offered : 1;
    cost.vector_instructions = vectors / waves_in(&t, 0);
    cost.scalar_instructions = t.executed[WORK_SCALAR] / waves_in(&t, 0);
    cost.matrix_instructions = t.executed[WORK_MATRIX] / waves_in(&t, 0);
    cost.packed_share = vectors ? t.executed[WORK_PACKED] / vectors : 0;
    return cost;
}
