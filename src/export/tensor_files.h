/* The files of a tensor export. */
#ifndef SHOAL_EXPORT_TENSOR_FILES_H
#define SHOAL_EXPORT_TENSOR_FILES_H

#include "back/tensor/program.h"

/* The PyTorch module or the ONNX graph, and its figures, in the program's arena. */
bool tensor_write(TensorProgram *program, ShoalTensorExport *result, ShoalError *error);

/* The defaults of the inputs, as a .npz file. */
bool tensor_save_inputs(const TensorProgram *program, const char *path, ShoalError *error);

#endif
