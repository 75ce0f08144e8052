/* Reduces maths to the four functions that GPUs have, as a graphics driver does, and textures to the reads
 * that the writer knows. The shared lowerings take the rest, and in precise mode all of the maths. */
#include "back/gpu/lower.h"

#include "back/gpu/groups.h"
#include "pass/pass.h"

#include <math.h>

typedef struct {
    const GpuTarget *target;
    const SamplerState *samplers;
} Textures;

static bool is_zero(const Function *function, Value value)
{
    uint32_t bits;
    return ir_is_const(function, value, &bits) && bits == 0;
}

static bool is_derivative(const Function *function, Value value, Op op, Value of)
{
    return is_zero(function, value) ||
           (ir_inst(function, value)->op == op && ir_operands(function, value)[0] == of);
}

static bool has_implicit_gradients(const Function *function, const Value *operands)
{
    for (uint32_t axis = 0; axis < 2; axis++)
        if (!is_derivative(function, operands[SAMPLE_DDX + axis], OP_ddx, operands[SAMPLE_COORD + axis]) ||
            !is_derivative(function, operands[SAMPLE_DDY + axis], OP_ddy, operands[SAMPLE_COORD + axis]))
            return false;
    return true;
}

static TextureRead mipmapped_read(const Function *function, Value at)
{
    const Value *operands = ir_operands(function, at);
    if (SAMPLE_FORM(ir_inst(function, at)->imm) == SAMPLE_AT_LEVEL)
        return READ_LEVEL;
    return has_implicit_gradients(function, operands) ? READ_IMPLICIT : READ_GRADIENT;
}

TextureRead gpu_texture_read(const Function *function, Value at, const GpuTarget *target,
                             const SamplerState *samplers)
{
    const Value *operands = ir_operands(function, at);
    uint32_t imm = ir_inst(function, at)->imm, sampler;
    if (!target->has_texture_units || SAMPLE_KIND(imm) != TEXTURE_2D || SAMPLE_FORM(imm) == SAMPLE_SIZE ||
        !ir_is_const(function, operands[SAMPLE_SAMPLER], &sampler) ||
        samplers[sampler].format == TEXELS_UNBOUND || !is_zero(function, operands[SAMPLE_OFFSET]) ||
        !is_zero(function, operands[SAMPLE_OFFSET + 1]))
        return READ_BY_ARITHMETIC;
    bool has_level = !is_zero(function, operands[SAMPLE_LEVEL]);
    if (SAMPLE_FORM(imm) == SAMPLE_FETCH)
        return has_level && target->architecture != GPU_AMDGCN ? READ_BY_ARITHMETIC : READ_FETCH;
    if (samplers[sampler].filter != FILTER_MIPMAP)
        return READ_BASE;
    TextureRead read = mipmapped_read(function, at);
    if (read == READ_LEVEL && !has_level)
        return READ_BASE;
    /* LLVM's r600 target selects only the plainest read. */
    bool is_plain = read == READ_IMPLICIT && !has_level;
    return (target->architecture == GPU_R600 && !is_plain) || (read == READ_GRADIENT && has_level)
               ? READ_BY_ARITHMETIC
               : read;
}

static bool is_native_read(const Function *function, Value at, const void *target)
{
    const Textures *textures = target;
    return gpu_texture_read(function, at, textures->target, textures->samplers) != READ_BY_ARITHMETIC;
}

static bool is_native_math(const Function *function, Value at, const void *target)
{
    (void)target;
    return gpu_has_function(ir_inst(function, at)->op);
}

static void reduce_math(Rewrite *r, Value at)
{
    Builder *b = r->b;
    Value x = ir_has(r->from, at, MATH) ? rewrite_operand(r, at, 0) : 0;
    switch (ir_inst(r->from, at)->op) {
    case OP_tan:
        r->map[at] = ir_op1(b, OP_sin, x);
        r->map[at] = ir_fdiv(b, r->map[at], ir_op1(b, OP_cos, x));
        break;
    case OP_exp: r->map[at] = ir_op1(b, OP_exp2, ir_fmul(b, x, ir_float(b, (float)M_LOG2E))); break;
    case OP_log:
        x = ir_op1(b, OP_log2, x);
        r->map[at] = ir_fmul(b, x, ir_float(b, (float)M_LN2));
        break;
    case OP_pow:
        r->map[at] = ir_op1(b, OP_exp2, ir_fmul(b, ir_op1(b, OP_log2, x), rewrite_operand(r, at, 1)));
        break;
    default: rewrite_copy(r, at);
    }
}

void gpu_lower_textures(Module *module, const GpuTarget *target, const SamplerState *samplers)
{
    pass_lower_other_textures(module, samplers, is_native_read, &(Textures){target, samplers});
}

void gpu_lower_math(Module *module)
{
    if (!module->is_precise)
        rewrite_module(module, reduce_math, NULL);
    pass_lower_other_math(module, module->is_precise ? NULL : is_native_math, NULL);
}
