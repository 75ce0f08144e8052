/* The bake library by itself: bytes in, bytes out. */
#include "bake/driver/driver.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

static BakeJob upscaler_job(const ShoalBakeOptions *options)
{
    static uint8_t bytes[1 << 20];
    FILE *file = fopen(SHOAL_SOURCE_DIR "/examples/upscaler/upscaler.onnx", "rb");
    size_t size = 0;
    if (file) {
        size = fread(bytes, 1, sizeof bytes, file);
        fclose(file);
    }
    assert_in_range(size, 1, sizeof bytes - 1);
    return (BakeJob){"my net", {bytes, .size = size}, .options = options};
}

static bool has_file(const Bake *bake, const char *path, const char *content)
{
    for (uint32_t i = 0; i < bake->files.count; i++) {
        const BakedFile *file = &bake->files.items[i];
        if (strcmp(file->path, path) == 0)
            return memmem(file->bytes, file->size, content, strlen(content));
    }
    return false;
}

static void test_each_host_bakes_in_memory(void **state)
{
    (void)state;
    static const char *const expected[][2] = {
        [SHOAL_HOST_GL] = {"manifest.json", "shoal-network"},
        [SHOAL_HOST_UNITY] = {"my_net.unitypackage", "\x1f\x8b\x08"},
        [SHOAL_HOST_WEBGL] = {"network.js", "#version 300 es"},
        [SHOAL_HOST_MPV] = {"my_net.glsl", "//!HOOK MAIN"},
    };
    for (ShoalHost host = 0; host < COUNT_OF(expected); host++) {
        Arena arena = {0};
        ShoalError error = {0};
        ShoalBakeOptions options = {.host = host, .shapes = (const char *[]){"64x48"}, .shape_count = 1};
        BakeJob job = upscaler_job(&options);
        const Bake *bake = bake_in_memory(&arena, &job, &error);
        assert_string_equal(error.message, "");
        assert_true(has_file(bake, expected[host][0], expected[host][1]));
        assert_true(bake->summary.passes > 1);
        arena_free(&arena);
    }
}

static void assert_refused(BakeJob job, ShoalErrorKind kind, const char *words)
{
    Arena arena = {0};
    ShoalError error = {0};
    assert_null(bake_in_memory(&arena, &job, &error));
    assert_non_null(strstr(error.message, words));
    assert_int_equal(error.kind, kind);
    arena_free(&arena);
}

static void test_refusals_have_kinds(void **state)
{
    (void)state;
    const char *shape = "64x48";
    ShoalBakeOptions options = {.shapes = &shape, .shape_count = 1};
    BakeJob job = upscaler_job(&options), truncated = job;
    truncated.model.size /= 2;
    assert_refused(truncated, SHOAL_ERROR_INPUT, "truncated");

    shape = "wide";
    assert_refused(job, SHOAL_ERROR_ARGUMENT, "is not a shape");
    shape = "90000x90000";
    assert_refused(job, SHOAL_ERROR_LIMIT, "too large");

    /* An unknown operator's name has a good character and a stray byte. */
    shape = "64x48";
    char *end = (char *)job.model.bytes + job.model.size;
    for (char *at = (char *)job.model.bytes; (at = memmem(at, (size_t)(end - at), "Conv", 4));)
        memcpy(at, (char[]){'\xc3', '\xa9', '\xe9', 'v'}, 4);
    assert_refused(job, SHOAL_ERROR_UNSUPPORTED, "\xc3\xa9\xef\xbf\xbdv");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_each_host_bakes_in_memory),
                                       cmocka_unit_test(test_refusals_have_kinds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
