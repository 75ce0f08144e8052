/* The instructions of matrix units, which all compute D = A B + C, and where their operands lie in a wave's
 * registers. docs/reference/matrix.md names the source of each fact. */
#ifndef SHOAL_MATRIX_MATRIX_H
#define SHOAL_MATRIX_MATRIX_H

#include "base/error.h"

typedef enum {
    UNIT_NONE,
    UNIT_CDNA1,
    UNIT_CDNA2,
    UNIT_CDNA3,
    UNIT_RDNA3,
    UNIT_TURING,
    UNIT_AMPERE,
    UNIT_HOPPER,
    UNIT_XE,
    UNIT_MNCORE2
} MatrixGeneration;

typedef struct {
    MatrixGeneration generation;
    uint32_t wave;
    /* Operations a clock on one SIMD, by accumulator, where the generation does not fix them; 0 if unknown.
     */
    double f16_rate, f32_rate, f64_rate;
} MatrixUnit;

/* NUMBER_IU* are signed or unsigned, as a flag of the instruction says. */
typedef enum {
    NUMBER_F64,
    NUMBER_F32,
    NUMBER_XF32,
    NUMBER_TF32,
    NUMBER_PSEUDO_F32,
    NUMBER_F16,
    NUMBER_BF16,
    NUMBER_FP8,
    NUMBER_BF8,
    NUMBER_I32,
    NUMBER_I8,
    NUMBER_U8,
    NUMBER_IU8,
    NUMBER_I4,
    NUMBER_U4,
    NUMBER_IU4,
    NUMBER_IU2,
    NUMBER_B1,
    NUMBER_KINDS
} MatrixNumber;

const char *matrix_number_name(MatrixNumber number);
uint32_t matrix_number_bits(MatrixNumber number);
const char *matrix_ptx_type(MatrixNumber number);

typedef enum {
    FORM_MFMA,
    FORM_SPARSE_MFMA,
    FORM_AMD_WMMA,
    FORM_PTX_WMMA,
    FORM_PTX_MMA,
    FORM_DPAS,
    FORM_DPASW,
    FORM_MNCORE
} MatrixKind;

/* C lies as D does. OPERAND_INDEX says which two of each four columns a sparse A holds. */
typedef enum { OPERAND_A, OPERAND_B, OPERAND_D, OPERAND_INDEX } MatrixOperand;

typedef struct {
    const char *name;
    const char *intrinsic; /* LLVM's; NULL for a form that is not emitted */
    MatrixKind kind;
    MatrixNumber numbers[3]; /* by operand */
    uint32_t m, n, k;
    uint32_t blocks; /* independent products in one instruction */
    uint32_t wave;
    double cycles;     /* on one SIMD; 0 if unknown */
    double alu_cycles; /* those of them in which the vector ALU can do nothing else */
} UnitForm;

typedef LIST(UnitForm) UnitForms;

/* forms.c */

/* From LLVM's name for a processor. */
MatrixGeneration matrix_generation(const char *processor);

/* Among forms with equal types, the one to prefer comes first. */
UnitForms matrix_forms(const MatrixUnit *unit, Arena *arena);

/* `wanted` is a name, or a shape and types such as "16x16x16:f16:f32" with any of them left out. */
const UnitForm *matrix_find(const UnitForms *forms, const char *wanted);

static inline double matrix_operations(const UnitForm *form)
{
    return 2.0 * form->m * form->n * form->k * form->blocks;
}

/* What one instruction covers of a large product, with its blocks laid side by side. */
uint32_t matrix_tile_rows(const UnitForm *form);
uint32_t matrix_tile_columns(const UnitForm *form);
double matrix_instruction_count(const UnitForm *form, double m, double n, double k);

/* layout.c. A lane has a row of slots, which fill its registers from the lowest bit of the first. */

typedef struct {
    uint32_t block, row, column;
} MatrixCell;

typedef struct {
    uint32_t rows, columns;
    uint32_t lanes, slots;
    uint32_t registers;    /* 0 where a machine has no such thing */
    uint32_t bits, stride; /* of a place in the registers, and from one to the next */
    uint32_t sharing;      /* slots to a place: 4 in a sparse matrix, and otherwise 1 */
} MatrixFragment;

MatrixFragment matrix_fragment(const UnitForm *form, MatrixOperand operand);

/* NVIDIA leaves WMMA's unspecified, and MN-Core keeps its matrix outside the lanes. */
bool matrix_has_layout(const UnitForm *form);

/* Every bit of the lane and of the slot becomes one bit of the cell or none, so a cell is the sum of those of
 * its lane's bits and its slot. */
MatrixCell matrix_cell(const UnitForm *form, MatrixOperand operand, uint32_t lane, uint32_t slot);

/* A cell of the tile that the instruction's blocks make together. PTX's WMMA is dealt out row by row. */
MatrixCell matrix_tile_cell(const UnitForm *form, MatrixOperand operand, uint32_t lane, uint32_t slot);

/* The row or the column of a lane's first slot in that tile is the sum of (lane >> shift & mask) * weight. */
typedef struct {
    uint32_t shift, mask, weight;
} LaneField;

typedef struct {
    LaneField items[6];
    uint32_t count;
} LaneFields;

LaneFields matrix_lane_fields(const UnitForm *form, MatrixOperand operand, bool is_column);

#endif
