/* What the importer's files share. An operator is a function from a Call to its first output, and refuses as
 * graph/build.h describes. */
#ifndef SHOAL_BAKE_ONNX_IMPORTER_H
#define SHOAL_BAKE_ONNX_IMPORTER_H

#include "bake/graph/build.h"
#include "bake/onnx/import.h"

#include <onnx.pb-c.h>
#include <string.h>

/* One of ONNX's element types. */
typedef struct {
    int bits;
    ElementType element;
    bool is_signed;
    int mantissa, least_exponent; /* of a float: its bits after the leading one, and its smallest normal */
    double largest;
} DataType;

/* What is known of one of the model's tensors, beyond its node. */
typedef struct {
    const DataType *type;
    /* A quantised tensor is `steps`, which is floats, plus `zero`. What takes that zero point off again reads
     * `steps`, and so needs no pass. */
    Node *steps, *zero;
    /* Of a softmax: what it was taken of, and over which axes. */
    Node *scores;
    uint32_t score_axes;
} TensorFacts;

/* A node's first input and output. */
typedef struct {
    bool is_known;
    Shape input, output;
} ShapeChange;

/* What DynamicQuantizeLinear and its kin have been given so far: see is_worth_rounding. */
typedef struct {
    int64_t tensors, values;
} Rounded;

typedef struct {
    Graph *graph;
    const Onnx__NodeProto *proto;
    const OnnxFile *file;
    int opset;
    int variant;              /* from the operator's table */
    Node **inputs, **outputs; /* NULL for an input that is left out */
    /* An output's type may be left NULL when it is that of the first input of the same kind. */
    TensorFacts *input_facts, *output_facts;
    /* When the model is being resized, what this node did at the declared size; but NULL if it computes its
     * target from shapes, and so adapts by itself. */
    const ShapeChange *original;
    Rounded *rounded; /* NULL unless the model is from ONNX Runtime's quantiser */
} Call;

typedef struct {
    const char *name;
    Node *(*build)(Call *call);
    int variant;
} OnnxOperator;

/* Each ends with a zeroed one. */
extern const OnnxOperator onnx_math_operators[], onnx_shape_operators[], onnx_layer_operators[],
    onnx_resize_operators[], onnx_index_operators[], onnx_grid_operators[], onnx_box_operators[],
    onnx_quantized_operators[], onnx_microsoft_operators[], onnx_recurrent_operators[],
    onnx_attention_operators[], onnx_einsum_operators[], onnx_signal_operators[];

/* import.c */

/* NULL if the message is damaged. */
const void *onnx_unpack(Arena *arena, const ProtobufCMessageDescriptor *kind, const void *bytes, size_t size);
const Onnx__ModelProto *onnx_read_model(Arena *arena, const OnnxFile *file, ShoalError *error);

/* Names go into JSON, so what jansson does not take for a character becomes U+FFFD. Line ends become \n. */
const char *onnx_valid_name(Arena *arena, const char *name);

/* types.c */

enum {
    DATA_FLOAT = 1,
    DATA_UINT8,
    DATA_INT32 = 6,
    DATA_INT64,
    DATA_BOOL = 9,
    DATA_DOUBLE = 11,
    DATA_UINT32,
    DATA_UINT64
};

/* Halves hold every integer of a type this wide. One of a wider type is kept in floats. */
enum { BITS_IN_HALVES = 8 };

const DataType *onnx_data_type(Graph *graph, int64_t number);
double data_type_lowest(const DataType *type);
double data_type_highest(const DataType *type);
/* Bits above the type's own are ignored. */
double data_type_decode(const DataType *type, uint64_t bits);

Node *onnx_clamp(Graph *graph, Node *x, double low, double high);
/* To the nearest value of a narrow type of float, saturating. */
Node *onnx_round_to(Graph *graph, Node *x, const DataType *type);
/* As Cast does. */
Node *onnx_convert(Graph *graph, Node *x, const DataType *from, const DataType *to);

/* tensors.c */

Node *onnx_constant(Graph *graph, const Onnx__TensorProto *tensor, const OnnxFile *file);

/* A field of the record that says where a tensor lies in another file, or "". */
const char *onnx_external_field(const Onnx__TensorProto *tensor, const char *key);

/* inputs.c */

/* The shape that an input is baked at. `requests` are ShoalBakeOptions.shapes, and `used` marks those that
 * applied. They override declared sizes only with `resizes`. With `is_open`, any size may be left open: it is
 * then 1, and that is set. */
Shape onnx_input_shape(Graph *graph, const Onnx__ValueInfoProto *input, bool is_first,
                       const char *const *requests, size_t count, bool *used, bool resizes, bool *is_open);

/* call.c */

typedef struct {
    const int64_t *items; /* NULL when the list was not given */
    int count;
} Integers;

/* NULL for one that is not supported. */
const OnnxOperator *onnx_find_operator(const char *domain, const char *name);
/* With room for the node's inputs and outputs. */
Call call_create(Graph *graph, const Onnx__NodeProto *proto, const OnnxOperator *entry);
/* Fills in the outputs and their facts. */
void call_build(Call *call, const OnnxOperator *entry);
/* For what would count the spare rows of a list whose length is open. */
_Noreturn void call_refuse_open(const Call *call);
/* What a standard operator makes of other inputs, with this call's attributes. */
Node *call_as(const Call *call, const char *name, Node **inputs, size_t count);
#define CALL_AS(call, name, ...) \
    call_as((call), (name), (Node *[]){__VA_ARGS__}, COUNT_OF(((Node *[]){__VA_ARGS__})))
/* Sets an output, if the node has that many. `type` is ONNX's number, or 0 as for a type that is left NULL.
 */
Node *call_give(Call *call, size_t index, Node *output, int64_t type);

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
/* An input that is one constant number. */
double call_scalar(const Call *call, size_t index, const char *what);
/* Refuses an input that has another number of axes. */
Node *call_ranked(const Call *call, size_t index, int rank);
/* Refuses an input of another shape. `what` names it, in the plural. */
Node *call_shaped(const Call *call, size_t index, Shape shape, const char *what);
/* Refuses a shape that does not broadcast to `whole`. */
void call_check_fit(const Call *call, Shape shape, Shape whole, const char *what);

/* What is an attribute in older opsets and a constant input in newer ones. Use SIZE_MAX for no input. Values
 * are clamped to 40 bits, so that sums of them do not overflow. */
Integers call_integers(const Call *call, const char *name, size_t index);
/* The same as a constant of floats; NULL when it was not given, or is empty. */
Node *call_floats(const Call *call, const char *name, size_t index);

/* Counts a negative axis from the end. */
int call_axis(const Call *call, int64_t axis, int rank);
/* A bit for each. */
uint32_t call_axis_set(const Call *call, Integers axes, int rank);

/* A list of numbers, laid along one axis of a tensor of this rank. */
Node *call_along_axis(const Call *call, Node *list, int rank, int64_t axis);

/* Operators' own files. */

Node *onnx_softmax(Graph *graph, Node *x, uint32_t axes);

/* [N, C * rows * columns, H, W] to [N, C, H * rows, W * columns], with the channel running slowest. */
Node *onnx_shuffle_pixels(Graph *graph, Node *input, int rows, int columns);

#endif
