// A function that ends without a return gives zero, whatever its type.
#include "../check.glsl"

struct Pair { int a; vec2 b; };

vec3 onlyEven(int n) { if (n % 2 == 0) return vec3(n + 1); }
bool found(int n) { for (int i = 0; i < 5; i++) if (i == n) return true; }
Pair pick(int n) { switch (n) { case 1: return Pair(3, vec2(4)); } }

void test(float zero) {
    CHECK(onlyEven(X) == vec3(X % 2 == 0 ? X + 1 : 0) && onlyEven(int(zero) + 1) == vec3(0));
    CHECK(found(Y) == (Y < 5));
    CHECK(pick(X) == (X == 1 ? Pair(3, vec2(4)) : Pair(0, vec2(0))));
}
