// Run-time indices reach through arrays of structs that hold arrays.
#include "../check.glsl"

struct Cell { int tags[3]; vec3 color; };
struct Row { Cell cells[4]; int number; };

void bump(inout int tag) { tag += 1000; }

void test(float zero) {
    Row rows[3];
    for (int r = 0; r < 3; r++) {
        rows[r].number = r;
        for (int c = 0; c < 4; c++) {
            int base = 100 * r + 10 * c;
            rows[r].cells[c] = Cell(int[3](base, base + 1, base + 2), vec3(r, c, zero));
        }
    }
    int r = Y % 3, c = X % 4, t = (X + Y) % 3;
    CHECK(rows[r].cells[c].tags[t] == 100 * r + 10 * c + t && rows[r].cells[c].color[t] == vec3(r, c, 0)[t]);

    bump(rows[r].cells[c].tags[t]);
    int sum = 0;
    for (int i = 0; i < 36; i++) sum += rows[i / 12].cells[i / 3 % 4].tags[i % 3];
    CHECK(sum == 1000 + 36 * 116);

    Row kept = rows[r];
    rows[r] = rows[(r + 1) % 3];
    rows[(r + 2) % 3].cells[c].color.zx = vec2(7, 8);
    CHECK(kept.number == r && kept.cells[c].tags[t] >= 1000 && rows[r] == rows[(r + 1) % 3]);
    CHECK(rows[(r + 2) % 3].cells[c].color == vec3(8, c, 7));
}
