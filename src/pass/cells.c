/* Noise, grids and magnified textures round a position down to a cell, and then work on the cell alone. The
 * lanes of a tile are often all in one cell. So that work is emitted twice, behind a test: as it was, and on
 * the first lane's values, which makes it uniform. The uniform copy keeps its results in a small table, since
 * the next tile is in the same cell more often than not. Every way gives the same bits.
 *
 * A "key" is a varying value that has been rounded. A "member" is pure, and varies only through keys. Members
 * that feed each other within straight-line code form a group, which is held back until something else needs
 * one of them, so that as much as possible comes under one test. */
#include "pass/pass.h"

#include "ir/emit.h"
#include "ir/regions.h"
#include "ir/rewrite.h"
#include "pass/rates.h"

/* The least cost that repays a test, and what each key to compare and each result to broadcast adds to it. */
enum { MIN_COST = 30, COST_OF_KEY = 4, COST_OF_RESULT = 3, COST_OF_TEXEL = 8 };
enum { MEMO_BITS = 6 };

typedef enum { UNIFORM, KEY, MEMBER, VARYING } Kind;

typedef LIST(Value) ValueList;

typedef struct {
    uint8_t *kinds;
    Value *leader, *last; /* a group is named by its first member, which knows the last */
    uint32_t *cost;       /* of a group */
    uint32_t *uses;       /* that have not been emitted under a test */
    uint32_t *seen, visit;
    bool *is_done;
    Value held_from; /* no earlier member is still held back */
    Rewrite plain, scalar;
} Cells;

static bool ends_run(const Function *function, Value at)
{
    return ir_has(function, at, OPENS | CLOSES) || ir_inst(function, at)->op == OP_exit;
}

static Kind kind_of(const Cells *c, const Function *function, Value at)
{
    const Inst *inst = ir_inst(function, at);
    /* Float texels belong to buffers, which are seldom magnified. */
    bool is_member = ir_has(function, at, PURE) && (inst->op != OP_word || inst->type != TYPE_F);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        is_member &= c->kinds[ir_operands(function, at)[i]] != VARYING;
    bool rounds = inst->op == OP_floor || inst->op == OP_ceil || inst->op == OP_round ||
                  inst->op == OP_trunc || inst->op == OP_ftos;
    return is_member ? MEMBER : rounds ? KEY : VARYING;
}

static Value group_of(const Cells *c, Value member)
{
    while (c->leader[member] != member)
        member = c->leader[member] = c->leader[c->leader[member]];
    return member;
}

static void join(const Cells *c, Value member, Value earlier)
{
    Value x = group_of(c, member), y = group_of(c, earlier), first = x < y ? x : y;
    if (x == y)
        return;
    c->leader[x] = c->leader[y] = first;
    c->cost[first] = c->cost[x] + c->cost[y];
    c->last[first] = member;
}

static void find_groups(Cells *c, const Function *function, const bool *is_varying, Arena *arena)
{
    Value *latest_user = arena_array(arena, Value, function->insts.count);
    for (Value at = 0, run_start = 0; at < function->insts.count; at++) {
        run_start = ends_run(function, at) ? at : run_start;
        c->kinds[at] = is_varying[at] ? kind_of(c, function, at) : UNIFORM;
        if (c->kinds[at] != MEMBER)
            continue;
        c->leader[at] = c->last[at] = at;
        c->cost[at] = ir_ops[ir_inst(function, at)->op].cost;
        latest_user[at] = at;
        for (uint32_t i = 0; i < ir_inst(function, at)->operand_count; i++) {
            Value operand = ir_operands(function, at)[i];
            if (c->kinds[operand] != UNIFORM && latest_user[operand] > run_start)
                join(c, at, latest_user[operand]);
            latest_user[operand] = at;
        }
    }
}

static bool is_held(const Cells *c, Value at)
{
    return c->kinds[at] == MEMBER && !c->is_done[at] && c->cost[group_of(c, at)] >= MIN_COST;
}

/* A batch: the members of a group whose inputs exist by now. */

typedef struct {
    ValueList members, results, keys;
    ValueList settings; /* uniform inputs that may change within a frame */
} Batch;

static bool has_inputs(const Cells *c, const Rewrite *r, Value at)
{
    for (uint32_t i = 0; i < ir_inst(r->from, at)->operand_count; i++) {
        Value operand = ir_operands(r->from, at)[i];
        if (!r->map[operand] && c->seen[operand] != c->visit)
            return false;
    }
    return true;
}

/* Uniform code among the members is emitted early, so that it holds none of them up. */
static ValueList find_members(Cells *c, Rewrite *r, Value group)
{
    ValueList members = {0};
    c->visit++;
    for (Value at = group; at <= c->last[group]; at++) {
        if (r->map[at] || !ir_has(r->from, at, PURE) || !has_inputs(c, r, at))
            continue;
        if (c->kinds[at] == UNIFORM) {
            rewrite_inst(&c->plain, at);
        } else if (is_held(c, at) && group_of(c, at) == group) {
            c->seen[at] = c->visit;
            list_push(r->arena, &members, at);
        }
    }
    return members;
}

/* Looks back through the members that were emitted before, too. */
static void find_inputs(Cells *c, const Rewrite *r, Batch *batch)
{
    ValueList pending = {0};
    for (uint32_t i = 0; i < batch->members.count; i++)
        list_push(r->arena, &pending, batch->members.items[i]);
    while (pending.count) {
        Value member = pending.items[--pending.count];
        for (uint32_t i = 0; i < ir_inst(r->from, member)->operand_count; i++) {
            Value operand = ir_operands(r->from, member)[i];
            Op op = ir_inst(r->from, operand)->op;
            if (c->seen[operand] == c->visit || op == OP_const || op == OP_hoisted)
                continue;
            Kind kind = c->kinds[operand];
            list_push(r->arena,
                      kind == KEY      ? &batch->keys
                      : kind == MEMBER ? &pending
                                       : &batch->settings,
                      operand);
            c->seen[operand] = c->visit;
        }
    }
}

static void add_to_uses(const Cells *c, const Function *function, ValueList members, int change)
{
    for (const Value *member = members.items; member < members.items + members.count; member++)
        for (uint32_t i = 0; i < ir_inst(function, *member)->operand_count; i++)
            c->uses[ir_operands(function, *member)[i]] += (uint32_t)change;
}

static Batch find_batch(Cells *c, Rewrite *r, Value group)
{
    Batch batch = {.members = find_members(c, r, group)};
    find_inputs(c, r, &batch);
    add_to_uses(c, r->from, batch.members, -1);
    for (uint32_t i = 0; i < batch.members.count; i++)
        if (c->uses[batch.members.items[i]])
            list_push(r->arena, &batch.results, batch.members.items[i]);
    add_to_uses(c, r->from, batch.members, 1);
    return batch;
}

static uint32_t cost_of(const Function *function, const Batch *batch, uint32_t cost_of_texel)
{
    uint32_t cost = 0;
    for (uint32_t i = 0; i < batch->members.count; i++) {
        Op op = ir_inst(function, batch->members.items[i])->op;
        cost += op == OP_word ? cost_of_texel : ir_ops[op].cost;
    }
    return cost;
}

static uint32_t overhead_of(const Batch *batch)
{
    return MIN_COST + COST_OF_KEY * batch->keys.count + COST_OF_RESULT * batch->results.count;
}

static Value bits_of(Builder *b, Value value)
{
    if (ir_type(b, value) == TYPE_B)
        return ir_select(b, value, ir_int(b, 1), ir_int(b, 0));
    return ir_type(b, value) == TYPE_F ? ir_asint(b, value) : value;
}

static Value first_lane(Builder *b, Value value)
{
    Value bits = ir_op1(b, OP_first, bits_of(b, value));
    if (ir_type(b, value) == TYPE_B)
        return ir_ieq(b, bits, ir_int(b, 1));
    return ir_type(b, value) == TYPE_F ? ir_asfloat(b, bits) : bits;
}

static void emit_uniform_copy(Cells *c, const Rewrite *r, const Batch *batch, Value *results)
{
    ValueList members = batch->members;
    c->visit++;
    for (const Value *member = members.items; member < members.items + members.count; member++) {
        for (uint32_t i = 0; i < ir_inst(r->from, *member)->operand_count; i++) {
            Value operand = ir_operands(r->from, *member)[i], input = r->map[operand];
            if (c->seen[operand] != c->visit)
                c->scalar.map[operand] = c->kinds[operand] == UNIFORM ? input : first_lane(r->b, input);
        }
        rewrite_inst(&c->scalar, *member);
        c->seen[*member] = c->visit;
    }
    for (uint32_t i = 0; i < batch->results.count; i++)
        results[i] = c->scalar.map[batch->results.items[i]];
}

static uint32_t add_memo(const Rewrite *r, uint32_t tag_count, const uint8_t *result_types,
                         uint32_t result_count)
{
    uint32_t stride = tag_count + result_count, size = stride << MEMO_BITS;
    uint8_t *types = arena_array(r->arena, uint8_t, size);
    for (uint32_t i = 0; i < size; i++)
        types[i] = i % stride < tag_count ? TYPE_I : result_types[i % stride - tag_count];
    uint32_t memo = module_add_variable(r->b->module, "cells", size, types);
    r->b->module->variables.items[memo].is_retained = true;
    return memo;
}

/* An entry of the memo is a 1, the inputs, and then the results. */
static void emit_memoized_copy(Cells *c, const Rewrite *r, const Batch *batch, const uint8_t *types,
                               Value *results)
{
    Builder *b = r->b;
    uint32_t count = batch->results.count, tag_count = 1 + batch->keys.count + batch->settings.count;
    uint32_t memo = add_memo(r, tag_count, types, count);
    Value *tags = arena_array(r->arena, Value, tag_count), hash = ir_int(b, 0), differences = hash;
    tags[0] = ir_int(b, 1);
    for (uint32_t i = 0, keys = batch->keys.count; i + 1 < tag_count; i++) {
        Value bits = bits_of(b, r->map[i < keys ? batch->keys.items[i] : batch->settings.items[i - keys]]);
        tags[1 + i] = i < keys ? ir_op1(b, OP_first, bits) : bits;
        hash = ir_iadd(b, hash, ir_imul(b, tags[1 + i], ir_int(b, 0x9e3779b1U + i * 0x632be5aaU)));
    }
    Value entry = ir_imul(b, ir_ushr(b, hash, ir_int(b, 32 - MEMO_BITS)), ir_int(b, tag_count + count));
    for (uint32_t i = 0; i < tag_count; i++) {
        Value stored = ir_load(b, memo, TYPE_I, ir_iadd(b, entry, ir_int(b, i)));
        differences = ir_ior(b, differences, ir_ixor(b, stored, tags[i]));
    }
    ir_if(b, ir_not(b, ir_ieq(b, differences, ir_int(b, 0))));
    emit_uniform_copy(c, r, batch, results);
    for (uint32_t i = 0; i < tag_count + count; i++)
        ir_store(b, memo, ir_iadd(b, entry, ir_int(b, i)), i < tag_count ? tags[i] : results[i - tag_count]);
    ir_close(b);
    for (uint32_t i = 0; i < count; i++)
        results[i] = ir_load(b, memo, types[i], ir_iadd(b, entry, ir_int(b, tag_count + i)));
}

static void emit_under_test(Cells *c, Rewrite *r, const Batch *batch)
{
    Builder *b = r->b;
    Value differences = ir_int(b, 0);
    for (uint32_t i = 0; i < batch->keys.count; i++) {
        Value key = bits_of(b, r->map[batch->keys.items[i]]);
        differences = ir_ior(b, differences, ir_ixor(b, key, ir_op1(b, OP_first, key)));
    }
    uint32_t count = batch->results.count;
    Value *results = arena_array(r->arena, Value, count);
    uint8_t *types = arena_array(r->arena, uint8_t, count);
    ir_if(b, ir_op1(b, OP_any, ir_not(b, ir_ieq(b, differences, ir_int(b, 0)))));
    for (uint32_t i = 0; i < batch->members.count; i++) {
        rewrite_inst(&c->plain, batch->members.items[i]);
        c->is_done[batch->members.items[i]] = true;
    }
    for (uint32_t i = 0; i < count; i++) {
        results[i] = r->map[batch->results.items[i]];
        types[i] = ir_type(b, results[i]);
    }
    ir_else(b, results, count);
    if (cost_of(r->from, batch, 0) >= overhead_of(batch) + COST_OF_KEY * batch->settings.count)
        emit_memoized_copy(c, r, batch, types, results);
    else
        emit_uniform_copy(c, r, batch, results);
    Value first = ir_end(b, results, count, types, count);
    for (uint32_t i = 0; i < count; i++)
        r->map[batch->results.items[i]] = first + i;
    add_to_uses(c, r->from, batch->members, -1);
}

static void release(Cells *c, Rewrite *r, Value member)
{
    if (!is_held(c, member))
        return;
    Batch batch = find_batch(c, r, group_of(c, member));
    if (cost_of(r->from, &batch, COST_OF_TEXEL) >= overhead_of(&batch)) {
        emit_under_test(c, r, &batch);
        return;
    }
    /* Later members may yet make a batch with keys that are still to come. */
    for (uint32_t i = 0; i < batch.members.count && batch.members.items[i] <= member; i++) {
        rewrite_inst(&c->plain, batch.members.items[i]);
        c->is_done[batch.members.items[i]] = true;
    }
}

static void share_inst(Rewrite *r, Value at)
{
    Cells *c = r->pass;
    if (c->kinds[at] != MEMBER || c->cost[group_of(c, at)] < MIN_COST) {
        for (uint32_t i = 0; i < ir_inst(r->from, at)->operand_count; i++)
            release(c, r, ir_operands(r->from, at)[i]);
        r->b->place = ir_inst(r->from, at)->place;
        r->b->flags = ir_inst(r->from, at)->flags & INST_EXACT;
        rewrite_copy(r, at);
    }
    if (ends_run(r->from, at) || !ends_run(r->from, ir_skip(r->from, at)))
        return;
    for (; c->held_from <= at; c->held_from++)
        release(c, r, c->held_from);
}

static void share_in_function(Module *module, Function **slot, const bool *is_varying)
{
    Arena arena = {0};
    uint32_t count = (*slot)->insts.count;
    Cells c = {.kinds = arena_array(&arena, uint8_t, count),
               .leader = arena_array(&arena, Value, count),
               .last = arena_array(&arena, Value, count),
               .cost = arena_array(&arena, uint32_t, count),
               .uses = use_counts(*slot, &arena),
               .seen = arena_array(&arena, uint32_t, count),
               .is_done = arena_array(&arena, bool, count)};
    find_groups(&c, *slot, is_varying, &arena);
    Builder b;
    Rewrite r = rewrite_start_function(&b, module, *slot, share_inst, &c, &arena);
    c.plain = (Rewrite){&b, *slot, r.map, rewrite_copy, NULL, &arena};
    c.scalar = rewrite_start(&b, *slot, rewrite_copy, NULL, &arena);
    replace_function(slot, rewrite_finish_function(&r));
    arena_free(&arena);
}

void pass_share_cells(Module *module)
{
    Arena arena = {0};
    Rates rates = rates_of(module, &arena);
    for (uint32_t i = 0; i < module->functions.count; i++)
        share_in_function(module, &module->functions.items[i], rates.functions[i].is_varying);
    arena_free(&arena);
}
