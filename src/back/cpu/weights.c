/* Shaders that are a layer of a network: long, straight sums in which each product has a constant of its own.
 *
 * Such code has enough independent work in one vector, and more parts only make its many inputs spill. With
 * one part a constant is used once, so spreading it across a register would take as many instructions as the
 * arithmetic. It is kept in memory already spread, where the multiply can take it from. AVX-512 needs none of
 * that, since its multiplies spread a number themselves. */
#include "back/cpu/codegen.h"
#include "back/cpu/cpu.h"

enum { FEWEST_WEIGHTS = 64, MOST_INSTS_FOR_A_WEIGHT = 6 };

static bool has_weight(const Function *function, Value at)
{
    Op op = ir_inst(function, at)->op;
    return (op == OP_fma || op == OP_fmul) && ir_inst(function, ir_operands(function, at)[1])->op == OP_const;
}

bool cpu_is_layer(const Module *module)
{
    uint64_t weights = 0, insts = 0, words = 0;
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        for (Value at = 0; at < function->insts.count; at++) {
            Op op = ir_inst(function, at)->op;
            if (op == OP_loop)
                return false;
            weights += op == OP_fma && has_weight(function, at);
            words += op == OP_word;
            insts += ir_ops[op].cost > 0;
        }
    }
    return words && weights >= FEWEST_WEIGHTS && insts <= MOST_INSTS_FOR_A_WEIGHT * weights;
}

LLVMValueRef gen_weight(const Codegen *g, Value at)
{
    if (!g->spreads_weights || !is_varying(g, at) || !has_weight(g->function, at))
        return NULL;
    LLVMValueRef spread = gen_operand(g, at, 1, 0, true);
    LLVMValueRef stored = LLVMAddGlobal(g->output, LLVMTypeOf(spread), "");
    LLVMSetInitializer(stored, spread);
    LLVMSetGlobalConstant(stored, true);
    LLVMSetLinkage(stored, LLVMPrivateLinkage);
    LLVMSetAlignment(stored, g->tile.vector_lanes * sizeof(float));
    return gen_load_fixed(g, LLVMTypeOf(spread), stored, 0);
}
