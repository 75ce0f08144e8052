// Side effects within one expression happen from left to right.
#include "../check.glsl"

int ticket;

int next() { return ticket++; }
int digits(int a, int b, int c) { return 100 * a + 10 * b + c; }

void test(float zero) {
    ticket = int(zero) + 1;
    CHECK(digits(next(), next(), next()) == 123);
    CHECK(ivec3(next(), next(), next()) == ivec3(4, 5, 6));
    CHECK(next() - 2 * next() == -9);

    float t = zero + 1.0;
    CHECK((t *= 3.0) + (t += 1.0) * t == 19.0);
    CHECK(t + (t = 10.0) == 14.0);
    CHECK(vec2(t++, t++) == vec2(10, 11));
}
