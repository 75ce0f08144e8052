#version 300 es
precision highp float;
precision highp int;

out vec4 shaded;
uniform highp sampler2D buffer_copy;
#define fetch_buffer(texel) texelFetch(buffer_copy, texel, 0)
uniform highp sampler2D weights;
#define fetch_weights(texel) texelFetch(weights, texel, 0)
uniform highp sampler2D picture;

ivec2 picture_size()
{
    return textureSize(picture, 0);
}

vec4 fetch_picture(ivec2 pixel)
{
    return texelFetch(picture, pixel, 0);
}

#define DEPTH 1
#define SIDE 2
#define BUFFER_SHIFT 5
#define WEIGHTS_SHIFT 5
uniform ivec4 arguments[1];
#define PLANES arguments[0].x
#define SLOTS arguments[0].y
#define TARGET arguments[0].z
#define TEXELS arguments[0].w
#define PLAIN 0
#define ROWS 8
#define COLUMNS 8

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

#define PICTURE_WIDTH 8
#define PICTURE_HEIGHT 8
#define PICTURE_CHANNELS 3
#define PICTURE_CHANNELS_LAST 0
#define PICTURE_FIT STRETCH
#define PICTURE_PAD 0.0
#define PICTURE_ORDER rgb
#define PICTURE_LINEAR 0
#define PICTURE_WHOLE 0
#define PICTURE_ROUNDS 0
#define PICTURE_MEAN vec3(0.0, 0.0, 0.0)
#define PICTURE_SCALE vec3(0.003921569, 0.003921569, 0.003921569)
#define RESULT_WIDTH 4
#define RESULT_HEIGHT 4
#define RESULT_CHANNELS 2
#define RESULT_CHANNELS_LAST 0
#define RESULT_SHOWN_AS 3
#define RESULT_BLACK vec3(0.0, 0.0, 0.0)
#define RESULT_WHITE vec3(1.0, 1.0, 1.0)

// The sRGB curve and its inverse.

vec3 srgb_to_light(vec3 color)
{
    vec3 curve = pow((max(color, 0.0) + 0.055) / 1.055, vec3(2.4, 2.4, 2.4));
    return mix(color / 12.92, curve, step(0.04045, color));
}

vec3 light_to_srgb(vec3 light)
{
    vec3 curve = 1.055 * pow(max(light, 1e-6), vec3(1.0, 1.0, 1.0) / 2.4) - 0.055;
    return mix(light * 12.92, curve, step(0.0031308, light));
}

// Between colours, which are sRGB-encoded from 0 to 1, and the numbers that the network takes and gives.

// BT.601, as in JPEG, Pillow and OpenCV.
float luma_of(vec3 color)
{
    return dot(color, vec3(0.299, 0.587, 0.114));
}

vec3 values_of_color(vec3 color)
{
#if PICTURE_LINEAR
    color = srgb_to_light(color);
#endif
#if PICTURE_CHANNELS == 1
    color.r = luma_of(color);
#endif
    vec3 values = (color.PICTURE_ORDER * 255.0 - PICTURE_MEAN) * PICTURE_SCALE;
#if PICTURE_WHOLE
    values = floor(values + 0.5);
#endif
    return values;
}

#ifdef RESULT_CHANNELS
// A network that works on luma alone keeps the chroma of `original`.
vec3 color_of_values(vec3 values, vec3 original)
{
    vec3 color = (values - RESULT_BLACK) / (RESULT_WHITE - RESULT_BLACK);
#if RESULT_CHANNELS == 3
    color = color.PICTURE_ORDER;
#elif PICTURE_CHANNELS == 3
    color = color.rrr;
#elif PICTURE_LINEAR
    color = color.r + srgb_to_light(original) - luma_of(srgb_to_light(original));
#else
    color = color.r + original - luma_of(original);
#endif
#if PICTURE_LINEAR
    color = light_to_srgb(color);
#endif
    return clamp(color, 0.0, 1.0);
}
#endif

// A picture of any size as the network's input. The host gives picture_size() and fetch_picture(), whose
// colours are sRGB-encoded and whose row 0 is the top.
//
// Resizing is what most training code does: bilinear, without antialiasing, and rounded to 8 bits.

#define STRETCH 1
#define LETTERBOX 2
#define CENTRE 3
#define CROP 4

// a / b in whole pixels: cut down, or with PICTURE_ROUNDS the nearest, and of two the even one.
int whole_size(int a, int b)
{
    int size = quotient(a, b);
#if PICTURE_ROUNDS
    size += 2 * (a - size * b) + (size & 1) > b ? 1 : 0;
#endif
    return max(size, 1);
}

// Where the picture lies in the input, in whole pixels: left, top, width and height.
ivec4 picture_placement()
{
    ivec2 from = picture_size();
    ivec2 size = ivec2(PICTURE_WIDTH, PICTURE_HEIGHT);
#if PICTURE_FIT != STRETCH
    if ((from.x * PICTURE_HEIGHT > from.y * PICTURE_WIDTH) != (PICTURE_FIT == CROP))
        size.y = whole_size(from.y * PICTURE_WIDTH, from.x);
    else
        size.x = whole_size(from.x * PICTURE_HEIGHT, from.y);
#endif
#if PICTURE_FIT == LETTERBOX
    return ivec4(0, 0, size);
#else
    return ivec4((ivec2(PICTURE_WIDTH, PICTURE_HEIGHT) - size) >> 1, size);
#endif
}

// From the input's pixels to fractions of the picture.
vec2 picture_position(vec2 position)
{
    vec2 from = vec2(picture_size());
    vec2 zoom = vec2(PICTURE_WIDTH, PICTURE_HEIGHT) / from;
#if PICTURE_ROUNDS
    zoom = vec2(picture_placement().zw) / from;
#elif PICTURE_FIT == CROP
    zoom = max(zoom, zoom.yx);
#elif PICTURE_FIT != STRETCH
    zoom = min(zoom, zoom.yx);
#endif
    return (position - vec2(picture_placement().xy)) / (zoom * from);
}

// The colour at a position in the input's pixels.
vec3 picture_color(vec2 position)
{
    vec4 place = vec4(picture_placement());
    vec2 within = position - place.xy;
    ivec2 last = picture_size() - 1;
    vec2 at = clamp(within * vec2(last + 1) / place.zw - 0.5, vec2(0.0, 0.0), vec2(last));
    ivec2 low = ivec2(at);
    ivec2 high = min(low + 1, last);
    vec2 part = at - vec2(low);
    vec3 top = mix(fetch_picture(low).rgb, fetch_picture(ivec2(high.x, low.y)).rgb, part.x);
    vec3 bottom = mix(fetch_picture(ivec2(low.x, high.y)).rgb, fetch_picture(high).rgb, part.x);
    bool inside = min(within.x, within.y) >= 0.0 && within.x < place.z && within.y < place.w;
    // A little over a half, so that a tie goes up on every device, as in OpenCV.
    return inside ? floor(mix(top, bottom, part.y) * 255.0 + 0.501) / 255.0 : splat(PICTURE_PAD).rgb;
}

float picture_value(int index)
{
#if PICTURE_CHANNELS_LAST
    int channel = modulo(index, PICTURE_CHANNELS);
    int pixel = quotient(index, PICTURE_CHANNELS);
#else
    int channel = quotient(index, PICTURE_WIDTH * PICTURE_HEIGHT);
    int pixel = modulo(index, PICTURE_WIDTH * PICTURE_HEIGHT);
#endif
    vec2 position = vec2(modulo(pixel, PICTURE_WIDTH), quotient(pixel, PICTURE_WIDTH)) + 0.5;
    return component(vec4(values_of_color(picture_color(position)), 0.0), channel);
}
#define input_0_value picture_value

float result(int plane, int y, int x)
{
    int i0 = plane * 8 + y;
    int i1 = i0 * 8 + x;
    float f2 = input_0_value(i1);
    return f2;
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
