/* An ONNX file to a Graph. The file is not trusted. */
#ifndef SHOAL_BAKE_ONNX_IMPORT_H
#define SHOAL_BAKE_ONNX_IMPORT_H

#include "bake/graph/graph.h"

/* `shapes` are as in ShoalBakeOptions. The graph lives in the arena, and is not yet fused. */
Graph *onnx_import(Arena *arena, const char *path, const char *const *shapes, size_t shape_count,
                   ShoalError *error);

#endif
