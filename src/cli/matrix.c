/* shoal matrix: a machine's matrix instructions, their layouts, and GEMM kernels that use them. */
#include "commands.h"
#include "guard.h"
#include "report.h"
#include "values.h"

#include <string.h>

typedef struct {
    uint32_t m, n, k;
} ProductSize;

typedef struct {
    const char *machine, *output;
    ShoalMatrixOptions options;
    ProductSize costed, emitted;
    bool json;
} MatrixSettings;

static int check_usage(const MatrixSettings *settings)
{
    const ShoalMatrixOptions *options = &settings->options;
    if (!settings->machine)
        return usage_error(&matrix_command, "matrix needs --machine; 'shoal machines' lists them");
    if (settings->costed.m && settings->emitted.m)
        return usage_error(&matrix_command, "give either --cost or --gemm");
    if (!settings->emitted.m && (options->a_is_unsigned || options->b_is_unsigned ||
                                 options->b_is_transposed || options->accumulators))
        return usage_error(&matrix_command, "--unsigned, --transposed-b and --accumulators are for --gemm");
    return check_machine_name(&matrix_command, settings->machine);
}

static int run(void *untyped, Operands operands)
{
    (void)operands;
    const MatrixSettings *settings = untyped;
    if (check_usage(settings) != STATUS_OK)
        return STATUS_USAGE;
    ShoalMatrixOptions options = settings->options;
    ProductSize size = settings->emitted.m ? settings->emitted : settings->costed;
    options.m = size.m;
    options.n = size.n;
    options.k = size.k;
    ShoalError error = {0};
    char *text = (settings->emitted.m ? shoal_matrix_gemm : shoal_matrix_report)(
        settings->machine, &options, settings->json ? SHOAL_REPORT_JSON : SHOAL_REPORT_TEXT, &error);
    bool ok = write_text(text, output_path(settings->output ? settings->output : "-"), &error);
    return ok ? STATUS_OK : report_error(&error);
}

static const char *parse_product_size(const char *text, void *field)
{
    ProductSize *size = field;
    bool ok = scan_whole(&text, SHOAL_MAX_MATRIX_SIZE, &size->m) && scan_one_of(&text, "xX,") &&
              scan_whole(&text, SHOAL_MAX_MATRIX_SIZE, &size->n) && scan_one_of(&text, "xX,") &&
              is_whole_between(text, 1, SHOAL_MAX_MATRIX_SIZE, &size->k);
    return ok && size->m && size->n ? NULL : "MxNxK, each from 1 to 1048576";
}

static const char *parse_unsigned(const char *text, void *field)
{
    ShoalMatrixOptions *options = field;
    options->a_is_unsigned |= strcmp(text, "b") != 0;
    options->b_is_unsigned |= strcmp(text, "a") != 0;
    return NULL;
}

#define FIELD(name) offsetof(MatrixSettings, name)

static const Option matrix_options[] = {
    {"--machine", "-m", "NAME", parse_text, FIELD(machine),
     "one from 'shoal machines', or a file like theirs"},
    {"--form", NULL, "FORM", parse_text, FIELD(options.form),
     "draw this instruction's layouts: its name, or any of MxNxK:INPUT:OUTPUT, such as f16:f32"},
    {"--wave", NULL, "32|64", parse_count, FIELD(options.wave_size), "the wave size, on RDNA 3"},
    {"--cost", NULL, "MxNxK", parse_product_size, FIELD(costed),
     "also tell what a product of this size costs"},
    {"--json", NULL, NULL, NULL, FIELD(json), "print JSON"},
    {"-o", "--output", "FILE", parse_output, FIELD(output), "the file to write (standard output)"},
    {0},
};

static const Option gemm_options[] = {
    {"--gemm", NULL, "MxNxK", parse_product_size, FIELD(emitted),
     "write AMD assembly or PTX for D = A B + C, using --form or the first in the list"},
    {"--transposed-b", NULL, NULL, NULL, FIELD(options.b_is_transposed), "B is given as N rows of K"},
    {"--unsigned", NULL, "a|b|both", parse_unsigned, FIELD(options),
     "the unsigned inputs of an iu8 or iu4 form", .choices = "a, b or both"},
    {"--accumulators", NULL, "agpr|vgpr", NULL, FIELD(options.accumulators),
     "where CDNA keeps C and D (agpr)", .choices = "agpr or vgpr", .least = SHOAL_ACCUMULATORS_AGPR},
    {0},
};

const Command matrix_command = {
    .name = "matrix",
    .usage = "--machine NAME [--form FORM] [--gemm MxNxK]",
    .summary = "List a GPU's matrix instructions, or write a GEMM with one",
    .details = "\nExamples:\n"
               "  shoal matrix --machine mi300 --cost 4096x4096x4096\n"
               "  shoal matrix --machine rdna3 --form v_wmma_f32_16x16x16_f16 --wave 64\n"
               "  shoal matrix --machine h100 --form bf16 --gemm 1000x768x3072 -o gemm.ptx\n",
    .groups = {{"What to print", matrix_options, 0}, {"A kernel", gemm_options, 0}},
    .settings_size = sizeof(MatrixSettings),
    .run = run,
};
