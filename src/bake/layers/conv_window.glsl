// A convolution with any window. The four pixels of a block share their reads: a 3x3 window takes 9 texels of a
// sheet for all of them.
//
// Which pixels meet which weights is the same for every block, so it is listed in the macro WINDOW. A large
// kernel is cut into STRIPS of two rows, which all have one list.

Block read_block(int address, int y, int x)
{
    // FXC takes `y >= 0 && x >= 0` to be true whenever it finds that y is always 0.
    bool is_inside = uint(y) < uint(INPUT_DOWN) && uint(x) < uint(INPUT_ACROSS);
    vec4 texel = buffer_texel(address + (is_inside ? y * INPUT_ACROSS + x : 0));
    // A call inside `?:` would be a branch, and SwiftShader takes many minutes over a 5x5 window of those.
    vec4 zeros = pack_planes(splat(0.0), splat(0.0));
    return unpack_block(is_inside ? texel : zeros);
}

#define READ(name, down, across) Block name = read_block(address, top + (down), left + (across));
#define WEIGH(name) Block name = unpack_block(weights_texel(++weights));
#define TAP(a, b, c, d, u, v) sum = add_tap(sum, a, b, c, d, u, v);

Block layer_block(int sheet, int y, int x)
{
    int head = WEIGHTS + sheet * WEIGHTS_STRIDE;
    int weights = head, first = first_input_sheet(sheet), left = x * STRIDE_X;
    Block sum = empty_block();
    LOOP for (int i = 0; i < SPAN * STRIPS; i++) {
        int address = input_address(first + quotient(i, STRIPS));
        int top = y * STRIDE_Y + modulo(i, STRIPS) * DILATION_Y;
        WINDOW
    }
    return scale_and_bias(sum, weights_texel(head));
}
