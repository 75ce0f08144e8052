/* Whole programs for other devices, made from an open shader's pipeline. */
#ifndef SHOAL_EXPORT_EXPORT_H
#define SHOAL_EXPORT_EXPORT_H

#include "back/tensor/program.h"
#include "runtime/pipeline.h"

/* An open shader's pipeline as a tensor program, and the files that are made of that. */

/* Describes and lowers every pass that the picture needs. `program` has its options, and must be freed even
 * after a failure. Call it between the device's `enter` and `leave`. */
bool tensor_program_describe(TensorProgram *program, Pipeline *pipeline, ShoalError *error);

/* The PyTorch module or the ONNX graph, and its figures, in the program's arena. The project takes any
 * warning. */
bool tensor_write(TensorProgram *program, Project *project, ShoalTensorExport *result, ShoalError *error);

/* The defaults of the inputs, as a .npz file. */
bool tensor_save_inputs(const TensorProgram *program, const char *path, ShoalError *error);

/* A shader as a program for MN-Core 2, with the manifest and the host's code that go with it. */
typedef struct {
    ShoalVsm vsm;
    Arena arena;
    NameList sources; /* which saving must spare */
    bool force;
} VsmExport;

/* Once the shader has compiled, it seeks to `frame`, unless that is NULL. */
bool vsm_export(VsmExport *made, Pipeline *pipeline, const uint32_t *frame, ShoalError *error);
bool vsm_export_save(const ShoalVsm *vsm, const char *path, ShoalError *error);

#endif
