// Cases fall through, default may stand anywhere, and continue passes through to the loop.
#include "../check.glsl"

int route(int n) {
    int digits = 0;
    switch (n) {
    case 4: digits = 4;
    case -1: digits = digits * 10 + 1; break;
    default: digits = 9;
    case 2: digits = digits * 10 + 2;
        if (Y > 3) break;
    case 0:
    case 1000000: return digits * 10 + 7;
    case 3: digits = 3;
    }
    return digits;
}

void test(float zero) {
    int none = int(zero);
    int expected[7] = int[](1, 7, Y > 3 ? 92 : 927, Y > 3 ? 2 : 27, 3, 41, Y > 3 ? 92 : 927);
    CHECK(route(X % 7 - 1) == expected[X % 7]);
    CHECK(route(none + 4) == 41 && route(none + 1000000) == 7);

    int after = 0, inner = 0;
    for (int i = 0; i < 6; i++) {
        switch (uint(i + X) % 3u) {
        case 0u: continue;
        case 1u:
            for (int j = 0; j < 9; j++) {
                if (j == 2) break;
                inner++;
            }
            switch (Y & 1) {
            case 0: break;
            default: inner += 100;
            }
            if (Y % 2 == 1) continue;
            inner += 10;
        }
        after++;
    }
    CHECK(after == (Y % 2 == 0 ? 4 : 2) && inner == (Y % 2 == 0 ? 24 : 204));

    switch (after++) {
    case 99: after = 0;
    }
    CHECK(after == (Y % 2 == 0 ? 5 : 3));
}
