/* A model's constants, from the file itself or from files beside it. The system is little-endian, like ONNX.
 */
#include "bake/onnx/importer.h"
#include "base/bits.h"

#include <stdlib.h>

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
        graph_lacks(graph, "ONNX element type %lld is not supported", (long long)data_type);
    return data_types[data_type].type;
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
    case TYPE(FLOAT16): return bits_float(half_to_float((uint32_t)bits));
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

static ProtobufCBinaryData read_external(Graph *graph, const Onnx__TensorProto *tensor, const OnnxFile *file,
                                         size_t size)
{
    const char *name = external_field(tensor, "location");
    if (*name == '/' || strstr(arena_format(graph->arena, "/%s/", name), "/../"))
        graph_refuse(graph, "the external data '%s' lies outside the model's folder", name);
    if (!file->read_external)
        graph_refuse_as(graph, SHOAL_ERROR_FILE, "the external data '%s' was not given", name);
    uint8_t *bytes = graph_array(graph, uint8_t, (int64_t)size);
    ShoalError error = {0};
    if (!file->read_external(file->user, name, strtoll(external_field(tensor, "offset"), NULL, 10), bytes,
                             size, &error))
        graph_refuse_as(graph, (ShoalErrorKind)error.kind, "the external data '%s' %s", name, error.message);
    return (ProtobufCBinaryData){size, bytes};
}

typedef struct {
    const void *items;
    size_t count, stride;
} StoredValues;

/* Narrow types lie in the low bytes of a list of int32. */
static StoredValues typed_field(const Onnx__TensorProto *tensor)
{
    switch (tensor->data_type) {
    case TYPE(FLOAT): return (StoredValues){tensor->float_data, tensor->n_float_data, 4};
    case TYPE(DOUBLE): return (StoredValues){tensor->double_data, tensor->n_double_data, 8};
    case TYPE(INT64): return (StoredValues){tensor->int64_data, tensor->n_int64_data, 8};
    case TYPE(UINT32):
    case TYPE(UINT64): return (StoredValues){tensor->uint64_data, tensor->n_uint64_data, 8};
    default: return (StoredValues){tensor->int32_data, tensor->n_int32_data, 4};
    }
}

Node *onnx_constant(Graph *graph, const Onnx__TensorProto *tensor, const OnnxFile *file)
{
    ElementType type = onnx_element_type(graph, tensor->data_type);
    Shape shape = graph_shape(graph, tensor->dims, tensor->n_dims);
    size_t count = (size_t)shape_count(shape), size = data_types[tensor->data_type].size;
    ProtobufCBinaryData raw = tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL
                                  ? read_external(graph, tensor, file, count * size)
                                  : tensor->raw_data;
    StoredValues field = raw.len ? (StoredValues){raw.data, raw.len / size, size} : typed_field(tensor);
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
