// Fills a texel all at once. The tensor has PLANES planes of ROWS by COLUMNS pixels, and a "sheet" is the DEPTH
// planes that share texels.
//
// `Block layer_block(int sheet, int y, int x)` gives the layer's own values, with y and x counted in blocks, and
// `vec4 result(vec4 own, int sheet, int plane, int y, int x)` applies what was fused in to one of their planes.

vec4 finished_plane(Block own, int sheet, int plane, int y, int x)
{
    vec4 pixels = result(block_plane(own, plane), sheet, plane, y, x);
    bool exists = sheet * DEPTH + plane < PLANES, has_right = 2 * x + 1 < COLUMNS, has_bottom = 2 * y + 1 < ROWS;
    return vec4(exists ? pixels.x : 0.0, exists && has_right ? pixels.y : 0.0,
                exists && has_bottom ? pixels.z : 0.0, exists && has_right && has_bottom ? pixels.w : 0.0);
}

vec4 layer_texel(int index)
{
    int across = (COLUMNS + 1) >> 1, down = (ROWS + 1) >> 1;
    int row = quotient(index, across), sheet = quotient(row, down);
    int y = row - sheet * down, x = index - row * across;
    Block own = layer_block(sheet, y, x);
    return pack_planes(finished_plane(own, sheet, 0, y, x), finished_plane(own, sheet, DEPTH - 1, y, x));
}
