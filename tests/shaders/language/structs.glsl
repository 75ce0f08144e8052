// Structs are values: they nest, copy, compare, and pass in and out of functions.
#include "../check.glsl"

struct Span { float from, to; };
struct Track { int id; Span span; bvec2 flags; mat2 turn; uint keys[2]; };

Span widened(Span span, float by) {
    span.from -= by;
    span.to += by;
    return span;
}

void flip(inout Span span) { span = Span(span.to, span.from); }

void test(float zero) {
    Track first = Track(X, Span(zero, 2.0), bvec2(true, false), mat2(3.0), uint[2](7u, uint(Y)));
    Track second = first;
    CHECK(first == second);
    second.keys[X & 1] += 1u;
    CHECK(first != second && first.keys[0] == 7u && first.keys[1] == uint(Y));

    second = first;
    second.turn[1].x = 0.5;
    CHECK(first != second && first.turn[1].x == 0.0 && second.turn[1].y == 3.0);

    CHECK(widened(first.span, 1.0) == Span(-1.0, 3.0) && first.span.to == 2.0);
    if (X > Y) flip(first.span);
    CHECK(first.span.from == (X > Y ? 2.0 : 0.0));

    Span chosen = X % 3 == 0 ? first.span : Span(8.0, 9.0);
    CHECK(chosen.from + chosen.to == (X % 3 == 0 ? 2.0 : 17.0));

    struct Local { ivec2 cell; } local = Local(ivec2(X, Y));
    local.cell.yx = local.cell;
    CHECK(local.cell == ivec2(Y, X));
}
