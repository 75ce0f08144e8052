#version 300 es
precision highp float;
precision highp int;

out vec4 shaded;
uniform highp sampler2D buffer_copy;
#define fetch_buffer(texel) texelFetch(buffer_copy, texel, 0)
uniform highp sampler2D weights;
#define fetch_weights(texel) texelFetch(weights, texel, 0)
uniform highp sampler2D input_0;
#define fetch_input_0(texel) texelFetch(input_0, texel, 0)

#define DEPTH 2
#define SIDE 2
#define BUFFER_SHIFT 5
#define WEIGHTS_SHIFT 5
uniform ivec4 arguments[1];
#define PLANES arguments[0].x
#define SLOTS arguments[0].y
#define TARGET arguments[0].z
#define TEXELS arguments[0].w
#define PLAIN 0
#define ROWS 64
#define COLUMNS 64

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

float input_0_value(int index)
{
    return component(fetch_input_0(texel_at(index >> 2, 11)), index);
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

float result(int plane, int y, int x)
{
    int i0 = plane * 64 + y;
    int i1 = i0 * 64 + x;
    float f2 = input_0_value(i1);
    float t3_1 = 128.0;
    float t3_2 = op_sub(f2, t3_1);
    float t3_3 = 0.03125;
    float t3_4 = op_mul(t3_2, t3_3);
    return t3_4;
}

// Fills a texel one value at a time, from `float result(int plane, int y, int x)`.
//
// The tensor has PLANES planes of ROWS by COLUMNS, and a texel has SLOTS values. With PLAIN, they are floats in
// row-major order, rather than a block.

ivec3 slot_position(int index, int slot)
{
#if PLAIN
    int element = index * 4 + slot;
    return ivec3(modulo(element, COLUMNS), modulo(quotient(element, COLUMNS), ROWS),
                 quotient(element, ROWS * COLUMNS));
#else
    int across = (COLUMNS + SIDE - 1) / SIDE, down = (ROWS + SIDE - 1) / SIDE;
    return ivec3(modulo(index, across) * SIDE + (slot & 1),
                 modulo(quotient(index, across), down) * SIDE + ((slot >> 1) & 1),
                 quotient(index, across * down) * DEPTH + (slot >> 2));
#endif
}

vec4 layer_texel(int index)
{
    // The values are shifted in, since indexing by a variable is slow.
    vec4 earlier = splat(0.0), later = splat(0.0);
    LOOP for (int slot = 0; slot < SLOTS; slot++) {
        ivec3 at = slot_position(index, slot);
        float value = 0.0;
        if (at.x < COLUMNS && at.y < ROWS && at.z < PLANES)
            value = result(at.z, at.y, at.x);
        earlier = vec4(earlier.yzw, later.x);
        later = vec4(later.yzw, value);
    }
#if !PLAIN && DEPTH == 2
    return pack_planes(earlier, later);
#elif !PLAIN && SIDE == 1
    return later.wxyz;
#else
    return later;
#endif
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
