// A tensor is one texture with a tile for every four channels, a "quad". A macro such as SOURCE stands for three
// arguments: the texture, the size of a tile, and the number of tiles in a row.

ivec2 extent(ivec2 numerator, ivec2 denominator, ivec2 extra)
{
    return max((ivec2(HOOKED_size) * numerator + denominator - 1) / denominator + extra, 1);
}

bool is_inside(ivec2 pixel, ivec2 size)
{
    return clamp(pixel, ivec2(0), size - 1) == pixel;
}

vec4 read_quad(sampler2D sheet, ivec2 size, int columns, int quad, ivec2 pixel)
{
    return texelFetch(sheet, ivec2(quad % columns, quad / columns) * size + clamp(pixel, ivec2(0), size - 1), 0);
}

vec4 read_weights(int address)
{
    return texelFetch(WEIGHTS, ivec2(address % WEIGHTS_WIDTH, address / WEIGHTS_WIDTH), 0);
}
