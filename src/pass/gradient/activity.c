/* Finds what has a derivative. Activity spreads forward from the wanted uniforms and texels until nothing
 * changes; `floor`, comparisons and integers stop it. A function is analysed once for all its calls. */
#include "pass/gradient/steps.h"

#include "ir/regions.h"

#include <math.h>

/* A sine that is scaled by this much inside a `fract` is a hash. */
static const float hash_factor = 1000;

static bool is_hash(const Function *function, Value fract)
{
    Value product = ir_operands(function, fract)[0];
    Op op = ir_inst(function, product)->op;
    uint32_t bits;
    if ((op != OP_fmul && op != OP_fma) || !ir_is_const(function, ir_operands(function, product)[1], &bits))
        return false;
    Op wave = ir_inst(function, ir_operands(function, product)[0])->op;
    return fabsf(bits_float(bits)) >= hash_factor && (wave == OP_sin || wave == OP_cos || wave == OP_tan);
}

static bool passes_slope_on(const Inst *inst)
{
    Op op = inst->op;
    if (op_has(op, DERIVATIVE))
        return !(inst->imm & DERIVATIVE_HELD);
    return op != OP_floor && op != OP_ceil && op != OP_trunc && op != OP_round;
}

typedef struct {
    const Module *module;
    const GradientRequest *request;
    Activity activity;
    bool changed;
} Analysis;

static void mark(Analysis *a, bool *flag, bool value)
{
    a->changed |= value && !*flag;
    *flag |= value;
}

static bool is_source(const Analysis *a, const Function *function, Value at)
{
    const Inst *inst = ir_inst(function, at);
    bool is_wanted = false;
    if (inst->op == OP_uniform && inst->type == TYPE_F) {
        WordRange words = ir_uniform_words(a->module, function, ir_operands(function, at)[0]);
        for (uint32_t word = words.first; word < words.end && !is_wanted; word++)
            is_wanted = a->request->is_wanted_word[word];
    } else if (inst->op == OP_sample) {
        uint32_t known;
        bool is_known = ir_is_const(function, ir_operands(function, at)[SAMPLE_SAMPLER], &known);
        for (uint32_t i = 0; i < a->module->samplers.count; i++)
            is_wanted |= a->request->is_wanted_sampler[i] && (!is_known || i == known);
    } else if (inst->type == TYPE_F && (inst->op == OP_word || inst->op == OP_load)) {
        is_wanted = (inst->op == OP_word ? a->request->is_wanted_sampler : a->activity.variables)[inst->imm];
    }
    return is_wanted || (inst->op == OP_call && a->activity.reads[inst->imm]);
}

static void visit(Analysis *a, uint32_t index, Value at)
{
    const Function *function = a->module->functions.items[index];
    const Inst *inst = ir_inst(function, at);
    const Value *operands = ir_operands(function, at);
    Activity *activity = &a->activity;
    bool *is_active = activity->values[index], follows = false;
    Value destination = operands_destination(function, at);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        follows |= is_active[operands[i]];
        if (destination)
            mark(a, &is_active[destination + 1 + i], is_active[operands[i]]);
        else if (inst->op == OP_call)
            mark(a, &activity->values[inst->imm][1 + i], is_active[operands[i]]);
    }
    if (inst->op == OP_store || inst->op == OP_clear) {
        mark(a, &activity->variables[inst->imm], follows);
        mark(a, &activity->writes[index],
             activity->variables[inst->imm] && a->module->variables.items[inst->imm].is_global);
    } else if (inst->op == OP_result && inst->type == TYPE_F && is_active[inst->imm]) {
        const Inst *owner = ir_inst(function, inst->imm);
        mark(a, &is_active[at],
             owner->op != OP_call ||
                 activity->values[owner->imm][ir_first_return(a->module->functions.items[owner->imm]) + at -
                                              inst->imm - 1]);
    } else if (inst->type == TYPE_F || op_has(inst->op, HAS_RESULTS)) {
        bool is_noise = inst->op == OP_fract && a->request->has_edges && is_hash(function, at);
        bool reads = is_source(a, function, at);
        mark(a, &activity->reads[index], reads);
        mark(a, &activity->writes[index], inst->op == OP_call && activity->writes[inst->imm]);
        mark(a, &is_active[at], reads || (follows && passes_slope_on(inst) && !is_noise));
    }
}

Activity activity_of(const Module *module, const GradientRequest *request, uint32_t params, Arena *arena)
{
    uint32_t count = module->functions.count;
    Analysis a = {module,
                  request,
                  {(bool **)arena_array(arena, void *, count),
                   arena_array(arena, bool, module->variables.count), arena_array(arena, bool, count),
                   arena_array(arena, bool, count)},
                  true};
    for (uint32_t i = 0; i < count; i++)
        a.activity.values[i] = arena_array(arena, bool, module->functions.items[i]->insts.count);
    memset(a.activity.values[count - 1] + 1, true, params);
    while (a.changed) {
        a.changed = false;
        for (uint32_t i = 0; i < count; i++)
            for (Value at = 0; at < module->functions.items[i]->insts.count; at++)
                visit(&a, i, at);
    }
    return a.activity;
}

static bool needs_operand(const Function *function, const Activity *activity, const bool *is_useful, Value at,
                          uint32_t operand)
{
    const Inst *inst = ir_inst(function, at);
    Value destination = operands_destination(function, at);
    if (destination)
        return is_useful[destination + 1 + operand];
    if (inst->op == OP_call)
        return (is_useful[at] || activity->writes[inst->imm]) && activity->values[inst->imm][1 + operand];
    return inst->op == OP_store || is_useful[at];
}

void activity_keep_useful(const Module *module, Activity *activity, Arena *arena)
{
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        const bool *is_active = activity->values[i];
        bool *is_useful = arena_array(arena, bool, function->insts.count);
        for (Analysis a = {.changed = true}; a.changed;) {
            a.changed = false;
            for (Value at = function->insts.count; at-- > 0;) {
                const Inst *inst = ir_inst(function, at);
                is_useful[at] |= at >= ir_first_return(function) && is_active[at];
                if (inst->op == OP_result)
                    is_useful[inst->imm] |= is_useful[at] && is_active[inst->imm];
                for (uint32_t j = 0; j < inst->operand_count; j++) {
                    Value operand = ir_operands(function, at)[j];
                    mark(&a, &is_useful[operand],
                         is_active[operand] && needs_operand(function, activity, is_useful, at, j));
                }
            }
        }
        activity->values[i] = is_useful;
    }
}
