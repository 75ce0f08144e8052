/* Reads the file, gives the graph its inputs and outputs, and has the nodes between them built. */
#include "bake/onnx/walk.h"
#include "base/format.h"
#include "base/prefix.h"

#include <jansson.h>
#include <math.h>

enum { FIRST_OPSET = 7, MAX_UNPACK_STACK = 256 << 10, MAX_UNPACK_GIB = 3 };

typedef struct {
    Walk walk;
    const ShoalBakeOptions *options;
    int opset;
    Original *originals;
} Importer;

/* Parsing. */

typedef struct {
    Arena *arena;
    uintptr_t stack;
    uint64_t bytes;
} UnpackBudget;

/* protobuf-c recurses once for each nested message, without limit, but allocates as it goes. */
static void *budget_alloc(void *context, size_t size)
{
    UnpackBudget *budget = context;
    budget->bytes += size;
    if (budget->stack - (uintptr_t)__builtin_frame_address(0) > MAX_UNPACK_STACK ||
        budget->bytes >> 30 >= MAX_UNPACK_GIB)
        return NULL;
    return arena_alloc(budget->arena, size);
}

static void budget_free(void *context, void *memory)
{
    (void)context, (void)memory;
}

const void *onnx_unpack(Arena *arena, const ProtobufCMessageDescriptor *kind, const void *bytes, size_t size)
{
    UnpackBudget budget = {arena, (uintptr_t)__builtin_frame_address(0), 0};
    return protobuf_c_message_unpack(kind, &(ProtobufCAllocator){budget_alloc, budget_free, &budget}, size,
                                     bytes);
}

const Onnx__ModelProto *onnx_read_model(Arena *arena, const OnnxFile *file, ShoalError *error)
{
    static const char pointer[] = "version https://git-lfs";
    const Onnx__ModelProto *model =
        onnx_unpack(arena, &onnx__model_proto__descriptor, file->bytes, file->size);
    if (file->size >= strlen(pointer) && memcmp(file->bytes, pointer, strlen(pointer)) == 0)
        fail(error, "this is a Git LFS pointer, not the model; fetch it with 'git lfs pull'");
    else if (!model || !model->graph)
        fail(error,
             file->size ? "this is not an ONNX model, or it is truncated or damaged" : "the file is empty");
    return error->failed ? NULL : model;
}

const char *onnx_valid_name(Arena *arena, const char *name)
{
    Text text = {.arena = arena};
    while (*name) {
        name += name[0] == '\r' && name[1] == '\n';
        uint8_t first = (uint8_t)*name;
        size_t size = strnlen(name, 1U + (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0));
        json_t *character = json_stringn(first == '\r' ? "\n" : name, size);
        text_print(&text, "%s", character ? json_string_value(character) : "\xef\xbf\xbd");
        name += character ? size : 1;
        json_decref(character);
    }
    return text.length ? text.data : "";
}

/* Inputs and outputs. */

static Port make_port(Arena *arena, const Onnx__ValueInfoProto *declared, Node *node)
{
    Port port = {onnx_valid_name(arena, declared->name), .node = node};
    bool is_tensor = declared->type && declared->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    if (is_tensor && declared->type->tensor_type->elem_type == ONNX__TENSOR_PROTO__DATA_TYPE__UINT8)
        port.bytes = PORT_UINT8;
    if (is_tensor && declared->type->tensor_type->elem_type == ONNX__TENSOR_PROTO__DATA_TYPE__INT8)
        port.bytes = PORT_INT8;
    return port;
}

static void add_metadata(Graph *graph, const Onnx__ModelProto *model)
{
    for (size_t i = 0; i < model->n_metadata_props; i++) {
        const Onnx__StringStringEntryProto *entry = model->metadata_props[i];
        if (entry->key && entry->value)
            list_push(graph->arena, &graph->metadata,
                      (ModelProperty){onnx_valid_name(graph->arena, entry->key),
                                      onnx_valid_name(graph->arena, entry->value)});
    }
}

/* What follows "NAME=" in the last of the constants that is for this input, or NULL. */
static const char *fixed_values(const ShoalBakeOptions *options, const char *name, bool *used)
{
    const char *values = NULL;
    for (uint32_t i = 0; i < options->constant_count; i++) {
        const char *text = options->constants[i], *equals = strrchr(text, '=');
        if (equals && (size_t)(equals - text) == strlen(name) && starts_with(text, name)) {
            values = equals + 1;
            used[i] = true;
        }
    }
    return values;
}

/* One value fills the input. A list whose length is left open is as long as the values. */
static Node *fixed_input(Graph *graph, const Onnx__ValueInfoProto *input, Shape shape, const DataType *type,
                         const char *text)
{
    LIST(double) values = {0};
    for (const char *at = text;;) {
        char *end;
        double value = format_read_double(at, &end);
        if (end == at || (*end && *end != ',') || !isfinite(value))
            graph_refuse_as(graph, SHOAL_ERROR_ARGUMENT,
                            "the constant for '%s' must be numbers with commas between, not '%s'",
                            input->name, text);
        if (value < data_type_lowest(type) || value > data_type_highest(type) ||
            (type->element != ELEMENT_FLOAT && value != trunc(value)))
            graph_refuse_as(graph, SHOAL_ERROR_ARGUMENT, "the type of the input '%s' cannot hold %.15g",
                            input->name, value);
        list_push(graph->arena, &values, value);
        if (!*end)
            break;
        at = end + 1;
    }
    const Onnx__TensorShapeProto *declared = input->type->tensor_type->shape;
    if (declared && declared->n_dim == 1 && shape.sizes[0] == 1 &&
        (declared->dim[0]->value_case != ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE ||
         declared->dim[0]->dim_value < 1))
        shape = SHAPE(graph, values.count);
    if (values.count != 1 && values.count != shape_count(shape))
        graph_refuse_as(graph, SHOAL_ERROR_ARGUMENT, "the input '%s' is %s, but its constant has %u values",
                        input->name, shape_text(graph->arena, shape), values.count);
    Node *node = build_constant(graph, shape, type->element);
    for (int64_t i = 0, count = shape_count(shape); i < count; i++)
        constant_set(node, i, values.items[values.count > 1 ? i : 0]);
    return node;
}

static bool is_state(const ShoalBakeOptions *options, const char *name)
{
    for (uint32_t i = 0; i < options->state_count; i++)
        for (const char *at = options->states[i]; (at = strchr(at, '='));)
            if (strcmp(++at, name) == 0)
                return true;
    return false;
}

static void add_inputs(const Importer *importer, Scope *scope)
{
    Graph *graph = importer->walk.graph;
    const Onnx__GraphProto *model = importer->walk.model->graph;
    const ShoalBakeOptions *options = importer->options;
    bool *used = arena_array(graph->arena, bool, options->shape_count);
    bool *fixes = arena_array(graph->arena, bool, options->constant_count);
    for (size_t i = 0, given = 0; i < model->n_input; i++) {
        const Onnx__ValueInfoProto *input = model->input[i];
        Value *value = scope_find(graph, scope, input->name);
        const char *fixed = fixed_values(options, input->name, fixes);
        if (value->initializer && !fixed)
            continue;
        if (!input->type || input->type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE)
            graph_lacks(graph, "the input '%s' is not a tensor", input->name);
        bool is_fed = is_state(options, input->name), is_first = !fixed && !is_fed && !given++,
             is_open = false;
        Shape shape = onnx_input_shape(graph, input, is_first, options->shapes, options->shape_count, used,
                                       importer->walk.resizes, is_fed ? &is_open : NULL);
        graph->current_name = input->name;
        const DataType *type = value->facts.type = onnx_data_type(graph, input->type->tensor_type->elem_type);
        value->node = fixed ? fixed_input(graph, input, shape, type, fixed)
                            : build_node(graph, NODE_INPUT, shape, type->element, NULL);
        if (fixed)
            continue;
        Port port = make_port(graph->arena, input, value->node);
        port.is_open = is_open;
        list_push(graph->arena, &graph->inputs, port);
    }
    for (size_t i = 0; i < options->shape_count; i++)
        if (!used[i])
            graph_refuse_as(graph, SHOAL_ERROR_ARGUMENT,
                            "the shape '%s' names no input or symbolic size of the model",
                            options->shapes[i]);
    for (uint32_t i = 0; i < options->constant_count; i++)
        if (!fixes[i])
            graph_refuse_as(
                graph, SHOAL_ERROR_ARGUMENT,
                "the constant '%s' must start with the name of one of the model's inputs, and '='",
                options->constants[i]);
}

static bool is_output(const Graph *graph, const char *name)
{
    for (uint32_t i = 0; i < graph->outputs.count; i++)
        if (strcmp(graph->outputs.items[i].name, name) == 0)
            return true;
    return false;
}

/* An output whose length the data decide gets another that says it. */
static void add_length(Graph *graph, Port *port)
{
    port->open_axis = node_open_axis(port->node);
    if (port->open_axis < 0 && port->node->open->capacity > 1)
        graph_lacks(graph, "the output '%s' does not keep NonMaxSuppression's boxes along one axis",
                    port->name);
    if (port->open_axis < 0)
        return;
    port->length = arena_format(graph->arena, "%s_length", port->name);
    while (is_output(graph, port->length))
        port->length = arena_format(graph->arena, "%s_", port->length);
    Port length = {port->length, .node = graph_open_length(graph, port->node)};
    list_push(graph->arena, &graph->outputs, length);
}

static void add_outputs(Walk *walk, const Scope *scope)
{
    Graph *graph = walk->graph;
    for (size_t i = 0; i < walk->model->graph->n_output; i++) {
        const Onnx__ValueInfoProto *output = walk->model->graph->output[i];
        Value *value = scope_find(graph, scope, output->name);
        Port port = make_port(graph->arena, output, walk_value(walk, value));
        if (!port.node)
            graph_lacks(graph, "the output '%s' is not supported", value->name);
        list_push(graph->arena, &graph->outputs, port);
    }
    for (uint32_t i = 0, count = graph->outputs.count; i < count; i++)
        if (graph->outputs.items[i].node->open)
            add_length(graph, &graph->outputs.items[i]);
}

/* Shapes that disagree may be the fault of a state whose sizes were guessed. */
static const char *explain_complaints(const Walk *walk)
{
    Graph *graph = walk->graph;
    graph->refusal_kind = walk->complaints.items[0].kind;
    for (uint32_t i = 0; graph->refusal_kind == SHOAL_ERROR_INPUT && i < graph->inputs.count; i++) {
        if (graph->inputs.items[i].is_open) {
            graph->refusal_kind = SHOAL_ERROR_ARGUMENT;
            return arena_format(
                graph->arena,
                "the state '%s' has no fixed size, and %s does not do; give its name and shape "
                "with ShoalBakeOptions.shapes (%s)",
                graph->inputs.items[i].name, shape_text(graph->arena, graph->inputs.items[i].node->shape),
                walk_complaints(walk));
        }
    }
    return walk_complaints(walk);
}

/* Returns NULL, or why there is no graph. */
static const char *build_graph(Importer *importer, Arena *arena)
{
    jmp_buf on_refusal;
    Walk *walk = &importer->walk;
    walk->graph = arena_new(arena, Graph);
    *walk->graph = (Graph){.arena = arena, .on_refusal = &on_refusal, .current_name = ""};
    add_metadata(walk->graph, walk->model);
    if (strcmp(graph_property(walk->graph, "onnx.infer"), "onnxruntime.quant") == 0)
        walk->rounded = arena_new(arena, Rounded);
    if (setjmp(on_refusal))
        return walk->graph->refusal;
    Scope *scope = scope_of_graph(walk->graph, walk->model->graph, NULL);
    if (!scope->values.count || !scope->outputs.count)
        graph_refuse(walk->graph, "the model has no outputs");
    scope->opset = importer->opset;
    scope->originals = importer->originals;
    add_inputs(importer, scope);
    walk_scope(walk, scope);
    if (walk->complaints.count)
        return explain_complaints(walk);
    add_outputs(walk, scope);
    return NULL;
}

Graph *onnx_import(Arena *arena, const OnnxFile *file, const ShoalBakeOptions *options, ShoalError *error)
{
    const Onnx__ModelProto *model = onnx_read_model(arena, file, error);
    if (!model)
        return NULL;
    Importer importer = {{.lasting = arena, .model = model, .file = file},
                         options,
                         onnx_find_opset(model->opset_import, model->n_opset_import),
                         arena_array(arena, Original, model->graph->n_node)};
    if (!importer.opset)
        fail(error, "the model names no ONNX opset; is the file truncated?");
    else if (importer.opset < FIRST_OPSET)
        fail(of_kind(UNSUPPORTED, error), "opset %d is too old: the first supported is %d", importer.opset,
             FIRST_OPSET);
    if (error->failed)
        return NULL;
    /* A trial at the declared sizes shows what each literal shape in the model stands for. */
    if (options->shape_count) {
        Arena scratch = {0};
        Importer trial = importer;
        build_graph(&trial, &scratch);
        arena_free(&scratch);
    }
    importer.walk.resizes = true;
    const char *refusal = build_graph(&importer, arena);
    importer.walk.graph->on_refusal = NULL;
    if (refusal)
        fail(error_of_kind(importer.walk.graph->refusal_kind, error), "%s", onnx_valid_name(arena, refusal));
    return refusal ? NULL : importer.walk.graph;
}
