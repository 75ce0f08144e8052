/* The public calls that export a shader as a tensor program. */
#include "api/shader.h"
#include "back/tensor/graph.h"
#include "back/tensor/python.h"
#include "export/tensor_program.h"
#include "media/formats/npz.h"

#include <stdlib.h>

enum { MAX_WHOLE_PIXELS = 1 << 28, MAX_NODES = 1 << 23 };

typedef struct {
    ShoalTensorExport result;
    TensorProgram program;
} Export;

static bool take_options(TensorProgram *program, const ShoalShader *shader, const ShoalTensorOptions *given,
                         ShoalError *error)
{
    ShoalTensorOptions *options = &program->options;
    *options = given ? *given : (ShoalTensorOptions){0};
    options->is_static |= options->tile || options->max_iterations;
    options->max_nodes = options->max_nodes ? options->max_nodes : SHOAL_DEFAULT_MAX_NODES;
    if (!CHECK_RESERVED(given, error))
        return false;
    if (options->format != SHOAL_TORCH && options->format != SHOAL_ONNX)
        return fail(error, "the format must be SHOAL_TORCH or SHOAL_ONNX");
    if (shader->options.device == SHOAL_DEVICE_GL)
        return fail(error, "the gl device has no IR to export; use cpu or interp");
    if (shader->options.samples > 1)
        return fail(error,
                    "an export takes one sample in each pixel; export a larger picture and average it");
    if (options->tile > SHOAL_MAX_TILE_PIXELS)
        return fail(error, "a tile may have at most %d pixels", SHOAL_MAX_TILE_PIXELS);
    if (options->max_nodes > MAX_NODES)
        return fail(error, "the limit on nodes may be at most %d", MAX_NODES);
    if (!options->tile && (uint64_t)shader->pipeline.width * shader->pipeline.height > MAX_WHOLE_PIXELS)
        return fail(error, "a picture of more than %d pixels must be exported with ShoalTensorOptions.tile",
                    MAX_WHOLE_PIXELS);
    return true;
}

/* A module is measured, and held to the limit, as the graph that it amounts to. */
static bool write_file(Export *made, ShoalError *error)
{
    TensorProgram *program = &made->program;
    ShoalTensorExport *result = &made->result;
    Dataflow flow;
    dataflow_init(&flow);
    bool ok = tensor_graph_build(&flow, program, error);
    if (ok)
        tensor_graph_count(&flow, result, &program->arena);
    if (ok && program->options.format == SHOAL_ONNX) {
        result->bytes = tensor_graph_write(&flow, program->name, &program->arena, &result->size);
    } else if (ok) {
        Text text = {.arena = &program->arena};
        tensor_python_write(program, &text);
        result->bytes = text.data;
        result->size = text.length;
    }
    arena_free(&flow.arena);
    return ok;
}

ShoalTensorExport *shoal_export_tensors(ShoalShader *shader, const ShoalTensorOptions *options,
                                        ShoalError *error)
{
    Export *made = calloc(1, sizeof *made);
    if (!made) {
        fail(error, "out of memory");
        return NULL;
    }
    if (take_options(&made->program, shader, options, error) && shader_enter(shader, error) &&
        shader_leave(shader,
                     tensor_program_describe(&made->program, &shader->pipeline, error) &&
                         write_file(made, error),
                     error))
        return &made->result;
    shoal_tensor_free(&made->result);
    return NULL;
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

bool shoal_tensor_save_inputs(const ShoalTensorExport *tensors, const char *path, ShoalError *error)
{
    const TensorProgram *program = &((const Export *)tensors)->program;
    Arena arena = {0};
    NpzArray *arrays = arena_array(&arena, NpzArray, program->inputs.count);
    for (uint32_t i = 0; i < program->inputs.count; i++)
        arrays[i] = default_array(&program->inputs.items[i], &arena);
    bool ok = npz_write(path, arrays, program->inputs.count, error);
    arena_free(&arena);
    return ok;
}

void shoal_tensor_free(ShoalTensorExport *tensors)
{
    if (tensors)
        tensor_program_free(&((Export *)tensors)->program);
    free(tensors);
}
