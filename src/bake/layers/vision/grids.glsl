// A detector has one candidate for each cell of a few grids, whose cells are 8, 16, 32... pixels wide.
// Candidates are numbered by grid, then by row, then by column.

struct Cell {
    int grid, index; // the index is within the grid
    vec2 corner;     // in cells
    float stride;
};

Cell cell_of(int candidate)
{
    Cell cell;
    cell.grid = 0;
    cell.index = candidate;
    ivec2 size = (ivec2(INPUT_WIDTH, INPUT_HEIGHT) + 7) >> 3;
    for (int grid = 1; grid < GRIDS; grid++) {
        if (cell.index >= size.x * size.y && cell.grid == grid - 1) {
            cell.index -= size.x * size.y;
            cell.grid = grid;
            size = (size + 1) >> 1;
        }
    }
    cell.corner = vec2(modulo(cell.index, size.x), quotient(cell.index, size.x));
    cell.stride = float(8 << cell.grid);
    return cell;
}

// Four floats that need not share a texel.
vec4 buffer_floats(int address, int index)
{
    return vec4(buffer_float(address, index), buffer_float(address, index + 1),
                buffer_float(address, index + 2), buffer_float(address, index + 3));
}

// Left, top, right and bottom, from the centre's offset and the size's logarithm.
vec4 decode_box(Cell cell, vec4 code)
{
    vec2 centre = cell.corner + code.xy;
    vec2 reach = 0.5 * exp(min(code.zw, 20.0));
    return vec4(centre - reach, centre + reach) * cell.stride;
}
