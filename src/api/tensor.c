/* The public calls that export a shader as a tensor program. */
#include "api/handles.h"
#include "export/export.h"
#include "front/project/mpv/mpv.h"

#include <stdlib.h>

enum { MAX_WHOLE_PIXELS = 1 << 28, MAX_NODES = 1 << 23 };

typedef struct {
    ShoalTensorExport result;
    TensorProgram program;
    NameList sources; /* which saving must spare */
} Export;

static bool take_options(TensorProgram *program, const ShoalShader *shader, const ShoalTensorOptions *given,
                         ShoalError *error)
{
    ShoalTensorOptions *options = &program->options;
    program->shader_options = &shader->options;
    *options = given ? *given : (ShoalTensorOptions){0};
    options->is_static |= options->tile || options->max_iterations;
    options->max_nodes = options->max_nodes ? options->max_nodes : SHOAL_DEFAULT_MAX_NODES;
    if (!CHECK_RESERVED(given, error) || !mpv_check_fragments_only(&shader->project, error))
        return false;
    if (options->format != SHOAL_TORCH && options->format != SHOAL_ONNX)
        return fail(of_kind(ARGUMENT, error), "the format must be SHOAL_TORCH or SHOAL_ONNX");
    if (shader->options.device == SHOAL_DEVICE_GL)
        return fail(of_kind(UNSUPPORTED, error), "the gl device has no IR to export; use cpu or interp");
    if (shader->options.samples > 1)
        return fail(of_kind(ARGUMENT, error),
                    "an export takes one sample in each pixel; export a larger picture and average it");
    if (options->tile > SHOAL_MAX_TILE_PIXELS)
        return fail(of_kind(LIMIT, error), "a tile may have at most %d pixels", SHOAL_MAX_TILE_PIXELS);
    if (options->max_nodes > MAX_NODES)
        return fail(of_kind(LIMIT, error), "the limit on nodes may be at most %d", MAX_NODES);
    if (!options->tile && (uint64_t)shader->pipeline.width * shader->pipeline.height > MAX_WHOLE_PIXELS)
        return fail(of_kind(LIMIT, error),
                    "a picture of more than %d pixels must be exported with ShoalTensorOptions.tile",
                    MAX_WHOLE_PIXELS);
    return true;
}

static bool make(Export *made, ShoalShader *shader, ShoalError *error)
{
    if (!tensor_program_describe(&made->program, &shader->pipeline, error))
        return false;
    made->sources = project_copy_files(&shader->project, &made->program.arena);
    return tensor_write(&made->program, &shader->project, &made->result, error);
}

ShoalTensorExport *shoal_export_tensors(ShoalShader *shader, const ShoalTensorOptions *options,
                                        ShoalError *error)
{
    Export *made = calloc(1, sizeof *made);
    if (!made) {
        fail_memory(error);
        return NULL;
    }
    if (take_options(&made->program, shader, options, error) &&
        FROM_SHADER(shader, made, error, make(made, shader, error)))
        return &made->result;
    shoal_tensor_free(&made->result);
    return NULL;
}

bool shoal_tensor_save_inputs(const ShoalTensorExport *tensors, const char *path, ShoalError *error)
{
    const Export *made = (const Export *)tensors;
    return shoal_check_output(&(ShoalOutput){.path = path}, made->sources.items, made->sources.count,
                              error) &&
           SHELTER(NULL, error, tensor_save_inputs(&made->program, path, error));
}

void shoal_tensor_free(ShoalTensorExport *tensors)
{
    if (tensors)
        tensor_program_free(&((Export *)tensors)->program);
    free(tensors);
}
