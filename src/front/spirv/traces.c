/* For a probe: the trace that follows each operation on floats, with its name as GLSL spells it. */
#include "front/spirv/importer.h"

#include <spirv/unified1/GLSL.std.450.h>

/* Only those that can give a NaN or an infinity, or pass one on. */
static const char *operation_name(SpvOp opcode)
{
    switch (opcode) {
    case SpvOpFAdd: return "+";
    case SpvOpFSub:
    case SpvOpFNegate: return "-";
    case SpvOpFMul:
    case SpvOpVectorTimesScalar:
    case SpvOpMatrixTimesScalar:
    case SpvOpVectorTimesMatrix:
    case SpvOpMatrixTimesVector:
    case SpvOpMatrixTimesMatrix: return "*";
    case SpvOpFDiv: return "/";
    case SpvOpFRem:
    case SpvOpFMod: return "mod";
    case SpvOpDot: return "dot";
    case SpvOpOuterProduct: return "outerProduct";
    case SpvOpBitcast: return "intBitsToFloat";
    case SpvOpQuantizeToF16: return "quantizeToF16";
    case SpvOpDPdx:
    case SpvOpDPdxFine:
    case SpvOpDPdxCoarse: return "dFdx";
    case SpvOpDPdy:
    case SpvOpDPdyFine:
    case SpvOpDPdyCoarse: return "dFdy";
    case SpvOpFwidth:
    case SpvOpFwidthFine:
    case SpvOpFwidthCoarse: return "fwidth";
    case SpvOpImageFetch: return "texelFetch";
    case SpvOpImageGather: return "textureGather";
    default:
        return opcode >= SpvOpImageSampleImplicitLod && opcode <= SpvOpImageSampleProjDrefExplicitLod
                   ? "texture"
                   : NULL;
    }
}

static const char *function_name(uint32_t function)
{
    /* clang-format off */
#define NAME(in_spirv, in_glsl) [GLSLstd450##in_spirv] = #in_glsl
    static const char *const names[GLSLstd450Count] = {
        NAME(Round, round), NAME(RoundEven, roundEven), NAME(Trunc, trunc), NAME(FAbs, abs), NAME(FSign, sign),
        NAME(Floor, floor), NAME(Ceil, ceil), NAME(Fract, fract), NAME(Radians, radians), NAME(Degrees, degrees),
        NAME(Sin, sin), NAME(Cos, cos), NAME(Tan, tan), NAME(Asin, asin), NAME(Acos, acos), NAME(Atan, atan),
        NAME(Sinh, sinh), NAME(Cosh, cosh), NAME(Tanh, tanh), NAME(Asinh, asinh), NAME(Acosh, acosh),
        NAME(Atanh, atanh), NAME(Atan2, atan), NAME(Pow, pow), NAME(Exp, exp), NAME(Log, log), NAME(Exp2, exp2),
        NAME(Log2, log2), NAME(Sqrt, sqrt), NAME(InverseSqrt, inversesqrt), NAME(Determinant, determinant),
        NAME(MatrixInverse, inverse), NAME(Modf, modf), NAME(FMin, min), NAME(FMax, max), NAME(FClamp, clamp),
        NAME(FMix, mix), NAME(Step, step), NAME(SmoothStep, smoothstep), NAME(Fma, fma), NAME(Frexp, frexp),
        NAME(Ldexp, ldexp), NAME(UnpackHalf2x16, unpackHalf2x16), NAME(Length, length), NAME(Distance, distance),
        NAME(Cross, cross), NAME(Normalize, normalize), NAME(FaceForward, faceforward), NAME(Reflect, reflect),
        NAME(Refract, refract), NAME(NMin, min), NAME(NMax, max), NAME(NClamp, clamp),
    };
    /* clang-format on */
    return function < COUNT_OF(names) ? names[function] : NULL;
}

void trace_operation(Importer *im, const uint32_t *words)
{
    bool is_function = opcode_of(words) == SpvOpExtInst && id_at(im, words[3])->is_glsl_std;
    TracePoint point = {.operation =
                            is_function ? function_name(words[4]) : operation_name(opcode_of(words))};
    if (!point.operation || has_failed(im) || im->b->unreachable ||
        type_at(im, words[1])->kind != SCALAR_FLOAT)
        return;
    Scalars result = value_of(im, words[2]), all = new_scalars(im, 4 * 16); /* four matrices at most */
    memcpy(all.at, result.at, result.count * sizeof *all.at);
    all.count = point.size = result.count;

    /* Of a texture's operands, the sampler and the position say enough. */
    uint32_t first = is_function ? 5 : 3;
    uint32_t count = !is_function && type_at(im, words[3])->has_sampler ? 2 : length_of(words) - first;
    for (uint32_t i = 0; i < count && type_at(im, words[first + i])->op != SpvOpTypePointer; i++) {
        Scalars operand = value_of(im, words[first + i]);
        memcpy(all.at + all.count, operand.at, operand.count * sizeof *all.at);
        all.count += point.operand_sizes[i] = (uint8_t)operand.count;
    }
    ir_emit(im->b, OP_trace, TYPE_V, im->module->trace_points.count, all.at, all.count);
    list_push(&im->module->arena, &im->module->trace_points, point);
}
