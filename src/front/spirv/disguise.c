#include "front/spirv/disguise.h"

#include "front/spirv/importer.h"
#include "front/spirv/newer.h"

enum { HEADER_WORDS = 5 };

typedef struct {
    Arena *arena;
    LIST(uint32_t) words;
    LIST(uint32_t) matrix_types;
    bool has_extensions;
} Output;

static void put(Output *out, uint32_t opcode, const uint32_t *operands, uint32_t count)
{
    list_push(out->arena, &out->words, (count + 1) << SpvWordCountShift | opcode);
    for (uint32_t i = 0; i < count; i++)
        list_push(out->arena, &out->words, operands[i]);
}

static void put_extension(Output *out, const char *name)
{
    uint32_t packed[16] = {0};
    memcpy(packed, name, strlen(name));
    put(out, SpvOpExtension, packed, (uint32_t)strlen(name) / 4 + 1);
}

static uint32_t older_capability(uint32_t capability)
{
    if (capability >= KHR_CAPABILITY_BFLOAT_TYPE && capability <= KHR_CAPABILITY_BFLOAT_MATRIX)
        return SpvCapabilityFloat16;
    return capability == KHR_CAPABILITY_MATRIX ? SpvCapabilityCooperativeMatrixNV : capability;
}

/* glslang changes the sign of a cooperative matrix with a bit cast, which older validators do not allow. */
static bool casts_matrix(const Output *out, const uint32_t *words)
{
    for (uint32_t i = 0;
         opcode_of(words) == SpvOpBitcast && length_of(words) == 4 && i < out->matrix_types.count; i++)
        if (out->matrix_types.items[i] == words[1])
            return true;
    return false;
}

static void put_disguised(Output *out, const uint32_t *words)
{
    uint32_t opcode = opcode_of(words), count = length_of(words) - 1;
    if (opcode != SpvOpCapability && !out->has_extensions) {
        out->has_extensions = true;
        put_extension(out, "SPV_NV_cooperative_matrix");
        put_extension(out, "SPV_VALIDATOR_ignore_type_decl_unique");
    }
    if ((opcode == KHR_MATRIX_TYPE || opcode == SpvOpTypeCooperativeMatrixNV) && count)
        list_push(out->arena, &out->matrix_types, words[1]);
    if (opcode == SpvOpCapability && count == 1)
        put(out, opcode, (uint32_t[]){older_capability(words[1])}, 1);
    else if (opcode == SpvOpTypeFloat && count == 3)
        put(out, opcode, words + 1, 2);
    else if (opcode == KHR_MATRIX_TYPE && count == 6)
        put(out, SpvOpTypeCooperativeMatrixNV, words + 1, 5);
    else if ((opcode == KHR_MATRIX_LOAD && count >= 4) || (opcode == KHR_MATRIX_MUL_ADD && count >= 5) ||
             casts_matrix(out, words))
        put(out, SpvOpUndef, words + 1, 2);
    else if (opcode == KHR_MATRIX_LENGTH)
        put(out, SpvOpCooperativeMatrixLengthNV, words + 1, count);
    else if (opcode == SpvOpSpecConstantOp && count == 4 && words[3] == KHR_MATRIX_LENGTH)
        put(out, opcode, (uint32_t[]){words[1], words[2], SpvOpCooperativeMatrixLengthNV, words[4]}, 4);
    else if (opcode != KHR_MATRIX_STORE || count < 3)
        put(out, opcode, words + 1, count);
}

const uint32_t *spirv_disguise(Arena *arena, const uint32_t *words, size_t *count)
{
    Output out = {.arena = arena};
    bool is_newer = false;
    for (size_t at = 0; at < HEADER_WORDS; at++)
        list_push(arena, &out.words, words[at]);
    for (size_t at = HEADER_WORDS; at < *count; at += length_of(words + at)) {
        const uint32_t *inst = words + at;
        if (!length_of(inst) || length_of(inst) > *count - at ||
            (opcode_of(inst) != SpvOpCapability && !is_newer))
            return words;
        is_newer |= opcode_of(inst) == SpvOpCapability && length_of(inst) == 2 &&
                    (older_capability(inst[1]) != inst[1] || inst[1] == SpvCapabilityCooperativeMatrixNV);
        put_disguised(&out, inst);
    }
    *count = out.words.count;
    return out.words.items;
}
