// Every pass ends with this file. It owns TEXELS texels from the address TARGET, and clears the rest of its last
// row.

vec4 shade(ivec2 texel)
{
    int index = (texel.y << BUFFER_SHIFT) + texel.x - TARGET;
    vec4 value = splat(0.0);
    if (index >= 0 && index < TEXELS)
        value = layer_texel(index);
    return value;
}
