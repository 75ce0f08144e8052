/* Filling a kernel's bindings from .npy files and pictures, and writing them out again. */
#include "runtime/bindings.h"

#include "base/attempt.h"
#include "media/formats/formats.h"
#include "media/formats/npy.h"
#include "media/picture.h"
#include "os/file.h"
#include "runtime/kernel_images.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>

static const size_t max_file_bytes = (size_t)1 << 31;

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
    } defaults[] = {{"'<f8'", "float64"}, {"'>f8'", "float64"}, {"'<i8'", "int64"}, {"'>i8'", "int64"}};
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (memmem(header, size, defaults[i].descriptor, strlen(defaults[i].descriptor)) &&
            !buffer_accepts(memory, numeric_named(defaults[i].type)))
            return defaults[i].type;
    return NULL;
}

static bool has_magic(const FileContents *file, const char *magic)
{
    return file->size >= strlen(magic) && memcmp(file->bytes, magic, strlen(magic)) == 0;
}

static bool is_npy(const FileContents *file)
{
    return has_magic(file, "\x93NUMPY");
}

static void copy_native_items(const NpyArray *npy, uint8_t *to)
{
    npy_copy_items(npy, to);
    if (npy->big_endian && npy->kind != 'V')
        swap_bytes(to, npy->count * npy->item_size, npy->item_size);
}

/* Reading */

static bool bind_npy(Bindings *bindings, BindingPlace place, const FileContents *file, ArraySource source,
                     Arena *scratch, ShoalError *error)
{
    NpyArray npy;
    ShoalError unreadable = {0};
    const Memory *memory = bindings_memory(bindings, place.memory);
    if (!npy_parse_any(file->bytes, file->size, source.path, &npy, &unreadable))
        return fail_file(error_of_kind((ShoalErrorKind)unreadable.kind, error), source.path,
                         "%s; it was given for %s", unreadable.message, binding_title(scratch, memory));
    size_t header_size = (size_t)(npy.items - file->bytes);
    const char *stray = npy.kind == 'V' ? find_stray_field(memory, file->bytes, header_size) : NULL;
    if (stray)
        return fail_file(error, source.path,
                         "%s holds %s, but a field of the array's records has the type %s",
                         binding_title(scratch, memory), buffer_list_types(scratch, memory), stray);
    const char *kind = npy.kind == 'f' ? "float" : npy.kind == 'i' ? "int" : "uint";
    ShoalArray array = {npy.kind == 'V'   ? "bytes"
                        : npy.kind == 'b' ? "bool"
                                          : arena_format(scratch, "%s%u", kind, 8 * npy.item_size),
                        npy.rank, .size = npy.count * npy.item_size};
    memcpy(array.shape, npy.shape, sizeof array.shape);
    source.record_size = npy.kind == 'V' ? npy.item_size : 0;
    bool is_image = resource_has_texels(resource_of(memory));
    if (is_image) {
        uint8_t *items = arena_array(scratch, uint8_t, array.size);
        copy_native_items(&npy, items);
        array.data = items;
    }
    Bound *bound = bindings_take(bindings, place, &array, source, error);
    if (!bound)
        return false;
    if (!is_image)
        copy_native_items(&npy, bound->bytes);
    bound->is_big_endian = npy.big_endian && npy.kind != 'V';
    if (npy.kind == 'V') {
        bound->header_size = header_size;
        bound->header = arena_copy(bindings->arena, file->bytes, header_size);
    }
    return true;
}

/* A PNG of 16 bits is read as floats, which give its numbers back exactly. */
static void restore_16_bits(ShoalArray *array, uint8_t *items)
{
    for (size_t i = 0; i < array->size / sizeof(float); i++) {
        float x;
        memcpy(&x, items + i * sizeof x, sizeof x);
        uint16_t number = (uint16_t)(x * UINT16_MAX + 0.5F);
        memcpy(items + i * sizeof number, &number, sizeof number);
    }
    array->type = "uint16";
    array->size /= 2;
}

/* The picture is cut down to the channels that the image's format has. */
static bool bind_picture(Bindings *bindings, BindingPlace place, const FileContents *file, Picture *picture,
                         ArraySource source, ShoalError *error)
{
    const Memory *memory = bindings_memory(bindings, place.memory);
    const Resource *resource = resource_of(memory);
    bool is_deep_png = picture->format != TEXELS_RGBA8 && has_magic(file, "\x89PNG");
    if (picture->format != TEXELS_RGBA8 && !is_deep_png && !memory_holds_floats(memory))
        return fail_file(
            error, source.path,
            "%s is an image of integers: give it a picture of 8 bits, a PNG of 16, or a .npy file",
            binding_title(bindings->arena, memory));
    size_t channels = resource->format.channels ? resource->format.channels : 4;
    size_t texel = texel_size(picture->format), kept = texel / 4 * channels;
    uint8_t *texels = picture->texels;
    for (size_t i = 0; kept < texel && i < picture_texel_count(picture); i++)
        memmove(texels + i * kept, texels + i * texel, kept);
    ShoalArray array = {picture->format == TEXELS_RGBA8 ? "uint8" : "float32", .data = texels,
                        .size = picture_texel_count(picture) * kept};
    if (is_deep_png && (!memory_holds_floats(memory) ||
                        (resource->format.channels && resource->format.stored == NUMERIC_U16)))
        restore_16_bits(&array, texels);
    if (picture->depth > 1 || resource->axes > 2)
        array.shape[array.rank++] = picture->depth;
    if (picture->height > 1 || array.rank || resource->axes > 1)
        array.shape[array.rank++] = picture->height;
    array.shape[array.rank++] = picture->width;
    array.shape[array.rank++] = channels;
    source.is_picture = true;
    return bindings_take(bindings, place, &array, source, error);
}

/* Other formats than our own are for ffmpeg, which reads the file again. A pipe cannot be read again. */
static bool decode_picture(const FileContents *file, const char *path, Picture *picture, ShoalError *error)
{
    struct stat status;
    if (picture_is_known(file->bytes, file->size))
        return picture_decode(&(EncodedPicture){file->bytes, file->size, path}, picture, error);
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode)
               ? fail_file(error, path,
                           "a pipe must hold a .npy file, or a picture that needs no ffmpeg, such as a PNG "
                           "or a JPEG")
               : picture_read(path, picture, error);
}

bool bindings_load(Bindings *bindings, const char *binding, const char *path, ShoalError *error)
{
    BindingPlace place;
    FileContents file = {0};
    if (!bindings_find(bindings, binding, &place, error) || !file_read(path, max_file_bytes, &file, error))
        return false;
    ArraySource source = {binding, .path = path};
    Arena scratch = {0};
    Picture picture = {0};
    bool ok = is_npy(&file) || !resource_has_texels(resource_of(bindings_memory(bindings, place.memory)))
                  ? SHELTER(NULL, error, bind_npy(bindings, place, &file, source, &scratch, error))
                  : SHELTER(NULL, error,
                            decode_picture(&file, path, &picture, error) &&
                                bind_picture(bindings, place, &file, &picture, source, error));
    picture_free(&picture);
    arena_free(&scratch);
    free(file.bytes);
    return ok;
}

static const Memory *find_push_constants(const Bindings *bindings)
{
    for (uint32_t i = 0; i < bindings->module->compute.memories.count; i++)
        if (resource_of(bindings_memory(bindings, i))->kind == RESOURCE_PUSH_CONSTANTS)
            return bindings_memory(bindings, i);
    return NULL;
}

static bool is_text(const FileContents *file)
{
    size_t at = has_magic(file, "\xef\xbb\xbf") ? 3 : 0;
    while (at < file->size && (isprint(file->bytes[at]) || isspace(file->bytes[at])))
        at++;
    return at == file->size;
}

static bool push_file(Bindings *bindings, const FileContents *file, const char *path, ShoalError *error)
{
    NpyArray npy;
    const Memory *block = find_push_constants(bindings);
    /* The bytes of a few floats may spell anything, so a file of just the block's size is believed. */
    if (block && file->size > block->size && (is_text(file) || has_magic(file, "PK\3\4")))
        return fail_file(error, path,
                         "this is %s, but the push constants must be %u raw bytes or a .npy file",
                         is_text(file) ? "text" : "an archive", block->size);
    if (!is_npy(file))
        return bindings_push(bindings, file->bytes, file->size, path, error);
    if (!npy_parse_any(file->bytes, file->size, path, &npy, error))
        return false;
    const char *stray =
        block ? find_stray_field(block, file->bytes, (size_t)(npy.items - file->bytes)) : NULL;
    if (stray)
        return fail_file(error, path, "the push constants hold %s, but the array has numbers of the type %s",
                         buffer_list_types(bindings->arena, block), stray);
    uint8_t *items = arena_array(bindings->arena, uint8_t, npy.count *npy.item_size);
    copy_native_items(&npy, items);
    return bindings_push(bindings, items, npy.count * npy.item_size, path, error);
}

bool bindings_load_push(Bindings *bindings, const char *path, ShoalError *error)
{
    enum { MAX_PUSH_FILE_BYTES = 2 << 20 };
    FileContents file = {0};
    bool ok = file_read(path, MAX_PUSH_FILE_BYTES, &file, error) &&
              SHELTER(NULL, error, push_file(bindings, &file, path, error));
    free(file.bytes);
    return ok;
}

/* Writing */

static NpzArray as_saved(Arena *arena, const Memory *memory, Bound *bound)
{
    ShoalArray array = bound_array(memory, bound);
    NpzArray saved = {bound->key, "|u1",      bound->shape,  bound->rank,
                      array.data, array.size, bound->header, bound->header_size};
    Numeric type = numeric_named(bound->type);
    if (type == NUMERIC_COUNT)
        return saved;
    uint32_t bytes = ir_elements[type].bytes;
    saved.type = arena_format(arena, "%c%c%u",
                              bytes == 1             ? '|'
                              : bound->is_big_endian ? '>'
                                                     : '<',
                              ir_elements[type].name[0], bytes);
    if (bound->is_big_endian) {
        uint8_t *items = arena_copy(arena, array.data, array.size);
        swap_bytes(items, array.size, bytes);
        saved.items = items;
    }
    return saved;
}

static bool write_archive(const Bindings *bindings, const char *path, Arena *arena, ShoalError *error)
{
    LIST(NpzArray) arrays = {0};
    FOR_EACH_BINDING (i, bindings) {
        const Given *given = &bindings->given[i];
        for (Bound *bound = given->parts.items; bound && bound < given->parts.items + given->parts.count;
             bound++)
            if (bound->type)
                list_push(arena, &arrays, as_saved(arena, bindings_memory(bindings, i), bound));
    }
    return npz_write(path, arrays.items, arrays.count, error);
}

bool bindings_save(const Bindings *bindings, const char *path, ShoalError *error)
{
    Arena arena = {0};
    bool ok = SHELTER(NULL, error, write_archive(bindings, path, &arena, error));
    arena_free(&arena);
    return ok;
}

static bool write_npy(NpzArray array, const char *path, ShoalError *error)
{
    char header[NPY_MAX_HEADER];
    if (!array.header) {
        array.header_size = npy_header(header, array.type, array.shape, array.rank);
        array.header = header;
    }
    OutputFile file = {0};
    bool ok = output_open(&file, path, error) &&
              output_write(&file, array.header, array.header_size, error) &&
              output_write(&file, array.items, array.size, error) && output_commit(&file, error);
    output_discard(&file);
    return ok;
}

static bool write_one(const Bindings *bindings, const char *binding, const char *path, Arena *arena,
                      ShoalError *error)
{
    BindingPlace place;
    ShoalArray array;
    if (!bindings_find(bindings, binding, &place, error) || !bindings_array(bindings, binding, &array, error))
        return false;
    const Memory *memory = bindings_memory(bindings, place.memory);
    if (path_has_extension(path, ".npy"))
        return write_npy(as_saved(arena, memory, &bindings->given[place.memory].parts.items[place.part]),
                         path, error);
    const char *fault = image_unfit_for_picture(arena, memory, &array);
    if (fault)
        return fail_file(of_kind(ARGUMENT, error), path,
                         "%s cannot be a picture: %s; name a .npy file instead", binding_title(arena, memory),
                         fault);
    return image_write_picture(arena, &array, path, error);
}

bool bindings_save_one(const Bindings *bindings, const char *binding, const char *path, ShoalError *error)
{
    Arena arena = {0};
    bool ok = SHELTER(NULL, error, write_one(bindings, binding, path, &arena, error));
    arena_free(&arena);
    return ok;
}
