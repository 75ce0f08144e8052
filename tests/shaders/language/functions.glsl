// Overloads, parameters that are copied in and out, and globals that functions write.
#include "../check.glsl"

int calls;
vec2 trail;

int kind(float a) { return 1; }
int kind(int a) { return 2; }
int kind(uint a) { return 3; }
int kind(vec2 a) { return 4; }
int kind(float a[2]) { return 5; }
int kind(float a, float b) { return 6; }

bool counted(bool result) {
    calls++;
    return result;
}

float spoil(float copy) { return copy *= 2.0; }

void split(const in int whole, out int tens, out int units) {
    tens = whole / 10;
    units = whole % 10;
}

void swap(inout vec2 pair) { pair = pair.yx; }

// The parameter is a copy, so writing the global does not change it, and it wins when it is copied back.
float shadowed(inout vec2 copy) {
    trail = vec2(50);
    copy.x += 1.0;
    return copy.y;
}

void advance(int steps) {
    if (steps == 0) return;
    trail.x += float(steps);
    if (steps > 2) return;
    trail.y += 1.0;
}

void test(float zero) {
    CHECK(kind(zero) == 1 && kind(X) == 2 && kind(1u) == 3 && kind(vec2(zero)) == 4);
    CHECK(kind(float[2](zero, 1.0)) == 5 && kind(zero, zero) == 6);

    float kept = zero + 3.0;
    CHECK(spoil(kept) == 6.0 && kept == 3.0);

    ivec3 digits = ivec3(-1);
    split(10 * Y + X % 10, digits.z, digits.x);
    CHECK(digits == ivec3(X % 10, -1, Y));

    vec4 v = vec4(1, 2, 3, 4) + zero;
    if (X > 4) swap(v.wy);
    CHECK(v == (X > 4 ? vec4(1, 4, 3, 2) : vec4(1, 2, 3, 4)));

    trail = vec2(zero, 7.0);
    float seen = shadowed(trail);
    CHECK(seen == 7.0 && trail == vec2(1, 7));

    trail = vec2(0);
    advance(X % 4);
    CHECK(trail == vec2(X % 4, X % 4 == 1 || X % 4 == 2));

    calls = 0;
    bool either = counted(X > 5) || counted(Y > 5) && counted(true);
    CHECK(either == (X > 5 || Y > 5) && calls == (X > 5 ? 1 : Y > 5 ? 3 : 2));
}
