/* A matrix instruction in LLVM's text. A lane's part of an operand is a vector of 32-bit words. */
#ifndef SHOAL_BACK_GPU_PRODUCT_H
#define SHOAL_BACK_GPU_PRODUCT_H

#include "back/gpu/writer.h"

const char *fragment_type(LlvmWriter *w, const UnitForm *form, MatrixOperand operand);

/* Returns D. `x` is A, B and C. */
const char *write_product(LlvmWriter *w, const UnitForm *form, ProductFlags flags, const char *const *x);

/* PTX's WMMA, whose operands can only be moved whole. The address is typed, and the stride is in elements. */
typedef struct {
    const char *address, *stride;
    uint32_t space;
    bool is_column_major;
} WmmaPlace;

const char *write_wmma_load(LlvmWriter *w, const UnitForm *form, MatrixOperand operand, WmmaPlace place);
void write_wmma_store(LlvmWriter *w, const UnitForm *form, WmmaPlace place, const char *words);

/* LLVM keeps MFMA's sums in ordinary registers only if it may count on two waves sharing the file. */
#define SUMS_IN_VGPRS "\"amdgpu-no-agpr\" \"amdgpu-waves-per-eu\"=\"2\""

typedef struct {
    const char *row, *column;
} Position;

/* The matrix_tile_cell of the running lane's first slot. */
Position write_lane_position(LlvmWriter *w, const UnitForm *form, MatrixOperand operand, const char *lane);

#endif
