/* The walk that builds a model's nodes, and the scopes in which it finds their names. */
#ifndef SHOAL_BAKE_ONNX_WALK_H
#define SHOAL_BAKE_ONNX_WALK_H

#include "bake/onnx/importer.h"

typedef struct Scope Scope;

/* A name in the model. */
typedef struct {
    const char *name;
    const Onnx__TensorProto *initializer;
    const Onnx__ValueInfoProto *input;
    size_t producer; /* from 1 */
    uint32_t order;  /* in which its scope's names were declared */
    Scope *scope;
    Node *node; /* NULL until it is built, and if it cannot be */
    TensorFacts facts;
    bool follows_shapes;
    bool is_left_out;    /* an input that a function's caller did not give */
    bool is_unsupported; /* its producer was built, but gave only other outputs */
} Value;

/* What a node did at the model's declared sizes, and what the nodes of its body did. */
typedef struct Original {
    ShapeChange change;
    Onnx__NodeProto *const *body;
    struct Original *inner;
} Original;

/* The model's graph, a branch of an If, or one call of a function. */
struct Scope {
    Scope *outer; /* whose names a branch sees too */
    Onnx__NodeProto *const *nodes;
    size_t node_count;
    LIST(const char *) outputs;
    LIST(Value) values; /* sorted by name */
    int opset, depth;

    /* Within a function, these two give the attributes that its nodes refer to. */
    const Onnx__FunctionProto *function;
    const Onnx__NodeProto *caller;

    Original *originals; /* for each node */
    uint8_t *states;     /* of the walk, for each node */
};

typedef struct {
    const char *operator_name, *reason;
    ShoalErrorKind kind;
    LIST(const char *) nodes;
} Complaint;

typedef struct {
    Graph *graph;
    Arena *lasting; /* for the originals, which outlive a trial's graph */
    const Onnx__ModelProto *model;
    const OnnxFile *file;
    bool resizes;     /* whether a request may override a declared size */
    Rounded *rounded; /* as in a Call */
    LIST(Complaint) complaints;
} Walk;

/* scopes.c */

bool onnx_is_standard(const char *domain);
/* 0 when the standard operators are not among them. */
int onnx_find_opset(Onnx__OperatorSetIdProto *const *imports, size_t count);

Scope *scope_of_graph(Graph *graph, const Onnx__GraphProto *body, Scope *outer);
/* NULL unless the node calls one of the model's functions. */
const Onnx__FunctionProto *scope_find_function(const Onnx__ModelProto *model, const Onnx__NodeProto *node);
/* The function's inputs are left for the walk to fill in. */
Scope *scope_of_call(Graph *graph, const Onnx__FunctionProto *function, const Onnx__NodeProto *caller,
                     const Scope *from);
/* Refuses a name that is not defined. */
Value *scope_find(Graph *graph, const Scope *scope, const char *name);
/* The node, with the attributes that it takes from a function's caller. */
const Onnx__NodeProto *scope_node(Graph *graph, const Scope *scope, size_t index);

/* walk.c */

/* Builds all that the scope's outputs need, and lists what cannot be built. */
void walk_scope(Walk *walk, Scope *scope);
/* NULL if it could not be built. */
Node *walk_value(Walk *walk, Value *value);
/* One message about them all. */
const char *walk_complaints(const Walk *walk);

#endif
