// The maximum or the mean over a window of `float source(int plane, int y, int x)`.

// How many of a window's taps lie before `limit`.
int taps_before(int limit, int start, int size, int dilation)
{
    return min(quotient(max(limit - start, 0) + dilation - 1, dilation), size);
}

float layer_value(int plane, int y, int x)
{
    int top = y * STRIDE_Y - BEFORE_Y, left = x * STRIDE_X - BEFORE_X;
    ivec2 first = ivec2(taps_before(0, left, SIZE_X, DILATION_X), taps_before(0, top, SIZE_Y, DILATION_Y));
    ivec2 end = ivec2(taps_before(INPUT_COLUMNS, left, SIZE_X, DILATION_X),
                      taps_before(INPUT_ROWS, top, SIZE_Y, DILATION_Y));
    float total = MAXIMUM == 1 ? -LARGEST_FLOAT : 0.0;
    LOOP for (int row = first.y; row < end.y; row++) {
        LOOP for (int column = first.x; column < end.x; column++) {
            float value = source(plane, top + row * DILATION_Y, left + column * DILATION_X);
            total = MAXIMUM == 1 ? max(total, value) : total + value;
        }
    }
#if MAXIMUM
    return total;
#elif COUNTS_PADDING
    return total / float(taps_before(INPUT_COLUMNS + AFTER_X, left, SIZE_X, DILATION_X) *
                         taps_before(INPUT_ROWS + AFTER_Y, top, SIZE_Y, DILATION_Y));
#else
    return total / float(max((end.x - first.x) * (end.y - first.y), 1));
#endif
}
