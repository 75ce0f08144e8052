/* What a kernel's memory stands for, when that is more than one block. The importer turns images, arrays of
 * buffers and buffer references into plain reads and writes of memories, so no pass or back end knows of
 * them. It and the runtime agree here on where things lie.
 *
 * An image is a texture of RGBA words, laid out as texture.h says, whatever its format. A store rounds each
 * channel to what the format could hold.
 *
 * A pool is one memory that holds several buffers or images, its parts, so that the choice of one is only
 * arithmetic on an address. It opens with a directory: the number of parts, a spare word, and then each
 * part's start and size in bytes. A part that was not given has zeros for both. An array of buffers or
 * images is a pool. So is all that buffer references point to: the upper word of a reference is the number of
 * a part, and the lower is a place within it. */
#ifndef SHOAL_IR_RESOURCE_H
#define SHOAL_IR_RESOURCE_H

#include "ir/ir.h"

typedef enum {
    RESOURCE_BLOCK,
    RESOURCE_COUNTERS, /* OpenGL's atomic counters that share a binding */
    RESOURCE_IMAGE,    /* loaded and stored */
    RESOURCE_TEXTURE,  /* sampled: `sample` reads it, and no access names its memory */
    RESOURCE_REFERENCED,
    RESOURCE_PUSH_CONSTANTS,
    RESOURCE_SAMPLER, /* one that is apart from any texture; its memory is empty */
    RESOURCE_LOCKS    /* that guard 64-bit atomics */
} ResourceKind;

enum { POOL_ENTRY_BYTES = 8, POOL_MAX_PARTS = 4096 };

typedef struct {
    const char *name;  /* as GLSL has it */
    uint32_t channels; /* 0 when the kernel does not say */
    Numeric stored; /* the narrowest type that holds a channel; in an image of floats, an integer is scaled */
    uint8_t bits[4]; /* of each channel, in a packed format */
} ImageFormat;

/* What a `bounds` names in place of an array when it checks a reference. */
#define REFERENCE_REACH "a reference's reach"
#define REFERENCE_ALIGNMENT "a reference's alignment"

typedef enum { ROUND_NOTHING, ROUND_TO_STEPS, ROUND_TO_HALF, ROUND_BY_CLAMPING } Rounding;

/* How a store treats a texel. An image's header has these words too, for a kernel that names no format. */
typedef struct {
    uint32_t channels; /* 0 for all four */
    uint32_t rounding;
    uint32_t least; /* a signed integer */
    uint32_t
        most[4]; /* for each channel: the steps up to 1, the bits of a half to keep, or the top integer */
} StoreRule;

enum { IMAGE_STORE_RULE = TEXTURE_LEVEL_OFFSETS + TEXTURE_MAX_LEVELS };

StoreRule image_store_rule(ImageFormat format, bool holds_floats);

typedef struct Resource {
    ResourceKind kind;
    bool is_pool, is_sized; /* the second: the kernel says how many parts there are */
    uint32_t length;        /* the most parts that it may have */

    /* Of an image or a texture. */
    uint32_t axes; /* coordinates, counting a layer or a face */
    bool is_cube;
    ImageFormat format;

    /* A texture has `pairings` samplers of the module for each part: itself, and then itself with each
     * RESOURCE_SAMPLER. The `first_sampler` of one of those is its place among the pairings. */
    uint32_t first_sampler, pairings;
} Resource;

const Resource *resource_of(const Memory *memory);

typedef struct {
    uint32_t number, start;
} ResourcePart;

/* The part that has an address, in a memory that holds `bytes`. A memory that is no pool is its own part 0.
 */
ResourcePart resource_part_at(const Memory *memory, const uint8_t *bytes, uint32_t address);
/* The same for a message: "byte 8 (element 2)", "texel (3, 4) of element 2". */
const char *resource_locate(Arena *arena, const Memory *memory, const uint8_t *bytes, uint32_t address);

/* For messages. */
static inline const char *memory_name(const Memory *memory)
{
    return *memory->name ? memory->name : memory->block_name;
}

static inline uint32_t resource_parts(const Resource *resource)
{
    return resource->is_pool ? resource->length : 1;
}

static inline bool resource_has_texels(const Resource *resource)
{
    return resource->kind == RESOURCE_IMAGE || resource->kind == RESOURCE_TEXTURE;
}

static inline bool memory_holds_floats(const Memory *memory)
{
    return memory->elements == 1U << NUMERIC_F32;
}

#endif
