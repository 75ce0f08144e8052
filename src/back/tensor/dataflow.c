#include "back/tensor/dataflow.h"

void dataflow_init(Dataflow *flow)
{
    *flow = (Dataflow){.current = &flow->root, .opset = OPSET_BASE};
    list_push(&flow->arena, &flow->tensors, (DataflowTensor){0});
}

static Wire add_tensor(Dataflow *flow, DataflowTensor tensor)
{
    list_push(&flow->arena, &flow->tensors, tensor);
    return flow->tensors.count - 1;
}

/* Constants */

size_t dataflow_byte_count(const DataflowTensor *constant)
{
    Element element = constant->element;
    size_t size = element == AS_BOOL ? 1 : element == AS_INT64 || element == AS_DOUBLE ? 8 : 4;
    for (uint32_t i = 0; i < constant->extent.rank; i++)
        size *= (size_t)constant->extent.sizes[i];
    return size;
}

Wire dataflow_constant(Dataflow *flow, Element element, Extent extent, const void *data)
{
    DataflowTensor tensor = {.element = element, .extent = extent};
    tensor.data = arena_copy(&flow->arena, data, dataflow_byte_count(&tensor));
    return add_tensor(flow, tensor);
}

static Wire *find_scalar(const Dataflow *flow, Element element, uint64_t bits)
{
    for (uint64_t hash = (bits + element) * 0x9e3779b97f4a7c15U >> 32;; hash++) {
        Wire *slot = &flow->scalars[hash & (flow->scalar_capacity - 1)];
        const DataflowTensor *tensor = dataflow_tensor(flow, *slot);
        if (!*slot || (tensor->element == element && *(const uint64_t *)tensor->data == bits))
            return slot;
    }
}

static void grow_scalars(Dataflow *flow)
{
    const Wire *old = flow->scalars;
    uint32_t old_capacity = flow->scalar_capacity;
    flow->scalar_capacity = old_capacity ? 4 * old_capacity : 256;
    flow->scalars = arena_array(&flow->arena, Wire, flow->scalar_capacity);
    for (uint32_t i = 0; i < old_capacity; i++) {
        const DataflowTensor *tensor = dataflow_tensor(flow, old[i]);
        if (old[i])
            *find_scalar(flow, tensor->element, *(const uint64_t *)tensor->data) = old[i];
    }
}

/* ONNX and every processor that shoal runs on are little-endian, so narrower types are a prefix of `bits`. */
Wire dataflow_scalar(Dataflow *flow, Element element, uint64_t bits)
{
    if (2 * flow->scalar_count >= flow->scalar_capacity)
        grow_scalars(flow);
    Wire *slot = find_scalar(flow, element, bits);
    if (!*slot) {
        *slot = add_tensor(
            flow, (DataflowTensor){.element = element, .data = arena_copy(&flow->arena, &bits, sizeof bits)});
        flow->scalar_count++;
    }
    return *slot;
}

Wire dataflow_sizes(Dataflow *flow, Extent extent)
{
    return dataflow_constant(flow, AS_INT64, (Extent){1, {extent.rank}}, extent.sizes);
}

/* Nodes */

Wire dataflow_input(Dataflow *flow, const char *name, Element element, Extent extent)
{
    Wire wire =
        add_tensor(flow, (DataflowTensor){name, element, extent.rank > 0, extent, .block = flow->current});
    list_push(&flow->arena, &flow->current->inputs, wire);
    return wire;
}

DataflowNode *dataflow_add(Dataflow *flow, const char *op, Element element, const Wire *inputs,
                           uint32_t count)
{
    DataflowTensor output = {.element = element, .block = flow->current};
    for (uint32_t i = 0; i < count; i++)
        output.is_wide |= dataflow_tensor(flow, inputs[i])->is_wide;
    DataflowNode *node = arena_new(&flow->arena, DataflowNode);
    *node = (DataflowNode){op,
                           {arena_copy(&flow->arena, inputs, count * sizeof *inputs), count, count},
                           add_tensor(flow, output),
                           .output_count = 1};
    list_push(&flow->arena, &flow->current->nodes, node);
    return node;
}

Wire dataflow_with(Dataflow *flow, const char *op, Element element, const Wire *inputs, uint32_t count,
                   Attribute attribute)
{
    DataflowNode *node = dataflow_add(flow, op, element, inputs, count);
    node->attribute = attribute;
    return node->output;
}

/* An output must be made by a node of its own block, and serve no other output. */
void dataflow_output(Dataflow *flow, Wire wire, const char *name, Extent extent)
{
    const DataflowBlock *block = flow->current;
    bool needs_copy = dataflow_tensor(flow, wire)->block != block;
    for (uint32_t i = 0; i < block->inputs.count; i++)
        needs_copy |= block->inputs.items[i] == wire;
    for (uint32_t i = 0; i < block->outputs.count; i++)
        needs_copy |= block->outputs.items[i] == wire;
    if (needs_copy)
        wire = dataflow_unary(flow, "Identity", wire);
    dataflow_tensor(flow, wire)->extent = extent;
    if (name)
        dataflow_tensor(flow, wire)->name = name;
    list_push(&flow->arena, &flow->current->outputs, wire);
}

Wire dataflow_unary(Dataflow *flow, const char *op, Wire x)
{
    return dataflow_add(flow, op, dataflow_tensor(flow, x)->element, &x, 1)->output;
}

Wire dataflow_binary(Dataflow *flow, const char *op, Wire x, Wire y)
{
    return dataflow_add(flow, op, dataflow_tensor(flow, x)->element, (Wire[]){x, y}, 2)->output;
}

Wire dataflow_gather(Dataflow *flow, Wire x, Wire indices, int64_t axis)
{
    return dataflow_with(flow, "Gather", dataflow_tensor(flow, x)->element, (Wire[]){x, indices}, 2,
                         (Attribute){axis ? "axis" : NULL, .number = axis});
}

Wire dataflow_reshape(Dataflow *flow, Wire x, Extent extent)
{
    return dataflow_binary(flow, "Reshape", x, dataflow_sizes(flow, extent));
}

Wire dataflow_cast(Dataflow *flow, Wire x, Element element)
{
    if (dataflow_tensor(flow, x)->element == element)
        return x;
    return dataflow_with(flow, "Cast", element, &x, 1, (Attribute){"to", .number = element});
}
