/* include/shoal_matrix.h */
#include "analyze/matrix_report.h"

char *shoal_matrix_report(const char *machine, const ShoalMatrixOptions *options, ShoalReportFormat format,
                          ShoalError *error)
{
    Text text = {.arena = &(Arena){0}};
    return text_release(
        &text, matrix_report(machine, options ? options : &(ShoalMatrixOptions){0}, format, &text, error),
        error);
}

char *shoal_matrix_gemm(const char *machine, const ShoalMatrixOptions *options, ShoalReportFormat format,
                        ShoalError *error)
{
    Text text = {.arena = &(Arena){0}};
    return text_release(
        &text, matrix_emit_gemm(machine, options ? options : &(ShoalMatrixOptions){0}, format, &text, error),
        error);
}
