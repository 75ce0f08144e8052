// A NaN loses to any number in min, max and clamp, compares as unordered, and can be detected.
#include "../check.glsl"

void test(float zero) {
    float infinity = 1.0 / zero;
    vec3 nans = vec3(infinity - infinity, log(zero - 2.0), zero / zero);
    CHECK(all(isnan(nans)) && isinf(-infinity) && !isnan(infinity) && !any(isinf(nans)));
    CHECK(min(nans, -3.0) == vec3(-3) && min(vec3(4), nans) == vec3(4));
    CHECK(max(nans, 3.0) == vec3(3) && max(vec3(-4), nans) == vec3(-4));
    CHECK(clamp(nans, 0.0, 1.0) == vec3(0) && clamp(vec2(-infinity, infinity), 0.0, 1.0) == vec2(0, 1));

    float nan = nans[X % 3];
    CHECK(nan != nan && !(nan == nan) && !(nan < 1.0) && !(nan >= 1.0) && !(1.0 > nan) && !(1.0 <= nan));

    CHECK(tanh(vec4(45, -90, 1e38, -infinity) + zero) == vec4(1, -1, 1, -1));
    CHECK(exp(zero - 1e4) == 0.0 && isinf(exp(zero + 1e4)) && exp2(-infinity) == 0.0);
    CHECK(log(zero) == -infinity && inversesqrt(zero) == infinity && sqrt(zero) == 0.0 && 1.0 / infinity == 0.0);
    NEAR(atan(infinity), 1.5707963);
}
