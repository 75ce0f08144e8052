/* Two clean-ups before scheduling, each of which copies the nodes to a new tile. Recomputing trades steps
 * for memory: a value that was last used thousands of operations ago is made again, if a few operations
 * can do that from values that are alive anyway. Tidying keeps the most used literals in the LMs, and
 * makes each of the others just before its user. */
#include "back/mncore/compiler/tile.h"

const NodeInfo node_infos[] = {
#define NODE(name, mnemonic, inputs, traits) {mnemonic, inputs, traits},
    NODE_OPS(NODE)
#undef NODE
};

static uint32_t *count_uses(const Tile *tile, Arena *arena)
{
    uint32_t *uses = arena_array(arena, uint32_t, tile->nodes.count);
    for (uint32_t at = tile->nodes.count; at-- > 1;) {
        const Node *node = &tile->nodes.items[at];
        uses[at] += node->op == NODE_output;
        for (uint32_t i = 0; uses[at] && i < node_infos[node->op].inputs; i++)
            uses[node->inputs[i]]++;
    }
    return uses;
}

uint32_t tile_pressure(const Tile *tile)
{
    Arena arena = {0};
    bool *is_live = arena_array(&arena, bool, tile->nodes.count);
    uint32_t live = 0, peak = 0;
    for (uint32_t at = tile->nodes.count; at-- > 1;) {
        const Node *node = &tile->nodes.items[at];
        if (node_has(node, RESIDENT) || (!is_live[at] && node->op != NODE_output))
            continue;
        live -= is_live[at];
        for (uint32_t i = 0; i < node_infos[node->op].inputs; i++) {
            live += !is_live[node->inputs[i]] && !node_has(&tile->nodes.items[node->inputs[i]], RESIDENT);
            is_live[node->inputs[i]] = true;
        }
        peak = live > peak ? live : peak;
    }
    arena_free(&arena);
    return peak;
}

/* Recomputing */

enum { STALE_DISTANCE = 4096, MOST_RECOMPUTED = 32, POPULAR_USES = 16 };

typedef struct {
    Tile *tile;
    const Node *old;
    const uint32_t *uses;
    uint32_t *map, *last_used; /* by old node */
    uint32_t now;
} Recomputer;

static bool is_fresh(const Recomputer *r, uint32_t at)
{
    return node_has(&r->old[at], RESIDENT) || r->now - r->last_used[at] < STALE_DISTANCE;
}

/* Whether it comes from values that are alive anyway, in as many operations as the budget has left. */
static bool is_cheap(const Recomputer *r, uint32_t at, uint32_t *budget)
{
    if (!*budget)
        return false;
    --*budget;
    for (uint32_t i = 0; i < node_infos[r->old[at].op].inputs; i++) {
        uint32_t input = r->old[at].inputs[i];
        if (!is_fresh(r, input) && r->uses[input] < POPULAR_USES && !is_cheap(r, input, budget))
            return false;
    }
    return true;
}

static void compute(Recomputer *r, uint32_t at, uint32_t depth)
{
    Node node = r->old[at];
    for (uint32_t i = 0; i < node_infos[node.op].inputs; i++) {
        uint32_t input = node.inputs[i], budget = MOST_RECOMPUTED;
        if (!is_fresh(r, input) && depth < MOST_RECOMPUTED && is_cheap(r, input, &budget))
            compute(r, input, depth + 1);
        r->last_used[input] = r->now;
        node.inputs[i] = r->map[input];
    }
    r->map[at] = r->tile->nodes.count;
    r->last_used[at] = r->now;
    list_push(&r->tile->arena, &r->tile->nodes, node);
}

void tile_recompute(Tile *tile)
{
    Tile old = *tile;
    *tile = (Tile){.planes = old.planes, .discards = old.discards};
    Recomputer r = {tile, old.nodes.items, .uses = count_uses(&old, &old.arena)};
    r.map = arena_array(&old.arena, uint32_t, old.nodes.count);
    r.last_used = arena_array(&old.arena, uint32_t, old.nodes.count);
    list_push(&tile->arena, &tile->nodes, (Node){0});
    for (r.now = 1; r.now < old.nodes.count; r.now++)
        if (r.uses[r.now])
            compute(&r, r.now, 0);
    arena_free(&old.arena);
}

/* Tidying */

/* Loading a resident literal takes a whole step, so one that is used once is better made in passing. */
static uint32_t least_resident_uses(const Tile *tile, const uint32_t *uses, uint32_t room)
{
    for (uint32_t least = 2;; least += 1 + least / 2) {
        uint32_t count = 0;
        for (uint32_t at = 1; at < tile->nodes.count; at++)
            count += tile->nodes.items[at].op == NODE_literal && uses[at] >= least;
        if (count <= room)
            return least;
    }
}

/* The last of a node's inputs to be computed, or 0. */
static uint32_t latest_input(const Tile *tile, const Node *node)
{
    uint32_t latest = 0;
    for (uint32_t i = 0; i < node_infos[node->op].inputs; i++) {
        const Node *input = &tile->nodes.items[node->inputs[i]];
        if (node->inputs[i] > latest && !node_has(input, RESIDENT) && input->op != NODE_imm)
            latest = node->inputs[i];
    }
    return latest;
}

void tile_tidy(Tile *tile, uint32_t room)
{
    Tile old = *tile;
    *tile = (Tile){.planes = old.planes, .discards = old.discards};
    const uint32_t *uses = count_uses(&old, &old.arena), least = least_resident_uses(&old, uses, room);
    uint32_t *map = arena_array(&old.arena, uint32_t, old.nodes.count);
    list_push(&tile->arena, &tile->nodes, (Node){0});
    for (uint32_t at = 1; at < old.nodes.count; at++) {
        const Node *original = &old.nodes.items[at];
        Node node = *original;
        if (!uses[at] || (node.op == NODE_literal && uses[at] < least))
            continue;
        for (uint32_t i = 0; i < node_infos[node.op].inputs; i++)
            node.inputs[i] = map[node.inputs[i]];
        /* Made no sooner than two operations ahead of its user, a literal holds no register for long. */
        uint32_t delay = latest_input(tile, &tile->nodes.items[latest_input(tile, &node)]);
        for (uint32_t i = 0; i < node_infos[node.op].inputs; i++) {
            if (node.inputs[i])
                continue;
            node.inputs[i] = tile->nodes.count;
            list_push(&tile->arena, &tile->nodes,
                      (Node){NODE_imm, 0, {delay}, old.nodes.items[original->inputs[i]].bits, node.place});
        }
        map[at] = tile->nodes.count;
        list_push(&tile->arena, &tile->nodes, node);
    }
    arena_free(&old.arena);
}
