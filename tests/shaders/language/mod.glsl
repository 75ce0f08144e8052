// mod and fract round down, so the result has the divisor's sign.
#include "../check.glsl"

void test(float zero) {
    CHECK(mod(vec4(-7, 7, -7, 7) + zero, vec4(2, -2, -2, 2)) == vec4(1, -1, -1, 1));
    CHECK(mod(vec2(-0.5, 8) + zero, 4.0) == vec2(3.5, 0));
    CHECK(fract(vec3(-2.125, -3, 2.125) + zero) == vec3(0.875, 0, 0.125));
    CHECK(mod(float(X - 6), 4.0) == float((X + 2) & 3));
}
