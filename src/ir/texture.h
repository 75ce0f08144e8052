/* How a texture lies in memory. The runtime writes this layout and lowered shaders read it.
 *
 * A texture is one array of 32-bit words: a header, then each mip level at the offset that the header
 * gives. Level n is max(size >> n, 1) in each direction (an array keeps its depth). Within a level,
 * x runs fastest, then y from v = 0 upward, then the slice or face. A cube's faces are ordered +X -X
 * +Y -Y +Z -Z, and each has a border one texel wide, copied from its neighbours, so that filtering is
 * seamless: a face of size n is stored as n + 2 by n + 2. In other RGBA8 textures each row is preceded by
 * a copy of its last texel, which the level's offset skips. */
#ifndef SHOAL_IR_TEXTURE_H
#define SHOAL_IR_TEXTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TEXTURE_WIDTH,
    TEXTURE_HEIGHT,
    TEXTURE_DEPTH,  /* slices or layers; otherwise 1 */
    TEXTURE_LEVELS, /* those that hold data */
    TEXTURE_LEVEL_OFFSETS,
    TEXTURE_MAX_LEVELS = 16,
    TEXTURE_HEADER_WORDS = 32,
    TEXTURE_SPARE_WORDS = 16, /* after the last level, so that a vector can be loaded from any texel */
    TEXTURE_MAX_WORDS = INT32_MAX
};

typedef enum { TEXTURE_2D, TEXTURE_3D, TEXTURE_CUBE, TEXTURE_2D_ARRAY } TextureKind;

typedef enum {
    TEXELS_UNBOUND, /* no memory: reads give (0, 0, 0, 1), and sizes 0 */
    TEXELS_RGBA8,   /* one word, red in the lowest byte */
    TEXELS_RGBA32F  /* four words */
} TexelFormat;

static inline size_t texel_size(TexelFormat format)
{
    return format == TEXELS_RGBA32F ? 16 : 4;
}

typedef enum { FILTER_NEAREST, FILTER_LINEAR, FILTER_MIPMAP } TextureFilter;
typedef enum { WRAP_REPEAT, WRAP_CLAMP, WRAP_MIRROR } TextureWrap;

/* What a shader's code is specialised for. Sizes and contents may change between frames. */
typedef struct {
    TexelFormat format;
    TextureFilter filter;
    TextureWrap wrap;
    bool stands_for_bytes; /* floats that are filtered as RGBA8 is, with no snapping to a texel's centre */
    bool keeps_slope;      /* snapping changes the value read, and not its derivative */
} SamplerState;

static inline uint32_t texture_level_size(uint32_t size, uint32_t level)
{
    return size >> level ? size >> level : 1;
}

/* How the faces of a cube texture meet. They are ordered as above. */
typedef struct {
    int face, x, y;
} CubeTexel;

/* The texel of the neighbouring face that one a step past an edge stands for. */
CubeTexel cube_across_edge(int size, CubeTexel texel);

#endif
