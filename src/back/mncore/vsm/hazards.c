/* The gaps that a program must leave between a write and a read. Time is counted in cycles, and starts
 * late enough that a zeroed record lies safely in the past. An MV takes no time and is no gap. */
#include "back/mncore/vsm/check.h"

/* The least distance from a write to a read, in cycles. */
enum {
    GRF_DISTANCE = 7,
    T_DISTANCE = 2 * VSM_CYCLES,
    LM_DISTANCE = 3 * VSM_CYCLES,
    L1BM_UP_TO_DOWN = 3 * VSM_CYCLES,
    L1BM_PASSING_UP = 11,
    L1BM_PASSING_DOWN = 7,
    L2BM_DOWN_TO_UP = 3 * VSM_CYCLES,
    L2BM_UP_TO_DOWN = 4 * VSM_CYCLES,
    L2BM_UP_TO_MV = 2 * VSM_CYCLES,
    START = 8 * VSM_CYCLES
};

struct VsmHazards {
    VsmChecker *checker;
    uint64_t now;
    uint32_t forwarding; /* a bit for each unit that has a value */
    uint64_t grf_words[2][VSM_GRF_WORDS], memories[PE_MEMORIES];

    uint64_t last_from_pes, last_to_l2bm, last_from_l2bm[VSM_L1BS_PER_L2B];
    uint64_t from_pes[VSM_L1BM_LONGS], from_l2bm[VSM_L1BM_LONGS], to_l2bm[VSM_L2BM_LONGS];

    /* MVs are numbered from 1. They finish in order, so waiting for one waits for those before it. */
    uint32_t mvs_started, mvs_finished, mv_of_tag[64], mv_writing[VSM_L2BM_LONGS];
};

VsmHazards *vsm_hazards_create(VsmChecker *checker, Arena *arena)
{
    VsmHazards *h = arena_new(arena, VsmHazards);
    h->checker = checker;
    h->now = START;
    return h;
}

/* The PE's memories */

static void check_grf_read(const VsmHazards *h, const VsmOperand *input)
{
    for (uint32_t cycle = 0; cycle < VSM_CYCLES; cycle++)
        for (uint32_t word = input->words[cycle]; word < input->words[cycle] + input->width; word++) {
            uint64_t distance = h->now + cycle - h->grf_words[input->place][word];
            if (distance < GRF_DISTANCE) {
                vsm_complain(h->checker, "grf-hazard",
                             "word %u of %s is read %u cycles after it was written; it needs %d", word,
                             vsm_memory_names[input->place], (unsigned)distance, GRF_DISTANCE);
                return;
            }
        }
}

static void check_operand(const VsmHazards *h, const VsmOperand *operand, bool is_input)
{
    VsmPlace place = operand->place;
    if (((is_input && place == AT_T) || operand->flags & OPERAND_INDEXED) &&
        h->now - h->memories[AT_T] < T_DISTANCE)
        vsm_complain(h->checker, "t-hazard", "T is read in the step after it was written");
    if (!is_input)
        return;
    if (place <= AT_GRF1)
        check_grf_read(h, operand);
    if (vsm_is_lm(place) && h->now - h->memories[place] < LM_DISTANCE)
        vsm_complain(h->checker, "lm-hazard", "%s is read within two steps of a write to it",
                     vsm_memory_names[place]);
    if (vsm_is_forwarded(place) && !(h->forwarding >> (place - AT_MAUF) & 1))
        vsm_complain(h->checker, "forwarding",
                     "the unit whose value is forwarded was idle in the previous step");
}

static void note_write(VsmHazards *h, const VsmOperand *output)
{
    bool has_pattern = output->mask & VSM_FIRST_PATTERN;
    if (output->place < PE_MEMORIES)
        h->memories[output->place] = h->now;
    for (uint32_t cycle = 0; output->place <= AT_GRF1 && cycle < VSM_CYCLES; cycle++)
        for (uint32_t i = 0; i < output->width && (!has_pattern || output->mask >> (3 - cycle) & 1); i++)
            h->grf_words[output->place][output->words[cycle] + i] = h->now + cycle;
}

/* Transfers */

static const VsmOperand *operand_at(const VsmHazards *h, const VsmExpression *transfer, VsmPlace place)
{
    const VsmOperand *operands = vsm_inputs(h->checker->program, transfer);
    return operands[0].place == place ? operands : operands[1].place == place ? operands + 1 : NULL;
}

static bool is_too_soon(const VsmHazards *h, const VsmExpression *transfer, const uint64_t *written,
                        uint32_t distance)
{
    uint32_t first = operand_at(h, transfer, AT_L1BM)->address, longs = vsm_longs_per_cycle(transfer);
    for (uint32_t i = 0; i < VSM_CYCLES * longs; i++)
        if (h->now + i / longs < written[(first + i) % VSM_L1BM_LONGS] + distance)
            return true;
    return false;
}

static void note_l1bm_write(const VsmHazards *h, const VsmExpression *transfer, uint64_t *written)
{
    uint32_t first = operand_at(h, transfer, AT_L1BM)->address, longs = vsm_longs_per_cycle(transfer);
    for (uint32_t i = 0; i < VSM_CYCLES * longs; i++)
        written[(first + i) % VSM_L1BM_LONGS] = h->now + i / longs;
}

static void check_l1bm_transfer(VsmHazards *h, const VsmExpression *transfer)
{
    if (!operand_at(h, transfer, AT_L1BM))
        return;
    if (!vsm_goes_down(h->checker->program, transfer)) {
        h->last_from_pes = h->now;
        note_l1bm_write(h, transfer, h->from_pes);
    } else if (h->now - h->last_from_pes < L1BM_UP_TO_DOWN) {
        vsm_complain(h->checker, "l1bm-hazard", "the PEs read the L1BM within two steps of writing it");
    } else if (is_too_soon(h, transfer, h->from_l2bm, L1BM_PASSING_DOWN)) {
        vsm_complain(h->checker, "l1bm-hazard", "the PEs read data that are still arriving from the L2BM");
    }
}

/* The long words of the L2BM that a transfer or an MV touches. */
static uint32_t l2bm_extent(const VsmExpression *transfer)
{
    if (vsm_opcodes[transfer->opcode].unit == UNIT_MV)
        return transfer->argument;
    return VSM_CYCLES * vsm_longs_per_cycle(transfer) *
           (transfer->opcode == VSM_l2bmd ? VSM_L1BS_PER_L2B : 1);
}

static void check_l2bm_read(const VsmHazards *h, const VsmExpression *transfer, uint32_t first)
{
    bool is_unfinished = false, is_arriving = false;
    for (uint32_t i = first; i < first + l2bm_extent(transfer); i++) {
        is_unfinished |= h->mv_writing[i % VSM_L2BM_LONGS] > h->mvs_finished;
        is_arriving |= h->now - h->to_l2bm[i % VSM_L2BM_LONGS] < L2BM_UP_TO_MV;
    }
    if (is_unfinished)
        vsm_complain(h->checker, "mv-wait", "the L2BM is read with no wait for the MV that fills it");
    if (is_arriving && vsm_opcodes[transfer->opcode].unit == UNIT_MV)
        vsm_complain(h->checker, "l2bm-hazard", "an MV reads data that are still arriving from the L1BMs");
}

static void check_l2bm_descent(VsmHazards *h, const VsmExpression *transfer)
{
    if (h->now - h->last_to_l2bm < L2BM_UP_TO_DOWN)
        vsm_complain(h->checker, "l2bm-hazard",
                     "the L2BM is read within three steps of a write from the L1BMs");
    check_l2bm_read(h, transfer, operand_at(h, transfer, AT_L2BM)->address);
    note_l1bm_write(h, transfer, h->from_l2bm);
    for (uint32_t l1b = 0; l1b < VSM_L1BS_PER_L2B; l1b++)
        if (transfer->argument >> l1b & 1)
            h->last_from_l2bm[l1b] = h->now;
}

static void check_l2bm_ascent(VsmHazards *h, const VsmExpression *transfer)
{
    bool turns_too_soon = false;
    for (uint32_t l1b = 0; l1b < VSM_L1BS_PER_L2B; l1b++)
        turns_too_soon |= transfer->argument >> l1b & 1 && h->now - h->last_from_l2bm[l1b] < L2BM_DOWN_TO_UP;
    if (turns_too_soon)
        vsm_complain(h->checker, "l2bm-hazard",
                     "an L1BM is sent up within two steps of a write from the L2BM");
    if (is_too_soon(h, transfer, h->from_pes, L1BM_PASSING_UP))
        vsm_complain(h->checker, "l1bm-hazard", "data are sent up that are still arriving from the PEs");
    h->last_to_l2bm = h->now;
    for (uint32_t i = 0; i < l2bm_extent(transfer); i++)
        h->to_l2bm[(operand_at(h, transfer, AT_L2BM)->address + i) % VSM_L2BM_LONGS] = h->now;
}

static void check_mv(VsmHazards *h, const VsmExpression *mv)
{
    const VsmOperand *from = vsm_inputs(h->checker->program, mv), *to = from + 1;
    if (from->place == AT_L2BM)
        check_l2bm_read(h, mv, from->address);
    h->mv_of_tag[mv->tag] = ++h->mvs_started;
    for (uint32_t i = 0; to->place == AT_L2BM && i < l2bm_extent(mv); i++)
        h->mv_writing[(to->address + i) % VSM_L2BM_LONGS] = h->mvs_started;
}

/* Steps */

static void check_reads(VsmHazards *h, const VsmExpression *expression)
{
    const VsmProgram *program = h->checker->program;
    for (uint32_t i = 0; i < expression->input_count + expression->output_count; i++)
        check_operand(h, &vsm_inputs(program, expression)[i], i < expression->input_count);
    switch (vsm_opcodes[expression->opcode].unit) {
    case UNIT_L1BM: check_l1bm_transfer(h, expression); break;
    case UNIT_L2BM:
        (vsm_goes_down(program, expression) ? check_l2bm_descent : check_l2bm_ascent)(h, expression);
        break;
    case UNIT_MV: check_mv(h, expression); break;
    default: break;
    }
}

void vsm_check_hazards(VsmHazards *h)
{
    const VsmProgram *program = h->checker->program;
    const VsmStatement *statement = h->checker->statement;
    if (!statement->count)
        return;
    const VsmExpression *first = vsm_expressions(program, statement), *end = first + statement->count;
    uint32_t units = 0;
    for (const VsmExpression *e = first; e < end; e++)
        if (e->opcode == VSM_wait && e->tag && h->mv_of_tag[e->tag] > h->mvs_finished)
            h->mvs_finished = h->mv_of_tag[e->tag];
    for (const VsmExpression *e = first; e < end; e++)
        check_reads(h, e);
    for (const VsmExpression *e = first; e < end; e++) {
        VsmUnit unit = vsm_opcodes[e->opcode].unit;
        units |= (uint32_t)(unit != UNIT_L1BM || vsm_goes_down(program, e)) << unit;
        for (uint32_t i = 0; i < e->output_count; i++)
            note_write(h, &vsm_outputs(program, e)[i]);
    }
    if (!(units & (1 << UNIT_NOP | 1 << UNIT_NOFORWARD | 1 << UNIT_MV)))
        h->forwarding = units;
    h->now += (uint64_t)VSM_CYCLES * vsm_steps(program, statement);
}
