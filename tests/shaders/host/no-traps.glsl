// Undefined arithmetic gives one fixed value, and a wild index stays inside its own array.
#include "../check.glsl"

const int TABLE[3] = int[](5, 6, 7);

ivec4 undefined(int none, float zero) {
    int lowest = int(0x80000000u) + none;
    return ivec4(9 / none + 9 % none + int(9u / uint(none) + 9u % uint(none)),
                 lowest / (none - 1) + lowest % (none - 1) + (none - 7) % 3,
                 (3 << (none + 33)) + (-9 >> (none - 1)) + int(77u >> uint(none + 64)),
                 int(zero - 1e20) + int(uint(zero - 5.0)) + int(uint(zero + 1e20)) + int(zero / zero));
}

void test(float zero) {
    CHECK(undefined(int(zero), zero) == undefined(X >> 20, float(X >> 20)));

    const int WILD[5] = int[](-1, 200, 0x7fffffff, int(0x80000000u), 0x40000000);
    int wild = WILD[X % 5];
    int before[200], middle[200], after[200], small[2] = int[2](1, 1);
    for (int i = 0; i < 200; i++) {
        before[i] = after[i] = 8;
        middle[i] = 1;
    }
    middle[wild] = 2;
    small[wild] = 2;
    CHECK(middle[wild] <= 2 && middle[wild] >= 0 && small[wild] <= 2 && small[wild] >= 0);
    for (int i = 0; i < 200; i++) CHECK(before[i] == 8 && after[i] == 8);

    vec3 v = vec3(1);
    mat2 m = mat2(1, 1, 1, 1);
    v[wild] = 1.0;
    CHECK(v == vec3(1) && fract(v[wild]) == 0.0 && fract(m[wild][wild]) == 0.0);
    CHECK(TABLE[wild] == 0 || TABLE[wild] >= 5 && TABLE[wild] <= 7);

    // Pixels that skip a branch must not suffer from what it would do with their values.
    if (X != 0) CHECK(X * 5 / X == 5);
}
