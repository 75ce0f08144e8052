/* An operator's attributes and inputs. */
#include "bake/onnx/importer.h"

#include <math.h>

static int64_t clamped(double value)
{
    return (int64_t)fmax(fmin(value, 0x1p40), -0x1p40);
}

const Onnx__AttributeProto *call_attribute(const Call *call, const char *name)
{
    for (size_t i = 0; i < call->proto->n_attribute; i++)
        if (call->proto->attribute[i]->name && strcmp(call->proto->attribute[i]->name, name) == 0)
            return call->proto->attribute[i];
    return NULL;
}

int64_t call_integer(const Call *call, const char *name, int64_t otherwise)
{
    const Onnx__AttributeProto *attribute = call_attribute(call, name);
    return attribute ? clamped((double)attribute->i) : otherwise;
}

float call_float(const Call *call, const char *name, float otherwise)
{
    const Onnx__AttributeProto *attribute = call_attribute(call, name);
    return attribute ? attribute->f : otherwise;
}

int call_choice(const Call *call, const char *name, const char *const *words)
{
    const Onnx__AttributeProto *attribute = call_attribute(call, name);
    if (!attribute || !attribute->s.len)
        return 0;
    const char *word = arena_string(call->graph->arena, (const char *)attribute->s.data, attribute->s.len);
    for (int i = 0; words[i]; i++)
        if (strcmp(word, words[i]) == 0)
            return i;
    graph_lacks(call->graph, "%s '%s' is not supported", name, graph_safe_name(call->graph->arena, word));
}

Node *call_optional(const Call *call, size_t index)
{
    return index < call->proto->n_input ? call->inputs[index] : NULL;
}

Node *call_input(const Call *call, size_t index)
{
    Node *input = call_optional(call, index);
    if (!input)
        graph_refuse(call->graph, "input %zu is missing", index + 1);
    return input;
}

Node *call_constant(const Call *call, size_t index, const char *what)
{
    Node *input = call_input(call, index);
    if (input->kind != NODE_CONSTANT)
        graph_lacks(call->graph, "its %s must be constant", what);
    return input;
}

Integers call_integers(const Call *call, const char *name, size_t index)
{
    const Onnx__AttributeProto *attribute = call_attribute(call, name);
    if (!attribute && !call_optional(call, index))
        return (Integers){0};
    const Node *input = attribute ? NULL : call_constant(call, index, name);
    int count = graph_size(call->graph, attribute ? (int64_t)attribute->n_ints : shape_count(input->shape));
    int64_t *items = graph_array(call->graph, int64_t, count);
    for (int i = 0; i < count; i++)
        items[i] = clamped(attribute ? (double)attribute->ints[i] : node_value(input, i));
    return (Integers){items, count};
}

Node *call_floats(const Call *call, const char *name, size_t index)
{
    const Onnx__AttributeProto *attribute = call_attribute(call, name);
    if (!attribute) {
        Node *input = call_optional(call, index) ? call_constant(call, index, name) : NULL;
        return input && shape_count(input->shape) ? build_retype(call->graph, input, ELEMENT_FLOAT) : NULL;
    }
    if (!attribute->n_floats)
        return build_number(call->graph, attribute->f);
    Node *node = build_constant(call->graph, SHAPE(call->graph, (int64_t)attribute->n_floats), ELEMENT_FLOAT);
    node->constant.floats = attribute->floats;
    return node;
}

int call_axis(const Call *call, int64_t axis, int rank)
{
    if (axis < -rank || axis >= rank)
        graph_refuse(call->graph, "there is no axis %lld among %d", (long long)axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

uint32_t call_axis_set(const Call *call, Integers axes, int rank)
{
    uint32_t set = 0;
    for (int i = 0; i < axes.count; i++) {
        uint32_t bit = 1U << call_axis(call, axes.items[i], rank);
        if (set & bit)
            graph_refuse(call->graph, "axis %lld is given twice", (long long)axes.items[i]);
        set |= bit;
    }
    return set;
}
