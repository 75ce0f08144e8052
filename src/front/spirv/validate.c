/* What SPIRV-Tools would refuse, though shoal runs it, is first reworded in a copy that only it sees. */
#include "front/spirv/validate.h"

#include <spirv-tools/libspirv.h>
#include <string.h>

#include "front/spirv/capabilities.h"
#include "front/spirv/metadata.h"
#include "front/spirv/words.h"
#include "os/file.h"
#include "os/isolate.h"

typedef struct {
    SpirvCopy copy;
    LIST(uint32_t) matrix_types;
    bool has_extensions;
} Output;

static void put_extension(Output *out, const char *name)
{
    uint32_t packed[16] = {0};
    memcpy(packed, name, strlen(name));
    put_inst(&out->copy, SpvOpExtension, packed, (uint32_t)strlen(name) / 4 + 1);
}

static uint32_t older_capability(uint32_t capability)
{
    if ((capability >= KHR_CAPABILITY_BFLOAT_TYPE && capability <= KHR_CAPABILITY_BFLOAT_MATRIX) ||
        (capability >= VALVE_FIRST_CAPABILITY && capability <= VALVE_LAST_CAPABILITY))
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
        list_push(out->copy.arena, &out->matrix_types, words[1]);
    if (opcode == SpvOpCapability && count == 1)
        put_inst(&out->copy, opcode, (uint32_t[]){older_capability(words[1])}, 1);
    else if (opcode == SpvOpTypeFloat && count == 3)
        put_inst(&out->copy, opcode, words + 1, 2);
    else if (opcode == KHR_MATRIX_TYPE && count == 6)
        put_inst(&out->copy, SpvOpTypeCooperativeMatrixNV, words + 1, 5);
    else if ((opcode == KHR_MATRIX_LOAD && count >= 4) || (opcode == KHR_MATRIX_MUL_ADD && count >= 5) ||
             casts_matrix(out, words))
        put_inst(&out->copy, SpvOpUndef, words + 1, 2);
    else if (is_float_dot(words))
        put_inst(&out->copy, SpvOpCopyObject, (uint32_t[]){words[1], words[2], words[5]}, 3);
    else if (opcode == KHR_MATRIX_LENGTH)
        put_inst(&out->copy, SpvOpCooperativeMatrixLengthNV, words + 1, count);
    else if (opcode == SpvOpSpecConstantOp && count == 4 && words[3] == KHR_MATRIX_LENGTH)
        put_inst(&out->copy, opcode,
                 (uint32_t[]){words[1], words[2], SpvOpCooperativeMatrixLengthNV, words[4]}, 4);
    else if (opcode != KHR_MATRIX_STORE || count < 3)
        put_inst(&out->copy, opcode, words + 1, count);
}

/* A SPIRV-Tools that predates KHR cooperative matrices and bfloat16 can still check everything else. This
 * returns a copy with those types as NV matrices and halves, and without their loads, stores and products or
 * any matrix's bit casts or mixed dot products, which the importer checks itself. Other modules are returned
 * as they are. */
static const uint32_t *disguise(Arena *arena, const uint32_t *words, size_t *count)
{
    Output out = {.copy = start_copy(arena, words)};
    bool is_newer = false;
    for (size_t at = HEADER_WORDS; at < *count; at += length_of(words + at)) {
        const uint32_t *inst = words + at;
        if (opcode_of(inst) != SpvOpCapability && !is_newer)
            return words;
        is_newer |= opcode_of(inst) == SpvOpCapability && length_of(inst) == 2 &&
                    (older_capability(inst[1]) != inst[1] || inst[1] == SpvCapabilityCooperativeMatrixNV);
        put_disguised(&out, inst);
    }
    *count = out.copy.words.count;
    return out.copy.words.items;
}

bool spirv_has_magic(const void *bytes, size_t size)
{
    uint32_t word = 0;
    if (size >= sizeof word)
        memcpy(&word, bytes, sizeof word);
    return word == SpvMagicNumber || __builtin_bswap32(word) == SpvMagicNumber;
}

typedef struct {
    const char *file_name;
    const uint32_t *words;
    size_t count;
} Binary;

/* The rules common to all clients are the ones that the importer leans on. OpenGL and Vulkan add only
 * their own limits and layouts, which mean nothing here. */
static bool run_validator(const void *given, Text *output, ShoalError *error)
{
    (void)output;
    const Binary *module = given;
    spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    spv_validator_options options = spvValidatorOptionsCreate();
    spvValidatorOptionsSetSkipBlockLayout(options, true);
    spv_diagnostic diagnostic = NULL;
    spv_const_binary_t binary = {module->words, module->count};
    bool valid = spvValidateWithOptions(context, options, &binary, &diagnostic) == SPV_SUCCESS;
    if (!valid) {
        const char *reason = diagnostic ? diagnostic->error : "SPIRV-Tools gives no reason";
        fail_file(error, module->file_name, "invalid SPIR-V: %.*s", (int)strcspn(reason, "\n"), reason);
    }
    spvDiagnosticDestroy(diagnostic);
    spvValidatorOptionsDestroy(options);
    spvContextDestroy(context);
    return valid;
}

static bool check(const char *file_name, const uint32_t *words, size_t count, ShoalError *error)
{
    enum { BRIEF_WORDS = 8 << 10 };
    Isolated validator = {"SPIRV-Tools", run_validator, &(Binary){file_name, words, count},
                          .is_brief = count <= BRIEF_WORDS};
    return isolate_run(&validator, NULL, error);
}

/* glslang gives OpenGL's loose `uniform bool` a storage class in which SPIR-V allows no bool. A module that
 * has one is checked as if its loose uniforms were private; the importer itself refuses a store to one. */
static const uint32_t *with_private_uniforms(Arena *arena, const uint32_t *words, size_t count)
{
    uint32_t *copy = arena_copy(arena, words, count * sizeof *words);
    for (size_t at = HEADER_WORDS; at + 3 < count; at += length_of(words + at)) {
        uint32_t op = opcode_of(words + at), *storage = &copy[at + (op == SpvOpVariable ? 3 : 2)];
        if ((op == SpvOpVariable || op == SpvOpTypePointer) && *storage == SpvStorageClassUniformConstant)
            *storage = SpvStorageClassPrivate;
    }
    return copy;
}

static bool check_disguised(Arena *arena, const char *file_name, const uint32_t *words, size_t count,
                            ShoalError *error)
{
    ShoalError first = {0};
    words = disguise(arena, words, &count);
    if (check(file_name, words, count, &first))
        return true;
    if (strstr(first.message, "OpTypeBool is stored"))
        return check(file_name, with_private_uniforms(arena, words, count), count, error);
    *error = first;
    return false;
}

/* The validator may not know a capability that the module declares and never uses. If the module is not valid
 * without it either, the capability is the likeliest cause. */
static bool check_module(Arena *arena, const char *file_name, const uint32_t *words, size_t count,
                         ShoalError *error)
{
    ShoalError first = {0};
    if (check_disguised(arena, file_name, words, count, &first))
        return true;
    const char *lacking = spirv_lacking_capabilities(arena, words, count);
    if (!lacking || !strstr(first.message, "Invalid capability operand")) {
        *error = first;
        return false;
    }
    words = spirv_without_lacking_capabilities(arena, words, &count);
    return check_disguised(arena, file_name, words, count, &(ShoalError){0}) ||
           fail_file(of_kind(UNSUPPORTED, error), file_name,
                     "the module needs %s, which shoal does not support", lacking);
}

/* Metadata cannot be taken out of a module that fails here, and the validator would blame that instead. */
static bool check_lengths(const char *file_name, const uint32_t *words, size_t count, ShoalError *error)
{
    for (size_t at = HEADER_WORDS; at < count; at += length_of(words + at))
        if (!length_of(words + at) || length_of(words + at) > count - at)
            return fail_file(error, file_name, "invalid SPIR-V: the instruction at byte %zu %s",
                             at * sizeof *words,
                             length_of(words + at) ? "runs past the end of the file" : "has a length of 0");
    return true;
}

const uint32_t *spirv_validate(Arena *arena, const char *file_name, const void *bytes, size_t size,
                               size_t *word_count, ShoalError *error)
{
    if (!spirv_has_magic(bytes, size)) {
        fail_file(error, file_name, "not SPIR-V: the file does not start with its magic number");
        return NULL;
    }
    size_t count = size / sizeof(uint32_t);
    if (size % sizeof(uint32_t) || count < HEADER_WORDS) {
        fail_file(error, file_name, "invalid SPIR-V: the file is cut short, at %zu bytes", size);
        return NULL;
    }
    uint32_t *words = arena_copy(arena, bytes, size);
    if (words[0] != SpvMagicNumber)
        for (size_t i = 0; i < count; i++)
            words[i] = __builtin_bswap32(words[i]);
    if (!check_lengths(file_name, words, count, error))
        return NULL;
    const uint32_t *plain = spirv_without_metadata(arena, words, &count);
    *word_count = count;
    return check_module(arena, file_name, plain, count, error) ? plain : NULL;
}
