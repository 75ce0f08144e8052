/* Operations on doubles and 64-bit integers, each of which is two scalars. */
#include "front/spirv/kernel_import.h"

#include <spirv/unified1/GLSL.std.450.h>

static const uint64_t sign_bit = 1ULL << 63, double_one = 0x3ffULL << 52;

Wide select_wide(Builder *b, Value condition, Wide x, Wide y)
{
    Value low = ir_select(b, condition, x.low, y.low);
    return (Wide){low, ir_select(b, condition, x.high, y.high)};
}

Wide emit_wide(Builder *b, Op op, Wide x, Wide y)
{
    switch (op) {
    case OP_iand:
    case OP_ior:
    case OP_ixor: {
        Value low = ir_op2(b, op, x.low, y.low);
        return (Wide){low, ir_op2(b, op, x.high, y.high)};
    }
    case OP_fneg: return emit_wide(b, OP_ixor, x, ir_wide_const(b, sign_bit));
    case OP_fabs: return emit_wide(b, OP_iand, x, ir_wide_const(b, ~sign_bit));
    case OP_fract: return emit_wide(b, OP_fsub, x, emit_wide(b, OP_floor, x, x));
    case OP_srem:
    case OP_urem: {
        Wide quotient = emit_wide(b, op == OP_srem ? OP_sdiv : OP_udiv, x, y);
        return emit_wide(b, OP_isub, x, emit_wide(b, OP_imul, quotient, y));
    }
    case OP_smin: return select_wide(b, emit_wide(b, OP_slt, x, y).low, x, y);
    case OP_smax: return select_wide(b, emit_wide(b, OP_slt, y, x).low, x, y);
    case OP_umin: return select_wide(b, emit_wide(b, OP_ult, x, y).low, x, y);
    case OP_umax: return select_wide(b, emit_wide(b, OP_ult, y, x).low, x, y);
    case OP_fmin:
    case OP_fmax: {
        Value is_better = (op == OP_fmin ? emit_wide(b, OP_flt, x, y) : emit_wide(b, OP_flt, y, x)).low;
        return select_wide(b, ir_or(b, is_better, ir_not(b, emit_wide(b, OP_feq, y, y).low)), x, y);
    }
    default: return ir_wide(b, op, (Wide[]){x, y});
    }
}

typedef struct {
    Importer *im;
    const SpirvType *type; /* of the result */
    const uint32_t *ids;
    uint32_t count;
    Scalars operands[3], result;
} Operation;

/* A narrower integer is extended, and a narrower float converted. */
static Wide component(const Operation *o, uint32_t operand, uint32_t index, bool is_signed)
{
    Builder *b = o->im->b;
    operand = operand < o->count ? operand : 0;
    const SpirvType *type = type_at(o->im, o->ids[operand]);
    const Value *x = o->operands[operand].at + (size_t)(type->length ? index : 0) * (1 + is_wide(type));
    if (is_wide(type))
        return (Wide){x[0], x[1]};
    if (type->number == NUMERIC_BOOL)
        return (Wide){x[0], 0};
    if (ir_elements[type->number].is_float)
        return ir_wide(b, WIDE_FROM_FLOAT, &(Wide){x[0], 0});
    Value low = is_signed ? ir_element_extend(b, type->number, x[0]) : x[0];
    return (Wide){low, is_signed ? ir_sshr(b, low, ir_int(b, 31)) : ir_int(b, 0)};
}

static Wide at(const Operation *o, uint32_t operand, uint32_t index)
{
    return component(o, operand, index, false);
}

static void put(const Operation *o, size_t index, Wide value)
{
    Builder *b = o->im->b;
    if (is_wide(o->type)) {
        o->result.at[2 * index] = value.low;
        o->result.at[2 * index + 1] = value.high;
        return;
    }
    Value narrow = ir_elements[o->type->number].is_float ? ir_wide(b, WIDE_TO_FLOAT, &value).low : value.low;
    o->result.at[index] = ir_element_narrow(b, o->type->number, narrow);
}

static uint32_t components_of(const SpirvType *type)
{
    return type->size / (1 + is_wide(type));
}

/* Each returns a `low` of 0 for what it does not know. */

static Wide core_component(const Operation *o, SpvOp opcode, uint32_t i)
{
    Builder *b = o->im->b;
    Wide x = component(o, 0, i, reads_signed(opcode)), y = at(o, 1, i);
    const DirectOp *direct = find_direct(opcode);
    switch (opcode) {
    case SpvOpFConvert:
    case SpvOpSConvert:
    case SpvOpUConvert: return x;
    case SpvOpSelect: return select_wide(b, x.low, y, at(o, 2, i));
    case SpvOpSNegate: return emit_wide(b, OP_isub, ir_wide_const(b, 0), x);
    case SpvOpNot: return emit_wide(b, OP_ixor, x, ir_wide_const(b, UINT64_MAX));
    case SpvOpIsNan: return (Wide){ir_not(b, emit_wide(b, OP_feq, x, x).low), 0};
    case SpvOpIsInf: {
        Wide size = emit_wide(b, OP_fabs, x, x);
        return emit_wide(b, OP_ieq, size, ir_wide_const(b, 0x7ffULL << 52));
    }
    case SpvOpFOrdNotEqual: {
        Value less = emit_wide(b, OP_flt, x, y).low;
        return (Wide){ir_or(b, less, emit_wide(b, OP_flt, y, x).low), 0};
    }
    case SpvOpFMod:
    case SpvOpFRem: {
        Wide whole = emit_wide(b, opcode == SpvOpFMod ? OP_floor : OP_trunc, emit_wide(b, OP_fdiv, x, y), x);
        return emit_wide(b, OP_fsub, x, emit_wide(b, OP_fmul, y, whole));
    }
    case SpvOpBitCount: {
        Value low = emit_bit_count(b, x.low), count = ir_iadd(b, low, emit_bit_count(b, x.high));
        return (Wide){count, ir_int(b, 0)};
    }
    default: break;
    }
    if (!direct)
        return (Wide){0};
    Wide result = direct->swaps ? emit_wide(b, direct->op, y, x) : emit_wide(b, direct->op, x, y);
    return direct->inverts ? (Wide){ir_not(b, result.low), 0} : result;
}

static Wide clamp(Builder *b, Op raise, Op lower, Wide x, Wide low, Wide high)
{
    return emit_wide(b, lower, emit_wide(b, raise, x, low), high);
}

/* Of the first operand, less the second if there is one and it counts. */
static Wide length(const Operation *o, bool is_distance)
{
    Builder *b = o->im->b;
    Wide sum = ir_wide_const(b, 0);
    for (uint32_t i = 0; i < o->operands[0].count / 2; i++) {
        Wide x = is_distance ? emit_wide(b, OP_fsub, at(o, 0, i), at(o, 1, i)) : at(o, 0, i);
        sum = emit_wide(b, OP_fadd, sum, emit_wide(b, OP_fmul, x, x));
    }
    return emit_wide(b, OP_sqrt, sum, sum);
}

/* Matrices are stored by column. A vector is a row on the left and a column on the right. */
static Wide product_component(const Operation *o, SpvOp opcode, uint32_t i)
{
    Builder *b = o->im->b;
    const SpirvType *left = type_at(o->im, o->ids[0]);
    uint32_t inner = opcode == SpvOpOuterProduct || !left->length ? 1 : left->length,
             rows = components_of(left) / inner;
    Wide sum = {0};
    for (uint32_t k = 0; k < inner; k++) {
        Wide term = emit_wide(b, OP_fmul, at(o, 0, i % rows + k * rows), at(o, 1, i / rows * inner + k));
        sum = k ? emit_wide(b, OP_fadd, sum, term) : term;
    }
    return sum;
}

static Wide builtin_component(const Operation *o, uint32_t function, uint32_t i)
{
    Builder *b = o->im->b;
    Wide x = at(o, 0, i), y = at(o, 1, i), z = at(o, 2, i);
    Wide zero = ir_wide_const(b, 0), one = ir_wide_const(b, double_one);
    switch (function) {
    case GLSLstd450SAbs: return emit_wide(b, OP_smax, x, emit_wide(b, OP_isub, zero, x));
    case GLSLstd450SSign: {
        Wide least = ir_wide_const(b, UINT64_MAX);
        return clamp(b, OP_smax, OP_smin, x, least, ir_wide_const(b, 1));
    }
    case GLSLstd450FSign: {
        Wide minus_one = ir_wide_const(b, double_one | sign_bit);
        Wide if_not_positive = select_wide(b, emit_wide(b, OP_flt, x, zero).low, minus_one, zero);
        return select_wide(b, emit_wide(b, OP_flt, zero, x).low, one, if_not_positive);
    }
    case GLSLstd450InverseSqrt: return emit_wide(b, OP_fdiv, one, emit_wide(b, OP_sqrt, x, x));
    case GLSLstd450FClamp:
    case GLSLstd450NClamp: return clamp(b, OP_fmax, OP_fmin, x, y, z);
    case GLSLstd450SClamp: return clamp(b, OP_smax, OP_smin, x, y, z);
    case GLSLstd450UClamp: return clamp(b, OP_umax, OP_umin, x, y, z);
    case GLSLstd450Step: return select_wide(b, emit_wide(b, OP_fle, x, y).low, one, zero);
    case GLSLstd450Fma: return ir_wide(b, OP_fma, (Wide[]){x, y, z});
    case GLSLstd450FMix: {
        Wide rest = emit_wide(b, OP_fmul, x, emit_wide(b, OP_fsub, one, z));
        return emit_wide(b, OP_fadd, rest, emit_wide(b, OP_fmul, y, z));
    }
    case GLSLstd450SmoothStep: {
        Wide along = emit_wide(b, OP_fsub, z, x);
        Wide t =
            clamp(b, OP_fmax, OP_fmin, emit_wide(b, OP_fdiv, along, emit_wide(b, OP_fsub, y, x)), zero, one);
        Wide rest = emit_wide(b, OP_fsub, one, t);
        Wide slope = emit_wide(b, OP_fadd, emit_wide(b, OP_fadd, rest, rest), one);
        return emit_wide(b, OP_fmul, emit_wide(b, OP_fmul, t, t), slope);
    }
    case GLSLstd450Reflect: {
        Wide cosine = product_component(o, SpvOpDot, 0);
        return emit_wide(b, OP_fsub, x, emit_wide(b, OP_fmul, emit_wide(b, OP_fadd, cosine, cosine), y));
    }
    case GLSLstd450Length: return length(o, false);
    case GLSLstd450Distance: return length(o, true);
    case GLSLstd450Normalize: return emit_wide(b, OP_fdiv, x, length(o, false));
    case GLSLstd450Cross: {
        uint32_t j = (i + 1) % 3, k = (i + 2) % 3;
        Wide forward = emit_wide(b, OP_fmul, at(o, 0, j), at(o, 1, k));
        return emit_wide(b, OP_fsub, forward, emit_wide(b, OP_fmul, at(o, 0, k), at(o, 1, j)));
    }
    default: break;
    }
    Op op = direct_builtin(function);
    return op == OP_const || ir_ops[op].traits & MATH ? (Wide){0} : emit_wide(b, op, x, y);
}

static Wide any_component(const Operation *o, const uint32_t *words, uint32_t i)
{
    Builder *b = o->im->b;
    const SpirvType *first = type_at(o->im, o->ids[0]);
    switch (opcode_of(words)) {
    case SpvOpExtInst: return builtin_component(o, words[4], i);
    case SpvOpDot:
    case SpvOpOuterProduct:
    case SpvOpVectorTimesMatrix:
    case SpvOpMatrixTimesVector:
    case SpvOpMatrixTimesMatrix: return product_component(o, opcode_of(words), i);
    case SpvOpTranspose: return at(o, 0, i % first->length * first->element->length + i / first->length);
    case SpvOpVectorShuffle: {
        uint32_t index = words[5 + i] == UINT32_MAX ? 0 : words[5 + i];
        return index < first->length ? at(o, 0, index) : at(o, 1, index - first->length);
    }
    case SpvOpVectorInsertDynamic:
        return select_wide(b, ir_ieq(b, o->operands[2].at[0], ir_int(b, i)), at(o, 1, 0), at(o, 0, i));
    case SpvOpVectorExtractDynamic: {
        Wide chosen = at(o, 0, 0);
        for (uint32_t k = 1; k < first->length; k++)
            chosen = select_wide(b, ir_slt(b, o->operands[1].at[0], ir_int(b, k)), chosen, at(o, 0, k));
        return chosen;
    }
    default: return core_component(o, opcode_of(words), i);
    }
}

/* Whether the instruction computes on its operands' components, rather than moving scalars about. */
static bool computes(SpvOp opcode)
{
    return (opcode >= SpvOpVectorExtractDynamic && opcode <= SpvOpVectorShuffle) ||
           opcode == SpvOpTranspose || (opcode >= SpvOpConvertFToU && opcode <= SpvOpBitCount) ||
           opcode == SpvOpExtInst;
}

bool import_wide(Importer *im, const uint32_t *words)
{
    SpvOp opcode = opcode_of(words);
    uint32_t first = opcode == SpvOpExtInst ? 5 : 3;
    if (!computes(opcode) || length_of(words) <= first)
        return false;
    Operation o = {im, type_at(im, words[1]), words + first, .count = length_of(words) - first};
    if (!is_wide(o.type) && !is_wide(type_at(im, words[first])))
        return false;
    o.count = opcode == SpvOpVectorShuffle ? 2 : o.count < 3 ? o.count : 3;
    o.result = new_scalars(im, o.type->size);
    bool is_known = !o.type->members;
    for (uint32_t i = 0; i < o.count && is_known; i++) {
        is_known = type_at(im, o.ids[i])->op != SpvOpTypePointer;
        o.operands[i] = is_known ? value_of(im, o.ids[i]) : o.result;
    }
    if (is_known && opcode == SpvOpExtInst &&
        (words[4] == GLSLstd450PackDouble2x32 || words[4] == GLSLstd450UnpackDouble2x32)) {
        define_result(im, words, o.operands[0]);
        return true;
    }
    for (uint32_t i = 0; i < components_of(o.type) && is_known && !im->b->unreachable; i++) {
        Wide value = any_component(&o, words, i);
        is_known = value.low != 0;
        if (is_known)
            put(&o, i, value);
    }
    if (!is_known && opcode == SpvOpExtInst)
        import_fail_as(UNSUPPORTED, im,
                       "this built-in function is not supported on 64 bits (GLSL.std.450 number %u)",
                       words[4]);
    else if (!is_known)
        import_fail_as(UNSUPPORTED, im, "this operation is not supported on 64 bits (Op%s in SPIR-V)",
                       spvOpcodeString(opcode));
    define_result(im, words, o.result);
    return true;
}
