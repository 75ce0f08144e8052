/* Masks as integers, with a bit for each lane of the tile. Logic on them is then one scalar instruction
 * rather than one for each part, and they leave the few mask registers alone. A bool takes this form where it
 * enters or leaves a region or a function, and so does all logic that follows from one that has. Without mask
 * registers, converting would cost more than it saves. */
#include "back/cpu/codegen.h"

LLVMTypeRef gen_bits_type(const Codegen *g)
{
    return LLVMIntTypeInContext(g->context, g->tile.vector_lanes * g->tile.parts);
}

static bool is_packed(const Codegen *g, Value value)
{
    LLVMValueRef first = gen_slot(g, value)[0];
    return is_varying(g, value) && first && !is_vector(first);
}

static LLVMValueRef join_parts(const Codegen *g, Value value, uint32_t first, uint32_t count)
{
    if (count == 1)
        return gen_value(g, value, first, true);
    LLVMValueRef low = join_parts(g, value, first, count / 2);
    return LLVMBuildShuffleVector(g->builder, low, join_parts(g, value, first + count / 2, count / 2),
                                  gen_range(g, 0, count * g->tile.vector_lanes), "");
}

LLVMValueRef gen_pack(const Codegen *g, Value value)
{
    if (is_packed(g, value))
        return gen_slot(g, value)[0];
    if (!is_varying(g, value))
        return LLVMBuildSExt(g->builder, gen_value(g, value, 0, false), gen_bits_type(g), "");
    return LLVMBuildBitCast(g->builder, join_parts(g, value, 0, g->tile.parts), gen_bits_type(g), "");
}

LLVMValueRef gen_unpack(const Codegen *g, LLVMValueRef bits, uint32_t part)
{
    uint32_t count = g->tile.vector_lanes;
    LLVMValueRef all = LLVMBuildBitCast(g->builder, bits, LLVMVectorType(g->i1, count * g->tile.parts), "");
    return LLVMBuildShuffleVector(g->builder, all, all, gen_range(g, part * count, count), "");
}

bool gen_follows_packed(const Codegen *g, Value at)
{
    const Inst *inst = ir_inst(g->function, at);
    bool follows = false;
    for (uint32_t i = 0; i < inst->operand_count && inst->type == TYPE_B; i++)
        follows |= is_packed(g, ir_operands(g->function, at)[i]);
    return follows;
}

bool gen_packed_logic(const Codegen *g, Value at)
{
    const Inst *inst = ir_inst(g->function, at);
    const Value *operands = ir_operands(g->function, at);
    if (!gen_follows_packed(g, at))
        return false;
    LLVMBuilderRef b = g->builder;
    LLVMValueRef x[3] = {0}, *result = gen_slot(g, at);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        x[i] = gen_pack(g, operands[i]);
    switch (inst->op) {
    case OP_and: *result = LLVMBuildAnd(b, x[0], x[1], ""); break;
    case OP_or: *result = LLVMBuildOr(b, x[0], x[1], ""); break;
    case OP_xor: *result = LLVMBuildXor(b, x[0], x[1], ""); break;
    case OP_not: *result = LLVMBuildNot(b, x[0], ""); break;
    case OP_any: *result = LLVMBuildIsNotNull(b, x[0], ""); break;
    case OP_select:
        *result = LLVMBuildXor(b, LLVMBuildAnd(b, LLVMBuildXor(b, x[1], x[2], ""), x[0], ""), x[2], "");
        break;
    default: return false;
    }
    return true;
}
