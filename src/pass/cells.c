/* Noise, grids and magnified textures round a position down to a cell, and then work on the cell alone. The
 * lanes of a tile are often all in one cell. So that work is emitted twice, behind a test: as it was, and on
 * the first lane's values, which makes it uniform. The uniform copy keeps its results in a small memo, since
 * the next tile is in the same cell more often than not. Every way gives the same bits.
 *
 * In the terms of batches.h, a key is a varying value that has been rounded. */
#include "pass/pass.h"

#include "ir/emit.h"
#include "pass/batches.h"
#include "pass/rates.h"

/* The least cost that repays a test, and what each key to compare and each result to broadcast adds to it. */
enum { MIN_COST = 30, COST_OF_KEY = 4, COST_OF_RESULT = 3, COST_OF_TEXEL = 8 };
enum { MEMO_BITS = 6 };

typedef struct {
    uint8_t *roles;
    Value *uniform_map; /* for the copy on the first lane */
} Cells;

static Role role_of(const uint8_t *roles, const Function *function, Value at)
{
    const Inst *inst = ir_inst(function, at);
    /* Float texels belong to buffers, which are seldom magnified. */
    bool is_member = ir_has(function, at, PURE) && (inst->op != OP_word || inst->type != TYPE_F);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        is_member &= roles[ir_operands(function, at)[i]] != OUTSIDE;
    bool rounds = inst->op == OP_floor || inst->op == OP_ceil || inst->op == OP_round ||
                  inst->op == OP_trunc || inst->op == OP_ftos;
    return is_member ? MEMBER : rounds ? KEY : OUTSIDE;
}

static uint32_t overhead_of(const Batch *batch)
{
    return MIN_COST + COST_OF_KEY * batch->keys.count + COST_OF_RESULT * batch->results.count;
}

static Value first_lane(Builder *b, Value value)
{
    Value bits = ir_op1(b, OP_first, batch_bits(b, value));
    if (ir_type(b, value) == TYPE_B)
        return ir_ieq(b, bits, ir_int(b, 1));
    return ir_type(b, value) == TYPE_F ? ir_asfloat(b, bits) : bits;
}

static void emit_uniform_copy(const Rewrite *r, const Batch *batch, Value *results)
{
    const Cells *c = r->pass;
    const ValueList members = batch->members;
    Rewrite copy = {r->b, r->from, c->uniform_map, rewrite_copy, NULL, r->arena};
    for (uint32_t i = 0; i < batch->keys.count; i++)
        copy.map[batch->keys.items[i]] = first_lane(r->b, r->map[batch->keys.items[i]]);
    for (uint32_t i = 0; i < batch->settings.count; i++)
        copy.map[batch->settings.items[i]] = r->map[batch->settings.items[i]];
    /* The members' other operands are constants, and members of earlier batches. */
    for (const Value *member = members.items; member < members.items + members.count; member++)
        for (uint32_t i = 0; i < ir_inst(r->from, *member)->operand_count; i++) {
            Value operand = ir_operands(r->from, *member)[i];
            if (c->roles[operand] == SETTING)
                copy.map[operand] = r->map[operand];
            else if (ir_is_visible(r->b, r->map[operand]))
                copy.map[operand] = first_lane(r->b, r->map[operand]);
        }
    if (batch_cost(r->from, batch, 0) >= overhead_of(batch) + COST_OF_KEY * batch->settings.count)
        batch_memoize(&copy, batch, MEMO_BITS);
    else
        for (uint32_t i = 0; i < members.count; i++)
            rewrite_inst(&copy, members.items[i]);
    for (uint32_t i = 0; i < batch->results.count; i++)
        results[i] = copy.map[batch->results.items[i]];
}

static bool emit_under_test(Rewrite *r, const Batch *batch)
{
    if (batch_cost(r->from, batch, COST_OF_TEXEL) < overhead_of(batch))
        return false;
    Builder *b = r->b;
    Value differences = ir_int(b, 0);
    for (uint32_t i = 0; i < batch->keys.count; i++) {
        Value key = batch_bits(b, r->map[batch->keys.items[i]]);
        differences = ir_ior(b, differences, ir_ixor(b, key, ir_op1(b, OP_first, key)));
    }
    uint32_t count = batch->results.count;
    Value *results = arena_array(r->arena, Value, count);
    uint8_t *types = arena_array(r->arena, uint8_t, count);
    ir_if(b, ir_op1(b, OP_any, ir_not(b, ir_ieq(b, differences, ir_int(b, 0)))));
    for (uint32_t i = 0; i < batch->members.count; i++)
        rewrite_inst(r, batch->members.items[i]);
    for (uint32_t i = 0; i < count; i++) {
        results[i] = r->map[batch->results.items[i]];
        types[i] = ir_type(b, results[i]);
    }
    ir_else(b, results, count);
    emit_uniform_copy(r, batch, results);
    Value first = ir_end(b, results, count, types, count);
    for (uint32_t i = 0; i < count; i++)
        r->map[batch->results.items[i]] = first + i;
    return true;
}

void pass_share_cells(Module *module)
{
    Arena arena = {0};
    Rates rates = rates_of(module, &arena);
    for (uint32_t i = 0; i < module->functions.count; i++) {
        Function **slot = &module->functions.items[i];
        uint32_t count = (*slot)->insts.count;
        Cells cells = {arena_array(&arena, uint8_t, count), arena_array(&arena, Value, count)};
        for (Value at = 0; at < count; at++)
            cells.roles[at] = rates.functions[i].is_varying[at] ? role_of(cells.roles, *slot, at) : SETTING;
        rewrite_batches(module, slot, cells.roles, MIN_COST, emit_under_test, &cells);
    }
    arena_free(&arena);
}
