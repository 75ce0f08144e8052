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

static void a_mark_names_the_encoding(void **state)
{
    (void)state;
    CHECK("\xff\xfex\0\r\0\n\0\xd1\x7d", "x\n緑");
    CHECK("\xfe\xff\0x\xd8\x3d\xdc\x1f", "x🐟");
    CHECK("\xff\xfe\0\0x\0\0\0\x1f\xf4\x01\0", "x🐟");
    CHECK("\xff\xfe", "");
}

static void what_is_not_text_is_marked_and_takes_nothing_with_it(void **state)
{
    (void)state;
    CHECK("\xff\xfex\0\x3d\xd8", "x" ENCODING_LOST);
    CHECK("x\0y\0", "x" ENCODING_LOST "y");
    CHECK("// caf\xe9\nx", "// caf" ENCODING_LOST "\nx");
    CHECK("/*\xf0\x9f*/", "/*" ENCODING_LOST "*/");
    CHECK("\x95\x5c", ENCODING_LOST "\\");
    CHECK("\xff\xff\xff", ENCODING_LOST ENCODING_LOST ENCODING_LOST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clean_text_is_unchanged),
        cmocka_unit_test(line_ends_become_newlines),
        cmocka_unit_test(marks_and_padding_are_dropped),
        cmocka_unit_test(a_mark_names_the_encoding),
        cmocka_unit_test(what_is_not_text_is_marked_and_takes_nothing_with_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
