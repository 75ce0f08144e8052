/* Finds where each operand of a step comes from. A PE has five "banks" of memory: two register files
 * (GRFs), two local memories (LMs) and the register T. Each has one "port", so it gives only one value in
 * a step. The results of the step before need no port: they are "forwarded".
 *
 * So `a * b + c` with nothing forwarded needs three banks. If a and b are both in GRF0, the step that made
 * b is told to write it to GRF1 as well, as schedule.h explains. Banks are tried for one operand after
 * another. Every change goes into a log, so that it can be undone when a later operand finds no bank
 * ("backtracking"). */
#include "back/mncore/compiler/schedule.h"

#include <assert.h>

enum { GRFS = 1 << AT_GRF0 | 1 << AT_GRF1, LMS = 1 << AT_LM0 | 1 << AT_LM1, GRF_DELAY = 2, LM_DELAY = 3 };

static const uint32_t literal_field = UINT32_MAX; /* what `imm` puts at LM0's port */

static void set(Schedule *s, uint32_t *at, uint32_t value)
{
    assert(s->log_length < COUNT_OF(s->log));
    s->log[s->log_length].at = at;
    s->log[s->log_length++].old = *at;
    *at = value;
}

static void undo_to(Schedule *s, uint32_t length)
{
    while (s->log_length > length) {
        s->log_length--;
        *s->log[s->log_length].at = s->log[s->log_length].old;
    }
}

void ports_undo(Schedule *s)
{
    undo_to(s, 0);
}

void ports_commit(Schedule *s)
{
    s->log_length = 0;
    memset(s->reading, 0, sizeof s->reading);
}

static uint32_t now(const Schedule *s)
{
    return s->steps.count - 1;
}

static const Node *node_at(const Schedule *s, uint32_t node)
{
    return &s->tile->nodes.items[node];
}

static Placement *placement(const Schedule *s, uint32_t node)
{
    return &s->placements.items[node];
}

/* Adding destinations to earlier steps */

/* The result of a masked write exists only where it was written. */
static bool can_gain_banks(const Schedule *s, uint32_t node)
{
    return node_at(s, node)->op != NODE_select && !placement(s, node)->is_spilled;
}

static bool takes_last_grf_of_sibling(const Schedule *s, uint32_t node)
{
    const Step *step = &s->steps.items[placement(s, node)->step];
    const Placement *sibling = placement(s, step->nodes[step->nodes[0] == node]);
    return step->writes & GRFS && sibling->uses && !sibling->is_spilled && !(sibling->readable & GRFS);
}

static bool is_vacant(const Schedule *s, const Lease *lease, uint32_t step)
{
    return !lease->owner || (lease->last_read <= step && placement(s, lease->owner)->step < step);
}

static void take_lease(Schedule *s, Lease *lease, uint32_t node, VsmPlace bank)
{
    Placement *old = placement(s, lease->owner);
    set(s, &old->readable, old->readable & ~(1U << bank));
    set(s, &lease->owner, node);
}

/* An entry whose owner is finished with is best, and otherwise the one that has lain unused longest. */
static bool take_mask_entry(Schedule *s, uint32_t node)
{
    Lease *best = NULL;
    for (Lease *lease = s->masks; lease < s->masks + VSM_WRITABLE_MASKS; lease++) {
        bool is_finished = !placement(s, lease->owner)->uses;
        if (is_vacant(s, lease, placement(s, node)->step) &&
            (!best || is_finished || lease->last_read < best->last_read)) {
            best = lease;
            if (is_finished)
                break;
        }
    }
    if (!best)
        return false;
    take_lease(s, best, node, AT_MASKS);
    set(s, &placement(s, node)->mask_entry, 1 + (uint32_t)(best - s->masks));
    return true;
}

/* Makes a value readable from a bank, if it is not already. */
static bool claim(Schedule *s, uint32_t node, VsmPlace bank)
{
    Placement *value = placement(s, node);
    uint32_t bit = 1U << bank;
    if (value->readable & bit)
        return true;
    if (node_has(node_at(s, node), RESIDENT) || !can_gain_banks(s, node))
        return false;
    Step *step = &s->steps.items[value->step];
    if (step->writes & bit || (bit & GRFS && takes_last_grf_of_sibling(s, node)) ||
        (bit & LMS &&
         (now(s) - value->step < LM_DELAY || (step[0].reads | step[1].reads | step[2].reads) & bit)) ||
        (bank == AT_T && !is_vacant(s, &s->t, value->step)) ||
        (bank == AT_MASKS && !(node_has(node_at(s, node), FLAGS_SIGN) && take_mask_entry(s, node))))
        return false;
    if (bank == AT_T)
        take_lease(s, &s->t, node, AT_T);
    set(s, &step->writes, step->writes | bit);
    set(s, &value->written, value->written | bit);
    set(s, &value->readable, value->readable | bit);
    return true;
}

/* Reading */

static uint32_t blocked_lms(const Schedule *s)
{
    const Step *step = &s->steps.items[now(s)];
    return (step[0].writes | step[-1].writes | step[-2].writes) & LMS;
}

static bool read_from(Schedule *s, uint32_t node, VsmPlace bank)
{
    Placement *value = placement(s, node);
    Step *step = &s->steps.items[now(s)];
    if (s->reading[bank])
        return s->reading[bank] == node;
    if (blocked_lms(s) >> bank & 1 || now(s) - value->step < GRF_DELAY || !claim(s, node, bank))
        return false;
    set(s, &s->reading[bank], node);
    set(s, &step->reads, step->reads | 1U << bank);
    set(s, bank == AT_T ? &s->t.last_read : &value->last_read[bank], now(s));
    return true;
}

static bool read_mask(Schedule *s, uint32_t node)
{
    if (!claim(s, node, AT_MASKS))
        return false;
    set(s, &s->masks[placement(s, node)->mask_entry - 1].last_read, now(s));
    return true;
}

/* A select writes over this value in one GRF, so any other user needs it in the other. */
static bool write_over(Schedule *s, uint32_t node, VsmPlace grf)
{
    Placement *value = placement(s, node);
    Step *step = &s->steps.items[now(s)];
    if (!claim(s, node, grf) || (value->uses > 1 && !claim(s, node, grf == AT_GRF0 ? AT_GRF1 : AT_GRF0)))
        return false;
    set(s, &value->readable, value->readable & ~(1U << grf));
    set(s, &value->given, value->given | 1U << grf);
    set(s, &step->writes, step->writes | 1U << grf);
    return true;
}

static bool is_forwarded(const Schedule *s, uint32_t node)
{
    return placement(s, node)->step + 1 == now(s) && !node_has(node_at(s, node), RESIDENT) &&
           can_gain_banks(s, node);
}

typedef struct {
    uint32_t node;
    enum { NEEDS_VALUE, NEEDS_MASK, NEEDS_REGISTER } kind;
    uint32_t *source;
} Need;

static bool try_bank(Schedule *s, const Need *need, VsmPlace bank)
{
    switch (need->kind) {
    case NEEDS_MASK: return bank == AT_MASKS && read_mask(s, need->node);
    case NEEDS_REGISTER: return bank <= AT_GRF1 && write_over(s, need->node, bank);
    default: return bank != AT_MASKS && read_from(s, need->node, bank);
    }
}

/* Banks that already hold the value come first. LM0 is read in preference, so that LM1 is more often free. */
static bool meet(Schedule *s, const Need *need, const Need *end)
{
    static const VsmPlace banks[] = {AT_GRF0, AT_GRF1, AT_T, AT_LM0, AT_LM1, AT_MASKS};
    if (need == end)
        return true;
    uint32_t held = placement(s, need->node)->readable, start = s->log_length;
    for (uint32_t turn = 0; turn < (node_has(node_at(s, need->node), RESIDENT) ? 1 : 2); turn++)
        for (const VsmPlace *bank = banks; bank < banks + COUNT_OF(banks); bank++) {
            if ((held >> *bank & 1) == turn)
                continue;
            if (try_bank(s, need, *bank) && meet(s, need + 1, end)) {
                *need->source = *bank;
                return true;
            }
            undo_to(s, start);
        }
    return false;
}

static Need *list_needs(Schedule *s, uint32_t user, uint32_t ignored, Need *need)
{
    const Node *node = node_at(s, user);
    for (uint32_t i = 0; i < node_infos[node->op].inputs; i++) {
        uint32_t input = node->inputs[i];
        *need = (Need){input, NEEDS_VALUE, &placement(s, user)->sources[i]};
        if (node_has(node, MASKED) && i != 1)
            need++->kind = i ? NEEDS_REGISTER : NEEDS_MASK;
        else if (input == ignored || is_forwarded(s, input))
            *need->source = node_has(node_at(s, input), ON_MAU) ? AT_MAUF : AT_ALUF;
        else
            need++;
    }
    return need;
}

static void take_fixed_ports(Schedule *s, const Node *node)
{
    Step *step = &s->steps.items[now(s)];
    if (node->op == NODE_imm) {
        set(s, &s->reading[AT_LM0], literal_field);
        set(s, &step->reads, step->reads | 1U << AT_LM0);
    } else if (node->op == NODE_spill) {
        set(s, &step->writes, step->writes | 1U << node->bits);
    }
}

bool ports_assign(Schedule *s, uint32_t first, uint32_t second, uint32_t ignored)
{
    Need needs[6];
    take_fixed_ports(s, node_at(s, first));
    take_fixed_ports(s, node_at(s, second));
    if (meet(s, needs, list_needs(s, second, ignored, list_needs(s, first, ignored, needs))))
        return true;
    ports_undo(s);
    return false;
}

/* Conflicts */

bool ports_is_stuck(const Schedule *s, uint32_t user)
{
    const Node *node = node_at(s, user);
    for (uint32_t i = 0; i < node_infos[node->op].inputs; i++) {
        const Placement *input = placement(s, node->inputs[i]);
        bool is_in_lm = input->is_spilled || node_has(node_at(s, node->inputs[i]), RESIDENT);
        if (is_in_lm ? input->readable & blocked_lms(s)
                     : input->step + 1 == now(s) && !is_forwarded(s, node->inputs[i]))
            return false;
    }
    return node->op != NODE_spill;
}

uint32_t ports_blame(Schedule *s, uint32_t user)
{
    const Node *node = node_at(s, user);
    uint32_t oldest = 0;
    if (node_has(node, MASKED)) {
        bool has_mask = read_mask(s, node->inputs[0]);
        ports_undo(s);
        return has_mask ? node_infos[node->op].inputs - 1U : 0;
    }
    for (uint32_t i = 0; i < node_infos[node->op].inputs; i++) {
        bool is_to_blame = ports_assign(s, user, 0, node->inputs[i]);
        ports_undo(s);
        if (is_to_blame)
            return i;
        /* Subtracting one ranks a resident value, whose step is 0, as the youngest. */
        if (placement(s, node->inputs[i])->step - 1 < placement(s, node->inputs[oldest])->step - 1)
            oldest = i;
    }
    return oldest;
}

bool ports_spill_in_place(Schedule *s, uint32_t node, VsmPlace lm)
{
    Placement *value = placement(s, node);
    if (!claim(s, node, lm))
        return false;
    /* Without its mask it is sure to be read from there, which is what frees the slot. */
    value->readable = 1U << lm;
    value->is_spilled = true;
    ports_commit(s);
    return true;
}
