/* Work that every tile repeats. In
 *
 *     for (int i = 0; i < 200; i++) color += glow(pixel - star(i, iTime));
 *
 * the star is the same for all pixels, but it cannot move to the setup, since it changes with `i`, and the
 * loop is too long to unroll. So the first tile that a thread draws keeps each star in a memo, under its `i`,
 * and the others look it up. A memo holds the inputs too, so a clash only costs the work again.
 *
 * In the terms of batches.h, a key is a uniform value that is not pure: a counter, an argument or a load. */
#include "pass/pass.h"

#include "pass/batches.h"
#include "pass/rates.h"

#include <sys/param.h>

/* What a look-up costs: alone, and for each key to hash and compare and each result to load. */
enum { COST_OF_LOOK_UP = 12, COST_OF_KEY = 4, COST_OF_RESULT = 1, COST_OF_TEXEL = 1 };
/* Less than this, such as a counter's step and test, is done afresh, so that the loop need not wait for it.
 */
enum { MIN_CHAIN_COST = 3 };
/* A memo has four entries for each input that is expected, within these bounds. All are cleared at each draw.
 */
enum { MIN_BITS = 4, MAX_BITS = 13, MAX_WORDS = 1 << 18 };
enum { ASSUMED_TRIPS = 256, ASSUMED_CALLS = 64, BOUND_SEARCH_STEPS = 1 << 19 };

typedef struct {
    const Regions *regions;
    uint32_t *trips; /* by loop; 0 until they are needed */
    uint32_t calls, words_left;
} Repeats;

static uint8_t *find_roles(const Function *function, const bool *is_varying, Arena *arena)
{
    uint32_t count = function->insts.count, *chain_cost = arena_array(arena, uint32_t, count);
    uint8_t *roles = arena_array(arena, uint8_t, count);
    for (Value at = 0; at < count; at++) {
        const Inst *inst = ir_inst(function, at);
        roles[at] = is_varying[at] ? OUTSIDE : ir_has(function, at, PURE) ? SETTING : KEY;
        for (uint32_t i = 0; roles[at] == SETTING && i < inst->operand_count; i++)
            chain_cost[at] =
                MAX(chain_cost[at], chain_cost[ir_operands(function, at)[i]] + ir_ops[inst->op].cost);
    }
    for (Value at = count; at-- > 0;) {
        if (roles[at] == SETTING && !ir_is_remade(function, at))
            roles[at] = chain_cost[at] < MIN_CHAIN_COST ? OUTSIDE : MEMBER;
        for (uint32_t i = 0; roles[at] == MEMBER && i < ir_inst(function, at)->operand_count; i++) {
            Value operand = ir_operands(function, at)[i];
            if (roles[operand] == SETTING && !ir_is_remade(function, operand))
                roles[operand] = MEMBER;
        }
    }
    return roles;
}

/* How often a tile runs the instruction. */
static double count_runs(const Repeats *repeats, const Function *function, Value at)
{
    double runs = repeats->calls;
    for (Value region = repeats->regions->parent[at]; region; region = repeats->regions->parent[region]) {
        const Inst *inst = ir_inst(function, region);
        if (inst->op != OP_loop)
            continue;
        uint32_t *trips = &repeats->trips[region];
        if (!*trips)
            *trips = loop_trip_bound(function, region, BOUND_SEARCH_STEPS / (inst->imm - region));
        *trips = *trips ? *trips : ASSUMED_TRIPS;
        runs *= *trips;
    }
    return runs;
}

static bool remember(Rewrite *r, const Batch *batch)
{
    Repeats *repeats = r->pass;
    uint32_t keys = batch->keys.count, results = batch->results.count, bits = MIN_BITS;
    if (batch_cost(r->from, batch, COST_OF_TEXEL) <
        COST_OF_LOOK_UP + COST_OF_KEY * keys + COST_OF_RESULT * results)
        return false;
    uint64_t entry = 1 + (uint64_t)keys + results;
    double runs = count_runs(repeats, r->from, batch->members.items[0]);
    while (bits < MAX_BITS && 1 << bits < 4 * runs && entry << bits <= repeats->words_left / 4)
        bits++;
    if (entry << bits > repeats->words_left)
        return false;
    repeats->words_left -= (uint32_t)(entry << bits);
    batch_memoize(r, batch, bits);
    return true;
}

void pass_remember_repeats(Module *module)
{
    Arena arena = {0};
    Rates rates = rates_of(module, &arena);
    Repeats repeats = {.words_left = MAX_WORDS};
    for (uint32_t i = 0; i < module->functions.count; i++) {
        Function **slot = &module->functions.items[i];
        repeats.regions = &rates.functions[i].regions;
        repeats.trips = arena_array(&arena, uint32_t, (*slot)->insts.count);
        repeats.calls = *slot == module_entry(module) ? 1 : ASSUMED_CALLS;
        rewrite_batches(module, slot, find_roles(*slot, rates.functions[i].is_varying, &arena),
                        COST_OF_LOOK_UP, remember, &repeats);
    }
    arena_free(&arena);
}
