/* A derivative subtracts a neighbour's value, even where that neighbour took another branch and is idle. Idle
 * lanes compute too, so in `if (hit) color = texture(wall, origin + t * ray)` the neighbour's coordinate is
 * still well defined. But what an idle lane holds after an inner `if` depends on whether an arm was skipped,
 * and so on which other pixels share its tile. Such a value is "stray". */
#include "pass/pass.h"

#include "pass/rates.h"

static void pass_on(const Function *function, Value from, bool *is_stray, bool *changed)
{
    Value owner = operands_destination(function, from);
    for (uint32_t i = 0; owner && i < ir_inst(function, from)->operand_count; i++) {
        bool strays = is_stray[ir_operands(function, from)[i]];
        *changed |= strays && !is_stray[owner + 1 + i];
        is_stray[owner + 1 + i] |= strays;
    }
}

static bool is_source(const Function *function, const FunctionRates *rates, Value at)
{
    const Inst *inst = ir_inst(function, at),
               *owner = ir_inst(function, inst->op == OP_result ? inst->imm : at);
    return rates->is_varying[at] && (owner->op == OP_load || owner->op == OP_call ||
                                     (owner->op == OP_end && rates->is_masked[owner->imm]));
}

static bool reads_strays(const Function *function, const FunctionRates *rates, Arena *arena)
{
    bool *is_stray = arena_array(arena, bool, function->insts.count);
    bool *has_idle_lanes = arena_array(arena, bool, function->insts.count);
    for (bool changed = true; changed;) {
        changed = false;
        for (Value at = 1; at < function->insts.count; at++) {
            const Inst *inst = ir_inst(function, at);
            Value parent = rates->regions.parent[at];
            has_idle_lanes[at] =
                at < ir_inst(function, 0)->imm && (rates->is_masked[parent] || has_idle_lanes[parent]);
            is_stray[at] |= has_idle_lanes[at] && is_source(function, rates, at);
            for (uint32_t i = 0; inst->type != TYPE_V && i < inst->operand_count; i++)
                is_stray[at] |= is_stray[ir_operands(function, at)[i]];
            /* Once inlined, a function's derivatives would no longer be kept finite at every call. */
            if (op_has(inst->op, DERIVATIVE) &&
                (rates->is_called_divergently || (has_idle_lanes[at] && is_stray[at])))
                return true;
            pass_on(function, at, is_stray, &changed);
        }
    }
    return false;
}

bool module_depends_on_tiling(const Module *module)
{
    if (!module_find(module, DERIVATIVE))
        return false;
    Arena arena = {0};
    Rates rates = rates_of(module, &arena);
    bool depends = false;
    for (uint32_t i = 0; i < module->functions.count && !depends; i++)
        depends = reads_strays(module->functions.items[i], &rates.functions[i], &arena);
    arena_free(&arena);
    return depends;
}
