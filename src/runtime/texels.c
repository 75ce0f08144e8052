/* Mipmaps are ever smaller copies of a texture, each half the size of the last, which are read in its place
 * when it is seen from afar. A level is the one before it, sampled linearly at each new texel's centre, as
 * OpenGL drivers do. Where a size is even that is the mean of two neighbours, which has its own faster loops.
 */
#include "runtime/texels.h"

#include "ir/texture.h"

#include <string.h>

enum {
    SHARED_LEVEL_TEXELS = 1 << 14, /* a smaller level is quicker on one thread */
    STRIP_TEXELS = 256
};

static uint32_t level_count(const TextureShape *shape)
{
    uint32_t count = 1;
    uint32_t depth = shape->kind == TEXTURE_2D_ARRAY ? 1 : shape->depth;
    while (shape->mipmapped && (shape->width | shape->height | depth) >> count)
        count++;
    return count;
}

static bool has_left_border(const TextureShape *shape)
{
    return shape->format == TEXELS_RGBA8 && shape->kind != TEXTURE_CUBE;
}

static TexelLevel level_layout(const TextureShape *shape, uint32_t index)
{
    uint32_t borders = shape->kind == TEXTURE_CUBE ? 2 : 0;
    TexelLevel level = {
        .width = texture_level_size(shape->width, index),
        .height = texture_level_size(shape->height, index),
        .slices = borders ? 6 : texture_level_size(shape->depth, shape->kind == TEXTURE_2D_ARRAY ? 0 : index),
        .texel_bytes = (ptrdiff_t)texel_size(shape->format)};
    level.row_bytes = (level.width + borders + has_left_border(shape)) * level.texel_bytes;
    level.slice_bytes = (level.height + borders) * level.row_bytes;
    return level;
}

static uint64_t level_offset(const TextureShape *shape, uint32_t index)
{
    uint64_t words = TEXTURE_HEADER_WORDS;
    for (uint32_t i = 0; i < index; i++) {
        TexelLevel level = level_layout(shape, i);
        words += (uint64_t)level.slice_bytes * level.slices / sizeof(uint32_t);
    }
    return words;
}

uint64_t texels_word_count(const TextureShape *shape)
{
    return level_offset(shape, level_count(shape)) + TEXTURE_SPARE_WORDS;
}

void texels_write_header(const TextureShape *shape, uint32_t *words)
{
    words[TEXTURE_WIDTH] = shape->width;
    words[TEXTURE_HEIGHT] = shape->height;
    words[TEXTURE_DEPTH] = shape->depth;
    words[TEXTURE_LEVELS] = level_count(shape);
    for (uint32_t i = 0; i < words[TEXTURE_LEVELS]; i++)
        words[TEXTURE_LEVEL_OFFSETS + i] = (uint32_t)level_offset(shape, i) + has_left_border(shape);
}

TexelLevel texels_level(const TextureShape *shape, uint32_t *words, uint32_t index)
{
    TexelLevel level = level_layout(shape, index);
    level.origin = (uint8_t *)(words + words[TEXTURE_LEVEL_OFFSETS + index]);
    if (shape->kind == TEXTURE_CUBE)
        level.origin = texel_at(&level, 1, 1, 0);
    return level;
}

static void add_texel(float sum[4], const uint8_t *texel, ptrdiff_t texel_bytes, float weight)
{
    float value[4] = {texel[0], texel[1], texel[2], texel[3]};
    if (texel_bytes == sizeof value)
        memcpy(value, texel, sizeof value);
    for (int c = 0; c < 4; c++)
        sum[c] += weight * value[c];
}

static void store_texel(uint8_t *texel, ptrdiff_t texel_bytes, const float value[4])
{
    if (texel_bytes == sizeof(float[4]))
        memcpy(texel, value, sizeof(float[4]));
    else
        for (int c = 0; c < 4; c++)
            texel[c] = (uint8_t)(value[c] + 0.5F);
}

/* Mip levels. */

typedef struct {
    TexelLevel from, to;
} Reduction;

typedef struct {
    uint32_t index[2];
    float weight[2];
} Taps;

static Taps taps_for(uint32_t index, uint32_t from_size, uint32_t to_size)
{
    if (from_size == to_size)
        return (Taps){{index, index}, {1, 0}};
    float second = from_size % 2 ? ((float)index + 0.5F) / (float)to_size : 0.5F;
    /* Halving an odd size, the centre drifts by one texel along the way. */
    uint32_t first = 2 * index;
    if (from_size % 2) {
        first += second >= 0.5F;
        second += second >= 0.5F ? -0.5F : 0.5F;
    }
    return (Taps){{first, first + (second > 0)}, {1 - second, second}};
}

static void add_row(float (*restrict sums)[4], const Taps *columns, uint32_t count, const uint8_t *row,
                    ptrdiff_t texel_bytes, float weight)
{
    for (uint32_t x = 0; x < count; x++) {
        float left = weight * columns[x].weight[0], right = weight * columns[x].weight[1];
        const uint8_t *a = row + columns[x].index[0] * texel_bytes,
                      *b = row + columns[x].index[1] * texel_bytes;
        if (texel_bytes == sizeof sums[0])
            for (int c = 0; c < 4; c++)
                sums[x][c] += left * ((const float *)a)[c] + right * ((const float *)b)[c];
        else
            for (int c = 0; c < 4; c++)
                sums[x][c] += left * (float)a[c] + right * (float)b[c];
    }
}

/* Any sizes. A strip of columns at a time, so that their taps are worked out once for all the rows. */
static void reduce_strip(const Reduction *reduction, uint32_t left, uint32_t first_row, uint32_t end_row)
{
    const TexelLevel *from = &reduction->from, *to = &reduction->to;
    uint32_t count = to->width - left < STRIP_TEXELS ? to->width - left : STRIP_TEXELS;
    Taps columns[STRIP_TEXELS];
    for (uint32_t x = 0; x < count; x++)
        columns[x] = taps_for(left + x, from->width, to->width);
    for (uint32_t row = first_row; row < end_row; row++) {
        uint32_t y = row % to->height, slice = row / to->height;
        Taps rows = taps_for(y, from->height, to->height), slices = taps_for(slice, from->slices, to->slices);
        float sums[STRIP_TEXELS][4] = {0};
        for (int k = 0; k < 2 && slices.weight[k] > 0; k++)
            for (int j = 0; j < 2 && rows.weight[j] > 0; j++)
                add_row(sums, columns, count, texel_at(from, 0, rows.index[j], slices.index[k]),
                        from->texel_bytes, rows.weight[j] * slices.weight[k]);
        for (uint32_t x = 0; x < count; x++)
            store_texel(texel_at(to, left + x, y, slice), to->texel_bytes, sums[x]);
    }
}

static void halve_floats(float *restrict to, const float *low, const float *high, size_t width)
{
    for (size_t x = 0; x < width; x++, to += 4, low += 8, high += 8)
        for (int c = 0; c < 4; c++)
            to[c] = 0.25F * ((low[c] + low[c + 4]) + (high[c] + high[c + 4]));
}

/* Sums two channels at a time, each in its own half of a word. */
static void halve_bytes(uint32_t *restrict to, const uint32_t *low, const uint32_t *high, size_t width)
{
    const uint32_t mask = 0x00ff00ff, rounding = 0x00020002;
    for (size_t x = 0; x < width; x++) {
        uint32_t a = low[2 * x], b = low[2 * x + 1], c = high[2 * x], d = high[2 * x + 1];
        uint32_t even = (a & mask) + (b & mask) + (c & mask) + (d & mask) + rounding;
        uint32_t odd = (a >> 8 & mask) + (b >> 8 & mask) + (c >> 8 & mask) + (d >> 8 & mask) + rounding;
        to[x] = (even >> 2 & mask) | (odd >> 2 & mask) << 8;
    }
}

static void reduce_rows(void *context, uint32_t first, uint32_t end, uint32_t thread)
{
    (void)thread;
    const Reduction *reduction = context;
    const TexelLevel *from = &reduction->from, *to = &reduction->to;
    bool halves = from->width % 2 == 0 && from->height % 2 == 0 && from->slices == to->slices;
    for (uint32_t left = 0; !halves && left < to->width; left += STRIP_TEXELS)
        reduce_strip(reduction, left, first, end);
    for (uint32_t row = first; halves && row < end; row++) {
        uint32_t y = row % to->height, slice = row / to->height;
        void *target = texel_at(to, 0, y, slice);
        void *low = texel_at(from, 0, 2L * y, slice), *high = texel_at(from, 0, 2L * y + 1, slice);
        if (to->texel_bytes == sizeof(uint32_t))
            halve_bytes(target, low, high, to->width);
        else
            halve_floats(target, low, high, to->width);
    }
}

/* Cube borders. */

static const uint8_t *across_edge(const TexelLevel *level, int face, int x, int y)
{
    CubeTexel texel = cube_across_edge((int)level->width, (CubeTexel){face, x, y});
    return texel_at(level, texel.x, texel.y, texel.face);
}

/* Only three texels meet at a corner; the fourth is their mean. */
static void fill_corner(const TexelLevel *level, int face, int x, int y)
{
    int inner_x = x < 0 ? 0 : x - 1, inner_y = y < 0 ? 0 : y - 1;
    float sum[4] = {0};
    add_texel(sum, texel_at(level, inner_x, inner_y, face), level->texel_bytes, 1);
    add_texel(sum, texel_at(level, x, inner_y, face), level->texel_bytes, 1);
    add_texel(sum, texel_at(level, inner_x, y, face), level->texel_bytes, 1);
    for (int c = 0; c < 4; c++)
        sum[c] /= 3;
    store_texel(texel_at(level, x, y, face), level->texel_bytes, sum);
}

static void fill_borders(const TexelLevel *level)
{
    int size = (int)level->width;
    size_t bytes = (size_t)level->texel_bytes;
    for (int face = 0; face < 6; face++) {
        for (int edge = -1; edge <= size; edge += size + 1) {
            for (int i = 0; i < size; i++) {
                memcpy(texel_at(level, edge, i, face), across_edge(level, face, edge, i), bytes);
                memcpy(texel_at(level, i, edge, face), across_edge(level, face, i, edge), bytes);
            }
        }
        for (int corner = 0; corner < 4; corner++)
            fill_corner(level, face, corner % 2 ? size : -1, corner / 2 ? size : -1);
    }
}

void texels_finish(const TextureShape *shape, uint32_t *words, Pool *pool)
{
    for (uint32_t i = 0; i < words[TEXTURE_LEVELS]; i++) {
        TexelLevel level = texels_level(shape, words, i);
        if (i > 0) {
            Reduction reduction = {texels_level(shape, words, i - 1), level};
            uint32_t rows = level.height * level.slices;
            if ((uint64_t)rows * level.width >= SHARED_LEVEL_TEXELS)
                pool_run(pool, rows, reduce_rows, &reduction);
            else
                reduce_rows(&reduction, 0, rows, 0);
        }
        if (shape->kind == TEXTURE_CUBE)
            fill_borders(&level);
        for (uint32_t row = 0; has_left_border(shape) && row < level.height * level.slices; row++)
            memcpy(texel_at(&level, -1, row, 0), texel_at(&level, level.width - 1, row, 0), sizeof(uint32_t));
    }
}

void texels_widen(const TextureShape *shape, const uint32_t *bytes, uint32_t *floats, Pool *pool)
{
    TextureShape wide = *shape;
    wide.format = TEXELS_RGBA32F;
    texels_write_header(&wide, floats);
    TexelLevel from = texels_level(shape, (uint32_t *)bytes, 0), to = texels_level(&wide, floats, 0);
    for (uint32_t row = 0; row < from.height * from.slices; row++) {
        const uint8_t *source = texel_at(&from, 0, row % from.height, row / from.height);
        float *target = (float *)texel_at(&to, 0, row % from.height, row / from.height);
        for (size_t i = 0; i < 4 * (size_t)from.width; i++)
            target[i] = (float)source[i] / UINT8_MAX;
    }
    texels_finish(&wide, floats, pool);
}

/* Backward. */

static void hand_back(const uint8_t *derived, const uint8_t *source, float weight)
{
    add_texel((float *)source, derived, sizeof(float[4]), weight);
}

static void hand_back_borders(const TexelLevel *level)
{
    int size = (int)level->width;
    for (int face = 0; face < 6; face++) {
        for (int corner = 0; corner < 4; corner++) {
            int x = corner % 2 ? size : -1, y = corner / 2 ? size : -1;
            int inner_x = x < 0 ? 0 : x - 1, inner_y = y < 0 ? 0 : y - 1;
            const uint8_t *texel = texel_at(level, x, y, face);
            hand_back(texel, texel_at(level, inner_x, inner_y, face), 1.F / 3);
            hand_back(texel, texel_at(level, x, inner_y, face), 1.F / 3);
            hand_back(texel, texel_at(level, inner_x, y, face), 1.F / 3);
        }
        for (int edge = -1; edge <= size; edge += size + 1) {
            for (int i = 0; i < size; i++) {
                hand_back(texel_at(level, edge, i, face), across_edge(level, face, edge, i), 1);
                hand_back(texel_at(level, i, edge, face), across_edge(level, face, i, edge), 1);
            }
        }
    }
}

static void hand_back_level(const TexelLevel *level, const TexelLevel *finer)
{
    for (uint32_t row = 0; row < level->height * level->slices; row++) {
        uint32_t y = row % level->height, slice = row / level->height;
        Taps rows = taps_for(y, finer->height, level->height);
        Taps slices = taps_for(slice, finer->slices, level->slices);
        for (uint32_t x = 0; x < level->width; x++) {
            Taps columns = taps_for(x, finer->width, level->width);
            for (int tap = 0; tap < (slices.weight[1] > 0 ? 8 : 4); tap++)
                hand_back(
                    texel_at(level, x, y, slice),
                    texel_at(finer, columns.index[tap & 1], rows.index[tap >> 1 & 1], slices.index[tap >> 2]),
                    columns.weight[tap & 1] * rows.weight[tap >> 1 & 1] * slices.weight[tap >> 2]);
        }
    }
}

void texels_finish_backward(const TextureShape *shape, uint32_t *words)
{
    for (uint32_t i = words[TEXTURE_LEVELS]; i-- > 0;) {
        TexelLevel level = texels_level(shape, words, i), finer = texels_level(shape, words, i - (i > 0));
        if (shape->kind == TEXTURE_CUBE)
            hand_back_borders(&level);
        if (i > 0)
            hand_back_level(&level, &finer);
    }
}
