// Derivatives come from blocks of two by two pixels, even past an odd edge and after a divergent loop.
#include "../check.glsl"

float slope(float value) { return dFdx(value); }

void test(float zero) {
    vec2 p = gl_FragCoord.xy;
    CHECK(p == vec2(X, Y) + 0.5 && dFdx(zero + 4.0) == 0.0);
    CHECK(dFdx(p) == vec2(1, 0));
    CHECK(dFdy(vec3(p, -4.0 * p.y)) == vec3(0, 1, -4));
    CHECK(fwidth(p.yx * vec2(-2, 8) + p.x) == vec2(3, 9));

    // For a square the difference depends on which two columns, or rows, make the block.
    CHECK(slope(p.x * p.x) == float(2 * (X | 1)));
    CHECK(dFdy(p.y * p.y) == float(2 * (Y | 1)));

    float walked = zero;
    for (int i = 0; i < X; i++) walked += 3.0;
    if (Y % 2 == 1) walked += 0.5;
    CHECK(dFdx(walked) == 3.0);
    CHECK(dFdy(walked) == 0.5);

    for (int i = 1; i < 3 + int(iTime); i++) CHECK(dFdx(p.x * float(i)) == float(i));
}
