// ES 3.00 leaves free the keywords and built-in names of later versions.
#include "../check.glsl"

struct buffer { float shared; int precise; };

float ldexp(float a, float b) { return a - b; }
int bitCount(int findMSB) { return findMSB + 100; }
vec2 textureGather(vec2 dFdxFine) { return dFdxFine.yx; }

void test(float zero) {
    buffer fma = buffer(zero + 2.0, 5);
    float packUnorm4x8 = 3.0, imageLoad = 1.0;
    CHECK(ldexp(packUnorm4x8, fma.shared) == imageLoad && bitCount(fma.precise) == 105);
    CHECK(textureGather(vec2(X, Y)) == vec2(Y, X));
}
