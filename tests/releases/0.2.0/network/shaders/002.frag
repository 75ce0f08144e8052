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
#define SPAN arguments[1].w
#define WEIGHTS arguments[2].x
#define WEIGHTS_STRIDE arguments[2].y
#define PLANES arguments[2].z
#define ROWS arguments[2].w
#define COLUMNS arguments[3].x
#define TARGET arguments[3].y
#define TEXELS arguments[3].z
#define SIZE_Y 3
#define STRIDE_Y 1
#define DILATION_Y 1
#define BEFORE_Y 1
#define AFTER_Y 1
#define SIZE_X 3
#define STRIDE_X 1
#define DILATION_X 1
#define BEFORE_X 1
#define AFTER_X 1
#define STRIPS 1
#define WINDOW \
    WEIGH(w0) READ(s0, -1, -1) READ(s1, -1, 0) READ(s2, 0, -1) READ(s3, 0, 0) TAP(s0.d, s1.c, s2.b, s3.a, w0.a, w0.a) \
    TAP(s1.c, s1.d, s3.a, s3.b, w0.b, w0.b) \
    READ(s4, -1, 1) READ(s5, 0, 1) TAP(s1.d, s4.c, s3.b, s5.a, w0.c, w0.c) \
    TAP(s2.b, s3.a, s2.d, s3.c, w0.d, w0.d) \
    WEIGH(w1) TAP(s3.a, s3.b, s3.c, s3.d, w1.a, w1.a) \
    TAP(s3.b, s5.a, s3.d, s5.c, w1.b, w1.b) \
    READ(s6, 1, -1) READ(s7, 1, 0) TAP(s2.d, s3.c, s6.b, s7.a, w1.c, w1.c) \
    TAP(s3.c, s3.d, s7.a, s7.b, w1.d, w1.d) \
    WEIGH(w2) READ(s8, 1, 1) TAP(s3.d, s5.c, s7.b, s8.a, w2.a, w2.a)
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

// The element-wise operators. They are macros so as to serve both float and vec4: the arguments are variables,
// all of one type. None gives NaN for finite arguments within its domain.

#define op_add(a, b) (a + b)
#define op_sub(a, b) (a - b)
#define op_mul(a, b) (a * b)
#define op_div(a, b) (a / b)
#define op_min(a, b) min(a, b)
#define op_max(a, b) max(a, b)
#define op_less(a, b) (1.0 - step(b, a))
#define op_equal(a, b) (step(a, b) * step(b, a))
#define op_leak(a, b) (max(a, 0.0) + min(a, 0.0) * b)
#define op_wrap(a, b) (a - floor(a / b) * b)
#define op_neg(a) (-a)
#define op_not(a) step(0.0, -abs(a))
#define op_abs(a) abs(a)
#define op_sign(a) (step(0.0, a) - step(0.0, -a))
#define op_floor(a) floor(a)
#define op_ceil(a) ceil(a)
#define op_trunc(a) trunc(a)
#define op_round(a) roundEven(a)
#define op_sqrt(a) sqrt(a)
#define op_exp(a) exp(a)
#define op_log(a) log(a)
#define op_sin(a) sin(a)
#define op_cos(a) cos(a)
#define op_atan(a) atan(a)
#define op_sigmoid(a) (1.0 / (1.0 + exp(min(-a, 80.0))))
#define op_softplus(a) (max(a, 0.0) + log(1.0 + exp(-abs(a))))

// The side not taken may be NaN, so this is no blend.
float op_select(float a, float b, float c)
{
    return a != 0.0 ? b : c;
}

vec4 op_select(vec4 a, vec4 b, vec4 c)
{
    return vec4(op_select(a.x, b.x, c.x), op_select(a.y, b.y, c.y), op_select(a.z, b.z, c.z),
                op_select(a.w, b.w, c.w));
}

// By its bits, since a shader compiler may take it that no value is NaN.
float op_is_nan(float a)
{
    return (floatBitsToUint(a) & 0x7FFFFFFFu) > 0x7F800000u ? 1.0 : 0.0;
}

vec4 op_is_nan(vec4 a)
{
    return vec4(op_is_nan(a.x), op_is_nan(a.y), op_is_nan(a.z), op_is_nan(a.w));
}

// Near zero the usual formulas cancel, so series take their place. Each is within 5e-7 of its value there.
#define tanh_series(a, s) (a + a * s * (s * (0.13333333 - s * 0.05396825) - 0.33333333))
#define tanh_formula(a) (2.0 / (1.0 + exp(min(-2.0 * a, 80.0))) - 1.0)
#define op_tanh(a) op_select(step(0.25, abs(a)), tanh_formula(a), tanh_series(a, a * a))
#define log1p_series(u, s) (2.0 * u * (1.0 + s * (0.33333333 + s * (0.2 + s * 0.14285714))))
#define log1p_ratio(a) (a / (2.0 + a))
#define log1p_near_zero(a) log1p_series(log1p_ratio(a), log1p_ratio(a) * log1p_ratio(a))
#define op_log1p(a) op_select(step(0.3, abs(a)), log(1.0 + a), log1p_near_zero(a))

// Rounds to b bits after the leading one, in steps of at least 2 to the power c. The logarithm may be one out
// beside a power of two, where both steps give the same.
#define narrow_step(a, b, c) exp2(max(floor(log2(max(abs(a), 1e-37))) - b, c))
#define op_narrow(a, b, c) (roundEven(a / narrow_step(a, b, c)) * narrow_step(a, b, c))

// As in C, a negative base may have a whole exponent.
float op_pow(float a, float b)
{
    float size = b == 0.0 ? 1.0 : pow(abs(a), b);
    return a < 0.0 && fract(b * 0.5) == 0.5 ? -size : size;
}

vec4 op_pow(vec4 a, vec4 b)
{
    return vec4(op_pow(a.x, b.x), op_pow(a.y, b.y), op_pow(a.z, b.z), op_pow(a.w, b.w));
}

// Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7.
float op_erf(float a)
{
    float t = 1.0 / (1.0 + 0.3275911 * abs(a));
    float series = 0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)));
    return op_sign(a) * (1.0 - t * series * exp(-a * a));
}

vec4 op_erf(vec4 a)
{
    return vec4(op_erf(a.x), op_erf(a.y), op_erf(a.z), op_erf(a.w));
}

vec4 result(vec4 own, int sheet, int plane, int y, int x)
{
    vec4 t0_1 = vec4(0.0, 0.0, 0.0, 0.0);
    vec4 t0_2 = op_max(own, t0_1);
    return t0_2;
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
