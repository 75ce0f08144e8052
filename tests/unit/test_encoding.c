#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/encoding.h"

static void check(const char *bytes, size_t size, const char *expected)
{
    Arena arena = {0};
    size_t length;
    /* An exact copy, so that the sanitizer sees a read past the end. */
    assert_string_equal(encoding_to_utf8(&arena, arena_copy(&arena, bytes, size), size, &length), expected);
    assert_int_equal(length, strlen(expected));
    arena_free(&arena);
}

#define CHECK(literal, expected) check(literal, sizeof(literal) - 1, expected)

static void clean_text_is_unchanged(void **state)
{
    (void)state;
    CHECK("", "");
    CHECK("a", "a");
    CHECK("// é 緑 🐟\n", "// é 緑 🐟\n");
}

static void line_ends_become_newlines(void **state)
{
    (void)state;
    CHECK("a\r\nb\rc\n\r\rd\r", "a\nb\nc\n\n\nd\n");
}

static void marks_and_padding_are_dropped(void **state)
{
    (void)state;
    CHECK("\xef\xbb\xbf#version", "#version");
    CHECK("void main\x1a", "void main");
    CHECK("void main\0\0", "void main");
    CHECK("void\0main", "void\xef\xbf\xbdmain");
}

static void wide_units_are_found_with_or_without_a_mark(void **state)
{
    (void)state;
    CHECK("\xff\xfex\0\r\0\n\0\xd1\x7d", "x\n緑");
    CHECK("\xfe\xff\0x\xd8\x3d\xdc\x1f", "x🐟");
    CHECK("x\0y\0\xe9\0", "xyé");
    CHECK("\0x\0y\0\xe9", "xyé");
    CHECK("\xff\xfe\0\0x\0\0\0\x1f\xf4\x01\0", "x🐟");
    CHECK("\0\0\0x\0\0\0y", "xy");
}

static void broken_wide_text_is_mended(void **state)
{
    (void)state;
    CHECK("\xff\xfex\0\x3d\xd8", "x\xef\xbf\xbd");
    CHECK("\xff\xfex\0y", "x");
}

static void western_text_is_not_taken_for_japanese(void **state)
{
    (void)state;
    CHECK("// caf\xe9\n", "// café\n");
    CHECK("// it\x92s d\xe9rive\n", "// it’s dérive\n");
    CHECK("// \xa9 M\xfcller, é\n", "// © Müller, é\n");
    CHECK("cut \xe7", "cut ç");
}

static void a_second_byte_of_shift_jis_is_no_backslash(void **state)
{
    (void)state;
    CHECK("// \x95\x5c\nx", "// 表\nx");
    CHECK("// \x83\x56\x83\x46\x81\x5b\x83\x5f\n", "// シェーダ\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clean_text_is_unchanged),
        cmocka_unit_test(line_ends_become_newlines),
        cmocka_unit_test(marks_and_padding_are_dropped),
        cmocka_unit_test(wide_units_are_found_with_or_without_a_mark),
        cmocka_unit_test(broken_wide_text_is_mended),
        cmocka_unit_test(western_text_is_not_taken_for_japanese),
        cmocka_unit_test(a_second_byte_of_shift_jis_is_no_backslash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
