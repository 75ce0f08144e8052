#include "media/formats/npy.h"

#include "media/formats/formats.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What follows `key` and its colon in the header, a Python dictionary; empty when it is not there. */
static const char *value_of(const char *header, const char *key)
{
    const char *found = strstr(header, key);
    found = found ? strchr(found, ':') : NULL;
    return found ? found + 1 + strspn(found + 1, " ") : "";
}

static bool parse_type(const char *text, NpyArray *array)
{
    if (strlen(text) < 5 || !strchr("'\"", text[0]) || !strchr("<>|=", text[1]) || text[4] != text[0])
        return false;
    array->big_endian = text[1] == '>';
    array->kind = text[2];
    array->item_size = (uint32_t)(text[3] - '0');
    return strchr("biuf", array->kind) && strchr(array->kind == 'f' ? "248" : "1248", text[3]);
}

static bool parse_shape(const char *text, NpyArray *array)
{
    if (*text++ != '(')
        return false;
    array->count = 1;
    for (text += strspn(text, " "); *text != ')'; text += strspn(text, "L, ")) {
        if (!isdigit((unsigned char)*text) || array->rank == NPY_MAX_RANK)
            return false;
        char *end;
        size_t length = array->shape[array->rank++] = strtoull(text, &end, 10);
        if (length > UINT32_MAX || __builtin_mul_overflow(array->count, length, &array->count))
            return false;
        text = end;
    }
    return true;
}

/* Records have a list for their type, which may be long. NumPy writes the other two keys after it. */
static bool parse_records(const char *header, size_t length, size_t item_bytes, NpyArray *array)
{
    char tail[256] = {0};
    size_t kept = length < sizeof tail ? length : sizeof tail - 1;
    memcpy(tail, header + length - kept, kept);
    const char *rest = value_of(tail, "'fortran_order'");
    if (memmem(header, length, "'>", 2) || memmem(header, length, "'|O", 3) || rest[0] != 'F' ||
        !parse_shape(value_of(rest, "shape"), array))
        return false;
    array->kind = 'V';
    array->item_size = array->count ? (uint32_t)(item_bytes / array->count) : 0;
    array->items = (const uint8_t *)header + length;
    return array->count * array->item_size == item_bytes;
}

static bool parse(const uint8_t *bytes, size_t size, const char *path, bool takes_records, NpyArray *array,
                  ShoalError *error)
{
    *array = (NpyArray){0};
    const EncodedPicture file = {bytes, size, path};
    if (size < 6 || memcmp(bytes, "\x93NUMPY", 6) != 0)
        return fail_file(error, path, "this is not an NPY file");
    if (size < 12)
        return fail_truncated(&file, error);
    if (bytes[6] < 1 || bytes[6] > 3)
        return fail_file(of_kind(UNSUPPORTED, error), path, "NPY version %u is not supported", bytes[6]);
    size_t start = bytes[6] == 1 ? 10 : 12, length = load_integer(bytes + 8, start - 8, false);
    if (length > size - start)
        return fail_truncated(&file, error);

    char header[1024] = {0};
    memcpy(header, bytes + start, length < sizeof header ? length : sizeof header - 1);
    const char *type = value_of(header, "descr");
    if (takes_records && (type[0] == '[' || (strlen(type) > 2 && type[2] == 'V')))
        return parse_records((const char *)bytes + start, length, size - start - length, array) ||
               fail_file(error, path,
                         "records must be complete, little-endian, in C order and free of objects");
    if (!parse_type(type, array))
        return fail_file(
            of_kind(UNSUPPORTED, error), path, "the array must hold booleans, integers or floats%s",
            strlen(type) > 2 && type[2] == 'c' ? ", not complex numbers: view it as floats" : "");
    if (!parse_shape(value_of(header, "shape"), array))
        return array->rank == NPY_MAX_RANK
                   ? fail_file(of_kind(LIMIT, error), path, "an array can have at most %d dimensions",
                               NPY_MAX_RANK)
                   : fail_file(error, path, "the NPY file is damaged: its shape cannot be read");
    array->column_major = value_of(header, "fortran_order")[0] == 'T';
    array->items = bytes + start + length;
    return array->count <= (size - start - length) / array->item_size || fail_truncated(&file, error);
}

bool npy_parse(const uint8_t *bytes, size_t size, const char *path, NpyArray *array, ShoalError *error)
{
    return parse(bytes, size, path, false, array, error);
}

bool npy_parse_any(const uint8_t *bytes, size_t size, const char *path, NpyArray *array, ShoalError *error)
{
    return parse(bytes, size, path, true, array, error);
}

static size_t column_major_index(const NpyArray *array, size_t index)
{
    size_t stored = 0;
    for (uint32_t axis = array->rank; axis-- > 0; index /= array->shape[axis])
        stored = stored * array->shape[axis] + index % array->shape[axis];
    return stored;
}

void npy_copy_items(const NpyArray *array, uint8_t *to)
{
    size_t size = array->item_size;
    if (!array->column_major)
        memcpy(to, array->items, array->count * size);
    for (size_t i = 0; array->column_major && i < array->count; i++)
        memcpy(to + i * size, array->items + column_major_index(array, i) * size, size);
}

double npy_item(const NpyArray *array, size_t index)
{
    const uint8_t *item =
        array->items + array->item_size * (array->column_major ? column_major_index(array, index) : index);
    union {
        uint64_t bits;
        double value;
    } word = {load_integer(item, array->item_size, array->big_endian)};
    if (array->kind == 'i') {
        uint64_t sign = (uint64_t)1 << (8 * array->item_size - 1);
        return (double)(int64_t)((word.bits ^ sign) - sign);
    }
    if (array->kind != 'f')
        return (double)word.bits;
    if (array->item_size == 2)
        return load_half(item, array->big_endian);
    return array->item_size == 4 ? load_float(item, array->big_endian) : word.value;
}

size_t npy_header(char header[NPY_MAX_HEADER], const char *type, const size_t *shape, uint32_t rank)
{
    enum { PREFIX = 10, ALIGNMENT = 64 };
    size_t length = PREFIX;
    length += (size_t)snprintf(header + length, NPY_MAX_HEADER - length,
                               "{'descr': '%.4s', 'fortran_order': False, 'shape': (", type);
    for (uint32_t i = 0; i < rank; i++)
        length += (size_t)snprintf(header + length, NPY_MAX_HEADER - length, i ? ", %zu" : "%zu", shape[i]);
    length += (size_t)snprintf(header + length, NPY_MAX_HEADER - length, "%s), }", rank == 1 ? "," : "");
    while ((length + 1) % ALIGNMENT)
        header[length++] = ' ';
    header[length++] = '\n';
    const uint8_t prefix[PREFIX] = {
        0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, (uint8_t)(length - PREFIX), (uint8_t)((length - PREFIX) >> 8)};
    memcpy(header, prefix, PREFIX);
    return length;
}

/* Unsigned samples of 8 and 16 bits run from black to white, as in a picture file; the rest are as they are.
 */
static float sample_at(const NpyArray *array, size_t index)
{
    /* Passing through a double would alter the bits of a NaN, in which shaders keep packed integers. */
    if (array->kind == 'f' && array->item_size == 4 && !array->column_major)
        return load_float(array->items + 4 * index, array->big_endian);
    float value = (float)npy_item(array, index);
    return array->kind == 'u' && array->item_size == 2 ? value / 65535 : value;
}

bool npy_decode(const EncodedPicture *file, Picture *picture, ShoalError *error)
{
    NpyArray array;
    if (!npy_parse(file->bytes, file->size, file->path, &array, error))
        return false;
    uint32_t channels = array.rank == 3 ? (uint32_t)array.shape[2] : 1;
    if (array.rank < 2 || array.rank > 3 || channels < 1 || channels > 4)
        return fail_file(error, file->path,
                         "a picture's array must have the shape [H, W], or [H, W, C] with 1 to 4 channels");
    bool bytes = array.kind == 'u' && array.item_size == 1;
    *picture = (Picture){(uint32_t)array.shape[1], (uint32_t)array.shape[0], 1,
                         bytes ? TEXELS_RGBA8 : TEXELS_RGBA32F, NULL};
    if (!picture_allocate(picture, file->path, error))
        return false;
    for (size_t pixel = 0; pixel < picture_texel_count(picture); pixel++) {
        float values[4];
        for (uint32_t i = 0; i < channels; i++)
            values[i] = sample_at(&array, pixel * channels + i);
        picture_store(picture, pixel, values, channels);
    }
    return true;
}

static bool begin(Encoder *encoder)
{
    char header[NPY_MAX_HEADER];
    size_t size =
        npy_header(header, "<f4", (size_t[]){encoder->options.height, encoder->options.width, 4}, 3);
    return output_write(encoder->file, header, size, encoder->error);
}

static bool add(Encoder *encoder, const void *rows, size_t count)
{
    return output_write(encoder->file, rows, count * encoder->options.width * 4 * sizeof(float),
                        encoder->error);
}

const EncoderType npy_encoder = {0, begin, add, NULL, NULL};
