/* What a program that embeds the library relies on: steady memory, independent threads, and silence.
 * `./dev races` runs this file under ThreadSanitizer. Only shoal.h is used. */
#include "live_threads.h"
#include "scratch.h"
#include "shoal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { IS_SANITIZED = 1 };
#else
enum { IS_SANITIZED = 0 };
#endif

enum { SIDE = 32 };
typedef uint8_t Pixels[SIDE][SIDE][4];

#define EXAMPLE(name) SHOAL_SOURCE_DIR "/examples/" name
#define IMAGE(body) "void mainImage(out vec4 c, vec2 p) { " body " }"

static ShoalShader *open_text(const char *name, const char *source, ShoalOptions options, ShoalError *error)
{
    options.width = options.height = SIDE;
    options.threads = 2;
    return shoal_open_source(name, source, strlen(source), &options, error);
}

/* Closes the shader too. */
static bool draw(ShoalShader *shader, uint32_t frame, Pixels pixels, ShoalError *error)
{
    bool ok = shader && shoal_seek(shader, frame, error) &&
              shoal_draw(shader, &(ShoalRows){.pixels = pixels}, error);
    shoal_close(shader);
    return ok;
}

/* Memory */

typedef struct {
    long heap, resident, code, mappings, descriptors, threads;
} Usage;

static long count_entries(const char *path)
{
    long count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        abort();
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static Usage measure(void)
{
    malloc_trim(0);
    struct mallinfo2 heap = mallinfo2();
    Usage usage = {.heap = (long)(heap.uordblks + heap.hblkhd),
                   .descriptors = count_entries("/proc/self/fd"),
                   .threads = live_threads()};
    FILE *maps = fopen("/proc/self/smaps", "re");
    if (!maps)
        abort();
    long size = 0;
    for (char line[1024]; fgets(line, sizeof line, maps);)
        if (strncmp(line, "Anonymous:", 10) == 0) {
            size = strtol(line + 10, NULL, 10) * 1024;
            usage.resident += size;
            usage.mappings++;
        } else if (strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " ex ")) {
            usage.code += size;
        }
    fclose(maps);
    return usage;
}

/* Each is another shader, and in turn they have a texture, feedback, and a mistake. */
static void cycle(int index)
{
    static const char *const heads[] = {"", "#iChannel0 \"file://textures/tile.png\"", "",
                                        "#iChannel0 \"self\"", "float mistake = missing;"};
    int kind = index % 5;
    char source[512];
    snprintf(source, sizeof source, "%s\n" IMAGE("c = texture(iChannel0, p) * %d.; c.r = %d. / 255.;"),
             heads[kind], index, index % 256);
    ShoalError error = {0};
    Pixels pixels = {0};
    if (kind == 4) {
        assert_null(open_text(EXAMPLE("cycle.glsl"), source, (ShoalOptions){0}, &error));
        error = (ShoalError){0};
        memset(source, ' ', strlen(heads[kind]));
    }
    assert_true(draw(open_text(EXAMPLE("cycle.glsl"), source, (ShoalOptions){0}, &error), 1, pixels, &error));
    assert_int_equal(pixels[3][3][0], index % 256);
}

static void five_hundred_cycles_do_not_grow_memory(void **state)
{
    (void)state;
    enum { WARM_UP = 20, CYCLES = 500, SPARE_MAPPINGS = 16 };
    for (int i = 0; i < WARM_UP; i++)
        cycle(i);
    if (IS_SANITIZED)
        return; /* which has its own allocator, and looks for leaks at the end */
    Usage before = measure();
    for (int i = 0; i < CYCLES; i++)
        cycle(WARM_UP + i);
    Usage after = measure();
    print_message("growth: %ld bytes of heap, %ld resident, %ld mappings\n", after.heap - before.heap,
                  after.resident - before.resident, after.mappings - before.mappings);
    assert_true(after.heap - before.heap < CYCLES * 32); /* the least that one leaked block a cycle takes */
    assert_int_equal(after.code, before.code);
    assert_true(after.resident - before.resident < 4 << 20); /* which wanders by a megabyte either way */
    assert_true(after.mappings - before.mappings < SPARE_MAPPINGS);
    assert_int_equal(after.descriptors, before.descriptors);
    assert_int_equal(after.threads, before.threads);
}

/* Threads */

typedef struct {
    const char *path;
    Pixels pixels[2];
    ShoalError error;
} Job;

static void *run_job(void *argument)
{
    Job *job = argument;
    for (int device = SHOAL_DEVICE_CPU; device <= SHOAL_DEVICE_INTERP; device++) {
        ShoalOptions options = {.width = SIDE, .height = SIDE, .device = device, .threads = 2};
        options.cancel = shoal_cancel_create(&job->error);
        shoal_cancel_after(options.cancel, 1000);
        ShoalShader *shader = shoal_open(job->path, &options, &job->error);
        if (shader) {
            shoal_free(shoal_export_ir(shader, &job->error));
            shoal_probe_free(shoal_probe(shader, &(ShoalProbeOptions){0}, &job->error));
        }
        draw(shader, 3, job->pixels[device], &job->error);
        shoal_cancel_destroy(options.cancel);
    }
    return NULL;
}

/* It runs first, so that the threads also race to start glslang and LLVM. */
static void two_threads_draw_what_one_does(void **state)
{
    (void)state;
    static Job together[2] = {{.path = EXAMPLE("pool.glsl")}, {.path = EXAMPLE("marbling/main.glsl")}}, alone;
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_job, &together[i]), 0);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 2; i++) {
        alone = (Job){.path = together[i].path};
        run_job(&alone);
        assert_string_equal(together[i].error.message, "");
        assert_memory_equal(together[i].pixels, alone.pixels, sizeof alone.pixels);
    }
    assert_memory_not_equal(together[0].pixels, together[1].pixels, sizeof alone.pixels);
}

/* Silence */

static size_t most_code = SIZE_MAX;

/* Takes the C library's place, to forbid making code as SELinux and systemd can. */
int mprotect(void *addr, size_t len, int prot)
{
    if (len <= most_code || !(prot & PROT_EXEC))
        return (int)syscall(SYS_mprotect, addr, len, prot);
    errno = EACCES;
    return -1;
}

static ShoalError failure_of(const char *name, const char *source, ShoalOptions options)
{
    ShoalError error = {0};
    Pixels pixels;
    draw(open_text(name, source, options, &error), 0, pixels, &error);
    return error;
}

/* In the child, where anything printed fails the test. */
static void expect(ShoalError error, const char *words)
{
    if (!error.failed || !strstr(error.message, words))
        printf("wanted '%s', but got '%s'\n", words, error.message);
}

static void provoke_compilers(void)
{
    const ShoalOptions plain = {0};
    expect(failure_of("a.glsl", IMAGE("c = 1 + true;"), plain), "cannot be applied");
    expect(failure_of("a.glsl", "float f();\n" IMAGE("c = vec4(f());"), plain), "'f'");
    expect(failure_of("a.glsl", "#error stop\n", plain), "stop");
    expect(failure_of("a.json", "{\"Shader\": [", plain), "JSON");
    expect(failure_of("a.spv",
                      "\3\2#\7"
                      "aaaabbbbccccddddeeee",
                      plain),
           "invalid SPIR-V");
    expect(failure_of("a.glsl", IMAGE("c = vec4(1);"), (ShoalOptions){.cpu = "none"}), "unknown processor");
    most_code = 0;
    expect(failure_of("a.glsl", IMAGE("c = vec4(1);"), plain), "forbids executable memory");
    most_code = 1; /* which passes shoal's own trial, so that loading fails */
    expect(failure_of("a.glsl", IMAGE("c = vec4(1);"), plain), "Permission denied");
    most_code = SIZE_MAX;
}

static ShoalError write_picture(const char *path, const char *extension)
{
    static float pixels[SIDE * SIDE * 4];
    for (size_t i = 0; i < sizeof pixels / sizeof *pixels; i++)
        pixels[i] = 1.F / (float)(i + 1);
    ShoalError error = {0};
    ShoalWriterOptions options = {.extension = extension, .width = SIDE, .height = SIDE};
    ShoalWriter *writer = shoal_writer_open(path, &options, &error);
    if (writer && shoal_writer_add_rows(writer, pixels, SIDE, &error))
        shoal_writer_finish(writer, &error);
    shoal_writer_free(writer);
    return error;
}

static ShoalError read_picture(const char *path)
{
    ShoalChannel channel = {.name = "0", .path = path};
    ShoalOptions options = {.channels = &channel, .channel_count = 1, .device = SHOAL_DEVICE_INTERP};
    return failure_of("a.glsl", IMAGE("c = texture(iChannel0, p);"), options);
}

/* Damage gives the decoders cause for warnings as well as errors. */
static void provoke_codec(const char *extension)
{
    expect(write_picture("/dev/full", extension), "No space");
    write_picture("picture", extension);
    int file = open("picture", O_RDWR | O_CLOEXEC), refusals = 0;
    if (file < 0)
        abort();
    off_t size = lseek(file, 0, SEEK_END);
    for (off_t at = 12; at < size; at += 1 + at / 6) {
        uint8_t byte = 0;
        if (pread(file, &byte, 1, at) != 1 || pwrite(file, &(uint8_t){~byte}, 1, at) != 1)
            perror("damaging");
        refusals += read_picture("picture").failed;
        if (pwrite(file, &byte, 1, at) != 1)
            perror("mending");
    }
    if (!refusals || read_picture("picture").failed || ftruncate(file, size / 2) != 0 ||
        !read_picture("picture").failed)
        printf("%s files are not told from damaged ones\n", extension);
    close(file);
}

static void failures_neither_print_nor_exit(void **state)
{
    (void)state;
    enum { FINISHED = 42 };
    fflush(NULL);
    int output = open("output", O_RDWR | O_CREAT | O_CLOEXEC, 0600), status = 0;
    if (output < 0)
        abort();
    pid_t child = fork();
    if (child == 0) {
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        provoke_compilers();
        provoke_codec("png");
        provoke_codec("jpg");
        provoke_codec("exr");
        fflush(NULL);
        _exit(FINISHED);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    char printed[2048] = {0};
    assert_true(pread(output, printed, sizeof printed - 1, 0) >= 0);
    close(output);
    assert_string_equal(printed, "");
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == FINISHED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_threads_draw_what_one_does),
        cmocka_unit_test(five_hundred_cycles_do_not_grow_memory),
        scratch_test(failures_neither_print_nor_exit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
