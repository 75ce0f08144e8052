"""The parts of the language that a green picture cannot show, and those beyond ES 3.00."""

import numpy as np
import pytest

Y, X = np.mgrid[8:-1:-1, :13]


def test_discard_leaves_the_pixel_clear(shoal, device):
    source = """
        float sift(int n) {
            for (int i = 0; i < 4; i++) if (n == 3 * i) discard;
            return float(n);
        }
        void mainImage(out vec4 color, vec2 pixel) {
            color = vec4(1);
            if (pixel.y > 7.0) discard;
            color.g = sift(int(pixel.x));
        }"""
    kept = (Y < 7) & ~np.isin(X, [0, 3, 6, 9])
    np.testing.assert_array_equal(
        shoal.render(source, device=device)[..., :3], np.dstack([kept, kept * X, kept])
    )


def test_a_discarded_pixel_does_not_keep_a_loop_running(shoal, device):
    source = """
        void mainImage(out vec4 color, vec2 pixel) {
            int stride = int(pixel.x) % 2, steps = 0;
            if (stride == 0) discard;
            for (int i = 0; i < int(pixel.y); i += stride) steps++;
            color = vec4(steps);
        }"""
    np.testing.assert_array_equal(shoal.render(source, "--timeout", 20, device=device)[..., 0], X % 2 * Y)


def test_continue_passes_through_two_switches(shoal, device):
    """Mesa 22 gets this wrong, so it is not among the shaders that Mesa also runs."""
    source = """
        void mainImage(out vec4 color, vec2 pixel) {
            for (int i = 0; i < 5; i++) {
                switch (int(pixel.x) % 2) {
                case 1:
                    switch (int(pixel.y) % 2) { case 1: continue; }
                    color.r++;
                }
                color.g++;
            }
        }"""
    expected = 5 * np.dstack([X % 2 & ~Y % 2, 1 - X * Y % 2])
    np.testing.assert_array_equal(shoal.render(source, device=device)[..., :2], expected)


def test_arrays_of_arrays(shoal, device):
    source = """#version 430
        out vec4 color;
        const int TABLE[2][3] = {{1, 2, 3}, {40, 50, 60}};
        int total(int row[4]) { return row[0] + row[1] + row[2] + row[3]; }
        void main() {
            int x = int(gl_FragCoord.x), y = int(gl_FragCoord.y), cube[2][3][4];
            for (int i = 0; i < 24; i++) cube[i / 12][i / 4 % 3][i % 4] = i;
            cube[x % 2][y % 3][x % 4] = 100;
            cube[1 - x % 2][0] = cube[x % 2][y % 3];
            color.rg = vec2(TABLE[y % 2][x % 3], total(cube[1 - x % 2][0]));
            color.ba = vec2(cube[y % 2][2][y % 4], cube[0].length());
        }"""

    def expected(x, y):
        cube = np.arange(24).reshape(2, 3, 4)
        cube[x % 2, y % 3, x % 4] = 100
        cube[1 - x % 2, 0] = cube[x % 2, y % 3]
        return [[[1, 2, 3], [40, 50, 60]][y % 2][x % 3], cube[1 - x % 2, 0].sum(), cube[y % 2, 2, y % 4], 3]

    picture = shoal.render(source, "--alpha", device=device)
    assert picture.reshape(-1, 4).tolist() == list(map(expected, X.flat, Y.flat))


def test_a_big_constant_table(shoal, device):
    table = np.random.default_rng(0).integers(-999, 999, (4096, 2))
    entries = ", ".join(f"vec2({a}, {b})" for a, b in table)
    source = f"""
        const vec2 TABLE[] = vec2[]({entries});
        void mainImage(out vec4 color, vec2 pixel) {{
            color = TABLE[int(pixel.x) * 300 + int(pixel.y) * 61].xyxy;
        }}"""
    np.testing.assert_array_equal(shoal.render(source, device=device)[..., :2], table[X * 300 + Y * 61])


@pytest.mark.parametrize("lanes", [4, 32])
def test_a_call_tree_too_big_to_inline(shoal, device, lanes):
    """Inlined, this would be 3^30 copies of the leaf; a pixel makes at most 31 calls."""
    levels = 30
    source = """
        struct State { uint hash; int visits[3]; };
        int deepest;
        uint level0(uint n, inout State state) { if (n % 11u == 0u) discard; return n; }"""
    for level in range(1, levels + 1):
        source += f"""
            uint level{level}(uint n, inout State state) {{
                state.hash = state.hash * 31u + n;
                state.visits[n % 3u]++;
                deepest = {level};
                if (n % 61u == 0u) return 5u;
                if (n % 3u == 0u) return level{level - 1}(n / 3u + {level}u, state) + 1u;
                if (n % 3u == 1u) return level{level - 1}(n * 5u + 2u, state) ^ n;
                return level{level - 1}(n + 8u, state);
            }}"""
    source += f"""
        void mainImage(out vec4 color, vec2 pixel) {{
            State state = State(1u, int[3](0, 0, 0));
            uint result = level{levels}(uint(pixel.x) + 13u * uint(pixel.y), state);
            color = vec4(result & 0xffffu, state.hash & 0xffffu, state.visits[1] + 100 * deepest, 1);
        }}"""

    def expected(n):
        checksum, ones, taken = 1, 0, []
        for level in range(levels, 0, -1):
            checksum, ones = (checksum * 31 + n) & 0xFFFF, ones + (n % 3 == 1)
            if n % 61 == 0:
                result = 5
                break
            taken.append(n)
            n = [n // 3 + level, n * 5 + 2, n + 8][n % 3] & 0xFFFFFFFF
        else:
            if n % 11 == 0:
                return [0, 0, 0]
            result = n
        for n in reversed(taken):
            result = [result + 1, result ^ n, result][n % 3]
        return [result & 0xFFFF, checksum, ones + 100 * level]

    picture = shoal.render(source, "--lanes", lanes, "--timeout", 60, device=device)
    assert picture[..., :3].reshape(-1, 3).tolist() == [expected(n) for n in (X + 13 * Y).ravel().tolist()]
