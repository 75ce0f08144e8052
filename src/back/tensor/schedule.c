/* Orders a graph's nodes so that few tensors are live at once, since each is as large as the picture. To
 * add up eight sines, computing them all first holds eight tensors, while adding each as it comes holds
 * two.
 *
 * The best order is NP-hard to find (Sethi, 1975), so each block gets the best of three. Each "demands"
 * some nodes in source order, which runs whatever they need first: every node, or those that join two
 * tensors, or only the outputs. In all three, a node runs as soon as it can if it frees as many tensors as
 * it makes. */
#include "back/tensor/dataflow.h"

typedef enum { DEMAND_ALL, DEMAND_JOINS, DEMAND_OUTPUTS, DEMANDS } Demand;

typedef LIST(uint32_t) Indices;

/* What a block knows of a tensor that belongs to it. */
typedef struct {
    uint32_t maker; /* one more than the node's index; 0 for an input of the block */
    Indices readers;
    uint32_t readers_left;
    bool is_needed, is_output;
    const DataflowNode *last_listed_by;
} Usage;

typedef struct {
    Dataflow *flow;
    Usage *usage; /* by tensor */
    Arena *arena;
    DataflowBlock *block;

    /* For one order */
    uint32_t *waiting; /* by node: how many of its reads are still to be made */
    bool *is_done;
    Indices order, candidates, demanded;
    uint32_t live, peak;
} Scheduler;

static bool is_own(const Scheduler *s, Wire wire)
{
    return dataflow_tensor(s->flow, wire)->block == s->block;
}

static bool is_counted(const Scheduler *s, Wire wire)
{
    return is_own(s, wire) && dataflow_tensor(s->flow, wire)->is_wide;
}

/* Dependencies */

static void add_read(const Scheduler *s, DataflowNode *node, Wire wire)
{
    const DataflowBlock *home = dataflow_tensor(s->flow, wire)->block;
    if (!home || home == node->body || s->usage[wire].last_listed_by == node)
        return;
    s->usage[wire].last_listed_by = node;
    s->usage[wire].is_needed = true;
    list_push(&s->flow->arena, &node->reads, wire);
}

static void schedule_block(Scheduler outer, DataflowBlock *block);

static void find_reads(const Scheduler *s, DataflowNode *node)
{
    if (node->body)
        schedule_block(*s, node->body);
    for (uint32_t i = 0; i < node->inputs.count; i++)
        add_read(s, node, node->inputs.items[i]);
    for (uint32_t i = 0; node->body && i < node->body->nodes.count; i++)
        for (uint32_t j = 0; j < node->body->nodes.items[i]->reads.count; j++)
            add_read(s, node, node->body->nodes.items[i]->reads.items[j]);
}

static void drop_dead_nodes(const Scheduler *s)
{
    DataflowBlock *block = s->block;
    for (uint32_t i = 0; i < block->outputs.count; i++)
        s->usage[block->outputs.items[i]].is_needed = s->usage[block->outputs.items[i]].is_output = true;
    uint32_t first_kept = block->nodes.count;
    for (uint32_t i = block->nodes.count; i-- > 0;) {
        DataflowNode *node = block->nodes.items[i];
        bool is_needed = false;
        for (uint32_t j = 0; j < node->output_count; j++)
            is_needed |= s->usage[node->output + j].is_needed;
        if (!is_needed)
            continue;
        find_reads(s, node);
        block->nodes.items[--first_kept] = node;
    }
    block->nodes.items += first_kept;
    block->nodes.capacity = block->nodes.count -= first_kept;
}

static void link_nodes(const Scheduler *s)
{
    for (uint32_t i = 0; i < s->block->nodes.count; i++) {
        const DataflowNode *node = s->block->nodes.items[i];
        for (uint32_t j = 0; j < node->output_count; j++)
            s->usage[node->output + j].maker = i + 1;
        for (uint32_t j = 0; j < node->reads.count; j++)
            if (is_own(s, node->reads.items[j]))
                list_push(s->arena, &s->usage[node->reads.items[j]].readers, i);
    }
}

/* One order */

static bool is_held(const Scheduler *s, Wire wire)
{
    return is_counted(s, wire) && (s->usage[wire].readers_left || s->usage[wire].is_output);
}

static bool is_free_to_run(const Scheduler *s, uint32_t index)
{
    const DataflowNode *node = s->block->nodes.items[index];
    int growth = 0;
    for (uint32_t i = 0; i < node->output_count; i++)
        growth += is_counted(s, node->output + i);
    for (uint32_t i = 0; i < node->reads.count; i++) {
        const Usage *usage = &s->usage[node->reads.items[i]];
        growth -= is_counted(s, node->reads.items[i]) && usage->readers_left == 1 && !usage->is_output;
    }
    return !s->is_done[index] && !s->waiting[index] && growth <= 0;
}

static void offer_readers(Scheduler *s, Wire wire, bool is_new)
{
    const Indices *readers = &s->usage[wire].readers;
    for (uint32_t i = readers->count; i-- > 0;) {
        s->waiting[readers->items[i]] -= is_new;
        if (!s->is_done[readers->items[i]])
            list_push(s->arena, &s->candidates, readers->items[i]);
    }
}

static void run_node(Scheduler *s, uint32_t index)
{
    const DataflowNode *node = s->block->nodes.items[index];
    s->is_done[index] = true;
    list_push(s->arena, &s->order, index);
    uint32_t made = 0;
    for (uint32_t i = 0; i < node->output_count; i++)
        made += is_counted(s, node->output + i);
    uint32_t during = s->live + (node->body ? node->body->peak : made);
    s->peak = during > s->peak ? during : s->peak;

    for (uint32_t i = 0; i < node->reads.count; i++) {
        Wire wire = node->reads.items[i];
        if (!is_own(s, wire))
            continue;
        if (--s->usage[wire].readers_left == 1)
            offer_readers(s, wire, false);
        s->live -= is_counted(s, wire) && !is_held(s, wire);
    }
    /* These are tried first, which keeps a multiply beside its add. */
    for (uint32_t i = 0; i < node->output_count; i++) {
        s->live += is_held(s, node->output + i);
        offer_readers(s, node->output + i, true);
    }
}

static void demand(Scheduler *s, uint32_t wanted)
{
    list_push(s->arena, &s->demanded, wanted);
    while (s->demanded.count) {
        uint32_t index = s->demanded.items[s->demanded.count - 1];
        const Wires *reads = &s->block->nodes.items[index]->reads;
        if (s->is_done[index]) {
            s->demanded.count--;
        } else if (s->waiting[index]) {
            for (uint32_t i = reads->count; i-- > 0;)
                if (is_own(s, reads->items[i]) && s->usage[reads->items[i]].maker)
                    list_push(s->arena, &s->demanded, s->usage[reads->items[i]].maker - 1);
        } else {
            run_node(s, index);
        }
        while (s->candidates.count) {
            uint32_t candidate = s->candidates.items[--s->candidates.count];
            if (is_free_to_run(s, candidate))
                run_node(s, candidate);
        }
    }
}

static bool is_demanded(const Scheduler *s, const DataflowNode *node, Demand which)
{
    uint32_t wide_reads = 0;
    bool makes_output = false;
    for (uint32_t i = 0; i < node->reads.count; i++)
        wide_reads += is_counted(s, node->reads.items[i]);
    for (uint32_t i = 0; i < node->output_count; i++)
        makes_output |= s->usage[node->output + i].is_output;
    return which == DEMAND_ALL || makes_output || (which == DEMAND_JOINS && wide_reads > 1);
}

static void find_order(Scheduler *s, Demand which)
{
    const DataflowBlock *block = s->block;
    s->waiting = arena_array(s->arena, uint32_t, block->nodes.count);
    s->is_done = arena_array(s->arena, bool, block->nodes.count);
    for (uint32_t i = 0; i < block->nodes.count; i++) {
        const Wires *reads = &block->nodes.items[i]->reads;
        for (uint32_t j = 0; j < reads->count; j++) {
            Usage *usage = &s->usage[reads->items[j]];
            if (!is_own(s, reads->items[j]))
                continue;
            usage->readers_left = usage->readers.count;
            s->waiting[i] += usage->maker != 0;
        }
    }
    for (uint32_t i = 0; i < block->inputs.count; i++)
        s->live += is_held(s, block->inputs.items[i]);
    for (uint32_t i = 0; i < block->nodes.count; i++)
        if (is_demanded(s, block->nodes.items[i], which))
            demand(s, i);
}

static void schedule_block(Scheduler outer, DataflowBlock *block)
{
    const Scheduler start = {outer.flow, outer.usage, outer.arena, .block = block};
    drop_dead_nodes(&start);
    link_nodes(&start);
    Scheduler best = start;
    for (Demand which = 0; which < DEMANDS; which++) {
        Scheduler trial = start;
        find_order(&trial, which);
        if (which == 0 || trial.peak < best.peak)
            best = trial;
    }
    DataflowNode **ordered = (DataflowNode **)arena_array(&start.flow->arena, void *, best.order.count);
    for (uint32_t i = 0; i < best.order.count; i++)
        ordered[i] = block->nodes.items[best.order.items[i]];
    block->nodes.items = ordered;
    block->peak = best.peak;
}

void dataflow_schedule(Dataflow *flow)
{
    Arena arena = {0};
    schedule_block((Scheduler){flow, arena_array(&arena, Usage, flow->tensors.count), .arena = &arena},
                   &flow->root);
    arena_free(&arena);
}
