/* A machine's matrix instructions: their shapes, rates and register layouts, and GEMM kernels around them.
 * shoal.h includes this file, and docs/reference/matrix.md describes the reports and the kernels.
 *
 * Machines are named as in shoal_analyze.h. Text that is returned is released with shoal_free. */
#ifndef SHOAL_MATRIX_H
#define SHOAL_MATRIX_H

#include "shoal_analyze.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { SHOAL_MAX_MATRIX_SIZE = 1 << 20 };

/* Where a CDNA kernel keeps C and D. The default is AccVGPRs, which are the only choice on CDNA 1. */
typedef enum {
    SHOAL_ACCUMULATORS_DEFAULT,
    SHOAL_ACCUMULATORS_AGPR,
    SHOAL_ACCUMULATORS_VGPR
} ShoalAccumulators;

typedef struct ShoalMatrixOptions {
    /* An instruction's name, or any of its shape and types, as in "16x16x16:f16:f32" or "f16:f32". */
    const char *form;
    uint32_t wave_size; /* the machine's own; only RDNA 3 has a choice */
    uint32_t m, n, k;   /* of the whole product */

    /* For shoal_matrix_gemm. */
    bool a_is_unsigned, b_is_unsigned; /* in a form that takes either */
    bool b_is_transposed;              /* B is given as N rows of K */
    ShoalAccumulators accumulators;
    uint64_t reserved[8];
} ShoalMatrixOptions;

/* Lists every form, or describes the one that is named and draws its layouts. With a size, it also tells what
 * that product costs. `options` may be NULL. The format is text or JSON. */
char *shoal_matrix_report(const char *machine, const ShoalMatrixOptions *options, ShoalReportFormat format,
                          struct ShoalError *error);

/* AMD assembly or PTX for D = A B + C, in the form that is named or else the first. As JSON, the assembly
 * comes with the figures for launching it. This starts LLVM's llc. */
char *shoal_matrix_gemm(const char *machine, const ShoalMatrixOptions *options, ShoalReportFormat format,
                        struct ShoalError *error);

#ifdef __cplusplus
}
#endif

#endif
