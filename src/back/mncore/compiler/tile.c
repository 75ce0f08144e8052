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
