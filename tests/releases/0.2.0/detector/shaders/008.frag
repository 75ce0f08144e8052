#version 300 es
precision highp float;
precision highp int;

out vec4 shaded;
uniform highp sampler2D buffer_copy;
#define fetch_buffer(texel) texelFetch(buffer_copy, texel, 0)
uniform highp sampler2D weights;
#define fetch_weights(texel) texelFetch(weights, texel, 0)

#define DEPTH 2
#define SIDE 2
#define BUFFER_SHIFT 5
#define WEIGHTS_SHIFT 5
uniform ivec4 arguments[1];
#define ROWS arguments[0].x
#define TARGET arguments[0].y
#define TEXELS arguments[0].z
#define INPUT_WIDTH 64
#define INPUT_HEIGHT 64
#define CANDIDATES 84
#define SCORE_TEXELS 21
#define KEY_POINTS 0
#define GRIDS 3
#define CLASSES 3
#define THRESHOLD 0.3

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

// A detector has one candidate for each cell of a few grids, whose cells are 8, 16, 32... pixels wide.
// Candidates are numbered by grid, then by row, then by column.

struct Cell {
    int grid, index; // the index is within the grid
    vec2 corner;     // in cells
    float stride;
};

Cell cell_of(int candidate)
{
    Cell cell;
    cell.grid = 0;
    cell.index = candidate;
    ivec2 size = (ivec2(INPUT_WIDTH, INPUT_HEIGHT) + 7) >> 3;
    for (int grid = 1; grid < GRIDS; grid++) {
        if (cell.index >= size.x * size.y && cell.grid == grid - 1) {
            cell.index -= size.x * size.y;
            cell.grid = grid;
            size = (size + 1) >> 1;
        }
    }
    cell.corner = vec2(modulo(cell.index, size.x), quotient(cell.index, size.x));
    cell.stride = float(8 << cell.grid);
    return cell;
}

// Four floats that need not share a texel.
vec4 buffer_floats(int address, int index)
{
    return vec4(buffer_float(address, index), buffer_float(address, index + 1),
                buffer_float(address, index + 2), buffer_float(address, index + 3));
}

// Left, top, right and bottom, from the centre's offset and the size's logarithm.
vec4 decode_box(Cell cell, vec4 code)
{
    vec2 centre = cell.corner + code.xy;
    vec2 reach = 0.5 * exp(min(code.zw, 20.0));
    return vec4(centre - reach, centre + reach) * cell.stride;
}

// YOLOX gives one row for each candidate: a box, its objectness, and a probability for each class.

#define COLUMNS (5 + CLASSES)

// The score of the likeliest class, and that class.
vec2 candidate_score(int candidate)
{
    float objectness = buffer_float(ROWS, candidate * COLUMNS + 4);
    int classes = objectness > THRESHOLD ? CLASSES : 0;
    vec2 best = vec2(0.0, 0.0);
    LOOP for (int label = 0; label < classes; label++) {
        float score = objectness * buffer_float(ROWS, candidate * COLUMNS + 5 + label);
        if (score > best.x)
            best = vec2(score, label);
    }
    return best;
}

vec4 candidate_box(int candidate)
{
    return decode_box(cell_of(candidate), buffer_floats(ROWS, candidate * COLUMNS));
}

// Decoding, 1 of 4: each candidate's score, or 0 when it does not pass the threshold.

float passing_score(int candidate)
{
    float score = candidate_score(min(candidate, CANDIDATES - 1)).x;
    return candidate < CANDIDATES && score > THRESHOLD ? score : 0.0;
}

vec4 layer_texel(int index)
{
    int first = 4 * index;
    return vec4(passing_score(first), passing_score(first + 1), passing_score(first + 2),
                passing_score(first + 3));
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
