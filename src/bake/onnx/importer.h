/* What the importer's files share. An operator is a function from a Call to its first output, and refuses as
 * graph/build.h describes. */
#ifndef SHOAL_BAKE_ONNX_IMPORTER_H
#define SHOAL_BAKE_ONNX_IMPORTER_H

#include "bake/graph/build.h"
#include "bake/onnx/import.h"

#include <onnx.pb-c.h>
#include <string.h>

/* A node's first input and output. */
typedef struct {
    bool is_known;
    Shape input, output;
} ShapeChange;

typedef struct {
    Graph *graph;
    const Onnx__NodeProto *proto;
    const OnnxFile *file;
    int opset;
    int variant;              /* from the operator's table */
    Node **inputs, **outputs; /* NULL for an input that is left out */
    /* When the model is being resized, what this node did at the declared size; but NULL if it computes its
     * target from shapes, and so adapts by itself. */
    const ShapeChange *original;
} Call;

typedef struct {
    const char *name;
    Node *(*build)(Call *call);
    int variant;
} OnnxOperator;

/* Each ends with a zeroed one. */
extern const OnnxOperator onnx_math_operators[], onnx_shape_operators[], onnx_layer_operators[],
    onnx_resize_operators[];

/* tensors.c */

ElementType onnx_element_type(Graph *graph, int64_t data_type);
Node *onnx_constant(Graph *graph, const Onnx__TensorProto *tensor, const OnnxFile *file);

/* inputs.c */

/* The shape that an input is baked at. `requests` are ShoalBakeOptions.shapes, and `used` marks those that
 * applied. They override declared sizes only with `resizes`. */
Shape onnx_input_shape(Graph *graph, const Onnx__ValueInfoProto *input, bool is_first,
                       const char *const *requests, size_t count, bool *used, bool resizes);

/* call.c */

typedef struct {
    const int64_t *items; /* NULL when the list was not given */
    int count;
} Integers;

const Onnx__AttributeProto *call_attribute(const Call *call, const char *name);
int64_t call_integer(const Call *call, const char *name, int64_t otherwise);
float call_float(const Call *call, const char *name, float otherwise);
/* Which of the words, which end with NULL, a string attribute is. The first is the default. */
int call_choice(const Call *call, const char *name, const char *const *words);
#define CALL_CHOICE(call, name, ...) call_choice((call), (name), (const char *const[]){__VA_ARGS__, NULL})

Node *call_input(const Call *call, size_t index);
/* NULL when it is left out. */
Node *call_optional(const Call *call, size_t index);
/* `what` names it in the refusal, should it be known only at run time. */
Node *call_constant(const Call *call, size_t index, const char *what);

/* What is an attribute in older opsets and a constant input in newer ones. Use SIZE_MAX for no input. Values
 * are clamped to 40 bits, so that sums of them do not overflow. */
Integers call_integers(const Call *call, const char *name, size_t index);
/* The same as a constant of floats; NULL when it was not given, or is empty. */
Node *call_floats(const Call *call, const char *name, size_t index);

/* Counts a negative axis from the end. */
int call_axis(const Call *call, int64_t axis, int rank);
/* A bit for each. */
uint32_t call_axis_set(const Call *call, Integers axes, int rank);

/* [N, C * rows * columns, H, W] to [N, C, H * rows, W * columns], with the channel running slowest. */
Node *onnx_shuffle_pixels(Graph *graph, Node *input, int rows, int columns);

#endif
