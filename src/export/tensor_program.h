/* What an open shader's pipeline is as a tensor program. */
#ifndef SHOAL_EXPORT_TENSOR_PROGRAM_H
#define SHOAL_EXPORT_TENSOR_PROGRAM_H

#include "back/tensor/program.h"
#include "runtime/pipeline.h"

/* Describes and lowers every pass that the picture needs. `program` has its options, and must be freed even
 * after a failure. Call it between the device's `enter` and `leave`. */
bool tensor_program_describe(TensorProgram *program, Pipeline *pipeline, ShoalError *error);

#endif
