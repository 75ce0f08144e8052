/* A model's constants, from the file itself or from files beside it. The system is little-endian, like ONNX.
 */
#include "bake/onnx/importer.h"

#include <stdlib.h>

const char *onnx_external_field(const Onnx__TensorProto *tensor, const char *key)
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
    const char *name = onnx_external_field(tensor, "location");
    if (*name == '/' || strstr(arena_format(graph->arena, "/%s/", name), "/../"))
        graph_refuse(graph, "the external data '%s' lies outside the model's folder", name);
    if (!file->read_external)
        graph_refuse_as(graph, SHOAL_ERROR_FILE, "the external data '%s' was not given", name);
    uint8_t *bytes = graph_array(graph, uint8_t, (int64_t)size);
    ShoalError error = {0};
    if (!file->read_external(file->user, name, strtoll(onnx_external_field(tensor, "offset"), NULL, 10),
                             bytes, size, &error))
        graph_refuse_as(graph, (ShoalErrorKind)error.kind, "the external data '%s' %s", name, error.message);
    return (ProtobufCBinaryData){size, bytes};
}

typedef struct {
    const void *items;
    size_t count, stride;
} StoredValues;

/* Narrow types lie in the low bytes of a list of int32, and the narrowest share a byte. */
static StoredValues typed_field(const Onnx__TensorProto *tensor)
{
    switch (tensor->data_type) {
    case DATA_FLOAT: return (StoredValues){tensor->float_data, tensor->n_float_data, 4};
    case DATA_DOUBLE: return (StoredValues){tensor->double_data, tensor->n_double_data, 8};
    case DATA_INT64: return (StoredValues){tensor->int64_data, tensor->n_int64_data, 8};
    case DATA_UINT32:
    case DATA_UINT64: return (StoredValues){tensor->uint64_data, tensor->n_uint64_data, 8};
    default: return (StoredValues){tensor->int32_data, tensor->n_int32_data, 4};
    }
}

Node *onnx_constant(Graph *graph, const Onnx__TensorProto *tensor, const OnnxFile *file)
{
    const DataType *type = onnx_data_type(graph, tensor->data_type);
    Shape shape = graph_shape(graph, tensor->dims, tensor->n_dims);
    size_t count = (size_t)shape_count(shape), size = (size_t)(type->bits + 7) / 8;
    size_t per_item = size * 8 / (size_t)type->bits, items = (count + per_item - 1) / per_item;
    ProtobufCBinaryData raw = tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL
                                  ? read_external(graph, tensor, file, items * size)
                                  : tensor->raw_data;
    StoredValues field = raw.len ? (StoredValues){raw.data, raw.len / size, size} : typed_field(tensor);
    if (field.count != items)
        graph_refuse(graph, "a constant of %s holds %zu values", shape_text(graph->arena, shape),
                     field.count * per_item);
    if (tensor->data_type == DATA_FLOAT && count) {
        Node *node = build_node(graph, NODE_CONSTANT, shape, type->element, NULL);
        node->constant.floats = field.items; /* the arena's, so aligned */
        return node;
    }
    Node *node = build_constant(graph, shape, type->element);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, (const uint8_t *)field.items + i / per_item * field.stride, size);
        constant_set(node, (int64_t)i, data_type_decode(type, bits >> (i % per_item * (size_t)type->bits)));
    }
    return node;
}
