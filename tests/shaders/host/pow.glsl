// A small whole literal exponent works on a negative base, and a zero base gives zero.
#include "../check.glsl"

void test(float zero) {
    float base = zero - 1.5;
    NEAR(pow(base, 1.0), -1.5);
    NEAR(pow(base, 2.0), 2.25);
    NEAR(pow(base, 3.0), -3.375);
    NEAR(pow(base, 4.0), 5.0625);
    NEAR(distance(pow(vec2(base, -0.5), vec2(2, 3)), vec2(2.25, -0.125)), 0.0);
    NEAR(pow(-1.5, 2.0), 2.25);
    CHECK(pow(vec3(zero), vec3(0.4545, 2.2, float(X + 1))) == vec3(0));
    CHECK(pow(zero + 1.0, float(X) * 7.3) == 1.0 && pow(float(X + 1), zero) == 1.0);
}
