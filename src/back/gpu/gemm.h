/* A tiled kernel for D = A B + C around one matrix instruction. docs/reference/matrix.md describes its
 * arguments. */
#ifndef SHOAL_BACK_GPU_GEMM_H
#define SHOAL_BACK_GPU_GEMM_H

#include "back/gpu/gpu.h"

typedef struct {
    const UnitForm *form; /* one with an intrinsic */
    uint32_t m, n, k;
    ProductFlags flags;
    bool is_b_transposed;
    bool uses_accumulator_registers; /* CDNA's AccVGPRs */
} Gemm;

/* A work group makes a square of D, and goes through K in steps of `depth`. */
typedef struct {
    uint32_t edge, depth, group_size;
    uint32_t groups[2]; /* along N, then along M */
} GemmTiling;

GemmTiling gemm_tiling(const Gemm *gemm);

/* Each operand must be smaller than 2 GiB. */
bool gemm_compile(const Gemm *gemm, const GpuTarget *target, const atomic_int *cancel, Arena *arena,
                  GpuCode *code, ShoalError *error);

/* A row of elements narrower than a byte is padded to a whole one. */
static inline uint64_t gemm_row_bytes(MatrixNumber number, uint32_t columns)
{
    return ((uint64_t)columns * matrix_number_bits(number) + 7) / 8;
}

#endif
