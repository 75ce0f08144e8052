#include "export/export.h"

#include "back/tensor/dataflow.h"
#include "back/tensor/python.h"
#include "media/formats/npy.h"

/* A module is measured, and held to the limit, as the graph that it amounts to. */
bool tensor_write(TensorProgram *program, Project *project, ShoalTensorExport *result, ShoalError *error)
{
    Dataflow flow;
    dataflow_init(&flow);
    bool ok = tensor_graph_build(&flow, program, error);
    if (ok)
        tensor_graph_count(&flow, result, &program->arena);
    if (ok && program->options.format == SHOAL_ONNX) {
        result->bytes = tensor_graph_write(&flow, program->name, &program->arena, &result->size);
        if (flow.keeps_bits && flow.reads_kept_bits && !program->options.bit_cast)
            project_note(
                project, &project->warnings,
                "the shader seems to keep integers in floats, and the graph loses those whose bits spell "
                "a NaN; ShoalTensorOptions.bit_cast keeps them, but needs a runtime with opset 26");
    } else if (ok) {
        Text text = {.arena = &program->arena};
        tensor_python_write(program, &text);
        result->bytes = text.data;
        result->size = text.length;
    }
    arena_free(&flow.arena);
    return ok;
}

static NpzArray default_array(const TensorInput *input, Arena *arena)
{
    static const char *const types[] = {"<f4", "<i4", "<u4", "|b1"};
    size_t count = tensor_input_size(input);
    size_t *shape = arena_array(arena, size_t, input->rank);
    NpzArray array = {input->name, types[input->kind], shape,
                      input->rank, input->defaults,    .size = count * sizeof(float)};
    for (uint32_t i = 0; i < input->rank; i++)
        shape[i] = input->shape[i];
    if (input->role == INPUT_TILE_OFFSET) {
        array.type = "<i8";
        array.items = arena_new(arena, int64_t);
        array.size = sizeof(int64_t);
    } else if (input->kind == SCALAR_BOOL) {
        uint8_t *bools = arena_alloc(arena, count);
        for (size_t i = 0; i < count; i++)
            bools[i] = ((const uint32_t *)input->defaults)[i] != 0;
        array.items = bools;
        array.size = count;
    } else if (input->has_bytes || !input->defaults) {
        float *floats = arena_array(arena, float, count);
        for (size_t i = 0; input->defaults && i < count; i++)
            floats[i] = (float)((const uint8_t *)input->defaults)[i] / UINT8_MAX;
        array.items = floats;
    }
    return array;
}

bool tensor_save_inputs(const TensorProgram *program, const char *path, ShoalError *error)
{
    Arena arena = {0};
    NpzArray *arrays = arena_array(&arena, NpzArray, program->inputs.count);
    for (uint32_t i = 0; i < program->inputs.count; i++)
        arrays[i] = default_array(&program->inputs.items[i], &arena);
    bool ok = npz_write(path, arrays, program->inputs.count, error);
    arena_free(&arena);
    return ok;
}
