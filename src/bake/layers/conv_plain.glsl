// A convolution of one value at a time: for windows too wide to list, and for one value per texel.
//
// A plane reads SPAN input planes, CHUNK at a time. Its weights are floats: a texel for its bias, then the rest
// by row, column and plane.

float input_value(int plane, int y, int x)
{
    plane = min(plane, INPUT_SHEETS * DEPTH - 1);
    return buffer_value(input_sheet(plane >> (DEPTH - 1)), INPUT_DOWN, INPUT_ACROSS, plane & (DEPTH - 1), y, x);
}

float layer_value(int plane, int y, int x)
{
    int head = WEIGHTS + plane * WEIGHTS_STRIDE, first = quotient(plane, GROUP_OUTPUTS) * GROUP_INPUTS;
    float sum = weights_texel(head).x;
    LOOP for (int tap = 0; tap < SIZE_Y * SIZE_X; tap++) {
        int row = y * STRIDE_Y - BEFORE_Y + quotient(tap, SIZE_X) * DILATION_Y;
        int column = x * STRIDE_X - BEFORE_X + modulo(tap, SIZE_X) * DILATION_X;
        if (row < 0 || row >= INPUT_ROWS || column < 0 || column >= INPUT_COLUMNS)
            continue;
        LOOP for (int i = 0; i < SPAN; i += CHUNK) {
#if CHUNK == 4
            vec4 values = vec4(input_value(first + i, row, column), input_value(first + i + 1, row, column),
                               input_value(first + i + 2, row, column), input_value(first + i + 3, row, column));
            sum += dot(values, weights_texel(head + 1 + ((tap * SPAN + i) >> 2)));
#else
            sum += input_value(first + i, row, column) * weights_float(head + 1, tap * SPAN + i);
#endif
        }
    }
    return sum;
}
