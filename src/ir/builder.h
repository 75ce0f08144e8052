/* Making a function. The builder folds constants, applies the rules in fold.c and reuses equal values
 * that are still in scope, so every pass that copies through it gets that clean-up for free.
 *
 * After an `exit`, and after a region that nothing leaves, the code is unreachable: the builder then
 * drops what it is given and returns 0, so callers need no special case. */
#ifndef SHOAL_IR_BUILDER_H
#define SHOAL_IR_BUILDER_H

#include "ir/ir.h"

typedef struct {
    Value opener; /* 0 also for a region that was opened in unreachable code */
    uint32_t arm;
    bool is_dropped, is_left; /* is_left: something reaches the code after it */
} OpenRegion;

typedef struct {
    Module *module;
    Function *function;
    uint32_t place; /* given to new instructions, */
    uint8_t flags;  /* and INST_EXACT likewise */
    bool unreachable;

    Arena scratch;
    LIST(OpenRegion) open;
    LIST(bool) arm_is_open;
    LIST(uint32_t) arm_of; /* for each value */
    Value *buckets;
    uint32_t bucket_count, bucket_load;
} Builder;

/* Opens the function's outermost block. Its parameters are the values 1, 2, ... */
void builder_start(Builder *b, Module *module, const char *name, const uint8_t *param_types, uint32_t count);
/* Returns `values` from the function, and gives the function to the caller. */
Function *builder_finish(Builder *b, const Value *values, const uint8_t *types, uint32_t count);
void builder_abandon(Builder *b);

/* Any op that neither has results nor opens or closes a region. */
Value ir_emit(Builder *b, Op op, Type type, uint32_t imm, const Value *operands, uint32_t count);
/* A call or a sample. Returns the first result; the others follow it. */
Value ir_emit_with_results(Builder *b, Op op, uint32_t imm, const Value *operands, uint32_t count,
                           const uint8_t *result_types, uint32_t result_count);

Value ir_op1(Builder *b, Op op, Value x);
Value ir_op2(Builder *b, Op op, Value x, Value y);
Value ir_op3(Builder *b, Op op, Value x, Value y, Value z);

Value ir_const(Builder *b, Type type, uint32_t bits);
Value ir_float(Builder *b, float value);
Value ir_int(Builder *b, uint32_t value);
Value ir_bool(Builder *b, bool value);

Value ir_load(Builder *b, uint32_t variable, Type type, Value index);
void ir_store(Builder *b, uint32_t variable, Value index, Value value);

/* Each opener returns the label that ir_exit takes. Only blocks and loops can be exited. */
Value ir_block(Builder *b);
Value ir_if(Builder *b, Value condition);
/* The loop's parameters are the values that follow its label. */
Value ir_loop(Builder *b, const Value *initial, uint32_t count);
/* Ends the first arm of the innermost `if`, which yields `values`. */
void ir_else(Builder *b, const Value *values, uint32_t count);
/* Ends the innermost region. `values` are what the arm yields, or a loop's next parameters. Returns the
 * first result; the others follow it. An `if` with no results needs no ir_else. */
Value ir_end(Builder *b, const Value *values, uint32_t count, const uint8_t *result_types,
             uint32_t result_count);
void ir_exit(Builder *b, Value label, const Value *values, uint32_t count);

/* Records which source variable holds a value, unless one already does. */
void ir_name(Builder *b, Value value, uint32_t name);
bool ir_is_visible(const Builder *b, Value value);

static inline Type ir_type(const Builder *b, Value value)
{
    return (Type)ir_inst(b->function, value)->type;
}

static inline void ir_close(Builder *b)
{
    ir_end(b, NULL, 0, NULL, 0);
}

#endif
