/* Pointers into buffers, push constants and shared memory. Such a pointer's two scalars are the run-time part
 * of its address, and whether every subscript on the way was in range. */
#include "front/spirv/kernel_import.h"

static Address moving_address(Importer *im, uint32_t pointer)
{
    if (!id_at(im, pointer)->scalar_count) {
        Value zero = ir_int(im->b, 0);
        return (Address){zero, ir_bool(im->b, true)};
    }
    Scalars scalars = value_of(im, pointer);
    return (Address){scalars.at[0], scalars.at[1]};
}

Address address_in_memory(Importer *im, uint32_t pointer)
{
    const Pointer *place = &id_at(im, pointer)->pointer;
    if (!place->memory) {
        if (check_supported(im, type_at(im, place->root)->element->unsupported))
            import_fail(im, "this operation needs a buffer or shared memory");
        return (Address){0};
    }
    im->module->compute.memories.items[place->memory - 1].is_used = true;
    Address moving = moving_address(im, pointer);
    return (Address){ir_iadd(im->b, moving.address, ir_int(im->b, place->offset)), moving.is_inside};
}

Address address_to_write(Importer *im, uint32_t pointer)
{
    uint32_t memory = id_at(im, pointer)->pointer.memory;
    if (memory && !im->module->compute.memories.items[memory - 1].is_writable)
        import_fail(im, "this block is read-only");
    return address_in_memory(im, pointer);
}

Value emit_extent(Importer *im, uint32_t index)
{
    Memory *memory = &im->module->compute.memories.items[index];
    memory->is_used = true;
    return memory->kind > MEMORY_UNIFORM ? ir_int(im->b, memory->size)
                                         : ir_emit(im->b, OP_extent, TYPE_I, index, NULL, 0);
}

Value index_at(Importer *im, uint32_t id)
{
    Builder *b = im->b;
    const SpirvType *type = type_at(im, id);
    Scalars index = value_of(im, id);
    if (!is_wide(type))
        return ir_elements[type->number].is_signed ? ir_element_extend(b, type->number, index.at[0])
                                                   : index.at[0];
    Value fits = ir_ieq(b, index.at[1], ir_int(b, 0));
    return ir_select(b, fits, index.at[0], ir_int(b, UINT32_MAX));
}

void emit_bounds(Builder *b, Value index, Value length, const char *name)
{
    Module *module = b->module;
    if (!module->compute.is_checked)
        return;
    list_push(&module->arena, &module->names, name && *name ? name : "the array");
    ir_emit(b, OP_bounds, TYPE_V, module->names.count - 1, (Value[]){index, length}, 2);
}

/* Of the array of unknown length that the pointer has reached. No buffer ends before that array starts. */
static Value open_length(Importer *im, const Pointer *pointer, uint32_t stride)
{
    Builder *b = im->b;
    Value extent = emit_extent(im, pointer->memory - 1),
          bytes = ir_isub(b, extent, ir_int(b, pointer->offset));
    return stride ? ir_op2(b, OP_udiv, bytes, ir_int(b, stride)) : ir_int(b, 0);
}

static void import_chain(Importer *im, const uint32_t *words)
{
    Builder *b = im->b;
    Pointer pointer = id_at(im, words[3])->pointer;
    const SpirvType *whole = type_at(im, pointer.root)->element, *type = type_at(im, words[3])->element;
    Address at = moving_address(im, words[3]);
    for (uint32_t i = 4; i < length_of(words) && !b->unreachable; i++) {
        if (type->members) {
            uint32_t member = constant_at(im, words[i], "a member's number");
            layout_step(type, member, &pointer);
            if (type->member_names[member] || !pointer.name)
                pointer.name = member_name(im, type, member);
            type = type->members[member];
            continue;
        }
        if (type->op == SpvOpTypeRuntimeArray &&
            (!whole->members || type != whole->members[whole->length - 1]))
            import_fail(im, "an array of unknown length must come last in its block");
        uint32_t stride = layout_step(type, 0, &pointer), known;
        Value index = index_at(im, words[i]);
        Value length =
            type->op == SpvOpTypeRuntimeArray ? open_length(im, &pointer, stride) : ir_int(b, type->length);
        if (ir_is_const(b->function, index, &known) && known < type->length) {
            pointer.offset += known * stride;
        } else {
            emit_bounds(b, index, length, pointer.name);
            at.is_inside = ir_and(b, at.is_inside, ir_ult(b, index, length));
            at.address = ir_iadd(b, at.address, ir_imul(b, index, ir_int(b, stride)));
        }
        type = type->element;
    }
    Scalars scalars = new_scalars(im, 2);
    scalars.at[0] = at.address;
    scalars.at[1] = at.is_inside;
    id_at(im, words[2])->pointer = pointer;
    define_result(im, words, scalars);
}

static StoredScalars stored_at(Importer *im, Location location)
{
    StoredScalars scalars = {0};
    location.pointer.offset = 0;
    if (check_supported(im, location.type->unsupported))
        list_stored_scalars(im, location.type, location.pointer, &scalars);
    return scalars;
}

Scalars load_from_memory(Importer *im, Location from)
{
    Builder *b = im->b;
    Value start = ir_iadd(b, from.moving, ir_int(b, from.pointer.offset));
    StoredScalars stored = stored_at(im, from);
    Scalars value = new_scalars(im, stored.count);
    for (uint32_t i = 0; i < stored.count; i++)
        value.at[i] = ir_read_element(b, from.pointer.memory - 1, stored.items[i].element,
                                      ir_iadd(b, start, ir_int(b, stored.items[i].offset)), from.is_inside,
                                      from.pointer.is_volatile);
    return value;
}

void store_in_memory(Importer *im, Location to, Scalars value)
{
    Builder *b = im->b;
    Value start = ir_iadd(b, to.moving, ir_int(b, to.pointer.offset));
    StoredScalars stored = stored_at(im, to);
    for (uint32_t i = 0; i < stored.count && !b->unreachable; i++)
        ir_write_element(b, to.pointer.memory - 1, stored.items[i].element,
                         ir_iadd(b, start, ir_int(b, stored.items[i].offset)), to.is_inside, value.at[i]);
}

static void import_length(Importer *im, const uint32_t *words)
{
    Pointer pointer = id_at(im, words[3])->pointer;
    const SpirvType *block = type_at(im, words[3])->element;
    Scalars length = new_scalars(im, 1);
    address_in_memory(im, words[3]);
    if (!im->b->unreachable) {
        layout_step(block, words[4], &pointer);
        length.at[0] = open_length(im, &pointer, layout_step(block->members[words[4]], 0, &pointer));
    }
    define_result(im, words, length);
}

/* Under Vulkan's memory model, `coherent` and `volatile` are said at each load. Shared memory always is the
 * first. */
static void note_memory_operands(Importer *im, const uint32_t *load)
{
    Pointer *pointer = &id_at(im, load[3])->pointer;
    bool is_shared = im->module->compute.memories.items[pointer->memory - 1].kind == MEMORY_SHARED;
    uint32_t watched = SpvMemoryAccessVolatileMask | (is_shared ? 0 : SpvMemoryAccessMakePointerVisibleMask);
    pointer->is_volatile |= length_of(load) > 4 && load[4] & watched;
}

bool import_buffer_access(Importer *im, const uint32_t *words)
{
    switch (opcode_of(words)) {
    case SpvOpArrayLength: import_length(im, words); return true;
    case SpvOpLoad:
        if (!id_at(im, words[3])->pointer.memory)
            return false;
        note_memory_operands(im, words);
        define_from_location(im, words, location_of(im, words[3]));
        return true;
    case SpvOpStore:
        if (!id_at(im, words[1])->pointer.memory)
            return false;
        store_value(im, location_to_write(im, words[1]), words[2]);
        return true;
    case SpvOpCopyObject:
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
        if (!id_at(im, words[3])->pointer.memory)
            return false;
        import_chain(im, words);
        return true;
    case SpvOpSelect:
        return type_at(im, words[1])->op == SpvOpTypePointer &&
               !import_fail_as(UNSUPPORTED, im, "variable pointers are not supported");
    default: return false;
    }
}
