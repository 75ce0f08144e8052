/* What the GLSL front end gives its callers. What shaders then paint is tested through the command. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <spirv/unified1/spirv.h>

#undef fail /* cmocka's, and the library has its own */
#include "front/glsl/host.h"
#include "front/spirv/validate.h"
#include "os/file.h"

#define IMAGE "void mainImage(out vec4 c, vec2 p) { c = vec4(p, iTime, 1); }\n"

static const TextureKind flat_channels[DIALECT_CHANNEL_COUNT];

static GlslInput input_of(const char *text)
{
    return (GlslInput){.text = {"test.glsl", text, strlen(text)}};
}

static GlslShader read_text(Arena *arena, const char *text)
{
    GlslInput input = input_of(text);
    GlslShader shader;
    ShoalError error = {0};
    if (!glsl_read(arena, &input, &shader, &error))
        assert_string_equal(error.message, "");
    return shader;
}

/* `expected` has one space after each token. */
static void check_expansion(const char *text, const char *expected)
{
    Arena arena = {0};
    GlslInput input = input_of(text);
    GlslShader shader = {.version = 300, .es = true};
    ShoalError error = {0};
    Names names;
    names_init(&names, &arena);
    Preprocessor pp = {&arena, &input, &shader, &names, .error = &error};
    if (!preprocess_load(&arena, &input.text, &shader, &error) || !preprocess(&pp))
        assert_string_equal(error.message, "");
    const char *spelled = "";
    for (uint32_t i = 0; i < pp.output.count; i++)
        spelled = arena_format(&arena, "%s%s ", spelled, pp.output.items[i].name->text);
    assert_string_equal(spelled, expected);
    arena_free(&arena);
}

static void tokens_are_split_as_in_c(void **state)
{
    (void)state;
    check_expansion("a+++b<<=1e-3-0xe+.5^^c.x", "a ++ + b <<= 1e-3 - 0xe + .5 ^^ c . x ");
    check_expansion("fl\\\noat /\\\n* x *\\\n/ y // z \\\n z\nw", "float y w ");
    check_expansion("a\xc2\xa0+\xe3\x80\x80z\\", "a + z ");
}

static void macros_expand_as_in_c(void **state)
{
    (void)state;
    check_expansion("#define F(a, b) [a|b]\nF(,) F((1,2),\n3)", "[ | ] [ ( 1 , 2 ) | 3 ] ");
    check_expansion("#define x x + y\n#define y x\nx y", "x + x x + y ");
    check_expansion("#define F(a) a\n#define G F\nG(1) F F (G)(2)", "1 F F ( 2 ) ");
    check_expansion("#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)", "2 * 9 * g ");
    check_expansion("#define F (a)\n#define N() n\nF N() N", "( a ) n N ");
    check_expansion("#define OPEN F(\n#define F(a,) <a>\nOPEN 1)", "< 1 > ");
    check_expansion("#define M -\n-M-1", "- - - 1 ");
    check_expansion("#define F(a) a\nF(1\n#if 0\n2\n#endif\n3)", "1 3 ");
}

static void tokens_are_pasted(void **state)
{
    (void)state;
    check_expansion("#define C(a, b) a ## b\n#define N 3\n#define D(a, b) C(a, b)\n"
                    "C(vec, N) D(vec, N) C(, x) C(x,) C(,) C(<, <=) C(a b, c d)",
                    "vecN vec3 x x <<= a bc d ");
    check_expansion("#define T(a, b, c) a##b##c\nT(1,,3) T(,,3) T(,2,3)", "13 3 23 ");
}

static void conditions_are_evaluated(void **state)
{
    (void)state;
    check_expansion("#if 1 + 2 * 3 == 7 && -8 >> 1 == -4 && (7 & ~2) == 5 && 010 <= 0x8\na\n#endif", "a ");
    check_expansion("#if 0 && 1 / 0\na\n#elif UNKNOWN\nb\n#elif 1 || 1 % 0\nc\n#else\nd\n#endif", "c ");
    check_expansion("#define A\n#define B defined A\n#if B && !defined(C)\na\n#endif", "a ");
    check_expansion("#if 0\n#if ( @\n#error\n#else\nx\n#endif\n#nonsense 'é\n#endif\n#\ny", "y ");
    check_expansion("#if (-2147483647 - 1) / -1 < 0\nwraps\n#endif", "wraps ");
}

static void predefined_macros_are_true(void **state)
{
    (void)state;
    check_expansion("__VERSION__ GL_ES HW_PERFORMANCE\n__LINE__\n#line 70 4\n__LINE__ __FILE__",
                    "300 1 1 2 70 4 ");
    check_expansion("#version 120\n__VERSION__ GL_ES\n#line 70\n__LINE__", "120 GL_ES 71 ");
}

static void check_row(bool holds, const Dialect *row, const char *fault)
{
    if (holds)
        return;
    print_error("the dialect '%s' %s\n", row->name, fault);
    assert_true(holds);
    __builtin_unreachable(); /* cmocka does not declare that a failure never returns */
}

static void every_row_of_the_table_is_whole(void **state)
{
    (void)state;
    Arena arena = {0};
    ShoalError error = {0};
    size_t size;
    const char *manual =
        file_read_into(&arena, SHOAL_SOURCE_DIR "/docs/reference/shaders.md", 1 << 20, &size, &error);
    for (const Dialect *row = dialects; row->name; row++) {
        check_row(row->example && row->names && row->version, row, "needs an example, names and a version");
        check_row(row->entries || row->signs[0] || row->has_header || row->is_body || row->is_told_by_use ||
                      !row[1].name,
                  row, "needs entry points or signs");
        check_row(row->channel || !row->declares_channels, row, "needs a name for its channels");
        check_row(strstr(manual, arena_format(&arena, "\n| %s |", row->name)), row,
                  "needs a row in docs/reference/shaders.md");
    }
    for (const Dialect *row = dialects; row->name; row++) {
        for (const HostName *entry = row->names; entry->name; entry++)
            check_row(entry->value ||
                          (!entry->type && (entry->spelling || entry->declaration || entry->varying)),
                      row, arena_format(&arena, "gives '%s' no value", entry->name));
        for (const EntryPoint *entry = row->entries; entry && entry->name; entry++)
            check_row(entry->pass && entry->parameter_count && entry->main &&
                          strstr(entry->main, "shoal_color") && entry->head && entry->call &&
                          entry->requirement,
                      row, "has an entry point that is not whole");
        if (row->reader) {
            check_row(dialect_of_header(row->example) == row, row, "loses its example to another row");
            continue;
        }
        GlslShader shader = read_text(&arena, row->example);
        check_row(shader.dialect == row, row, "loses its example to another row");
        /* Every declaration must compile, and not only those that the example uses. */
        for (const HostName *entry = row->names; entry->name; entry++)
            host_use_text(&shader, entry->name);
        GlslSpirv spirv;
        check_row(glsl_compile(&arena, &shader, flat_channels, &spirv, &error), row, error.message);
    }
    arena_free(&arena);
}

static void the_stage_is_told_after_preprocessing(void **state)
{
    (void)state;
#define GROUP "layout(local_size_x = 8) in;\n"
    static const struct {
        const char *text;
        GlslStage stage;
    } cases[] = {
        {GROUP "// was mainImage, with gl_FragCoord\n#if 0\ngl_FragColor\n#endif\n", GLSL_STAGE_COMPUTE},
        {"layout(local_size_y = 8) in;", GLSL_STAGE_COMPUTE},
        {"#define SIZE(axis) local_size_##axis\nlayout(SIZE(x) = 8) in;", GLSL_STAGE_COMPUTE},
        {"#include \"not found.glsl\"\n#error not set up\n" GROUP, GLSL_STAGE_COMPUTE},
        {"#ifdef GIVEN\n" GROUP "#else\n" IMAGE "#endif\n", GLSL_STAGE_COMPUTE},
        {"#ifndef GIVEN\n" GROUP "#else\n" IMAGE "#endif\n", GLSL_STAGE_FRAGMENT},
        {"// " GROUP "#if 0\n" GROUP "#endif\n#define UNUSED " GROUP, GLSL_STAGE_UNKNOWN},
        {"layout(location = 0) out vec4 c; const int local_size_x = 8;", GLSL_STAGE_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        GlslInput input = input_of(cases[i].text);
        input.defines = (const char *[]){"GIVEN"};
        input.define_count = 1;
        assert_int_equal(glsl_tell_stage(&input), cases[i].stage);
    }
}

static void the_dialect_is_told_after_preprocessing(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        const char *dialect;
        RenderPassKind pass;
        int version;
    } cases[] = {
        {IMAGE, "Shadertoy", GLSL_PASS_IMAGE, 300},
        {"// mainImage\n#if 0\n" IMAGE "#endif\nvoid main() {}", "plain GLSL", GLSL_PASS_IMAGE, 100},
        {"#define C(a, b) a##b\nvoid C(main, Image)(out vec4 c, vec2 p) {}", "Shadertoy", GLSL_PASS_IMAGE,
         300},
        {"#if __VERSION__ > 100\n#error mainImage\n#endif\nvoid main() {}", "plain GLSL", GLSL_PASS_IMAGE,
         100},
        {"void main() { float resolution; }", "plain GLSL", GLSL_PASS_IMAGE, 100},
        {"#version 410 core\nvoid main(void) {}", "plain GLSL", GLSL_PASS_IMAGE, 410},
        {"vec2 mainSound(float t) { return vec2(t); }", "Shadertoy", GLSL_PASS_SOUND, 300},
        {"#define mainCubemap(c, p, o, d) c = d.xyzz", "Shadertoy", GLSL_PASS_CUBEMAP, 300},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Arena arena = {0};
        GlslShader shader = read_text(&arena, cases[i].text);
        assert_string_equal(shader.dialect->name, cases[i].dialect);
        assert_int_equal(shader.pass, cases[i].pass);
        assert_int_equal(shader.version, cases[i].version);
        GlslSpirv spirv;
        ShoalError error = {0};
        assert_true(glsl_compile(&arena, &shader, flat_channels, &spirv, &error));
        assert_non_null(
            spirv_validate(&arena, "", spirv.words, 4 * spirv.word_count, &spirv.word_count, &error));
        arena_free(&arena);
    }
}

static void directives_are_listed_with_their_places(void **state)
{
    (void)state;
    Arena arena = {0};
    GlslShader shader = read_text(&arena, "#iChannel1 \"file://a b.png\" // why\n"
                                          "#if 0\n#iChannel2 \"self\"\n#endif\n"
                                          "#iChannel1::WrapMode \"Repeat\"\n"
                                          "#iUniform color3 tint = color3(1, -.5, 2e1) in {0, 1} step .1\n"
                                          "#pragma map old=builtin:Back Buffer\n"
                                          "#iKeyboard\n" IMAGE);
    assert_int_equal(shader.directives.count, 4);
    const GlslDirective *d = shader.directives.items;
    assert_string_equal(d[0].name, "iChannel1");
    assert_string_equal(d[0].value, "file://a b.png");
    assert_string_equal(d[1].key, "WrapMode");
    assert_int_equal(source_place(&shader.source, d[1].place).line, 5);
    assert_int_not_equal(glsl_first_mention(&shader, "tint"), UINT32_MAX);
    assert_string_equal(d[2].value, "Back Buffer");
    assert_int_equal(d[3].kind, GLSL_DIRECTIVE_KEYBOARD);
    arena_free(&arena);
}

static void lines_are_places_in_the_authors_files(void **state)
{
    (void)state;
    Arena arena = {0};
    static const char common[] = "\n\nfloat f(float x) {\nreturn\nsin(x); }";
    GlslInput input = input_of("#define COS(x) \\\n cos(x)\nvoid mainImage(out vec4 c, vec2 p) {\n"
                               "c = vec4(COS(f(p.x))); }");
    input.common = (GlslText){"Common", common, sizeof common - 1};
    GlslShader shader;
    GlslSpirv spirv;
    ShoalError error = {0};
    assert_true(glsl_read(&arena, &input, &shader, &error));
    assert_true(glsl_compile(&arena, &shader, flat_channels, &spirv, &error));

    const char *found = "";
    SourcePlace place = {0};
    for (size_t at = 5; at < spirv.word_count; at += spirv.words[at] >> SpvWordCountShift) {
        if ((spirv.words[at] & SpvOpCodeMask) == SpvOpLine)
            place = source_place(&shader.source, spirv.words[at + 2]);
        if ((spirv.words[at] & SpvOpCodeMask) == SpvOpExtInst)
            found = arena_format(&arena, "%s%s:%u ", found, shader.source.files.items[place.file].name,
                                 place.line);
    }
    assert_string_equal(found, "Common:5 test.glsl:4 ");
    arena_free(&arena);
}

static void *compile_image(void *word_count)
{
    Arena arena = {0};
    GlslInput input = input_of(IMAGE);
    GlslShader shader;
    GlslSpirv spirv = {0};
    ShoalError error = {0};
    if (glsl_read(&arena, &input, &shader, &error))
        glsl_compile(&arena, &shader, flat_channels, &spirv, &error);
    *(size_t *)word_count = spirv.word_count;
    arena_free(&arena);
    return NULL;
}

/* It runs first, so that the threads also race to start glslang. */
static void threads_compile_at_once(void **state)
{
    (void)state;
    pthread_t threads[8];
    size_t word_counts[COUNT_OF(threads)], alone;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, compile_image, &word_counts[i]), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    compile_image(&alone);
    assert_true(alone > 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(word_counts[i], alone);
}

static void spirv_is_taken_in_either_byte_order(void **state)
{
    (void)state;
    Arena arena = {0};
    GlslShader shader = read_text(&arena, IMAGE);
    GlslSpirv spirv;
    ShoalError error = {0};
    assert_true(glsl_compile(&arena, &shader, flat_channels, &spirv, &error));
    size_t size = 4 * spirv.word_count, count;
    uint32_t *swapped = arena_alloc(&arena, size);
    for (size_t i = 0; i < spirv.word_count; i++)
        swapped[i] = __builtin_bswap32(spirv.words[i]);
    assert_memory_equal(spirv_validate(&arena, "a.spv", swapped, size, &count, &error), spirv.words, size);
    assert_null(spirv_validate(&arena, "a.spv", swapped, size - 4, &count, &error));
    assert_non_null(strstr(error.message, "invalid SPIR-V"));
    arena_free(&arena);
}

/* Every prefix of a shader, and the shader without each of its characters, ends in a result or a message. */
static void damaged_text_is_survived(void **state)
{
    (void)state;
    static const char text[] =
        "#iUniform vec2 u = vec2(1, -2)\n#define F(a, b) a##b\n#if defined(F) && (1 << 2)\n"
        "layout(set = 0) uniform B { float m; } b; struct S { int i[2]; } s;\n#endif\n"
        "const float k = sin(1.) / 2.; /**/ float f(out S o[2], int) { return k; }\n"
        "void main() { for (int i; i < 2; i++) { S t[2]; F(f,)(t, i > 0 ? 1 : s.i[0]); }\n"
        "switch (1) { case 1: gl_FragData[0] = vec4(iCh0.size, float[](k).length()); } }";
    for (size_t i = 0; i < 2 * (sizeof text - 1); i++) {
        Arena arena = {0};
        GlslInput input =
            input_of(arena_format(&arena, "%.*s%s", (int)i / 2, text, i % 2 ? text + i / 2 + 1 : ""));
        GlslShader shader;
        GlslSpirv spirv;
        ShoalError error = {0};
        bool compiled = glsl_read(&arena, &input, &shader, &error) &&
                        glsl_compile(&arena, &shader, flat_channels, &spirv, &error);
        assert_true(compiled ? !error.failed : error.message[0] != 0);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_compile_at_once),
        cmocka_unit_test(tokens_are_split_as_in_c),
        cmocka_unit_test(macros_expand_as_in_c),
        cmocka_unit_test(tokens_are_pasted),
        cmocka_unit_test(conditions_are_evaluated),
        cmocka_unit_test(predefined_macros_are_true),
        cmocka_unit_test(every_row_of_the_table_is_whole),
        cmocka_unit_test(the_stage_is_told_after_preprocessing),
        cmocka_unit_test(the_dialect_is_told_after_preprocessing),
        cmocka_unit_test(directives_are_listed_with_their_places),
        cmocka_unit_test(lines_are_places_in_the_authors_files),
        cmocka_unit_test(spirv_is_taken_in_either_byte_order),
        cmocka_unit_test(damaged_text_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
