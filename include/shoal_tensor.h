/* Exporting a shader as a tensor program: a PyTorch module or an ONNX graph. docs/guides/export.md describes
 * their inputs and outputs. Include shoal.h, whose conventions hold here. */
#ifndef SHOAL_TENSOR_H
#define SHOAL_TENSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ShoalError;
struct ShoalShader;

enum { SHOAL_DEFAULT_MAX_NODES = 500000, SHOAL_MAX_TILE_PIXELS = 1 << 20 };

typedef enum { SHOAL_TORCH, SHOAL_ONNX } ShoalTensorFormat;

typedef struct {
    ShoalTensorFormat format;
    bool is_static;          /* unroll every loop; each of the next two implies it */
    uint32_t tile;           /* draw this many pixels from an offset, rather than the whole picture */
    uint32_t max_iterations; /* cut a loop short here if it has no bound, or one too large to unroll */
    bool lower_math;         /* polynomials in place of sin, exp, pow and the like */
    uint32_t max_nodes;      /* SHOAL_DEFAULT_MAX_NODES */
    uint32_t frame;          /* whose clock gives the inputs' defaults */
    uint64_t bit_cast;       /* 1 lets a graph use BitCast, which keeps a NaN's bits but needs opset 26 */
    uint64_t reserved[7];
} ShoalTensorOptions;

typedef struct {
    const char *name; /* as ONNX has it */
    uint32_t count;
} ShoalOpCount;

/* The counts describe the program as an ONNX graph, whatever its format. A loop's body counts once. */
typedef struct {
    const void *bytes; /* the file */
    size_t size;
    const ShoalOpCount *ops; /* the commonest first */
    size_t op_count;
    uint32_t nodes;
    uint32_t peak_tensors; /* live at once, leaving out constants and 0-d tensors */
    uint32_t opset;
} ShoalTensorExport;

/* Not on OpenGL. The size, the channels and the uniforms' defaults are those that the shader has now.
 * Seek before drawing again. */
ShoalTensorExport *shoal_export_tensors(struct ShoalShader *shader, const ShoalTensorOptions *options,
                                        struct ShoalError *error);

/* Writes the default of every input as a .npz file, since a graph cannot be run without its textures. */
bool shoal_tensor_save_inputs(const ShoalTensorExport *tensors, const char *path, struct ShoalError *error);

void shoal_tensor_free(ShoalTensorExport *tensors); /* accepts NULL */

#ifdef __cplusplus
}
#endif

#endif
