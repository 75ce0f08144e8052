/* The stand-ins whose structure shaders rely on: white, paired and blue noise, and the Bayer matrix. */
#include "media/stand_in/stand_in.h"

#include <stdlib.h>
#include <string.h>

bool generate_white_noise(Picture *picture, const Recipe *recipe)
{
    uint8_t *bytes = picture->texels;
    for (uint32_t i = 0; i < 4 * picture->width * picture->height * picture->depth; i++)
        bytes[i] = (uint8_t)scramble(i, recipe->seed);
    return true;
}

/* Green and alpha are red and blue moved by (37, 17), so that one read gives two slices of 3D noise. */
bool generate_paired_noise(Picture *picture, const Recipe *recipe)
{
    generate_white_noise(picture, recipe);
    uint8_t(*texels)[4] = picture->texels;
    for (uint32_t y = 0; y < picture->height; y++)
        for (uint32_t x = 0; x < picture->width; x++) {
            uint8_t *moved = texels[(y + 17) % picture->height * picture->width + (x + 37) % picture->width];
            moved[1] = texels[y * picture->width + x][0];
            moved[3] = texels[y * picture->width + x][2];
        }
    return true;
}

bool generate_bayer(Picture *picture, const Recipe *recipe)
{
    (void)recipe;
    uint8_t(*texels)[4] = picture->texels;
    for (uint32_t y = 0; y < 8; y++)
        for (uint32_t x = 0; x < 8; x++) {
            uint32_t rank = 0;
            for (uint32_t bit = 0; bit < 3; bit++)
                rank = rank << 2 | ((x ^ y) >> bit & 1) << 1 | (y >> bit & 1);
            texels[8 * y + x][0] = (uint8_t)(4 * rank);
        }
    return true;
}

/* Blue noise, by turns taking out the low frequencies and making the histogram flat again. Void-and-cluster
 * is a little better, and far too slow to run at start-up. */

enum { TILE = 256, TILE_AREA = TILE * TILE, ROUNDS = 6, LEVELS = 4096 };

typedef struct {
    int32_t values[TILE_AREA]; /* below LEVELS */
    int32_t rows_blurred[TILE_AREA], blurred[TILE_AREA];
} Tile;

/* A binomial filter with a gain of 16, which also transposes, so that two runs cover both directions. */
static void blur_and_transpose(const int32_t *from, int32_t *to)
{
    for (int y = 0; y < TILE; y++) {
        const int32_t *row = from + y * TILE;
        for (unsigned x = 0; x < TILE; x++)
            to[x * TILE + y] = row[(x - 2) % TILE] + 4 * (row[(x - 1) % TILE] + row[(x + 1) % TILE]) +
                               6 * row[x] + row[(x + 2) % TILE];
    }
}

static void remove_low_frequencies(Tile *tile)
{
    blur_and_transpose(tile->values, tile->rows_blurred);
    blur_and_transpose(tile->rows_blurred, tile->blurred);
    for (int i = 0; i < TILE_AREA; i++)
        tile->values[i] = (256 * (tile->values[i] + LEVELS) - tile->blurred[i]) / 512;
}

static void flatten_histogram(Tile *tile)
{
    int32_t ranks[LEVELS + 1] = {0};
    for (int i = 0; i < TILE_AREA; i++)
        ranks[tile->values[i] + 1]++;
    for (int level = 0; level < LEVELS; level++)
        ranks[level + 1] += ranks[level];
    for (int i = 0; i < TILE_AREA; i++)
        tile->values[i] = ranks[tile->values[i]]++ / (TILE_AREA / LEVELS);
}

bool generate_blue_noise(Picture *picture, const Recipe *recipe)
{
    Tile *tile = malloc(sizeof *tile);
    if (!tile)
        return false;
    uint8_t(*texels)[4] = picture->texels;
    for (uint32_t channel = 0; channel < 4; channel++) {
        for (uint32_t i = 0; i < TILE_AREA; i++)
            tile->values[i] = (int32_t)(scramble(i, recipe->seed + channel) % LEVELS);
        for (int round = 0; round < ROUNDS; round++) {
            remove_low_frequencies(tile);
            flatten_histogram(tile);
        }
        for (uint32_t i = 0; i < TILE_AREA; i++)
            texels[i / TILE * picture->width + i % TILE][channel] =
                (uint8_t)(tile->values[i] / (LEVELS / 256));
    }
    free(tile);

    for (uint32_t y = 0; y < picture->height; y++)
        for (uint32_t x = y < TILE ? TILE : 0; x < picture->width; x += TILE)
            memcpy(texels[y * picture->width + x], texels[y % TILE * picture->width],
                   sizeof texels[0] * TILE);
    return true;
}
