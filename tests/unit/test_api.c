/* What the command line cannot reach: bands, live input, resizing, cancelling. Only shoal.h is used. */
#include "shoal.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define IMAGE(body) "void mainImage(out vec4 c, vec2 p) { " body " }"
#define COUNTER                    \
    "#iChannel0 \"self\"\n" IMAGE( \
        "c = texelFetch(iChannel0, ivec2(p), 0) + 1.; c.zw = vec2(iFrame, iTimeDelta);")

static ShoalShader *open_text(const char *source, ShoalOptions options)
{
    ShoalError error = {0};
    ShoalShader *shader = shoal_open_source("test.glsl", source, strlen(source), &options, &error);
    assert_string_equal(error.message, "");
    return shader;
}

static ShoalShader *open_pixel(const char *source)
{
    return open_text(
        source, (ShoalOptions){.width = 1, .height = 1, .format = SHOAL_RGBA32F, .alpha = true, .fps = 4});
}

static void expect_pixel(ShoalShader *shader, float r, float g, float b, float a)
{
    float pixel[4], expected[4] = {r, g, b, a};
    assert_true(shoal_draw(shader, &(ShoalRows){.pixels = pixel}, &(ShoalError){0}));
    for (int i = 0; i < 4; i++)
        assert_float_equal(pixel[i], expected[i], 0);
}

static void step(ShoalShader *shader, double time)
{
    assert_true(shoal_step(shader, time, &(ShoalError){0}));
}

static void seek(ShoalShader *shader, uint32_t frame)
{
    assert_true(shoal_seek(shader, frame, &(ShoalError){0}));
}

static void any_bands_give_the_whole_picture(void **state)
{
    (void)state;
    enum { WIDTH = 37, HEIGHT = 21, GUARD = 0xa5 };
    const char *source = IMAGE("c = vec4(fract(p * .07), dFdy(p.y * p.y) / 50., 1); if (p.x > 30.) discard;");
    for (uint32_t samples = 1; samples <= 3; samples += 2) {
        ShoalShader *shader = open_text(
            source, (ShoalOptions){.width = WIDTH, .height = HEIGHT, .samples = samples, .threads = 3});
        uint8_t whole[HEIGHT][WIDTH][4], band[HEIGHT + 2][WIDTH + 1][4];
        assert_true(shoal_draw(shader, &(ShoalRows){.pixels = whole}, &(ShoalError){0}));
        assert_memory_equal(whole[0][WIDTH - 1], ((uint8_t[]){0, 0, 0, 255}), 4);
        assert_memory_equal(whole[HEIGHT - 1][0], ((uint8_t[]){9, 9, 10, 255}), 4);
        for (uint32_t first = 0, count = 1; first < HEIGHT; first += count++) {
            memset(band, GUARD, sizeof band);
            assert_true(
                shoal_draw(shader, &(ShoalRows){band[1], first, count, sizeof band[0]}, &(ShoalError){0}));
            for (uint32_t row = 0; row < count; row++) {
                assert_memory_equal(band[1 + row], whole[first + row], sizeof whole[0]);
                assert_int_equal(band[1 + row][WIDTH][0], GUARD);
            }
            assert_int_equal(band[0][0][0] & band[1 + count][0][0], GUARD);
        }
        assert_false(shoal_draw(shader, &(ShoalRows){whole, HEIGHT - 1, .count = 2}, &(ShoalError){0}));
        shoal_close(shader);
    }
}

static void the_mouse_follows_shadertoys_rules(void **state)
{
    (void)state;
    ShoalShader *shader = open_pixel(IMAGE("c = iMouse;"));
    const struct {
        double x, y;
        bool down;
        float expected[4];
    } moves[] = {{9, 9, false, {0, 0, 0, 0}},
                 {2.5, 3.5, true, {2, 3, 2, 3}},
                 {5, 7, true, {5, 7, 2, -3}},
                 {8, 8, false, {5, 7, -2, -3}}};
    for (int i = 0; i < 4; i++) {
        shoal_set_mouse(shader, moves[i].x, moves[i].y, moves[i].down);
        step(shader, i);
        expect_pixel(shader, moves[i].expected[0], moves[i].expected[1], moves[i].expected[2],
                     moves[i].expected[3]);
    }
    shoal_close(shader);
}

static void keys_are_down_pressed_and_toggled(void **state)
{
    (void)state;
    ShoalShader *shader = open_pixel("#iChannel0 \"stock:keyboard\"\n" IMAGE(
        "for (int i = 0; i < 4; i++) c[i] = texelFetch(iChannel0, ivec2(65 + i / 3, i % 3), 0).x;"));
    assert_true(shoal_info(shader).has_keyboard);
    const bool down[] = {false, true, true, false, true};
    const float pressed[] = {0, 1, 0, 0, 1}, toggled[] = {0, 1, 1, 1, 0};
    for (int i = 0; i < 5; i++) {
        shoal_set_key(shader, 'A', down[i]);
        step(shader, i);
        expect_pixel(shader, down[i], pressed[i], toggled[i], 0);
    }
    shoal_close(shader);
}

static void seeking_back_starts_feedback_again(void **state)
{
    (void)state;
    ShoalShader *shader = open_pixel(COUNTER);
    assert_true(shoal_info(shader).has_feedback);
    const uint32_t frames[] = {5, 6, 6, 2};
    for (int i = 0; i < 4; i++) {
        seek(shader, frames[i]);
        expect_pixel(shader, (float)frames[i] + 1, (float)frames[i] + 1, (float)frames[i], 0.25F);
    }
    step(shader, 2.5);
    expect_pixel(shader, 4, 4, 3, 2);
    step(shader, 2.5);
    expect_pixel(shader, 5, 5, 4, 0.25F);
    shoal_close(shader);
}

static void resizing_keeps_the_corner_and_the_frame(void **state)
{
    (void)state;
    ShoalShader *shader = open_pixel(COUNTER);
    float pixels[2][2][4];
    seek(shader, 2);
    assert_true(shoal_resize(shader, 2, 2, &(ShoalError){0}));
    ShoalError error = {0};
    assert_false(shoal_resize(shader, 20000, 2, &error));
    assert_non_null(strstr(error.message, "limit of 16384"));
    seek(shader, 3);
    assert_true(shoal_draw(shader, &(ShoalRows){.pixels = pixels}, &(ShoalError){0}));
    assert_memory_equal(pixels[1], ((float[]){4, 4, 3, 0.25F, 1, 1, 3, 0.25F}), sizeof pixels[1]);
    assert_memory_equal(pixels[0], ((float[]){1, 1, 3, 0.25F, 1, 1, 3, 0.25F}), sizeof pixels[0]);
    shoal_close(shader);
}

static void a_channel_takes_pixels_from_memory(void **state)
{
    (void)state;
    float texels[2][4] = {{1, 2, 3, 4}, {-5, 6, 7, 8}};
    ShoalChannel channel = {"0", .pixels = texels, .width = 1, .height = 2, .format = SHOAL_RGBA32F};
    ShoalShader *shader =
        open_text(IMAGE("c = texelFetch(iChannel0, ivec2(0), 0) + textureLod(iChannel0, p, 1.);"),
                  (ShoalOptions){1, 1, SHOAL_RGBA32F, .channels = &channel, .channel_count = 1});
    memset(texels, 0, sizeof texels);
    expect_pixel(shader, -7, 10, 12, 1);
    shoal_close(shader);
}

static void a_time_out_stops_an_endless_loop_and_can_be_reset(void **state)
{
    (void)state;
    for (ShoalDevice device = SHOAL_DEVICE_CPU; device <= SHOAL_DEVICE_INTERP; device++) {
        ShoalError error = {0};
        ShoalCancel *cancel = shoal_cancel_create(&error);
        ShoalShader *shader =
            open_text(IMAGE("while (iFrame == 0 && c.x < 2.) c.x = fract(c.x + p.x); c.y = 1.;"),
                      (ShoalOptions){40, 20, .device = device, .cancel = cancel});
        uint8_t pixels[20][40][4];
        shoal_cancel_after(cancel, 0.05);
        assert_false(shoal_draw(shader, &(ShoalRows){.pixels = pixels}, &error));
        assert_string_equal(error.message, "timed out after 0.05 s");
        assert_int_equal(error.kind, SHOAL_ERROR_TIMED_OUT);
        shoal_cancel_reset(cancel);
        shoal_cancel_destroy(cancel);
        seek(shader, 1);
        assert_true(shoal_draw(shader, &(ShoalRows){.pixels = pixels}, &(ShoalError){0}));
        assert_memory_equal(pixels[19][39], ((uint8_t[]){0, 255, 0, 255}), 4);
        shoal_close(shader);
    }
}

static void add_name(void *user, const char *path)
{
    size_t length = strlen(user);
    snprintf((char *)user + length, 100 - length, "%s;", strrchr(path, '/') + 1);
}

static void files_are_listed_even_when_opening_fails(void **state)
{
    (void)state;
    char names[100] = "";
    const char *source =
        "#include \"bath.glsl\"\n#iChannel0 \"flow.glsl\"\n#iChannel1 \"missing.png\"\n" IMAGE("");
    ShoalError error = {0};
    assert_null(shoal_open_source(SHOAL_SOURCE_DIR "/examples/marbling/new.glsl", source, strlen(source),
                                  &(ShoalOptions){.on_file = add_name, .user = names}, &error));
    assert_int_equal(error.line, 3);
    assert_string_equal(names, "missing.png;bath.glsl;flow.glsl;");
}

static void a_channels_pixels_can_be_replaced(void **state)
{
    (void)state;
    const float first[4] = {1, 2, 3, 4}, second[2][4] = {{0}, {5, 6, 7, 8}};
    ShoalChannel channel = {"0", .pixels = first, .width = 1, .height = 1, .format = SHOAL_RGBA32F};
    ShoalShader *shader =
        open_text(IMAGE("c = texelFetch(iChannel0, ivec2(0), 0); c.z = iChannelResolution[0].y;"),
                  (ShoalOptions){1, 1, SHOAL_RGBA32F, .channels = &channel, .channel_count = 1});
    expect_pixel(shader, 1, 2, 1, 1);
    channel.pixels = second;
    channel.height = 2;
    assert_true(shoal_set_channel(shader, &channel, &(ShoalError){0}));
    seek(shader, 0);
    expect_pixel(shader, 5, 6, 2, 1);
    channel.format = SHOAL_RGBA8;
    assert_false(shoal_set_channel(shader, &channel, &(ShoalError){0}));
    channel.name = "1";
    assert_false(shoal_set_channel(shader, &channel, &(ShoalError){0}));
    expect_pixel(shader, 5, 6, 2, 1);
    shoal_close(shader);
}

static void another_time_starts_feedback_again(void **state)
{
    (void)state;
    ShoalShader *shader =
        open_pixel("#iChannel0 \"self\"\n" IMAGE("c = texelFetch(iChannel0, ivec2(p), 0) + iTime;"));
    seek(shader, 0);
    assert_true(shoal_set_time(shader, 10, &(ShoalError){0}));
    seek(shader, 1);
    expect_pixel(shader, 20.25F, 20.25F, 20.25F, 20.25F);
    shoal_close(shader);
}

static void files_can_be_listed_without_compiling(void **state)
{
    (void)state;
    char names[100] = "";
    assert_true(shoal_list_files(SHOAL_SOURCE_DIR "/examples/marbling/main.glsl", NULL, 0,
                                 &(ShoalOptions){.on_file = add_name, .user = names}, &(ShoalError){0}));
    assert_non_null(strstr(names, "main.glsl;"));
    assert_non_null(strstr(names, "bath.glsl;"));
    assert_non_null(strstr(names, "flow.glsl;"));
}

static void options_from_a_later_release_are_refused(void **state)
{
    (void)state;
    ShoalError error = {0};
    assert_null(shoal_open_source("new.glsl", "", 0, &(ShoalOptions){.reserved[0] = 1}, &error));
    assert_non_null(strstr(error.message, "later shoal"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bands_give_the_whole_picture),
        cmocka_unit_test(the_mouse_follows_shadertoys_rules),
        cmocka_unit_test(keys_are_down_pressed_and_toggled),
        cmocka_unit_test(seeking_back_starts_feedback_again),
        cmocka_unit_test(resizing_keeps_the_corner_and_the_frame),
        cmocka_unit_test(a_channel_takes_pixels_from_memory),
        cmocka_unit_test(a_time_out_stops_an_endless_loop_and_can_be_reset),
        cmocka_unit_test(files_are_listed_even_when_opening_fails),
        cmocka_unit_test(a_channels_pixels_can_be_replaced),
        cmocka_unit_test(another_time_starts_feedback_again),
        cmocka_unit_test(files_can_be_listed_without_compiling),
        cmocka_unit_test(options_from_a_later_release_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
