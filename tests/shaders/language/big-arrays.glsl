// Arrays far too big for registers: a sieve, and a stack whose depth differs from pixel to pixel.
#include "../check.glsl"

int primesBelow(int limit) {
    bool crossed[1000];
    for (int i = 0; i < crossed.length(); i++) crossed[i] = false;
    int count = 0;
    for (int i = 2; i < limit; i++) {
        if (crossed[i]) continue;
        count++;
        for (int j = i * i; j < limit; j += i) crossed[j] = true;
    }
    return count;
}

vec2 stack[300];

void test(float zero) {
    CHECK(primesBelow(X % 2 == 0 ? 1000 : 100) == (X % 2 == 0 ? 168 : 25));

    int top = 0, depth = 1 + (X * 23 + Y * 5) % 300;
    while (top < depth) {
        stack[top] = vec2(top, zero + float(Y));
        top++;
    }
    vec2 sum = vec2(0);
    while (top > 0) sum += stack[--top];
    CHECK(sum == vec2(depth * (depth - 1) / 2, depth * Y));
}
