// The bath's velocity: wandering eddies, and one under the mouse. It follows them with some inertia.

#iChannel0 "self"

#include "bath.glsl"

vec2 eddy(vec2 point, vec2 centre, float radius) {
    vec2 arm = (point - centre) / radius;
    return radius * vec2(-arm.y, arm.x) * exp(-dot(arm, arm));
}

void mainImage(out vec4 velocity, in vec2 pixel) {
    vec2 point = toBath(pixel), push = vec2(0);
    for (int i = 0; i < 9; i++) {
        float n = float(i);
        vec2 centre = vec2(0.2 * (n - 4.0), 0.3 * sin(2.4 * n)) + 0.08 * sin(0.5 * iTime + n * vec2(1.3, 2.9));
        push += (i % 2 == 0 ? 1.9 : -1.6) * eddy(point, centre, 0.17 + 0.05 * cos(1.7 * n));
    }
    if (iMouse.z > 0.0)
        push += 6.0 * eddy(point, toBath(iMouse.xy), 0.1);

    vec2 before = texelFetch(iChannel0, ivec2(pixel), 0).xy;
    velocity = vec4(mix(push, before, exp(-4.0 * iTimeDelta)), 0, 0);
}
