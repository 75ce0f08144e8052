/* Checks the invariants that passes and back ends assume. A failure is a bug in shoal. */
#include "ir/ir.h"

typedef struct {
    const Module *module;
    const Function *function;
    uint32_t callable; /* the functions before this one */
    bool *is_visible;
    LIST(Value) open;
    Arena arena;
} Verifier;

static Type type_at(const Function *function, Value value)
{
    return (Type)ir_inst(function, value)->type;
}

/* Whether `count` values have the types of the `wanted` instructions that follow `owner`. */
static bool matches_followers(const Function *function, const Value *values, uint32_t count,
                              const Function *other, Value owner, uint32_t wanted)
{
    for (uint32_t i = 0; i < count && i < wanted; i++)
        if (type_at(function, values[i]) != type_at(other, owner + 1 + i))
            return false;
    return count == wanted;
}

static bool has_signature(const Function *function, Value at)
{
    const Inst *inst = ir_inst(function, at);
    const OpInfo *info = &ir_ops[inst->op];
    if (info->result != TYPE_A && inst->type != info->result)
        return false;
    if (info->operands[0] == '*')
        return true;
    if (strlen(info->operands) != inst->operand_count)
        return false;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Type type = type_at(function, ir_operands(function, at)[i]);
        char wanted = info->operands[i];
        if (wanted == 'A' ? inst->op == OP_select && type != inst->type : "VFIB"[type] != wanted)
            return false;
    }
    return true;
}

static const char *check_arrival(const Verifier *v, Value at)
{
    const Function *function = v->function;
    const Inst *inst = ir_inst(function, at);
    Value opener = inst->imm, end = ir_inst(function, opener)->imm;
    if (inst->flags & INST_UNREACHED)
        return inst->operand_count ? "an unreached closer has operands" : NULL;
    bool repeats = inst->op == OP_end && ir_inst(function, opener)->op == OP_loop;
    uint32_t wanted = repeats ? ir_param_count(function, opener) : ir_result_count(function, end);
    return matches_followers(function, ir_operands(function, at), inst->operand_count, function,
                             repeats ? opener : end, wanted)
               ? NULL
               : "the values do not match their destination";
}

static const char *check_closer(Verifier *v, Value at)
{
    const Inst *inst = ir_inst(v->function, at);
    if (!v->open.count || v->open.items[v->open.count - 1] != inst->imm)
        return "it does not close the innermost region";
    if (inst->op == OP_end && ir_inst(v->function, inst->imm)->imm != at)
        return "its opener ends elsewhere";
    memset(v->is_visible + inst->imm, 0, at - inst->imm);
    v->open.count -= inst->op == OP_end;
    return check_arrival(v, at);
}

static const char *check_exit(const Verifier *v, Value at)
{
    Value label = ir_inst(v->function, at)->imm;
    if (label >= at || !ir_has(v->function, label, OPENS) || ir_inst(v->function, label)->imm < at)
        return "its label does not enclose it";
    if (ir_inst(v->function, label)->op == OP_if)
        return "it exits an if";
    if (!(ir_inst(v->function, at + 1)->flags & INST_UNREACHED))
        return "code follows it";
    return check_arrival(v, at);
}

static const char *check_call(const Verifier *v, Value at)
{
    const Inst *inst = ir_inst(v->function, at);
    if (inst->imm >= v->callable)
        return "the callee does not come first";
    const Function *callee = v->module->functions.items[inst->imm];
    if (!matches_followers(v->function, ir_operands(v->function, at), inst->operand_count, callee, 0,
                           ir_param_count(callee, 0)))
        return "the arguments do not match";
    return ir_result_count(v->function, at) == ir_result_count(callee, ir_first_return(callee) - 1)
               ? NULL
               : "the results do not match";
}

static const char *check_access(const Verifier *v, Value at)
{
    const Inst *inst = ir_inst(v->function, at);
    if (inst->imm >= v->module->variables.count)
        return "there is no such variable";
    const Variable *variable = &v->module->variables.items[inst->imm];
    if ((inst->op == OP_table) != (variable->contents != NULL))
        return "tables and memory are confused";
    uint32_t index;
    if (inst->op == OP_clear || !ir_is_const(v->function, ir_operands(v->function, at)[0], &index))
        return NULL;
    Type type = type_at(v->function, inst->op == OP_store ? ir_operands(v->function, at)[1] : at);
    return index < variable->size && variable->types[index] == type ? NULL : "there is no such element";
}

static bool names_a_fit_op(const Inst *inst)
{
    uint32_t how = ACCESS_HOW(inst->imm);
    Op reduction = REDUCE_OP(inst->imm);
    switch (inst->op) {
    case OP_wide: return inst->imm >= WIDE_FROM_FLOAT || op_has(inst->imm, WIDENS);
    case OP_atomic: return how >= ATOMIC_EXCHANGE || (how < OP_COUNT && op_has(how, COMBINES));
    case OP_reduce: return op_has(reduction, COMBINES) || reduction == OP_imul || reduction == OP_fmul;
    default: return true;
    }
}

static const char *check_inst(Verifier *v, Value at)
{
    const Inst *inst = ir_inst(v->function, at);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value operand = ir_operands(v->function, at)[i];
        if (operand >= at || !v->is_visible[operand])
            return "an operand is out of scope";
    }
    if (!has_signature(v->function, at))
        return "the types are wrong";
    if (!names_a_fit_op(inst))
        return "it cannot do that operation";
    v->is_visible[at] = inst->type != TYPE_V;
    if (ir_has(v->function, at, OPENS))
        list_push(&v->arena, &v->open, at);
    if (ir_has(v->function, at, CLOSES))
        return check_closer(v, at);
    if (op_has(inst->op, PRIVATE_MEMORY) || inst->op == OP_table)
        return check_access(v, at);
    return inst->op == OP_exit ? check_exit(v, at) : inst->op == OP_call ? check_call(v, at) : NULL;
}

static bool verify_function(const Module *module, const Function *function, uint32_t callable,
                            ShoalError *error)
{
    Verifier v = {.module = module, .function = function, .callable = callable};
    v.is_visible = arena_array(&v.arena, bool, function->insts.count);
    const char *fault = NULL;
    for (Value at = 0; at < function->insts.count && !fault; at++) {
        fault = check_inst(&v, at);
        if (fault)
            fail_at(of_kind(INTERNAL, error), &module->source, ir_inst(function, at)->place,
                    "internal error: %s %%%u in %s: %s", ir_ops[ir_inst(function, at)->op].name, at,
                    function->name, fault);
    }
    arena_free(&v.arena);
    return !fault;
}

bool ir_fail_op(const Module *module, const Inst *inst, const char *target, ShoalError *error)
{
    return fail_at(of_kind(INTERNAL, error), &module->source, inst->place,
                   "internal error: there is no code for the op '%s' in %s", ir_ops[inst->op].name, target);
}

bool ir_verify(const Module *module, ShoalError *error)
{
    for (uint32_t i = 0; i < module->functions.count; i++)
        if (!verify_function(module, module->functions.items[i], i, error))
            return false;
    return !module->setup || verify_function(module, module->setup, 0, error);
}
