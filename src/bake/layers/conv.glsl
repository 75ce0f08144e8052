// What the two convolutions over blocks share.
//
// `int input_sheet(int index)` gives the address of one of the input's INPUT_SHEETS sheets, wherever a Concat or
// a Split has left it. An output sheet reads SPAN of them.
//
// Each output sheet has WEIGHTS_STRIDE texels of weights. The first holds its planes' biases and then their
// scales, as floats; the scales keep weights of any size within the range of halves. The rest are packed as
// blocks are, and each Pixel in them has a factor for each output plane.

Block empty_block()
{
    Block block;
    block.a = NO_PIXEL;
    block.b = NO_PIXEL;
    block.c = NO_PIXEL;
    block.d = NO_PIXEL;
    return block;
}

// `u` weighs the first input plane and `v` the second. In a depthwise layer, each plane feeds only itself.
#if DEPTH == 2 && !DEPTHWISE
#define add_product(sum, pixel, u, v) (sum + pixel.x * u + pixel.y * v)
#else
#define add_product(sum, pixel, u, v) (sum + pixel * u)
#endif

Block add_tap(Block sum, Pixel a, Pixel b, Pixel c, Pixel d, Pixel u, Pixel v)
{
    sum.a = add_product(sum.a, a, u, v);
    sum.b = add_product(sum.b, b, u, v);
    sum.c = add_product(sum.c, c, u, v);
    sum.d = add_product(sum.d, d, u, v);
    return sum;
}

int first_input_sheet(int sheet)
{
#if DEPTHWISE
    return sheet;
#elif GROUPED
    return (quotient(sheet * DEPTH, GROUP_OUTPUTS) * GROUP_INPUTS) >> (DEPTH - 1);
#else
    return 0;
#endif
}

// An index past the end meets weights of zero, but must still read numbers.
int input_address(int index)
{
    return input_sheet(min(index, INPUT_SHEETS - 1));
}

Block scale_and_bias(Block sum, vec4 texel)
{
#if DEPTH == 2
    vec2 bias = texel.xy, scale = texel.zw;
#else
    float bias = texel.x, scale = texel.z;
#endif
    sum.a = sum.a * scale + bias;
    sum.b = sum.b * scale + bias;
    sum.c = sum.c * scale + bias;
    sum.d = sum.d * scale + bias;
    return sum;
}
