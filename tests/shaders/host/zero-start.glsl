// As in WebGL, whatever has no initialiser starts at zero, every time that it is declared.
#include "../check.glsl"

struct Bag { ivec2 count; bool open; float items[2]; };
Bag untouched;
mat2 blank;

int tally(int slot) {
    int counts[64];
    return ++counts[slot] + counts[(slot + 1) % 64];
}

void fillHalf(bool really, out vec2 pair, out Bag bag) {
    if (really) pair.x += 1.0;
}

void test(float zero) {
    Bag empty = Bag(ivec2(0), false, float[2](0.0, 0.0));
    CHECK(untouched == empty && blank == mat2(0));
    CHECK(tally(X + 1) == 1 && tally(X) == 1 && tally(X) == 1);

    for (int i; i <= X % 3; i++) {
        Bag bag;
        uvec3 bits;
        CHECK(bag == empty && bits == uvec3(0));
        bag.items[i & 1] = 4.0;
        bag.open = true;
        bits += 9u;
    }

    vec2 pair = vec2(6.0 + zero);
    Bag full = Bag(ivec2(1), true, float[2](1.0, 1.0));
    fillHalf(X > Y, pair, full);
    CHECK(pair == vec2(X > Y, 0) && full == empty);
}
