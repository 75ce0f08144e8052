/* A CPU leaves the kernel at a barrier and enters it again later, so no value may stay in a register across
 * one. Each that would is stored where it is made, and loaded at the uses that a barrier may precede. The
 * function is copied by hand, because a builder cannot put a load in front of a region's closer. */
#include "pass/groups.h"

#include "ir/regions.h"

typedef struct {
    Module *module;
    const Function *from;
    Function *to;
    Regions regions;
    uint32_t *barriers_before; /* by instruction */
    uint32_t *variables;       /* by value: the index, plus one, of the variable that keeps it */
    Value *map, zero, always;
} Keeper;

static bool crosses_barrier(const Keeper *k, Value value, Value use)
{
    Value last = use;
    for (Value opener = k->regions.parent[use]; opener > value; opener = k->regions.parent[opener])
        if (ir_inst(k->from, opener)->op == OP_loop)
            last = ir_inst(k->from, opener)->imm;
    return ir_inst(k->from, value)->op != OP_const && k->barriers_before[last] > k->barriers_before[value];
}

/* Addresses that differ by constants, as an unrolled loop's do, share one variable. */
static Value kept_part(const Keeper *k, Value value)
{
    const Value *x = ir_operands(k->from, value);
    bool is_offset = ir_inst(k->from, value)->op == OP_iadd && ir_inst(k->from, x[1])->op == OP_const;
    return is_offset ? x[0] : value;
}

static Value reload(const Keeper *k, Value value)
{
    Value kept = kept_part(k, value);
    Inst load = {OP_load, ir_inst(k->from, kept)->type, .imm = k->variables[kept] - 1, .operand_count = 1};
    Value loaded = function_append(k->to, load, &k->zero);
    if (kept == value)
        return loaded;
    return function_append(k->to, (Inst){OP_iadd, TYPE_I, .operand_count = 2},
                           (Value[]){loaded, k->map[ir_operands(k->from, value)[1]]});
}

static void choose_variables(Keeper *k)
{
    for (Value at = 0; at < k->from->insts.count; at++) {
        for (uint32_t i = 0; i < ir_inst(k->from, at)->operand_count; i++) {
            Value operand = ir_operands(k->from, at)[i], kept = kept_part(k, operand);
            if (!k->variables[kept] && crosses_barrier(k, operand, at))
                k->variables[kept] =
                    1 + module_add_variable(k->module, "kept", 1, &ir_inst(k->from, kept)->type);
        }
    }
}

static void copy_function(Keeper *k, Arena *arena)
{
    const Function *from = k->from;
    k->map[0] = function_append(k->to, (Inst){.op = OP_block}, NULL);
    k->zero = function_append(k->to, (Inst){.op = OP_const, .type = TYPE_I}, NULL);
    k->always = function_append(k->to, (Inst){.op = OP_const, .type = TYPE_B, .imm = true}, NULL);
    for (Value at = 1, unstored = 1; at < from->insts.count; at++) {
        const Inst *inst = ir_inst(from, at);
        for (; unstored < at && inst->op != OP_param && inst->op != OP_result; unstored++)
            if (k->variables[unstored])
                function_append(k->to,
                                (Inst){OP_store, .imm = k->variables[unstored] - 1, .operand_count = 3},
                                (Value[]){k->zero, k->map[unstored], k->always});
        Value *operands = arena_array(arena, Value, inst->operand_count);
        for (uint32_t i = 0; i < inst->operand_count; i++) {
            Value operand = ir_operands(from, at)[i];
            operands[i] = crosses_barrier(k, operand, at) ? reload(k, operand) : k->map[operand];
        }
        k->map[at] = function_append(k->to, *inst, operands);
    }
    for (Value at = 0; at < from->insts.count; at++)
        if (ir_has(from, at, CONTROL_FLOW))
            k->to->insts.items[k->map[at]].imm = k->map[ir_inst(from, at)->imm];
}

bool pass_keep_across_barriers(Module *module)
{
    Arena arena = {0};
    Function *entry = module_entry(module), copy = {.name = entry->name, .arena = entry->arena};
    uint32_t count = entry->insts.count, barriers = 0;
    Keeper k = {module,
                entry,
                &copy,
                regions_of(entry, &arena),
                arena_array(&arena, uint32_t, count),
                arena_array(&arena, uint32_t, count),
                .map = arena_array(&arena, Value, count)};
    for (Value at = 0; at < count; at++) {
        k.barriers_before[at] = barriers;
        barriers += ir_inst(entry, at)->op == OP_barrier && ir_inst(entry, at)->imm == BARRIER_GROUP;
    }
    if (barriers) {
        choose_variables(&k);
        copy_function(&k, &arena);
        *entry = copy;
    }
    arena_free(&arena);
    return barriers != 0;
}
