/* Doubles and 64-bit integers, with the meanings that ir/wide.c gives them. */
#include "back/cpu/waves.h"

#include "ir/wide.h"

static LLVMValueRef like(const Codegen *g, LLVMValueRef scalar, LLVMValueRef model)
{
    return is_vector(model) ? gen_splat(g, scalar) : scalar;
}

static LLVMValueRef long_like(const Codegen *g, uint64_t value, LLVMValueRef model)
{
    return like(g, LLVMConstInt(g->i64, value, false), model);
}

static LLVMValueRef divide(const Codegen *g, bool is_signed, LLVMValueRef x, LLVMValueRef y)
{
    LLVMBuilderRef b = g->builder;
    LLVMValueRef all = long_like(g, UINT64_MAX, x), by_zero = LLVMBuildIsNull(b, y, "");
    LLVMValueRef negates = is_signed ? LLVMBuildICmp(b, LLVMIntEQ, y, all, "") : by_zero;
    LLVMValueRef divisor =
        LLVMBuildSelect(b, LLVMBuildOr(b, by_zero, negates, ""), long_like(g, 1, x), y, "");
    LLVMValueRef quotient = LLVMBuildBinOp(b, is_signed ? LLVMSDiv : LLVMUDiv, x, divisor, "");
    return LLVMBuildSelect(b, by_zero, all, LLVMBuildSelect(b, negates, LLVMBuildNeg(b, x, ""), quotient, ""),
                           "");
}

static LLVMValueRef to_integer(const Codegen *g, const char *name, LLVMValueRef x, LLVMTypeRef type)
{
    LLVMTypeRef types[] = {type, LLVMTypeOf(x)};
    LLVMValueRef function =
        LLVMGetIntrinsicDeclaration(g->output, LLVMLookupIntrinsicID(name, strlen(name)), types, 2);
    return LLVMBuildCall2(g->builder, LLVMGlobalGetValueType(function), function, &x, 1, "");
}

static LLVMValueRef shift(const Codegen *g, LLVMOpcode opcode, const LLVMValueRef *n)
{
    return LLVMBuildBinOp(g->builder, opcode, n[0],
                          LLVMBuildAnd(g->builder, n[1], long_like(g, 63, n[1]), ""), "");
}

/* `n` are the operands as integers, and `x` the same bits as doubles. */
static LLVMValueRef emit(const Codegen *g, uint32_t op, const LLVMValueRef *n, LLVMValueRef *x)
{
    LLVMBuilderRef b = g->builder;
    LLVMTypeRef floats = gen_shape_like(g, g->f32, n[0]);
    switch (op) {
    case OP_fadd: return LLVMBuildFAdd(b, x[0], x[1], "");
    case OP_fsub: return LLVMBuildFSub(b, x[0], x[1], "");
    case OP_fmul: return LLVMBuildFMul(b, x[0], x[1], "");
    case OP_fdiv: return LLVMBuildFDiv(b, x[0], x[1], "");
    case OP_fma: return gen_intrinsic(g, "llvm.fma", x, 3);
    case OP_sqrt: return gen_intrinsic(g, "llvm.sqrt", x, 1);
    case OP_floor: return gen_intrinsic(g, "llvm.floor", x, 1);
    case OP_ceil: return gen_intrinsic(g, "llvm.ceil", x, 1);
    case OP_trunc: return gen_intrinsic(g, "llvm.trunc", x, 1);
    case OP_round: return gen_intrinsic(g, "llvm.roundeven", x, 1);
    case OP_feq: return LLVMBuildFCmp(b, LLVMRealOEQ, x[0], x[1], "");
    case OP_flt: return LLVMBuildFCmp(b, LLVMRealOLT, x[0], x[1], "");
    case OP_fle: return LLVMBuildFCmp(b, LLVMRealOLE, x[0], x[1], "");

    case OP_iadd: return LLVMBuildAdd(b, n[0], n[1], "");
    case OP_isub: return LLVMBuildSub(b, n[0], n[1], "");
    case OP_imul: return LLVMBuildMul(b, n[0], n[1], "");
    case OP_sdiv:
    case OP_udiv: return divide(g, op == OP_sdiv, n[0], n[1]);
    case OP_shl: return shift(g, LLVMShl, n);
    case OP_sshr: return shift(g, LLVMAShr, n);
    case OP_ushr: return shift(g, LLVMLShr, n);
    case OP_ieq: return LLVMBuildICmp(b, LLVMIntEQ, n[0], n[1], "");
    case OP_slt: return LLVMBuildICmp(b, LLVMIntSLT, n[0], n[1], "");
    case OP_ult: return LLVMBuildICmp(b, LLVMIntULT, n[0], n[1], "");

    case OP_stof: return LLVMBuildSIToFP(b, n[0], LLVMTypeOf(x[0]), "");
    case OP_utof: return LLVMBuildUIToFP(b, n[0], LLVMTypeOf(x[0]), "");
    case OP_ftos: return to_integer(g, "llvm.fptosi.sat", x[0], LLVMTypeOf(n[0]));
    case OP_ftou: return to_integer(g, "llvm.fptoui.sat", x[0], LLVMTypeOf(n[0]));
    case WIDE_FROM_FLOAT: {
        LLVMValueRef bits = LLVMBuildTrunc(b, n[0], gen_shape_like(g, g->i32, n[0]), "");
        return LLVMBuildFPExt(b, LLVMBuildBitCast(b, bits, floats, ""), LLVMTypeOf(x[0]), "");
    }
    case WIDE_TO_FLOAT: return LLVMBuildFPTrunc(b, x[0], floats, "");
    default: return NULL;
    }
}

void gen_wide(const Codegen *g, Value at)
{
    LLVMBuilderRef b = g->builder;
    const Inst *inst = ir_inst(g->function, at);
    bool is_wide = is_varying(g, at + 1);
    Type type = ir_inst(g->function, at + 1)->type;
    LLVMTypeRef words = gen_type(g, TYPE_I, is_wide);
    FOR_EACH_PART (part, g, axes_of(g, at + 1)) {
        LLVMValueRef thirty_two = long_like(g, 32, gen_int(g, 0, is_wide));
        LLVMValueRef n[3] = {thirty_two, thirty_two, thirty_two}, x[3];
        LLVMTypeRef longs = LLVMTypeOf(thirty_two);
        for (uint32_t i = 0; i < inst->operand_count; i += 2) {
            LLVMValueRef low = LLVMBuildZExt(b, gen_operand(g, at, i, part, is_wide), longs, "");
            LLVMValueRef high = LLVMBuildZExt(b, gen_operand(g, at, i + 1, part, is_wide), longs, "");
            n[i / 2] = LLVMBuildOr(b, low, LLVMBuildShl(b, high, thirty_two, ""), "");
        }
        for (uint32_t i = 0; i < COUNT_OF(x); i++)
            x[i] =
                LLVMBuildBitCast(b, n[i], gen_shape_like(g, LLVMDoubleTypeInContext(g->context), n[i]), "");
        LLVMValueRef result = emit(g, inst->imm, n, x);
        if (!result) {
            gen_refuse(g, at);
            return;
        }
        if (type != TYPE_I) {
            gen_slot(g, at + 1)[part] = type == TYPE_B ? gen_mask(g, result) : result;
            continue;
        }
        result = LLVMBuildBitCast(b, result, longs, "");
        gen_slot(g, at + 1)[part] = LLVMBuildTrunc(b, result, words, "");
        gen_slot(g, at + 2)[part] = LLVMBuildTrunc(b, LLVMBuildLShr(b, result, thirty_two, ""), words, "");
    }
}
