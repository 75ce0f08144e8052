// Early shaders use names that are now retired, and compute their globals from uniforms and each other.
#include "../check.glsl"

vec2 middle = 0.5 * iResolution.xy;
float later = iGlobalTime + 2.0, muchLater = later * later;
mat2 stretch = mat2(middle.x, 0.0, 0.0, sqrt(muchLater));

void test(float zero) {
    CHECK(middle + middle == iResolution.xy && later == iTime + 2.0);
    NEAR((stretch * vec2(1)).y, later);
    CHECK(texture2D(iChannel2, vec2(zero)) == vec4(0, 0, 0, 1) && iChannelResolution[2] == vec3(0));
}
