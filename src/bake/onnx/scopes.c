/* The names of a graph, a branch or a function, and the attributes that a function's nodes borrow. */
#include "bake/onnx/walk.h"

#include <stdlib.h>

enum { MAX_DEPTH = 64 };

/* Fields that only some protocol files have. cmake/Onnx.cmake takes them out, so every build reads them
 * alike. */
enum { FIELD_NODE_OVERLOAD = 8, FIELD_FUNCTION_DEFAULT = 11, FIELD_FUNCTION_OVERLOAD = 13 };

bool onnx_is_standard(const char *domain)
{
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

int onnx_find_opset(Onnx__OperatorSetIdProto *const *imports, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (onnx_is_standard(imports[i]->domain) && imports[i]->version > 0)
            return imports[i]->version < INT16_MAX ? (int)imports[i]->version : INT16_MAX;
    return 0;
}

/* Names. */

static int compare_values(const void *a, const void *b)
{
    return strcmp(((const Value *)a)->name, ((const Value *)b)->name);
}

/* qsort may leave equal names in any order, and the last initializer of a name is the one that counts. */
static int compare_declarations(const void *a, const void *b)
{
    int order = compare_values(a, b);
    return order ? order : (int)((const Value *)a)->order - (int)((const Value *)b)->order;
}

static void declare(Graph *graph, Scope *scope, Value value)
{
    value.scope = scope;
    value.order = scope->values.count;
    if (value.name && *value.name)
        list_push(graph->arena, &scope->values, value);
}

/* Adds the nodes' outputs, and sorts them all. Older models list every initializer as an input too. */
static Scope *index_values(Graph *graph, Scope *scope)
{
    if (scope->depth > MAX_DEPTH)
        graph_exceeds(graph, "branches and functions are nested over %d deep, or a function calls itself",
                      MAX_DEPTH);
    scope->states = graph_array(graph, uint8_t, (int64_t)scope->node_count);
    for (size_t i = 0; i < scope->node_count; i++)
        for (size_t j = 0; j < scope->nodes[i]->n_output; j++)
            declare(graph, scope, (Value){scope->nodes[i]->output[j], .producer = i + 1});
    if (!scope->values.count)
        return scope;

    Value *values = scope->values.items, *last = values;
    qsort(values, scope->values.count, sizeof *values, compare_declarations);
    for (const Value *value = values + 1; value < values + scope->values.count; value++) {
        if (compare_values(last, value) != 0)
            *++last = *value;
        else if (last->producer || value->producer || (last->input && value->input))
            graph_refuse(graph, "the tensor '%s' is defined twice", value->name);
        else if (value->initializer)
            *last = *value;
    }
    scope->values.count = (uint32_t)(last + 1 - values);
    return scope;
}

Scope *scope_of_graph(Graph *graph, const Onnx__GraphProto *body, Scope *outer)
{
    Scope *scope = arena_new(graph->arena, Scope);
    *scope = outer ? (Scope){outer, .opset = outer->opset, .depth = outer->depth + 1,
                             .function = outer->function, .caller = outer->caller}
                   : (Scope){0};
    scope->nodes = body->node;
    scope->node_count = body->n_node;
    for (size_t i = 0; i < body->n_initializer; i++)
        declare(graph, scope, (Value){body->initializer[i]->name, .initializer = body->initializer[i]});
    for (size_t i = 0; !outer && i < body->n_input; i++)
        declare(graph, scope, (Value){body->input[i]->name, .input = body->input[i]});
    for (size_t i = 0; i < body->n_output; i++)
        list_push(graph->arena, &scope->outputs, body->output[i]->name);
    return index_values(graph, scope);
}

Value *scope_find(Graph *graph, const Scope *scope, const char *name)
{
    Value key = {.name = name ? name : ""};
    for (; scope; scope = scope->outer) {
        Value *value = scope->values.count ? bsearch(&key, scope->values.items, scope->values.count,
                                                     sizeof key, compare_values)
                                           : NULL;
        if (value)
            return value;
    }
    graph_refuse(graph, "the tensor '%s' is used but never defined", key.name);
}

/* Functions. */

/* The bytes of a string or a message with this number, from `*next` on. They have no data once none is left.
 * protobuf-c keeps them apart from the fields that it knows. */
static ProtobufCBinaryData newer_field(const ProtobufCMessage *message, uint32_t number, unsigned *next)
{
    while (*next < message->n_unknown_fields) {
        const ProtobufCMessageUnknownField *field = &message->unknown_fields[(*next)++];
        if (field->tag != number || field->wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
            continue;
        size_t prefix = 1;
        while (prefix < field->len && field->data[prefix - 1] & 0x80)
            prefix++;
        return (ProtobufCBinaryData){field->len - prefix, field->data + prefix};
    }
    return (ProtobufCBinaryData){0};
}

static bool same_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

const Onnx__FunctionProto *scope_find_function(const Onnx__ModelProto *model, const Onnx__NodeProto *node)
{
    ProtobufCBinaryData wanted = newer_field(&node->base, FIELD_NODE_OVERLOAD, &(unsigned){0});
    for (size_t i = 0; i < model->n_functions; i++) {
        const Onnx__FunctionProto *function = model->functions[i];
        ProtobufCBinaryData overload = newer_field(&function->base, FIELD_FUNCTION_OVERLOAD, &(unsigned){0});
        if (same_text(function->name, node->op_type) && same_text(function->domain, node->domain) &&
            overload.len == wanted.len &&
            (!wanted.len || memcmp(overload.data, wanted.data, wanted.len) == 0))
            return function;
    }
    return NULL;
}

Scope *scope_of_call(Graph *graph, const Onnx__FunctionProto *function, const Onnx__NodeProto *caller,
                     const Scope *from)
{
    int opset = onnx_find_opset(function->opset_import, function->n_opset_import);
    Scope *scope = arena_new(graph->arena, Scope);
    *scope = (Scope){.nodes = function->node,
                     .node_count = function->n_node,
                     .opset = opset ? opset : from->opset,
                     .depth = from->depth + 1,
                     .function = function,
                     .caller = caller};
    for (size_t i = 0; i < function->n_input; i++)
        declare(graph, scope, (Value){function->input[i], .is_left_out = true});
    for (size_t i = 0; i < function->n_output; i++)
        list_push(graph->arena, &scope->outputs, function->output[i]);
    return index_values(graph, scope);
}

/* The caller's, or else the function's default; NULL if there is neither. */
static const Onnx__AttributeProto *referred_attribute(Graph *graph, const Scope *scope, const char *name)
{
    const Onnx__AttributeProto *attribute = call_attribute(&(Call){.proto = scope->caller}, name);
    for (unsigned next = 0; !attribute;) {
        ProtobufCBinaryData bytes = newer_field(&scope->function->base, FIELD_FUNCTION_DEFAULT, &next);
        if (!bytes.data)
            return NULL;
        attribute = onnx_unpack(graph->arena, &onnx__attribute_proto__descriptor, bytes.data, bytes.len);
        if (!attribute)
            graph_refuse(graph, "a function's default attribute is damaged");
        attribute = same_text(attribute->name, name) ? attribute : NULL;
    }
    if (attribute->g)
        graph_lacks(graph, "a graph cannot be handed to a function");
    return attribute;
}

const Onnx__NodeProto *scope_node(Graph *graph, const Scope *scope, size_t index)
{
    const Onnx__NodeProto *given = scope->nodes[index];
    if (!scope->function)
        return given;
    Onnx__NodeProto *node = arena_copy(graph->arena, given, sizeof *given);
    node->attribute = arena_array(graph->arena, Onnx__AttributeProto *, given->n_attribute);
    node->n_attribute = 0;
    for (size_t i = 0; i < given->n_attribute; i++) {
        const Onnx__AttributeProto *own = given->attribute[i];
        const Onnx__AttributeProto *source =
            same_text(own->ref_attr_name, "") ? own : referred_attribute(graph, scope, own->ref_attr_name);
        if (source) {
            node->attribute[node->n_attribute] = arena_copy(graph->arena, source, sizeof *source);
            node->attribute[node->n_attribute++]->name = own->name;
        }
    }
    return node;
}
