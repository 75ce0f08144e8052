#include "front/spirv/validate.h"

#include <spirv-tools/libspirv.h>
#include <spirv/unified1/spirv.h>
#include <string.h>

#include "front/spirv/disguise.h"
#include "os/file.h"

enum { HEADER_WORDS = 5 };

bool spirv_has_magic(const void *bytes, size_t size)
{
    uint32_t word = 0;
    if (size >= sizeof word)
        memcpy(&word, bytes, sizeof word);
    return word == SpvMagicNumber || __builtin_bswap32(word) == SpvMagicNumber;
}

/* The rules common to all clients are the ones that the importer leans on. OpenGL and Vulkan add only
 * their own limits and layouts, which mean nothing here. */
static bool check(const char *file_name, const uint32_t *words, size_t count, ShoalError *error)
{
    spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    spv_validator_options options = spvValidatorOptionsCreate();
    spvValidatorOptionsSetSkipBlockLayout(options, true);
    spv_diagnostic diagnostic = NULL;
    spv_const_binary_t binary = {words, count};
    bool valid = spvValidateWithOptions(context, options, &binary, &diagnostic) == SPV_SUCCESS;
    if (!valid) {
        const char *reason = diagnostic ? diagnostic->error : "SPIRV-Tools gives no reason";
        fail_file(error, file_name, "invalid SPIR-V: %.*s", (int)strcspn(reason, "\n"), reason);
    }
    spvDiagnosticDestroy(diagnostic);
    spvValidatorOptionsDestroy(options);
    spvContextDestroy(context);
    return valid;
}

/* glslang gives OpenGL's loose `uniform bool` a storage class in which SPIR-V allows no bool. A module that
 * has one is checked as if its loose uniforms were private; the importer itself refuses a store to one. */
static const uint32_t *with_private_uniforms(Arena *arena, const uint32_t *words, size_t count)
{
    uint32_t *copy = arena_copy(arena, words, count * sizeof *words);
    for (size_t at = HEADER_WORDS; at + 3 < count && words[at] >> SpvWordCountShift;
         at += words[at] >> SpvWordCountShift) {
        uint32_t op = words[at] & SpvOpCodeMask, *storage = &copy[at + (op == SpvOpVariable ? 3 : 2)];
        if ((op == SpvOpVariable || op == SpvOpTypePointer) && *storage == SpvStorageClassUniformConstant)
            *storage = SpvStorageClassPrivate;
    }
    return copy;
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
    *word_count = count;
    ShoalError first = {0};
    const uint32_t *known = spirv_disguise(arena, words, &count);
    if (check(file_name, known, count, &first))
        return words;
    bool has_loose_bool = strstr(first.message, "OpTypeBool is stored") != NULL;
    const uint32_t *checked = has_loose_bool ? with_private_uniforms(arena, known, count) : known;
    return check(file_name, checked, count, error) ? words : NULL;
}
