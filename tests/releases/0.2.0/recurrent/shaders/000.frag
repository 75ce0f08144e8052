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
uniform highp sampler2D input_1;
#define fetch_input_1(texel) texelFetch(input_1, texel, 0)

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
#define ROWS 10
#define COLUMNS 14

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

float input_1_value(int index)
{
    return component(fetch_input_1(texel_at(index >> 2, 5)), index);
}

float result(int plane, int y, int x)
{
    float f0 = 0.0;
    if (plane >= 0 && plane < 3) {
        int i1 = plane * 10 + y;
        int i2 = i1 * 14 + x;
        float f3 = input_0_value(i2);
        f0 = f3;
    }
    int i4 = plane - 3;
    if (i4 >= 0 && i4 < 5) {
        int i5 = i4 * 10 + y;
        int i6 = i5 * 14 + x;
        float f7 = input_1_value(i6);
        f0 = f7;
    }
    return f0;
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
