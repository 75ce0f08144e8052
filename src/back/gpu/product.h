/* A matrix instruction in LLVM's text. A lane's part of an operand is a vector of 32-bit words. */
#ifndef SHOAL_BACK_GPU_PRODUCT_H
#define SHOAL_BACK_GPU_PRODUCT_H

#include "back/gpu/writer.h"

const char *fragment_type(Writer *w, const UnitForm *form, MatrixOperand operand);

/* Returns D. `x` is A, B and C. */
const char *write_product(Writer *w, const UnitForm *form, ProductFlags flags, const char *const *x);

/* PTX's WMMA, whose operands can only be moved whole. They lie in shared memory, B by columns and the others
 * by rows, `stride` elements apart. */
const char *write_wmma_load(Writer *w, const UnitForm *form, MatrixOperand operand, const char *address,
                            uint32_t stride);
void write_wmma_store(Writer *w, const UnitForm *form, const char *address, uint32_t stride,
                      const char *words);

/* A cell of the tile that the instruction's blocks make together. PTX's WMMA is dealt out row by row. */
MatrixCell tile_cell(const UnitForm *form, MatrixOperand operand, uint32_t lane, uint32_t slot);

typedef struct {
    const char *row, *column;
} Position;

/* The tile_cell of the running lane's first slot. */
Position write_lane_position(Writer *w, const UnitForm *form, MatrixOperand operand, const char *lane);

#endif
