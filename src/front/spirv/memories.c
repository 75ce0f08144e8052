/* The memories that a kernel's variables stand for: buffers, constants, shared memory, and the resources of
 * ir/resource.h. */
#include "front/spirv/kernel_import.h"

enum { MAX_SHARED_BYTES = 1 << 20, MAX_SETTABLE_BYTES = 1 << 16 };
/* The code of a read is repeated for each texture that it could be from, so there cannot be very many. */
enum { MAX_SAMPLERS = 4096, UNSIZED_TEXTURES = 32 };

static void add_fields(Importer *im, Memory *memory, const SpirvType *type, Pointer pointer, const char *name)
{
    Arena *arena = &im->module->arena;
    bool holds_structs = innermost_type(type)->members;
    for (uint32_t i = 0; holds_structs && type->size && i < type->length; i++) {
        Pointer inner = pointer;
        uint32_t stride = layout_step(type, i, &inner);
        inner.offset += i * stride;
        if (type->members)
            add_fields(im, memory, type->members[i], inner,
                       arena_format(arena, "%s%s%s", name, *name ? "." : "", member_name(im, type, i)));
        else
            add_fields(im, memory, type->element, inner, arena_format(arena, "%s[%u]", name, i));
    }
    if (holds_structs)
        return;
    StoredScalars scalars = {0};
    Field field = {.name = name, .element = type->number};
    list_stored_scalars(im, type, pointer, &scalars);
    for (uint32_t i = 0; i < scalars.count; i += 1 + is_wide(type))
        list_push(arena, &field.offsets, scalars.items[i].offset);
    list_push(arena, &memory->fields, field);
}

static void set_initial(Importer *im, Memory *memory, const SpirvType *type, const uint32_t *constant)
{
    uint8_t *bytes = arena_array(&im->module->arena, uint8_t, memory->size);
    StoredScalars scalars = {0};
    list_stored_scalars(im, type, (Pointer){0}, &scalars);
    for (uint32_t i = 0; i < scalars.count; i++) {
        Numeric element = scalars.items[i].element;
        uint32_t bits = element == NUMERIC_F16    ? half_from_float(constant[i])
                        : element == NUMERIC_BF16 ? constant[i] >> 16
                                                  : constant[i];
        memcpy(bytes + scalars.items[i].offset, &bits,
               ir_elements[element].bytes < 4 ? ir_elements[element].bytes : 4);
    }
    memory->initial = bytes;
}

uint32_t add_memory(Importer *im, Memory memory, Resource resource)
{
    Module *module = im->module;
    memory.resource = arena_copy(&module->arena, &resource, sizeof resource);
    list_push(&module->arena, &module->compute.memories, memory);
    return module->compute.memories.count;
}

/* A variable as it is declared. */
typedef struct {
    Id *id;
    const SpirvType *type; /* of one element, if it is an array of buffers, images or samplers */
    MemoryKind kind;
    Resource resource;
} Declared;

static bool is_sampled(const Resource *resource)
{
    return resource->kind == RESOURCE_TEXTURE || resource->kind == RESOURCE_SAMPLER;
}

/* Variables that share a binding are one memory, and so are all shared blocks. */
static uint32_t find_memory(Importer *im, const Declared *declared)
{
    const Id *id = declared->id;
    const Resource *wanted = &declared->resource;
    bool is_shared_block = declared->kind == MEMORY_SHARED && declared->type->is_block;
    if (is_shared_block && im->shared_blocks)
        return im->shared_blocks;
    for (uint32_t i = 1; declared->kind <= MEMORY_UNIFORM && i <= im->module->compute.memories.count; i++) {
        const Memory *memory = memory_at(im, i);
        const Resource *resource = resource_of(memory);
        if (memory->kind == declared->kind && memory->set == id->set && memory->binding == id->binding &&
            resource->kind == wanted->kind && resource->is_pool == wanted->is_pool &&
            resource->axes == wanted->axes && !is_sampled(wanted))
            return i;
    }
    const char *block_name = declared->type->members ? declared->type->name : NULL;
    Memory memory = {id->name ? id->name : "", block_name ? block_name : "", declared->kind, id->set,
                     .binding = id->binding};
    uint32_t index = add_memory(im, memory, *wanted);
    im->shared_blocks = is_shared_block ? index : im->shared_blocks;
    return index;
}

/* Of several views of one binding, that with the smallest elements says which sizes make sense. */
static void note_open_array(Memory *memory, const SpirvType *block)
{
    const SpirvType *last = block->members && block->length ? block->members[block->length - 1] : block;
    if (last == block || last->op != SpvOpTypeRuntimeArray)
        return;
    uint32_t stride = layout_step(last, 0, &(Pointer){0});
    if (memory->array_stride && memory->array_stride <= stride)
        return;
    memory->array_offset = block->layouts[block->length - 1].offset;
    memory->array_stride = stride;
    memory->has_padded_triples =
        last->element->op == SpvOpTypeVector && last->element->length == 3 && stride > last->element->bytes;
}

static bool is_read_only(const Id *id, const SpirvType *block)
{
    bool all_members = block->members != NULL;
    for (uint32_t i = 0; block->members && i < block->length; i++)
        all_members &= block->layouts[i].is_read_only;
    return id->is_read_only || all_members;
}

/* Leaves the complaint until the variable is used. */
static void refuse(Importer *im, uint32_t number, const char *reason)
{
    Id *id = id_at(im, number);
    SpirvType *pointer = arena_copy(&im->arena, id->type, sizeof *pointer);
    SpirvType *pointee = arena_copy(&im->arena, pointer->element, sizeof *pointee);
    pointee->unsupported = reason;
    pointer->element = pointee;
    id->type = pointer;
    id->pointer.root = number;
}

static bool is_array(const SpirvType *type)
{
    return type->op == SpvOpTypeArray || type->op == SpvOpTypeRuntimeArray;
}

static const SpirvType *innermost_of(const SpirvType *type)
{
    while (is_array(type))
        type = type->element;
    return type;
}

/* Returns false for a variable that is not memory. */
static bool classify(const Importer *im, Declared *declared)
{
    const SpirvType *innermost = innermost_of(declared->type);
    ResourceKind *kind = &declared->resource.kind;
    declared->kind = MEMORY_STORAGE;
    switch (declared->id->type->storage) {
    case SpvStorageClassPrivate:
    case SpvStorageClassInput:
    case SpvStorageClassOutput: return false;
    case SpvStorageClassStorageBuffer: return true;
    case SpvStorageClassAtomicCounter: *kind = RESOURCE_COUNTERS; return true;
    case SpvStorageClassUniform:
        declared->kind = innermost->is_buffer_block ? MEMORY_STORAGE : MEMORY_UNIFORM;
        return true;
    case SpvStorageClassWorkgroup: declared->kind = MEMORY_SHARED; return true;
    case SpvStorageClassUniformConstant:
        *kind = innermost->is_storage               ? RESOURCE_IMAGE
                : innermost->op == SpvOpTypeImage   ? RESOURCE_TEXTURE
                : innermost->op == SpvOpTypeSampler ? RESOURCE_SAMPLER
                                                    : RESOURCE_BLOCK;
        declared->kind = *kind == RESOURCE_BLOCK ? MEMORY_CONSTANTS : MEMORY_STORAGE;
        return *kind == RESOURCE_IMAGE || !im->input->keeps_uniforms;
    default:
        declared->kind = MEMORY_CONSTANTS;
        *kind = RESOURCE_PUSH_CONSTANTS;
        return true;
    }
}

static void describe_resource(Declared *declared)
{
    Resource *resource = &declared->resource;
    if (is_array(declared->type) && declared->kind <= MEMORY_UNIFORM && resource->kind != RESOURCE_COUNTERS) {
        resource->is_pool = true;
        resource->is_sized = declared->type->op == SpvOpTypeArray;
        resource->length = resource->is_sized     ? declared->type->length
                           : is_sampled(resource) ? UNSIZED_TEXTURES
                                                  : POOL_MAX_PARTS;
        declared->type = declared->type->element;
    }
    if (!resource_has_texels(resource))
        return;
    resource->axes = image_axes(declared->type);
    resource->is_cube = declared->type->dim == SpvDimCube;
    if (resource->kind == RESOURCE_IMAGE)
        resource->format = image_format(declared->type->format);
}

static const char *find_refusal(const Importer *im, const Declared *declared)
{
    const SpirvType *type = declared->type;
    const Resource *resource = &declared->resource;
    if (resource->is_pool && (is_array(type) || !resource->length || resource->length == UINT32_MAX))
        return is_array(type) ? "an array of buffers or images can have only one dimension"
                              : declared->id->type->element->unsupported;
    if (resource->length > POOL_MAX_PARTS)
        return "this array of buffers or images is too long: the limit is 4096";
    if (type->members && type->has_sampler)
        return "a kernel's textures and images cannot be members of a struct";
    if (type->op == SpvOpTypeImage && type->unsupported)
        return type->unsupported;
    if (declared->kind <= MEMORY_UNIFORM && resource->kind == RESOURCE_BLOCK && !type->members)
        return "a buffer must be a block";
    if (resource->kind == RESOURCE_TEXTURE &&
        im->module->samplers.count + (uint64_t)resource_parts(resource) * im->pairings > MAX_SAMPLERS)
        return "there are too many pairs of a texture and a sampler: the limit is 4096";
    if (declared->kind >= MEMORY_CONSTANTS && type->bytes > MAX_SHARED_BYTES)
        return type->unsupported && !strstr(type->unsupported, "too large")
                   ? type->unsupported
                   : "this variable is too large: the limit is 1 MiB";
    if ((uint64_t)type->bytes + declared->id->counter_offset > MAX_MEMORY_BYTES)
        return "this block is too large: the limit is 2 GiB";
    return im->module->compute.memories.count >= MAX_MEMORIES - 1
               ? "there are too many buffers and shared variables"
               : NULL;
}

static void count_pairings(Importer *im)
{
    im->pairings = 1;
    for (uint32_t i = 0; i < im->globals.count; i++) {
        Id *id = id_at(im, im->globals.items[i]);
        Declared declared = {id, .type = id->type->element};
        if (!classify(im, &declared) || declared.resource.kind != RESOURCE_SAMPLER)
            continue;
        describe_resource(&declared);
        if (im->pairings <= MAX_SAMPLERS && declared.resource.length <= POOL_MAX_PARTS)
            im->pairings += resource_parts(&declared.resource);
    }
}

static void add_samplers(Importer *im, Declared *declared)
{
    Module *module = im->module;
    Resource *resource = &declared->resource;
    if (resource->kind == RESOURCE_SAMPLER) {
        resource->first_sampler = 1 + im->separate_samplers;
        im->separate_samplers += resource_parts(resource);
        return;
    }
    resource->first_sampler = module->samplers.count;
    resource->pairings = im->pairings;
    Sampler sampler = {declared->id->name ? declared->id->name : "texture",
                       .kind = texture_kind(declared->type)};
    for (uint32_t i = 0; i < resource_parts(resource) * im->pairings; i++)
        list_push(&module->arena, &module->samplers, sampler);
}

static void describe_contents(Memory *memory, const Declared *declared)
{
    static const Numeric texels[] = {[SCALAR_FLOAT] = NUMERIC_F32,
                                     [SCALAR_INT] = NUMERIC_I32,
                                     [SCALAR_UINT] = NUMERIC_U32,
                                     [SCALAR_BOOL] = NUMERIC_U32};
    const SpirvType *type = declared->type;
    bool has_texels = resource_has_texels(&declared->resource);
    uint32_t size =
        has_texels ? TEXTURE_HEADER_WORDS * sizeof(uint32_t) : type->bytes + declared->id->counter_offset;
    memory->size = size > memory->size ? size : memory->size;
    memory->elements |= has_texels ? 1U << texels[type->kind] : type->numbers;
    memory->is_writable |= declared->kind == MEMORY_SHARED ||
                           (declared->kind == MEMORY_STORAGE && !is_sampled(&declared->resource) &&
                            !is_read_only(declared->id, type));
    memory->is_zeroed |= declared->kind == MEMORY_SHARED && length_of(declared->id->words) > 4;
    note_open_array(memory, type);
}

bool declare_memory(Importer *im, uint32_t number)
{
    Id *id = id_at(im, number);
    Declared declared = {id, .type = id->type->element};
    if (!classify(im, &declared))
        return false;
    describe_resource(&declared);
    if (is_sampled(&declared.resource) && !im->pairings)
        count_pairings(im);
    const char *refusal = find_refusal(im, &declared);
    if (refusal) {
        refuse(im, number, refusal);
        return true;
    }
    const SpirvType *type = declared.type;
    MemoryKind kind = declared.kind;
    bool has_name = id->name && *id->name;
    if (!has_name && kind == MEMORY_SHARED) /* stripped; this is what a disassembler calls it */
        id->name = arena_format(&im->module->arena, "%%%u", number);
    if (is_sampled(&declared.resource))
        add_samplers(im, &declared);
    uint32_t index = find_memory(im, &declared);
    Memory *memory = memory_at(im, index);
    describe_contents(memory, &declared);
    if (declared.resource.kind == RESOURCE_COUNTERS && has_name && !id->counter_offset)
        memory->name = id->name; /* they go by the name of the first */
    id->pointer = (Pointer){.offset = id->counter_offset,
                            .root = number,
                            .memory = index,
                            .is_volatile = id->is_volatile,
                            .name = id->name};
    if (!has_name && kind <= MEMORY_UNIFORM)
        id->pointer.name = id->set ? arena_format(&im->module->arena, "binding %u.%u", id->set, id->binding)
                                   : arena_format(&im->module->arena, "binding %u", id->binding);

    if (memory->is_writable || kind == MEMORY_STORAGE || declared.resource.is_pool || type->unsupported ||
        type->bytes > MAX_SETTABLE_BYTES)
        return true;
    add_fields(im, memory, type, (Pointer){0}, id->name ? id->name : "");
    const Id *initial = length_of(id->words) > 4 ? id_at(im, id->words[4]) : NULL;
    if (initial && initial->constant && kind == MEMORY_CONSTANTS)
        set_initial(im, memory, type, initial->constant);
    return true;
}
