// The last case of a switch may do nothing.
#include "../check.glsl"

void test(float zero) {
    int taken = 0;
    switch (X % 3) { case 0: taken = 1; break; case 1: taken = 2; default: {} }
    CHECK(taken == (X % 3 + 1) % 3);
    switch (Y) { case 1: taken = 7; case 2: { float unused; } }
    switch (Y) { default: ; }
    switch (Y) {}
    CHECK((taken == 7) == (Y == 1));
}
