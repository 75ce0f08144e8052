/* Both LMs start with the same resident values: the host's words, the lane numbers, and the literals.
 * Every other value is a slot of eight words, which is taken when it is written and returned at its last
 * read. The scheduler keeps the GRFs from overflowing. */
#include "back/mncore/compiler/steps.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    SLOT_WORDS = VSM_LANES_PER_PE,
    L1BM_OUTPUT = 4096,
    L2BM_OUTPUT = 4096,
    L1BM_PLANE = VSM_LANES_PER_L1B / 2,
    L2BM_PLANE = L1BM_PLANE * VSM_L1BS_PER_L2B,
    BROADCAST_LONGS = 64
};

typedef struct {
    MncoreProgram *program;
    const Schedule *schedule;
    const Node *nodes;
    const Placement *placements;
    Text *text;
    Arena arena;
    uint16_t (*addresses)[ADDRESSED_BANKS]; /* by node */
    LIST(uint16_t) vacant[ADDRESSED_BANKS];
    uint32_t resident_words;
} Emitter;

/* Before and after */

static void idle(Emitter *e, uint32_t steps)
{
    text_print(e->text, "nop/%u\n", steps);
}

static void load_literals(Emitter *e)
{
    uint32_t first = 2 * roundup(e->program->input_count, VSM_CYCLES), word = first + SLOT_WORDS;
    for (uint32_t lane = 0; lane < VSM_LANES_PER_PE; lane++)
        text_print(e->text, "imm i\"%u\" $n%u\n", lane, first + lane);
    for (uint32_t at = 1; at < e->schedule->tile->nodes.count; at++) {
        const Node *node = &e->nodes[at];
        if (node_has(node, RESIDENT))
            e->addresses[at][AT_LM0] = e->addresses[at][AT_LM1] =
                (uint16_t)(node->op == NODE_input   ? 2 * node->bits
                           : node->op == NODE_lanes ? first
                                                    : word);
        if (node->op == NODE_literal) {
            text_print(e->text, "imm ui\"0x%08" PRIx32 "\" $ln%u\n", node->bits, word);
            word += 2;
        }
    }
    idle(e, 2);
    /* A literal cannot be written to LM0, but a copy moves eight at a time. */
    for (e->resident_words = first; e->resident_words < word; e->resident_words += 2 * SLOT_WORDS)
        text_print(e->text, "lpassa $lln%uv $llm%uv\n", e->resident_words, e->resident_words);
    e->program->literal_steps = (word - first - SLOT_WORDS) / 2 + VSM_LANES_PER_PE + 2 +
                                (e->resident_words - first) / (2 * SLOT_WORDS);
}

static void load_inputs(Emitter *e)
{
    uint32_t count = e->program->input_count;
    text_print(e->text, "# The host's words come down while the literals are loaded.\n");
    text_print(e->text, "mvb/n%ui01 $p%d@0 $lc0\n", roundup(count, BROADCAST_LONGS), MNCORE_PDM_INPUT);
    load_literals(e);
    text_print(e->text, "nop; wait i01\n");
    for (uint32_t at = 0; at < count; at += BROADCAST_LONGS)
        text_print(e->text, "l2bmb $lc%u $lb%u\n", at, at);
    idle(e, 2);
    for (uint32_t at = 0; at < count; at += VSM_CYCLES)
        text_print(e->text, "l1bmp $lb%u $lm%uv $ln%uv\n", at, 2 * at, 2 * at);
    idle(e, 2);
    e->program->input_steps = 5 + howmany(count, BROADCAST_LONGS) + howmany(count, VSM_CYCLES);
    e->program->input_longs = roundup(count, BROADCAST_LONGS);
}

static void store_planes(Emitter *e)
{
    const uint32_t longs_per_step = 32, planes = e->program->planes;
    text_print(e->text, "# The colours go up.\n");
    idle(e, 3);
    for (uint32_t at = 0; at < planes * L1BM_PLANE; at += longs_per_step)
        text_print(e->text, "l2bmd $lb%u $lc%u\n", L1BM_OUTPUT + at, L2BM_OUTPUT + at * VSM_L1BS_PER_L2B);
    idle(e, 2);
    text_print(e->text, "mvd/n%ui02 $lc%d $p%d@0\nnop; wait i02\n", planes * L2BM_PLANE, L2BM_OUTPUT,
               MNCORE_PDM_OUTPUT);
    e->program->output_steps = 6 + planes * L1BM_PLANE / longs_per_step;
}

/* Slots */

static void prepare_slots(Emitter *e)
{
    for (VsmPlace bank = 0; bank < (VsmPlace)ADDRESSED_BANKS; bank++)
        for (uint32_t word = vsm_memory_size(bank); word > (vsm_is_lm(bank) ? e->resident_words : 0);
             word -= SLOT_WORDS)
            list_push(&e->arena, &e->vacant[bank], (uint16_t)(word - SLOT_WORDS));
}

static void return_slots(Emitter *e, const Step *step, uint32_t now)
{
    uint32_t returned = 0;
    for (uint32_t unit = 0; unit < 2; unit++) {
        const Node *node = &e->nodes[step->nodes[unit]];
        for (uint32_t i = 0; i < node_infos[node->op].inputs; i++) {
            uint32_t input = node->inputs[i], bank = e->placements[step->nodes[unit]].sources[i];
            const Placement *value = &e->placements[input];
            if (bank >= ADDRESSED_BANKS || node_has(&e->nodes[input], RESIDENT) ||
                value->last_read[bank] != now || (value->given | returned) >> bank & 1)
                continue;
            returned |= 1U << bank;
            list_push(&e->arena, &e->vacant[bank], e->addresses[input][bank]);
        }
    }
}

/* A bank that was claimed as a precaution may never be read, and then its slot stays vacant. */
static bool take_slots(Emitter *e, uint32_t at)
{
    const Placement *value = &e->placements[at];
    for (uint32_t bank = 0; bank < ADDRESSED_BANKS; bank++) {
        if (!(value->written >> bank & 1))
            continue;
        if (e->nodes[at].op == NODE_select) {
            e->addresses[at][bank] = e->addresses[e->nodes[at].inputs[2]][bank];
            continue;
        }
        if (!e->vacant[bank].count)
            return false;
        e->addresses[at][bank] = e->vacant[bank].items[e->vacant[bank].count - 1];
        e->vacant[bank].count -= value->last_read[bank] || value->given >> bank & 1;
    }
    return true;
}

/* Steps. There may be millions, so they are written without printf. */

static char *put_number(char *to, uint32_t number)
{
    to = number >= 10 ? put_number(to, number / 10) : to;
    *to = (char)('0' + number % 10);
    return to + 1;
}

static char *put_operand(const Emitter *e, char *to, uint32_t node, VsmPlace place)
{
    static const char *const names[] = {
        [AT_GRF0] = "$lr", [AT_GRF1] = "$ls",   [AT_LM0] = "$lm",    [AT_LM1] = "$ln",
        [AT_T] = "$t",     [AT_MASKS] = "$omr", [AT_MAUF] = "$mauf", [AT_ALUF] = "$aluf"};
    to = stpcpy(to, names[place]);
    if (place == AT_MASKS)
        return put_number(to, e->placements[node].mask_entry);
    if (place >= (VsmPlace)ADDRESSED_BANKS)
        return to;
    to = put_number(to, e->addresses[node][place]);
    return e->nodes[node].op == NODE_literal || e->nodes[node].op == NODE_input ? to : stpcpy(to, "v");
}

static char *put_mask(const Emitter *e, char *to, const Node *node)
{
    return put_number(stpcpy(to, "/$imr"), e->placements[node->inputs[0]].mask_entry);
}

static char *put_literal(char *to, uint32_t bits)
{
    to = stpcpy(to, " ui\"0x");
    for (int shift = 28; shift >= 0; shift -= 4)
        *to++ = "0123456789abcdef"[bits >> shift & 15];
    return stpcpy(to, "\"");
}

static char *put_expression(const Emitter *e, char *to, uint32_t at)
{
    const Node *node = &e->nodes[at];
    const Placement *value = &e->placements[at];
    to = stpcpy(to, node_infos[node->op].mnemonic);
    to = node->op == NODE_flush ? put_mask(e, to, node)
         : node->op == NODE_imm ? put_literal(to, node->bits)
                                : to;
    for (uint32_t i = 0; i < node_infos[node->op].inputs; i++)
        if (i == 1 || !node_has(node, MASKED))
            to = put_operand(e, stpcpy(to, node->negated >> i & 1 ? " -" : " "), node->inputs[i],
                             value->sources[i]);
    if (node->op == NODE_output)
        return put_number(stpcpy(to, " $lb"), L1BM_OUTPUT + node->bits * L1BM_PLANE);
    for (VsmPlace bank = 0; bank < PE_MEMORIES; bank++)
        if (value->written >> bank & 1)
            to = put_operand(e, stpcpy(to, " "), at, bank);
    return node->op == NODE_select ? put_mask(e, to, node) : value->written ? to : stpcpy(to, " $nowrite");
}

static void write_step(Emitter *e, const Step *step, uint32_t place)
{
    char line[256], *to = line;
    for (uint32_t unit = 0; unit < 2; unit++)
        if (step->nodes[unit])
            to = put_expression(e, to == line ? to : stpcpy(to, "; "), step->nodes[unit]);
    to = to == line ? stpcpy(to, "nop") : to;
    uint32_t source_line = source_place(&e->program->module->source, place).line;
    to = source_line ? put_number(stpcpy(to, " # "), source_line) : to;
    text_append(e->text, line, (size_t)(stpcpy(to, "\n") - line));
}

/* A step counts for the MAU's operation, or else the ALU's. An idle one goes with the step before. */
static bool write_steps(Emitter *e, ShoalError *error)
{
    const SourceMap *source = &e->program->module->source;
    uint32_t place = 0;
    text_print(e->text, "# The shader. A comment gives the source line that a step is counted for.\n");
    for (uint32_t now = FIRST_STEP; now < e->schedule->steps.count; now++) {
        const Step *step = &e->schedule->steps.items[now];
        uint32_t leader = step->nodes[!step->nodes[UNIT_MAU]];
        place = leader ? e->nodes[leader].place : place;
        return_slots(e, step, now);
        if (!take_slots(e, step->nodes[0]) || !take_slots(e, step->nodes[1]))
            return fail_at(of_kind(LIMIT, error), source, place,
                           "the shader does not fit in an MN-Core 2 PE: it needs more than about %u values "
                           "for each pixel at once",
                           GRF_SLOTS + 2 * (VSM_LM_WORDS - e->resident_words) / SLOT_WORDS);
        write_step(e, step, place);
        e->program->steps_by_place[place < source->places.count ? place : 0]++;
    }
    return true;
}

bool mncore_emit(MncoreProgram *program, const Schedule *schedule, ShoalError *error)
{
    Emitter e = {program, schedule, schedule->tile->nodes.items, schedule->placements.items,
                 .text = &program->text};
    e.addresses = arena_alloc(&e.arena, schedule->tile->nodes.count * sizeof *e.addresses);
    program->steps_by_place =
        arena_array(&program->arena, uint32_t, program->module->source.places.count + 1);
    text_print(e.text, "# One tile of %d pixels for MN-Core 2, written by shoal.\n", VSM_LANES);
    load_inputs(&e);
    prepare_slots(&e);
    bool ok = write_steps(&e, error);
    store_planes(&e);
    arena_free(&e.arena);
    return ok;
}
