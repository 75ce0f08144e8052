// Shared by the passes. The bath is one unit high, with its origin in the middle.

vec2 toBath(vec2 pixel) {
    return (pixel - 0.5 * iResolution.xy) / iResolution.y;
}

vec2 toTexture(vec2 point) {
    return point * iResolution.y / iResolution.xy + 0.5;
}
