vec4 layer(int quad, ivec2 pixel)
{
    return vec4(values_of_color(clamp(HOOKED_tex((vec2(pixel) + 0.5) * HOOKED_pt).rgb, 0.0, 1.0)), 0.0);
}
