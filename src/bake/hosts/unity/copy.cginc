// Lays the buffer's texels from COPIED onward across the rows that are drawn, bit for bit.

float4 shade(int2 texel)
{
    return buffer_texel(COPIED + (texel.y - FIRST_DRAWN_ROW) * int(TARGET_SIZE.x) + texel.x);
}
