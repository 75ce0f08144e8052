#include "media/stand_in/paint.h"

#include <stdlib.h>

static void add_octave(Clouds *clouds, int32_t period, float amplitude, uint32_t seed)
{
    int32_t step = CLOUDS_SIZE / period;
    for (int32_t top = 0; top < period; top++)
        for (int32_t left = 0; left < period; left++) {
            float corners[4];
            for (int32_t i = 0; i < 4; i++)
                corners[i] = amplitude *
                             (chance((top + i / 2) % period * period + (left + i % 2) % period, seed) - 0.5f);
            /* Each octave is shifted, so that the lattices do not line up. */
            for (int32_t y = 0; y < step; y++) {
                float *row = clouds->values[(top * step + y + 37 * period / 4) % CLOUDS_SIZE];
                float down = ramp(0, (float)step, (float)y);
                float from = corners[0] + down * (corners[2] - corners[0]),
                      to = corners[1] + down * (corners[3] - corners[1]);
                for (int32_t x = 0; x < step; x++)
                    row[(left * step + x + 53 * period / 4) % CLOUDS_SIZE] +=
                        from + ramp(0, (float)step, (float)x) * (to - from);
            }
        }
}

Clouds *clouds_create(uint32_t seed)
{
    Clouds *clouds = calloc(1, sizeof *clouds);
    if (!clouds)
        return NULL;
    float amplitude = 0.42f;
    for (int32_t period = 4; period <= CLOUDS_SIZE / 2; period *= 2) {
        add_octave(clouds, period, amplitude, seed << 8 | (uint32_t)period);
        amplitude *= 0.68f;
    }

    double sum = 0;
    for (int32_t i = 0; i < CLOUDS_SIZE * CLOUDS_SIZE; i++)
        sum += clouds->values[i / CLOUDS_SIZE][i % CLOUDS_SIZE];
    for (int32_t i = 0; i < CLOUDS_SIZE * CLOUDS_SIZE; i++)
        clouds->values[i / CLOUDS_SIZE][i % CLOUDS_SIZE] += 0.5f - (float)(sum / (CLOUDS_SIZE * CLOUDS_SIZE));

    for (int32_t i = 0; i < CELLS_MAX_COUNT * CELLS_MAX_COUNT; i++) {
        float *site = clouds->sites[i / CELLS_MAX_COUNT][i % CELLS_MAX_COUNT];
        site[0] = 0.1f + 0.8f * chance(3 * i, seed);
        site[1] = 0.1f + 0.8f * chance(3 * i + 1, seed);
        site[2] = chance(3 * i + 2, seed);
    }
    return clouds;
}

Cell cell_at(const Clouds *clouds, float x, float y, int32_t count)
{
    x *= (float)count;
    y *= (float)count;
    float nearest = 9, second = 9, value = 0;
    for (int32_t row = whole(y) - 1; row <= whole(y) + 1; row++)
        for (int32_t column = whole(x) - 1; column <= whole(x) + 1; column++) {
            const float *site = clouds->sites[row & (count - 1)][column & (count - 1)];
            float dx = (float)column + site[0] - x, dy = (float)row + site[1] - y, square = dx * dx + dy * dy;
            float further = square > nearest ? square : nearest;
            second = further < second ? further : second;
            value = square < nearest ? site[2] : value;
            nearest = square < nearest ? square : nearest;
        }
    return (Cell){sqrtf(nearest), sqrtf(second) - sqrtf(nearest), value};
}
