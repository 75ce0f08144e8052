// Value noise has no seams only if a lattice point hashes alike from each cell, however it is reached.
#include "../check.glsl"

float hash1(float n) { return fract(sin(n) * 75313.17); }
float hash2(vec2 p) { return fract(sin(p.x * 41.13 + p.y * 289.7) * 45758.5); }
vec2 hash3(vec3 p) { return fract(cos(p * mat2x3(27.1, 311.7, 74.7, 169.5, 83.3, 246.1)) * 23421.63); }

void test(float zero) {
    float everywhere = float(X >> 20);
    CHECK(hash1(zero + 1234.0) == hash1(everywhere + 1234.0));
    CHECK(hash2(vec2(-53, 19) + zero) == hash2(vec2(-53, 19) + everywhere));
    CHECK(hash3(vec3(7, -88, 31) + zero) == hash3(vec3(7, -88, 31) + everywhere));

    vec2 p = vec2(X, Y) * 3.7, cell = floor(p), beyond = floor(p + 1.0);
    CHECK(hash2(cell + 1.0) == hash2(beyond) && hash2(cell + vec2(0, 1)) == hash2(vec2(cell.x, beyond.y)));
    CHECK(hash3(vec3(cell, zero) + vec3(1, 1, 5)) == hash3(vec3(beyond, 5)));
    CHECK(hash1(cell.x + 57.0 * cell.y + 58.0) == hash1(beyond.x + 57.0 * beyond.y));

    float last = 0.0;
    for (int i = 0; i <= X; i++) last = hash2(vec2(i, 3));
    CHECK(last == hash2(vec2(X, 3)) && last != hash2(vec2(X, 4)));
}
