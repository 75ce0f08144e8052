#include "media/formats/formats.h"
#include "scratch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { WIDTH = 21, HEIGHT = 37, SAMPLES = WIDTH * HEIGHT * 4 };

static const char *const pictures[] = {"a.png", "a.jpg", "a.ppm", "a.exr", "a.npy"};

static ShoalWriter *open_writer(const char *path)
{
    ShoalWriter *writer = shoal_writer_open(
        path, &(ShoalWriterOptions){.width = WIDTH, .height = HEIGHT, .alpha = true}, &(ShoalError){0});
    assert_non_null(writer);
    return writer;
}

static FileContents write_in_bands(const char *path, uint32_t band)
{
    ShoalError error = {0};
    ShoalOutputFormat format;
    assert_true(shoal_output_format(path, NULL, &format, &error));
    uint8_t bytes[SAMPLES];
    float floats[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        bytes[i] = (uint8_t)(i * i / 7);
        floats[i] = (float)bytes[i] / 16 - 3;
    }
    ShoalWriter *writer = open_writer(path);
    for (uint32_t row = 0; row < HEIGHT; row += band) {
        const void *rows = format.floats ? (void *)&floats[row * WIDTH * 4] : &bytes[row * WIDTH * 4];
        assert_true(shoal_writer_add_rows(writer, rows, HEIGHT - row < band ? HEIGHT - row : band, &error));
    }
    assert_true(shoal_writer_finish(writer, &error));
    shoal_writer_free(writer);
    FileContents contents;
    assert_true(file_read(path, 1 << 20, &contents, &error));
    return contents;
}

static void the_bands_do_not_change_the_bytes(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(pictures); i++) {
        FileContents whole = write_in_bands(pictures[i], HEIGHT), banded = write_in_bands(pictures[i], 5);
        assert_int_equal(whole.size, banded.size);
        assert_memory_equal(whole.bytes, banded.bytes, whole.size);
        free(whole.bytes);
        free(banded.bytes);
    }
}

/* Each copy is exactly as long as it claims, so that the sanitizers see any read past the end. */
static bool decodes(const uint8_t *bytes, size_t size)
{
    uint8_t *copy = memcpy(malloc(size), bytes, size);
    Picture picture;
    ShoalError error = {0};
    bool ok = picture_decode(&(EncodedPicture){copy, size, "name"}, &picture, &error);
    assert_int_equal(error.failed, !ok);
    assert_int_equal(picture.texels != NULL, ok);
    picture_free(&picture);
    free(copy);
    return ok;
}

static void every_truncation_is_an_error(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(pictures); i++) {
        FileContents file = write_in_bands(pictures[i], HEIGHT);
        assert_true(decodes(file.bytes, file.size));
        for (size_t size = 1; size < file.size - 2; size += size < 700 ? 1 : 37)
            assert_false(decodes(file.bytes, size));
        free(file.bytes);
    }
}

static void a_damaged_file_gives_a_picture_or_an_error(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(pictures); i++) {
        FileContents file = write_in_bands(pictures[i], HEIGHT);
        for (size_t at = 0; at < 700; at++) {
            file.bytes[at] ^= (uint8_t)(1 << at % 7);
            decodes(file.bytes, file.size);
            file.bytes[at] ^= (uint8_t)(1 << at % 7);
        }
        free(file.bytes);
    }
}

static void an_unfinished_file_is_not_left(void **state)
{
    (void)state;
    static const float rows[SAMPLES];
    for (size_t i = 0; i < 3 * COUNT_OF(pictures); i++) {
        ShoalError error = {0};
        ShoalWriter *writer = open_writer(pictures[i / 3]);
        assert_true(shoal_writer_add_rows(writer, rows, HEIGHT - 1, &error));
        if (i % 3 == 1)
            assert_false(shoal_writer_finish(writer, &error));
        if (i % 3 == 2) {
            shoal_writer_cancel(writer);
            assert_false(shoal_writer_add_rows(writer, rows, 1, &error));
        }
        shoal_writer_free(writer);
        assert_int_equal(scratch_count(), 0);
    }
}

static void misuse_is_refused(void **state)
{
    (void)state;
    static const float data[2 * SAMPLES];
    assert_null(shoal_writer_open("a.png", &(ShoalWriterOptions){0}, &(ShoalError){0}));
    ShoalWriter *writer = open_writer("a.png");
    assert_false(shoal_writer_add_rows(writer, data, HEIGHT + 1, &(ShoalError){0}));
    assert_false(shoal_writer_add_sound(writer, data, 1, &(ShoalError){0}));
    assert_false(shoal_writer_finish(writer, &(ShoalError){0}));
    shoal_writer_free(writer);
    writer = open_writer("a.wav");
    assert_false(shoal_writer_add_rows(writer, data, 1, &(ShoalError){0}));
    shoal_writer_free(writer);
}

static void one_call_may_span_the_files_of_a_sequence(void **state)
{
    (void)state;
    static const uint8_t rows[3 * SAMPLES];
    ShoalError error = {0};
    ShoalWriter *writer = open_writer("f%d.png");
    assert_true(shoal_writer_add_rows(writer, rows, 3 * HEIGHT, &error) &&
                shoal_writer_finish(writer, &error));
    shoal_writer_free(writer);
    assert_true(file_exists("f2.png"));
    assert_int_equal(scratch_count(), 3);
}

static void text_wraps_and_stays_inside_the_picture(void **state)
{
    (void)state;
    enum { SIDE = 60, LINE = 20, MARGIN = 10 };
    uint8_t(*pixels)[SIDE][4] = calloc(SIDE, sizeof *pixels);
    assert_int_equal(shoal_draw_text(pixels, SIDE, SIDE, "|\n", LINE), LINE + 2 * MARGIN);
    assert_true(pixels[MARGIN + LINE / 2][MARGIN + 5][0] > 100);
    assert_int_equal(pixels[MARGIN + LINE / 2][MARGIN + 9][0], 0);
    assert_int_equal(shoal_draw_text(pixels, SIDE, SIDE, "12345", LINE), 2 * LINE + 2 * MARGIN);
    assert_int_equal(shoal_draw_text(pixels, 7, 13, "a\tlong line, \xe6\xb5\xb7 \xff\xc3", LINE), 13);
    free(pixels);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_bands_do_not_change_the_bytes),
        scratch_test(every_truncation_is_an_error),
        scratch_test(a_damaged_file_gives_a_picture_or_an_error),
        scratch_test(an_unfinished_file_is_not_left),
        scratch_test(misuse_is_refused),
        scratch_test(one_call_may_span_the_files_of_a_sequence),
        cmocka_unit_test(text_wraps_and_stays_inside_the_picture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
