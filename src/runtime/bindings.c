#include "runtime/bindings.h"

#include "media/formats/npy.h"
#include "os/file.h"
#include "runtime/dispatcher.h"

#include <stdlib.h>

static const char raw_type[] = "bytes";

static const Memory *memory_at(const Bindings *bindings, uint32_t index)
{
    return &bindings->module->compute.memories.items[index];
}

#define FOR_EACH_BUFFER(i, bindings)                                              \
    for (uint32_t i = 0; (i) < (bindings)->module->compute.memories.count; (i)++) \
        if (memory_at((bindings), (i))->kind <= MEMORY_UNIFORM)

bool bindings_init(Bindings *bindings, const Module *module, Arena *arena, ShoalError *error)
{
    uint32_t count = module->compute.memories.count;
    *bindings = (Bindings){arena, module, arena_array(arena, uint8_t *, count),
                           arena_array(arena, uint32_t, count), arena_array(arena, Bound, count)};
    for (uint32_t i = 0; i < count; i++) {
        const Memory *memory = memory_at(bindings, i);
        bindings->bound[i].is_set = arena_array(arena, bool, memory->fields.count);
        if (memory->kind != MEMORY_CONSTANTS)
            continue;
        bindings->sizes[i] = memory->size;
        bindings->memories[i] = memory_allocate(memory->size);
        if (!bindings->memories[i])
            return fail_memory(error);
        if (memory->initial)
            memcpy(bindings->memories[i], memory->initial, memory->size);
    }
    return true;
}

void bindings_free(Bindings *bindings)
{
    for (uint32_t i = 0; bindings->module && i < bindings->module->compute.memories.count; i++)
        memory_free(bindings->memories[i]);
}

/* Names */

const char *binding_key(Arena *arena, const Memory *memory)
{
    return memory->set ? arena_format(arena, "%u.%u", memory->set, memory->binding)
                       : arena_format(arena, "%u", memory->binding);
}

static const char *describe(Arena *arena, const Memory *memory)
{
    const char *name = *memory->block_name ? memory->block_name : memory->name;
    return arena_format(arena, *name ? "binding %s ('%s')" : "binding %s%s", binding_key(arena, memory),
                        name);
}

/* How well a name fits. A bare number is in set 0, or else in the one set that has it. OpenGL numbers uniform
 * blocks apart from storage blocks, and the number then means the second. */
static int fitness(Arena *arena, const Memory *memory, const char *name)
{
    int storage = memory->kind == MEMORY_STORAGE;
    if (strcmp(name, arena_format(arena, "%u.%u", memory->set, memory->binding)) == 0 ||
        strcmp(name, arena_format(arena, "%u:%u", memory->set, memory->binding)) == 0)
        return 2 + storage;
    if (strcmp(name, arena_format(arena, "%u", memory->binding)) == 0)
        return memory->set ? 1 : 2 + storage;
    return *name && (strcmp(name, memory->name) == 0 || strcmp(name, memory->block_name) == 0);
}

static bool find_buffer(const Bindings *bindings, const char *name, uint32_t *index, ShoalError *error)
{
    Arena arena = {0};
    const char *known = "";
    int best = 0, ties = 0;
    FOR_EACH_BUFFER(i, bindings)
    {
        int fit = fitness(&arena, memory_at(bindings, i), name);
        ties = fit > best ? 0 : ties + (fit == best);
        *index = fit > best ? i : *index;
        best = fit > best ? fit : best;
        known = arena_format(&arena, "%.900s%s%s", known, *known ? ", " : "",
                             describe(&arena, memory_at(bindings, i)));
    }
    if (!best || ties)
        fail_at(of_kind(ARGUMENT, error), &bindings->module->source, 0,
                best ? "binding %s could mean several: the kernel has %s"
                     : "there is no binding %s: the kernel has %s",
                name, *known ? known : "no buffers");
    arena_free(&arena);
    return best && !ties;
}

bool bindings_are_complete(const Bindings *bindings, ShoalError *error)
{
    FOR_EACH_BUFFER(i, bindings)
    {
        const Memory *memory = memory_at(bindings, i);
        if (!memory->is_used || bindings->memories[i])
            continue;
        return fail_at(of_kind(ARGUMENT, error), &bindings->module->source, 0,
                       "%s is missing: give %s a .npy file with shoal_kernel_load(), or %s",
                       describe(bindings->arena, memory), binding_key(bindings->arena, memory),
                       memory->kind == MEMORY_UNIFORM ? "its members with shoal_kernel_set()"
                                                      : "room for an output with shoal_kernel_bind()");
    }
    return true;
}

/* Types and sizes */

/* What NumPy calls the bits of an element. */
static Numeric as_stored(Numeric element)
{
    return element == NUMERIC_BOOL ? NUMERIC_U32 : element == NUMERIC_BF16 ? NUMERIC_U16 : element;
}

const char *binding_type(const Memory *memory)
{
    for (Numeric element = 0; element < NUMERIC_COUNT; element++)
        if (memory->elements == 1U << element)
            return ir_elements[as_stored(element)].name;
    return NULL;
}

static const NumericInfo *find_type(const char *name)
{
    for (Numeric element = 0; element < NUMERIC_COUNT; element++)
        if (as_stored(element) == element && strcmp(ir_elements[element].name, name) == 0)
            return &ir_elements[element];
    return NULL;
}

/* The sign of an integer does not matter, and a block of several types may also be given as plain words. */
static bool accepts(const Memory *memory, const NumericInfo *type)
{
    for (Numeric element = 0; element < NUMERIC_COUNT; element++) {
        const NumericInfo *held = &ir_elements[as_stored(element)];
        if (memory->elements >> element & 1 && held->bytes == type->bytes && held->is_float == type->is_float)
            return true;
    }
    return !binding_type(memory) && (type == &ir_elements[NUMERIC_U8] || type == &ir_elements[NUMERIC_U32]);
}

static const char *list_types(Arena *arena, const Memory *memory)
{
    const char *list = "";
    for (Numeric element = 0; element < NUMERIC_COUNT; element++)
        if (memory->elements >> element & 1)
            list = arena_format(arena, "%s%s%s%s%s", list, *list ? " and " : "", ir_elements[element].name,
                                as_stored(element) == element ? "" : " as ",
                                as_stored(element) == element ? "" : ir_elements[as_stored(element)].name);
    return list;
}

/* Kernels often unpack narrower numbers from words, and converting the array would then be the wrong cure. */
static const char *suggest_remedy(Arena *arena, const Memory *memory, const NumericInfo *given)
{
    const char *held = binding_type(memory);
    if (!held)
        return "; use a structured array";
    bool may_be_packed = given && !find_type(held)->is_float && given->bytes <= find_type(held)->bytes;
    return arena_format(arena, "; use .astype('%s')%s", held,
                        may_be_packed ? ", or .view() if the kernel unpacks the bits" : "");
}

/* Returns what is wrong, or NULL. `record_size` is that of a structured array's items, or 0. */
static const char *find_mismatch(Arena *arena, const Memory *memory, const ShoalArray *array,
                                 size_t record_size)
{
    const NumericInfo *type = find_type(array->type);
    uint32_t stride = memory->array_stride;
    if (strcmp(array->type, raw_type) != 0 && (!type || !accepts(memory, type)))
        return arena_format(arena, "holds %s, but the array has the type %s%s", list_types(arena, memory),
                            array->type, suggest_remedy(arena, memory, type));
    if (array->size > MAX_MEMORY_BYTES)
        return "is too large: the limit is 2 GiB";
    if (array->size < memory->size)
        return arena_format(arena, "needs a size of at least %u bytes, but the array has %zu", memory->size,
                            array->size);
    if (memory->has_padded_triples && array->rank > 1 && array->shape[array->rank - 1] == 3)
        return arena_format(arena,
                            "holds three-component vectors %u bytes apart, so the last size of the array's "
                            "shape must be 4, not 3",
                            stride);
    if (stride && record_size && !memory->array_offset && record_size % stride)
        return arena_format(arena, "has elements with a size of %u bytes, but the array's records have %zu",
                            stride, record_size);
    if (stride && (array->size - memory->array_offset) % stride)
        return arena_format(
            arena,
            "has elements with a size of %u bytes%s, and the array's %zu bytes are not a whole number of "
            "them",
            stride,
            memory->array_offset ? arena_format(arena, " after its first %u", memory->array_offset) : "",
            array->size);
    return NULL;
}

/* Makes room for the array, as zeros. Messages blame `path`, which may be NULL. */
static bool make_room(Bindings *bindings, uint32_t index, const ShoalArray *array, size_t record_size,
                      const char *path, ShoalError *error)
{
    Arena *arena = bindings->arena;
    const Memory *memory = memory_at(bindings, index);
    const char *fault = find_mismatch(arena, memory, array, record_size);
    uint8_t *bytes = fault ? NULL : memory_allocate(array->size);
    if (!bytes)
        return fail_file(fault ? error : of_kind(MEMORY, error),
                         path ? path : bindings->module->source.files.items[0].name, "%s %s",
                         describe(arena, memory), fault ? fault : "does not fit in memory");
    memory_free(bindings->memories[index]);
    bindings->memories[index] = bytes;
    bindings->sizes[index] = (uint32_t)array->size;
    const NumericInfo *type = find_type(array->type);
    Bound *bound = &bindings->bound[index];
    *bound = (Bound){type ? type->name : raw_type, "|u1", array->rank, .is_set = bound->is_set};
    if (type)
        bound->npy_type =
            arena_format(arena, "%c%c%u", type->bytes == 1 ? '|' : '<', type->name[0], type->bytes);
    memcpy(bound->shape, array->shape, sizeof bound->shape);
    memset(bound->is_set, true, memory->fields.count);
    return true;
}

bool bindings_bind(Bindings *bindings, const char *binding, const ShoalArray *given, ShoalError *error)
{
    uint32_t index = 0;
    if (!find_buffer(bindings, binding, &index, error))
        return false;
    const Memory *memory = memory_at(bindings, index);
    ShoalArray array = *given;
    array.type = array.type ? array.type : binding_type(memory);
    if (!array.type)
        return fail_at(of_kind(ARGUMENT, error), &bindings->module->source, 0,
                       "%s holds %s, so the array's type must be given", describe(bindings->arena, memory),
                       list_types(bindings->arena, memory));
    if (array.rank > SHOAL_MAX_RANK)
        return fail(of_kind(ARGUMENT, error), "an array can have at most %d dimensions", SHOAL_MAX_RANK);
    array.size = find_type(array.type) ? find_type(array.type)->bytes : 1;
    for (uint32_t axis = 0; axis < array.rank; axis++)
        if (__builtin_mul_overflow(array.size, array.shape[axis], &array.size))
            array.size = SIZE_MAX;
    if (!make_room(bindings, index, &array, 0, NULL, error))
        return false;
    if (array.data)
        memcpy(bindings->memories[index], array.data, array.size);
    return true;
}

bool bindings_array(const Bindings *bindings, const char *binding, ShoalArray *array, ShoalError *error)
{
    uint32_t index = 0;
    if (!find_buffer(bindings, binding, &index, error))
        return false;
    const Bound *bound = &bindings->bound[index];
    *array = (ShoalArray){bound->type, bound->rank, .data = bindings->memories[index],
                          .size = bindings->sizes[index]};
    memcpy(array->shape, bound->shape, sizeof array->shape);
    if (bound->header) {
        array->rank = 1;
        array->shape[0] = array->size;
    }
    return bound->type || fail(of_kind(ARGUMENT, error), "nothing is bound to binding %s", binding);
}

/* Files */

static void swap_bytes(uint8_t *items, size_t size, uint32_t item_size)
{
    for (uint8_t *item = items; item < items + size; item += item_size) {
        for (uint32_t i = 0; i < item_size / 2; i++) {
            uint8_t byte = item[i];
            item[i] = item[item_size - 1 - i];
            item[item_size - 1 - i] = byte;
        }
    }
}

/* NumPy makes a field 64 bits wide unless told otherwise, and such records may still be a whole number of
 * elements. Narrower fields are not judged, since any may be padding. */
static const char *find_stray_field(const Memory *memory, const uint8_t *header, size_t size)
{
    static const struct {
        const char *descriptor, *type;
    } defaults[] = {{"'<f8'", "float64"}, {"'<i8'", "int64"}};
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (memmem(header, size, defaults[i].descriptor, strlen(defaults[i].descriptor)) &&
            !accepts(memory, find_type(defaults[i].type)))
            return defaults[i].type;
    return NULL;
}

static bool bind_npy(Bindings *bindings, uint32_t index, const FileContents *file, const char *path,
                     ShoalError *error)
{
    NpyArray npy;
    ShoalError unreadable = {0};
    const Memory *memory = memory_at(bindings, index);
    if (!npy_parse_any(file->bytes, file->size, path, &npy, &unreadable))
        return fail_file(error_of_kind((ShoalErrorKind)unreadable.kind, error), path,
                         "%s; it was given for %s", unreadable.message, describe(bindings->arena, memory));
    size_t header_size = (size_t)(npy.items - file->bytes);
    const char *stray = npy.kind == 'V' ? find_stray_field(memory, file->bytes, header_size) : NULL;
    if (stray)
        return fail_file(error, path, "%s holds %s, but a field of the array's records has the type %s",
                         describe(bindings->arena, memory), list_types(bindings->arena, memory), stray);
    const char *kind = npy.kind == 'f' ? "float" : npy.kind == 'i' ? "int" : "uint";
    ShoalArray array = {npy.kind == 'V'   ? raw_type
                        : npy.kind == 'b' ? "bool"
                                          : arena_format(bindings->arena, "%s%u", kind, 8 * npy.item_size),
                        npy.rank, .size = npy.count * npy.item_size};
    memcpy(array.shape, npy.shape, sizeof array.shape);
    if (!make_room(bindings, index, &array, npy.kind == 'V' ? npy.item_size : 0, path, error))
        return false;
    Bound *bound = &bindings->bound[index];
    npy_copy_items(&npy, bindings->memories[index]);
    if (npy.kind == 'V') {
        bound->header_size = header_size;
        bound->header = arena_copy(bindings->arena, file->bytes, bound->header_size);
    } else if (npy.big_endian) {
        swap_bytes(bindings->memories[index], array.size, npy.item_size);
        bound->npy_type = arena_format(bindings->arena, ">%s", bound->npy_type + 1);
    }
    return true;
}

bool bindings_load(Bindings *bindings, const char *binding, const char *path, ShoalError *error)
{
    uint32_t index = 0;
    FileContents file = {0};
    bool ok = find_buffer(bindings, binding, &index, error) &&
              file_read(path, (size_t)1 << 31, &file, error) && bind_npy(bindings, index, &file, path, error);
    free(file.bytes);
    return ok;
}

static void swap_big_endian(const Bindings *bindings)
{
    FOR_EACH_BUFFER(i, bindings)
    if (bindings->bound[i].type && bindings->bound[i].npy_type[0] == '>')
        swap_bytes(bindings->memories[i], bindings->sizes[i], find_type(bindings->bound[i].type)->bytes);
}

bool bindings_save(const Bindings *bindings, const char *path, ShoalError *error)
{
    Arena arena = {0};
    LIST(NpzArray) arrays = {0};
    FOR_EACH_BUFFER(i, bindings)
    {
        const Bound *bound = &bindings->bound[i];
        const Memory *memory = memory_at(bindings, i);
        const char *key = binding_key(&arena, memory);
        uint32_t owner = i;
        if (!bound->type || !find_buffer(bindings, key, &owner, error))
            continue;
        list_push(&arena, &arrays,
                  (NpzArray){owner == i ? key : memory->block_name, bound->npy_type, bound->shape,
                             bound->rank, bindings->memories[i], bindings->sizes[i], bound->header,
                             bound->header_size});
    }
    swap_big_endian(bindings);
    bool ok = npz_write(path, arrays.items, arrays.count, error);
    swap_big_endian(bindings);
    arena_free(&arena);
    return ok;
}
