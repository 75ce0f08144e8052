// Constructors, conversions, swizzles, matrices, and the side effects that short shaders lean on.
#include "../check.glsl"

void test(float zero) {
    int none = int(zero);
    CHECK(int(zero - 2.9) == -2 && uint(zero + 3e9) == 3000000000u && float(uint(none - 1)) == 4294967296.0);
    CHECK(bool(zero + 0.1) && !bool(-zero) && ivec2(bvec2(zero, 5)) == ivec2(0, 1));
    CHECK(0x7fffffff + (none + 1) == int(0x80000000u) && (none - 7) / 2 == -3 && (none - 8) >> 1 == -4);
    CHECK(uint(none - 8) >> 28 == 15u && uint(none - 1) / 7u == 613566756u && uint(none - 1) > 1u && 017 == 15);

    vec4 v = vec4(vec3(1, 2, 3).zy, ivec2(4, 5) + none);
    v.xz = v.zx;
    v.gab.xy *= 2.0;
    CHECK(v == vec4(4, 4, 3, 10) && vec2(v) == v.st && float(v.wzy) == 10.0);

    mat2x3 tall = mat2x3(1, 2, 3, 4, 5, 6) + zero;
    CHECK(tall * vec2(1, 10) == vec3(41, 52, 63) && vec3(1, 10, 100) * tall == vec2(321, 654));
    CHECK(transpose(tall) * tall == mat2(14, 32, 32, 77) && mat3(tall)[2] == vec3(0, 0, 1));
    CHECK(mat2(tall) == mat2(vec4(1, 2, 4, 5)) && vec4(mat2(tall) / 2.0) == vec4(0.5, 1, 2, 2.5));
    mat2 m = mat2(0, 1, -1, 0) - zero;
    v.xy *= m;
    m *= m;
    m++;
    CHECK(v.xy == vec2(4, -4) && -m == mat2(0, -1, -1, 0));

    int a = none, b = none, c;
    c = a++;
    c += ++b * 10;
    CHECK(c == 10 && a == 1 && b == 1);
    X % 2 == 0 ? a <<= 3 : Y % 2 == 0 ? b |= 6 : c %= 4;
    CHECK(ivec3(a, b, c) == (X % 2 == 0 ? ivec3(8, 1, 10) : Y % 2 == 0 ? ivec3(1, 7, 10) : ivec3(1, 1, 2)));
    c = (a = b = X, a += 2, a * b);
    CHECK(c == X * (X + 2) && (X > 3 ^^ Y > 3) == (X > 3 != Y > 3));
}
