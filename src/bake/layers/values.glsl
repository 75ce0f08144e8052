// Fills a texel one value at a time, from `float result(int plane, int y, int x)`.
//
// The tensor has PLANES planes of ROWS by COLUMNS, and a texel has SLOTS values. With PLAIN, they are floats in
// row-major order, rather than a block.

ivec3 slot_position(int index, int slot)
{
#if PLAIN
    int element = index * 4 + slot;
    return ivec3(modulo(element, COLUMNS), modulo(quotient(element, COLUMNS), ROWS),
                 quotient(element, ROWS * COLUMNS));
#else
    int across = (COLUMNS + SIDE - 1) / SIDE, down = (ROWS + SIDE - 1) / SIDE;
    return ivec3(modulo(index, across) * SIDE + (slot & 1),
                 modulo(quotient(index, across), down) * SIDE + ((slot >> 1) & 1),
                 quotient(index, across * down) * DEPTH + (slot >> 2));
#endif
}

vec4 layer_texel(int index)
{
    // The values are shifted in, since indexing by a variable is slow.
    vec4 earlier = splat(0.0), later = splat(0.0);
    LOOP for (int slot = 0; slot < SLOTS; slot++) {
        ivec3 at = slot_position(index, slot);
        float value = 0.0;
        if (at.x < COLUMNS && at.y < ROWS && at.z < PLANES)
            value = result(at.z, at.y, at.x);
        earlier = vec4(earlier.yzw, later.x);
        later = vec4(later.yzw, value);
    }
#if !PLAIN && DEPTH == 2
    return pack_planes(earlier, later);
#elif !PLAIN && SIDE == 1
    return later.wxyz;
#else
    return later;
#endif
}
