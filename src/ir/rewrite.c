#include "ir/rewrite.h"

Rewrite rewrite_start(Builder *b, const Function *from, RewriteRule *rule, void *pass, Arena *arena)
{
    return (Rewrite){b, from, arena_array(arena, Value, from->insts.count), rule, pass, arena};
}

Value *rewrite_operands(const Rewrite *r, Value at, uint32_t extra)
{
    uint32_t count = ir_inst(r->from, at)->operand_count;
    Value *operands = arena_array(r->arena, Value, count + extra);
    for (uint32_t i = 0; i < count; i++)
        operands[i] = rewrite_operand(r, at, i);
    return operands;
}

uint8_t *follower_types(const Function *function, Value owner, uint32_t count, uint32_t extra, Arena *arena)
{
    uint8_t *types = arena_array(arena, uint8_t, count + extra);
    for (uint32_t i = 0; i < count; i++)
        types[i] = ir_inst(function, owner + 1 + i)->type;
    return types;
}

void rewrite_map_followers(Rewrite *r, Value owner, uint32_t count, Value first)
{
    for (uint32_t i = 0; i < count; i++) {
        r->map[owner + 1 + i] = r->b->unreachable ? 0 : first + i;
        ir_name(r->b, first + i, ir_inst(r->from, owner + 1 + i)->name);
    }
}

void rewrite_forward_results(Rewrite *r, Value closer)
{
    const Inst *inst = ir_inst(r->from, closer);
    Value end = ir_inst(r->from, inst->imm)->imm;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        r->map[end + 1 + i] = rewrite_operand(r, closer, i);
}

void rewrite_end(Rewrite *r, Value end)
{
    uint32_t count = ir_result_count(r->from, end);
    Value first = ir_end(r->b, rewrite_operands(r, end, 0), ir_inst(r->from, end)->operand_count,
                         follower_types(r->from, end, count, 0, r->arena), count);
    rewrite_map_followers(r, end, count, first);
}

void rewrite_inst(Rewrite *r, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    r->b->place = inst->place;
    r->b->flags = inst->flags & INST_EXACT;
    r->rule(r, at);
    if (inst->name && r->map[at])
        ir_name(r->b, r->map[at], inst->name);
}

Value rewrite_arm(Rewrite *r, Value first)
{
    Value at = first;
    for (; !ir_has(r->from, at, CLOSES); at = ir_skip(r->from, at))
        if (!r->b->unreachable && ir_inst(r->from, at)->op != OP_param)
            rewrite_inst(r, at);
    r->b->place = ir_inst(r->from, at)->place;
    return at;
}

static void copy_if(Rewrite *r, Value at)
{
    Value condition = rewrite_operand(r, at, 0);
    uint32_t is_true;
    if (ir_is_const(r->b->function, condition, &is_true)) {
        rewrite_forward_results(r, rewrite_arm(r, is_true ? at + 1 : ir_else_of(r->from, at) + 1));
        return;
    }
    ir_if(r->b, condition);
    Value separator = rewrite_arm(r, at + 1);
    ir_else(r->b, rewrite_operands(r, separator, 0), ir_inst(r->from, separator)->operand_count);
    rewrite_end(r, rewrite_arm(r, separator + 1));
}

void rewrite_copy(Rewrite *r, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    uint32_t count = inst->operand_count;
    if (inst->op == OP_if) {
        copy_if(r, at);
    } else if (ir_has(r->from, at, OPENS)) {
        r->map[at] = inst->op == OP_loop ? ir_loop(r->b, rewrite_operands(r, at, 0), count) : ir_block(r->b);
        rewrite_map_followers(r, at, count, r->map[at] + 1);
        rewrite_end(r, rewrite_arm(r, at + 1));
    } else if (inst->op == OP_exit) {
        ir_exit(r->b, r->map[inst->imm], rewrite_operands(r, at, 0), count);
    } else if (ir_has(r->from, at, HAS_RESULTS)) {
        uint32_t result_count = ir_result_count(r->from, at);
        Value first =
            ir_emit_with_results(r->b, inst->op, inst->imm, rewrite_operands(r, at, 0), count,
                                 follower_types(r->from, at, result_count, 0, r->arena), result_count);
        rewrite_map_followers(r, at, result_count, first);
    } else {
        Value few[3], *operands = count <= 3 ? few : rewrite_operands(r, at, 0);
        for (uint32_t i = 0; i < count; i++)
            operands[i] = rewrite_operand(r, at, i);
        r->map[at] = ir_emit(r->b, inst->op, inst->type, inst->imm, operands, count);
    }
}

Rewrite rewrite_start_function(Builder *b, Module *module, const Function *from, RewriteRule *rule,
                               void *pass, Arena *arena)
{
    uint32_t count = ir_param_count(from, 0);
    builder_start(b, module, from->name, follower_types(from, 0, count, 0, arena), count);
    Rewrite r = rewrite_start(b, from, rule, pass, arena);
    rewrite_map_followers(&r, 0, count, 1);
    return r;
}

Function *rewrite_finish_function(Rewrite *r)
{
    Value end = rewrite_arm(r, 1);
    uint32_t count = ir_result_count(r->from, end);
    return builder_finish(r->b, rewrite_operands(r, end, count),
                          follower_types(r->from, end, count, 0, r->arena), count);
}

Value *rewrite_body(Rewrite *r)
{
    r->map[0] = ir_block(r->b);
    rewrite_end(r, rewrite_arm(r, 1));
    return r->map + ir_first_return(r->from);
}

void replace_function(Function **slot, Function *function)
{
    function_destroy(*slot);
    *slot = function;
}

void replace_entry(Module *module, Function *function)
{
    replace_function(&module->functions.items[module->functions.count - 1], function);
}

void rewrite_function(Module *module, Function **slot, RewriteRule *rule, void *pass)
{
    Arena arena = {0};
    Builder b;
    Rewrite r = rewrite_start_function(&b, module, *slot, rule, pass, &arena);
    replace_function(slot, rewrite_finish_function(&r));
    arena_free(&arena);
}

void rewrite_module(Module *module, RewriteRule *rule, void *pass)
{
    for (uint32_t i = 0; i < module->functions.count; i++)
        rewrite_function(module, &module->functions.items[i], rule, pass);
}
