// For each pixel, the way back to where its liquid started. Carrying that along, rather than the colour,
// keeps the stripes sharp however often it is filtered.

#iChannel0 "self"
#iChannel1 "file://flow.glsl"

#include "bath.glsl"

void mainImage(out vec4 way, in vec2 pixel) {
    vec2 back = -iTimeDelta * texelFetch(iChannel1, ivec2(pixel), 0).xy;
    way = vec4(back + texture(iChannel0, toTexture(toBath(pixel) + back)).xy, 0, 0);
}
