/* Finds what all lanes agree on. `iTime * 2.` is the same in every pixel, or "uniform"; `fragCoord.x * 2.`
 * is "varying". A value also varies when lanes take different ways to it: after `if (fragCoord.x < 9.) n =
 * 1;`, n varies though it was only given constants. Such a region is "masked". Everything starts uniform,
 * and is marked until nothing changes. */
#include "pass/rates.h"

/* Where a variable was last declared. Lanes that were idle then never read what it holds now. */
typedef struct {
    Value clear;
    uint32_t waiting;
} Declaration;

typedef struct {
    const Module *module;
    Rates rates;
    Declaration *declarations;
    bool masks_every_if, changed;
} Analysis;

typedef struct {
    const Function *function;
    FunctionRates *rates;
    /* By opener: one more than the innermost masked opener around its contents, or 0 for none. */
    uint32_t *waiting;
} Scope;

static void mark(Analysis *a, bool *flag, bool value)
{
    a->changed |= value && !*flag;
    *flag |= value;
}

/* Marks the instructions that follow `owner` where the operands of `source` vary. */
static void flow(Analysis *a, const Scope *scope, Value source, bool *followers)
{
    for (uint32_t i = 0; i < ir_inst(scope->function, source)->operand_count; i++)
        mark(a, &followers[i], scope->rates->is_varying[ir_operands(scope->function, source)[i]]);
}

static bool has_varying_operand(const Scope *scope, Value at)
{
    for (uint32_t i = 0; i < ir_inst(scope->function, at)->operand_count; i++)
        if (scope->rates->is_varying[ir_operands(scope->function, at)[i]])
            return true;
    return false;
}

static void visit_end(Analysis *a, const Scope *scope, Value end)
{
    FunctionRates *rates = scope->rates;
    Value opener = ir_inst(scope->function, end)->imm;
    if (ir_inst(scope->function, opener)->op == OP_loop)
        flow(a, scope, end, rates->is_varying + opener + 1);
    for (Value at = rates->regions.first_arrival[opener]; at; at = rates->regions.next_arrival[at])
        flow(a, scope, at, rates->is_varying + end + 1);
    for (uint32_t i = 0, count = ir_result_count(scope->function, end); i < count; i++)
        mark(a, &rates->is_varying[end + 1 + i], rates->is_masked[opener]);
}

static void visit_call(Analysis *a, const Scope *scope, Value at, bool is_divergent)
{
    uint32_t index = ir_inst(scope->function, at)->imm;
    FunctionRates *callee = &a->rates.functions[index];
    Value returned = ir_first_return(a->module->functions.items[index]);
    mark(a, &callee->is_called_divergently, is_divergent);
    flow(a, scope, at, callee->is_varying + 1);
    for (uint32_t i = 0, count = ir_result_count(scope->function, at); i < count; i++)
        mark(a, &scope->rates->is_varying[at + 1 + i], callee->is_varying[returned + i]);
}

static void visit_store(Analysis *a, const Scope *scope, Value at, uint32_t waiting)
{
    uint32_t variable = ir_inst(scope->function, at)->imm;
    Declaration declared = a->declarations[variable];
    Value home = scope->rates->regions.parent[declared.clear];
    bool is_fresh = declared.clear && declared.waiting == waiting && ir_inst(scope->function, home)->imm > at;
    mark(a, &scope->rates->is_masked[at], !is_fresh && (waiting || scope->rates->is_called_divergently));
    mark(a, &a->rates.variable_is_varying[variable],
         scope->rates->is_masked[at] || has_varying_operand(scope, at));
}

static void visit(Analysis *a, const Scope *scope, Value at)
{
    const Inst *inst = ir_inst(scope->function, at);
    FunctionRates *rates = scope->rates;
    uint32_t waiting = at ? scope->waiting[rates->regions.parent[at]] : 0;
    switch (inst->op) {
    case OP_if: mark(a, &rates->is_masked[at], a->masks_every_if || has_varying_operand(scope, at)); break;
    case OP_loop:
        mark(a, &rates->is_masked[at], a->masks_every_if);
        flow(a, scope, at, rates->is_varying + at + 1);
        break;
    case OP_exit: mark(a, &rates->is_masked[inst->imm], waiting > inst->imm + 1); break;
    case OP_end: visit_end(a, scope, at); break;
    case OP_call: visit_call(a, scope, at, waiting || rates->is_called_divergently); break;
    case OP_clear: a->declarations[inst->imm] = (Declaration){at, waiting}; break;
    case OP_store: visit_store(a, scope, at, waiting); break;
    case OP_load: mark(a, &rates->is_varying[at], a->rates.variable_is_varying[inst->imm]); break;
    case OP_result: {
        Op owner = ir_inst(scope->function, inst->imm)->op;
        if (owner == OP_sample || owner == OP_wide)
            mark(a, &rates->is_varying[at], has_varying_operand(scope, inst->imm));
        mark(a, &rates->is_varying[at], owner == OP_matrix_load || owner == OP_matrix_mad);
        break;
    }
    case OP_builtin: mark(a, &rates->is_varying[at], inst->imm == BUILTIN_INVOCATION); break;
    default:
        mark(a, &rates->is_varying[at], inst->type != TYPE_V && ir_has(scope->function, at, SPARES_IDLE));
    }
    if (ir_has(scope->function, at, OPENS))
        scope->waiting[at] = rates->is_masked[at] ? at + 1 : waiting;
    else if (inst->type != TYPE_V && !op_has(inst->op, PREDICATED))
        mark(a, &rates->is_varying[at], has_varying_operand(scope, at));
}

static void visit_function(Analysis *a, const Scope *scope)
{
    const Function *function = scope->function;
    for (Value at = 0; at < function->insts.count; at++)
        visit(a, scope, at);
    for (Value at = 0; at < function->insts.count; at++)
        if (ir_inst(function, at)->op == OP_clear)
            a->declarations[ir_inst(function, at)->imm] = (Declaration){0};
}

/* `varying_params` has a bit for each of the entry's parameters. */
static Rates analyze(const Module *module, uint32_t varying_params, bool masks_every_if, Arena *arena)
{
    uint32_t count = module->functions.count;
    Analysis a = {.module = module, .masks_every_if = masks_every_if, .changed = true};
    a.rates.functions = arena_array(arena, FunctionRates, count);
    a.rates.variable_is_varying = arena_array(arena, bool, module->variables.count);
    a.declarations = arena_array(arena, Declaration, module->variables.count);
    Scope *scopes = arena_array(arena, Scope, count);
    for (uint32_t i = 0; i < count; i++) {
        const Function *function = module->functions.items[i];
        uint32_t size = function->insts.count;
        a.rates.functions[i] = (FunctionRates){regions_of(function, arena), arena_array(arena, bool, size),
                                               arena_array(arena, bool, size), false};
        scopes[i] = (Scope){function, &a.rates.functions[i], arena_array(arena, uint32_t, size)};
    }
    for (uint32_t i = 0; i < ir_param_count(module_entry(module), 0); i++)
        a.rates.functions[count - 1].is_varying[1 + i] = varying_params >> i & 1;
    while (a.changed) {
        a.changed = false;
        for (uint32_t i = count; i-- > 0;)
            visit_function(&a, &scopes[i]);
    }
    return a.rates;
}

Rates rates_of(const Module *module, Arena *arena)
{
    return analyze(module, UINT32_MAX, false, arena);
}

Rates rates_along(const Module *module, uint32_t axis, Arena *arena)
{
    return analyze(module, 1U << axis, false, arena);
}

Rates rates_without_branches(const Module *module, Arena *arena)
{
    return analyze(module, UINT32_MAX, true, arena);
}
