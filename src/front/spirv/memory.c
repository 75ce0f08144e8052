/* Variables, pointers, loads and stores, and the names and traces that stores give to values. */
#include "front/spirv/kernel_import.h"

#include "base/prefix.h"

#include <stdlib.h>

enum { MAX_NAMED_SCALARS = 64 };

static bool is_named(const Id *id, const char *name)
{
    return id->spirv_name && strcmp(id->spirv_name, name) == 0;
}

static bool has_prefix(const Id *id, const char *prefix)
{
    return id->spirv_name && starts_with(id->spirv_name, prefix);
}

/* glslang copies each argument through a "param", and a constant that is indexed into an "indexable". */
static bool is_temporary(const Id *id)
{
    return is_named(id, "param") || is_named(id, "indexable");
}

static bool is_users(const Id *id)
{
    return id->name && *id->name && !is_temporary(id) &&
           (!has_prefix(id, "shoal_") || has_prefix(id, SPIRV_RENAMED_PREFIX));
}

static Id *root_of(Importer *im, uint32_t pointer)
{
    return id_at(im, id_at(im, pointer)->pointer.root);
}

/* A literal that happens to equal an id only makes that look longer lived. A phi may come before what it
 * uses. */
static void note_uses(Importer *im, const uint32_t *words)
{
    const uint32_t *use = opcode_of(words) == SpvOpPhi ? im->input->words + im->input->word_count : words;
    for (uint32_t i = 1; i < length_of(words) && opcode_of(words) != SpvOpLine; i++)
        if (words[i] < im->id_bound && (!im->ids[words[i]].last_use || im->ids[words[i]].last_use < use))
            im->ids[words[i]].last_use = use;
}

void scan_accesses(Importer *im, const uint32_t *function)
{
    for (const uint32_t *words = function; opcode_of(words) != SpvOpFunctionEnd; words += length_of(words)) {
        note_uses(im, words);
        switch (opcode_of(words)) {
        case SpvOpVariable:
        case SpvOpFunctionParameter: id_at(im, words[2])->pointer.root = words[2]; break;
        case SpvOpAccessChain:
        case SpvOpInBoundsAccessChain:
        case SpvOpCopyObject: id_at(im, words[2])->pointer.root = id_at(im, words[3])->pointer.root; break;
        case SpvOpStore:
        case SpvOpCopyMemory:
            root_of(im, words[1])->store_count++;
            root_of(im, words[1])->is_written = true;
            id_at(im, words[2])->is_zeroing |= has_prefix(id_at(im, words[1]), SPIRV_ZERO_PREFIX);
            break;
        case SpvOpFunctionCall:
            for (uint32_t i = 4; i < length_of(words); i++)
                root_of(im, words[i])->is_written = true;
            break;
        case SpvOpExtInst:
            root_of(im, words[length_of(words) - 1])->is_written = true;
            break; /* modf, frexp */
        default: break;
        }
    }
}

static const uint32_t *data_of(const Importer *im, const Id *variable, const SpirvType *type)
{
    if (!im->input->data || !has_prefix(variable, SPIRV_DATA_PREFIX))
        return NULL;
    size_t first = strtoul(variable->spirv_name + strlen(SPIRV_DATA_PREFIX), NULL, 10);
    bool fits = first < im->input->data_count && type->size <= im->input->data_count - first;
    return fits ? im->input->data + first : NULL;
}

void declare_variable(Importer *im, uint32_t id_number, const SpirvType *pointer_type)
{
    Id *id = id_at(im, id_number);
    const SpirvType *type = pointer_type->element;
    id->data = data_of(im, id, type);
    uint32_t variable =
        id->data ? module_add_table(im->module, "constants", type->size, type->scalar_types, id->data)
                 : module_add_variable(im->module, id->name ? id->name : "", type->size, type->scalar_types);
    id->type = pointer_type;
    id->pointer = (Pointer){.variable = variable, .root = id_number};
}

void clear_variable(Importer *im, uint32_t variable)
{
    ir_emit(im->b, OP_clear, TYPE_V, variable, NULL, 0);
}

uint32_t table_of(Importer *im, Id *constant)
{
    if (!constant->table)
        constant->table = 1 + module_add_table(im->module, "constants", constant->type->size,
                                               constant->type->scalar_types, constant->constant);
    return constant->table - 1;
}

static void assign(Importer *im, uint32_t pointer, uint32_t value)
{
    if (is_copied_by_loop(im, value))
        store_value(im, location_to_write(im, pointer), value);
    else
        store_pointer(im, pointer, value_of(im, value));
}

void initialize_variable(Importer *im, uint32_t id_number, uint32_t initializer)
{
    Id *id = id_at(im, id_number);
    if (id->type->element->unsupported || id->data || has_prefix(id, SPIRV_ZERO_PREFIX))
        return;
    if (initializer && id_at(im, initializer)->constant && !id->is_written && !id->words)
        id->pointer.variable = table_of(im, id_at(im, initializer));
    else if (initializer)
        assign(im, id_number, initializer);
    else if (!is_temporary(id) || id->words || !im->input->source)
        declare_unwritten(im, id->type->element, id->pointer.variable, is_users(id) ? id->name : NULL);
}

/* Names and traces */

static void list_members(Importer *im, const SpirvType *type, const char *path, const char ***members,
                         uint8_t **kinds)
{
    Arena *arena = &im->module->arena;
    for (uint32_t half = 0; !type->length && half < type->size; half++) {
        *(*members)++ = path;
        *(*kinds)++ = type->kind;
    }
    for (uint32_t i = 0; i < type->length; i++) {
        const char *inner = type->members ? arena_format(arena, "%s.%s", path, member_name(im, type, i))
                            : type->op == SpvOpTypeVector && i < 4
                                ? arena_format(arena, "%s.%c", path, "xyzw"[i])
                                : arena_format(arena, "%s[%u]", path, i);
        const SpirvType *part = part_type(type, i);
        if (part->size)
            list_members(im, part, inner, members, kinds);
    }
}

static TracePoint describe(Importer *im, const Id *variable, const char *path)
{
    const SpirvType *type = variable->type->element;
    const char **members = (const char **)arena_array(&im->module->arena, void *, type->size);
    uint8_t *kinds = arena_array(&im->module->arena, uint8_t, type->size);
    TracePoint point = {variable->name, type->size, members, .kinds = kinds};
    list_members(im, type, path, &members, &kinds);
    return point;
}

static void name_values(Importer *im, Id *variable, uint32_t offset, Scalars value)
{
    Module *module = im->module;
    if (!variable->first_name) {
        TracePoint point = describe(im, variable, variable->name);
        variable->first_name = module->names.count;
        module->variables.items[variable->pointer.variable].first_name = variable->first_name;
        for (uint32_t i = 0; i < point.size; i++)
            list_push(&module->arena, &module->names, point.members[i]);
    }
    for (uint32_t i = 0; i < value.count; i++)
        ir_name(im->b, value.at[i], variable->first_name + offset + i);
}

static void trace_store(Importer *im, Id *variable, Value index, Scalars value)
{
    Module *module = im->module;
    if (!variable->trace_point) {
        TracePoint point = describe(im, variable, "");
        list_push(&module->arena, &module->trace_points, point);
        variable->trace_point = module->trace_points.count;
    }
    Scalars operands = new_scalars(im, 1 + value.count);
    operands.at[0] = index;
    memcpy(operands.at + 1, value.at, value.count * sizeof *value.at);
    ir_emit(im->b, OP_trace, TYPE_V, variable->trace_point - 1, operands.at, operands.count);
}

/* Access */

/* The run-time part of a pointer's offset, or 0. */
static Value moving_offset(Importer *im, uint32_t pointer)
{
    return id_at(im, pointer)->scalar_count ? value_of(im, pointer).at[0] : 0;
}

static Value address(Importer *im, Value moving, uint32_t offset)
{
    return moving ? ir_iadd(im->b, moving, ir_int(im->b, offset)) : ir_int(im->b, offset);
}

static const SpirvType *pointee(Importer *im, uint32_t pointer)
{
    const SpirvType *type = type_at(im, pointer)->element;
    check_supported(im, type_at(im, id_at(im, pointer)->pointer.root)->element->unsupported);
    check_supported(im, type->unsupported);
    return type;
}

static Value load_uniform(Importer *im, Type type, Value index)
{
    Value word = ir_emit(im->b, OP_uniform, type == TYPE_B ? TYPE_I : type, 0, &index, 1);
    return type == TYPE_B ? ir_not(im->b, ir_ieq(im->b, word, ir_int(im->b, 0))) : word;
}

static bool is_sampler_at(Importer *im, const SpirvType *type, uint32_t scalar)
{
    if (!type->has_sampler || !type->length)
        return type->has_sampler;
    if (!type->members)
        return is_sampler_at(im, type->element, scalar % type->element->size);
    uint32_t member = 0;
    while (scalar >= type->members[member]->size)
        scalar -= type->members[member++]->size;
    return is_sampler_at(im, type->members[member], scalar);
}

/* `address_of` gives the address in a compute kernel's memory. */
static Location locate(Importer *im, uint32_t id, Address (*address_of)(Importer *, uint32_t))
{
    Pointer pointer = id_at(im, id)->pointer;
    if (!pointer.memory) {
        const SpirvType *type = pointee(im, id);
        return (Location){type, pointer, moving_offset(im, id), .is_fixed = pointer.is_uniform};
    }
    Address at = address_of(im, id);
    pointer.offset = 0;
    return (Location){type_at(im, id)->element, pointer, at.address, .is_inside = at.is_inside};
}

Location location_of(Importer *im, uint32_t pointer)
{
    return locate(im, pointer, address_in_memory);
}

Location location_to_write(Importer *im, uint32_t pointer)
{
    Location location = locate(im, pointer, address_to_write);
    if (location.pointer.is_uniform)
        import_fail_as(UNSUPPORTED, im, "storage buffers cannot be written by a fragment shader here");
    return location;
}

Scalars read_location(Importer *im, Location from)
{
    const Pointer *pointer = &from.pointer;
    if (pointer->memory)
        return load_from_memory(im, from);
    Scalars value = new_scalars(im, from.type->size);
    if (pointer->is_uniform)
        mark_uniform_used(im, pointer, value.count, from.moving != 0);
    for (uint32_t i = 0; i < value.count && !im->b->unreachable; i++) {
        Type scalar = from.type->scalar_types[i];
        if (pointer->is_uniform && !is_sampler_at(im, from.type, i))
            value.at[i] =
                load_uniform(im, scalar, address(im, from.moving, pointer->base + pointer->offset + i));
        else
            value.at[i] =
                ir_load(im->b, pointer->variable, scalar, address(im, from.moving, pointer->offset + i));
    }
    return value;
}

void write_location(Importer *im, Location to, Scalars value)
{
    if (to.pointer.memory)
        store_in_memory(im, to, value);
    for (uint32_t i = 0; i < value.count && !to.pointer.memory; i++)
        ir_store(im->b, to.pointer.variable, address(im, to.moving, to.pointer.offset + i), value.at[i]);
}

Scalars load_pointer(Importer *im, uint32_t id)
{
    return read_location(im, location_of(im, id));
}

void store_pointer(Importer *im, uint32_t id, Scalars value)
{
    Location to = location_to_write(im, id);
    if (im->b->unreachable || !value.count)
        return;
    write_location(im, to, value);

    Id *variable = id_at(im, to.pointer.root);
    if (to.pointer.memory || !is_users(variable) || variable->type->element->has_sampler)
        return;
    if (!to.moving && variable->type->element->size <= MAX_NAMED_SCALARS)
        name_values(im, variable, to.pointer.offset, value);
    if (im->input->trace)
        trace_store(im, variable, address(im, to.moving, to.pointer.offset), value);
}

/* Nothing is copied into the temporary of an `out` parameter, which starts at zero on every call. */
bool is_out_argument(Importer *im, uint32_t pointer)
{
    const Id *root = root_of(im, pointer);
    return is_named(root, "param") && !root->store_count && !root->words;
}

static void import_access_chain(Importer *im, const uint32_t *words)
{
    Builder *b = im->b;
    Pointer pointer = id_at(im, words[3])->pointer;
    const SpirvType *type = type_at(im, words[3])->element;
    Value moving = moving_offset(im, words[3]);
    for (uint32_t i = 4; i < length_of(words); i++) {
        const uint32_t *constant = id_at(im, words[i])->constant;
        uint32_t last = type->length - 1;
        type = type_part(im, type, constant ? *constant : 0, &pointer.offset);
        if (constant)
            continue;
        Value index = index_at(im, words[i]);
        if (im->input->is_checked)
            emit_bounds(b, index, ir_int(b, last + 1), root_of(im, words[3])->name);
        index = ir_clamp_int(b, index, ir_int(b, 0), ir_int(b, last));
        Value step = ir_imul(b, index, ir_int(b, type->size));
        moving = moving ? ir_iadd(b, moving, step) : step;
    }
    Scalars offset = new_scalars(im, moving != 0);
    offset.at[0] = moving;
    id_at(im, words[2])->pointer = pointer;
    define_result(im, words, offset);
}

static void import_load(Importer *im, const uint32_t *words)
{
    Id *result = id_at(im, words[2]);
    const Id *source = id_at(im, words[3]), *root = root_of(im, words[3]);
    if (result->is_zeroing) {
        declare_unwritten(im, source->type->element, source->pointer.variable, root->name);
    } else if (root->data && !source->scalar_count) {
        result->type = type_at(im, words[1]);
        result->constant = root->data + source->pointer.offset;
        result->table = source == root ? 1 + root->pointer.variable : 0;
    } else {
        define_from_location(im, words, location_of(im, words[3]));
    }
}

/* An "indexable" that is only a copy of what cannot change stands for that instead. */
static void import_store(Importer *im, const uint32_t *words)
{
    Id *target = id_at(im, words[1]), *source = id_at(im, words[2]);
    const Location *home = source->home;
    if (has_prefix(target, SPIRV_ZERO_PREFIX) && !source->constant)
        return;
    bool is_copy = is_named(target, "indexable") && target->store_count == 1;
    if (is_copy && source->constant && !source->type->unsupported) {
        target->pointer.variable = table_of(im, source);
    } else if (is_copy && home && home->is_fixed && !home->moving && !home->pointer.is_uniform) {
        target->pointer.variable = home->pointer.variable;
        target->pointer.offset = home->pointer.offset;
    } else {
        assign(im, words[1], words[2]);
    }
}

bool import_memory(Importer *im, const uint32_t *words)
{
    switch (opcode_of(words)) {
    case SpvOpVariable:
        declare_variable(im, words[2], type_at(im, words[1]));
        initialize_variable(im, words[2], length_of(words) > 4 ? words[4] : 0);
        return true;
    case SpvOpLoad: import_load(im, words); return true;
    case SpvOpStore: import_store(im, words); return true;
    case SpvOpCopyMemory:
        if (is_large(im, type_at(im, words[1])->element))
            copy_memory(im, location_to_write(im, words[1]), location_of(im, words[2]));
        else
            store_pointer(im, words[1], load_pointer(im, words[2]));
        return true;
    case SpvOpCopyObject:
        if (type_at(im, words[1])->op != SpvOpTypePointer)
            return false;
        import_access_chain(im, words);
        return true;
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain: import_access_chain(im, words); return true;
    default: return false;
    }
}
