// No loop is cut short, alone or nested, as they are by drivers that stop at 65,535 turns.
#include "../check.glsl"

void test(float zero) {
    CHECK(zero == 0.0);
    if (checksMade > 1) return;  // once is enough

    int turns = 0;
    for (int i = 0; i < 260; i++)
        for (int j = int(iTime); j < 260; j++) turns += i + j >= 0 ? 1 : 0;
    CHECK(turns == 67600);

    uint n = 0u;
    while (n * 3u < 200000u + uint(X)) n++;
    CHECK(n == (200002u + uint(X)) / 3u);
}
