/* A Dataflow as a ModelProto. Constants are initializers of the outermost graph, where loops see them too.
 * Every inner tensor's name ends in a slash and its number, which no input's or output's name can. */
#include "back/tensor/dataflow.h"

#include <ctype.h>
#include <onnx.pb-c.h>

typedef struct {
    const Dataflow *flow;
    Arena arena;
    char **names; /* by tensor, once it has been mentioned */
    LIST(Onnx__TensorProto *) initializers;
} OnnxWriter;

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and its initializer */
#define NEW_MESSAGE(w, Type, initial) ((Type *)arena_copy(&(w)->arena, &(Type)initial, sizeof(Type)))
#define NEW_POINTERS(w, Type, count) ((Type **)arena_array(&(w)->arena, void *, count))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Protocol buffers hold UTF-8, which a file's name or a name from SPIR-V need not be. */
static char *ascii(OnnxWriter *w, const char *text)
{
    char *copy = arena_strdup(&w->arena, text);
    for (char *c = copy; *c; c++)
        if (!isascii(*c))
            *c = '_';
    return copy;
}

static Onnx__TensorProto *write_constant(OnnxWriter *w, Wire wire)
{
    DataflowTensor *tensor = dataflow_tensor(w->flow, wire);
    Onnx__TensorProto *proto = NEW_MESSAGE(w, Onnx__TensorProto, ONNX__TENSOR_PROTO__INIT);
    proto->name = w->names[wire];
    proto->has_data_type = proto->has_raw_data = true;
    proto->data_type = (int32_t)tensor->element;
    proto->n_dims = tensor->extent.rank;
    proto->dims = tensor->extent.sizes;
    proto->raw_data = (ProtobufCBinaryData){dataflow_byte_count(tensor), (uint8_t *)tensor->data};
    return proto;
}

static char *name_of(OnnxWriter *w, Wire wire)
{
    const DataflowTensor *tensor = dataflow_tensor(w->flow, wire);
    if (w->names[wire])
        return w->names[wire];
    w->names[wire] = arena_format(&w->arena, "%s/%u", tensor->name ? ascii(w, tensor->name) : "", wire);
    if (tensor->data) {
        Onnx__TensorProto *initializer = write_constant(w, wire);
        list_push(&w->arena, &w->initializers, initializer);
    }
    return w->names[wire];
}

static Onnx__ValueInfoProto *write_value(OnnxWriter *w, Wire wire)
{
    const DataflowTensor *tensor = dataflow_tensor(w->flow, wire);
    Onnx__TensorShapeProto *shape = NEW_MESSAGE(w, Onnx__TensorShapeProto, ONNX__TENSOR_SHAPE_PROTO__INIT);
    shape->n_dim = tensor->extent.rank;
    shape->dim = NEW_POINTERS(w, Onnx__TensorShapeProto__Dimension, shape->n_dim);
    for (size_t i = 0; i < shape->n_dim; i++) {
        shape->dim[i] =
            NEW_MESSAGE(w, Onnx__TensorShapeProto__Dimension, ONNX__TENSOR_SHAPE_PROTO__DIMENSION__INIT);
        shape->dim[i]->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        shape->dim[i]->dim_value = tensor->extent.sizes[i];
    }
    Onnx__ValueInfoProto *value = NEW_MESSAGE(w, Onnx__ValueInfoProto, ONNX__VALUE_INFO_PROTO__INIT);
    value->name = name_of(w, wire);
    value->type = NEW_MESSAGE(w, Onnx__TypeProto, ONNX__TYPE_PROTO__INIT);
    value->type->value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    Onnx__TypeProto__Tensor *type = value->type->tensor_type =
        NEW_MESSAGE(w, Onnx__TypeProto__Tensor, ONNX__TYPE_PROTO__TENSOR__INIT);
    type->has_elem_type = true;
    type->elem_type = (int32_t)tensor->element;
    type->shape = shape;
    return value;
}

static Onnx__ValueInfoProto **write_values(OnnxWriter *w, const Wires *wires)
{
    Onnx__ValueInfoProto **values = NEW_POINTERS(w, Onnx__ValueInfoProto, wires->count);
    for (uint32_t i = 0; i < wires->count; i++)
        values[i] = write_value(w, wires->items[i]);
    return values;
}

static Onnx__GraphProto *write_block(OnnxWriter *w, const DataflowBlock *block, char *name);

static Onnx__AttributeProto *write_attribute(OnnxWriter *w, const DataflowNode *node)
{
    const Attribute *attribute = &node->attribute;
    Onnx__AttributeProto *proto = NEW_MESSAGE(w, Onnx__AttributeProto, ONNX__ATTRIBUTE_PROTO__INIT);
    proto->name = node->body ? "body" : (char *)attribute->name;
    proto->has_type = true;
    if (node->body) {
        proto->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__GRAPH;
        proto->g = write_block(w, node->body, arena_format(&w->arena, "loop/%u", node->output));
    } else if (attribute->text) {
        proto->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING;
        proto->has_s = true;
        proto->s = (ProtobufCBinaryData){strlen(attribute->text), (uint8_t *)attribute->text};
    } else if (attribute->constant) {
        proto->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__TENSOR;
        proto->t = write_constant(w, attribute->constant);
    } else {
        proto->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT;
        proto->has_i = true;
        proto->i = attribute->number;
    }
    return proto;
}

static Onnx__NodeProto *write_node(OnnxWriter *w, const DataflowNode *node)
{
    Onnx__NodeProto *proto = NEW_MESSAGE(w, Onnx__NodeProto, ONNX__NODE_PROTO__INIT);
    proto->op_type = (char *)node->op;
    proto->n_input = node->inputs.count;
    proto->input = NEW_POINTERS(w, char, proto->n_input);
    for (uint32_t i = 0; i < node->inputs.count; i++)
        proto->input[i] = name_of(w, node->inputs.items[i]);
    proto->n_output = node->output_count;
    proto->output = NEW_POINTERS(w, char, proto->n_output);
    for (uint32_t i = 0; i < node->output_count; i++)
        proto->output[i] = name_of(w, node->output + i);
    /* Old runtimes name a fused node after its parts, and then refuse a name that occurs twice. */
    proto->name = name_of(w, node->output);
    if (node->body || node->attribute.name) {
        proto->n_attribute = 1;
        proto->attribute = NEW_POINTERS(w, Onnx__AttributeProto, 1);
        proto->attribute[0] = write_attribute(w, node);
    }
    return proto;
}

static Onnx__GraphProto *write_block(OnnxWriter *w, const DataflowBlock *block, char *name)
{
    Onnx__GraphProto *graph = NEW_MESSAGE(w, Onnx__GraphProto, ONNX__GRAPH_PROTO__INIT);
    graph->name = name;
    graph->n_input = block->inputs.count;
    graph->input = write_values(w, &block->inputs);
    graph->n_output = block->outputs.count;
    graph->output = write_values(w, &block->outputs);
    graph->n_node = block->nodes.count;
    graph->node = NEW_POINTERS(w, Onnx__NodeProto, graph->n_node);
    for (uint32_t i = 0; i < block->nodes.count; i++)
        graph->node[i] = write_node(w, block->nodes.items[i]);
    return graph;
}

static void keep_names(OnnxWriter *w, const Wires *wires)
{
    for (uint32_t i = 0; i < wires->count; i++)
        w->names[wires->items[i]] = (char *)dataflow_tensor(w->flow, wires->items[i])->name;
}

void *tensor_graph_write(const Dataflow *flow, const char *name, Arena *arena, size_t *size)
{
    enum { IR_VERSION = 8, IR_VERSION_OF_BIT_CAST = 13 };
    OnnxWriter w = {.flow = flow};
    w.names = NEW_POINTERS(&w, char, flow->tensors.count);
    w.names[0] = "";
    keep_names(&w, &flow->root.inputs);
    keep_names(&w, &flow->root.outputs);

    Onnx__OperatorSetIdProto opset = ONNX__OPERATOR_SET_ID_PROTO__INIT, *opsets = &opset;
    opset.domain = "";
    opset.has_version = true;
    opset.version = flow->opset;
    Onnx__ModelProto model = ONNX__MODEL_PROTO__INIT;
    model.has_ir_version = true;
    model.ir_version = flow->opset >= OPSET_BIT_CAST ? IR_VERSION_OF_BIT_CAST : IR_VERSION;
    model.producer_name = "shoal";
    model.producer_version = SHOAL_VERSION;
    model.n_opset_import = 1;
    model.opset_import = &opsets;
    model.graph = write_block(&w, &flow->root, ascii(&w, *name ? name : "shader"));
    model.graph->n_initializer = w.initializers.count;
    model.graph->initializer = w.initializers.items;

    uint8_t *bytes = arena_alloc(arena, onnx__model_proto__get_packed_size(&model));
    *size = onnx__model_proto__pack(&model, bytes);
    arena_free(&w.arena);
    return bytes;
}
