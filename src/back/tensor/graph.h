/* A tensor program as an ONNX graph. */
#ifndef SHOAL_BACK_TENSOR_GRAPH_H
#define SHOAL_BACK_TENSOR_GRAPH_H

#include "back/tensor/dataflow.h"

/* Builds and schedules the graph in a Dataflow that has been initialised. */
bool tensor_graph_build(Dataflow *flow, const TensorProgram *program, ShoalError *error);

/* Fills in everything but the file. */
void tensor_graph_count(const Dataflow *flow, ShoalTensorExport *counts, Arena *arena);

/* The model's file. */
void *tensor_graph_write(const Dataflow *flow, const char *name, Arena *arena, size_t *size);

/* Between the files that build it */

/* What a shader can read. */
typedef struct {
    Dataflow *flow;
    const TensorProgram *program;
    Wire *inputs;
    Wire **elements; /* of each input, as they are asked for */
    Wire *memories;  /* by image */
} GraphScope;

/* Leaves only ops that ONNX has, and with a shader's meaning. */
void tensor_graph_expand(Module *module);

/* Adds the nodes of a module's entry for a tensor of lanes, and returns its results, or NULL on failure. */
Wire *tensor_graph_run(GraphScope *scope, const Module *original, Wire lanes, ShoalError *error);

/* Lays an image's tensor out as a `word` reads it, with its mip levels and a cube's borders. */
Wire tensor_graph_memory(Dataflow *flow, const TensorImage *image, Wire texels);

#endif
