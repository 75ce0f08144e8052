/* What the lowerings of a compute kernel and its writer must agree on.
 *
 * Afterwards a shuffle names its lane outright or is that of emit_opaque, no write or atomic has a condition,
 * and there is no `reduce`. A `matrix_mad` that is left is one instruction: it takes and gives 32-bit words,
 * and its last operand is a constant with bit 0 set if A came by columns, and bit 1 if B did. A `matrix_load`
 * that is left is that of PTX's WMMA: it has the form of its product, and takes an address, a stride and a
 * MatrixOperand. */
#ifndef SHOAL_BACK_GPU_GROUPS_H
#define SHOAL_BACK_GPU_GROUPS_H

#include "back/gpu/gpu.h"
#include "ir/emit.h"
#include "ir/rewrite.h"
#include "pass/rates.h"

static inline Value emit_with_constant(Builder *b, Op op, Value x, uint32_t constant)
{
    return ir_op2(b, op, x, ir_int(b, constant));
}

static inline Value emit_invocation(Builder *b)
{
    return ir_emit(b, OP_builtin, TYPE_I, BUILTIN_INVOCATION, NULL, 0);
}

static inline Value emit_shuffle(Builder *b, Value x, Value lane)
{
    return ir_emit(b, OP_shuffle, ir_type(b, x), SHUFFLE_INDEX, (Value[]){x, lane, ir_bool(b, true)}, 3);
}

/* The same value, but nothing is known of it and it stays where it is. */
static inline Value emit_opaque(Builder *b, Value x)
{
    return ir_emit(b, OP_shuffle, TYPE_I, SHUFFLE_XOR, (Value[]){x, ir_int(b, 0), ir_bool(b, true)}, 3);
}

static inline uint32_t add_form(Module *module, MatrixForm form)
{
    list_push(&module->arena, &module->compute.matrix_forms, form);
    return module->compute.matrix_forms.count - 1;
}

/* subgroups.c */

/* Whether every lane of a wave gets to this instruction together. */
bool is_converged(const Module *module, const FunctionRates *rates, Value at);

/* With `fills_wave`, a work group smaller than a wave is repeated until it fills one, since a matrix
 * instruction needs every lane. The copies do just what the originals do, except for atomics. */
void lower_subgroups(Module *module, bool fills_wave);
/* Sends through local memory what the target cannot pass between lanes. */
void lower_exchanges(Module *module, const GpuTarget *target);

/* plan.c */

/* All matrices of one shape have one layout, since any two may meet element by element. */
typedef struct {
    uint32_t rows, columns;
    const UnitForm *form; /* whose result gives the layout; NULL for the IR's own */
} MatrixShape;

typedef struct {
    UnitForms forms;
    LIST(MatrixShape) shapes;
    const UnitForm **chosen; /* by the IR's form; NULL where a product is ordinary arithmetic */
    bool uses_unit;
    const char *note; /* names a product that the unit cannot do */
} MatrixPlan;

MatrixPlan plan_matrices(Module *module, const GpuTarget *target);
const UnitForm *planned_layout(const MatrixPlan *plan, uint32_t rows, uint32_t columns);
/* The form that describes one instruction of a product. */
MatrixForm instruction_form(const UnitForm *unit, const MatrixForm *product);

/* fragments.c */

/* A matrix in memory. `end` is 0 for one that is known to be whole and aligned. */
typedef struct {
    MatrixForm form;
    Value address, stride, end;
} StoredMatrix;

/* The words of each instruction's part of A or B, with the parts row by row. */
Value *emit_factor(Builder *b, const UnitForm *unit, const MatrixForm *product, MatrixOperand operand,
                   const StoredMatrix *matrix, Arena *arena);
/* Loads `values`, or stores them, in the layout of the unit's result. */
void emit_transfer(Builder *b, const UnitForm *unit, const StoredMatrix *matrix, Value *values, bool is_store,
                   Arena *arena);

/* matrices.c */
void lower_matrices(Module *module, const MatrixPlan *plan);
void carry_halves_as_bits(Module *module);

/* compute.c */
void guard_effects(Module *module);

/* The memories that are the kernel's arguments, in order. */
typedef LIST(uint32_t) Arguments;
Arguments compute_arguments(const Module *module, Arena *arena);

#endif
