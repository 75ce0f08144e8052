#include "pass/batches.h"

#include "ir/emit.h"
#include "ir/regions.h"

typedef struct {
    const uint8_t *roles;
    uint32_t least_cost;
    BatchRule *rule;
    Value *leader, *last; /* a group is named by its first member, which knows the last */
    uint32_t *cost;       /* of a group */
    uint32_t *uses;       /* that no batch has taken care of */
    uint32_t *seen, visit;
    bool *is_done;
    Value held_from; /* no earlier member is still held back */
    Rewrite plain;
} Batcher;

static bool ends_run(const Function *function, Value at)
{
    return ir_has(function, at, OPENS | CLOSES) || ir_inst(function, at)->op == OP_exit;
}

static Value group_of(const Batcher *c, Value member)
{
    while (c->leader[member] != member)
        member = c->leader[member] = c->leader[c->leader[member]];
    return member;
}

static void join(const Batcher *c, Value member, Value earlier)
{
    Value x = group_of(c, member), y = group_of(c, earlier), first = x < y ? x : y;
    if (x == y)
        return;
    c->leader[x] = c->leader[y] = first;
    c->cost[first] = c->cost[x] + c->cost[y];
    c->last[first] = member;
}

static void find_groups(Batcher *c, const Function *function, Arena *arena)
{
    Value *latest_user = arena_array(arena, Value, function->insts.count);
    for (Value at = 0, run_start = 0; at < function->insts.count; at++) {
        run_start = ends_run(function, at) ? at : run_start;
        if (c->roles[at] != MEMBER)
            continue;
        c->leader[at] = c->last[at] = at;
        c->cost[at] = ir_ops[ir_inst(function, at)->op].cost;
        latest_user[at] = at;
        for (uint32_t i = 0; i < ir_inst(function, at)->operand_count; i++) {
            Value operand = ir_operands(function, at)[i];
            if (c->roles[operand] != SETTING && latest_user[operand] > run_start)
                join(c, at, latest_user[operand]);
            latest_user[operand] = at;
        }
    }
}

static bool is_held(const Batcher *c, Value at)
{
    return c->roles[at] == MEMBER && !c->is_done[at] && c->cost[group_of(c, at)] >= c->least_cost;
}

static bool has_inputs(const Batcher *c, const Rewrite *r, Value at)
{
    for (uint32_t i = 0; i < ir_inst(r->from, at)->operand_count; i++) {
        Value operand = ir_operands(r->from, at)[i];
        if (!r->map[operand] && c->seen[operand] != c->visit)
            return false;
    }
    return true;
}

/* Settings among the members are emitted early, so that they hold none of them up. */
static ValueList find_members(Batcher *c, Rewrite *r, Value group)
{
    ValueList members = {0};
    c->visit++;
    for (Value at = group; at <= c->last[group]; at++) {
        if (r->map[at] || !ir_has(r->from, at, PURE) || !has_inputs(c, r, at))
            continue;
        if (c->roles[at] == SETTING) {
            rewrite_inst(&c->plain, at);
        } else if (is_held(c, at) && group_of(c, at) == group) {
            c->seen[at] = c->visit;
            list_push(r->arena, &members, at);
        }
    }
    return members;
}

/* Looks back through the members that were emitted before, too. */
static void find_inputs(Batcher *c, const Rewrite *r, Batch *batch)
{
    ValueList pending = {0};
    for (uint32_t i = 0; i < batch->members.count; i++)
        list_push(r->arena, &pending, batch->members.items[i]);
    while (pending.count) {
        Value member = pending.items[--pending.count];
        for (uint32_t i = 0; i < ir_inst(r->from, member)->operand_count; i++) {
            Value operand = ir_operands(r->from, member)[i];
            if (c->seen[operand] == c->visit || ir_is_remade(r->from, operand))
                continue;
            Role role = c->roles[operand];
            list_push(r->arena,
                      role == KEY      ? &batch->keys
                      : role == MEMBER ? &pending
                                       : &batch->settings,
                      operand);
            c->seen[operand] = c->visit;
        }
    }
}

static void add_to_uses(const Batcher *c, const Function *function, ValueList members, int change)
{
    for (const Value *member = members.items; member < members.items + members.count; member++)
        for (uint32_t i = 0; i < ir_inst(function, *member)->operand_count; i++)
            c->uses[ir_operands(function, *member)[i]] += (uint32_t)change;
}

/* The members of a group whose inputs exist by now. */
static Batch find_batch(Batcher *c, Rewrite *r, Value group)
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

static void release(Batcher *c, Rewrite *r, Value member)
{
    if (!is_held(c, member))
        return;
    Batch batch = find_batch(c, r, group_of(c, member));
    bool is_taken = c->rule(&c->plain, &batch);
    if (is_taken)
        add_to_uses(c, r->from, batch.members, -1);
    /* Otherwise later members may yet make a batch with keys that are still to come. */
    for (uint32_t i = 0; i < batch.members.count && (is_taken || batch.members.items[i] <= member); i++) {
        if (!is_taken)
            rewrite_inst(&c->plain, batch.members.items[i]);
        c->is_done[batch.members.items[i]] = true;
    }
}

static void batch_inst(Rewrite *r, Value at)
{
    Batcher *c = r->pass;
    if (c->roles[at] != MEMBER || c->cost[group_of(c, at)] < c->least_cost) {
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

void rewrite_batches(Module *module, Function **slot, const uint8_t *roles, uint32_t least_cost,
                     BatchRule *rule, void *pass)
{
    Arena arena = {0};
    uint32_t count = (*slot)->insts.count;
    Batcher c = {roles,
                 least_cost,
                 rule,
                 .leader = arena_array(&arena, Value, count),
                 .last = arena_array(&arena, Value, count),
                 .cost = arena_array(&arena, uint32_t, count),
                 .uses = use_counts(*slot, &arena),
                 .seen = arena_array(&arena, uint32_t, count),
                 .is_done = arena_array(&arena, bool, count)};
    find_groups(&c, *slot, &arena);
    Builder b;
    Rewrite r = rewrite_start_function(&b, module, *slot, batch_inst, &c, &arena);
    c.plain = (Rewrite){&b, *slot, r.map, rewrite_copy, pass, &arena};
    replace_function(slot, rewrite_finish_function(&r));
    arena_free(&arena);
}

uint32_t batch_cost(const Function *function, const Batch *batch, uint32_t cost_of_texel)
{
    uint32_t cost = 0;
    for (uint32_t i = 0; i < batch->members.count; i++) {
        Op op = ir_inst(function, batch->members.items[i])->op;
        cost += op == OP_word ? cost_of_texel : ir_ops[op].cost;
    }
    return cost;
}

Value batch_bits(Builder *b, Value value)
{
    if (ir_type(b, value) == TYPE_B)
        return ir_select(b, value, ir_int(b, 1), ir_int(b, 0));
    return ir_type(b, value) == TYPE_F ? ir_asint(b, value) : value;
}

/* An entry is a 1, the inputs, and then the results. */
static uint32_t add_memo(const Rewrite *r, const Batch *batch, uint32_t tag_count, uint32_t bits)
{
    uint32_t stride = tag_count + batch->results.count, size = stride << bits;
    uint8_t *types = arena_array(r->arena, uint8_t, size);
    for (uint32_t i = 0; i < stride; i++)
        types[i] = i < tag_count ? TYPE_I : ir_inst(r->from, batch->results.items[i - tag_count])->type;
    for (uint32_t i = stride; i < size; i++)
        types[i] = types[i - stride];
    uint32_t memo = module_add_variable(r->b->module, "memo", size, types);
    r->b->module->variables.items[memo].is_retained = true;
    return memo;
}

void batch_memoize(Rewrite *r, const Batch *batch, uint32_t bits)
{
    Builder *b = r->b;
    const Value *results = batch->results.items;
    uint32_t count = batch->results.count, tag_count = 1 + batch->keys.count + batch->settings.count;
    uint32_t memo = add_memo(r, batch, tag_count, bits);
    Value *tags = arena_array(r->arena, Value, tag_count), hash = ir_int(b, 0), differences = hash;
    tags[0] = ir_int(b, 1);
    for (uint32_t i = 0, keys = batch->keys.count; i + 1 < tag_count; i++) {
        tags[1 + i] =
            batch_bits(b, r->map[i < keys ? batch->keys.items[i] : batch->settings.items[i - keys]]);
        hash = ir_iadd(b, hash, ir_imul(b, tags[1 + i], ir_int(b, 0x9e3779b1U + i * 0x632be5aaU)));
    }
    Value entry = ir_imul(b, ir_ushr(b, hash, ir_int(b, 32 - bits)), ir_int(b, tag_count + count));
    for (uint32_t i = 0; i < tag_count; i++) {
        Value stored = ir_load(b, memo, TYPE_I, ir_iadd(b, entry, ir_int(b, i)));
        differences = ir_ior(b, differences, ir_ixor(b, stored, tags[i]));
    }
    ir_if(b, ir_not(b, ir_ieq(b, differences, ir_int(b, 0))));
    for (uint32_t i = 0; i < batch->members.count; i++)
        rewrite_inst(r, batch->members.items[i]);
    for (uint32_t i = 0; i < tag_count + count; i++)
        ir_store(b, memo, ir_iadd(b, entry, ir_int(b, i)),
                 i < tag_count ? tags[i] : r->map[results[i - tag_count]]);
    ir_close(b);
    for (uint32_t i = 0; i < count; i++)
        r->map[results[i]] =
            ir_load(b, memo, ir_inst(r->from, results[i])->type, ir_iadd(b, entry, ir_int(b, tag_count + i)));
}
