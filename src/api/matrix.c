/* A machine's matrix instructions, and GEMM kernels. */
#include "analyze/matrix_report.h"
#include "base/attempt.h"

char *shoal_matrix_report(const char *machine, const ShoalMatrixOptions *options, ShoalReportFormat format,
                          ShoalError *error)
{
    Text text = {.arena = &(Arena){0}};
    return ATTEMPT_TEXT(
        &text, NULL, error,
        matrix_report(machine, options ? options : &(ShoalMatrixOptions){0}, format, &text, error));
}

char *shoal_matrix_gemm(const char *machine, const ShoalMatrixOptions *options, ShoalReportFormat format,
                        ShoalError *error)
{
    Text text = {.arena = &(Arena){0}};
    return ATTEMPT_TEXT(
        &text, NULL, error,
        matrix_emit_gemm(machine, options ? options : &(ShoalMatrixOptions){0}, format, &text, error));
}
