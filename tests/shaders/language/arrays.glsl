// Arrays, vectors and matrices are read and written at indices that differ from pixel to pixel.
#include "../check.glsl"

const int SQUARES[6] = int[](0, 1, 4, 9, 16, 25);
const vec2 CORNERS[] = vec2[](vec2(0, 0), vec2(1, 0), vec2(0, 1), vec2(1, 1));

int[3] rotated(int values[3]) {
    int first = values[0];
    values[0] = values[1];
    values[1] = values[2];
    values[2] = first;
    return values;
}

void sort(inout int values[7]) {
    for (int i = 1; i < values.length(); i++) {
        int moved = values[i], j = i;
        for (; j > 0 && values[j - 1] > moved; j--) values[j] = values[j - 1];
        values[j] = moved;
    }
}

void test(float zero) {
    int none = int(zero), k = (X + Y) % 6;
    CHECK(SQUARES[k] == k * k && SQUARES[none + 5] == 25 && CORNERS.length() == 4);
    CHECK(CORNERS[X & 3] == vec2(X & 1, X >> 1 & 1));

    int three[3] = int[3](X, Y, none);
    CHECK(rotated(three) == int[3](Y, 0, X) && three[0] == X && rotated(three)[X % 3] == three[(X + 1) % 3]);

    int shuffled[7];
    for (int i = 0; i < 7; i++) shuffled[i] = (i * (1 + X % 6) + Y) % 7;
    sort(shuffled);
    CHECK(shuffled == int[7](0, 1, 2, 3, 4, 5, 6));

    // The index is worked out once, and an element may index its own array.
    int next = none;
    shuffled[next++] += 4;
    CHECK(next == 1 && shuffled[shuffled[0]] == 4 && shuffled[1] == 1);

    vec4 v = vec4(zero);
    v[X & 3] = 5.0;
    v.wzyx[Y & 3] += 1.0;
    CHECK(dot(v, vec4(0, 1, 2, 3)) == float(5 * (X & 3) + 3 - (Y & 3)));

    mat3 m = mat3(zero);
    m[X % 3] = vec3(1, 2, 3);
    m[X % 3][Y % 3] = 9.0;
    CHECK((m * vec3(1))[Y % 3] == 9.0 && m[(X + 1) % 3] == vec3(0) && m[X % 3][(Y + 1) % 3] == float((Y + 1) % 3 + 1));

    bool seen[4] = bool[4](false, false, false, false);
    seen[Y & 3] = true;
    CHECK(seen[X & 3] == ((X & 3) == (Y & 3)));
}
