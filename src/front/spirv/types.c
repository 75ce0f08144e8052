/* Types and constants, flattened to scalars. Specialisation constants are fixed here. */
#include "front/spirv/kernel_import.h"

static const char too_large[] = "this array or struct is too large: the limit is 262144 scalars";
static const char empty[] =
    "the length of this array is 0, and must be at least 1; a specialisation constant may need to be set";
static const char too_deep[] = "this type is nested too deeply: the limit is 64 levels";

static Numeric number_of(ScalarKind kind, uint32_t width)
{
    for (Numeric number = 0; number < NUMERIC_COUNT && kind != SCALAR_BOOL; number++) {
        const NumericInfo *info = &ir_elements[number];
        if (8U * info->bytes == width && info->is_float == (kind == SCALAR_FLOAT) &&
            info->is_signed == (kind != SCALAR_UINT))
            return number;
    }
    return NUMERIC_BOOL;
}

static void declare_scalar(const Importer *im, SpirvType *type, ScalarKind kind, uint32_t width)
{
    static const uint8_t types[] = {
        [SCALAR_FLOAT] = TYPE_F, [SCALAR_INT] = TYPE_I, [SCALAR_UINT] = TYPE_I, [SCALAR_BOOL] = TYPE_B};
    type->size = 1;
    type->kind = kind;
    type->scalar_types = &types[kind];
    type->number = number_of(kind, width);
    type->numbers = 1U << type->number;
    type->bytes = ir_elements[type->number].bytes;
    if (im->input->subgroup_size && 8 * type->bytes == width) {
        static const uint8_t halves[] = {TYPE_I, TYPE_I};
        type->size += width == 64;
        type->scalar_types = width == 64 ? halves : type->scalar_types;
    } else if (width == 64) {
        type->unsupported =
            kind == SCALAR_FLOAT ? "double precision is not supported" : "64-bit integers are not supported";
    } else if (width != 32) {
        type->unsupported = "8-bit and 16-bit types are not supported";
    }
}

static void declare_float(const Importer *im, SpirvType *type, const uint32_t *words)
{
    declare_scalar(im, type, SCALAR_FLOAT, words[2]);
    if (length_of(words) <= 3)
        return;
    if (words[2] != 16 || words[3] != KHR_ENCODING_BFLOAT)
        type->unsupported = "8-bit floats are not supported";
    type->number = NUMERIC_BF16;
    type->numbers = 1U << NUMERIC_BF16;
}

const SpirvType *part_type(const SpirvType *type, uint32_t index)
{
    return type->members ? type->members[index] : type->element;
}

const SpirvType *innermost_type(const SpirvType *type)
{
    while (type->op == SpvOpTypeArray)
        type = type->element;
    return type;
}

static void declare_composite(Importer *im, SpirvType *type)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < (type->members ? type->length : 1); i++) {
        const SpirvType *part = part_type(type, i);
        size += (uint64_t)part->size * (type->members ? 1 : type->length);
        type->has_sampler |= part->has_sampler;
        type->depth = part->depth >= type->depth ? part->depth + 1 : type->depth;
        type->kind = part->kind;
        type->number = type->members ? NUMERIC_U32 : part->number;
        if (part->unsupported)
            type->unsupported = part->unsupported;
    }
    if (type->depth <= MAX_TYPE_DEPTH)
        lay_out_type(type);
    if (size > MAX_TYPE_SCALARS || type->length > MAX_TYPE_SCALARS || type->depth > MAX_TYPE_DEPTH)
        type->unsupported = type->depth > MAX_TYPE_DEPTH ? too_deep : too_large;
    if (type->unsupported)
        return;

    uint8_t *types = arena_array(&im->arena, uint8_t, size);
    for (uint32_t i = 0; i < type->length; i++) {
        const SpirvType *part = part_type(type, i);
        memcpy(types + type->size, part->scalar_types, part->size);
        type->size += part->size;
    }
    type->scalar_types = types;
}

static void declare_struct(Importer *im, SpirvType *type, const uint32_t *words)
{
    const Id *id = id_at(im, words[1]);
    const NameList *names = &id->member_names;
    type->layouts = arena_array(&im->arena, MemberLayout, length_of(words));
    type->length = length_of(words) - 2;
    type->members = (const SpirvType **)arena_array(&im->arena, void *, type->length);
    type->member_names = (const char **)arena_array(&im->arena, void *, type->length);
    for (uint32_t i = 0; i < type->length; i++) {
        type->members[i] = type_at(im, words[2 + i]);
        type->member_names[i] = i < names->count ? names->items[i] : NULL;
        if (i < id->member_layouts.count)
            type->layouts[i] = id->member_layouts.items[i];
    }
    declare_composite(im, type);
}

static void declare_image(Importer *im, SpirvType *type, const uint32_t *words)
{
    declare_scalar(im, type, SCALAR_INT, 32);
    type->kind = type_at(im, words[2])->kind;
    type->dim = (SpvDim)words[3];
    type->is_arrayed = words[5];
    type->has_sampler = true;
    type->is_storage = words[7] == 2;
    type->format = words[8];
    bool is_kernel = im->input->subgroup_size;
    bool is_flat = type->dim <= SpvDimRect || (is_kernel && type->dim == SpvDimBuffer);
    bool has_odd_layers = type->is_arrayed && type->dim != SpvDim2D &&
                          (!type->is_storage || (type->dim != SpvDim1D && type->dim != SpvDimCube));
    if (type->dim == SpvDimSubpassData)
        type->unsupported = "input attachments are not supported";
    else if (type->is_storage && !is_kernel)
        type->unsupported = "storage images are not supported in fragment shaders";
    else if (is_kernel && type_at(im, words[2])->bytes != 4)
        type->unsupported = "images of 16-bit or 64-bit numbers are not supported";
    else if (words[6])
        type->unsupported = "this kind of sampler or image is not supported: it is multisampled";
    else if (!is_flat || has_odd_layers)
        type->unsupported = type->is_storage ? "this kind of image is not supported"
                                             : "this kind of sampler is not supported";
}

void declare_type(Importer *im, const uint32_t *words)
{
    if (opcode_of(words) == SpvOpTypePointer && words[2] == SpvStorageClassPhysicalStorageBuffer) {
        declare_reference(im, words[1], words);
        return;
    }
    SpirvType *type = arena_new(&im->arena, SpirvType);
    *type = *type_at(im, 0);
    type->op = opcode_of(words);
    type->unsupported = NULL;
    const Id *id = id_at(im, words[1]);
    type->name = id->name;
    type->array_stride = id->array_stride;
    type->is_block = id->is_block;
    type->is_buffer_block = id->is_buffer_block;
    switch ((uint32_t)type->op) {
    case SpvOpTypeVoid:
    case SpvOpTypeFunction: break;
    case SpvOpTypeBool: declare_scalar(im, type, SCALAR_BOOL, 32); break;
    case SpvOpTypeInt: declare_scalar(im, type, words[3] ? SCALAR_INT : SCALAR_UINT, words[2]); break;
    case SpvOpTypeFloat: declare_float(im, type, words); break;
    case SpvOpTypeSampler: declare_scalar(im, type, SCALAR_INT, 32); break;
    case SpvOpTypeImage: declare_image(im, type, words); break;
    case SpvOpTypeSampledImage: *type = *type_at(im, words[2]); break;
    case SpvOpTypeStruct: declare_struct(im, type, words); break;
    case SpvOpTypePointer:
        type->element = type_at(im, words[3]);
        type->storage = (SpvStorageClass)words[2];
        break;
    case SpvOpTypeRuntimeArray:
        type->element = type_at(im, words[2]);
        type->numbers = type->element->numbers;
        type->has_sampler = type->element->has_sampler;
        type->unsupported = "arrays of unknown length are not supported";
        break;
    case KHR_MATRIX_TYPE:
    case SpvOpTypeCooperativeMatrixNV:
        declare_matrix(im, type, words);
        declare_composite(im, type);
        break;
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
    case SpvOpTypeArray: {
        const uint32_t *length = type->op == SpvOpTypeArray ? id_at(im, words[3])->constant : &words[3];
        type->element = type_at(im, words[2]);
        type->length = !length ? UINT32_MAX : *length ? *length : 1;
        declare_composite(im, type);
        type->is_empty = length && !*length;
        type->unsupported = type->is_empty ? empty : type->unsupported;
        break;
    }
    default: type->unsupported = "this type is not supported"; break;
    }
    id_at(im, words[1])->type = type;
}

const SpirvType *type_part(Importer *im, const SpirvType *type, uint32_t index, uint32_t *offset)
{
    if (type->unsupported || !type->length) {
        check_supported(im, type->unsupported ? type->unsupported : "this value has no parts");
        return type_at(im, 0);
    }
    index = (int32_t)index < 0 ? 0 : index < type->length ? index : type->length - 1;
    if (!type->members)
        *offset += index * type->element->size;
    for (uint32_t i = 0; type->members && i < index; i++)
        *offset += type->members[i]->size;
    return part_type(type, index);
}

const char *member_name(Importer *im, const SpirvType *type, uint32_t index)
{
    const char *name = type->member_names[index];
    return name && *name ? name : arena_format(&im->module->arena, "m%u", index);
}

/* An operation on constants is imported like any other, and the builder folds it. */
static void fold_specialization(Importer *im, const uint32_t *words, uint32_t *bits)
{
    uint32_t length = length_of(words) - 1;
    uint32_t *operation = arena_copy(&im->arena, words + 1, length * sizeof *words);
    operation[0] = length << SpvWordCountShift | words[3];
    operation[1] = words[1];
    operation[2] = words[2];

    Builder b;
    builder_start(&b, im->module, "", NULL, 0);
    im->b = &b;
    im->is_folding = true;
    if (!import_arithmetic(im, operation))
        import_unsupported(im, operation);
    else if (im->input->is_checked)
        check_specialization(im, operation);
    im->is_folding = false;
    const Id *result = id_at(im, words[2]);
    for (uint32_t i = 0; i < result->scalar_count && !has_failed(im); i++)
        ir_is_const(b.function, result->scalars[i], &bits[i]);
    builder_abandon(&b);
    im->b = NULL;
}

/* A literal is given as it is stored. */
static void read_literal(Importer *im, const uint32_t *words, uint32_t *bits)
{
    const SpirvType *type = type_at(im, words[1]);
    bits[0] = length_of(words) > 3
                  ? words[3]
                  : opcode_of(words) == SpvOpConstantTrue || opcode_of(words) == SpvOpSpecConstantTrue;
    bits[1] = length_of(words) > 4 ? words[4] : 0;
    specialize_constant(im, words, bits);
    if (type->bytes < 4)
        bits[0] &= (1U << 8 * type->bytes) - 1;
    if (type->number == NUMERIC_F16 || type->number == NUMERIC_BF16)
        bits[0] = type->number == NUMERIC_F16 ? half_to_float(bits[0]) : bits[0] << 16;
}

void declare_constant(Importer *im, const uint32_t *words)
{
    const SpirvType *type = type_at(im, words[1]);
    uint32_t *bits = arena_array(&im->arena, uint32_t, type->size + 1), filled = 0;
    switch (type->unsupported ? SpvOpUndef : opcode_of(words)) {
    case SpvOpConstantTrue:
    case SpvOpSpecConstantTrue:
    case SpvOpSpecConstantFalse:
    case SpvOpConstant:
    case SpvOpSpecConstant: read_literal(im, words, bits); break;
    case SpvOpSpecConstantOp: fold_specialization(im, words, bits); break;
    case SpvOpConstantComposite:
    case SpvOpSpecConstantComposite:
        for (uint32_t i = 3; i < length_of(words); i++) {
            const Id *part = id_at(im, words[i]);
            if (!part->constant || filled + part->type->size > type->size)
                break;
            memcpy(bits + filled, part->constant, part->type->size * sizeof *bits);
            filled += part->type->size;
        }
        for (uint32_t i = 1; is_cooperative(type) && i < type->size; i++)
            bits[i] = bits[0];
        break;
    default: break; /* false, null and undefined are all zero */
    }
    id_at(im, words[2])->type = type;
    id_at(im, words[2])->constant = bits;
    id_at(im, words[2])->pointer.memory = type->is_reference ? im->referenced : 0;
    id_at(im, words[2])->is_undefined = opcode_of(words) == SpvOpUndef;
}
