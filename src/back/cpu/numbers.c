/* Doubles and 64-bit integers, with the meanings that ir/wide.c gives them. */
#include "back/cpu/waves.h"

#include "ir/wide.h"

static LLVMValueRef to_integer(const Codegen *g, const char *name, LLVMValueRef x, LLVMTypeRef type)
{
    LLVMTypeRef types[] = {type, LLVMTypeOf(x)};
    LLVMValueRef function =
        LLVMGetIntrinsicDeclaration(g->output, LLVMLookupIntrinsicID(name, strlen(name)), types, 2);
    return LLVMBuildCall2(g->builder, LLVMGlobalGetValueType(function), function, &x, 1, "");
}

/* `n` are the operands as integers. Only conversions differ from their 32-bit forms by more than a type. */
static LLVMValueRef emit(const Codegen *g, Value at, uint32_t op, LLVMValueRef n[3])
{
    LLVMBuilderRef b = g->builder;
    LLVMTypeRef longs = LLVMTypeOf(n[0]), floats = gen_shape_like(g, g->f32, n[0]);
    LLVMTypeRef doubles = gen_shape_like(g, LLVMDoubleTypeInContext(g->context), n[0]);
    if (op == WIDE_FROM_FLOAT) {
        LLVMValueRef bits = LLVMBuildTrunc(b, n[0], gen_shape_like(g, g->i32, n[0]), "");
        return LLVMBuildFPExt(b, LLVMBuildBitCast(b, bits, floats, ""), doubles, "");
    }
    for (uint32_t i = 0; i < 3 && (op == WIDE_TO_FLOAT || ir_ops[op].operands[0] == 'F'); i++)
        n[i] = LLVMBuildBitCast(b, n[i], doubles, "");
    switch (op) {
    case OP_ftos: return to_integer(g, "llvm.fptosi.sat", n[0], longs);
    case OP_ftou: return to_integer(g, "llvm.fptoui.sat", n[0], longs);
    case WIDE_TO_FLOAT: return LLVMBuildFPTrunc(b, n[0], floats, "");
    default: return gen_basic(g, at, op, n, doubles);
    }
}

void gen_wide(const Codegen *g, Value at)
{
    LLVMBuilderRef b = g->builder;
    const Inst *inst = ir_inst(g->function, at);
    bool is_wide = is_varying(g, at + 1);
    Type type = ir_inst(g->function, at + 1)->type;
    LLVMTypeRef words = gen_type(g, TYPE_I, is_wide);
    LLVMValueRef thirty_two = LLVMConstInt(g->i64, 32, false);
    thirty_two = is_wide ? gen_splat(g, thirty_two) : thirty_two;
    LLVMTypeRef longs = LLVMTypeOf(thirty_two);
    FOR_EACH_PART (part, g, axes_of(g, at + 1)) {
        LLVMValueRef n[3] = {thirty_two, thirty_two, thirty_two};
        for (uint32_t i = 0; i < inst->operand_count; i += 2) {
            LLVMValueRef low = LLVMBuildZExt(b, gen_operand(g, at, i, part, is_wide), longs, "");
            LLVMValueRef high = LLVMBuildZExt(b, gen_operand(g, at, i + 1, part, is_wide), longs, "");
            n[i / 2] = LLVMBuildOr(b, low, LLVMBuildShl(b, high, thirty_two, ""), "");
        }
        LLVMValueRef result = emit(g, at, inst->imm, n);
        if (type != TYPE_I) {
            gen_slot(g, at + 1)[part] = result;
            continue;
        }
        result = LLVMBuildBitCast(b, result, longs, "");
        gen_slot(g, at + 1)[part] = LLVMBuildTrunc(b, result, words, "");
        gen_slot(g, at + 2)[part] = LLVMBuildTrunc(b, LLVMBuildLShr(b, result, thirty_two, ""), words, "");
    }
}
