/* What `shoal matrix` says. As with an analysis, the JSON is made first and the text from it. */
#ifndef SHOAL_ANALYZE_MATRIX_REPORT_H
#define SHOAL_ANALYZE_MATRIX_REPORT_H

#include "analyze/document.h"
#include "analyze/machine.h"
#include "back/gpu/gemm.h"

/* matrix_request.c */
bool matrix_report(const char *name, const ShoalMatrixOptions *options, ShoalReportFormat format, Text *text,
                   ShoalError *error);
bool matrix_emit_gemm(const char *name, const ShoalMatrixOptions *options, ShoalReportFormat format,
                      Text *text, ShoalError *error);

/* matrix_json.c. `size` is M, N and K, or zeros. */
json_t *matrix_describe(const Machine *machine, const UnitForm *forms, uint32_t count, const uint32_t *size,
                        bool with_layouts);
json_t *matrix_describe_gemm(const Machine *machine, const Gemm *gemm, const GpuCode *code,
                             const char *assembly);

/* matrix_text.c */
void matrix_print(const json_t *report, Text *text);
/* The comment that opens a kernel. */
void matrix_print_launch(const Machine *machine, const Gemm *gemm, Text *text);

#endif
