/* Moving values between the lanes of a wave. */
#include "back/cpu/waves.h"

LLVMValueRef gen_row(const Codegen *g, uint32_t row)
{
    return gen_offset(g, LLVMGetParam(g->current, ARGUMENT_SCRATCH),
                      g->waves->rows + (size_t)row * LANE_ROW_BYTES);
}

void gen_store_row(const Codegen *g, uint32_t row, uint32_t part, LLVMValueRef vector)
{
    LLVMBuildStore(g->builder, vector,
                   gen_offset(g, gen_row(g, row), (size_t)part * g->tile.vector_lanes * WORD));
}

LLVMValueRef gen_lane_bits(const Codegen *g, Value mask)
{
    LLVMBuilderRef b = g->builder;
    LLVMValueRef all = LLVMConstNull(g->i64);
    for (uint32_t part = 0; part < g->tile.parts; part++) {
        LLVMValueRef bits = LLVMBuildBitCast(b, gen_condition(g, gen_value(g, mask, part, true)),
                                             LLVMIntTypeInContext(g->context, g->tile.vector_lanes), "");
        LLVMValueRef first = LLVMConstInt(g->i64, (uint64_t)part * g->tile.vector_lanes, false);
        all = LLVMBuildOr(b, all, LLVMBuildShl(b, LLVMBuildZExt(b, bits, g->i64, ""), first, ""), "");
    }
    return all;
}

/* For each lane of a part, the first lane of its subgroup, or its place in that subgroup. */
static LLVMValueRef lanes_masked(const Codegen *g, uint32_t part, uint32_t mask)
{
    uint32_t lanes[MAX_VECTOR_LANES];
    for (uint32_t lane = 0; lane < g->tile.vector_lanes; lane++)
        lanes[lane] = (part * g->tile.vector_lanes + lane) & mask;
    return gen_int_vector(g, lanes, g->tile.vector_lanes);
}

void gen_ballot(const Codegen *g, Value at)
{
    LLVMBuilderRef b = g->builder;
    uint32_t size = g->module->compute.subgroup_size, word = ir_inst(g->function, at)->imm;
    LLVMValueRef votes = gen_lane_bits(g, ir_operands(g->function, at)[0]);
    for (uint32_t part = 0; part < g->tile.parts; part++) {
        uint32_t first = size == 64 ? 32 * word : part * g->tile.vector_lanes & 32;
        LLVMValueRef bits = LLVMBuildLShr(b, votes, LLVMConstInt(g->i64, first, false), "");
        bits = gen_splat(g, LLVMBuildTrunc(b, bits, g->i32, ""));
        if (size < 32)
            bits = LLVMBuildAnd(b, LLVMBuildLShr(b, bits, lanes_masked(g, part, 32 - size), ""),
                                gen_int(g, (1U << size) - 1, true), "");
        gen_slot(g, at)[part] = bits;
    }
}

static LLVMValueRef shuffle_by_constant(const Codegen *g, const LLVMValueRef *parts, uint32_t part,
                                        ShuffleKind kind, uint32_t operand)
{
    uint32_t size = g->module->compute.subgroup_size, count = g->tile.vector_lanes;
    LLVMValueRef result = parts[part];
    for (uint32_t other = 0; other < g->tile.parts; other++) {
        uint32_t picks[MAX_VECTOR_LANES];
        bool is_read = false;
        for (uint32_t lane = 0; lane < count; lane++) {
            uint32_t own = part * count + lane;
            uint32_t source = own - own % size + shuffle_source(kind, own % size, operand, size);
            picks[lane] = source / count == other ? count + source % count : lane;
            is_read |= source / count == other;
        }
        if (is_read)
            result =
                LLVMBuildShuffleVector(g->builder, result, parts[other], gen_int_vector(g, picks, count), "");
    }
    return result;
}

/* The values are in the first row. */
static LLVMValueRef shuffle_by_value(const Codegen *g, uint32_t part, ShuffleKind kind, LLVMValueRef operand)
{
    static const LLVMOpcode opcodes[] = {
        [SHUFFLE_XOR] = LLVMXor, [SHUFFLE_UP] = LLVMSub, [SHUFFLE_DOWN] = LLVMAdd};
    LLVMBuilderRef b = g->builder;
    uint32_t size = g->module->compute.subgroup_size;
    LLVMValueRef own = lanes_masked(g, part, size - 1);
    LLVMValueRef source =
        kind == SHUFFLE_INDEX ? operand : LLVMBuildBinOp(b, opcodes[kind], own, operand, "");
    source =
        LLVMBuildSelect(b, LLVMBuildICmp(b, LLVMIntULT, source, gen_int(g, size, true), ""), source, own, "");
    source = LLVMBuildAdd(b, source, lanes_masked(g, part, 0 - size), "");
    LLVMValueRef row = gen_row(g, 0), offsets = LLVMBuildMul(b, source, gen_int(g, WORD, true), "");
    return gen_gather(g, LLVMTypeOf(offsets), gen_element(g, g->i8, row, offsets), 1);
}

void gen_shuffle(const Codegen *g, Value at)
{
    const Inst *inst = ir_inst(g->function, at);
    LLVMTypeRef type = gen_type(g, inst->type, true);
    LLVMValueRef parts[MAX_PARTS];
    uint32_t operand;
    bool is_constant = ir_is_const(g->function, ir_operands(g->function, at)[1], &operand);
    for (uint32_t part = 0; part < g->tile.parts; part++) {
        LLVMValueRef takes_part = gen_condition(g, gen_operand(g, at, 2, part, true));
        parts[part] = LLVMBuildSelect(g->builder, takes_part, gen_operand(g, at, 0, part, true),
                                      LLVMConstNull(type), "");
        if (!is_constant)
            gen_store_row(g, 0, part, parts[part]);
    }
    for (uint32_t part = 0; part < g->tile.parts; part++) {
        LLVMValueRef moved = is_constant
                                 ? shuffle_by_constant(g, parts, part, inst->imm, operand)
                                 : shuffle_by_value(g, part, inst->imm, gen_operand(g, at, 1, part, true));
        gen_slot(g, at)[part] = LLVMBuildBitCast(g->builder, moved, type, "");
    }
}
