/* One pass over the module for everything that is not code: names, decorations, types, constants,
 * module-level variables, and where functions and blocks start. */
#include "front/spirv/kernel_import.h"

#include "base/prefix.h"

enum { MAX_MEMBERS = 16384 };

static const char *string_at(Importer *im, const uint32_t *words, uint32_t first)
{
    const char *text = (const char *)(words + first);
    return arena_string(&im->module->arena, text, strnlen(text, (length_of(words) - first) * sizeof *words));
}

static const char *name_at(Importer *im, const uint32_t *words, uint32_t first)
{
    const char *name = string_at(im, words, first);
    return starts_with(name, SPIRV_RENAMED_PREFIX) ? name + strlen(SPIRV_RENAMED_PREFIX) : name;
}

static void name_member(Importer *im, const uint32_t *words)
{
    NameList *names = &id_at(im, words[1])->member_names;
    if (words[2] >= MAX_MEMBERS)
        return;
    while (names->count <= words[2])
        list_push(&im->arena, names, NULL);
    names->items[words[2]] = name_at(im, words, 3);
}

static void decorate_member(Importer *im, const uint32_t *words)
{
    Id *id = id_at(im, words[1]);
    if (words[2] >= MAX_MEMBERS)
        return;
    while (id->member_layouts.count <= words[2])
        list_push(&im->arena, &id->member_layouts, (MemberLayout){0});
    MemberLayout *layout = &id->member_layouts.items[words[2]];
    switch (words[3]) {
    case SpvDecorationOffset:
        layout->has_offset = true;
        layout->offset = words[4];
        break;
    case SpvDecorationMatrixStride: layout->matrix_stride = words[4]; break;
    case SpvDecorationRowMajor: layout->is_row_major = true; break;
    case SpvDecorationNonWritable: layout->is_read_only = true; break;
    case SpvDecorationCoherent:
    case SpvDecorationVolatile: layout->is_volatile = true; break;
    default: break;
    }
}

static void decorate(Importer *im, const uint32_t *words)
{
    Id *id = id_at(im, words[1]);
    switch (words[2]) {
    case SpvDecorationBuiltIn:
        id->is_builtin = true;
        id->builtin = words[3];
        break;
    case SpvDecorationLocation: id->location = words[3]; break;
    case SpvDecorationDescriptorSet: id->set = words[3]; break;
    case SpvDecorationBinding: id->binding = words[3]; break;
    case SpvDecorationOffset: id->counter_offset = words[3]; break;
    case SpvDecorationArrayStride: id->array_stride = words[3]; break;
    case SpvDecorationSpecId: id->specialization = words[3] + 1; break;
    case SpvDecorationBlock: id->is_block = true; break;
    case SpvDecorationBufferBlock: id->is_buffer_block = true; break;
    case SpvDecorationNonWritable: id->is_read_only = true; break;
    case SpvDecorationCoherent:
    case SpvDecorationVolatile: id->is_volatile = true; break;
    case SpvDecorationNoContraction: id->is_exact = true; break;
    default: break;
    }
}

static void declare_global(Importer *im, const uint32_t *words)
{
    Id *id = id_at(im, words[2]);
    id->words = words;
    id->type = type_at(im, words[1]);
    list_push(&im->arena, &im->globals, words[2]);
}

static void read_declaration(Importer *im, const uint32_t *words, bool in_function)
{
    SpvOp op = opcode_of(words);
    switch (op) {
    case SpvOpName:
        id_at(im, words[1])->name = name_at(im, words, 2);
        id_at(im, words[1])->spirv_name = string_at(im, words, 2);
        return;
    case SpvOpString: id_at(im, words[1])->name = string_at(im, words, 2); return;
    case SpvOpMemoryModel: im->has_strict_coherence = words[2] == SpvMemoryModelVulkan; return;
    /* HLSL and WGSL promise coherence within a group, and their compilers do not mark it. */
    case SpvOpSource:
        im->has_strict_coherence |= words[1] == SpvSourceLanguageGLSL || words[1] == SpvSourceLanguageESSL;
        return;
    case SpvOpMemberName: name_member(im, words); return;
    case SpvOpDecorate: decorate(im, words); return;
    case SpvOpMemberDecorate: decorate_member(im, words); return;
    case SpvOpExtInstImport:
        id_at(im, words[1])->name = string_at(im, words, 2);
        id_at(im, words[1])->is_glsl_std = strcmp(id_at(im, words[1])->name, "GLSL.std.450") == 0;
        return;
    /* So that a kernel has the same memories at every subgroup size, whatever code that leaves out. */
    case SpvOpCapability:
        if (im->input->subgroup_size &&
            (words[1] == SpvCapabilityInt64Atomics || words[1] == SpvCapabilityAtomicFloat64AddEXT ||
             words[1] == SpvCapabilityAtomicFloat64MinMaxEXT))
            declare_locks(im);
        return;
    case SpvOpEntryPoint: consider_entry(im, words); return;
    case SpvOpTypeForwardPointer: declare_reference(im, words[1], NULL); return;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        if (words[1] == im->entry &&
            (words[2] == SpvExecutionModeLocalSize || words[2] == SpvExecutionModeLocalSizeId))
            im->size_mode = words;
        im->origin_is_top |= words[1] == im->entry && words[2] == SpvExecutionModeOriginUpperLeft;
        im->center_is_integer |= words[1] == im->entry && words[2] == SpvExecutionModePixelCenterInteger;
        return;
    case SpvOpLabel: id_at(im, words[1])->words = words; return;
    case SpvOpFunction: id_at(im, words[2])->words = words; return;
    case SpvOpVariable:
        if (!in_function)
            declare_global(im, words);
        return;
    default: break;
    }
    if ((op >= SpvOpTypeVoid && op <= SpvOpTypeFunction) || op == SpvOpTypeCooperativeMatrixNV ||
        (uint32_t)op == KHR_MATRIX_TYPE)
        declare_type(im, words);
    else if ((op >= SpvOpConstantTrue && op <= SpvOpSpecConstantOp) || op == SpvOpUndef)
        declare_constant(im, words);
}

bool read_declarations(Importer *im)
{
    const uint32_t *words = im->input->words, *end = words + im->input->word_count;
    if (im->input->word_count < HEADER_WORDS || words[0] != SpvMagicNumber)
        return import_fail(im, "not a SPIR-V module");
    if (words[HEADER_ID_BOUND] > MAX_IDS)
        return import_fail_as(LIMIT, im, "the shader is too large: the limit is %d SPIR-V ids", MAX_IDS);
    im->globals.count = im->entry_points.count = 0;
    im->module->compute.constant_names.count = im->module->compute.warnings.count = 0;
    im->id_bound = words[HEADER_ID_BOUND];
    im->ids = arena_array(&im->arena, Id, im->id_bound + 1);

    bool in_function = false;
    const uint32_t *line = NULL;
    for (words += HEADER_WORDS; words < end && !has_failed(im); words += length_of(words)) {
        if (!length_of(words) || length_of(words) > (size_t)(end - words))
            return import_fail(im, "the SPIR-V module is cut short");
        in_function |= opcode_of(words) == SpvOpFunction;
        read_declaration(im, words, in_function);
        if (opcode_of(words) == SpvOpFunction)
            id_at(im, words[2])->line = line;
        line = opcode_of(words) == SpvOpLine ? words : NULL;
    }
    return !has_failed(im) && settle_entry(im) && (!im->input->subgroup_size || find_group_size(im));
}
