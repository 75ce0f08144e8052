#include "media/writer.h"
#include "os/file.h"
#include "scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void put(const char *path, const char *text)
{
    assert_true(file_write(path, text, strlen(text), &(ShoalError){0}));
}

static void expect(const char *path, const char *text)
{
    FileContents contents;
    assert_true(file_read(path, 100, &contents, &(ShoalError){0}));
    assert_string_equal((char *)contents.bytes, text);
    assert_int_equal(contents.size, strlen(text));
    free(contents.bytes);
}

static void expect_unreadable(const char *path, size_t limit, ShoalErrorKind kind, const char *cause)
{
    ShoalError error = {0};
    FileContents contents;
    assert_false(file_read(path, limit, &contents, &error));
    assert_null(contents.bytes);
    assert_string_equal(error.file, path);
    assert_int_equal(error.kind, kind);
    assert_non_null(strstr(error.message, cause));
}

static void reading_names_the_cause(void **state)
{
    (void)state;
    put("five", "12345");
    put("empty", "");
    expect("five", "12345");
    expect("empty", "");
    expect_unreadable("five", 4, SHOAL_ERROR_LIMIT, "limit of 4 bytes");
    expect_unreadable("/dev/zero", 1 << 20, SHOAL_ERROR_LIMIT, "limit of 1 MiB");
    expect_unreadable("absent", 4, SHOAL_ERROR_FILE, "No such file");
    expect_unreadable(".", 4, SHOAL_ERROR_FILE, "Is a directory");
}

static void the_target_changes_only_on_commit(void **state)
{
    (void)state;
    put("out", "old");
    OutputFile file;
    ShoalError error = {0};
    assert_true(output_open(&file, "out", &error) && output_write(&file, "new", 3, &error));
    expect("out", "old");
    output_discard(&file);
    expect("out", "old");
    assert_int_equal(scratch_count(), 1);
}

static void many_files_can_wait_for_their_commits(void **state)
{
    (void)state;
    enum { COUNT = 1500 };
    OutputFile *files = test_calloc(COUNT, sizeof *files);
    ShoalError error = {0};
    for (int i = 0; i < COUNT; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        assert_true(output_open(&files[i], name, &error) &&
                    output_write(&files[i], name, strlen(name), &error) && output_close(&files[i], &error));
        assert_int_equal(fcntl(files[i].descriptor, F_GETFD), -1);
        assert_false(file_exists(name));
    }
    for (int i = 0; i < COUNT; i++) {
        assert_true(output_commit(&files[i], &error));
        expect(files[i].path, files[i].path);
    }
    assert_int_equal(scratch_count(), COUNT);
    test_free(files);
}

static void a_private_file_replaces_a_link(void **state)
{
    (void)state;
    put("other", "kept");
    assert_int_equal(symlink("other", "out"), 0);
    OutputFile file;
    ShoalError error = {0};
    assert_true(output_open_private(&file, "out") && output_write(&file, "new", 3, &error) &&
                output_commit(&file, &error));
    expect("other", "kept");
    expect("out", "new");
    struct stat status;
    assert_int_equal(lstat("out", &status), 0);
    assert_int_equal(status.st_mode, S_IFREG | 0600);
}

static void a_cleared_error_forgets_its_kind(void **state)
{
    (void)state;
    ShoalError error = {0};
    fail_memory(&error);
    assert_int_equal(error.kind, SHOAL_ERROR_MEMORY);
    error.failed = false;
    fail_file(&error, "name", "malformed");
    assert_int_equal(error.kind, SHOAL_ERROR_INPUT);
}

static void permissions_are_kept_or_follow_the_umask(void **state)
{
    (void)state;
    struct stat status;
    mode_t previous = umask(027);
    put("out", "a");
    assert_int_equal(stat("out", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0640);
    assert_int_equal(chmod("out", 0604), 0);
    put("out", "b");
    assert_int_equal(stat("out", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0604);
    umask(previous);
}

static void links_are_followed(void **state)
{
    (void)state;
    assert_int_equal(mkdir("sub", 0777), 0);
    assert_int_equal(symlink("real", "sub/link"), 0);
    put("sub/link", "made");
    expect("sub/real", "made");
    put("sub/link", "replaced");
    expect("sub/real", "replaced");
    assert_int_equal(symlink("loop", "loop"), 0);
    assert_false(output_check("loop", &(ShoalError){0}));
}

static void a_descriptor_keeps_its_position(void **state)
{
    (void)state;
    put("log", "first ");
    int descriptor = open("log", O_WRONLY | O_APPEND);
    char name[32];
    snprintf(name, sizeof name, "/dev/fd/%d", descriptor);
    put(name, "second");
    close(descriptor);
    expect("log", "first second");
}

static void a_closed_pipe_is_an_error_not_a_signal(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    assert_false(descriptor_write(ends[1], "x", 1));
    close(ends[1]);
}

static void paths_come_apart_and_join(void **state)
{
    (void)state;
    Arena arena = {0};
    assert_string_equal(path_name("a.b/c"), "c");
    assert_string_equal(path_extension("a.b/c"), "");
    assert_true(path_has_extension("a/b.c.PNG", ".png"));
    assert_string_equal(path_folder(&arena, "a/b/c"), "a/b");
    assert_string_equal(path_folder(&arena, "/c"), "/");
    assert_string_equal(path_folder(&arena, "c"), ".");
    assert_string_equal(path_join(&arena, "a/", "b"), "a/b");
    assert_string_equal(path_join(&arena, "a", "/b"), "/b");
    assert_string_equal(path_join(&arena, ".", "b"), "b");
    arena_free(&arena);
}

static void patterns_take_only_the_frame_number(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"f%04d.png", "f0012.png"},
        {"%d.png", "12.png"},
        {"f%3d.png", "f012.png"},
        {"%03dx.png", "012x.png"},
        {"%s%n_%d.png", "%s%n_12.png"},
        {"9%%_%d.png", "9%_12.png"},
        {"%d/%d.png", "%d/12.png"},
        {"50%done.png", "50%done.png"},
        {"my%20dog.png", "my%20dog.png"},
        {"9%%.png", "9%%.png"},
        {"%", "%"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char name[FILE_MAX_PATH];
        assert_true(pattern_expand(cases[i][0], 12, name));
        assert_string_equal(name, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(reading_names_the_cause),
        scratch_test(the_target_changes_only_on_commit),
        scratch_test(many_files_can_wait_for_their_commits),
        scratch_test(a_private_file_replaces_a_link),
        cmocka_unit_test(a_cleared_error_forgets_its_kind),
        scratch_test(permissions_are_kept_or_follow_the_umask),
        scratch_test(links_are_followed),
        scratch_test(a_descriptor_keeps_its_position),
        cmocka_unit_test(a_closed_pipe_is_an_error_not_a_signal),
        cmocka_unit_test(paths_come_apart_and_join),
        cmocka_unit_test(patterns_take_only_the_frame_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
