/* What a program may do while a shader is being compiled again in the background. `./dev races` runs this
 * file under ThreadSanitizer. */
#include "live_threads.h"
#include "os/system.h"
#include "scratch.h"
#include "shoal.h"

#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

/* Drawing is counted for every thread, so with many it soon repays a compile. */
enum { SIDE = 128, THREADS = 16, PATIENCE_SECONDS = 120, NOTE_BYTES = 100 };

typedef struct {
    ShoalShader *shader;
    long threads; /* of the process, while nothing is being compiled */
    uint8_t first[SIDE][SIDE][4], pixels[SIDE][SIDE][4];
    double deadline;
} Drawing;

static size_t count_files(const char *pattern, off_t most_bytes)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = 0;
    struct stat status;
    for (size_t i = 0; i < found.gl_pathc; i++)
        count += stat(found.gl_pathv[i], &status) == 0 && status.st_size <= most_bytes;
    globfree(&found);
    return count;
}

static void start(Drawing *d, ShoalCancel *cancel)
{
    static const char source[] =
        "#iChannel0 \"file://textures/tile.png\"\n"
        "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p / 50.);"
        "for (int i = 0; i < 99 + iFrame; i++) c += .01 * sin(p.xyxy + cos(float(i) + iTime)); }";
    ShoalOptions options = {.width = SIDE, .height = SIDE, .threads = THREADS, .cancel = cancel};
    ShoalError error = {0};
    d->shader =
        shoal_open_source(SHOAL_SOURCE_DIR "/examples/a.glsl", source, strlen(source), &options, &error);
    assert_string_equal(error.message, "");
    d->threads = live_threads();
    d->deadline = system_seconds() + PATIENCE_SECONDS;
    assert_true(shoal_draw(d->shader, &(ShoalRows){.pixels = d->first}, &error));
}

static void draw_the_same(Drawing *d)
{
    assert_true(system_seconds() < d->deadline);
    assert_true(shoal_seek(d->shader, 0, &(ShoalError){0}));
    assert_true(shoal_draw(d->shader, &(ShoalRows){.pixels = d->pixels}, &(ShoalError){0}));
    assert_memory_equal(d->pixels, d->first, sizeof d->first);
}

static void draw_until_compiling(Drawing *d, ShoalCancel *cancel)
{
    setenv("SHOAL_CACHE", "off", true);
    start(d, cancel);
    while (live_threads() <= d->threads)
        draw_the_same(d);
}

static void the_search_ends_whatever_else_the_shader_is_asked(void **state)
{
    (void)state;
    static Drawing d;
    setenv("SHOAL_CACHE", "cache", true);
    start(&d, NULL);
    ShoalError error = {0};
    for (bool has_probed = false; !count_files("cache/*.code1", NOTE_BYTES);) {
        draw_the_same(&d);
        assert_true(shoal_check(d.shader, &error));
        assert_true(shoal_resize(d.shader, 2, 2, &error) && shoal_resize(d.shader, SIDE, SIDE, &error));
        if (!has_probed && live_threads() > d.threads) {
            shoal_probe_free(shoal_probe(d.shader, &(ShoalProbeOptions){0}, &error));
            shoal_free(shoal_export_ir(d.shader, &error));
            has_probed = true;
        }
        assert_string_equal(error.message, "");
    }
    draw_the_same(&d);
    shoal_close(d.shader);
}

static void a_shader_can_be_cancelled_and_closed_meanwhile(void **state)
{
    (void)state;
    static Drawing d;
    ShoalError error = {0};
    ShoalCancel *cancel = shoal_cancel_create(&error);
    draw_until_compiling(&d, cancel);
    shoal_cancel_request(cancel);
    assert_false(shoal_draw(d.shader, &(ShoalRows){.pixels = d.pixels}, &error));
    assert_int_equal(error.kind, SHOAL_ERROR_INTERRUPTED);
    shoal_cancel_reset(cancel);
    draw_the_same(&d);
    shoal_close(d.shader);

    draw_until_compiling(&d, cancel);
    shoal_close(d.shader);
    shoal_cancel_destroy(cancel);
}

static void assert_ends_well(pid_t child)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void a_program_can_fork_and_exit_meanwhile(void **state)
{
    (void)state;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip(); /* LLVM then runs in the process */
#endif
    static Drawing d;
    for (int wait = 0; wait < 3; wait++) {
        pid_t program = fork();
        if (program) {
            assert_ends_well(program);
            continue;
        }
        setenv("CMOCKA_TEST_ABORT", "1", true);
        draw_until_compiling(&d, NULL);
        system_sleep(.005 * wait);
        pid_t child = fork();
        if (child)
            assert_ends_well(child);
        else
            shoal_close(d.shader);
        exit(0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_search_ends_whatever_else_the_shader_is_asked),
        cmocka_unit_test(a_shader_can_be_cancelled_and_closed_meanwhile),
        cmocka_unit_test(a_program_can_fork_and_exit_meanwhile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
