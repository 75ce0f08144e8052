/* What `shoal matrix` says. As with an analysis, the JSON is made first and the text from it. */
#ifndef SHOAL_ANALYZE_MATRIX_REPORT_H
#define SHOAL_ANALYZE_MATRIX_REPORT_H

#include "analyze/document.h"
#include "analyze/machine.h"
#include "back/gpu/gemm.h"

/* matrix_json.c. `size` is M, N and K, or zeros. */
json_t *matrix_describe(const Machine *hardware, const UnitForm *forms, uint32_t count, const uint32_t *size,
                        bool with_layouts);
json_t *matrix_describe_gemm(const Machine *hardware, const Gemm *gemm, const GpuCode *code,
                             const char *assembly);

/* matrix_text.c */
void matrix_print(const json_t *report, Text *text);
/* The comment that opens a kernel. */
void matrix_print_launch(const Machine *hardware, const Gemm *gemm, Text *text);

#endif
