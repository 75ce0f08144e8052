// Paper marbling in three passes. Try frame 240, or stir it with the mouse in `shoal view`.
// flow.glsl moves the bath, origin.glsl remembers where each drop came from, and this pass colours it by that.

#iChannel0 "file://origin.glsl"

#include "bath.glsl"

const vec3 INKS[6] = vec3[](vec3(0.05, 0.15, 0.30), vec3(0.95, 0.91, 0.80), vec3(0.76, 0.22, 0.16),
                            vec3(0.92, 0.68, 0.24), vec3(0.95, 0.91, 0.80), vec3(0.13, 0.45, 0.50));

vec3 ink(float band) {
    return INKS[int(mod(band, 6.0))];
}

void mainImage(out vec4 color, in vec2 pixel) {
    vec2 origin = toBath(pixel) + texelFetch(iChannel0, ivec2(pixel), 0).xy;

    // The inks were laid down in stripes of uneven width, and combed once.
    float stripe = 17.0 * origin.y + 0.45 * abs(sin(26.0 * origin.x));
    stripe += 0.35 * sin(2.3 * stripe);
    float width = fwidth(stripe), band = floor(stripe);
    vec3 paint = mix(ink(band - 1.0), ink(band), smoothstep(0.0, 1.5 * width, stripe - band));

    // Pigment gathers at a stripe's edges, and stripes finer than a pixel blend.
    paint *= 0.86 + 0.14 * sqrt(sin(3.1415 * (stripe - band)));
    color = vec4(mix(paint, vec3(0.58, 0.52, 0.45), smoothstep(0.4, 1.6, width)), 1.0);
}
