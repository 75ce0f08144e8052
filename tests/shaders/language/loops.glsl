// Every kind of loop, with pixels that leave at different times and by different ways.
#include "../check.glsl"

int collatz(int n) {
    int steps = 0;
    while (true) {
        if (n == 1) return steps;
        n = n % 2 == 0 ? n / 2 : 3 * n + 1;
        steps++;
    }
    return -1;
}

// The first pair of factors, found from three loops deep.
ivec2 factors(int n) {
    do {
        for (int a = 2; a < n; a++) {
            for (int b = a;; b++) {
                if (a * b > n) break;
                if (a * b == n) return ivec2(a, b);
            }
        }
    } while (false);
    return ivec2(1, n);
}

void test(float zero) {
    const int STEPS[9] = int[](0, 1, 7, 2, 5, 8, 16, 3, 19);
    const int SMALLEST[13] = int[](2, 3, 2, 1, 2, 1, 2, 3, 2, 1, 2, 5, 2);
    int none = int(zero);
    CHECK(collatz(Y % 9 + 1) == STEPS[Y % 9] && collatz(none + 27) == 111);
    CHECK(factors(X % 13 + 14) == ivec2(SMALLEST[X % 13], (X % 13 + 14) / SMALLEST[X % 13]));

    int runs = 0;
    for (int i = 0; i < none; i++) runs += 100;
    do runs++; while (runs < X);
    CHECK(runs == max(X, 1));

    // continue still runs the increment of a for, and the test of a do.
    int odd = 0, i = none;
    for (; i < X; i++) {
        if (i % 2 == 0) continue;
        odd++;
    }
    CHECK(odd == X / 2 && i == X);
    do {
        if (++i > 0) continue;
        i = -100;
    } while (i < 8);
    CHECK(i == max(X + 1, 8));

    // Inside the loop every pixel has the same counter and the same power; afterwards they do not.
    float power = 1.0 + zero;
    for (i = 0; i < 20; i++) {
        if (i == Y) break;
        power *= 2.0;
    }
    CHECK(i == Y && power == float(1 << Y));

    // Values that trade places each time round.
    int a = none, b = 1;
    for (int left = X; bool(left); left--) {
        int was = a;
        a = b;
        b = was;
    }
    CHECK(a == X % 2 && b == 1 - a);

    float sum = zero;
    for (float t = 1.0, stride = 0.25; t > 0.0; t -= stride) sum += t;
    while (bool more = sum < float(X)) sum += 1.0;
    CHECK(sum == max(2.5, float(X) + 0.5 * float(X > 2)));
}
