#version 300 es
precision highp float;
precision highp int;

out vec4 shaded;
uniform highp sampler2D buffer_copy;
#define fetch_buffer(texel) texelFetch(buffer_copy, texel, 0)
uniform highp sampler2D weights;
#define fetch_weights(texel) texelFetch(weights, texel, 0)

#define DEPTH 1
#define SIDE 2
#define BUFFER_SHIFT 5
#define WEIGHTS_SHIFT 5
uniform ivec4 arguments[4];
#define input_sheet_area arguments[0].x
#define input_sheet_base_0 arguments[0].y
#define INPUT_SHEETS arguments[0].z
#define INPUT_DOWN arguments[0].w
#define INPUT_ACROSS arguments[1].x
#define GROUP_INPUTS arguments[1].y
#define GROUP_OUTPUTS arguments[1].z
#define WEIGHTS arguments[1].w
#define WEIGHTS_STRIDE arguments[2].x
#define PLANES arguments[2].y
#define ROWS arguments[2].z
#define COLUMNS arguments[2].w
#define TARGET arguments[3].x
#define TEXELS arguments[3].y
#define DEPTHWISE 0
#define GROUPED 0

// How values lie in texels. Every pass starts with this file.
//
// A tensor is a stack of planes. A texel holds a block of it: DEPTH planes by SIDE x SIDE pixels, with zeros
// beyond the tensor's edges. Blocks run by column, then by row, then by plane.
//
// BUFFER_SHIFT and WEIGHTS_SHIFT are the logarithms of the textures' widths.

#ifndef LOOP
#define LOOP // marks a loop that HLSL should not unroll
#endif

#define LARGEST_FLOAT 3.4028234e38

vec4 splat(float value)
{
    return vec4(value, value, value, value);
}

float component(vec4 texel, int index)
{
    vec2 pair = (index & 2) == 0 ? texel.xy : texel.zw;
    return (index & 1) == 0 ? pair.x : pair.y;
}

ivec2 texel_at(int address, int shift)
{
    return ivec2(address & ((1 << shift) - 1), address >> shift);
}

vec4 buffer_texel(int address)
{
    return fetch_buffer(texel_at(address, BUFFER_SHIFT));
}

vec4 weights_texel(int address)
{
    return fetch_weights(texel_at(address, WEIGHTS_SHIFT));
}

// Plain floats, four to a texel.
float buffer_float(int address, int index)
{
    return component(buffer_texel(address + (index >> 2)), index);
}

float weights_float(int address, int index)
{
    return component(weights_texel(address + (index >> 2)), index);
}

#if DEPTH == 2

#define Pixel vec2
#define NO_PIXEL vec2(0.0, 0.0)

// A word whose upper half is tiny would be a denormal float, which a GPU may flush, erasing the lower half
// too. This bias keeps the exponent from 1 to 249. A texel that was never written unpacks to NaN.
#define EXPONENT_BIAS 0x00800000u

// Direct3D truncates when it narrows, so the rounding is done here.
float round_to_half(float value)
{
    uint bits = floatBitsToUint(clamp(value, -65504.0, 65504.0));
    return uintBitsToFloat((bits + 0x0FFFu + ((bits >> 13) & 1u)) & 0xFFFFE000u);
}

float pack_pixel(vec2 pixel)
{
    return uintBitsToFloat(packHalf2x16(vec2(round_to_half(pixel.x), round_to_half(pixel.y))) + EXPONENT_BIAS);
}

vec2 unpack_pixel(float word)
{
    return unpackHalf2x16(floatBitsToUint(word) - EXPONENT_BIAS);
}

#define plane_of(pixel, plane) (((plane) & 1) == 0 ? (pixel).x : (pixel).y)

#else

#define Pixel float
#define NO_PIXEL 0.0
#define pack_pixel(pixel) (pixel)
#define unpack_pixel(word) (word)
#define plane_of(pixel, plane) (pixel)

#endif

// Top left, top right, bottom left, bottom right.
struct Block {
    Pixel a, b, c, d;
};

Block unpack_block(vec4 texel)
{
    Block block;
    block.a = unpack_pixel(texel.x);
    block.b = unpack_pixel(texel.y);
    block.c = unpack_pixel(texel.z);
    block.d = unpack_pixel(texel.w);
    return block;
}

// The four pixels of one of a block's planes.
vec4 block_plane(Block block, int plane)
{
    return vec4(plane_of(block.a, plane), plane_of(block.b, plane), plane_of(block.c, plane),
                plane_of(block.d, plane));
}

// The inverse, for a whole texel. Without a second plane, `second` is ignored.
vec4 pack_planes(vec4 first, vec4 second)
{
#if DEPTH == 2
    return vec4(pack_pixel(vec2(first.x, second.x)), pack_pixel(vec2(first.y, second.y)),
                pack_pixel(vec2(first.z, second.z)), pack_pixel(vec2(first.w, second.w)));
#else
    return first;
#endif
}

// One value of a tensor whose planes have `rows` by `columns` blocks.
float buffer_value(int address, int rows, int columns, int plane, int y, int x)
{
    vec4 texel = buffer_texel(address + ((plane >> (DEPTH - 1)) * rows + (y >> (SIDE - 1))) * columns +
                              (x >> (SIDE - 1)));
#if SIDE == 1
    return texel.x;
#else
    Pixel pixel = unpack_pixel(component(texel, (y & 1) * 2 + (x & 1)));
    return plane_of(pixel, plane);
#endif
}

// Needs no division of signed integers, which is slow on every GPU. Neither may be negative.
int quotient(int a, int b)
{
    return int(uint(a) / uint(b));
}

int modulo(int a, int b)
{
    return int(uint(a) % uint(b));
}

int input_sheet(int index)
{
    return index * input_sheet_area + (input_sheet_base_0);
}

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

vec4 result(vec4 own, int sheet, int plane, int y, int x)
{
    return own;
}

// Fills a texel all at once. The tensor has PLANES planes of ROWS by COLUMNS pixels, and a "sheet" is the DEPTH
// planes that share texels.
//
// `Block layer_block(int sheet, int y, int x)` gives the layer's own values, with y and x counted in blocks, and
// `vec4 result(vec4 own, int sheet, int plane, int y, int x)` applies what was fused in to one of their planes.

vec4 finished_plane(Block own, int sheet, int plane, int y, int x)
{
    vec4 pixels = result(block_plane(own, plane), sheet, plane, y, x);
    bool exists = sheet * DEPTH + plane < PLANES, has_right = 2 * x + 1 < COLUMNS, has_bottom = 2 * y + 1 < ROWS;
    return vec4(exists ? pixels.x : 0.0, exists && has_right ? pixels.y : 0.0,
                exists && has_bottom ? pixels.z : 0.0, exists && has_right && has_bottom ? pixels.w : 0.0);
}

vec4 layer_texel(int index)
{
    int across = (COLUMNS + 1) >> 1, down = (ROWS + 1) >> 1;
    int row = quotient(index, across), sheet = quotient(row, down);
    int y = row - sheet * down, x = index - row * across;
    Block own = layer_block(sheet, y, x);
    return pack_planes(finished_plane(own, sheet, 0, y, x), finished_plane(own, sheet, DEPTH - 1, y, x));
}

// Every pass ends with this file. It owns TEXELS texels from the address TARGET, and clears the rest of its last
// row.

vec4 shade(ivec2 texel)
{
    int index = (texel.y << BUFFER_SHIFT) + texel.x - TARGET;
    vec4 value = splat(0.0);
    if (index >= 0 && index < TEXELS)
        value = layer_texel(index);
    return value;
}

void main()
{
    shaded = shade(ivec2(gl_FragCoord.xy));
}
