/* No value is made twice. Each pure instruction is kept in a hash table by its op and operands, so a second
 * `a + b` finds the first and returns it. That is only right while the first is visible: each value knows the
 * arm that it was made in, and one whose arm has closed is made anew. */
#include "ir/builder.h"

#include "ir/fold.h"

#include <assert.h>

static OpenRegion *innermost(const Builder *b)
{
    return &b->open.items[b->open.count - 1];
}

static Value append(Builder *b, Inst inst, const Value *operands)
{
    inst.place = b->place;
    list_push(&b->scratch, &b->arm_of, innermost(b)->arm);
    return function_append(b->function, inst, operands);
}

static void append_followers(Builder *b, Op op, Value owner, const uint8_t *types, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        append(b, (Inst){.op = op, .type = types[i], .imm = owner}, NULL);
}

static uint32_t new_arm(Builder *b)
{
    list_push(&b->scratch, &b->arm_is_open, true);
    return b->arm_is_open.count - 1;
}

bool ir_is_visible(const Builder *b, Value value)
{
    return value && value < b->arm_of.count && b->arm_is_open.items[b->arm_of.items[value]];
}

/* Reuse of equal values */

/* A bucket is a value and its hash, so that a search seldom has to look at another instruction. */
enum { BUCKET_VALUE, BUCKET_HASH, BUCKET_WORDS };

static uint32_t hash_of(const Inst *inst, const Value *operands)
{
    uint32_t hash = (inst->op * 31U + inst->type) * 0x9e3779b1U ^ inst->imm;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        hash = (hash ^ hash >> 15) * 0x85ebca6bU + operands[i];
    hash = (hash ^ hash >> 16) * 0xc2b2ae35U;
    return hash ^ hash >> 15;
}

static bool is_same(const Function *function, Value value, const Inst *inst, const Value *operands)
{
    const Inst *other = ir_inst(function, value);
    bool same = other->op == inst->op && other->type == inst->type && other->imm == inst->imm &&
                other->flags == inst->flags;
    for (uint32_t i = 0; same && i < inst->operand_count; i++)
        same = ir_operands(function, value)[i] == operands[i];
    return same;
}

/* With no `inst`, it finds an empty bucket. */
static uint32_t *find_bucket(const Builder *b, uint32_t hash, const Inst *inst, const Value *operands)
{
    for (size_t at = hash;; at++) {
        uint32_t *bucket = &b->buckets[BUCKET_WORDS * (at & (b->bucket_count - 1))];
        if (!bucket[BUCKET_VALUE] || (inst && bucket[BUCKET_HASH] == hash &&
                                      is_same(b->function, bucket[BUCKET_VALUE], inst, operands)))
            return bucket;
    }
}

static void grow_buckets(Builder *b)
{
    const uint32_t *old = b->buckets;
    uint32_t old_count = b->bucket_count;
    b->bucket_count = old_count ? 4 * old_count : 128;
    b->buckets = arena_array(&b->scratch, uint32_t, BUCKET_WORDS * b->bucket_count);
    b->bucket_load = 0;
    for (uint32_t i = 0; i < old_count; i++, old += BUCKET_WORDS) {
        if (!ir_is_visible(b, old[BUCKET_VALUE]))
            continue;
        memcpy(find_bucket(b, old[BUCKET_HASH], NULL, NULL), old, BUCKET_WORDS * sizeof *old);
        b->bucket_load++;
    }
}

static Value intern(Builder *b, Inst inst, const Value *operands)
{
    if (2 * b->bucket_load >= b->bucket_count)
        grow_buckets(b);
    uint32_t hash = hash_of(&inst, operands), *bucket = find_bucket(b, hash, &inst, operands);
    if (ir_is_visible(b, bucket[BUCKET_VALUE]))
        return bucket[BUCKET_VALUE];
    b->bucket_load += !bucket[BUCKET_VALUE];
    bucket[BUCKET_HASH] = hash;
    return bucket[BUCKET_VALUE] = append(b, inst, operands);
}

/* Instructions */

/* Constants go to the right, and otherwise the older value to the left. */
static bool should_swap(const Builder *b, Value x, Value y)
{
    bool x_is_const = ir_inst(b->function, x)->op == OP_const,
         y_is_const = ir_inst(b->function, y)->op == OP_const;
    return x_is_const == y_is_const ? x > y : x_is_const;
}

Value ir_emit(Builder *b, Op op, Type type, uint32_t imm, const Value *operands, uint32_t count)
{
    if (b->unreachable)
        return 0;
    Inst inst = {.op = op, .type = type, .imm = imm, .operand_count = count};
    if (!op_has(op, PURE | READS_LANES))
        return append(b, inst, operands);

    Value ordered[3] = {0};
    for (uint32_t i = 0; i < count; i++)
        ordered[i] = operands[i];
    if (op_has(op, COMMUTES) && should_swap(b, ordered[0], ordered[1])) {
        ordered[0] = operands[1];
        ordered[1] = operands[0];
    }
    if (op == OP_fadd || op == OP_fsub || op == OP_fmul || op == OP_fdiv || op == OP_fma)
        inst.flags = b->flags & INST_EXACT;
    Value folded = op == OP_const ? 0 : ir_fold(b, &inst, ordered);
    return folded ? folded : intern(b, inst, ordered);
}

Value ir_emit_with_results(Builder *b, Op op, uint32_t imm, const Value *operands, uint32_t count,
                           const uint8_t *result_types, uint32_t result_count)
{
    if (b->unreachable)
        return 0;
    Value owner = append(b, (Inst){.op = op, .imm = imm, .operand_count = count}, operands);
    append_followers(b, OP_result, owner, result_types, result_count);
    return owner + 1;
}

Value ir_op1(Builder *b, Op op, Value x)
{
    return ir_emit(b, op, ir_ops[op].result, 0, &x, 1);
}

Value ir_op2(Builder *b, Op op, Value x, Value y)
{
    return ir_emit(b, op, ir_ops[op].result, 0, (Value[]){x, y}, 2);
}

Value ir_op3(Builder *b, Op op, Value x, Value y, Value z)
{
    return b->unreachable ? 0 : ir_emit(b, op, ir_type(b, z), 0, (Value[]){x, y, z}, 3);
}

Value ir_const(Builder *b, Type type, uint32_t bits)
{
    return ir_emit(b, OP_const, type, bits, NULL, 0);
}

Value ir_float(Builder *b, float value)
{
    return ir_const(b, TYPE_F, float_bits(value));
}

Value ir_int(Builder *b, uint32_t value)
{
    return ir_const(b, TYPE_I, value);
}

Value ir_bool(Builder *b, bool value)
{
    return ir_const(b, TYPE_B, value);
}

Value ir_load(Builder *b, uint32_t variable, Type type, Value index)
{
    Op op = b->module->variables.items[variable].contents ? OP_table : OP_load;
    return ir_emit(b, op, type, variable, &index, 1);
}

void ir_store(Builder *b, uint32_t variable, Value index, Value value)
{
    ir_emit(b, OP_store, TYPE_V, variable, (Value[]){index, value, ir_bool(b, true)}, 3);
}

void ir_name(Builder *b, Value value, uint32_t name)
{
    if (b->unreachable)
        return;
    Inst *inst = &b->function->insts.items[value];
    if (!inst->name && inst->op != OP_const)
        inst->name = name;
}

/* Regions */

static Value open_region(Builder *b, Op op, const Value *operands, uint32_t count)
{
    OpenRegion region = {.is_dropped = b->unreachable};
    if (!b->unreachable)
        region.opener = append(b, (Inst){.op = op, .operand_count = count}, operands);
    region.arm = new_arm(b);
    list_push(&b->scratch, &b->open, region);
    return region.opener;
}

Value ir_block(Builder *b)
{
    return open_region(b, OP_block, NULL, 0);
}

Value ir_if(Builder *b, Value condition)
{
    return open_region(b, OP_if, &condition, 1);
}

Value ir_loop(Builder *b, const Value *initial, uint32_t count)
{
    Value loop = open_region(b, OP_loop, initial, count);
    for (uint32_t i = 0; i < count && !b->unreachable; i++)
        append(b, (Inst){.op = OP_param, .type = ir_type(b, initial[i]), .imm = loop}, NULL);
    return loop;
}

static Value close_arm(Builder *b, Op op, const Value *values, uint32_t count)
{
    OpenRegion *region = innermost(b);
    Inst closer = {.op = op, .imm = region->opener};
    if (b->unreachable)
        closer.flags = INST_UNREACHED;
    else
        closer.operand_count = count;
    region->is_left |= !b->unreachable && ir_inst(b->function, region->opener)->op != OP_loop;
    b->arm_is_open.items[region->arm] = false;
    return append(b, closer, values);
}

void ir_else(Builder *b, const Value *values, uint32_t count)
{
    if (innermost(b)->is_dropped)
        return;
    /* Until the region ends, the opener's immediate says that the `else` has been seen. */
    Value separator = close_arm(b, OP_else, values, count);
    b->function->insts.items[innermost(b)->opener].imm = separator;
    innermost(b)->arm = new_arm(b);
    b->unreachable = false;
}

/* A block whose last act is to exit itself simply ends. */
static Value close_block(Builder *b, const Value *values, uint32_t count)
{
    Value last = b->function->insts.count - 1;
    Inst *inst = &b->function->insts.items[last];
    if (inst->op != OP_exit || inst->imm != innermost(b)->opener)
        return close_arm(b, OP_end, values, count);
    inst->op = OP_end;
    b->arm_is_open.items[innermost(b)->arm] = false;
    return last;
}

Value ir_end(Builder *b, const Value *values, uint32_t count, const uint8_t *result_types,
             uint32_t result_count)
{
    if (innermost(b)->is_dropped) {
        b->open.count--;
        return 0;
    }
    Value opener = innermost(b)->opener;
    Inst opening = *ir_inst(b->function, opener);
    if (opening.op == OP_if && !opening.imm) {
        assert(result_count == 0);
        ir_else(b, NULL, 0);
    }
    Value end = opening.op == OP_block ? close_block(b, values, count) : close_arm(b, OP_end, values, count);
    b->function->insts.items[opener].imm = end;
    b->unreachable = !innermost(b)->is_left;
    b->open.count--;
    append_followers(b, OP_result, end, result_types, result_count);
    return end + 1;
}

void ir_exit(Builder *b, Value label, const Value *values, uint32_t count)
{
    if (b->unreachable)
        return;
    OpenRegion *region = innermost(b);
    while (region->opener != label)
        region--;
    region->is_left = true;
    append(b, (Inst){.op = OP_exit, .imm = label, .operand_count = count}, values);
    b->unreachable = true;
}

/* Functions */

void builder_start(Builder *b, Module *module, const char *name, const uint8_t *param_types, uint32_t count)
{
    *b = (Builder){.module = module, .function = function_create(name)};
    OpenRegion outside = {.opener = UINT32_MAX, .arm = new_arm(b)};
    list_push(&b->scratch, &b->open, outside);
    ir_block(b);
    append_followers(b, OP_param, 0, param_types, count);
}

Function *builder_finish(Builder *b, const Value *values, const uint8_t *types, uint32_t count)
{
    ir_end(b, values, count, types, count);
    assert(b->open.count == 1);
    arena_free(&b->scratch);
    return b->function;
}

void builder_abandon(Builder *b)
{
    arena_free(&b->scratch);
    function_destroy(b->function);
}
