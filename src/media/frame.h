/* A frame of video as a file stores it, and what its numbers mean.
 *
 * Most video keeps brightness (luma, Y) apart from colour (chroma, Cb and Cr), each in a plane of its own,
 * and keeps fewer chroma samples than there are pixels. frame.c names such layouts as ffmpeg does, and
 * planes.c turns them into RGBA and back. */
#ifndef SHOAL_MEDIA_FRAME_H
#define SHOAL_MEDIA_FRAME_H

#include "media/picture.h"
#include "os/pool.h"

typedef struct {
    uint32_t numerator, denominator;
} Ratio;

/* From "30000/1001" or "4:3". Zeros for anything else. */
Ratio ratio_read(const char *text);

typedef enum {
    FRAME_RGBA, /* no planes: the texels of a Picture */
    FRAME_GBR,  /* planes of green, blue and red */
    FRAME_YUV,
    FRAME_GREY /* luma alone */
} FrameModel;

/* Where a chroma sample lies among the pixels that share it. */
typedef enum { SITING_UNKNOWN, SITING_LEFT, SITING_CENTRE, SITING_TOP_LEFT } ChromaSiting;

/* ffmpeg's names, such as "bt709", which outlive everything; NULL where the file does not say. */
typedef struct {
    const char *matrix, *primaries, *transfer;
    const char *range; /* "tv": black is 16 and white 235, of 255. "pc": the whole range is used */
    ChromaSiting siting;
} ColourTags;

/* The planes follow one another, any alpha last, each with its top row first and no padding. A sample of more
 * than 8 bits takes two bytes, the low one first. */
typedef struct {
    uint32_t width, height;
    FrameModel model;
    uint32_t depth;            /* bits in a sample */
    uint32_t shift_x, shift_y; /* 1 where chroma has half as many samples */
    bool has_alpha;
    ColourTags tags;
    const char *matrix; /* the one to convert with: the tag's, or else the one that players would guess */
    Ratio aspect;       /* a pixel's width to its height; zeros when unknown */
} FrameFormat;

/* What a shader can be given of a frame. The planes' values are the file's own, divided by the largest that
 * the depth allows. */
typedef enum {
    PART_RGBA,   /* converted, and within 0 to 1 */
    PART_LUMA,   /* (Y, 0, 0, 1); of FRAME_YUV and FRAME_GREY */
    PART_CHROMA, /* (Cb, Cr, 0, 1), at chroma's own size; of FRAME_YUV */
    PART_ALPHA,  /* (A, 0, 0, 1); of planes that have it */
    PART_COUNT
} FramePart;

/* The nearest layout to one of ffmpeg's pixel formats that loses nothing of it. The size is left 0. */
FrameFormat frame_format_named(const char *name);

enum { FRAME_NAME_SIZE = 24 };

/* ffmpeg's name for a layout. Returns `name`. */
const char *frame_format_name(const FrameFormat *format, char name[FRAME_NAME_SIZE]);

/* Takes ffprobe's words, and leaves out those that it does not know. */
ColourTags frame_tags_named(const char *matrix, const char *primaries, const char *transfer,
                            const char *range, const char *siting);
const char *frame_siting_name(ChromaSiting siting); /* NULL when unknown */

/* Players take untagged video for BT.709 when it is larger than standard definition, and else for BT.601. */
const char *frame_guess_matrix(uint32_t width, uint32_t height);
bool frame_same_matrix(const char *a, const char *b);

/* "PQ" or "HLG" for high dynamic range, and otherwise NULL. */
const char *frame_hdr_name(const FrameFormat *format);

/* With samples as fractions of the largest, each of red, green and blue is a row's first three numbers times
 * the three planes' samples, plus its fourth. */
typedef struct {
    float rows[3][4];
} ColourMatrix;

ColourMatrix frame_to_rgb(const FrameFormat *format);
ColourMatrix frame_from_rgb(const FrameFormat *format); /* the inverse: its rows are the planes */

static inline uint32_t frame_chroma_width(const FrameFormat *format)
{
    return (format->width + format->shift_x) >> format->shift_x;
}

static inline uint32_t frame_chroma_height(const FrameFormat *format)
{
    return (format->height + format->shift_y) >> format->shift_y;
}

static inline TexelFormat frame_texels(const FrameFormat *format)
{
    return format->depth > 8 ? TEXELS_RGBA32F : TEXELS_RGBA8;
}

/* planes.c */

size_t frame_size(const FrameFormat *format);

/* The size and the texels' format of a part, with no texels yet. */
Picture frame_part_shape(const FrameFormat *format, FramePart part);

/* Turns planes into texels of that shape, the top row at `top`, and each next one `stride` bytes on. `pool`
 * may be NULL. */
void frame_unpack(const FrameFormat *format, const void *planes, FramePart part, void *top, ptrdiff_t stride,
                  Pool *pool);

/* Some rows of a picture, on their way into a frame. */
typedef struct {
    const void *texels; /* tightly packed */
    TexelFormat format;
    uint32_t first, count;
    void *spare; /* room for a row, which waits there when the one that shares its chroma comes later */
} FrameRows;

/* A frame's rows come in order. This takes FRAME_RGBA too. `pool` may be NULL. */
void frame_pack(const FrameFormat *format, void *planes, FrameRows rows, Pool *pool);

#endif
