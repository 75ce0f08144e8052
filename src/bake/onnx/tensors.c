/* A model's constants, from the file itself or from files beside it. The machine is little-endian, as ONNX
 * is. */
#include "bake/onnx/importer.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define TYPE(name) ONNX__TENSOR_PROTO__DATA_TYPE__##name

static const struct {
    uint8_t size;
    ElementType type;
    bool is_signed;
} data_types[] = {
    [TYPE(FLOAT)] = {4, ELEMENT_FLOAT},    [TYPE(DOUBLE)] = {8, ELEMENT_FLOAT},
    [TYPE(FLOAT16)] = {2, ELEMENT_FLOAT},  [TYPE(BFLOAT16)] = {2, ELEMENT_FLOAT},
    [TYPE(UINT8)] = {1, ELEMENT_INTEGER},  [TYPE(INT8)] = {1, ELEMENT_INTEGER, true},
    [TYPE(UINT16)] = {2, ELEMENT_INTEGER}, [TYPE(INT16)] = {2, ELEMENT_INTEGER, true},
    [TYPE(UINT32)] = {4, ELEMENT_INTEGER}, [TYPE(INT32)] = {4, ELEMENT_INTEGER, true},
    [TYPE(UINT64)] = {8, ELEMENT_INTEGER}, [TYPE(INT64)] = {8, ELEMENT_INTEGER, true},
    [TYPE(BOOL)] = {1, ELEMENT_BOOL},
};

ElementType onnx_element_type(Graph *graph, int64_t data_type)
{
    if (data_type < 0 || data_type >= (int64_t)COUNT_OF(data_types) || !data_types[data_type].size)
        graph_refuse(graph, "ONNX element type %lld is not supported", (long long)data_type);
    return data_types[data_type].type;
}

static double from_half(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits >> 15 & 1 ? -size : size;
}

static double from_bits(int data_type, uint64_t bits)
{
    union {
        uint64_t bits;
        float single;
        double whole;
    } value = {data_type == TYPE(BFLOAT16) ? bits << 16 : bits};
    int unused = 64 - 8 * data_types[data_type].size;
    switch (data_type) {
    case TYPE(FLOAT):
    case TYPE(BFLOAT16): return value.single;
    case TYPE(DOUBLE): return value.whole;
    case TYPE(FLOAT16): return from_half(bits);
    default:
        return data_types[data_type].is_signed ? (double)((int64_t)(bits << unused) >> unused) : (double)bits;
    }
}

static const char *external_field(const Onnx__TensorProto *tensor, const char *key)
{
    for (size_t i = 0; i < tensor->n_external_data; i++) {
        const Onnx__StringStringEntryProto *entry = tensor->external_data[i];
        if (entry->key && entry->value && strcmp(entry->key, key) == 0)
            return entry->value;
    }
    return "";
}

/* Links are followed before the check, so that a model cannot put another file's bytes in its weights. */
static const char *external_path(Graph *graph, const char *folder, const char *location)
{
    char root[FILE_MAX_PATH], path[FILE_MAX_PATH];
    if (*location == '/' || strstr(arena_format(graph->arena, "/%s/", location), "/../"))
        graph_refuse(graph, "the external data '%s' lies outside the model's folder", location);
    if (!realpath(folder, root) || !realpath(path_join(graph->arena, folder, location), path))
        graph_refuse(graph, "the external data '%s' cannot be read: %s", location, strerror(errno));
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(path, root, length) != 0 || path[length] != '/')
        graph_refuse(graph, "the external data '%s' lies outside the model's folder", location);
    return arena_string(graph->arena, path, strlen(path));
}

static ProtobufCBinaryData read_external(Graph *graph, const Onnx__TensorProto *tensor, const char *folder,
                                         int64_t size)
{
    const char *location = external_field(tensor, "location"), *path = external_path(graph, folder, location);
    long long offset = strtoll(external_field(tensor, "offset"), NULL, 10);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        graph_refuse(graph, "the external data '%s' is not a file", location);
    if (offset < 0 || offset > status.st_size - size)
        graph_refuse(graph, "the external data '%s' is truncated", location);
    uint8_t *bytes = graph_array(graph, uint8_t, size);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = descriptor >= 0 && lseek(descriptor, offset, SEEK_SET) >= 0 &&
                   descriptor_read(descriptor, bytes, (size_t)size) == (size_t)size;
    int reason = errno;
    if (descriptor >= 0)
        close(descriptor);
    if (!is_read)
        graph_refuse(graph, "the external data '%s' cannot be read: %s", location, strerror(reason));
    return (ProtobufCBinaryData){(size_t)size, bytes};
}

typedef struct {
    const void *items;
    size_t count, stride;
} Field;

/* Narrow types lie in the low bytes of a list of int32. */
static Field typed_field(const Onnx__TensorProto *tensor)
{
    switch (tensor->data_type) {
    case TYPE(FLOAT): return (Field){tensor->float_data, tensor->n_float_data, 4};
    case TYPE(DOUBLE): return (Field){tensor->double_data, tensor->n_double_data, 8};
    case TYPE(INT64): return (Field){tensor->int64_data, tensor->n_int64_data, 8};
    case TYPE(UINT32):
    case TYPE(UINT64): return (Field){tensor->uint64_data, tensor->n_uint64_data, 8};
    default: return (Field){tensor->int32_data, tensor->n_int32_data, 4};
    }
}

Node *onnx_constant(Graph *graph, const Onnx__TensorProto *tensor, const char *folder)
{
    ElementType type = onnx_element_type(graph, tensor->data_type);
    Shape shape = graph_shape(graph, tensor->dims, tensor->n_dims);
    size_t count = (size_t)shape_count(shape), size = data_types[tensor->data_type].size;
    ProtobufCBinaryData raw = tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL
                                  ? read_external(graph, tensor, folder, (int64_t)(count * size))
                                  : tensor->raw_data;
    Field field = raw.len ? (Field){raw.data, raw.len / size, size} : typed_field(tensor);
    if (field.count != count)
        graph_refuse(graph, "a constant of %s holds %zu values", shape_text(graph->arena, shape),
                     field.count);
    if (tensor->data_type == TYPE(FLOAT) && count) {
        Node *node = build_node(graph, NODE_CONSTANT, shape, type, NULL);
        node->constant.floats = field.items; /* the arena's, so aligned */
        return node;
    }
    Node *node = build_constant(graph, shape, type);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, (const uint8_t *)field.items + i * field.stride, size);
        constant_set(node, (int64_t)i, from_bits(tensor->data_type, bits));
    }
    return node;
}
