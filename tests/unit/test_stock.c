#include "media/playback.h"
#include "media/stock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static Picture generate(const char *name, uint32_t face)
{
    Picture picture;
    assert_true(stock_generate(stock_find(name, NULL), face, &picture, &(ShoalError){0}));
    return picture;
}

static int sample(const Picture *picture, uint32_t x, uint32_t y, uint32_t channel)
{
    return ((uint8_t *)
                picture->texels)[4 * (y % picture->height * picture->width + x % picture->width) + channel];
}

/* The standard deviation of the means of square blocks. */
static double spread(const Picture *picture, uint32_t block, uint32_t channel)
{
    double sum = 0, squares = 0, count = 0;
    for (uint32_t top = 0; top < picture->height; top += block)
        for (uint32_t left = 0; left < picture->width; left += block) {
            double mean = 0;
            for (uint32_t i = 0; i < block * block; i++)
                mean += (double)sample(picture, left + i % block, top + i / block, channel) / (block * block);
            sum += mean;
            squares += mean * mean;
            count++;
        }
    return sqrt(squares / count - sum * sum / count / count);
}

static void every_medium_has_its_size_and_is_not_flat(void **state)
{
    (void)state;
    size_t count = 0;
    for (const StockMedium *medium; (medium = stock_at(count)); count++) {
        assert_ptr_equal(stock_find(medium->api_id, NULL), medium);
        assert_ptr_equal(stock_find(medium->browser_id, "other.png"), medium);
        assert_ptr_equal(stock_find("1", medium->file_prefix), medium);
        Picture picture = generate(medium->name, 0);
        assert_int_equal(picture.width, medium->width);
        assert_int_equal(picture.height, medium->height);
        assert_int_equal(picture.depth, medium->kind == TEXTURE_3D ? 32 : 1);
        assert_true(spread(&picture, 1, 0) > 3);
        if (medium->red_only)
            assert_memory_equal((uint8_t *)picture.texels + 1, ((uint8_t[]){0, 0, 255}), 3);
        picture_free(&picture);
    }
    assert_int_equal(count, 30);
    assert_null(stock_find("257", "/media/previz/buffer00.png"));
}

static void medium_noise_is_paired(void **state)
{
    (void)state;
    Picture noise = generate("rgba-noise-medium", 0);
    for (uint32_t y = 0; y < 256; y++)
        for (uint32_t x = 0; x < 256; x++) {
            assert_int_equal(sample(&noise, x + 37, y + 17, 1), sample(&noise, x, y, 0));
            assert_int_equal(sample(&noise, x + 37, y + 17, 3), sample(&noise, x, y, 2));
        }
    /* Uniform bytes have a deviation of 73.9, and 64 independent ones average to an eighth of that. */
    assert_float_equal(spread(&noise, 1, 0), 73.9, 0.5);
    assert_float_equal(spread(&noise, 8, 0), 73.9 / 8, 0.6);
    picture_free(&noise);
}

static void blue_noise_is_uniform_and_lacks_low_frequencies(void **state)
{
    (void)state;
    Picture noise = generate("blue-noise", 0);
    for (uint32_t channel = 0; channel < 4; channel++) {
        assert_float_equal(spread(&noise, 1, channel), 73.9, 0.01);
        assert_true(spread(&noise, 8, channel) < 73.9 / 8 / 2.5);
    }
    picture_free(&noise);
}

static void bayer_follows_its_recurrence(void **state)
{
    (void)state;
    int matrix[8][8] = {{0}};
    for (int size = 1; size < 8; size *= 2)
        for (int i = 0; i < size * size; i++) {
            int y = i / size, x = i % size, base = matrix[y][x] *= 4;
            matrix[y][x + size] = base + 2;
            matrix[y + size][x] = base + 3;
            matrix[y + size][x + size] = base + 1;
        }
    Picture bayer = generate("bayer", 0);
    for (uint32_t i = 0; i < 64; i++)
        assert_int_equal(sample(&bayer, i % 8, i / 8, 0), 4 * matrix[i / 8][i % 8]);
    picture_free(&bayer);
}

static void the_font_has_distinct_glyphs_and_their_distance(void **state)
{
    (void)state;
    Picture font = generate("font", 0);
    uint32_t hashes[127] = {0};
    for (uint32_t code = ' '; code < 127; code++) {
        for (uint32_t i = 0; i < 64 * 64; i++) {
            uint32_t x = code % 16 * 64 + i % 64, y = code / 16 * 64 + i / 64;
            int coverage = sample(&font, x, y, 0), distance = sample(&font, x, y, 3);
            assert_true(coverage == 255 ? distance < 128 : coverage > 0 || distance > 128);
            hashes[code] = 31 * hashes[code] + (uint32_t)coverage;
        }
        for (uint32_t earlier = ' '; earlier < code; earlier++)
            assert_int_not_equal(hashes[earlier], hashes[code]);
    }
    /* The bar of T is at the top of its cell, and the stem in the middle. */
    uint32_t left = 'T' % 16 * 64, top = 'T' / 16 * 64;
    assert_int_equal(sample(&font, left + 24, top + 13, 0), 255);
    assert_int_equal(sample(&font, left + 24, top + 44, 0), 0);
    assert_int_equal(sample(&font, left + 32, top + 44, 0), 255);
    picture_free(&font);
}

static void cube_faces_meet_and_the_sky_is_up(void **state)
{
    (void)state;
    Picture right = generate("forest-blurred", 0), front = generate("forest-blurred", 4);
    Picture up = generate("forest-blurred", 2), down = generate("forest-blurred", 3);
    for (uint32_t i = 0; i < 64; i++) {
        assert_true(abs(sample(&front, 63, i, 2) - sample(&right, 0, i, 2)) < 10);
        assert_true(abs(sample(&front, i, 0, 2) - sample(&up, i, 63, 2)) < 10);
        assert_true(abs(sample(&front, i, 63, 2) - sample(&down, i, 0, 2)) < 10);
    }
    assert_true(sample(&up, 32, 32, 2) > sample(&down, 32, 32, 2) + 100);
    picture_free(&right);
    picture_free(&front);
    picture_free(&up);
    picture_free(&down);
}

static void the_clip_moves_and_loops(void **state)
{
    (void)state;
    ShoalError error = {0};
    Video *video = video_open_stand_in("/media/a/e81e818ac7.webm", &error);
    PlaybackFrame frame;
    assert_true(video_frame(video, 1, &frame, &error) && frame.changed);
    assert_true(sample(frame.picture, 0, 0, 1) > 4 * sample(frame.picture, 0, 0, 0));
    double before = spread(frame.picture, 8, 0);
    assert_true(video_frame(video, 11, &frame, &error) && !frame.changed);
    assert_float_equal(frame.position, 1, 1e-6);
    assert_true(video_frame(video, -8.7, &frame, &error) && frame.changed);
    assert_float_equal(frame.position, 1.3, 1e-6);
    assert_true(spread(frame.picture, 8, 0) != before);
    video_close(video);
}

static void sound_depends_on_the_time_and_not_on_earlier_calls(void **state)
{
    (void)state;
    ShoalError error = {0};
    Audio *played = audio_open_stand_in(&error), *sought = audio_open_stand_in(&error);
    PlaybackFrame last, only;
    for (int frame = 0; frame <= 90; frame++)
        assert_true(audio_frame(played, frame / 60.0, 1 / 60.0, &last, &error));
    assert_true(audio_frame(sought, 1.5, 1 / 60.0, &only, &error));
    assert_memory_equal(last.picture->texels, only.picture->texels,
                        AUDIO_TEXTURE_WIDTH * AUDIO_TEXTURE_HEIGHT * 4);
    assert_true(sample(only.picture, 3, 0, 0) > 200 && sample(only.picture, 400, 0, 0) < 200);
    audio_close(played);
    audio_close(sought);
}

static void a_microphone_at_rest_is_silent(void **state)
{
    (void)state;
    ShoalError error = {0};
    Audio *audio = audio_open_silence(&error);
    PlaybackFrame frame;
    assert_true(audio_frame(audio, 0, 0.1, &frame, &error) && frame.changed);
    assert_true(audio_frame(audio, 5, 0.1, &frame, &error) && !frame.changed);
    for (uint32_t x = 0; x < AUDIO_TEXTURE_WIDTH; x++) {
        assert_int_equal(sample(frame.picture, x, 0, 0), 0);
        assert_int_equal(sample(frame.picture, x, 1, 0), 128);
    }
    audio_close(audio);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_medium_has_its_size_and_is_not_flat),
        cmocka_unit_test(medium_noise_is_paired),
        cmocka_unit_test(blue_noise_is_uniform_and_lacks_low_frequencies),
        cmocka_unit_test(bayer_follows_its_recurrence),
        cmocka_unit_test(the_font_has_distinct_glyphs_and_their_distance),
        cmocka_unit_test(cube_faces_meet_and_the_sky_is_up),
        cmocka_unit_test(the_clip_moves_and_loops),
        cmocka_unit_test(sound_depends_on_the_time_and_not_on_earlier_calls),
        cmocka_unit_test(a_microphone_at_rest_is_silent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
