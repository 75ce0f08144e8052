// Swapping the edges of smoothstep mirrors the curve, and equal edges make a step.
#include "../check.glsl"

void test(float zero) {
    float x = float(X) - 3.0;
    NEAR(smoothstep(zero + 6.0, -2.0, x), 1.0 - smoothstep(-2.0, 6.0, x));
    NEAR(smoothstep(4.0, zero, 3.0), 0.15625);
    NEAR(smoothstep(4.0, 0.0, 3.0), 0.15625);
    CHECK(smoothstep(vec2(1, -1), vec2(-1, 1), vec2(zero - 5.0)) == vec2(1, 0));
    CHECK(smoothstep(0.1, -0.1, vec2(-9, 9)) == vec2(1, 0));
    CHECK(smoothstep(zero + 2.5, 2.5, x) == step(2.5, x));
}
