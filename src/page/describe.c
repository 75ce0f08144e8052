/* What a model declares, from which the page makes its form and its guesses:
 *
 *     {"inputs": [PORT...], "outputs": [PORT...], "metadata": [[KEY, VALUE]...], "external": [FILE...]}
 *
 * A port has a "name" and, if declared, a "shape". A size that is left open is its symbol, or "". */
#include "page/browser.h"

#include "bake/onnx/importer.h"
#include "base/attempt.h"
#include "cli/options.h"
#include "cli/report.h"

#include <stdio.h>

static json_t *describe_text(Arena *arena, const char *text)
{
    return json_string(onnx_valid_name(arena, text ? text : ""));
}

static json_t *describe_size(Arena *arena, const Onnx__TensorShapeProto__Dimension *size)
{
    if (size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE && size->dim_value > 0)
        return json_integer(size->dim_value);
    bool is_symbol = size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
    return describe_text(arena, is_symbol ? size->dim_param : "");
}

static json_t *describe_port(Arena *arena, const Onnx__ValueInfoProto *port)
{
    bool is_tensor = port->type && port->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    const Onnx__TensorShapeProto *shape = is_tensor ? port->type->tensor_type->shape : NULL;
    json_t *sizes = shape && shape->n_dim <= GRAPH_MAX_RANK ? json_array() : NULL;
    for (size_t axis = 0; sizes && axis < shape->n_dim; axis++)
        json_array_append_new(sizes, describe_size(arena, shape->dim[axis]));
    return json_pack("{so so*}", "name", describe_text(arena, port->name), "shape", sizes);
}

/* Older models list their weights among the inputs. */
static json_t *describe_inputs(Arena *arena, const Onnx__GraphProto *graph)
{
    json_t *weights = json_object(), *inputs = json_array();
    for (size_t i = 0; i < graph->n_initializer; i++)
        json_object_set_new_nocheck(weights, graph->initializer[i]->name, json_true());
    for (size_t i = 0; i < graph->n_input; i++)
        if (!json_object_get(weights, graph->input[i]->name))
            json_array_append_new(inputs, describe_port(arena, graph->input[i]));
    return inputs;
}

/* Some exporters declare no shapes for the outputs, by which the page tells a detector. */
static json_t *describe_outputs(Arena *arena, const Onnx__GraphProto *declared, const OnnxFile *file)
{
    json_t *outputs = json_array();
    for (size_t i = 0; i < declared->n_output; i++)
        json_array_append_new(outputs, describe_port(arena, declared->output[i]));
    json_t *first = json_array_get(outputs, 0);
    const Graph *graph = first && !json_object_get(first, "shape")
                             ? onnx_import(arena, file, &(ShoalBakeOptions){0}, &(ShoalError){0})
                             : NULL;
    if (graph) {
        Shape shape = graph->outputs.items[0].node->shape;
        json_object_set_new(first, "shape", json_array());
        for (int axis = 0; axis < shape.rank; axis++)
            json_array_append_new(json_object_get(first, "shape"), json_integer(shape.sizes[axis]));
    }
    return outputs;
}

static json_t *describe_external(Arena *arena, const Onnx__GraphProto *graph)
{
    json_t *names = json_array();
    for (size_t i = 0; i < graph->n_initializer; i++) {
        const char *name = onnx_external_field(graph->initializer[i], "location");
        if (graph->initializer[i]->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
            json_array_append_new(names, describe_text(arena, name));
    }
    return names;
}

static bool describe(Arena *arena, const char *name, ShoalError *error)
{
    OnnxFile file = page_read_model(arena, name);
    const Onnx__ModelProto *model = onnx_read_model(arena, &file, error);
    if (!model)
        return false;
    json_t *outputs = describe_outputs(arena, model->graph, &file), *metadata = json_array();
    for (size_t i = 0; i < model->n_metadata_props; i++)
        json_array_append_new(metadata, json_pack("[oo]", describe_text(arena, model->metadata_props[i]->key),
                                                  describe_text(arena, model->metadata_props[i]->value)));
    json_t *all =
        json_pack("{so so so so}", "inputs", describe_inputs(arena, model->graph), "outputs", outputs,
                  "metadata", metadata, "external", describe_external(arena, model->graph));
    return (json_dumpf(all, stdout, JSON_COMPACT) == 0 && fflush(stdout) == 0) || fail_memory(error);
}

int page_describe(int count, char **arguments)
{
    Arena arena = {0};
    ShoalError error = {0};
    return count == 1 && SHELTER(NULL, &error, describe(&arena, arguments[0], &error)) ? STATUS_OK
                                                                                       : report_error(&error);
}
