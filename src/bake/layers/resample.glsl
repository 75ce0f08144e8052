// A separable filter over `float source(int plane, int y, int x)`: linear or cubic resizing, in any convention.
// Each axis has a table, with a texel for each tap of each output: the input's position, then its weight.

float layer_value(int plane, int y, int x)
{
    float sum = 0.0;
    LOOP for (int i = 0; i < TAPS_X; i++) {
        vec2 column = weights_texel(TABLE_X + x * TAPS_X + i).xy;
        LOOP for (int j = 0; j < TAPS_Y; j++) {
            vec2 row = weights_texel(TABLE_Y + y * TAPS_Y + j).xy;
            sum += source(plane, int(row.x), int(column.x)) * row.y * column.y;
        }
    }
    return sum;
}
