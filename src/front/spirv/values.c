/* Ids and the scalars that they stand for. */
#include "front/spirv/importer.h"

#include <stdarg.h>

#include "base/format.h"

bool import_fail(Importer *im, const char *format, ...)
{
    char message[sizeof im->error->message];
    va_list arguments;
    va_start(arguments, format);
    format_list(message, sizeof message, format, arguments);
    va_end(arguments);
    bool result = fail_at(im->error, &im->module->source, im->b ? im->b->place : 0, "%s", message);
    if (im->b)
        im->b->unreachable = true; /* the builder now ignores what it is given */
    return result;
}

bool check_supported(Importer *im, const char *reason)
{
    if (!reason)
        return true;
    error_of_kind(strstr(reason, "the limit is") ? SHOAL_ERROR_LIMIT : SHOAL_ERROR_UNSUPPORTED, im->error);
    return import_fail(im, "%s", reason);
}

bool import_unsupported(Importer *im, const uint32_t *words)
{
    if (opcode_of(words) == SpvOpImageTexelPointer)
        return import_fail_as(UNSUPPORTED, im, "storage images are not supported in fragment shaders");
    if (opcode_of(words) == SpvOpFConvert)
        return import_fail_as(UNSUPPORTED, im, "half and double precision are not supported");
    return import_fail_as(UNSUPPORTED, im, "this operation is not supported (Op%s in SPIR-V)",
                          spvOpcodeString(opcode_of(words)));
}

Id *id_at(Importer *im, uint32_t id)
{
    if (id < im->id_bound)
        return &im->ids[id];
    import_fail(im, "SPIR-V id %u is undeclared", id);
    return &im->ids[0];
}

const SpirvType *type_at(Importer *im, uint32_t id)
{
    static const uint8_t no_types[1];
    static const SpirvType unknown = {
        .element = &unknown, .scalar_types = no_types, .unsupported = "this type is not supported"};
    const SpirvType *type = id_at(im, id)->type;
    return type ? type : &unknown;
}

Scalars new_scalars(Importer *im, uint32_t count)
{
    /* The padding lets a built-in read a mat4's worth even from a value that failed to import. */
    enum { PADDED = 16 };
    return (Scalars){arena_array(&im->arena, Value, count < PADDED ? PADDED : count), count};
}

Scalars scalars_from(Importer *im, Value first, uint32_t count)
{
    Scalars value = new_scalars(im, count);
    for (uint32_t i = 0; i < count && !im->b->unreachable; i++)
        value.at[i] = first + i;
    return value;
}

Scalars zero_scalars(Importer *im, const SpirvType *type)
{
    Scalars zero = new_scalars(im, type->size);
    for (uint32_t i = 0; i < type->size; i++)
        zero.at[i] = ir_const(im->b, type->scalar_types[i], 0);
    return zero;
}

void store_scalars(Importer *im, uint32_t variable, Scalars value)
{
    for (uint32_t i = 0; i < value.count; i++)
        ir_store(im->b, variable, ir_int(im->b, i), value.at[i]);
}

Scalars load_scalars(Importer *im, uint32_t variable)
{
    const Variable *memory = &im->module->variables.items[variable];
    Scalars value = new_scalars(im, memory->size);
    for (uint32_t i = 0; i < value.count; i++)
        value.at[i] = ir_load(im->b, variable, memory->types[i], ir_int(im->b, i));
    return value;
}

/* SPIR-V lets a value be used wherever its block dominates, which can be outside its region here. Such
 * an id is given a variable, and the function is imported again. */
static Scalars carry(Importer *im, Id *id)
{
    static const uint8_t pointer_types[] = {TYPE_I, TYPE_B, TYPE_I};
    if (!id->carrier) {
        const uint8_t *types = id->type->op == SpvOpTypePointer ? pointer_types : id->type->scalar_types;
        id->carrier = 1 + module_add_variable(im->module, "carried", id->scalar_count, types);
        list_push(&im->arena, &im->own_variables, &id->carrier);
        im->needs_carriers = true;
    }
    return load_scalars(im, id->carrier - 1);
}

Scalars part_of_value(Importer *im, uint32_t id_number, uint32_t offset, uint32_t count)
{
    Id *id = id_at(im, id_number);
    const SpirvType *type = type_at(im, id_number);
    if (check_supported(im, type->unsupported) && !id->constant && !id->scalars)
        import_fail(im, "SPIR-V id %u has no value here", id_number);
    if (im->b->unreachable || (!id->constant && !id->scalars))
        return new_scalars(im, count);

    if (id->is_undefined && im->input->is_checked)
        return (Scalars){unwritten_scalars(im, type, NULL).at + offset, count};
    if (id->constant) {
        Scalars value = new_scalars(im, count);
        for (uint32_t i = 0; i < count; i++)
            value.at[i] = ir_const(im->b, type->scalar_types[offset + i], id->constant[offset + i]);
        return id->shifted_width && !im->is_folding ? doubt_constant(im, id, value) : value;
    }
    for (uint32_t i = offset; i < offset + count; i++)
        if (!ir_is_visible(im->b, id->scalars[i]))
            return (Scalars){carry(im, id).at + offset, count};
    return (Scalars){id->scalars + offset, count};
}

Scalars value_of(Importer *im, uint32_t id_number)
{
    const Id *id = id_at(im, id_number);
    if (id->home)
        return read_location(im, *id->home);
    return part_of_value(im, id_number, 0, id->scalars ? id->scalar_count : type_at(im, id_number)->size);
}

void define_result(Importer *im, const uint32_t *words, Scalars value)
{
    Id *id = id_at(im, words[2]);
    id->type = type_at(im, words[1]);
    check_supported(im, id->type->unsupported);
    id->scalars = value.at;
    id->scalar_count = value.count;
    if (id->type->is_reference)
        id->pointer.memory = im->referenced;
    if (id->carrier)
        store_scalars(im, id->carrier - 1, value);
}

static uint32_t file_named(Importer *im, const char *name)
{
    SourceMap *map = &im->module->source;
    for (uint32_t i = 0; i < map->files.count; i++)
        if (strcmp(map->files.items[i].name, name) == 0)
            return i;
    list_push(&im->module->arena, &map->files, (SourceFile){.name = name});
    return map->files.count - 1;
}

void set_line(Importer *im, const uint32_t *words)
{
    SourceMap *map = &im->module->source;
    if (im->input->source) {
        im->b->place = words[2];
        return;
    }
    const char *name = id_at(im, words[1])->name;
    SourcePlace place = {name ? file_named(im, name) : 0, words[2], words[3]};
    list_push(&im->module->arena, &map->places, place);
    im->b->place = map->places.count - 1;
}
