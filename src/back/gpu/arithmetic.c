/* The arithmetic ops. Where GLSL leaves a result open, such as a division by zero, it is the GPU's own. */
#include "back/gpu/writer.h"

#include "base/prefix.h"
#include "ir/builder.h"

enum { PAIRING_WINDOW = 12 };

/* Those that are one instruction of LLVM's, or with a dot in front one of its intrinsics. */
/* clang-format off */
#define SPELL(op, text) case OP_##op: return text;
static const char *spelling_of(Op op)
{
    switch (op) {
    SPELL(fadd, "fadd") SPELL(fsub, "fsub") SPELL(fmul, "fmul") SPELL(fneg, "fneg") SPELL(fma, ".fma")
    SPELL(fabs, ".fabs") SPELL(fmin, ".minnum") SPELL(fmax, ".maxnum") SPELL(floor, ".floor")
    SPELL(ceil, ".ceil") SPELL(trunc, ".trunc") SPELL(round, ".roundeven") SPELL(iadd, "add")
    SPELL(isub, "sub") SPELL(imul, "mul") SPELL(sdiv, "sdiv") SPELL(udiv, "udiv") SPELL(srem, "srem")
    SPELL(urem, "urem") SPELL(smin, ".smin") SPELL(smax, ".smax") SPELL(umin, ".umin") SPELL(umax, ".umax")
    SPELL(iand, "and") SPELL(ior, "or") SPELL(ixor, "xor") SPELL(shl, "shl") SPELL(sshr, "ashr")
    SPELL(ushr, "lshr") SPELL(feq, "fcmp oeq") SPELL(flt, "fcmp olt") SPELL(fle, "fcmp ole")
    SPELL(ieq, "icmp eq") SPELL(slt, "icmp slt") SPELL(ult, "icmp ult") SPELL(and, "and") SPELL(or, "or")
    SPELL(xor, "xor") SPELL(stof, "sitofp") SPELL(utof, "uitofp") SPELL(ftos, "fptosi")
    SPELL(ftou, "fptoui") SPELL(asfloat, "bitcast") SPELL(asint, "bitcast")
    /* `compute` has these. */
    case OP_fdiv: case OP_sqrt: case OP_fract: case OP_not: case OP_select: case OP_tohalf: case OP_fromhalf:
#define OP OP_CASE
#define BASIC_OP OP_NOTHING
#include "ir/ops.h"
        break;
    }
    return NULL;
}
/* clang-format on */

/* A driver may fuse and reorder a pixel's arithmetic. LLVM's VLIW target packs worse when it is allowed to.
 */
static const char *liberties(const LlvmWriter *w, const Inst *inst)
{
    bool is_free = !w->module->is_precise && !(inst->flags & INST_EXACT) && !module_is_compute(w->module) &&
                   w->target->architecture != GPU_R600;
    return is_free && op_has(inst->op, FOUR_RULES) ? " reassoc nsz contract" : "";
}

static const char *spell(LlvmWriter *w, const Inst *inst, const char *type, const char *suffix,
                         const char *const *x)
{
    const char *spelling = spelling_of(inst->op);
    if (!spelling) { /* LLVM refuses the undefined name, and quotes it */
        write_effect(w, "store i8 0, ptr @internal_error_no_code_for_the_op_%s", ir_ops[inst->op].name);
        return "poison";
    }
    bool is_call = spelling[0] == '.';
    Text list = {.arena = w->arena};
    for (uint32_t i = 0; i < inst->operand_count; i++)
        text_print(&list, "%s%s %s", i ? ", " : "", i == 0 || is_call ? type : "", x[i]);
    if (is_call)
        return write_call(w, type, arena_format(w->arena, "%s.%s", spelling + 1, suffix), "%s", list.data);
    if (op_has(inst->op, CONVERTS))
        return write_value(w, "%s %s to %s", spelling, list.data, writer_type(inst->type));
    return write_value(w, "%s%s %s", spelling, liberties(w, inst), list.data);
}

static const char *native(LlvmWriter *w, const char *intrinsic, const char *x)
{
    return write_call(w, "float", intrinsic, "float %s", x);
}

static const char *divide(LlvmWriter *w, Value at, const char *const *x)
{
    if (w->module->is_precise)
        return write_value(w, "fdiv float %s, %s", x[0], x[1]);
    Value divisor = ir_operands(w->function, at)[1];
    const char *reciprocal;
    if (ir_inst(w->function, divisor)->op == OP_sqrt)
        reciprocal = native(w, w->names->rsqrt, writer_operand(w, divisor, 0));
    else if (w->names->reciprocal && ir_inst(w->function, divisor)->op != OP_const)
        reciprocal = native(w, w->names->reciprocal, x[1]);
    else
        reciprocal = write_value(w, "fdiv afn arcp float 1.0, %s", x[1]);
    return write_value(w, "fmul%s float %s, %s", liberties(w, ir_inst(w->function, at)), x[0], reciprocal);
}

/* Before GCN 3, LLVM makes `0 < x ? 0 : x` a "legacy" minimum, and crashes on a second one that takes it. A
 * frozen condition hides the pattern. */
static const char *choose(LlvmWriter *w, const Inst *inst, const char *const *x)
{
    const char *type = writer_type(inst->type), *processor = w->target->processor;
    bool is_at_risk = inst->type == TYPE_F && w->target->architecture == GPU_AMDGCN &&
                      !starts_with(processor, "gfx9") && !starts_with(processor, "gfx1");
    const char *condition = is_at_risk ? write_value(w, "freeze i1 %s", x[0]) : x[0];
    return write_value(w, "select i1 %s, %s %s, %s %s", condition, type, x[1], type, x[2]);
}

static Value bounded_by(const Function *function, Value at, Op op, float bound)
{
    uint32_t bits;
    for (uint32_t side = 0; side < 2 && ir_inst(function, at)->op == op; side++)
        if (ir_is_const(function, ir_operands(function, at)[side], &bits) && bits == float_bits(bound))
            return ir_operands(function, at)[!side];
    return 0;
}

/* NVIDIA's GPUs clamp to 0 and 1 in one step, which LLVM finds only for AMD's. NULL for any other minimum. */
static const char *saturate(LlvmWriter *w, Value at)
{
    Value inner = w->target->architecture == GPU_NVPTX ? bounded_by(w->function, at, OP_fmin, 1) : 0;
    Value x = inner ? bounded_by(w->function, inner, OP_fmax, 0) : 0;
    return x ? native(w, "nvvm.saturate.ftz.f", writer_name(w, x)) : NULL;
}

static const char *compute(LlvmWriter *w, Value at, const char **x)
{
    const Inst *inst = ir_inst(w->function, at);
    const TargetNames *names = w->names;
    const char *saturated = saturate(w, at);
    if (saturated)
        return saturated;
    switch (inst->op) {
    case OP_fdiv: return divide(w, at, x);
    case OP_sqrt: return native(w, w->module->is_precise ? "sqrt.f32" : names->sqrt, x[0]);
    case OP_sin: return native(w, names->sin, x[0]);
    case OP_cos: return native(w, names->cos, x[0]);
    case OP_exp2: return native(w, names->exp2, x[0]);
    case OP_log2: return native(w, names->log2, x[0]);
    case OP_fract:
        return names->fract ? native(w, names->fract, x[0])
                            : write_value(w, "fsub float %s, %s", x[0], native(w, "floor.f32", x[0]));
    case OP_not: return write_value(w, "xor i1 %s, true", x[0]);
    case OP_select: return choose(w, inst, x);
    case OP_tohalf:
        return write_value(
            w, "zext i16 %s to i32",
            write_value(w, "bitcast half %s to i16", write_value(w, "fptrunc float %s to half", x[0])));
    case OP_fromhalf:
        return write_value(
            w, "fpext half %s to float",
            write_value(w, "bitcast i16 %s to half", write_value(w, "trunc i32 %s to i16", x[0])));
    case OP_ddx:
    case OP_ddy: return write_derivative(w, inst, x[0]);
    case OP_shl:
    case OP_sshr:
    case OP_ushr: x[1] = write_value(w, "and i32 %s, 31", x[1]); break;
    default: break;
    }
    Type operands = ir_inst(w->function, ir_operands(w->function, at)[0])->type;
    return spell(w, inst, writer_type(operands), operands == TYPE_F ? "f32" : "i32", x);
}

/* 64 bits, which the IR keeps in pairs of words */

static const char *resize_float(LlvmWriter *w, uint32_t op, const char *x)
{
    if (op == WIDE_TO_FLOAT)
        return write_value(w, "fptrunc double %s to float", x);
    return write_value(w, "fpext float %s to double",
                       write_value(w, "bitcast i32 %s to float", write_value(w, "trunc i64 %s to i32", x)));
}

void write_wide(LlvmWriter *w, Value at)
{
    const Inst *inst = ir_inst(w->function, at);
    uint32_t op = inst->imm;
    bool converts = op >= WIDE_FROM_FLOAT;
    bool takes_floats = converts ? op == WIDE_TO_FLOAT : ir_ops[op].operands[0] == 'F';
    const char *type = takes_floats ? "double" : "i64", *x[3] = {"", "", ""}, *result;
    uint32_t count = 0;
    for (; count < COUNT_OF(x) && 2 * count < inst->operand_count; count++) {
        uint32_t i = 2 * count;
        const char *pair =
            write_value(w, "insertelement <2 x i32> poison, i32 %s, i32 0", writer_operand(w, at, i));
        pair =
            write_value(w, "insertelement <2 x i32> %s, i32 %s, i32 1", pair, writer_operand(w, at, i + 1));
        x[count] = write_value(w, "bitcast <2 x i32> %s to %s", pair, type);
    }
    if (op == OP_shl || op == OP_sshr || op == OP_ushr)
        x[1] = write_value(w, "and i64 %s, 63", x[1]);
    if (converts)
        result = resize_float(w, op, x[0]);
    else if (op_has(op, CONVERTS))
        result =
            write_value(w, "%s %s %s to %s", spelling_of(op), type, x[0], takes_floats ? "i64" : "double");
    else if (op == OP_fdiv)
        result = write_value(w, "fdiv double %s, %s", x[0], x[1]);
    else if (op == OP_sqrt)
        result = write_call(w, type, "sqrt.f64", "double %s", x[0]);
    else
        result = spell(w, &(Inst){.op = op, .operand_count = count}, type, takes_floats ? "f64" : "i64", x);
    if (ir_result_count(w->function, at) == 1) {
        write_result(w, at + 1, result);
        return;
    }
    result = write_value(w, "bitcast %s %s to <2 x i32>",
                         converts || ir_ops[op].result == TYPE_F ? "double" : "i64", result);
    for (uint32_t i = 0; i < 2; i++)
        write_effect(w, "%%v%u = extractelement <2 x i32> %s, i32 %u", at + 1 + i, result, i);
}

/* Packed floats. LLVM's code generator packs nothing by itself, so neighbours are paired here. */

/* The second must be ready when the first is, and no operand may have to be moved out of another pair. */
static bool can_pair(const LlvmWriter *w, Value first, Value second)
{
    const Inst *inst = ir_inst(w->function, second);
    if (inst->op != ir_inst(w->function, first)->op || w->partner[second])
        return false;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value x = ir_operands(w->function, first)[i], y = ir_operands(w->function, second)[i];
        bool is_constant = ir_inst(w->function, y)->op == OP_const;
        bool is_aligned = x == y || w->partner[x] == y || (!w->partner[x] && !w->partner[y]);
        if ((y >= first && !is_constant) || !is_aligned)
            return false;
    }
    return true;
}

static Value find_partner(const LlvmWriter *w, Value at)
{
    Op op = ir_inst(w->function, at)->op;
    if (!w->target->has_packed_floats || (op != OP_fma && op != OP_fadd && op != OP_fmul))
        return 0;
    for (Value other = at + 1; other < at + PAIRING_WINDOW && ir_has(w->function, other, PURE); other++)
        if (can_pair(w, at, other))
            return other;
    return 0;
}

static void write_pair(LlvmWriter *w, Value first, Value second)
{
    const Inst *inst = ir_inst(w->function, first);
    const char *x[3] = {0};
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        x[i] =
            write_value(w, "insertelement <2 x float> poison, float %s, i32 0", writer_operand(w, first, i));
        x[i] = write_value(w, "insertelement <2 x float> %s, float %s, i32 1", x[i],
                           writer_operand(w, second, i));
    }
    const char *pair = spell(w, inst, "<2 x float>", "v2f32", x);
    write_effect(w, "%%v%u = extractelement <2 x float> %s, i32 0", first, pair);
    write_effect(w, "%%v%u = extractelement <2 x float> %s, i32 1", second, pair);
    w->partner[first] = second;
    w->partner[second] = first;
}

void write_arithmetic(LlvmWriter *w, Value at)
{
    if (w->partner[at])
        return;
    Value partner = find_partner(w, at);
    if (partner) {
        write_pair(w, at, partner);
        return;
    }
    const char *x[3] = {"", "", ""};
    for (uint32_t i = 0; i < COUNT_OF(x) && i < ir_inst(w->function, at)->operand_count; i++)
        x[i] = writer_operand(w, at, i);
    write_result(w, at, compute(w, at, x));
}
