/* Trims functions' signatures, for back ends that keep calls. If every call of `f(p, 1.)` passes that 1,
 * the parameter becomes a constant inside f; one that nothing reads is dropped. Threading globals and
 * masks through functions gives them many of both. */
#include "pass/pass.h"

#include "ir/regions.h"
#include "ir/rewrite.h"

typedef struct {
    bool is_seen, is_kept; /* of a parameter: some call gives it a constant; calls differ and it is read */
    uint32_t bits;
} Slot;

typedef struct {
    Slot *params, *results;
} Signature;

static Value returned(const Function *function, uint32_t index)
{
    const Inst *end = ir_inst(function, ir_inst(function, 0)->imm);
    bool is_only_way_out = !(end->flags & INST_UNREACHED) && !loop_next_exit(function, 0, 0);
    return is_only_way_out ? function->operands.items[end->first_operand + index] : 0;
}

/* A result that the caller can supply itself: a constant, or one of its own arguments. */
static bool is_known_to_caller(const Function *callee, Value value)
{
    return value && (ir_inst(callee, value)->op == OP_const || value <= ir_param_count(callee, 0));
}

static void note_calls(const Module *module, const Function *caller, Signature *signatures, Arena *arena)
{
    const uint32_t *uses = use_counts(caller, arena);
    for (Value at = 0; at < caller->insts.count; at++) {
        const Inst *inst = ir_inst(caller, at);
        if (inst->op != OP_call)
            continue;
        for (uint32_t i = 0, bits; i < inst->operand_count; i++) {
            Slot *param = &signatures[inst->imm].params[i];
            bool is_const = ir_is_const(caller, ir_operands(caller, at)[i], &bits);
            param->is_kept |= !is_const || (param->is_seen && param->bits != bits);
            param->is_seen = true;
            param->bits = bits;
        }
        const Function *callee = module->functions.items[inst->imm];
        for (uint32_t i = 0, count = ir_result_count(caller, at); i < count; i++) {
            Slot *result = &signatures[inst->imm].results[i];
            result->is_kept |= uses[at + 1 + i] && !is_known_to_caller(callee, result->bits);
        }
    }
}

/* Returns whether anything can go. A result's `bits` hold the value that is always returned, or 0. */
static bool find_signatures(const Module *module, Signature *signatures, Arena *arena)
{
    bool trims = false;
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        uint32_t result_count = function->insts.count - ir_first_return(function);
        signatures[i] = (Signature){arena_array(arena, Slot, ir_param_count(function, 0)),
                                    arena_array(arena, Slot, result_count)};
        for (uint32_t j = 0; j < result_count; j++)
            signatures[i].results[j].bits = returned(function, j);
        note_calls(module, function, signatures, arena);
    }
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        const uint32_t *uses = use_counts(function, arena);
        bool is_entry = function == module_entry(module);
        for (uint32_t j = 0, count = ir_param_count(function, 0); j < count; j++) {
            Slot *param = &signatures[i].params[j];
            param->is_kept = is_entry || (param->is_kept && uses[1 + j]);
            trims |= !param->is_kept;
        }
        for (uint32_t j = 0; j < function->insts.count - ir_first_return(function); j++) {
            signatures[i].results[j].is_kept |= is_entry;
            trims |= !signatures[i].results[j].is_kept;
        }
    }
    return trims;
}

typedef struct {
    const Module *module;
    const Signature *signatures;
} Trimmer;

/* Moves the kept values and types to the front, and counts them. Either array may be NULL. */
static uint32_t keep(const Slot *slots, uint32_t count, Value *values, uint8_t *types)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (values)
            values[kept] = values[i];
        if (types)
            types[kept] = types[i];
        kept += slots[i].is_kept;
    }
    return kept;
}

static void trim_call(Rewrite *r, Value at)
{
    const Trimmer *trimmer = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    if (inst->op != OP_call) {
        rewrite_copy(r, at);
        return;
    }
    const Signature *signature = &trimmer->signatures[inst->imm];
    const Function *callee = trimmer->module->functions.items[inst->imm];
    uint32_t result_count = ir_result_count(r->from, at);
    Value *arguments = rewrite_operands(r, at, 0);
    uint8_t *types = follower_types(r->from, at, result_count, 0, r->arena);
    uint32_t kept_arguments = keep(signature->params, inst->operand_count, arguments, NULL);
    uint32_t kept_results = keep(signature->results, result_count, NULL, types);
    Value next =
        ir_emit_with_results(r->b, OP_call, inst->imm, arguments, kept_arguments, types, kept_results);
    for (uint32_t i = 0; i < result_count; i++) {
        Value known = signature->results[i].bits, *result = &r->map[at + 1 + i];
        if (signature->results[i].is_kept)
            *result = next++;
        else if (!is_known_to_caller(callee, known))
            continue;
        else if (ir_inst(callee, known)->op == OP_const)
            *result = ir_const(r->b, ir_inst(callee, known)->type, ir_inst(callee, known)->imm);
        else
            *result = rewrite_operand(r, at, known - 1);
        ir_name(r->b, *result, ir_inst(r->from, at + 1 + i)->name);
    }
}

static Function *trim_function(Module *module, uint32_t index, Trimmer *trimmer, Arena *arena)
{
    const Function *function = module->functions.items[index];
    const Signature *signature = &trimmer->signatures[index];
    uint32_t count = ir_param_count(function, 0);
    uint8_t *types = follower_types(function, 0, count, 0, arena);
    Builder b;
    builder_start(&b, module, function->name, types, keep(signature->params, count, NULL, types));
    Rewrite r = rewrite_start(&b, function, trim_call, trimmer, arena);
    for (Value param = 1, next = 1; param <= count; param++) {
        const Slot *slot = &signature->params[param - 1];
        r.map[param] = slot->is_kept ? next++ : ir_const(&b, ir_inst(function, param)->type, slot->bits);
        ir_name(&b, r.map[param], ir_inst(function, param)->name);
    }
    Value *results = rewrite_body(&r);

    Value first = ir_first_return(function);
    count = function->insts.count - first;
    types = follower_types(function, first - 1, count, 0, arena);
    return builder_finish(&b, results, types, keep(signature->results, count, results, types));
}

void pass_trim_calls(Module *module)
{
    for (bool trims = true; trims;) {
        pass_simplify(module);
        Arena arena = {0};
        Signature *signatures = arena_array(&arena, Signature, module->functions.count);
        trims = find_signatures(module, signatures, &arena);
        /* Callers go first, since they look at what their callees were. */
        for (uint32_t i = module->functions.count; trims && i-- > 0;)
            replace_function(&module->functions.items[i],
                             trim_function(module, i, &(Trimmer){module, signatures}, &arena));
        arena_free(&arena);
    }
}
