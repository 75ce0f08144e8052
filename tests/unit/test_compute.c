/* Compute kernels through the public interface, with arrays in memory. */
#include "shoal.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const char source[] = "#version 450\n"
                             "layout(local_size_x_id = 0) in;\n"
                             "layout(push_constant) uniform Params { int step; };\n"
                             "layout(set = 1, binding = 2) buffer Counts { int counts[]; };\n"
                             "shared int first[3];\n"
                             "void main() {\n"
                             "    uint i = gl_LocalInvocationIndex;\n"
                             "    if (i < 3) first[i] = counts[i];\n"
                             "    barrier();\n"
                             "    counts[i] = first[2 - i % 3] + step;\n"
                             "}\n";

static ShoalKernel *open_kernel(bool check, ShoalError *error)
{
    ShoalConstant size = {"0", (double[]){4}, 1};
    ShoalKernelOptions options = {
        .subgroup_size = 8, .check = check, .constants = &size, .constant_count = 1};
    ShoalKernel *kernel = shoal_kernel_open_source("counts", source, strlen(source), &options, NULL, error);
    assert_non_null(kernel);
    return kernel;
}

static void buffers_last_from_one_dispatch_to_the_next(void **state)
{
    (void)state;
    ShoalError error = {0};
    ShoalKernel *kernel = open_kernel(false, &error);
    ShoalKernelInfo info = shoal_kernel_info(kernel);
    assert_int_equal(info.group_size[0], 4);
    assert_int_equal(info.shared_bytes, 12);
    assert_int_equal(info.binding_count, 1);
    assert_string_equal(info.bindings->key, "1.2");
    assert_string_equal(info.bindings->type, "int32");

    ShoalArray array = {.rank = 2, .shape = {2, 2}, .data = (int32_t[]){1, 2, 3, 4}};
    assert_true(shoal_kernel_bind(kernel, "Counts", &array, &error));
    assert_true(shoal_kernel_dispatch(kernel, 1, 1, 1, &error));
    assert_true(shoal_kernel_set(kernel, "step", (double[]){10}, 1, &error));
    assert_true(shoal_kernel_dispatch(kernel, 1, 1, 1, &error));
    assert_true(shoal_kernel_dispatch(kernel, 0, 1, 1, &error));
    assert_true(shoal_kernel_array(kernel, "1.2", &array, &error));
    assert_int_equal(array.size, 16);
    assert_memory_equal(array.data, ((int32_t[]){11, 12, 13, 11}), 16);

    char *text = shoal_kernel_export_ir(kernel, &error);
    assert_non_null(strstr(text, "barrier group"));
    shoal_free(text);
    shoal_kernel_close(kernel);
}

static void findings_add_up_over_dispatches(void **state)
{
    (void)state;
    ShoalError error = {0};
    ShoalKernel *kernel = open_kernel(true, &error);
    assert_true(shoal_kernel_bind(kernel, "2", &(ShoalArray){.rank = 1, .shape = {3}}, &error));
    assert_true(shoal_kernel_dispatch(kernel, 1, 1, 1, &error));
    assert_true(shoal_kernel_dispatch(kernel, 2, 1, 1, &error));
    size_t count;
    const ShoalFinding *finding = shoal_kernel_findings(kernel, &count);
    assert_true(count > 1);
    for (size_t i = 1; i < count; i++) /* the two groups update the same counts */
        assert_int_equal(finding[i].kind, SHOAL_RACE);
    assert_int_equal(finding->kind, SHOAL_OUT_OF_RANGE);
    assert_int_equal(finding->line, 10);
    assert_int_equal(finding->count, 3);
    shoal_kernel_close(kernel);
}

static void arguments_are_checked_as_a_shaders_are(void **state)
{
    (void)state;
    ShoalError no_path = {0}, reserved = {0}, error = {0};
    assert_null(shoal_kernel_open(NULL, NULL, NULL, &no_path));
    assert_int_equal(no_path.kind, SHOAL_ERROR_ARGUMENT);
    ShoalKernelOptions newer = {.reserved[0] = 1};
    assert_null(shoal_kernel_open_source("counts", source, strlen(source), &newer, NULL, &reserved));
    assert_true(reserved.failed);
    static const char broken[] = "#version 450\nvoid main() { absent; }";
    assert_null(shoal_kernel_open_source(NULL, broken, strlen(broken), NULL, NULL, &error));
    assert_string_equal(error.file, "source");
}

/* MN-Core 2 has no wave of its own to take the subgroup's place. */
static void any_subgroup_size_can_be_analysed(void **state)
{
    (void)state;
    for (uint32_t size = 4; size <= 128; size *= 32) {
        ShoalError error = {0};
        ShoalKernel *kernel = shoal_kernel_open_source(
            "counts", source, strlen(source), &(ShoalKernelOptions){.subgroup_size = size}, NULL, &error);
        assert_non_null(kernel);
        ShoalAnalyzeOptions options = {.machines = (const char *[]){"mncore2"}, .machine_count = 1};
        ShoalAnalysis *analysis = shoal_kernel_analyze(kernel, 1, 1, 1, &options, &error);
        assert_non_null(analysis);
        char *report = shoal_analysis_report(analysis, SHOAL_REPORT_TEXT, &error);
        assert_non_null(strstr(report, "steps a tile"));
        shoal_free(report);
        shoal_analysis_free(analysis);
        shoal_kernel_close(kernel);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_last_from_one_dispatch_to_the_next),
        cmocka_unit_test(findings_add_up_over_dispatches),
        cmocka_unit_test(arguments_are_checked_as_a_shaders_are),
        cmocka_unit_test(any_subgroup_size_can_be_analysed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
