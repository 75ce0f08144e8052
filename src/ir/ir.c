#include "ir/ir.h"

const OpInfo ir_ops[OP_COUNT] = {
#define OP(name, result, operands, traits, cost) {#name, operands, TYPE_##result, traits, cost},
#include "ir/ops.h"
};

#define list_clone(arena, list)                                                                    \
    ((list)->items = arena_copy((arena), (list)->items, (list)->count * sizeof((list)->items[0])), \
     (list)->capacity = (list)->count)

Module *module_create(void)
{
    Arena arena = {0};
    Module *module = arena_new(&arena, Module);
    module->arena = arena;
    list_push(&module->arena, &module->names, "");
    return module;
}

Function *function_create(const char *name)
{
    Arena arena = {0};
    Function *function = arena_new(&arena, Function);
    *function = (Function){.name = name, .arena = arena};
    function->operands.items = arena_new(&function->arena, Value); /* never NULL, even with no operands */
    return function;
}

Value function_append(Function *function, Inst inst, const Value *operands)
{
    inst.first_operand = function->operands.count;
    for (uint32_t i = 0; i < inst.operand_count; i++)
        list_push(&function->arena, &function->operands, operands[i]);
    list_push(&function->arena, &function->insts, inst);
    return function->insts.count - 1;
}

static Function *function_clone(const Function *function)
{
    Arena arena = {0};
    Function *copy = arena_copy(&arena, function, sizeof *function);
    list_clone(&arena, &copy->insts);
    list_clone(&arena, &copy->operands);
    copy->arena = arena;
    return copy;
}

Module *module_clone(const Module *module)
{
    Arena arena = {0};
    Module *copy = arena_copy(&arena, module, sizeof *module);
    list_clone(&arena, &copy->functions);
    list_clone(&arena, &copy->variables);
    list_clone(&arena, &copy->names);
    list_clone(&arena, &copy->compute.memories);
    copy->arena = arena;
    for (uint32_t i = 0; i < copy->functions.count; i++)
        copy->functions.items[i] = function_clone(module->functions.items[i]);
    copy->setup = module->setup ? function_clone(module->setup) : NULL;
    return copy;
}

void function_destroy(Function *function)
{
    if (!function)
        return;
    Arena arena = function->arena; /* the function lives inside it */
    arena_free(&arena);
}

void module_destroy(Module *module)
{
    if (!module)
        return;
    for (uint32_t i = 0; i < module->functions.count; i++)
        function_destroy(module->functions.items[i]);
    function_destroy(module->setup);
    Arena arena = module->arena;
    arena_free(&arena);
}

uint32_t module_add_variable(Module *module, const char *name, uint32_t size, const uint8_t *types)
{
    Variable variable = {.name = name, .size = size, .types = arena_copy(&module->arena, types, size)};
    list_push(&module->arena, &module->variables, variable);
    return module->variables.count - 1;
}

uint32_t module_add_table(Module *module, const char *name, uint32_t size, const uint8_t *types,
                          const uint32_t *contents)
{
    uint32_t table = module_add_variable(module, name, size, types);
    module->variables.items[table].contents = arena_copy(&module->arena, contents, size * sizeof *contents);
    return table;
}

static uint32_t count_followers(const Function *function, Value owner, Op op)
{
    Value next = owner + 1;
    while (next < function->insts.count && ir_inst(function, next)->op == op)
        next++;
    return next - owner - 1;
}

uint32_t ir_param_count(const Function *function, Value opener)
{
    return count_followers(function, opener, OP_param);
}

uint32_t ir_result_count(const Function *function, Value owner)
{
    return count_followers(function, owner, OP_result);
}

Value ir_first_return(const Function *function)
{
    return ir_inst(function, 0)->imm + 1;
}

Value ir_skip(const Function *function, Value value)
{
    if (ir_has(function, value, OPENS))
        value = ir_inst(function, value)->imm;
    return value + 1 + ir_result_count(function, value);
}

Value ir_else_of(const Function *function, Value opener)
{
    Value at = opener + 1;
    while (ir_inst(function, at)->op != OP_else)
        at = ir_skip(function, at);
    return at;
}

uint32_t ir_cost(const Function *function, Value first, Value last)
{
    uint32_t cost = 0;
    for (Value at = first; at < last; at++)
        cost += ir_ops[ir_inst(function, at)->op].cost;
    return cost;
}

uint32_t variable_period(const Variable *variable)
{
    uint32_t period = 1, size = variable->size;
    while (period < size &&
           (size % period || memcmp(variable->types, variable->types + period, size - period) != 0))
        period++;
    return period;
}

static void mark_variables(const Function *function, bool *is_used)
{
    for (Value at = 0; function && at < function->insts.count; at++)
        if (ir_has(function, at, PRIVATE_MEMORY) || ir_inst(function, at)->op == OP_table)
            is_used[ir_inst(function, at)->imm] = true;
}

bool *module_used_variables(const Module *module, Arena *arena)
{
    bool *is_used = arena_array(arena, bool, module->variables.count);
    mark_variables(module->setup, is_used);
    for (uint32_t i = 0; i < module->functions.count; i++)
        mark_variables(module->functions.items[i], is_used);
    return is_used;
}

uint32_t module_cost(const Module *module)
{
    uint32_t cost = 0;
    for (uint32_t i = 0; i < module->functions.count; i++)
        cost += ir_cost(module->functions.items[i], 0, module->functions.items[i]->insts.count);
    return cost;
}

const Inst *module_find(const Module *module, unsigned traits)
{
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        for (Value at = 0; at < function->insts.count; at++)
            if (ir_has(function, at, traits))
                return ir_inst(function, at);
    }
    return NULL;
}

bool *module_functions_with(const Module *module, bool (*test)(const Module *, const Inst *), Arena *arena)
{
    bool *has = arena_array(arena, bool, module->functions.count);
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        for (Value at = 0; at < function->insts.count && !has[i]; at++) {
            const Inst *inst = ir_inst(function, at);
            has[i] = inst->op == OP_call ? has[inst->imm] : test(module, inst);
        }
    }
    return has;
}
