/* The opposite of inlining. A texture read lowers to hundreds of operations, so ten reads of iChannel0
 * first become ten calls of one new function, texture_iChannel0, which is then lowered once. New functions
 * go before all the others, since callees come first. */
#include "back/tensor/steps.h"

typedef struct {
    OutlineRule *rule;
    Arena arena;
    LIST(Function *) helpers;
} Outliner;

static const char *const sample_names[SAMPLE_OPERANDS] = {
    "sampler",  "coord.x", "coord.y", "coord.z", "level",  "offset.x", "offset.y",
    "offset.z", "dPdx.x",  "dPdx.y",  "dPdx.z",  "dPdy.x", "dPdy.y",   "dPdy.z"};

static uint32_t result_count_of(const Function *function, Value at)
{
    return ir_has(function, at, HAS_RESULTS) ? ir_result_count(function, at) : 1;
}

static uint8_t *result_types_of(const Function *function, Value at, Arena *arena)
{
    return follower_types(function, at - !ir_has(function, at, HAS_RESULTS), result_count_of(function, at), 0,
                          arena);
}

static Function *make_helper(Module *module, const char *name, const Function *from, Value at, Arena *arena)
{
    const Inst *inst = ir_inst(from, at);
    uint8_t types[SAMPLE_OPERANDS];
    Value operands[SAMPLE_OPERANDS], results[4];
    for (uint32_t i = 0; i < inst->operand_count; i++)
        types[i] = ir_inst(from, ir_operands(from, at)[i])->type;
    Builder b;
    builder_start(&b, module, arena_strdup(&module->arena, name), types, inst->operand_count);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        operands[i] = 1 + i;
        list_push(&module->arena, &module->names, inst->op == OP_sample ? sample_names[i] : i ? "y" : "x");
        ir_name(&b, 1 + i, module->names.count - 1);
    }
    uint32_t count = result_count_of(from, at);
    const uint8_t *result_types = result_types_of(from, at, arena);
    Value first = inst->op == OP_sample
                      ? ir_emit_with_results(&b, OP_sample, inst->imm, operands, inst->operand_count,
                                             result_types, count)
                      : ir_emit(&b, inst->op, inst->type, inst->imm, operands, inst->operand_count);
    for (uint32_t i = 0; i < count; i++)
        results[i] = first + i;
    return builder_finish(&b, results, result_types, count);
}

static uint32_t find_helper(const Outliner *outliner, const char *name)
{
    uint32_t index = 0;
    while (index < outliner->helpers.count && strcmp(outliner->helpers.items[index]->name, name) != 0)
        index++;
    return index;
}

static void outline_inst(Rewrite *r, Value at)
{
    const Outliner *outliner = r->pass;
    const char *name = outliner->rule(r->b->module, r->from, at, r->arena);
    if (!name) {
        rewrite_copy(r, at);
        return;
    }
    uint32_t count = result_count_of(r->from, at);
    Value first = ir_emit_with_results(r->b, OP_call, find_helper(outliner, name), rewrite_operands(r, at, 0),
                                       ir_inst(r->from, at)->operand_count,
                                       result_types_of(r->from, at, r->arena), count);
    rewrite_map_followers(r, at - !ir_has(r->from, at, HAS_RESULTS), count, first);
}

void tensor_outline(Module *module, OutlineRule *rule)
{
    Outliner outliner = {.rule = rule};
    uint32_t count = module->functions.count;
    for (uint32_t i = 0; i < count; i++) {
        const Function *function = module->functions.items[i];
        for (Value at = 0; at < function->insts.count; at++) {
            const char *name = rule(module, function, at, &outliner.arena);
            if (!name || find_helper(&outliner, name) < outliner.helpers.count)
                continue;
            Function *helper = make_helper(module, name, function, at, &outliner.arena);
            list_push(&outliner.arena, &outliner.helpers, helper);
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        Function *function = module->functions.items[i];
        for (Value at = 0; at < function->insts.count; at++)
            if (ir_inst(function, at)->op == OP_call)
                function->insts.items[at].imm += outliner.helpers.count;
    }
    rewrite_module(module, outline_inst, &outliner);

    for (uint32_t i = 0; i < count; i++)
        list_push(&outliner.arena, &outliner.helpers, module->functions.items[i]);
    module->functions.count = 0;
    for (uint32_t i = 0; i < outliner.helpers.count; i++)
        list_push(&module->arena, &module->functions, outliner.helpers.items[i]);
    arena_free(&outliner.arena);
}
