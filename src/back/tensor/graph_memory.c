/* A texture's memory is computed inside the graph, so that its input is a plain picture. Resize samples each
 * level at the next one's texel centres, which is how runtime/texels.c makes them too. */
#include "back/tensor/dataflow.h"

#include "ir/texture.h"

static Extent level_extent(const TensorImage *image, uint32_t level)
{
    uint32_t slices = image->kind == TEXTURE_CUBE ? 6 : texture_level_size(image->depth, level);
    return (Extent){
        4, {slices, texture_level_size(image->height, level), texture_level_size(image->width, level), 4}};
}

static Wire flip_rows(Dataflow *flow, Wire texels, int64_t height)
{
    int64_t *rows = arena_array(&flow->arena, int64_t, height);
    for (int64_t i = 0; i < height; i++)
        rows[i] = height - 1 - i;
    return dataflow_gather(flow, texels, dataflow_constant(flow, AS_INT64, (Extent){1, {height}}, rows), 1);
}

/* Runtimes resize the middle two of four axes, so a volume takes two steps. */
static Wire resize(Dataflow *flow, Wire texels, Extent to)
{
    return dataflow_with(flow, "Resize", AS_FLOAT, (Wire[]){texels, 0, 0, dataflow_sizes(flow, to)}, 4,
                         (Attribute){"mode", .text = "linear"});
}

static Wire shrink(Dataflow *flow, Wire texels, Extent from, Extent to)
{
    const int64_t *sizes = to.sizes;
    texels = resize(flow, texels, (Extent){4, {from.sizes[0], sizes[1], sizes[2], 4}});
    if (from.sizes[0] == sizes[0])
        return texels;
    texels = dataflow_reshape(flow, texels, (Extent){4, {1, from.sizes[0], sizes[1] * sizes[2], 4}});
    return dataflow_reshape(flow, resize(flow, texels, (Extent){4, {1, sizes[0], sizes[1] * sizes[2], 4}}),
                            to);
}

/* Cube borders */

/* One of the three texels whose mean a border texel is. They differ only at a corner. */
static int32_t border_source(int size, int face, int x, int y, int which)
{
    int inner_x = x < 0 ? 0 : x < size ? x : size - 1, inner_y = y < 0 ? 0 : y < size ? y : size - 1;
    CubeTexel texel = {face, x, y};
    if (inner_x != x && inner_y != y)
        texel = (CubeTexel){face, which == 1 ? x : inner_x, which == 2 ? y : inner_y};
    if (texel.x != inner_x || texel.y != inner_y)
        texel = cube_across_edge(size, texel);
    return (texel.face * size + texel.y) * size + texel.x;
}

/* A column or a row of every face's border, starting at (x, y). */
static Wire border(Dataflow *flow, Wire flat, int size, int x, int y, int columns, int rows)
{
    Wire parts[3];
    int32_t *indices = arena_array(&flow->arena, int32_t, 6 * columns * rows);
    for (int which = 0; which < 3; which++) {
        for (int i = 0; i < 6 * columns * rows; i++)
            indices[i] =
                border_source(size, i / (columns * rows), x + i % columns, y + i / columns % rows, which);
        parts[which] = dataflow_gather(
            flow, flat, dataflow_constant(flow, AS_INT32, (Extent){3, {6, rows, columns}}, indices), 0);
    }
    return columns == 1 ? parts[0] : dataflow_add(flow, "Mean", AS_FLOAT, parts, 3)->output;
}

static Wire add_borders(Dataflow *flow, Wire faces, int size)
{
    Wire flat = dataflow_reshape(flow, faces, (Extent){2, {-1, 4}});
    Wire across[] = {border(flow, flat, size, -1, 0, 1, size), faces,
                     border(flow, flat, size, size, 0, 1, size)};
    Wire wider = dataflow_with(flow, "Concat", AS_FLOAT, across, 3, (Attribute){"axis", .number = 2});
    Wire up[] = {border(flow, flat, size, -1, -1, size + 2, 1), wider,
                 border(flow, flat, size, -1, size, size + 2, 1)};
    return dataflow_with(flow, "Concat", AS_FLOAT, up, 3, (Attribute){"axis", .number = 1});
}

Wire tensor_graph_memory(Dataflow *flow, const TensorImage *image, Wire texels)
{
    Wire levels[TEXTURE_MAX_LEVELS];
    texels = dataflow_reshape(flow, texels, level_extent(image, 0));
    if (image->is_flipped)
        texels = flip_rows(flow, texels, image->height);
    for (uint32_t i = 0; i < image->levels; i++) {
        Extent extent = level_extent(image, i);
        if (i)
            texels = shrink(flow, texels, level_extent(image, i - 1), extent);
        Wire stored = image->kind == TEXTURE_CUBE ? add_borders(flow, texels, (int)extent.sizes[1]) : texels;
        levels[i] = dataflow_reshape(flow, stored, (Extent){1, {-1}});
    }
    return image->levels == 1 ? levels[0]
                              : dataflow_with(flow, "Concat", AS_FLOAT, levels, image->levels,
                                              (Attribute){"axis", .number = 0});
}
