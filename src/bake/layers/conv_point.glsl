// A 1x1 convolution. With halves, three reads give 32 multiply-adds.

Block add_sheet(Block sum, int index, int offset, Pixel u, Pixel v)
{
    Block source = unpack_block(buffer_texel(input_address(index) + offset));
    return add_tap(sum, source.a, source.b, source.c, source.d, u, v);
}

Block layer_block(int sheet, int y, int x)
{
    int head = WEIGHTS + sheet * WEIGHTS_STRIDE;
    int index = first_input_sheet(sheet), offset = y * INPUT_ACROSS + x;
    Block sum = empty_block();
    LOOP for (int i = 1; i < WEIGHTS_STRIDE; i++) {
        Block w = unpack_block(weights_texel(head + i));
#if DEPTH == 2
        sum = add_sheet(sum, index, offset, w.a, w.b);
        sum = add_sheet(sum, index + 1, offset, w.c, w.d);
#else
        sum = add_sheet(sum, index, offset, w.a, w.a);
        sum = add_sheet(sum, index + 1, offset, w.b, w.b);
        sum = add_sheet(sum, index + 2, offset, w.c, w.c);
        sum = add_sheet(sum, index + 3, offset, w.d, w.d);
#endif
        index += 4 / DEPTH;
    }
    return scale_and_bias(sum, weights_texel(head));
}
